"""Sends the records of several senders to a real server, and reads the runs through the API and the pages."""

import json

import pytest

from tests.collector.assembly.agent_events import TURN_FACTORIES, make_claude_turn
from tests.support.otlp import build_agent_spans, build_export_request, build_span, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.collector.otlp.encoder import encode_record
from tracesieve.schemas.span import Log

PAUSED_TRACE_ID = make_hex_id("paused")


def send_logs(server, logs):
    server.send(b"".join(map(encode_record, logs)), "logs")


def wait_for_runs(server, run_count, **filters):
    def list_finished_runs():
        runs = [run for run in server.get("/api/v1/traces", **filters)["traces"] if run["state"] == "complete"]
        return runs if len(runs) >= run_count and all(run["output"] for run in runs) else None

    return wait_until(list_finished_runs)


@pytest.fixture(scope="module")
def restarted_server(tmp_path_factory):
    """A server that was restarted in the middle of a turn of each coding agent, and that has a second turn of each."""
    config = {"redaction": {"enabled": False}, "settling": {"quiet_seconds": 0.2}}
    with run_server(tmp_path_factory.mktemp("senders"), config) as server:
        turns = [make_turn() + make_turn(20, "Again.", "p-2") for make_turn in TURN_FACTORIES.values()]
        for logs in turns:
            send_logs(server, logs[:3])
        server.stop()
        server.start()
        for logs in turns:
            send_logs(server, logs[3:])
        yield server


@pytest.mark.parametrize("agent", TURN_FACTORIES)
def test_agent_events_across_restart_give_one_run_per_turn(restarted_server, agent):
    runs = wait_for_runs(restarted_server, 2, family=agent)
    assert sorted((run["input"], run["llm_calls"], run["flagged"]) for run in runs) == [
        ("Again.", 2, False),
        ("List the files.", 2, False),
    ]


def test_derived_span_can_be_opened(restarted_server):
    trace_id = wait_for_runs(restarted_server, 2, family="codex")[0]["trace_id"]
    span_id = restarted_server.wait_for_trace(trace_id)["spans"][-1]["span_id"]
    assert restarted_server.http.get(f"/api/v1/traces/{trace_id}/spans/{span_id}").status_code == 200
    assert "There is one file." in restarted_server.http.get(f"/traces/{trace_id}").text


@pytest.fixture(scope="module")
def paused_trace(restarted_server):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.arguments": "{}"}
    agent = {"gen_ai.operation.name": "invoke_agent", "input.value": "Refund it."}
    spans = [
        build_span(PAUSED_TRACE_ID, "agent", agent, error="ApprovalRequired: "),
        build_span(PAUSED_TRACE_ID, "refund", tool, parent="agent", error="ApprovalRequired: "),
    ]
    restarted_server.send(build_export_request(spans + build_agent_spans(make_hex_id("finished")), service="refunds"))
    restarted_server.wait_for_trace(make_hex_id("finished"))
    return restarted_server.wait_for_trace(PAUSED_TRACE_ID)


def test_paused_run_fails_no_check(paused_trace):
    assert (paused_trace["state"], paused_trace["flagged"], paused_trace["error"]) == ("paused", False, None)
    assert [score for score in paused_trace["scores"] if score["verdict"] == "fail"] == []


@pytest.mark.usefixtures("paused_trace")
def test_paused_run_enters_no_failure_rate(restarted_server):
    total = restarted_server.get("/api/v1/overview", service="refunds")["total"]
    assert (total["runs"], total["failures"]["total"]) == (2, 1)


@pytest.mark.usefixtures("paused_trace")
def test_paused_run_page_shows_state(restarted_server):
    page = restarted_server.http.get(f"/traces/{PAUSED_TRACE_ID}").text
    assert "paused for approval" in page
    assert "awaits approval" in page


@pytest.fixture(scope="module")
def sender_problems(restarted_server):
    logs = make_claude_turn(100, "<REDACTED>", "p-3")[:-1]
    for log in logs:
        log.attributes.pop("tool_input", None)
        log.resource = {"service.name": "private-cli"}
    send_logs(restarted_server, logs)
    send_logs(restarted_server, [Log("", time_ns=1, body="started", resource={"service.name": "<b>logger"})])
    restarted_server.send(build_export_request([build_span(make_hex_id("ping"), "GET /ping")], service="gateway"))

    def get_all_problems():
        problems = restarted_server.get("/api/v1/senders")["problems"]
        return problems if len(problems) >= 4 else None

    return wait_until(get_all_problems)


def test_senders_names_only_services_that_are_not_understood(sender_problems):
    assert [(problem["service"], problem["kind"]) for problem in sender_problems] == [
        ("<b>logger", "no_run"),
        ("gateway", "no_run"),
        ("private-cli", "no_messages"),
        ("private-cli", "no_arguments"),
    ]


@pytest.mark.usefixtures("sender_problems")
def test_overview_names_service_and_setting(restarted_server):
    page = restarted_server.http.get("/").text
    assert "<b>private-cli</b>: its model calls have no messages. Set OTEL_LOG_USER_PROMPTS=1." in page
    assert "&lt;b&gt;logger" in page


@pytest.mark.usefixtures("sender_problems")
def test_doctor_names_service_and_setting(restarted_server):
    output = restarted_server.run_cli("doctor").stdout
    assert "private-cli: its tool calls have no arguments. Set OTEL_LOG_TOOL_DETAILS=1." in output


def select_expected_fields(trace, expected):
    actual = {key: trace[key] for key in expected}
    if "tool_calls" in expected:
        keys = expected["tool_calls"][0]
        actual["tool_calls"] = [{key: call[key] for key in keys} for call in trace["tool_calls"]]
    return actual | ({"cost": round(trace["cost"], 7)} if "cost" in expected else {})


def test_imported_public_cases_read_as_expected(server, shared_data):
    directories = [path for name in ("cases", "import-cases") for path in sorted((shared_data / name).iterdir())]
    process = server.run_cli("import", *directories)
    assert (process.returncode, process.stderr) == (0, "")
    server.wait_until_scored()
    actual_fields, expected_fields = {}, {}
    for directory in directories:
        case = json.loads((directory / "expected.json").read_bytes())
        expected = expected_fields[directory.name] = case.get("expect", {})
        trace_id = case.get("trace_id") or wait_for_runs(server, 1, session=expected["session_id"])[0]["trace_id"]
        trace = server.wait_for_trace(trace_id)
        actual_fields[directory.name] = select_expected_fields(trace, expected)
        assert not any(value in json.dumps(trace) for value in case.get("absent", ()))
        assert all(value in json.dumps(trace) for value in case.get("present", ()))
    assert actual_fields == expected_fields
