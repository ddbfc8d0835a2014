"""Replaces the counted verdicts of checks with the current ones, after late spans have changed some of them."""

from collections import defaultdict
from collections.abc import Sequence

from tracesieve.monitor.detection.comparison import ComparisonTest
from tracesieve.monitor.detection.family_state import AlertState, FamilyState
from tracesieve.monitor.detection.observations import Metric, Observation
from tracesieve.monitor.detection.series import measure_values

WITHDRAWAL_RESOLUTION = "Late spans corrected the verdicts, and the difference is gone."


def replace_verdicts(family: FamilyState, runs: Sequence[Observation], batch_size: int) -> dict[int, list[Observation]]:
    """Rebuild the series and tests of the metrics in `runs`, and return the observations by cohort id.

    Args:
        family: The state to modify.
        runs: The counted runs of some versions, oldest first, with only the metrics to replace.
        batch_size: The number of values per update of a drift test.
    """
    members_by_cohort: dict[int, list[Observation]] = defaultdict(list)
    for observation in family.sessions.regroup_turns(runs):
        for components in (None, observation.versions):
            if cohort := family.find_cohort(observation.version, components):
                members_by_cohort[cohort.id].append(observation)
    for cohort_id, members in members_by_cohort.items():
        for metric in dict.fromkeys(metric for member in members for metric in member.values):
            _replace_series(family, cohort_id, metric, members, batch_size)
    return members_by_cohort


def is_refuted(family: FamilyState, state: AlertState) -> bool:
    """Return whether the interval of an alert's recounted failure rate reaches down to the earlier rate."""
    alert = state.alert
    if state.change is None:
        series = family.cohorts[state.cohort_id].get_or_create_series(state.metric)
        reference_count = len(series.values) - len(series.get_values_since(state.onset_offset))
        alert.before = measure_values(state.metric, series.values[:reference_count]) or alert.before
    if alert.before is None or alert.after is None:
        return False
    return not alert.after.count or alert.after.low <= alert.before.value


def _replace_series(
    family: FamilyState, cohort_id: int, metric: Metric, members: Sequence[Observation], batch_size: int
) -> None:
    values = bytes(member.values[metric] for member in members if metric in member.values)
    if values == family.cohorts[cohort_id].get_or_create_series(metric).values:
        return
    offset_shift = family.cohorts[cohort_id].replace_values(metric, values, batch_size)
    for pair in family.version_pairs:
        if cohort_id in (pair.baseline_id, pair.candidate_id) and metric in pair.comparisons:
            pair.comparisons[metric] = ComparisonTest()  # Its next update consumes both series again.
    passed_ids = {member.trace_id for member in members if not member.values.get(metric)}
    for state in family.alert_states:
        if (state.cohort_id, state.metric) == (cohort_id, metric):
            state.onset_offset = state.onset_offset and max(0, state.onset_offset + offset_shift)
            state.fired_offset = max(0, state.fired_offset + offset_shift)
            state.alert.failures = values[state.onset_offset :].count(1)
            state.alert.examples = [trace_id for trace_id in state.alert.examples if trace_id not in passed_ids]
