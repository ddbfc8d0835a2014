"""Tries a rubric on the runs that reviewers have labelled. Only the cost of the model calls is stored."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from pydantic import ValidationError

from tracesieve.collector.sampling import hash_to_unit_interval
from tracesieve.common.errors import UserError
from tracesieve.monitor.review.judge_comparison import JudgedRun, compare_judge_versions
from tracesieve.replay.fixtures.yaml_format import serialize_yaml
from tracesieve.schemas.config.scorers import ScorerSpec
from tracesieve.schemas.judge_trial import JudgeTrial, JudgeTrialRequest
from tracesieve.schemas.review import ReviewLabel
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.scorers import Judge, ScorerSet
from tracesieve.scorers.judges.labels import derive_run_label, has_judge_label
from tracesieve.scorers.judges.rubric import BUILT_IN_RUBRICS, Rubric
from tracesieve.services.container import Services
from tracesieve.services.dry_runs import build_single_scorer, judge_within_budget
from tracesieve.services.traces import iter_runs
from tracesieve.store.repositories.judge_spend import compute_spend


class _LabelledRun(NamedTuple):
    run: Run
    label: ReviewLabel
    note: str
    scores: list[Score]


def get_rubric(services: Services, name: str) -> dict[str, Any]:
    """Return the redacted rubric of the judge `name` as config options, with its built-in criteria spelled out."""
    judge = _find_configured_judge(services, name)
    options = dict(judge.spec.model_extra or {}) if judge else {}
    built_in_rubric = BUILT_IN_RUBRICS.get(judge.type if judge else name, Rubric())
    options["criteria"] = built_in_rubric.criteria | options.get("criteria", {})
    return {
        key: value if key == "examples" else services.redactor.redact_value(value) for key, value in options.items()
    }


def format_options(options: Any) -> str:
    """Return a rubric or a config entry as YAML."""
    return serialize_yaml(options)


def try_judge(services: Services, request: JudgeTrialRequest) -> JudgeTrial:
    """Judge the labelled runs with the rubric in `request`, and compare that with the judge's current version.

    Raises:
        UserError: The rubric is invalid, there is no labelled run to measure on, or the day's budget is spent.
    """
    current = _find_configured_judge(services, request.judge)
    candidate = _build_candidate(services, request, current, [])
    records = sorted(services.store.review.list_decisions(), key=lambda record: -record.decided_ns)
    labelled_ids = [record.trace_id for record in records if has_judge_label(record.labels, request.judge)]
    trace_ids = list(dict.fromkeys(labelled_ids or [record.trace_id for record in records]))
    all_runs = _iter_labelled_runs(services, candidate, trace_ids, use_fault=not labelled_ids)
    runs = list(islice(all_runs, request.limit + request.example_count))
    if request.example_count and not candidate.example_ids:
        candidate = _build_candidate(services, request, current, _choose_examples(runs, request.example_count))
    runs = _exclude_examples(services, runs, candidate, current)[: request.limit]
    if not runs:
        raise UserError(f"no labelled run is left to measure '{request.judge}' on. Decide some runs in review first.")

    candidate_scores = list(judge_within_budget(services, candidate, [labelled.run for labelled in runs]))
    current_scores, new_scores = _get_current_scores(services, current, runs) if current else ({}, [])
    judged_runs = [
        JudgedRun(run.trace_id, label, note, score, current_scores.get(run.trace_id))
        for (run, label, note, _), score in zip(runs, candidate_scores, strict=True)
        if score and (current is None or run.trace_id in current_scores)
    ]
    if not judged_runs:
        raise UserError("the day's judging budget is spent. Raise judging.daily_budget, or try again tomorrow.")
    trial = compare_judge_versions(request.judge, "labels" if labelled_ids else "fault", judged_runs)
    trial.examples = candidate.example_ids
    trial.unjudged = len(runs) - len(judged_runs)
    trial.cost = compute_spend([*filter(None, candidate_scores), *new_scores]).cost
    trial.config = {
        key: value if key == "examples" else services.redactor.redact_value(value)
        for key, value in candidate.spec.model_dump(exclude_unset=True).items()
    }
    return trial


def _find_configured_judge(services: Services, name: str) -> Judge | None:
    return next((judge for judge in services.scorers.judges if judge.name == name), None)


def _build_candidate(
    services: Services, request: JudgeTrialRequest, current: Judge | None, example_ids: list[str]
) -> Judge:
    """Build the judge with the request's rubric. Its type, filter, stage and severity stay those of `current`."""
    if current:
        options = current.spec.model_dump(exclude_unset=True)
    else:
        options = {"type": request.judge if request.judge in BUILT_IN_RUBRICS else "judge", "name": request.judge}
    if request.rubric is not None:
        if unknown_keys := request.rubric.keys() & ScorerSpec.model_fields.keys():
            raise UserError(f"{min(unknown_keys)}: a rubric has only these keys: {', '.join(Rubric.model_fields)}.")
        options = {key: value for key, value in options.items() if key in ScorerSpec.model_fields} | request.rubric
    if example_ids:
        options["examples"] = example_ids
    try:
        spec = ScorerSpec(**options)
    except ValidationError:
        raise UserError("judge: a name is up to 80 letters, digits, _ and -.") from None
    return build_single_scorer(services, spec).judges[0]


