"""Scan the fields of each trace independently, then propagate the detected values across the trace."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice

from tracesieve.redaction.core.cache import GenerationalCache
from tracesieve.redaction.core.field_categories import FREE_TEXT, IDENTIFIER, MAX_KEY_LENGTH, KeyClassifier
from tracesieve.redaction.core.matches import Finding
from tracesieve.redaction.core.normalized_text import normalize_text
from tracesieve.redaction.names import japanese
from tracesieve.redaction.names.classifier import NameClassifier
from tracesieve.redaction.pipeline.json_tokenizer import MIN_CARD_DIGITS
from tracesieve.redaction.pipeline.json_tree import JsonNode
from tracesieve.redaction.pipeline.propagation import KnownValueIndex
from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
from tracesieve.redaction.pipeline.scan_result import ScanResult
from tracesieve.redaction.pipeline.scanner import ENTITY_SIZE_BYTES, PropagationMemo, Scanner
from tracesieve.redaction.pipeline.stream_finder import Stream, find_streams
from tracesieve.redaction.pipeline.streams import join_split_words, remove_partial_sentences, replace_stream_entities
from tracesieve.redaction.pipeline.text_analyzer import TextAnalyzer
from tracesieve.redaction.pipeline.token_lists import remove_token_lists
from tracesieve.redaction.recognizers.known_values import KnownValues
from tracesieve.redaction.recognizers.registry import RecognizerRegistry
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.span import EVENT_NAME_KEY, SPAN_NAME_KEY

_TRACE_CACHE_MEGABYTES = 16
_MAX_CACHED_VALUES_PER_TRACE = 500
_MAX_PROPAGATION_PASSES = 4
_MIN_CARD_NUMBER = 10 ** (MIN_CARD_DIGITS - 1)
_NAME_SEPARATORS = ("", " ", ". ", "-", "・", "\u3000")
# Keys that callers pass for span fields that are not attribute values.
_SPAN_FIELD_CATEGORIES = {"attribute.key": IDENTIFIER, SPAN_NAME_KEY: FREE_TEXT, EVENT_NAME_KEY: FREE_TEXT}

TextGroups = Mapping[str, Sequence[tuple[str, str]]]
"""The `(key, text)` fields of each trace, by trace id."""
_GroupResult = tuple[list[ScanResult], KnownValues]


class RedactionEngine:
    """Redacts groups of text fields. Not thread-safe; `Redactor` serializes calls."""

    def __init__(self, config: RedactionConfig, pseudonymizer: Pseudonymizer) -> None:
        self._key_classifier = KeyClassifier(config)
        self._classify_field_cached = lru_cache(maxsize=20_000)(self._classify_field)
        name_classifier = NameClassifier(config) if config.types.get("PERSON", True) else None
        analyzer = TextAnalyzer(RecognizerRegistry(config, self._key_classifier), name_classifier)
        analyzer.load_english_rules()
        self._pseudonymizer = pseudonymizer
        self._scanner = Scanner(self._key_classifier, analyzer, pseudonymizer)
        self._values_by_trace: GenerationalCache[str, KnownValues] = GenerationalCache(
            _TRACE_CACHE_MEGABYTES, lambda values: ENTITY_SIZE_BYTES * len(values)
        )
        self._replacement_counts: Counter[str] = Counter()

    def redact_groups(self, groups: TextGroups) -> dict[str, tuple[list[str], KnownValues]]:
        """Return the redacted texts of each group in the order of its fields, and the values known in the group."""
        redacted_groups = {}
        for trace_id, (results, known_values) in self._scan_groups(groups).items():
            self._replacement_counts.update(chain.from_iterable([result.entity_types for result in results]))
            redacted_groups[trace_id] = [result.redacted_text for result in results], known_values
        return redacted_groups

    def redact_streams(
        self, trace_id: str, nodes: Sequence[JsonNode], context_fields: Iterable[tuple[str, str]]
    ) -> bool:
        """Edit `nodes`, and return whether they have a stream or a token list. See `Redactor.redact_streams`."""
        removed_count = sum(remove_token_lists(node, self._key_classifier) for node in nodes)
        if not (streams := self.find_streams(nodes)):
            return removed_count > 0
        joined_fields = [("", stream.join_chunks()) for stream in streams]
        results, _ = self._scan_groups({trace_id: [*context_fields, *joined_fields]})[trace_id]
        for stream, result in zip(streams, results[-len(streams) :], strict=True):
            replace_stream_entities(stream, tuple(result.iter_entities()), self._pseudonymizer)
            remove_partial_sentences(stream)
            join_split_words(stream)
            self._replacement_counts.update(result.entity_types)
        return True

    def find_streams(self, nodes: Sequence[JsonNode]) -> list[Stream]:
        return find_streams(nodes, self._key_classifier)

    def scrub_streams(self, streams: Iterable[Stream], known_values: KnownValues) -> None:
        """Also replace `known_values` in the chunks of the already redacted `streams`."""
        index = KnownValueIndex(known_values)
        for stream in streams:
            result = self._scanner.scan_input((FREE_TEXT, stream.join_chunks()))
            entities = self._scanner.propagate_values(result, index, {}).iter_entities()
            replace_stream_entities(stream, tuple(entities), self._pseudonymizer)

    def is_plain_number(self, key: str, value: object) -> bool:
        """Return whether `value` is an integer that neither its length nor `key` can make personal, such as a count."""
        is_short = type(value) is int and abs(value) < _MIN_CARD_NUMBER
        return is_short and not self._classify_field_cached(key[-MAX_KEY_LENGTH:]).isupper()

    def scrub_text(self, key: str, text: str, known_values: KnownValues) -> str:
        """Return the already redacted `text` of the field `key`, with `known_values` also replaced."""
        result = self._scanner.scan_input((self._classify_field_cached(key[-MAX_KEY_LENGTH:]), text))
        return self._scanner.propagate_values(result, KnownValueIndex(known_values), {}).redacted_text

    def find_entities(self, text: str) -> list[Finding]:
        """Return the findings in `text`, in order. Adjacent words of one name are merged into one finding."""
        (result,), _ = self._scan_groups({"": [("", text)]})[""]
        findings: list[Finding] = []
        for entity in result.iter_entities():
            finding = Finding(entity.start, entity.end, entity.type, entity.reason)
            if findings and _is_same_name(text, findings[-1], finding):
                finding = finding._replace(start=findings.pop().start)
            findings.append(finding)
        return findings

    def split_value(self, value: str) -> list[str]:
        """Split a personal value into the parts that get separate pseudonyms: name words or address lines."""
        text = normalize_text(value).text.strip()
        if _may_be_name(text):
            return [text[start:end] for start, end in japanese.split_name(text, 0, len(text))] or [text]
        entities = list(self._scanner.scan_input((FREE_TEXT, text)).iter_entities())
        is_address = any(entity.type == "LOCATION" for entity in entities)
        return [entity.value for entity in entities] if is_address else [text]

    def set_max_process_count(self, max_process_count: int) -> None:
        self._scanner.max_process_count = max_process_count

    def take_counts(self) -> Counter[str]:
        """Return the number of replacements of each type since the previous call, and reset the counts."""
        counts, self._replacement_counts = self._replacement_counts, Counter()
        return counts

    def add_counts(self, counts: Counter[str]) -> None:
        self._replacement_counts.update(counts)

    def get_known_values(self, trace_ids: Iterable[str]) -> dict[str, KnownValues]:
        """Return the cached values of each of `trace_ids` that has any."""
        return {trace_id: values for trace_id in trace_ids if (values := self._values_by_trace.get(trace_id))}

    def add_known_values(self, values_by_trace: Mapping[str, KnownValues]) -> None:
        """Add `values_by_trace` to the cached values of each trace."""
        for trace_id, new_values in values_by_trace.items():
            cached_values = self._values_by_trace.get(trace_id) or frozenset()
            values = cached_values | new_values
            if trace_id and len(cached_values) < len(values) <= _MAX_CACHED_VALUES_PER_TRACE:
                self._values_by_trace.put(trace_id, values)

    def _classify_field(self, key: str) -> str:
        if key in _SPAN_FIELD_CATEGORIES:
            return _SPAN_FIELD_CATEGORIES[key]
        return self._key_classifier.classify_key(key)

    def _scan_groups(self, groups: TextGroups) -> dict[str, _GroupResult]:
        classify_field = self._classify_field_cached
        inputs = [(classify_field(key[-MAX_KEY_LENGTH:]), text) for fields in groups.values() for key, text in fields]
        results = iter(self._scanner.scan_inputs(inputs))
        resolve_answers = self._scanner.answer_resolver.resolve_answers
        return {
            trace_id: self._propagate_known_values(trace_id, resolve_answers(list(islice(results, len(fields)))))
            for trace_id, fields in groups.items()
        }

    def _propagate_known_values(self, trace_id: str, initial_results: list[ScanResult]) -> _GroupResult:
        """Redact every value detected in the trace from all of its fields.

        Repeats until no new value is found, at most `_MAX_PROPAGATION_PASSES` times, so that redaction is idempotent.
        """
        known_values, results = self._values_by_trace.get(trace_id) or frozenset(), initial_results
        propagated_count = 0
        memo: PropagationMemo = {}
        for _ in range(_MAX_PROPAGATION_PASSES):
            known_values = known_values.union(*[result.known_values for result in results if result.known_values])
            if len(known_values) == propagated_count:
                break
            propagated_count = len(known_values)
            index = KnownValueIndex(known_values)
            is_disjoint, propagate_values = index.terms.isdisjoint, self._scanner.propagate_values
            results = [
                result if is_disjoint(result.terms) else propagate_values(result, index, memo)
                for result in initial_results
            ]
        self.add_known_values({trace_id: known_values})
        return results, known_values


def _is_same_name(text: str, previous: Finding, current: Finding) -> bool:
    return (
        previous.type == current.type == "PERSON"
        and previous.why == current.why
        and text[previous.end : current.start] in _NAME_SEPARATORS
    )


def _may_be_name(text: str) -> bool:
    is_dotted_identifier = "." in text.strip(".") and " " not in text
    return not (any(map(str.isdigit, text)) or "@" in text or "_" in text or is_dotted_identifier)
