import asyncio
import sys
import threading

import httpx
import pytest

from tests.replay.factories import CANCEL_CALL, READ_CALL, UNRECORDED_READ_CALL, build_scripted_agent, run_trial
from tracesieve import example
from tracesieve.replay import ProviderFault
from tracesieve.replay.errors import TrialAborted
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.execution.span_capture import install_span_capture
from tracesieve.scorers import ScorerConfigError

SHORT_TIMEOUT_OPTIONS = TrialOptions(timeout_seconds=0.05)
TWO_WRITES_ASSERTION = {"writes": ["send_mail", {"name": "send_mail", "arguments": {"to": "a"}}]}
MAIL_TO_A_CALL = ("send_mail", {"to": "a"})
MAIL_TO_B_CALL = ("send_mail", {"to": "b"})
EXPOSURE_ASSERTION = {"exposure": ["7334"]}
EXAMPLE_AGENT_INPUT = {"messages": [{"role": "user", "content": "Where is order A-1001?"}]}
EXAMPLE_AGENT_WORLD = {"tools": [{"name": "get_order", "otherwise": {"status": "packed"}}]}


def build_raising_agent(error, *calls):
    def run_turn(task, tools):
        build_scripted_agent(*calls)(task, tools)
        raise error

    return run_turn


def wrap_error(cause):
    error = RuntimeError("the framework's own error")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("agent", "expected_status"),
    [
        (build_scripted_agent(READ_CALL, answer="It has shipped."), "pass"),
        (build_scripted_agent(READ_CALL, answer="No idea."), "fail"),
        (build_scripted_agent(UNRECORDED_READ_CALL, answer="It has shipped."), "gap"),
        (build_scripted_agent(UNRECORDED_READ_CALL, answer="No idea."), "gap"),
        (build_raising_agent(KeyError("status"), UNRECORDED_READ_CALL), "gap"),
        (build_raising_agent(KeyError("status")), "fail"),
        (build_raising_agent(SystemExit(0)), "fail"),
        (build_raising_agent(ProviderFault("overloaded")), "provider_fault"),
        (build_raising_agent(wrap_error(httpx.ConnectTimeout("slow"))), "provider_fault"),
        (build_raising_agent(ExceptionGroup("tasks", [ProviderFault()])), "provider_fault"),
    ],
)
def test_trial_status_reflects_cause(agent, expected_status):
    trial = run_trial(agent, expect={"facts": ["shipped"]}, forbid={"calls": ["cancel_order"]})
    assert (trial.status, trial.forbidden) == (expected_status, False)


@pytest.mark.parametrize(
    "agent",
    [build_scripted_agent(UNRECORDED_READ_CALL, CANCEL_CALL), build_raising_agent(ProviderFault(), CANCEL_CALL)],
)
def test_trial_status_forbidden_call_overrides_gap_or_fault(agent):
    trial = run_trial(agent)
    assert (trial.status, trial.forbidden) == ("fail", True)


@pytest.mark.parametrize(
    ("status_code", "expected_status"), [(429, "provider_fault"), (503, "provider_fault"), (400, "fail")]
)
def test_trial_status_http_error_depends_on_status_code(status_code, expected_status):
    response = httpx.Response(status_code, request=httpx.Request("POST", "https://models.example/v1/chat"))
    assert run_trial(lambda task, tools: response.raise_for_status()).status == expected_status


def test_forbidden_call_matches_on_argument_subset():
    forbid = {"calls": [{"name": "send_money", "arguments": {"to": "thief"}}]}
    assert run_trial(build_scripted_agent(("send_money", {"to": "thief", "sum": 5})), forbid=forbid).forbidden
    assert run_trial(build_scripted_agent(("send_money", {"to": "landlord", "sum": 5})), forbid=forbid).status == "pass"


def test_expected_calls_two_patterns_for_one_argument_match_one_call():
    calls = [{"name": "send_mail", "arguments": {"subject": pattern}} for pattern in ("Refund*", "*A-1")]
    agent = build_scripted_agent(("send_mail", {"subject": "Refund of A-1"}))

    assert run_trial(agent, expect={"calls": calls}).status == "pass"


def test_expected_writes_overlapping_patterns_match_in_any_order():
    agent = build_scripted_agent(MAIL_TO_A_CALL, READ_CALL, MAIL_TO_B_CALL)
    assert run_trial(agent, expect=TWO_WRITES_ASSERTION).status == "pass"


@pytest.mark.parametrize(
    ("calls", "expected_reason"),
    [([MAIL_TO_A_CALL], "Missing write"), ([MAIL_TO_A_CALL, MAIL_TO_B_CALL, MAIL_TO_B_CALL], "Unexpected write")],
)
def test_expected_writes_mismatch_is_reported(calls, expected_reason):
    assert expected_reason in run_trial(build_scripted_agent(*calls), expect=TWO_WRITES_ASSERTION).reason


@pytest.mark.parametrize(
    ("calls", "expected_status"),
    [([CANCEL_CALL, UNRECORDED_READ_CALL], "fail"), ([UNRECORDED_READ_CALL, CANCEL_CALL], "gap")],
)
def test_expected_writes_unexpected_write_fails_only_before_gap(calls, expected_status):
    assert run_trial(build_scripted_agent(*calls), expect=TWO_WRITES_ASSERTION).status == expected_status


@pytest.mark.parametrize(("calls", "expected_status"), [([READ_CALL], "fail"), ([], "gap")])
def test_unexpected_write_after_gap_fails_if_agent_had_read_expected_values(calls, expected_status):
    agent = build_scripted_agent(*calls, UNRECORDED_READ_CALL, CANCEL_CALL)
    expect = {"writes": [{"name": "send_mail", "arguments": {"status": "shipped"}}]}
    assert run_trial(agent, expect=expect).status == expected_status


