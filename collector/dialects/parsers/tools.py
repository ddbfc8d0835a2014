"""Parses tool definitions, and unwraps the envelopes that frameworks put around tool arguments and results."""

import re
from typing import Any

from tracesieve.collector.dialects.parsers.message_parts import (
    ToolResult,
    extract_content_text,
    get_error_flag,
    is_content_block_list,
    parse_arguments,
)
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import (
    MAX_NESTING_DEPTH,
    get_first,
    get_nested,
    parse_json,
    parse_json_or_literal,
    to_label,
    to_list,
    to_text,
)
from tracesieve.schemas.run import ToolDefinition

_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema", "parameters_json_schema", "params_json_schema")
_HINT_KEYS = ("readOnlyHint", "destructiveHint", "idempotentHint")
_WRAPPER_KEYS = ("function", "tool", "json_schema", "toolSpec", "data", "function_declarations", "functionDeclarations")
# Most results have no envelope. Checking the first key avoids parsing them.
_ENVELOPE_PATTERN = re.compile(r'"|\[?\{\s*"(type|content|output|lc|blocks|text|role|tool_\w+|_?meta|graph|update)"')


def is_answer_tool(name: str) -> bool:
    """Return whether `name` is a tool that a framework defines for the model to submit its final answer."""
    return name in ("final_answer", "final_result", "set_model_response") or name.startswith("final_result_")


def parse_tool_definitions(value: Any, depth: int = 0) -> list[ToolDefinition]:
    """Return the tool definitions in `value`.

    Args:
        value: A definition, a list of definitions or tool names, or a wrapper object, optionally as JSON text.
        depth: The current recursion depth.
    """
    value = parse_json(value)
    if depth > MAX_NESTING_DEPTH:
        return []
    if isinstance(value, list):
        return [definition for item in value for definition in parse_tool_definitions(item, depth + 1)]
    if not isinstance(value, dict):
        is_tool_name = depth == 1 and isinstance(value, str) and value
        return [ToolDefinition(value)] if is_tool_name else []
    if name := to_label(value.get("name")):
        definition = build_tool_definition(name, value.get("description"), get_first(value, *_SCHEMA_KEYS))
        # LangChain's MCP adapter copies the annotations to the metadata.
        if isinstance(hints := value.get("annotations") or value.get("metadata"), dict):
            definition.annotations = {key: hints[key] for key in _HINT_KEYS if isinstance(hints.get(key), bool)}
        return [definition]
    return parse_tool_definitions(get_first(value, *_WRAPPER_KEYS), depth + 1)


def parse_request_tool_definitions(request: Any) -> list[ToolDefinition]:
    """Return the tool definitions in a decoded model request."""
    tools = (
        get_nested(request, "tools")
        or get_nested(request, "config", "tools")
        or get_nested(request, "toolConfig", "tools")
    )
    if not tools:
        # Langfuse lists tool definitions as `tool` messages.
        messages = to_list(get_nested(request, "messages") or request)
        contents = [message.get("content") for message in messages if get_nested(message, "role") == "tool"]
        tools = [content for content in contents if get_nested(content, "function")]
    return parse_tool_definitions(tools)


def build_tool_definition(name: str, description: Any, schema: Any) -> ToolDefinition:
    """Build a tool definition from raw attribute values.

    Args:
        name: The tool name.
        description: The tool description, if any.
        schema: The JSON Schema of the arguments, or only its `properties` object. Any other value is ignored.
    """
    schema = parse_json(schema)
    schema = get_nested(schema, "json") or schema
    if not isinstance(schema, dict):
        schema = None
    elif schema.get("type") != "object" and "properties" not in schema:
        is_properties_object = bool(schema) and all(get_nested(item, "type") for item in schema.values())
        schema = {"type": "object", "properties": schema} if is_properties_object else None
    return ToolDefinition(name, to_text(description), schema)


def get_parameter_names(definition: ToolDefinition | None) -> list[str]:
    properties = get_nested(definition.parameters, "properties") if definition else None
    return list(properties) if isinstance(properties, dict) else []


def unwrap_tool_arguments(value: Any, definition: ToolDefinition | None) -> dict[str, Any]:
    """Return the tool's arguments by name.

    Args:
        value: The input of a tool span.
        definition: Supplies the names of positional arguments.
    """
    names = get_parameter_names(definition)
    value = parse_json_or_literal(value)
    if isinstance(value, dict) and "input_str" in value and "tags" in value:
        value = value.get("inputs") or parse_json_or_literal(value["input_str"])
    if isinstance(value, dict) and value.get("type") == "tool_call" and "args" in value:
        value = value["args"]
    if not isinstance(value, dict):
        return {names[0]: value} if len(names) == 1 and value is not None else parse_arguments(value)
    args, kwargs = value.get("args", []), value.get("kwargs")
    if isinstance(args, list) and isinstance(kwargs, dict) and "kwargs" not in names:
        if len(args) == 1 and isinstance(args[0], dict) and not kwargs:
            return args[0]
        named_args = {names[index] if index < len(names) else f"arg{index}": arg for index, arg in enumerate(args)}
        return named_args | kwargs
    return value


def unwrap_tool_result(value: Any) -> tuple[str, bool | None]:
    """Return the output of a tool span as text, and the error flag of its envelope if it has one."""
    if isinstance(value, str) and not _ENVELOPE_PATTERN.match(value):
        return value, None
    content = parse_json(value)
    if isinstance(content, dict):
        if "raw_output" in content and "tool_name" in content:  # LlamaIndex
            return to_text(content["raw_output"]), get_error_flag(content)
        if "isError" in content and isinstance(content.get("content"), list):  # MCP
            return extract_content_text(content["content"]), get_error_flag(content)
        for message in parse_messages(content, "tool"):
            if isinstance(message, ToolResult) and message.tool_call_id:
                return message.text, message.failed
        if "output" in content and get_nested(content, "kwargs", "tags") is not None:  # OpenLLMetry
            return to_text(content["output"]), None
    if isinstance(value, str) and not isinstance(content, str) and not is_content_block_list(content):
        return value, None  # JSON without an envelope keeps its original formatting.
    return extract_content_text(content), None
