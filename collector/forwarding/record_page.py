"""Reads and encodes one page of records to forward. A trace that cannot be read does not affect the others."""

from collections.abc import Iterator, Sequence

from tracesieve.collector.evaluation.fault_isolation import process_isolated
from tracesieve.collector.forwarding.evaluations import EVALUATION_EVENT_NAME
from tracesieve.collector.forwarding.outbound_queue import OutboundRequest, build_requests
from tracesieve.collector.otlp.encoder import encode_record
from tracesieve.common.jobs import describe_failure
from tracesieve.store import Store
from tracesieve.store.queries.forwarding import RecordRange, decode_trace, read_record_ranges
from tracesieve.store.scrubbing import RecordBodies


class RecordPage:
    """The requests for `ranges`.

    Args:
        store: Provides the records.
        ranges: At most one range per trace.
        forwards_evaluation_logs: False if received evaluation events are sent as the trace's scores instead.

    Attributes:
        failures: The cause for each trace that could not be read. It is complete once the requests are consumed.
    """

    def __init__(self, store: Store, ranges: Sequence[RecordRange], *, forwards_evaluation_logs: bool) -> None:
        self.failures: dict[str, str] = {}
        self._store = store
        self._ranges = {record_range.trace_id: record_range for record_range in ranges}
        self._forwards_evaluation_logs = forwards_evaluation_logs
        self._encoded_logs: list[bytes] = []

    def iter_requests(self) -> Iterator[OutboundRequest]:
        yield from build_requests("traces", self._iter_encoded_spans())
        yield from build_requests("logs", self._encoded_logs)

    def _iter_encoded_spans(self) -> Iterator[bytes]:
        """Expand one trace at a time to bound memory, and collect its log records."""
        for trace_id, bodies in process_isolated(list(self._ranges), self._read_traces, self._record_read_failure):
            try:
                trace = decode_trace(self._store, trace_id, bodies)
                yield from map(encode_record, trace.spans)
                self._encoded_logs += [
                    encode_record(log)
                    for log in trace.logs
                    if self._forwards_evaluation_logs or log.name != EVALUATION_EVENT_NAME
                ]
            except Exception as error:
                self.failures[trace_id] = describe_failure(error)

    def _read_traces(self, trace_ids: Sequence[str]) -> list[tuple[str, RecordBodies]]:
        return read_record_ranges(self._store, [self._ranges[trace_id] for trace_id in trace_ids])

    def _record_read_failure(self, trace_id: str, error: Exception) -> list[tuple[str, RecordBodies]]:
        self._store.runs.get_summaries([trace_id])  # An outage raises here, and is not held against the trace.
        self.failures[trace_id] = describe_failure(error)
        return []
