"""Issues, which are the kinds of failure across runs and versions, and the findings that they consist of."""

from dataclasses import dataclass, field
from typing import Literal

from tracesieve.schemas.score import Severity, Stage

IssueStatus = Literal["open", "ignored", "resolved"]
FindingSource = Literal["check", "judge", "outside", "review"]


@dataclass(slots=True)
class Finding:
    """One fault in one run.

    Attributes:
        issue: The id of the issue that the finding belongs to.
        scorer: The scorer that names the fault best, or `review` for a reviewer's note.
        tool: The tool that the fault is about, or an empty string.
        template: The tool's error or the score's reason, with variable parts masked.
        error: The template of the tool's error, if the call failed.
        severity: The highest severity among `scorers`.
        scorers: Every scorer that the fault failed.
        general_title: The issue's title, if the issue covers this mistake with several tools or errors.
    """

    issue: str
    source: FindingSource
    scorer: str
    tool: str = ""
    template: str = ""
    title: str = ""
    stage: Stage = "outcome"
    severity: Severity = "low"
    scorers: list[str] = field(default_factory=list)
    error: str = ""
    general_title: str = ""


@dataclass(slots=True)
class StatusChange:
    """The status that a person last gave to an issue. `versions` are those in which it had occurred by then."""

    status: IssueStatus
    changed_by: str
    time_ns: int
    versions: list[str] = field(default_factory=list)


@dataclass(slots=True)
class IssueHistory:
    """When the monitor first saw an issue, and when and in which version it last returned after being resolved.

    `general_title` is set once the issue covers several tools or errors. It has no trace content.
    """

    opened_ns: int
    reopened_ns: int = 0
    reopened_version: str | None = None
    general_title: str = ""


@dataclass(slots=True)
class IssueEvent:
    """A webhook's notification that the run `trace_id` opened or reopened the issue `id`."""

    id: str
    status: Literal["opened", "reopened"]
    title: str
    service: str
    version: str | None
    scorer: str
    severity: Severity
    trace_id: str
    updated_ns: int
    kind: Literal["issue"] = "issue"


@dataclass(slots=True)
class IssueFixture:
    """A record that the fixture file `filename` was made from the run `trace_id`."""

    trace_id: str
    filename: str
    created_ns: int


@dataclass(slots=True)
class Issue:
    """One kind of failure. The counts, the times and the trend cover the selected runs.

    Attributes:
        tool: The tool that the failure is about, if any.
        family: The family in which it is most frequent.
        scorers: The scorers that its latest run failed because of it.
        first_version: The earliest service version with the issue among all stored runs, or None without versions.
        previous_version: The service's version before `first_version`, if there is one.
        versions: Every version with the issue, oldest first.
        is_new: Whether it began in the latest of several versions, or within the last day of a longer history.
        status_note: Who set the status, or why the issue reopened.
        trend: The run counts of equal periods of `trend_bucket_ns`, the first of which begins at `trend_start_ns`.
    """

    id: str
    title: str
    status: IssueStatus
    service: str
    family: str
    source: FindingSource
    scorer: str
    tool: str | None
    scorers: list[str]
    stage: Stage
    severity: Severity
    run_count: int
    session_count: int
    user_count: int
    first_version: str | None
    previous_version: str | None
    versions: list[str]
    first_seen_ns: int
    last_seen_ns: int
    is_reopened: bool = False
    status_note: str = ""
    is_new: bool = False
    trend: list[int] = field(default_factory=list)
    trend_start_ns: int = 0
    trend_bucket_ns: int = 0
