"""Defines `Dialect`, which maps the attribute names of one convention or framework to canonical span fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tracesieve.schemas.span import Span

# `step` is any other part of an agent, such as a chain or a graph node. `other` is not part of an agent.
NodeKind = Literal["agent", "step", "model", "tool", "retrieval", "guardrail", "other"]
FieldName = Literal[
    # The run
    "version", "family", "agent", "node", "workflow", "session_id", "user_id", "permissions", "initial_state",
    "agent_version", "model_version", "prompt_version", "tools_version", "policy_version",
    # Any span. `input` and `output` can have any format, and are fallbacks for the more specific fields below.
    "kind", "input", "output", "failed", "error_message",
    # `paused` marks a span that stopped for human approval, and `delegated` one outside the conversation with the user.
    # `user_message` is user input that is recorded separately from any prompt, such as transcribed speech.
    "paused", "delegated", "user_message",
    # A model call
    "model", "response_model", "provider", "response_id", "finish_reason", "cost",
    "system", "input_messages", "output_messages", "tools",
    "input_tokens", "output_tokens", "total_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens",
    "audio_input_tokens", "audio_cache_read_tokens", "audio_output_tokens", "hosted_tool_tokens",
    "input_excludes_cache", "response_cached",
    # A tool call. `accumulates_usage` means that the next model call's token counts may include the previous call's.
    "tool_name", "tool_call_id", "arguments", "result", "tool_description", "tool_parameters", "accumulates_usage",
    # A retrieval
    "query", "documents",
    # A policy decision
    "policy", "decision", "policy_tool", "policy_reason",
]  # fmt: skip
SpanFields = dict[FieldName, Any]


@dataclass(frozen=True)
class Dialect:
    """The attribute names of one convention or framework.

    A span can mix conventions, so every dialect is applied to every span.

    Attributes:
        kinds: Maps an attribute name to the node kind for each of its lower-case values. `*` matches any other value.
        fields: The attribute names for each field, in order of preference. `name.*` collects flattened keys such as
            `name.0.role` into lists and objects, and `name#a.b` reads a path inside a JSON attribute.
        marker_attributes: `postprocess` runs on spans that have one of these attributes.
        marker_operations: `postprocess` also runs on spans whose `gen_ai.operation.name` is one of these values.
        postprocess: Corrects a span's fields in place, where mapping attribute names is not sufficient.
        rank: If several dialects supply a field, the one with the lowest rank takes precedence.
    """

    kinds: Mapping[str, Mapping[str, NodeKind]] = field(default_factory=dict)
    fields: Mapping[FieldName, Sequence[str]] = field(default_factory=dict)
    marker_attributes: Sequence[str] = ()
    marker_operations: Sequence[str] = ()
    postprocess: Callable[[Span, SpanFields], None] | None = None
    rank: int = 50
