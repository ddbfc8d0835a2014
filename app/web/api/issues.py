"""Endpoints for issues."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.issue import Issue, IssueStatus
from tracesieve.schemas.summary import TraceSummary
from tracesieve.services import issues
from tracesieve.services.alerts import MAX_RESOLVER_NAME_LENGTH
from tracesieve.services.issue_details import IssueDetail, get_issue_detail
from tracesieve.services.issue_examples import MAX_EXAMPLE_COUNT, list_varied_examples
from tracesieve.web.dependencies import AppServices, get_authenticated_user
from tracesieve.web.downloads import download_issue_fixtures

router = APIRouter(prefix="/api/v1", tags=["issues"])


@dataclass
class IssueList:
    issues: list[Issue]


@dataclass
class ExampleList:
    traces: list[TraceSummary]


class StatusRequest(StrictModel):
    status: IssueStatus
    by: str | None = Field(None, max_length=MAX_RESOLVER_NAME_LENGTH)
    """The name of the person who sets the status. The name of an authenticated user overrides it."""


@router.get("/issues")
def list_issues(services: AppServices, query: Annotated[issues.IssueQuery, Query()]) -> IssueList:
    """List the kinds of failure in the selected runs: open issues first, by severity and run count."""
    return IssueList(issues.list_issues(services, query))


@router.get("/issues/{issue_id}")
def get_issue(services: AppServices, issue_id: str, detail: bool = True) -> IssueDetail | Issue:
    """Return an issue. Its cause, examples and fixtures take longer, and `detail=false` omits them."""
    return get_issue_detail(services, issue_id) if detail else issues.get_issue(services, issue_id)


@router.get("/issues/{issue_id}/examples")
def list_examples(
    services: AppServices, issue_id: str, limit: Annotated[int, Query(ge=1, le=MAX_EXAMPLE_COUNT)] = 5
) -> ExampleList:
    """List runs that show the issue in different circumstances."""
    return ExampleList(list_varied_examples(services, issues.get_issue(services, issue_id).id, limit))


router.add_api_route("/issues/{issue_id}/fixtures", download_issue_fixtures, methods=["POST"], response_class=Response)


@router.post("/issues/{issue_id}/status")
def set_issue_status(services: AppServices, request: Request, issue_id: str, body: StatusRequest) -> Issue:
    """Resolve, ignore or reopen an issue."""
    return issues.set_issue_status(services, issue_id, body.status, get_authenticated_user(request) or body.by)
