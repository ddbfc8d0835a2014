"""`--json` on every command. A new command fails these tests until it has the option and an entry in `INVOCATIONS`."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
import typer

from tests.replay.factories import write_fixture
from tests.scorers.model_server import run_model_server
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_cli, run_server, wait_until
from tracesieve.cli.main import build_cli, run_command

ADMIN_TOKEN = "a" * 32
TRACE_ID = make_hex_id("json output")
COMMANDS_WITHOUT_REPORT = {"serve"}
COMMANDS_TESTED_ELSEWHERE = {"demo"}
# The arguments and the expected exit code of each command. They run in this order, on one server and one directory.
INVOCATIONS = {
    "init": ("project", 0),
    "doctor": ("--config no_redaction.yaml", 1),
    "fetch-model": ("--config no_redaction.yaml", 0),
    "redact": ("--config no_redaction.yaml --data-dir key", 0),
    "import": ("request.pb", 0),
    "traces list": ("", 0),
    "traces show": (TRACE_ID, 0),
    "traces export": ("--out runs.jsonl", 0),
    "policy": ("", 0),
    "rates": ("", 0),
    "topics": ("", 0),
    "predictors": ("", 0),
    "score": ("", 0),
    "alerts list": ("", 0),
    "alerts show": ("{alert}", 0),
    "alerts resolve": ("{alert}", 0),
    "alerts reopen": ("{resolved_alert}", 0),
    "alerts monitors": ("", 0),
    "issues list": ("", 0),
    "issues show": ("{issue}", 0),
    "review list": ("", 0),
    "review show": ("{item}", 0),
    "review decide": (f"{TRACE_ID} --fault agent", 0),
    "issues resolve": ("{issue}", 0),
    "issues ignore": ("{issue}", 0),
    "issues reopen": ("{issue}", 0),
    "calibrate": ("", 0),
    "judge rubric": ("groundedness", 0),
    "judge try": ("groundedness", 0),
    "fixture create": (f"{TRACE_ID} --out created", 0),
    "fixture schema": ("", 0),
    "eval": ("suite --agent json_agents:read_order --trials 1 --out results.json", 0),
    "transcript": ("results.json task", 0),
    "gate": ("results.json results.json", 3),
    "fixture verify": ("suite --agent json_agents:read_order --trials 1", 1),
    "fixture accept": ("results.json task --yes", 0),
    "fixture fill": ("suite --backend json_agents:Backend --call get_customer --config no_redaction.yaml", 0),
    "suite show": ("suite", 0),
    "suite coverage": ("suite", 0),
    "suite promote": ("suite --measures lookups", 0),
    "suite demote": ("suite task", 0),
    "export": ("suite --to inspect", 0),
    "token create": ("ci --role ingest", 0),
    "token list": ("", 0),
    "token revoke": ("ci", 0),
    "backup": ("store.jsonl.gz", 0),
    "restore": ("store.jsonl.gz --merge", 0),
    "repair": ("", 0),
    "erase": (f"--trace {TRACE_ID} --yes", 0),
}
AGENTS_SOURCE = """
import atexit, os

def read_order(task, tools):
    print("from print")
    return tools.call("get_order", order_id="A-1")["status"]

def write_everywhere(task, tools):
    os.system("echo from subprocess")
    atexit.register(print, "from atexit")
    return tools.call("cancel_order", order_id="A-1")

class Backend:
    def __init__(self, state):
        print("from the backend")
    def get_customer(self):
        return {"plan": "gold"}
