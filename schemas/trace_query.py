"""Filters for listing and aggregating traces, and the query results. Each filter field is a query parameter."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from tracesieve.common.time_units import NS_PER_DAY, NS_PER_HOUR, NS_PER_MICROSECOND, NS_PER_MINUTE
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.score import Stage
from tracesieve.schemas.summary import TraceSummary

SortOrder = Literal["newest", "oldest", "slowest", "costliest", "tokens", "spans", "riskiest"]
NO_VALUE = "(none)"
"""As a service, family or version, this selects the runs that have none. Pages ignore an empty parameter."""
MAX_PAGE_SIZE = 10_000
MAX_TIMESTAMP_NS = 2**64 - 1
_PERIOD_PATTERN = r"^[0-9]{1,5}[mhd]$"
_NS_PER_UNIT = {"m": NS_PER_MINUTE, "h": NS_PER_HOUR, "d": NS_PER_DAY}


def _validate_period(text: str) -> str:
    if not re.fullmatch(_PERIOD_PATTERN, text):
        raise PydanticCustomError("period", "should be up to 99999 minutes, hours or days, such as 30m, 24h or 7d")
    return text


Period = Annotated[str, AfterValidator(_validate_period), Field(json_schema_extra={"pattern": _PERIOD_PATTERN})]


class TraceSelection(StrictModel):
    """Selects runs by start time, service, family and version. With no time filter, all stored runs are selected."""

    last: Period | None = None
    """A period that ends now, such as `30m`, `24h` or `7d`."""
    since: datetime | None = None
    """The inclusive start time, as ISO 8601 or Unix seconds. The default time zone is UTC."""
    until: datetime | None = None
    """The exclusive end time."""
    service: str | None = None
    family: str | None = None
    version: str | None = None

    @property
    def since_ns(self) -> int:
        period_start_ns = time.time_ns() - int(self.last[:-1]) * _NS_PER_UNIT[self.last[-1]] if self.last else 0
        return max(0, period_start_ns, _to_timestamp_ns(self.since) if self.since else 0)

    @property
    def until_ns(self) -> int:
        return _to_timestamp_ns(self.until) if self.until else MAX_TIMESTAMP_NS


class TraceQuery(TraceSelection):
    q: str | None = Field(None, max_length=1000)
    """A trace id, or words that must all occur in the conversation or its tool calls, ignoring case."""
    session: str | None = None
    tool: str | None = None
    """A tool that the run called."""
    scorer: str | None = None
    """A scorer that gave the run `verdict` or, if that is unset, any verdict except `not_applicable`."""
    verdict: Literal["pass", "fail", "error"] | None = None
    """A verdict of `scorer`, or of any scorer."""
    stage: Stage | None = None
    """A stage at which a scorer failed."""
    flagged: bool | None = None
    reviewed: bool | None = None
    agent: bool | None = None
    """True excludes traces with nothing to score, such as health checks."""
    rule: str | None = None
    """The sampling rule that matched."""
    policy_version: str | None = None
    """The version of the sampling policy that was applied."""
    kept: bool | None = None
    """Whether the sampling policy chose to retain the run long term."""
    judged: bool | None = None
    """Whether the sampling policy selected the run for judging."""
    finished: bool | None = None
    """True excludes the runs that are in progress or paused, as failure rates do."""
    component: str | None = None
    """The version of the model, prompt, tools or policy, as in `model=gpt-4o`."""
    issue: str | None = None
    """The id of an issue."""
    topic: str | None = None
    """The id of a topic."""
    min_failure_probability: float | None = Field(None, ge=0, le=1)
    """The lowest predicted failure probability. Runs without a prediction do not match."""
    sort: SortOrder = "newest"
    reverse: bool = False
    """Whether to list in the opposite order of `sort`."""
    limit: int = Field(50, ge=1, le=MAX_PAGE_SIZE)
    cursor: str | None = Field(None, max_length=200)
    """The `next_cursor` of the previous page."""


@dataclass(slots=True)
class TracePage:
    """`next_cursor` is None on the last page. `warning` says how a search is inexact, if it is."""

    traces: list[TraceSummary]
    next_cursor: str | None = None
    warning: str | None = None


@dataclass(slots=True)
class TraceCount:
    """The number of matching traces. If `more` is true, counting stopped early and `count` is a lower bound."""

    count: int
    more: bool = False


@dataclass(slots=True)
class Facets:
    """The available values for each filter, most frequent first."""

    services: list[str]
    families: list[str]
    versions: list[str]
    tools: list[str]
    scorers: list[str]


def _to_timestamp_ns(value: datetime) -> int:
    aware_value = value if value.tzinfo else value.replace(tzinfo=UTC)
    return min(MAX_TIMESTAMP_NS, max(0, round(aware_value.timestamp() * 10**6) * NS_PER_MICROSECOND))
