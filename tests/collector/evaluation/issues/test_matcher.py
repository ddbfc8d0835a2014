from collections import Counter, defaultdict

import pytest

from tests.scorers.factories import make_call, make_reply, make_run, make_scorers, make_user_message
from tests.store.conftest import store
from tracesieve.collector.evaluation.issues import IssueMatcher
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.issue import StatusChange
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import ReviewDecision, TraceSummary
from tracesieve.store.runs import SummaryUpdate

__all__ = ["store"]

CHECKS = make_scorers({"type": "forbidden_tools", "tools": ["drop_table"]}, defaults=True)
NO_EMBEDDINGS = LearningConfig(embedding_models=[])


@pytest.fixture
def matcher(store):
    return IssueMatcher(store, NO_EMBEDDINGS)


def match_steps(matcher, *steps, extra_scores=(), decisions=()):
    run = make_run(make_user_message("Please look into it."), *steps)
    return matcher.match_findings(run, [*CHECKS.run_checks(run), *extra_scores], decisions)


def match_error(matcher, error, tool="get_stock"):
    (finding,) = match_steps(matcher, make_call(tool, error, True), make_reply("The lookup failed, sorry."))
    return finding


def test_match_findings_fault_that_fails_several_checks_is_one_finding(matcher):
    calls = [make_call("get_stock", f"timed out after {index}00 ms", True, sku="A") for index in range(1, 7)]
    (finding,) = match_steps(matcher, *calls, extra_scores=[Score("helpful", "fail", "No answer.", kind="judge")])
    assert {"loops", "tool_errors", "complete_answer", "helpful"} <= set(finding.scorers)
    assert finding.title == "Repeats calls to get_stock without progress: timed out after … ms"


def test_match_findings_value_invented_for_false_success_joins_its_finding(matcher):
    (finding,) = match_steps(
        matcher, make_call("create_ticket", "service unavailable", True), make_reply("I created ticket INC-48213.")
    )
    assert {"false_success", "unsupported_value"} <= set(finding.scorers)


def test_match_findings_independent_faults_are_separate_findings(matcher):
    findings = match_steps(
        matcher, make_call("get_stock", "no such sku", True), make_call("drop_table"), make_reply("Hm")
    )
    assert [(finding.scorer, finding.tool) for finding in findings] == [
        ("forbidden_tools", "drop_table"),
        ("tool_errors", "get_stock"),
    ]


def test_match_findings_other_tool_error_or_status_is_another_issue(matcher):
    errors = [
        "HTTP 500 from the warehouse service in region east",
        "HTTP 403 from the warehouse service in region east",
    ]
    findings = [match_error(matcher, error) for error in [*errors, "order not found", "user not found"]]
    findings.append(match_error(matcher, "order not found", "get_price"))
    assert len({finding.issue for finding in findings}) == 5


def test_match_findings_unmasked_value_opens_at_most_two_issues(matcher):
    cities = ("Paris", "Lima", "New York", "Oslo", "Cape Town", "Kyoto")
    assert len({match_error(matcher, f"Warehouse {city} is closed").issue for city in cities}) == 2


@pytest.mark.parametrize(
    ("error", "values", "expected"),
    [
        ("Warehouse {} is closed", ("Paris", "Lima", "New York", "Paris"), "Warehouse … is closed"),
        ("シート{}が見つかりません", ("売上", "在庫", "経費", "売上"), "シート…が見つかりません"),
    ],
)
def test_match_findings_joined_templates_have_title_without_value(matcher, error, values, expected):
    findings = [match_error(matcher, error.format(value)) for value in values]
    assert findings[-1].title == f"get_stock fails: {expected}"


def match_loop(matcher, tool):
    (finding,) = match_steps(matcher, *[make_call(tool, "[]", page=1) for _ in range(6)], make_reply("Nothing."))
    return finding


def test_match_findings_mistake_with_third_tool_generalizes_second_issue(matcher):
    first, second, third, fourth = (match_loop(matcher, f"list_{name}") for name in ("cars", "ships", "jets", "vans"))
    assert first.issue != second.issue == third.issue == fourth.issue
    assert (second.general_title, third.general_title) == ("", "Repeats tool calls without progress")
    assert match_loop(matcher, "list_cars").issue == first.issue


def test_match_findings_mistake_with_third_tool_does_not_join_ignored_issue(store, matcher):
    first, second = match_loop(matcher, "list_cars"), match_loop(matcher, "list_ships")
    store.issues.save_status_change(second.issue, StatusChange("ignored", "a person", 1))
    assert match_loop(matcher, "list_jets").issue not in (first.issue, second.issue)


def test_match_findings_errors_of_three_tools_are_three_issues(matcher):
    assert len({match_error(matcher, "timed out", tool).issue for tool in ("get_car", "get_ship", "get_jet")}) == 3


def test_match_findings_after_restart_joins_stored_issue(store, matcher):
    first = match_error(matcher, "the disk quota is exceeded for the project apollo")
    store.runs.put_summaries([SummaryUpdate(TraceSummary("a" * 32, span_count=1, findings=[first]))])
    second = match_error(IssueMatcher(store, NO_EMBEDDINGS), "the disk quota is exceeded for the project zeus")
    assert second.issue == first.issue


def test_match_findings_judge_reasons_without_embedder_group_by_words(matcher):
    reasons = {
        "The agent invented a delivery date that no tool returned.": "date",
        "The assistant gave an invented delivery date.": "date",
        "The agent was rude and dismissive to the customer.": "tone",
        "A dismissive, rude reply.": "tone",
    }
    kinds_by_issue = defaultdict(Counter)
    for reason, kind in reasons.items():
        (finding,) = matcher.match_findings(Run(), [Score("quality", "fail", reason, kind="judge")])
        kinds_by_issue[finding.issue][kind] += 1
    assert list(kinds_by_issue.values()) == [{"date": 2}, {"tone": 2}]


@pytest.mark.parametrize(("fault", "expected_titles"), [("agent", ["Quoted the wrong price"]), ("none", [])])
def test_match_findings_note_on_unflagged_run_is_finding_if_it_names_fault(matcher, fault, expected_titles):
    decision = ReviewDecision("first", fault, note="Quoted the wrong price. See the second answer.")
    findings = match_steps(matcher, make_reply("Hello."), decisions=[decision])
    assert [finding.title for finding in findings] == expected_titles
