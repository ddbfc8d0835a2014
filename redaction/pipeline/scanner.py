"""Split texts into JSON values and chunks, analyze each distinct one once, and cache the results."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, cast

from tracesieve.common.forked_map import map_in_forks
from tracesieve.redaction.core.cache import GenerationalCache
from tracesieve.redaction.core.field_categories import (
    ANSWER_PREFIX,
    FREE_TEXT,
    IDENTIFIER,
    KEEP,
    QUALIFIED_PREFIX,
    TECHNICAL,
    KeyClassifier,
    is_text_part,
)
from tracesieve.redaction.core.matches import EntityMatches
from tracesieve.redaction.pipeline.answers import QUESTION_TERM, AnswerResolver
from tracesieve.redaction.pipeline.chunker import split_text
from tracesieve.redaction.pipeline.json_logs import is_json_log, mark_log_values
from tracesieve.redaction.pipeline.json_shapes import JsonSplitter
from tracesieve.redaction.pipeline.json_tokenizer import is_technical_key
from tracesieve.redaction.pipeline.propagation import KnownValueIndex, extract_terms, select_propagated_values
from tracesieve.redaction.pipeline.pseudonyms import Pseudonymizer
from tracesieve.redaction.pipeline.scan_result import ScanInput, ScanResult, SegmentColumns, transpose_segments
from tracesieve.redaction.pipeline.text_analyzer import TextAnalyzer
from tracesieve.redaction.recognizers.known_values import KnownValueMatcher, KnownValues
from tracesieve.redaction.recognizers.questions import detect_question

_MAX_NESTING_DEPTH = 8  # JSON nested more deeply inside strings is analyzed as free text.
_RESULT_CACHE_MEGABYTES = 96
_PROPAGATION_CACHE_MEGABYTES = 16
_MIN_QUESTION_LENGTH = 4
_MIN_CHARACTERS_PER_PROCESS = 500_000
_MAX_SAFE_KEY_COUNT = 10_000

# Estimates for cache accounting.
_RESULT_SIZE_BYTES = 400
_BYTES_PER_CHARACTER = 4
_BYTES_PER_CHILD = 80
_BYTES_PER_TERM = 60
ENTITY_SIZE_BYTES = 120

PropagationMemo = dict[tuple[ScanInput, KnownValues], ScanResult]
"""The propagation results of one trace. A large value overflows the cache, and each pass would analyze it again."""


class _ScanPlan(NamedTuple):
    """The results that one batch has allocated and must complete. They enter the cache only when they are complete."""

    results: dict[ScanInput, ScanResult]
    leaves: list[ScanResult]
    """Those to analyze whole."""
    composites: list[ScanResult]
    """Those that were split."""


class Scanner:
    """Produces a `ScanResult` for each text, reusing the results of repeated values."""

    def __init__(self, key_classifier: KeyClassifier, analyzer: TextAnalyzer, pseudonymizer: Pseudonymizer) -> None:
        self._key_classifier = key_classifier
        self._analyzer = analyzer
        self.max_process_count = 1
        self._pseudonymizer = pseudonymizer
        self._result_cache = GenerationalCache[ScanInput, ScanResult](_RESULT_CACHE_MEGABYTES, _estimate_size_bytes)
        self._propagation_cache = GenerationalCache[tuple[ScanInput, KnownValues], ScanResult](
            _PROPAGATION_CACHE_MEGABYTES, _estimate_size_bytes
        )
        self._build_matcher = lru_cache(maxsize=256)(KnownValueMatcher)
        self._safe_keys: set[str] = set()  # JSON keys that were scanned and contain no personal value.
        self._json_splitter = JsonSplitter(key_classifier, self._safe_keys)
        self.answer_resolver = AnswerResolver(self.scan_input, pseudonymizer)

    def scan_input(self, scan_input: ScanInput) -> ScanResult:
        return self.scan_inputs([scan_input])[0]

    def scan_inputs(self, inputs: Sequence[ScanInput]) -> list[ScanResult]:
        """Return the result of each of `inputs`. No result depends on the other inputs."""
        plan = _ScanPlan({}, [], [])
        results, new_results = self._allocate_results(plan, inputs)
        for _ in range(_MAX_NESTING_DEPTH):
            if new_results:
                new_results = self._split_results(plan, new_results)
        plan.leaves.extend(new_results)
        self._complete_leaves(plan.leaves)
        # A nested text is shorter than the one that contains it, and so is complete before it.
        for composite in sorted(plan.composites, key=lambda result: len(result.scan_input[1])):
            composite.merge_children(self._pseudonymizer)
            if QUESTION_TERM in composite.terms:
                self._resolve_child_answers(composite)
        self._result_cache.put_all(plan.results)
        return results

    def propagate_values(self, result: ScanResult, index: KnownValueIndex, memo: PropagationMemo) -> ScanResult:
        """Return `result` with the values in `index` also redacted. Pass one `memo` for all fields of a trace."""
        if not (known_values := index.find_candidates(result.terms)):
            return result
        cache_key = (result.scan_input, known_values)
        if (updated_result := self._propagation_cache.get(cache_key) or memo.get(cache_key)) is None:
            if result.children:
                updated_result = self._rescan_children(result, index, memo)
            else:
                updated_result = self._rescan_leaf(result, known_values)
            self._propagation_cache.put(cache_key, updated_result)
            memo[cache_key] = updated_result
        return updated_result

    def _allocate_results(
        self, plan: _ScanPlan, inputs: Sequence[ScanInput]
    ) -> tuple[list[ScanResult], list[ScanResult]]:
        """Return the cached or else an incomplete result of each of `inputs`, and those that are new in `plan`."""
        results = self._result_cache.get_recent(inputs)
        new_results = []
        for index in [index for index, result in enumerate(results) if result is None]:
            category, text = scan_input = inputs[index]
            if category == KEEP or (category == IDENTIFIER and self._analyzer.is_opaque_id(text)):
                results[index] = ScanResult(scan_input, text)
            elif result := plan.results.get(scan_input) or self._result_cache.get(scan_input):
                results[index] = result
            else:
                results[index] = plan.results[scan_input] = result = ScanResult(scan_input)
                new_results.append(result)
        return cast("list[ScanResult]", results), new_results

    def _split_results(self, plan: _ScanPlan, results: list[ScanResult]) -> list[ScanResult]:
        """Add each of `results` to the leaves or the composites of `plan`, and return their new children."""
        composites = []
        child_inputs: list[ScanInput] = []
        for result in results:
            if columns := self._split_text(*result.scan_input):
                inputs, result.child_starts, result.child_ends = columns
                child_inputs += inputs
                composites.append(result)
            else:
                plan.leaves.append(result)
        children, new_children = self._allocate_results(plan, child_inputs)
        offset = 0
        for result in composites:
            result.children = children[offset : (offset := offset + len(result.child_starts))]
        plan.composites.extend(composites)
        return new_children

    def _complete_leaves(self, leaves: list[ScanResult]) -> None:
        character_count = sum([len(leaf.scan_input[1]) for leaf in leaves])
        process_count = min(self.max_process_count, character_count // _MIN_CHARACTERS_PER_PROCESS)
        if process_count < 2:
            self._analyze_leaves(leaves)
            return
        partitions = [leaves[index::process_count] for index in range(process_count)]
        for leaf, copy in zip(chain(*partitions), chain(*map_in_forks(self._analyze_leaves, partitions)), strict=True):
            leaf.redacted_text, leaf.terms, leaf.known_values = copy.redacted_text, copy.terms, copy.known_values
            leaf.entity_types, leaf.leaf_entities = copy.entity_types, copy.leaf_entities

    def _analyze_leaves(self, leaves: list[ScanResult]) -> list[ScanResult]:
        analyses = self._analyzer.analyze_inputs([leaf.scan_input for leaf in leaves])
        for leaf, (entities, remaining_text) in zip(leaves, analyses, strict=True):
            self._complete_leaf(leaf, entities, remaining_text)
        return leaves

    def _resolve_child_answers(self, result: ScanResult) -> None:
        children = self.answer_resolver.resolve_answers(result.children)
        if children != result.children:
            result.children = children
            result.merge_children(self._pseudonymizer)

    def _rescan_children(self, result: ScanResult, index: KnownValueIndex, memo: PropagationMemo) -> ScanResult:
        is_disjoint = index.terms.isdisjoint
        children = [
            child if is_disjoint(child.terms) else self.propagate_values(child, index, memo)
            for child in result.children
        ]
        return result if children == result.children else result.replace_children(children, self._pseudonymizer)

    def _rescan_leaf(self, result: ScanResult, known_values: KnownValues) -> ScanResult:
        matcher = self._build_matcher(known_values)
        if not (analysis := self._analyzer.extend_analysis(result.scan_input, result.leaf_entities, matcher)):
            return result
        updated_result = ScanResult(result.scan_input)
        self._complete_leaf(updated_result, *analysis)
        return updated_result

    def _split_text(self, category: str, text: str) -> SegmentColumns | None:
        """Return the JSON values or chunks of `text`, or None if it must be analyzed whole."""
        may_be_json = not (text[:1].isalnum() or is_text_part(category) or category.startswith(ANSWER_PREFIX))
        if may_be_json and (columns := self._json_splitter.split_document(text, category)):
            return mark_log_values(text, columns) if is_json_log(text) else columns
        if (category == FREE_TEXT or category.startswith(QUALIFIED_PREFIX)) and self._analyzer.supports_chunking:
            segments = split_text(text, self._key_classifier)
            return transpose_segments(segments) if segments else None
        return None

    def _complete_leaf(self, result: ScanResult, entities: EntityMatches, remaining_text: str) -> None:
        category, text = result.scan_input
        if remaining_text:
            result.terms = extract_terms(remaining_text)
            if _may_be_question(remaining_text) and detect_question(remaining_text):
                result.terms |= {QUESTION_TERM}
        if entities:
            result.redacted_text = self._pseudonymizer.replace_entities(text, entities)
            result.entity_types = tuple([entity.type for entity in entities])
            result.known_values = select_propagated_values(category, text, entities)
            result.leaf_entities = entities
            return
        result.redacted_text = text
        if category == TECHNICAL and len(self._safe_keys) < _MAX_SAFE_KEY_COUNT and is_technical_key(text):
            self._safe_keys.add(text)


def _may_be_question(text: str) -> bool:
    return len(text) > _MIN_QUESTION_LENGTH and (" " in text or not text.isascii())


def _estimate_size_bytes(result: ScanResult) -> int:
    return (
        _RESULT_SIZE_BYTES
        + _BYTES_PER_CHARACTER * len(result.scan_input[1])
        + _BYTES_PER_CHILD * len(result.children)
        + _BYTES_PER_TERM * len(result.terms)
        + ENTITY_SIZE_BYTES * len(result.entity_types)
    )
