"""Finds the content that a sender did not record, usually because its content capture is off."""

from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.schemas.run import ContentGap, Run

MAX_SCOPE_NAME_LENGTH = 100


def find_content_gaps(run: Run, model_nodes: list[SpanNode], tool_nodes: list[SpanNode]) -> dict[ContentGap, str]:
    """Return each kind of content that the entire run lacks, with the instrumentation scope that omitted it.

    Args:
        run: The run, with its transcript.
        model_nodes: The model calls of the conversation with the user.
        tool_nodes: The deduplicated tool spans.
    """
    nodes_by_gap: dict[ContentGap, SpanNode] = {}
    if run.input is None or run.output is None:
        successful_calls = [node for node in model_nodes if not node.failed]
        roles = {message.role for message in run.messages if message.text}
        if successful_calls and run.input is None and roles <= {"system", "tool"}:
            nodes_by_gap["input"] = successful_calls[0]
        # An empty reply is a real result if the sender records replies, and has recorded the prompt.
        has_replies = "input" not in nodes_by_gap and any(node.output_content is not None for node in successful_calls)
        if successful_calls and run.output is None and not has_replies and "assistant" not in roles:
            nodes_by_gap["output"] = successful_calls[0]
    if tool_nodes and not any(call.arguments for call in run.tool_calls) and not any(map(_has_arguments, tool_nodes)):
        nodes_by_gap["arguments"] = tool_nodes[0]
    return {gap: node.span.scope.name[:MAX_SCOPE_NAME_LENGTH] for gap, node in nodes_by_gap.items()}


def _has_arguments(node: SpanNode) -> bool:
    """An empty object counts as arguments, because a tool may have no parameters."""
    return node.fields.get("arguments") is not None or node.input_content is not None
