"""Gemini CLI: the `gemini_cli.*` events, and its spans, which put other formats in the GenAI attributes."""

from typing import Any

from tracesieve.collector.dialects.coding_agents.event import AgentEvent, is_false, rename_attributes
from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import (
    get_first,
    get_nested,
    parse_json,
    parse_truncated_json,
    to_label,
    to_list,
    to_text,
)
from tracesieve.schemas.span import Attributes, Span

AGENT_NAME = SCOPE_NAME = "gemini-cli"
EVENT_PREFIX = "gemini_cli."
TURN_SPAN_NAME = "user_prompt"
DETAILS_EVENT_NAME = "inference_details"
_CALL_ATTRIBUTES = {
    "gen_ai.request.model": "model",
    "gen_ai.response.finish_reasons": "finish_reasons",
    "gen_ai.usage.input_tokens": "input_token_count",
    "gen_ai.usage.output_tokens": "output_token_count",
    "gen_ai.usage.total_tokens": "total_token_count",
    "gen_ai.usage.cache_read.input_tokens": "cached_content_token_count",
    "gen_ai.usage.reasoning.output_tokens": "thoughts_token_count",
    "gen_ai.usage.details.tool_use_prompt_tokens": "tool_token_count",
}
_TOOL_ATTRIBUTES = {"gen_ai.tool.name": "function_name", "gen_ai.tool.call.arguments": "function_args"}
_DETAILS_KEYS = ("gen_ai.response.id", "gen_ai.system_instructions", "gen_ai.input.messages", "gen_ai.output.messages")


def parse_event(name: str, attributes: Attributes) -> AgentEvent | None:
    """Parse the event `name`, given without its prefix. Return None if it belongs to no turn."""
    event = _parse_activity(name, attributes)
    # Sub-agents and auxiliary calls have prompt ids of their own, and tool events do not say which agent they are from.
    if event and event.kind != "tool" and not event.attributes.get("tracesieve.delegated"):
        event.turn_id = to_label(attributes.get("prompt_id"))
    return event


def _parse_activity(name: str, attributes: Attributes) -> AgentEvent | None:
    duration_ms = attributes.get("duration_ms")
    error = to_text(get_first(attributes, "error", "error.message")) or "failed"
    call = rename_attributes(attributes, _CALL_ATTRIBUTES)
    call["tracesieve.delegated"] = attributes.get("role", "main") != "main"
    if name == "user_prompt":
        return AgentEvent("prompt", {"tracesieve.user.message": attributes.get("prompt")})
    if name == "api_request":
        return AgentEvent("request", call | {"gen_ai.input.messages": attributes.get("request_text")})
    if name == "api_response":
        return AgentEvent("response", call | _parse_response_text(attributes.get("response_text")), duration_ms)
    if name == "api_error":
        return AgentEvent("response", call, duration_ms, error)
    if name == DETAILS_EVENT_NAME:  # It follows each of the three events above. Only that of a response has usage.
        details = {key: attributes.get(key) for key in _DETAILS_KEYS}
        details["gen_ai.output.messages"] = _merge_chunks(parse_json(details["gen_ai.output.messages"]))
        return AgentEvent("reply", details) if "gen_ai.usage.output_tokens" in attributes else AgentEvent("other")
    if name == "tool_call":
        tool_call = rename_attributes(attributes, _TOOL_ATTRIBUTES)
        return AgentEvent("tool", tool_call, duration_ms, error if is_false(attributes.get("success")) else None)
    return None


def _parse_response_text(text: Any) -> Attributes:
    """Parse a response, a list of streamed responses, or plain text."""
    responses = [item for item in to_list(parse_json(text)) if get_nested(item, "candidates")]
    if not responses:
        return {"gen_ai.completion": text}
    contents = [get_nested(to_list(response["candidates"])[0], "content") for response in responses]
    return {"gen_ai.output.messages": _merge_chunks(contents), "gen_ai.response.id": responses[0].get("responseId")}


def _merge_chunks(chunks: Any) -> list[dict[str, Any]] | None:
    """Join the chunks of a streamed reply into one message. Return None if they have no content."""
    messages = [message for chunk in to_list(chunks) for message in parse_messages(chunk, "assistant")]
    if not messages:
        return None
    calls = [call for message in messages for call in message.tool_calls]
    reply = {
        "role": "assistant",
        "content": "".join(message.text for message in messages),
        "reasoning": "".join(message.reasoning for message in messages),
        "tool_calls": [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in calls],
    }
    return [reply]


def _parse_content(value: Any) -> Any:
    content = parse_json(value)
    is_truncated = isinstance(content, str) and content.startswith(("{", "["))
    return parse_truncated_json(content) if is_truncated else content


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    operation = span.attributes.get("gen_ai.operation.name")
    if operation == "llm_call":
        fields["kind"] = "model" if "model" in fields else "other"
        if reply := _merge_chunks(_parse_content(fields.pop("output_messages", None))):
            fields["output_messages"] = reply
    elif operation == "tool_call" and "arguments" not in fields:
        fields["kind"] = "tool" if "tool_name" in fields else "other"
        _read_tool_call(fields)
    elif operation in ("schedule_tool_calls", "system_prompt"):  # Their input is not the user's.
        fields["kind"] = "other"
    elif operation == "agent_call":
        fields["kind"], fields["delegated"] = "agent", True
    elif operation == TURN_SPAN_NAME:
        fields["kind"] = "agent"
        query = parse_json(fields.pop("input_messages", None))
        fields["input"] = query if isinstance(query, str | None) else [{"role": "user", "parts": to_list(query)}]


def _read_tool_call(fields: SpanFields) -> None:
    """Read the scheduler's request and outcome, which are recorded in place of messages."""
    fields["input"] = get_nested(_parse_content(fields.pop("input_messages", None)), "args")
    if fields["input"] is None:  # The span is merged with an event by name, so its id could be a parallel call's.
        fields.pop("tool_call_id", None)
    outcome = _parse_content(fields.pop("output_messages", None))
    response = get_nested(outcome, "response")
    for part in to_list(get_nested(response, "responseParts"))[:1]:
        fields["result"] = get_nested(part, "functionResponse", "response")
    if get_nested(outcome, "status") in ("error", "cancelled"):
        fields["failed"] = True
        fields["error_message"] = get_nested(response, "error", "message") or get_nested(fields.get("result"), "error")


dialect = Dialect(
    fields={"tool_call_id": ["gen_ai.tool.call_id"]},
    marker_operations=[
        *(TURN_SPAN_NAME, "system_prompt", "llm_call"),
        *("tool_call", "schedule_tool_calls", "agent_call"),
    ],
    postprocess=_postprocess_fields,
)
