import pytest

from tests.replay.factories import READ_CALL, UNRECORDED_READ_CALL, build_scripted_agent, write_fixture
from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor
from tracesieve.replay.authoring.gap_filler import fill_fixture_gaps
from tracesieve.replay.authoring.read_policy import ReadPolicy
from tracesieve.replay.gate.decision import evaluate_gate
from tracesieve.replay.runner import EvaluationPlan, run_suite
from tracesieve.replay.suite import load_suite
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.schemas.fixture import Call

IDENTITY_REDACTOR = Redactor(RedactionConfig(enabled=False))
TOOL_NAMES = ("shell", "run_sql", "reboot_host", "cancel_order", "check_out", "get_order", "http_request")
# Release 0.1.0 recorded `writes: false` for every tool that `tools.writes` omitted.
RELEASED_SECTIONS = {
    "todo": ["Confirm `writes` on each tool under `world.tools`. Proposed as writing: none."],
    "world": {"tools": [{"name": name, "writes": False} for name in TOOL_NAMES]},
    "origin": {"trace_id": "a" * 32},
}
sent_calls = []


class RecordingBackend:
    """A mock that only records what it receives."""

    def __init__(self, state):
        sent_calls.clear()

    def __getattr__(self, name):
        return lambda **arguments: sent_calls.append(name) or {"status": "new"}


def fill_call(directory, name, arguments, confirmed_reads=(), writes=()):
    """Fill one call, and return whether the backend received it."""
    (entry,) = load_suite(directory).entries.values()
    policy = ReadPolicy(ToolsConfig(writes=list(writes)), [Call(**read) for read in confirmed_reads])
    fill_fixture_gaps(
        entry, [Call(name=name, arguments=arguments)], f"{__name__}:RecordingBackend", IDENTITY_REDACTOR, policy
    )
    return sent_calls == [name]


@pytest.mark.parametrize(
    ("name", "arguments", "is_sent"),
    [
        ("shell", {"command": "kubectl get pods"}, True),
        ("run_sql", {"query": "SELECT 1"}, True),
        ("get_order", {"order_id": "A-2"}, True),
        ("shell", {"command": "rm -rf build"}, False),
        ("shell", {"command": "ls && ./cleanup.sh"}, False),
        ("shell", {"line": "make", "directory": "build"}, False),
        ("run_sql", {"query": "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"}, False),
        ("http_request", {"method": "DELETE", "url": "/orders/1"}, False),
        ("reboot_host", {}, False),
        ("cancel_order", {}, False),
        ("check_out", {}, False),
    ],
)
def test_fill_generated_fixture_sends_only_shown_reads(tmp_path, name, arguments, is_sent):
    write_fixture(tmp_path, **RELEASED_SECTIONS)
    assert fill_call(tmp_path, name, arguments, writes=["update_*"]) == is_sent


@pytest.mark.parametrize(
    ("name", "arguments", "is_sent"),
    [
        ("check_out", {}, True),
        ("cancel_order", {}, False),
        ("shell", {"command": "./cleanup.sh"}, False),
        ("shell", {"line": "make", "directory": "build"}, False),
    ],
)
def test_fill_resolved_todo_confirms_only_plain_tools(tmp_path, name, arguments, is_sent):
    write_fixture(tmp_path, **RELEASED_SECTIONS | {"todo": []})
    assert fill_call(tmp_path, name, arguments) == is_sent


@pytest.mark.parametrize(
    ("command", "confirmed_arguments", "is_sent"),
    [
        ("./status.sh", {"command": "./status.sh"}, True),
        ("./status.sh", {}, False),
        ("rm x", {"command": "rm x"}, False),
    ],
)
def test_fill_confirmation_must_name_the_command(tmp_path, command, confirmed_arguments, is_sent):
    write_fixture(tmp_path)
    confirmed_reads = [{"name": "shell", "arguments": confirmed_arguments}]
    assert fill_call(tmp_path, "shell", {"command": command}, confirmed_reads) == is_sent


def test_fill_configured_write_with_read_verb_is_not_sent(tmp_path):
    write_fixture(tmp_path)
    assert not fill_call(tmp_path, "get_token", {}, writes=["get_token"])


def evaluate_calls(directory, *calls):
    return run_suite(load_suite(directory), build_scripted_agent(*calls), EvaluationPlan(2))


@pytest.fixture
def suite_directory(tmp_path):
    return write_fixture(tmp_path, expect={"facts": ["done"]}).parent


def test_gate_baseline_from_before_fills_is_accepted(suite_directory):
    baseline = evaluate_calls(suite_directory, READ_CALL)
    fill_call(suite_directory, *UNRECORDED_READ_CALL)
    fill_call(suite_directory, "list_orders", {})
    assert evaluate_gate(baseline, evaluate_calls(suite_directory, UNRECORDED_READ_CALL)).outcome == "pass"


def test_gate_baseline_that_made_filled_call_is_rejected(suite_directory):
    baseline = evaluate_calls(suite_directory, UNRECORDED_READ_CALL)
    fill_call(suite_directory, *UNRECORDED_READ_CALL)
    with pytest.raises(UserError, match="for the baseline again"):
        evaluate_gate(baseline, evaluate_calls(suite_directory, READ_CALL))


def test_gate_baseline_from_before_fill_with_edit_is_rejected(suite_directory):
    baseline = evaluate_calls(suite_directory, READ_CALL)
    fill_call(suite_directory, *UNRECORDED_READ_CALL)
    path = suite_directory / "task.yaml"
    path.write_text(path.read_text().replace("shipped", "lost"))
    with pytest.raises(UserError, match="different versions of the fixture"):
        evaluate_gate(baseline, evaluate_calls(suite_directory, READ_CALL))
