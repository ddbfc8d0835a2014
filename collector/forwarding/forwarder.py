"""Forwards stored data to one destination. The store is the queue, so a backend outage does not affect ingestion."""

import logging
from collections.abc import Generator, Iterator

from cachetools import LRUCache

from tracesieve.collector.forwarding.evaluations import (
    build_evaluation_log,
    build_evaluation_span,
    compute_score_id,
)
from tracesieve.collector.forwarding.holdback import Holdback
from tracesieve.collector.forwarding.outbound_queue import (
    SKIPPED_RECORDS_COUNTER,
    OutboundQueue,
    OutboundRequest,
    build_requests,
)
from tracesieve.collector.forwarding.record_page import RecordPage
from tracesieve.collector.forwarding.senders import BackendUnavailableError, Sender
from tracesieve.collector.otlp.encoder import encode_record
from tracesieve.common.backoff import ExponentialBackoff
from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_MINUTE, NS_PER_SECOND
from tracesieve.schemas.config.forward import DestinationConfig
from tracesieve.schemas.config.ingest import SettlingConfig
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import Store
from tracesieve.store.change_feed import WorkerPartition
from tracesieve.store.queries.forwarding import (
    RecordRange,
    get_root_span_ids,
    read_scored_summaries,
)
from tracesieve.store.repositories.checkpoints import Checkpoint

logger = logging.getLogger(__name__)

MAX_RECORDS_PER_ITERATION = 2000
MAX_SUMMARIES_PER_ITERATION = 200
POLL_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 30.0
IDLE_CHECKPOINT_INTERVAL_NS = NS_PER_MINUTE
MAX_CACHED_SCORE_IDS = 200_000
# An agent may be silent for long in one tool call, and its root span, which names the user, arrives last.
ROOT_WAIT_TIMEOUTS = 20
# The delay doubles from one second, so a trace is skipped after about an hour.
MAX_READ_FAILURES = 13
# The earliest position that a checkpoint can store, because 0 means that there is no checkpoint.
_BACKFILL_START_NS = 1


class _Cursor:
    """A position that advances after the backend's response, so that delivery is at least once."""

    def __init__(self, checkpoint: Checkpoint, default_ns: int) -> None:
        self._checkpoint = checkpoint
        self.position_ns = self._checkpoint_ns = checkpoint.read_position_ns()
        self._has_unsaved_records = not self.position_ns
        if not self.position_ns:
            self.position_ns = default_ns
            self.save_position()

    def advance_to(self, position_ns: int, *, has_sent_records: bool) -> None:
        self.position_ns = position_ns
        self._has_unsaved_records |= has_sent_records

    def save_position(self) -> None:
        """Save the checkpoint. While nothing is sent, it is saved at most once per `IDLE_CHECKPOINT_INTERVAL_NS`."""
        advance_ns = self.position_ns - self._checkpoint_ns
        if advance_ns > (0 if self._has_unsaved_records else IDLE_CHECKPOINT_INTERVAL_NS):
            self._checkpoint.save_position(self.position_ns)
            self._checkpoint_ns, self._has_unsaved_records = self.position_ns, False


