"""Judge sampling, budget pacing and calibration through a real server and the CLI."""

import itertools
from types import SimpleNamespace

import pytest

from tests.scorers.model_server import make_openai_response, make_verdicts_json, run_model_server
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import FIXED_SPEND_DAY_LAUNCHER, run_cli, run_server, wait_until


def send_runs(server, indexes):
    spans = [span for index in indexes for span in build_agent_spans(make_hex_id(index), answer=f"Answer {index}.")]
    server.send(build_export_request(spans))


def wait_for_paced_run(server, first_index):
    """Return the first new run with a judge probability below 0.01. Only sampling shows that the pacer has run."""
    indexes = itertools.count(first_index)

    def send_next_run():
        index = next(indexes)
        send_runs(server, [index])
        trace = server.wait_for_trace(make_hex_id(index))
        return trace if trace["sampling"]["judge_probability"] < 0.01 else None

    return wait_until(send_next_run)


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """A judge fails ten runs and uses up the daily budget. A reviewer passes them, and then another run arrives."""
    results = SimpleNamespace()
    with run_model_server() as model:
        model.responder = lambda request: make_openai_response(make_verdicts_json(request, "fail"))
        judging = {"model": "m", "base_url": model.url, "daily_budget": 1, "price": {"input": 100, "output": 0}}
        config = {"scorers": [{"type": "clarity"}], "judging": judging, "redaction": {"enabled": False}}
        with run_server(tmp_path_factory.mktemp("judging"), config, launcher=FIXED_SPEND_DAY_LAUNCHER) as server:
            send_runs(server, range(10))
            wait_until(lambda: server.get("/api/v1/policy")["spent_today"] > 0.95)
            wait_until(
                lambda: any(report["judged"]["total"] == 10 for report in server.get("/api/v1/judges")["calibrations"])
            )
            process = server.run_cli("review", "decide", make_hex_id(0), "--fault", "none", "--label", "clarity=pass")
            assert process.returncode == 0
            results.calibrate_output = server.run_cli("calibrate").stdout
            results.rates_output = server.run_cli("rates").stdout
            for index in range(1, 10):
                form = {"fault": "none", "reviewer": "second", "label:clarity": "pass"}
                assert server.http.post(f"/traces/{make_hex_id(index)}/decision", data=form).is_redirect
            results.judges_page = server.http.get("/judges").text
            results.over_budget_trace = wait_for_paced_run(server, first_index=10)
            results.policy_output = server.run_cli("policy").stdout
    results.stopped_server = server
    return results


def test_calibrate_one_label_prints_disagreement(scenario):
    assert "Too few labels" in scenario.calibrate_output
    assert f"{make_hex_id(0)}  judge: fail, people: pass" in scenario.calibrate_output


def test_judges_page_lists_every_disagreement_and_spend(scenario):
    assert all(f"/traces/{make_hex_id(index)}" in scenario.judges_page for index in range(10))
    assert "<dt>Spent today</dt><dd>$1.00" in scenario.judges_page


def test_rates_prints_judge_failure_rate(scenario):
    assert "100.0% (10 of 10;" in scenario.rates_output


def test_sampling_over_budget_lowers_judge_probability(scenario):
    assert 0 < scenario.over_budget_trace["sampling"]["judge_probability"] < 0.01


def test_policy_with_server_prints_budget_state(scenario):
    assert f"the server at {scenario.stopped_server.url}" in scenario.policy_output
    assert "ahead of $1 a day" in scenario.policy_output


def test_policy_without_server_prints_default_policy(scenario):
    server = scenario.stopped_server
    assert f"No server answers at {server.url}. This is the default policy." in server.run_cli("policy").stdout


def test_policy_with_config_prints_its_rules(tmp_path):
    (tmp_path / "c.yaml").write_text("sampling: {keep: 5%, rules: [{name: slow, match: {min_seconds: 30}, keep: 1}]}")
    output = run_cli("policy", "--config", "c.yaml", cwd=tmp_path).stdout
    assert "policy in c.yaml" in output
    assert "slow: when the run took 30 s or more" in output
    assert "keep 5% of traces" in output


def test_policy_with_invalid_config_exits_with_usage_error(tmp_path):
    (tmp_path / "c.yaml").write_text("scorers: [{type: latency, max_second: 1}]")
    process = run_cli("policy", "--config", "c.yaml", cwd=tmp_path)
    assert process.returncode == 2
    assert "c.yaml" in process.stderr
    assert "Did you mean 'max_seconds'?" in process.stderr
