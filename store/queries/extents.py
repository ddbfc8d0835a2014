"""Run counts and time ranges over all stored runs, which a large store updates incrementally.

Pages need every version, issue and filter value, and scanning for those would take most of their response time.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tracesieve.store.connection.base import Database
from tracesieve.store.repositories.erasures import read_erasure_revision

MIN_ROWS_TO_UPDATE_INCREMENTALLY = 20_000
MAX_STALE_SECONDS = 60
# Only a full scan notices deleted and amended rows. `refresh_extents` makes one before a request would have to.
REFRESH_SECONDS = 600
MAX_AGE_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Extent:
    """The rows that have the values `key`: their number, and their first and last start time.

    A replaced row counts until it is merged, so `row_count` serves only to rank keys.
    """

    key: tuple[str, ...]
    row_count: int
    first_ns: int
    last_ns: int


class _CacheEntry(NamedTuple):
    extents: dict[tuple[str, ...], Extent]
    revision: int | None
    watermark_ns: int
    is_incremental: bool
    scan_revision: int | None
    scan_time: float
    erasure_revision: tuple[int, int] | None
    read_time: float = 0.0


_caches: WeakKeyDictionary[Database, dict[str, _CacheEntry]] = WeakKeyDictionary()


def build_extent_sql(keys_sql: Sequence[str], condition: str = "1", limit: int = 100_000) -> str:
    """Return a query for `list_extents`. Several can be joined by UNION ALL.

    Args:
        keys_sql: The string expressions to group by.
        condition: Selects the rows.
        limit: The maximum number of groups. The largest are kept.
    """
    names = ", ".join(f"key{index}" for index in range(len(keys_sql)))
    columns = ", ".join(f"{sql} AS key{index}" for index, sql in enumerate(keys_sql))
    return f"""SELECT * FROM (
        SELECT [{names}]::Array(String) AS key, count() AS row_count,
            min(start_ns) AS first_ns, max(start_ns) AS last_ns
        FROM (SELECT {columns}, start_ns FROM runs WHERE scored_ns >= {{since:UInt64}} AND {condition})
        GROUP BY {names} ORDER BY row_count DESC LIMIT {limit:d})"""


def list_extents(database: Database, sql: str, *, allow_stale: bool = False) -> list[Extent]:
    """Return the groups of `sql`, a query from `build_extent_sql`, in no particular order.

    With `allow_stale`, a large store's result may omit the rows of the last `MAX_STALE_SECONDS`.
    """
    cache = _caches.setdefault(database, {})
    entry = cache.get(sql)
    if entry and entry.erasure_revision and entry.erasure_revision != read_erasure_revision(database):
        entry = None  # Another process has erased runs.
    is_recent = entry and entry.is_incremental and time.monotonic() - entry.read_time < MAX_STALE_SECONDS
    if entry is None or (_has_changed(database, entry.revision) and not (allow_stale and is_recent)):
        is_usable = entry and entry.is_incremental and time.monotonic() - entry.scan_time < MAX_AGE_SECONDS
        entry = cache[sql] = _read_new_rows(database, sql, entry) if entry and is_usable else _scan_table(database, sql)
    return list(entry.extents.values())


def refresh_extents(database: Database) -> None:
    """Repeat the full scan of each query that has been updated incrementally for `REFRESH_SECONDS`."""
    cache = _caches.get(database, {})
    for sql, entry in list(cache.items()):
        is_due = entry.is_incremental and time.monotonic() - entry.scan_time >= REFRESH_SECONDS
        if is_due and _has_changed(database, entry.scan_revision):
            cache[sql] = _scan_table(database, sql)
        elif is_due:
            cache[sql] = entry._replace(scan_time=time.monotonic())


def clear_extents(database: Database) -> None:
    """Make the next read of each query a full scan, so that it omits the rows that were just deleted."""
    _caches.pop(database, None)


def _has_changed(database: Database, revision: int | None) -> bool:
    return revision is None or revision != database.get_revision("runs")


def _scan_table(database: Database, sql: str) -> _CacheEntry:
    revision = database.get_revision("runs")
    (row,) = database.query_rows(dict, "SELECT count() AS row_count FROM runs")
    is_incremental = row["row_count"] >= MIN_ROWS_TO_UPDATE_INCREMENTALLY
    erasure_revision = read_erasure_revision(database) if is_incremental and database.is_shared else None
    entry = _CacheEntry({}, revision, 0, is_incremental, revision, time.monotonic(), erasure_revision)
    return _read_new_rows(database, sql, entry)


def _read_new_rows(database: Database, sql: str, entry: _CacheEntry) -> _CacheEntry:
    revision = database.get_revision("runs")
    watermark_ns = database.get_watermark_ns() if entry.is_incremental else 0
    extents = dict(entry.extents)
    for new in database.query_rows(Extent, sql, since=entry.watermark_ns):
        old = extents.get(new.key) or Extent(new.key, 0, new.first_ns, new.last_ns)
        extents[new.key] = Extent(
            new.key, old.row_count + new.row_count, min(old.first_ns, new.first_ns), max(old.last_ns, new.last_ns)
        )
    return entry._replace(extents=extents, revision=revision, watermark_ns=watermark_ns, read_time=time.monotonic())
