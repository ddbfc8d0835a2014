"""Reads alerts and monitor statuses from the store, and requests that an alert is resolved or reopened."""

from tracesieve.common.errors import UserError
from tracesieve.monitor.detection.alert_text import format_evidence
from tracesieve.monitor.detection.family_state import FamilyState
from tracesieve.monitor.detection.lifecycle import MANUAL_RESOLUTION_PREFIX, can_reopen, mark_reopened, mark_resolved
from tracesieve.monitor.detection.status import build_monitor_statuses
from tracesieve.schemas.alert import Alert, AlertKind, AlertStatus, MonitorStatus, Shift
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.store import Store
from tracesieve.store.repositories.alerts import ResolutionRequest

_MAX_SHIFTS_PER_ALERT = 10


def list_alerts(
    store: Store, status: AlertStatus | None = None, service: str | None = None, kind: AlertKind | None = None
) -> list[Alert]:
    """Return the alerts that match every filter that is not None: open alerts by urgency, and then the newest first.

    Shifts in tool use and mix are included only if `status` or `kind` asks for them.
    """
    includes_shifts = status == "context" or kind in ("change", "mix")
    alerts = [
        alert
        for alert in _read_alerts(store).values()
        if status in (None, alert.status) and service in (None, alert.service) and kind in (None, alert.kind)
        if includes_shifts or not alert.is_shift
    ]
    return sorted(alerts, key=lambda alert: (_rank_urgency(alert), -alert.fired_ns, alert.title))


def get_alert(store: Store, alert_id: str) -> Alert | None:
    return _read_alerts(store).get(alert_id)


def resolve_alert(store: Store, alert_id: str, resolved_by: str) -> Alert | None:
    """Request the resolution of an alert in the name of `resolved_by`. Return the alert, or None if it is unknown."""
    alert = get_alert(store, alert_id)
    if alert and alert.status != "resolved":
        request = ResolutionRequest(f"{MANUAL_RESOLUTION_PREFIX}{resolved_by}.", store.database.get_time_ns())
        store.alerts.save_resolution_request(alert_id, request)
        mark_resolved(alert, request.resolution, request.time_ns)
    return alert


def reopen_alert(store: Store, alert_id: str) -> Alert | None:
    """Request that a person's resolution is undone. Return the alert, or None if it is unknown.

    Raises:
        UserError: The alert resolved by itself, or a later alert on the same failure is open.
    """
    alerts = _read_alerts(store)
    alert = alerts.get(alert_id)
    if alert is None or alert.status != "resolved":
        return alert
    if not can_reopen(alert):
        raise UserError(f"only an alert that a person resolved can be reopened. {alert.resolution}")
    for other in alerts.values():
        if other.status == "open" and (other.title, other.kind) == (alert.title, alert.kind):
            raise UserError(f"the later alert {other.id} on the same failure is open.")
    request = ResolutionRequest("", store.database.get_time_ns())
    store.alerts.save_resolution_request(alert_id, request)
    mark_reopened(alert, request.time_ns)
    return alert


def list_monitors(store: Store, config: AlertsConfig, service: str | None = None) -> list[MonitorStatus]:
    """Return the status of the monitors of `service`, or of all services if it is None."""
    return build_monitor_statuses(config, store.monitor_state.list_families(FamilyState, service))


def _read_alerts(store: Store) -> dict[str, Alert]:
    """Return the stored alerts with the pending requests applied, and with their explanations and context."""
    # Requests are read first, because the worker deletes a request when it applies it.
    requests = store.alerts.list_resolution_requests()
    alerts = store.alerts.list_alerts()
    for alert_id, request in requests.items():
        if alert := alerts.get(alert_id):
            if request.resolution and alert.status == "open":
                mark_resolved(alert, request.resolution, request.time_ns)
            elif not request.resolution and can_reopen(alert):
                mark_reopened(alert, request.time_ns)
    shifts = [alert for alert in alerts.values() if alert.is_shift]
    for alert in alerts.values():
        alert.explanation = format_evidence(alert)
    for shift in shifts:
        shift.kind = "mix" if shift.subject == "mix" else "change"  # Release 0.1.0 called some of them regressions.
        shift.status = "context" if shift.status == "open" else shift.status
    shifts.sort(key=lambda shift: -abs(shift.after.value - shift.before.value) if shift.before and shift.after else 0)
    for alert in alerts.values():
        related = [] if alert.is_shift else [shift for shift in shifts if _is_context_of(shift, alert)]
        alert.context = [Shift(shift.id, shift.title, shift.explanation) for shift in related[:_MAX_SHIFTS_PER_ALERT]]
    return alerts


def _is_context_of(shift: Alert, alert: Alert) -> bool:
    if shift.service != alert.service:
        return False
    if shift.subject == "tool":
        return (shift.family, shift.candidate) == (alert.family, alert.candidate)
    return not (0 < shift.resolved_ns < alert.fired_ns or 0 < alert.resolved_ns < shift.fired_ns)


def _rank_urgency(alert: Alert) -> int:
    if alert.status != "open":
        return 4
    if alert.kind == "critical":
        return 0
    if alert.recommendation == "rollback":
        return 1
    return 3 if alert.subject in ("latency", "cost") else 2
