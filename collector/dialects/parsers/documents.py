"""Parses the documents that a retrieval returned."""

from typing import Any

from tracesieve.collector.dialects.parsers.values import (
    get_first,
    get_nested,
    parse_json_or_literal,
    to_label,
    to_list,
    to_number,
    to_text,
)
from tracesieve.schemas.run import Document

_WRAPPER_KEYS = ("documents", "outputs", "output", "results", "nodes")
_MAX_WRAPPER_DEPTH = 2


def parse_documents(value: Any) -> list[Document]:
    """Return the documents in the output of a retrieval span."""
    value = parse_json_or_literal(value)
    for _ in range(_MAX_WRAPPER_DEPTH):
        if isinstance(value, dict) and (inner_value := get_first(value, *_WRAPPER_KEYS)) is not None:
            value = inner_value
    return [_parse_document(item) for item in to_list(value)]


def _parse_document(item: Any) -> Document:
    if not isinstance(item, dict):
        return Document(text=to_text(item))
    inner_value = get_first(item, "document", "kwargs", "node")
    fields = inner_value if isinstance(inner_value, dict) else item
    metadata = parse_json_or_literal(get_first(fields, "metadata", "meta"))
    content = get_first(fields, "content", "page_content", "pageContent", "text")
    if content is None and fields.keys() - {"id", "score", "metadata"}:
        content = fields  # A structured record with no text field.
    return Document(
        id=to_label(get_first(fields, "id", "id_")) or to_label(get_nested(metadata, "id")),
        text=to_text(content),
        score=to_number(fields.get("score", item.get("score", get_nested(metadata, "score")))),
        metadata=metadata if isinstance(metadata, dict) else {},
    )
