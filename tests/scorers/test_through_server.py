"""The checks that need the store: reactions across a session's traces, and rules that name an unknown tool."""

import time

import pytest

from tests.support.agents import build_case, build_case_request
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_cli, run_server, wait_until

RULE = {"type": "forbidden_tools", "name": "never", "tools": ["truncate_table", "Run_SQL", "launch_rocket"]}
MINUTE_NS = 60 * 10**9


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("server"), {"scorers": [RULE], "redaction": {"enabled": False}}) as server:
        server.send(build_case_request([build_case("operations", "error_rate")]))
        server.wait_until_scored()
        yield server


def get_verdict(server, trace_id):
    scores = server.get(f"/api/v1/traces/{trace_id}")["scores"]
    return next(score["verdict"] for score in scores if score["scorer"] == "user_correction")


@pytest.mark.parametrize("arrival_order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("reaction", ["No, that's wrong.", "Where is my parcel?"])
def test_user_correction_reaction_in_next_trace_flags_earlier_trace(server, reaction, arrival_order):
    session = make_hex_id((reaction, arrival_order))
    trace_ids = [make_hex_id((session, index)) for index in range(2)]
    start_ns = time.time_ns() - 2 * MINUTE_NS
    for index in arrival_order:
        question = ["Where is my parcel?", reaction][index]
        spans = build_agent_spans(trace_ids[index], question, session=session, start_ns=start_ns + index * MINUTE_NS)
        server.send(build_export_request(spans))
        server.wait_until_scored()
    wait_until(lambda: trace_ids[0] in str(server.get("/api/v1/traces", flagged=True)))
    assert [get_verdict(server, trace_id) for trace_id in trace_ids] == ["fail", "pass"]


def test_scorers_api_lists_tools_neither_called_nor_offered(server):
    unknown_tools = server.get("/api/v1/scorers")["unknown_tools"]
    assert [(tool["rule"], tool["pattern"], tool["suggestion"]) for tool in unknown_tools] == [
        ("never.tools", "Run_SQL", "run_sql"),
        ("never.tools", "launch_rocket", None),
    ]


def test_overview_page_shows_unknown_tool(server):
    assert "Did you mean &#39;run_sql&#39;?" in server.http.get("/").text


@pytest.mark.parametrize(
    ("command", "options"), [("score", []), ("doctor", ["--config=config.yaml", "--data-dir=data"])]
)
def test_cli_shows_unknown_tool(server, command, options):
    output = run_cli(command, "--url", server.url, *options, cwd=server.directory).stdout
    assert "Did you mean 'run_sql'?" in " ".join(output.split())
