"""Decodes and redacts requests. These functions run in a worker process, which has no store."""

import logging
import pickle
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tracesieve.collector.ingest.record_builder import RecordsByTrace, redact_batches
from tracesieve.collector.ingest.turn_assigner import has_agent_records
from tracesieve.collector.otlp import DecodedBatch, Encoding, Signal, decode_request
from tracesieve.collector.otlp.decoder import MIB, decompress_body
from tracesieve.collector.otlp.errors import RequestRejectedError, RetryableRequestError
from tracesieve.common.errors import OUT_OF_MEMORY_MESSAGE, StoreUnavailableError
from tracesieve.common.jobs import describe_failure
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig

logger = logging.getLogger(__name__)

MAX_DECODED_BYTES = 2 * MIB
MAX_REPORTED_REASON_COUNT = 5


class ExportRequest(NamedTuple):
    """An OTLP request as received. `compression` is the value of its `Content-Encoding` header."""

    signal: Signal
    body: bytes
    encoding: Encoding
    compression: str = ""


@dataclass(slots=True)
class IngestResult:
    """The number of accepted records in a request, and the number of rejected records for each reason.

    `warning` and `turn_times` are those of its `DecodedBatch`.
    """

    accepted: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    warning: str = ""
    turn_times: dict[str, dict[str, int]] = field(default_factory=dict)

    def format_message(self) -> str:
        """Return the partial success message for the client, or "" if there is nothing to report."""
        reasons = self.rejected.most_common(MAX_REPORTED_REASON_COUNT)
        return "; ".join(filter(None, [*(f"{count} rejected for {reason}" for reason, count in reasons), self.warning]))


class RedactedRequest(NamedTuple):
    result: IngestResult
    records_by_trace: RecordsByTrace


Outcome = RedactedRequest | RequestRejectedError | DecodedBatch
"""A `DecodedBatch` is not redacted yet, because `assign_turns` must first set its trace ids from the store."""


class Conversion(NamedTuple):
    """The result of `convert_requests`.

    Attributes:
        outcomes: One for each request, in order.
        known_values: The personal values that are now known in each trace, pickled for the other workers.
        replacement_counts: The number of replaced values of each entity type.
    """

    outcomes: list[Outcome]
    known_values: dict[str, bytes]
    replacement_counts: Counter[str]


def convert_requests(
    redactor: Redactor,
    requests: Sequence[ExportRequest | DecodedBatch],
    known_values: Mapping[str, bytes],
    key: bytes,
    limits: LimitsConfig,
) -> Conversion:
    """Convert requests to redacted records. Redacting them as a group costs much less than redacting each alone.

    Args:
        redactor: Redacts every value.
        requests: New requests, or batches whose turns have been assigned.
        known_values: The `Conversion.known_values` of other workers, so that they are not stored raw by this one.
        key: The secret key for record ids.
        limits: The ingest limits.
    """
    redactor.add_known_values({trace_id: pickle.loads(values) for trace_id, values in known_values.items()})
    outcomes: dict[int, Outcome] = {}
    batches: dict[int, DecodedBatch] = {}
    decoded_bytes = 0
    for index, request in enumerate(requests):
        if isinstance(request, DecodedBatch):
            batches[index] = request
            continue
        try:
            body = decompress_body(request.body, request.compression, limits)
            batch = decode_request(request.signal, body, request.encoding, limits)
            (outcomes if has_agent_records(batch) else batches)[index] = batch
            decoded_bytes += len(body)
        except BaseException as error:
            outcomes[index] = convert_to_rejection(error)
        if decoded_bytes > MAX_DECODED_BYTES:  # Small compressed requests can be large once decoded.
            outcomes |= _redact_group(batches, redactor, key)
            batches, decoded_bytes = {}, 0
    outcomes |= _redact_group(batches, redactor, key)
    redacted_requests = [outcome for outcome in outcomes.values() if isinstance(outcome, RedactedRequest)]
    trace_ids = {trace_id for request in redacted_requests for trace_id in request.records_by_trace}
    return Conversion(
        [outcomes[index] for index in range(len(requests))],
        {trace_id: pickle.dumps(values) for trace_id, values in redactor.get_known_values(trace_ids).items()},
        redactor.take_counts(),
    )


def convert_to_rejection(error: BaseException) -> RequestRejectedError:
    """Return an error for the client. It has no traceback, whose frames would keep the raw request in memory."""
    if isinstance(error, RequestRejectedError):
        error.__context__ = None
        return error.with_traceback(None)
    if isinstance(error, MemoryError):
        return RetryableRequestError(OUT_OF_MEMORY_MESSAGE)
    if isinstance(error, StoreUnavailableError):
        return RetryableRequestError("the store is unavailable, so the request was not stored")
    logger.error("a request was rejected because redaction failed: %s", describe_failure(error))
    return RetryableRequestError("the request could not be redacted, so it was not stored")


def _redact_group(batches: dict[int, DecodedBatch], redactor: Redactor, key: bytes) -> dict[int, Outcome]:
    if not batches:
        return {}
    try:
        records_per_batch = redact_batches(list(batches.values()), redactor, key)
    except BaseException as error:  # A panic in a Rust extension is not an `Exception`.
        if len(batches) == 1:
            return dict.fromkeys(batches, convert_to_rejection(error))
        # Retry each request alone, so that only the one that caused the error is rejected.
        return {index: _redact_group({index: batch}, redactor, key)[index] for index, batch in batches.items()}
    return {
        index: RedactedRequest(
            IngestResult(len(batch.spans) + len(batch.logs), batch.rejected, batch.warning, batch.turn_times), records
        )
        for (index, batch), records in zip(batches.items(), records_per_batch, strict=True)
    }
