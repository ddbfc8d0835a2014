"""Simulations of a sampling policy that favours failures, and of a day of judging under a budget."""

import random
from collections.abc import Iterator

from tracesieve.collector.evaluation.judge_budget import compute_budget_factor
from tracesieve.collector.sampling import Sampler
from tracesieve.schemas.config.sampling import SamplingConfig
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score

TRUE_FAILURE_RATE = 0.05
CHECK_TRUE_POSITIVE_RATE = 0.6
CHECK_FALSE_POSITIVE_RATE = 0.03
POLICY = SamplingConfig.model_validate(
    {"rules": [{"name": "suspect", "match": {"failed": "*"}, "judge": 1}], "judge": 0.1}
)
FAILED_CHECK_SCORES = [Score("tool_errors", "fail")]


def simulate_judged_runs(seed: int, run_count: int) -> Iterator[tuple[bool, float]]:
    """Apply `POLICY` to `run_count` runs whose check result correlates with the judge's verdict.

    Yields:
        For each run sampled for judging, whether the judge fails it, and its sampling probability.
    """
    rng = random.Random(seed)
    sampler = Sampler(POLICY)
    for _ in range(run_count):
        is_failure = rng.random() < TRUE_FAILURE_RATE
        check_failure_rate = CHECK_TRUE_POSITIVE_RATE if is_failure else CHECK_FALSE_POSITIVE_RATE
        scores = FAILED_CHECK_SCORES if rng.random() < check_failure_rate else []
        decision = sampler.decide(Run(f"{rng.getrandbits(128):032x}"), scores, reviewed=False)
        if decision.judge:
            yield is_failure, decision.judge_probability


def simulate_budget_day(demand: float, call_count: int = 20_000) -> tuple[float, list[int]]:
    """Pace `call_count` evenly spaced judge calls over one day, with a budget of 1.

    Args:
        demand: The cost of making every call, as a multiple of the budget.
        call_count: The number of calls that the policy requests.

    Returns:
        The total cost, and the number of calls made in each hour.
    """
    rng = random.Random(0)
    total_cost = 0.0
    calls_by_hour = [0] * 24
    for index in range(call_count):
        if rng.random() < compute_budget_factor(total_cost, 1.0, index / call_count):
            total_cost += demand / call_count
            calls_by_hour[24 * index // call_count] += 1
    return total_cost, calls_by_hour
