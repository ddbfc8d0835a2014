"""Minimum detectable effects: the smallest change that `BlockTest` detects with about 50% power."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import comb

from tracesieve.stats.sequential import STEADY_SCHEDULE, BlockTest

BlockDistribution = Iterator[tuple[tuple[int, ...], float]]
"""Each possible block with its probability."""

_RATE_STEP_COUNT = 1000


@lru_cache(maxsize=8192)
def find_min_detectable_rate(rate: float, runs: int, baseline_runs: int, threshold: float) -> float | None:
    """Return the lowest detectable candidate rate above `rate`, to 0.001, or None if no rate is detectable.

    Args:
        rate: The baseline's rate.
        runs: The number of candidate runs.
        baseline_runs: The number of baseline runs.
        threshold: The e-value at which a change is detected.
    """

    def is_detectable(step: int) -> bool:
        def iter_blocks(baseline_size: int) -> BlockDistribution:
            for event_count in range(baseline_size + 1):
                non_event_count = baseline_size - event_count
                baseline_outcomes = (1,) * event_count + (0,) * non_event_count
                probability = comb(baseline_size, event_count) * rate**event_count * (1 - rate) ** non_event_count
                yield (1, *baseline_outcomes), probability * step / _RATE_STEP_COUNT
                yield (0, *baseline_outcomes), probability * (1 - step / _RATE_STEP_COUNT)

        return _compute_typical_evidence(iter_blocks, runs, baseline_runs) >= threshold

    min_step = bisect_left(range(_RATE_STEP_COUNT + 1), True, lo=int(rate * _RATE_STEP_COUNT), key=is_detectable)
    return min_step / _RATE_STEP_COUNT if min_step <= _RATE_STEP_COUNT else None


def find_min_detectable_shift(values: Sequence[int], runs: int, baseline_runs: int, threshold: float) -> int | None:
    """Return the smallest detectable increase of every value, or None if no increase is detectable.

    The tested event is that a run has the largest value in its block.

    Args:
        values: A sample of the baseline's values.
        runs: The number of candidate runs.
        baseline_runs: The number of baseline runs.
        threshold: The e-value at which a change is detected.
    """
    sorted_values = sorted(values)
    value_counts = Counter(values)

    def is_detectable(shift: int) -> bool:
        def iter_blocks(baseline_size: int) -> BlockDistribution:
            largest_probability = sum(
                (bisect_left(sorted_values, value + shift) / len(values)) ** baseline_size * count
                for value, count in value_counts.items()
            ) / len(values)
            yield (1,) + (0,) * baseline_size, largest_probability
            yield (0,) * baseline_size + (1,), 1 - largest_probability

        return _compute_typical_evidence(iter_blocks, runs, baseline_runs) >= threshold

    max_shift = sorted_values[-1] - sorted_values[0] + 1
    min_shift = bisect_left(range(max_shift + 1), True, key=is_detectable)
    return min_shift if min_shift <= max_shift else None


def _compute_typical_evidence(iter_blocks: Callable[[int], BlockDistribution], runs: int, baseline_runs: int) -> float:
    """Return the e-value that results when each block occurs exactly its expected number of times."""
    test = BlockTest()
    for baseline_size, block_count in STEADY_SCHEDULE.plan_blocks(runs, baseline_runs):
        for block, probability in iter_blocks(baseline_size):
            test.observe(block, block_count * probability)
    return test.evidence
