"""The `retention` section. Flagged and reviewed runs are never removed."""

from typing import Self

from pydantic import Field, model_validator

from tracesieve.schemas.base import StrictModel


class RetentionConfig(StrictModel):
    kept_days: float | None = Field(None, gt=0, le=36_500)
    """The retention period of the runs that the sampling policy keeps. Default: unlimited."""
    other_days: float | None = Field(None, gt=0, le=36_500)
    """The retention period of all other runs. Default: `kept_days`."""
    every_minutes: float = Field(60, gt=0)
    """The interval between checks for expired runs."""

    @model_validator(mode="after")
    def _validate_period_order(self) -> Self:
        if self.kept_days and self.other_days and self.other_days > self.kept_days:
            raise ValueError(
                f"other_days is more than kept_days ({self.other_days:g} > {self.kept_days:g}), "
                "so kept runs would expire before the other runs"
            )
        return self
