"""Edits of a running server's config file. Each test writes the whole config that it needs."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil
import pytest

from tests.scorers.model_server import run_model_server
from tests.support.backend import run_otlp_backend
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import FAST_COMPLETION_CONFIG, run_server, wait_until

BASE_CONFIG = {"settling": FAST_COMPLETION_CONFIG, "redaction": {"enabled": False}, "default_scorers": False}
STATUS_PATH = "/api/v1/admin/config"
SCORER_SOURCE = "from tracesieve.scorers import scorer\n\n@scorer\ndef custom(run):\n    return {}\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("reload"), BASE_CONFIG, env={"SECRET": "whsec_" + "A" * 32}) as server:
        yield server


def build_rule(tool, **keys):
    return {"type": "forbidden_tools", "name": "rule", "tools": [tool], **keys}


def write_config(server, **sections):
    server.config_file.write_text(json.dumps(BASE_CONFIG | sections, indent=1))


def reload_config(server, **sections):
    """Write the config, send SIGHUP, and return the status once it has changed."""
    previous_status = server.get(STATUS_PATH)
    write_config(server, **sections)
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.get(STATUS_PATH) != previous_status)
    return server.get(STATUS_PATH)


def send_refund(server, trace_id):
    server.send(build_export_request(build_agent_spans(trace_id, calls=[("refund", {}, "ok")])))


def get_verdicts(server, trace_id):
    return {score["scorer"]: score["verdict"] for score in server.wait_for_trace(trace_id)["scores"]}


def score_refund(server, trace_id):
    send_refund(server, trace_id)
    return get_verdicts(server, trace_id)


def test_reload_edit_without_signal_applies_scorers(server, trace_id):
    previous_status = server.get(STATUS_PATH)
    write_config(server, scorers=[build_rule("refund", name="watched")])
    wait_until(lambda: server.get(STATUS_PATH) != previous_status)
    assert [scorer["name"] for scorer in server.get("/api/v1/scorers")["scorers"]] == ["watched"]
    assert score_refund(server, trace_id) == {"watched": "fail"}


def test_reload_changed_sampling_applies_to_new_runs(server, trace_id):
    reload_config(server, sampling={"rules": [{"name": "scratch", "keep": 0}]})
    score_refund(server, trace_id)
    assert ("scratch", 0) in [(rule["rule"], rule["kept"]) for rule in server.get("/api/v1/policy")["rules"]]


def test_reload_added_webhook_receives_alert(server, trace_id):
    with run_otlp_backend() as backend, run_model_server() as model:
        webhook = {"name": "pager", "url": f"{backend.url}/hook", "secret_env": "SECRET"}
        scorers = [build_rule("refund", name="paging", severity="critical"), {"type": "clarity"}]
        judging = {"model": "gpt-4o-mini", "base_url": model.url}
        reload_config(server, scorers=scorers, judging=judging, alerts={"webhooks": [webhook]})
        # The jobs are replaced after the status changes. A judge's request shows that the previous ones have ended.
        server.send(build_export_request(build_agent_spans(make_hex_id("judged after reload"))))
        wait_until(lambda: model.requests)
        send_refund(server, trace_id)
        wait_until(lambda: any(b"paging" in body for _, body in backend.get_requests("/hook")))


def test_reload_added_judge_scores_new_runs(server, trace_id):
    with run_model_server() as model:
        judging = {"model": "gpt-4o-mini", "base_url": model.url}
        reload_config(server, scorers=[{"type": "groundedness"}], judging=judging)
        send_refund(server, trace_id)
        assert wait_until(lambda: get_verdicts(server, trace_id)) == {"groundedness": "pass"}


def test_reload_changed_scorer_keeps_stored_verdict_after_feedback(server, trace_id):
    reload_config(server, scorers=[build_rule("refund")])
    score_refund(server, trace_id)
    reload_config(server, scorers=[build_rule("other")])
    server.http.post(
        f"/api/v1/traces/{trace_id}/decisions", json={"fault": "agent", "reviewer": "a"}
    ).raise_for_status()
    assert score_refund(server, make_hex_id("after feedback")) == {"rule": "pass"}
    assert get_verdicts(server, trace_id) == {"rule": "fail"}


def test_reload_during_ingestion_scores_every_trace(server):
    reload_config(server, scorers=[build_rule("refund")])
    stop_event, sent_ids = Event(), []

    def send_until_stopped():
        while not stop_event.wait(0.03):
            trace_id = make_hex_id(f"stream {len(sent_ids)}")
            send_refund(server, trace_id)
            sent_ids.append(trace_id)

    def wait_for_new_trace():
        next_index = len(sent_ids) + 1  # The trace before it may already be in flight.
        server.wait_for_trace(wait_until(lambda: sent_ids[next_index:])[0])

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send_until_stopped)
        try:
            for index, tool in enumerate(["other", "refund"] * 4):
                reload_config(server, scorers=[build_rule(tool)])
                if index < 2:  # Each config then scores at least one trace.
                    wait_for_new_trace()
        finally:
            stop_event.set()
    sender.result()
    verdicts = {get_verdicts(server, trace_id).get("rule") for trace_id in sent_ids}
    assert verdicts == {"pass", "fail"}


def test_reload_on_sighup_reads_edited_scorer_module_and_ends_old_process(server):
    process = psutil.Process(server.process.pid)
    workers = process.children()
    verdicts = []
    for result in ("True", "False"):
        (server.directory / "my_checks.py").write_text(SCORER_SOURCE.format(result))
        reload_config(server, scorers=[{"type": "my_checks:custom", "timeout_seconds": 120}])
        verdicts.append(score_refund(server, make_hex_id(f"custom {result}"))["custom"])
    assert verdicts == ["pass", "fail"]
    reload_config(server)
    wait_until(lambda: set(process.children()) <= set(workers))


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"scorers": [{"type": "forbiden_tools"}]}, "Did you mean 'forbidden_tools'"),
        ({"scorers": [{"type": "absent_module:check"}]}, "cannot load absent_module:check"),
        ({"alerts": {"webhooks": [{"name": "a", "format": "slack", "url_env": "UNSET_URL"}]}}, "UNSET_URL"),
    ],
)
def test_reload_invalid_edit_keeps_running_config(server, trace_id, sections, expected):
    assert reload_config(server, scorers=[build_rule("refund")])["error"] is None
    assert expected in reload_config(server, **sections)["error"]
    assert score_refund(server, trace_id) == {"rule": "fail"}


def test_reload_problems_are_named_in_log_pages_metrics_and_doctor(server):
    assert reload_config(server, retention={"kept_days": 1})["restart_required"] == ["retention"]
    reload_config(server, sampling={"jugde": 1})
    (server.directory / "valid.yaml").write_text(json.dumps(BASE_CONFIG))
    doctor = server.run_cli("doctor", "--config", "valid.yaml", "--data-dir", server.data_dir)
    for text in (server.log, server.http.get("/traces").text, doctor.stdout):
        assert "sampling.jugde: unknown key" in text
        assert "config.yaml: retention." in text
    assert "tracesieve_config_valid 0.0" in server.http.get("/metrics").text


def test_reload_restart_section_is_not_applied_but_the_rest_is(server, trace_id):
    status = reload_config(server, redaction={"enabled": True}, scorers=[build_rule("refund")])
    assert (status["error"], status["restart_required"]) == (None, ["redaction"])
    assert not server.get("/api/v1/redactions")["enabled"]
    assert score_refund(server, trace_id) == {"rule": "fail"}


def test_reload_explicit_default_value_needs_no_restart(server):
    assert reload_config(server, forward={"to": []})["restart_required"] == []
