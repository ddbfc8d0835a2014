"""Scrubbing: remove from a trace's records the values that only another request of the trace identified.

Each request stores hints, which are keyed hashes of the values that it knew. Every read scrubs the records in memory.
Scoring also writes the scrubbed records, and `purge_scrubbed_rows` then deletes the rows that they replace.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec

from tracesieve.common.json_encoding import encode_as_text, encode_json_text
from tracesieve.schemas.span import (
    EVENT_NAME_KEY,
    SPAN_NAME_KEY,
    STATUS_MESSAGE_KEY,
    Attributes,
    Log,
    Span,
)
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.store.connection.base import Database
from tracesieve.store.deletion import delete_rows, split_into_chunks
from tracesieve.store.serialization import (
    AttachedScore,
    PackedAttributes,
    PackedLog,
    PackedOrigin,
    PackedSpan,
    TraceDeserializer,
    list_referenced_text_ids,
)

# Hints are stored as texts, so that deduplication, backup, retention and erasure treat them as part of the trace.
HINTS_ID_PREFIX = "hints:"
# For the hints of a request with a streamed reply. Only such traces are expanded to search their joined chunks.
STREAM_HINTS_ID_PREFIX = f"{HINTS_ID_PREFIX}streams:"
MAX_MARKERS_PER_PURGE = 200

ValueScrubber = Callable[[str, Any], Any]
"""Returns the scrubbed form of an attribute's value, given the attribute's name and the value."""
ScrubberFactory = Callable[
    [Sequence[str], Iterable[str], Sequence[Span], Sequence[Log]], tuple[ValueScrubber, list[Span], list[Log]] | None
]
"""See `Redactor.build_scrubber`."""
RecordBodies = dict[Any, dict[str, str]]
"""The body of each record of one trace, by kind and then by id. A missing kind yields an empty mapping."""


class ScrubMarker(msgspec.Struct):
    """The body of a "scrub" record: the rows of its trace that are replaced and must be deleted."""

    row_keys: list[str]


def format_row_key(trace_id: str, kind: str, record_id: str, received_ns: int) -> str:
    return f"{trace_id}/{kind}/{record_id}/{received_ns}"


def scrub_bodies(bodies: RecordBodies, build_scrubber: ScrubberFactory | None) -> dict[tuple[str, str], str]:
    """Scrub `bodies` in place, and return the new body of each record that changed, by kind and id."""
    hint_lists = [body for text_id, body in bodies["text"].items() if text_id.startswith(HINTS_ID_PREFIX)]
    if build_scrubber is None:
        return {}
    new_bodies = _scrub_requests(bodies, hint_lists, build_scrubber) if len(hint_lists) > 1 else {}
    for kind in ("score", "decision") if any(hint_lists) else ():
        for record_id, body in bodies[kind].items():
            if new_body := _scrub_feedback(kind, body, hint_lists, build_scrubber):
                new_bodies[kind, record_id] = bodies[kind][record_id] = new_body
    return new_bodies


def has_feedback_text(kind: str, body: str) -> bool:
    """Return whether a record is a score or a review decision with text that `scrub_bodies` could change."""
    if kind == "score":
        score = msgspec.json.decode(body, type=AttachedScore).score
        return bool(score.reason or score.label or score.details or score.judgement)
    return kind == "decision" and bool(msgspec.json.decode(body, type=ReviewDecision).note)


def _scrub_requests(
    bodies: RecordBodies, hint_lists: list[str], build_scrubber: ScrubberFactory
) -> dict[tuple[str, str], str]:
    """Remove the values that some but not all of the trace's requests knew."""
    texts = bodies["text"]
    kinds = ("text", "span", "log", "score")
    has_streams = any(text_id.startswith(STREAM_HINTS_ID_PREFIX) for text_id in texts)
    spans, logs = _expand_records(bodies) if has_streams else ([], {})
    all_bodies = chain.from_iterable(bodies[kind].values() for kind in kinds)
    if (scrubber := build_scrubber(hint_lists, all_bodies, spans, list(logs.values()))) is None:
        return {}
    scrub_value, new_spans, new_logs = scrubber
    original_bodies = {kind: dict(bodies[kind]) for kind in kinds}
    if has_streams:
        _StreamWriter(bodies).write_records(
            zip(spans, new_spans, strict=True), zip(logs.items(), new_logs, strict=True)
        )
    _TraceScrubber(texts, scrub_value).scrub_records(bodies)
    return {
        (kind, record_id): body
        for kind in kinds
        for record_id, body in bodies[kind].items()
        if body != original_bodies[kind][record_id]
    }


