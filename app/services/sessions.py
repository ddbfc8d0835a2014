"""Loads a session: the runs of one conversation, in chronological order."""

from dataclasses import dataclass

from tracesieve.schemas.run import Run
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.errors import NotFoundError
from tracesieve.services.paging import find_previous_cursor
from tracesieve.services.traces import list_traces

TURNS_PER_PAGE = 25


@dataclass
class SessionTurn:
    """`run` is None if retention has removed the trace's spans."""

    summary: TraceSummary
    run: Run | None


@dataclass
class SessionPage:
    session_id: str
    turns: list[SessionTurn]
    next_cursor: str | None
    previous_cursor: str | None


def load_session(services: Services, session_id: str, cursor: str | None) -> SessionPage:
    """Load one page of a session's turns, oldest first.

    Args:
        services: The server's components.
        session_id: The session's id as it is stored, that is, after redaction.
        cursor: The previous page's `next_cursor`, or None for the first page.

    Raises:
        NotFoundError: The page has no turns.
    """
    query = TraceQuery(sort="oldest", limit=TURNS_PER_PAGE).model_copy(update={"session": session_id, "cursor": cursor})
    page = list_traces(services, query)
    if not session_id or not page.traces:
        raise NotFoundError("no trace belongs to this session.")
    stored_runs = services.run_loader.load_runs([summary.trace_id for summary in page.traces])
    runs_by_id = {stored_run.run.trace_id: stored_run.run for stored_run in stored_runs}
    turns = [SessionTurn(summary, runs_by_id.get(summary.trace_id)) for summary in page.traces]
    return SessionPage(session_id, turns, page.next_cursor, find_previous_cursor(services, query))
