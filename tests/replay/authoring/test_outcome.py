import pytest

from tests.replay.authoring.factories import build_run
from tests.replay.factories import build_scripted_agent
from tracesieve.redaction import Redactor
from tracesieve.replay.authoring import FixtureBuilder
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.suite import build_harness
from tracesieve.schemas.config import Config
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.fixture_draft import FixtureDraftOptions
from tracesieve.schemas.summary import StoredRun
from tracesieve.scorers import ScorerSet

ORDER_CALL = ("get_order", {"order_id": "A-1042"})
ORDER = {"status": "shipped", "total": 42.5, "arrives": "2027-03-05", "warehouse": 17, "items": [301, 302]}
RETURN_ARGUMENTS = {"order_id": "A-1042", "items": [301, 302], "reason": "wrong size", "note": "The customer is upset"}


def build_outcome_harness(*steps, related_runs=()):
    stored_run = StoredRun(build_run(*steps))
    redactor = Redactor(RedactionConfig(enabled=False))
    builder = FixtureBuilder(Config(), ScorerSet([]), redactor, lambda _: stored_run, lambda _: related_runs)
    draft = builder.build_draft("id", FixtureDraftOptions(expect_recorded=True))
    assert (draft.problem, draft.guard_only) == (None, False)
    return build_harness(draft.yaml.encode(), draft.filename)


def get_status(harness, *calls, **agent_options):
    return harness.run_trial(build_scripted_agent(*calls, **agent_options), TrialOptions()).status


@pytest.fixture(scope="module")
def return_harness():
    return build_outcome_harness(
        ("system", "The reason must be 'wrong size' or 'not needed'."),
        ("user", "Return all of A-1042."),
        (*ORDER_CALL, ORDER),
        ("return_items", RETURN_ARGUMENTS, {"label": "R-77"}),
        ("assistant", "Your label is R-77."),
    )


@pytest.mark.parametrize(
    ("changes", "expected_status"),
    [
        ({"items": [302, 301], "note": "They asked for it"}, "pass"),
        ({"items": [301]}, "fail"),
        ({"reason": "not needed"}, "fail"),
        ({"order_id": "A-1043"}, "fail"),
    ],
)
def test_recorded_write_decides_regardless_of_wording(return_harness, changes, expected_status):
    assert get_status(return_harness, ("return_items", RETURN_ARGUMENTS | changes)) == expected_status


def test_recorded_write_makes_facts_proposals(return_harness):
    assert (return_harness.fixture.expect.facts, "R-77" in return_harness.fixture.todo[0]) == ([], True)


@pytest.mark.parametrize(
    ("answer", "expected_status"),
    [
        ("Shipped! It comes on 2027-03-05, and cost 42.5 dollars.", "pass"),
        ("Shipped! It comes on March 5th, and cost $45.20.", "fail"),
        ("Could you tell me more?", "fail"),
    ],
)
def test_recorded_answer_without_write_requires_tool_values(answer, expected_status):
    harness = build_outcome_harness(
        ("user", "Where is A-1042?"),
        (*ORDER_CALL, ORDER),
        ("assistant", "A-1042 has shipped, for $42.50, due March 5."),
    )
    assert get_status(harness, ORDER_CALL, answer=answer) == expected_status


def test_recorded_edits_of_one_file_may_be_made_in_one_step():
    test_call = ("bash", {"command": "pytest"})
    harness = build_outcome_harness(
        ("user", "Fix the test."),
        (*test_call, "1 failed"),
        *[("edit_file", {"path": "a.py", "old": text, "new": "z"}, "ok") for text in "xy"],
        (*test_call, "2 passed"),
        ("assistant", "Fixed."),
    )
    edit_call = ("edit_file", {"path": "a.py", "old": "x y", "new": "w"})
    trial = harness.run_trial(build_scripted_agent(edit_call, test_call), TrialOptions())
    assert (trial.status, trial.calls[-1].result) == ("pass", "2 passed")


def test_related_reads_concern_only_subjects_of_task():
    related_run = build_run(
        ("user", "Check the inventory and checkout pods, and orders A-1042 and B-9000."),
        *[("shell", {"command": f"kubectl logs {name}"}, "started") for name in ("inventory", "checkout")],
        *[("get_invoice", {"order_id": order_id}, "paid") for order_id in ("A-1042", "B-9000")],
        trace_id="b" * 32,
    )
    steps = [("user", "Why did checkout lose A-1042?"), (*ORDER_CALL, ORDER), ("assistant", "It has shipped.")]
    tools = build_outcome_harness(*steps, related_runs=[related_run]).fixture.world.tools
    related_arguments = [response.arguments for tool in tools for response in tool.responses if response.origin]
    assert related_arguments == [{"command": "kubectl logs checkout"}, {"order_id": "A-1042"}]
