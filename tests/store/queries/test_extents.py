import pytest

from tracesieve.schemas.summary import TraceSummary
from tracesieve.store.deletion import delete_traces
from tracesieve.store.erasure import erase_traces
from tracesieve.store.queries import extents
from tracesieve.store.runs import SummaryUpdate

SQL = extents.build_extent_sql(["version"])


@pytest.fixture(autouse=True)
def update_incrementally(monkeypatch):
    monkeypatch.setattr(extents, "MIN_ROWS_TO_UPDATE_INCREMENTALLY", 0)


def add_run(store, version, start_ns):
    store.runs.put_summaries([SummaryUpdate(TraceSummary(f"{start_ns:032x}", start_ns, version=version))])


def read_extents(store):
    rows = extents.list_extents(store.database, SQL)
    return {row.key[0]: (row.row_count, row.first_ns, row.last_ns) for row in rows}


def test_list_extents_new_rows_are_merged_once(store):
    for version, start_ns in (("1", 5), ("1", 3), ("2", 7), ("1", 9)):
        add_run(store, version, start_ns)
        read_extents(store)
    assert read_extents(store) == {"1": (3, 3, 9), "2": (1, 7, 7)}


def test_list_extents_after_erasure_omits_erased_rows(store):
    add_run(store, "1", 1)
    add_run(store, "2", 2)
    read_extents(store)
    erase_traces(store, [f"{1:032x}"])
    assert read_extents(store) == {"2": (1, 2, 2)}


def test_list_extents_after_erasure_by_another_process_omits_erased_rows(store, monkeypatch):
    monkeypatch.setattr(store.database, "is_shared", True)
    monkeypatch.setattr(store.database, "get_revision", lambda *tables: None)
    add_run(store, "1", 1)
    add_run(store, "2", 2)
    store.erasures.begin_erasure([f"{1:032x}"])
    read_extents(store)
    delete_traces(store.database, "runs", [f"{1:032x}"])
    store.erasures.delete_journal_entries(store.erasures.list_journal_entries())
    assert read_extents(store) == {"2": (1, 2, 2)}


def test_refresh_extents_drops_deleted_rows(store, monkeypatch):
    add_run(store, "1", 1)
    add_run(store, "2", 2)
    read_extents(store)
    delete_traces(store.database, "runs", [f"{1:032x}"])
    monkeypatch.setattr(extents, "REFRESH_SECONDS", 0)
    extents.refresh_extents(store.database)
    assert read_extents(store) == {"2": (1, 2, 2)}
