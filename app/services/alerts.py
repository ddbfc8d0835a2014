"""Reads, resolves and reopens alerts, and reports the monitors and failure rates behind them."""

from dataclasses import replace

from tracesieve.monitor.alerts import service as alert_service
from tracesieve.monitor.causes.explainer import add_changes
from tracesieve.monitor.detection.alert_text import format_evidence
from tracesieve.monitor.detection.lifecycle import can_reopen as can_reopen
from tracesieve.monitor.rates import ScorerRate as ScorerRate
from tracesieve.monitor.rates import compute_failure_rates
from tracesieve.schemas.alert import Alert, AlertKind, AlertStatus, MonitorStatus
from tracesieve.schemas.causes import VersionChange
from tracesieve.services.causes import list_alert_traits
from tracesieve.services.container import Services
from tracesieve.services.errors import NotFoundError

MAX_RESOLVER_NAME_LENGTH = 200


def list_alerts(
    services: Services, status: AlertStatus | None = None, service: str | None = None, kind: AlertKind | None = None
) -> list[Alert]:
    """Return the alerts that match every filter that is not None, the most urgent first, without their causes."""
    return alert_service.list_alerts(services.store, status, service, kind)


def add_version_changes(services: Services, alerts: list[Alert]) -> list[Alert]:
    """Set `changes` of each regression in `alerts`, and return them."""
    add_changes(services.store, services.run_loader, alerts)
    return alerts


def explain_for_webhook(services: Services, alert: Alert) -> Alert:
    """Return `alert` with its explanation and the summaries of its changes. No prompt text leaves the server."""
    (alert,) = add_version_changes(services, [alert])
    changes = [VersionChange(change.kind, change.name, change.summary) for change in alert.changes]
    return replace(alert, explanation=format_evidence(alert), changes=changes)


def get_alert(services: Services, alert_id: str) -> Alert:
    """Return the alert with its causes, or raise `NotFoundError`."""
    alert = _require_alert(alert_service.get_alert(services.store, alert_id))
    alert.shared = list_alert_traits(services, alert)
    return add_version_changes(services, [alert])[0]


def reopen_alert(services: Services, alert_id: str) -> Alert:
    """Undo a person's resolution of the alert and return it, or raise `NotFoundError` or `UserError`."""
    return _require_alert(alert_service.reopen_alert(services.store, alert_id))


def resolve_alert(services: Services, alert_id: str, resolver_name: str | None) -> Alert:
    """Resolve the alert on behalf of `resolver_name` and return it, or raise `NotFoundError`."""
    return _require_alert(alert_service.resolve_alert(services.store, alert_id, resolver_name or "a person"))


def list_monitors(services: Services, service: str | None = None) -> list[MonitorStatus]:
    """Return the monitors of each family's newest version, for `service` or for all services."""
    return alert_service.list_monitors(services.store, services.config.alerts, service)


def list_failure_rates(services: Services, since_ns: int) -> list[ScorerRate]:
    """Return each scorer's weighted failure rate over the runs that started at or after `since_ns`."""
    return compute_failure_rates(services.store, services.judge_names, since_ns)


def _require_alert(alert: Alert | None) -> Alert:
    if alert is None:
        raise NotFoundError("no alert has this id. `tracesieve alerts list` shows them.")
    return alert
