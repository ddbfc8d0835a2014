"""Endpoints for alerts, monitors and weighted failure rates."""

from dataclasses import dataclass

from fastapi import APIRouter, Request
from pydantic import Field

from tracesieve.schemas.alert import Alert, AlertKind, AlertStatus, MonitorStatus
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.trace_query import Period, TraceSelection
from tracesieve.services import alerts
from tracesieve.web.dependencies import AppServices, get_authenticated_user

router = APIRouter(prefix="/api/v1", tags=["alerts"])


@dataclass
class AlertList:
    alerts: list[Alert]


@dataclass
class MonitorList:
    monitors: list[MonitorStatus]


@dataclass
class RateList:
    rates: list[alerts.ScorerRate]


class ResolveAlertRequest(StrictModel):
    by: str | None = Field(None, max_length=alerts.MAX_RESOLVER_NAME_LENGTH)
    """The name of the person who resolves the alert. The name of an authenticated user overrides it."""


@router.get("/alerts")
def list_alerts(
    services: AppServices, status: AlertStatus | None = None, service: str | None = None, kind: AlertKind | None = None
) -> AlertList:
    """List open alerts by urgency, followed by resolved alerts. `status=context` lists shifts in tool use and mix."""
    return AlertList(alerts.add_version_changes(services, alerts.list_alerts(services, status, service, kind)))


@router.get("/alerts/{alert_id}")
def get_alert(services: AppServices, alert_id: str) -> Alert:
    return alerts.get_alert(services, alert_id)


@router.post("/alerts/{alert_id}/resolve")
def resolve_alert(
    services: AppServices, request: Request, alert_id: str, body: ResolveAlertRequest | None = None
) -> Alert:
    resolver_name = get_authenticated_user(request) or (body.by if body else None)
    return alerts.resolve_alert(services, alert_id, resolver_name)


@router.post("/alerts/{alert_id}/reopen")
def reopen_alert(services: AppServices, alert_id: str) -> Alert:
    """Undo a person's resolution."""
    return alerts.reopen_alert(services, alert_id)


@router.get("/monitors")
def list_monitors(services: AppServices, service: str | None = None) -> MonitorList:
    """List the monitors of each family's newest version."""
    return MonitorList(alerts.list_monitors(services, service))


@router.get("/rates")
def list_rates(services: AppServices, last: Period | None = None) -> RateList:
    """List each scorer's failure rate by service, family and version, weighted by the sampling probabilities."""
    return RateList(alerts.list_failure_rates(services, TraceSelection(last=last).since_ns))
