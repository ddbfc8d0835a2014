"""The `review` section: the random audit sample, and the thresholds for judge calibration."""

from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.sampling import Probability


class ReviewConfig(StrictModel):
    audit_rate: Probability = 0.01
    """The fraction of runs that are queued at random, regardless of their scores."""
    audits_per_day: int = Field(20, ge=0, le=1000)
    """The maximum number of audit items queued per day. They are sampled uniformly from that day's runs."""
    min_labels: int = Field(10, gt=0)
    """The minimum number of both `fail` and `pass` labels from reviewers for a judge to count as calibrated."""
    min_kappa: float = Field(0.6, ge=0, le=1)
    """The minimum agreement with reviewers, as Cohen's kappa, for a judge to count as calibrated."""
