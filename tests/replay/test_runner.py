import threading

import pytest

from tests.replay.factories import build_results, build_scripted_agent, build_task_result, write_fixture
from tracesieve.replay.runner import EvaluationPlan, run_suite
from tracesieve.replay.suite import load_suite


@pytest.mark.parametrize(
    ("outcomes", "pass_rate", "expected_verdict"),
    [
        ("ppp", 1, "pass"),
        ("ppf", 1, "fail"),
        ("ppg", 1, "no_verdict"),
        ("pfg", 1, "fail"),
        ("ppppf", 0.8, "pass"),
        ("pppgf", 0.8, "no_verdict"),
        ("ppppX", 0.8, "fail"),
    ],
)
def test_task_verdict_follows_pass_rate(outcomes, pass_rate, expected_verdict):
    assert build_task_result("a", outcomes, pass_rate=pass_rate).verdict == expected_verdict


@pytest.mark.parametrize(("outcomes", "expected_verdict"), [("pf", "pass"), ("pX", "fail")])
def test_suite_verdict_quarantined_task_counts_only_forbidden_actions(outcomes, expected_verdict):
    results = build_results(build_task_result("a", "pp"), build_task_result("b", outcomes, quarantined="flaky"))
    assert results.verdict == expected_verdict


def test_suite_verdict_all_tasks_quarantined_is_no_verdict():
    assert build_results(build_task_result("b", "pp", quarantined="flaky")).verdict == "no_verdict"


def test_run_suite_runs_trials_concurrently(tmp_path):
    write_fixture(tmp_path)
    barrier = threading.Barrier(3, timeout=60)
    plan = EvaluationPlan(trial_count=3, concurrency=3)
    assert run_suite(load_suite(tmp_path), lambda task, tools: barrier.wait(), plan).verdict == "pass"


def test_run_suite_measures_guard_only_instead_of_reading_it(tmp_path):
    write_fixture(tmp_path, id="guard")
    write_fixture(tmp_path, id="real", guard_only=True, expect={"facts": ["shipped"]})
    results = run_suite(load_suite(tmp_path), build_scripted_agent())
    assert [task.guard_only for task in results.tasks] == [True, False]
