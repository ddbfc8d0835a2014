"""Cohorts (the runs of one family under one version), and how they are ordered by age."""

import re
import statistics
from collections.abc import Iterable
from functools import cmp_to_key

from msgspec import Struct, field

from tracesieve.common.time_units import NS_PER_HOUR, NS_PER_MINUTE
from tracesieve.monitor.detection.drift import DriftTest
from tracesieve.monitor.detection.observations import Metric
from tracesieve.monitor.detection.series import MAX_SERIES_LENGTH, Series

UNVERSIONED = "unversioned"
_MAX_METRICS = 200
# Scorers have further capacity, so that tools cannot take their monitors.
_MAX_METRICS_WITH_SCORERS = 400
_MAX_START_TIME_SAMPLES = 9
_MIN_BASELINE_RUNS = 30
# Cohorts whose first runs are fewer than this many runs apart count as having arrived together.
_MIN_ARRIVAL_LEAD_RUNS = 20
_NUMERIC_VERSION_PATTERN = re.compile(r"v?(\d{1,18}(?:\.\d{1,18})*)", re.IGNORECASE)


class Cohort(Struct):
    """The runs of one family under one version.

    Attributes:
        version: The service version.
        components: The versions of the model, the prompt and so on. If None, the cohort has all runs of `version`.
        first_run_index: The index of the cohort's first run among all runs of the family.
        last_run_index: The index of its latest run.
        first_start_times_ns: The start times of its first few runs.
        drift_start_offset: The number of initial runs that drift tests ignore.
    """

    id: int
    version: str | None
    components: dict[str, str] | None = field(name="parts")
    first_run_index: int = field(name="first_run")
    last_run_index: int = field(name="last_run")
    first_received_ns: int
    first_start_times_ns: list[int] = field(name="first_starts")
    last_start_ns: int = 0
    run_count: int = field(default=0, name="runs")
    drift_start_offset: int = field(default=0, name="drift_start")
    series: dict[Metric, Series] = field(default_factory=dict)
    drift_tests: dict[Metric, DriftTest] = field(default_factory=dict, name="drifts")

    @property
    def first_start_ns(self) -> int:
        """The median of the first start times, so that one wrong clock cannot make a version look old."""
        return statistics.median_high(self.first_start_times_ns)

    def record_start_time(self, start_ns: int) -> None:
        self.last_start_ns = start_ns
        if len(self.first_start_times_ns) < _MAX_START_TIME_SAMPLES:
            self.first_start_times_ns.append(start_ns)

    def get_or_create_series(self, metric: Metric) -> Series:
        """Return the series of `metric`. Beyond the limit on metrics, a new series is not retained."""
        if (series := self.series.get(metric)) is not None:
            return series
        # No earlier run called a tool that is seen for the first time, so its series is backfilled with zeros.
        zero_count = self.run_count if metric.is_two_sided else 0
        series = Series(bytearray(min(zero_count, MAX_SERIES_LENGTH)), zero_count)
        if len(self.series) < (_MAX_METRICS_WITH_SCORERS if metric.is_scorer else _MAX_METRICS):
            self.series[metric] = series
            if self.components is not None:
                start_offset = min(zero_count, self.drift_start_offset)
                self.drift_tests[metric] = DriftTest(
                    start_offset=start_offset,
                    next_offset=zero_count,
                    run_count=zero_count - start_offset,
                    recent_hits=series.get_values_since(start_offset),
                )
        return series

    def append_values(self, values_by_metric: dict[Metric, bytes], run_count: int) -> None:
        """Append the values of `run_count` new runs to the series, and update the drift tests."""
        for metric, values in values_by_metric.items():
            if values:
                series = self.get_or_create_series(metric)
                series.extend(values)
                if drift_test := self.drift_tests.get(metric):
                    drift_test.update(metric, series)
        self.run_count += run_count

    def replace_values(self, metric: Metric, values: bytes, batch_size: int) -> int:
        """Replace the series of `metric`, replay its drift test in batches, and return the change in its length."""
        offset_shift = len(values) - self.get_or_create_series(metric).total
        if metric in self.series:
            self.series[metric] = Series()
        if drift_test := self.drift_tests.get(metric):
            offset = drift_test.start_offset and max(0, drift_test.start_offset + offset_shift)
            self.drift_tests[metric] = DriftTest(start_offset=offset, next_offset=offset)
        for start in range(0, len(values), batch_size):
            self.append_values({metric: values[start : start + batch_size]}, 0)
        return offset_shift

    def restart_drift_tests(self, metrics: Iterable[Metric]) -> None:
        """Discard the evidence and the reference runs of the drift tests of `metrics`."""
        for metric in self.drift_tests.keys() & metrics:
            offset = self.series[metric].total
            self.drift_tests[metric] = DriftTest(start_offset=offset, next_offset=offset)

    def format_version(self, component_names: tuple[str, ...] = ()) -> str:
        """Return the versions of `component_names`, or the service version if there are none."""
        if self.components is None or not component_names:
            return self.version or UNVERSIONED
        return ", ".join(self.components[name] for name in component_names)

    def list_changed_components(self, baseline: "Cohort") -> tuple[str, ...]:
        if self.components is None or baseline.components is None:
            return ("service",)
        return tuple(
            sorted(name for name, value in self.components.items() if baseline.components.get(name, value) != value)
        )


