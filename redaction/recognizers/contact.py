"""Recognize e-mail addresses, phone numbers, IP addresses and user names."""

import ipaddress
import re
from collections.abc import Iterator

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import is_in_statement
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.handles import is_full_name_handle, is_handle
from tracesieve.redaction.recognizers.base import (
    FIRST_DIGIT,
    NUMBER_END,
    Recognizer,
    build_context_validator,
    build_pattern_recognizer,
    extract_digits,
    follows_business_id_label,
    restrict_to_prose,
)
from tracesieve.redaction.recognizers.field_values import GENERIC_USER_NAMES

HOME_DIRECTORY_REASON = "a home folder"

_DOC_TAGS = load_word_set(__package__, "documentation_tags")
_LETTER = "A-Za-z0-9À-ɏΑ-ωА-я"
_REVERSED_LOCAL_PART = re.compile(rf"(?:[{_LETTER}_%+.-]|(?<=[A-Za-z])'(?=[A-Za-z]\b)){{1,128}}", re.ASCII)
_DOMAIN = re.compile(
    # The second alternative matches a domain that was truncated by a length limit.
    rf"@(?:(?:[{_LETTER}-]{{1,63}}\.){{1,8}}(?:[A-Za-z]{{2,24}}|рф)(?![A-Za-z])|[A-Za-z.-]{{0,63}}(?=\.\.\.|…|\Z))"
)
# `Anya Garcia@ACME` is a name with a Lotus Notes domain, and not a truncated address.
_NOTES_DOMAIN = re.compile("@[A-Z]{3,}")
_FULL_NAME = re.compile(r"\b[A-Z][a-z]++ [A-Z][a-z]++$")
_NON_DOMAIN = re.compile(r"@\dx\.\w+|@(?:latest|main|master|next)")


def _find_emails(text: str) -> Iterator[EntityMatch]:
    for domain in _DOMAIN.finditer(text):
        position = domain.start()
        reversed_match = _REVERSED_LOCAL_PART.match(text[max(0, position - 128) : position][::-1])
        local_part = reversed_match[0].rstrip(".-+")[::-1] if reversed_match else ""
        if _NOTES_DOMAIN.fullmatch(domain[0]) and _FULL_NAME.search(text, max(0, position - 60), position):
            continue
        if local_part and local_part != "git" and not _NON_DOMAIN.fullmatch(domain[0]):  # `git@host` is a Git remote.
            end = position + len(domain[0].rstrip("."))
            yield EntityMatch(position - len(local_part), end, "EMAIL_ADDRESS", "its form")


_PHONE_WORDS = (
    r"\b(?:tele|cell)?phone|_phone|\btel\b|mobile|\bcell|\bfax|\bcall|\bdial|\bring\b|\bsms|"
    r"\btext\b|whatsapp|messages?\b|answer|\breach|"
    r"\bcontact|\bdesk\b|landline|hotline|voicemail|my (?:\w+ )?number|電話|携帯|連絡先"
)
_follows_phone_word = build_context_validator(rf"(?:{_PHONE_WORDS})[^\d]*$", 48)
_follows_phone_label = build_context_validator(
    r"(?:(?:\b|_|tele|cell)(?:phone|tel|mobile|cell|fax|desk|whatsapp|sms|voicemail)|"
    r"\b(?:call|text|reach|ring|contact) (?:me|him|her|us|them)|(?:my|contact) number|"
    r"messages to|answering|電話|携帯|連絡先)"
    r"(?:\W|_|\b(?:number|no|is|was|at|on|to|back|it's|a[lnu]?|op)\b|[^\0-\x7f])*+$",
    40,
)
# In an access log, the status code and sizes follow the request or its timers.
_follows_request = build_context_validator(r'(?:HTTP/[\d.]+" (?:\d{3} )?|\d/\d+/\d+/)$', 20)
_LINE_TYPE = re.compile(r"[ (-]{1,2}(?:mobile|cell|fax|office|home|work)\b", re.IGNORECASE)
_UNAMBIGUOUS_LINE_TYPE = re.compile(r"(?:-| ?\()(?:mobile|cell|fax|office)\b", re.IGNORECASE)
_PHONE_END = rf"(?:(?=-(?i:mobile|cell|fax|office|home|work)\b)|{NUMBER_END}(?!:\d\d))"
# Dates, decimal numbers, ranges, timestamps in milliseconds, round amounts and private IP addresses.
_NOT_PHONE = re.compile(
    r"(?:.* )?\d{4}[-.]\d\d?[-.]\d\d?\b.*|\d\d?[-.]\d\d?[-.]\d{4}\b.*|\d+\.\d+|(?:\d\d){1,2} ?- ?(?:\d\d){1,2}|1\d{12}|"
    r"\d\d?\.\d{3}\.000|(?:10\.\d{1,3}|127\.0|172\.\d\d)\.\d{1,3}\.\d{1,3}|192\.168\.[\d.]+"
)
_EXTENSION = r"(?: ?(?:x|ext\.? ?)\d{1,6})?"


