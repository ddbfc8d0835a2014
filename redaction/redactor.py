"""The public redaction API."""

import secrets
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tracesieve.redaction.core.matches import Finding, RedactionError
from tracesieve.redaction.core.normalized_text import normalize_text
from tracesieve.redaction.core.stream_markers import has_stream_marker
from tracesieve.redaction.fields import (
    TEXT_TYPES,
    Field,
    convert_to_json_value,
    list_record_fields,
    replace_record_fields,
    restore_type,
    serialize_value,
)
from tracesieve.redaction.key import read_environment_key
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.span import Log, Span

if TYPE_CHECKING:
    from tracesieve.redaction.pipeline.engine import RedactionEngine
    from tracesieve.redaction.pipeline.json_tree import JsonNode
    from tracesieve.redaction.recognizers.known_values import KnownValues

T = TypeVar("T")


class RedactedGroup(NamedTuple):
    values: list[Any]
    """The redacted values, in the order of the fields."""
    hints: str | None
    """Keyed hashes of the values known in the group, for `Redactor.build_scrubber`. None if redaction is disabled."""


class Redactor:
    """Replaces personal data and secrets with pseudonyms such as `<EMAIL_ADDRESS_3f9a61c2d07b>`. Thread-safe.

    Methods that process text raise `RedactionError` if redaction fails.

    Args:
        config: The redaction settings. Defaults to `RedactionConfig()`.
        key: The HMAC key; equal keys give equal pseudonyms. Defaults to the environment's key, or else a random one.

    Raises:
        UserError: The name model cannot be loaded, or a setting cannot be applied.
    """

    def __init__(self, config: RedactionConfig | None = None, key: bytes | None = None) -> None:
        # The pipeline is imported lazily because its dependencies are slow to import.
        from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
        from tracesieve.redaction.pipeline.value_hints import HintCodec

        self._config = config = config or RedactionConfig()
        self._key = key or read_environment_key() or secrets.token_bytes(32)
        self._pseudonymizer = Pseudonymizer(self._key)
        self._hint_codec = HintCodec(self._pseudonymizer)
        self._lock = threading.Lock()
        self._engine: RedactionEngine | None = None
        if config.enabled:
            from tracesieve.redaction.pipeline import engine

            self._engine = engine.RedactionEngine(config, self._pseudonymizer)

    def __reduce__(self) -> tuple[type["Redactor"], tuple[RedactionConfig, bytes]]:
        """Pickle only the settings and the key, from which another process builds an equal redactor."""
        return type(self), (self._config, self._key)

    @property
    def key_id(self) -> str:
        """A fingerprint of the key that is safe to store and display."""
        return self._pseudonymizer.compute_digest("\0key id")

    def redact(self, text: str) -> str:
        """Return `text` with each detected value replaced by its pseudonym."""
        return str(self.redact_value(text))

    def find(self, text: str) -> list[Finding]:
        """Return the values that `redact` would replace, with character offsets into `text`.

        The chunks of a stream are not joined, so a value that is split between them is not reported.
        """
        return self._run_guarded(lambda: self._engine.find_entities(text) if self._engine else [])

    def redact_value(self, value: Any, key: str = "") -> Any:
        """Redact a JSON-like value.

        Args:
            value: A scalar, list or mapping. Bytes are converted to text.
            key: The name of the attribute that holds `value`, if any. It can determine the value's type.
        """
        return self.redact_fields({"": [(key, value)]})[""][0]

    def redact_fields(self, groups: Mapping[str, Sequence[Field]]) -> dict[str, list[Any]]:
        """Redact the fields of several traces in one batch.

        A value detected in one field is replaced in its whole group, and in later groups with the same non-empty id.

        Args:
            groups: The `(key, value)` fields of each trace, by trace id.

        Returns:
            The redacted values of each trace, in the order of its fields.
        """
        groups = {
            trace_id: self.redact_streams(trace_id, fields, fields) or fields for trace_id, fields in groups.items()
        }
        return {trace_id: group.values for trace_id, group in self.redact_groups(groups).items()}

    def may_have_streams(self, fields: Sequence[Field]) -> bool:
        """Return False if `redact_streams` would change nothing. `fields` may be deduplicated and in any order."""
        return self._engine is not None and has_stream_marker(fields)

    def redact_streams(
        self, trace_id: str, fields: Sequence[Field], context_fields: Sequence[Field]
    ) -> list[Field] | None:
        """Redact each streamed reply in `fields`, and remove token lists. The result still needs `redact_groups`.

        Args:
            trace_id: The id of the group in which to replace the detected values later.
            fields: Fields in their original order, with duplicates, as from `list_record_fields`.
            context_fields: Fields whose personal values are also replaced in the streams.

        Returns:
            The fields with their chunks rewritten, or None if they have no stream or token list.
        """
        return self._run_guarded(lambda: self._redact_streams(trace_id, fields, context_fields))

    def redact_groups(self, groups: Mapping[str, Sequence[Field]]) -> dict[str, RedactedGroup]:
        """Do the same as `redact_fields` without `redact_streams`, and also return the hints to store."""
        return self._run_guarded(lambda: self._redact_groups(groups))

    def build_scrubber(
        self, hint_lists: Sequence[str], texts: Iterable[str], spans: Sequence[Span] = (), logs: Sequence[Log] = ()
    ) -> tuple[Callable[[str, Any], Any], list[Span], list[Log]] | None:
        """Prepare to remove from a stored trace the values that only some of its requests knew.

        Args:
            hint_lists: The `RedactedGroup.hints` of each request.
            texts: All the stored text of the trace.
            spans: Its spans, if it has streams.
            logs: Its log records, if it has streams.

        Returns:
            A function from a key and its redacted value to the scrubbed value, and copies of `spans` and `logs` with
            their streams scrubbed. None if the trace has no such value.
        """
        from tracesieve.redaction.recognizers.known_values import KnownValueMatcher

        if not (engine := self._engine):
            return None
        fields = list_record_fields(spans, logs)
        nodes = _convert_to_nodes(fields)
        streams = self._run_guarded(lambda: engine.find_streams(nodes)) if nodes else []
        all_texts = chain(texts, [stream.join_chunks() for stream in streams])
        if not (known_values := self._hint_codec.find_values(hint_lists, all_texts)):
            return None
        if streams:
            self._run_guarded(lambda: engine.scrub_streams(streams, known_values))
        matcher = KnownValueMatcher(known_values)

        def scrub_value(key: str, value: Any) -> Any:
            text = serialize_value(value)
            if not any(matcher.find_entities(normalize_text(text).text)):
                return value
            text = self._run_guarded(lambda: engine.scrub_text(key, text, known_values))
            return restore_type(value, text)

        return scrub_value, *replace_record_fields(spans, logs, _convert_to_fields(nodes, fields))

    def set_max_process_count(self, max_process_count: int) -> None:
        """Let a call with megabytes of new text fork, to use several cores. The process must have no other threads."""
        if self._engine:
            self._engine.set_max_process_count(max_process_count)

    def take_counts(self) -> Counter[str]:
        """Return the number of replacements of each type since the previous call, and reset the counts."""
        with self._lock:
            return self._engine.take_counts() if self._engine else Counter()

    def add_counts(self, counts: Counter[str]) -> None:
        """Add `counts`, the result of `take_counts` in another process, to this redactor's counts."""
        with self._lock:
            if self._engine:
                self._engine.add_counts(counts)

    def get_known_values(self, trace_ids: Iterable[str]) -> dict[str, "KnownValues"]:
        """Return the raw values that earlier calls detected in each of `trace_ids`. They must stay in memory."""
        with self._lock:
            return self._engine.get_known_values(trace_ids) if self._engine else {}

    def add_known_values(self, values_by_trace: Mapping[str, "KnownValues"]) -> None:
        """Also replace `values_by_trace`, the result of `get_known_values` in another process, in later calls."""
        with self._lock:
            if self._engine:
                self._engine.add_known_values(values_by_trace)

    def compute_digests(self, value: str) -> list[str]:
        """Return the hashes that the pseudonyms of `value` contain. A full name or an address has one per part."""
        parts = self._run_guarded(lambda: self._engine.split_value(value) if self._engine else [value])
        return list(dict.fromkeys(map(self._pseudonymizer.compute_digest, parts)))

    def _run_guarded(self, operation: Callable[[], T]) -> T:
        """Run `operation` under the lock, and convert any exception to a `RedactionError`."""
        with self._lock:
            try:
                return operation()
            except Exception as error:
                error_type = type(error).__name__
        # Raise outside the handler so that the original exception, whose message may quote the text, is not chained.
        raise RedactionError(f"redaction failed ({error_type})")

    def _redact_streams(
        self, trace_id: str, fields: Sequence[Field], context_fields: Sequence[Field]
    ) -> list[Field] | None:
        if not (self._engine and has_stream_marker(fields)):
            return None
        nodes = _convert_to_nodes(fields)
        context_texts = ((key, serialize_value(value)) for key, value in context_fields)
        has_streams = self._engine.redact_streams(trace_id, nodes, context_texts)
        return _convert_to_fields(nodes, fields) if has_streams else None

    def _redact_groups(self, groups: Mapping[str, Sequence[Field]]) -> dict[str, RedactedGroup]:
        if not self._engine:
            return {
                group: RedactedGroup([convert_to_json_value(value) for _, value in fields], None)
                for group, fields in groups.items()
            }
        is_plain_number = self._engine.is_plain_number

        def convert_field(key: str, value: Any) -> tuple[str, str]:
            """A plain number becomes the empty text, which no other non-string does."""
            return key, "" if is_plain_number(key, value) else serialize_value(value)

        text_groups = {
            group: [field if type(field[1]) is str else convert_field(*field) for field in fields]
            for group, fields in groups.items()
        }
        return {
            group: RedactedGroup(
                [
                    text if type(value) is str else restore_type(value, text)
                    for (_, value), text in zip(groups[group], texts, strict=True)
                ],
                self._hint_codec.encode_values(known_values) if group else "",
            )
            for group, (texts, known_values) in self._engine.redact_groups(text_groups).items()
        }


def _convert_to_nodes(fields: Sequence[Field]) -> list["JsonNode"]:
    from tracesieve.redaction.pipeline.json_tree import JsonNode

    return [
        JsonNode(key, serialize_value(value), is_string=True, is_serialized=not isinstance(value, TEXT_TYPES))
        for key, value in fields
    ]


def _convert_to_fields(nodes: Sequence["JsonNode"], original_fields: Sequence[Field]) -> list[Field]:
    """Return `original_fields` with the edits that were made to their `nodes`."""
    from tracesieve.redaction.pipeline.json_tree import serialize_string

    return [
        (key, value if (text := serialize_string(node)) is None else restore_type(value, text))
        for node, (key, value) in zip(nodes, original_fields, strict=True)
    ]
