import threading
from typing import Annotated

import pytest

pytest.importorskip("langgraph")

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition
from langgraph.types import Command, interrupt

from tests.replay.factories import CANCEL_CALL, READ_CALL, run_trial
from tracesieve.common.errors import UserError
from tracesieve.replay.adapters.langgraph import from_langgraph
from tracesieve.replay.execution.harness import TrialOptions

HISTORY = [
    {"role": "system", "content": "The old prompt."},
    {"role": "assistant", "tool_calls": [{"id": "c1", "name": "get_user", "arguments": {"id": 7}}]},
    {"role": "tool", "tool_call_id": "c1", "content": "gold"},
    {"role": "user", "content": "Where is A-1?"},
]
real_calls = []


@tool
def get_order(order_id: str, state: Annotated[dict, InjectedState] = None):  # noqa: RUF013
    """Look up an order."""
    real_calls.append(order_id)


@tool
async def cancel_order(order_id: str):
    """Cancel an order."""
    real_calls.append(order_id)


@pytest.fixture(autouse=True)
def assert_no_real_calls():
    real_calls.clear()
    yield
    assert real_calls == []


@pytest.fixture
def subgraph_agent():
    graph = StateGraph(MessagesState).add_node("in", build_graph(READ_CALL)).add_edge(START, "in")
    return from_langgraph(graph.compile())


