"""Recognize keys, tokens and passwords by their format. `labels` recognizes them by a preceding label."""

import json
import re
from pathlib import Path

from tracesieve.redaction.core.languages import build_alternation, build_prefilter_alternation
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.redaction.recognizers.base import build_pattern_recognizer
from tracesieve.redaction.recognizers.field_values import detect_value_type

TOKEN_FORMATS_FILE = Path(__file__).with_name("token_formats.json")
"""The range of token lengths for each prefix. `scripts/build_secret_formats.py` derives it from Kingfisher's rules."""
_TOKEN_LENGTHS: dict[str, list[int]] = json.loads(TOKEN_FORMATS_FILE.read_bytes())
_KEY_PREFIXES = load_alternation(__package__, "api_key_prefix_patterns")
_KEY_FORMS = load_alternation(__package__, "api_key_patterns")
_CODE_WORDS = (
    r"\b(?:PIN|(?i:cv[vc]2?|otp|passcode|digits on the back|(?:security|verification) code))|"
    r"(?:暗証番号|認証コード|セキュリティコード)は?"
)
_COPULA = "(?: (?:are|es|est|ist|lautet|é|è|это))?"

_LONG_TOKEN = r"[\w~.-]{15}"
_IDENTIFIER = re.compile(r"(?:[_./-]?+(?:[A-Z]?[a-z]{2,15}+|[A-Z]{2,15}+(?![A-Za-z]))(?:\d{1,3}+(?![a-z]))?)++")
_CLASS_NAME = re.compile(r"(?:[A-Z][a-z]{2,}+)++")
_SENTENCE_CONTINUATION = re.compile(r" (?:cannot|flag|must|option|requires|should|will|with) [a-z-]")
_WORDS = re.compile(r"(?:[A-Z]{2}\.)?(?:[a-z]++\d{0,3}+(?:[_.-]|$))++")  # An identifier such as `npm_config_prefix`.


def _is_catalogued_token(match: re.Match[str]) -> bool:
    min_length, max_length = _TOKEN_LENGTHS[match["prefix"]]
    return min_length <= len(match[0]) <= max_length and not _IDENTIFIER.fullmatch(match["body"])


def _is_credential(match: re.Match[str]) -> bool:
    """Return False for the words after `Bearer`, and for a class after `Basic`, as in `Basic SocketImpl`."""
    value = match["value"]
    if match[0].startswith("Basic") and _CLASS_NAME.fullmatch(value):
        return False
    return not (value.replace("_", "").replace("-", "").isalpha() and value[1:].islower())


RECOGNIZERS = [
    build_pattern_recognizer(
        "SECRET",
        "a private key",
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\w\s+/=:,]|-(?!-))*+(?:-----END [A-Z ]{0,40}-----)?",
    ),
    build_pattern_recognizer(
        "SECRET", "a JSON web token", r"eyJ[\w-]+\.eyJ", r"eyJ(?<![\w-]eyJ)[\w-]++\.eyJ[\w-]++(?:\.[\w-]++)?"
    ),
    build_pattern_recognizer(
        "SECRET",
        "a provider's key",
        rf"\b(?:{build_prefilter_alternation(_TOKEN_LENGTHS)})[\w.+/~-]{{12}}",
        rf"(?<![\w-])(?P<prefix>{build_alternation(_TOKEN_LENGTHS)})(?P<body>[\w+/~-]++(?:\.[\w+/~-]++)*+=*+)",
        _is_catalogued_token,
        trigger=_LONG_TOKEN,
    ),
    build_pattern_recognizer(
        "SECRET",
        "a provider's key",
        rf"\b(?:{_KEY_PREFIXES})[\w.-]{{12}}|{_KEY_FORMS}",
        rf"(?<![\w-])(?:(?:{_KEY_PREFIXES})[\w-]{{12,}}+(?:\.[\w-]{{12,}}+)?|(?:{_KEY_FORMS})\b)",
        lambda match: not _WORDS.fullmatch(match[0]),
        trigger=_LONG_TOKEN,
    ),
    build_pattern_recognizer(
        "SECRET",
        "a password in a URL",
        r"://[^\s/@]*:[^\s]+@",
        rf"://[^\s/@:]{{0,100}}+:(?P<value>[^\s/{MARKERS}]{{1,200}}|[A-Za-z][\w+/=]{{1,200}}+(?<!/))@(?=[\w\[])",
        lambda match: match["value"][0] not in "${<%*" or detect_value_type("SECRET", match["value"]),
    ),
    build_pattern_recognizer(
        "SECRET",
        "an authorization header",
        r"(?i:bearer) +\S{8}|Basic [\w+/]{8}",
        r"\b(?:(?i:bearer) {1,4}|Basic (?=[\w+/]{0,200}?[a-z\d][A-Z]))(?P<value>[\w+/~-][\w.+/~-]{6,}[\w+/~-]=*+)",
        _is_credential,
    ),
    build_pattern_recognizer(
        "SECRET",
        "digits after a word such as PIN",
        rf"(?:{_CODE_WORDS}){_COPULA}\D?\D?\d{{3}}",
        rf"(?:{_CODE_WORDS}){_COPULA}[ :#]{{0,2}}(?P<value>\d{{3,8}})(?![\w-]|[.,]\d)",
    ),
    build_pattern_recognizer(
        "SECRET",
        "a signed URL",
        r"(?i)[?&][\w-]*(?:sig|signature|key|code)=|hooks\.slack\.com/|/api/webhooks/",
        r"(?:[?&](?i:sig|(?:x-\w{1,8}-)?signature|key|code)=|hooks\.slack\.com/services/|/api/webhooks/)"
        r"(?P<value>[\w+/=.~-]{20,}+)",
    ),
    build_pattern_recognizer(
        "SECRET",
        "a password on a command line",
        r"--(?:password|token|api-key) | (?:-u|--user) \S+:",
        rf"(?:--(?:password|token|api-key) |curl [^\n]{{0,200}}?(?:-u|--user) [\"']?[^\s:]{{1,64}}:)[\"']?"
        rf"(?P<value>[^\s\"'$<{MARKERS}-][^\s\"']{{3,200}})",
        lambda match: not _SENTENCE_CONTINUATION.match(match.string, match.start("value") - 1),
    ),
]