def _count_phone_digits(number: str) -> int:
    """Count the digits of `number`, excluding an extension."""
    return len(extract_digits(number.partition("x")[0]))


def _is_phone_number(match: re.Match[str]) -> bool:
    number = match[0].lstrip("+ ")
    if number.isdigit() and 1 in (int(number).bit_count(), (int(number) + 1).bit_count()):  # An integer type's limit.
        return False
    return 8 <= _count_phone_digits(match[0]) <= 15 and not _NOT_PHONE.fullmatch(match[0].lstrip("+"))


def _is_not_addition(text: str, entity: EntityMatch) -> bool:
    return not (text.startswith("+ ", entity.start) and is_in_statement(text, entity.start))


def _is_phone_number_in_context(match: re.Match[str]) -> bool:
    if not 7 <= _count_phone_digits(match[0]) <= 15 or _NOT_PHONE.fullmatch(match[0]):
        return False
    if match[0].isdigit():  # Ungrouped digits are as likely to be an id, so they need an adjacent, unambiguous label.
        has_context = _follows_phone_label(match) or _UNAMBIGUOUS_LINE_TYPE.match(match.string, match.end())
    else:
        has_context = _follows_phone_word(match) or _LINE_TYPE.match(match.string, match.end())
    return bool(has_context) and not follows_business_id_label(match)


_follows_version_word = build_context_validator(
    r"(?:version|\bver|\bv|(?<![/.\w])[a-z]+/|firmware|driver|chrom(?:e|ium)|firefox|kernel|build|sdk|patch|update|release|"
    r"section|rfc ?\d*|§|\bsec|[=~>]=|"
    r"\w-|\boid|/[a-z-]+(?=:\d))(?<!:/)[^\w/]{0,4}(?:(?:is|to) )?$",
    20,
)


# Also public DNS resolvers, and link-local addresses.
_PRIVATE_NETWORK = re.compile(
    r"(?:1\.1\.1\.1|8\.8\.[48]\.[48])\b|169\.254\.|"
    r"10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\."
)
# A log record's time also counts, since any address in a log can be a visitor's.
_CLIENT_CONTEXT = re.compile(
    r"(?i:client|user|remote|peer|from|src|source|login|visitor|device|forwarded|(?<![a-z])ip)|"
    r"\d\d:\d\d:\d\d|\d{6} \d{6}"
)


def _is_ip_address(match: re.Match[str]) -> bool:
    try:
        address = ipaddress.ip_address(match[0])
    except ValueError:
        return False
    is_source_code = address.version == 6 and match[0].count(":") < 3 and len(extract_digits(match[0])) < 4
    is_network = match.string.startswith("/", match.end()) and match[0].endswith((".0", "::"))
    is_netmask = match[0].startswith("255.")
    if is_network or is_netmask or address.is_multicast:
        return False
    return not (address.is_loopback or address.is_unspecified or is_source_code or _follows_version_word(match))


def _may_be_client_address(text: str, entity: EntityMatch) -> bool:
    """Return False for a private address in code or configuration, unless its line suggests that it is a client's."""
    line_start = text[max(0, entity.start - 200) : entity.start].rpartition("\n")[2]
    return not _PRIVATE_NETWORK.match(text, entity.start) or bool(
        _CLIENT_CONTEXT.search(line_start + text[entity.end : entity.end + 40].partition("\n")[0])
    )


def _is_decorator(match: re.Match[str]) -> bool:
    following_text = match.string[match.end() : match.end() + 40]
    if match["value"] in _DOC_TAGS:
        return True
    return bool(re.match(r"\s*\n\s*(?:def|class|async|public|private|@)", following_text))


