"""The stored format of spans, logs and scores. Long text is stored once per trace, and referenced by its hash.

The field names of the structs in this module are part of the stored format.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from tracesieve.common.errors import UserError
from tracesieve.schemas.score import Score
from tracesieve.schemas.span import Attributes, Event, Link, Log, Scope, Span, SpanKind, Status, StatusCode, Trace

# Marks the position in a `TextReference.frame` from which the list was extracted.
LIST_PLACEHOLDER = '["..."]'
# Each model call repeats the conversation, so a small stored trace can expand to more than the available memory.
MAX_EXPANDED_CHARACTERS = 1 << 30


class TraceTooLargeError(UserError):
    """A trace is too large to be read whole."""


class TextReference(msgspec.Struct, omit_defaults=True):
    """An attribute value that is assembled from stored texts.

    Attributes:
        ids: The ids of the texts.
        separator: If None, the value is a single text. Otherwise it is a JSON list of the texts, joined by this.
        frame: The id of the text that surrounds the list, if any.
        structured: Whether the value was sent as a list instead of as a JSON string.
    """

    ids: list[str]
    separator: str | None = None
    frame: str | None = None
    structured: bool = False


class PackedAttributes(msgspec.Struct, omit_defaults=True):
    """Attributes. A key in `shared` is also in `inline` with the value None, which preserves the key order."""

    inline: Attributes = {}
    shared: dict[str, TextReference] = {}


class PackedEvent(msgspec.Struct):
    name: str
    time_ns: int
    attributes: PackedAttributes


class PackedLink(msgspec.Struct):
    trace_id: str
    span_id: str
    attributes: PackedAttributes


class PackedOrigin(msgspec.Struct):
    """A span's resource and scope. It is stored as a text, because most spans of a trace share it."""

    resource: Attributes = {}
    scope: Scope = msgspec.field(default_factory=Scope)


class PackedSpan(msgspec.Struct, omit_defaults=True):
    name: str
    start_ns: int
    end_ns: int
    origin: str
    attributes: PackedAttributes
    parent_span_id: str | None = None
    kind: SpanKind = "unspecified"
    status: StatusCode = "unset"
    status_message: str = ""
    events: list[PackedEvent] = []
    links: list[PackedLink] = []
    trace_state: str = ""
    remote_parent: bool = False
    dropped_attributes: int = 0
    trace_flags: int = 0


class PackedLog(msgspec.Struct, omit_defaults=True):
    """A stored log record. `position` is its index in the request, which orders records with equal timestamps."""

    name: str
    time_ns: int
    position: int
    origin: str
    attributes: PackedAttributes
    body: PackedAttributes
    span_id: str | None = None
    severity: int = 0


class AttachedScore(msgspec.Struct):
    """A score that no check produced. If `fingerprint` is set, it applies only while the trace has that fingerprint."""

    score: Score
    fingerprint: str | None = None


_span_decoder = msgspec.json.Decoder(PackedSpan)
_log_decoder = msgspec.json.Decoder(PackedLog)
_origin_decoder = msgspec.json.Decoder(PackedOrigin)


def list_referenced_text_ids(span_bodies: Iterable[str], log_bodies: Iterable[str]) -> list[str]:
    """Return the ids of the texts that are needed to decode the given stored spans and logs."""
    text_ids: set[str] = set()
    parts: list[PackedAttributes] = []
    for span in map(_span_decoder.decode, span_bodies):
        text_ids.add(span.origin)
        parts += [span.attributes, *(event.attributes for event in span.events)]
        parts += [link.attributes for link in span.links]
    for log in map(_log_decoder.decode, log_bodies):
        text_ids.add(log.origin)
        parts += [log.attributes, log.body]
    for reference in (reference for part in parts for reference in part.shared.values()):
        text_ids.update(reference.ids, [reference.frame or ""])
    return list(text_ids)


class TraceDeserializer:
    """Rebuilds the spans and logs of one trace, given its stored `texts` by id."""

    def __init__(self, trace_id: str, texts: Mapping[str, str]) -> None:
        self._trace_id = trace_id
        self._texts = texts
        self._origins: dict[str, PackedOrigin] = {}
        self.expanded_character_count = 0

    def deserialize_trace(self, span_bodies: Mapping[str, str], log_bodies: list[str]) -> Trace:
        """Decode spans, given by id, and logs.

        Raises:
            TraceTooLargeError: The message lists expand to more than `MAX_EXPANDED_CHARACTERS`.
        """
        spans = []
        for span_id, body in span_bodies.items():
            spans.append(self.deserialize_span(span_id, body))
            if self.expanded_character_count > MAX_EXPANDED_CHARACTERS:
                raise TraceTooLargeError(f"the trace's messages exceed {MAX_EXPANDED_CHARACTERS:,} characters")
        spans.sort(key=lambda span: (span.start_ns, span.span_id))
        return Trace(self._trace_id, spans, self.deserialize_logs(log_bodies))

    def deserialize_span(self, span_id: str, body: str) -> Span:
        packed = _span_decoder.decode(body)
        origin = self._get_origin(packed.origin)
        return Span(
            self._trace_id,
            span_id,
            packed.parent_span_id,
            packed.name,
            packed.kind,
            packed.start_ns,
            packed.end_ns,
            self._unpack_attributes(packed.attributes),
            [Event(event.name, event.time_ns, self._unpack_attributes(event.attributes)) for event in packed.events],
            [Link(link.trace_id, link.span_id, self._unpack_attributes(link.attributes)) for link in packed.links],
            Status(packed.status, packed.status_message),
            origin.scope,
            origin.resource,
            packed.trace_state,
            packed.remote_parent,
            packed.dropped_attributes,
            packed.trace_flags,
        )

    def deserialize_logs(self, bodies: list[str]) -> list[Log]:
        """Decode log records, and return them in time order."""
        packed_logs = sorted(map(_log_decoder.decode, bodies), key=lambda packed: (packed.time_ns, packed.position))
        return [self._unpack_log(packed) for packed in packed_logs]

    def _unpack_log(self, packed: PackedLog) -> Log:
        origin = self._get_origin(packed.origin)
        return Log(
            self._trace_id,
            packed.span_id,
            packed.name,
            packed.time_ns,
            packed.severity,
            next(iter(self._unpack_attributes(packed.body).values()), None),
            self._unpack_attributes(packed.attributes),
            origin.scope,
            origin.resource,
        )

    def _get_origin(self, text_id: str) -> PackedOrigin:
        if text_id not in self._origins:
            self._origins[text_id] = _origin_decoder.decode(self._texts.get(text_id, "{}"))
        return self._origins[text_id]

    def _unpack_attributes(self, values: PackedAttributes) -> Attributes:
        for key, reference in values.shared.items():
            values.inline[key] = self._resolve_reference(reference)
        return values.inline

    def _resolve_reference(self, reference: TextReference) -> Any:
        try:
            items = list(map(self._texts.__getitem__, reference.ids))
            frame = self._texts[reference.frame] if reference.frame else None
        except KeyError:
            return None  # The trace was erased while its spans were still arriving.
        if reference.separator is None:
            return items[0]
        items[0] = "[" + items[0]
        items[-1] += "]"
        text = reference.separator.join(items)
        self.expanded_character_count += len(text)
        if reference.structured:
            return msgspec.json.decode(text)
        return frame.replace(LIST_PLACEHOLDER, text, 1) if frame else text
