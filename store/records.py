"""The `records` table: everything received for a trace, including spans, logs, texts, scores and review decisions."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import xxhash

from tracesieve.common.json_encoding import encode_json_text
from tracesieve.schemas.score import Score
from tracesieve.schemas.span import Log, Span, Trace
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.store.connection.base import Database
from tracesieve.store.recent_records import RecentRecords
from tracesieve.store.repositories.erasures import ErasureRepository
from tracesieve.store.scrubbing import (
    HINTS_ID_PREFIX,
    ScrubberFactory,
    ScrubMarker,
    format_row_key,
    has_feedback_text,
    scrub_bodies,
)
from tracesieve.store.serialization import AttachedScore, TraceDeserializer

# A "touch" record has no content, and only causes its trace's summary to be rebuilt. A "backfill" record also causes
# the checks to run again. For "scrub", see `scrubbing`.
RecordKind = Literal["span", "log", "text", "score", "decision", "touch", "backfill", "scrub"]
MAX_READ_BYTES = 256 << 20
# A read that is too large fails in the store, before it can exhaust this process's memory.
READ_LIMIT_SQL = f"SETTINGS max_result_bytes = {MAX_READ_BYTES}"
_FEEDBACK_SQL = "kind IN ('score', 'decision', 'scrub')"
_HINTS_SQL = f"kind = 'text' AND startsWith(id, '{HINTS_ID_PREFIX}')"
_IDENTIFIER_PATTERN = re.compile(r"<(?:EMAIL_ADDRESS|PHONE_NUMBER|USER_ID)_[0-9a-f]{12}>")


class Record(msgspec.Struct, gc=False):
    """One row. A later record replaces an earlier one with the same `trace_id`, `kind` and `id`."""

    trace_id: str
    kind: RecordKind
    id: str
    body: str = ""
    is_root: bool = False
    received_ns: int = 0


@dataclass(slots=True)
class TraceRecords:
    """A trace's decoded records. `fingerprint` hashes its span and log ids. The lists are ordered oldest first."""

    trace: Trace
    fingerprint: str
    first_received_ns: int
    last_received_ns: int
    scores: list[AttachedScore] = field(default_factory=list)
    decisions: list[ReviewDecision] = field(default_factory=list)
    identifier_pseudonyms: set[str] = field(default_factory=set)
    """The e-mail addresses, phone numbers and user ids anywhere in the records."""
    scrubbed_records: list[tuple[Record, str]] = field(default_factory=list)
    """Each stored row that reading scrubbed, with its new body."""
    expanded_character_count: int = 0
    """The length of the message lists in `trace`."""


@dataclass(slots=True)
class SpanWithLogs:
    span: Span
    logs: list[Log]


class RecordTable:
    """Writes and reads records. Every read is scrubbed with `scrubber_factory`, which the server sets at start."""

    def __init__(self, database: Database, erasures: ErasureRepository) -> None:
        self._database = database
        self._erasures = erasures
        self._recent_records = RecentRecords[Record](database)
        self.scrubber_factory: ScrubberFactory | None = None

    def add_records(self, records: Sequence[Record]) -> None:
        """Set `received_ns` on `records` and commit them atomically. Their traces are then scored again.

        Records of erased traces are dropped, so that an exporter's retry does not bring them back.
        """
        with self._database.reserve_timestamp() as timestamp_ns:
            for record in records:
                record.received_ns = timestamp_ns
            records = self._erasures.drop_erased(records)
            if records:
                self._insert_records(timestamp_ns, records)

    def add_scores(self, scores: Iterable[tuple[str, Score, str | None]]) -> None:
        """Attach scores to traces. Each replaces the earlier score of the same kind, scorer and version.

        Args:
            scores: Tuples of trace id, score and fingerprint (see `AttachedScore`).
        """
        records = []
        for trace_id, score, fingerprint in scores:
            record_id = f"{score.kind}:{score.scorer}:{score.version}"
            records.append(Record(trace_id, "score", record_id, encode_json_text(AttachedScore(score, fingerprint))))
        self.add_records(records)

    def add_decisions(self, decisions: Iterable[tuple[str, ReviewDecision]]) -> None:
        """Attach review decisions, each paired with a trace id. One replaces only the same reviewer's earlier one."""
        self.add_records(
            [Record(trace_id, "decision", item.reviewer, encode_json_text(item)) for trace_id, item in decisions]
        )

    def request_rescoring(self, trace_ids: Iterable[str]) -> None:
        self.add_records([Record(trace_id, "touch", "") for trace_id in trace_ids])

    def request_backfill(self, trace_ids: Iterable[str]) -> None:
        self.add_records([Record(trace_id, "backfill", "") for trace_id in trace_ids])

    def replace_scrubbed_records(self, scrubbed_records: Sequence[tuple[Record, str]]) -> None:
        """Store `TraceRecords.scrubbed_records`, and mark the old rows for deletion. Write the new summaries first."""
        if not scrubbed_records:
            return
        rows = []
        row_keys_by_trace = defaultdict(list)
        for old, body in scrubbed_records:
            # Adding 1 ns supersedes the row within its partition, and keeps its position in the change feed.
            rows.append(msgspec.structs.replace(old, body=body, received_ns=old.received_ns + 1))
            row_keys_by_trace[old.trace_id].append(format_row_key(old.trace_id, old.kind, old.id, old.received_ns))
        with self._database.reserve_timestamp() as timestamp_ns:
            for trace_id, row_keys in row_keys_by_trace.items():
                marker = encode_json_text(ScrubMarker(row_keys))
                rows.append(Record(trace_id, "scrub", str(timestamp_ns), marker, received_ns=timestamp_ns))
            self._insert_records(timestamp_ns, rows)

    def read_traces(
        self, trace_ids: Sequence[str], since_ns: int = 0, *, only_feedback: bool = False, is_size_limited: bool = False
    ) -> Iterator[TraceRecords]:
        """Read each of `trace_ids` that has records and is not being erased.

        Args:
            trace_ids: The traces to read.
            since_ns: A time before their first record, which lets the query skip older partitions.
            only_feedback: Whether to read only scores and decisions, and no spans or logs.
            is_size_limited: Whether the query fails if the records together exceed `MAX_READ_BYTES`.
        """
        rows = self._query_records(trace_ids, since_ns, _FEEDBACK_SQL if only_feedback else "1", is_size_limited)
        # Reading hints decompresses the texts around them, so they are read only for feedback that has text.
        if only_feedback and (
            text_trace_ids := {row.trace_id for row in rows if has_feedback_text(row.kind, row.body)}
        ):
            rows += self._query_records(list(text_trace_ids), since_ns, _HINTS_SQL, is_size_limited)
        return decode_traces(rows, self.scrubber_factory, self._erasures.find_erased_ids(trace_ids))

    def read_records(self, since_ns_by_trace: Mapping[str, int]) -> list[Record]:
        """Read the input of `decode_traces`, up to `MAX_READ_BYTES`. It may include traces that are being erased.

        Args:
            since_ns_by_trace: For each trace to read, a time before its first record.
        """
        cached_ids, rows = self._recent_records.find_records(since_ns_by_trace)
        if trace_ids := list(since_ns_by_trace.keys() - cached_ids):
            since_ns = min(since_ns_by_trace[trace_id] for trace_id in trace_ids)
            rows += self._query_records(trace_ids, since_ns, "1", is_size_limited=True)
        return rows

    def _insert_records(self, timestamp_ns: int, records: Sequence[Record]) -> None:
        with self._recent_records.track_insert(timestamp_ns, records):
            self._database.insert_rows("records", records)

    def _query_records(
        self, trace_ids: Sequence[str], since_ns: int, condition: str, is_size_limited: bool
    ) -> list[Record]:
        return self._database.query_rows(
            Record,
            f"""SELECT trace_id, kind, id, body, is_root, received_ns FROM records
            PREWHERE trace_id IN {{ids:Array(String)}} AND {condition}
            WHERE received_ns >= {{since:UInt64}} {READ_LIMIT_SQL if is_size_limited else ""}""",
            ids=list(trace_ids),
            since=since_ns,
        )


