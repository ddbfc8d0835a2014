"""Find the chunks of streamed replies in the fields of spans and log records."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from tracesieve.redaction.core import stream_markers as markers
from tracesieve.redaction.core.field_categories import FREE_TEXT, KEEP, KeyClassifier
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.pipeline.json_tree import JsonNode, parse_documents
from tracesieve.schemas.span import EVENT_NAME_KEY, LOG_BODY_KEY, SPAN_NAME_KEY

_TYPE_KEYS, _TEXT_KEYS, _VALUE_KEYS, _EXCLUDED_KEYS, _PARALLEL_KEYS, _END_KEYS = (
    load_word_set("tracesieve.redaction.core", f"chunk_{kind}_keys")
    for kind in ("type", "text", "value", "excluded", "parallel", "end")
)
# Google's instrumentation logs each chunk as a choice. Their `index` counts up, and only the last has a finish reason.
_CHOICE_EVENT_NAME = "gen_ai.choice"
_CHOICE_PATH = f"{_CHOICE_EVENT_NAME}.{LOG_BODY_KEY}"
# Key paths have no array indexes. An object at a fragment path is always part of a stream.
_FRAGMENT_PATHS = (".choices.delta", ".contentBlockDelta.delta", f"{_CHOICE_PATH}.content.parts")
_CHUNK_PATHS = (".delta", ".candidates.content.parts", *_FRAGMENT_PATHS)
_OUTPUT_PATHS = tuple(f".{key}" for key in markers.OUTPUT_KEYS)
_MAX_DEPTH = 32
_MAX_PATH_LENGTH = 400
# By default, an SDK keeps only this many of a span's newest events.
_SDK_EVENT_LIMIT = 128
_MIN_DOCUMENT_LENGTH = len('{"text":""}')

_TOKEN_START = re.compile(r"[ Ġ▁](?!\s)|[-.]\Z|@")
_CJK_PUNCTUATION = re.compile("[。、，！？]")
_MIN_TOKEN_BOUNDARY_FRACTION = 0.1
_MAX_MEAN_CJK_TOKEN_LENGTH = 4
_MAX_MEAN_CHUNK_LENGTH = 32
_WORD_START_TO_SPACE = str.maketrans("Ġ▁", "  ")


@dataclass(slots=True)
class Stream:
    """The strings that form one text.

    Attributes:
        chunks: The strings, in order.
        is_certain: False if they may also be separate values that only resemble chunks.
        has_start: False if another request may hold earlier chunks.
        has_end: False if another request may hold later chunks.
    """

    chunks: list[JsonNode]
    is_certain: bool
    has_start: bool = True
    has_end: bool = True

    def join_chunks(self) -> str:
        """Return the text, with a space for each symbol that a tokenizer's vocabulary uses for one."""
        return "".join([chunk.text for chunk in self.chunks]).translate(_WORD_START_TO_SPACE)


class _Record(NamedTuple):
    """A span's attributes, a span event or a log record."""

    kind: Literal["span", "event", "log"]
    span_id: str
    name: str
    fields: list[JsonNode]


class _Context(NamedTuple):
    """What the ancestors of a node determine.

    Attributes:
        is_log: Whether the node is in a log record.
        is_chunk: Whether the node is inside a chunk, or inside a whole reply that has the same form.
        is_fragment: Whether it is certainly inside a chunk.
        is_listed: Whether its chunk is an item of a list, which then holds the whole stream.
        is_first: Whether its chunk is known to start a stream.
        path: The record's name and the keys of the ancestors, joined by dots.
        indexes: The `index` of each enclosing choice or tool call.
        part_type: The members of the parent that distinguish reasoning from the reply.
        category: The field category of the parent.
        depth: The number of ancestors.
    """

    is_log: bool
    is_chunk: bool
    is_fragment: bool
    is_listed: bool = False
    is_first: bool = False
    path: str = ""
    indexes: tuple[str, ...] = ()
    part_type: tuple[str, ...] = ()
    category: str = FREE_TEXT
    depth: int = 0


_ChunkString = tuple[JsonNode, _Context]


