"""Finds the other turns of the sessions that are being scored."""

from collections.abc import Sequence

from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.connection.base import SINGLE_THREAD_SETTINGS_SQL

MAX_TURN_DISTANCE_NS = NS_PER_DAY
MAX_TURNS_PER_SESSION = 20


def list_other_turns(store: Store, summaries: Sequence[TraceSummary]) -> list[TraceSummary]:
    """Return the latest other runs in the sessions of `summaries`, within `MAX_TURN_DISTANCE_NS` of them."""
    start_times_ns = [summary.start_ns for summary in summaries]
    # Without FINAL, only the parts of the table that hold one of the sessions are read in full.
    return store.runs.query_summaries(
        f"""SELECT body FROM (
            SELECT body, service, session_id, start_ns FROM runs
            PREWHERE session_id IN {{sessions:Array(String)}} AND trace_id NOT IN {{ids:Array(String)}}
            WHERE start_ns BETWEEN {{since:UInt64}} AND {{until:UInt64}}
            ORDER BY scored_ns DESC LIMIT 1 BY trace_id
        ) ORDER BY start_ns DESC LIMIT {{limit:UInt32}} BY service, session_id {SINGLE_THREAD_SETTINGS_SQL}""",
        sessions=list({summary.session_id for summary in summaries}),
        ids=[summary.trace_id for summary in summaries],
        since=max(0, min(start_times_ns) - MAX_TURN_DISTANCE_NS),
        until=min(2**64 - 1, max(start_times_ns) + MAX_TURN_DISTANCE_NS),
        limit=MAX_TURNS_PER_SESSION,
    )
