"""Parses the messages and tool data of a node, from the most specific field that has them."""

from typing import Any

from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.dialects.parsers.agent_io import format_raw_value
from tracesieve.collector.dialects.parsers.message_parts import ToolResult
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.simple_genai import parse_simple_messages
from tracesieve.collector.dialects.parsers.tools import (
    build_tool_definition,
    is_answer_tool,
    parse_request_tool_definitions,
    parse_tool_definitions,
    unwrap_tool_arguments,
    unwrap_tool_result,
)
from tracesieve.collector.dialects.parsers.values import (
    FlattenedAttributes,
    parse_json,
    parse_json_or_literal,
    parse_truncated_json,
    to_label,
)
from tracesieve.schemas.run import Message, Role, ToolDefinition


def parse_prompt(node: SpanNode) -> tuple[list[Message], bool]:
    """Return the messages sent to a model, and whether a length limit truncated the last one."""
    return _parse_best_field(node, node.fields.get("input_messages"), node.fields.get("input"), "user")


def parse_appended_messages(prompt: Any, previous_prompt: Any) -> list[Message]:
    """Parse the messages that `prompt` appends to `previous_prompt`, without parsing their common prefix.

    Args:
        prompt: The unparsed prompt, as JSON text or flattened attributes.
        previous_prompt: The unparsed prompt of the preceding call.

    Returns:
        The appended messages, or an empty list if `prompt` is not an extension of `previous_prompt`.
    """
    if isinstance(prompt, str) and isinstance(previous_prompt, str):
        # The previous message list closes at the first difference. In a full request body, other fields follow it.
        if prompt.startswith(previous_prompt[:-1]):
            offset = len(previous_prompt) - 1
        else:
            offset = _get_common_prefix_length(prompt, previous_prompt)
        suffix = previous_prompt[offset:]
        if suffix.startswith("]") and prompt[offset : offset + 1] == "," and prompt.endswith(suffix):
            appended_json = "[" + prompt[offset + 1 : len(prompt) - len(suffix) + 1]
            return parse_simple_messages(appended_json) or parse_messages(parse_json(appended_json), "user")
    elif isinstance(prompt, FlattenedAttributes) and isinstance(previous_prompt, FlattenedAttributes):
        return parse_messages(parse_json(prompt.subtract(previous_prompt)), "user")
    return []


def _get_common_prefix_length(left: str, right: str) -> int:
    """Use binary search, which is faster on long prompts than comparing characters in Python."""
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        if left.startswith(right[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low


def parse_reply(node: SpanNode) -> list[Message]:
    """Return the messages that a model call produced. Of several choices, only the first is returned."""
    output_messages = node.fields.get("output_messages")
    if isinstance(output_messages, str) and (simple_messages := parse_simple_messages(output_messages)):
        return simple_messages
    messages, _ = _parse_best_field(node, output_messages, node.fields.get("output"), "assistant")
    if len(messages) > 1 and all(message.role == "assistant" and message.text for message in messages):
        return messages[:1]
    return messages


def _parse_best_field(node: SpanNode, messages_field: Any, raw_field: Any, role: Role) -> tuple[list[Message], bool]:
    """Parse `messages_field`, or the raw request or response in `raw_field` if that is more complete."""
    messages, is_truncated = _parse_field(messages_field, role)
    # An SDK's attribute count limit drops flattened messages but leaves the raw request intact.
    if raw_field is not None and (not messages or node.span.dropped_attributes):
        raw_messages, is_raw_truncated = _parse_field(raw_field, role)
        if raw_messages and len(raw_messages) >= len(messages) and not (messages and is_raw_truncated):
            return raw_messages, is_raw_truncated
    if messages:
        return messages, is_truncated
    value = parse_json_or_literal(raw_field if messages_field is None else messages_field)
    is_raw_reply = role == "assistant" and messages_field is None
    text = format_raw_value(value) if isinstance(value, str) or is_raw_reply else None
    return ([Message(role, text)] if text else []), False


def _parse_field(value: Any, role: Role) -> tuple[list[Message], bool]:
    """Return the messages in `value`, and whether `value` may be truncated because it did not parse."""
    if isinstance(value, str) and (simple_messages := parse_simple_messages(value)):
        return simple_messages, False
    content = parse_json_or_literal(value)
    if not isinstance(content, str):
        return parse_messages(content, role), False
    if content.startswith(("[", "{")):
        return parse_messages(parse_truncated_json(content), role), True
    return [], True


def parse_available_tools(node: SpanNode) -> list[ToolDefinition]:
    """Return the tools that a model or agent span lists, excluding final-answer tools."""
    if "tools" in node.fields:
        tools = parse_tool_definitions(node.fields["tools"])
    else:
        tools = parse_request_tool_definitions(parse_json(node.fields.get("input")))
    return [tool for tool in tools if not is_answer_tool(tool.name)]


def parse_tool_span_definition(node: SpanNode) -> ToolDefinition:
    """Return the definition that a tool span records for its tool."""
    fields = node.fields
    return build_tool_definition(get_tool_name(node), fields.get("tool_description"), fields.get("tool_parameters"))


def get_tool_name(node: SpanNode) -> str:
    return to_label(node.fields.get("tool_name")) or node.span.name.removeprefix("execute_tool ")


def parse_tool_arguments(node: SpanNode, definition: ToolDefinition | None) -> dict[str, Any]:
    """Return the arguments of a tool span.

    Args:
        node: The tool span.
        definition: Supplies the names of positional arguments. If None, the span's own definition is used.
    """
    fields = node.fields
    if (value := fields.get("arguments", fields.get("input"))) is not None:
        return unwrap_tool_arguments(value, definition or parse_tool_span_definition(node))
    messages = parse_messages(parse_json(fields.get("input_messages")), "assistant")
    return next((call.arguments for message in messages for call in message.tool_calls), {})


def parse_tool_result(node: SpanNode) -> tuple[str | None, bool | None]:
    """Return the result of a tool span, and whether the result reports a failure. Each is None if unknown."""
    fields = node.fields
    if (value := fields.get("result", fields.get("output"))) is not None:
        return unwrap_tool_result(value)
    messages = parse_messages(parse_json(fields.get("output_messages")), "assistant")
    if not messages:
        return None, None
    message = messages[0]
    return message.text, message.failed if isinstance(message, ToolResult) else None
