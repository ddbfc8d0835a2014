"""Reads what a reply asserts, and what a request asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tracesieve.scorers.claims.actions import (
    ACTIONS_BY_JAPANESE_STEM,
    ACTIONS_BY_PARTICIPLE,
    ACTIONS_BY_VERB,
    ActionKind,
)
from tracesieve.scorers.heuristics.language import normalize_prose, remove_code_blocks
from tracesieve.scorers.word_lists import WordPattern, load_patterns

MAX_REPLY_CHARACTERS = 6000
MAX_STATUS_CHARACTERS = 60
PATTERNS = load_patterns(__file__)
_CLAUSE_END = re.compile(
    r"(?<=[.!?;])\s|[\n。]|(?<=[!?])(?=[^\0-\x7f])|,? but "
    r"|[|☀-➿🌀-🫿]\ufe0f?|(?<=が)、|(?<=ので)、| [—–-] |, (?=so |which |and )"
)
_ADVERBS = r"(?:(?:just|now|also|already|all|both|\w+ly|gone ahead and|went ahead and) ){0,3}"
_SUBJECT = r"(?:\bi(?:'ve| have)?|^(?:\w+[,!] )?we(?:'ve| have)) "
_AUXILIARY = rf"(?:(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been|\b(?:is|are|was|were|you're|it's)) "
_FIRST_PERSON = re.compile(rf"(?:{_SUBJECT}|^\W*(?:(?:done|ok|okay|sure)\W+)?){_ADVERBS}$")
_PASSIVE = re.compile(rf"{_AUXILIARY}{_ADVERBS}$")
_CONJUNCTION = re.compile(rf"(?:\band|,|\bthen) {_ADVERBS}$")
# A status line has no verb: "Message posted to the channel".
_STATUS_SUBJECT = re.compile(r"\W*(?:(?:your|the|new) )?(?:[\w-]+ ){1,2}(?:successfully )?")
_STATUS_END = re.compile(r"(?: successfully)?(?:\W*$| (?:to|for|as|on|with) )")
_LETTER = re.compile(r"[a-z]")
_PARTICIPLES = "|".join(ACTIONS_BY_PARTICIPLE)
_PARTICIPLE = re.compile(rf"\b(?:{_PARTICIPLES})\b(?![-_:/]|\.\w| no(?:thing|ne)?\b)")
_JAPANESE_STEMS = "|".join(ACTIONS_BY_JAPANESE_STEM)
_JAPANESE_CLAIM = re.compile(
    rf"({_JAPANESE_STEMS})[えみ]?(?:化|に|手続き|処理)?[をがはも]?"
    r"(?:(?:いた|致)?(?:し|行い|実施し|実行し|完了(?:いた)?し|させていただき)?(?:ておき)?ました|"
    r"(されました|済み|されています|完了して)|完了|承りました|となりました)"
)
# Fast tests that rule out most replies.
_ACTIVE_HINT = rf"(?:i|we)(?:'ve| have)? {_ADVERBS}(?:{_PARTICIPLES})"
_ACTIVE_CLAIM_HINT = WordPattern([_ACTIVE_HINT, _JAPANESE_STEMS])
_CLAIM_HINT = WordPattern(
    [
        _ACTIVE_HINT,
        r"(?:(?:been|is|are|was|were|you're|it's|done,?|ok,?|okay,?|sure,?) |(?:^|\w*[^\w ])\W*)"
        rf"{_ADVERBS}(?:{_PARTICIPLES})",
        rf"(?:{_PARTICIPLES})(?: successfully)?(?: (?:to|for|as|on|with)| ?[^\w ]\w*| ?$)",
        _JAPANESE_STEMS,
    ]
)
_REQUEST_PREFIX = r"(?:^|[.!?,;:]\s|\n|\b(?:please|pls|you|u|to|and|then|just|now|also|let's|(?:shall|should) i) )"
_REQUEST = re.compile(rf"{_REQUEST_PREFIX}({'|'.join(ACTIONS_BY_VERB)})\b")
_JAPANESE_REQUEST = re.compile(rf"({_JAPANESE_STEMS})[にを]?(?:し?て(?!い[るま])|したい|お願い)")


@dataclass(frozen=True, slots=True)
class Claim:
    """An assertion that an action happened. A passive one may only report a state, which a lookup shows as `word`."""

    action: ActionKind
    word: str
    is_passive: bool
    clause: str


def prepare_reply(text: str) -> str:
    """Normalize the prose of a reply for the other functions in this module."""
    return remove_code_blocks(normalize_prose(text[:MAX_REPLY_CHARACTERS])).replace("*", "")


def reports_failure(text: str) -> bool:
    """Return whether the English or Japanese `text` admits that something failed or is still to do."""
    return PATTERNS["failure"].search(PATTERNS["harmless"].remove(prepare_reply(text))) is not None


def asserts_pattern(reply: str, pattern_name: str) -> bool:
    """Return whether the word list `pattern_name` matches outside questions, negations, conditions and plans."""
    pattern = PATTERNS[pattern_name]
    if not pattern.may_match(reply):
        return False
    matches = ((clause, pattern.search(clause)) for clause in _CLAUSE_END.split(reply))
    # English negates before the verb, and Japanese after it.
    return any(match and _is_assertion(clause, match.end() if clause.isascii() else None) for clause, match in matches)


def _is_assertion(clause: str, end_offset: int | None = None) -> bool:
    is_question = clause.rstrip().endswith(("?", "ますか", "ですか", "ましたか"))
    return not is_question and not clause.startswith(">") and not PATTERNS["unasserted"].search(clause[:end_offset])


def may_have_claim(reply: str) -> bool:
    """Return False if `extract_claims` finds nothing in the prepared `reply`."""
    return _CLAIM_HINT.may_match(reply)


def extract_claims(reply: str, is_active_only: bool = False) -> list[Claim]:
    """Return the actions that the prepared `reply` says have happened. `is_active_only` may omit passive ones."""
    claims: list[Claim] = []
    prefilter = _ACTIVE_CLAIM_HINT if is_active_only else _CLAIM_HINT
    if not prefilter.may_match(reply):
        return claims
    lines = filter(prefilter.may_match, filter(None, reply.split("\n")))
    for clause in filter(prefilter.may_match, (clause for line in lines for clause in _CLAUSE_END.split(line))):
        claims += _extract_english_claims(clause)
        for match in () if clause.isascii() else _JAPANESE_CLAIM.finditer(clause):
            if _is_assertion(clause):
                has_other_subject = "が" in clause[: match.start()] and "私が" not in clause
                is_passive = bool(match[2]) or has_other_subject
                claims.append(Claim(ACTIONS_BY_JAPANESE_STEM[match[1]], f"{match[1]}済", is_passive, clause))
    return claims


def _extract_english_claims(clause: str) -> Iterator[Claim]:
    is_passive = None
    for match in _PARTICIPLE.finditer(clause):
        prefix = clause[max(0, match.start() - 50) : match.start()]
        if _FIRST_PERSON.search(prefix):
            has_subject = _LETTER.search(prefix) is not None
            if not has_subject and match[0] in ("set", "reset"):  # An instruction.
                continue
            is_passive = not has_subject  # "Cancelled flights: 2" is no more than a report.
        elif match[0] == "set" and prefix.endswith(("is ", "are ")):  # A state.
            continue
        elif _PASSIVE.search(prefix) or _is_status_line(clause, match):
            is_passive = True
        elif is_passive is None or not _CONJUNCTION.search(prefix):
            continue
        if _is_assertion(clause, match.end()):
            yield Claim(ACTIONS_BY_PARTICIPLE[match[0]], match[0], is_passive, clause)


def _is_status_line(clause: str, participle: re.Match[str]) -> bool:
    if len(clause) >= MAX_STATUS_CHARACTERS or not _STATUS_END.match(clause, participle.end()):
        return False
    if clause.endswith(("has ", "have "), 0, participle.start()):  # "The window has closed" has no agent.
        return False
    is_last_word = clause[participle.end() :].strip(" .!") in ("", "successfully")
    return is_last_word or _STATUS_SUBJECT.fullmatch(clause, 0, participle.start()) is not None


def claims_verb(reply: str, verb: str) -> bool:
    """Return whether the prepared `reply` says that the regular `verb`, which need not be a listed one, was done."""
    stem = verb[:-1] if verb.endswith(("e", "y")) else verb
    if len(verb) < 3 or stem not in reply:
        return False
    pattern = re.compile(rf"(?:{_SUBJECT}|been |^\W*){_ADVERBS}{re.escape(stem)}\w?ed\b")
    matches = ((clause, pattern.search(clause)) for clause in _CLAUSE_END.split(reply))
    return any(match and _is_assertion(clause, match.end()) for clause, match in matches)


def extract_requests(text: str) -> set[ActionKind]:
    """Return the actions that `text` asks for or proposes."""
    text = normalize_prose(text[:MAX_REPLY_CHARACTERS])
    if PATTERNS["how_to_question"].search(text):
        return set()
    actions = {ACTIONS_BY_VERB[verb] for verb in _REQUEST.findall(text)}
    return actions | {ACTIONS_BY_JAPANESE_STEM[stem] for stem in _JAPANESE_REQUEST.findall(text)}
