"""Decide the ambiguous English name candidates, with the tagger and, if `redaction.model` names one, the NER model."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tracesieve.redaction.core.languages import load_languages
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import ADDRESS_MARKER, MARKERS, NAME_MARKER, OTHER_MARKER
from tracesieve.redaction.names.english import AmbiguousCandidate
from tracesieve.redaction.names.lexicon import fold_case_and_accents, lookup_word
from tracesieve.redaction.names.routing import ENGLISH, get_peak_zipf
from tracesieve.redaction.names.tagger import compute_logit
from tracesieve.redaction.names.tagger_features import tokenize_sentence
from tracesieve.redaction.names.tagger_network import load_tagger
from tracesieve.redaction.names.vocabulary import is_foreign_word
from tracesieve.redaction.names.words import LETTER
from tracesieve.schemas.config.redaction import RedactionConfig

_REASON = "the name tagger for en"
_PART_LOG_ODDS = 1.0
_MAX_PREFIX_LOG_ODDS = -2.5
_MODEL_WEIGHT = 0.35
_MAX_DOUBTFUL_LOG_ODDS = 2.5  # The model's evidence cannot outweigh more than this.
_BASE_INFERENCE_BUDGET = 16
_CHARACTERS_PER_EXTRA_INFERENCE = 500
_TOKEN = re.compile(rf"[\w{LETTER}'’]+|[{MARKERS}]|[.,:;!?()\"&@\n-]")
_MARKER_SUBSTITUTES = {NAME_MARKER: "John", ADDRESS_MARKER: "Main Street", OTHER_MARKER: "it"}
_MAX_CONTEXT_TOKENS = 3
_MAX_CONTEXT_CHARACTERS = 60
_TAGGER_CONTEXT_CHARACTERS = 32
# Markdown emphasis is not in the training text, and unified digits increase the cache hit rate.
_TAGGER_SUBSTITUTES = str.maketrans("123456789", "0" * 9, "*")


class NameClassifier:
    """Adds the evidence of the tagger, and of the model if there is one, to the prior log-odds of candidates."""

    def __init__(self, config: RedactionConfig) -> None:
        self._model = None
        if config.model:
            from tracesieve.redaction.names.model import load_model  # Its runtime is slow to import.

            self._model = load_model(config.model, config.model_revision)
        self._score_window_cached = lru_cache(maxsize=10_000)(self._score_window)
        settings = load_languages()[ENGLISH].tagger
        self._threshold = compute_logit(settings.threshold) if settings else 0
        # Load the English tables now, so that the first request does not pay for it and forked workers share them.
        tag_candidate("Hello", 0, 5)
        get_peak_zipf("hello")

    def select_names(self, text: str, candidates: list[AmbiguousCandidate]) -> list[EntityMatch]:
        """Return the `candidates` of `text` that are names.

        Cache hits count against the inference budget, so that the result does not depend on any other text.
        """
        budget = _BASE_INFERENCE_BUDGET + len(text) // _CHARACTERS_PER_EXTRA_INFERENCE if self._model else 0
        names = []
        for start, end, prior_log_odds, entity_type in candidates:
            words = tag_candidate(text, start, end)
            mean_log_odds = sum([log_odds for _, _, log_odds in words]) / len(words)
            offset = prior_log_odds - self._threshold
            if budget and abs(mean_log_odds + offset) < _MAX_DOUBTFUL_LOG_ODDS:
                budget -= 1
                offset += _MODEL_WEIGHT * self._score_window_cached(*_build_window(text, start, end))
            if mean_log_odds + offset > 0:
                first_word_start, first_word_end, first_log_odds = words[0]
                is_ordinary = lookup_word(text[start + first_word_start : start + first_word_end]).frequency
                if is_ordinary and first_log_odds + offset < _MAX_PREFIX_LOG_ODDS:  # `The`, `Pastor`
                    start += words[1][0]
                names.append(EntityMatch(start, end, entity_type, _REASON))
            else:  # A part of the candidate may still be a name.
                spans = [(start + word[0], start + word[1]) for word in words if word[2] + offset > _PART_LOG_ODDS]
                names += [EntityMatch(*span, entity_type, _REASON) for span in spans]
        return [name for name in names if not is_foreign_word(ENGLISH, text, name.start, name.end)]

    def _score_window(self, *parts: tuple[str, ...]) -> float:
        from tracesieve.redaction.names.model import ContextWindow

        # Each window is scored alone, because padding to the length of other windows changes the result slightly.
        return compute_logit(max(self._model.predict_probabilities([ContextWindow(*parts)])[0])) if self._model else 0


def tag_candidate(text: str, start: int, end: int) -> tuple[tuple[int, int, float], ...]:
    """Return each word of `text[start:end]`, as offsets from `start`, with the tagger's log-odds that it is a name.

    The tagger reads only the whole words near the candidate on its line.
    """
    before = text[max(0, start - _TAGGER_CONTEXT_CHARACTERS) : start]
    after = text[end : end + _TAGGER_CONTEXT_CHARACTERS]
    if "\n" in before or len(before) == _TAGGER_CONTEXT_CHARACTERS:
        before = before.rpartition("\n")[2] if "\n" in before else before.partition(" ")[2]
    if "\n" in after or len(after) == _TAGGER_CONTEXT_CHARACTERS:
        after = after.partition("\n")[0] if "\n" in after else after.rpartition(" ")[0]
    return _tag_excerpt(before.translate(_TAGGER_SUBSTITUTES), text[start:end], after.translate(_TAGGER_SUBSTITUTES))


@lru_cache(maxsize=20_000)
def _tag_excerpt(before: str, name: str, after: str) -> tuple[tuple[int, int, float], ...]:
    excerpt = before + name + after
    spans, tokens = tokenize_sentence(ENGLISH, excerpt)
    indexes = [index for index, (start, end) in enumerate(spans) if end > len(before) > start - len(name)]
    tagger = load_tagger(ENGLISH)
    offset = max(0, indexes[0] - tagger.context_size)
    log_odds = tagger.predict_log_odds(tokens[offset : indexes[-1] + 1 + tagger.context_size])
    return tuple(
        (max(0, spans[index][0] - len(before)), min(len(name), spans[index][1] - len(before)), log_odds[index - offset])
        for index in indexes
        if tokens[index][0][0].isalnum()
    )


def _build_window(text: str, start: int, end: int) -> tuple[tuple[str, ...], ...]:
    """Return the fields of the `ContextWindow` of `text[start:end]`, with normalized context."""
    left_tokens = _TOKEN.findall(text, max(0, start - _MAX_CONTEXT_CHARACTERS), start)[-_MAX_CONTEXT_TOKENS:]
    right_tokens = _TOKEN.findall(text, end, end + _MAX_CONTEXT_CHARACTERS)[:_MAX_CONTEXT_TOKENS]
    # The model was trained on English news, and labels upper-case or accented words as locations and organisations.
    words = tuple(
        fold_case_and_accents(word).title() if word.isupper() or word.islower() or not word.isascii() else word
        for word in text[start:end].split()
    )
    left_context = tuple(_normalize_context(left_tokens[::-1]))[::-1]
    return left_context, words, tuple(_normalize_context(right_tokens))


def _normalize_context(tokens: list[str]) -> Iterator[str]:
    """Yield `tokens`, ordered outwards from a candidate, up to a line break.

    Markers and numbers are replaced with fixed words to increase the cache hit rate.
    """
    for token in tokens:
        if token == "\n":
            return
        yield _MARKER_SUBSTITUTES.get(token) or ("1" if token[-1].isdigit() else token)
