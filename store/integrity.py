"""Finds damaged data parts, and traces whose records and summary disagree, and removes what cannot be read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tracesieve.common.batches import split_into_batches
from tracesieve.store import Store
from tracesieve.store.connection.base import Database
from tracesieve.store.deletion import split_into_chunks
from tracesieve.store.records import Record
from tracesieve.store.schema import DOCUMENTS, RECORDS, RUNS

RUNS_PER_RANGE = 250_000
TRACES_PER_COMMIT = 20

_COMPARE_TABLES_SQL = """
SELECT trace_id, sum(n_stored) AS stored_span_count, sum(n_expected) AS expected_span_count FROM (
    SELECT trace_id, count() AS n_stored, 0 AS n_expected, max(received_ns) AS latest_ns, 0 AS has_summary
    FROM records WHERE kind = 'span' AND {condition} GROUP BY trace_id
    UNION ALL
    SELECT trace_id, 0, if(expired, 0, span_count), 0, 1 FROM runs FINAL WHERE {condition})
GROUP BY trace_id
HAVING stored_span_count < expected_span_count OR (max(has_summary) = 0 AND max(latest_ns) < {{scored_until:UInt64}})
SETTINGS max_threads = 1"""


@dataclass(frozen=True)
class DataPart:
    table: str
    name: str


@dataclass
class InconsistentTraces:
    """Trace ids by what is missing: all spans, some spans, or the summary of a trace that has been scored."""

    lost_ids: list[str] = field(default_factory=list)
    partial_ids: list[str] = field(default_factory=list)
    unsummarized_ids: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Mismatch:
    trace_id: str
    stored_span_count: int
    expected_span_count: int


def list_broken_parts(database: Database) -> list[DataPart]:
    """Return the parts that ClickHouse could not load, which it moves aside without an error."""
    sql = "SELECT table, name FROM system.detached_parts WHERE database = {name:String} AND startsWith(name, 'broken')"
    return database.query_rows(DataPart, database.wrap_for_all_nodes(sql), name=database.name)


def list_corrupt_parts(database: Database) -> list[DataPart]:
    """Read every active part of a single node, and return those whose checksums do not match."""
    return [
        DataPart(table.name, row["part_path"])
        for table in (RECORDS, RUNS, DOCUMENTS)
        for row in database.query_rows(dict, f"CHECK TABLE {table.name} SETTINGS check_query_single_value_result = 0")
        if not row["is_passed"]
    ]


def drop_part(database: Database, part: DataPart, *, is_detached: bool) -> None:
    """Delete `part` from the disk of a single node."""
    sql = f"ALTER TABLE `{part.table}` DROP {'DETACHED ' if is_detached else ''}PART {{name:String}}"
    database.execute_command(f"{sql} SETTINGS allow_drop_detached = 1", name=part.name)


def find_inconsistent_traces(store: Store) -> InconsistentTraces:
    """Compare each summary with its trace's records. This also finds a part whose directory has disappeared."""
    database = store.database
    scored_until_ns = store.checkpoints.open_scoring_checkpoint().read_global_position_ns()
    candidate_ids = [
        row.trace_id
        for condition in _split_trace_id_space(database)
        for row in database.query_rows(
            _Mismatch, _COMPARE_TABLES_SQL.format(condition=condition), scored_until=scored_until_ns
        )
    ]
    # A trace that was written or deleted between the reads of the two tables passes a second comparison.
    sql = _COMPARE_TABLES_SQL.format(condition="trace_id IN {ids:Array(String)}")
    traces = InconsistentTraces()
    for chunk in split_into_chunks(candidate_ids):
        rows = database.query_rows(_Mismatch, sql, ids=chunk, scored_until=scored_until_ns)
        for row in store.erasures.drop_erased(rows):
            if not row.expected_span_count:
                traces.unsummarized_ids.append(row.trace_id)
            else:
                (traces.partial_ids if row.stored_span_count else traces.lost_ids).append(row.trace_id)
    return traces


def recommit_traces(store: Store, trace_ids: Sequence[str]) -> None:
    """Commit the records of `trace_ids` again, so that scoring reads them as new traces."""
    sql = """SELECT trace_id, kind, id, body, is_root FROM records PREWHERE trace_id IN {ids:Array(String)}
        ORDER BY received_ns DESC LIMIT 1 BY trace_id, kind, id"""
    for batch in split_into_batches(trace_ids, TRACES_PER_COMMIT):
        store.records.add_records(store.database.query_rows(Record, sql, ids=batch))


def _split_trace_id_space(database: Database) -> list[str]:
    """Return conditions that partition the trace ids, so that each comparison needs bounded memory."""
    range_count = (
        1 + database.query_rows(dict, "SELECT count() AS row_count FROM runs")[0]["row_count"] // RUNS_PER_RANGE
    )
    bounds = ["", *(f"{index * 0x10000 // range_count:04x}" for index in range(1, range_count)), "g"]
    return [f"trace_id >= '{start}' AND trace_id < '{end}'" for start, end in pairwise(bounds)]
