"""Compares the runs assembled from real framework exports with the expected values of each scenario."""

import json
import random

import pytest

from tracesieve.collector.assembly import assemble_run
from tracesieve.collector.otlp import decode_request
from tracesieve.schemas.config import AttributesConfig, LimitsConfig
from tracesieve.schemas.span import Trace

CAPTURES = [
    *("google_adk", "google_adk_genai", "langfuse", "langgraph_langsmith", "langgraph_openinference"),
    *("langgraph_openinference_double", "langgraph_openllmetry", "llamaindex_openinference", "mlflow"),
    *("openai_agents_openinference", "openai_agents_openinference_double", "openai_openllmetry_legacy"),
    *("openai_otel_v2_events", "pydantic_ai", "strands", "vercel_ai", "vercel_ai_genai"),
]


def load_traces(directory):
    traces = {}
    for path in sorted(directory.glob("[0-9]*")):
        _, signal, suffix = path.name.split(".")
        batch = decode_request(signal, path.read_bytes(), "json" if suffix == "json" else "protobuf", LimitsConfig())
        for span in batch.spans:
            traces.setdefault(span.trace_id, Trace(span.trace_id)).spans.append(span)
        for log in batch.logs:
            traces.setdefault(log.trace_id, Trace(log.trace_id)).logs.append(log)
    return traces


@pytest.fixture(params=CAPTURES)
def scenarios(request, shared_data):
    directory = shared_data / "captures" / request.param
    traces = load_traces(directory)
    expected = json.loads((directory / "expected.json").read_bytes())["scenarios"].values()
    return [(traces[scenario["trace_id"]], scenario) for scenario in expected]


def test_captured_run_matches_expected_values(scenarios):
    for trace, expected in scenarios:
        run = assemble_run(trace, AttributesConfig())
        actual = {
            "user_input": run.input,
            "final_answer": run.output,
            "tool_calls": [
                {"name": call.name, "arguments": call.arguments, "error": call.error} for call in run.tool_calls
            ],
            "llm_calls": len(run.model_calls),
            "input_tokens": run.input_tokens,
            "output_tokens": run.output_tokens,
            "session_id": run.session_id,
        }
        assert actual == {key: expected[key] for key in actual}
        assert run.complete
        assert run.cost == pytest.approx((run.input_tokens * 0.15 + run.output_tokens * 0.6) / 1e6)


def test_captured_conversation_has_each_message_once(scenarios):
    for trace, expected in scenarios:
        run = assemble_run(trace, AttributesConfig())
        answer = ["assistant"] if expected["final_answer"] else []
        assert [message.role for message in run.messages] == [
            "system",
            "user",
            "assistant",
            *["tool"] * len(run.tool_calls),
            *answer,
        ]
        assert all(message.span_id for message in run.messages)
        for call in run.tool_calls:
            assert any(call is requested_call for requested_call in run.messages[call.message_index].tool_calls)
            assert call.error_message if call.error else call.arguments["order_id"] in call.result
            assert "tool_call_id" not in (call.result or "")


def test_captured_runs_share_deployment_identity(scenarios):
    runs = [assemble_run(trace, AttributesConfig()) for trace, _ in scenarios]
    assert all((run.family, run.versions) == (runs[0].family, runs[0].versions) for run in runs)
    assert "gpt-4o-mini" in runs[0].versions["model"]


def test_captured_run_is_independent_of_arrival_order(scenarios):
    for trace, _ in scenarios:
        run = assemble_run(trace, AttributesConfig())
        random.Random(1).shuffle(trace.spans)
        random.Random(1).shuffle(trace.logs)
        assert assemble_run(trace, AttributesConfig()) == run
