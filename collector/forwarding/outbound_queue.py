"""The requests that a backend has not yet accepted. Isolates the records that make it reject a request."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import prometheus_client

from tracesieve.collector.forwarding.senders import BackendUnavailableError, Sender, SendResult
from tracesieve.collector.otlp import Signal

logger = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 3 << 20  # The default limit of a gRPC server is 4 MiB.
MAX_CONSECUTIVE_SERVER_ERRORS = 4
MAX_DEFERRED_RECORDS = 2000
MAX_DEFERRED_BYTES = 32 << 20
# A server error alone does not distinguish a bad record from an outage. A record is skipped after this many failures
# on its own, each with an accepted request since the previous failure.
MAX_ISOLATED_FAILURES = 2

SKIPPED_RECORDS_COUNTER = prometheus_client.Counter(
    "tracesieve_forward_skipped_records", "Records that could not be forwarded.", ["destination"], registry=None
)


@dataclass(frozen=True, slots=True)
class OutboundRequest:
    """Encoded records of one signal.

    Attributes:
        accepted_count_at_failure: The backend's count of accepted requests when these records last got a server error.
        isolated_failure_count: The server errors so far that count toward `MAX_ISOLATED_FAILURES`.
    """

    signal: Signal
    records: list[bytes]
    accepted_count_at_failure: int | None = None
    isolated_failure_count: int = 0

    def bisect(self) -> list["OutboundRequest"]:
        middle_index = len(self.records) // 2
        return [replace(self, records=self.records[:middle_index]), replace(self, records=self.records[middle_index:])]


def build_requests(signal: Signal, encoded_records: Iterable[bytes]) -> Iterator[OutboundRequest]:
    """Lazily group `encoded_records` into requests of up to `MAX_REQUEST_BYTES`."""
    batch: list[bytes] = []
    batch_bytes = 0
    for encoded_record in encoded_records:
        if batch and batch_bytes + len(encoded_record) > MAX_REQUEST_BYTES:
            yield OutboundRequest(signal, batch)
            batch, batch_bytes = [], 0
        batch.append(encoded_record)
        batch_bytes += len(encoded_record)
    if batch:
        yield OutboundRequest(signal, batch)


class OutboundQueue:
    """Sends requests to one backend. After `BackendUnavailableError`, `flush` resumes at the refused request.

    Args:
        destination_name: Names the backend in logs and metrics.
        sender: The connection to the backend.
    """

    def __init__(self, destination_name: str, sender: Sender) -> None:
        self.supports_logs = True
        self._destination_name = destination_name
        self._sender = sender
        self._skipped_counter = SKIPPED_RECORDS_COUNTER.labels(destination_name)
        self._pending: deque[OutboundRequest] = deque()
        self._deferred: list[OutboundRequest] = []  # Single records that got a server error.
        self._accepted_counts: Counter[Signal] = Counter()

    @property
    def is_empty(self) -> bool:
        return not (self._pending or self._deferred)

    @property
    def accepted_count(self) -> int:
        return self._accepted_counts.total()

    def send(self, request: OutboundRequest) -> None:
        """Queue `request` and flush the queue."""
        self._pending.append(request)
        self.flush()

    def flush(self) -> None:
        """Send until every record is accepted, skipped or deferred, or raise `BackendUnavailableError`."""
        server_error_count = 0
        while self._pending:
            result = self._send_first_request()
            server_error_count = server_error_count + 1 if result is SendResult.SERVER_ERROR else 0
            if server_error_count == MAX_CONSECUTIVE_SERVER_ERRORS:
                raise BackendUnavailableError("repeated internal server errors")

    def retry_deferred(self) -> None:
        """Send each deferred record again."""
        self._pending.extend(self._deferred)
        self._deferred.clear()
        self.flush()

    def has_capacity(self) -> bool:
        """Whether few enough records are deferred to read further ones."""
        deferred_bytes = sum(len(request.records[0]) for request in self._deferred)
        return len(self._deferred) < MAX_DEFERRED_RECORDS and deferred_bytes < MAX_DEFERRED_BYTES

    def _send_first_request(self) -> SendResult:
        """The request is removed only once nothing can raise, so that a refusal leaves it first in the queue."""
        request = self._pending[0]
        if request.signal == "logs" and not self.supports_logs:
            self._pending.popleft()
            return SendResult.UNSUPPORTED_SIGNAL
        result, rejected_count = self._sender.send(request.signal, b"".join(request.records))
        if result is SendResult.UNSUPPORTED_SIGNAL:
            self._disable_logs(request.signal)
        elif result is SendResult.INVALID and not self.accepted_count and self._probe_backend() is SendResult.INVALID:
            raise BackendUnavailableError("the backend rejects even an empty request, so the URL may be wrong")
        self._pending.popleft()
        if result is SendResult.ACCEPTED:
            self._accepted_counts[request.signal] += 1
            self._skip_records(rejected_count, "in a partial success")  # OTLP forbids retrying them.
        elif result is SendResult.SERVER_ERROR:
            self._handle_server_error(request)
        elif result is SendResult.INVALID and len(request.records) > 1:
            self._pending.extendleft(reversed(request.bisect()))
        elif result is SendResult.INVALID:
            self._skip_records(1, "as invalid")
        return result

    def _handle_server_error(self, request: OutboundRequest) -> None:
        accepted_count = self._accepted_counts[request.signal]
        is_backend_healthy = request.accepted_count_at_failure not in (None, accepted_count)
        request = replace(request, accepted_count_at_failure=accepted_count)
        if len(request.records) > 1:
            self._pending.extend(request.bisect())  # Breadth first, so that the valid half is soon accepted.
        elif (failure_count := request.isolated_failure_count + is_backend_healthy) < MAX_ISOLATED_FAILURES:
            self._deferred.append(replace(request, isolated_failure_count=failure_count))
        else:
            self._skip_records(1, "with repeated server errors while it accepted others")

    def _disable_logs(self, signal: Signal) -> None:
        # If traces are unsupported too, the URL is wrong or points to a proxy without an upstream.
        if signal == "traces" or self._probe_backend() is SendResult.UNSUPPORTED_SIGNAL:
            raise BackendUnavailableError("there is no OTLP endpoint at this address")
        logger.info("%s does not accept logs; skipping logs and sending scores as spans", self._destination_name)
        self.supports_logs = False

    def _probe_backend(self) -> SendResult:
        return self._sender.send("traces", b"").result

    def _skip_records(self, record_count: int, cause: str) -> None:
        if record_count > 0:
            logger.warning("%s rejected %d of its records %s; skipped", self._destination_name, record_count, cause)
            self._skipped_counter.inc(record_count)
