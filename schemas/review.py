"""Models of the review queue. Queue items contain trace ids but no trace content."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.score import Severity, Stage
from tracesieve.schemas.summary import FaultAttribution

ReviewReason = Literal["high_impact", "novel", "predicted", "disagreement", "audit"]
ReviewStatus = Literal["open", "decided"]
ReviewLabel = Literal["pass", "fail"]


@dataclass(slots=True)
class DecisionRecord:
    """A review decision without its note, which is stored with the trace.

    Attributes:
        queued_as: The reason for which the run was queued for review, if it was.
        items: The ids of the queue items that contained the run.
        item: The id of the item through which the decision was made, if any.
        run_counts: The number of runs that each of `items` had at that time.
    """

    trace_id: str
    reviewer: str
    fault: FaultAttribution
    labels: dict[str, ReviewLabel] = field(default_factory=dict)
    queued_as: str = ""
    decided_ns: int = 0
    items: list[str] = field(default_factory=list)
    item: str = ""
    run_counts: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class QueuedRun:
    trace_id: str
    queued_ns: int


@dataclass(slots=True)
class ReviewItem:
    """The runs of one issue or disagreement, or a single run, to review.

    Attributes:
        issue: The id of the issue, if the item is one.
        former_ids: The items of release 0.1.0 that were merged into this one. Their decisions count for it.
        scorer: None for an audit item, to avoid biasing the reviewer.
        count: The number of runs in the group.
        trace_ids: The first few runs in the group, followed by any others that are pending or decided.
        recent_runs: The latest few runs, from which a reopened item takes its pending runs. Only stored, not served.
        pending_trace_ids: The runs that wait for a decision. The item is open while there are any.
        raised_by: For a second opinion, the reviewer who gave the first one and so cannot decide the item.
        opened_ns: When the item was opened. It is reset if the failure recurs after a week without occurrences.
        priority: Items with a higher priority are listed first.
        rulings: The decisions on the item's runs, oldest first.
    """

    id: str
    reason: ReviewReason
    title: str
    service: str
    family: str
    version: str | None = None
    issue: str | None = None
    former_ids: list[str] = field(default_factory=list)
    scorer: str | None = None
    tool: str | None = None
    stage: Stage | None = None
    severity: Severity | None = None
    novel: bool = False
    count: int = 0
    trace_ids: list[str] = field(default_factory=list)
    recent_runs: list[QueuedRun] = field(default_factory=list)
    pending_trace_ids: list[str] = field(default_factory=list)
    raised_by: str | None = None
    first_ns: int = 0
    last_ns: int = 0
    opened_ns: int = 0
    priority: float = 0.0
    status: ReviewStatus = "open"
    rulings: list[DecisionRecord] = field(default_factory=list)


class DecisionRequest(StrictModel):
    fault: FaultAttribution
    """The cause of the failure: `agent`, `task` (the task or its environment), or `none`."""
    labels: dict[str, ReviewLabel] = Field(default_factory=dict, max_length=200)
    """The reviewer's verdict for each scorer or `scorer.criterion`."""
    note: str = Field("", max_length=10_000)
    """The reason for the decision. It is redacted before it is stored."""
    reviewer: str | None = Field(None, max_length=200)
    """The reviewer's name. The name of a signed-in user overrides it."""
    item: str = Field("", max_length=200)
    """The id of the review item that the decision is about."""
    replaces_ns: int | None = Field(None, ge=0)
    """The `decided_ns` of the reviewer's earlier decision, or 0 for none. If it is outdated, the request is refused."""
