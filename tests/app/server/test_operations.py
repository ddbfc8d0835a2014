"""Forwarding, metrics, logs and `tracesieve doctor`, on a real server with default redaction."""

import json
import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.scorers.model_server import run_model_server
from tests.support.backend import run_otlp_backend
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_cli, run_server, wait_until

EVALUATION_EVENT = "gen_ai.evaluation.result"
BACKEND_SECRET = "the-backends-own-token"
FORBIDDEN_CALLS = [("update_order", {}, "done")]
METERED_SERVICE = 'a "metered" service'
FORWARDED_TRACE_ID = make_hex_id("forwarded")
EXPECTED_RESULTS = {("forbidden_tools", "fail", 0), ("groundedness", "pass", 1)}


def choose_healthy_status(path, body):
    return 404 if path == "/spans-only/v1/logs" else 200


@pytest.fixture(scope="module")
def backend():
    """An OTLP backend that accepts logs at its root, but not under the prefix `/spans-only`."""
    with run_otlp_backend() as otlp_backend:
        otlp_backend.choose_status = choose_healthy_status
        yield otlp_backend


@pytest.fixture(scope="module")
def server(tmp_path_factory, backend):
    with run_model_server() as model_server:
        destinations = [
            {"name": "full", "url": backend.url, "headers_env": "HEADERS"},
            {"name": "spans-only", "url": f"{backend.url}/spans-only"},
        ]
        config = {
            "scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}, {"type": "groundedness"}],
            "judging": {"model": "gpt-4o-mini", "base_url": model_server.url},
            "forward": {"to": destinations},
        }
        options = {"arguments": ["--log-format", "json"], "env": {"HEADERS": f"authorization=Bearer {BACKEND_SECRET}"}}
        with run_server(tmp_path_factory.mktemp("operations"), config, **options) as forwarding_server:
            yield forwarding_server


def parse_evaluation_result(attributes):
    values = {pair.key.removeprefix("gen_ai.evaluation."): pair.value for pair in attributes}
    return values["name"].string_value, values["score.label"].string_value, values["score.value"].double_value


def list_results_in_logs(backend):
    logs = [log for log in backend.get_logs() if log.trace_id.hex() == FORWARDED_TRACE_ID]
    return [parse_evaluation_result(log.attributes) for log in logs if log.event_name == EVALUATION_EVENT]


def list_results_in_span_events(backend):
    spans = [span for span in backend.get_spans("/spans-only") if span.trace_id.hex() == FORWARDED_TRACE_ID]
    events = [event for span in spans for event in span.events if event.name == EVALUATION_EVENT]
    return [parse_evaluation_result(event.attributes) for event in events]


@pytest.fixture(scope="module")
def forwarded_spans(server, backend):
    """Spans that arrived during a backend outage, and whose scores were forwarded after the server was killed."""
    backend.choose_status = lambda path, body: 503
    spans = build_agent_spans(FORWARDED_TRACE_ID, "Write to kim@example.org", calls=FORBIDDEN_CALLS)
    server.send(build_export_request(spans))
    server.wait_for_trace(FORWARDED_TRACE_ID)
    wait_until(lambda: "cannot forward to full" in server.log)
    server.stop(signal.SIGKILL)
    backend.choose_status = choose_healthy_status
    server.start()
    wait_until(lambda: EXPECTED_RESULTS.issubset(list_results_in_logs(backend)))
    wait_until(lambda: EXPECTED_RESULTS.issubset(list_results_in_span_events(backend)))
    return spans


def test_forwarding_after_outage_sends_each_score_once(backend, forwarded_spans):
    results = list_results_in_logs(backend)
    assert len(results) == len(set(results))


def test_forwarding_after_outage_sends_each_span_once(backend, forwarded_spans):
    span_ids = [span.span_id for span in backend.get_spans() if span.trace_id.hex() == FORWARDED_TRACE_ID]
    assert sorted(span_ids) == sorted(span.span_id for span in forwarded_spans)


def test_forwarding_sends_only_redacted_content(backend, forwarded_spans):
    all_bodies = b"".join(body for *_, body in backend.accepted_requests + backend.rejected_requests)
    assert b"<EMAIL_ADDRESS_" in all_bodies
    assert b"kim@" not in all_bodies


