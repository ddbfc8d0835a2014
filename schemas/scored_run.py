"""A run with its results, as the bulk API and exports deliver it."""

from dataclasses import dataclass, field

from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import ReviewDecision


@dataclass(slots=True)
class ScoredRun(Run):
    """A `Run` with its scores, its review decisions, and the fields of the same names in its `TraceSummary`."""

    scores: list[Score] = field(default_factory=list)
    decisions: list[ReviewDecision] = field(default_factory=list)
    flagged: bool = False
    title: str | None = None
    topic: str | None = None
    failure_probability: float | None = None


@dataclass(slots=True)
class RunPage:
    """`next_cursor` is None on the last page. `warning` says how a search is inexact, if it is."""

    runs: list[ScoredRun]
    next_cursor: str | None = None
    warning: str | None = None
