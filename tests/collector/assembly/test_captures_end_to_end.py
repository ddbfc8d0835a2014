"""Sends every capture through the server, where it is received, redacted, stored and read back."""

import json
import re

import pytest

from tests.collector.assembly.test_captures import CAPTURES
from tests.support import otlp
from tests.support.server import run_server

PSEUDONYM_PATTERN = r"<[A-Z_]+_[0-9a-f]{12}>"


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_data):
    with run_server(tmp_path_factory.mktemp("captures")) as server:
        for capture in CAPTURES:
            server.send_directory(shared_data / "captures" / capture)
        server.wait_until_scored()
        yield server


def matches_with_pseudonyms(stored, original, pii_values):
    """Return whether `stored` equals `original` with exactly the `pii_values` replaced by pseudonyms."""
    if stored is None or original is None:
        return stored is original
    unredacted_segments = re.split("|".join(map(re.escape, pii_values)), original) if pii_values else [original]
    return (
        re.fullmatch(
            f"{PSEUDONYM_PATTERN}(?:[ ,]*{PSEUDONYM_PATTERN})*".join(map(re.escape, unredacted_segments)), stored
        )
        is not None
    )


@pytest.mark.parametrize("capture", CAPTURES)
def test_trace_api_returns_expected_values_for_capture(server, shared_data, capture):
    scenarios = json.loads((shared_data / "captures" / capture / "expected.json").read_bytes())["scenarios"]
    for expected in scenarios.values():
        trace = server.wait_for_trace(expected["trace_id"])
        trace["tool_calls"] = [
            {key: call[key] for key in ("name", "arguments", "error")} for call in trace["tool_calls"]
        ]
        exact_keys = ("tool_calls", "llm_calls", "input_tokens", "output_tokens", "session_id")
        assert {key: trace[key] for key in exact_keys} == {key: expected[key] for key in exact_keys}
        for key, original in (("input", expected["user_input"]), ("output", expected["final_answer"])):
            assert matches_with_pseudonyms(trace[key], original, expected["planted_pii"]), trace[key]


def test_native_attributes_survive_redaction(server):
    context = {
        "tracesieve.family": "refunds",
        "tracesieve.user.permissions": ["orders:read", "refunds:write"],
        "tracesieve.initial_state": json.dumps({"A-1": "shipped"}),
        "tracesieve.prompt.version": "2027-01-04.2",
        "tracesieve.policy.id": "refund_limit",
        "tracesieve.policy.decision": "deny",
        "tracesieve.policy.tool": "refund",
    }
    trace_id = otlp.make_hex_id("native attributes")
    request = otlp.build_span(trace_id, "request", context)
    feedback = {"gen_ai.evaluation.name": "feedback", "gen_ai.evaluation.score.label": "thumbs_down"}
    request.events.add(name="gen_ai.evaluation.result", attributes=otlp.build_key_values(feedback))
    server.send(otlp.build_export_request([request, *otlp.build_agent_spans(trace_id)[:-1]]))
    trace = server.wait_for_trace(trace_id)
    assert (trace["family"], trace["versions"]["prompt"]) == ("refunds", "2027-01-04.2")
    assert (trace["permissions"], trace["initial_state"]) == (["orders:read", "refunds:write"], {"A-1": "shipped"})
    assert [(decision["policy"], decision["allowed"], decision["tool"]) for decision in trace["policy_decisions"]] == [
        ("refund_limit", False, "refund")
    ]
    assert [score["verdict"] for score in trace["scores"] if score["scorer"] == "feedback"] == ["fail"]
