"""Picks runs that show an issue in different circumstances."""

import re

from tracesieve.monitor.causes.explainer import MAX_FAILING_RUNS
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.audit_blinding import blind_summaries
from tracesieve.services.container import Services
from tracesieve.services.traces import list_traces

MAX_EXAMPLE_COUNT = 20


def list_recent_runs(services: Services, issue_id: str) -> list[TraceSummary]:
    return list_traces(services, TraceQuery(issue=issue_id, limit=MAX_FAILING_RUNS)).traces


def list_varied_examples(services: Services, issue_id: str, count: int) -> list[TraceSummary]:
    """Return up to `count` of the issue's recent runs that differ from each other."""
    return select_varied_examples(services, issue_id, list_recent_runs(services, issue_id), count)


def select_varied_examples(
    services: Services, issue_id: str, summaries: list[TraceSummary], count: int
) -> list[TraceSummary]:
    """Return up to `count` of the issue's `summaries`: the first, and then each time the one least like the others.

    A run is omitted if it has expired, or if listing it would reveal a judge's verdict during an audit.
    """
    candidates = [
        (summary, _extract_features(summary))
        for summary in blind_summaries(services, summaries)
        if not summary.expired and any(finding.issue == issue_id for finding in summary.findings)
    ]
    examples: list[TraceSummary] = []
    max_similarities = [0.0] * len(candidates)
    while candidates and len(examples) < count:
        index = max_similarities.index(min(max_similarities))
        example, features = candidates.pop(index)
        del max_similarities[index]
        examples.append(example)
        max_similarities = [
            max(similarity, len(features & other) / len(features | other))
            for similarity, (_, other) in zip(max_similarities, candidates, strict=True)
        ]
    return examples


def _extract_features(summary: TraceSummary) -> set[object]:
    words = re.findall(r"[^\W\d]+", (summary.title or summary.input or "").lower())
    return {
        ("version", summary.version),
        ("family", summary.family),
        ("topic", summary.topic),
        *(("tool", tool) for tool in summary.tools),
        *words,
    }
