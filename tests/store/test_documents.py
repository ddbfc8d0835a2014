from unittest.mock import patch

import pytest

from tracesieve.store.deletion import delete_rows
from tracesieve.store.documents import MAX_CACHED_BYTES, DocumentTable


@pytest.fixture
def documents(store):
    """A table with one note, whose listing is cached."""
    documents = DocumentTable(store.database)
    documents.put_document("note", "first", ["a"])
    documents.list_documents("note", list)
    return documents


def test_list_documents_other_kind_written_runs_no_query(store, documents):
    documents.put_document("checkpoint", "scoring", 1)
    with patch.object(store.database, "query_rows", side_effect=AssertionError):
        documents.list_documents("note", list)["first"].append("changed by the caller")
        assert documents.list_documents("note", list) == {"first": ["a"]}


def test_list_documents_returns_write_of_another_instance(store, documents):
    DocumentTable(store.database).put_document("note", "second", ["b"])
    assert documents.list_documents("note", list) == {"first": ["a"], "second": ["b"]}


def test_list_documents_omits_rows_deleted_by_mutation(store, documents):
    delete_rows(store.database, "documents", "kind = 'note'")
    assert documents.list_documents("note", list) == {}


def test_list_documents_larger_than_cache_returns_all(documents):
    documents.put_document("note", "large", ["x" * MAX_CACHED_BYTES])
    assert list(documents.list_documents("note", list)) == ["first", "large"]
