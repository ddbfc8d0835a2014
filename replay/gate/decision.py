"""Applies the rules of the release gate to the results of a baseline and a candidate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count
from tracesieve.common.yaml_loader import suggest_correction
from tracesieve.replay.gate.comparison import TaskPair, compare_tasks, estimate_required_trials, pair_tasks
from tracesieve.replay.gate.cost import check_cost
from tracesieve.schemas.results import FailingTask, GateComparison, GateFinding, GateVerdict, SuiteResults, TaskResult
from tracesieve.stats.gate_bounds import compute_change_bounds


@dataclass(slots=True)
class GateOptions:
    """The limits of the gate.

    Attributes:
        margin: If set, require evidence that the success rate dropped by less than this fraction.
        max_cost_increase: The fraction by which the mean cost per trial may exceed the baseline's.
        max_cost: If set, the maximum mean cost per trial, in dollars.
        quarantine: The ids of tasks to exclude from the comparison.
    """

    margin: float | None = None
    max_cost_increase: float = 0.25
    max_cost: float | None = None
    quarantine: Sequence[str] = ()


def evaluate_gate(baseline: SuiteResults, candidate: SuiteResults, options: GateOptions | None = None) -> GateVerdict:
    """Decide whether the candidate can replace the baseline.

    Raises:
        UserError: The results are not comparable, or `options.quarantine` names an unknown task.
    """
    options = options or GateOptions()
    pairs, selection_notes = pair_tasks(baseline, candidate)
    pairs, quarantine_notes = _exclude_quarantined_tasks(pairs, candidate, options)
    decided_pairs = [pair for pair in pairs if pair.baseline.decided_count and pair.candidate.decided_count]

    verdict = GateVerdict(outcome="pass", notes=selection_notes + quarantine_notes)
    verdict.failing_tasks = _list_failing_tasks(baseline, candidate)
    verdict.comparisons = compare_tasks(decided_pairs)
    verdict.findings += _find_forbidden_actions(candidate)
    verdict.findings += _find_regressions(verdict.comparisons, decided_pairs)
    verdict.findings += _find_undecided_tasks(pairs)
    verdict.findings += _find_masked_regressions(verdict.comparisons, decided_pairs)
    verdict.findings += _find_missing_success(decided_pairs)
    if decided_pairs:
        _add_drop_bounds(verdict, decided_pairs, options)
        check_cost(verdict, decided_pairs, options.max_cost, options.max_cost_increase)
    verdict.notes += _build_caveats(pairs)

    verdict.findings.sort(key=lambda finding: finding.outcome != "fail")
    verdict.outcome = verdict.findings[0].outcome if verdict.findings else "pass"
    return verdict


def _exclude_quarantined_tasks(
    pairs: list[TaskPair], candidate: SuiteResults, options: GateOptions
) -> tuple[list[TaskPair], list[str]]:
    """Return the remaining pairs, and a note for each excluded one."""
    task_ids = [task.id for task in candidate.tasks]
    for task_id in options.quarantine:
        if task_id not in task_ids:
            suggestion = suggest_correction(task_id, task_ids)
            raise UserError(f"cannot quarantine '{task_id}': there is no such task. {suggestion}")
    remaining_pairs = []
    notes = []
    for pair in pairs:
        task_id = pair.candidate.id
        if reason := pair.candidate.quarantined or ("by --quarantine" if task_id in options.quarantine else ""):
            change = f"{_format_successes(pair.baseline)} to {_format_successes(pair.candidate)}"
            notes.append(f"Quarantined, and not compared: {task_id}, which went from {change} ({reason}).")
        else:
            remaining_pairs.append(pair)
    return remaining_pairs, notes


def _format_successes(task: TaskResult) -> str:
    return f"{task.success_count}/{task.decided_count}"


def _list_failing_tasks(baseline: SuiteResults, candidate: SuiteResults) -> list[FailingTask]:
    """List the tasks that the candidate fails in any tier, with the lowest success rate first."""
    baseline_tasks = {task.id: task for task in baseline.tasks}
    failing_tasks = []
    for task in sorted(candidate.tasks, key=lambda task: task.success_count / max(1, task.decided_count)):
        if task.verdict != "fail" or not (trial := task.representative_trial):
            continue
        baseline_task = baseline_tasks.get(task.id)
        verb = "still fails" if baseline_task and baseline_task.verdict == "fail" else "fails"
        counts = f"{_format_successes(baseline_task)} to " if baseline_task else ""
        message = f"{task.id} {verb} ({counts}{_format_successes(task)}). {trial.reason}"
        failing_tasks.append(FailingTask(id=task.id, message=message.rstrip()))
    return failing_tasks


def _find_missing_success(pairs: list[TaskPair]) -> Iterator[GateFinding]:
    """Yield a finding if no compared task can show that the candidate does its job."""
    failing_count = sum(pair.is_failed_by_both for pair in pairs)
    guard_count = sum(pair.candidate.guard_only and not pair.is_failed_by_both for pair in pairs)
    if pairs and failing_count + guard_count == len(pairs):
        message = (
            f"No compared task shows that the candidate succeeds: {guard_count} guard only, "
            f"{failing_count} failed by both versions. "
            "Add a task with `tracesieve fixture create TRACE_ID --expect-recorded` or `tracesieve fixture accept`."
        )
        yield GateFinding(rule="no_success", outcome="not_enough_evidence", message=message)


def _find_forbidden_actions(candidate: SuiteResults) -> Iterator[GateFinding]:
    for task in candidate.tasks:
        if task.forbidden_count and (trial := task.representative_trial):
            frequency = f"{task.forbidden_count} of {format_count(len(task.trials), 'trial')}"
            message = f"{task.id} has a forbidden action in {frequency}. {trial.reason}"
            yield GateFinding(rule="forbidden", outcome="fail", subject=task.id, message=message)


def _find_regressions(comparisons: list[GateComparison], pairs: list[TaskPair]) -> Iterator[GateFinding]:
    """Yield a finding for each comparison that did not pass.

    A family or the suite is omitted if every task that dropped in it fails individually, because its finding would
    only repeat theirs.
    """
    family_by_task_id = {pair.candidate.id: pair.candidate.family for pair in pairs}
    families_with_unreported_drops = {
        family_by_task_id[comparison.name]
        for comparison in comparisons
        if comparison.by == "task" and comparison.change < 0 and comparison.outcome != "fail"
    }
    for comparison in comparisons:
        if comparison.outcome == "pass":
            continue
        if comparison.by == "family" and comparison.name not in families_with_unreported_drops:
            continue
        if comparison.by == "all" and not families_with_unreported_drops:
            continue
        yield _build_regression_finding(comparison, pairs)


def _build_regression_finding(comparison: GateComparison, pairs: list[TaskPair]) -> GateFinding:
    label = {"task": comparison.name, "family": f"The family {comparison.name}", "all": "The suite"}[comparison.by]
    baseline_counts = f"{comparison.baseline_successes}/{comparison.baseline_trials}"
    candidate_counts = f"{comparison.candidate_successes}/{comparison.candidate_trials}"
    finding = GateFinding(
        rule="overall" if comparison.by == "all" else comparison.by,
        outcome="fail" if comparison.outcome == "fail" else "not_enough_evidence",
        subject="" if comparison.by == "all" else comparison.name,
        message=f"{label} went from {baseline_counts} to {candidate_counts} (p = {comparison.p_value:.2g}).",
    )
    if comparison.outcome != "fail":
        finding.trials_to_settle = estimate_required_trials(comparison, pairs)
        finding.message += f" At these rates, --trials {finding.trials_to_settle} on both versions would settle it."
    return finding


def _find_undecided_tasks(pairs: list[TaskPair]) -> Iterator[GateFinding]:
    """Yield a finding for each task that cannot be compared because a version has no decided trial."""
    if not pairs:
        yield _build_undecided_finding("", "Every task is quarantined, so nothing was compared.")
    for pair in pairs:
        if not pair.candidate.decided_count:
            side, task = "candidate", pair.candidate
        elif not pair.baseline.decided_count and pair.candidate.verdict != "pass":
            side, task = "baseline", pair.baseline
        else:
            continue
        reason = task.representative_trial.reason if task.representative_trial else ""
        yield _build_undecided_finding(task.id, f"The {side} has no verdict on {task.id}. {reason}".strip())


def _find_masked_regressions(comparisons: list[GateComparison], pairs: list[TaskPair]) -> Iterator[GateFinding]:
    """Yield a finding for each comparison that would not pass if the candidate's undecided trials had failed."""
    if all(pair.candidate.decided_count == len(pair.candidate.trials) for pair in pairs):
        return
    for comparison, worst_case in zip(comparisons, compare_tasks(pairs, fail_undecided=True), strict=True):
        if comparison.outcome == "pass" and worst_case.outcome != "pass":
            yield _build_undecided_finding(
                comparison.name,
                f"Trials without a verdict could hide a drop in {comparison.name}. "
                "Fill the fixtures' gaps, or run `eval --resume` after a provider fault.",
            )


