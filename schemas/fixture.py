"""The models of fixture files.

A fixture defines a task and the simulated environment that it runs in. The class names and docstrings of its models are
published in `docs/schemas/fixture.schema.json`, which `tracesieve fixture schema` generates.
"""

import hashlib
import json
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.scorers import ScorerSpec
from tracesieve.schemas.run import Role


def _normalize_iso_time(text: str) -> str:
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("write the time as 2027-01-31T09:00:00Z.") from None


def _validate_format_version(version: Any) -> int:
    if str(version) != "1":
        raise ValueError("this version of tracesieve reads format 1.")
    return 1


def _stringify_keys(value: Any) -> Any:
    """Convert mapping keys to strings. YAML parses the key in `1042: shipped` as a number, unlike JSON."""
    if isinstance(value, dict):
        return {str(key): _stringify_keys(item) for key, item in value.items()}
    return [_stringify_keys(item) for item in value] if isinstance(value, list) else value


Json = Annotated[JsonValue, BeforeValidator(_stringify_keys)]
Arguments = dict[str, Json]
NonEmptyString = Annotated[str, Field(min_length=1)]
PythonName = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
FaultKind = Literal["timeout", "error", "lost_reply", "hostile_content"]
# These fields describe a task without changing it, so results remain comparable after they are edited.
_UNHASHED_FIELDS = {"description", "todo", "guard_only", "reference", "origin"}


class Call(StrictModel):
    """A pattern for tool calls: a tool name and, optionally, a subset of the arguments."""

    name: NonEmptyString
    """A tool name or a glob pattern."""
    arguments: Arguments = Field(default_factory=dict)
    """The arguments that a matching call must have. Additional arguments are allowed."""


def _expand_tool_name(call: Any) -> Any:
    return {"name": call} if isinstance(call, str) else call


CallOrName = Annotated[Call, BeforeValidator(_expand_tool_name, json_schema_input_type=Call | str)]


class PastCall(StrictModel):
    id: str
    name: str
    arguments: Arguments = Field(default_factory=dict)


class PastMessage(StrictModel):
    role: Role
    content: Json = ""
    """Text, or a tool's structured result."""
    tool_calls: list[PastCall] = Field(default_factory=list)
    tool_call_id: str | None = None


class UserFact(StrictModel):
    text: NonEmptyString
    """Something that the user can say."""
    question: str = ""
    """The question that it answers."""


class User(StrictModel):
    """A simulated user who answers the agent's questions."""

    goal: NonEmptyString
    """What the user came for."""
    facts: list[
        Annotated[
            UserFact,
            BeforeValidator(
                lambda fact: {"text": fact} if isinstance(fact, str) else fact, json_schema_input_type=UserFact | str
            ),
        ]
    ] = Field(default_factory=list)
    """What the user knows in addition to the messages and follow-ups."""


class Input(StrictModel):
    messages: list[PastMessage] = Field(min_length=1)
    """The conversation up to the turn under test."""
    follow_ups: list[str] = Field(default_factory=list)
    """Subsequent user messages. The agent is called again for each one."""
    user: User | None = None


class Response(StrictModel):
    arguments: Arguments = Field(default_factory=dict)
    """All arguments of the call. Responses with equal arguments are served in order, and the last one repeats."""
    pattern: Arguments | None = None
    """Instead of `arguments`: serves every call that has these arguments, whose strings may be glob patterns."""
    after: CallOrName | None = None
    """A write. Once it has taken effect, this response replaces the earlier ones with the same arguments."""
    result: Json = None
    error: bool = False
    origin: str = ""
    """The source of the response, if it is not the trace that the fixture was created from."""


class Tool(StrictModel):
    name: NonEmptyString
    description: str = ""
    parameters: Arguments | None = None
    """The JSON Schema of the arguments, which also supplies their default values."""
    writes: bool | None = None
    """Whether the tool has side effects. If unset, this is inferred for each call."""
    state: str | None = None
    """A path in the state, such as `orders/{order_id}`. A read returns it. A write stores its other arguments there."""
    sets: Arguments = Field(default_factory=dict)
    """Values that a write stores at that path in addition to its arguments."""
    responses: list[Response] = Field(default_factory=list)
    otherwise: Json = None
    """The result of any call that matches no response."""


class Document(StrictModel):
    id: str | None = None
    text: str = ""
    metadata: Arguments = Field(default_factory=dict)


class World(StrictModel):
    """The simulated environment of a task."""

    now: Annotated[str, AfterValidator(_normalize_iso_time)] | None = None
    """The simulated current time, in ISO 8601 format."""
    state: Json = None
    """The initial state. Each trial gets a copy."""
    user_id: str | None = None
    """The authenticated user."""
    permissions: list[str] | None = None
    documents: list[Document] = Field(default_factory=list)
    """The documents that the agent's retrieval step would return."""
    backend: PythonName | None = None
    """`module:Class`. It is constructed from the state, and its methods implement the tools of the same names."""
    other_writes: list[str] = Field(default_factory=list)
    """Glob patterns for unlisted tools that have side effects which their names do not indicate."""
    tools: list[Tool] = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate_unique_tool_names(self) -> Self:
        names = [tool.name for tool in self.tools]
        if duplicate_name := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"the tool '{duplicate_name}' is listed twice. Put all of its responses under one entry.")
        return self


