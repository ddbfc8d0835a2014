"""What the completion detector knows about traces between polls: what has arrived, and how often they were read."""

from dataclasses import dataclass

from cachetools import LRUCache

from tracesieve.collector.evaluation.scoring_request import ScoringRequest
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.store.change_feed import Arrival

MIN_THROTTLED_SPANS = 200
MAX_THROTTLED_TRACES = 10_000
# A throttled trace is read at once if it has grown by this fraction, so such reads form a geometric series.
MIN_GROWTH_FRACTION = 0.5
INITIAL_THROTTLE_NS = 5 * NS_PER_SECOND
THROTTLE_MULTIPLIER = 4
# Caps the delay in proportion to the cost of a read: 9 seconds for 200 spans, and 15 minutes for 20,000.
MAX_THROTTLE_NS_PER_SPAN = 45_000_000


@dataclass(slots=True)
class PendingTrace:
    """A trace with records that its summary does not cover.

    Attributes:
        request: What those records require of scoring.
        needs_scoring: A trace without a root is summarized once, so that it appears in lists, and then again only when
            its root arrives or it times out. A run that is sent as log records has no root, so any of them may end it.
        unscanned_since_ns: The receive time of the oldest span that no critical check has seen, or 0.
        is_throttled: Whether the trace is due, but `ReadThrottle` delays it.
    """

    request: ScoringRequest
    last_received_ns: int = 0
    record_count: int = 0
    needs_scoring: bool = True
    unscanned_since_ns: int = 0
    is_throttled: bool = False

    def add_arrival(self, arrival: Arrival) -> None:
        """Past the watermark, commits can become visible out of order."""
        self.request.since_ns = min(self.request.since_ns, arrival.received_ns)
        self.last_received_ns = max(self.last_received_ns, arrival.received_ns)
        self.record_count += arrival.records
        self.needs_scoring |= arrival.has_root or arrival.has_logs or arrival.has_hints
        self.request.is_backfill |= arrival.is_backfill
        self.request.has_only_feedback &= arrival.has_only_feedback
        if arrival.spans:
            self.unscanned_since_ns = min(self.unscanned_since_ns or arrival.received_ns, arrival.received_ns)


@dataclass(slots=True)
class _ReadHistory:
    span_count: int
    read_ns: int
    delay_ns: int = 0
    new_span_count: int = 0


class ReadThrottle:
    """Limits how often a large trace that keeps growing is read whole, so that its total cost stays linear."""

    def __init__(self) -> None:
        self._histories: LRUCache[str, _ReadHistory] = LRUCache(MAX_THROTTLED_TRACES)

    def add_arrival(self, arrival: Arrival) -> None:
        if history := self._histories.get(arrival.trace_id):
            history.new_span_count += arrival.spans
            if arrival.has_root or arrival.is_backfill:
                history.delay_ns = 0

    def allows_read(self, trace_id: str, now_ns: int) -> bool:
        history = self._histories.get(trace_id)
        return (
            history is None
            or not 0 < history.new_span_count < MIN_GROWTH_FRACTION * history.span_count
            or now_ns - history.read_ns >= history.delay_ns
        )

    def record_read(self, trace_id: str, span_count: int, now_ns: int) -> None:
        """Note that the trace was read with `span_count` spans. Each read after little growth multiplies the delay."""
        if span_count < MIN_THROTTLED_SPANS:
            return
        history = self._histories.get(trace_id)
        if history and not history.new_span_count:
            return
        delay_ns = 0
        if history and history.new_span_count < MIN_GROWTH_FRACTION * history.span_count:
            max_delay_ns = MAX_THROTTLE_NS_PER_SPAN * span_count
            delay_ns = min(max_delay_ns, THROTTLE_MULTIPLIER * history.delay_ns or INITIAL_THROTTLE_NS)
        self._histories[trace_id] = _ReadHistory(span_count, now_ns, delay_ns)