def pair_with_baselines(cohorts: list[Cohort]) -> list[tuple[Cohort, Cohort]]:
    """Return `(baseline, candidate)` for every cohort except the oldest.

    The baseline is the latest older cohort with at least `_MIN_BASELINE_RUNS` runs, or else the previous cohort.
    """
    oldest_first = sorted(cohorts, key=cmp_to_key(_compare_age))
    pairs = []
    for index, candidate in enumerate(oldest_first[1:], 1):
        eligible_baselines = [cohort for cohort in oldest_first[:index] if cohort.run_count >= _MIN_BASELINE_RUNS]
        pairs.append((eligible_baselines[-1] if eligible_baselines else oldest_first[index - 1], candidate))
    return pairs


def is_order_ambiguous(baseline: Cohort, candidate: Cohort) -> bool:
    """Return whether `candidate` arrived later although all its runs started earlier, as if delayed or replayed."""
    started_earlier = candidate.run_count >= _MIN_BASELINE_RUNS and candidate.last_start_ns < baseline.first_start_ns
    return started_earlier and _is_older_by_version_number(baseline, candidate) is not True


def _compare_age(left: Cohort, right: Cohort) -> int:
    # Cohort ids increase in order of arrival.
    is_left_older = (
        _is_first_arrival_older(left, right) if left.id < right.id else not _is_first_arrival_older(right, left)
    )
    return -1 if is_left_older else 1


def _is_first_arrival_older(first_arrival: Cohort, second_arrival: Cohort) -> bool:
    """Combine arrival order, timestamps and version numbers, because each of them alone can be wrong."""
    is_older_by_time = first_arrival.first_start_ns <= second_arrival.first_start_ns
    if abs(first_arrival.first_start_ns - second_arrival.first_start_ns) > NS_PER_HOUR:
        return is_older_by_time  # This covers historical runs that were imported later.
    is_older_by_number = _is_older_by_version_number(first_arrival, second_arrival)
    lead_runs = second_arrival.first_run_index - first_arrival.first_run_index
    overlap_runs = first_arrival.last_run_index - second_arrival.first_run_index
    lead_ns = second_arrival.first_received_ns - first_arrival.first_received_ns
    arrived_together = lead_runs < _MIN_ARRIVAL_LEAD_RUNS or (overlap_runs > lead_runs and lead_ns < NS_PER_MINUTE)
    if arrived_together or is_older_by_number == is_older_by_time:
        return is_older_by_time if is_older_by_number is None else is_older_by_number
    return True


def _is_older_by_version_number(left: Cohort, right: Cohort) -> bool | None:
    """Return None unless both versions are numeric."""
    changed_components = left.list_changed_components(right)
    left_number = parse_version_number(left.format_version(changed_components))
    right_number = parse_version_number(right.format_version(changed_components))
    return left_number <= right_number if left_number and right_number else None


def parse_version_number(version: str) -> list[int]:
    """Return the parts of a version such as `v1.10`, or an empty list if it is not numeric."""
    match = _NUMERIC_VERSION_PATTERN.fullmatch(version)
    return [int(number) for number in match[1].split(".")] if match else []
