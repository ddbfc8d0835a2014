"""The agreement between a judge and human reviewers. Reviews are the ground truth, and a failure is a positive."""

from dataclasses import dataclass, field
from typing import Literal

from tracesieve.schemas.rate import Rate
from tracesieve.schemas.review import ReviewLabel


@dataclass(slots=True)
class ConfusionMatrix:
    """Run counts by judge verdict and reviewer label.

    Attributes:
        both_fail: True positives.
        judge_missed: False negatives.
        judge_only: False positives.
        both_pass: True negatives.
    """

    both_fail: int = 0
    judge_missed: int = 0
    judge_only: int = 0
    both_pass: int = 0

    @property
    def total(self) -> int:
        return self.both_fail + self.judge_missed + self.judge_only + self.both_pass


@dataclass(slots=True)
class CorrectedRate:
    """The estimated failure rate that reviewers would find, with its 95% interval."""

    rate: float
    low: float
    high: float
    method: Literal["prediction_powered", "audit", "by_verdict", "rogan_gladen"]


@dataclass(slots=True)
class Disagreement:
    """A run on which the judge's verdict (`judge`) differs from the reviewers' label (`people`)."""

    trace_id: str
    judge: ReviewLabel
    people: ReviewLabel
    reviewers: list[str]
    decided_ns: int


@dataclass(slots=True)
class Calibration:
    """The calibration report for one version of a judge.

    Attributes:
        judged: The failure rate according to the judge, weighted by sampling probability. It omits `hand_picked`.
        hand_picked: The number of verdicts from backfills that covered only some of the sampled runs.
        partial_labels: The number of labelled runs whose labels give no verdict on the whole run, as in a tie.
        criteria: The agreement on each criterion that has labels, including those of partly labelled runs.
        errors: The number of runs that the judge could not score.
        audited: The number of labelled runs that came from the random audit sample.
        agreement_history: The agreement in each successive group of labels, oldest first.
        verdict: A summary of the report for display.
    """

    judge: str
    version: str
    judged: Rate = field(default_factory=Rate)
    errors: int = 0
    confusion: ConfusionMatrix = field(default_factory=ConfusionMatrix)
    audited: int = 0
    hand_picked: int = 0
    partial_labels: int = 0
    criteria: dict[str, Rate] = field(default_factory=dict)
    agreement: Rate = field(default_factory=Rate)
    sensitivity: Rate = field(default_factory=Rate)
    specificity: Rate = field(default_factory=Rate)
    kappa: float | None = None
    corrected: CorrectedRate | None = None
    corrected_by_version: dict[str, CorrectedRate] = field(default_factory=dict)
    disagreements: list[Disagreement] = field(default_factory=list)
    agreement_history: list[Rate] = field(default_factory=list)
    drifting: bool = False
    calibrated: bool = False
    verdict: str = ""
