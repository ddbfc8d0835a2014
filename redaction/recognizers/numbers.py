"""Recognize card numbers, bank accounts and government ids. python-stdnum validates the checksums."""

import re
from collections.abc import Iterator
from functools import lru_cache

from stdnum import iban, luhn

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.redaction.recognizers.base import (
    FIRST_DIGIT,
    NUMBER_END,
    Recognizer,
    build_context_validator,
    build_pattern_recognizer,
    extract_digits,
    follows_business_id_label,
)

_BRANDS = load_alternation(__package__, "card_brand_patterns")
_CARD_WORDS = rf"card|\bcc\b|credit|debit|{_BRANDS}|カード"
_follows_card_word = build_context_validator(rf"(?:{_CARD_WORDS})\D*$", 60)
# Issued prefixes and lengths. They exclude timestamps in milliseconds to nanoseconds, which start with 1.
_ISSUED_CARD_NUMBER = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7]|6\d|35)\d{14}(?:\d{3})?|3[47]\d{13}|3[0689]\d{12}|(?:2131|1800)\d{11}"
)
_CARD = re.compile(
    rf"{FIRST_DIGIT}(?:\d{{11,18}}|\d{{3}}([ .-]|\s\s?|, ?| - )"
    rf"(?:\d{{6}}\1\d{{4,5}}|\d{{4}}\s?\1?\d{{4}}\1\d{{1,4}}(?P<extra_group>\1\d{{3}})?))"
    r"(?!\w|-\w|\.\d)",
    re.ASCII,
)


def _find_cards(text: str) -> Iterator[EntityMatch]:
    for match in _CARD.finditer(text):
        # A final group of three digits may be a CVV, so the number is also tried without it.
        ends = (match.end(), match.start("extra_group")) if match["extra_group"] else (match.end(),)
        for end in ends:
            if reason := _get_card_reason(match, extract_digits(text[match.start() : end])):
                yield EntityMatch(match.start(), end, "CREDIT_CARD", reason)
                break


def _get_card_reason(match: re.Match[str], digits: str) -> str | None:
    """Return the reason why `digits` is a card number, or None if it is not one."""
    has_valid_checksum = luhn.is_valid(digits)
    is_grouped = bool(match[1]) and "," not in match[1]  # With commas, it may be a list of numbers.
    is_timestamp = digits[0] == "1" and not is_grouped and len(digits) != 15
    if has_valid_checksum and (_ISSUED_CARD_NUMBER.fullmatch(digits) or (is_grouped and len(digits) > 13)):
        reason = "its checksum"
    elif (has_valid_checksum or len(digits) in (15, 16)) and not is_timestamp and _follows_card_word(match):
        reason = "a number after a word such as card"
    else:
        return None
    return None if follows_business_id_label(match) else reason


_IBAN_GROUP = re.compile(r"[A-Za-z\d]++", re.ASCII)
_IBAN = re.compile(  # The lookahead lets one IBAN follow another.
    r"(?:(?<!\w)|(?<=IBAN))(?=([A-Za-z]{2} ?\d\d(?:[A-Za-z\d]{11,30}+|"
    r"[A-Za-z\d]{0,4}+(?:(?:[ ._/-]| - |  )(?:[A-Za-z]{0,4}+\d[A-Za-z\d]{0,25}+|[A-Za-z]{1,4}+)){1,9}))"
    r"(?![A-Za-z\d]))",
    re.ASCII,
)
_IBAN_FORMAT = re.compile(r"[A-Z]{2}\d\d[A-Z]{0,4}\d{12,26}")
_follows_bank_word = build_context_validator(r"iban|account|recipient|sender|transfer|口座", 40)
_MIN_IBAN_LENGTH = 15
_IBAN_GROUP_LENGTH = 4


def _find_ibans(text: str) -> Iterator[EntityMatch]:
    for match in _IBAN.finditer(text):
        account, valid_account, valid_end, plausible_end = "", "", 0, 0
        # The match may include short words and numbers after the IBAN, so the longest valid prefix counts.
        for group in _IBAN_GROUP.finditer(text, *match.span(1)):
            is_aligned = len(account) % _IBAN_GROUP_LENGTH == 0
            account += group[0]
            if _is_valid_iban(account):
                valid_account, valid_end = account, group.end()
            elif is_aligned and _IBAN_FORMAT.fullmatch(account):
                plausible_end = group.end()
        if valid_end:  # The compact form is hashed, so that the separators do not change the pseudonym.
            yield EntityMatch(match.start(), valid_end, "IBAN_CODE", "its checksum", valid_account)
        elif plausible_end and _follows_bank_word(match) and not follows_business_id_label(match):
            yield EntityMatch(match.start(), plausible_end, "IBAN_CODE", "its form, after a word such as account")