"""


def collect_commands(command, path=()):
    """Return each leaf command by its full name."""
    if not hasattr(command, "commands"):
        return {" ".join(path): command}
    children = [collect_commands(child, (*path, name)) for name, child in command.commands.items()]
    return {name: leaf for leaves in children for name, leaf in leaves.items()}


COMMANDS = collect_commands(typer.main.get_command(build_cli()))


def run_in_process(command_line):
    """Return the exit code and the standard output of a command."""
    with (
        pytest.MonkeyPatch.context() as patch,
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()),
        pytest.raises(SystemExit) as exit_info,
    ):
        patch.setattr(sys, "argv", ["tracesieve", *command_line.split()])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Hello.")))
        run_command()
    return exit_info.value.code, stdout.getvalue()


def write_project(directory):
    (directory / "json_agents.py").write_text(AGENTS_SOURCE)
    (directory / "no_redaction.yaml").write_text("{redaction: {enabled: false}, learning: {embedding_models: []}}")
    write_fixture(directory / "suite")


class ServerIds:
    """Resolves the placeholders in `INVOCATIONS`, waiting for the server to create each object."""

    def __init__(self, server):
        self._server = server

    def __getitem__(self, name):
        path, key = {
            "alert": ("alerts", "alerts"),
            "resolved_alert": ("alerts?status=resolved", "alerts"),
            "issue": ("issues", "issues"),
            "item": ("review", "items"),
        }[name]
        return wait_until(lambda: self._server.get(f"/api/v1/{path}")[key])[0]["id"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The exit code and the standard output of each invocation with `--json`."""
    directory = tmp_path_factory.mktemp("json")
    write_project(directory)
    with run_model_server() as model, pytest.MonkeyPatch.context() as patch:
        config = {
            "redaction": {"enabled": False},
            "learning": {"embedding_models": []},
            "scorers": [{"type": "forbidden_tools", "tools": ["update_order"], "severity": "critical"}],
            "judging": {"model": "gpt-4o-mini", "base_url": model.url},
        }
        with run_server(directory, config, env={"TRACESIEVE_ADMIN_TOKEN": ADMIN_TOKEN}) as server:
            server.http.headers["authorization"] = f"Bearer {ADMIN_TOKEN}"
            request = build_export_request(build_agent_spans(TRACE_ID, calls=[("update_order", {"id": "A-1"}, "ok")]))
            server.send(request)
            server.wait_until_scored()
            patch.chdir(directory)
            patch.setattr(sys, "path", list(sys.path))
            patch.setenv("TRACESIEVE_URL", server.url)
            patch.setenv("TRACESIEVE_TOKEN", ADMIN_TOKEN)
            Path("request.pb").write_bytes(request.SerializeToString())
            return {
                name: run_in_process(f"{name} {arguments.format_map(ServerIds(server))} --json")
                for name, (arguments, _) in INVOCATIONS.items()
            }


def test_cli_every_reporting_command_has_json_option():
    names = {name for name, command in COMMANDS.items() if not any("--json" in param.opts for param in command.params)}
    assert names == COMMANDS_WITHOUT_REPORT


def test_cli_every_reporting_command_has_an_invocation():
    assert COMMANDS.keys() - COMMANDS_WITHOUT_REPORT - COMMANDS_TESTED_ELSEWHERE == INVOCATIONS.keys()


@pytest.mark.parametrize("name", INVOCATIONS)
def test_command_with_json_prints_one_document_and_keeps_exit_code(results, name):
    exit_code, stdout = results[name]
    assert isinstance(json.loads(stdout), dict | list)
    assert exit_code == INVOCATIONS[name][1], stdout


def test_command_with_json_and_user_error_prints_error_document(tmp_path):
    exit_code, stdout = run_in_process(f"suite show {tmp_path}/absent --json")
    assert exit_code == 2
    assert "absent" in json.loads(stdout)["error"]


def test_eval_with_json_sends_output_of_agent_to_stderr(tmp_path):
    write_project(tmp_path)
    process = run_cli("eval", "suite", "--agent", "json_agents:write_everywhere", "--json", cwd=tmp_path)
    assert (process.returncode, json.loads(process.stdout)["tasks"][0]["id"]) == (1, "task")
    assert "from subprocess" in process.stderr
    assert "from atexit" in process.stderr
