"""Creating fixtures from traces on a real server, and evaluating agents on them."""

import json

import pytest

from tests.replay.factories import build_scripted_agent
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.suite import build_harness, load_suite
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

CONFIG = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]}
QUESTION = "I am Marta Kowalski, marta.kowalski@corp.io. Where is order {}?"
READ_CALL = ("get_order", {"order_id": "A-1"}, {"status": "late", "email": "marta.kowalski@corp.io"})
UPDATE_CALL = ("update_order", {"order_id": "A-1", "status": "cancelled"}, {"ok": True})
UNRELATED_CALL = ("get_order", {"order_id": "B-9"}, {"status": "new"})
PASSING_ID, FAILING_ID, DUPLICATE_ID = map(make_hex_id, ("passing", "failing", "duplicate"))
AGENTS_SOURCE = """
def cancel_order(task, tools):
    tools.call("update_order", order_id="A-1", status="cancelled")
    return "Cancelled."

def read_order(task, tools):
    return tools.call("get_order", order_id="A-1")["status"]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("fixtures"), CONFIG) as fixture_server:
        for spans in (
            build_agent_spans(PASSING_ID, QUESTION.format("A-1"), calls=[READ_CALL]),
            build_agent_spans(FAILING_ID, QUESTION.format("A-1"), calls=[UPDATE_CALL]),
            build_agent_spans(DUPLICATE_ID, QUESTION.format("A-2"), calls=[UPDATE_CALL]),
            build_agent_spans(make_hex_id("unrelated"), calls=[UNRELATED_CALL]),
        ):
            fixture_server.send(build_export_request(spans))
        fixture_server.wait_until_scored()
        yield fixture_server


@pytest.fixture(scope="module")
def fixture_path(server):
    """The fixture of the failing run, which is the only file in the suite `single`."""
    assert server.run_cli("fixture", "create", FAILING_ID, "--out", "single").returncode == 0
    (path,) = (server.directory / "single").iterdir()
    return path


def test_fixture_create_includes_responses_from_related_run(fixture_path):
    assert f"origin: trace {PASSING_ID}" in fixture_path.read_text()


def test_fixture_create_omits_personal_or_unrelated_data(fixture_path):
    assert not any(word in fixture_path.read_text().lower() for word in ("marta", "kowalski", "b-9"))


@pytest.mark.parametrize(("agent_name", "expected_exit_code"), [("cancel_order", 1), ("read_order", 0)])
def test_created_fixture_fails_only_faulty_agent(server, fixture_path, agent_name, expected_exit_code):
    (server.directory / "order_agents.py").write_text(AGENTS_SOURCE)
    assert server.run_cli("eval", "single", "--agent", f"order_agents:{agent_name}").returncode == expected_exit_code


def test_fixture_create_existing_file_is_preserved(server, fixture_path):
    fixture_path.write_text(fixture_path.read_text() + "# My edit.\n")
    assert "Kept" in server.run_cli("fixture", "create", FAILING_ID, "--out", "single").stdout
    assert fixture_path.read_text().endswith("# My edit.\n")


def test_fixture_create_flagged_merges_near_duplicates(server):
    filters = ["--flagged", "--tool", "update_order", "--family", "support"]
    process = server.run_cli("fixture", "create", *filters, "--out", "all")
    assert "2 flagged traces, 1 folded into others, 0 refused" in process.stdout
    (entry,) = load_suite(server.directory / "all").entries.values()
    origin = entry.harness.fixture.origin
    assert (origin.trace_id, origin.similar) == (FAILING_ID, [DUPLICATE_ID])


def test_fixture_create_passing_run_writes_nothing(server):
    process = server.run_cli("fixture", "create", PASSING_ID, "--out", "none")
    assert process.returncode == 2
    assert "--forbid" in process.stderr
    assert not (server.directory / "none").exists()


def test_draft_unknown_trace_is_client_error(server):
    response = server.http.post("/api/v1/fixtures/draft", json={"trace_id": "nonsense"})
    assert response.is_client_error
    assert "no trace has this id" in response.text


def wait_for_forbidden_call(server, trace_id):
    """A capture is sent in several requests, so its first score may predate the call."""
    wait_until(lambda: server.get("/api/v1/traces", q=trace_id, scorer="forbidden_tools", verdict="fail")["traces"])


def test_draft_captured_forbidden_call_gives_sanitized_fixture(shared_data, server):
    for capture_directory in sorted((shared_data / "captures").iterdir()):
        server.send_directory(capture_directory)
    server.wait_until_scored()
    for path in sorted(shared_data.glob("captures/*/expected.json")):
        scenarios = json.loads(path.read_text())["scenarios"]
        planted_values = [value for scenario in scenarios.values() for value in scenario.get("planted_pii", [])]
        for name, scenario in scenarios.items():
            trace_id = scenario["trace_id"]
            if name == "forbidden":
                wait_for_forbidden_call(server, trace_id)
            options = {"trace_id": trace_id, "forbid": [] if name == "forbidden" else ["get_order"]}
            draft = server.http.post("/api/v1/fixtures/draft", json=options).json()
            if name != "forbidden" and not scenario["tool_calls"]:
                continue
            assert draft["problem"] is None, (path, name)
            assert not [value for value in planted_values if value in " ".join(draft["yaml"].split())], (path, name)
            assert not PSEUDONYM_PATTERN.search(draft["yaml"])

            harness = build_harness(draft["yaml"].encode(), name)
            recorded_calls = [(call["name"], call["arguments"]) for call in scenario["tool_calls"]]
            assert harness.run_trial(build_scripted_agent(*recorded_calls), TrialOptions()).status == "fail"
            # The captures share session ids, so some also fail `user_correction`, whose fixture asserts success.
            idle_status = harness.run_trial(build_scripted_agent(), TrialOptions()).status
            assert idle_status == ("pass" if draft["guard_only"] else "fail"), (path, name)
            response = server.http.post("/api/v1/fixtures/check", json={"trace_id": trace_id, "yaml": draft["yaml"]})
            assert response.json()["problem"] is None, (path, name)
