"""Erasure: deletes every row that contains or references the given traces."""

from collections.abc import Sequence

from tracesieve.store import Store
from tracesieve.store.deletion import delete_traces, split_into_chunks
from tracesieve.store.queries.extents import clear_extents
from tracesieve.store.repositories.base import REFERENCES_TRACES_SQL
from tracesieve.store.repositories.erasures import JOURNAL_KIND, TOMBSTONE_SQL

TRACE_TABLES = ("records", "runs")


def find_traces_by_tombstones(store: Store, tombstones: Sequence[str]) -> list[str]:
    """Return the ids of the stored traces that have one of `tombstones`."""
    trace_ids: set[str] = set()
    for table in TRACE_TABLES:
        sql = f"SELECT DISTINCT trace_id FROM {table} WHERE {TOMBSTONE_SQL} IN {{tombstones:Array(String)}}"
        for chunk in split_into_chunks(tombstones):
            trace_ids.update(row["trace_id"] for row in store.database.query_rows(dict, sql, tombstones=chunk))
    return sorted(trace_ids)


def count_other_session_traces(store: Store, trace_ids: Sequence[str]) -> dict[str, int]:
    """Return the number of other traces in each session of `trace_ids` that has any."""
    other_ids_by_session: dict[str, set[str]] = {}
    for chunk in split_into_chunks(trace_ids):
        rows = store.database.query_rows(
            dict,
            """SELECT session_id, groupArray(trace_id) AS trace_ids FROM runs FINAL
            WHERE session_id != '' AND session_id IN (
                SELECT session_id FROM runs FINAL WHERE trace_id IN {ids:Array(String)})
            GROUP BY session_id""",
            ids=chunk,
        )
        other_ids_by_session |= {row["session_id"]: set(row["trace_ids"]).difference(trace_ids) for row in rows}
    return {session_id: len(other_ids) for session_id, other_ids in other_ids_by_session.items() if other_ids}


def count_rows(store: Store, trace_ids: Sequence[str]) -> dict[str, int]:
    """Count the rows that belong to or reference `trace_ids` by table, including superseded rows that still exist."""
    row_counts = dict.fromkeys(TRACE_TABLES, 0)
    for table in TRACE_TABLES:
        sql = f"SELECT count() AS row_count FROM {table} WHERE trace_id IN {{ids:Array(String)}}"
        for chunk in split_into_chunks(trace_ids):
            row_counts[table] += store.database.query_rows(dict, sql, ids=chunk)[0]["row_count"]
    row_counts["documents"] = _count_document_rows(store, trace_ids)
    return row_counts


def erase_traces(store: Store, trace_ids: Sequence[str]) -> None:
    """Delete `trace_ids` from every table.

    The caller must stop the background jobs first and rebuild them afterwards. Otherwise a job could write back an id
    that it has in memory.
    """
    for repository in store.erasable_repositories:
        repository.erase_traces(trace_ids)
    delete_traces(store.database, "runs", trace_ids)
    delete_traces(store.database, "records", trace_ids)
    clear_extents(store.database)


def _count_document_rows(store: Store, trace_ids: Sequence[str]) -> int:
    # Search every kind, so that a repository that is missing from `erasable_repositories` shows up as remaining rows.
    sql = f"SELECT kind, key, written_ns FROM documents WHERE kind != '{JOURNAL_KIND}' AND {REFERENCES_TRACES_SQL}"
    plain_text_rows = {
        (row["kind"], row["key"], row["written_ns"])
        for chunk in split_into_chunks(trace_ids)
        for row in store.database.query_rows(dict, sql, trace_ids=chunk)
    }
    encoded_count = sum(repository.count_encoded_references(trace_ids) for repository in store.erasable_repositories)
    return len(plain_text_rows) + encoded_count
