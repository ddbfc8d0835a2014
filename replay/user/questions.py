"""Finds the question in an agent's reply, and scores how well a recorded user message answers it."""

import re

from tracesieve.replay.matching.terms import extract_terms
from tracesieve.scorers.word_lists import load_word_lists

MAX_SEARCHED_CHARACTERS = 4000
MAX_QUESTION_CHARACTERS = 300
MIN_QUESTION_OVERLAP = 0.5
# An option matches its abbreviation, as `prod` and `production` do.
MIN_PREFIX_CHARACTERS = 4
_WORD_LISTS = load_word_lists(__file__)
_REQUEST, _CLOSING, _CONFIRMATION = (
    re.compile("|".join(_WORD_LISTS[name]), re.IGNORECASE) for name in ("requests", "closings", "confirmations")
)
_VAGUE_TERMS = extract_terms(" ".join(_WORD_LISTS["vague_words"]))
_VALUE_PATTERNS = {
    re.compile(kind, re.IGNORECASE): re.compile(value) for kind, value in _WORD_LISTS["value_patterns"].items()
}
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")
_OPTION = r"[^\s,、?？ぁ-ゟ]+"
_ALTERNATIVES = re.compile(
    rf"((?:{_OPTION}, ){{0,5}}{_OPTION}),? or (?:(?:the|in|on|to|a|an|for) ){{0,2}}({_OPTION})"
    rf"|({_OPTION})(?:と|か|ですか、|、?それとも|または)、?({_OPTION})(?=の?、?ど(?:ちら|っち)|ですか)",
    re.IGNORECASE,
)
_ASKED_NOUN = re.compile(r"\b(?:which|what|your) (\w+)|どの([一-鿿ァ-ヿ]+)", re.IGNORECASE)


def find_question(reply: str) -> str:
    """Return the sentences of `reply` that ask the user for something specific, or an empty string.

    "Could you tell me more?" and "Anything else?" are not specific.
    """
    sentences = (sentence.strip() for sentence in _SENTENCE_BOUNDARY.split(reply[-MAX_SEARCHED_CHARACTERS:]))
    questions = [
        sentence
        for sentence in sentences
        if _REQUEST.search(sentence)
        and not _CLOSING.search(sentence)
        and (_extract_specific_terms(sentence) or re.match(r"(?i)\W*(shall|should) I\b", sentence))
    ]
    return " ".join(questions)[-MAX_QUESTION_CHARACTERS:]


def is_confirmation_request(question: str) -> bool:
    """Return whether `question` offers or proposes an action, so that yes or no answers it."""
    sentences = _SENTENCE_BOUNDARY.split(question)
    return not _extract_options(question) and any(map(_CONFIRMATION.search, sentences))


def score_answer(question: str, text: str, recorded_question: str, goal: str) -> float:
    """Return how well a user message answers `question`. 0 means that it does not.

    Args:
        question: The result of `find_question`.
        text: The user message.
        recorded_question: The question that `text` answered in the recorded session, or an empty string.
        goal: The user's request. A question that merely repeats its words is not answered by them.
    """
    if question == recorded_question:
        return 4.0
    text_terms = extract_terms(text)
    if options := _extract_options(question):
        return 3.0 if any(_is_same_word(option, term) for option in options for term in text_terms) else 0.0
    asked_terms = _extract_specific_terms(question) - extract_terms(goal)
    asked_terms |= _extract_specific_terms(" ".join(map("".join, _ASKED_NOUN.findall(question))))
    if asked_terms:
        overlap = len(asked_terms & extract_terms(recorded_question)) / len(asked_terms)
        if overlap >= MIN_QUESTION_OVERLAP:
            return 2.0 + overlap
    if is_confirmation_request(question):
        return 0.0
    overlap = len(asked_terms & text_terms) / max(1, len(asked_terms))
    if value_patterns := [value for kind, value in _VALUE_PATTERNS.items() if kind.search(question)]:
        return 1.0 + overlap if any(pattern.search(text) for pattern in value_patterns) else 0.0
    return overlap if overlap >= MIN_QUESTION_OVERLAP else 0.0


def _extract_specific_terms(text: str) -> set[str]:
    return extract_terms(text) - _VAGUE_TERMS


def _extract_options(question: str) -> set[str]:
    """Return the terms on both sides of the `or` in a question such as "prod or staging?"."""
    return extract_terms(" ".join(map(" ".join, _ALTERNATIVES.findall(question)))) - {"yes", "no", "not"}


def _is_same_word(left: str, right: str) -> bool:
    shorter, longer = sorted((left, right), key=len)
    return shorter == longer or (len(shorter) >= MIN_PREFIX_CHARACTERS and longer.startswith(shorter))
