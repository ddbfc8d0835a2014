"""The monitor worker's state: its cursors, and the compressed detection state of each family."""

import zlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from tracesieve.store.deletion import delete_rows
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository, contains_trace_id, remove_trace_ids

FamilyT = TypeVar("FamilyT")

FAMILY_KIND = "monitor_family"
CURSOR_KIND = "monitor_cursor"
_CURSOR_KEY = "runs"
_COMPRESSION_LEVEL = 1
_ROW_HASH_SQL = "cityHash64(key, written_ns)"


@dataclass(slots=True)
class Deferral:
    """The monitor worker's position in the runs of one service that sends late spans.

    Attributes:
        cursor_ns: Runs that settled from this time on have not been counted.
        delay_ns: The time from when a run settles until it is counted.
        expires_ns: When the deferral ends, unless more late spans arrive.
        newest_ns: The latest `settled_ns` of any deferred run.
        stale_checks: The family, version and name of each check with a counted verdict that has since changed.
        stale_since_ns: When the first of `stale_checks` changed.
    """

    cursor_ns: int
    delay_ns: int
    expires_ns: int = 0
    newest_ns: int = -1
    stale_checks: set[tuple[str, str | None, str]] = field(default_factory=set)
    stale_since_ns: int = 0


@dataclass(slots=True)
class RunFeedCursors:
    """The monitor worker's position in the `runs` table.

    Attributes:
        changed_ns: The time from which to read scored runs.
        rootless_ns: The time from which to read runs that still have no root span.
        newest_rootless_ns: The latest `scored_ns` of any run that was read without a root span.
        deferrals: The services whose runs are counted after a delay, by name.
    """

    changed_ns: int = 0
    rootless_ns: int = 0
    newest_rootless_ns: int = -1
    deferrals: dict[str, Deferral] = field(default_factory=dict)


class _FamilyRow(msgspec.Struct):
    key: str
    body: str
    row_hash: int


def encode_family(family: object) -> bytes:
    """Return the stored form of a family's state: zlib-compressed MessagePack."""
    return zlib.compress(msgspec.msgpack.encode(family), _COMPRESSION_LEVEL)


class MonitorStateRepository(ErasableRepository):
    """A family's key is the JSON array `[service, family name]`. The detection package defines its state's type."""

    erasable_kinds = (FAMILY_KIND,)

    def get_cursors(self) -> RunFeedCursors:
        return self._documents.get_document(CURSOR_KIND, _CURSOR_KEY, RunFeedCursors) or RunFeedCursors()

    def prepare_cursors(self, cursors: RunFeedCursors) -> list[DocumentWrite]:
        return [DocumentWrite(CURSOR_KIND, _CURSOR_KEY, cursors)]

    def list_families(self, family_type: type[FamilyT], service: str | None = None) -> list[FamilyT]:
        """Decode the state of each family of `service`, or of all services if it is None, as `family_type`."""
        prefix = "" if service is None else f"[{msgspec.json.encode(service).decode()},"
        bodies = self._documents.list_documents(FAMILY_KIND, bytes, prefix).values()
        return [msgspec.msgpack.decode(zlib.decompress(body), type=family_type) for body in bodies]

    def prepare_families(
        self, families: Mapping[tuple[str, str | None], object], deleted_keys: Iterable[tuple[str, str | None]]
    ) -> list[DocumentWrite]:
        """Return the writes that save `families`, and that delete those of `deleted_keys` that are not among them."""
        bodies: dict[tuple[str, str | None], bytes | None] = dict.fromkeys(deleted_keys)
        bodies |= {key: encode_family(family) for key, family in families.items()}
        return [DocumentWrite(FAMILY_KIND, msgspec.json.encode(key).decode(), body) for key, body in bodies.items()]

    def erase_traces(self, trace_ids: Sequence[str]) -> None:
        """Remove `trace_ids` from the alert examples and open sessions inside the compressed state."""
        erased_ids = set(trace_ids)
        self._documents.write_documents(
            DocumentWrite(FAMILY_KIND, row.key, encode_family(erased_state))
            for row, erased_state in self._find_references(erased_ids, "documents FINAL")
        )
        # The rows that still match are all superseded versions.
        if row_hashes := [row.row_hash for row, _ in self._find_references(erased_ids, "documents")]:
            condition = f"kind = {{kind:String}} AND {_ROW_HASH_SQL} IN {{row_hashes:Array(UInt64)}}"
            delete_rows(self._database, "documents", condition, kind=FAMILY_KIND, row_hashes=row_hashes)
        super().erase_traces(trace_ids)  # A key contains a trace id if a sender named a family after one.

    def count_encoded_references(self, trace_ids: Sequence[str]) -> int:
        return len(self._find_references(set(trace_ids), "documents")) if trace_ids else 0

    def _find_references(self, trace_ids: Set[str], source: str) -> list[tuple[_FamilyRow, Any]]:
        """Return the rows of `source` whose state contains one of `trace_ids`, each with its state without them."""
        sql = (
            f"SELECT key, body, {_ROW_HASH_SQL} AS row_hash FROM {source} WHERE kind = {{kind:String}} AND deleted = 0"
        )
        references = []
        for row in self._database.query_rows(_FamilyRow, sql, kind=FAMILY_KIND):
            if contains_trace_id(row.key, trace_ids):
                continue  # The text search finds this row, and deletes it entirely.
            state = msgspec.msgpack.decode(zlib.decompress(msgspec.json.decode(row.body, type=bytes)))
            erased_state = remove_trace_ids(state, trace_ids)
            if erased_state != state:
                references.append((row, erased_state))
        return references