def find_streams(fields: Sequence[JsonNode], key_classifier: KeyClassifier) -> list[Stream]:
    """Return the streams that have several chunks or are partial. A stream has one span, event name and key path.

    Args:
        fields: One string node for each field, in order. See `Redactor.redact_streams`.
        key_classifier: Identifies the keys in `redaction.keep_keys`, which are skipped.
    """
    chunks_by_stream: dict[tuple[Hashable, int, Hashable], list[tuple[_Record, _ChunkString]]] = {}
    ended_counts: Counter[Hashable] = Counter()
    records = _split_records(fields)
    event_counts = Counter(record.span_id for record in records if record.kind == "event")
    for record in records:
        source = (record.kind, record.span_id, record.name.rstrip("0123456789"))
        context = _build_record_context(record)
        # Some senders put a finish reason on every chunk event.
        can_end = not context.is_chunk
        is_last = any(child.key in markers.OUTPUT_KEYS for child in record.fields)
        for node, node_context in _iter_chunk_strings(JsonNode("", children=record.fields), context, key_classifier):
            if node.key in _END_KEYS:
                is_last = True
            else:
                channel = (node_context.path, node.key, node_context.indexes, node_context.part_type)
                chunks = chunks_by_stream.setdefault((source, ended_counts[source], channel), [])
                chunks.append((record, (node, node_context)))
        ended_counts[source] += is_last and can_end
    streams = [
        _build_stream(chunks, ended_counts[source] > stream_index, event_counts)
        for (source, stream_index, _), chunks in chunks_by_stream.items()
    ]
    return [stream for stream in streams if len(stream.chunks) > 1 or not (stream.has_start and stream.has_end)]


def _build_stream(
    chunks: list[tuple[_Record, _ChunkString]], has_finish_reason: bool, event_counts: Counter[str]
) -> Stream:
    nodes = [node for _, (node, _) in chunks]
    (record, (_, context)), (last_record, _) = chunks[0], chunks[-1]
    if record.kind == "event":
        may_be_cut = context.is_fragment and event_counts[record.span_id] == _SDK_EVENT_LIMIT
        return Stream(nodes, context.is_fragment, has_start=not may_be_cut)
    if context.is_listed or (record is last_record and not context.is_fragment):
        return Stream(nodes, context.is_fragment)
    if record.name != _CHOICE_EVENT_NAME:
        return Stream(nodes, context.is_fragment, has_start=False, has_end=False)
    # Some senders omit the finish reason of a reply that was not streamed.
    is_whole_reply = context.is_first and record is last_record and nodes[-1].text.rstrip().endswith(tuple(".!?。"))
    return Stream(nodes, context.is_fragment, context.is_first, has_finish_reason or is_whole_reply)


def _split_records(fields: Sequence[JsonNode]) -> list[_Record]:
    records = [_Record("span", "", "", [])]
    for node in fields:
        record = records[-1]
        if node.key == markers.PARENT_ID_KEY:
            records.append(_Record("log", node.text, "", []))
        elif node.key == SPAN_NAME_KEY and not (record.name or record.fields):
            records[-1] = record._replace(kind="span", name=node.text)
        elif node.key != EVENT_NAME_KEY:
            record.fields.append(node)
        elif record.kind == "log":
            records[-1] = record._replace(name=record.name or node.text)
        else:
            records.append(_Record("event", record.span_id, node.text, []))
    return records


def _build_record_context(record: _Record) -> _Context:
    if record.kind == "span":
        is_chunk = is_fragment = bool(markers.CHUNK_SPAN_NAME.match(record.name))
    else:
        is_chunk = bool(markers.POSSIBLE_CHUNK_NAME.search(record.name))
        is_fragment = bool(markers.CHUNK_NAME.search(record.name))
    return _Context(
        record.kind == "log", is_chunk, is_fragment, path=record.name.rstrip("0123456789")[-_MAX_PATH_LENGTH:]
    )


