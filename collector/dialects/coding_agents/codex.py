"""Codex CLI: the `codex.*` events, which it sends as log records, and without their content as span events."""

from tracesieve.collector.dialects.coding_agents.event import (
    REJECTED_CALL_MESSAGE,
    AgentEvent,
    is_false,
    rename_attributes,
)
from tracesieve.collector.dialects.parsers.values import to_label, to_text
from tracesieve.schemas.span import Attributes

AGENT_NAME = "codex"
EVENT_PREFIX = "codex."
# `tool_token_count` is omitted, because despite its name it is the total.
_CALL_ATTRIBUTES = {
    "gen_ai.request.model": "model",
    "gen_ai.usage.input_tokens": "input_token_count",
    "gen_ai.usage.output_tokens": "output_token_count",
    "gen_ai.usage.cache_read.input_tokens": "cached_token_count",
    "gen_ai.usage.cache_write.input_tokens": "cache_write_token_count",
    "gen_ai.usage.reasoning.output_tokens": "reasoning_token_count",
}
_TOOL_ATTRIBUTES = {
    "gen_ai.tool.name": "tool_name",
    "gen_ai.tool.call.id": "call_id",
    "gen_ai.tool.call.arguments": "arguments",
    "gen_ai.tool.call.result": "output",
}


def parse_event(name: str, attributes: Attributes) -> AgentEvent | None:
    """Parse the event `name`, given without its prefix. Return None if it belongs to no turn."""
    duration_ms = attributes.get("duration_ms")
    if name == "user_prompt":
        return AgentEvent("prompt", {"tracesieve.user.message": attributes.get("prompt")})
    if name in ("api_request", "websocket_request", "sse_event", "websocket_event"):
        return _parse_model_event(name, attributes)
    if name == "agent_response":
        return AgentEvent("reply", {"gen_ai.completion": attributes.get("response")})
    if name == "tool_decision":
        is_approved = to_text(attributes.get("decision")).lower().startswith("approved")
        error = None if is_approved else REJECTED_CALL_MESSAGE
        return AgentEvent("decision", rename_attributes(attributes, _TOOL_ATTRIBUTES), error=error)
    if name == "tool_result":
        error = (to_text(attributes.get("output")) or "failed") if is_false(attributes.get("success")) else None
        return AgentEvent("tool", rename_attributes(attributes, _TOOL_ATTRIBUTES), duration_ms, error)
    return AgentEvent("other") if name in ("turn_ttft", "sandbox_outcome") else None


def _parse_model_event(name: str, attributes: Attributes) -> AgentEvent:
    if "responses" not in to_text(attributes.get("endpoint", "responses")):
        return AgentEvent("other")  # Not a model call. For example, it lists the available models.
    call = rename_attributes(attributes, _CALL_ATTRIBUTES)
    if "input_token_count" in attributes:  # The same event kind is also logged without token counts.
        is_warm_up = to_label(attributes.get("output_token_count")) == "0"
        return AgentEvent("other") if is_warm_up else AgentEvent("response", call)
    error = to_text(attributes.get("error.message"))
    if error and (name.endswith("request") or attributes.get("event.kind") == "response.completed"):
        return AgentEvent("response", call, attributes.get("duration_ms"), error)
    return AgentEvent("request" if name.endswith("request") else "other", duration_ms=attributes.get("duration_ms"))
