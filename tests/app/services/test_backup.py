"""Backing up a server during ingestion, and restoring the backup into another server."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until

CONFIG = {
    "redaction": {"enabled": False},
    "scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}],
    "learning": {"embedding_models": []},  # A topic would change the traces between two reads.
}
KEY_ENV = {"TRACESIEVE_PSEUDONYM_KEY": "a key for these tests only"}
RESTORE_PATH = "/api/v1/admin/restore"
FLAGGED_TRACE_ID = make_hex_id("flagged")


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """A backup that was written while traces were arriving, with what the server held before it started."""
    directory, stop_event, acknowledged_ids = tmp_path_factory.mktemp("source"), Event(), []
    with run_server(directory, CONFIG, env=KEY_ENV) as server, ThreadPoolExecutor() as pool:

        def send_until_stopped():
            for trace_id in map(make_hex_id, range(500)):
                if stop_event.wait(0.05):
                    return
                server.send(build_export_request(build_agent_spans(trace_id)))
                acknowledged_ids.append(trace_id)

        calls = [("update_order", {"id": 1}, "done")]
        server.send(build_export_request(build_agent_spans(FLAGGED_TRACE_ID, '注文\u2028"A-1"\n', calls=calls)))
        alerts = wait_until(lambda: server.get("/api/v1/alerts")["alerts"])
        decision = {"reviewer": "reviewer", "fault": "agent"}
        server.http.post(f"/api/v1/traces/{FLAGGED_TRACE_ID}/decisions", json=decision)
        sender = pool.submit(send_until_stopped)
        wait_until(lambda: len(acknowledged_ids) > 10)
        wait_until(lambda: server.get("/api/v1/traces", reviewed=True)["traces"])
        trace_ids, flagged_trace = list(acknowledged_ids), server.wait_for_trace(FLAGGED_TRACE_ID)
        process = server.run_cli("backup", "store.jsonl.gz")
        stop_event.set()
        sender.result()
        server.http.post("/api/v1/admin/erase", json={"trace_ids": trace_ids[:1]})
        erasures = server.http.get("/api/v1/admin/backup", params={"erasures_only": True}).content
    assert process.returncode == 0, process.stderr
    path = directory / "store.jsonl.gz"
    return SimpleNamespace(
        path=path,
        content=path.read_bytes(),
        trace_ids=trace_ids,
        alerts=alerts,
        flagged_trace=flagged_trace,
        erasures=erasures,
    )


@pytest.fixture(scope="module")
def target_server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("target"), CONFIG, env=KEY_ENV) as server:
        yield server


@pytest.fixture(scope="module")
def restored_server(target_server, backup):
    assert target_server.run_cli("restore", backup.path).returncode == 0
    target_server.wait_until_scored()
    return target_server


def remove_last_line(content):
    return gzip.compress(b"".join(gzip.decompress(content).splitlines(keepends=True)[:-1]))


def insert_after(content, marker, text):
    return gzip.compress(gzip.decompress(content).replace(marker, marker + text, 1))


def test_backup_omits_pseudonym_key(backup):
    assert KEY_ENV["TRACESIEVE_PSEUDONYM_KEY"].encode() not in gzip.decompress(backup.content)


@pytest.mark.parametrize(
    ("corrupt_backup", "expected_message"),
    [
        pytest.param(lambda content: b"", "not a whole", id="empty"),
        pytest.param(lambda content: b"not a backup", "not a whole", id="not gzip"),
        pytest.param(lambda content: content[: len(content) // 2], "not a whole", id="truncated"),
        pytest.param(remove_last_line, "cut short", id="no footer"),
        pytest.param(lambda content: insert_after(content, b'"schema_version":', b"9"), "newer tracesieve", id="newer"),
        pytest.param(lambda content: insert_after(content, b'"key_id":"', b"0"), "pseudonym key", id="other key"),
    ],
)
def test_restore_invalid_backup_writes_nothing(target_server, backup, corrupt_backup, expected_message):
    trace_count = target_server.get("/api/v1/stats")["traces"]
    response = target_server.http.post(RESTORE_PATH, content=corrupt_backup(backup.content))
    assert expected_message in response.json()["detail"]
    assert target_server.get("/api/v1/stats")["traces"] == trace_count


def test_restore_valid_backup_recovers_complete_traces(restored_server, backup):
    stats = restored_server.wait_until_scored()
    assert stats["spans"] == 2 * stats["traces"] + 2
    assert all(restored_server.wait_for_trace(trace_id)["output"] == "It has shipped." for trace_id in backup.trace_ids)
    assert restored_server.wait_for_trace(FLAGGED_TRACE_ID) == backup.flagged_trace


def test_restore_valid_backup_recovers_alerts(restored_server, backup):
    restored_alerts = restored_server.get("/api/v1/alerts")["alerts"]
    assert [alert["id"] for alert in restored_alerts] == [alert["id"] for alert in backup.alerts]


def test_restore_valid_backup_recovers_review_items(restored_server):
    assert restored_server.get("/api/v1/review", status="decided")["total"] == 1


def test_restore_nonempty_store_requires_merge(restored_server, backup):
    assert "--merge" in restored_server.http.post(RESTORE_PATH, content=backup.content).json()["detail"]


def test_restore_merge_of_same_backup_is_idempotent(restored_server, backup):
    expected_stats = restored_server.wait_until_scored()
    assert restored_server.http.post(RESTORE_PATH, content=backup.content, params={"merge": True}).is_success
    assert restored_server.wait_until_scored() == expected_stats


def test_restore_erasures_only_backup_erases_traces(restored_server, backup):
    """This test erases a trace, so it must be the last."""
    trace_count = restored_server.wait_until_scored()["traces"]
    assert restored_server.http.post(RESTORE_PATH, content=backup.erasures).is_success
    assert restored_server.http.get(f"/api/v1/traces/{backup.trace_ids[0]}").status_code == 404
    assert restored_server.get("/api/v1/stats")["traces"] == trace_count - 1
