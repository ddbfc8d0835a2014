"""The trace list and the session page."""

from fastapi import Request, Response

from tracesieve.presentation.environment import build_url
from tracesieve.presentation.markup import ContentRenderer
from tracesieve.presentation.transcript import STEPS_PER_PAGE, Transcript, build_content_renderer
from tracesieve.schemas.trace_query import MAX_PAGE_SIZE, TraceCount, TraceQuery
from tracesieve.services import traces
from tracesieve.services.audit_blinding import blind_summaries, blind_trace_page
from tracesieve.services.paging import find_previous_cursor
from tracesieve.services.search import SearchRequest, pseudonymize_search
from tracesieve.services.sessions import load_session
from tracesieve.services.topics import get_topic_labels
from tracesieve.web.dependencies import AppServices, has_admin_role
from tracesieve.web.pages.routing import FormFields, create_page_router, parse_query_params
from tracesieve.web.responses import build_redirect, render_page

router = create_page_router()


@router.get("/traces")
def show_trace_list(request: Request, services: AppServices) -> Response:
    query = parse_query_params(TraceQuery, request.query_params)
    page, total = traces.list_and_count_traces(services, query)
    summaries = blind_trace_page(services, query, page.traces)
    is_only_page = not query.cursor and not page.next_cursor
    return render_page(
        request,
        "traces.html",
        query=query,
        filters=query.model_dump(mode="json", exclude_defaults=True, exclude={"cursor"}),
        traces=summaries,
        next_cursor=page.next_cursor,
        search_warning=page.warning,
        previous_cursor=find_previous_cursor(services, query),
        total=TraceCount(len(summaries)) if is_only_page else total,
        max_export_rows=MAX_PAGE_SIZE,
        topic_labels=get_topic_labels(services, [query.topic]) if query.topic else {},
        facets=traces.get_facets(services),
        renderer=ContentRenderer(summary.input or "" for summary in page.traces),
    )


@router.post("/traces/search")
def submit_search(request: Request, services: AppServices, form: FormFields) -> Response:
    """Redirect to the filtered list. The form uses POST so that its text is redacted before it is part of a URL."""
    search_query = None
    if text := form.get("q", "").strip():
        search_query = pseudonymize_search(services, SearchRequest(text=text), is_admin=has_admin_role(request))
    filters = {name: form.get(name) for name in TraceQuery.model_fields}
    return build_redirect(build_url("/traces", filters, q=search_query))


@router.get("/sessions/{session_id:path}")
def show_session(request: Request, services: AppServices, session_id: str, cursor: str | None = None) -> Response:
    session = load_session(services, session_id, cursor)
    summaries = blind_summaries(services, [turn.summary for turn in session.turns])
    turns = []
    for index, (turn, summary) in enumerate(zip(session.turns, summaries, strict=True)):
        steps = Transcript(turn.run, summary.scores).steps if turn.run else []
        if index > 0 or cursor:  # Earlier turns already show the system prompt and the history.
            steps = [step for step in steps if not (step.is_history or step.has_role("system"))]
        turns.append((summary, steps[:STEPS_PER_PAGE], len(steps)))
    renderer = build_content_renderer([turn.run for turn in session.turns if turn.run])
    return render_page(request, "session.html", session=session, summaries=summaries, turns=turns, renderer=renderer)
