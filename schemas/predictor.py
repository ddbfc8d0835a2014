"""Failure predictors: their status, and their stored parameters."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class PredictorStatus:
    """The result of the latest training for one service and family.

    Attributes:
        label_count: The number of labelled runs that it was trained on.
        failure_count: How many of them failed.
        auroc: The area under the ROC curve in cross-validation by session, or None if there are too few labels.
        required_auroc: The `auroc` at which it beats chance with these labels.
        active: Whether runs get a failure probability.
        reason: Why it is or is not active.
    """

    service: str
    family: str
    label_count: int = 0
    failure_count: int = 0
    auroc: float | None = None
    required_auroc: float | None = None
    active: bool = False
    reason: str = ""
    trained_ns: int = 0


@dataclass(slots=True)
class PredictorParameters:
    """A linear model over hashed features. It contains no text.

    Attributes:
        feature_hashes: The sorted hashes of the training runs' features, as uint32.
        inverse_frequencies: The inverse document frequency of each, as float32.
        weights: The weight of each, as float32.
        unseen_inverse_frequency: The inverse document frequency of any other feature.
        group_baselines: The mean contribution of each feature group to the scores of the training runs that passed.
        slope: With `intercept`, maps a score to the log odds of failure.
    """

    feature_hashes: bytes
    inverse_frequencies: bytes
    weights: bytes
    unseen_inverse_frequency: float
    group_baselines: list[float]
    slope: float
    intercept: float


@dataclass(slots=True)
class Predictor:
    """The stored document of one service and family.

    Attributes:
        label_fingerprint: Identifies the labels and the settings that it was trained with.
        parameters: None unless it is active.
        held_out_probabilities: For each training run, the prediction of the model that did not see its session.
    """

    status: PredictorStatus
    label_fingerprint: str = ""
    parameters: PredictorParameters | None = None
    held_out_probabilities: dict[str, float] = field(default_factory=dict)
