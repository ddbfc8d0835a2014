"""The queries with which scoring avoids reading a whole trace, and finds the runs to retry."""

from collections.abc import Sequence

import msgspec

from tracesieve.schemas.span import Trace
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.change_feed import WorkerPartition
from tracesieve.store.records import READ_LIMIT_SQL, Record
from tracesieve.store.serialization import TraceDeserializer, list_referenced_text_ids


class TraceExtent(msgspec.Struct):
    """The size and the receive times of a trace."""

    span_count: int
    first_received_ns: int
    last_received_ns: int


def get_trace_extent(store: Store, trace_id: str) -> TraceExtent:
    """Measure a trace without reading its content. All fields are 0 if it has no records."""
    return store.database.query_rows(
        TraceExtent,
        """SELECT uniqExactIf(id, kind = 'span') AS span_count, min(received_ns) AS first_received_ns,
        max(received_ns) AS last_received_ns FROM records PREWHERE trace_id = {trace_id:String}""",
        trace_id=trace_id,
    )[0]


def get_search_texts(store: Store, summaries: Sequence[TraceSummary]) -> dict[str, str]:
    """Return the searchable text that is stored with each of `summaries`, by trace id."""
    if not summaries:
        return {}
    rows = store.database.query_rows(
        dict,
        """SELECT trace_id, words FROM runs
        PREWHERE start_ns IN {starts:Array(UInt64)} AND trace_id IN {ids:Array(String)}
        ORDER BY scored_ns DESC, deleted LIMIT 1 BY trace_id""",
        starts=[summary.start_ns for summary in summaries],
        ids=[summary.trace_id for summary in summaries],
    )
    return {row["trace_id"]: row["words"] for row in rows}


def read_trace_fragment(store: Store, trace_id: str, since_ns: int) -> Trace:
    """Read only the spans and logs of a trace that were received from `since_ns` on."""
    select_sql = "SELECT trace_id, kind, id, body FROM records PREWHERE trace_id = {trace_id:String}"
    records = store.database.query_rows(
        Record,
        f"{select_sql} AND kind IN ('span', 'log') AND received_ns >= {{since:UInt64}} {READ_LIMIT_SQL}",
        trace_id=trace_id,
        since=since_ns,
    )
    span_bodies = {record.id: record.body for record in records if record.kind == "span"}
    log_bodies = list({record.id: record.body for record in records if record.kind == "log"}.values())
    text_records = store.database.query_rows(
        Record,
        f"{select_sql} AND kind = 'text' AND id IN {{ids:Array(String)}} ORDER BY received_ns {READ_LIMIT_SQL}",
        trace_id=trace_id,
        ids=list_referenced_text_ids(span_bodies.values(), log_bodies),
    )
    deserializer = TraceDeserializer(trace_id, {record.id: record.body for record in text_records})
    return deserializer.deserialize_trace(span_bodies, log_bodies)


def list_errored_runs(store: Store, since_ns: int, limit: int, partition: WorkerPartition) -> list[TraceSummary]:
    """Return up to `limit` runs of `partition` that were scored from `since_ns` on and have a retryable error."""
    return store.runs.query_summaries(
        f"""SELECT body FROM runs FINAL
        WHERE scored_ns >= {{since:UInt64}} AND notEmpty(errored) AND NOT expired AND {partition.sql_condition}
            AND position(body, '"retryable":true') > 0
        LIMIT {limit:d}""",
        since=since_ns,
    )
