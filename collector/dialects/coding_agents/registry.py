"""Recognizes which coding agent sent an event or a span."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tracesieve.collector.dialects import genai
from tracesieve.collector.dialects.coding_agents import claude_code, codex, gemini_cli
from tracesieve.collector.dialects.coding_agents.event import AgentEvent
from tracesieve.collector.dialects.parsers.values import get_first, to_label
from tracesieve.schemas.span import Attributes, Log, Span

TURN_END_NAME = "tracesieve.turn_end"
"""The name of a log record from whose time on the events without a turn id belong to a later turn."""
_SESSION_KEYS = ("session.id", "conversation.id", "gen_ai.conversation.id")


class _CodingAgent(NamedTuple):
    name: str
    parse_event: Callable[[str, Attributes], AgentEvent | None]


_AGENTS_BY_PREFIX = {
    claude_code.EVENT_PREFIX: _CodingAgent(claude_code.AGENT_NAME, claude_code.parse_event),
    codex.EVENT_PREFIX: _CodingAgent(codex.AGENT_NAME, codex.parse_event),
    gemini_cli.EVENT_PREFIX: _CodingAgent(gemini_cli.AGENT_NAME, gemini_cli.parse_event),
}
_EVENT_PREFIXES = tuple(_AGENTS_BY_PREFIX)


def parse_agent_log(log: Log) -> tuple[str, AgentEvent] | None:
    """Return the name of the agent and the event, or None if `log` is not part of a coding agent's turn."""
    attributes = log.attributes
    if log.name == genai.DETAILS_EVENT_NAME and log.scope.name == gemini_cli.SCOPE_NAME:
        return parse_agent_event(gemini_cli.EVENT_PREFIX + gemini_cli.DETAILS_EVENT_NAME, attributes)
    # Codex puts a source location in the name field. Claude Code has the prefix only in the body.
    for name in (attributes.get("event.name"), log.name, log.body):
        if isinstance(name, str) and name.startswith(_EVENT_PREFIXES):
            return parse_agent_event(name, attributes)
    if log.scope.name.startswith(claude_code.SCOPE_PREFIX):
        return parse_agent_event(claude_code.EVENT_PREFIX + log.name, attributes)
    return None


def parse_agent_event(qualified_name: Any, attributes: Attributes) -> tuple[str, AgentEvent] | None:
    """Return the name of the agent and the event, given an event name such as `codex.tool_result`, or None."""
    if not isinstance(qualified_name, str) or not qualified_name.startswith(_EVENT_PREFIXES):
        return None
    prefix, separator, name = qualified_name.partition(".")
    agent = _AGENTS_BY_PREFIX[prefix + separator]
    event = agent.parse_event(name, attributes)
    return (agent.name, event) if event else None


def is_agent_scope(scope_name: str) -> bool:
    """Return whether the spans of this instrumentation scope are part of a coding agent's turns."""
    return scope_name.startswith((claude_code.SCOPE_PREFIX, gemini_cli.SCOPE_NAME))


def is_turn_span(span: Span) -> bool:
    """Return whether `span` is a coding agent's own record of an entire turn."""
    return span.name in (claude_code.TURN_SPAN_NAME, gemini_cli.TURN_SPAN_NAME) and is_agent_scope(span.scope.name)


def get_session_id(attributes: Attributes, resource: Attributes) -> str | None:
    return to_label(get_first(attributes, *_SESSION_KEYS) or get_first(resource, *_SESSION_KEYS))
