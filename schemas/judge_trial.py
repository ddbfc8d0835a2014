"""A trial of a changed rubric on the runs that reviewers have labelled."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.calibration import ConfusionMatrix
from tracesieve.schemas.rate import Rate
from tracesieve.schemas.review import ReviewLabel
from tracesieve.schemas.score import Verdict

MAX_EXAMPLES = 8
DEFAULT_TRIAL_RUNS = 100
MAX_TRIAL_RUNS = 500


class JudgeTrialRequest(StrictModel):
    judge: str = Field(min_length=1, max_length=80)
    """A configured judge, a built-in type, or the name for a new judge."""
    rubric: dict[str, Any] | None = None
    """The judge's options as in the config, which replace the configured ones. Default: the configured rubric."""
    example_count: int = Field(0, ge=0, le=MAX_EXAMPLES)
    """How many labelled runs to choose as examples for the prompt, unless the rubric names its own `examples`."""
    limit: int = Field(DEFAULT_TRIAL_RUNS, ge=1, le=MAX_TRIAL_RUNS)
    """The maximum number of runs to measure on, most recently decided first."""


@dataclass(slots=True)
class VersionAgreement:
    """How one version of a judge agrees with the labels. `ungraded` counts its errors and `not_applicable` verdicts."""

    version: str
    confusion: ConfusionMatrix
    agreement: Rate
    kappa: float | None
    ungraded: int


@dataclass(slots=True)
class ReasonedVerdict:
    verdict: Verdict
    reason: str


@dataclass(slots=True)
class TrialDisagreement:
    """A run on which either version does not give the reviewers' `label`. `note` is the reviewers' reason."""

    trace_id: str
    label: ReviewLabel
    note: str
    candidate: ReasonedVerdict
    current: ReasonedVerdict | None


@dataclass(slots=True)
class JudgeTrial:
    """The result of a trial. Both versions are measured on the same runs.

    Attributes:
        label_source: `labels` for the judge, or each decision's `fault` if the judge has no labels yet.
        current: None if the judge is not configured.
        fixed: The number of runs on which only the candidate agrees with the reviewers.
        broken: The number of runs on which only the current version does.
        p_value: The probability of a difference this large between equally good versions (McNemar's exact test).
        examples: The runs in the candidate's prompt. Either version's examples, and their sessions, are not measured.
        unjudged: The number of runs that were left out because the day's budget was spent.
        cost: The cost of the trial in US dollars, as far as it is known.
        config: The entry under `scorers` that adopts the candidate.
        conclusion: A summary for display.
    """

    judge: str
    label_source: Literal["labels", "fault"]
    candidate: VersionAgreement
    current: VersionAgreement | None = None
    fixed: int = 0
    broken: int = 0
    p_value: float | None = None
    disagreements: list[TrialDisagreement] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    unjudged: int = 0
    cost: float = 0.0
    config: dict[str, Any] = field(default_factory=dict)
    conclusion: str = ""
