"""Writes a backup in pages of bounded size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tracesieve.store import Store
from tracesieve.store.backup.file_format import (
    MAX_PAGE_BYTES,
    TABLES,
    BackupFooter,
    BackupHeader,
    BackupPage,
    encode_section,
)
from tracesieve.store.connection.base import Database
from tracesieve.store.repositories.erasures import TOMBSTONE_KIND
from tracesieve.store.schema import MIGRATIONS

KEYS_PER_QUERY = 20_000
# The estimated size of the JSON of a row's other columns.
ROW_OVERHEAD_BYTES = 150
# These keep ClickHouse from holding many bodies in memory at once.
_SETTINGS_SQL = """SETTINGS max_threads = 1, max_block_size = 512, preferred_block_size_bytes = 1000000,
    query_plan_execute_functions_after_sorting = 0"""


@dataclass(frozen=True)
class _TableScan:
    """Reads the rows of `table` that match `condition`, in the order of its primary key.

    Attributes:
        key_types: The type of each column of the primary key. Rows with equal keys share a page.
        size_sql: The size of a row's large columns.
        is_final: Whether to omit superseded rows.
    """

    table: str
    key_types: dict[str, str]
    size_sql: str = "length(body)"
    condition: str = "1"
    is_final: bool = False

    def read_pages(self, database: Database) -> Iterator[bytes]:
        """Yield the rows as JSON Lines, about `MAX_PAGE_BYTES` at a time."""
        source = f"{self.table} FINAL" if self.is_final else self.table
        previous_key: Sequence[Any] = ()
        for last_key in self._find_page_boundaries(database):
            where, parameters = self._build_range(previous_key, last_key)
            yield database.query_json_lines(f"SELECT * FROM {source} WHERE {where} {_SETTINGS_SQL}", **parameters)
            previous_key = last_key

    def _find_page_boundaries(self, database: Database) -> Iterator[Sequence[Any]]:
        """Yield the last key of each page."""
        columns = ", ".join(self.key_types)
        last_key: Sequence[Any] = ()
        while True:
            where, parameters = self._build_range(last_key, ())
            sql = f"""SELECT {columns}, {self.size_sql} AS byte_count FROM {self.table} WHERE {where}
                ORDER BY {columns} LIMIT {KEYS_PER_QUERY} {_SETTINGS_SQL}"""
            rows = database.query_rows(dict, sql, **parameters)
            page_bytes = 0
            for row in rows:
                page_bytes += row["byte_count"] + ROW_OVERHEAD_BYTES
                if page_bytes >= MAX_PAGE_BYTES or row is rows[-1]:
                    last_key, page_bytes = [row[column] for column in self.key_types], 0
                    yield last_key
            if len(rows) < KEYS_PER_QUERY:
                return

    def _build_range(self, after_key: Sequence[Any], last_key: Sequence[Any]) -> tuple[str, dict[str, Any]]:
        """Return the condition for keys in `(after_key, last_key]`, and its parameters. An empty key is no bound."""
        conditions, parameters = [self.condition], {}
        for name, key, operator in (("after", after_key, ">"), ("last", last_key, "<")):
            if not key:
                continue
            # The primary index does not support a comparison of tuples, so compare column by column.
            condition = "0" if name == "after" else "1"
            for (column, column_type), value in reversed(list(zip(self.key_types.items(), key, strict=True))):
                placeholder = f"{{{name}_{column}:{column_type}}}"
                condition = f"({column} {operator} {placeholder} OR ({column} = {placeholder} AND {condition}))"
                parameters[f"{name}_{column}"] = value
            conditions.append(condition)
        return " AND ".join(conditions), parameters


_DOCUMENT_KEY = {"kind": "String", "key": "String"}
_RUN_KEY = {"start_ns": "UInt64", "trace_id": "String"}
_RUN_SIZE_SQL = "length(body) + length(words) + 600"


def write_backup(store: Store, key_id: str, problems: Sequence[str] = ()) -> Iterator[bytes]:
    """Yield the backup file in chunks.

    Tables are read from the most derived to the least derived, so the backup of a live store is consistent.

    Args:
        store: The store to back up.
        key_id: The id of the pseudonym key that the store was written with.
        problems: The damage that the store is known to have.
    """
    started_ns = store.database.get_watermark_ns()
    scored_until_ns = store.checkpoints.open_scoring_checkpoint().read_global_position_ns()
    scans = [
        _TableScan("documents", _DOCUMENT_KEY, is_final=True),
        _TableScan("runs", _RUN_KEY, _RUN_SIZE_SQL, is_final=True),
        # The first pass can miss a summary whose `start_ns` changes while it is running.
        _TableScan("runs", _RUN_KEY, _RUN_SIZE_SQL, f"scored_ns >= {started_ns}"),
        _TableScan("records", {"trace_id": "String", "kind": "String", "id": "String"}),
        _build_tombstone_scan(),  # An erasure may have run during the backup.
    ]
    return _encode_backup(store.database, BackupHeader(len(MIGRATIONS), key_id, scored_until_ns, list(problems)), scans)


def write_tombstone_backup(store: Store, key_id: str) -> Iterator[bytes]:
    """Yield a backup file that contains only the tombstones of the erased traces."""
    header = BackupHeader(len(MIGRATIONS), key_id, 0, is_erasures_only=True)
    return _encode_backup(store.database, header, [_build_tombstone_scan()])


def _build_tombstone_scan() -> _TableScan:
    return _TableScan("documents", _DOCUMENT_KEY, condition=f"kind = '{TOMBSTONE_KIND}'", is_final=True)


def _encode_backup(database: Database, header: BackupHeader, scans: Iterable[_TableScan]) -> Iterator[bytes]:
    yield encode_section(header)
    row_counts = dict.fromkeys(TABLES, 0)
    for scan in scans:
        for json_lines in filter(None, scan.read_pages(database)):
            row_count = json_lines.count(b"\n")
            row_counts[scan.table] += row_count
            yield encode_section(BackupPage(scan.table, row_count), json_lines)
    yield encode_section(BackupFooter(row_counts))
