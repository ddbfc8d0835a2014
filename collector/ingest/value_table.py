"""Collects the distinct values of one trace in one request, so that each is redacted once and stored once."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from tracesieve.collector.ingest.message_splitter import split_appended_messages, split_history
from tracesieve.common.json_encoding import encode_as_text
from tracesieve.schemas.span import Attributes
from tracesieve.store.serialization import LIST_PLACEHOLDER, PackedAttributes, TextReference

# A field is a (key, value) pair, because the redactor classifies a value partly by its key. Attribute names are
# redacted too, as values under this key.
ATTRIBUTE_NAME_KEY = "attribute.key"
# Shorter strings are stored inline, because a reference and a row would cost more than the text.
MIN_SHARED_TEXT_LENGTH = 64
TEXT_ID_LENGTH = 16

FieldIndex = int
"""The position of a field in `RawValueTable.fields`."""


class _History(msgspec.Struct, gc=False):
    """An attribute value that was split into messages. See `SplitHistory`.

    Attributes:
        prefix: An earlier history, whose messages come before `messages`.
        text_ids: The text ids of all messages, once it has been packed.
    """

    prefix: "_History | None"
    messages: list[FieldIndex]
    separator: str
    frame: FieldIndex | None = None
    text_ids: list[str] | None = None


class IndexedAttributes(NamedTuple):
    """Attributes whose names and values are in a `RawValueTable`."""

    names: tuple[FieldIndex, ...]
    values: list[FieldIndex | _History]


class RawValueTable:
    """The distinct fields of a trace before redaction.

    Attributes:
        fields: Each (key, value) pair to redact, in order of first occurrence.
    """

    def __init__(self) -> None:
        self.fields: list[tuple[str, Any]] = []
        self._indexes: dict[tuple[str, str | int], FieldIndex] = {}
        self._name_indexes: dict[tuple[str, ...], tuple[FieldIndex, ...]] = {}
        self._latest_histories: dict[str, tuple[str, _History]] = {}

    def add_value(self, key: str, value: Any) -> FieldIndex:
        field, new_index = (key, value), len(self.fields)
        # Values of other types are not deduplicated: lists are unhashable, and True == 1 == 1.0.
        index = self._indexes.setdefault(field, new_index) if type(value) in (str, int) else new_index
        if index == new_index:
            self.fields.append(field)
        return index

    def add_attributes(self, attributes: Attributes, *, splits_histories: bool = True) -> IndexedAttributes:
        """Add each attribute's name and value. A conversation history is added as its separate messages."""
        names = tuple(attributes)
        if (name_indexes := self._name_indexes.get(names)) is None:
            name_indexes = self._name_indexes[names] = tuple([self.add_value(ATTRIBUTE_NAME_KEY, key) for key in names])
        add_value = self.add_value
        values = [
            self._add_history(key, value)
            if splits_histories and type(value) is str and len(value) >= MIN_SHARED_TEXT_LENGTH and value[0] in "[{"
            else add_value(key, value)
            for key, value in attributes.items()
        ]
        return IndexedAttributes(name_indexes, values)

    def _add_history(self, key: str, text: str) -> _History | FieldIndex:
        """Add the messages of `text`, or `text` itself if it is not a history."""
        previous_text, prefix = self._latest_histories.get(key, ("", None))
        if prefix:
            is_single_message = prefix.prefix is None and len(prefix.messages) == 1
            parts = split_appended_messages(text, previous_text, None if is_single_message else prefix.separator)
        if not (prefix and parts):
            prefix, parts = None, split_history(text)
        if parts is None:
            return self.add_value(key, text)
        history = _History(prefix, [self.add_value(key, message) for message in parts.messages], parts.separator)
        if parts.frame is None:
            self._latest_histories[key] = (text, history)
        else:
            history.frame = self.add_value(key, parts.frame)
        return history


class RedactedValueTable:
    """Converts the fields of a trace to their stored form. Attributes must be packed in the order they were added.

    Args:
        redacted_values: The redacted value of each of `RawValueTable.fields`, in the same order.
        text_key: Keys the text ids. A text keeps its id when it is scrubbed, so a plain hash would allow guessing.

    Attributes:
        shared_texts: The texts that the packed values refer to, by text id.
    """

    def __init__(self, redacted_values: Iterable[Any], text_key: bytes) -> None:
        self.shared_texts: dict[str, str] = {}
        self._values = list(redacted_values)
        self._key_hash = hashlib.sha256(text_key)  # Truncation rules out length extension, so HMAC is not needed.
        self._text_ids: dict[FieldIndex, str] = {}

    def get_text(self, index: FieldIndex) -> str:
        """Return the redacted form of a string."""
        return encode_as_text(self._values[index])

    def get_inline_attributes(self, attributes: IndexedAttributes) -> Attributes:
        """Return the redacted form of attributes whose histories were not split."""
        pairs = zip(*attributes, strict=True)
        return {self.get_text(name): self._values[index] for name, index in pairs if isinstance(index, int)}

    def pack_attributes(self, attributes: IndexedAttributes) -> PackedAttributes:
        """Return the redacted form of `attributes`, with long texts shared."""
        values = self._values
        inline: Attributes = {}
        shared: dict[str, TextReference] = {}
        for name_index, index in zip(*attributes, strict=True):
            if isinstance(index, int):
                value = values[index]
                if type(value) is list or (type(value) is str and len(value) >= MIN_SHARED_TEXT_LENGTH):
                    value = self._pack_value(index)
            else:
                value = self._pack_history(index)
            if type(value) is TextReference:
                shared[values[name_index]], value = value, None  # The None preserves the order of the attributes.
            inline[values[name_index]] = value
        return PackedAttributes(inline, shared)

    def share_text(self, redacted_text: str, id_prefix: str = "") -> str:
        """Add a redacted text to `shared_texts`, and return its id, which starts with `id_prefix`."""
        text_hash = self._key_hash.copy()
        text_hash.update(redacted_text.encode())
        text_id = id_prefix + text_hash.hexdigest()[:TEXT_ID_LENGTH]
        self.shared_texts[text_id] = redacted_text
        return text_id

    def _pack_value(self, index: FieldIndex) -> Any:
        value = self._values[index]
        if type(value) is str and len(value) >= MIN_SHARED_TEXT_LENGTH:
            return TextReference([self._share_field(index)])
        if type(value) is list and value and all(type(item) is dict for item in value):
            return TextReference([self.share_text(encode_as_text(item)) for item in value], ",", structured=True)
        return value

    def _pack_history(self, history: _History) -> Any:
        if history.frame is not None and LIST_PLACEHOLDER not in self.get_text(history.frame):
            return self._pack_value(history.frame)  # Redaction replaced the whole array.
        history.text_ids = list(map(self._share_field, history.messages))
        if history.prefix:
            assert history.prefix.text_ids is not None, "a history must be packed after its prefix"
            history.text_ids[:0] = history.prefix.text_ids
        frame_id = None if history.frame is None else self._share_field(history.frame)
        return TextReference(history.text_ids, history.separator, frame_id)

    def _share_field(self, index: FieldIndex) -> str:
        if (text_id := self._text_ids.get(index)) is None:
            text_id = self._text_ids[index] = self.share_text(encode_as_text(self._values[index]))
        return text_id
