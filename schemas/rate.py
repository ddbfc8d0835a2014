"""A proportion with its counts and its 95% confidence interval."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rate:
    """A proportion that is always reported with its counts and interval.

    Attributes:
        count: The number of runs with the measured property.
        total: The number of runs observed.
        rate: The estimate, weighted if runs were sampled with unequal probabilities. None if there is no data.
        low: The lower bound of the 95% interval.
        high: The upper bound of the 95% interval.
    """

    count: int = 0
    total: int = 0
    rate: float | None = None
    low: float = 0.0
    high: float = 1.0

    @property
    def is_weighted(self) -> bool:
        """Whether sampling weights make `rate` differ visibly from `count / total`."""
        return self.rate is not None and self.total > 0 and abs(self.rate - self.count / self.total) > 0.0005

    def __str__(self) -> str:
        if self.rate is None:
            return "no data"
        counts = f"{self.count:,} of {self.total:,}{', weighted' if self.is_weighted else ''}"
        return f"{self.rate:.1%} ({counts}; {self.low:.1%} to {self.high:.1%})"
