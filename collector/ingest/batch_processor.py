"""Passes queued requests to the worker processes, and submits the records that they return for commit."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import islice
from typing import NamedTuple

from tracesieve.collector.ingest.dedup_cache import DedupCache
from tracesieve.collector.ingest.group_commit import GroupCommitter
from tracesieve.collector.ingest.record_builder import RecordsByTrace
from tracesieve.collector.ingest.request_converter import (
    ExportRequest,
    IngestResult,
    Outcome,
    RedactedRequest,
    convert_requests,
    convert_to_rejection,
)
from tracesieve.collector.ingest.request_queue import QueuedRequest, RequestQueue, WorkerPolicy, build_worker_policies
from tracesieve.collector.ingest.turn_assigner import assign_turns
from tracesieve.collector.otlp import DecodedBatch
from tracesieve.collector.otlp.errors import RequestRejectedError
from tracesieve.common.worker_process import Worker
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.store.repositories.agent_turns import AgentTurnRepository

# For older traces, a value that another worker identified is removed by scrubbing instead.
MAX_UNSHARED_TRACE_COUNT = 2000
CLOSE_TIMEOUT_SECONDS = 5.0


class ProcessedRequest(NamedTuple):
    """A redacted request. `commit_future` completes when its records are on disk, and is None if there are none."""

    result: IngestResult
    records_by_trace: RecordsByTrace
    commit_future: Future[None] | None


class BatchProcessor:
    """Has requests decoded and redacted, deduplicates their records, and submits them. It has a thread per worker.

    Args:
        redactor: Receives the replacement counts of the workers.
        workers: Each has an equal redactor as its context.
        key: The secret key for record ids.
        limits: The ingest limits.
        dedup_cache: Filters the redacted records.
        committer: Receives the records that remain.
        agent_turns: Stores the turns of coding agents.
    """

    def __init__(
        self,
        redactor: Redactor,
        workers: Sequence[Worker[Redactor]],
        key: bytes,
        limits: LimitsConfig,
        dedup_cache: DedupCache,
        committer: GroupCommitter,
        agent_turns: AgentTurnRepository,
    ) -> None:
        self._redactor = redactor
        self._key = key
        self._limits = limits
        self._dedup_cache = dedup_cache
        self._committer = committer
        self._agent_turns = agent_turns
        self._turn_lock = threading.Lock()
        self._values_lock = threading.Lock()
        self._unshared_values: dict[Worker[Redactor], dict[str, bytes]] = {worker: {} for worker in workers}
        self._queue = RequestQueue[ProcessedRequest](committer.set_load)
        self._threads = [
            threading.Thread(target=self._serve_worker, args=arguments, name="ingest", daemon=True)
            for arguments in zip(workers, build_worker_policies(len(workers)), strict=True)
        ]
        for thread in self._threads:
            thread.start()

    def submit_request(self, request: ExportRequest) -> Future[ProcessedRequest]:
        """Queue a request. The returned future fails only with a `RequestRejectedError`."""
        return self._queue.submit_request(request)

    def close(self) -> None:
        """Process the queued requests and stop the threads, waiting at most `CLOSE_TIMEOUT_SECONDS` in all."""
        self._queue.close()
        deadline = time.monotonic() + CLOSE_TIMEOUT_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _serve_worker(self, worker: Worker[Redactor], policy: WorkerPolicy) -> None:
        while self._process_next_group(worker, policy):
            pass

    def _process_next_group(self, worker: Worker[Redactor], policy: WorkerPolicy) -> bool:
        with self._queue.take_group(policy) as group:
            try:
                self._process_group(worker, group or [])
            except BaseException as error:
                rejection = convert_to_rejection(error)
                for entry in group or []:
                    if not entry.future.done():
                        entry.future.set_exception(rejection)
        return group is not None

    def _process_group(self, worker: Worker[Redactor], group: list[QueuedRequest[ProcessedRequest]]) -> None:
        pending: dict[Future[ProcessedRequest], ExportRequest | DecodedBatch]
        pending = {entry.future: entry.request for entry in group}
        while pending:
            outcomes = dict(zip(pending, self._convert_requests(worker, list(pending.values())), strict=True))
            pending = {}
            for future, outcome in outcomes.items():
                if isinstance(outcome, RequestRejectedError):
                    future.set_exception(outcome)
                elif isinstance(outcome, RedactedRequest):
                    future.set_result(self._submit_new_records(outcome))
                else:
                    with self._turn_lock:
                        assign_turns(outcome, self._agent_turns, self._key)
                    pending[future] = outcome

    def _convert_requests(
        self, worker: Worker[Redactor], requests: list[ExportRequest | DecodedBatch]
    ) -> list[Outcome]:
        with self._values_lock:
            known_values, self._unshared_values[worker] = self._unshared_values[worker], {}
        conversion = worker.call(convert_requests, requests, known_values, self._key, self._limits)
        self._redactor.add_counts(conversion.replacement_counts)
        with self._values_lock:
            for other_worker, values in self._unshared_values.items():
                if other_worker is not worker:
                    values |= conversion.known_values
                    for trace_id in list(islice(values, max(0, len(values) - MAX_UNSHARED_TRACE_COUNT))):
                        del values[trace_id]
        return conversion.outcomes

    def _submit_new_records(self, request: RedactedRequest) -> ProcessedRequest:
        result = request.result
        new_records_by_trace = {}
        for trace_id, records in request.records_by_trace.items():
            new_records_by_trace[trace_id], excess_count = self._dedup_cache.filter_new_records(trace_id, records)
            if excess_count:
                reason = f"a trace of over {self._limits.spans_per_trace:,} spans and logs (limits.spans_per_trace)"
                result.accepted -= excess_count
                result.rejected[reason] += excess_count
        new_records = [record for records in new_records_by_trace.values() for record in records]
        commit_future = self._committer.submit_records(new_records) if new_records else None
        return ProcessedRequest(result, new_records_by_trace, commit_future)
