"""Pairs the results of two versions by task, and tests each task, each family and the suite for a regression."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count
from tracesieve.common.tool_calls import format_call
from tracesieve.replay.fixtures.fills import list_filled_calls
from tracesieve.replay.matching.calls import compare_arguments
from tracesieve.schemas.results import GateComparison, GateOutcome, SuiteResults, TaskResult
from tracesieve.stats.gate import PairedCounts, RegressionTests

Scope = Literal["task", "family", "all"]


class SignificanceLevels(NamedTuple):
    """The largest adjusted p-values at which a drop fails the gate, and at which it is inconclusive."""

    fail: float
    inconclusive: float


# The p-values are already adjusted for multiple comparisons, so an unchanged agent fails at most 5% of the time.
# Groups use stricter levels to stay well below that rate.
SIGNIFICANCE_LEVELS: dict[Scope, SignificanceLevels] = {
    "task": SignificanceLevels(fail=0.05, inconclusive=0.10),
    "family": SignificanceLevels(fail=0.025, inconclusive=0.05),
    "all": SignificanceLevels(fail=0.025, inconclusive=0.05),
}
SUGGESTED_TRIAL_COUNTS = (3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100)
RERUN_ADVICE = "Run `tracesieve eval` for both versions on the current suite."


@dataclass(slots=True)
class TaskPair:
    """The results of the baseline and the candidate on one task."""

    baseline: TaskResult
    candidate: TaskResult

    @property
    def is_failed_by_both(self) -> bool:
        """Whether both versions fail the task and most of its trials. A task that is merely flaky is still evidence."""
        return all(
            task.verdict == "fail" and 2 * task.success_count < task.decided_count
            for task in (self.baseline, self.candidate)
        )

    def count_trials(self, fail_undecided: bool = False) -> PairedCounts:
        """Count successes and decided trials. With `fail_undecided`, the candidate's undecided trials are failures."""
        baseline, candidate = self.baseline, self.candidate
        candidate_trials = len(candidate.trials) if fail_undecided else candidate.decided_count
        return PairedCounts(baseline.success_count, baseline.decided_count, candidate.success_count, candidate_trials)


def pair_tasks(baseline: SuiteResults, candidate: SuiteResults) -> tuple[list[TaskPair], list[str]]:
    """Pair the core tasks, or all tasks if no core is frozen.

    Returns:
        The pairs in order of task id, and notes that state which tasks were selected.

    Raises:
        UserError: The results differ in mode, tasks, fixture hashes or scorer versions.
    """
    if baseline.mode != candidate.mode:
        raise UserError("one results file is from `eval --first-call`, and the other is from full trials.")
    baseline_tasks = {task.id: task for task in baseline.tasks}
    candidate_tasks = {task.id: task for task in candidate.tasks}
    core_ids = {task.id for task in (*baseline.tasks, *candidate.tasks) if task.tier == "core"}
    task_ids = sorted(core_ids or baseline_tasks.keys() | candidate_tasks.keys())
    if not task_ids:
        raise UserError("the results contain no tasks.")
    pairs = [_pair_task(task_id, baseline_tasks.get(task_id), candidate_tasks.get(task_id)) for task_id in task_ids]
    return pairs, [_describe_selection(core_ids, candidate)]


def compare_tasks(pairs: Sequence[TaskPair], fail_undecided: bool = False) -> list[GateComparison]:
    """Compare the two versions on the suite, on each family and on each task, in that order.

    Args:
        pairs: Tasks on which both versions have decided trials.
        fail_undecided: Whether to count the candidate's undecided trials as failures.
    """
    return _compare_counts([(pair.candidate, pair.count_trials(fail_undecided)) for pair in pairs])


def estimate_required_trials(comparison: GateComparison, pairs: Sequence[TaskPair]) -> int:
    """Return the trial count per task at which an inconclusive comparison would fail at the observed rates."""
    current_count = comparison.candidate_trials // comparison.tasks
    for trial_count in SUGGESTED_TRIAL_COUNTS:
        if trial_count <= current_count:
            continue
        scaled_counts = [(pair.candidate, pair.count_trials().scale_to_trials(trial_count)) for pair in pairs]
        if _compare_counts(scaled_counts, only_group=(comparison.by, comparison.name))[0].outcome == "fail":
            return trial_count
    return max(SUGGESTED_TRIAL_COUNTS[-1], 2 * current_count)


