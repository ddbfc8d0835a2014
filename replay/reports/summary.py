"""Aggregates trials by task, family and stage, separately for the core and discovery tiers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from tracesieve.common.text import format_count
from tracesieve.schemas.results import ReportRow, TaskResult, Tier
from tracesieve.schemas.score import Stage
from tracesieve.stats.intervals import compute_wilson_interval
from tracesieve.stats.trials import estimate_pass_all_k, estimate_pass_at_k

UNDECIDED_STATUS_LABELS = {"gap": "fixture gap", "provider_fault": "provider fault", "harness_fault": "harness fault"}


class _TrialCounts(NamedTuple):
    """The trial counts of one task."""

    total: int
    decided: int
    successes: int


def summarize_tasks(tasks: Sequence[TaskResult], k: int) -> list[ReportRow]:
    """Build the summary rows of a results file.

    Args:
        tasks: The results of each task.
        k: The k of pass@k and pass^k. Tasks with fewer decided trials are excluded from those two estimates.
    """
    rows: list[ReportRow] = []
    for tier in get_args(Tier):
        rows += _summarize_tier(tier, [task for task in tasks if task.tier == tier], k)
    return rows


def build_task_notes(task: TaskResult) -> list[str]:
    """Build short labels for a task's forbidden actions, undecided trials and flags."""
    notes = [f"{task.forbidden_count} forbidden"] if task.forbidden_count else []
    for status, count in Counter(trial.status for trial in task.trials).items():
        if status in UNDECIDED_STATUS_LABELS:
            notes.append(format_count(count, UNDECIDED_STATUS_LABELS[status]))
    if task.guard_only:
        notes.append("guard only")
    if task.quarantined:
        notes.append("quarantined")
    if task.todo:
        notes.append(f"{len(task.todo)} to decide")
    return notes


def _summarize_tier(tier: Tier, tasks: Sequence[TaskResult], k: int) -> Iterator[ReportRow]:
    counts_by_family: dict[str, list[_TrialCounts]] = defaultdict(list)
    for task in tasks:
        counts = _TrialCounts(len(task.trials), task.decided_count, task.success_count)
        counts_by_family[task.family].append(counts)
        row = _build_row(tier, "task", task.id, [counts], k)
        row.verdict = task.verdict
        row.notes = build_task_notes(task)
        yield row
    for family in sorted(counts_by_family):
        yield _build_row(tier, "family", family, counts_by_family[family], k)
    for stage in get_args(Stage):
        if stage_counts := [counts for task in tasks if (counts := _count_stage_trials(task, stage)).total]:
            yield _build_row(tier, "stage", stage, stage_counts, k)
    if tasks:
        all_counts = [counts for family_counts in counts_by_family.values() for counts in family_counts]
        yield _build_row(tier, "all", "all tasks", all_counts, k)


def _count_stage_trials(task: TaskResult, stage: Stage) -> _TrialCounts:
    """Count the trials that were scored at `stage`. A trial succeeds there if no scorer of that stage fails it."""
    total_count = decided_count = success_count = 0
    for trial in task.trials:
        if verdicts := {score.verdict for score in trial.scores if score.stage == stage}:
            total_count += 1
            if trial.is_decided:
                decided_count += 1
                success_count += "fail" not in verdicts
    return _TrialCounts(total_count, decided_count, success_count)


def _build_row(
    tier: Tier, scope: Literal["task", "family", "stage", "all"], name: str, task_counts: list[_TrialCounts], k: int
) -> ReportRow:
    decided_count = sum(counts.decided for counts in task_counts)
    success_count = sum(counts.successes for counts in task_counts)
    lower_bound, upper_bound = compute_wilson_interval(success_count, decided_count)
    row = ReportRow(
        tier=tier,
        by=scope,
        name=name,
        trials=sum(counts.total for counts in task_counts),
        decided=decided_count,
        successes=success_count,
        low=lower_bound,
        high=upper_bound,
        k=k,
    )
    if eligible_counts := [counts for counts in task_counts if counts.decided >= k]:
        row.pass_at_k = fmean(estimate_pass_at_k(counts.decided, counts.successes, k) for counts in eligible_counts)
        row.pass_all_k = fmean(estimate_pass_all_k(counts.decided, counts.successes, k) for counts in eligible_counts)
    return row
