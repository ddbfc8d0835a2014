"""Recognize passwords by their position in a command, a directive, a call or a pair of credentials."""

import re
from collections.abc import Iterator
from functools import partial

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.lexicon import FAMILIAR, lookup_word
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.phrase_values import is_strong_secret

_ARGUMENT = (
    r"""(?P<quote>["'])?(?P<value>(?(quote)(?:(?!(?P=quote))[^\n]){1,200}+|[^\s"'`/-][^\s"'`]{0,200}(?<!;)))"""
    r"(?(quote)(?P=quote))"
)
_OPTIONS = r"(?: ++[^\s|;&]{1,200}+| ++\\\r?\n){0,16}? ++"
_PASSWORD_OPTION = re.compile(
    rf"(?:(?:(?<![\w/-])|(?<=bin/))(?:mysql|mariadb)[a-z.-]{{0,10}}+{_OPTIONS}-p(?!\d+:\d)|"
    rf"\bsshpass(?: -v)? ++-p *+|\b(?:docker login|mongosh){_OPTIONS}-p ++|\bredis-cli{_OPTIONS}-a ++){_ARGUMENT}"
)
_PASSWORD_DIRECTIVE = re.compile(
    r"""(?:(?i:\b(?:(?:create|alter) (?:user|role)|grant) [^;]{1,160}?"""
    r"""\b(?:identified (?:with \w++ )?by|password)) (?=["'])|"""
    r"""\b(?:requirepass|masterauth) (?=[^\s]*\d|\S++\r?$)|"""
    rf"""(?:\bauth ?= ?|BasicAuth|basic_auth)\(["'][^"'\n]{{1,64}}+["'], ?(?=["'])){_ARGUMENT}""",
    re.MULTILINE,
)
_CHPASSWD_INPUT = re.compile(r"""\becho ["']?[\w.-]{1,32}+:(?P<value>[^\s"']{1,200}+)["']? ?\| ?(?:sudo )?chpasswd""")
_NET_USER = re.compile(
    rf"\bnet1?(?:\.exe)? ++user ++(?:/add ++)?(?P<user>\"[^\"\n]{{1,64}}+\"|[^\s/\"]{{1,64}}+) ++{_ARGUMENT}"
    r"(?P<switch> ++/[a-z])?",
    re.IGNORECASE,
)
_CREDENTIAL_LABEL = r"(?i:\b(?:log-?in|creds|credentials?|user(?:name)? ?/ ?pass(?:word)?)(?: ?[:=]| is| are| with) )"
_CREDENTIAL_PAIR = re.compile(rf"{_CREDENTIAL_LABEL}[^\s/]{{1,64}}+ / (?P<value>[^\s\"']{{1,200}})(?<![.,;)])")
_WORDS = re.compile(r"[A-Za-z]++(?:-[A-Za-z]++)*+[.,:;]?")
_PASSWORD_PLACEHOLDER = re.compile(rf"[\W_{MARKERS}]*+|\$[A-Za-z_]++|\$[({{].*|%\w++%|<[^<>]*+>")
_BUILT_IN_USERS = load_word_set(__package__, "windows_built_in_users")


def _find_passwords(pattern: re.Pattern[str], text: str) -> Iterator[EntityMatch]:
    for match in pattern.finditer(text):
        if not _PASSWORD_PLACEHOLDER.fullmatch(match["value"]):
            yield EntityMatch(*match.span("value"), "SECRET", "a password on a command line")


def _find_net_user_credentials(text: str) -> Iterator[EntityMatch]:
    for match in _NET_USER.finditer(text):
        user, password = match["user"].strip('"'), match["value"]
        if _PASSWORD_PLACEHOLDER.fullmatch(password) or not (match["switch"] or _are_credentials(user, password)):
            continue
        if user.lower() not in _BUILT_IN_USERS and (entity_type := detect_value_type("USER_ID", user)):
            start = match.start("user") + match["user"].index(user)
            yield EntityMatch(start, start + len(user), entity_type, "a user on a command line")
        yield EntityMatch(*match.span("value"), "SECRET", "a password on a command line")


def _find_paired_passwords(text: str) -> Iterator[EntityMatch]:
    for match in _CREDENTIAL_PAIR.finditer(text):
        if is_strong_secret(match["value"]):
            yield EntityMatch(*match.span("value"), "SECRET", "a password after a user name")


def _are_credentials(user: str, password: str) -> bool:
    """Distinguish a command from a sentence such as "net user growth slowed" or "run net user anna to check"."""
    is_word = _WORDS.fullmatch(password) and lookup_word(password.rstrip(".,:;").partition("-")[0]).frequency
    user_entry = lookup_word(user)
    if user_entry.frequency >= FAMILIAR and not user_entry.given_name and user.lower() not in _BUILT_IN_USERS:
        return not is_word and len(password) > 5 and any(map(str.isalpha, password))
    return not is_word or len(password) > 5


RECOGNIZERS = [
    Recognizer(
        r"(?:mysql|mariadb|sshpass|docker login|mongosh|redis-cli)(?s:.*) -[pa]",
        partial(_find_passwords, _PASSWORD_OPTION),
    ),
    Recognizer(
        r"(?i:identified (?:with|by) |password ')|requirepass|masterauth|(?:auth ?= ?|BasicAuth|basic_auth)\(",
        partial(_find_passwords, _PASSWORD_DIRECTIVE),
    ),
    Recognizer("chpasswd", partial(_find_passwords, _CHPASSWD_INPUT)),
    Recognizer(r"(?i)\bnet1?(?:\.exe)? +user ", _find_net_user_credentials),
    Recognizer(rf"{_CREDENTIAL_LABEL}\S+ / ", _find_paired_passwords, trigger=" / "),
]
