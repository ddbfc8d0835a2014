"""Parses the parts of a message: text, reasoning, attachments, tool calls and tool results."""

from dataclasses import dataclass
from typing import Any

from tracesieve.collector.dialects.parsers.values import (
    get_first,
    is_placeholder,
    parse_json,
    parse_json_or_literal,
    to_label,
    to_text,
)
from tracesieve.schemas.run import Message, ToolCall

# Calls to provider-hosted tools. One part contains both the call and its result.
HOSTED_CALL_TYPES = {"web_search_call", "file_search_call", "code_interpreter_call", "mcp_call"}
CALL_TYPES = {
    *("tool_call", "tool-call", "tool_use", "function_call", "function", "custom_tool_call"),
    *("server_tool_call", "server_tool_use", "mcp_tool_use", *HOSTED_CALL_TYPES),
}
RESULT_TYPES = {
    *("tool_call_response", "tool-result", "tool-error", "tool_result", "tool-return", "function_result"),
    *("function_call_output", "custom_tool_call_output", "server_tool_call_response"),
    *("mcp_tool_result", "web_search_tool_result", "web_fetch_tool_result", "code_execution_tool_result"),
    *("bash_code_execution_tool_result", "text_editor_code_execution_tool_result", "tool_search_tool_result"),
    *("computer_call_output", "local_shell_call_output", "shell_call_output", "apply_patch_call_output"),
}
REASONING_TYPES = {"reasoning", "thinking", "redacted_thinking"}
TEXT_TYPES = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal", "transcription"}
# Parts that the framework adds to manage the conversation. Neither the user nor the model wrote them.
_CONTROL_TYPES = {
    *("compaction", "cache-point", "step-start"),
    *("tool-approval-request", "function_approval_request", "mcp_approval_request"),
    *("tool-approval-response", "function_approval_response", "mcp_approval_response"),
}
# Bedrock, Gemini and OpenInference identify a part by its only key instead of a `type` field.
_TYPES_BY_WRAPPER_KEY = {
    **dict.fromkeys(("toolUse", "function_call", "functionCall", "tool_call"), "tool_call"),
    **dict.fromkeys(("toolResult", "function_response", "functionResponse", "tool_call_result"), "tool_result"),
    "reasoningContent": "reasoning",
}
_ATTACHMENT_KEYS = ("image", "image_url", "document", "video", "audio", "inline_data", "inlineData", "file_data")


@dataclass(slots=True)
class ToolResult(Message):
    """A `tool` message, with the tool name and the error flag if the message reports them."""

    name: str | None = None
    failed: bool | None = None


def classify_part(part: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the type of a part and its unwrapped fields. An unrecognized part has an empty type."""
    if isinstance(content := part.get("message_content"), dict):
        part = content
    part_type = part.get("type") or part.get("part_kind")
    if isinstance(part_type, str):
        return part_type, part
    for key, part_type in _TYPES_BY_WRAPPER_KEY.items():
        if isinstance(fields := part.get(key), dict):
            return part_type, fields
    if part.get("text") is not None or part.get("content") is not None:
        return ("reasoning" if part.get("thought") else "text"), part
    return next((key for key in _ATTACHMENT_KEYS if part.get(key)), ""), part


def extract_part_text(part_type: str, part: dict[str, Any]) -> str:
    """Return the text of a part. An attachment gives a placeholder such as `[image]`."""
    if part_type in TEXT_TYPES:
        text = to_text(get_first(part, "content", "text", "refusal"))
        return "" if is_placeholder(text) else text
    if part_type in REASONING_TYPES:
        value = get_first(part, "thinking", "text", "reasoning", "reasoningText", "summary", "content")
        return extract_content_text(value.get("text") if isinstance(value, dict) else value or None)
    if not part_type or part_type in _CONTROL_TYPES:
        return ""
    return to_label(part.get("transcript")) or f"[{to_label(part.get('modality')) or part_type}]"


def extract_content_text(content: Any) -> str:
    """Join the text of a list of content blocks. Any other structure is data and is returned as JSON."""
    if not is_content_block_list(content):
        return to_text(content)
    return "\n".join(
        to_text(get_first(block, "text", "json", "content")) or f"[{block.get('type', 'text')}]" for block in content
    )


def is_content_block_list(content: Any) -> bool:
    """Return whether `content` is a non-empty list of text, JSON or image blocks."""
    return isinstance(content, list) and bool(content) and all(map(_is_content_block, content))


def _is_content_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    if "type" not in block:
        return len(block) == 1 and ("text" in block or "json" in block)
    block_type = to_text(block["type"])
    if block_type in TEXT_TYPES:
        return "text" in block or "content" in block
    is_image = block_type in ("image", "image_url", "input_image")
    return is_image and not block.keys().isdisjoint(("source", "data", "image_url"))


def parse_call_part(fields: dict[str, Any]) -> ToolCall:
    """Parse a tool call part. The name of the call is empty if the part has none."""
    name, arguments = fields.get("name"), fields.get("arguments")
    if isinstance(name, str) and isinstance(arguments, dict) and "call_id" not in fields:
        return ToolCall(name, arguments, id=to_label(fields.get("id")))
    if isinstance(wrapped_call := fields.get("tool_call"), dict):
        fields = wrapped_call
    function = get_first(fields, "function", "custom")
    if not isinstance(function, dict):
        function = fields
    is_hosted = to_text(fields.get("type")) in HOSTED_CALL_TYPES
    default_name = fields["type"].removesuffix("_call") if is_hosted else ""
    name = to_label(get_first(function, "name", "toolName", "tool_name")) or default_name
    arguments = get_first(function, "arguments", "args", "input", "server_tool_call", "action", "queries", "code")
    call = ToolCall(name, parse_arguments(arguments), id=_get_call_id(fields))
    if is_hosted:
        call.result = to_text(get_first(fields, "output", "results", "outputs")) or None
        call.error = bool(fields.get("error")) or fields.get("status") == "failed"
    return call


def parse_arguments(value: Any) -> dict[str, Any]:
    """Parse tool arguments. A value that is not an object, such as incomplete JSON, is returned under `input`."""
    value = parse_json_or_literal(value)
    if isinstance(value, str):
        value = parse_json(value)  # The JSON may be encoded twice.
    if isinstance(value, dict):
        return value
    return {} if value is None or value == "" else {"input": value}


def parse_result_part(fields: dict[str, Any]) -> ToolResult:
    """Parse a tool result part."""
    if isinstance(origin := fields.get("origin"), dict):  # Haystack embeds a copy of the call.
        fields = fields | {"id": origin.get("id"), "is_error": fields.get("error")}
    value = get_first(fields, "response", "result", "content", "output", "server_tool_call_response", "error")
    failed = get_error_flag(fields)
    if isinstance(value, dict) and value.keys() == {"type", "value"}:  # The typed output of the Vercel AI SDK.
        failed = to_text(value["type"]).startswith("error") or None
        value = value["value"]
    name = to_label(get_first(fields, "name", "toolName", "tool_name"))
    return ToolResult("tool", extract_content_text(value), tool_call_id=_get_call_id(fields), name=name, failed=failed)


def get_error_flag(fields: dict[str, Any]) -> bool | None:
    """Return whether the fields of a tool result report a failure, or None if they report no status."""
    flag = get_first(fields, "is_error", "isError")
    if isinstance(flag, bool):
        return flag
    status = fields.get("status")
    if status == "error" or fields.get("type") == "tool-error":
        return True
    return False if status == "success" else None


def _get_call_id(fields: dict[str, Any]) -> str | None:
    return to_label(get_first(fields, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id"))
