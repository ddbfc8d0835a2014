"""The lifecycle of a regression or drift alert: it fires once, is kept up to date, and resolves."""

from collections.abc import Iterable

import xxhash

from tracesieve.monitor.detection.alert_text import format_monitor_name, format_title
from tracesieve.monitor.detection.cohort import Cohort
from tracesieve.monitor.detection.detector import Detection
from tracesieve.monitor.detection.family_state import AlertState, FamilyState
from tracesieve.monitor.detection.observations import Observation, decode_bucket
from tracesieve.monitor.detection.series import Series, append_history_point, measure_values
from tracesieve.schemas.alert import Alert, AlertKind, EvidencePoint
from tracesieve.schemas.span import INVALID_TRACE_ID

MAX_EXAMPLES = 10
MANUAL_RESOLUTION_PREFIX = "Resolved by "
_MIN_RUNS_TO_RETIRE = 100
_MIN_GAPS_TO_RETIRE = 15
_MIN_RUNS_TO_REDEPLOY = 10
_RECOVERY_WINDOW_SIZES = (100, 300, 1000)


def is_duplicate(detection: Detection) -> bool:
    """Return whether an open alert covers `detection`. A version, its prompt and drift can all show one change."""
    family = detection.family
    open_states = [state for state in family.alert_states if state.is_open]
    if detection.metric.subject == "mix":
        return bool(open_states)
    same_version_ids = {cohort.id for cohort in family.cohorts.values() if cohort.version == detection.cohort.version}
    return any(state.metric == detection.metric and state.cohort_id in same_version_ids for state in open_states)


def fire_alert(detection: Detection, now_ns: int) -> AlertState:
    """Create the alert for `detection`, and add it to its family."""
    family, metric, cohort = detection.family, detection.metric, detection.cohort
    change = detection.version_pair.change if detection.version_pair else None
    version = None if family.name is None else cohort.format_version()
    identity = (family.service, family.name, metric, change, cohort.id, cohort.run_count, now_ns)
    alert = Alert(
        id=xxhash.xxh3_64_hexdigest(repr(identity).encode()),
        kind=_classify_detection(detection),
        subject=metric.subject,
        scorer=format_monitor_name(metric),
        service=family.service,
        family=metric.name if family.name is None else family.name,
        baseline=change.baseline if change else version,
        candidate=change.candidate if change else version,
        changed=list(change.changed) if change else [],
        stage=metric.stage,
        direction="down" if detection.is_decrease else "up",
        before=detection.before,
        after=detection.after,
        counted="sessions" if family.sessions.has_multi_turn_sessions else "runs",
        failures=(detection.after.count or 0) if detection.after and metric.is_scorer else 0,
        evidence=detection.evidence,
        service_evidence=detection.service_evidence,
        threshold=detection.threshold,
        history=list(detection.history),
        fired_ns=now_ns,
        updated_ns=now_ns,
    )
    alert.title = format_title(alert, metric)
    fired_offset = cohort.get_or_create_series(metric).total
    state = AlertState(alert, metric, cohort.id, change, detection.onset_offset, fired_offset)
    family.alert_states.append(state)
    return state


def refresh_alert(family: FamilyState, state: AlertState, now_ns: int) -> None:
    """Update an open alert's measurements, evidence and history."""
    alert, metric, cohort = state.alert, state.metric, family.cohorts[state.cohort_id]
    series = cohort.get_or_create_series(metric)
    is_decrease = alert.direction == "down"
    evidence = alert.evidence
    if state.change is None:
        alert.after = measure_values(metric, series.get_values_since(state.onset_offset))
        evidence = cohort.drift_tests[metric].get_evidence(is_decrease)
    for pair in family.version_pairs:
        if pair.change == state.change and metric in pair.comparisons:
            alert.before = family.cohorts[pair.baseline_id].get_or_create_series(metric).compute_measurement(metric)
            alert.after = series.compute_measurement(metric)
            evidence = pair.comparisons[metric].get_evidence(is_decrease)
    has_new_runs = not alert.history or alert.history[-1].runs < series.total
    if alert.after and evidence and has_new_runs:
        # The test is valid at any stopping time, so evidence that was once sufficient stays so.
        alert.evidence = max(alert.evidence or 0.0, evidence)
        point = EvidencePoint(series.total, cohort.last_start_ns, evidence, alert.after.value)
        append_history_point(alert.history, point)
        alert.failures = (alert.after.count or 0) if metric.is_scorer else 0
    alert.updated_ns = now_ns


def add_examples(state: AlertState, newest_first: Iterable[Observation]) -> None:
    """Add runs that show the change, up to `MAX_EXAMPLES`.

    These are failures, calls of the tool (or runs without one, for a decrease), or runs at or above the new median.
    """
    alert, metric = state.alert, state.metric
    for observation in newest_first:
        if len(alert.examples) >= MAX_EXAMPLES:
            return
        trace_id = observation.sources.get(metric, observation.trace_id)
        value = observation.values.get(metric, 0 if metric.is_two_sided else None)
        # In a saved open session, erasure replaces a trace's id with the invalid one.
        if value is None or trace_id in alert.examples or trace_id == INVALID_TRACE_ID:
            continue
        if metric.is_continuous and alert.after:
            shows_change = decode_bucket(metric, value) >= alert.after.value
        else:
            shows_change = bool(value) == (alert.direction == "up")
        if shows_change:
            alert.examples.append(trace_id)


