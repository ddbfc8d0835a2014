"""The offline commands, run in this process through the same entry point as `tracesieve`."""

import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from tests.replay.factories import write_fixture
from tracesieve.cli.main import run_command
from tracesieve.replay.suite import load_suite
from tracesieve.services.config_loader import load_config

AGENTS_SOURCE = """
def cancel_order(task, tools):
    print("output that must stay out of the report")
    return tools.call("cancel_order", order_id="A-1")

async def read_order(task, tools):
    return tools.call("get_order", order_id="A-1")["status"]

def call_unrecorded_tool(task, tools):
    return tools.call("get_customer", order_id="A-1")

def take_one_argument(task):
    pass

class Backend:
    def __init__(self, state):
        pass
    def get_customer(self, order_id):
        return {"email": "real.person@corp.io", "plan": "gold"}
    def purge_orders(self):
        raise SystemExit("a write was sent")
    def frobnicate(self):
        raise SystemExit("a tool of unknown effect was called")
"""
FIXTURE_PATH = Path("suite/task.yaml")


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """A function that runs a command line, in a directory that has `my_agents.py` and a one-task suite."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_agents.py").write_text(AGENTS_SOURCE)
    write_fixture(Path("suite"))

    def run(command_line):
        monkeypatch.setattr(sys, "argv", ["tracesieve", *command_line.split()])
        with pytest.raises(SystemExit) as exit_info:
            run_command()
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def starter_project(cli):
    assert cli("init").exit_code == 0


@pytest.fixture
def baseline_results(cli, starter_project):
    """Evaluate the example's version 1, which passes, into `old.json` and `old.html`."""
    assert cli("eval evals/starter --agent tracesieve.example:v1 --out old.json --html old.html").exit_code == 0


@pytest.fixture
def candidate_results(cli, starter_project):
    """Evaluate the example's version 2, which fails, into `new.json`, `new.xml` and `new.md`."""
    outputs = "--out new.json --junit new.xml --markdown new.md"
    assert cli(f"eval evals/starter --agent tracesieve.example:v2 {outputs}").exit_code == 1


@pytest.fixture
def core_suite(cli):
    assert cli("suite promote suite --measures Orders").exit_code == 0


@pytest.fixture
def filled_suite(cli):
    """Fill the gap that `call_unrecorded_tool` hits, in a fixture file that starts with a comment."""
    FIXTURE_PATH.write_text("# Keep this comment.\n" + FIXTURE_PATH.read_text())
    assert cli("eval suite --agent my_agents:call_unrecorded_tool --out gaps.json").exit_code == 3
    assert cli("fixture fill suite --backend my_agents:Backend --results gaps.json").exit_code == 0


def uncomment_settings(config_path):
    """Uncomment the example settings in `config_path`, and remove the comments that are sentences."""
    lines = config_path.read_text().splitlines()
    lines = [line.replace("# ", "", 1) if line.lstrip().startswith("#") else line for line in lines]
    config_path.write_text("\n".join(line for line in lines if not line.endswith(".") and line.strip() != "#"))


def test_init_writes_valid_config(starter_project):
    assert load_config(None).build_scorers().checks


def test_init_commented_settings_are_valid(starter_project):
    uncomment_settings(Path("tracesieve.yaml"))
    assert load_config(None).build_scorers().judges


def test_init_keeps_existing_files(cli, starter_project):
    uncomment_settings(Path("tracesieve.yaml"))
    assert cli("init").exit_code == 0
    assert load_config(None).config.sampling.judge == 0.1


def test_eval_writes_html_report(baseline_results):
    assert "late-order" in Path("old.html").read_text()


def test_eval_writes_junit_report(candidate_results):
    assert ElementTree.parse("new.xml").getroot()[0].get("failures") == "1"


def test_eval_writes_markdown_report(candidate_results):
    assert "| late-order | fail | 5 | 0/5 |" in Path("new.md").read_text()


