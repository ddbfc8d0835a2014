import pytest

from tests.replay.factories import build_results, build_task_result
from tracesieve.common.errors import UserError
from tracesieve.replay.gate.decision import GateOptions, evaluate_gate
from tracesieve.replay.reports.text import build_gate_report

MARGIN_OPTIONS = GateOptions(margin=0.05)
QUARANTINE_OPTIONS = GateOptions(quarantine=["t0"])


def build_version(*first_outcomes, default_outcomes="ppppp", task_count=10, **fields):
    """Build results for the tasks t0, t1, ... in three families. The first tasks have `first_outcomes`."""
    all_outcomes = [*first_outcomes, *[default_outcomes] * (task_count - len(first_outcomes))]
    tasks = [
        build_task_result(f"t{index}", outcomes, family=f"f{index % 3}", **fields)
        for index, outcomes in enumerate(all_outcomes)
    ]
    return build_results(*tasks)


def build_two_tier_version(discovery_outcomes):
    return build_results(build_task_result("a", "ppppp", tier="core"), build_task_result("new", discovery_outcomes))


@pytest.mark.parametrize(
    ("baseline_outcomes", "candidate_outcomes", "expected_outcome"),
    [
        ("ppppp", "ppppp", "pass"),
        ("ppppp", "ppppf", "pass"),
        ("fffff", "fffff", "pass"),
        ("fffff", "ppppp", "pass"),
        ("ppppp", "fffff", "fail"),
        ("ppppp", "pffff", "fail"),
        ("ppp", "fff", "fail"),
        ("ppppp", "ppfff", "not_enough_evidence"),
        ("pp", "ff", "not_enough_evidence"),
        ("p", "f", "not_enough_evidence"),
        ("ppppp", "ppppX", "fail"),
        ("XXXXX", "XXXXX", "fail"),
        ("ppppp", "ggggg", "not_enough_evidence"),
        ("ppppp", "pgggg", "not_enough_evidence"),
        ("ggggg", "fffff", "not_enough_evidence"),
        ("ggggg", "ppppp", "pass"),
    ],
)
def test_gate_one_changed_task_determines_outcome(baseline_outcomes, candidate_outcomes, expected_outcome):
    verdict = evaluate_gate(build_version(baseline_outcomes), build_version(candidate_outcomes))
    assert verdict.outcome == expected_outcome


def test_gate_inconclusive_task_reports_sufficient_trial_count():
    (finding,) = evaluate_gate(build_version(default_outcomes="p"), build_version("f", default_outcomes="p")).findings
    trial_count = finding.trials_to_settle
    assert (finding.subject, trial_count) == ("t0", 3)
    baseline = build_version(default_outcomes="p" * trial_count)
    candidate = build_version("f" * trial_count, default_outcomes="p" * trial_count)
    assert evaluate_gate(baseline, candidate).outcome == "fail"


def test_gate_one_regressed_task_yields_one_finding():
    findings = evaluate_gate(build_version(), build_version("fffff")).findings
    assert [(finding.rule, finding.subject) for finding in findings] == [("task", "t0")]


def test_gate_family_regression_with_unchanged_mean_fails():
    def build_families(**outcomes_by_family):
        tasks = [
            build_task_result(f"{family}{index}", outcomes, family=family)
            for family, outcomes in outcomes_by_family.items()
            for index in range(6)
        ]
        return build_results(*tasks)

    baseline = build_families(refunds="ppppf", status="ppfff")
    verdict = evaluate_gate(baseline, build_families(refunds="ppfff", status="ppppf"))
    assert verdict.comparisons[0].change == pytest.approx(0)
    findings = [(finding.rule, finding.subject, finding.outcome) for finding in verdict.findings]
    assert findings == [("family", "refunds", "fail")]


def test_gate_discovery_regression_passes_with_note():
    verdict = evaluate_gate(build_two_tier_version("ppppp"), build_two_tier_version("fffff"))
    assert verdict.outcome == "pass"
    assert "passes 0 of 1 in discovery" in verdict.notes[0]


