"""The time series of one metric, with one byte per run, and its summary statistics."""

import math
from dataclasses import dataclass, field

from tracesieve.monitor.detection.observations import Metric, decode_bucket
from tracesieve.schemas.alert import EvidencePoint, Measurement
from tracesieve.stats.intervals import Z_95, compute_wilson_interval

MAX_SERIES_LENGTH = 4000
_MAX_HISTORY_POINTS = 80


@dataclass(slots=True)
class Series:
    """The latest `MAX_SERIES_LENGTH` values. `total` and `hits` also count the values that were evicted."""

    values: bytearray = field(default_factory=bytearray)
    total: int = 0
    hits: int = 0

    def extend(self, new_values: bytes) -> None:
        self.values += new_values
        del self.values[:-MAX_SERIES_LENGTH]
        self.total += len(new_values)
        self.hits += new_values.count(1)

    def get_values_since(self, offset: int) -> bytearray:
        """Return a copy of the retained values from `offset` on. Offsets include evicted values."""
        evicted_count = self.total - len(self.values)
        return self.values[max(0, offset - evicted_count) :]

    def compute_measurement(self, metric: Metric) -> Measurement | None:
        """Return the rate over all values, or for a continuous metric the median of the retained values."""
        if metric.is_continuous or not self.total:
            return measure_values(metric, self.values)
        return _measure_rate(self.hits, self.total)


def measure_values(metric: Metric, values: bytearray) -> Measurement | None:
    """Return the rate or the median of `values` with its 95% interval, or None if `values` is empty."""
    if not values:
        return None
    if not metric.is_continuous:
        return _measure_rate(values.count(1), len(values))
    buckets, count = sorted(values), len(values)
    lower_rank = max(0, math.floor((count - Z_95 * math.sqrt(count)) / 2))
    median = decode_bucket(metric, buckets[count // 2])
    # Each value was rounded to a bucket, so the interval is widened by half a bucket at each end.
    low = decode_bucket(metric, buckets[lower_rank] - 0.5)
    high = decode_bucket(metric, buckets[-1 - lower_rank] + 0.5)
    return Measurement("seconds" if metric.subject == "latency" else "dollars", median, low, high, count)


def append_history_point(history: list[EvidencePoint], point: EvidencePoint) -> None:
    """Append `point`. A full history is downsampled in the middle, so its start and end keep their resolution."""
    history.append(point)
    if len(history) > _MAX_HISTORY_POINTS:
        del history[_MAX_HISTORY_POINTS // 4 : -_MAX_HISTORY_POINTS // 8 : 2]


def _measure_rate(hit_count: int, total: int) -> Measurement:
    return Measurement("rate", hit_count / total, *compute_wilson_interval(hit_count, total), total, hit_count)
