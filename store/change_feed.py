"""The feed of newly committed records, and its partitioning among workers."""

from dataclasses import dataclass

import msgspec

from tracesieve.store.connection.base import SINGLE_THREAD_SETTINGS_SQL, Database
from tracesieve.store.scrubbing import HINTS_ID_PREFIX


@dataclass(frozen=True)
class WorkerPartition:
    """The traces whose id hashes to `worker_index`, out of `worker_count` workers."""

    worker_index: int = 0
    worker_count: int = 1

    @property
    def sql_condition(self) -> str:
        if self.worker_count <= 1:
            return "1"
        return f"cityHash64(trace_id) % {self.worker_count:d} = {self.worker_index:d}"


ALL_TRACES = WorkerPartition()


class Arrival(msgspec.Struct, gc=False):
    """What one commit added to one trace.

    Attributes:
        records: The number of records.
        spans: The number of spans and log records among them.
        has_only_feedback: Whether all of them are scores, review decisions or markers of a completed scrub.
        has_hints: Whether the commit knew other personal values than earlier ones, which may change the summary.
    """

    trace_id: str
    received_ns: int
    has_root: bool
    records: int
    spans: int
    has_logs: bool
    has_only_feedback: bool
    is_backfill: bool
    has_hints: bool = False


def list_arrivals(
    database: Database, since_ns: int, limit: int, partition: WorkerPartition = ALL_TRACES
) -> list[Arrival]:
    """Return the arrivals from `since_ns` on, oldest first. `limit` is exceeded if it would split a commit."""
    return database.query_rows(
        Arrival,
        f"""SELECT trace_id, received_ns, max(is_root) AS has_root, count() AS records,
            countIf(kind IN ('span', 'log')) AS spans, min(kind IN ('score', 'decision', 'scrub')) AS has_only_feedback,
            max(kind = 'log') AS has_logs, max(kind = 'backfill') AS is_backfill,
            max(startsWith(id, {{hints:String}})) AS has_hints
        FROM records
        WHERE received_ns >= {{since:UInt64}} AND {partition.sql_condition}
        GROUP BY trace_id, received_ns ORDER BY received_ns LIMIT {{limit:UInt32}} WITH TIES
        {SINGLE_THREAD_SETTINGS_SQL}""",
        hints=HINTS_ID_PREFIX,
        since=since_ns,
        limit=limit,
    )
