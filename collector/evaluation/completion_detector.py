"""Detects when a trace has finished arriving, and has it scored.

The detector reads the store's change feed from a checkpoint, so it resumes after a restart without missing a trace.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tracesieve.collector.evaluation.pending_traces import PendingTrace, ReadThrottle
from tracesieve.collector.evaluation.retry_schedule import MAX_SCHEDULED_TRACES, RetrySchedule
from tracesieve.collector.evaluation.scoring_request import ScoringRequest
from tracesieve.collector.evaluation.trace_scorer import TraceScorer
from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.jobs import Job
from tracesieve.common.time_units import NS_PER_DAY, NS_PER_SECOND
from tracesieve.schemas.config.ingest import SettlingConfig
from tracesieve.store import Store
from tracesieve.store.change_feed import ALL_TRACES, Arrival, WorkerPartition, list_arrivals
from tracesieve.store.queries.scoring import list_errored_runs

# Each iteration costs several queries, so the poll interval is `settling.quiet_seconds`, clamped to this range.
MIN_POLL_SECONDS = 0.2
MAX_POLL_SECONDS = 1.5
# Ends an iteration early, so that a backlog delays neither a checkpoint nor a shutdown.
MAX_ITERATION_SECONDS = 3.0
MIN_CHECKPOINT_ADVANCE_NS = 3 * NS_PER_SECOND
MAX_PENDING_TRACES = 100_000
MAX_ARRIVALS_PER_POLL = 20_000
MAX_TRACES_PER_BATCH = 1000
MAX_RECORDS_PER_BATCH = 20_000
# A trace that keeps receiving records is scored anyway when its age reaches this multiple of the timeout.
MAX_AGE_IN_TIMEOUTS = 20
# Most traces are scored within this time. The critical must-not checks scan those that have been pending for longer.
SCAN_DELAY_NS = 2 * NS_PER_SECOND
MAX_RETRIES_PER_ITERATION = 200
RETRY_LOOKBACK_NS = 7 * NS_PER_DAY


class CompletionDetector(Job):
    """The background job that passes completed and timed-out traces to the scorer.

    Args:
        store: Provides the change feed and stores the checkpoint.
        trace_scorer: Scores each batch of traces. A config reload replaces the attribute of the same name.
        config: The quiet period and the timeout.
        partition: The traces that this worker is responsible for.
    """

    def __init__(
        self,
        store: Store,
        trace_scorer: TraceScorer,
        config: SettlingConfig,
        partition: WorkerPartition = ALL_TRACES,
    ) -> None:
        self._store = store
        self._database = store.database
        self.trace_scorer = trace_scorer
        self._partition = partition
        self._quiet_ns = int(config.quiet_seconds * NS_PER_SECOND)
        self._timeout_ns = int(config.timeout_seconds * NS_PER_SECOND)
        self._poll_seconds = min(max(config.quiet_seconds, MIN_POLL_SECONDS), MAX_POLL_SECONDS)
        self._pending_traces: dict[str, PendingTrace] = {}
        self._throttle = ReadThrottle()
        self._retry_schedule = RetrySchedule()
        self._has_loaded_retries = False
        self._checkpoint = store.checkpoints.open_scoring_checkpoint(partition)
        self._checkpoint_ns = self._cursor_ns = self._checkpoint.read_position_ns()
        self._last_arrival_ns = 0
        self._early_arrivals: set[tuple[str, int]] = set()  # Added to the pending traces, but still past the cursor.
        self._is_behind = False
        self._polled_revision: int | None = None

    def get_lag_seconds(self) -> float:
        """Return the time since the last record of the oldest trace that needs scoring, or 0 if there is none."""
        # Copy the values, because this runs on another thread than `run_iteration`.
        traces = list(self._pending_traces.values())
        timestamps_ns = [trace.last_received_ns for trace in traces if trace.needs_scoring and not trace.is_throttled]
        if self._is_behind and self._cursor_ns:
            timestamps_ns.append(self._cursor_ns)
        return (self._database.get_time_ns() - min(timestamps_ns)) / NS_PER_SECOND if timestamps_ns else 0

    def run_iteration(self) -> float:
        """Read new arrivals, score the traces that are due, and return the seconds until the next poll."""
        self._is_behind = True  # Remains set if the poll raises.
        is_caught_up = self._poll_arrivals()
        self._is_behind = not is_caught_up
        # At `MAX_PENDING_TRACES` the cursor stops advancing, so timeouts must be measured by the store's clock.
        is_full = len(self._pending_traces) >= MAX_PENDING_TRACES
        now_ns = self._database.get_time_ns() if is_full else self._cursor_ns
        deadline = time.monotonic() + MAX_ITERATION_SECONDS
        for requests in self._iter_due_batches(now_ns):
            self._score_batch(requests)
            if time.monotonic() > deadline:
                is_caught_up = False
                break
        if not self._is_behind:
            self._scan_for_violations()
        if is_caught_up:
            self._retry_errors()
        self._save_checkpoint(MIN_CHECKPOINT_ADVANCE_NS)
        return self._poll_seconds if is_caught_up else 0

    def close(self) -> None:
        """Save the checkpoint, so that the next start does not read recent traces again."""
        with suppress(StoreUnavailableError):  # They are then read again, as after a crash.
            self._save_checkpoint(min_advance_ns=1)

    def _poll_arrivals(self) -> bool:
        """Add new arrivals to the pending traces. Return False if there are more to read immediately."""
        if len(self._pending_traces) >= MAX_PENDING_TRACES:
            return True
        watermark_ns = self._database.get_watermark_ns()
        revision = self._database.get_revision("records")
        if revision is not None and revision == self._polled_revision:  # Nothing was written since the last poll.
            self._cursor_ns = max(self._cursor_ns, watermark_ns)
            return True

        arrivals = list_arrivals(self._database, self._cursor_ns, MAX_ARRIVALS_PER_POLL, self._partition)
        # A shared store's watermark lags by seconds, which a violation must not wait for. Completion still does.
        reads_ahead = bool(self.trace_scorer.violation_scanner.check_names)
        for arrival in arrivals:
            key = arrival.trace_id, arrival.received_ns
            if (reads_ahead or arrival.received_ns < watermark_ns) and key not in self._early_arrivals:
                self._early_arrivals.add(key)
                self._add_arrival(arrival)

        is_fully_consumed = not arrivals or arrivals[-1].received_ns < watermark_ns
        has_more = is_fully_consumed and len(arrivals) >= MAX_ARRIVALS_PER_POLL
        self._cursor_ns = arrivals[-1].received_ns + 1 if has_more else max(self._cursor_ns, watermark_ns)
        self._early_arrivals = {key for key in self._early_arrivals if key[1] >= self._cursor_ns}
        self._polled_revision = revision if is_fully_consumed and not has_more else None
        return not has_more

    def _add_arrival(self, arrival: Arrival) -> None:
        if arrival.trace_id not in self._pending_traces:
            request = ScoringRequest(arrival.received_ns, has_only_feedback=True)
            self._pending_traces[arrival.trace_id] = PendingTrace(request)
        self._pending_traces[arrival.trace_id].add_arrival(arrival)
        self._throttle.add_arrival(arrival)
        self._last_arrival_ns = max(self._last_arrival_ns, arrival.received_ns)

    def _iter_due_batches(self, now_ns: int) -> Iterator[dict[str, ScoringRequest]]:
        requests: dict[str, ScoringRequest] = {}
        record_count = 0
        for trace_id, trace in list(self._pending_traces.items()):
            idle_ns = now_ns - trace.last_received_ns
            age_ns = now_ns - trace.request.since_ns
            timed_out = idle_ns >= self._timeout_ns or age_ns >= MAX_AGE_IN_TIMEOUTS * self._timeout_ns
            is_due = timed_out or (trace.needs_scoring and idle_ns >= self._quiet_ns)
            trace.is_throttled = is_due and not self._throttle.allows_read(trace_id, now_ns)
            if is_due and not trace.is_throttled:
                trace.request.is_final = timed_out
                requests[trace_id] = trace.request
                record_count += trace.record_count
                if len(requests) >= MAX_TRACES_PER_BATCH or record_count >= MAX_RECORDS_PER_BATCH:
                    yield requests
                    requests, record_count = {}, 0
        if requests:
            yield requests

    def _score_batch(self, requests: dict[str, ScoringRequest]) -> None:
        summaries = self.trace_scorer.score_traces(requests)
        self._retry_schedule.update_traces(summaries)
        open_trace_ids = {summary.trace_id for summary in summaries if summary.state == "open"}
        for summary in summaries:
            self._throttle.record_read(summary.trace_id, summary.span_count, self._cursor_ns)
        for trace_id, request in requests.items():
            if trace_id in open_trace_ids and trace_id in self._pending_traces:
                self._pending_traces[trace_id].needs_scoring = False
            elif not request.is_provisional:
                self._pending_traces.pop(trace_id, None)

    def _scan_for_violations(self) -> None:
        """Score, without waiting for its end, each trace in which a critical must-not check fails."""
        scanner = self.trace_scorer.violation_scanner
        if not self._pending_traces or not scanner.check_names:
            return
        before_ns = self._database.get_time_ns() - SCAN_DELAY_NS
        due_times_ns = sorted(
            (trace.unscanned_since_ns, trace_id)
            for trace_id, trace in self._pending_traces.items()
            if trace.unscanned_since_ns
            and (trace.request.since_ns <= before_ns or not self._throttle.allows_read(trace_id, self._cursor_ns))
        )[:MAX_TRACES_PER_BATCH]
        fragments = {
            trace_id: since_ns
            for since_ns, trace_id in due_times_ns
            if not self._throttle.allows_read(trace_id, self._cursor_ns)
        }
        trace_ids = [trace_id for _, trace_id in due_times_ns if trace_id not in fragments]
        # A fragment lacks its context, so only the whole trace can confirm a violation.
        trace_ids += [result.trace_id for result in scanner.scan_fragments(fragments) if result.has_new_violation]
        requests = {}
        for result in scanner.scan_traces(trace_ids):
            if result.has_new_violation:
                requests[result.trace_id] = replace(self._pending_traces[result.trace_id].request, is_provisional=True)
            else:
                self._throttle.record_read(result.trace_id, result.span_count, self._cursor_ns)
        if requests:
            self._score_batch(requests)
        for _, trace_id in due_times_ns:
            if trace := self._pending_traces.get(trace_id):
                trace.unscanned_since_ns = 0

    def _retry_errors(self) -> None:
        now_ns = self._database.get_time_ns()
        if not self._has_loaded_retries:
            since_ns = max(0, now_ns - RETRY_LOOKBACK_NS)
            summaries = list_errored_runs(self._store, since_ns, MAX_SCHEDULED_TRACES, self._partition)
            self._retry_schedule.update_traces(summaries)
        self._has_loaded_retries = False  # If scoring raises, the popped traces are loaded again.
        trace_ids = self._retry_schedule.pop_due_trace_ids(now_ns, MAX_RETRIES_PER_ITERATION)
        # A pending trace is scheduled again when it is scored.
        if due_ids := [trace_id for trace_id in trace_ids if trace_id not in self._pending_traces]:
            self._score_batch({trace_id: ScoringRequest(now_ns, is_retry=True) for trace_id in due_ids})
        self._has_loaded_retries = True

    def _save_checkpoint(self, min_advance_ns: int) -> None:
        """Save the time before which every received record has been scored, if it advanced by `min_advance_ns`."""
        position_ns = min([self._cursor_ns, *(trace.request.since_ns for trace in self._pending_traces.values())])
        # An idle server must not keep writing checkpoints.
        has_new_arrivals = self._last_arrival_ns != 0 and self._last_arrival_ns >= self._checkpoint_ns
        if has_new_arrivals and position_ns - self._checkpoint_ns >= min_advance_ns:
            self._checkpoint.save_position(position_ns)
            self._checkpoint_ns = position_ns