def decode_traces(
    rows: Iterable[Record], scrubber_factory: ScrubberFactory | None, skipped_ids: Container[str] = ()
) -> Iterator[TraceRecords]:
    """Decode and scrub traces, lazily: with its message histories expanded, a trace is much larger than its records."""
    records_by_trace: dict[str, list[Record]] = defaultdict(list)
    for record in rows:
        records_by_trace[record.trace_id].append(record)
    return (
        _decode_trace(trace_id, records, scrubber_factory)
        for trace_id, records in records_by_trace.items()
        if trace_id not in skipped_ids
    )


def read_span(
    database: Database, trace_id: str, span_id: str, scrubber_factory: ScrubberFactory | None
) -> SpanWithLogs | None:
    """Read one span and its logs without decoding the rest of the trace. Return None if it does not exist."""
    records = database.query_rows(
        Record,
        """SELECT trace_id, kind, id, body FROM records
        PREWHERE trace_id = {trace:String} AND (kind IN ('text', 'log') OR (kind = 'span' AND id = {span:String}))
        ORDER BY received_ns""",
        trace=trace_id,
        span=span_id,
    )
    bodies: dict[RecordKind, dict[str, str]] = defaultdict(dict)
    for record in records:
        bodies[record.kind][record.id] = record.body
    if span_id not in bodies["span"]:
        return None
    scrub_bodies(bodies, scrubber_factory)
    deserializer = TraceDeserializer(trace_id, bodies["text"])
    logs = [log for log in deserializer.deserialize_logs(list(bodies["log"].values())) if log.span_id == span_id]
    return SpanWithLogs(deserializer.deserialize_span(span_id, bodies["span"][span_id]), logs)


def _decode_trace(trace_id: str, records: list[Record], scrubber_factory: ScrubberFactory | None) -> TraceRecords:
    records.sort(key=lambda record: record.received_ns)
    bodies: dict[RecordKind, dict[str, str]] = defaultdict(dict)
    for record in records:
        # A record can appear twice until parts merge. The later one determines both the body and the order.
        bodies[record.kind].pop(record.id, None)
        bodies[record.kind][record.id] = record.body
    new_bodies = scrub_bodies(bodies, scrubber_factory)
    deserializer = TraceDeserializer(trace_id, bodies["text"])
    return TraceRecords(
        trace=deserializer.deserialize_trace(bodies["span"], list(bodies["log"].values())),
        fingerprint=xxhash.xxh3_64_hexdigest(" ".join(sorted([*bodies["span"], *bodies["log"]])).encode()),
        first_received_ns=records[0].received_ns,
        last_received_ns=records[-1].received_ns,
        expanded_character_count=deserializer.expanded_character_count,
        scores=[msgspec.json.decode(body, type=AttachedScore) for body in bodies["score"].values()],
        decisions=[msgspec.json.decode(body, type=ReviewDecision) for body in bodies["decision"].values()],
        identifier_pseudonyms={
            pseudonym
            for record in records
            if "<" in record.body
            for pseudonym in _IDENTIFIER_PATTERN.findall(record.body)
        },
        scrubbed_records=[
            (record, new_bodies[record.kind, record.id])
            for record in (records if new_bodies else ())
            if (record.kind, record.id) in new_bodies
        ],
    )
