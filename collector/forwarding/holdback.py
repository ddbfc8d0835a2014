"""Holds each trace's records back until the trace has finished arriving, without delaying other traces.

A span that is still to come may identify a personal value in an earlier one, and what was forwarded cannot be recalled.
"""

from collections import deque
from dataclasses import dataclass, field

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.store import Store
from tracesieve.store.change_feed import Arrival, WorkerPartition, list_arrivals
from tracesieve.store.queries.forwarding import RecordRange, find_completions

MAX_ARRIVALS_PER_POLL = 2000
MAX_HELD_ARRIVALS = 500_000
# A trace that stays silent is looked up less and less often, down to once in this interval.
MAX_LOOKUP_INTERVAL_NS = 10 * NS_PER_SECOND
_IDLE_TIME_PER_LOOKUP_INTERVAL = 4


@dataclass(slots=True)
class _HeldTrace:
    """The unsent commits of one trace, oldest first.

    Attributes:
        released_ns: The commits up to this time may be sent.
        looked_up_ns: The watermark at the last lookup that released nothing.
        retry_ns: The time before which a trace that could not be read is not read again.
    """

    arrivals: deque[Arrival] = field(default_factory=deque)
    released_ns: int = 0
    looked_up_ns: int = 0
    failure_count: int = 0
    retry_ns: int = 0

    @property
    def is_released(self) -> bool:
        return self.arrivals[0].received_ns <= self.released_ns


class Holdback:
    """Follows the change feed, and releases a trace when its summary is complete or it has been idle for long.

    Args:
        store: Provides the change feed and the summaries.
        partition: The traces that this worker is responsible for.
        timeout_ns: The idle time after which a trace without a root span is released.
        held_since_ns: The saved value of `get_held_since_ns`, from which the feed is read again.
        sent_until_ns: The saved value of `get_sent_until_ns`, which identifies the traces that need no resending.

    Attributes:
        cursor_ns: The time before which the feed has been read.
    """

    def __init__(
        self, store: Store, partition: WorkerPartition, timeout_ns: int, held_since_ns: int, sent_until_ns: int
    ) -> None:
        self.cursor_ns = held_since_ns
        self._database = store.database
        self._partition = partition
        self._timeout_ns = timeout_ns
        self._initial_sent_until_ns = sent_until_ns
        self._traces: dict[str, _HeldTrace] = {}

    def __contains__(self, trace_id: str) -> bool:
        return trace_id in self._traces

    def get_held_since_ns(self) -> int:
        """Return the time before which every record has been sent."""
        return min((trace.arrivals[0].received_ns for trace in self._traces.values()), default=self.cursor_ns)

    def get_sent_until_ns(self) -> int:
        """Return a time such that every trace that was scored as complete before it has been sent."""
        times_ns = (max(trace.arrivals[0].received_ns, trace.looked_up_ns) for trace in self._traces.values())
        return max(self._initial_sent_until_ns, min([self.cursor_ns, *times_ns]))

    def poll_feed(self) -> bool:
        """Read new commits, release the traces that have finished, and return whether the feed has more."""
        watermark_ns = self._database.get_watermark_ns()
        is_full = sum(len(trace.arrivals) for trace in self._traces.values()) >= MAX_HELD_ARRIVALS
        has_more = not is_full and self._read_arrivals(watermark_ns)
        # While the cursor cannot advance, only the watermark can end a timeout.
        self._release_traces(watermark_ns, watermark_ns if is_full else self.cursor_ns)
        return has_more

    def list_released_ranges(self, max_record_count: int) -> list[RecordRange]:
        """Return about `max_record_count` released records. They stay held until `remove_range` is called."""
        now_ns = self._database.get_time_ns()
        ranges, record_count = [], 0
        for trace_id, trace in self._traces.items():
            if record_count >= max_record_count:
                break
            if not trace.is_released or trace.retry_ns > now_ns:
                continue
            # The range extends to the next commit, because scrubbing moves a record 1 ns forward.
            record_range = RecordRange(trace_id, trace.arrivals[0].received_ns, self.cursor_ns)
            for arrival in trace.arrivals:
                if arrival.received_ns > trace.released_ns or record_count >= max_record_count:
                    record_range.before_ns = arrival.received_ns
                    break
                record_range.record_count += arrival.spans
                record_count += arrival.spans
            ranges.append(record_range)
        return ranges

    def remove_range(self, record_range: RecordRange) -> None:
        """Forget records that were sent or skipped."""
        self._remove_arrivals(record_range.trace_id, record_range.before_ns)

    def postpone_trace(self, trace_id: str) -> int:
        """Delay a trace that could not be read, twice as long each time, and return its number of failures."""
        trace = self._traces[trace_id]
        trace.retry_ns = self._database.get_time_ns() + (NS_PER_SECOND << trace.failure_count)
        trace.failure_count += 1
        return trace.failure_count

    def _read_arrivals(self, watermark_ns: int) -> bool:
        page = list_arrivals(self._database, self.cursor_ns, MAX_ARRIVALS_PER_POLL, self._partition)
        arrivals = [arrival for arrival in page if arrival.received_ns < watermark_ns]
        for arrival in arrivals:
            if arrival.spans:
                self._traces.setdefault(arrival.trace_id, _HeldTrace()).arrivals.append(arrival)
        has_more = len(arrivals) >= MAX_ARRIVALS_PER_POLL
        self.cursor_ns = arrivals[-1].received_ns + 1 if has_more else max(self.cursor_ns, watermark_ns)
        return has_more

    def _release_traces(self, watermark_ns: int, now_ns: int) -> None:
        due_ids = []
        for trace_id, trace in self._traces.items():
            last_ns = trace.arrivals[-1].received_ns
            interval_ns = min(MAX_LOOKUP_INTERVAL_NS, (now_ns - last_ns) // _IDLE_TIME_PER_LOOKUP_INTERVAL)
            if not trace.is_released and watermark_ns - trace.looked_up_ns >= interval_ns:
                due_ids.append(trace_id)
        completions = find_completions(self._database, due_ids, self._initial_sent_until_ns)
        for trace_id in due_ids:
            trace = self._traces[trace_id]
            if now_ns - trace.arrivals[-1].received_ns >= self._timeout_ns:
                trace.released_ns = trace.arrivals[-1].received_ns
            if completion := completions.get(trace_id):
                trace.released_ns = max(trace.released_ns, completion.received_ns)
                self._remove_arrivals(trace_id, completion.earlier_received_ns + 1)
            if trace.arrivals and not trace.is_released:
                trace.looked_up_ns = watermark_ns

    def _remove_arrivals(self, trace_id: str, before_ns: int) -> None:
        arrivals = self._traces[trace_id].arrivals
        while arrivals and arrivals[0].received_ns < before_ns:
            arrivals.popleft()
        if not arrivals:
            del self._traces[trace_id]
