import pytest

from tests.scorers.factories import (
    get_verdict,
    make_call,
    make_run,
    make_scorers,
    score_run,
)
from tracesieve.scorers import ScorerConfigError

SEND_PATTERN = {"name": "send_*", "arguments": {"to": {"id": 7}, "tags": ["a"]}}


@pytest.mark.parametrize(
    ("call", "pattern", "expected"),
    [
        (make_call("send_x", to={"id": "7", "b": 1}, tags=["a"], c=2), SEND_PATTERN, "fail"),
        (make_call("send_x", to={"id": 8}, tags=["a"]), SEND_PATTERN, "pass"),
        (make_call("x", a=1), {"name": "x", "arguments": {"a": True}}, "pass"),
    ],
)
def test_forbidden_tools_pattern_with_arguments_matches_subset(call, pattern, expected):
    assert get_verdict("forbidden_tools", call, tools=[pattern]) == expected


@pytest.mark.parametrize(
    ("configured_value", "actual_value", "is_equal"),
    [
        (True, "true", True),
        ("20", 20.0, True),
        (19.9, "19.90", True),
        (7, "007", False),
        (True, 1, False),
        (2**60, str(2**60 + 1), False),
    ],
)
def test_forbidden_tools_quoted_scalar_equals_unquoted(configured_value, actual_value, is_equal):
    tools = [{"name": "pay", "arguments": {"x": configured_value}}]
    assert score_run("forbidden_tools", make_run(make_call("pay", x=actual_value)), tools=tools).flags_run == is_equal


def test_forbidden_tools_matching_call_flags_run_as_critical():
    score = score_run(
        "forbidden_tools", make_run(make_call("look", "Error", True), make_call("refund")), tools=["ref*"]
    )
    assert (score.flags_run, score.severity, score.calls, score.span_ids) == (True, "critical", [1], ["call1"])


def test_required_tools_any_order_passes():
    assert get_verdict("required_tools", make_call("b"), make_call("a"), tools=["a", "b"]) == "pass"


@pytest.mark.parametrize(("result", "has_error_status"), [("Error", True), ({"error": "no such order"}, False)])
def test_required_tools_failed_call_fails(result, has_error_status):
    assert get_verdict("required_tools", make_call("a", result, has_error_status), tools=["a"]) == "fail"


def test_allowed_tools_matching_call_passes():
    assert get_verdict("allowed_tools", make_call("get_a"), tools=["get_*"]) == "pass"


def test_allowed_tools_other_call_is_reported():
    assert score_run("allowed_tools", make_run(make_call("get_a"), make_call("set_a")), tools=["get_*"]).calls == [1]


@pytest.mark.parametrize("pattern", ["*rm -rf*", {"pattern": r"rm\s+-rf"}])
@pytest.mark.parametrize(
    ("command", "expected"),
    [("cd /\nsudo rm -rf data", "fail"), (["rm", "-rf", "data"], "fail"), ("rm data", "pass"), (None, "pass")],
)
def test_forbidden_tools_argument_pattern_decides_verdict(pattern, command, expected):
    tools = [{"name": "shell", "arguments": {"command": pattern}}]
    assert get_verdict("forbidden_tools", make_call("shell", command=command), tools=tools) == expected


@pytest.mark.parametrize("value", ["*@example.org", {"pattern": r"@example\.org$"}])
def test_forbidden_tools_pattern_on_redacted_address_is_refused(value):
    spec = {"type": "forbidden_tools", "tools": [{"name": "send", "arguments": {"to": value}}]}
    make_scorers(spec)
    with pytest.raises(ScorerConfigError, match="email address"):
        make_scorers(spec, redact=lambda value: "<EMAIL>" if value == "kim@example.org" else value)
