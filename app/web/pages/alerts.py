"""The alert list and the alert detail page."""

from fastapi import Request, Response

from tracesieve.presentation.alert_charts import build_alert_chart
from tracesieve.services import alerts
from tracesieve.services.audit_blinding import list_alert_examples
from tracesieve.services.version_comparison import compare_alert_versions
from tracesieve.web.dependencies import AppServices
from tracesieve.web.pages.routing import create_page_router, get_reviewer_name
from tracesieve.web.responses import build_redirect, render_page

router = create_page_router()

MAX_LISTED_RESOLVED_ALERTS = 50
MAX_LISTED_MONITORS = 300


@router.get("/alerts")
def show_alert_list(request: Request, services: AppServices) -> Response:
    all_alerts = alerts.list_alerts(services)
    monitors = sorted(alerts.list_monitors(services), key=lambda monitor: -monitor.evidence / monitor.threshold)
    return render_page(
        request,
        "alerts.html",
        open_alerts=[alert for alert in all_alerts if alert.status == "open"],
        resolved_alerts=[alert for alert in all_alerts if alert.status != "open"][:MAX_LISTED_RESOLVED_ALERTS],
        shifts=alerts.list_alerts(services, "context")[:MAX_LISTED_RESOLVED_ALERTS],
        monitors=monitors[:MAX_LISTED_MONITORS],
        monitor_count=len(monitors),
    )


@router.get("/alerts/{alert_id}")
def show_alert(request: Request, services: AppServices, alert_id: str) -> Response:
    alert = alerts.get_alert(services, alert_id)
    examples = list_alert_examples(services, alert)
    findings = [finding for example in examples for finding in example.findings if alert.scorer in finding.scorers]
    return render_page(
        request,
        "alert.html",
        alert=alert,
        examples=examples,
        issue_titles={finding.issue: finding.title for finding in findings},
        can_reopen=alerts.can_reopen(alert),
        chart=build_alert_chart(alert),
        comparison=compare_alert_versions(services, alert),
    )


@router.post("/alerts/{alert_id}/resolve")
def resolve_alert(request: Request, services: AppServices, alert_id: str) -> Response:
    resolver_name = get_reviewer_name(request)[: alerts.MAX_RESOLVER_NAME_LENGTH]
    alert = alerts.resolve_alert(services, alert_id, resolver_name)
    return build_redirect(f"/alerts/{alert.id}")


@router.post("/alerts/{alert_id}/reopen")
def reopen_alert(services: AppServices, alert_id: str) -> Response:
    return build_redirect(f"/alerts/{alerts.reopen_alert(services, alert_id).id}")