def _iter_chunk_strings(node: JsonNode, context: _Context, key_classifier: KeyClassifier) -> Iterator[_ChunkString]:
    """Yield, in order, the non-empty strings in `node` that are the text of a chunk or that end a stream."""
    category = key_classifier.classify_key(node.key, context.category) if node.key else context.category
    if category == KEEP or context.depth > _MAX_DEPTH or not (node.text or node.children):
        return
    if node.is_string and node.key in _END_KEYS:
        yield node, context
        return
    namespace, _, name = node.key.rpartition(".")
    if namespace:
        context = _apply_path(context, f"{context.path}.{namespace}")
    is_chunk, is_field = context.is_chunk, context.depth == 1
    is_value = is_chunk and is_field and node.key in _VALUE_KEYS
    is_text = node.is_string and not node.is_serialized and is_chunk and (is_value or name in _TEXT_KEYS)
    if is_text and is_value and node.text[0] == node.text[-1] == '"':  # MLflow encodes every value as JSON.
        node.children = parse_documents(node.text)
        yield from ((child, context) for child in node.children)
        return
    # A whole field can be a serialized chunk. The text inside a chunk is never parsed, even if it is JSON.
    may_be_document = node.is_string and len(node.text) >= _MIN_DOCUMENT_LENGTH and (is_field or not is_text)
    if may_be_document and node.text.lstrip()[:1] != '"' and (is_chunk or _has_document_marker(node)):
        node.children = parse_documents(node.text)
    has_chunks = False
    if node.children and not (is_chunk and name in _EXCLUDED_KEYS):
        child_context = _build_child_context(node, name, context._replace(category=category))
        for item in _iter_child_strings(node, child_context, key_classifier):
            has_chunks = True
            yield item
    if is_text and not has_chunks:
        yield node, context


def _iter_child_strings(node: JsonNode, context: _Context, key_classifier: KeyClassifier) -> Iterator[_ChunkString]:
    is_string_list = all(child.is_string and not child.key for child in node.children)
    if is_string_list and _is_token_list([child.text for child in node.children], context.path):
        list_context = context._replace(is_fragment=False, is_listed=True, indexes=(str(id(node)),))
        yield from ((child, list_context) for child in node.children if child.text)
    else:
        for child in node.children:
            yield from _iter_chunk_strings(child, context, key_classifier)


def _is_token_list(texts: list[str], path: str) -> bool:
    """Return whether `texts` are pieces of one text. Separate values do not start or end with a space."""
    mean_length = sum(map(len, texts)) / len(texts)
    if len(texts) < 2 or mean_length > _MAX_MEAN_CHUNK_LENGTH:
        return False
    boundary_count = sum(left.endswith(" ") or bool(_TOKEN_START.match(right)) for left, right in pairwise(texts))
    return (
        boundary_count >= _MIN_TOKEN_BOUNDARY_FRACTION * len(texts)
        or bool(markers.CHUNK_LIST_KEY.search(path))
        or (mean_length <= _MAX_MEAN_CJK_TOKEN_LENGTH and any(map(_CJK_PUNCTUATION.search, texts)))
    )


def _has_document_marker(node: JsonNode) -> bool:
    is_document = "{" in node.text or "[" in node.text
    return is_document and (node.key == LOG_BODY_KEY or markers.has_stream_marker([(node.key, node.text)]))


def _apply_path(context: _Context, path: str) -> _Context:
    return context._replace(
        path=path[-_MAX_PATH_LENGTH:],
        is_chunk=context.is_chunk or path.endswith(_CHUNK_PATHS),
        is_fragment=context.is_fragment or path.endswith(_FRAGMENT_PATHS),
    )


def _build_child_context(node: JsonNode, name: str, context: _Context) -> _Context:
    """Return the context of the children of `node`, whose own context is `context`. `name` ends the node's key."""
    members = {child.key.rpartition(".")[2]: child.text for child in node.children}
    if name:
        context = _apply_path(context, f"{context.path}.{name}")
    path = context.path
    types = [members[key] for key in _TYPE_KEYS & members.keys()]
    # In a span, a whole reply often keeps the type of the chunks that it was merged from.
    fragment_name = markers.CHUNK_NAME if context.is_log else markers.DELTA_NAME
    is_in_parallel_array = path.rpartition(".")[2] in _PARALLEL_KEYS
    is_list = len(node.children) > 1 and members.keys() == {""} and not is_in_parallel_array
    return context._replace(
        is_chunk=context.is_chunk
        or any(map(markers.POSSIBLE_CHUNK_NAME.search, types))
        or (path.endswith(_OUTPUT_PATHS) and members.get("role") in markers.CHUNK_ROLES),
        is_fragment=context.is_fragment or any(map(fragment_name.search, types)),
        is_listed=context.is_listed or (is_list and not context.is_chunk),
        is_first=context.is_first or (path == _CHOICE_PATH and members.get("index") == "0"),
        indexes=(*context.indexes, members.get("index", "0")) if is_in_parallel_array and not name else context.indexes,
        part_type=(members.get("type", ""), "thought" if members.get("thought") in ("true", "True") else ""),
        depth=context.depth + 1,
    )