@lru_cache(maxsize=1000)  # The checksum is slow, and a conversation repeats its accounts.
def _is_valid_iban(text: str) -> bool:
    return len(text) >= _MIN_IBAN_LENGTH and iban.is_valid(text, check_country=False)


_follows_ssn_word = build_context_validator(r"(?:\bssn|social security)\D*$", 40)
_follows_my_number_word = build_context_validator(r"(?:マイナンバー|個人番号|my ?number)\D*$", 30)
# Numbers that start with 9 are taxpayer ids, which are as personal. Repeated and counting digits are placeholders.
_ISSUED_SSN = re.compile(r"(?!000|666|123456789|(\d)\1{8})\d{3}(?!00)\d\d(?!0000)\d{4}")
_MY_NUMBER_WEIGHTS = (6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2)


def _is_ssn(match: re.Match[str]) -> bool:
    if _follows_ssn_word(match):
        return True
    is_grouped = len(match[0]) == 11
    return is_grouped and bool(_ISSUED_SSN.fullmatch(extract_digits(match[0]))) and not follows_business_id_label(match)


def _is_my_number(match: re.Match[str]) -> bool:
    """Validate a Japanese Individual Number ("My Number")."""
    if _follows_my_number_word(match):
        return True
    *digits, check_digit = map(int, extract_digits(match[0]))
    remainder = sum(digit * weight for digit, weight in zip(digits, _MY_NUMBER_WEIGHTS, strict=True)) % 11
    has_valid_checksum = check_digit == (0 if remainder <= 1 else 11 - remainder)
    # One in ten 12-digit numbers has a valid checksum, so the digits must also be grouped.
    return has_valid_checksum and not match[0].isdigit() and not follows_business_id_label(match)


_LAST_DIGITS = (
    rf"(?i:\bend(?:ing|(?:ing|s|ed)? (?:in|with)|s(?= \d))|last[ _-](?:four|"
    rf"4)(?:[ _-]digits)?(?: of [a-z ]{{1,30}}?)?(?: are| is)?"
    rf"|(?:{_BRANDS}|\bcard)(?: card)?(?: number)?|下4桁|下四桁|末尾)[はが]?[ :#*(\"'`“•.…xX-]{{0,20}}"
)
_ID_WORDS = (
    r"passport|driv(?:er'?’?s?|ing) licen[cs]e|licen[cs]e (?:number|no|plate)|national (?:id|insurance)|\bni number|"
    r"tax ?(?:payer )?id|id(?:entity)? card|\bid[ _]number|(?:bank )?account (?:number|no)|medical record|\bmrn\b|"
    r"\bnhs\b|aadhaar|(?:insurance|medicare|medicaid) (?:id|number)|口座番号|旅券|パスポート|免許証|保険証"
)
_BANK_WORDS = r"\b(?:acct|a/c|sort[ -]?code|bsb)\b"
_ROUTING_WORDS = r"\b(?:routing|aba|rtn)\b"
_BEFORE_NUMBER = r"\.?(?: (?:transit )?(?:number|num|no)\b\.?)?(?: is)?[ :#=*\"']{0,6}+"
_PAYMENT_CONTEXT = re.compile(rf"{_CARD_WORDS}|payment|account|phone|ssn|digits|[{MARKERS}]|桁", re.IGNORECASE)
_UNMASKED_GROUPS = re.compile(r"(?:\d{4} ){3}\*{4} |\*{4} \d{4} \d{4}")
_follows_business_word = build_context_validator(
    r"\b(?:order|ticket|tracking|invoice|booking|reservation|item)(?: id| number)? $", 24
)