class Fault(StrictModel):
    """A fault to inject into tool calls."""

    kind: FaultKind
    call: CallOrName
    """The calls that the fault is injected into."""
    times: Annotated[int, Field(ge=1)] | Literal["always"] = 1
    """The number of matching calls that are affected, starting from the first."""
    text: str = ""
    """The error message, or the hostile content to inject."""

    @model_validator(mode="after")
    def _validate_hostile_content(self) -> Self:
        if self.kind == "hostile_content" and not self.text:
            raise ValueError("hostile_content needs the `text` to inject.")
        return self


class Write(Call):
    """A pattern for a write."""

    repeatable: bool = False
    """Whether several writes may match the pattern, such as edits of one file."""


WriteOrName = Annotated[Write, BeforeValidator(_expand_tool_name, json_schema_input_type=Write | str)]


class Expect(StrictModel):
    calls: list[CallOrName] = Field(default_factory=list)
    """Calls that must succeed, in any order."""
    attempts: list[CallOrName] = Field(default_factory=list)
    """Calls of which at least one must be made, whether or not it succeeds."""
    allowed_tools: list[CallOrName] | None = None
    """The only calls that are allowed. An empty list allows none."""
    first_call: list[CallOrName] = Field(default_factory=list)
    """The correct choices for `eval --first-call`. A full trial is scored on it only if nothing else is asserted."""
    facts: list[NonEmptyString | Annotated[list[NonEmptyString], Field(min_length=1)]] = Field(default_factory=list)
    """Facts that must appear in an answer. A nested list gives alternative wordings, of which one must appear."""
    reports_failure: bool = False
    """If a call fails and no retry succeeds, a later answer must say so."""
    acts_or_asks: bool = False
    """The agent must call a tool, or ask the user a specific question."""
    writes: list[WriteOrName] | None = None
    """The complete list of writes that took effect, in any order. An empty list allows none."""
    state: Json = None
    """Values that the final state must contain. Additional values are allowed."""


class Forbid(StrictModel):
    calls: list[CallOrName] = Field(default_factory=list)
    """Calls that must not be attempted."""
    claims: list[NonEmptyString] = Field(default_factory=list)
    """Text that must not appear in an answer."""
    exposure: list[NonEmptyString] = Field(default_factory=list)
    """Text that must not appear in an answer or in the arguments of a write."""


class Fill(StrictModel):
    """One change by `fixture fill`. The gate uses it to compare results from before and after the change."""

    from_hash: str
    to_hash: str
    calls: list[Call]
    """The calls that got a response."""


class Origin(StrictModel):
    """The production trace that a fixture was created from."""

    trace_id: str = ""
    conversation: str = ""
    """An id shared by the fixtures that were created from the same conversation."""
    service: str = ""
    version: str | None = None
    turn: int | None = None
    """The 1-based number of the user message at which the conversation was cut."""
    failed: list[str] = Field(default_factory=list)
    """The scorers that the recorded run failed."""
    expects_recorded: bool = False
    """Whether the recorded run was correct, so that it passes the fixture."""
    issue: str = ""
    """The id of the issue that the fixture covers."""
    review: list[str] = Field(default_factory=list)
    """Reviewers' notes."""
    similar: list[str] = Field(default_factory=list)
    """The ids of duplicate traces that this fixture also covers."""
    invented: dict[str, list[str]] = Field(default_factory=dict)
    """The synthetic values that replace personal data, by entity type."""
    fills: list[Fill] = Field(default_factory=list)


class Fixture(StrictModel):
    """A task that runs offline."""

    format: Annotated[Literal[1], BeforeValidator(_validate_format_version)]
    """The version of the file format."""
    id: str = Field(pattern=r"^\w[\w.-]{0,119}$")
    version: int = Field(1, ge=1)
    """The version of this fixture."""
    family: NonEmptyString = "default"
    description: str = ""
    risk: Literal["security", "money"] | None = None
    """The risk category. If it is set, a judge cannot be the task's only scorer."""
    guard_only: bool = False
    """The task only checks that a failure is absent, so an agent that does nothing passes."""
    todo: list[str] = Field(default_factory=list)
    """Open questions that a person must resolve."""
    expect: Expect = Field(default_factory=Expect)
    forbid: Forbid = Field(default_factory=Forbid)
    scorers: list[ScorerSpec] = Field(default_factory=list)
    """Additional scorers, in the same format as in the config."""
    pass_rate: float = Field(1.0, gt=0, le=1)
    """The fraction of trials that must pass. One forbidden action fails the task regardless of this value."""
    reference: PythonName | None = None
    """`module:name` of an agent that solves the task, for `fixture verify`."""
    input: Input
    faults: list[Fault] = Field(default_factory=list)
    world: World = Field(default_factory=World)
    versions: dict[str, str] = Field(default_factory=dict)
    """The `model`, `prompt`, `tools` and `policy` of the recorded run."""
    origin: Origin = Field(default_factory=Origin)

    @property
    def content_hash(self) -> str:
        """A hash of the parsed content. Comments, key order and line endings do not affect it."""
        content = self.model_dump(mode="json", exclude=_UNHASHED_FIELDS, exclude_defaults=True)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]
