"""The store and the backup of every earlier release must remain readable."""

import gzip
import json
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.store.released.generate_snapshot import CONFIG, PSEUDONYM_KEY_ENV, read_contents
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.store import EmbeddedDatabase, Store

RELEASES = ["0.1.0"]


def read_migrated_schema(path):
    """Return the columns and indexes of the store at `path`, after migrating it."""
    with closing(EmbeddedDatabase(path)) as database:
        Store(database)
        sql = "SELECT table, name, type FROM system.{} WHERE database = currentDatabase() ORDER BY table, name"
        return [database.query_rows(dict, sql.format(table)) for table in ("columns", "data_skipping_indices")]


@pytest.fixture(scope="module", params=RELEASES)
def scenario(request, tmp_path_factory):
    """Serve a release's store, restore that release's backup into it, and send a new trace."""
    directory = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(directory, filter="data")
    expected = json.loads((directory / "contents.json").read_text())
    assert len(expected["traces"]) == 20 and expected["alerts"] and expected["decided"]
    results = SimpleNamespace(directory=directory, expected=expected)
    with run_server(directory, CONFIG | {"redaction": {"enabled": False}}, env=PSEUDONYM_KEY_ENV) as server:
        results.opened_contents = read_contents(server)
        results.issues = wait_until(lambda: server.get("/api/v1/issues")["issues"])
        results.migrated_contents = read_contents(server)
        results.decided_items = server.get("/api/v1/review", status="decided")["items"]
        results.search_results = server.get("/api/v1/traces", q="delayed")["traces"]
        results.overview_response = server.http.get("/")
        results.monitors = server.get("/api/v1/monitors")["monitors"]
        backup = gzip.compress((directory / "backup.jsonl").read_bytes())
        results.restore_response = server.http.post("/api/v1/admin/restore", content=backup, params={"merge": True})
        server.wait_until_scored()
        results.restored_contents = read_contents(server)
        server.send(build_export_request(build_agent_spans(make_hex_id("new trace"))))
        results.new_trace = server.wait_for_trace(make_hex_id("new trace"))
    results.server_log = server.log
    return results


def test_released_store_contents_are_unchanged(scenario):
    assert scenario.opened_contents == scenario.expected


def test_released_store_flagged_runs_get_issue(scenario):
    flagged_count = sum(trace["flagged"] for trace in scenario.expected["traces"].values())
    assert (scenario.issues[0]["tool"], scenario.issues[0]["run_count"]) == ("update_order", flagged_count)


def test_released_store_review_item_becomes_issue_and_stays_decided(scenario):
    assert scenario.migrated_contents == scenario.expected
    assert scenario.issues[0]["id"] in [item["issue"] for item in scenario.decided_items]


def test_released_store_is_searchable(scenario):
    assert scenario.search_results


def test_released_store_renders_overview(scenario):
    assert scenario.overview_response.is_success


def test_released_store_monitor_state_is_readable(scenario):
    assert {(monitor["baseline"], monitor["candidate"]) for monitor in scenario.monitors} >= {(None, "2")}


def test_released_backup_restores_same_contents(scenario):
    assert scenario.restore_response.is_success
    assert scenario.restored_contents == scenario.expected


def test_released_store_scores_new_trace(scenario):
    assert scenario.new_trace["scores"]


def test_released_store_logs_no_error(scenario):
    assert "ERROR" not in scenario.server_log


def test_released_store_after_migration_has_current_schema(scenario, tmp_path):
    released_schema = read_migrated_schema(scenario.directory / "data" / "clickhouse")
    assert released_schema == read_migrated_schema(tmp_path), "a schema change needs a migration"