def _scrub_feedback(kind: str, body: str, hint_lists: list[str], build_scrubber: ScrubberFactory) -> str | None:
    """Return the scrubbed body of an outside score or a decision, or None if it has none of the trace's values."""

    def scrub_text(text: str) -> str:
        # The empty hint list stands for this text, which was redacted without knowing any value.
        scrubber = build_scrubber([*hint_lists, ""], [text], (), ()) if text else None
        return str(scrubber[0]("", text)) if scrubber else text

    if kind == "decision":
        decision = msgspec.json.decode(body, type=ReviewDecision)
        note = scrub_text(decision.note)
        return None if note == decision.note else encode_json_text(replace(decision, note=note))
    attached = msgspec.json.decode(body, type=AttachedScore)
    if (score := attached.score).kind != "outside":
        return None
    attached.score = replace(score, reason=scrub_text(score.reason), label=score.label and scrub_text(score.label))
    return None if attached.score == score else encode_json_text(attached)


def _expand_records(bodies: RecordBodies) -> tuple[list[Span], dict[str, Log]]:
    """Return the spans, and the log records by id, in the order of their requests."""
    deserializer = TraceDeserializer("", bodies["text"])
    positions = {log_id: msgspec.json.decode(body, type=PackedLog).position for log_id, body in bodies["log"].items()}
    logs = {
        log_id: deserializer.deserialize_logs([bodies["log"][log_id]])[0]
        for log_id in sorted(positions, key=positions.__getitem__)
    }
    return deserializer.deserialize_trace(bodies["span"], []).spans, logs


class _StreamWriter:
    """Writes the values whose chunks were scrubbed to `bodies`, inline: equal chunks share one text."""

    def __init__(self, bodies: RecordBodies) -> None:
        self._bodies = bodies
        self._replaced_text_ids: set[str] = set()

    def write_records(self, spans: Iterable[tuple[Span, Span]], logs: Iterable[tuple[tuple[str, Log], Log]]) -> None:
        """Write the differences between each original record, which for a log has its id, and its scrubbed copy."""
        span_bodies, log_bodies, texts = self._bodies["span"], self._bodies["log"], self._bodies["text"]
        for span, new_span in spans:
            packed_span = msgspec.json.decode(span_bodies[span.span_id], type=PackedSpan)
            self._write_values(packed_span.attributes, span.attributes.values(), new_span.attributes.values())
            for packed_event, event, new_event in zip(packed_span.events, span.events, new_span.events, strict=True):
                self._write_values(packed_event.attributes, event.attributes.values(), new_event.attributes.values())
            span_bodies[span.span_id] = encode_json_text(packed_span)
        for (log_id, log), new_log in logs:
            packed_log = msgspec.json.decode(log_bodies[log_id], type=PackedLog)
            self._write_values(packed_log.attributes, log.attributes.values(), new_log.attributes.values())
            self._write_values(packed_log.body, [log.body], [new_log.body])
            log_bodies[log_id] = encode_json_text(packed_log)
        referenced_ids = list_referenced_text_ids(span_bodies.values(), log_bodies.values())
        for text_id in self._replaced_text_ids.difference(referenced_ids):
            texts[text_id] = "{}"  # A later list that refers to this chunk must still be valid JSON.

    def _write_values(self, packed: PackedAttributes, old_values: Iterable[Any], new_values: Iterable[Any]) -> None:
        texts = self._bodies["text"]
        for key, old_value, new_value in zip(list(packed.inline), old_values, new_values, strict=False):
            if new_value is not old_value:
                packed.inline[key] = new_value
                if reference := packed.shared.pop(key, None):
                    new_text = encode_as_text(new_value)
                    self._replaced_text_ids.update(
                        text_id for text_id in reference.ids if texts[text_id] not in new_text
                    )


