"""Queries that select the runs to cluster into topics, and that aggregate runs by topic."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.store.connection.base import Database
from tracesieve.store.queries.traces import build_where_clause
from tracesieve.store.queries.weights import IS_FINISHED_SQL, RUN_WEIGHT_SQL
from tracesieve.store.runs import PRIMARY_KEY_FILTER_SQL, RunKey, build_key_parameters

_CAN_HAVE_TOPIC_SQL = "is_agent_run AND state != 'open' AND NOT expired"
_SELECT_TITLES_SQL = """SELECT trace_id, start_ns, service, session_id, topic,
    JSONExtractString(body, 'title') AS title FROM runs FINAL"""
# Releases before titles stored only the input.
_HAS_REQUEST_SQL = "if(title != '', 1, JSONExtractString(body, 'input') != '')"
# Bodies are large. In small blocks they reuse the same memory, which avoids most page faults.
_SMALL_BLOCK_SETTINGS_SQL = "SETTINGS max_threads = 1, max_block_size = 256"
# The share of a service's selected runs that counts as recent.
RECENT_SHARE = 0.25


@dataclass(slots=True)
class TitledRun:
    """The fields of a summary that topics need. A missing value is an empty string."""

    trace_id: str
    start_ns: int
    service: str
    session_id: str
    topic: str
    title: str


@dataclass(slots=True)
class NewRunCounts:
    """The numbers of a service's newly settled runs, and of its runs without a topic."""

    service: str
    run_count: int
    pending_count: int


@dataclass(slots=True)
class TopicTotals:
    """The totals of one topic's runs.

    Attributes:
        tally: The fields of a `WeightedTally` of flagged runs, in order.
        cost: None if no run has a known cost.
        conversation_count: The number of sessions, and of runs without one.
        recent_conversation_count: How many of those started among the newest `RECENT_SHARE` of the service's runs.
    """

    topic: str
    service: str
    run_count: int
    tally: tuple[int, int, float, float, float, float]
    cost: float | None
    first_ns: int
    last_ns: int
    conversation_count: int
    recent_conversation_count: int


def count_new_runs(database: Database, since_ns: int, before_ns: int, scored_since_ns: int) -> list[NewRunCounts]:
    """Count each service's runs that settled in `[since_ns, before_ns)`, and those that wait for a topic.

    Args:
        database: The database to query.
        since_ns: The first settling time to count.
        before_ns: The end of that period.
        scored_since_ns: Runs without a topic that were scored earlier are not counted.
    """
    sql = f"""SELECT service, countIf(settled_ns >= {{since:UInt64}} AND settled_ns < {{before:UInt64}}) AS run_count,
            countIf(topic = '' AND scored_ns >= {{scored:UInt64}}) AS pending_count
        FROM runs FINAL WHERE scored_ns >= least({{since:UInt64}}, {{scored:UInt64}}) AND {_CAN_HAVE_TOPIC_SQL}
        GROUP BY service HAVING run_count + pending_count > 0"""
    return database.query_rows(NewRunCounts, sql, since=max(1, since_ns), before=before_ns, scored=scored_since_ns)


def list_latest_runs(database: Database, service: str, limit: int) -> list[TitledRun]:
    """Return those of the `limit` newest runs of `service` that have a request, oldest first."""
    return _list_newest_runs(database, "service = {service:String}", limit, service=service)


def list_runs_without_topic(database: Database, service: str, scored_since_ns: int, limit: int) -> list[TitledRun]:
    """Return those of the `limit` newest runs of `service` without a topic that have a request, oldest first."""
    condition = "service = {service:String} AND topic = '' AND scored_ns >= {since:UInt64}"
    return _list_newest_runs(database, condition, limit, service=service, since=scored_since_ns)


def get_titles(database: Database, keys: Sequence[RunKey]) -> dict[str, str]:
    """Return the title of each of these runs that still has one, by trace id."""
    sql = f"{_SELECT_TITLES_SQL} PREWHERE {PRIMARY_KEY_FILTER_SQL} WHERE title != ''"
    rows = database.query_rows(TitledRun, sql, **build_key_parameters(keys)) if keys else []
    return {row.trace_id: row.title for row in rows}


def get_session_topics(database: Database, session_ids: Sequence[str], start_ns: int) -> dict[tuple[str, str], str]:
    """Return, by service and session id, the topic of the first run that has one, up to a day before `start_ns`."""
    # This runs for each scored batch. Without FINAL, it reads only the session ids of the other runs.
    sql = """SELECT service, session_id, argMin(topic, (start_ns, bitNot(scored_ns))) AS first_topic FROM runs
        PREWHERE session_id IN {sessions:Array(String)} WHERE start_ns >= {since:UInt64} AND topic != ''
        GROUP BY service, session_id"""
    since_ns = max(0, start_ns - NS_PER_DAY)
    rows = database.query_rows(dict, sql, sessions=list(session_ids), since=since_ns) if session_ids else []
    return {(row["service"], row["session_id"]): row["first_topic"] for row in rows}


def sum_topics(database: Database, selection: TraceSelection) -> list[TopicTotals]:
    """Aggregate the selected runs by topic, largest first."""
    where, parameters = build_where_clause(selection)
    boundaries = database.query_rows(
        dict,
        f"""SELECT service, quantileExact({1 - RECENT_SHARE})(start_ns) AS recent_ns
        FROM runs WHERE topic != '' AND {where} GROUP BY service""",
        **parameters,
    )
    if not boundaries:
        return []
    return database.query_aggregates(
        TopicTotals,
        f"""WITH {IS_FINISHED_SQL} AS is_graded, is_graded AND flagged AS is_failed, {RUN_WEIGHT_SQL} AS w,
            if(session_id = '', start_ns, cityHash64(session_id)) AS conversation,
            transform(service, {{services:Array(String)}}, {{boundaries:Array(UInt64)}}, toUInt64(0)) AS recent_ns
        SELECT topic, service, count() AS run_count,
            [countIf(is_failed), countIf(is_graded), sumIf(w, is_failed), sumIf(w, is_graded),
                sumIf(w * w, is_failed), sumIf(w * w, is_graded)]::Array(Float64) AS tally,
            sum(cost) AS cost, min(start_ns) AS first_ns, max(start_ns) AS last_ns,
            uniq(conversation) AS conversation_count,
            greatest(0, conversation_count - uniqIf(conversation, start_ns < recent_ns)) AS recent_conversation_count
        FROM runs FINAL WHERE topic != '' AND {where} GROUP BY topic, service ORDER BY run_count DESC, topic""",
        **parameters,
        services=[row["service"] for row in boundaries],
        boundaries=[row["recent_ns"] for row in boundaries],
    )


def _list_newest_runs(database: Database, condition: str, limit: int, /, **parameters: object) -> list[TitledRun]:
    # The subquery reads no bodies, so that only those of the selected runs are read.
    sql = f"""{_SELECT_TITLES_SQL} PREWHERE (start_ns, trace_id) IN (
            SELECT start_ns, trace_id FROM runs FINAL WHERE {condition} AND {_CAN_HAVE_TOPIC_SQL}
            ORDER BY start_ns DESC LIMIT {limit:d})
        WHERE {_HAS_REQUEST_SQL} ORDER BY start_ns, trace_id DESC {_SMALL_BLOCK_SETTINGS_SQL}"""
    return database.query_rows(TitledRun, sql, **parameters)
