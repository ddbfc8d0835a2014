"""The issue list and the issue page."""

from typing import Literal

from fastapi import Request, Response
from pydantic import BaseModel

from tracesieve.common.errors import UserError
from tracesieve.presentation.issue_charts import build_trend_chart
from tracesieve.schemas.issue import IssueStatus
from tracesieve.services import issues
from tracesieve.services.alerts import MAX_RESOLVER_NAME_LENGTH, list_alerts
from tracesieve.services.issue_details import get_issue_detail
from tracesieve.services.issue_examples import list_varied_examples
from tracesieve.services.traces import get_facets
from tracesieve.web.dependencies import AppServices
from tracesieve.web.downloads import download_issue_fixtures
from tracesieve.web.pages.routing import (
    FormFields,
    PageNumber,
    create_page_router,
    get_reviewer_name,
    parse_query_params,
)
from tracesieve.web.responses import build_redirect, render_page

router = create_page_router()

ISSUES_PER_PAGE = 50
SortField = Literal["run_count", "session_count", "user_count", "first_seen_ns", "last_seen_ns"]


class _StatusForm(BaseModel):
    status: IssueStatus


@router.get("/issues")
def show_issue_list(
    request: Request,
    services: AppServices,
    sort: SortField | None = None,
    reverse: bool = False,
    page_number: PageNumber = 1,
) -> Response:
    query = parse_query_params(issues.IssueQuery, request.query_params)
    query.status = query.status or "open"
    matches = issues.list_issues(services, query)
    if sort:
        matches.sort(key=lambda issue: getattr(issue, sort), reverse=not reverse)
    return render_page(
        request,
        "issues.html",
        query=query,
        filters=query.model_dump(mode="json", exclude_none=True, exclude={"status"}),
        facets=get_facets(services),
        issues=matches[(page_number - 1) * ISSUES_PER_PAGE : page_number * ISSUES_PER_PAGE],
        total=len(matches),
        page_number=page_number,
        has_next_page=len(matches) > page_number * ISSUES_PER_PAGE,
    )


@router.get("/issues/{issue_id}")
def show_issue(request: Request, services: AppServices, issue_id: str) -> Response:
    issue = get_issue_detail(services, issue_id)
    alerts = [
        alert
        for alert in list_alerts(services, "open", issue.service)
        if alert.scorer in issue.scorers and alert.family == issue.family and alert.candidate in issue.versions
    ]
    return render_page(request, "issue.html", issue=issue, alerts=alerts, trend_chart=build_trend_chart(issue))


@router.post("/issues/{issue_id}/status")
def set_issue_status(request: Request, services: AppServices, issue_id: str, form: FormFields) -> Response:
    status = _StatusForm.model_validate({"status": form.get("status")}).status
    issue = issues.set_issue_status(services, issue_id, status, get_reviewer_name(request)[:MAX_RESOLVER_NAME_LENGTH])
    return build_redirect(f"/issues/{issue.id}")


@router.post("/issues/{issue_id}/fixtures")
def make_fixtures(services: AppServices, issue_id: str) -> Response:
    """Download the issue's fixtures. If none is valid without edits, open the fixture editor on its latest run."""
    try:
        return download_issue_fixtures(services, issue_id)
    except UserError:
        if not (examples := list_varied_examples(services, issue_id, 1)):
            raise
        return build_redirect(f"/traces/{examples[0].trace_id}/fixture")
