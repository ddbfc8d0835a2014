"""Tests of judging in a running server, with a local fake model server."""

import json
import signal
import threading
from types import SimpleNamespace

import pytest

from tests.scorers.model_server import make_openai_response, make_verdicts_json, run_model_server
from tests.support.otlp import build_agent_spans, build_export_request, build_span, make_hex_id
from tests.support.server import FIXED_SPEND_DAY_LAUNCHER, run_server, wait_until

NO_REDACTION = {"redaction": {"enabled": False}}
ONE_DOLLAR_PER_CALL = {"price": {"input": 1000, "output": 0}, "concurrency": 1}


@pytest.fixture
def model_server():
    with run_model_server() as server:
        yield server


def build_config(model_server, **judging_options):
    return {
        "scorers": [{"type": "groundedness"}],
        "judging": {"model": "gpt-4o-mini", "base_url": model_server.url, **judging_options},
    }


def get_judge_scores(server, trace_id):
    return [score for score in server.wait_for_trace(trace_id)["scores"] if score["kind"] == "judge"]


def get_judge_verdicts(server, trace_id):
    return [score["verdict"] for score in get_judge_scores(server, trace_id)]


def get_judge_explanation(server, trace_id):
    scorers = server.get(f"/api/v1/traces/{trace_id}/scorers")["scorers"]
    return next(scorer["why"] for scorer in scorers if scorer["kind"] == "judge")


def wait_until_judged(server):
    wait_until(lambda: not any(summary["awaits_judge"] for summary in server.get("/api/v1/traces")["traces"]))


def block_responses(model_server):
    """Make the model server hold its responses until the returned event is set."""
    release_event = threading.Event()
    model_server.responder = lambda request: (
        release_event.wait(120) and make_openai_response(make_verdicts_json(request))
    )
    return release_event


@pytest.fixture(scope="module")
def late_root_scenario(tmp_path_factory):
    """Send a run whose root arrives after the timeout, then resend it with a trace of the judge's own model call."""
    trace_id, judge_trace_id = make_hex_id("late root"), make_hex_id("judge call")
    *child_spans, root_span = build_agent_spans(
        trace_id, "I am kim@example.org", "It shipped.", [("read", {}, "page\0two")]
    )
    reason = "It has page\0two, says lee@example.org"
    scenario = SimpleNamespace()
    with run_model_server() as model_server:
        model_server.responder = lambda request: make_openai_response(make_verdicts_json(request, "fail", reason))
        with run_server(tmp_path_factory.mktemp("judge_worker"), build_config(model_server)) as server:
            server.send(build_export_request(child_spans[:2]))
            scenario.state_without_root = server.wait_for_trace(trace_id)["state"]
            scenario.explanation_without_root = get_judge_explanation(server, trace_id)

            server.send(build_export_request([*child_spans[2:], root_span]))
            (scenario.score,) = wait_until(lambda: get_judge_scores(server, trace_id))

            judge_messages = [
                {"role": message["role"], "parts": [{"type": "text", "content": message["content"]}]}
                for message in model_server.requests[0]["messages"]
            ]
            attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(judge_messages)}
            server.send(build_export_request([build_span(judge_trace_id, "chat", attributes), *child_spans, root_span]))
            scenario.judge_trace_scores = server.wait_for_trace(judge_trace_id)["scores"]
            scenario.judge_trace_explanation = get_judge_explanation(server, judge_trace_id)
            wait_until_judged(server)
            scenario.final_scores = get_judge_scores(server, trace_id)
        scenario.model_requests = model_server.requests
    scenario.server = server
    return scenario


def test_judge_incomplete_run_is_not_judged(late_root_scenario):
    assert late_root_scenario.state_without_root == "incomplete"
    assert "incomplete" in late_root_scenario.explanation_without_root


def test_judge_prompt_contains_only_redacted_text(late_root_scenario):
    assert "It shipped." in late_root_scenario.score["judgement"]["prompt"]
    assert "kim@" not in str(late_root_scenario.model_requests)


def test_judge_reason_with_email_is_stored_redacted(late_root_scenario):
    score, server = late_root_scenario.score, late_root_scenario.server
    assert score["verdict"] == "fail"
    assert "page\0two, says <EMAIL_ADDRESS_" in score["reason"]
    assert "lee@example.org" not in server.dump_store() + server.log


def test_judge_trace_of_its_own_call_is_not_scored(late_root_scenario):
    assert late_root_scenario.judge_trace_scores == []
    assert "judge's own" in late_root_scenario.judge_trace_explanation


def test_judge_resent_run_is_judged_once(late_root_scenario):
    assert len(late_root_scenario.model_requests) == len(late_root_scenario.final_scores) == 1


