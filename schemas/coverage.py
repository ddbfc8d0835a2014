"""The request and response models of `tracesieve suite coverage`."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.fixture import Fixture

MAX_REQUEST_CHARACTERS = 2000


class CoveringFixture(StrictModel):
    """What the server needs to know about a fixture. `request` is its user's goal or first message."""

    service: str = ""
    trace_id: str = ""
    issue: str = ""
    expects_recorded: bool = False
    request: str = Field("", max_length=MAX_REQUEST_CHARACTERS)

    @classmethod
    def from_fixture(cls, fixture: Fixture) -> Self:
        requests = [fixture.input.user.goal] if fixture.input.user else []
        requests += [str(message.content) for message in fixture.input.messages if message.role == "user"]
        origin = fixture.origin.model_dump(include={"service", "trace_id", "issue", "expects_recorded"})
        return cls(**origin, request="".join(requests[:1])[:MAX_REQUEST_CHARACTERS])


@dataclass(slots=True)
class CoverageGap:
    """A topic or an open issue that no fixture covers.

    Attributes:
        title: The topic's label or the issue's title.
        correct_trace_ids: Runs for `fixture create --expect-recorded`.
        failed_trace_ids: Runs for `fixture create`.
    """

    id: str
    title: str
    service: str
    run_count: int
    failure_count: int
    correct_trace_ids: list[str]
    failed_trace_ids: list[str]


@dataclass(slots=True)
class SuiteCoverage:
    """What a suite lacks, with the most failures and traffic first.

    Attributes:
        topic_count: The number of topics, covered or not.
        issue_count: The number of open issues, covered or not.
        run_count: The number of runs that have a topic.
        covered_run_count: The number of runs whose topic has a fixture.
    """

    topics: list[CoverageGap]
    issues: list[CoverageGap]
    topic_count: int
    issue_count: int
    run_count: int
    covered_run_count: int
