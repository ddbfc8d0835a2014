"""Runs the programs in examples/ as subprocesses against a server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES_DIRECTORY = Path(__file__).parents[3] / "examples"


def run_example(server, name):
    environment = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "120"}
    process = subprocess.run(
        [sys.executable, EXAMPLES_DIRECTORY / name], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    trace = server.wait_for_trace(process.stdout.split()[-1])
    assert "kim@example.org" not in json.dumps(trace)
    return trace


def test_plain_opentelemetry_example_produces_expected_run(server):
    trace = run_example(server, "plain_opentelemetry.py")
    assert trace["input"].startswith("Refund order A-1042 and tell <EMAIL_ADDRESS_")
    assert (trace["family"], trace["session_id"], trace["versions"]["prompt"]) == ("refunds", "chat-7", "12")
    assert trace["permissions"] == ["orders:read", "refunds:request"]
    assert trace["initial_state"] == {"orders": {"A-1042": {"total": 140}}}
    assert [(call["arguments"], call["result"]) for call in trace["tool_calls"]] == [
        ({"order_id": "A-1042"}, "Sent for approval.")
    ]
    assert [(decision["policy"], decision["tool"], decision["allowed"]) for decision in trace["policy_decisions"]] == [
        ("refund_limit", "refund", True)
    ]
    assert [document["id"] for document in trace["retrievals"][0]["documents"]] == ["refunds"]
    assert trace["cost"] == pytest.approx((240 * 0.15 + 30 * 0.6) / 1e6)
    assert [score["verdict"] for score in trace["scores"] if score["scorer"] == "feedback"] == ["pass"]


def test_pydantic_ai_example_produces_expected_run(server):
    pytest.importorskip("pydantic_ai")
    trace = run_example(server, "pydantic_ai_agent.py")
    assert (trace["input"], trace["output"]) == ("Where is my order?", "Your order has shipped.")
    assert ([call["name"] for call in trace["tool_calls"]], trace["llm_calls"]) == (["get_order"], 2)
    assert trace["cost"] is None
