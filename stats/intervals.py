"""Rates with 95% confidence intervals, for runs sampled with equal or unequal probabilities."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from tracesieve.schemas.rate import Rate

Z_95 = 1.959964
"""The standard normal quantile for a two-sided 95% interval."""


def compute_wilson_interval(failures: float, total: float) -> tuple[float, float]:
    """Return the Wilson score interval for `failures` out of `total`. It is (0, 1) if `total` is 0."""
    if total <= 0:
        return 0.0, 1.0
    proportion = failures / total
    center = proportion + Z_95 * Z_95 / (2 * total)
    margin = Z_95 * math.sqrt(proportion * (1 - proportion) / total + (Z_95 / (2 * total)) ** 2)
    denominator = 1 + Z_95 * Z_95 / total
    low = 0.0 if failures == 0 else max(0.0, (center - margin) / denominator)
    high = 1.0 if failures == total else min(1.0, (center + margin) / denominator)
    return low, high


def compute_rate(count: int, total: int) -> Rate:
    """Return the rate of `count` out of `total` with its Wilson interval, or an empty rate if `total` is 0."""
    return Rate(count, total, count / total, *compute_wilson_interval(count, total)) if total else Rate()


@dataclass(slots=True)
class WeightedTally:
    """The sufficient statistics of a weighted failure rate. A run sampled with probability p has the weight 1 / p.

    SQL queries compute the same sums, in the order of these fields.
    """

    failures: int = 0
    total: int = 0
    failed_weight: float = 0.0
    weight: float = 0.0
    failed_weight_squared: float = 0.0
    weight_squared: float = 0.0

    def add(self, failed: bool, probability: float = 1.0) -> None:
        """Add one run that was sampled with `probability`."""
        weight = 1 / probability
        self.total += 1
        self.weight += weight
        self.weight_squared += weight * weight
        if failed:
            self.failures += 1
            self.failed_weight += weight
            self.failed_weight_squared += weight * weight

    def estimate_proportion(self) -> tuple[float, float]:
        """Return the Hájek estimate of the failure rate, and the effective sample size."""
        proportion = self.failed_weight / self.weight
        if not 0 < self.failures < self.total:
            # The sample variance is zero, so use Kish's effective sample size.
            return float(self.failures > 0), self.weight**2 / self.weight_squared
        passed_weight_squared = self.weight_squared - self.failed_weight_squared
        squared_residuals = self.failed_weight_squared * (1 - proportion) ** 2 + passed_weight_squared * proportion**2
        variance = squared_residuals / self.weight**2
        return proportion, proportion * (1 - proportion) / variance

    def to_rate(self) -> Rate:
        """Return the weighted rate, with a Wilson interval for the effective sample size."""
        if not self.total:
            return Rate()
        proportion, effective_size = self.estimate_proportion()
        low, high = compute_wilson_interval(proportion * effective_size, effective_size)
        return Rate(self.failures, self.total, proportion, low, high)


def compute_weighted_rate(runs: Iterable[tuple[bool, float]]) -> Rate:
    """Return the failure rate of `runs`, each given as whether it failed and its sampling probability."""
    tally = WeightedTally()
    for failed, probability in runs:
        tally.add(failed, probability)
    return tally.to_rate()
