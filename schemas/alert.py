"""Alerts and the status of the monitors that raise them. As stored, they contain trace ids but no trace content."""

from dataclasses import dataclass, field
from typing import Literal

from tracesieve.schemas.causes import SharedTrait, VersionChange
from tracesieve.schemas.rate import Rate
from tracesieve.schemas.score import Stage

# `change`: tool use shifted. `mix`: the families' traffic shares changed.
AlertKind = Literal["regression", "drift", "critical", "change", "mix"]
# `context`: a current shift in tool use or mix. It needs no action, so it is never listed as open.
AlertStatus = Literal["open", "resolved", "context"]
MonitorSubject = Literal["check", "judge", "outside", "tool", "latency", "cost", "mix"]
Direction = Literal["up", "down"]
Recommendation = Literal["rollback", "review", "none"]


@dataclass(slots=True)
class Measurement:
    """A rate or a median, with its 95% interval.

    Attributes:
        value: A rate if `unit` is `rate`, and otherwise a median.
        total: The number of runs measured.
        count: The numerator of a rate, or None for a median.
    """

    unit: Literal["rate", "seconds", "dollars"]
    value: float
    low: float
    high: float
    total: int
    count: int | None = None

    def __str__(self) -> str:
        if self.unit == "rate":
            return str(Rate(self.count or 0, self.total, self.value, self.low, self.high))
        value, low, high = (self.format_value(number) for number in (self.value, self.low, self.high))
        return f"{value} (median of {self.total:,}; {low} to {high})"

    def format_value(self, number: float) -> str:
        """Format `number` in this measurement's unit."""
        return {"rate": f"{number:.1%}", "seconds": f"{number:.3g} s", "dollars": f"${number:.3g}"}[self.unit]


@dataclass(slots=True)
class EvidencePoint:
    """One point in the history of a sequential test.

    Attributes:
        runs: The number of runs observed so far.
        time_ns: The start time of the last of those runs.
        evidence: The e-value at that point.
        value: The rate or median at that point.
    """

    runs: int
    time_ns: int
    evidence: float
    value: float


@dataclass(slots=True)
class Shift:
    """A change in tool use or in the mix of tasks that accompanies an alert."""

    id: str
    title: str
    explanation: str


@dataclass(slots=True)
class Alert:
    """A change or critical failure that a monitor detected.

    Attributes:
        scorer: A scorer name, `tool:NAME`, `duration`, `cost` or `family_mix`.
        baseline: The earlier version of the components in `changed`.
        candidate: The later version of those components.
        before: The measurement of the baseline or, for drift, of earlier runs.
        after: The measurement of the candidate or, for drift, of recent runs.
        counted: What `before` and `after` count. The runs of one session count as one.
        evidence: The highest e-value of the family since the alert fired.
        service_evidence: The e-value of all families of the service combined.
        threshold: The alert fired when `evidence` or `service_evidence` reached this value.
        examples: The trace ids of example runs.
        reopen_count: How often a person's resolution was undone.
        explanation: The evidence in one sentence. This and the following fields are set when the alert is read.
        context: The shifts in tool use and mix that came with it.
        changes: For a regression, what differs between the two versions.
        shared: What the failing runs have in common. It is set only when a single alert is read.
    """

    id: str
    kind: AlertKind
    subject: MonitorSubject
    scorer: str
    service: str
    family: str
    baseline: str | None = None
    candidate: str | None = None
    changed: list[str] = field(default_factory=list)
    stage: Stage | None = None
    direction: Direction = "up"
    title: str = ""
    before: Measurement | None = None
    after: Measurement | None = None
    counted: Literal["runs", "sessions"] = "runs"
    failures: int = 0
    evidence: float | None = None
    service_evidence: float | None = None
    threshold: float | None = None
    history: list[EvidencePoint] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    recommendation: Recommendation = "review"
    advice: str = ""
    judge_calibrated: bool | None = None
    status: AlertStatus = "open"
    fired_ns: int = 0
    updated_ns: int = 0
    resolved_ns: int = 0
    resolution: str = ""
    reopen_count: int = 0
    explanation: str = ""
    context: list[Shift] = field(default_factory=list)
    changes: list[VersionChange] = field(default_factory=list)
    shared: list[SharedTrait] = field(default_factory=list)

    @property
    def is_shift(self) -> bool:
        """Whether this is only context for other alerts: a change in tool use or in the mix of tasks."""
        return self.subject in ("tool", "mix")


@dataclass(slots=True)
class MonitorStatus:
    """The progress of one monitor on the newest version of a family.

    Attributes:
        detectable: The rate (or, for latency and cost, the median) that the monitor would detect within a day at
            `runs_per_day` with a probability above 50%. None if traffic is too low to detect any change.
    """

    service: str
    family: str
    subject: MonitorSubject
    scorer: str
    baseline: str | None
    candidate: str | None
    state: Literal["comparing", "baseline_exhausted", "no_baseline"]
    before: Measurement | None
    after: Measurement | None
    evidence: float
    threshold: float
    runs_per_day: float
    detectable: float | None
