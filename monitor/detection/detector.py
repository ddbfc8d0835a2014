"""Updates the tests of a family, and reports those whose evidence has reached its threshold.

`service_families` always means all families of one service, which share its false alarm rate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tracesieve.monitor.detection.cohort import Cohort
from tracesieve.monitor.detection.comparison import ComparisonTest, compute_pooled_evidence
from tracesieve.monitor.detection.family_state import Change, FamilyState, VersionPair
from tracesieve.monitor.detection.observations import Metric
from tracesieve.monitor.detection.series import Series, append_history_point, measure_values
from tracesieve.monitor.detection.thresholds import (
    compute_threshold,
    exceeds_minimum_effect,
    is_within_baseline_variation,
)
from tracesieve.schemas.alert import EvidencePoint, Measurement
from tracesieve.schemas.config.alerts import AlertsConfig

# Below this evidence, a monitor is not compared with its threshold, and a drift test keeps no history.
_MIN_EVIDENCE = 2.0


@dataclass(slots=True)
class Detection:
    """A significant change in a metric.

    Attributes:
        version_pair: The compared versions, or None for drift.
        service_evidence: The evidence pooled over all families with the same version change.
        onset_offset: For drift, the offset in the cohort's series at which it began.
    """

    family: FamilyState
    cohort: Cohort
    metric: Metric
    is_decrease: bool
    before: Measurement | None
    after: Measurement | None
    evidence: float
    threshold: float
    history: list[EvidencePoint]
    version_pair: VersionPair | None = None
    service_evidence: float | None = None
    onset_offset: int = 0


def detect_regressions(
    config: AlertsConfig, service_families: Sequence[FamilyState], family: FamilyState, updated_cohort_ids: set[int]
) -> Iterator[Detection]:
    """Update the comparisons of `family` that involve `updated_cohort_ids`, and yield the significant changes."""
    traffic_share = family.run_count / max(1, sum(sibling.run_count for sibling in service_families))
    for pair in family.version_pairs:
        if pair.baseline_id not in updated_cohort_ids and pair.candidate_id not in updated_cohort_ids:
            continue
        baseline, candidate = family.cohorts[pair.baseline_id], family.cohorts[pair.candidate_id]
        for metric, series in candidate.series.items():
            if pair.is_reversed and not metric.is_scorer:
                continue
            if (comparison := pair.comparisons.get(metric)) is None:
                comparison = pair.comparisons[metric] = ComparisonTest()
            if not comparison.update(metric, baseline.get_or_create_series(metric), series, traffic_share):
                continue
            evidence, is_decrease = _get_strongest_evidence(metric, comparison)
            _update_history(comparison.history, evidence, metric, series, candidate)
            if evidence >= _MIN_EVIDENCE and not _has_alerted(family, pair.change, metric):
                yield from _find_regressed_families(config, service_families, pair.change, metric, is_decrease)


def detect_drift(
    config: AlertsConfig, service_families: Sequence[FamilyState], family: FamilyState, cohort: Cohort
) -> Iterator[Detection]:
    """Yield the significant drifts in `cohort`, and reset the tests whose change is too small to report."""
    for metric, drift_test in cohort.drift_tests.items():
        series = cohort.series[metric]
        if drift_test.next_offset < series.total:
            continue
        evidence, is_decrease = drift_test.get_evidence(is_decrease=False), False
        if metric.is_two_sided and (decrease_evidence := drift_test.get_evidence(is_decrease=True)) > evidence:
            evidence, is_decrease = decrease_evidence, True
        if evidence < _MIN_EVIDENCE:
            drift_test.history.clear()
            continue
        if any(
            state.metric == metric and state.cohort_id == cohort.id and state.is_open for state in family.alert_states
        ):
            continue
        changed_run_count = drift_test.estimate_changed_run_count(is_decrease)
        onset_offset = series.total - changed_run_count
        _update_history(drift_test.history, evidence, metric, series, cohort, onset_offset)
        threshold = _compute_drift_threshold(config, service_families, cohort, metric)
        if evidence < threshold:
            continue
        reference_values = series.get_values_since(drift_test.start_offset)[:-changed_run_count]
        new_values = series.get_values_since(onset_offset)
        before, after = measure_values(metric, reference_values), measure_values(metric, new_values)
        is_large = exceeds_minimum_effect(config, metric, before, after, is_decrease)
        if not is_large or is_within_baseline_variation(metric, reference_values, new_values, is_decrease):
            drift_test.reset_evidence()
            continue
        yield Detection(
            family=family,
            cohort=cohort,
            metric=metric,
            is_decrease=is_decrease,
            before=before,
            after=after,
            evidence=evidence,
            threshold=threshold,
            history=drift_test.history,
            onset_offset=onset_offset,
        )


def compute_comparison_threshold(
    config: AlertsConfig, service_families: Sequence[FamilyState], change: Change, metric: Metric
) -> float:
    """Return the pooled evidence at which `metric` alerts for this version `change`."""
    monitored_metrics: set[Metric] = set()
    for _, pair in _find_pairs_with_change(service_families, change):
        monitored_metrics.update(pair.comparisons)
    return compute_threshold(config, metric, monitored_metrics, compares_versions=True)


def _compute_drift_threshold(
    config: AlertsConfig, service_families: Sequence[FamilyState], cohort: Cohort, metric: Metric
) -> float:
    family_count = 1 if metric.subject == "mix" else len(service_families)
    return family_count * compute_threshold(config, metric, cohort.series, compares_versions=False)


def _find_regressed_families(
    config: AlertsConfig, service_families: Sequence[FamilyState], change: Change, metric: Metric, is_decrease: bool
) -> Iterator[Detection]:
    """Test all families jointly, so that having many of them adds little delay.

    Once the pooled test is significant, the family with the most evidence is reported. Any further family is reported
    when its individual evidence passes a Bonferroni threshold.
    """
    members = [
        (family, pair)
        for family, pair in _find_pairs_with_change(service_families, change)
        if metric in pair.comparisons
    ]
    pooled_evidence = compute_pooled_evidence([pair.comparisons[metric] for _, pair in members], is_decrease)
    pooled_threshold = compute_comparison_threshold(config, service_families, change, metric)
    individual_threshold = len(members) / config.false_alarm_rate
    is_any_reported = any(_has_alerted(family, change, metric) for family, _ in members)
    if pooled_evidence < pooled_threshold and not is_any_reported:
        return
    members.sort(key=lambda member: -member[1].comparisons[metric].get_evidence(is_decrease))
    for family, pair in members:
        comparison = pair.comparisons[metric]
        evidence = comparison.get_evidence(is_decrease)
        if evidence < (individual_threshold if is_any_reported else _MIN_EVIDENCE):
            return
        candidate = family.cohorts[pair.candidate_id]
        baseline_series = family.cohorts[pair.baseline_id].get_or_create_series(metric)
        candidate_series = candidate.get_or_create_series(metric)
        if _has_alerted(family, change, metric):
            continue
        if is_within_baseline_variation(metric, baseline_series.values, candidate_series.values, is_decrease):
            continue
        before, after = baseline_series.compute_measurement(metric), candidate_series.compute_measurement(metric)
        if exceeds_minimum_effect(config, metric, before, after, is_decrease):
            yield Detection(
                family=family,
                cohort=candidate,
                metric=metric,
                is_decrease=is_decrease,
                before=before,
                after=after,
                evidence=evidence,
                threshold=individual_threshold if is_any_reported else pooled_threshold,
                history=comparison.history,
                version_pair=pair,
                service_evidence=pooled_evidence,
            )
            is_any_reported = True


def _find_pairs_with_change(families: Sequence[FamilyState], change: Change) -> list[tuple[FamilyState, VersionPair]]:
    return [(family, pair) for family in families for pair in family.version_pairs if pair.change == change]


def _has_alerted(family: FamilyState, change: Change, metric: Metric) -> bool:
    return any(state.change == change and state.metric == metric for state in family.alert_states)


def _get_strongest_evidence(metric: Metric, comparison: ComparisonTest) -> tuple[float, bool]:
    """Return the evidence of the direction that has more, and whether that direction is a decrease."""
    increase = comparison.get_evidence(is_decrease=False), False
    if not metric.is_two_sided:
        return increase
    return max(increase, (comparison.get_evidence(is_decrease=True), True))


def _update_history(
    history: list[EvidencePoint], evidence: float, metric: Metric, series: Series, cohort: Cohort, onset_offset: int = 0
) -> None:
    if evidence < 1:
        history.clear()
        return
    if onset_offset:
        measurement = measure_values(metric, series.get_values_since(onset_offset))
    else:
        measurement = series.compute_measurement(metric)
    if measurement:
        append_history_point(history, EvidencePoint(series.total, cohort.last_start_ns, evidence, measurement.value))
