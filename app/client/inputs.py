"""The types of the client's arguments. Each key is the API parameter or field of the same name."""

from datetime import datetime
from typing import Literal, Required, TypedDict

from tracesieve.schemas.score import Severity, Stage, Verdict
from tracesieve.schemas.summary import FaultAttribution


class RunSelection(TypedDict, total=False):
    last: str | None
    since: datetime | str | None
    until: datetime | str | None
    service: str | None
    family: str | None
    version: str | None


class RunFilters(RunSelection, total=False):
    q: str | None
    session: str | None
    tool: str | None
    scorer: str | None
    verdict: Literal["pass", "fail", "error"] | None
    stage: Stage | None
    flagged: bool | None
    reviewed: bool | None
    agent: bool | None
    rule: str | None
    issue: str | None
    topic: str | None
    min_failure_probability: float | None
    sort: str


class ScoreInput(TypedDict, total=False):
    """It needs `trace_id` or `session_id`, and at least one of `verdict`, `value` and `label`."""

    scorer: Required[str]
    trace_id: str
    session_id: str
    verdict: Verdict
    value: float
    label: str
    reason: str
    stage: Stage
    severity: Severity


class DecisionInput(TypedDict, total=False):
    trace_id: Required[str]
    fault: Required[FaultAttribution]
    labels: dict[str, Literal["pass", "fail"]]
    note: str
    reviewer: str
