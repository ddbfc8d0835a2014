"""Alerts, webhooks and review through a real server and the CLI. The tests check one shared scenario."""

import base64
import hashlib
import hmac
import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_cli, run_server, wait_until

SECRET = b"a secret for this test only"
# It contains Slack markup and a terminal escape sequence, which must both be escaped.
FAMILY = "orders <!channel> \x1b[31m"


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        requests = self.server.accepted_requests if status == 200 else self.server.rejected_requests
        requests.append((self.path, self.headers, body))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.status, server.accepted_requests, server.rejected_requests = 503, [], []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def send_runs(server, version, indexes, update_interval=None):
    """Send one run per index. Every `update_interval`-th run calls the forbidden tool."""
    spans = []
    for index in indexes:
        calls = [("update_order", {}, "done")] if update_interval and index % update_interval == 0 else []
        spans += build_agent_spans(
            make_hex_id(index), "I am kim@example.org", calls=calls, family=FAMILY, session=f"s{index}"
        )
    server.send(build_export_request(spans, version=version))


def get_alerts_by_kind(server):
    alerts = server.get("/api/v1/alerts")["alerts"]
    return {alert["kind"]: alert for alert in alerts if alert["scorer"] == "forbidden_tools"}


def has_counted_all_runs(server):
    alerts = get_alerts_by_kind(server)
    return alerts["regression"]["after"]["total"] == 200 and alerts["critical"]["failures"] == 50


@pytest.fixture(scope="module")
def scenario(tmp_path_factory, receiver):
    """Release a worse version, kill the server while its webhooks fail, restart it, then resolve and review."""
    url = f"http://127.0.0.1:{receiver.server_port}"
    webhooks = [
        {"name": "pager", "url": f"{url}/json", "secret_env": "SECRET", "kinds": ["critical"]},
        {"name": "chat", "url_env": "CHAT", "format": "slack"},
    ]
    config = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}], "alerts": {"webhooks": webhooks}}
    env = {"SECRET": "whsec_" + base64.b64encode(SECRET).decode(), "CHAT": f"{url}/private-path"}
    results = SimpleNamespace()
    with run_server(tmp_path_factory.mktemp("alerting"), config, env=env) as server:
        send_runs(server, "1", range(200))
        send_runs(server, "2", range(200, 400), update_interval=4)
        wait_until(lambda: len(get_alerts_by_kind(server)) == 2 and receiver.rejected_requests)
        server.stop(signal.SIGKILL)
        receiver.status = 200
        server.start()
        wait_until(lambda: has_counted_all_runs(server))

        results.alerts = alerts = get_alerts_by_kind(server)
        results.alert_output = server.run_cli("alerts", "show", alerts["regression"]["id"]).stdout
        results.monitors_output = server.run_cli("alerts", "monitors").stdout
        results.resolve_process = server.run_cli("alerts", "resolve", alerts["critical"]["id"])
        results.alert_count = len(server.get("/api/v1/alerts")["alerts"])
        # Slack gets every firing and one resolution. The pager gets the critical alert's firing and resolution.
        wait_until(lambda: len(receiver.accepted_requests) == results.alert_count + 3)

        results.item = server.get("/api/v1/review")["items"][0]
        trace_id = results.item["trace_ids"][0]
        results.queue_output = server.run_cli("review", "list").stdout
        results.decide_process = server.run_cli(
            "review", "decide", trace_id, "--fault", "agent", "--note", "ask lee@example.org"
        )
        results.item_output = server.run_cli("review", "show", results.item["id"]).stdout
        results.anonymous_response = server.http.post(f"/api/v1/traces/{trace_id}/decisions", json={"fault": "none"})
        results.unknown_alert_response = server.http.get("/api/v1/alerts/unknown")
    results.server_log = server.log
    results.store_dump = server.dump_store()
    return results


def test_regression_across_crash_counts_each_failure_once(scenario):
    regression = scenario.alerts["regression"]
    assert (regression["baseline"], regression["candidate"], regression["after"]["count"]) == ("1", "2", 50)


def test_alerts_show_prints_rate_with_advice(scenario):
    assert "25.0% (50 of 200;" in scenario.alert_output
    assert "rolling back to 1" in scenario.alert_output


def test_alerts_show_escapes_control_characters(scenario):
    assert "\x1b" not in scenario.alert_output


def test_alerts_monitors_prints_detectable_change(scenario):
    assert "a rise to" in scenario.monitors_output


def test_alerts_resolve_open_alert_succeeds(scenario):
    assert scenario.resolve_process.returncode == 0


def test_get_alert_unknown_id_returns_404(scenario):
    assert scenario.unknown_alert_response.status_code == 404


@pytest.fixture
def json_requests(scenario, receiver):
    return [(headers, body) for path, headers, body in receiver.accepted_requests if path == "/json"]


@pytest.fixture
def slack_texts(scenario, receiver):
    return [json.loads(body)["text"] for path, _, body in receiver.accepted_requests if path != "/json"]


def test_json_webhook_across_crash_receives_events_in_order(json_requests):
    assert [json.loads(body)["type"] for _, body in json_requests] == ["alert.fired", "alert.resolved"]


def test_json_webhook_requests_are_signed(json_requests):
    for headers, body in json_requests:
        content = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        digest = hmac.new(SECRET, content, hashlib.sha256).digest()
        assert headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()


def test_slack_webhook_across_crash_receives_each_event(scenario, slack_texts):
    assert len(set(slack_texts)) == scenario.alert_count + 1


def test_slack_webhook_escapes_markup(slack_texts):
    assert all("&lt;!channel&gt;" in text for text in slack_texts)


def test_webhook_url_is_never_persisted(scenario):
    assert "private-path" not in scenario.server_log
    assert "private-path" not in scenario.store_dump


def test_review_queue_groups_failures_into_one_item(scenario):
    assert (scenario.item["title"], scenario.item["count"]) == ("forbidden_tools failed on update_order", 50)
    assert scenario.item["trace_ids"][0] in scenario.queue_output
    assert "Called update_order, which is forbidden" in scenario.queue_output


def test_review_decide_marks_item_decided(scenario):
    assert scenario.decide_process.returncode == 0, scenario.decide_process.stderr
    assert ": decided" in scenario.item_output


def test_review_decide_redacts_note(scenario):
    assert "UTC: fault: agent. ask <EMAIL_ADDRESS_" in scenario.item_output
    assert "ask <EMAIL_ADDRESS_" in scenario.store_dump
    assert "@example.org" not in scenario.store_dump


def test_post_decision_without_reviewer_returns_400(scenario):
    assert scenario.anonymous_response.status_code == 400


def test_serve_missing_webhook_variable_exits_with_usage_error(tmp_path):
    webhook = {"name": "pager", "url_env": "NOT_SET", "format": "slack"}
    config = {"redaction": {"enabled": False}, "alerts": {"webhooks": [webhook]}}
    (tmp_path / "tracesieve.yaml").write_text(json.dumps(config))
    process = run_cli("serve", "--http-port", 0, "--grpc-port", 0, cwd=tmp_path)
    assert process.returncode == 2
    assert "set the environment variable NOT_SET" in process.stderr
