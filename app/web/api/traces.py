"""Endpoints that list, count, export and read traces."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from tracesieve.presentation.csv_export import render_trace_csv
from tracesieve.schemas.trace_query import Facets, TraceCount, TracePage, TraceQuery
from tracesieve.services import traces
from tracesieve.services.audit_blinding import blind_trace_page
from tracesieve.web.dependencies import AppServices, RequestedRun
from tracesieve.web.responses import MsgspecJSONResponse

router = APIRouter(prefix="/api/v1", tags=["traces"])


@router.get("/traces", response_model=TracePage)
def list_traces(query: Annotated[TraceQuery, Query()], services: AppServices) -> Response:
    """List summaries of the traces that match every filter. `input` and `output` are truncated previews."""
    return MsgspecJSONResponse(traces.list_traces(services, query))


@router.get("/trace-count")
def count_traces(query: Annotated[TraceQuery, Query()], services: AppServices) -> TraceCount:
    """Count the traces that match every filter, up to 1,000."""
    return traces.count_traces(services, query)


@router.get("/traces.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_traces(query: Annotated[TraceQuery, Query()], services: AppServices) -> Response:
    """Export the trace list as CSV. The header `X-Next-Cursor` holds the cursor of the rows beyond `limit`."""
    page = traces.list_traces(services, query)
    csv_text = render_trace_csv(blind_trace_page(services, query, page.traces))
    headers = {"Content-Disposition": 'attachment; filename="traces.csv"', "X-Next-Cursor": page.next_cursor or ""}
    headers |= {"X-Warning": page.warning} if page.warning else {}
    return Response(csv_text, headers=headers, media_type="text/csv")


@router.get("/traces/{trace_id}", response_model=traces.TraceDetail)
def get_trace(stored_run: RequestedRun) -> Response:
    """Return a trace. It is readable once any of its spans is acknowledged, with the `state` `open` until scored."""
    return MsgspecJSONResponse(traces.build_trace_detail(stored_run))


@router.get("/traces/{trace_id}/spans/{span_id}")
def get_span(trace_id: str, span_id: str, services: AppServices) -> traces.SpanWithLogs:
    """Return one span and its log records."""
    return traces.load_span(services, trace_id, span_id)


@router.get("/facets")
def get_facets(services: AppServices) -> Facets:
    """Return the values that the trace list's filters can take."""
    return traces.get_facets(services)
