"""Exact tests for whether a candidate does worse than a baseline on one task, in one family, or overall.

Under the null hypothesis, each task's successes are split between the two versions at random, so the candidate's count
is hypergeometric. A task's test is Fisher's exact test, and a group's test is the same test on the sum over its tasks.

Each p-value is then adjusted to the exact probability that any of the tests gives a value that low (the min-p method).
This controls the family-wise error rate, and tasks whose outcome never varies cost no power.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from math import comb
from typing import NamedTuple

# A task is tested individually only if the baseline passes it at least this often.
MIN_BASELINE_PASS_RATE = 0.8
# Keeps floating-point error from separating p-values that are mathematically equal.
_TOLERANCE_FACTOR = 1 + 1e-9
# Dropping such outcomes keeps a sum's distribution narrow, so that the light distribution needs no NumPy.
_NEGLIGIBLE_PROBABILITY = 1e-18
Probabilities = dict[int, float]
"""A probability for each success count of the candidate."""


@dataclass(frozen=True, slots=True)
class PairedCounts:
    """One task's successes and trials for both versions. Each version has at least one trial."""

    baseline_successes: int
    baseline_trials: int
    candidate_successes: int
    candidate_trials: int

    @property
    def rate_change(self) -> float:
        """The candidate's success rate minus the baseline's."""
        return self.candidate_successes / self.candidate_trials - self.baseline_successes / self.baseline_trials

    @property
    def is_total_regression(self) -> bool:
        """Whether the baseline passed every trial and the candidate passed none."""
        return self.baseline_successes == self.baseline_trials and self.candidate_successes == 0

    def scale_to_trials(self, trial_count: int) -> "PairedCounts":
        """Return the counts that the same success rates would give with `trial_count` trials for each version."""
        baseline_successes = round(self.baseline_successes / self.baseline_trials * trial_count)
        candidate_successes = round(self.candidate_successes / self.candidate_trials * trial_count)
        return PairedCounts(baseline_successes, trial_count, candidate_successes, trial_count)


class _NullDistribution(NamedTuple):
    probabilities: Probabilities
    p_values: Probabilities


class RegressionTests:
    """Computes the adjusted p-values of a suite.

    Args:
        families: The counts of every task in the suite, by family name.
    """

    def __init__(self, families: Mapping[str, Sequence[PairedCounts]]) -> None:
        self._families = families
        distributions = {
            name: _convolve_all([_compute_null_distribution(counts).probabilities for counts in tasks])
            for name, tasks in families.items()
        }
        self._family_p_values = {name: _accumulate(distribution) for name, distribution in distributions.items()}
        self._overall_p_values = _accumulate(_convolve_all(distributions.values()))
        self._adjusted_p_values: dict[float, float] = {}

    def compute_task_p_value(self, counts: PairedCounts) -> float:
        """Return the adjusted p-value of one task. It is 1 if the baseline is below `MIN_BASELINE_PASS_RATE`."""
        return self._adjust_p_value(_compute_null_distribution(counts).p_values[counts.candidate_successes])

    def compute_family_p_value(self, name: str) -> float:
        """Return the adjusted p-value of the family `name`."""
        success_count = sum(counts.candidate_successes for counts in self._families[name])
        return self._adjust_p_value(_get_p_value(self._family_p_values[name], success_count))

    def compute_overall_p_value(self) -> float:
        """Return the adjusted p-value of the whole suite."""
        success_count = sum(counts.candidate_successes for tasks in self._families.values() for counts in tasks)
        return self._adjust_p_value(_get_p_value(self._overall_p_values, success_count))

    def _adjust_p_value(self, p_value: float) -> float:
        level = p_value * _TOLERANCE_FACTOR
        if level >= 1:
            return 1.0
        if p_value not in self._adjusted_p_values:
            rejection_probability = 1 - self._compute_no_rejection_probability(level)
            self._adjusted_p_values[p_value] = round(max(p_value, rejection_probability), 10)
        return self._adjusted_p_values[p_value]

    def _compute_no_rejection_probability(self, level: float) -> float:
        """Drop the outcomes that a task, family or overall test rejects at `level`, and sum the remaining mass."""
        family_distributions = []
        for name, tasks in self._families.items():
            task_distributions = [_drop_rejected(*_compute_null_distribution(counts), level) for counts in tasks]
            distribution = _convolve_all(task_distributions)
            family_distributions.append(_drop_rejected(distribution, self._family_p_values[name], level))
        return sum(_drop_rejected(_convolve_all(family_distributions), self._overall_p_values, level).values())


@lru_cache(maxsize=4096)
def _compute_null_distribution(counts: PairedCounts) -> _NullDistribution:
    total_successes = counts.baseline_successes + counts.candidate_successes
    combination_count = comb(counts.baseline_trials + counts.candidate_trials, total_successes)
    min_successes = max(0, total_successes - counts.baseline_trials)
    probabilities = {
        successes: comb(counts.candidate_trials, successes)
        * comb(counts.baseline_trials, total_successes - successes)
        / combination_count
        for successes in range(min_successes, min(total_successes, counts.candidate_trials) + 1)
    }
    p_values = {
        successes: p_value if (total_successes - successes) / counts.baseline_trials >= MIN_BASELINE_PASS_RATE else 1.0
        for successes, p_value in _accumulate(probabilities).items()
    }
    return _NullDistribution(probabilities, p_values)


def _accumulate(distribution: Probabilities) -> Probabilities:
    """Return the probability of each count or a lower one."""
    counts = sorted(distribution)
    return dict(zip(counts, accumulate(distribution[count] for count in counts), strict=True))


def _get_p_value(p_values: Probabilities, count: int) -> float:
    """Look up `count`, which may lie in a tail that was dropped as negligible."""
    if count in p_values:
        return p_values[count]
    return 0.0 if count < min(p_values) else 1.0


def _drop_rejected(distribution: Probabilities, p_values: Probabilities, level: float) -> Probabilities:
    return {count: probability for count, probability in distribution.items() if _get_p_value(p_values, count) > level}


def _convolve_all(distributions: Iterable[Probabilities]) -> Probabilities:
    """Return the distribution of the sum of independent counts."""
    total = {0: 1.0}
    for distribution in sorted(distributions, key=len):
        sums: Probabilities = defaultdict(float)
        for count, probability in distribution.items():
            for total_count, total_probability in total.items():
                sums[total_count + count] += total_probability * probability
        total = {count: probability for count, probability in sums.items() if probability > _NEGLIGIBLE_PROBABILITY}
    return total
