"""Samples the latest traces of each service, to check that its records are understood."""

from tracesieve.schemas.summary import TraceSummary
from tracesieve.store.connection.base import Database
from tracesieve.store.runs import RowKey, RunTable

MAX_SERVICE_COUNT = 50
TRACES_PER_SERVICE = 10


def list_latest_summaries(database: Database, lookback_ns: int) -> list[TraceSummary]:
    """Return the latest summaries of each service within `lookback_ns` of the newest one. Agent runs come first."""
    (newest,) = database.query_rows(dict, "SELECT max(scored_ns) AS scored_ns FROM runs")
    # `FINAL` is omitted for speed. A superseded row only nominates a trace, whose latest summary is then read.
    keys = database.query_rows(
        RowKey,
        f"""SELECT start_ns, trace_id FROM runs
        WHERE scored_ns >= {{since:UInt64}} AND NOT expired AND (state != 'open' OR span_count = 0)
        ORDER BY is_agent_run DESC, scored_ns DESC
        LIMIT {TRACES_PER_SERVICE} BY service LIMIT {MAX_SERVICE_COUNT * TRACES_PER_SERVICE}""",
        since=max(0, newest["scored_ns"] - lookback_ns),
    )
    return RunTable(database).list_summaries(keys) if keys else []
