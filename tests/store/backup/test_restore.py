"""Paging, interruption and erasure in backups, without a server."""

import gzip
import io

import msgspec
import pytest

from tests.support.otlp import make_hex_id
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.services.erasure import finish_erasures
from tracesieve.store import erasure
from tracesieve.store.backup import file_format, restore, writer
from tracesieve.store.backup.file_format import BackupFooter, BackupHeader, BackupPage, encode_section
from tracesieve.store.records import Record

TRACE_IDS = [make_hex_id(index) for index in range(3)]
PAGE_BYTES = 10_000


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    for module in (file_format, writer):
        monkeypatch.setattr(module, "MAX_PAGE_BYTES", PAGE_BYTES)
    monkeypatch.setattr(writer, "KEYS_PER_QUERY", 7)


@pytest.fixture
def backup_file(store):
    """A backup of three traces, each larger than a page, which are then removed from `store`."""
    store.records.add_records([Record(key, "text", str(index), "x" * 4000) for key in TRACE_IDS for index in range(5)])
    file = io.BytesIO(b"".join(writer.write_backup(store, "key")))
    erasure.erase_traces(store, TRACE_IDS)
    return file


def restore_file(store, file):
    restore.restore_backup(store, file, file_format.validate_backup(file))
    finish_erasures(store)


def count_records(store):
    rows = store.database.query_rows(dict, "SELECT trace_id, uniqExact(id) AS id_count FROM records GROUP BY trace_id")
    return {row["trace_id"]: row["id_count"] for row in rows}


def test_write_backup_large_trace_is_split_by_bytes(backup_file):
    pages = [chunk.section for chunk in file_format.read_chunks(backup_file) if isinstance(chunk.section, BackupPage)]
    assert max(page.row_count for page in pages) == 3
    assert file_format.validate_backup(backup_file).row_counts["records"] == 15


def test_restore_backup_split_traces_are_complete(store, backup_file):
    restore_file(store, backup_file)
    assert count_records(store) == dict.fromkeys(TRACE_IDS, 5)
    assert store.integrity.list_problems() == []


def test_restore_backup_oversized_page_keeps_latest_version(store):
    versions = [Record(TRACE_IDS[0], "text", "1", body * PAGE_BYTES, False, ns) for body, ns in (("n", 9), ("o", 8))]
    sections = [
        encode_section(BackupHeader(1, "key", 0)),
        encode_section(BackupPage("records", 2), msgspec.json.Encoder().encode_lines(versions)),
        encode_section(BackupFooter({"records": 2})),
    ]
    restore_file(store, io.BytesIO(b"".join(sections)))
    assert store.database.query_rows(dict, "SELECT left(body, 1) AS letter FROM records") == [{"letter": "n"}]


def test_restore_backup_interrupted_is_reported_until_repeated(store, backup_file, monkeypatch):
    def fail_write(records):
        raise StoreUnavailableError("no space left on device")

    with monkeypatch.context() as patch, pytest.raises(StoreUnavailableError):
        patch.setattr(store.records, "add_records", fail_write)
        restore_file(store, backup_file)
    assert "restore has not finished" in store.integrity.list_problems()[0]
    restore_file(store, backup_file)
    assert store.integrity.list_problems() == []


def test_restore_backup_erased_trace_is_skipped(store, backup_file):
    store.erasures.begin_erasure(TRACE_IDS[:1])
    finish_erasures(store)
    restore_file(store, backup_file)
    assert count_records(store).keys() == set(TRACE_IDS[1:])


def test_write_tombstone_backup_omits_trace_ids(store):
    store.erasures.begin_erasure(TRACE_IDS)
    content = b"".join(writer.write_tombstone_backup(store, "key"))
    assert len(file_format.validate_backup(io.BytesIO(content)).tombstones) == len(TRACE_IDS)
    assert not any(trace_id.encode() in gzip.decompress(content) for trace_id in TRACE_IDS)
