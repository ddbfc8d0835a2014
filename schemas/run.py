"""The run: a framework-independent record of what an agent did in a trace or a trial."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.score import Score
from tracesieve.schemas.span import Attributes

Role = Literal["system", "user", "assistant", "tool"]
# Content that a sender did not record: the user's message, the model's replies, or the arguments of tool calls.
ContentGap = Literal["input", "output", "arguments"]


@dataclass(slots=True)
class ToolCall:
    """One call to a tool.

    Attributes:
        result: The recorded text (JSON for a structured value), or None if no result was recorded.
        error: Whether the call failed, or None if the trace does not show it.
        span_id: The tool span, or else the span of the model call that requested the tool call.
        message_index: The index in `Run.messages` of the assistant message that requested the call.
        delegated: Whether the call was made inside another tool call, for example by a sub-agent.
        pending: Whether the call is waiting for human approval. It has not been executed, and has not failed.
        paired_by_order: Whether `result` may belong to a parallel call to the same tool, because neither ids nor
            arguments identified the call.
    """

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    result: str | None = None
    error: bool | None = None
    error_message: str = ""
    id: str | None = None
    span_id: str | None = None
    message_index: int | None = None
    agent: str | None = None
    start_ns: int = 0
    end_ns: int = 0
    delegated: bool = False
    pending: bool = False
    paired_by_order: bool = False


@dataclass(slots=True)
class Message:
    """One message of a conversation. A tool result always has the role `tool`.

    Attributes:
        span_id: None for history that was inherited from an earlier run.
        delegated: Whether the message belongs to a nested conversation inside a tool call or a guardrail. There, the
            role `user` is the calling agent, not the end user.
    """

    role: Role
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    tool_call_id: str | None = None
    reasoning: str = ""
    span_id: str | None = None
    agent: str | None = None
    delegated: bool = False


@dataclass(slots=True)
class ModelCall:
    """One request to a model. Input tokens include cached tokens, and output tokens include reasoning tokens.

    Attributes:
        cached: Whether a response cache served the entire response, so that no tokens were billed.
    """

    span_id: str | None = None
    model: str | None = None
    provider: str | None = None
    response_id: str | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost: float | None = None
    error: bool = False
    start_ns: int = 0
    end_ns: int = 0
    cached: bool = False


@dataclass(slots=True)
class ToolDefinition:
    """A tool that was available to the model. `annotations` holds its MCP hints, such as `readOnlyHint`."""

    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    annotations: dict[str, bool] = field(default_factory=dict)


@dataclass(slots=True)
class Document:
    id: str | None = None
    text: str = ""
    score: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Retrieval:
    query: str = ""
    documents: list[Document] = field(default_factory=list)
    span_id: str | None = None


@dataclass(slots=True)
class PolicyDecision:
    """A decision of the application's guardrail or authorization layer. It applies to `tool`, if that is set."""

    policy: str
    allowed: bool
    tool: str | None = None
    reason: str = ""
    span_id: str | None = None
    time_ns: int = 0


@dataclass(slots=True)
class Run:
    """The transcript and metadata of one agent execution.

    Attributes:
        family: The group of similar tasks that the run belongs to.
        versions: The versions of `agent`, `model`, `prompt`, `tools` and `policy`, where known.
        complete: Whether the root span has arrived.
        input: The last user message.
        output: The final answer.
        messages: The deduplicated conversation, including inherited history.
        tool_calls: This run's tool calls, excluding those in inherited history.
        cost: The cost in US dollars, or None if the price of any model call is unknown.
        attributes: The short resource and span attributes, for filters and sampling rules.
        outside_scores: Feedback and evaluations that were sent as events.
        paused: Whether the run stopped to wait for human approval or input. A pause is not an error.
        content_gaps: The content that the sender did not record, each with the instrumentation scope that omitted it.
    """

    trace_id: str = ""
    name: str = ""
    service: str = ""
    version: str | None = None
    family: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    session_id: str | None = None
    user_id: str | None = None
    permissions: list[str] | None = None
    initial_state: Any = None
    start_ns: int = 0
    end_ns: int = 0
    complete: bool = True
    error: str | None = None
    input: str | None = None
    output: str | None = None
    messages: list[Message] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    model_calls: list[ModelCall] = field(default_factory=list)
    tools: list[ToolDefinition] = field(default_factory=list)
    retrievals: list[Retrieval] = field(default_factory=list)
    policy_decisions: list[PolicyDecision] = field(default_factory=list)
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    attributes: Attributes = field(default_factory=dict)
    trace_state: str = ""
    outside_scores: list[Score] = field(default_factory=list)
    paused: bool = False
    content_gaps: dict[ContentGap, str] = field(default_factory=dict)

    @property
    def duration_seconds(self) -> float:
        return max(0, self.end_ns - self.start_ns) / NS_PER_SECOND

    @property
    def is_agent_run(self) -> bool:
        """False for a trace with nothing to score, such as a health check or the construction of an agent."""
        return bool(self.model_calls or self.tool_calls or self.messages or self.retrievals)