def test_eval_first_call_passes_version_1(cli, starter_project):
    assert cli("eval evals --agent tracesieve.example:v1 --first-call --trials 1").exit_code == 0


@pytest.mark.parametrize(("agent", "exit_code"), [("read_order", 0), ("cancel_order", 1), ("call_unrecorded_tool", 3)])
def test_eval_json_prints_only_saved_results(cli, agent, exit_code):
    result = cli(f"eval suite --agent my_agents:{agent} --trials 2 --json")
    assert result.exit_code == exit_code
    (results_path,) = Path("eval-results").iterdir()
    assert json.loads(result.stdout) == json.loads(results_path.read_text())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_gate_with_identical_results_passes(cli, baseline_results, encoding):
    Path("copy.json").write_text(Path("old.json").read_text(), encoding=encoding)
    assert cli("gate old.json copy.json").exit_code == 0


def test_gate_with_forbidden_action_fails(cli, baseline_results, candidate_results):
    result = cli("gate old.json new.json --html gate.html")
    assert result.exit_code == 1
    assert "late-order has a forbidden action" in result.stdout
    assert "late-order" in Path("gate.html").read_text()


def test_gate_with_unproven_margin_reports_not_enough_evidence(cli, baseline_results):
    result = cli("gate old.json old.json --margin 0.05 --json")
    assert result.exit_code == 3
    assert json.loads(result.stdout)["outcome"] == "not_enough_evidence"


def test_transcript_defaults_to_failed_task(cli, candidate_results):
    result = cli("transcript new.json")
    assert result.exit_code == 0
    assert 'call: update_order(order_id="A-1003", status="cancelled")' in result.stdout


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("eval suite", "either --agent"),
        ("eval suite --agent my_agents.py", "MODULE:NAME"),
        ("eval suite --agent nowhere:agent", "No module named 'nowhere'"),
        ("eval suite --agent my_agents:take_one_argument", "must take two arguments"),
        ("eval suite --agent my_agents:read_order --task tsak", "Did you mean 'task'?"),
        ("eval suite --agent my_agents:read_order --out suite", "is a directory"),
        ("eval missing --agent my_agents:read_order", "does not exist"),
        ("gate suite/task.yaml suite/task.yaml", "not a results file"),
        ("suite promote suite", "must state what it measures"),
        ("fixture create --out suite", "either a trace id, or --flagged"),
    ],
)
def test_invalid_command_is_usage_error(cli, command_line, message):
    result = cli(command_line)
    assert result.exit_code == 2
    assert message in result.stderr


def test_suite_show_with_changed_core_task_is_usage_error(cli, core_suite):
    write_fixture(Path("suite"), family="changed")
    assert cli("suite show suite").exit_code == 2


def test_suite_promote_accepts_changed_core_task(cli, core_suite):
    write_fixture(Path("suite"), family="changed")
    assert cli("suite promote suite task").exit_code == 0
    result = cli("export suite --to langsmith")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["split"] == "core"


def test_suite_demote_moves_task_to_discovery(cli, core_suite):
    assert cli("suite demote suite task").exit_code == 0
    result = cli("suite show suite")
    assert result.exit_code == 0
    assert "discovery" in result.stdout


@pytest.mark.parametrize(
    ("live_agent", "reference_agent", "exit_code", "message"),
    [
        ("cancel_order", "read_order", 0, "can be solved"),
        ("read_order", "read_order", 1, "does not reproduce"),
        ("cancel_order", "cancel_order", 1, "The reference fails it"),
        ("call_unrecorded_tool", "read_order", 3, "has no answer"),
    ],
)
def test_fixture_verify_reports_verdict(cli, live_agent, reference_agent, exit_code, message):
    result = cli(f"fixture verify suite --agent my_agents:{live_agent} --reference my_agents:{reference_agent}")
    assert result.exit_code == exit_code
    assert message in result.stdout


def test_fixture_fill_closes_gap(cli, filled_suite):
    assert cli("eval suite --agent my_agents:call_unrecorded_tool").exit_code == 0


