"""Recognizers that the config adds: value lists, patterns and Presidio recognizers.

Presidio is imported only if the config needs it, because it imports spaCy, which takes seconds.
"""

from __future__ import annotations

from collections.abc import Iterator
from inspect import isclass
from typing import TYPE_CHECKING, Any

import re2

from tracesieve.common.errors import UserError
from tracesieve.common.imports import import_object
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.recognizers.base import MATCH_ALL, Recognizer
from tracesieve.redaction.recognizers.known_values import KnownValue, KnownValueMatcher
from tracesieve.schemas.config.redaction import CustomPattern, RedactionConfig
from tracesieve.schemas.pseudonym import BUILT_IN_ENTITY_TYPES, PSEUDONYM_PATTERN

if TYPE_CHECKING:
    from presidio_analyzer import EntityRecognizer

_MIN_SCORE = 0.3
_CONTEXT_SCORE_BONUS = 0.35
_MAX_CONTEXT_CHARACTERS = 60
# Presidio receives overlapping chunks, because some of its patterns take more than linear time.
_CHUNK_LENGTH = 2000
_CHUNK_OVERLAP = 200


def build_value_list_recognizer(values: list[str], entity_type: str) -> Recognizer:
    """Build a recognizer that reports each whole-word occurrence of `values` as `entity_type`."""
    matcher = KnownValueMatcher(frozenset(KnownValue(value, entity_type) for value in values), "listed in the config")
    return Recognizer(MATCH_ALL, matcher.find_entities)


def build_custom_pattern_recognizer(pattern: CustomPattern) -> Recognizer:
    """Build a recognizer for one entry of `redaction.patterns`."""
    compiled_pattern = re2.compile(pattern.regex)
    group = compiled_pattern.groupindex.get("value", 0)

    def find_entities(text: str) -> Iterator[EntityMatch]:
        for match in compiled_pattern.finditer(text):
            start, end = match.span(group)
            if start < end:
                yield EntityMatch(start, end, pattern.type, "a pattern in the config")

    return Recognizer(MATCH_ALL, find_entities)


def wrap_presidio_recognizer(recognizer: EntityRecognizer) -> Recognizer:
    """Adapt a Presidio recognizer, which then runs without spaCy's analysis.

    Raises:
        UserError: One of its entity types is not valid in a pseudonym.
    """
    entity_types = recognizer.supported_entities
    for entity_type in entity_types:
        if not PSEUDONYM_PATTERN.fullmatch(f"<{entity_type}_{'0' * 12}>"):
            raise UserError(
                f"redaction.recognizers: write the type {entity_type!r} in capitals, digits and underscores"
            )
    reason = f"the recognizer {vars(recognizer)['name']}"
    context_words = [word.lower() for word in recognizer.context or ()]

    def find_entities(text: str) -> list[EntityMatch]:
        entities = []
        for offset in range(0, max(1, len(text) - _CHUNK_OVERLAP), _CHUNK_LENGTH - _CHUNK_OVERLAP):
            chunk = text[offset : offset + _CHUNK_LENGTH]
            for result in recognizer.analyze(chunk, entity_types, None) or ():  # type: ignore[arg-type]
                context = chunk[max(0, result.start - _MAX_CONTEXT_CHARACTERS) : result.start].lower()
                bonus = _CONTEXT_SCORE_BONUS if any(word in context for word in context_words) else 0
                if result.score + bonus >= _MIN_SCORE:
                    entities.append(EntityMatch(offset + result.start, offset + result.end, result.entity_type, reason))
        return sorted(entities, key=lambda entity: (entity.start, -entity.end))

    return Recognizer(MATCH_ALL, find_entities)


def load_presidio_recognizers(config: RedactionConfig) -> list[EntityRecognizer]:
    """Return the recognizers in `config.recognizers`, then the predefined ones that `config.types` enables.

    Raises:
        UserError: A recognizer cannot be loaded, or `config.types` names an unknown type.
    """
    recognizers = [_import_recognizer(name) for name in config.recognizers]
    custom_types = {pattern.type for pattern in config.patterns}
    for recognizer in recognizers:
        custom_types.update(recognizer.supported_entities)
    presidio_types = config.types.keys() - BUILT_IN_ENTITY_TYPES.keys() - custom_types
    if not presidio_types:
        return recognizers
    predefined = _create_predefined_recognizers()
    if unknown_types := sorted(presidio_types - predefined.keys()):
        choices = ", ".join([*BUILT_IN_ENTITY_TYPES, *sorted(predefined.keys() - BUILT_IN_ENTITY_TYPES.keys())])
        raise UserError(f"redaction.types: there is no type {unknown_types[0]}; the types are {choices}")
    return recognizers + [predefined[name] for name in sorted(presidio_types) if config.types[name]]


def _import_recognizer(name: str) -> EntityRecognizer:
    from presidio_analyzer import EntityRecognizer

    target = import_object(name)
    try:
        recognizer = target if isinstance(target, EntityRecognizer) else target()
    except Exception as error:  # User code can raise any exception.
        raise UserError(f"redaction.recognizers: cannot load {name} ({type(error).__name__}: {error})") from None
    if not isinstance(recognizer, EntityRecognizer):
        raise UserError(f"redaction.recognizers: {name} is not a Presidio EntityRecognizer")
    return recognizer


def _create_predefined_recognizers() -> dict[str, EntityRecognizer]:
    """Return Presidio's pattern recognizers by entity type."""
    from presidio_analyzer import PatternRecognizer, predefined_recognizers

    classes: list[Any] = [member for member in vars(predefined_recognizers).values() if isclass(member)]
    recognizers = (member() for member in classes if PatternRecognizer in member.__mro__)
    return {recognizer.supported_entities[0]: recognizer for recognizer in recognizers}
