"""Renders the results of `eval` and `gate` as self-contained HTML files that include the transcripts."""

import base64
import hashlib
from typing import Any

from markupsafe import Markup

from tracesieve.presentation.environment import STATIC_DIRECTORY, render_template
from tracesieve.presentation.transcript import Transcript, TranscriptStep
from tracesieve.schemas.results import GateVerdict, SuiteResults, TaskResult, Trial
from tracesieve.schemas.run import Run


def render_eval_report(results: SuiteResults) -> str:
    return _render_report("eval_report.html", results=results)


def render_gate_report(verdict: GateVerdict, baseline: SuiteResults, candidate: SuiteResults) -> str:
    baseline_tasks = {task.id: task for task in baseline.tasks}
    return _render_report(
        "gate_report.html", verdict=verdict, baseline=baseline, candidate=candidate, baseline_tasks=baseline_tasks
    )


def _render_report(template_name: str, **context: Any) -> str:
    """Render a template with the style sheets inlined. The content security policy permits them by their hash."""
    styles = "".join(path.read_text("utf-8") for path in sorted(STATIC_DIRECTORY.glob("*.css")))
    styles_hash = base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode()
    return render_template(
        template_name, styles=Markup(styles), styles_hash=styles_hash, group_trials=_group_trials, **context
    )


def _group_trials(task: TaskResult) -> list[tuple[Trial, list[TranscriptStep], int]]:
    """Group trials that have the same status, reason and messages, with the representative trial's group first.

    Returns:
        For each group: its first trial, that trial's steps, and the number of other trials in the group.
    """
    groups: dict[str, list[Trial]] = {}
    representative_trial = task.representative_trial
    for trial in sorted(task.trials, key=lambda trial: trial is not representative_trial):
        message_contents = [
            (message.text, [(call.name, call.arguments) for call in message.tool_calls]) for message in trial.messages
        ]
        groups.setdefault(repr((trial.status, trial.reason, message_contents)), []).append(trial)
    return [(trial, _build_steps(task, trial), len(duplicates)) for trial, *duplicates in groups.values()]


def _build_steps(task: TaskResult, trial: Trial) -> list[TranscriptStep]:
    run = Run(messages=[*task.messages, *trial.messages], tool_calls=trial.calls)
    return Transcript(run, trial.scores, history_length=max(0, len(task.messages) - 1)).steps
