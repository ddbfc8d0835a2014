"""Decides whether two templates describe one failure: by their words for errors, and by meaning for free text."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tracesieve.collector.evaluation.issues.templates import MASK
from tracesieve.scorers.word_lists import load_word_lists

if TYPE_CHECKING:
    from tracesieve.learning.embedding import TextEmbedder

MIN_EMBEDDING_SIMILARITY = 0.35
MIN_WORD_SIMILARITY = 0.2
_MIN_SHARED_FRACTION = 0.85
# A position that differs among this many issues and a new template holds a value that masking has missed.
_MIN_VARIANT_COUNT = 2
_MAX_VALUE_TOKENS = 4
_STEM_LENGTH = 5
_TEMPLATE_PREFIX_LENGTH = 30
_TOKEN_PATTERN = re.compile(rf"[ぁ-ゟ]+|[ァ-ヿ]+|[一-鿿]+|{MASK}|[^\W_ぁ-鿿]+(?:[_-][^\W_ぁ-鿿]+)*")
_STOP_WORDS = frozenset(load_word_lists(__file__)["stop_words"])

TemplatesByIssue = Mapping[str, Sequence[str]]


def match_by_words(template: str, templates_by_issue: TemplatesByIssue) -> str | None:
    """Return the issue whose first template differs from `template` only in what is probably a value, if any."""
    tokens = _tokenize(template)
    issues_by_frame: dict[tuple[int, int], list[str]] = {}
    for issue_id, templates in templates_by_issue.items():
        other_tokens = _tokenize(templates[0])
        prefix_length = _count_equal_prefix(tokens, other_tokens)
        suffix_length = _count_equal_prefix(tokens[prefix_length:][::-1], other_tokens[prefix_length:][::-1])
        shared_count, token_count = prefix_length + suffix_length, max(len(tokens), len(other_tokens))
        if shared_count >= _MIN_SHARED_FRACTION * token_count:
            return issue_id
        if (shared_count >= 3 or prefix_length >= 2) and token_count - shared_count <= _MAX_VALUE_TOKENS:
            issues_by_frame.setdefault((prefix_length, suffix_length), []).append(issue_id)
    return next((ids[0] for ids in issues_by_frame.values() if len(ids) >= _MIN_VARIANT_COUNT), None)


def mask_varying_words(title: str, template: str, other_templates: Sequence[str]) -> str:
    """Mask the words of `template`, with which `title` ends, that any of `other_templates` lacks."""
    tokens = set(_tokenize(template))
    varying_tokens = tokens - tokens.intersection(*map(_tokenize, other_templates))
    # A long title ends with only the start of the template.
    if not varying_tokens or (start := title.find(template[:_TEMPLATE_PREFIX_LENGTH])) < 0:
        return title
    masked = _TOKEN_PATTERN.sub(lambda token: MASK if token[0].lower() in varying_tokens else token[0], title[start:])
    return title[:start] + re.sub(rf"{MASK}(?: ?{MASK})+", MASK, masked)


def match_by_meaning(text: str, templates_by_issue: TemplatesByIssue, embedder: "TextEmbedder | None") -> str | None:
    """Return the issue whose texts are most similar to `text`, if it is similar enough.

    Without an `embedder`, texts are compared by their content words.
    """
    similarities = {}
    if embedder:
        vector = embedder.embed_texts([_remove_stop_words(text)])[0]
        for issue_id, texts in templates_by_issue.items():
            centroid = embedder.embed_texts(list(map(_remove_stop_words, texts))).sum(axis=0)
            similarities[issue_id] = float(vector @ centroid) / (math.sqrt(centroid @ centroid) or 1.0)
    else:
        stems = _extract_stems(text)
        for issue_id, texts in templates_by_issue.items():
            similarities[issue_id] = max(_compute_overlap(stems, _extract_stems(other)) for other in texts)
    best_id = max(similarities, key=similarities.__getitem__, default=None)
    threshold = MIN_EMBEDDING_SIMILARITY if embedder else MIN_WORD_SIMILARITY
    return best_id if best_id and similarities[best_id] >= threshold else None


def _count_equal_prefix(left: list[str], right: list[str]) -> int:
    differences = (index for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(left), len(right)))


def _tokenize(text: str) -> list[str]:
    return _TOKEN_PATTERN.findall(text.lower())


def _remove_stop_words(text: str) -> str:
    """Drop the words that every reason has, such as "the agent", which would make all reasons similar."""
    return " ".join(token for token in _tokenize(text) if token not in _STOP_WORDS and token != MASK) or text


def _extract_stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in _remove_stop_words(text).split()}


def _compute_overlap(left: set[str], right: set[str]) -> float:
    return len(left & right) / (math.sqrt(len(left) * len(right)) or 1.0)
