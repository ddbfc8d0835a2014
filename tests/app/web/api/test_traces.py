"""Listing, searching, aggregating and exporting traces, through the API and `tracesieve traces`."""

import csv
import io
import json

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, build_span, make_hex_id
from tests.support.server import wait_until
from tracesieve.common.time_units import NS_PER_HOUR, NS_PER_SECOND

pytestmark = pytest.mark.usefixtures("listed_runs")

START_NS = 1_700_002_800 * NS_PER_SECOND  # 2023-11-14 23:00 UTC
TRACE_IDS = [make_hex_id(("listed", index)) for index in range(6)]
QUESTIONS = [
    "My name is Hannah Whitfield and my address is h.whitfield@example.org. Was the Teapot refunded?",
    "配送状況を教えてください。",
    "=HYPERLINK(1)",
    " +1;@SUM(A1)\n-2",
    "Is the 100% cotton_shirt in stock?\x1b[2J",
    "Where is my teapot, order KX-40417?",
]


@pytest.fixture(scope="module")
def listed_runs(server):
    """Six runs of the service `listed`, one hour apart. The last two are version 2, and the last is flagged."""
    for index, question in enumerate(QUESTIONS):
        tool_name = "update_order" if index == 5 else "get_order"
        spans = build_agent_spans(
            TRACE_IDS[index],
            question,
            calls=[(tool_name, {"page": page}, "ok") for page in range(index)],
            start_ns=START_NS + index * NS_PER_HOUR,
            family="b" if index % 2 else "a",
            session=f"l{index // 3}",
        )
        server.send(build_export_request(spans, "listed", "2" if index > 3 else "1"))
    return [server.wait_for_trace(trace_id) for trace_id in TRACE_IDS]


def list_matching_indexes(server, **filters):
    traces = server.get("/api/v1/traces", service="listed", **filters)["traces"]
    return [TRACE_IDS.index(trace["trace_id"]) for trace in traces]


def build_search_query(server, text):
    return server.http.post("/api/v1/search", json={"text": text}).json()["q"]


@pytest.mark.parametrize(
    ("filters", "expected_indexes"),
    [
        ({}, [5, 4, 3, 2, 1, 0]),
        ({"version": "2", "family": "a"}, [4]),
        ({"session": "l0", "sort": "oldest"}, [0, 1, 2]),
        ({"since": "2023-11-15T09:00:00+09:00", "until": "2023-11-15T02:00:00"}, [2, 1]),
        ({"last": "7d"}, []),
        ({"tool": "get_order"}, [4, 3, 2, 1]),
        ({"flagged": True}, [5]),
        ({"scorer": "forbidden_tools", "verdict": "fail"}, [5]),
        ({"q": "TEAPOT"}, [5, 0]),
        ({"q": "refund teapot"}, [0]),
        ({"q": "kx-40417"}, [5]),
        ({"q": "状況"}, [1]),
        ({"q": "100% cotton_"}, [4]),
        ({"q": "tea%"}, []),
        ({"q": "t_apot"}, []),
        ({"q": TRACE_IDS[3][:8]}, [3]),
        ({"q": TRACE_IDS[3].upper()}, [3]),
    ],
)
def test_filters_select_matching_traces(server, filters, expected_indexes):
    assert list_matching_indexes(server, **filters) == expected_indexes
    expected_count = {"count": len(expected_indexes), "more": False}
    assert server.get("/api/v1/trace-count", service="listed", **filters) == expected_count


@pytest.mark.parametrize("sort", ["newest", "oldest", "slowest", "costliest", "tokens", "spans"])
def test_pagination_any_sort_returns_each_trace_once(server, sort):
    first_page = server.get("/api/v1/traces", service="listed", sort=sort, limit=4)
    second_page = server.get("/api/v1/traces", service="listed", sort=sort, limit=4, cursor=first_page["next_cursor"])
    trace_ids = [trace["trace_id"] for trace in first_page["traces"] + second_page["traces"]]
    assert trace_ids == (TRACE_IDS if sort == "oldest" else TRACE_IDS[::-1])
    assert second_page["next_cursor"] is None


@pytest.mark.parametrize(
    ("text", "expected_indexes"),
    [("H.Whitfield@example.org", [2, 1, 0]), ("whitfield", [0]), ("Hannah Whitfield teapot", [0])],
)
def test_search_personal_value_matches_by_pseudonym(server, text, expected_indexes):
    """An e-mail address identifies a person, so it also finds the other turns of their session."""
    query = build_search_query(server, text)
    assert "whitfield" not in query.lower()
    assert list_matching_indexes(server, q=query) == expected_indexes


def test_search_unseen_email_is_pseudonymized(server):
    assert build_search_query(server, "nobody@example.org").startswith("<EMAIL")


@pytest.fixture(scope="module")
def rescored_trace(server):
    """A run of the service `changing` that passed, and was then flagged by a late span with an earlier start."""
    trace_id = make_hex_id("changing")
    spans = build_agent_spans(trace_id, "A marmalade question", start_ns=START_NS)
    server.send(build_export_request(spans, "changing"))
    server.wait_for_trace(trace_id)
    assert server.get("/api/v1/overview", service="changing")["total"]["failures"]["count"] == 0
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_order"}
    late_span = build_span(trace_id, "late", attributes, parent="root", start_ns=START_NS - 99 * NS_PER_HOUR)
    server.send(build_export_request([late_span], "changing"))
    wait_until(lambda: server.wait_for_trace(trace_id)["flagged"])


