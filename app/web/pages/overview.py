"""The overview page and the version comparison page."""

from concurrent.futures import ThreadPoolExecutor

from fastapi import Request, Response

from tracesieve.services.alerts import list_alerts
from tracesieve.services.audit_blinding import exclude_blinded_summaries
from tracesieve.services.causes import list_onset_changes
from tracesieve.services.issues import IssueQuery, list_issues
from tracesieve.services.overview import OverviewQuery, apply_default_period, build_overview
from tracesieve.services.sender_problems import find_sender_problems
from tracesieve.services.traces import get_facets
from tracesieve.services.unknown_tools import find_unknown_tools
from tracesieve.services.version_comparison import add_changes, compare_versions, select_versions
from tracesieve.web.dependencies import AppServices
from tracesieve.web.pages.overview_charts import build_overview_charts
from tracesieve.web.pages.routing import create_page_router, parse_query_params
from tracesieve.web.responses import render_page

router = create_page_router()

TOP_ISSUE_COUNT = 5


@router.get("/")
def show_overview(request: Request, services: AppServices) -> Response:
    """Show the overview, or setup instructions if the store has no agent runs."""
    query = parse_query_params(OverviewQuery, request.query_params)
    # An empty `last` explicitly selects all time, so test for the parameters and not for their values.
    if request.query_params.keys().isdisjoint({"last", "since", "until"}):
        query = apply_default_period(services, query)
    filters = query.model_dump(mode="json", exclude_none=True, exclude={"by", "scorer"})
    # The sections are independent, and most of their queries are too small to use a second core.
    with ThreadPoolExecutor(2) as executor:
        issues_future = executor.submit(list_issues, services, IssueQuery(status="open", **filters))
        overview_future = executor.submit(build_overview, services, query)
        facets = get_facets(services)
        sender_problems = find_sender_problems(services.store)
        unknown_tools = find_unknown_tools(services.store, services.config, services.scorers)
        open_alerts = list_alerts(services, "open", query.service)
        issues = issues_future.result()
        onset_changes = list_onset_changes(services, issues[:TOP_ISSUE_COUNT])
        overview = overview_future.result()
    if not overview.total.runs and not filters:
        server_url = str(request.base_url).rstrip("/")
        return render_page(request, "welcome.html", url=server_url, sender_problems=sender_problems)
    return render_page(
        request,
        "overview.html",
        issues=issues[:TOP_ISSUE_COUNT],
        unknown_tools=unknown_tools,
        open_issue_count=len(issues),
        new_issue_count=sum(issue.is_new for issue in issues),
        onset_changes=onset_changes,
        overview=overview,
        query=query,
        filters=filters,
        facets=facets,
        sender_problems=[problem for problem in sender_problems if query.service in (None, problem.service)],
        alerts=[alert for alert in open_alerts if query.family in (None, alert.family)],
        charts=build_overview_charts(overview, query, filters | {"agent": "true"}),
    )


@router.get("/compare")
def show_comparison(
    request: Request, services: AppServices, service: str = "", baseline: str = "", candidate: str = ""
) -> Response:
    """Compare two versions: by default, the latest release and the version before it."""
    selection = select_versions(services, service, baseline, candidate)
    if selection is None:
        return render_page(request, "compare.html", comparison=None)
    comparison = compare_versions(services, selection.service, selection.baseline, selection.candidate)
    comparison.examples = exclude_blinded_summaries(services, comparison.examples)
    return render_page(
        request,
        "compare.html",
        comparison=add_changes(services, comparison),
        services=selection.available_services,
        versions=selection.available_versions,
    )
