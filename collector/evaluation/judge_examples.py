"""Loads the labelled runs that a judge's rubric names as examples."""

from dataclasses import replace

from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.scorers import Judge
from tracesieve.scorers.judges.labels import derive_run_label
from tracesieve.scorers.judges.rubric import JudgeExample


def load_judge_examples(run_loader: RunLoader, judge: Judge) -> Judge:
    """Return `judge` with its `examples`. A run that was erased, or has no label, is omitted."""
    if not judge.example_ids:
        return judge
    examples = {}
    for stored_run in run_loader.load_runs(judge.example_ids):
        label, note = derive_run_label(stored_run, judge.name, use_fault=True)
        if label:
            examples[stored_run.run.trace_id] = JudgeExample(stored_run.run, label, note)
    return replace(judge, examples=[examples[trace_id] for trace_id in judge.example_ids if trace_id in examples])
