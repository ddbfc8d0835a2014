"""The entry point of ingestion for both transports."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence

from tracesieve.collector.ingest.admission import AdmissionController
from tracesieve.collector.ingest.batch_processor import BatchProcessor
from tracesieve.collector.ingest.dedup_cache import DedupCache
from tracesieve.collector.ingest.early_events import move_early_events
from tracesieve.collector.ingest.group_commit import GroupCommitter
from tracesieve.collector.ingest.request_converter import ExportRequest, IngestResult, convert_to_rejection
from tracesieve.collector.otlp import Encoding, Signal
from tracesieve.collector.otlp.errors import RequestRejectedError, RetryableRequestError
from tracesieve.common.worker_process import InlineWorker, Worker
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.store import Store

logger = logging.getLogger(__name__)


class IngestPipeline:
    """Decodes, redacts and stores OTLP requests.

    Args:
        store: Receives the redacted records.
        redactor: Redacts every value before it is stored.
        key: The pseudonym key, which also keys the ids of log records.
        limits: The ingest limits.
        workers: The processes that decode and redact, with an equal redactor. By default, a thread does.

    Attributes:
        admission: A receiver reserves memory here before it reads a request body.
        committer: The job that writes to the store. The owner of the pipeline must run it.
        outcome_counts: Counters by (signal, outcome). The outcomes "accepted" and "rejected" count records. Each
            `RequestRejectedError.reason` counts whole requests.
    """

    def __init__(
        self,
        store: Store,
        redactor: Redactor,
        key: bytes,
        limits: LimitsConfig,
        workers: Sequence[Worker[Redactor]] = (),
    ) -> None:
        self._store = store
        self.limits = limits
        self.admission = AdmissionController(limits)
        self.committer = GroupCommitter(store)
        self.dedup_cache = DedupCache(limits.spans_per_trace)
        self.outcome_counts: Counter[tuple[Signal, str]] = Counter()
        self._processor = BatchProcessor(
            redactor,
            workers or [InlineWorker(redactor)],
            key,
            limits,
            self.dedup_cache,
            self.committer,
            store.agent_turns,
        )

    async def process_request(
        self, signal: Signal, body: bytes, encoding: Encoding, compression: str = ""
    ) -> IngestResult:
        """Ingest one request, and return when its records are redacted and on disk.

        Args:
            signal: Whether the request contains spans or log records.
            body: The body as received.
            encoding: The serialization format of the body.
            compression: The value of the `Content-Encoding` header.

        Raises:
            RequestRejectedError: The request was not stored. No other exception type is raised.
        """
        future = self._processor.submit_request(ExportRequest(signal, body, encoding, compression))
        result, records_by_trace, commit_future = await asyncio.wrap_future(future)
        if commit_future:
            await asyncio.wrap_future(commit_future)
        for trace_id, records in records_by_trace.items():
            self.dedup_cache.mark_committed(trace_id, records)
        if result.turn_times:
            try:
                for trace_id in await asyncio.to_thread(move_early_events, self._store, result.turn_times):
                    self.dedup_cache.evict_texts(trace_id)
            except Exception as error:
                raise convert_to_rejection(error) from None
        self.outcome_counts[signal, "accepted"] += result.accepted
        if message := result.format_message():
            self.outcome_counts[signal, "rejected"] += result.rejected.total()
            logger.warning("in a %s request: %s", signal, message)
        return result

    def record_rejection(self, signal: Signal, error: RequestRejectedError) -> None:
        """Count and log a request that was rejected as a whole."""
        self.outcome_counts[signal, error.reason] += 1
        # Retryable errors are not logged: they occur in bursts, and the client retries.
        if not isinstance(error, RetryableRequestError):
            logger.warning("refused a %s request: %s", signal, error)

    def close(self) -> None:
        """Process the queued requests and stop the processor's threads."""
        self._processor.close()
