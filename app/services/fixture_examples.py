"""Picks the correct runs of each topic from which regression tests can be made."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import Field

from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.traces import list_traces


class ExampleQuery(TraceQuery):
    count: int = Field(3, ge=1, le=100)
    """The maximum number of runs for each topic."""


def find_topic_examples(services: Services, query: ExampleQuery) -> dict[str, list[str]]:
    """Return the ids of correct runs among those that match `query`, by topic, or by family where they have none."""
    summaries_by_topic = defaultdict(list)
    for summary in list_traces(services, query.model_copy(update={"flagged": False, "agent": True})).traces:
        summaries_by_topic[summary.topic or f"{summary.service}/{summary.family}"].append(summary)
    examples = {topic: select_correct_runs(summaries, query.count) for topic, summaries in summaries_by_topic.items()}
    return {topic: trace_ids for topic, trace_ids in examples.items() if trace_ids}


def select_correct_runs(summaries: Iterable[TraceSummary], count: int) -> list[str]:
    """Return the ids of up to `count` unflagged runs, preferring those that use different sets of tools."""
    ranked_ids = []
    run_counts: dict[frozenset[str], int] = defaultdict(int)
    for index, summary in enumerate(summaries):
        is_usable = summary.state == "complete" and summary.input and not summary.expired and not summary.error
        failed_kinds = {score.kind for score in summary.scores if score.verdict == "fail"}
        # A check that did not flag the run may have seen only a test that failed before it was fixed.
        if is_usable and not summary.flagged and failed_kinds <= {"check"}:
            tool_names = frozenset(summary.tools)
            # A run without a tool call gives nothing to assert.
            ranked_ids.append((not tool_names, bool(failed_kinds), run_counts[tool_names], index, summary.trace_id))
            run_counts[tool_names] += 1
    return [trace_id for *_, trace_id in sorted(ranked_ids)[:count]]
