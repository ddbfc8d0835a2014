"""The `documents` table: small JSON values by kind and key. Code outside the store uses the typed repositories."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec
from cachetools import LRUCache

from tracesieve.common.json_encoding import encode_json_text
from tracesieve.store.connection.base import FIRST_SHARD_SETTINGS_SQL, Database
from tracesieve.store.deletion import split_into_chunks

BodyT = TypeVar("BodyT")

MAX_CACHED_BYTES = 2 << 20
_ROW_OVERHEAD_BYTES = 200


class DocumentWrite(NamedTuple):
    """A pending write. `body` is any value that msgspec can encode as JSON, or None to delete the document."""

    kind: str
    key: str
    body: Any


class _DocumentRow(msgspec.Struct):
    key: str
    body: str
    written_ns: int


class _Listing(NamedTuple):
    revision: int
    rows: list[_DocumentRow]

    def estimate_size_bytes(self) -> int:
        return sum([len(row.body) for row in self.rows]) + _ROW_OVERHEAD_BYTES * (len(self.rows) + 1)


class DocumentTable:
    """Untyped access to the `documents` table."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._listings = LRUCache[tuple[str, str], _Listing](MAX_CACHED_BYTES, _Listing.estimate_size_bytes)
        self._listings_lock = threading.Lock()

    def get_revision(self, kind: str) -> int | None:
        """Return a number that changes whenever a document of `kind` does, or None if changes cannot be tracked."""
        return self._database.get_revision("documents", _build_revision_key(kind))

    def put_document(self, kind: str, key: str, body: Any) -> None:
        """Write one document, or delete it if `body` is None."""
        self.write_documents([DocumentWrite(kind, key, body)])

    def write_documents(self, writes: Iterable[DocumentWrite]) -> None:
        """Apply all of `writes` atomically."""
        # No reader follows this table by time, so the timestamp does not need to be reserved.
        now_ns = self._database.get_time_ns()
        rows = [
            {
                "kind": kind,
                "key": key,
                "written_ns": now_ns,
                "deleted": int(body is None),
                "body": encode_json_text(body),
            }
            for kind, key, body in writes
        ]
        self._database.insert_rows("documents", rows, {_build_revision_key(str(row["kind"])) for row in rows})

    def get_document(self, kind: str, key: str, body_type: type[BodyT]) -> BodyT | None:
        return _decode_rows(self._query_rows(kind, "key = {key:String}", key=key), body_type).get(key)

    def get_documents(self, kind: str, keys: Sequence[str], body_type: type[BodyT]) -> dict[str, BodyT]:
        """Return the document for each of `keys` that exists."""
        documents: dict[str, BodyT] = {}
        for chunk in split_into_chunks(keys):
            documents |= _decode_rows(self._query_rows(kind, "key IN {keys:Array(String)}", keys=chunk), body_type)
        return documents

    def list_documents(self, kind: str, body_type: type[BodyT], prefix: str = "") -> dict[str, BodyT]:
        """Return the documents whose key starts with `prefix`, ordered by key.

        Jobs poll this and pages call it several times, so the rows are cached until a document of `kind` changes.
        """
        revision = self.get_revision(kind)
        with self._listings_lock:
            listing = self._listings.get((kind, prefix))
        if listing and listing.revision == revision:
            return _decode_rows(listing.rows, body_type)
        rows = self._query_rows(kind, "startsWith(key, {prefix:String})", prefix=prefix)
        if revision is not None:
            with self._listings_lock, suppress(ValueError):  # A listing can be larger than the cache.
                self._listings[kind, prefix] = _Listing(revision, rows)
        return _decode_rows(rows, body_type)

    def _query_rows(self, kind: str, condition: str, **parameters: Any) -> list[_DocumentRow]:
        sql = f"""SELECT key, body, written_ns FROM documents FINAL WHERE kind = {{kind:String}} AND {condition}
            ORDER BY key {FIRST_SHARD_SETTINGS_SQL}"""
        rows = self._database.query_rows(_DocumentRow, sql, kind=kind, **parameters)
        # An update must supersede the version that was read, even if a process with a later clock wrote it.
        self._database.clock.step_to(max((row.written_ns for row in rows), default=0) + 1)
        return rows


def _build_revision_key(kind: str) -> str:
    return f"documents/{kind}"


def _decode_rows(rows: list[_DocumentRow], body_type: type[BodyT]) -> dict[str, BodyT]:
    return {row.key: msgspec.json.decode(row.body, type=body_type) for row in rows}
