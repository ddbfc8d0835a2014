"""Tests of when traces are scored, and of what their summaries then contain."""

import random
from contextlib import closing
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from tests.support.otlp import build_agent_spans, build_export_request, build_key_values, build_span, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.collector.evaluation.completion_detector import CompletionDetector
from tracesieve.schemas.config.ingest import SettlingConfig
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.records import Record

GET_ORDER_CALL = ("get_order", {"order_id": "A-1"}, {"status": "shipped"})
UPDATE_ORDER_CALL = ("update_order", {"order_id": "A-1", "status": "cancelled"}, {"ok": True})


class RecordingScorer:
    """Records the ids that it is asked to score, and reports that no trace is still open."""

    violation_scanner = SimpleNamespace(check_names=set())

    def __init__(self):
        self.scored_trace_ids = []

    def score_traces(self, requests):
        self.scored_trace_ids.extend(requests)
        return []


@pytest.fixture(scope="module")
def module_server(tmp_path_factory):
    """A server without redaction that only this module uses, so that its statistics are predictable."""
    config = {"redaction": {"enabled": False}, "scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]}
    with run_server(tmp_path_factory.mktemp("completion_detector"), config) as server:
        yield server


def wait_for_matching_trace(server, trace_id, predicate):
    def get_matching_trace():
        trace = server.get(f"/api/v1/traces/{trace_id}")
        return trace if predicate(trace) else None

    return wait_until(get_matching_trace)


def list_summaries(server, trace_id):
    return [summary for summary in server.get("/api/v1/traces", limit=200)["traces"] if summary["trace_id"] == trace_id]


def get_verdicts(trace):
    return {score["scorer"]: score["verdict"] for score in trace["scores"]}


def test_trace_root_arrives_after_timeout_changes_from_incomplete_to_complete(module_server, trace_id):
    *child_spans, root_span = build_agent_spans(trace_id, calls=[GET_ORDER_CALL])
    module_server.send(build_export_request(child_spans))
    assert wait_until(lambda: list_summaries(module_server, trace_id))[0]["state"] in ("open", "incomplete")
    assert wait_for_matching_trace(module_server, trace_id, lambda trace: trace["state"] == "incomplete")["input"]
    root_span.status.code = root_span.status.STATUS_CODE_ERROR
    module_server.send(build_export_request([root_span]))
    wait_for_matching_trace(module_server, trace_id, lambda trace: trace["state"] == "complete")
    (summary,) = list_summaries(module_server, trace_id)
    assert (summary["span_count"], summary["error"]) == (4, True)


def test_trace_late_span_replaces_scores_without_double_counting(module_server, trace_id):
    initial_stats = module_server.wait_until_scored()
    spans = build_agent_spans(trace_id, calls=[UPDATE_ORDER_CALL])
    module_server.send(build_export_request([spans[-1]]))
    assert not module_server.wait_for_trace(trace_id)["flagged"]
    module_server.send(build_export_request(spans))
    trace = wait_for_matching_trace(module_server, trace_id, lambda trace: trace["flagged"])
    assert len(trace["scores"]) == len(get_verdicts(trace))
    increments = {key: count - initial_stats[key] for key, count in module_server.wait_until_scored().items()}
    assert increments == {"spans": 4, "traces": 1, "scored": 1, "flagged": 1}


def test_trace_spans_in_any_order_produce_same_run(module_server):
    for seed in range(4):
        spans = build_agent_spans(make_hex_id(seed), calls=[GET_ORDER_CALL, UPDATE_ORDER_CALL], start_ns=10**18)
        random.Random(seed).shuffle(spans)
        for span in spans:
            module_server.send(build_export_request([span]))
    runs = []
    for seed in range(4):
        trace = wait_for_matching_trace(
            module_server, make_hex_id(seed), lambda trace: trace["state"] == "complete" and trace["flagged"]
        )
        runs.append([trace[key] for key in ("messages", "tool_calls", "input_tokens", "cost", "output")])
    assert runs[1:] == runs[:-1]


def test_trace_with_only_remote_tool_span_stays_open(tmp_path, trace_id):
    config = {"redaction": {"enabled": False}, "settling": {"quiet_seconds": 0, "timeout_seconds": 600}}
    remote_parent_flags = 0x300
    with run_server(tmp_path, config) as server:
        tool_span = build_span(trace_id, "GET /orders", parent="tool", flags=remote_parent_flags)
        server.send(build_export_request([tool_span]))
        assert wait_until(lambda: list_summaries(server, trace_id))[0]["state"] == "open"
        assert server.get("/api/v1/stats") == {"spans": 1, "traces": 1, "scored": 0, "flagged": 0}
        server.send(build_export_request(build_agent_spans(trace_id)))
        assert server.wait_for_trace(trace_id)["output"] == "It has shipped."


def test_outside_scores_posted_before_or_after_trace_are_attached(server, trace_id):
    early_score = {"trace_id": trace_id, "scorer": "refund", "verdict": "fail", "severity": "high"}
    assert server.http.post("/api/v1/scores", json=early_score | {"reason": "kim@example.org complained"}).is_success
    server.send(build_export_request(build_agent_spans(trace_id)))
    for value in (0.2, 0.9):
        late_score = {"trace_id": trace_id, "name": "stars", "value": value}
        assert server.http.post("/api/v1/scores", json=late_score).is_success
    trace = server.wait_for_trace(trace_id)
    outside_scores = {score["scorer"]: score for score in trace["scores"] if score["kind"] == "outside"}
    assert outside_scores["refund"]["reason"].startswith("<EMAIL_ADDRESS_")
    assert (outside_scores["stars"]["value"], trace["flagged"]) == (0.9, True)


def test_outside_score_invalid_trace_id_returns_422_without_the_value(server):
    response = server.http.post("/api/v1/scores", json={"trace_id": "kim@example.org", "scorer": "x"})
    assert response.status_code == 422
    assert "trace_id" in response.text
    assert "kim" not in response.text


def test_evaluation_event_with_response_id_attaches_to_its_trace(module_server, trace_id):
    response_id = {"gen_ai.response.id": "resp-81"}
    chat_attributes = response_id | {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 1}
    module_server.send(build_export_request([build_span(trace_id, "chat", chat_attributes)]))
    event_attributes = response_id | {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.label": "fail"}
    log_request = ExportLogsServiceRequest()
    log_request.resource_logs.add().scope_logs.add().log_records.add(
        event_name="gen_ai.evaluation.result", attributes=build_key_values(event_attributes)
    )
    module_server.send(log_request, "logs")
    trace = wait_for_matching_trace(module_server, trace_id, lambda trace: "helpful" in get_verdicts(trace))
    assert get_verdicts(trace)["helpful"] == "fail"


def test_detector_restart_does_not_rescore_traces(tmp_path):
    scorer = RecordingScorer()
    trace_ids = [make_hex_id(index) for index in range(3)]
    with closing(EmbeddedDatabase(tmp_path)) as database:
        store = Store(database)
        for trace_id in trace_ids:
            detector = CompletionDetector(store, scorer, SettlingConfig(quiet_seconds=0))
            store.records.add_records([Record(trace_id, "touch", "")])
            while trace_id not in scorer.scored_trace_ids:
                detector.run_iteration()
            detector.close()
    assert scorer.scored_trace_ids == trace_ids