def _iter_labelled_runs(
    services: Services, judge: Judge, trace_ids: list[str], use_fault: bool
) -> Iterator[_LabelledRun]:
    """Yield, in the order of `trace_ids`, the runs that have a label and that `judge` applies to."""
    scorers = ScorerSet([judge])
    for stored_run in iter_runs(services, trace_ids):
        label, note = derive_run_label(stored_run, judge.name, use_fault=use_fault)
        if label and scorers.select_judges(stored_run.run):
            yield _LabelledRun(stored_run.run, label, note, stored_run.scores)


def _choose_examples(runs: list[_LabelledRun], count: int) -> list[str]:
    """Alternate failures and passes, preferring runs with a note.

    The choice ignores the judge's verdicts. Taking its mistakes out of the measurement would flatter both versions.
    """
    ordered = sorted(runs, key=lambda item: (not item.note, hash_to_unit_interval("example", item.run.trace_id)))
    ids_by_label = ([item.run.trace_id for item in ordered if item.label == label] for label in ("fail", "pass"))
    return list(filter(None, chain.from_iterable(zip_longest(*ids_by_label))))[:count]


def _exclude_examples(
    services: Services, runs: list[_LabelledRun], candidate: Judge, current: Judge | None
) -> list[_LabelledRun]:
    """Drop either version's examples, and the other turns of their sessions, which repeat the same conversation."""
    examples = {stored.run.trace_id: stored for stored in services.run_loader.load_runs(candidate.example_ids)}
    for trace_id in candidate.example_ids:
        if trace_id not in examples or not derive_run_label(examples[trace_id], candidate.name, use_fault=True)[0]:
            raise UserError(f"examples: the run {trace_id} is not stored, or has no label.")
    example_ids = [*candidate.example_ids, *(current.example_ids if current else [])]
    session_ids = {summary.session_id for summary in services.store.runs.get_summaries(example_ids).values()} - {None}
    return [item for item in runs if item.run.trace_id not in example_ids and item.run.session_id not in session_ids]


def _get_current_scores(
    services: Services, judge: Judge, runs: list[_LabelledRun]
) -> tuple[dict[str, Score], list[Score]]:
    """Return the current version's score by trace id, and those among them that were not stored and needed a call."""
    stored_scores = {
        item.run.trace_id: score
        for item in runs
        for score in item.scores
        if (score.kind, score.scorer, score.version) == ("judge", judge.name, judge.version)
        and score.verdict != "error"
    }
    unscored_runs = [item.run for item in runs if item.run.trace_id not in stored_scores]
    scores = judge_within_budget(services, judge, unscored_runs)
    new_scores = {run.trace_id: score for run, score in zip(unscored_runs, scores, strict=True) if score}
    return stored_scores | new_scores, list(new_scores.values())
