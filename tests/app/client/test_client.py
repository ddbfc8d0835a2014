"""Tests of `tracesieve.Client` against a real server."""

import json

import pyarrow.parquet
import pytest

import tracesieve
from tests.scorers.factories import make_scorers
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.client import UserError
from tracesieve.scorers import Run

TRACE_IDS = [make_hex_id(f"client {index}") for index in range(5)]
FORBIDDEN_TOOLS = {"type": "forbidden_tools", "tools": ["*"]}
CALLS = [("cancel_order", {"order_id": "A-1"}, "cancelled")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    config = {"redaction": {"enabled": False}, "scorers": [FORBIDDEN_TOOLS]}
    with run_server(tmp_path_factory.mktemp("client"), config) as server:
        spans = [span for trace_id in TRACE_IDS for span in build_agent_spans(trace_id, calls=CALLS)]
        server.send(build_export_request(spans))
        server.wait_until_scored()
        yield server


@pytest.fixture
def client(server):
    with tracesieve.Client(server.url) as client:
        yield client


def test_iter_runs_follows_pages(client, monkeypatch):
    monkeypatch.setattr("tracesieve.client.client.RUNS_PER_PAGE", 2)
    assert sorted(run.trace_id for run in client.iter_runs(flagged=True)) == sorted(TRACE_IDS)


@pytest.mark.parametrize(("options", "expected_count"), [({"limit": 3}, 3), ({"limit": 0}, 0), ({"service": "no"}, 0)])
def test_iter_runs_applies_filters_or_limit(client, options, expected_count):
    assert len(list(client.iter_runs(**options))) == expected_count


def test_iter_runs_unknown_filter_names_it(client):
    with pytest.raises(UserError, match="servce"):
        next(client.iter_runs(servce="shop"))


def test_run_scored_locally_gets_server_verdict(client):
    run = client.get_run(TRACE_IDS[0])
    (local_score,) = [score for score in make_scorers(FORBIDDEN_TOOLS).run_checks(run) if score.verdict == "fail"]
    assert isinstance(run, Run)
    assert (local_score.scorer, local_score.reason) in [(score.scorer, score.reason) for score in run.scores]


def test_posted_scores_appear_in_dataframe(client, monkeypatch):
    monkeypatch.setattr("tracesieve.client.client.SCORES_PER_REQUEST", 2)
    assert (
        client.post_scores({"trace_id": trace_id, "scorer": "csat", "verdict": "pass"} for trace_id in TRACE_IDS) == 5
    )
    wait_until(lambda: len(client.load_dataframe(scorer="csat")) == 5)
    frame = client.load_dataframe()
    assert (set(frame["verdict.csat"]), set(frame["verdict.forbidden_tools"])) == ({"pass"}, {"fail"})


def test_post_decisions_stores_each(client):
    client.post_decisions({"trace_id": trace_id, "fault": "agent", "reviewer": "first"} for trace_id in TRACE_IDS[:2])
    assert [len(client.get_run(trace_id).decisions) for trace_id in TRACE_IDS[:3]] == [1, 1, 0]


def test_post_decisions_unknown_trace_stores_none(client):
    decisions = [{"trace_id": trace_id, "fault": "none", "reviewer": "first"} for trace_id in (TRACE_IDS[4], "f" * 32)]
    with pytest.raises(UserError, match="f" * 32):
        client.post_decisions(decisions)
    assert client.get_run(TRACE_IDS[4]).decisions == []


def test_list_issues_leads_to_its_runs(client):
    (issue,) = wait_until(client.list_issues)
    assert client.get_issue(issue.id).run_count == len(list(client.iter_runs(issue=issue.id))) == 5


def test_export_parquet_holds_same_runs_as_json_lines(server, client, tmp_path):
    assert server.run_cli("traces", "export", "--flagged", "--out", tmp_path / "runs.jsonl").returncode == 0
    assert client.export_runs(tmp_path / "runs.parquet", flagged=True) == 5
    lines = [json.loads(line) for line in (tmp_path / "runs.jsonl").read_text().splitlines()]
    rows = pyarrow.parquet.read_table(tmp_path / "runs.parquet").to_pylist()
    assert [(row["trace_id"], row["flagged"], json.loads(row["tool_calls"])) for row in rows] == [
        (line["trace_id"], True, line["tool_calls"]) for line in lines
    ]
