"""The status of each monitor: its current evidence, and the smallest change that it could detect."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from tracesieve.monitor.detection.alert_text import format_monitor_name
from tracesieve.monitor.detection.cohort import Cohort
from tracesieve.monitor.detection.detector import compute_comparison_threshold
from tracesieve.monitor.detection.family_state import FamilyState, VersionPair
from tracesieve.monitor.detection.observations import BUCKETS_PER_DOUBLING, Metric
from tracesieve.monitor.detection.thresholds import compute_threshold, get_minimum_effect
from tracesieve.schemas.alert import MonitorStatus
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.stats.power import find_min_detectable_rate, find_min_detectable_shift


def build_monitor_statuses(config: AlertsConfig, families: Sequence[FamilyState]) -> list[MonitorStatus]:
    """Return the status of every monitor in the newest version of each family."""
    statuses: list[MonitorStatus] = []
    for family in sorted(families, key=lambda family: (family.service, family.name or "")):
        if family.name is not None and family.cohorts:
            service_families = [sibling for sibling in families if sibling.service == family.service]
            statuses += _build_family_statuses(config, service_families, family)
    return statuses


def _build_family_statuses(
    config: AlertsConfig, service_families: Sequence[FamilyState], family: FamilyState
) -> Iterator[MonitorStatus]:
    forward_pairs = [pair for pair in family.version_pairs if not pair.is_reversed]
    newest_pair = max(forward_pairs, key=lambda pair: family.cohorts[pair.candidate_id].first_run_index, default=None)
    if newest_pair:
        cohort = family.cohorts[newest_pair.candidate_id]
    else:
        cohort = max(family.cohorts.values(), key=lambda cohort: cohort.run_count)
    sorted_metrics = sorted(cohort.series, key=lambda metric: (not metric.is_scorer, metric.subject, metric.name))
    for _, group in groupby(sorted_metrics, lambda metric: metric.is_scorer):
        metrics = list(group)  # The metrics of a group have the same threshold.
        if newest_pair and newest_pair.comparisons:
            threshold = compute_comparison_threshold(config, service_families, newest_pair.change, metrics[0])
        else:
            threshold = compute_threshold(config, metrics[0], cohort.series, compares_versions=True)
        for metric in metrics:
            yield _build_status(config, family, newest_pair, cohort, metric, threshold)


def _build_status(
    config: AlertsConfig,
    family: FamilyState,
    pair: VersionPair | None,
    cohort: Cohort,
    metric: Metric,
    threshold: float,
) -> MonitorStatus:
    series = reference_series = cohort.series[metric]
    status = MonitorStatus(
        service=family.service,
        family=family.name or "",
        subject=metric.subject,
        scorer=format_monitor_name(metric),
        baseline=None,
        candidate=pair.change.candidate if pair else cohort.format_version(),
        state="no_baseline",
        before=None,
        after=series.compute_measurement(metric),
        evidence=1.0,
        threshold=threshold,
        runs_per_day=family.runs_per_day * min(1.0, series.total / max(1, cohort.run_count)),
        detectable=None,
    )
    comparison = pair.comparisons.get(metric) if pair else None
    if pair and comparison and comparison.steady.baseline_offset:
        baseline_series = family.cohorts[pair.baseline_id].get_or_create_series(metric)
        status.baseline = pair.change.baseline
        status.state = "comparing" if comparison.steady.unused_baseline else "baseline_exhausted"
        status.before = baseline_series.compute_measurement(metric)
        status.evidence = comparison.get_evidence(is_decrease=False)
        if metric.is_two_sided:
            status.evidence = max(status.evidence, comparison.get_evidence(is_decrease=True))
        if status.before:
            reference_series = baseline_series
    status.detectable = _compute_detectable_value(config, metric, status, reference_series.values)
    return status


def _compute_detectable_value(
    config: AlertsConfig, metric: Metric, status: MonitorStatus, reference_values: bytearray
) -> float | None:
    """Return the smallest value that is detectable in a day. Without a baseline, it applies to the next version."""
    reference = status.before or status.after
    if reference is None:
        return None
    run_count = int(status.runs_per_day)
    min_alerting_value = reference.value + get_minimum_effect(config, metric, reference.value)
    if metric.is_continuous:
        shift = find_min_detectable_shift(reference_values, run_count, len(reference_values), status.threshold)
        if shift is None:
            return None
        return max(min_alerting_value, reference.value * 2.0 ** (shift / BUCKETS_PER_DOUBLING))
    rate = find_min_detectable_rate(round(reference.value, 3), run_count, len(reference_values), status.threshold)
    return None if rate is None else min(1.0, max(min_alerting_value, rate))