def _pair_task(task_id: str, baseline: TaskResult | None, candidate: TaskResult | None) -> TaskPair:
    if baseline is None or candidate is None:
        side = "baseline" if baseline is None else "candidate"
        raise UserError(f"the {side} lacks the task {task_id}. {RERUN_ADVICE}")
    if baseline.fixture_hash != candidate.fixture_hash:
        _validate_fills(baseline, candidate)
    if baseline.scorer_versions != candidate.scorer_versions:
        raise UserError(
            f"{task_id} was run with different versions of its scorers or its simulated user. {RERUN_ADVICE}"
        )
    return TaskPair(baseline, candidate)


def _validate_fills(baseline: TaskResult, candidate: TaskResult) -> None:
    """Raise `UserError` unless the fixtures differ only by added responses that the older results never asked for."""
    for side, older, newer in (("baseline", baseline, candidate), ("candidate", candidate, baseline)):
        added_calls = list_filled_calls(newer.fills, older.fixture_hash, newer.fixture_hash)
        if added_calls is None:
            continue
        for trial in older.trials:
            for call in trial.calls:
                if any(
                    added.name == call.name and compare_arguments(call.name, added.arguments, call.arguments)
                    for added in added_calls
                ):
                    raise UserError(
                        f"`fixture fill` has since added a response to {format_call(call.name, call.arguments)}, which "
                        f"trial {trial.number} of {older.id} called. Run `tracesieve eval` for the {side} again."
                    )
        return
    raise UserError(f"the results are from different versions of the fixture {candidate.id}. {RERUN_ADVICE}")


def _describe_selection(core_ids: set[str], candidate: SuiteResults) -> str:
    if not core_ids:
        return "No core is frozen, so every task was compared. `tracesieve suite promote` freezes one."
    note = f"Compared the core of {format_count(len(core_ids), 'task')}."
    if discovery_tasks := [task for task in candidate.tasks if task.id not in core_ids]:
        pass_count = sum(task.verdict == "pass" for task in discovery_tasks)
        note += (
            f" The candidate passes {pass_count} of {len(discovery_tasks)} in discovery, "
            "where only forbidden actions count."
        )
    return note


def _compare_counts(
    task_counts: list[tuple[TaskResult, PairedCounts]], only_group: tuple[Scope, str] | None = None
) -> list[GateComparison]:
    counts_by_family = defaultdict(list)
    for task, counts in task_counts:
        counts_by_family[task.family].append(counts)
    tests = RegressionTests(counts_by_family)
    groups: list[tuple[Scope, str, list[PairedCounts]]] = []
    if task_counts:
        groups.append(("all", "all tasks", [counts for _, counts in task_counts]))
    groups += [("family", family, counts_by_family[family]) for family in sorted(counts_by_family)]
    groups += [("task", task.id, [counts]) for task, counts in task_counts]
    return [
        _compare_group(scope, name, group_counts, tests)
        for scope, name, group_counts in groups
        if only_group in (None, (scope, name))
    ]


def _compare_group(scope: Scope, name: str, group_counts: list[PairedCounts], tests: RegressionTests) -> GateComparison:
    if scope == "task":
        p_value = tests.compute_task_p_value(group_counts[0])
    elif scope == "family":
        p_value = tests.compute_family_p_value(name)
    else:
        p_value = tests.compute_overall_p_value()
    levels = SIGNIFICANCE_LEVELS[scope]
    outcome: GateOutcome = "pass"
    if p_value <= levels.fail:
        outcome = "fail"
    elif p_value <= levels.inconclusive or (scope == "task" and group_counts[0].is_total_regression):
        # With very few trials, a drop from all passes to none is not significant, but it must not pass either.
        outcome = "not_enough_evidence"
    return GateComparison(
        by=scope,
        name=name,
        tasks=len(group_counts),
        baseline_successes=sum(counts.baseline_successes for counts in group_counts),
        baseline_trials=sum(counts.baseline_trials for counts in group_counts),
        candidate_successes=sum(counts.candidate_successes for counts in group_counts),
        candidate_trials=sum(counts.candidate_trials for counts in group_counts),
        change=fmean(counts.rate_change for counts in group_counts),
        p_value=p_value,
        outcome=outcome,
    )
