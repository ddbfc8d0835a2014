"""Recognize a password that consists of ordinary words, by the sentence that states it."""

import re
from functools import cache

from tracesieve.redaction.core.languages import SCRIPT_LETTERS, build_alternation, fold_text, load_languages
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.names.lexicon import POPULAR, lookup_word
from tracesieve.redaction.names.tagger_features import FUNCTION_WORD_CODE, fold_word, lookup_codes

REASON = "the sentence that states it"

_MAX_PREFIX_LENGTH = 30
_MAX_STATEMENT_LENGTH = 60
_MIN_PASSWORD_BYTES = 4
_MIN_PASSPHRASE_WORDS = 4  # Prose of this length has several frequent words.
_FREQUENT_WORD_CODE = re.compile("[a-z]*[678].?|[a-z]*5w?")
_LETTER = f"[{''.join(SCRIPT_LETTERS.values())}\u3041-\u30fc]"
_CLAUSE_END = r"[.,;!)]*+[ \r]*+(?:\n|\Z)|[.,;!)]++ | [-–—(]|[。、،।]|(?<![ -~])[,!]"


def match_word_password(text: str, folded_text: str, label_start: int, label_end: int) -> EntityMatch | None:
    """Match the words that are stated to be the password whose label is `text[label_start:label_end]`."""
    start, end = max(0, label_start - _MAX_PREFIX_LENGTH), label_end + _MAX_STATEMENT_LENGTH
    is_owned = bool(_compile_owners().search(folded_text, start, label_start))
    spans = []
    for code, statement_pattern in _compile_statements().items():
        for statement in statement_pattern.finditer(folded_text, start, end):
            # Folding turns the Portuguese and Italian `è` (is) into `e` (and).
            last_word = text[statement.start() : statement.end()].split()[-1]
            has_label = statement.start() <= label_start < statement.end()
            if not has_label or last_word in load_languages()[code].conjunctions:
                continue
            match = _compile_password(code).match(folded_text, statement.end())
            if match and not _is_password(text[match.start(1) : match.end(1)], code, is_owned):
                return None  # Several languages can share a statement, and only one of them knows the predicate.
            if match:
                spans.append(match.span(1))
    return EntityMatch(*min(spans), "SECRET", REASON) if spans else None


def _is_password(value: str, language_code: str, is_owned: bool) -> bool:
    words = value.split()
    if len(value.encode()) < _MIN_PASSWORD_BYTES:
        return False
    if is_owned and load_languages()[language_code].passwords.owners and _is_own_password(words, language_code):
        return True
    if len(words) == 2:  # Mostly a term, as in "the password is user input".
        return False
    max_predicate_count = int(len(words) >= _MIN_PASSPHRASE_WORDS)
    return sum(is_predicate(word, language_code) for word in words) <= max_predicate_count


def _is_own_password(words: list[str], language_code: str) -> bool:
    """Return whether `words`, which follow "my password is", have no function word and do not end as a predicate."""
    parts = "-".join(words).lower().split("-")
    if not set(parts).isdisjoint(load_languages()[language_code].passwords.predicates):
        return False
    if any(lookup_codes(language_code, fold_word(part))[0] >= FUNCTION_WORD_CODE for part in parts):
        return False
    endings = (words[-1].lower(), parts[-1], fold_word(parts[-1]))
    return not any(map(_compile_predicates(language_code).fullmatch, endings))


def is_predicate(word: str, language_code: str) -> bool:
    """Return whether `word` is more likely to describe a value, as `wrong` and `expired` do, than to be one."""
    language, folded_word = load_languages()[language_code], fold_word(word)
    if word.count("-") == 1 and word[1:].islower():  # As in `case-sensitive`.
        return any(is_predicate(part, language_code) for part in word.split("-"))
    if not (word[1:].islower() or word.isupper() or word.lower() == word):  # As in `BlueHorse`.
        return False
    if any(map(_compile_predicates(language_code).fullmatch, (word.lower(), folded_word))):
        return True
    if not language.tagger or lookup_word(word).given_name == POPULAR:
        return False
    return bool(_FREQUENT_WORD_CODE.fullmatch(lookup_codes(language_code, folded_word)[0])) or any(
        lookup_codes(language_code, folded_word + suffix)[0] for suffix in language.passwords.adjective_suffixes
    )


@cache
def _compile_statements() -> dict[str, re.Pattern[str]]:
    return {
        code: re.compile("|".join(language.passwords.statements), re.MULTILINE)
        for code, language in load_languages().items()
        if language.passwords.statements
    }


@cache
def _compile_owners() -> re.Pattern[str]:
    """Match a possessive of any language, and up to two more words, at the end of a text."""
    languages = load_languages().values()
    owners = build_alternation(fold_text(word) for language in languages for word in language.passwords.owners)
    return re.compile(rf"\b(?:{owners}) (?:[\w-]++ ){{0,2}}\Z")


@cache
def _compile_password(language_code: str) -> re.Pattern[str]:
    """Match up to five words that end their clause."""
    language = load_languages()[language_code]
    ending = build_alternation(map(fold_text, language.conjunctions + language.passwords.endings)) or "(?!)"
    ending = f" (?:{ending})(?!{_LETTER})" if language.has_word_boundaries else f" ?(?:{ending})"
    word = f"{_LETTER}{{2,24}}{'+' if language.has_word_boundaries else '?'}"
    return re.compile(rf" ?[「“]?({word}(?:[ -]{word}){{0,4}}?)[」”]?(?:{_CLAUSE_END}|{ending})")


@cache
def _compile_predicates(language_code: str) -> re.Pattern[str]:
    # A suffix keeps its accents, which distinguish the French `expiré` from `licorne`.
    words = (word if "*" in word else fold_word(word) for word in load_languages()[language_code].passwords.predicates)
    return re.compile(build_alternation(words).replace(r"\*", ".*"))
