"""Scores: the results of applying a scorer to a run."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal["pass", "fail", "not_applicable", "error"]
Stage = Literal["retrieval", "tool_selection", "arguments", "execution", "final_answer", "outcome"]
# A `low` failure only counts towards a failure rate, `high` also flags its run, and `critical` also alerts immediately.
Severity = Literal["low", "high", "critical"]
ScorerKind = Literal["check", "judge", "outside"]
# The name of the error score of a trace that exceeded `limits.spans_per_trace`.
SPAN_LIMIT_SCORER = "span_limit"


@dataclass(slots=True)
class Criterion:
    """A judge's verdict on one criterion of its rubric."""

    name: str
    verdict: Verdict
    reason: str = ""


@dataclass(slots=True)
class Judgement:
    """The prompt, reply and cost of one judge call.

    Attributes:
        shortened: Whether the transcript was truncated to fit the prompt.
        cached: Whether an earlier reply was reused.
        cost: The cost in US dollars, or None if unknown.
        assumed_cost: What the daily budget is charged if the model's price is unknown.
    """

    model: str = ""
    prompt: str = ""
    reply: str = ""
    criteria: list[Criterion] = field(default_factory=list)
    shortened: bool = False
    cached: bool = False
    cost: float | None = None
    assumed_cost: float = 0.0


@dataclass(slots=True)
class Score:
    """One scorer's result for one run.

    Attributes:
        stage: The stage of the agent's work that a failure is counted under.
        version: The version of the scorer.
        span_ids: The spans that contain the evidence.
        calls: The indexes in `Run.tool_calls` of the calls that are evidence.
    """

    scorer: str
    verdict: Verdict
    reason: str = ""
    kind: ScorerKind = "check"
    stage: Stage = "outcome"
    severity: Severity = "low"
    version: str = ""
    span_ids: list[str] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)
    value: float | None = None
    label: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    judgement: Judgement | None = None

    @property
    def flags_run(self) -> bool:
        """Whether this score is a failure that is severe enough to flag its run."""
        return self.verdict == "fail" and self.severity != "low"

    @property
    def is_retryable(self) -> bool:
        """Whether this score is an error whose cause may be temporary, so that the scorer is tried again."""
        return self.verdict == "error" and self.details.get("retryable") is True

    @property
    def versioned_name(self) -> str:
        return format_versioned_name(self.scorer, self.version)


def format_versioned_name(scorer: str, version: str) -> str:
    """Return the form in which `ScoringState.late_scorers` lists one version of a scorer."""
    return f"{scorer}:{version}"


def has_flagging_score(scores: Iterable[Score]) -> bool:
    """Return whether a run with `scores` is flagged."""
    return any(score.flags_run for score in scores)


@dataclass(slots=True)
class ScoringState:
    """What scoring remembers about a run from one pass to the next.

    Attributes:
        log_count: The number of log records that the checks saw, without evaluation events. None if it is unknown.
        retry_count: The number of automatic retries since the checks last ran in full.
        late_scorers: The `Score.versioned_name` of each scorer that was first applied after the run had settled, as by
            a backfill. Such runs were chosen by a person, so they may not be a random sample.
        late_span_ns: When a span or log record last arrived after the run had settled, or 0.
        corrected_checks: The names of the checks whose verdict new spans have changed.
        correction_count: The number of passes in which new spans changed a verdict.
    """

    log_count: int | None = None
    retry_count: int = 0
    late_scorers: list[str] = field(default_factory=list)
    late_span_ns: int = 0
    corrected_checks: list[str] = field(default_factory=list)
    correction_count: int = 0
