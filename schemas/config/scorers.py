"""The `scorers` and `tools` sections."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.score import Severity, Stage

GlobPatterns = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


def build_pattern_validator(pattern: str, error_message: str) -> AfterValidator:
    """Build a string validator whose error message is readable text instead of a regular expression.

    Args:
        pattern: The regular expression that the entire string must match.
        error_message: The error message if the string does not match.
    """

    def validate_text(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(error_message)
        return text

    return AfterValidator(validate_text)


ScorerName = Annotated[
    str, build_pattern_validator(r"[\w-]{1,80}", "expected up to 80 letters, digits, _ and -, as in no_refunds.")
]


class ToolsConfig(StrictModel):
    writes: list[str] = Field(default_factory=list)
    """Glob patterns for the tools that have side effects. If empty, this is inferred from the verbs in tool names."""


class ScorerFilter(StrictModel):
    """The runs that a scorer applies to. All given keys must match, and each takes one glob pattern or a list."""

    service: GlobPatterns = Field(default_factory=list)
    """The run's service."""
    family: GlobPatterns = Field(default_factory=list)
    """The run's family."""
    version: GlobPatterns = Field(default_factory=list)
    """The service's version."""
    called: GlobPatterns = Field(default_factory=list)
    """The run called one of these tools."""
    attributes: dict[str, Any] = Field(default_factory=dict)
    """Attribute names, each with a value, a pattern or a list of them."""


class ScorerSpec(StrictModel):
    """One entry under `scorers`. Additional keys are options of the scorer, and are validated when it is built."""

    model_config = ConfigDict(extra="allow")

    type: str
    """A built-in scorer, an entry point's name, or `module:function`."""
    name: ScorerName | None = None
    """The name on its scores. Default: its type. Using the name of a default scorer replaces that scorer."""
    severity: Severity | None = None
    """`low` only counts towards a failure rate, `high` also flags the run, and `critical` also alerts immediately."""
    stage: Stage | None = None
    """The stage of the agent's work that a failure is counted under."""
    filter: ScorerFilter | None = None
    """The runs that the scorer applies to. Default: all."""
    enabled: bool = True
    """False disables the scorer. Use it to remove a single default scorer."""
    timeout_seconds: float | None = Field(None, gt=0)
    """The timeout of a custom scorer on one run. Default: 5."""

    @model_validator(mode="before")
    @classmethod
    def _reject_bare_string(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("expected a scorer with its keys. Write it as `- type: NAME`.")
        return value
