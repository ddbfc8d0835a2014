"""A write-through cache of the latest commits, so that scoring does not read back what was just written."""

import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Generic, NamedTuple, Protocol, TypeVar

from tracesieve.common.time_units import NS_PER_MINUTE
from tracesieve.store.connection.base import Database

MAX_CACHED_BYTES = 64 << 20
MAX_AGE_NS = NS_PER_MINUTE
_RECORD_OVERHEAD_BYTES = 250


class _TraceRecord(Protocol):
    trace_id: str
    body: str


RecordT = TypeVar("RecordT", bound=_TraceRecord)


class _Commit(NamedTuple, Generic[RecordT]):
    timestamp_ns: int
    records: Sequence[RecordT]
    size_bytes: int


class RecentRecords(Generic[RecordT]):
    """Holds every row of the `records` table from some time on. Thread-safe.

    Any change to the table outside `track_insert` empties the cache. If other processes can write to the
    table, the cache stays empty.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._commits: deque[_Commit[RecordT]] = deque()
        self._pending_inserts: dict[int, Sequence[RecordT]] = {}  # By timestamp.
        self._size_bytes = self._complete_since_ns = 0
        self._expected_revision: int | None = None
        self._clear()

    @contextmanager
    def track_insert(self, timestamp_ns: int, records: Sequence[RecordT]) -> Iterator[None]:
        """Cache `records` if the block, which must be exactly one insert of them, succeeds."""
        if self._expected_revision is None:
            yield
            return
        with self._lock:
            self._check_revision()
            self._pending_inserts[timestamp_ns] = records
        try:
            yield
            self._add_commit(timestamp_ns, records)
        finally:
            with self._lock:
                del self._pending_inserts[timestamp_ns]

    def find_records(self, since_ns_by_trace: Mapping[str, int]) -> tuple[set[str], list[RecordT]]:
        """Return the ids of the traces whose rows from the given times on are all cached, and those rows."""
        with self._lock:
            if not self._check_revision():
                return set(), []
            trace_ids = {key for key, since_ns in since_ns_by_trace.items() if since_ns >= self._complete_since_ns}
            # A query can see the rows of an insert that has not returned yet.
            trace_ids -= {record.trace_id for records in self._pending_inserts.values() for record in records}
            since_ns = min(map(since_ns_by_trace.__getitem__, trace_ids), default=0)
            commits = [commit for commit in self._commits if trace_ids and commit.timestamp_ns >= since_ns]
        return trace_ids, [record for commit in commits for record in commit.records if record.trace_id in trace_ids]

    def _add_commit(self, timestamp_ns: int, records: Sequence[RecordT]) -> None:
        size_bytes = sum([len(record.body) for record in records]) + _RECORD_OVERHEAD_BYTES * len(records)
        with self._lock:
            assert self._expected_revision is not None
            self._commits.append(_Commit(timestamp_ns, records, size_bytes))
            self._expected_revision += 1
            self._size_bytes += size_bytes
            while self._commits and (
                self._size_bytes > MAX_CACHED_BYTES or self._commits[0].timestamp_ns < timestamp_ns - MAX_AGE_NS
            ):
                evicted = self._commits.popleft()
                self._size_bytes -= evicted.size_bytes
                self._complete_since_ns = max(self._complete_since_ns, evicted.timestamp_ns + 1)

    def _check_revision(self) -> bool:
        """Return whether the cache has seen every change to the table. If not, start again from the present."""
        if self._expected_revision is None:
            return False
        is_current = self._database.get_revision("records") == self._expected_revision
        # The revision may already count a pending insert, and counting it again would hide a later change.
        if not is_current and not self._pending_inserts:
            self._clear()
        return is_current

    def _clear(self) -> None:
        self._commits.clear()
        self._size_bytes = 0
        self._expected_revision = self._database.get_revision("records")
        self._complete_since_ns = self._database.get_time_ns()
