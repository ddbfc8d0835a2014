"""Pages backwards through a list of traces."""

from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.people.search_scope import resolve_search_scope
from tracesieve.store.queries import traces as trace_queries


def find_previous_cursor(services: Services, query: TraceQuery) -> str | None:
    """Return the cursor of the page before the one that `query` selects, or None if that is the first page."""
    if not query.cursor:
        return None
    return trace_queries.find_previous_cursor(services.store, query, resolve_search_scope(services, query.q or ""))
