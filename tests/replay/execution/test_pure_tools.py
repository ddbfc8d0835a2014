import pytest

from tests.replay.factories import build_scripted_agent, run_trial
from tracesieve.replay.execution.pure_tools import compute_result
from tracesieve.schemas.fixture import Response


def test_unrecorded_calculation_is_no_gap():
    trial = run_trial(build_scripted_agent(("calculate", {"expression": "(0.1 + 0.2) * -10"})))
    assert (trial.status, trial.calls[0].result) == ("pass", "-3.0")


@pytest.mark.parametrize(
    ("recorded_result", "expected"),
    [("0.67", "6.0"), (0.667, 6.0), ({"value": 0.67}, {"value": 6.0}), ("5", None), ("It is 0.67.", None)],
)
def test_compute_result_follows_recorded_responses(recorded_result, expected):
    responses = [Response(arguments={"input": "2 / 3"}, result=recorded_result)]
    assert compute_result("calculator", {"input": "2 * 3"}, responses) == expected


@pytest.mark.parametrize("expression", ["1 / 0", "price + 1", "len('a')", "9 ** 9 ** 9", "(-1) ** 0.5", "1 +", "\0", 7])
def test_compute_result_invalid_expression_returns_none(expression):
    assert compute_result("calculate", {"expression": expression}, []) is None


def test_compute_result_other_tool_returns_none():
    assert compute_result("calculate_shipping", {"zip": "10001-1234"}, []) is None


def test_unrecorded_scratchpad_call_is_no_gap():
    assert run_trial(build_scripted_agent(("think", {"thought": "Check the order first."}))).status == "pass"
