"""The names of the tools that the stored runs called."""

from tracesieve.store import Store
from tracesieve.store.queries.extents import build_extent_sql, list_extents

MAX_TOOL_NAMES = 10_000


def list_called_tools(store: Store) -> list[str]:
    """Return the name of every tool that a stored run called."""
    sql = build_extent_sql(["arrayJoin(tools)"], limit=MAX_TOOL_NAMES)
    return [extent.key[0] for extent in list_extents(store.database, sql, allow_stale=True)]


def list_latest_run_ids(store: Store, limit: int) -> list[str]:
    """Return the latest agent run of each of the `limit` most recently active services, families and versions."""
    rows = store.database.query_rows(
        dict,
        """SELECT argMax(trace_id, start_ns) AS latest_id FROM runs
        WHERE is_agent_run AND NOT deleted AND NOT expired AND state != 'open'
        GROUP BY service, family, version ORDER BY max(start_ns) DESC LIMIT {limit:UInt32}""",
        limit=limit,
    )
    return [row["latest_id"] for row in rows]