class _TraceScrubber:
    """Applies `scrub_value` to each value of one trace, with the key under which the value was first redacted."""

    def __init__(self, texts: dict[str, str], scrub_value: ValueScrubber) -> None:
        self._texts = texts
        self._scrub_value = scrub_value
        self._visited_texts: set[tuple[str, str]] = set()

    def scrub_records(self, bodies: RecordBodies) -> None:
        for span_id, body in bodies["span"].items():
            span = msgspec.json.decode(body, type=PackedSpan)
            span.name = self._scrub_value(SPAN_NAME_KEY, span.name)
            span.status_message = self._scrub_value(STATUS_MESSAGE_KEY, span.status_message)
            for event in span.events:
                event.name = self._scrub_value(EVENT_NAME_KEY, event.name)
            parts = [span.attributes, *(event.attributes for event in span.events)]
            self._scrub_parts(span.origin, [*parts, *(link.attributes for link in span.links)])
            bodies["span"][span_id] = encode_json_text(span)
        for log_id, body in bodies["log"].items():
            log = msgspec.json.decode(body, type=PackedLog)
            log.name = self._scrub_value(EVENT_NAME_KEY, log.name)
            self._scrub_parts(log.origin, [log.attributes, log.body])
            bodies["log"][log_id] = encode_json_text(log)
        for score_id, body in bodies["score"].items():
            bodies["score"][score_id] = self._scrub_value("", body)

    def _scrub_parts(self, origin_id: str, parts: list[PackedAttributes]) -> None:
        if self._visit_text("", origin_id):
            origin = msgspec.json.decode(self._texts[origin_id], type=PackedOrigin)
            self._scrub_attributes(origin.resource)
            self._scrub_attributes(origin.scope.attributes)
            self._texts[origin_id] = encode_json_text(origin)
        for attributes in parts:
            self._scrub_attributes(attributes.inline)
            for key, reference in attributes.shared.items():
                for text_id in (*reference.ids, reference.frame or ""):
                    # A text keeps its id, because a collector that has stored it refers to it again without a write.
                    if self._visit_text(key, text_id):
                        self._texts[text_id] = self._scrub_value(key, self._texts[text_id])

    def _scrub_attributes(self, attributes: Attributes) -> None:
        for key, value in attributes.items():
            attributes[key] = self._scrub_value(key, value)

    def _visit_text(self, key: str, text_id: str) -> bool:
        """Return whether the text exists and has not yet been scrubbed under `key`."""
        is_new = text_id in self._texts and (key, text_id) not in self._visited_texts
        self._visited_texts.add((key, text_id))
        return is_new


def purge_scrubbed_rows(database: Database, since_ns: int) -> int:
    """Delete from disk the rows that scrubbing has replaced since `since_ns`, and return the number of markers done."""
    rows = database.query_rows(
        dict,
        """SELECT trace_id, id, received_ns, body FROM records
        PREWHERE kind = 'scrub' AND received_ns >= {since:UInt64} LIMIT {limit:UInt32}""",
        since=since_ns,
        limit=MAX_MARKERS_PER_PURGE,
    )
    if not rows:
        return 0
    markers = [msgspec.json.decode(row["body"], type=ScrubMarker) for row in rows]
    trace_ids = [row["trace_id"] for row in rows]
    in_traces = "trace_id IN {ids:Array(String)}"
    # All but the latest summary of each trace may have been built from the replaced rows.
    summaries = database.query_rows(
        dict,
        f"SELECT trace_id, max(scored_ns) AS latest_ns FROM runs PREWHERE {in_traces} GROUP BY trace_id",
        ids=trace_ids,
    )
    delete_rows(
        database,
        "runs",
        in_traces + " AND scored_ns < arrayElement({times:Array(UInt64)}, indexOf({ids:Array(String)}, trace_id))",
        ids=[summary["trace_id"] for summary in summaries],
        times=[summary["latest_ns"] for summary in summaries],
    )
    in_keys = (
        in_traces + " AND concat(trace_id, '/', kind, '/', id, '/', toString(received_ns)) IN {keys:Array(String)}"
    )
    replaced_keys = [key for marker in markers for key in marker.row_keys]
    marker_keys = [format_row_key(row["trace_id"], "scrub", row["id"], row["received_ns"]) for row in rows]
    # The markers are last, so that an interrupted purge is repeated. ClickHouse itself resumes a single mutation.
    for chunk in split_into_chunks(replaced_keys + marker_keys):
        delete_rows(database, "records", in_keys, ids=trace_ids, keys=chunk)
    return len(rows)
