"""Queries that read spans, logs and summaries for forwarding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tracesieve.schemas.span import Trace
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.change_feed import WorkerPartition
from tracesieve.store.connection.base import Database
from tracesieve.store.deletion import split_into_chunks
from tracesieve.store.records import READ_LIMIT_SQL, Record
from tracesieve.store.scrubbing import RecordBodies, scrub_bodies
from tracesieve.store.serialization import TraceDeserializer


@dataclass(slots=True)
class RecordRange:
    """The `record_count` spans and logs that one trace received in `[since_ns, before_ns)`."""

    trace_id: str
    since_ns: int
    before_ns: int
    record_count: int = 0


@dataclass(slots=True)
class Completion:
    """The receive time of the last record that a complete summary covers, among all and among the earlier ones."""

    trace_id: str
    received_ns: int
    earlier_received_ns: int


def find_completions(database: Database, trace_ids: Sequence[str], earlier_than_ns: int) -> dict[str, Completion]:
    """Look up those of `trace_ids` that have been scored with their root span, before `earlier_than_ns` or at all."""
    sql = """SELECT trace_id, max(last_received_ns) AS received_ns,
        maxIf(last_received_ns, scored_ns < {earlier:UInt64}) AS earlier_received_ns
        FROM runs PREWHERE trace_id IN {ids:Array(String)} WHERE state IN ('complete', 'paused') GROUP BY trace_id"""
    return {
        completion.trace_id: completion
        for chunk in split_into_chunks(trace_ids)
        for completion in database.query_rows(Completion, sql, ids=chunk, earlier=earlier_than_ns)
    }


def read_record_ranges(store: Store, ranges: Sequence[RecordRange]) -> list[tuple[str, RecordBodies]]:
    """Read the records in `ranges`, at most one range per trace, and all texts of their traces, for `decode_trace`."""
    records = store.database.query_rows(
        Record,
        f"""WITH transform(trace_id, {{ids:Array(String)}}, arrayEnumerate({{ids:Array(String)}}), 0) AS index
        SELECT trace_id, kind, id, body, received_ns FROM records
        PREWHERE trace_id IN {{ids:Array(String)}} AND (kind = 'text' OR (kind IN ('span', 'log')
            AND received_ns >= {{starts:Array(UInt64)}}[index] AND received_ns < {{ends:Array(UInt64)}}[index]))
        {READ_LIMIT_SQL}""",
        ids=[record_range.trace_id for record_range in ranges],
        starts=[record_range.since_ns for record_range in ranges],
        ends=[record_range.before_ns for record_range in ranges],
    )
    bodies_by_trace: dict[str, RecordBodies] = defaultdict(lambda: defaultdict(dict))
    for record in sorted(store.erasures.drop_erased(records), key=lambda record: record.received_ns):
        bodies_by_trace[record.trace_id][record.kind][record.id] = record.body
    return list(bodies_by_trace.items())


def read_scored_summaries(
    store: Store, since_ns: int, received_before_ns: int, limit: int, partition: WorkerPartition
) -> tuple[list[TraceSummary], int, bool]:
    """Read about `limit` summaries of `partition` that were scored from `since_ns` on.

    The page ends before the first summary of a trace that has a record from `received_before_ns` on.

    Returns:
        The summaries, the next cursor, and whether more may be available.
    """
    condition = f"{partition.sql_condition} AND span_count > 0 AND state != 'open' AND NOT expired"
    page = store.runs.list_scored_between(since_ns, store.database.get_watermark_ns(), condition, limit)
    if blocking := next(
        (summary for summary in page.summaries if summary.last_received_ns >= received_before_ns), None
    ):
        return (
            [summary for summary in page.summaries if summary.scored_ns < blocking.scored_ns],
            blocking.scored_ns,
            False,
        )
    return page.summaries, page.cursor_ns, len(page.summaries) >= limit


def get_root_span_ids(store: Store, trace_ids: Sequence[str]) -> dict[str, str]:
    """Return the id of each trace's root span, or of an arbitrary span if the trace has no root."""
    rows = store.database.query_rows(
        dict,
        """SELECT trace_id, argMax(id, is_root) AS span_id FROM records
        PREWHERE trace_id IN {ids:Array(String)} AND kind = 'span' GROUP BY trace_id""",
        ids=list(trace_ids),
    )
    return {row["trace_id"]: row["span_id"] for row in rows}


def decode_trace(store: Store, trace_id: str, bodies_by_kind: RecordBodies) -> Trace:
    """Scrub and expand one item of the result of `read_record_ranges`."""
    scrub_bodies(bodies_by_kind, store.records.scrubber_factory)
    deserializer = TraceDeserializer(trace_id, bodies_by_kind["text"])
    spans = [deserializer.deserialize_span(span_id, body) for span_id, body in bodies_by_kind["span"].items()]
    return Trace(trace_id, spans, deserializer.deserialize_logs(list(bodies_by_kind["log"].values())))
