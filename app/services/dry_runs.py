"""Runs one scorer on stored traces, without storing its scores."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from tracesieve.collector.evaluation.judge_examples import load_judge_examples
from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import UserError
from tracesieve.common.yaml_loader import suggest_correction
from tracesieve.schemas.config.scorers import ScorerSpec
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.scorers import Judge, JudgeClient, ScorerConfigError, ScorerSet, build_scorers, list_builtin_types
from tracesieve.services.container import Services
from tracesieve.store.repositories.judge_spend import compute_spend


@dataclass
class DryRunResult:
    """If `score` is None, `skipped` gives the reason."""

    trace_id: str
    score: Score | None = None
    skipped: str | None = None


def dry_run_scorer(services: Services, spec: ScorerSpec, trace_ids: list[str]) -> list[DryRunResult]:
    """Run one scorer on stored traces without storing its scores. Judge calls count against the daily budget.

    Args:
        services: The server's components.
        spec: The scorer. Its `type` is a built-in type, or the name of a configured scorer whose keys it overrides.
        trace_ids: The traces to score. Each distinct id gets one result, in this order.
    """
    scorers = _build_dry_run_scorers(services, spec)
    results = {trace_id: DryRunResult(trace_id, skipped="No trace has this id.") for trace_id in trace_ids}
    runs = []
    for stored_run in services.run_loader.load_runs(trace_ids):
        run = stored_run.run
        (selection,) = scorers.explain_selection(run, sampled_for_judging=True)
        if not selection.will_run:
            results[run.trace_id].skipped = selection.reason
        elif not run.is_agent_run:
            results[run.trace_id].skipped = "The trace is not an agent's run."
        else:
            runs.append(run)

    scores: Iterable[Score | None]
    if scorers.judges:
        scores = judge_within_budget(services, scorers.judges[0], runs)
    else:
        scores = (scorers.run_checks(run)[0] for run in runs)
    for run, score in zip(runs, scores, strict=True):
        skip_reason = None if score else "The day's judging budget is spent."
        results[run.trace_id] = DryRunResult(run.trace_id, score, skip_reason)
    return list(results.values())


def _build_dry_run_scorers(services: Services, spec: ScorerSpec) -> ScorerSet:
    """Build a set with one scorer. Import paths are rejected, because only the config file may name code to load."""
    configured_specs = {scorer.name: scorer.spec for scorer in services.scorers}
    options = spec.model_dump(exclude_unset=True, exclude={"enabled"})
    if base_spec := configured_specs.get(spec.type):
        options = base_spec.model_dump(exclude_unset=True) | options | {"type": base_spec.type}
    elif spec.type not in list_builtin_types():
        suggestion = suggest_correction(spec.type, {*configured_specs, *list_builtin_types()})
        raise UserError(f"no built-in or configured scorer has this name. {suggestion}")
    return build_single_scorer(services, ScorerSpec(**options))


def build_single_scorer(services: Services, spec: ScorerSpec) -> ScorerSet:
    """Build a set with only `spec`, whose type the caller has checked, under the server's config."""
    try:
        return build_scorers(
            [spec],
            tools=services.config.tools,
            defaults=False,
            redact=services.redactor.redact_value,
            judging=services.config.judging,
        )
    except ScorerConfigError as error:
        raise UserError(error.format_with_key()) from None


def judge_within_budget(services: Services, judge: Judge, runs: list[Run]) -> Iterator[Score | None]:
    """Yield each run's score, or None once the daily budget is spent."""
    judge = load_judge_examples(services.run_loader, judge)
    config = services.config.judging
    judge_spend = services.store.judge_spend
    with closing(JudgeClient(config, services.redactor.redact_value)) as client:
        client.validate_judges([judge])
        for batch in split_into_batches(runs, config.concurrency):
            if judge_spend.get_spend_today().cost >= config.daily_budget:
                yield from [None] * len(batch)
                continue
            futures = [client.submit(judge, run) for run in batch]
            scores = [future.result() for future in futures]
            judge_spend.add_spend(f"tried-{services.role.worker_index}", compute_spend(scores))
            yield from scores
