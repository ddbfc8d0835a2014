"""The sequential test of one metric between a candidate version and its baseline."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, field

from tracesieve.monitor.detection.observations import Metric
from tracesieve.monitor.detection.series import MAX_SERIES_LENGTH, Series
from tracesieve.schemas.alert import EvidencePoint
from tracesieve.stats.sequential import (
    STEADY_SCHEDULE,
    BlockSchedule,
    BlockTest,
    build_eager_schedule,
    compute_joint_evidence,
)

_EAGER_WEIGHT = 0.65
_SINGLE_FAMILY_WEIGHT = 0.2


class BlockMatcher(Struct):
    """Forms blocks of one candidate run and the newest unused baseline runs, and passes them to the block tests.

    Candidate runs are matched in order, and wait while there are no unused baseline runs. The two offsets are those of
    the first values that have not been consumed from each series.
    """

    rising: BlockTest = field(default_factory=BlockTest)
    falling: BlockTest = field(default_factory=lambda: BlockTest(falling=True))
    unused_baseline: bytearray = field(default_factory=bytearray, name="unused")
    baseline_offset: int = field(default=0, name="baseline_taken")
    candidate_offset: int = field(default=0, name="candidate_taken")

    def update(self, metric: Metric, baseline: Series, candidate: Series, schedule: BlockSchedule) -> bool:
        """Consume the new values of both series, and return whether the evidence may have changed."""
        if baseline.total > self.baseline_offset:
            self.unused_baseline += baseline.get_values_since(self.baseline_offset)
            del self.unused_baseline[:-MAX_SERIES_LENGTH]
            self.baseline_offset = baseline.total
        if not self.unused_baseline or candidate.total - self.candidate_offset < metric.min_batch_size:
            return False
        pending_values = candidate.get_values_since(self.candidate_offset)
        has_changed = False
        for match_count, block_count in schedule.plan_blocks(len(pending_values), len(self.unused_baseline)):
            baseline_count = match_count * block_count
            candidate_values = pending_values[:block_count]
            baseline_values = self.unused_baseline[: -baseline_count - 1 : -1]  # Newest first.
            del pending_values[:block_count], self.unused_baseline[-baseline_count:]
            if any(candidate_values) or any(baseline_values):
                self._observe_blocks(metric, candidate_values, baseline_values, match_count)
                has_changed = True
        self.candidate_offset = candidate.total - len(pending_values)
        return has_changed

    def get_test(self, is_decrease: bool) -> BlockTest:
        return self.falling if is_decrease else self.rising

    def _observe_blocks(
        self, metric: Metric, candidate_values: bytearray, baseline_values: bytearray, match_count: int
    ) -> None:
        outcomes = []
        is_continuous = metric.is_continuous
        for index, value in enumerate(candidate_values):
            start, end = index * match_count, (index + 1) * match_count
            # For latency and cost, the hits of a block are its slowest or most expensive runs.
            hit_value = max(value, *baseline_values[start:end]) if is_continuous else 1
            outcomes.append((value == hit_value, baseline_values.count(hit_value, start, end)))
        for (is_candidate_hit, baseline_hits), repeat_count in Counter(outcomes).items():
            block = (is_candidate_hit,) + (1,) * baseline_hits + (0,) * (match_count - baseline_hits)
            self.rising.observe(block, repeat_count)
            if metric.is_two_sided:
                self.falling.observe(block, repeat_count)


class ComparisonTest(Struct):
    """Tests whether a metric differs between a candidate cohort and its baseline.

    A scorer has two tests on the same runs; a weighted mean of their e-values is also an e-value. The `eager` test
    consumes the baseline quickly, to detect a large change early. The `steady` test makes the baseline last.
    """

    steady: BlockMatcher = field(default_factory=BlockMatcher)
    eager: BlockMatcher | None = None
    history: list[EvidencePoint] = field(default_factory=list)

    def update(self, metric: Metric, baseline: Series, candidate: Series, traffic_share: float) -> bool:
        """Consume new values, and return whether the evidence may have changed.

        `traffic_share` is the family's fraction of its service's runs, which sets the eager test's schedule.
        """
        has_changed = self.steady.update(metric, baseline, candidate, STEADY_SCHEDULE)
        if metric.is_scorer:
            self.eager = self.eager or BlockMatcher()
            has_changed |= self.eager.update(metric, baseline, candidate, build_eager_schedule(traffic_share))
        return has_changed

    def get_evidence(self, is_decrease: bool) -> float:
        steady_evidence = self.steady.get_test(is_decrease).evidence
        if self.eager is None:
            return steady_evidence
        return _EAGER_WEIGHT * self.eager.rising.evidence + (1 - _EAGER_WEIGHT) * steady_evidence


def compute_pooled_evidence(comparisons: Sequence[ComparisonTest], is_decrease: bool) -> float:
    """Return the evidence of a change in any of several families, given one comparison per family.

    It is a mixture of tests that all families changed together and tests that a single family changed.
    """
    steady_tests = [comparison.steady.get_test(is_decrease) for comparison in comparisons]
    eager_tests = [(comparison.eager or comparison.steady).get_test(is_decrease) for comparison in comparisons]
    return (
        _EAGER_WEIGHT * compute_joint_evidence(eager_tests)
        + (1 - _EAGER_WEIGHT - _SINGLE_FAMILY_WEIGHT) * compute_joint_evidence(steady_tests)
        + _SINGLE_FAMILY_WEIGHT * sum(test.evidence for test in steady_tests) / len(steady_tests)
    )