def test_list_rescored_trace_appears_once(server, rescored_trace):
    assert len(server.get("/api/v1/traces", q="marmalade")["traces"]) == 1
    assert server.get("/api/v1/traces", q="marmalade", flagged=False)["traces"] == []


def test_overview_rescored_trace_is_counted_once(server, rescored_trace):
    total = server.get("/api/v1/overview", service="changing")["total"]
    assert (total["runs"], total["failures"]["count"]) == (1, 1)


def test_csv_export_formulas_are_escaped(server):
    text = server.http.get("/api/v1/traces.csv?service=listed&sort=oldest").content.decode("utf-8-sig")
    inputs = [row["input"] for row in csv.DictReader(io.StringIO(text))]
    assert inputs[1:4] == [QUESTIONS[1], "'=HYPERLINK(1)", "' +1;'@SUM(A1)\n'-2"]


@pytest.fixture(scope="module")
def overview(server, listed_runs):
    return server.get("/api/v1/overview", service="listed", by="version")


def test_overview_totals_match_runs(overview, listed_runs):
    total = overview["total"]
    assert (total["runs"], total["failures"]["count"], total["failures"]["total"]) == (6, 1, 6)
    assert total["failures"]["low"] < 1 / 6 < total["failures"]["high"]
    assert total["tokens"] == sum(run["input_tokens"] + run["output_tokens"] for run in listed_runs)
    assert total["cost"] == pytest.approx(sum(run["cost"] for run in listed_runs))


def test_overview_by_version_has_one_series_per_version(overview):
    run_counts = {
        series["name"]: sum(point["runs"] for point in series["points"] if point) for series in overview["series"]
    }
    assert run_counts == {"1": 4, "2": 2}


def test_overview_second_version_is_release(overview):
    releases = [(release["version"], release["first_ns"]) for release in overview["releases"]]
    assert releases == [("2", START_NS + 4 * NS_PER_HOUR)]


def test_overview_failure_is_attributed_to_its_source(overview):
    assert overview["stages"]["tool_selection"]["count"] == overview["scorers"]["forbidden_tools"]["count"] == 1


def test_overview_page_long_history_defaults_to_last_week(server, trace_id):
    server.send(build_export_request(build_agent_spans(trace_id)))
    server.wait_for_trace(trace_id)
    assert "No runs match" in server.http.get("/?service=listed").text
    assert "1 of 6" in server.http.get("/?service=listed&last=").text


def test_compare_two_versions_gives_rates_by_family(server):
    comparison = server.get("/api/v1/compare", service="listed", baseline="1", candidate="2", scorer="forbidden_tools")
    rates_by_family = [
        [family[version]["figures"]["failures"] for version in ("baseline", "candidate")]
        for family in comparison["families"]
    ]
    counts_by_family = [[(rate["count"], rate["total"]) for rate in rates] for rates in rates_by_family]
    assert counts_by_family == [[(0, 2), (0, 1)], [(0, 2), (1, 1)]]
    assert [example["trace_id"] for example in comparison["examples"]] == TRACE_IDS[5:]


@pytest.fixture(scope="module")
def openapi(server):
    return server.get("/openapi.json")


@pytest.mark.parametrize(
    "path",
    [
        *("overview", "facets", "traces", "trace-count", "review", "alerts", "monitors", "judges", "policy"),
        *("redactions", "compare", "traces/{trace_id}", "traces/{trace_id}/spans/{span_id}", "sessions/{session_id}"),
    ],
)
def test_openapi_get_schema_matches_response_fields(server, openapi, path):
    schema = openapi["paths"][f"/api/v1/{path}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    documented_fields = openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["properties"]
    concrete_path = path.format(trace_id=TRACE_IDS[5], span_id=make_hex_id("root", 8), session_id="l0")
    query = {"service": "listed", "baseline": "1", "candidate": "2"} if path == "compare" else {}
    assert server.get(f"/api/v1/{concrete_path}", **query).keys() == documented_fields.keys()


@pytest.mark.parametrize(
    "path", ["search", "traces/{trace_id}/decisions", "alerts/{alert_id}/resolve", "fixtures/draft"]
)
def test_openapi_post_endpoint_is_documented(openapi, path):
    assert "post" in openapi["paths"][f"/api/v1/{path}"]


def test_traces_list_command_prints_sanitized_rows(server):
    lines = server.run_cli("traces", "list", "--service", "listed").stdout.splitlines()
    assert [line[:32] for line in lines[1:]] == TRACE_IDS[::-1]
    assert "flagged: forbidden_tools" in lines[1]
    assert "\x1b" not in "".join(lines)


def test_traces_list_command_search_finds_personal_value(server):
    output = server.run_cli("traces", "list", "--search", "h.whitfield@example.org", "--json").stdout
    assert [trace["trace_id"] for trace in json.loads(output)["traces"]] == TRACE_IDS[2::-1]


def test_traces_show_command_id_prefix_prints_every_section(server):
    output = server.run_cli("traces", "show", TRACE_IDS[5][:8]).stdout
    assert "\n    execute_tool update_order" in output
    assert "user: Where is my teapot" in output
    assert "^ fails forbidden_tools" in output
    assert "\nScores" in output


def test_traces_show_command_unknown_id_is_usage_error(server):
    process = server.run_cli("traces", "show", "0" * 32)
    assert process.returncode == 2
    assert "no trace has this id" in process.stderr
    assert "Traceback" not in process.stderr
