"""The sequential test for drift of one metric within one version."""

from msgspec import Struct, field

from tracesieve.monitor.detection.observations import Metric
from tracesieve.monitor.detection.series import Series
from tracesieve.schemas.alert import EvidencePoint
from tracesieve.stats.intervals import compute_wilson_interval
from tracesieve.stats.sequential import ChangeDetector, compute_prior_weight, estimate_runs_since_change

_MIN_REFERENCE_RUNS = 30
_MAX_RECENT_RUNS = 500
_CUTOFF_QUANTILE = 0.8
_INVERT_BITS = bytes.maketrans(b"\0\1", b"\1\0")


class DriftTest(Struct):
    """Tests whether the hit rate of recent runs has moved away from that of earlier (reference) runs.

    The reference rate is only an estimate, so the test uses the far bound of its confidence interval. The latest runs
    are excluded from the reference, so that a change does not mask itself.

    Attributes:
        start_offset: The offset in the series at which the test began.
        next_offset: The offset of the first value that has not been consumed.
        cutoff_bucket: For latency and cost, the bucket above which a run is a hit. The first runs determine it.
        recent_hits: 1 or 0 for each of the latest runs.
    """

    start_offset: int = field(default=0, name="start")
    next_offset: int = field(default=0, name="taken")
    cutoff_bucket: int | None = field(default=None, name="high_step")
    run_count: int = field(default=0, name="runs")
    hit_count: int = field(default=0, name="hits")
    recent_hits: bytearray = field(default_factory=bytearray, name="recent")
    rising: ChangeDetector = field(default_factory=ChangeDetector)
    falling: ChangeDetector = field(default_factory=ChangeDetector)
    history: list[EvidencePoint] = field(default_factory=list)

    def update(self, metric: Metric, series: Series) -> None:
        """Consume the values that were added to `series` since the last update."""
        if series.total - self.next_offset < metric.min_batch_size:
            return
        new_values = series.get_values_since(self.next_offset)
        self.next_offset = series.total
        if metric.is_continuous:
            if self.cutoff_bucket is None:
                self._initialize_cutoff(series)
                return
            new_values = bytearray(bucket > self.cutoff_bucket for bucket in new_values)
        hit_count, run_count = new_values.count(1), len(new_values)
        if self.run_count >= 2 * _MIN_REFERENCE_RUNS:
            low, high = compute_wilson_interval(*self._count_reference())
            prior_weight = compute_prior_weight(series.total - run_count, series.total)
            self.rising.observe(hit_count, run_count, high, prior_weight)
            if metric.is_two_sided:
                self.falling.observe(run_count - hit_count, run_count, 1 - low, prior_weight)
        self.run_count += run_count
        self.hit_count += hit_count
        self.recent_hits += new_values
        del self.recent_hits[:-_MAX_RECENT_RUNS]

    def get_evidence(self, is_decrease: bool) -> float:
        return (self.falling if is_decrease else self.rising).evidence

    def estimate_changed_run_count(self, is_decrease: bool) -> int:
        """Return how many of the latest runs most likely came after the change."""
        hit_count, run_count = self._count_reference()
        reference_rate = (hit_count + 0.5) / (run_count + 1)
        recent_hits = self.recent_hits[-(self.run_count - _MIN_REFERENCE_RUNS) :]
        if is_decrease:
            return estimate_runs_since_change(recent_hits.translate(_INVERT_BITS), 1 - reference_rate)
        return estimate_runs_since_change(recent_hits, reference_rate)

    def reset_evidence(self) -> None:
        self.rising, self.falling = ChangeDetector(), ChangeDetector()

    def _initialize_cutoff(self, series: Series) -> None:
        buckets = sorted(series.get_values_since(self.start_offset))
        if len(buckets) >= _MIN_REFERENCE_RUNS:
            self.cutoff_bucket = buckets[int(len(buckets) * _CUTOFF_QUANTILE)]

    def _count_reference(self) -> tuple[int, int]:
        """Return the hit count and the run count of the reference runs."""
        excluded_runs = min(len(self.recent_hits), self.run_count // 2)
        excluded_hits = self.recent_hits.count(1, len(self.recent_hits) - excluded_runs)
        return self.hit_count - excluded_hits, self.run_count - excluded_runs
