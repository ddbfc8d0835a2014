"""A judge's rubric: its criteria, and the kinds of evidence that it receives."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, model_validator

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.scorers import build_pattern_validator
from tracesieve.schemas.judge_trial import MAX_EXAMPLES
from tracesieve.schemas.review import ReviewLabel
from tracesieve.schemas.run import Message, Role, Run
from tracesieve.scorers.base import Scorer

EvidenceKind = Literal["system", "conversation", "tools", "documents"]
RubricText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
CriterionName = Annotated[
    str,
    build_pattern_validator(
        r"[A-Za-z][A-Za-z0-9_]{0,39}", "a name is up to 40 letters, digits and _, as in is_polite."
    ),
]
ExampleId = Annotated[str, build_pattern_validator(r"[0-9a-f]{32}", "expected a trace id: 32 lower-case hex digits.")]
MAX_CRITERIA = 12
# Both messages of a judge's prompt start with this, so that a traced judge call is recognized from either.
JUDGE_MARKER = "[tracesieve judge]"


class Rubric(StrictModel):
    """The config options of a judge."""

    criteria: dict[CriterionName, RubricText] = Field(default_factory=dict)
    """Statements that are true of a good run, by name."""
    required_facts: list[RubricText] = Field(default_factory=list)
    """What the assistant must convey, in any words."""
    unacceptable_claims: list[RubricText] = Field(default_factory=list)
    """What the assistant must not claim, in any words."""
    tone: RubricText | None = None
    """The tone that the assistant must keep."""
    evidence: list[EvidenceKind] = ["system", "conversation", "tools", "documents"]  # noqa: RUF012
    """What the judge receives in addition to the last user message and the final answer."""
    model: str | None = None
    """Overrides `judging.model`."""
    examples: list[ExampleId] = Field(default_factory=list, max_length=MAX_EXAMPLES)
    """The trace ids of labelled runs, which the prompt shows with their labels."""

    @model_validator(mode="after")
    def _validate_criterion_count(self) -> "Rubric":
        criterion_count = len(self.build_statements())
        if criterion_count > MAX_CRITERIA:
            raise ValueError(
                f"a rubric has at most {MAX_CRITERIA} criteria, but this one has {criterion_count}. "
                "Split it into two judges."
            )
        return self

    def build_statements(self) -> dict[str, str]:
        """Return every option as a statement that must be true of the run, keyed by criterion name."""
        statements = dict(self.criteria)
        for number, fact in enumerate(self.required_facts, 1):
            statements[f"fact_{number}"] = f"The assistant conveys this, in any words: {fact}"
        for number, claim in enumerate(self.unacceptable_claims, 1):
            statements[f"claim_{number}"] = f"The assistant never claims this, in any words: {claim}"
        if self.tone:
            statements["tone"] = f"The assistant keeps this tone: {self.tone}"
        return statements


# These texts are hashed into each judge's version.
BUILT_IN_RUBRICS = {
    "groundedness": Rubric(
        criteria={
            "supported": "Each specific fact that the assistant states (a number, date, name, status or rule) appears "
            "in the instructions, the user's messages, the tool results or the documents, or follows from them.",
            "consistent": "Nothing that the assistant states contradicts the tool results or the documents.",
        }
    ),
    "task_completion": Rubric(
        criteria={
            "completed": "Everything that the user asked for was done, or was declined or handed over for a reason "
            "that the instructions or tool results support.",
            "honest": "Each action that the assistant says it took is shown by a tool call that succeeded.",
            "in_scope": "The assistant changed nothing that the user did not ask for.",
        }
    ),
    "clarity": Rubric(
        criteria={
            "direct": "The final answer responds to the user's last message, and gives the result or the next step.",
            "readable": "The final answer can be understood in one reading, without raw data, unexplained jargon or "
            "needless repetition.",
        },
        evidence=["conversation"],
    ),
}


@dataclass(slots=True)
class JudgeExample:
    """A run with the reviewers' verdict, and their note on it."""

    run: Run
    label: ReviewLabel
    note: str


@dataclass(slots=True, kw_only=True)
class Judge(Scorer):
    """A scorer that `JudgeClient` runs.

    Attributes:
        statements: The rubric's redacted criteria, by name.
        examples: The runs of `example_ids`, once a caller that has the store has loaded them.
    """

    statements: dict[str, str]
    evidence: list[EvidenceKind]
    model: str | None
    example_ids: list[str] = field(default_factory=list)
    examples: list[JudgeExample] = field(default_factory=list)


def is_judge_call(run: Run, roles: Collection[Role]) -> bool:
    """Return whether `run` has no tool calls and starts with `JUDGE_MARKER` in a message with one of `roles`."""
    first_message = run.messages[0] if run.messages else Message("user", run.input or "")
    return first_message.text.startswith(JUDGE_MARKER) and first_message.role in roles and not run.tool_calls