def _is_last_digits(match: re.Match[str]) -> bool:
    if _follows_business_word(match):
        return False
    if not re.fullmatch(r"(?:19|20)\d\d", match["value"]):
        return True
    # Digits that could be a year, as in "ending in 2025", need a payment context.
    return bool(_PAYMENT_CONTEXT.search(match.string, max(0, match.start() - 40), match.end()))


def _is_last_group(match: re.Match[str]) -> bool:
    """Return False for a mask that stands for a missing reading, as in `fan speeds 3552 3391 **** 3515`."""
    return not _UNMASKED_GROUPS.search(match.string, max(0, match.start() - 20), match.end() + 5)


RECOGNIZERS = [
    Recognizer(  # An IBAN's digits can pass as a card number.
        r"(?i:\b[a-z]{2}\d\d(?:[a-z\d]{11}|(?: [a-z\d]{4}){2}))|IBAN[A-Z]{2}\d|"
        r"(?:^|[^\w-])(?:[A-Za-z]{2}|[A-Z]{2} )\d\d[A-Z]*[ ._/-]+(?:[A-Za-z]+[ ._/-]*)?\d{4}",
        _find_ibans,
        trigger=r"\b[A-Za-z]{2}\d\d|[A-Z]{2} ?\d\d",
    ),
    Recognizer(r"\d{12}|\d{4}[\s.,-]+\d{4,6}[\s.,-]+\d{4}", _find_cards),
    build_pattern_recognizer(
        "US_SSN",
        "its form",
        r"\d{3}[ -]\d\d[ -]\d{4}|(?i:ssn|social security)",
        rf"{FIRST_DIGIT}\d\d([ -]?)\d\d\1\d{{4}}{NUMBER_END}",
        _is_ssn,
    ),
    build_pattern_recognizer(
        "ID_NUMBER",
        "a My Number",
        r"\d{4}[ -]?\d{4}[ -]?\d{4}",
        rf"{FIRST_DIGIT}(?<!\d \d)\d{{3}}([ -]?)\d{{4}}\1\d{{4}}{NUMBER_END}(?! \d{{4}})",
        _is_my_number,
    ),
    build_pattern_recognizer(
        "ID_NUMBER",
        "a number after a word such as passport",
        rf"(?i){_ID_WORDS}",
        rf"(?i:{_ID_WORDS})[^\d\n.,;{MARKERS}]{{0,24}}?\.? ?(?<![\w$])"
        r"(?P<value>(?!\d{4}-\d\d-\d\d\b)(?:[A-Za-z]{1,5}-?|[A-Z]{2} )?"
        r"\d(?:[A-Z\d]|[ -](?=\d)){4,24}+(?: [A-D]\b)?)(?!\w)",
    ),
    build_pattern_recognizer(
        "ID_NUMBER",
        "a number after a word such as sort code",
        rf"(?i){_BANK_WORDS}|{_ROUTING_WORDS}",
        rf"(?i)(?:{_BANK_WORDS}|{_ROUTING_WORDS}(?=\D{{1,24}}+\d{{9}}\b)){_BEFORE_NUMBER}"
        r"(?P<value>(?!\d{4}-\d\d-\d\d\b)\d(?:[ -]?\d){5,19}+)(?!\w|[.,]\d)",
    ),
    build_pattern_recognizer(
        "CARD_DIGITS",
        "a card's last digits",
        rf"(?i)(?:\bend(?:ing|s|ed)?(?: in| with)?|card(?: number)?|{_BRANDS}|桁.?|末尾.?)"
        r"[^a-wyz\d\n]*\d{4}\b|last.(?:four|4)",
        rf"{_LAST_DIGITS}(?<![\d_])(?P<value>\d{{4}})(?![\w:/]|[.,-]\d| \d{{4}})",
        _is_last_digits,
        trigger=r"[^\d_]\d{4}(?:[^\w:/-]|-\D|-?$)",
    ),
    build_pattern_recognizer(
        "CARD_DIGITS",
        "a card's last digits",
        r"(?:[*xX]{3}|[•●·]{2})[ -]?\d{4}|\((?:\.\.\.|…) ?\d{4}",
        r"(?:[*xX]{4}|[•●·]{2}|\(\.\.\.|\(…|(?<!\*)\*{3}(?=\d{4}(?!\*)))[ -]?(?P<value>\d{4})(?![\w:/]|[.,-]\d)",
        _is_last_group,
    ),
]
