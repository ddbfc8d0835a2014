"""A server whose data files were damaged while it was stopped. The tests are successive stages, and run in order."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server

NAMES = ("truncated", "deleted", "intact")
BACKUP_PATH = "/api/v1/admin/backup"


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    """Each trace is in a part of its own. One part's `data.bin` is truncated, and another's directory is deleted."""
    with run_server(tmp_path_factory.mktemp("integrity"), {"redaction": {"enabled": False}}) as server:
        for name in NAMES:
            server.send(build_export_request(build_agent_spans(make_hex_id(name))))
        stats, backup = server.wait_until_scored(), server.http.get(BACKUP_PATH).content
        server.stop()
        (parts,) = server.query_store("SELECT path FROM system.parts WHERE table = 'records' ORDER BY min_block_number")
        data_file = Path(parts[0]["path"], "data.bin")
        data_file.write_bytes(data_file.read_bytes()[:100])
        shutil.rmtree(parts[1]["path"])
        yield SimpleNamespace(server=server.start(), stats=stats, backup=backup)


def test_start_damaged_store_logs_error(damaged):
    assert "ERROR" in next(line for line in damaged.server.log.splitlines() if "could not be loaded" in line)


def test_stats_damaged_store_counts_only_readable_traces(damaged):
    stats = damaged.server.get("/api/v1/stats")
    assert (stats["traces"], stats["scored"], stats["spans"]) == (1, 1, damaged.stats["spans"] // 3)
    assert stats["problems"]


@pytest.mark.parametrize("path", ["/", "/traces", "/review"])
def test_page_damaged_store_shows_banner(damaged, path):
    assert "The store is incomplete" in damaged.server.http.get(path).text


def test_store_check_damaged_store_counts_lost_traces(damaged):
    assert "traces with no spans: 2" in damaged.server.http.get("/api/v1/admin/store").json()["detail"]


def test_backup_damaged_store_is_refused(damaged):
    process = damaged.server.run_cli("backup", "store.jsonl.gz")
    assert process.returncode == 2
    assert "--allow-incomplete" in process.stderr
    assert damaged.server.http.get(BACKUP_PATH, params={"allow_incomplete": True}).is_success


def test_repair_damaged_store_removes_lost_traces(damaged):
    server = damaged.server
    assert server.run_cli("repair", "--yes").returncode == 0
    assert [trace["trace_id"] for trace in server.get("/api/v1/traces")["traces"]] == [make_hex_id("intact")]
    assert "The store is incomplete" not in server.http.get("/").text
    assert "takes writes" in server.get("/api/v1/admin/store")["found"]


def test_restore_after_repair_recovers_lost_traces(damaged):
    assert damaged.server.http.post("/api/v1/admin/restore", content=damaged.backup, params={"merge": True}).is_success
    assert damaged.server.wait_until_scored() == damaged.stats


def test_store_check_overwritten_bytes_fail_checksum(damaged):
    for directory, _, _ in os.walk(damaged.server.data_dir / "clickhouse"):
        with suppress(FileNotFoundError):  # The directory is not a part, or the running server has removed it.
            if b"trace_id" in Path(directory, "columns.txt").read_bytes():
                data_file = Path(directory, "data.bin")
                content = data_file.read_bytes()
                data_file.write_bytes(content[:-8] + bytes(255 - byte for byte in content[-8:]))
    assert "failed the checksum test" in damaged.server.http.get("/api/v1/admin/store").json()["detail"]
