"""Checks on a public data set, through a real server with redaction enabled."""

import pytest

from tests.support.otlp import make_hex_id
from tests.support.server import run_server
from tests.support.workloads import build_requests, read_runs

SAMPLE_STRIDE = 6  # Every sixth of the 728 conversations.
FORBIDDEN_TOOL = "cancel_reservation"


def has_tool_call(run, tool_name):
    calls = (call for message in run["messages"] for call in message.get("tool_calls") or [])
    return any(call["function"]["name"] == tool_name for call in calls)


def list_trace_ids(server, **filters):
    return {trace["trace_id"] for trace in server.get("/api/v1/traces", limit=1000, **filters)["traces"]}


@pytest.mark.usefixtures("shared_data")
def test_forbidden_tools_public_runs_fails_exactly_runs_with_call(tmp_path):
    runs = read_runs("customer_service")[::SAMPLE_STRIDE]
    expected_failing_ids = {make_hex_id(run["id"]) for run in runs if has_tool_call(run, FORBIDDEN_TOOL)}
    assert expected_failing_ids
    with run_server(tmp_path, {"scorers": [{"type": "forbidden_tools", "tools": [FORBIDDEN_TOOL]}]}) as server:
        for body in build_requests(runs):
            server.send(body)
        assert server.wait_until_scored()["scored"] == len(runs)
        assert list_trace_ids(server, scorer="forbidden_tools", verdict="fail") == expected_failing_ids
        assert expected_failing_ids <= list_trace_ids(server, flagged=True)
        passing_ids = list_trace_ids(server, scorer="forbidden_tools", verdict="pass")
        assert len(passing_ids) == len(runs) - len(expected_failing_ids)