def try_auto_resolve(family: FamilyState, state: AlertState, now_ns: int) -> bool:
    """Resolve an open alert if its version has stopped or its metric has recovered. Return whether it is resolved."""
    cohort = family.cohorts.get(state.cohort_id)
    if cohort is None or _has_stopped_running(family, cohort):
        resolve_alert_state(family, state, f"Version {state.alert.candidate} is no longer running.", now_ns)
        state.retired_run_count = cohort.run_count if cohort else None
    elif _has_recovered(state, cohort.get_or_create_series(state.metric)):
        resolve_alert_state(family, state, "Recent runs are back at the earlier level.", now_ns)
    elif _has_effect_vanished(state.alert):
        resolve_alert_state(family, state, "Over all the runs since, the difference is gone.", now_ns)
    return not state.is_open


def mark_resolved(alert: Alert, resolution: str, now_ns: int) -> None:
    alert.status = "resolved"
    alert.resolution = resolution
    alert.resolved_ns = alert.updated_ns = now_ns


def can_reopen(alert: Alert) -> bool:
    """Return whether a person resolved the alert. Any other resolution would happen again at once."""
    return alert.status == "resolved" and alert.resolution.startswith(MANUAL_RESOLUTION_PREFIX)


def mark_reopened(alert: Alert, now_ns: int) -> None:
    alert.status, alert.resolution, alert.resolved_ns = "open", "", 0
    alert.reopen_count += 1
    alert.updated_ns = now_ns


def resolve_alert_state(family: FamilyState, state: AlertState, resolution: str, now_ns: int) -> None:
    """Resolve the alert, and restart its version's drift tests so that the current level becomes the reference."""
    mark_resolved(state.alert, resolution, now_ns)
    alerted_cohort = family.cohorts.get(state.cohort_id)
    if alerted_cohort is None:
        return
    for cohort in family.cohorts.values():
        if cohort.version == alerted_cohort.version:
            cohort.restart_drift_tests(cohort.series if family.name is None else [state.metric])


def should_retain(family: FamilyState, state: AlertState) -> bool:
    """Return whether to keep `state`. A resolved regression is kept to suppress repeats, until it is redeployed."""
    if state.is_open:
        return True
    cohort = family.cohorts.get(state.cohort_id)
    if cohort is None or state.change is None:
        return cohort is not None and can_reopen(state.alert)
    return state.retired_run_count is None or cohort.run_count < state.retired_run_count + _MIN_RUNS_TO_REDEPLOY


def _classify_detection(detection: Detection) -> AlertKind:
    if detection.metric.is_two_sided:
        return "mix" if detection.metric.subject == "mix" else "change"
    return "drift" if detection.version_pair is None else "regression"


def _has_stopped_running(family: FamilyState, cohort: Cohort) -> bool:
    # The limit scales with the mean gap, so that a canary with 1% of the traffic is not retired after 100 other runs.
    mean_gap_runs = (cohort.last_run_index - cohort.first_run_index + 1) / max(1, cohort.run_count)
    idle_runs = family.run_count - cohort.last_run_index
    # Older runs that were scored late or imported do not supersede a version.
    is_superseded = any(
        sibling.last_run_index > cohort.last_run_index and sibling.last_start_ns >= cohort.last_start_ns
        for sibling in family.cohorts.values()
    )
    return is_superseded and idle_runs >= max(_MIN_RUNS_TO_RETIRE, _MIN_GAPS_TO_RETIRE * mean_gap_runs)


def _has_effect_vanished(alert: Alert) -> bool:
    if alert.before is None or alert.after is None:
        return False
    increase = alert.after.value - alert.before.value
    return increase >= 0 if alert.direction == "down" else increase <= 0


def _has_recovered(state: AlertState, series: Series) -> bool:
    """Return whether a window of the latest runs is near the baseline, and significantly better than earlier runs."""
    baseline = state.alert.before
    sign = -1 if state.alert.direction == "down" else 1
    for window_size in _RECOVERY_WINDOW_SIZES:
        if baseline is None or series.total - state.fired_offset < window_size:
            break
        values = series.get_values_since(state.onset_offset)
        recent = measure_values(state.metric, values[-window_size:])
        degraded = measure_values(state.metric, values[:-window_size])
        if recent and degraded:
            margin_of_error = recent.high - recent.value if sign > 0 else recent.value - recent.low
            is_near_baseline = sign * (recent.value - baseline.value) <= sign * (degraded.value - baseline.value) / 4
            if is_near_baseline and sign * (degraded.value - recent.value) > 2 * margin_of_error:
                return True
    return False
