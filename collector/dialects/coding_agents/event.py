"""Defines `AgentEvent`, the canonical form of a coding agent's log event."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tracesieve.collector.dialects.parsers.values import is_placeholder, to_number
from tracesieve.schemas.span import Attributes

MAX_DURATION_MS = 86_400_000
REJECTED_CALL_MESSAGE = "The tool call was rejected."
EventKind = Literal[
    "prompt",  # The user's message, which starts a turn.
    "follow_up",  # A user's message during a turn.
    "request",  # A model call started.
    "response",  # A model call ended, or failed.
    "reply",  # More attributes of a model call that has ended, such as its text.
    "decision",  # A tool call was approved or rejected.
    "tool",  # A tool call ended.
    "other",  # Part of the turn, with nothing to read.
]


@dataclass(slots=True)
class AgentEvent:
    """One event of a coding agent.

    Attributes:
        attributes: The event's data under the GenAI and `tracesieve.*` attribute names.
        duration_ms: The duration of the operation that ended with the event, as sent.
        error: The error message, if the operation failed or was rejected.
        turn_id: The sender's id of the turn. If it is None, the event belongs to the latest turn of its session.
    """

    kind: EventKind
    attributes: Attributes = field(default_factory=dict)
    duration_ms: Any = None
    error: str | None = None
    turn_id: str | None = None

    def __post_init__(self) -> None:
        self.attributes = {
            key: value for key, value in self.attributes.items() if value is not None and not is_placeholder(value)
        }

    @property
    def duration_ns(self) -> int:
        return int(min(max(to_number(self.duration_ms) or 0, 0), MAX_DURATION_MS) * 1e6)


def rename_attributes(attributes: Attributes, source_keys: dict[str, str]) -> Attributes:
    """Return the values of `attributes` under new names. `source_keys` maps each new name to the sender's name."""
    return {key: attributes.get(source_key) for key, source_key in source_keys.items()}


def is_false(value: Any) -> bool:
    """Return whether `value` is false as a boolean or as text. Senders use both."""
    return value is False or value == "false"
