"""The base classes of the repositories, and the removal of trace ids from their documents."""

import re
from collections.abc import Sequence, Set
from typing import Any, ClassVar

import msgspec

from tracesieve.schemas.span import INVALID_TRACE_ID
from tracesieve.store.connection.base import Database
from tracesieve.store.deletion import delete_rows, split_into_chunks
from tracesieve.store.documents import DocumentTable, DocumentWrite

TRACE_ID_PATTERN = re.compile(r"[0-9a-f]{32}")
REFERENCES_TRACES_SQL = "hasAny(extractAll(key || ' ' || body, '[0-9a-f]{32}'), {trace_ids:Array(String)})"


class Repository:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._documents = DocumentTable(database)


class ErasableRepository(Repository):
    """A repository whose documents can contain trace ids. It must be listed in `Store.erasable_repositories`.

    This implementation handles plain JSON bodies. A repository that encodes its bodies overrides both methods.
    """

    erasable_kinds: ClassVar[tuple[str, ...]]

    def erase_traces(self, trace_ids: Sequence[str]) -> None:
        """Remove `trace_ids` from the current documents, and delete from disk every row version that contains one."""
        condition = f"kind IN {{kinds:Array(String)}} AND {REFERENCES_TRACES_SQL}"
        erased_ids = set(trace_ids)
        for chunk in split_into_chunks(trace_ids):
            parameters = {"kinds": list(self.erasable_kinds), "trace_ids": chunk}
            sql = f"SELECT kind, key, body FROM documents FINAL WHERE {condition}"
            rows = self._database.query_rows(dict, sql, **parameters)
            self._documents.write_documents(self.prepare_erasure(row, erased_ids) for row in rows)
            self.delete_matching_rows(condition, **parameters)

    def delete_matching_rows(self, condition: str, /, **parameters: Any) -> None:
        """Delete from disk the row versions that match the SQL `condition`."""
        # A mutation is expensive, so run it only if a row matches.
        if self._database.query_rows(dict, f"SELECT 1 FROM documents WHERE {condition} LIMIT 1", **parameters):
            delete_rows(self._database, "documents", condition, **parameters)

    def prepare_erasure(self, row: dict[str, str], trace_ids: Set[str]) -> DocumentWrite:
        """Return the write that replaces a document, given as `kind`, `key` and `body`, that contains `trace_ids`."""
        body = msgspec.json.decode(row["body"])
        if contains_trace_id(row["key"], trace_ids) or _belongs_to_traces(body, trace_ids):
            return DocumentWrite(row["kind"], row["key"], None)
        return DocumentWrite(row["kind"], row["key"], remove_trace_ids(body, trace_ids))

    def count_encoded_references(self, trace_ids: Sequence[str]) -> int:
        """Count the row versions that contain one of `trace_ids` in a form that a text search cannot find."""
        return 0


def contains_trace_id(text: str, trace_ids: Set[str]) -> bool:
    return not trace_ids.isdisjoint(TRACE_ID_PATTERN.findall(text))


def remove_trace_ids(value: Any, trace_ids: Set[str]) -> Any:
    """Return a copy of a decoded JSON or MessagePack value without `trace_ids`.

    List items that belong to one of the traces are dropped, as are mapping entries keyed by one. Any other occurrence
    is replaced with `INVALID_TRACE_ID`.
    """
    if isinstance(value, list):
        return [remove_trace_ids(item, trace_ids) for item in value if not _belongs_to_traces(item, trace_ids)]
    if isinstance(value, tuple):  # A composite MessagePack key, whose length must not change.
        return tuple(remove_trace_ids(item, trace_ids) for item in value)
    if isinstance(value, dict):
        return {
            remove_trace_ids(key, trace_ids): remove_trace_ids(item, trace_ids)
            for key, item in value.items()
            if key not in trace_ids
        }
    if isinstance(value, str):
        return TRACE_ID_PATTERN.sub(lambda match: INVALID_TRACE_ID if match[0] in trace_ids else match[0], value)
    return value


def _belongs_to_traces(value: Any, trace_ids: Set[str]) -> bool:
    trace_id = value.get("trace_id") if isinstance(value, dict) else value
    return isinstance(trace_id, str) and trace_id in trace_ids
