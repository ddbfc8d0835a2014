"""Loads whole runs in bulk, for the client, exports and the MCP server."""

from tracesieve.schemas.scored_run import RunPage
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.traces import build_scored_run, iter_runs, list_traces

MAX_RUNS_PER_PAGE = 200


def list_runs(services: Services, query: TraceQuery) -> RunPage:
    """Load one page of the runs that match `query`, omitting those whose content retention has removed.

    Open runs are omitted too, because a span that is still to come may identify a personal value in them.
    """
    page = list_traces(services, query.model_copy(update={"limit": min(query.limit, MAX_RUNS_PER_PAGE)}))
    stored_runs = iter_runs(services, [summary.trace_id for summary in page.traces if summary.state != "open"])
    return RunPage(list(map(build_scored_run, stored_runs)), page.next_cursor, page.warning)
