"""Schedules another attempt for runs whose scorers failed for a reason that may be temporary."""

import heapq
from collections.abc import Iterable

from tracesieve.collector.sampling import hash_to_unit_interval
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.summary import TraceSummary

INITIAL_DELAY_NS = 3 * NS_PER_SECOND
# The delays double, so the attempts cover about five days.
MAX_RETRIES = 17
MAX_SCHEDULED_TRACES = 200_000


class RetrySchedule:
    """The time of each run's next attempt. It is derived from summaries, so it can be rebuilt after a restart."""

    def __init__(self) -> None:
        self._due_times_ns: dict[str, int] = {}
        self._heap: list[tuple[int, str]] = []

    def update_traces(self, summaries: Iterable[TraceSummary]) -> None:
        """Schedule the runs that have a retryable error, and cancel the attempts of the others."""
        for summary in summaries:
            self._due_times_ns.pop(summary.trace_id, None)
            if _needs_retry(summary) and len(self._heap) < MAX_SCHEDULED_TRACES:
                retry_count = summary.scoring.retry_count
                # Jitter separates the runs that hang a check from those that only found it paused.
                jitter = 1 + hash_to_unit_interval(f"retry {retry_count}", summary.trace_id) / 2
                due_ns = summary.scored_ns + int(INITIAL_DELAY_NS * 2**retry_count * jitter)
                self._due_times_ns[summary.trace_id] = due_ns
                heapq.heappush(self._heap, (due_ns, summary.trace_id))

    def pop_due_trace_ids(self, now_ns: int, limit: int) -> list[str]:
        trace_ids: list[str] = []
        while self._heap and self._heap[0][0] <= now_ns and len(trace_ids) < limit:
            due_ns, trace_id = heapq.heappop(self._heap)
            if self._due_times_ns.get(trace_id) == due_ns:
                del self._due_times_ns[trace_id]
                trace_ids.append(trace_id)
        return trace_ids


def _needs_retry(summary: TraceSummary) -> bool:
    return summary.scoring.retry_count < MAX_RETRIES and any(
        score.verdict == "error" and score.is_retryable and not (score.kind == "judge" and summary.awaits_judge)
        for score in summary.scores
    )
