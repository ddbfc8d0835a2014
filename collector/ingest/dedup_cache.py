"""A cache of recently committed record ids, so that a conversation history is not rewritten with every request."""

import threading
from dataclasses import dataclass, field

from cachetools import TTLCache

from tracesieve.common.json_encoding import encode_json_text
from tracesieve.schemas.score import SPAN_LIMIT_SCORER, Score
from tracesieve.store.records import Record
from tracesieve.store.serialization import AttachedScore

TTL_SECONDS = 600
MAX_CACHED_ID_COUNT = 250_000
# The fixed cost of a cache entry, measured in ids.
_ENTRY_OVERHEAD_ID_COUNT = 8
_LIMIT_MARKER_ID = f"check:{SPAN_LIMIT_SCORER}:"


@dataclass(slots=True)
class _CommittedIds:
    """The ids that this process has committed for one trace. `record_ids` covers spans and log records."""

    text_ids: set[str] = field(default_factory=set)
    record_ids: set[str] = field(default_factory=set)

    def get_size(self) -> int:
        return _ENTRY_OVERHEAD_ID_COUNT + len(self.text_ids) + len(self.record_ids)


class DedupCache:
    """Drops texts that are already stored, and enforces `limits.spans_per_trace`.

    Eviction is always safe, because the store deduplicates a text that is written twice.
    """

    def __init__(self, max_records_per_trace: int) -> None:
        self._max_records_per_trace = max_records_per_trace
        self._lock = threading.Lock()
        self._traces: TTLCache[str, _CommittedIds] = TTLCache(
            max(MAX_CACHED_ID_COUNT, 3 * max_records_per_trace), TTL_SECONDS, getsizeof=_CommittedIds.get_size
        )

    def filter_new_records(self, trace_id: str, records: list[Record]) -> tuple[list[Record], int]:
        """Return the records to write, and the number of spans and log records that exceed the per-trace limit."""
        with self._lock:
            committed_ids = self._traces.get(trace_id) or _CommittedIds()
        remaining_capacity = self._max_records_per_trace - len(committed_ids.record_ids)
        records_to_write, excess_count = [], 0
        for record in records:
            if record.kind == "text":
                if record.id in committed_ids.text_ids:
                    continue
            # The root span is exempt from the limit: it arrives last and describes the whole run.
            elif record.id not in committed_ids.record_ids and not record.is_root:
                remaining_capacity -= 1
                if remaining_capacity < 0:
                    excess_count += 1
                    continue
            records_to_write.append(record)
        if excess_count and _LIMIT_MARKER_ID not in committed_ids.record_ids:
            records_to_write.append(self._build_limit_marker(trace_id))
        if all(record.kind == "text" for record in records_to_write):
            return [], excess_count  # No remaining record refers to these texts.
        return records_to_write, excess_count

    def mark_committed(self, trace_id: str, records: list[Record]) -> None:
        """Cache the ids of `records`, which must already be on disk."""
        with self._lock:
            committed_ids = self._traces.pop(trace_id, None) or _CommittedIds()
            for record in records:
                (committed_ids.text_ids if record.kind == "text" else committed_ids.record_ids).add(record.id)
            if committed_ids.get_size() > self._traces.maxsize:
                committed_ids.text_ids = set()
            if committed_ids.get_size() <= self._traces.maxsize:
                self._traces[trace_id] = committed_ids

    def evict_texts(self, trace_id: str) -> None:
        """Forget the texts of one trace, after some of them have been removed from the store."""
        with self._lock:
            if committed_ids := self._traces.pop(trace_id, None):
                self._traces[trace_id] = _CommittedIds(record_ids=committed_ids.record_ids)

    def clear(self) -> None:
        """Empty the cache. Call this after deleting traces, or a trace that is sent again would lack its texts."""
        with self._lock:
            self._traces.clear()

    def _build_limit_marker(self, trace_id: str) -> Record:
        """SDKs ignore a partial success, so the run itself must show that it is truncated."""
        reason = f"spans past limits.spans_per_trace={self._max_records_per_trace:,} were rejected, and are unchecked"
        marker = AttachedScore(Score(SPAN_LIMIT_SCORER, "error", reason))
        return Record(trace_id, "score", _LIMIT_MARKER_ID, encode_json_text(marker))