def test_forwarding_secret_header_is_sent_but_not_logged(server, backend, forwarded_spans):
    authorization_headers = {headers["authorization"] for headers, _ in backend.get_requests("/v1/traces")}
    assert authorization_headers == {f"Bearer {BACKEND_SECRET}"}
    assert BACKEND_SECRET not in server.log


def read_metric(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == f"tracesieve_{name}"]
    return next((sample.value for sample in samples if labels.items() <= sample.labels.items()), 0)


@pytest.fixture(scope="module")
def metered_traffic(server):
    """Send four runs (ten spans, one forbidden call) and a malformed request. Returns the earlier accepted count."""
    initial_accepted_count = read_metric(server, "accepted_records_total", signal="traces")
    spans = []
    for index in range(4):
        calls = FORBIDDEN_CALLS if index == 0 else ()
        spans += build_agent_spans(make_hex_id(index), "Call +1 415-555-0132", calls=calls)
    server.send(build_export_request(spans, service=METERED_SERVICE))
    assert server.post(b"not protobuf").status_code == 400
    return {"initial_accepted_count": initial_accepted_count}


def test_metrics_accepted_spans_are_counted(server, metered_traffic):
    expected_count = metered_traffic["initial_accepted_count"] + 10
    assert read_metric(server, "accepted_records_total", signal="traces") == expected_count


def test_metrics_malformed_request_is_counted(server, metered_traffic):
    assert read_metric(server, "refused_requests_total", signal="traces", reason="malformed") == 1


def test_metrics_recent_verdicts_give_pass_rate(server, metered_traffic):
    labels = {"service": METERED_SERVICE, "scorer": "forbidden_tools"}
    wait_until(lambda: read_metric(server, "pass_rate", **labels) == 0.75)
    wait_until(lambda: read_metric(server, "recent_verdicts", verdict="pass", **labels) == 3)


def test_metrics_redactions_are_counted(server, metered_traffic):
    wait_until(lambda: read_metric(server, "redactions_total", type="PHONE_NUMBER"))


def test_metrics_judge_spend_is_counted(server, forwarded_spans):
    wait_until(lambda: read_metric(server, "judge_spend_dollars_total"))


def test_metrics_scoring_lag_is_exported(server):
    assert "\ntracesieve_scoring_lag_seconds " in server.http.get("/metrics").text


def test_json_log_rejected_request_is_warning(server, metered_traffic):
    entries = [json.loads(line) for line in server.log.splitlines()]
    assert any(entry["level"] == "warning" and "refused a traces request" in entry["message"] for entry in entries)


def run_doctor(*arguments, **options):
    """Return the exit code, and the output lines by the name of the check."""
    process = run_cli("doctor", *arguments, **options)
    assert "Traceback" not in process.stderr
    return process.returncode, {line.split()[1]: line for line in process.stdout.splitlines()}


def test_doctor_running_server_passes_every_check(server):
    arguments = ["--config", server.config_file, "--data-dir", server.data_dir, "--url", server.url]
    exit_code, lines = run_doctor(*arguments, env=server.env)
    assert (exit_code, list(lines)) == (0, ["config", "store", "model", "judge", "forward"]), lines
    assert "(embedded) takes writes" in lines["store"]
    assert "PERSON" in lines["model"]


def test_doctor_broken_dependencies_are_each_reported(tmp_path):
    with run_otlp_backend() as rejecting_backend:
        rejecting_backend.choose_status = lambda path, body: 401
        config = {
            "storage": {"url": rejecting_backend.url},
            "redaction": {"model": "./no-such-directory"},
            "scorers": [{"type": "groundedness"}],
            "judging": {"model": "gpt-4o-mini", "base_url": rejecting_backend.url},
            "forward": {"to": [{"name": "next", "url": rejecting_backend.url}]},
        }
        (tmp_path / "tracesieve.yaml").write_text(json.dumps(config))
        exit_code, lines = run_doctor(cwd=tmp_path)
    assert (exit_code, [line.split()[0] for line in lines.values()]) == (1, ["ok", *["FAILED"] * 4]), lines
    assert "no-such-directory" in lines["model"]
    assert all("401" in lines[check] for check in ("store", "judge", "forward"))
