import pytest

from tests.collector.assembly.factories import (
    assemble_spans,
    make_agent_attributes,
    make_chat_attributes,
    make_root_span,
    make_span,
    make_text_message,
    make_tool_attributes,
    make_tool_call_message,
)
from tracesieve.schemas.span import Event, Scope, Status

QUESTION = make_text_message("user", "Refund R-5.")
REQUEST = make_tool_call_message(("refund", "c1", {"id": "R-5"}))
CHAT_SPAN = make_span("chat", 1, make_chat_attributes([QUESTION], REQUEST))
TOOL = make_tool_attributes("refund", "c1", {"id": "R-5"})
INTERRUPT = Status("error", "GraphInterrupt((Interrupt(value='Approve?', id='1'),))")


def make_exception_event(exception_type):
    return Event("exception", 0, {"exception.type": exception_type, "exception.message": "Approve?"})


PAUSED_TOOL_SPANS = {
    "Pydantic AI": make_span("tool", 2, TOOL | {"pydantic_ai.tool.deferral.name": "CallDeferred"}),
    "LangGraph message": make_span("tool", 2, TOOL, status=INTERRUPT),
    "LangGraph repr": make_span("tool", 2, TOOL, status=Status("error", "(Interrupt(value='Approve?'),)")),
    "LlamaIndex": make_span(
        "tool", 2, TOOL, status=Status("error"), events=[make_exception_event("a.WaitingForEvent")]
    ),
    "ADK": make_span(
        "tool",
        2,
        TOOL
        | {"error.type": "TOOL_ERROR", "gcp.vertex.agent.event_id": "e"}
        | {"gen_ai.tool.call.result": {"error": "This tool call requires confirmation, please approve or reject."}},
    ),
    "OpenAI Agents": make_span(
        "tool", 2, TOOL | {"gen_ai.tool.call.result": "FunctionToolResult(output=None, run_item=ToolApprovalItem())"}
    ),
    "LangGraph with status ok": make_span(
        "tool", 2, TOOL, events=[make_exception_event("langgraph.errors.GraphInterrupt")]
    ),
    "OpenAI Agents without result": make_span(
        "tool", 2, TOOL, scope=Scope("openinference.instrumentation.openai_agents")
    ),
    "attribute": make_span("tool", 2, TOOL | {"tracesieve.paused": True}, status=Status("error")),
}
PAUSED_ROOT_SPANS = {
    "interrupt exception": make_root_span(make_agent_attributes(), status=INTERRUPT),
    "interrupt key": make_root_span({"output.value": {"__interrupt__": [{"value": "Approve?"}]}}),
    "interrupt_before": make_root_span({"output.value": {"messages": [QUESTION, REQUEST]}}),
    "deferred requests": make_root_span({"final_result": {"calls": [], "approvals": [{"tool_name": "refund"}]}}),
    "Mastra": make_root_span({"mastra.span.type": "agent_run", "mastra.agent_run.output": {"status": "suspended"}}),
    "finish reason": make_root_span(make_agent_attributes(attributes={"gen_ai.response.finish_reasons": "interrupt"})),
    "unexecuted call": make_root_span(make_agent_attributes(), scope=Scope("agent_framework")),
}


def assert_paused(run):
    assert (run.paused, run.error, run.output) == (True, None, None)
    assert [(call.pending, call.error, call.result) for call in run.tool_calls] == [(True, False, None)]


@pytest.mark.parametrize("name", PAUSED_TOOL_SPANS)
def test_assemble_tool_waiting_for_approval_pauses_run(name):
    assert_paused(assemble_spans(make_root_span(make_agent_attributes()), CHAT_SPAN, PAUSED_TOOL_SPANS[name]))


@pytest.mark.parametrize("name", PAUSED_ROOT_SPANS)
def test_assemble_agent_waiting_for_approval_pauses_run(name):
    assert_paused(assemble_spans(PAUSED_ROOT_SPANS[name], CHAT_SPAN))


def test_assemble_call_resumed_in_same_trace_is_one_executed_call():
    resumed_span = make_span("resumed", 9, TOOL | {"gen_ai.tool.call.result": "done"})
    run = assemble_spans(make_root_span(), CHAT_SPAN, PAUSED_TOOL_SPANS["LangGraph message"], resumed_span)
    assert (run.paused, [(call.pending, call.result) for call in run.tool_calls]) == (False, [(False, "done")])


def test_assemble_error_that_mentions_interrupt_is_failure():
    tool_span = make_span("tool", 2, TOOL, status=Status("error", "ValueError: unexpected GraphInterrupt"))
    run = assemble_spans(make_root_span(), CHAT_SPAN, tool_span)
    assert (run.paused, run.tool_calls[0].error) == (False, True)


def test_assemble_user_text_that_quotes_marker_does_not_pause():
    state = {"messages": [make_text_message("user", "__interrupt__")]}
    assert not assemble_spans(make_root_span({"output.value": state}), CHAT_SPAN).paused


def test_assemble_unexecuted_call_of_unknown_framework_does_not_pause():
    assert not assemble_spans(make_root_span(make_agent_attributes()), CHAT_SPAN).paused
