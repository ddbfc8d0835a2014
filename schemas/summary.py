"""The data stored for each trace in addition to its spans: its summary, sampling decision and review decisions."""

from dataclasses import dataclass, field
from typing import Literal

from tracesieve.schemas.issue import Finding
from tracesieve.schemas.run import ContentGap, Run
from tracesieve.schemas.score import Score, ScoringState
from tracesieve.schemas.span import Log, Span

# `open`: listed but not scored, because the root span has not arrived. `incomplete`: scored without a root span.
# `paused`: stopped to wait for human approval. Only must-not checks apply, and the run enters no failure rate.
TraceState = Literal["open", "complete", "incomplete", "paused"]
FaultAttribution = Literal["agent", "task", "none"]


@dataclass(slots=True)
class SamplingDecision:
    """Whether a run is judged, and whether it is retained long term.

    The probabilities include upstream sampling, so a sampled run represents 1 / probability runs.
    """

    rule: str = ""
    policy_version: str = ""
    upstream_probability: float = 1.0
    judge: bool = False
    judge_probability: float = 0.0
    keep: bool = True
    keep_probability: float = 1.0
    reason: str = ""


@dataclass(slots=True)
class ReviewDecision:
    """One reviewer's decision on one run.

    Attributes:
        fault: What the reviewer attributes the failure to.
        labels: The reviewer's verdict for each scorer or `scorer.criterion`.
        queued_as: The reason for which the run was queued for review, if it was.
    """

    reviewer: str
    fault: FaultAttribution
    labels: dict[str, Literal["pass", "fail"]] = field(default_factory=dict)
    note: str = ""
    queued_as: str = ""
    decided_ns: int = 0


@dataclass(slots=True)
class TraceSummary:
    """One row per trace. Rescoring a trace replaces the entire row.

    Attributes:
        title: A preview of the request that opened the conversation.
        topic: The id of the conversation's topic, once it has one.
        failure_probability: The predicted probability that the run failed, or None without an active predictor.
        failure_evidence: What raised `failure_probability`, strongest first.
        input: A preview of the run's input.
        output: A preview of the run's output.
        llm_calls: The number of model calls.
        attributes: The application's own short attributes.
        findings: The run's faults, most severe first, each with its issue.
        awaits_judge: Whether a judge has yet to score the run.
        expired: Whether retention has deleted the trace's spans and log records.
        fingerprint: Changes whenever the set of spans and log records changes.
        settled_ns: When the trace was first scored as complete, or 0 before that. It never changes afterwards, so a
            consumer that uses it as a cursor reads each trace once.
    """

    trace_id: str
    start_ns: int = 0
    duration_seconds: float = 0.0
    state: TraceState = "complete"
    is_agent_run: bool = True
    name: str = ""
    service: str = ""
    version: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    family: str = ""
    session_id: str | None = None
    user_id: str | None = None
    input: str | None = None
    output: str | None = None
    error: bool = False
    span_count: int = 0
    llm_calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    tools: list[str] = field(default_factory=list)
    failed_tools: list[str] = field(default_factory=list)
    response_ids: list[str] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    flagged: bool = False
    reviewed: bool = False
    awaits_judge: bool = False
    expired: bool = False
    sampling: SamplingDecision = field(default_factory=SamplingDecision)
    scoring: ScoringState = field(default_factory=ScoringState)
    fingerprint: str = ""
    first_received_ns: int = 0
    last_received_ns: int = 0
    settled_ns: int = 0
    scored_ns: int = 0
    content_gaps: dict[ContentGap, str] = field(default_factory=dict)
    title: str | None = None
    topic: str | None = None
    failure_probability: float | None = None
    failure_evidence: list[str] = field(default_factory=list)


@dataclass(slots=True)
class StoredRun:
    """All stored data for one trace. `summary` is None until the first summary has been written."""

    run: Run
    spans: list[Span] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    decisions: list[ReviewDecision] = field(default_factory=list)
    summary: TraceSummary | None = None
