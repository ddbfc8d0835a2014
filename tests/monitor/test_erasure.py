"""An erased trace id must not survive in the monitor worker's stored state, or return from its memory."""

import base64
import json
import zlib

import pytest

from tests.monitor.factories import CRITICAL_FAILURE, make_summary, run_worker, submit_decision
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.monitor.alerts.service import list_alerts, list_monitors
from tracesieve.monitor.review.decisions import list_items
from tracesieve.schemas.config.alerts import AlertsConfig
from tracesieve.schemas.score import Score
from tracesieve.store.erasure import count_rows, erase_traces
from tracesieve.store.repositories.base import ErasableRepository

# Without FINAL, this includes superseded rows.
FAMILY_ROWS_SQL = "SELECT body FROM documents WHERE kind = 'monitor_family' AND deleted = 0"


def decompress_states(rows):
    return b"".join(zlib.decompress(base64.b64decode(json.loads(row["body"]))) for row in rows)


def is_in_monitor_state(store, trace_id):
    return trace_id.encode() in decompress_states(store.database.query_rows(dict, FAMILY_ROWS_SQL))


def make_regression_runs(indexes, **fields):
    """Runs before index 150 pass in version 1, and later runs fail in version 2."""
    runs = []
    for index in indexes:
        verdict, version = ("fail", "2") if index >= 150 else ("pass", "1")
        score = Score("loops", verdict, severity="high")
        runs.append(make_summary(index, score, version=version, first_received_ns=index, **fields))
    return runs


@pytest.fixture
def example_id(store):
    """An example of an open regression alert, in a family state that has been saved twice."""
    store.database.execute_command("SYSTEM STOP MERGES documents")
    run_worker(store, make_regression_runs(range(190)))
    run_worker(store, make_regression_runs(range(190, 200)))
    trace_id = list_alerts(store)[0].examples[0]
    assert is_in_monitor_state(store, trace_id)
    store.database.execute_command("SYSTEM START MERGES documents")  # Mutations do not run while merges are stopped.
    return trace_id


def test_erase_traces_alert_example_is_removed_from_compressed_state(store, example_id):
    erase_traces(store, [example_id])
    assert not is_in_monitor_state(store, example_id)


def test_erase_traces_alert_example_leaves_monitors_unchanged(store, example_id):
    expected = list_monitors(store, AlertsConfig())
    erase_traces(store, [example_id])
    assert list_monitors(store, AlertsConfig()) == expected


def test_worker_after_erasure_does_not_restore_alert_example(store, example_id):
    erase_traces(store, [example_id])
    run_worker(store, make_regression_runs(range(200, 210)))
    (alert,) = list_alerts(store)
    assert alert.after.total == 60
    assert example_id not in alert.examples
    assert not is_in_monitor_state(store, example_id)


def test_erase_traces_open_session_is_removed_from_compressed_state(store):
    turns = [make_summary(1, session_id="s"), make_summary(2, session_id="s", start_ns=1, duration_seconds=9)]
    trace_ids = [turn.trace_id for turn in turns]
    run_worker(store, turns)
    assert all(is_in_monitor_state(store, trace_id) for trace_id in trace_ids)
    erase_traces(store, trace_ids)
    assert not any(is_in_monitor_state(store, trace_id) for trace_id in trace_ids)


def test_count_rows_id_only_in_compressed_state_is_counted(store):
    run_worker(store, [make_summary(1, session_id="s")])
    assert count_rows(store, [make_hex_id(1)])["documents"] == 1


def test_worker_after_erasure_of_session_does_not_use_it_as_example(store):
    run_worker(store, make_regression_runs(range(150)))
    run_worker(store, make_regression_runs([150], session_id="s"))
    erase_traces(store, [make_hex_id(150)])
    store.database.clock.advance(store.database.get_time_ns() + 60 * 10**9)
    run_worker(store, make_regression_runs(range(151, 160)))
    (alert,) = list_alerts(store)
    assert alert.after.total == 10
    assert set(alert.examples) == {make_hex_id(index) for index in range(151, 160)}


def test_worker_after_erasure_of_audited_run_continues(store):
    audit_all = {"audit_rate": 1}
    run_worker(store, [make_summary(1)], review=audit_all)
    erase_traces(store, [make_hex_id(1)])
    run_worker(store, [make_summary(2)], review=audit_all)
    assert [item.trace_ids for item in list_items(store)] == [[make_hex_id(2)]]


def test_erase_traces_id_in_every_repository_leaves_no_row(store):
    webhook = {"name": "chat", "format": "slack", "url_env": "UNUSED"}
    run_worker(store, [make_summary(1, CRITICAL_FAILURE, session_id="s")], alerts={"webhooks": [webhook]})
    submit_decision(store, 1)
    assert count_rows(store, [make_hex_id(1)])["documents"] == 6
    erase_traces(store, [make_hex_id(1)])
    assert count_rows(store, [make_hex_id(1)]) == {"records": 0, "runs": 0, "documents": 0}


def test_store_erasable_repositories_lists_every_erasable_repository(store):
    repositories = {value for value in vars(store).values() if isinstance(value, ErasableRepository)}
    assert set(store.erasable_repositories) == repositories


def test_erase_endpoint_running_worker_does_not_write_id_back(tmp_path):
    config = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}], "redaction": {"enabled": False}}

    def send_runs(version, indexes, calls=()):
        spans = [span for index in indexes for span in build_agent_spans(make_hex_id(index), calls=calls)]
        server.send(build_export_request(spans, version=version))

    def wait_for_regression(run_count):
        def find_alert():
            alerts = server.get("/api/v1/alerts", kind="regression")["alerts"]
            matches = (alert for alert in alerts if alert["scorer"] == "forbidden_tools")
            return next((alert for alert in matches if alert["after"]["total"] == run_count), None)

        return wait_until(find_alert)

    forbidden_calls = [("update_order", {}, "done")]
    with run_server(tmp_path, config) as server:
        send_runs("1", range(60))
        send_runs("2", range(60, 90), forbidden_calls)
        trace_id = wait_for_regression(30)["examples"][0]
        response = server.http.post("/api/v1/admin/erase", json={"trace_ids": [trace_id]})
        assert not any(response.json()["rows_left"].values())
        send_runs("2", range(90, 100), forbidden_calls)
        assert trace_id not in wait_for_regression(40)["examples"]
    family_rows, document_rows = server.query_store(FAMILY_ROWS_SQL, "SELECT key, body FROM documents")
    assert trace_id.encode() not in decompress_states(family_rows)
    assert trace_id not in json.dumps(document_rows)
