"""Recognizes a run that stopped to wait for human approval, which many frameworks record as an error."""

from typing import Any

from tracesieve.collector.assembly.content import get_tool_name, parse_tool_arguments
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.assembly.vocabulary import PAUSE_STATUSES, PAUSE_TOOLS, TOOL_EXECUTING_SCOPES
from tracesieve.collector.dialects.parsers.agent_io import parse_agent_messages
from tracesieve.collector.dialects.parsers.values import get_first, get_nested, parse_json, to_label, to_text
from tracesieve.schemas.run import Run, ToolCall

# An output is parsed only if it contains one of these.
_OUTPUT_MARKERS = ("__interrupt__", '"approvals"', '"suspended"', "DeferredToolRequests(")
_VERCEL_SCOPES = ("ai", "gen_ai")


def mark_paused_results(
    enclosing_nodes: list[SpanNode], model_nodes: list[SpanNode], tool_nodes: list[SpanNode]
) -> None:
    """Mark the nodes that returned an approval request as paused, and remove that request from their output."""
    for node in enclosing_nodes:
        output = node.fields.get("output")
        if (
            isinstance(output, str)
            and any(marker in output for marker in _OUTPUT_MARKERS)
            and _is_pause_output(node, output)
        ):
            node.paused = True
            del node.fields["output"]
        elif "finish_reason" in node.fields and to_label(node.fields["finish_reason"]) in PAUSE_STATUSES:
            node.paused = True
    for node in reversed(tool_nodes):
        if not model_nodes or node.span.start_ns < model_nodes[-1].span.start_ns:
            break
        node.paused |= _is_approval_item(node, has_content=bool(model_nodes[-1].output_content))


def _is_approval_item(node: SpanNode, has_content: bool) -> bool:
    """The OpenAI Agents SDK ends the span of a call that needs approval with no result, or with the request's repr."""
    result = node.fields.get("result", node.output_content)
    if result is None:
        return has_content and not node.failed and "openai_agents" in node.span.scope.name
    return isinstance(result, str) and result.startswith("FunctionToolResult(") and "ToolApprovalItem(" in result


def _is_pause_output(node: SpanNode, output: str) -> bool:
    """Check the structure and not only the text, which may quote the user."""
    value: Any = parse_json(output)
    if not isinstance(value, dict):
        return output.startswith(("DeferredToolRequests(", "{'__interrupt__':"))
    is_deferred_request = "approvals" in value and "calls" in value and bool(value["approvals"] or value["calls"])
    is_suspended = (
        "mastra.span.type" in node.span.attributes and get_first(value, "finishReason", "status") == "suspended"
    )
    return bool(value.get("__interrupt__")) or is_deferred_request or is_suspended


def remove_resumed_calls(tool_nodes: list[SpanNode]) -> list[SpanNode]:
    """Remove each paused tool span whose call a later span of the trace repeats."""
    if not any(node.paused for node in tool_nodes):
        return tool_nodes
    keys = [
        to_label(node.fields.get("tool_call_id")) or (get_tool_name(node), to_text(parse_tool_arguments(node, None)))
        for node in tool_nodes
    ]
    last_nodes = dict(zip(keys, tool_nodes, strict=True))
    return [node for node, key in zip(tool_nodes, keys, strict=True) if not node.paused or last_nodes[key] is node]


def add_pause_state(
    run: Run, nodes: list[SpanNode], tool_nodes: list[SpanNode], enclosing_nodes: list[SpanNode]
) -> None:
    """Set `run.paused`, and mark the tool calls that are waiting as pending.

    Args:
        run: The run to update, with its transcript.
        nodes: All nodes of the trace.
        tool_nodes: The deduplicated tool spans.
        enclosing_nodes: The agents and workflows that contain the conversation.
    """
    if run.error is not None:
        return
    unexecuted_calls = _find_unexecuted_calls(run)
    run.paused = _has_unresumed_pause(run, nodes, tool_nodes) or (
        bool(unexecuted_calls) and _implies_pause(run, unexecuted_calls, enclosing_nodes)
    )
    if run.paused:
        for call in unexecuted_calls:
            call.pending, call.error = True, False


def _find_unexecuted_calls(run: Run) -> list[ToolCall]:
    """Return the calls that the last model call requested and that have neither a span nor a result."""
    if not run.model_calls:
        return []
    span_id = run.model_calls[-1].span_id
    return [call for call in run.tool_calls if call.span_id == span_id and call.result is None and not call.error]


def _has_unresumed_pause(run: Run, nodes: list[SpanNode], tool_nodes: list[SpanNode]) -> bool:
    last_call_start_ns = run.model_calls[-1].start_ns if run.model_calls else -1
    paused_nodes = [node for node in nodes if node.paused and node.span.end_ns >= last_call_start_ns]
    if not paused_nodes:
        return False
    # When a run resumes in the same trace, the span that paused is repeated under the same name.
    last_nodes = {node.span.name: node for node in nodes}
    distinct_tools = set(tool_nodes)
    return any(
        node in distinct_tools
        if node.kind == "tool"
        else last_nodes[node.span.name].paused or last_nodes[node.span.name].span.start_ns < node.span.end_ns
        for node in paused_nodes
    )


def _implies_pause(run: Run, unexecuted_calls: list[ToolCall], enclosing_nodes: list[SpanNode]) -> bool:
    """Return whether a framework returned to its caller instead of executing the calls, and recorded no reason."""
    if run.model_calls[-1].finish_reason in PAUSE_STATUSES or any(
        call.name in PAUSE_TOOLS for call in unexecuted_calls
    ):
        return True
    for node in enclosing_nodes:
        scope = node.span.scope.name.lower()
        if node.kind == "agent" and (scope in _VERCEL_SCOPES or any(part in scope for part in TOOL_EXECUTING_SCOPES)):
            return run.complete
    # A LangGraph graph with `interrupt_before` returns its state, which ends with the request.
    state = next((parse_json(node.fields["output"]) for node in enclosing_nodes if "output" in node.fields), None)
    messages = parse_agent_messages(get_nested(state, "messages") or get_nested(state, "outputs"), "assistant")
    return len(messages) > 1 and bool(messages[-1].tool_calls) and run.complete
