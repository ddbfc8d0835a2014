"""Finds the topics and open issues that no fixture of a suite covers."""

from collections import defaultdict
from collections.abc import Sequence

from tracesieve.schemas.coverage import CoverageGap, CoveringFixture, SuiteCoverage
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery, TraceSelection
from tracesieve.services.container import Services
from tracesieve.services.fixture_examples import select_correct_runs
from tracesieve.services.issue_examples import list_varied_examples
from tracesieve.services.issues import IssueQuery, list_issues
from tracesieve.services.topics import TopicReport, find_topics, list_topics
from tracesieve.services.traces import get_summaries, list_traces

RUNS_PER_GAP = 3
CANDIDATES_PER_TOPIC = 30


def compute_coverage(
    services: Services, fixtures: Sequence[CoveringFixture], selection: TraceSelection
) -> SuiteCoverage:
    """Compare `fixtures` with the topics and open issues of the runs in `selection`."""
    summaries = get_summaries(services, [fixture.trace_id.lower() for fixture in fixtures if fixture.trace_id])
    covered_issue_ids = {fixture.issue for fixture in fixtures}
    for fixture in fixtures:
        if (summary := summaries.get(fixture.trace_id.lower())) and not fixture.expects_recorded:
            covered_issue_ids.update(finding.issue for finding in summary.findings)
    covered_topic_ids = _find_covered_topics(services, fixtures, summaries)

    issues = list_issues(services, IssueQuery(**selection.model_dump(), status="open"))
    issue_gaps = [
        CoverageGap(
            issue.id,
            issue.title,
            issue.service,
            issue.run_count,
            issue.run_count,
            correct_trace_ids=[],
            failed_trace_ids=[summary.trace_id for summary in list_varied_examples(services, issue.id, RUNS_PER_GAP)],
        )
        for issue in sorted(issues, key=lambda issue: -issue.run_count)
        if issue.id not in covered_issue_ids
    ]
    topics = list_topics(services, selection)
    uncovered_topics = [topic for topic in topics if topic.id not in covered_topic_ids]
    uncovered_topics.sort(key=lambda topic: (-topic.failure_count, -topic.run_count))
    return SuiteCoverage(
        topics=[_build_topic_gap(services, topic, selection) for topic in uncovered_topics],
        issues=issue_gaps,
        topic_count=len(topics),
        issue_count=len(issues),
        run_count=sum(topic.run_count for topic in topics),
        covered_run_count=sum(topic.run_count for topic in topics if topic.id in covered_topic_ids),
    )


def _find_covered_topics(
    services: Services, fixtures: Sequence[CoveringFixture], summaries: dict[str, TraceSummary]
) -> set[str | None]:
    """A fixture has the topic of its run. If it was written by hand or its run is gone, its request is matched."""
    topic_ids: set[str | None] = set()
    requests_by_service = defaultdict(list)
    for fixture in fixtures:
        if (summary := summaries.get(fixture.trace_id.lower())) and summary.topic:
            topic_ids.add(summary.topic)
        else:
            requests_by_service[fixture.service or None].append(fixture.request)
    for service, requests in requests_by_service.items():
        topic_ids.update(find_topics(services, service, requests))
    return topic_ids


def _build_topic_gap(services: Services, topic: TopicReport, selection: TraceSelection) -> CoverageGap:
    def list_runs(is_flagged: bool, limit: int) -> list[TraceSummary]:
        query = TraceQuery(**selection.model_dump(), topic=topic.id, flagged=is_flagged, limit=limit)
        return [summary for summary in list_traces(services, query).traces if not summary.expired]

    failed_runs = list_runs(True, RUNS_PER_GAP) if topic.failure_count else []
    return CoverageGap(
        topic.id,
        topic.label,
        topic.service,
        topic.run_count,
        topic.failure_count,
        correct_trace_ids=select_correct_runs(list_runs(False, CANDIDATES_PER_TOPIC), RUNS_PER_GAP),
        failed_trace_ids=[summary.trace_id for summary in failed_runs],
    )
