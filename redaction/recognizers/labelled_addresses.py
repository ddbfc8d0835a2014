"""Find the extent of an address that follows a label, in any language and format."""

import re

from tracesieve.redaction.core.languages import fold_text
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.word_lists import load_alternation

_MIN_ADDRESS_LENGTH = 5
_MAX_STREET_WORDS = 7
_NON_POSTAL = re.compile(r"[@:%$<{]|0x|\d\.\d|IPv")
_STREET_TYPE = re.compile(
    rf"(?:la )?(?:{load_alternation(__package__, 'street_prefix_patterns')}|улице|проспекте) (?:\S++ ){{1,3}}(?<! a )\d"
)
_UP_TO_LAST_NUMBER = re.compile(
    rf"(?:[^\s\d.,;!?。{MARKERS}@/]{{1,30}}+\.?,? ?){{0,6}}?\d[^\s,.;!?。]{{0,20}}+"
    rf"(?:(?:,? (?:[^\s\d.,;!?。{MARKERS}]{{1,12}}+\.? ?)?)\d[^\s,.;!?。]{{0,8}}+){{0,3}}(?![.:]\d)"
)
_NEXT_WORD = re.compile(rf",? ([^\s\d.,:;!?。।،|\"<(){MARKERS}]{{1,30}}+)(?!:)")
_UNIT_NUMBER = re.compile(r"(?:(?<=Apt)\.|(?<=[^\W\d])) \d{1,4}(?![\w.,/-]\d|\w)")
_STREET_WITHOUT_NUMBER = re.compile(
    r"[A-ZÀ-ÞА-Я][^\W\d]++(?: [a-z]{1,3}+){0,2} [A-ZÀ-ÞА-Я][^\W\d]++(?: [^\W\d]++){0,3}$", re.MULTILINE
)


def find_address_end(text: str, start: int, limit: int, is_field: bool, links: re.Pattern[str]) -> int | None:
    """Return the end offset of the address at `start`, or None if the text there is not one.

    Args:
        text: Normalized text.
        start: The offset after the label and its link word or colon.
        limit: The offset of the next label.
        is_field: Whether a colon follows the label. The address then needs no number if it ends the line.
        links: Matches the folded link words of the label's language, which end a street's name.
    """
    if not (match := _UP_TO_LAST_NUMBER.match(text, start, limit)):
        match = _STREET_WITHOUT_NUMBER.match(text, start) if is_field else None
        return match.end() if match else None
    end = match.end()
    if text[start].isdigit() and " " not in match[0]:  # The street's name follows the house number.
        for _ in range(_MAX_STREET_WORDS):
            word = _NEXT_WORD.match(text, end, limit)
            if not word or word[1].islower() or links.fullmatch(fold_text(word[1])):
                break
            end = word.end()
        if unit_number := _UNIT_NUMBER.match(text, end):
            end = unit_number.end()
    address = text[start:end]
    is_prose = address.islower() and not _STREET_TYPE.match(address)
    return None if len(address) < _MIN_ADDRESS_LENGTH or is_prose or _NON_POSTAL.search(address) else end
