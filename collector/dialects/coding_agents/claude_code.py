"""Claude Code and the Claude Agent SDK: the `claude_code.*` events and spans."""

from tracesieve.collector.dialects.coding_agents.event import (
    REJECTED_CALL_MESSAGE,
    AgentEvent,
    is_false,
    rename_attributes,
)
from tracesieve.collector.dialects.dialect import Dialect, FieldName, NodeKind, SpanFields
from tracesieve.collector.dialects.parsers.values import (
    get_first,
    get_nested,
    is_placeholder,
    parse_json,
    to_label,
    to_text,
    to_token_count,
)
from tracesieve.schemas.span import Attributes, Span

AGENT_NAME = "claude-code"
EVENT_PREFIX = "claude_code."
SCOPE_PREFIX = "com.anthropic.claude_code"
TURN_SPAN_NAME = "claude_code.interaction"
_MAIN_QUERY_SOURCES = ("repl_main_thread", "sdk", "main")
_KINDS_BY_SPAN_NAME: dict[str, NodeKind] = {
    TURN_SPAN_NAME: "agent",
    "claude_code.llm_request": "model",
    "claude_code.tool": "tool",
}
_SPAN_ATTRIBUTES: dict[FieldName, str] = {
    "input": "user_prompt",
    "output": "response.model_output",
    "model": "model",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read_tokens",
    "cache_write_tokens": "cache_creation_tokens",
    "tool_name": "tool_name",
    "tool_call_id": "tool_use_id",
    "error_message": "error",
}
_CALL_ATTRIBUTES = {
    "gen_ai.request.model": "model",
    "gen_ai.response.id": "request_id",
    "gen_ai.usage.output_tokens": "output_tokens",
    "gen_ai.usage.cache_read.input_tokens": "cache_read_tokens",
    "gen_ai.usage.cache_write.input_tokens": "cache_creation_tokens",
    "gen_ai.usage.cost": "cost_usd",
}
# Tool spans and decisions record some arguments only, under names of their own.
_ARGUMENT_ATTRIBUTES = {
    "command": "full_command",
    "file_path": "file_path",
    "skill": "skill_name",
    "subagent_type": "subagent_type",
}


def parse_event(name: str, attributes: Attributes) -> AgentEvent | None:
    """Parse the event `name`, given without its prefix. Return None if it belongs to no turn."""
    event = _parse_activity(name, attributes)
    if turn_id := to_label(attributes.get("prompt.id")):
        event = event or AgentEvent("other")
        event.turn_id = turn_id
    return event


def _parse_activity(name: str, attributes: Attributes) -> AgentEvent | None:
    duration_ms = attributes.get("duration_ms")
    if name == "user_prompt":
        content = {"tracesieve.user.message": get_first(attributes, "prompt", "prompt_text")}
        return AgentEvent("follow_up" if attributes.get("delivery.mode") == "mid_turn" else "prompt", content)
    if name in ("api_request", "api_error"):
        call = rename_attributes(attributes, _CALL_ATTRIBUTES) | {
            "gen_ai.provider.name": "anthropic",
            "gen_ai.usage.input_tokens": _sum_input_tokens(attributes),
            "tracesieve.delegated": _is_delegated(attributes),
        }
        error = (to_text(attributes.get("error")) or name) if name == "api_error" else None
        return AgentEvent("response", call, duration_ms, error)
    if name == "assistant_response":
        reply = rename_attributes(attributes, {"gen_ai.response.id": "request_id", "gen_ai.completion": "response"})
        return AgentEvent("reply", reply | {"tracesieve.delegated": _is_delegated(attributes)})
    if name == "tool_decision":
        error = REJECTED_CALL_MESSAGE if attributes.get("decision") == "reject" else None
        return AgentEvent("decision", _read_tool_call(attributes), error=error)
    if name == "tool_result":
        failed = is_false(attributes.get("success"))
        error = (to_text(get_first(attributes, "error", "error_type")) or "failed") if failed else None
        return AgentEvent("tool", _read_tool_call(attributes), duration_ms, error)
    return None


def _read_tool_call(attributes: Attributes) -> Attributes:
    parameters = parse_json(attributes.get("tool_parameters"))
    name = get_first(attributes, "tool_name", "name")
    if name == "mcp_tool" and (mcp_name := get_nested(parameters, "mcp_tool_name")):
        name = f"mcp__{get_nested(parameters, 'mcp_server_name')}__{mcp_name}"
    partial_arguments = _read_partial_arguments(parameters) if isinstance(parameters, dict) else None
    return {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": attributes.get("tool_use_id"),
        "gen_ai.tool.call.arguments": attributes.get("tool_input", partial_arguments),
        "gen_ai.response.id": attributes.get("request_id"),
    }


def _read_partial_arguments(attributes: Attributes) -> Attributes | None:
    return {name: attributes[key] for name, key in _ARGUMENT_ATTRIBUTES.items() if key in attributes} or None


def _sum_input_tokens(attributes: Attributes) -> int | None:
    if "input_tokens" not in attributes:
        return None
    keys = "input_tokens", "cache_read_tokens", "cache_creation_tokens"
    return sum(to_token_count(attributes.get(key)) or 0 for key in keys)


def _is_delegated(attributes: Attributes) -> bool:
    """Return whether a model call is for a sub-agent or an auxiliary task, such as compaction or a session title."""
    source = to_text(get_first(attributes, "query_source", "query_source_safe"))
    return bool(source) and not source.startswith(_MAIN_QUERY_SOURCES)


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if not span.name.startswith(EVENT_PREFIX):
        return
    attributes = span.attributes
    if span.name == "claude_code.tool.blocked_on_user":
        if attributes.get("decision") == "reject":
            fields.update({"kind": "tool", "failed": True, "error_message": REJECTED_CALL_MESSAGE})
        return
    # The execution span has the same call id as its parent, so the two are merged into one tool call.
    fields["kind"] = _KINDS_BY_SPAN_NAME.get(span.name.removesuffix(".execution"), "other")
    for field_name, key in _SPAN_ATTRIBUTES.items():
        if (value := attributes.get(key)) is not None and not is_placeholder(value):
            fields.setdefault(field_name, value)
    if is_false(attributes.get("success")):
        fields["failed"] = True
    if fields["kind"] == "agent":
        fields["agent"] = AGENT_NAME
    elif fields["kind"] == "model":
        fields["delegated"] = _is_delegated(attributes)
        fields["input_tokens"] = _sum_input_tokens(attributes) or fields.get("input_tokens")
        fields["response_id"] = attributes.get("request_id") or fields.get("response_id")  # The events have this id.
    elif fields["kind"] == "tool":
        if arguments := _read_partial_arguments(attributes):
            fields["input"] = arguments
        for event in span.events:
            if event.name == "tool.output":
                fields["result"] = get_first(event.attributes, "output", "diff", "content")


dialect = Dialect(
    marker_attributes=["span.type", "input_tokens", "success", "decision", "tool_name", "user_prompt"],
    postprocess=_postprocess_fields,
)
