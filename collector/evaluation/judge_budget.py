"""Paces the judges' spending over the UTC day by reducing the probability that a run is judged."""

import math
import time

from tracesieve.collector.sampling import Sampler
from tracesieve.common.jobs import Job
from tracesieve.common.time_units import SECONDS_PER_DAY
from tracesieve.store import Store

UPDATE_INTERVAL_SECONDS = 1.0
# The spending target, as a fraction of the daily budget, rises linearly between these values.
_TARGET_AT_START_OF_DAY = 0.1
_TARGET_AT_END_OF_DAY = 0.9
# The factor is divided by e each time that the spending exceeds the target by this fraction of the budget.
_DECAY_SCALE = 0.015
_MIN_BUDGET_FACTOR = 1e-4


def compute_budget_factor(spend_today: float, daily_budget: float, day_fraction: float) -> float:
    """Compute the multiplier for all judging rates.

    It needs no traffic forecast, and every worker computes the same value from the store.

    Args:
        spend_today: The cost of the judges since midnight UTC, in US dollars.
        daily_budget: The value of `judging.daily_budget`.
        day_fraction: The elapsed fraction of the UTC day, from 0 to 1.

    Returns:
        1 while the spending is at or below the target. Above it, the factor decays exponentially, but stays above 0 so
        that the sampling weights remain valid.
    """
    target_fraction = _TARGET_AT_START_OF_DAY + (_TARGET_AT_END_OF_DAY - _TARGET_AT_START_OF_DAY) * day_fraction
    excess_fraction = max(0.0, spend_today / daily_budget - target_fraction)
    return max(_MIN_BUDGET_FACTOR, math.exp(-excess_fraction / _DECAY_SCALE))


def get_spend_and_budget_factor(store: Store, daily_budget: float) -> tuple[float, float]:
    """Return today's spending in US dollars, and the current result of `compute_budget_factor`."""
    spend_today = store.judge_spend.get_spend_today().cost
    day_fraction = time.time() % SECONDS_PER_DAY / SECONDS_PER_DAY
    return spend_today, compute_budget_factor(spend_today, daily_budget, day_fraction)


class BudgetPacer(Job):
    """The background job that keeps `sampler.budget_factor` up to date."""

    def __init__(self, store: Store, sampler: Sampler, daily_budget: float) -> None:
        self._store = store
        self._sampler = sampler
        self._daily_budget = daily_budget

    def run_iteration(self) -> float:
        _, self._sampler.budget_factor = get_spend_and_budget_factor(self._store, self._daily_budget)
        return UPDATE_INTERVAL_SECONDS
