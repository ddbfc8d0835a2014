"""The gate's rule on the cost per trial."""

import math

from tracesieve.replay.gate.comparison import TaskPair
from tracesieve.schemas.results import GateFinding, GateOutcome, GateVerdict, TaskResult
from tracesieve.stats.gate_bounds import compute_mean_over_tasks
from tracesieve.stats.intervals import Z_95

COST_TOLERANCE_DOLLARS = 1e-12


def check_cost(verdict: GateVerdict, pairs: list[TaskPair], max_cost: float | None, max_cost_increase: float) -> None:
    """Add the mean cost per trial to `verdict`, with a finding for each limit of `GateOptions` that it exceeds."""
    candidate_costs = [costs for pair in pairs if (costs := _get_trial_costs(pair.candidate))]
    if not candidate_costs:
        has_tokens = any(trial.input_tokens for pair in pairs for trial in pair.candidate.trials)
        cause = "model has no listed price" if has_tokens else "spans report no tokens"
        verdict.notes.append(f"Cost was not compared: the candidate's {cause}.")
        if max_cost is not None or any(_get_trial_costs(pair.baseline) for pair in pairs):
            message = "The candidate's cost is unknown, so it cannot be shown to be within its limit."
            verdict.findings.append(GateFinding(rule="cost", outcome="not_enough_evidence", message=message))
        return
    verdict.candidate_cost, _ = compute_mean_over_tasks(candidate_costs)
    if max_cost is not None and verdict.candidate_cost > max_cost:
        message = f"A trial costs ${verdict.candidate_cost:.4g}, over the limit of --max-cost ${max_cost:g}."
        verdict.findings.append(GateFinding(rule="cost", outcome="fail", message=message))
    if priced_pairs := [pair for pair in pairs if _get_trial_costs(pair.baseline) and _get_trial_costs(pair.candidate)]:
        _check_cost_increase(verdict, priced_pairs, max_cost_increase)
    else:
        verdict.notes.append(f"A trial costs ${verdict.candidate_cost:.4g}. The baseline's cost is unknown.")


def _check_cost_increase(verdict: GateVerdict, pairs: list[TaskPair], max_cost_increase: float) -> None:
    baseline_mean, baseline_error = compute_mean_over_tasks([_get_trial_costs(pair.baseline) for pair in pairs])
    candidate_mean, candidate_error = compute_mean_over_tasks([_get_trial_costs(pair.candidate) for pair in pairs])
    verdict.baseline_cost = baseline_mean
    summary = f"A trial costs ${candidate_mean:.4g}, against the baseline's ${baseline_mean:.4g}."
    verdict.notes.append(summary)
    max_ratio = 1 + max_cost_increase
    excess_dollars = candidate_mean - max_ratio * baseline_mean
    if excess_dollars > COST_TOLERANCE_DOLLARS:
        standard_error = math.hypot(candidate_error, max_ratio * baseline_error)
        outcome: GateOutcome = "fail" if excess_dollars > Z_95 * standard_error else "not_enough_evidence"
        message = f"{summary} --max-cost-increase allows {max_cost_increase:.0%} more."
        verdict.findings.append(GateFinding(rule="cost", outcome=outcome, message=message))


def _get_trial_costs(task: TaskResult) -> list[float]:
    """Return the known costs of the decided trials."""
    return [trial.cost for trial in task.trials if trial.cost is not None and trial.is_decided]
