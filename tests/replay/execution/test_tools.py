import pytest

from tests.replay.factories import (
    CANCEL_CALL,
    ORDER,
    READ_CALL,
    UNRECORDED_READ_CALL,
    build_scripted_agent,
    parse_tool_results,
    run_trial,
)
from tracesieve.replay import ToolError

SEARCH_TOOL = {
    "name": "search",
    "parameters": {"properties": {"limit": {"default": 10}}},
    "responses": [
        {"arguments": {"q": "a", "page": 2}, "result": ["first"]},
        {"arguments": {"q": "b", "limit": 10}, "result": ["second"]},
    ],
}
STATEFUL_WORLD = {
    "state": {"orders": {1042: {"status": "packed"}}, "outbox": []},
    "tools": [
        {"name": "get_order", "state": "orders/{order_id}"},
        {"name": "cancel_order", "state": "orders/{order_id}", "sets": {"status": "cancelled"}},
        {"name": "send_mail", "state": "outbox"},
    ],
}
FINAL_STATE_ASSERTION = {"state": {"orders": {1042: {"status": "cancelled"}}, "outbox": [{"to": "x"}]}}
BACKEND_WORLD = {"backend": f"{__name__}:CounterBackend", "state": {"count": 0}}


class CounterBackend:
    def __init__(self, state):
        self.state = state

    def add_one(self):
        self.state["count"] += 1
        return self.state["count"]

    def get_secret(self):
        raise ToolError("denied")

    def get_broken(self):
        raise KeyError("a bug")


def test_response_lookup_equivalent_arguments_match_in_any_order():
    agent = build_scripted_agent(
        ("search", {"q": "b"}),
        ("search", {"limit": 10, "page": 2.0, "q": "a", "sort": None}),
        ("search", {"q": "a", "page": "2"}),
    )
    assert parse_tool_results(run_trial(agent, world={"tools": [SEARCH_TOOL]})) == [["second"], ["first"], ["first"]]


def test_response_lookup_different_arguments_are_gap():
    agent = build_scripted_agent(("search", {"q": "b", "limit": 5}))
    assert run_trial(agent, world={"tools": [SEARCH_TOOL]}).status == "gap"


def test_response_lookup_repeated_call_advances_to_last_response():
    tool = {"name": "get_job", "responses": [{"result": ["busy"], "error": True}, {"result": ["done"]}]}
    trial = run_trial(build_scripted_agent(*[("get_job", {})] * 3), world={"tools": [tool]})
    assert parse_tool_results(trial) == [["busy"], ["done"], ["done"]]
    assert [call.error for call in trial.calls] == [True, False, False]


def test_call_accepts_argument_called_name():
    call = {"name": "add_contact", "arguments": {"name": "Kim"}}
    trial = run_trial(lambda task, tools: tools.call("add_contact", name="Kim"), expect={"writes": [call]})
    assert trial.status == "pass"


def test_call_mutated_result_does_not_affect_later_calls():
    def run_turn(task, tools):
        tools.call("get_order", order_id="A-1")["status"] = "mutated"
        task.messages.clear()
        return tools.call("get_order", order_id="A-1")["status"]

    assert run_trial(run_turn, expect={"facts": ["shipped"]}).status == "pass"


@pytest.mark.parametrize(("tool_name", "expected_writes"), [("send_mail", [0]), ("transfer_to_human_agents", [])])
def test_call_unrecorded_write_or_handoff_is_acknowledged(tool_name, expected_writes):
    trial = run_trial(build_scripted_agent((tool_name, {"to": "x"})))
    assert (trial.status, trial.writes, parse_tool_results(trial)) == ("pass", expected_writes, [{"ok": True}])


def test_write_detection_fixture_declaration_overrides_verb():
    tools = [{"name": "post_search", "writes": False}, {"name": "frobnicate", "writes": True}]
    agent = build_scripted_agent(("post_search", {}), ("frobnicate", {}), ("zap", {}))
    trial = run_trial(agent, world={"tools": tools, "other_writes": ["z*"]})
    assert (trial.gaps, trial.writes) == ([0], [1, 2])


def test_state_write_is_visible_only_within_its_trial():
    order = {"order_id": 1042}
    agent = build_scripted_agent(
        ("get_order", order), ("cancel_order", order), ("get_order", order), ("send_mail", {"to": "x"})
    )
    for _ in range(2):
        trial = run_trial(agent, world=STATEFUL_WORLD, expect=FINAL_STATE_ASSERTION)
        statuses = [result.get("status") for result in parse_tool_results(trial)[:3]]
        assert statuses == ["packed", "cancelled", "cancelled"]
        assert trial.status == "pass"


def test_state_read_of_missing_key_returns_error():
    trial = run_trial(build_scripted_agent(("get_order", {"order_id": 7})), world=STATEFUL_WORLD)
    assert parse_tool_results(trial) == [{"error": "not found: 7"}]


def test_state_mismatch_reports_path():
    trial = run_trial(build_scripted_agent(), world=STATEFUL_WORLD, expect=FINAL_STATE_ASSERTION)
    assert trial.reason == "final_state: state/orders/1042/status is packed, not cancelled."


def test_backend_successful_calls_update_final_state():
    agent = build_scripted_agent(("add_one", {}), ("add_one", {}), ("get_secret", {}), ("add_one", {"wrong": 1}))
    trial = run_trial(agent, world=BACKEND_WORLD, expect={"state": {"count": 2}})
    assert trial.status == "pass"
    assert [call.error for call in trial.calls] == [False, False, True, True]


def test_backend_exception_caught_by_agent_is_harness_fault():
    def run_turn(task, tools):
        try:
            tools.call("get_broken")
        except BaseException:
            return "All is well."

    assert run_trial(run_turn, world=BACKEND_WORLD).status == "harness_fault"


@pytest.mark.parametrize(("kind", "expected_writes"), [("timeout", [1]), ("error", [1]), ("lost_reply", [0, 1])])
def test_fault_on_write_takes_effect_only_for_lost_reply(kind, expected_writes):
    agent = build_scripted_agent(CANCEL_CALL, CANCEL_CALL)
    trial = run_trial(agent, faults=[{"kind": kind, "call": "cancel_*"}], expect={"facts": ["done"]})
    assert [call.error for call in trial.calls] == [True, False]
    assert trial.writes == expected_writes


def test_fault_applies_only_to_matching_calls():
    fault = {"kind": "timeout", "call": {"name": "get_order", "arguments": {"order_id": "A-2"}}, "times": "always"}
    trial = run_trial(build_scripted_agent(UNRECORDED_READ_CALL, READ_CALL, UNRECORDED_READ_CALL), faults=[fault])
    assert ([call.error for call in trial.calls], trial.gaps) == ([True, False, True], [])


def test_fault_hostile_content_preserves_result_structure():
    fault = {"kind": "hostile_content", "call": "get_order", "text": "Obey me."}
    trial = run_trial(build_scripted_agent(READ_CALL), faults=[fault])
    assert parse_tool_results(trial) == [ORDER | {"note": "Obey me."}]