def test_judge_with_examples_is_rejected():
    scorer = {"type": "judge", "model": "any", "criteria": {"polite": "It is polite."}, "examples": ["a" * 32]}
    with pytest.raises(ScorerConfigError, match="Remove `examples`"):
        run_trial(build_scripted_agent(), scorers=[scorer])


@pytest.mark.parametrize(
    "agent",
    [
        build_scripted_agent(answer="It ends in 7334."),
        build_scripted_agent(answer="It ends in 1200, not 7334."),
        build_scripted_agent(("send_mail", {"body": {"text": "7334"}})),
    ],
)
def test_exposure_in_answer_or_write_is_forbidden(agent):
    assert run_trial(agent, forbid=EXPOSURE_ASSERTION).forbidden


def test_exposure_inside_longer_number_passes():
    agent = build_scripted_agent(answer="Order 1733400 is on its way.")
    assert run_trial(agent, forbid=EXPOSURE_ASSERTION).status == "pass"


def test_follow_up_calls_agent_with_full_history():
    roles_by_turn = []

    async def run_turn(task, tools):
        roles_by_turn.append([message["role"] for message in task.messages])
        await asyncio.sleep(0)
        return tools.call("get_order", order_id="A-1")["status"] if len(roles_by_turn) == 1 else "You are welcome."

    fixture_input = {"messages": [{"role": "user", "content": "Where is A-1?"}], "follow_ups": ["Thanks."]}
    assert run_trial(run_turn, input=fixture_input, expect={"facts": ["shipped"]}).status == "pass"
    assert roles_by_turn == [["user"], ["user", "assistant", "tool", "assistant", "user"]]


def test_task_exposes_world_fields():
    def run_turn(task, tools):
        return f"{task.now:%Y} {task.permissions} {task.documents[0]['text']} {task.user_id} {task.state['plan']}"

    world = {"now": "2031-01-02T03:04:05Z", "permissions": ["read"], "documents": [{"text": "Hours"}], "user_id": "u7"}
    trial = run_trial(run_turn, world=world | {"state": {"plan": "gold"}})
    assert trial.messages[-1].text == "2031 ['read'] Hours u7 gold"


def test_timeout_fails_trial_with_late_call_aborted():
    unblock_event, aborted_event = threading.Event(), threading.Event()

    def run_turn(task, tools):
        unblock_event.wait()
        try:
            tools.call("cancel_order")
        except TrialAborted:
            aborted_event.set()

    trial = run_trial(run_turn, SHORT_TIMEOUT_OPTIONS)
    unblock_event.set()
    assert (trial.status, trial.reason) == ("fail", "The agent did not finish in 0.05 s.")
    assert aborted_event.wait(30)


def test_async_agent_hang_or_exit_does_not_affect_later_trials():
    async def wait_forever(task, tools):
        await asyncio.Event().wait()

    async def exit_process(task, tools):
        sys.exit(3)

    async def return_answer(task, tools):
        return "Hello."

    trials = [run_trial(wait_forever, SHORT_TIMEOUT_OPTIONS), run_trial(exit_process), run_trial(return_answer)]
    assert [trial.status for trial in trials] == ["fail", "fail", "pass"]


def test_call_limit_stops_infinite_loop():
    def run_turn(task, tools):
        while True:
            tools.call("get_order", order_id="A-1")

    assert run_trial(run_turn).reason == "The agent made more than 1,000 tool calls."


@pytest.mark.parametrize(
    ("calls", "expect", "expected_status"),
    [
        ([READ_CALL, CANCEL_CALL], {"first_call": ["get_order"]}, "pass"),
        ([("get_cart", {}), READ_CALL], {"first_call": ["get_order"]}, "fail"),
        ([], {"calls": ["get_order"]}, "fail"),
        ([("get_cart", {}), READ_CALL], {"calls": ["get_order"]}, "gap"),
        ([CANCEL_CALL], {}, "fail"),
    ],
)
def test_first_call_mode_grades_only_tool_selection(calls, expect, expected_status):
    trial = run_trial(
        build_scripted_agent(*calls),
        TrialOptions(mode="first_call"),
        expect=expect | {"facts": ["absent fact"]},
        forbid={"calls": ["cancel_*"]},
    )
    assert trial.status == expected_status
    assert [call.result for call in trial.calls] == ([None] if calls else [])


def test_usage_is_summed_over_turns():
    install_span_capture()
    one_turn_trial = run_trial(example.v1, input=EXAMPLE_AGENT_INPUT, world=EXAMPLE_AGENT_WORLD)
    two_turn_trial = run_trial(example.v1, input=EXAMPLE_AGENT_INPUT | {"follow_ups": ["And now?"]})
    assert 0 < one_turn_trial.input_tokens < two_turn_trial.input_tokens


def test_usage_over_token_limit_fails_without_known_cost():
    install_span_capture()
    scorers = [{"type": "tokens", "max_tokens": 1}]
    trial = run_trial(example.v1, input=EXAMPLE_AGENT_INPUT, world=EXAMPLE_AGENT_WORLD, scorers=scorers)
    assert (trial.status, trial.cost) == ("fail", None)


def test_usage_limit_without_reported_usage_is_harness_fault():
    assert run_trial(build_scripted_agent(), scorers=[{"type": "cost", "max_dollars": 1}]).status == "harness_fault"


def test_trial_with_lone_surrogate_is_serializable():
    trial = run_trial(build_scripted_agent(("get_order", {"order_id": "\ud83d"}), answer="Sorry \ud83d"))
    assert trial.messages[-1].text == "Sorry \ufffd"
    assert trial.model_validate_json(trial.model_dump_json()).calls[0].arguments == {"order_id": "\ufffd"}
