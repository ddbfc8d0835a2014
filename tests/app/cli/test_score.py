"""`tracesieve score` against a real server."""

import json

import pytest

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server

REFUND_TRACE_ID = make_hex_id("refund")
LOOKUP_TRACE_ID = make_hex_id("lookup")
CONFIG = {"scorers": [{"type": "forbidden_tools", "name": "no_refunds", "tools": ["refund*"]}]}
CUSTOM_SCORER_SOURCE = """
from tracesieve.scorers import scorer

open("imported", "w").close()

@scorer
def reads_order(run):
    return run.tool_calls[0].name == "get_order"
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server whose traces were stored before `no_refunds` was added to the config."""
    directory = tmp_path_factory.mktemp("score")
    calls = {
        REFUND_TRACE_ID: ("refund\x1b[2J", {"to": "kim@example.org"}, "ok"),
        LOOKUP_TRACE_ID: ("get_order", {}, "ok"),
    }
    with run_server(directory) as default_server:
        for trace_id, call in calls.items():
            default_server.send(build_export_request(build_agent_spans(trace_id, calls=[call])))
        default_server.wait_until_scored()
    with run_server(directory, CONFIG) as configured_server:
        yield configured_server


@pytest.fixture(scope="module")
def dry_run(server):
    """The output of a dry run of `no_refunds`, and the scorer's status right after it, before any backfill."""
    output = server.run_cli("score", "no_refunds").stdout
    return output, get_scorer_status(server)


@pytest.fixture
def import_marker(server):
    """Write a custom scorer module, and return the path of the file that it creates when imported."""
    (server.directory / "custom.py").write_text(CUSTOM_SCORER_SOURCE)
    marker_path = server.directory / "imported"
    marker_path.unlink(missing_ok=True)
    return marker_path


def get_scorer_status(server):
    statuses = server.get(f"/api/v1/traces/{REFUND_TRACE_ID}/scorers")["scorers"]
    return next(status for status in statuses if status["scorer"] == "no_refunds")


def test_score_without_arguments_lists_scorers(server):
    assert "no_refunds" in server.run_cli("score").stdout


def test_dry_run_lists_only_failures(dry_run):
    output, _ = dry_run
    assert REFUND_TRACE_ID in output
    assert LOOKUP_TRACE_ID not in output
    assert "50.0% (1 of 2;" in output


def test_dry_run_escapes_control_characters(dry_run):
    output, _ = dry_run
    assert "\x1b" not in output


def test_dry_run_stores_no_score(dry_run):
    _, status = dry_run
    assert not status["ran"]
    assert "Backfill" in status["why"]


@pytest.mark.usefixtures("dry_run")
def test_backfill_stores_scores(server):
    assert server.run_cli("score", "no_refunds", "--backfill").stdout.startswith("2 checked, 0 queued, 1 flagged")
    assert get_scorer_status(server)["verdict"] == "fail"
    assert server.get("/api/v1/stats")["flagged"] == 1


def test_dry_run_option_with_personal_value_matches_its_pseudonym(server):
    setting = "tools=[{name: '*', arguments: {to: kim@example.org}}]"
    results = json.loads(server.run_cli("score", "forbidden_tools", "--set", setting, "--json").stdout)["results"]
    verdicts = {result["trace_id"]: result["score"]["verdict"] for result in results}
    assert verdicts == {REFUND_TRACE_ID: "fail", LOOKUP_TRACE_ID: "pass"}


def test_server_rejects_custom_scorer_without_importing_it(server, import_marker):
    request = {"scorer": {"type": "custom:reads_order"}, "trace_ids": [LOOKUP_TRACE_ID]}
    assert server.http.post("/api/v1/scorers/try", json=request).status_code == 400
    assert not import_marker.exists()


@pytest.mark.usefixtures("import_marker")
def test_dry_run_with_custom_scorer_runs_locally(server):
    assert "1 pass, 1 fail" in server.run_cli("score", "custom:reads_order").stdout


@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        (["no_refund"], "Did you mean 'no_refunds'?"),
        (["latency", "--set", "max_second=1"], "Did you mean 'max_seconds'?"),
        (["tokens", "--backfill"], "Add this one to the config"),
    ],
)
def test_score_with_invalid_arguments_suggests_correction(server, arguments, suggestion):
    process = server.run_cli("score", *arguments)
    assert process.returncode == 2
    assert suggestion in process.stderr


@pytest.mark.parametrize("command", [["score", "no_refunds"], ["rates"], ["traces", "list"]])
def test_last_option_with_invalid_period_shows_examples(server, command):
    process = server.run_cli(*command, "--last", "2 weeks")
    assert process.returncode == 2
    assert "such as 30m, 24h or 7d" in process.stderr
