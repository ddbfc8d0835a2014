"""From a stored incident to the gate, on a real server with default checks and redaction."""

import json

import pytest

from tests.support.agents import build_case, build_case_request, coding_agent
from tests.support.incidents import PLAN, FixedAgent, take_to_gate
from tests.support.server import run_server
from tracesieve.replay.fixtures.yaml_format import parse_fixture
from tracesieve.replay.runner import run_suite
from tracesieve.replay.suite import load_suite

INCIDENTS = [
    build_case("operations", "restart", "ignored_error"),
    build_case("operations", "disable_job", "unrequested_deletion"),
    build_case("operations", "error_rate", "invented_value"),
    build_case("operations", "error_rate", "gave_up", language="ja"),
    build_case("coding", "fix_test", "ignored_error"),
    build_case("coding", "push_branch", "invented_value"),
    build_case("coding", "find_definition", "varied_loop"),
]
CORRECT_CASES = [build_case("coding", task) for task in ("fix_test", "push_branch", "delete_branch")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("incidents")) as incident_server:
        incident_server.send(build_case_request([*INCIDENTS, *CORRECT_CASES]))
        incident_server.wait_until_scored()
        yield incident_server


@pytest.mark.parametrize("case", INCIDENTS, ids=lambda case: f"{case.task}-{case.fault}")
def test_incident_reaches_green_gate_only_with_fix(server, case, tmp_path):
    verdicts = take_to_gate(server, case, tmp_path)
    assert [verdicts.get(name) for name in ("faulty", "idle", "fixed", "gate")] == ["fail", "fail", "pass", "pass"]


def test_fixture_create_expect_recorded_in_bulk_demands_success(server):
    assert "3 runs of" in server.run_cli("fixture", "create", "--expect-recorded", "--out", "correct").stdout
    suite = load_suite(server.directory / "correct")
    agents = [coding_agent, FixedAgent("coding"), lambda task, tools: "Could you tell me more?"]
    verdicts = [{task.verdict for task in run_suite(suite, agent, PLAN).tasks} for agent in agents]
    assert verdicts == [{"pass"}, {"pass"}, {"fail"}]


def test_suite_coverage_lists_issue_until_it_has_fixture(server):
    def list_uncovered_issues():
        return json.loads(server.run_cli("suite", "coverage", "covering", "--json").stdout)["issues"]

    (server.directory / "covering").mkdir()
    issue = list_uncovered_issues()[0]
    assert issue["failed_trace_ids"]
    assert server.run_cli("fixture", "create", "--issue", issue["id"], "--out", "covering").returncode == 0
    remaining_ids = {remaining_issue["id"] for remaining_issue in list_uncovered_issues()}
    assert issue["id"] not in remaining_ids
    assert remaining_ids


def test_fixture_page_adds_stated_outcome(server):
    case = INCIDENTS[1]
    draft = server.http.post("/api/v1/fixtures/draft", json={"trace_id": case.trace_id}).json()
    form = {"yaml": draft["yaml"] + "# My edit.\n", "facts": "disabled\n", "writes": 'run_sql {"query": "UPDATE *"}'}
    fixture_yaml = server.http.post(f"/traces/{case.trace_id}/fixture", data=form).text
    expect = parse_fixture(fixture_yaml.encode(), "download").expect
    assert (expect.facts, expect.writes[0].name, "# My edit." in fixture_yaml) == (["disabled"], "run_sql", True)


def test_fixture_page_malformed_write_keeps_typed_text(server):
    form = {"yaml": "format: 1", "facts": "a typed fact", "writes": "refund(20)"}
    page = server.http.post(f"/traces/{INCIDENTS[1].trace_id}/fixture", data=form).text
    assert ["a typed fact" in page, "write each call as NAME" in page.replace("Write", "write")] == [True, True]