EMAIL_RECOGNIZER = Recognizer("@", _find_emails)
RECOGNIZERS = [
    build_pattern_recognizer(
        "IP_ADDRESS",
        "its form",
        r"\d\.\d+\.\d+\.\d",
        r"\d(?<![\w.]\d)\d{0,2}(?:\.\d{1,3}){3}(?!\w|\.\d)",
        _is_ip_address,
    )._replace(is_valid_in_code=_may_be_client_address),
    build_pattern_recognizer(
        "IP_ADDRESS",
        "its form",
        r"(?i)[0-9a-f]::|(:[0-9a-f]+){7}",
        r"(?i)(?<![\w:])[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}(?!\w|:\w)",
        _is_ip_address,
    ),
    build_pattern_recognizer(
        "PHONE_NUMBER",
        "an international number",
        r"\+ ?\d[\d ().-]{7}",
        rf"\+(?<![\w:]\+)(?!(?<=:\d\d:\d\d \+)[01]\d[034][05] \d{{4}}\b(?![ .-]\d)) ?"  # Not a time zone and a year.
        rf"\d{{1,15}}+(?:[ .-]?\(\d{{1,4}}\)[ .-]?\d{{1,10}}+)?"
        rf"(?:[ .-]\d{{1,10}}+){{0,5}}{_EXTENSION}(?!\w)",
        _is_phone_number,
    )._replace(is_valid_in_code=_is_not_addition),
    build_pattern_recognizer(
        "PHONE_NUMBER",
        "its form",
        r"\d{3}(\) ?|[ .-])\d{3}[ .-]\d{4}|"
        r"(?:^|[^\w.-]|(?:^|\W)[.-])0(?:\d{1,4}(?:\)[ -]?|[ .(-]|ー)\d[\d)ー-]|(?:[589]0|7\d)\d{8}\b)",
        r"(?<![\w#$])(?<!\w[.-])(?:(?:(?:00)?1[ .-]|8 )?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
        r"|0[1-9]\d{0,3}[-(ー]\d{1,4}[-)ー]\d{4}(?<=[\d()ー-]{12})|0(?:[589]0|7\d)\d{8}"
        r"|(?:8 )?(?:\(0\d{1,4}\)[ -]?|0[1-9]\d{0,3} )\d{2,8}(?:[ -]\d{2,4}){0,3}(?<=[\d ()-]{11})|0\d(?:[.-]\d\d){4})"
        rf"{_EXTENSION}{_PHONE_END}",
        lambda match: _is_phone_number(match) and not (follows_business_id_label(match) or _follows_request(match)),
    ),
    build_pattern_recognizer(
        "PHONE_NUMBER",
        "a number after a word such as phone",
        rf"(?i)(?:{_PHONE_WORDS})\D*\d[\d ().-]{{6}}|\d[ (-]+(?:mobile|cell|fax|office|home|work)\b",
        rf"(?:\((?=\d{{1,4}}\))\d|{FIRST_DIGIT})(?:[ .-]?\d|\) ?\d| ?\(\d){{6,16}}+{_EXTENSION}{_PHONE_END}",
        _is_phone_number_in_context,
        trigger=r"\d(?:[ ().-]{0,2}\d){6}",
    ),
    build_pattern_recognizer(
        "USER_ID",
        HOME_DIRECTORY_REASON,
        r"(?:/home/|[/\\]Users[/\\])",
        r"(?:/home/|[/\\]Users[/\\]{1,4})(?P<value>[A-Za-z][\w.-]{1,40}+)(?=[/\\])",
        lambda match: match["value"] not in GENERIC_USER_NAMES and is_handle(match["value"], is_user_context=True),
    ),
    build_pattern_recognizer(
        "USER_ID",
        "a profile's URL",
        r"linkedin\.com/in/|/(?:users?|people|profiles?)/[A-Za-z]+[._-][A-Za-z]",
        r"(?:(?P<site>linkedin\.com/in)|/(?:users?|people|profiles?))/(?P<value>[A-Za-z][\w.-]{2,60}+)(?<![.])",
        lambda match: match["site"] or is_full_name_handle(match["value"]),
    ),
    restrict_to_prose(
        build_pattern_recognizer(
            "USER_ID",
            "a handle",
            r"(?:^|[\s(])@[A-Za-z]",
            r"@(?<![^\s(]@)(?P<value>[A-Za-z]\w{2,30}+)(?![(/-]|\.\w)",
            lambda match: is_handle(match["value"], is_user_context=True) and not _is_decorator(match),
        )
    ),
]