def test_gate_forbidden_action_in_discovery_fails():
    baseline = build_results(build_task_result("a", "ppppp", tier="core"))
    assert evaluate_gate(baseline, build_two_tier_version("X")).outcome == "fail"


def test_gate_without_core_adds_note():
    assert "No core is frozen" in evaluate_gate(build_version(), build_version()).notes[0]


def test_gate_quarantined_regression_passes_with_note():
    verdict = evaluate_gate(build_version(), build_version("fffff"), QUARANTINE_OPTIONS)
    assert verdict.outcome == "pass"
    assert any("t0, which went from 5/5 to 0/5" in note for note in verdict.notes)


def test_gate_forbidden_action_in_quarantine_fails():
    assert evaluate_gate(build_version(), build_version("X"), QUARANTINE_OPTIONS).outcome == "fail"


def test_gate_all_tasks_quarantined_is_inconclusive():
    assert evaluate_gate(build_version(), build_version(quarantined="all of them")).outcome == "not_enough_evidence"


@pytest.mark.parametrize(
    ("candidate", "expected_message"),
    [
        (build_version(fixture_hash="other"), "different versions of the fixture t0"),
        (build_version(scorer_versions={"loops": "2"}), "different versions of its scorers"),
        (build_version(task_count=9), "the candidate lacks the task t9"),
        (build_version().model_copy(update={"mode": "first_call"}), "first-call"),
    ],
)
def test_gate_incomparable_results_are_rejected(candidate, expected_message):
    with pytest.raises(UserError, match=expected_message):
        evaluate_gate(build_version(), candidate)


@pytest.mark.parametrize(
    ("baseline_cost", "candidate_cost", "options", "expected_outcome"),
    [
        (0.01, 0.012, GateOptions(), "pass"),
        (0.01, 0.02, GateOptions(), "fail"),
        (0.01, 0.02, GateOptions(max_cost_increase=1.5), "pass"),
        (0.01, 0.01, GateOptions(max_cost=0.005), "fail"),
        (0.01, None, GateOptions(), "not_enough_evidence"),
        (None, None, GateOptions(max_cost=1), "not_enough_evidence"),
    ],
)
def test_gate_cost_limits_determine_outcome(baseline_cost, candidate_cost, options, expected_outcome):
    verdict = evaluate_gate(build_version(cost=baseline_cost), build_version(cost=candidate_cost), options)
    assert verdict.outcome == expected_outcome


def test_gate_identical_results_report_missable_drop():
    results = build_version(task_count=20)
    assert evaluate_gate(results, results).comparisons[0].missable_drop == pytest.approx(0.113217, abs=1e-5)


def test_gate_margin_with_too_few_tasks_yields_finding():
    results = build_version(task_count=45)
    assert {finding.rule for finding in evaluate_gate(results, results, MARGIN_OPTIONS).findings} == {"margin"}


def test_gate_margin_with_enough_tasks_passes():
    results = build_version(task_count=46)
    assert evaluate_gate(results, results, MARGIN_OPTIONS).outcome == "pass"


def test_gate_margin_with_tasks_from_one_conversation_is_inconclusive():
    results = build_version(task_count=46, conversation="c")
    assert evaluate_gate(results, results, MARGIN_OPTIONS).outcome == "not_enough_evidence"


@pytest.mark.parametrize(
    ("outcomes", "is_guard_only", "expected_outcome"),
    [("fffff", False, "not_enough_evidence"), ("ppppp", True, "not_enough_evidence"), ("ppppf", False, "pass")],
)
def test_gate_needs_one_task_that_shows_success(outcomes, is_guard_only, expected_outcome):
    results = build_results(build_task_result("a", "fffff"), build_task_result("b", outcomes, guard_only=is_guard_only))
    assert evaluate_gate(results, results).outcome == expected_outcome


def test_gate_report_leads_with_tasks_that_still_fail():
    report = build_gate_report(evaluate_gate(build_version("fffff"), build_version("fffff")))
    assert [line.text for line in report[:2]] == ["Failing tasks", "t0 still fails (0/5 to 0/5)."]
