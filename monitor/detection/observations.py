"""The monitors' view of a run: a one-byte value for each metric."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tracesieve.schemas.alert import MonitorSubject
from tracesieve.schemas.score import Score, Severity, Stage
from tracesieve.schemas.summary import TraceSummary

BUCKETS_PER_DOUBLING = 8
_MAX_BUCKET = 255
# The amount that bucket 0 represents, in seconds or dollars.
_MIN_AMOUNTS = {"latency": 1e-4, "cost": 1e-7}


class Metric(NamedTuple):
    """A monitored quantity. A changed scorer has a new `version`, so it is a new metric and has no baseline.

    Its `repr` is hashed into stored session keys, so the class and its fields must keep their names.
    """

    subject: MonitorSubject
    name: str
    version: str = ""
    stage: Stage | None = None
    severity: Severity | None = None

    @property
    def is_continuous(self) -> bool:
        """Whether values are logarithmic buckets (latency and cost) instead of 0 or 1."""
        return self.subject in _MIN_AMOUNTS

    @property
    def is_scorer(self) -> bool:
        return self.severity is not None

    @property
    def is_two_sided(self) -> bool:
        """Whether a decrease is reported as well as an increase."""
        return self.subject in ("tool", "mix")

    @property
    def min_batch_size(self) -> int:
        """The number of new runs needed to update a test. Tools are batched: there can be many, each rarely called."""
        return 10 if self.subject == "tool" else 1


LATENCY = Metric("latency", "duration")
COST = Metric("cost", "cost")


@dataclass(slots=True)
class Observation:
    """The metric values of a run, or of a whole session.

    Attributes:
        versions: The version of each component, such as the model and the prompt.
        values: The value of each metric. A tool that is missing was not called.
        late: Whether this holds a verdict that arrived after the run itself was counted.
        sources: For a session, the trace id of the later turn that a value came from.
    """

    trace_id: str
    service: str
    family: str
    version: str | None
    versions: dict[str, str]
    session_id: str | None
    start_ns: int
    received_ns: int
    values: dict[Metric, int]
    late: bool = False
    sources: dict[Metric, str] = field(default_factory=dict)

    def merge_turn(self, turn: "Observation") -> None:
        """Keep the maximum of each metric: a session fails if any turn does, and is as slow as its slowest turn."""
        for metric, value in turn.values.items():
            if value > self.values.get(metric, -1):
                self.values[metric] = value
                self.sources[metric] = turn.trace_id


def encode_bucket(metric: Metric, amount: float) -> int:
    """Quantize a latency in seconds or a cost in dollars to one byte, on a logarithmic scale."""
    ratio = max(1.0, amount / _MIN_AMOUNTS[metric.subject])
    return min(_MAX_BUCKET, round(BUCKETS_PER_DOUBLING * math.log2(ratio)))


def decode_bucket(metric: Metric, bucket: float) -> float:
    """Return the seconds or dollars that `bucket` represents."""
    return float(_MIN_AMOUNTS[metric.subject] * 2 ** (bucket / BUCKETS_PER_DOUBLING))


def build_run_observation(summary: TraceSummary) -> Observation:
    """Extract a run's check verdicts, tool calls, latency and cost."""
    values = _extract_verdict_values(score for score in summary.scores if score.kind == "check")
    for tool in summary.tools:
        values[Metric("tool", tool)] = 1
    values[LATENCY] = encode_bucket(LATENCY, summary.duration_seconds)
    if summary.cost is not None:
        values[COST] = encode_bucket(COST, summary.cost)
    return _build_observation(summary, values, is_late=False)


def build_late_observation(summary: TraceSummary, *scores: Score) -> Observation:
    """Extract `scores`, such as a judge's, that arrived after the run was counted."""
    return _build_observation(summary, _extract_verdict_values(scores), is_late=True)


def _build_observation(summary: TraceSummary, values: dict[Metric, int], is_late: bool) -> Observation:
    return Observation(
        trace_id=summary.trace_id,
        service=summary.service,
        family=summary.family,
        version=summary.version,
        versions=summary.versions,
        session_id=summary.session_id,
        start_ns=summary.start_ns,
        received_ns=summary.first_received_ns,
        values=values,
        late=is_late,
    )


def _extract_verdict_values(scores: Iterable[Score]) -> dict[Metric, int]:
    # For a check that flags runs, "not applicable" counts as a pass. Otherwise the first version in which the check
    # applies would have no baseline.
    return {
        Metric(score.kind, score.scorer, score.version, score.stage, score.severity): int(score.verdict == "fail")
        for score in scores
        if score.verdict in ("pass", "fail") or (score.verdict == "not_applicable" and score.severity != "low")
    }
