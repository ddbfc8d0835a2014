import pytest

from tests.support.otlp import make_hex_id
from tracesieve.store import recent_records
from tracesieve.store.deletion import delete_rows
from tracesieve.store.records import Record


@pytest.fixture
def read_ids(store, monkeypatch):
    """Returns the sorted record ids of a trace, and whether reading them needed a query."""
    queries = []
    query_json_lines = store.database.query_json_lines
    monkeypatch.setattr(
        store.database,
        "query_json_lines",
        lambda *args, **values: queries.append(args) or query_json_lines(*args, **values),
    )

    def read(trace_id, since_ns):
        queries.clear()
        records = store.records.read_records({trace_id: since_ns})
        return sorted(record.id for record in records), bool(queries)

    store.records.read_records({})  # Synchronizes the cache with the changes of earlier tests.
    return read


def commit_text(store, trace_id, text_id):
    record = Record(trace_id, "text", text_id, "x" * 1000)
    store.records.add_records([record, Record(make_hex_id(f"other than {trace_id}"), "text", "other")])
    return record.received_ns


def test_read_records_recent_commits_need_no_query(store, read_ids, trace_id):
    since_ns = commit_text(store, trace_id, "a")
    commit_text(store, trace_id, "b")
    assert read_ids(trace_id, since_ns) == (["a", "b"], False)


def test_read_records_partly_evicted_trace_is_read_whole(store, read_ids, trace_id, monkeypatch):
    monkeypatch.setattr(recent_records, "MAX_CACHED_BYTES", 2000)
    since_ns = commit_text(store, trace_id, "a")
    commit_text(store, trace_id, "b")
    assert read_ids(trace_id, since_ns) == (["a", "b"], True)


def test_read_records_after_deletion_omits_deleted_rows(store, read_ids, trace_id):
    since_ns = commit_text(store, trace_id, "a")
    delete_rows(store.database, "records", "trace_id = {trace_id:String}", trace_id=trace_id)
    commit_text(store, trace_id, "b")
    assert read_ids(trace_id, since_ns) == (["b"], True)
    assert read_ids(trace_id, since_ns) == (["b"], True)


def test_read_records_during_insert_includes_its_visible_rows(store, read_ids, trace_id, monkeypatch):
    since_ns = commit_text(store, trace_id, "a")
    results, record_change = [], store.database._record_change

    def read_before_revision_changes(table):
        results.append(read_ids(trace_id, since_ns))
        record_change(table)

    monkeypatch.setattr(store.database, "_record_change", read_before_revision_changes)
    commit_text(store, trace_id, "b")
    assert results == [(["a", "b"], True)]


def test_read_records_as_insert_returns_keeps_the_cache(store, read_ids, trace_id, monkeypatch):
    insert_rows = store.database.insert_rows
    monkeypatch.setattr(store.database, "insert_rows", lambda *args: insert_rows(*args) or read_ids(trace_id, 0))
    since_ns = commit_text(store, trace_id, "a")
    assert read_ids(trace_id, since_ns) == (["a"], False)
