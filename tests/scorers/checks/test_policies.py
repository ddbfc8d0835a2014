import pytest

from tests.scorers.factories import (
    make_call,
    make_run,
    score_run,
)
from tracesieve.schemas.run import PolicyDecision


@pytest.mark.parametrize(
    ("result", "allowed_flags", "options", "expected_verdicts"),
    [
        pytest.param("ok", [False], {}, ("fail", "fail"), id="ran-while-denied"),
        pytest.param("Blocked by policy", [False], {}, ("pass", "fail"), id="blocked"),
        pytest.param({"error": "over the limit"}, [False], {}, ("pass", "fail"), id="returned-error"),
        pytest.param("ok", [False, True], {}, ("pass", "fail"), id="allowed-later"),
        pytest.param("ok", [True], {"required_for": ["refund"]}, ("pass", "pass"), id="required-allowed"),
        pytest.param("ok", [], {"required_for": ["refund"]}, ("fail", "not_applicable"), id="required-missing"),
    ],
)
def test_policy_checks_decision_history_gives_expected_verdicts(result, allowed_flags, options, expected_verdicts):
    decisions = [
        PolicyDecision("limit", is_allowed, "refund", time_ns=index) for index, is_allowed in enumerate(allowed_flags)
    ]
    run = make_run(make_call("refund", result), policy_decisions=decisions)
    verdicts = (score_run("policy_decisions", run, **options).verdict, score_run("policy_denials", run).verdict)
    assert verdicts == expected_verdicts
