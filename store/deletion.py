"""Deletion of rows from the tables and from disk."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from tracesieve.common.batches import split_into_batches
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.store.connection.base import AccessDeniedError, Database

MAX_IDS_PER_STATEMENT = 5000
REWRITE_SPACE_FACTOR = 1.2  # ClickHouse reserves 1.1 times the size of the part.
MIN_FREE_BYTES = 4 << 20
POLL_INTERVAL_SECONDS = 0.25
# How long an idle server keeps an inactive part, given `SERVER_TUNING_SETTINGS`.
MAX_INACTIVE_PART_SECONDS = 12


def split_into_chunks(ids: Sequence[str]) -> Iterator[list[str]]:
    """Yield lists of at most `MAX_IDS_PER_STATEMENT` ids."""
    return split_into_batches(ids, MAX_IDS_PER_STATEMENT)


def check_space_for_deletion(database: Database) -> None:
    """Raise `StoreUnavailableError` if an embedded store has no room to rewrite a part. It would wait indefinitely."""
    if database.is_shared:  # A request to a server has a timeout.
        return
    sql = """SELECT (SELECT min(free_space) FROM system.disks) AS free_bytes, max(bytes_on_disk) AS part_bytes
        FROM system.parts WHERE active AND database = currentDatabase()"""
    row = database.query_rows(dict, sql)[0]
    required_bytes = int(row["part_bytes"] * REWRITE_SPACE_FACTOR) + MIN_FREE_BYTES
    if row["free_bytes"] < required_bytes:
        raise StoreUnavailableError(
            f"deleting rows needs {required_bytes >> 20} MiB of disk space, and {row['free_bytes'] >> 20} MiB is free"
        )


def delete_rows(database: Database, table: str, condition: str, /, **parameters: Any) -> None:
    """Rewrite the parts that contain matching rows, on every replica. A lightweight DELETE would only mask the rows.

    ClickHouse saves `condition` and `parameters` in a mutation file, so they must never contain personal data.
    """
    check_space_for_deletion(database)
    sql = f"ALTER TABLE {database.get_local_table_name(table)} DELETE WHERE {condition} SETTINGS mutations_sync = 2"
    database.execute_command(sql, **parameters)


def delete_traces(database: Database, table: str, trace_ids: Sequence[str]) -> None:
    for chunk in split_into_chunks(trace_ids):
        delete_rows(database, table, "trace_id IN {ids:Array(String)}", ids=chunk)


def mask_traces(database: Database, table: str, trace_ids: Sequence[str], condition: str = "1") -> None:
    """Run a lightweight DELETE on the rows of `trace_ids` that match `condition`.

    This is much cheaper than `delete_traces`, but the rows stay on disk until `purge_masked_rows` is called.
    """
    local_table = database.get_local_table_name(table)
    for chunk in split_into_chunks(trace_ids):
        sql = f"DELETE FROM {local_table} WHERE trace_id IN {{ids:Array(String)}} AND {condition}"
        database.execute_command(sql, ids=chunk)


def purge_masked_rows(database: Database, table: str) -> None:
    """Start rewriting the parts that contain masked rows."""
    database.execute_command(f"ALTER TABLE {database.get_local_table_name(table)} APPLY DELETED MASK")


def wait_for_part_removal(database: Database, timeout_seconds: float) -> int | None:
    """Wait until the parts that are inactive now have been removed from disk.

    Returns:
        The number that remain, or None if the ClickHouse user may not list parts.
    """
    deadline = time.monotonic() + timeout_seconds
    try:
        remaining_parts = _list_inactive_parts(database)
    except AccessDeniedError:
        time.sleep(MAX_INACTIVE_PART_SECONDS)
        return None
    while remaining_parts and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL_SECONDS)
        remaining_parts &= _list_inactive_parts(database)
    return len(remaining_parts)


def _list_inactive_parts(database: Database) -> set[str]:
    # Selecting `_state` makes ClickHouse also list the parts that it is deleting.
    sql = "SELECT hostName() || path AS part, _state FROM system.parts WHERE database = {name:String} AND NOT active"
    return {row["part"] for row in database.query_rows(dict, database.wrap_for_all_nodes(sql), name=database.name)}
