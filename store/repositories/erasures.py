"""Erasure's journal, which makes an erasure resumable, and its tombstones, which keep an erased trace from returning.

A tombstone is a hash of the trace id, and is permanent. A journal entry lists the ids, and is deleted when it is done.
"""

import hashlib
import secrets
import threading
import time
from collections.abc import Iterable, Sequence, Set
from typing import Protocol, TypeVar

from tracesieve.store.connection.base import FIRST_SHARD_SETTINGS_SQL, Database
from tracesieve.store.deletion import delete_rows, split_into_chunks
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import Repository

JOURNAL_KIND = "erasure_journal"
TOMBSTONE_KIND = "erasure_tombstones"
TOMBSTONE_SQL = "lower(hex(substring(SHA256(trace_id), 1, 16)))"
REFRESH_INTERVAL_SECONDS = 1.0
_COUNT_DOCUMENTS_SQL = f"""SELECT uniqExact(key) AS document_count FROM documents WHERE kind = '{TOMBSTONE_KIND}'
    {FIRST_SHARD_SETTINGS_SQL}"""


class _TraceItem(Protocol):
    @property
    def trace_id(self) -> str: ...


ItemT = TypeVar("ItemT", bound=_TraceItem)


def compute_tombstone(trace_id: str) -> str:
    """Return the value of `TOMBSTONE_SQL` for `trace_id`."""
    return hashlib.sha256(trace_id.encode()).hexdigest()[:32]


def read_erasure_revision(database: Database) -> tuple[int, int]:
    """Return a value that changes when any process begins an erasure, and again when it has finished."""
    (row,) = database.query_rows(
        dict,
        f"""SELECT uniqExactIf(key, kind = '{TOMBSTONE_KIND}') AS begun_count,
            uniqExactIf(key, kind = '{JOURNAL_KIND}') AS unfinished_count
        FROM documents WHERE kind IN ('{TOMBSTONE_KIND}', '{JOURNAL_KIND}') {FIRST_SHARD_SETTINGS_SQL}""",
    )
    return row["begun_count"], row["unfinished_count"]


class ErasureRepository(Repository):
    """Keeps the tombstones in memory, so that the check on each commit needs no query."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._lock = threading.Lock()
        self._tombstones: frozenset[str] = frozenset()
        self._document_count = 0
        self._refreshed_at = 0.0
        self._refresh_tombstones()

    def begin_erasure(self, trace_ids: Sequence[str], other_tombstones: Iterable[str] = ()) -> None:
        """Atomically write the journal entries and the tombstones of `trace_ids`, and `other_tombstones`."""
        new_tombstones = sorted({*map(compute_tombstone, trace_ids), *other_tombstones} - self.get_tombstones())
        self._documents.write_documents(
            DocumentWrite(kind, secrets.token_hex(8), chunk)
            for kind, values in ((JOURNAL_KIND, trace_ids), (TOMBSTONE_KIND, new_tombstones))
            for chunk in split_into_chunks(values)
        )
        self._refresh_tombstones()

    def wait_for_writers(self) -> None:
        """Wait until no process can commit a record without having checked it against the current tombstones."""
        if self._database.is_shared:
            time.sleep(REFRESH_INTERVAL_SECONDS)
        self._database.wait_for_pending_writes()

    def list_journal_entries(self) -> dict[str, list[str]]:
        """Return the trace ids of each unfinished erasure, by the key of its journal entry."""
        return self._documents.list_documents(JOURNAL_KIND, list[str])

    def list_unfinished_trace_ids(self) -> list[str]:
        return sorted({trace_id for trace_ids in self.list_journal_entries().values() for trace_id in trace_ids})

    def delete_journal_entries(self, keys: Iterable[str]) -> None:
        condition = "kind = {kind:String} AND key IN {keys:Array(String)}"
        delete_rows(self._database, "documents", condition, kind=JOURNAL_KIND, keys=list(keys))

    def get_tombstones(self) -> Set[str]:
        """Return all tombstones. Those of another process appear within `REFRESH_INTERVAL_SECONDS`."""
        if self._database.is_shared and time.monotonic() - self._refreshed_at > REFRESH_INTERVAL_SECONDS:
            self._refresh_tombstones()
        return self._tombstones

    def find_erased_ids(self, trace_ids: Iterable[str]) -> set[str]:
        """Return those of `trace_ids` that have a tombstone."""
        tombstones = self.get_tombstones()
        if not tombstones:
            return set()
        return {trace_id for trace_id in set(trace_ids) if compute_tombstone(trace_id) in tombstones}

    def drop_erased(self, items: Sequence[ItemT]) -> Sequence[ItemT]:
        """Return the `items` whose `trace_id` has no tombstone."""
        erased_ids = self.find_erased_ids(item.trace_id for item in items)
        return [item for item in items if item.trace_id not in erased_ids] if erased_ids else items

    def _refresh_tombstones(self) -> None:
        with self._lock:
            started_at = time.monotonic()
            if self._database.query_rows(dict, _COUNT_DOCUMENTS_SQL)[0]["document_count"] != self._document_count:
                documents = self._documents.list_documents(TOMBSTONE_KIND, list[str])
                self._tombstones = self._tombstones.union(*documents.values())
                self._document_count = len(documents)
            self._refreshed_at = started_at
