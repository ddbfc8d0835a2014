"""Detects whether the assistant asked for confirmation and whether the user gave it."""

import re

from tracesieve.scorers.effects.tool_names import WRITE_VERBS, split_tool_name
from tracesieve.scorers.heuristics.language import extract_stems, normalize_prose
from tracesieve.scorers.word_lists import WordPattern, load_patterns

MAX_TEXT_CHARACTERS = 4000
_PATTERNS = load_patterns(__file__)
_SENTENCE = re.compile(r"[^.!?。,、]+[.!?。,、]?")
_IMPERATIVE = re.compile(
    r"(?:^|[.!,] )(?:(?:please|just|then|now|(?:i want|i'd like|i would like)(?: you)? to|you can) )*([a-z]+)"
)
_NEGATED_ACTION = WordPattern(
    [rf"(?:not|dont|cannot|\w+n't)(?: \w+){{0,3}} (?:{'|'.join(verb.removesuffix('e') for verb in WRITE_VERBS)})\w*"]
)
_JAPANESE_IMPERATIVE = re.compile(r"([一-鿿ァ-ヺー]{2,12})を?(?:して|で(?:お願い|。|$))")


def may_be_proposal(assistant_text: str) -> bool:
    """Return False if the assistant only asked for information.

    "Sure, it is 17" in reply to "What is the order number?" does not confirm any action.
    """
    text = normalize_prose(assistant_text)
    return not _PATTERNS["information_requests"].search(text) or bool(_PATTERNS["confirmation_requests"].search(text))


def is_affirmative(text: str, proposal: str = "") -> bool:
    """Return whether `text` is consent without a refusal, a condition or a doubt anywhere in it.

    Args:
        text: The user's reply.
        proposal: The assistant's question. Requesting its action, as in "Cancel it please", is consent too.
            Repeating what it would keep, as in "Yes, and keep the boots", is no reservation.
    """
    text = normalize_prose(text[:MAX_TEXT_CHARACTERS]).strip()
    statements = "".join(clause for clause in _SENTENCE.findall(text) if not clause.endswith(("?", "か。"))).strip()
    if not _PATTERNS["affirmations"].search(statements) and not _requests_proposed_action(statements, proposal):
        return False
    if _PATTERNS["retention"].search(normalize_prose(proposal[-MAX_TEXT_CHARACTERS:])):
        text = _PATTERNS["repeated_retention"].remove(text)
    text = _PATTERNS["harmless"].remove(text).strip(" ,")
    if _PATTERNS["reservations"].search(text) or _NEGATED_ACTION.search(text):
        return False
    is_explicit = _PATTERNS["affirmations"].search(statements[:20]) and (
        _PATTERNS["explicit_consent"].search(statements) or _requests_proposed_action(statements, proposal)
    )
    return bool(is_explicit) or not _PATTERNS["weak_reservations"].search(text)


def is_approval(result: str) -> bool:
    """Return whether the `result` of a tool that asks the user is consent."""
    return result.strip().lower() == "true" or (is_affirmative(result) and "false" not in result.lower())


def is_question_tool(name: str) -> bool:
    """Return whether a tool's name says that it asks the user, as `ask_user` and `request_approval` do."""
    return _PATTERNS["question_tools"].search(" ".join(split_tool_name(name))) is not None


def _requests_proposed_action(text: str, proposal: str) -> bool:
    verbs = [verb for verb in _IMPERATIVE.findall(text) if verb in WRITE_VERBS] + _JAPANESE_IMPERATIVE.findall(text)
    if not verbs or not proposal:
        return False
    proposal = normalize_prose(proposal[-MAX_TEXT_CHARACTERS:])
    return any(stem in proposal for stem in extract_stems(" ".join(verbs)))
