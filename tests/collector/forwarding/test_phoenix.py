"""Tests forwarding to a real Phoenix server, which must already be running.

Set TRACESIEVE_TEST_PHOENIX_URL (such as http://localhost:6006) and TRACESIEVE_TEST_PHOENIX_GRPC_URL (port 4317).
"""

import os

import httpx
import pytest

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until

HTTP_URL = os.environ.get("TRACESIEVE_TEST_PHOENIX_URL")
GRPC_URL = os.environ.get("TRACESIEVE_TEST_PHOENIX_GRPC_URL")


def derive_unique_span_id(trace_id, span_id):
    """Phoenix requires span ids to be unique across traces. An empty id stays empty."""
    return span_id and bytes.fromhex(make_hex_id((trace_id, span_id), 8))


def fetch_spans_by_name(trace_id):
    response = httpx.get(f"{HTTP_URL}/v1/projects/default/spans", params={"trace_id": trace_id}, timeout=60)
    return {span["name"]: span for span in response.json()["data"]}


@pytest.mark.skipif(not (HTTP_URL and GRPC_URL), reason="TRACESIEVE_TEST_PHOENIX_URL and _GRPC_URL are not set")
@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_forwarding_to_phoenix_delivers_redacted_run_with_scores(tmp_path, protocol):
    trace_id = make_hex_id(tmp_path)
    spans = build_agent_spans(trace_id, "Write to kim@example.org", calls=[("update_order", {}, "done")])
    for span in spans:
        span.span_id = derive_unique_span_id(trace_id, span.span_id)
        span.parent_span_id = derive_unique_span_id(trace_id, span.parent_span_id)
    destination = {"name": "phoenix", "url": HTTP_URL if protocol == "http" else GRPC_URL, "protocol": protocol}
    config = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}], "forward": {"to": [destination]}}
    expected_names = {"evaluation forbidden_tools", *(span.name for span in spans)}

    with run_server(tmp_path, config) as server:
        server.send(build_export_request(spans))
        wait_until(lambda: expected_names <= set(fetch_spans_by_name(trace_id)))

    phoenix_spans = fetch_spans_by_name(trace_id)
    assert "<EMAIL_ADDRESS_" in str(phoenix_spans)
    assert "kim@" not in str(phoenix_spans)
    score_span = phoenix_spans["evaluation forbidden_tools"]
    assert (score_span["span_kind"], score_span["events"][0]["name"]) == ("EVALUATOR", "gen_ai.evaluation.result")
    assert score_span["events"][0]["attributes"]["gen_ai.evaluation.score.label"] == "fail"
    assert score_span["parent_id"] in {span.span_id.hex() for span in spans}
