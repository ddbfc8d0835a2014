"""Collects everything that is known about one issue."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields

from tracesieve.schemas.issue import Issue, IssueFixture
from tracesieve.schemas.summary import TraceSummary
from tracesieve.services.causes import IssueCause, explain_issue
from tracesieve.services.container import Services
from tracesieve.services.issue_examples import list_recent_runs, select_varied_examples
from tracesieve.services.issues import get_issue

EXAMPLE_COUNT = 5


@dataclass(kw_only=True)
class IssueDetail(Issue):
    """An issue with its cause, varied examples, and the fixtures that were made from its runs."""

    cause: IssueCause
    examples: list[TraceSummary]
    fixtures: list[IssueFixture]


def get_issue_detail(services: Services, issue_id: str) -> IssueDetail:
    """Return the details of an issue, or raise `NotFoundError`."""
    with ThreadPoolExecutor(1) as executor:
        runs_future = executor.submit(list_recent_runs, services, issue_id)
        issue, recent_runs = get_issue(services, issue_id), runs_future.result()
    return IssueDetail(
        **{field.name: getattr(issue, field.name) for field in fields(Issue)},
        cause=explain_issue(services, issue, recent_runs),
        examples=select_varied_examples(services, issue.id, recent_runs, EXAMPLE_COUNT),
        fixtures=services.store.issues.list_fixtures(issue.id),
    )
