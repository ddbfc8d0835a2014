"""The pages' HTML, requested without a browser."""

import re

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, build_span, make_hex_id
from tests.support.server import wait_until


@pytest.mark.parametrize(
    ("path", "expected_status", "expected_text"),
    [
        ("/nowhere", 404, "no page at this address"),
        (f"/traces/{'0' * 32}", 404, "No trace has this id"),
        ("/traces/%27%00", 404, "No trace has this id"),
        ("/sessions/unknown", 404, "No trace belongs"),
        ("/alerts/none", 404, "No alert has this id"),
        ("/review/none", 404, "no longer in the review queue"),
        ("/traces?sort=sideways", 400, "Sort: "),
        ("/traces?cursor=1", 400, "Cursor: "),
        ("/?since=yesterday", 400, "Since: "),
        ("/?since=0001-01-01&until=9999-12-31", 200, "Overview"),
        ("/?since=2020-01-02&until=2020-01-01", 200, "No runs match"),
        ("/?since=9999-01-01", 200, "No runs match"),
        ("/traces?service=&utm_source=chat&q=%25%5C%27_zzz", 200, "No trace matches"),
    ],
)
def test_page_unusual_url_gives_explanation(server, path, expected_status, expected_text):
    response = server.http.get(path, headers={"accept": "text/html"})
    assert response.status_code == expected_status
    assert expected_text in response.text


def test_trace_page_failure_on_later_page_links_to_its_step(server, trace_id):
    def build_tool_span(index, tool_name):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool_name,
            "gen_ai.tool.call.arguments": f'{{"page": {index}}}',
        }
        return build_span(trace_id, tool_name, attributes, parent="root", label=index)

    root_span = build_span(trace_id, "run", {"gen_ai.operation.name": "invoke_agent"}, label="root")
    read_spans = [build_tool_span(index, "get_page") for index in range(320)]
    server.send(build_export_request([*read_spans, build_tool_span(320, "update_order"), root_span]))
    server.wait_for_trace(trace_id)
    first_page = server.http.get(f"/traces/{trace_id}").text
    assert f'href="/traces/{trace_id}?part=2#step-321"' in first_page
    assert first_page.count('<a id="span-') == 322
    assert re.search(r'id="step-321" class="[^"]*flagged', server.http.get(f"/traces/{trace_id}?part=2").text)


def test_session_turns_are_ordered_by_start_time(server, trace_id):
    session_id = "team/a b?#1"
    for index in (1, 0):
        turn_id = make_hex_id((trace_id, index))
        spans = build_agent_spans(turn_id, f"Question {index}?", session=session_id, start_ns=10**18 + index)
        server.send(build_export_request(spans))
    trace_page = server.http.get(f"/traces/{make_hex_id((trace_id, 0))}").text
    session_path = re.search(r'href="(/sessions/[^"]+)"', trace_page)[1]
    wait_until(lambda: len(server.get("/api/v1/traces", session=session_id)["traces"]) == 2)
    assert re.findall(r"Question \d", server.http.get(session_path).text) == ["Question 0", "Question 1"]
    turns = server.get(f"/api/v1{session_path}")["turns"]
    assert [turn["run"]["input"] for turn in turns] == ["Question 0?", "Question 1?"]


def test_policy_page_redacted_value_is_counted(server, trace_id):
    def count_redacted_ibans():
        return server.get("/api/v1/redactions")["counts"].get("IBAN_CODE", 0)

    initial_count = count_redacted_ibans()
    server.send(build_export_request(build_agent_spans(trace_id, "Refund it to GB94BARC10201530093459 please.")))
    wait_until(lambda: count_redacted_ibans() > initial_count)
    assert "IBAN_CODE" in server.http.get("/policy").text
