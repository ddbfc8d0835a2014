"""Decides which worker gets which request, so that a large request does not delay the small ones."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

from tracesieve.collector.ingest.request_converter import ExportRequest
from tracesieve.collector.otlp.errors import RetryableRequestError

ResultT = TypeVar("ResultT")
IngestLoad = Literal["idle", "busy", "backlogged"]
"""Whether no request is being processed, some are, or a backlog also waits in the queue."""

# A backlog lasts from this length until the queue is empty. One waiting request is normal at half load.
MIN_BACKLOG_LENGTH = 2
# An exporter times out after 10 seconds, so a request that has been queued this long is better retried than started.
MAX_QUEUE_SECONDS = 4.0
# Also bounds a group, because each of its requests waits for all of them.
MAX_SMALL_REQUEST_BYTES = 256 * 1024
ASSUMED_COMPRESSION_RATIO = 8
# Each worker has its own caches, so the first idle worker is preferred.
PRIMARY_DELAY_STEP_SECONDS = 0.005
SPARE_DELAY_SECONDS = 0.05
SMALL_SPARE_DELAY_SECONDS = 0.2
# During a backlog every core is assumed to be busy, and a spare waits longer because it adds no capacity.
BACKLOG_EXTRA_DELAY_SECONDS = 0.35
SPARE_WORKER_COUNT = 2


class WorkerPolicy(NamedTuple):
    """A worker takes a request of up to `max_bytes` once it has been queued for `delay_seconds`."""

    delay_seconds: float
    is_spare: bool = False
    max_bytes: float = math.inf


def build_worker_policies(worker_count: int) -> list[WorkerPolicy]:
    """Return the policy of each worker. The last two are spares, and the very last takes only small requests."""
    primary_count = max(1, worker_count - SPARE_WORKER_COUNT)
    policies = [WorkerPolicy(index * PRIMARY_DELAY_STEP_SECONDS) for index in range(primary_count)]
    policies += [
        WorkerPolicy(SPARE_DELAY_SECONDS, is_spare=True),
        WorkerPolicy(SMALL_SPARE_DELAY_SECONDS, is_spare=True, max_bytes=MAX_SMALL_REQUEST_BYTES),
    ]
    return policies[:worker_count]


@dataclass(slots=True, eq=False)
class QueuedRequest(Generic[ResultT]):
    request: ExportRequest
    size_bytes: int
    future: Future[ResultT] = field(default_factory=Future)
    queued_at: float = field(default_factory=time.monotonic)


class RequestQueue(Generic[ResultT]):
    """The requests that wait for a worker. Thread-safe.

    Args:
        report_load: Called when a group starts and when it is done.
    """

    def __init__(self, report_load: Callable[[IngestLoad], None]) -> None:
        self._report_load = report_load
        self._condition = threading.Condition()
        self._entries: list[QueuedRequest[ResultT]] = []
        self._active_group_count = 0
        self._is_closed = self._is_backlogged = False

    def submit_request(self, request: ExportRequest) -> Future[ResultT]:
        is_compressed = request.compression not in ("", "identity")
        entry = QueuedRequest[ResultT](request, len(request.body) * (ASSUMED_COMPRESSION_RATIO if is_compressed else 1))
        with self._condition:
            # A waiting worker has already timed its wait by the oldest request that it accepts.
            if not self._entries or self._entries[-1].size_bytes > MAX_SMALL_REQUEST_BYTES:
                self._condition.notify_all()
            self._entries.append(entry)
            self._is_backlogged |= len(self._entries) >= MIN_BACKLOG_LENGTH
        return entry.future

    @contextmanager
    def take_group(self, policy: WorkerPolicy) -> Iterator[list[QueuedRequest[ResultT]] | None]:
        """Wait for requests that `policy` accepts, and yield those to process. Yields None once the queue is closed."""
        with self._condition:
            group = self._wait_for_group(policy)
            self._update_load(1)
        try:
            yield list(filter(_start_request, group)) if group else None
        finally:
            with self._condition:
                self._update_load(-1)

    def close(self) -> None:
        """Make `take_group` yield None as soon as no request is left."""
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def _update_load(self, group_count_change: int) -> None:
        self._active_group_count += group_count_change
        self._is_backlogged &= bool(self._entries)
        if self._is_backlogged:
            self._report_load("backlogged")
        else:
            self._report_load("busy" if self._active_group_count or self._entries else "idle")

    def _wait_for_group(self, policy: WorkerPolicy) -> list[QueuedRequest[ResultT]]:
        while True:
            oldest = next((entry for entry in self._entries if entry.size_bytes <= policy.max_bytes), None)
            if oldest is None:
                if self._is_closed:
                    return []
                self._condition.wait()
            elif (remaining_seconds := oldest.queued_at + self._get_delay_seconds(policy) - time.monotonic()) > 0:
                self._condition.wait(remaining_seconds)
            else:
                return self._remove_group(oldest)

    def _get_delay_seconds(self, policy: WorkerPolicy) -> float:
        return policy.delay_seconds + BACKLOG_EXTRA_DELAY_SECONDS * (policy.is_spare and self._is_backlogged)

    def _remove_group(self, oldest: QueuedRequest[ResultT]) -> list[QueuedRequest[ResultT]]:
        group, remaining_entries = [oldest], []
        free_bytes = MAX_SMALL_REQUEST_BYTES - oldest.size_bytes
        for entry in self._entries:
            if entry is oldest:
                continue
            if entry.size_bytes <= free_bytes:
                free_bytes -= entry.size_bytes
                group.append(entry)
            else:
                remaining_entries.append(entry)
        self._entries = remaining_entries
        return group


def _start_request(entry: QueuedRequest[ResultT]) -> bool:
    """Return False if the client has disconnected, or if the request has waited too long and is rejected."""
    if not entry.future.set_running_or_notify_cancel():
        return False
    if (queue_seconds := time.monotonic() - entry.queued_at) > MAX_QUEUE_SECONDS:
        message = f"the request was queued for {queue_seconds:.1f} s, over the maximum of {MAX_QUEUE_SECONDS} s"
        entry.future.set_exception(RetryableRequestError(message))
        return False
    return True