@pytest.fixture(scope="module")
def stalled_model_scenario(tmp_path_factory):
    """Send five runs while the model does not respond, kill the server, and restart it with a working model."""
    trace_ids = [make_hex_id(index) for index in range(5)]
    scenario = SimpleNamespace(scores_while_stalled=[])
    with run_model_server() as model_server:
        release_event = block_responses(model_server)
        config = build_config(model_server, concurrency=2) | NO_REDACTION
        with run_server(tmp_path_factory.mktemp("stalled_model"), config) as server:
            for trace_id in trace_ids:
                server.send(build_export_request(build_agent_spans(trace_id, answer=trace_id)))
                scenario.scores_while_stalled.append(server.wait_for_trace(trace_id)["scores"])
            wait_until(lambda: len(model_server.requests) == 2)
            scenario.explanation_while_stalled = get_judge_explanation(server, trace_ids[-1])

            server.stop(signal.SIGKILL)
            release_event.set()
            server.start()
            wait_until_judged(server)
            scenario.verdicts = [get_judge_verdicts(server, trace_id) for trace_id in trace_ids]
            scenario.model_request_count = len(model_server.requests)
    return scenario


def test_judge_stalled_model_does_not_delay_checks(stalled_model_scenario):
    assert all(stalled_model_scenario.scores_while_stalled)
    assert "waits for the judge" in stalled_model_scenario.explanation_while_stalled


def test_judge_pending_runs_are_judged_after_sigkill(stalled_model_scenario):
    assert stalled_model_scenario.verdicts == [["pass"]] * 5
    assert stalled_model_scenario.model_request_count == 2 + 5  # Two interrupted calls, then one for each run.


@pytest.fixture(scope="module")
def budget_scenario(tmp_path_factory):
    """Spend $2 on one run whose first judgement fails, then restart with a $2 budget and a second run pending."""
    directory = tmp_path_factory.mktemp("budget")
    first_trace_id, pending_trace_id = make_hex_id("first"), make_hex_id("pending")
    scenario = SimpleNamespace()
    with run_model_server() as model_server:
        model_server.responder = lambda request: make_openai_response(
            "Hm." if len(model_server.requests) == 1 else make_verdicts_json(request)
        )
        config = build_config(model_server, daily_budget=1_000_000, **ONE_DOLLAR_PER_CALL) | NO_REDACTION
        with run_server(directory, config, launcher=FIXED_SPEND_DAY_LAUNCHER) as server:
            server.send(build_export_request(build_agent_spans(first_trace_id)))
            wait_until(lambda: server.get("/api/v1/traces", verdict="error")["traces"])
            rates = server.get("/api/v1/rates")["rates"]
            (scenario.rate_after_error,) = [rate for rate in rates if rate["scorer"] == "groundedness"]

            backfill_request = {"trace_ids": [first_trace_id]}
            scenario.backfill_response = server.http.post("/api/v1/scorers/backfill", json=backfill_request)
            wait_until(lambda: get_judge_verdicts(server, first_trace_id) == ["pass"])
            wait_until(lambda: server.get("/api/v1/scorers")["judge_cost_today"] == 2)
            scenario.verdicts_after_backfill = get_judge_verdicts(server, first_trace_id)

            release_event = block_responses(model_server)
            server.send(build_export_request(build_agent_spans(pending_trace_id, answer="Another.")))
            wait_until(lambda: len(model_server.requests) == 3)
            server.stop()
            release_event.set()

        config = build_config(model_server, daily_budget=2, **ONE_DOLLAR_PER_CALL) | NO_REDACTION
        with run_server(directory, config, launcher=FIXED_SPEND_DAY_LAUNCHER) as server:
            scenario.cli_output_over_budget = server.run_cli("score", "clarity").stdout
            scenario.explanation_over_budget = get_judge_explanation(server, pending_trace_id)
            scenario.model_request_count = len(model_server.requests)
    return scenario


def test_judge_error_is_excluded_from_failure_rate(budget_scenario):
    rate = budget_scenario.rate_after_error
    assert (rate["errors"], rate["failing"]["total"]) == (1, 0)


def test_judge_error_is_retried_by_backfill(budget_scenario):
    assert budget_scenario.backfill_response.is_success
    assert budget_scenario.verdicts_after_backfill == ["pass"]


def test_judge_exhausted_budget_stops_model_calls(budget_scenario):
    assert "budget is spent" in budget_scenario.cli_output_over_budget
    assert "waits" in budget_scenario.explanation_over_budget
    assert budget_scenario.model_request_count == 3
