"""The `sampling` section: which runs are judged, and which are retained long term."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tracesieve.common.json_values import wrap_in_list
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.scorers import GlobPatterns

SamplingUnit = Literal["trace", "session"]
DEFAULT_RULE_NAME = "default"


def _parse_rate(value: Any) -> Any:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip()[:-1]) / 100
    if isinstance(value, int | float) and value > 1:
        raise ValueError(f"a rate must be between 0 and 1, not {value}. Write 0.1 or 10% for one run in ten.")
    return value


Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_parse_rate)]


class SamplingMatch(StrictModel):
    """The conditions of a rule. A run must meet all of them. A list of glob patterns matches if any pattern does."""

    service: GlobPatterns = Field(default_factory=list)
    """Patterns for the service's name."""
    family: GlobPatterns = Field(default_factory=list)
    """Patterns for the task family."""
    version: GlobPatterns = Field(default_factory=list)
    """Patterns for the service's version."""
    attributes: dict[str, Annotated[list[bool | int | float | str], BeforeValidator(wrap_in_list)]] = Field(
        default_factory=dict
    )
    """The value, values or patterns that each named resource or span attribute must have."""
    error: bool | None = None
    """Whether the run, a model call or a tool call ended in an error."""
    min_seconds: float | None = Field(None, ge=0)
    """The minimum duration of the run."""
    min_cost: float | None = Field(None, ge=0)
    """The minimum cost of the run in US dollars."""
    failed: GlobPatterns = Field(default_factory=list)
    """Patterns for the name of a check that failed."""
    flagged: bool | None = None
    """Whether a check flagged the run."""
    # Omitted from the dump while it is unset, so that the versions of existing policies do not change.
    min_failure_probability: Probability | None = Field(None, exclude_if=lambda value: value is None)
    """The lowest predicted failure probability. A run without a prediction does not match."""


class SamplingRule(StrictModel):
    name: str = Field(min_length=1)
    """Stored with each decision that the rule makes."""
    match: SamplingMatch = Field(default_factory=SamplingMatch)
    """The runs that the rule applies to. Default: all."""
    judge: Probability | None = None
    """The fraction of matching runs that are judged. Default: `sampling.judge`."""
    keep: Probability | None = None
    """The fraction of matching runs that are retained long term. Default: `sampling.keep`."""
    by: SamplingUnit | None = None
    """Whether traces are sampled individually or by session. Default: `sampling.by`."""


class SamplingConfig(StrictModel):
    rules: list[SamplingRule] = Field(default_factory=list)
    """The first rule that matches a run applies."""
    judge: Probability = 1.0
    """The fraction of runs that are judged if no rule matches."""
    keep: Probability = 1.0
    """The fraction of runs that are retained long term if no rule matches."""
    by: SamplingUnit = "trace"
    """Whether traces are sampled individually or by session."""

    @model_validator(mode="after")
    def _validate_rule_names(self) -> Self:
        names = [rule.name for rule in self.rules]
        if duplicate_name := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two rules are named '{duplicate_name}'. Rename one.")
        if DEFAULT_RULE_NAME in names:
            raise ValueError(f"'{DEFAULT_RULE_NAME}' is reserved for runs that match no rule. Rename the rule.")
        return self