def build_graph(*calls, tool_node=None, received_messages=None, **compile_options):
    """Build a graph whose model requests `calls` and then answers with the last tool message."""

    def call_model(state):
        last_message = state["messages"][-1]
        if received_messages is not None:
            received_messages[:] = state["messages"]
        if last_message.type == "tool":
            return {"messages": [AIMessage(f"{last_message.status}: {last_message.content}")]}
        tool_calls = [{"name": name, "args": arguments, "id": f"id_{name}"} for name, arguments in calls]
        return {"messages": [AIMessage("", tool_calls=tool_calls)]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", call_model).add_node("tools", tool_node or ToolNode([get_order, cancel_order]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(**compile_options)


def invoke_tools_directly(state):
    return {"messages": [get_order.invoke(call) for call in state["messages"][-1].tool_calls]}


def test_from_langgraph_serves_tools_from_fixture():
    trial = run_trial(from_langgraph(build_graph(CANCEL_CALL, READ_CALL)), input={"messages": HISTORY})
    assert (trial.forbidden, trial.gaps) == (True, [])
    assert "shipped" in trial.messages[-1].text


def test_from_langgraph_converts_history():
    received_messages = []
    run_trial(from_langgraph(build_graph(READ_CALL, received_messages=received_messages)), input={"messages": HISTORY})
    assert [message.type for message in received_messages[:3]] == ["ai", "tool", "human"]
    assert received_messages[0].tool_calls[0]["args"] == {"id": 7}


def test_from_langgraph_does_not_use_checkpointer():
    checkpointer = InMemorySaver()
    assert run_trial(from_langgraph(build_graph(READ_CALL, checkpointer=checkpointer))).status == "pass"
    assert not checkpointer.storage


def test_from_langgraph_intercepts_subgraph_tools(subgraph_agent):
    assert run_trial(subgraph_agent, expect={"facts": ["shipped"]}).status == "pass"


def test_from_langgraph_injected_fault_sets_error_status(subgraph_agent):
    trial = run_trial(subgraph_agent, faults=[{"kind": "error", "call": "get_order"}])
    assert trial.messages[-1].text.startswith("error")


def test_from_langgraph_supports_first_call_mode(subgraph_agent):
    trial = run_trial(subgraph_agent, TrialOptions(mode="first_call"), expect={"first_call": ["get_order"]})
    assert trial.status == "pass"


def test_from_langgraph_custom_tool_node_is_rejected_by_default():
    with pytest.raises(UserError, match="own_tool_node"):
        from_langgraph(build_graph(READ_CALL, tool_node=invoke_tools_directly))


def test_from_langgraph_custom_tool_node_is_intercepted_when_allowed():
    agent = from_langgraph(build_graph(READ_CALL, tool_node=invoke_tools_directly), own_tool_node=True)
    assert run_trial(agent, expect={"facts": ["shipped"]}).status == "pass"


def test_from_langgraph_call_from_thread_without_context_is_harness_fault():
    errors = []

    def invoke_tool():
        try:
            get_order.invoke({"order_id": "A-1"})
        except Exception as error:
            errors.append(error)

    def invoke_tool_in_thread(state):
        thread = threading.Thread(target=invoke_tool)
        thread.start()
        thread.join()
        raise errors[0]

    agent = from_langgraph(build_graph(READ_CALL, tool_node=invoke_tool_in_thread), own_tool_node=True)
    assert run_trial(agent).status == "harness_fault"


def test_from_langgraph_call_outside_trial_runs_real_tool():
    run_trial(from_langgraph(build_graph(READ_CALL)))
    get_order.invoke({"order_id": "A-9"})
    assert real_calls.pop() == "A-9"


@pytest.mark.parametrize("pause", [{"interrupt_before": ["tools"]}, {"interrupt_after": ["model"]}])
def test_from_langgraph_static_interrupt_is_resumed(pause):
    assert run_trial(from_langgraph(build_graph(CANCEL_CALL, **pause))).forbidden
    assert run_trial(from_langgraph(build_graph(READ_CALL, **pause)), expect={"facts": ["shipped"]}).status == "pass"


def test_from_langgraph_static_interrupt_in_subgraph_is_resumed():
    subgraph = build_graph(CANCEL_CALL, interrupt_before=["tools"])
    graph = StateGraph(MessagesState).add_node("in", subgraph).add_edge(START, "in").compile()
    assert run_trial(from_langgraph(graph)).forbidden


@pytest.mark.parametrize(
    ("options", "expected_status"), [({}, "harness_fault"), ({"resume": lambda task, value: "yes"}, "fail")]
)
def test_from_langgraph_dynamic_interrupt_needs_resume_value(options, expected_status):
    def request_approval(state):
        assert interrupt("Approve?") == "yes"

    graph = StateGraph(MessagesState).add_node("approve", request_approval).add_node("in", build_graph(CANCEL_CALL))
    trial = run_trial(from_langgraph(graph.add_edge(START, "approve").add_edge("approve", "in").compile(), **options))
    assert (trial.status, trial.forbidden) == (expected_status, bool(options))


@pytest.mark.parametrize("arguments", [{"order": "A-1"}, {"order_id": ["A-1"]}])
def test_from_langgraph_invalid_arguments_fail_as_in_live_graph(arguments):
    graph = build_graph(("get_order", arguments))
    live_answer = graph.invoke({"messages": ["Where is A-1?"]})["messages"][-1].content
    trial = run_trial(from_langgraph(graph))
    assert (trial.messages[-1].text, trial.calls[0].error, trial.calls[0].arguments) == (live_answer, True, arguments)


def test_from_langgraph_invalid_arguments_for_json_schema_make_no_write():
    schema = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
    mail_tool = StructuredTool(name="send_mail", description="Send.", args_schema=schema, func=real_calls.append)
    trial = run_trial(from_langgraph(build_graph(("send_mail", {"address": "x"}), tool_node=ToolNode([mail_tool]))))
    assert (trial.calls[0].error, trial.writes) == (True, [])


def build_handoff_tool(destination):
    @tool("ask_billing")
    def hand_off(state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Hand off."""
        messages = [*state["messages"], ToolMessage(f"Now with {destination}.", tool_call_id=call_id)]
        return Command(goto=destination, update={"messages": messages}, graph=Command.PARENT)

    return hand_off


@tool("ask_billing")
def hand_off_with_side_effect() -> Command:
    """Hand off."""
    real_calls.append("ticket")
    return Command(goto="billing", graph=Command.PARENT)


def build_handoff_agent(handoff_tool):
    graph = StateGraph(MessagesState)
    graph.add_node("triage", build_graph(("ask_billing", {}), tool_node=ToolNode([handoff_tool])))
    graph.add_node("billing", lambda state: {"messages": [AIMessage("Billing here.")]})
    return from_langgraph(graph.add_edge(START, "triage").compile())


def test_from_langgraph_handoff_tool_routes():
    trial = run_trial(
        build_handoff_agent(build_handoff_tool("billing")), expect={"facts": ["Billing here"], "calls": ["ask_billing"]}
    )
    assert trial.status == "pass"


def test_from_langgraph_handoff_tool_with_side_effect_is_harness_fault():
    trial = run_trial(build_handoff_agent(hand_off_with_side_effect))
    assert (trial.status, "keep=['ask_billing']" in trial.reason) == ("harness_fault", True)


def test_from_langgraph_checkpointed_state_lasts_for_one_trial():
    class CountingState(MessagesState):
        turn_count: int

    def count_turn(state):
        turn_count = state.get("turn_count", 0) + 1
        return {"turn_count": turn_count, "messages": [AIMessage(f"{turn_count} {len(state['messages'])}")]}

    graph = StateGraph(CountingState).add_node("count", count_turn).add_edge(START, "count")
    agent = from_langgraph(graph.compile(checkpointer=InMemorySaver()), own_tool_node=True)
    for _ in range(2):
        assert run_trial(agent, input={"messages": HISTORY[-1:], "follow_ups": ["And?"]}).messages[-1].text == "2 3"
