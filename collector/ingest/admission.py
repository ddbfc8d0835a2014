"""Admission control: under overload, requests get a retryable error instead of joining an unbounded queue."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tracesieve.collector.otlp.decoder import MIB, check_request_size
from tracesieve.collector.otlp.errors import RetryableRequestError
from tracesieve.common.errors import OUT_OF_MEMORY_MESSAGE
from tracesieve.schemas.config.ingest import LimitsConfig

# The memory that a request uses in addition to its body. It also bounds the number of in-flight requests.
REQUEST_OVERHEAD_BYTES = 64 * 1024


class Reservation:
    """One request's share of `limits.waiting_mb`."""

    def __init__(self, controller: "AdmissionController") -> None:
        self._controller = controller

    def resize(self, body_bytes: int) -> None:
        """Reserve memory for a body of `body_bytes`. See `AdmissionController.reserve_bytes` for the errors."""
        self._controller.reserve_bytes(self, body_bytes)


class AdmissionController:
    """Tracks the memory of each request from its first byte until its response."""

    def __init__(self, limits: LimitsConfig) -> None:
        self._limits = limits
        self._lock = threading.Lock()
        self._reserved_bytes: dict[Reservation, int] = {}  # Oldest request first.
        self._total_bytes = 0

    @property
    def is_busy(self) -> bool:
        """Whether any request is in flight."""
        return bool(self._reserved_bytes)

    @contextmanager
    def admit_request(self) -> Iterator[Reservation]:
        """Yield a reservation for an empty body, and release it on exit. Running out of memory is retryable."""
        reservation = Reservation(self)
        try:
            reservation.resize(0)
            yield reservation
        except MemoryError:
            raise RetryableRequestError(OUT_OF_MEMORY_MESSAGE) from None
        finally:
            with self._lock:
                self._total_bytes -= self._reserved_bytes.pop(reservation, 0)

    def reserve_bytes(self, reservation: Reservation, body_bytes: int) -> None:
        """Set the size of `reservation` to `body_bytes` plus the request overhead.

        Raises:
            RequestTooLargeError: `body_bytes` exceeds `limits.request_mb`.
            RetryableRequestError: The in-flight requests together would exceed `limits.waiting_mb`.
        """
        check_request_size(body_bytes, self._limits)
        request_bytes = body_bytes + REQUEST_OVERHEAD_BYTES
        with self._lock:
            total_bytes = self._total_bytes - self._reserved_bytes.get(reservation, 0) + request_bytes
            # The oldest request is always admitted. Otherwise large requests could block each other indefinitely.
            is_oldest = next(iter(self._reserved_bytes), reservation) is reservation
            if not is_oldest and total_bytes > self._limits.waiting_mb * MIB:
                raise RetryableRequestError(
                    f"in-flight requests would use {total_bytes} bytes, "
                    f"over limits.waiting_mb={self._limits.waiting_mb}"
                )
            self._reserved_bytes[reservation] = request_bytes
            self._total_bytes = total_bytes