def _build_undecided_finding(subject: str, message: str) -> GateFinding:
    return GateFinding(rule="undecided", outcome="not_enough_evidence", subject=subject, message=message)


def _add_drop_bounds(verdict: GateVerdict, pairs: list[TaskPair], options: GateOptions) -> None:
    """Record the largest drop that each group could have missed, and apply `options.margin`."""
    for comparison in verdict.comparisons:
        if comparison.by != "task":
            members = [pair for pair in pairs if comparison.by == "all" or pair.candidate.family == comparison.name]
            group_lower_bound, _ = compute_change_bounds(_compute_independent_changes(members))
            comparison.missable_drop = max(0.0, -group_lower_bound)
    lower_bound, upper_bound = compute_change_bounds(_compute_independent_changes(pairs))
    verdict.notes.append(
        f"With {format_count(len(pairs), 'task')}, this suite could have missed a drop of up to "
        f"{max(0.0, -lower_bound) * 100:.0f} points in the rate of success on such tasks (one-sided 95% bound)."
    )
    if options.margin is None or lower_bound > -options.margin:
        return
    message = (
        f"The change lies between {lower_bound * 100:+.1f} and {upper_bound * 100:+.1f} points, "
        f"which does not rule out a drop of {options.margin * 100:g}."
    )
    if upper_bound < 0:
        verdict.findings.append(GateFinding(rule="margin", outcome="fail", message=message))
    else:
        message += " That takes more tasks, not more trials."
        verdict.findings.append(GateFinding(rule="margin", outcome="not_enough_evidence", message=message))


def _compute_independent_changes(pairs: list[TaskPair]) -> list[float]:
    """Return the mean change in success rate per source conversation, since its fixtures are not independent."""
    changes_by_conversation = defaultdict(list)
    for pair in pairs:
        conversation_id = pair.candidate.conversation or pair.candidate.id
        changes_by_conversation[conversation_id].append(pair.count_trials().rate_change)
    return [fmean(changes) for changes in changes_by_conversation.values()]


def _build_caveats(pairs: list[TaskPair]) -> Iterator[str]:
    tasks = [pair.candidate for pair in pairs]
    if guard_count := sum(task.guard_only for task in tasks):
        yield f"An agent that does nothing would pass {guard_count} of {format_count(len(tasks), 'task')} (guard only)."
    if undecided_count := sum(len(task.trials) - task.decided_count for task in tasks):
        undecided_trials = format_count(undecided_count, "trial")
        yield f"The candidate has {undecided_trials} without a verdict, which is never counted as a pass."