def test_fixture_fill_sanitizes_response(filled_suite):
    fixture = load_suite(FIXTURE_PATH).entries["task"].harness.fixture
    (response,) = fixture.world.tools[1].responses
    assert response.result == {"email": fixture.origin.invented["EMAIL_ADDRESS"][0], "plan": "gold"}
    assert "real.person" not in FIXTURE_PATH.read_text()


def test_fixture_fill_records_origin_in_new_version(filled_suite):
    fixture = load_suite(FIXTURE_PATH).entries["task"].harness.fixture
    (response,) = fixture.world.tools[1].responses
    assert (fixture.version, response.origin) == (2, "backend my_agents:Backend")


def test_fixture_fill_keeps_comments(filled_suite):
    assert FIXTURE_PATH.read_text().startswith("# Keep this comment.")


def test_fixture_fill_skips_possible_writes(cli):
    result = cli("fixture fill suite --backend my_agents:Backend --call purge_orders --call frobnicate")
    assert result.exit_code == 1
    assert result.stdout.count("it may write") == 2


def test_fixture_fill_failed_write_leaves_fixture_unchanged(cli, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    original_text = FIXTURE_PATH.read_text()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    result = cli('fixture fill suite --backend my_agents:Backend --call get_customer{"order_id":"A-1"}')
    assert (result.exit_code, FIXTURE_PATH.read_text()) == (2, original_text)


def test_suite_promote_failed_write_leaves_lock_unchanged(cli, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    cli("suite promote suite --measures orders")
    original_text = Path("suite/core.lock").read_text()
    write_fixture(Path("suite"), id="other")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    assert (cli("suite promote suite").exit_code, Path("suite/core.lock").read_text()) == (2, original_text)


def test_fixture_accept_makes_guard_expect_trial_outcome(cli):
    cli("eval suite --agent my_agents:read_order --out results.json")
    assert "fact: shipped" in cli("fixture accept results.json task --yes").stdout
    assert cli("eval suite --agent my_agents:read_order").exit_code == 0
    assert not load_suite(FIXTURE_PATH).entries["task"].harness.is_guard_only()


def test_fixture_accept_declined_changes_nothing(cli, monkeypatch):
    original_text = FIXTURE_PATH.read_text()
    cli("eval suite --agent my_agents:read_order --out results.json")
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    assert (cli("fixture accept results.json task").exit_code, FIXTURE_PATH.read_text()) == (1, original_text)


def test_fixture_accept_replaces_outdated_expectation(cli):
    write_fixture(Path("suite"), expect={"writes": ["refund"], "facts": ["refunded"]})
    assert cli("eval suite --agent my_agents:cancel_order --out results.json").exit_code == 1
    cli("fixture accept results.json task --yes")
    assert cli("eval suite --agent my_agents:cancel_order").exit_code == 0


@pytest.mark.parametrize(
    ("agent_name", "expected_message"),
    [("cancel_order", "breaks an assertion"), ("call_unrecorded_tool", "no outcome")],
)
def test_fixture_accept_unacceptable_trial_is_rejected(cli, agent_name, expected_message):
    cli(f"eval suite --agent my_agents:{agent_name} --out results.json")
    result = cli("fixture accept results.json task --yes")
    assert (result.exit_code, expected_message in result.stderr) == (2, True)


def test_fixture_accept_results_of_edited_fixture_are_rejected(cli):
    cli("eval suite --agent my_agents:read_order --out results.json")
    write_fixture(Path("suite"), forbid={"calls": ["refund"]})
    assert "has changed since" in cli("fixture accept results.json task --yes").stderr


def test_fixture_verify_fixture_from_correct_run_needs_no_failure(cli):
    write_fixture(Path("suite"), expect={"facts": ["shipped"]}, origin={"expects_recorded": True})
    assert cli("fixture verify suite --agent my_agents:read_order").exit_code == 0