class Forwarder(Job):
    """The background job that sends new records and scores to one backend.

    Args:
        store: Provides the records and scores, and stores the checkpoints.
        destination: The backend's entry under `forward.to`.
        sender: The connection to the backend. The forwarder closes it.
        partition: The traces that this worker is responsible for.
        settling: Its timeout determines how long a trace without a root span is held back.
    """

    def __init__(
        self,
        store: Store,
        destination: DestinationConfig,
        sender: Sender,
        partition: WorkerPartition,
        settling: SettlingConfig,
    ) -> None:
        def open_cursor(feed: str, default_ns: int) -> _Cursor:
            return _Cursor(store.checkpoints.open_forwarding_checkpoint(destination.name, feed, partition), default_ns)

        self._store = store
        self._destination = destination
        self._sender = sender
        self._partition = partition
        start_ns = _BACKFILL_START_NS if destination.backfill else store.database.get_watermark_ns()
        self._record_cursor = open_cursor("records", start_ns)
        self._held_cursor = open_cursor("held", self._record_cursor.position_ns)
        self._score_cursor = None if destination.scores == "none" else open_cursor("scores", start_ns)
        timeout_ns = int(ROOT_WAIT_TIMEOUTS * settling.timeout_seconds * NS_PER_SECOND)
        self._holdback = Holdback(
            store, partition, timeout_ns, self._held_cursor.position_ns, self._record_cursor.position_ns
        )
        self._sent_score_ids: LRUCache[str, bool] = LRUCache(MAX_CACHED_SCORE_IDS)
        self._backoff = ExponentialBackoff(POLL_SECONDS, MAX_BACKOFF_SECONDS)
        self._is_failing = False
        self._has_released_backlog = False
        self._queue = OutboundQueue(destination.name, sender)
        self._page_requests: Iterator[OutboundRequest] = iter(())  # What remains of the current page.
        self._has_more_pages = False
        self._unscored_ids: list[str] = []  # Sent traces whose held-back scores are still to be sent.

    def run_iteration(self) -> float:
        """Send the next page of records or scores, and return the seconds until the next iteration."""
        accepted_count = self._queue.accepted_count
        try:
            self._send_page()
        except BackendUnavailableError as error:
            if self._queue.accepted_count > accepted_count:
                self._backoff.reset()  # A rate limit that lets requests through must not slow them further.
            return self._record_failure(error)
        if not self._queue.is_empty and self._queue.accepted_count == accepted_count:
            return self._record_failure(BackendUnavailableError("internal server error"))
        if self._is_failing:
            logger.info("forwarding to %s has resumed", self._destination.name)
        self._is_failing = False
        self._backoff.reset()
        return 0 if self._has_more_pages else POLL_SECONDS

    def close(self) -> None:
        self._sender.close()

    def _record_failure(self, error: BackendUnavailableError) -> float:
        """Log the start of an outage, and return the seconds until the next attempt."""
        if not self._is_failing:
            logger.warning("cannot forward to %s (%s); retrying with backoff", self._destination.name, error)
        self._is_failing = True
        return max(self._backoff.record_failure(), error.retry_after_seconds)

    def _send_page(self) -> None:
        """Resume the current page at its first unsent request, or start the next page."""
        self._queue.flush()
        if self._queue.has_capacity():
            if (request := next(self._page_requests, None)) is None:
                self._page_requests = self._iter_page_requests()
                request = next(self._page_requests, None)
            while request:
                self._queue.send(request)
                request = next(self._page_requests, None) if self._queue.has_capacity() else None
        self._queue.retry_deferred()
        if self._queue.is_empty:  # Deferred records exist only in memory, so a restart must read them again.
            for cursor in filter(None, (self._held_cursor, self._record_cursor, self._score_cursor)):
                cursor.save_position()

    def _iter_page_requests(self) -> Iterator[OutboundRequest]:
        # Scores are sent only when the records are up to date, so that a score never precedes its span.
        self._has_more_pages = (yield from self._iter_record_requests()) or (yield from self._iter_score_requests())

    def _iter_record_requests(self) -> Generator[OutboundRequest, None, bool]:
        """Yield the requests of one page of spans and log records, and return whether there are more."""
        holdback = self._holdback
        has_more = self._has_released_backlog or holdback.poll_feed()
        ranges = holdback.list_released_ranges(MAX_RECORDS_PER_ITERATION)
        self._has_released_backlog = sum(item.record_count for item in ranges) >= MAX_RECORDS_PER_ITERATION
        page = RecordPage(self._store, ranges, forwards_evaluation_logs=self._score_cursor is None)
        yield from page.iter_requests()
        finished_ranges = [item for item in ranges if self._is_finished(item, page.failures.get(item.trace_id))]
        for record_range in finished_ranges:
            holdback.remove_range(record_range)
        self._unscored_ids += [item.trace_id for item in ranges if item.trace_id not in holdback]
        yield from self._iter_held_score_requests()
        self._held_cursor.advance_to(holdback.get_held_since_ns(), has_sent_records=bool(ranges))
        self._record_cursor.advance_to(holdback.get_sent_until_ns(), has_sent_records=bool(ranges))
        return has_more or self._has_released_backlog

    def _is_finished(self, record_range: RecordRange, failure: str | None) -> bool:
        """Return whether the range was sent or must be skipped. Otherwise postpone it."""
        if failure is None:
            return True
        failure_count = self._holdback.postpone_trace(record_range.trace_id)
        is_skipped = failure_count >= MAX_READ_FAILURES
        if is_skipped:
            SKIPPED_RECORDS_COUNTER.labels(self._destination.name).inc(record_range.record_count)
        if is_skipped or failure_count == 1:
            message = "%s: the trace could not be read for forwarding to %s (%s); %s"
            outcome = "skipped" if is_skipped else "retrying with backoff"
            logger.error(message, record_range.trace_id, self._destination.name, failure, outcome)
        return is_skipped

    def _iter_held_score_requests(self) -> Iterator[OutboundRequest]:
        """Yield the requests for the scores that the score cursor passed while their trace was held back."""
        if self._score_cursor and self._unscored_ids:
            position_ns = self._score_cursor.position_ns
            summaries = self._store.runs.get_summaries(self._unscored_ids).values()
            yield from self._iter_evaluation_requests([item for item in summaries if item.scored_ns < position_ns])
        self._unscored_ids = []

    def _iter_score_requests(self) -> Generator[OutboundRequest, None, bool]:
        """Yield the requests for the new scores of one page of summaries, and return whether there are more."""
        if self._score_cursor is None:
            return False
        summaries, next_position_ns, has_more = read_scored_summaries(
            self._store,
            self._score_cursor.position_ns,
            self._holdback.cursor_ns,
            MAX_SUMMARIES_PER_ITERATION,
            self._partition,
        )
        yield from self._iter_evaluation_requests([item for item in summaries if item.trace_id not in self._holdback])
        self._score_cursor.advance_to(next_position_ns, has_sent_records=bool(summaries))
        return has_more

    def _iter_evaluation_requests(self, summaries: list[TraceSummary]) -> Iterator[OutboundRequest]:
        scores = self._find_unsent_scores(summaries)
        if self._destination.scores == "logs":
            yield from build_requests("logs", (encode_record(build_evaluation_log(*item)) for item in scores.values()))
        # Sending the logs above may have revealed that the backend does not support them.
        if self._destination.scores == "spans" or not self._queue.supports_logs:
            spans = (build_evaluation_span(*item) for item in scores.values())
            yield from build_requests("traces", map(encode_record, spans))
        self._sent_score_ids.update(dict.fromkeys(scores, True))

    def _find_unsent_scores(self, summaries: list[TraceSummary]) -> dict[str, tuple[TraceSummary, str, Score]]:
        """Return (summary, root span id, score) by score id."""
        if not summaries:
            return {}
        root_span_ids = get_root_span_ids(self._store, [summary.trace_id for summary in summaries])
        unsent_scores = {}
        for summary in summaries:
            if summary.trace_id not in root_span_ids:
                continue
            for score in summary.scores:
                score_id = compute_score_id(summary.trace_id, score)
                if score.verdict != "not_applicable" and score_id not in self._sent_score_ids:
                    unsent_scores[score_id] = (summary, root_span_ids[summary.trace_id], score)
        return unsent_scores
