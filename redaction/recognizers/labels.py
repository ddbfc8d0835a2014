"""Recognize labelled values in free text.

Examples are `password=...`, `**First name:** ...`, YAML, HTTP headers, query strings, reprs and "my PIN is ...".
"""

import re
from collections.abc import Callable, Container, Iterator

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.field_categories import KeyClassifier
from tracesieve.redaction.core.languages import build_prefilter_alternation
from tracesieve.redaction.core.local_keys import classify_local_key, convert_to_snake_case, has_local_label
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import MARKERS, OTHER_MARKER
from tracesieve.redaction.names.lexicon import lookup_word
from tracesieve.redaction.names.words import WORD, is_plausible_name
from tracesieve.redaction.recognizers.base import NON_ASCII_LETTERS, Recognizer
from tracesieve.redaction.recognizers.code_values import is_value_in_code, is_yaml_value
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.phrase_index import build_phrase_prefilter
from tracesieve.redaction.recognizers.phrase_values import PUNCTUATED_PASSWORD, is_strong_secret
from tracesieve.redaction.recognizers.prefilters import compile_prefilter, expand_pattern

_MAX_LABEL_LENGTH = 44
_MAX_SEPARATOR_LENGTH = 16
_WINDOW_LENGTH = 400
_MIN_TOKEN_LENGTH = 12
_MAX_RECORD_DISTANCE = 80

_SEPARATOR = re.compile(rf"[:=](?![=:]|(?<=:)/| ?[{MARKERS}])| is[ :]| was | (?:should|will) be | to |[はが>]")
_PUNCTUATION_SEPARATORS = (":", "=", ">")
# These can also introduce a password policy, as in "a password should be 8-12 characters".
_POLICY_SEPARATORS = (" was ", " should be ", " will be ")
_SECRET_ONLY_SEPARATORS = (" to ", *_POLICY_SEPARATORS)
_LENGTH_OR_WORD = re.compile(r"\d\d?-\w+|[A-Za-z-]+")
_REVERSED_LABEL = re.compile(r"""["'*`\] ]{0,4}+([\w.'-]++(?: [\w'-]++){0,2}+)""")
_VALUE_START = re.compile(r"""(?:(?<=is:)\s{1,4})?[ \t:]{0,8}+(?:\*\*)?[ \t]{0,8}+(?:\*\*)?(["'`“「]?)""")
# A value with a digit that is alone on the line after its label, as in a form or a YAML block scalar.
_NEXT_LINE_START = re.compile(
    r"(?: [|>]-?)?[ \r]*+\n[ \t]*+()(?=[^\s\d(]*+\d)(?:(?=[^\s(:=]++[ \r]*+(?:\n|\Z))|(?=[\d +-]++\r?(?:\n|\Z)))"
)
_ENVIRONMENT_VARIABLE = re.compile(r"(?<=[A-Z]=)\w++(?=[ \r]*+(?:\n|\Z))")
_DEFAULT_VALUE = re.compile(r"-(?<=\w:-)([^\s}]{1,4000}+)\}")  # As in `${DB_PASSWORD:-changeme}`.
_CLOSING_QUOTES = {"“": "”", "「": "」"}
_QUOTED_VALUES = {quote: re.compile(rf"[^{_CLOSING_QUOTES.get(quote, quote)}\n]{{1,4000}}+") for quote in "\"'`“「"}
_JAPANESE_WORD = r"[\u30a1-\u30fc\u3400-\u9fff々]{1,8}"
_NAME = rf"{WORD}(?:\.? {WORD}){{0,3}}(?![\w@]|[.-]\w)|{_JAPANESE_WORD}(?: {_JAPANESE_WORD})?"
_HANDLE = r"[A-Za-z][\w.-]{1,40}(?<![.-])(?![\w@(\[])"
_LOWER_CASE_NAME = r"[a-zà-ÿ'-]{2,20}(?: [a-zà-ÿ'-]{2,20})?(?=[ \t]*+(?:[\n,&;]|\Z))"
_CODE = r"[A-Za-z]{0,5}-?\d(?:[A-Z\d]|[ -](?=\d)){2,30}+(?!\w)"
_UNQUOTED_VALUES = {
    category: re.compile(pattern, re.ASCII)
    for category, pattern in {
        "SECRET": rf"(?:(?:Bearer|Basic|Token) )?(?:{PUNCTUATED_PASSWORD}|[!#-&(-+\--:=?-_a-~]{{3,4000}})(?<![.)*])",
        categories.TOKEN: r"[\w.+/=-]{12,4000}+(?<![.])(?![(\[])",
        categories.POSSIBLE_SECRET: r"[\w.+/=~-]{16,4000}+(?<![.])(?![(\[])",
        categories.POSSIBLE_ID: _CODE,
        categories.DROP: r"[^\n,;&]{1,4000}+",
        "PERSON": f"{_NAME}|{_LOWER_CASE_NAME}",
        categories.POSSIBLE_PERSON: _NAME,
        "USER_ID": _HANDLE,
        categories.ACCOUNT: _HANDLE,
        categories.EMAIL_PART: _HANDLE,
        "LOCATION": r"[^\n&;|<*。、]{3,150}+",
        "ZIP_CODE": r"\d{4} ?[A-Z]{2}\b|\d{3,8}(?:[ -]\d{2,4})?(?!\w)|"
        r"[A-Za-z]{1,2}\d[A-Za-z\d]? ?\d[A-Za-z][A-Za-z\d]\b",
        "PHONE_NUMBER": r"[+(\d](?:[ ().-]{0,2}\d){5,16}+(?!\w)",
        "CARD_DIGITS": r"\d{4}\b",
        "ID_NUMBER": _CODE,
        "US_SSN": _CODE,
        "CREDIT_CARD": _CODE,
    }.items()
}
# Other recognizers handle these categories when the value is unquoted.
_QUOTED_ONLY_CATEGORIES = {categories.ADDRESS, categories.LOCAL_NAME, categories.POSSIBLE_POSTCODE, "DATE_OF_BIRTH"}
# The categories that are accepted after a word separator such as " is ".
_SENTENCE_CATEGORIES = {
    "SECRET",
    categories.TOKEN,
    categories.ACCOUNT,
    "USER_ID",
    "ZIP_CODE",
    "CARD_DIGITS",
    "ID_NUMBER",
    categories.DROP,
}
_ANY_PREFIX = re.compile(r"\[a-z0-9\]\+_|\[a-z\]\*")
_VARIABLE_WITH_DEFAULT = re.compile(r"\$\{\w++:-")
_NAME_PART_LABEL = re.compile(r"(?i)(?:first|last|middle|given|family|sur|maiden).?name$")
_COOKIES = re.compile(r"[^\s=;]{1,100}=[^\n\"']{1,4000}+")
_SOURCE_CODE = re.compile(
    r"[A-Za-z_][\w.]*(?:::\w+)*!?(?<![0-9]!)[(\[](?!\w+[)\]]\w).*|[A-Za-z_]+(?:::\w+)+|\$\{.*|"
    r"(?:self|this|args|os|process|settings|config|env|request|req|props|data|form|user)\.[\w.]+!?|"
    r"[A-Z]+(?:_[A-Z]+)+|[a-z]+(?:_[a-z]+)+"
)
_TOOL_NAME = re.compile(
    r"(?:change|check|create|generate|get|re(?:set|voke)|rotate|set|update|verify)(?:(?:_[a-z]+)+|(?:[A-Z][a-z]+)+)"
)
_ARGUMENT_SEPARATOR = re.compile(r"""\)?, |\)[;.]|["'`]? [+%] |["'`]\+\w""")
_OPERATOR = re.compile(r" (?:and|else|for|if|in|is|not|or|[=!]==?|&&|\|\||[.:?]|<<) |[)\]}]++(?:[:;,.]|\s|$)")
_PLAIN_LINK = re.compile(r"https?://[\w.-]++[a-z/-]*+")


def build_label_recognizer(key_classifier: KeyClassifier, has_drop_keys: bool) -> Recognizer:
    """Build a recognizer for values that follow a label.

    Args:
        key_classifier: Classifies each label as if it were a key.
        has_drop_keys: Whether `redaction.drop_keys` is set, in which case any label can be sensitive.
    """
    prefilter = "[:=]" if has_drop_keys else _build_prefilter()
    has_label = compile_prefilter(prefilter)

    def find_entities(text: str) -> Iterator[EntityMatch]:
        offset = 0
        for separator in _SEPARATOR.finditer(text) if has_drop_keys else _find_label_separators(text, has_label):
            position = separator.start()
            reversed_label = _REVERSED_LABEL.match(text[max(0, position - _MAX_LABEL_LENGTH) : position][::-1])
            if position < offset or not reversed_label:
                continue
            label = reversed_label[1][::-1]
            if not (label[-1].isascii() or has_drop_keys or has_local_label(label)):
                continue
            last_word = label.rpartition(" ")[2]
            category = key_classifier.classify_key(label)
            if has_drop_keys and key_classifier.classify_key(last_word) == categories.DROP:
                category = categories.DROP
            if last_word.lower() == "name" and category in (categories.BARE_NAME, categories.FREE_TEXT):
                category = _classify_name_label(label, text, position)
            is_sensitive = category in _UNQUOTED_VALUES or category in _QUOTED_ONLY_CATEGORIES
            if is_sensitive and (entity := _match_value(separator, label, category)):
                offset = entity.end
                yield entity

    return Recognizer(prefilter, find_entities, is_value_in_code)


def _find_label_separators(text: str, has_label: Callable[[bytes], bool]) -> Iterator[re.Match[str]]:
    """Yield the separators that may follow a label. Most windows have none."""
    for start in range(0, len(text), _WINDOW_LENGTH):
        end = start + _WINDOW_LENGTH
        window = text[max(0, start - _MAX_LABEL_LENGTH) : end + _MAX_SEPARATOR_LENGTH]
        if len(window) < len(text) and not has_label(window.encode()):
            continue
        for separator in _SEPARATOR.finditer(text, start, end + _MAX_SEPARATOR_LENGTH):
            position = separator.start()
            if position < end and has_label(text[max(0, position - _MAX_LABEL_LENGTH) : separator.end()].encode()):
                yield separator


def _build_label_alternation(selected_categories: Container[str], *extra_labels: str) -> str:
    """Return an RE2 alternation that matches the end of each English label of `selected_categories`."""
    patterns = [pattern for category, pattern in categories.KEY_PATTERNS.items() if category in selected_categories]
    labels = expand_pattern(_ANY_PREFIX.sub("", "|".join([*patterns, *extra_labels])).replace("_?", "_"))
    endings = [label for label in labels if labels.isdisjoint(label[start:] for start in range(1, len(label)))]
    return build_prefilter_alternation(endings).replace("_", "[ _.'-]?")


def _build_prefilter() -> str:
    local_labels = build_phrase_prefilter().replace(" ", "[ _-]?") + f"|(?-i:[{NON_ASCII_LETTERS}])[a-z]*"
    alternatives = [
        (f"{_build_label_alternation(categories.KEY_PATTERNS, 'name')}|{local_labels}", "[:=>はが]"),
        (_build_label_alternation(_SENTENCE_CATEGORIES, "user_name"), " is[ :]"),
        (_build_label_alternation({"SECRET"}), "|".join(_SECRET_ONLY_SEPARATORS)),
    ]
    suffix = rf"[ _.](?:\d+|{'|'.join(sorted(categories.WRAPPER_KEYS))})|(?:{categories.LOOKUP_OPERATOR})+"
    end = rf"(?:{suffix})?[\"'*`\] ]*"
    return "(?i)" + "|".join(f"(?:{label}){end}(?:{separator})" for label, separator in alternatives)


def _classify_name_label(label: str, text: str, position: int) -> str:
    """Treat a bare `name` as a person's if another personal value was redacted near `position`."""
    record = text[max(0, position - _MAX_RECORD_DISTANCE) : position + _MAX_RECORD_DISTANCE]
    return categories.POSSIBLE_PERSON if " " not in label and OTHER_MARKER in record else categories.FREE_TEXT


def _match_value(separator: re.Match[str], label: str, category: str) -> EntityMatch | None:
    text = separator.string
    is_sentence = separator[0] not in _PUNCTUATION_SEPARATORS
    if is_sentence and category not in _SENTENCE_CATEGORIES:
        return None
    if separator[0].startswith(" ") and classify_local_key(convert_to_snake_case(label)):
        return None  # `is` and `was` are also Dutch words. `phrases` knows the ordinary words of each language.
    if separator[0] in _SECRET_ONLY_SEPARATORS and category != "SECRET":
        return None
    if separator[0] == " to " and label.lower().endswith(("credentials", "cookies")):  # These are sent to a service.
        return None
    if category == "SECRET" and (default := _DEFAULT_VALUE.match(text, separator.end())):
        return EntityMatch(*default.span(1), category, "its label")
    next_line = _NEXT_LINE_START.match(text, separator.end()) if separator[0] == ":" else None
    if not (value_start := next_line or _VALUE_START.match(text, separator.end())):
        return None
    quote, start = value_start[1], value_start.end()
    pattern = _QUOTED_VALUES[quote] if quote else _UNQUOTED_VALUES.get(category)
    match = pattern.match(text, start) if pattern else None
    if match and label.lower().endswith("cookie"):
        match = _COOKIES.match(text, start) or match
    if not match or text[start] in MARKERS or _VARIABLE_WITH_DEFAULT.match(text, start):
        return None
    if not (entity_type := detect_value_type(category, match[0])):
        return None
    if next_line and entity_type == "SECRET" and not (match[0].isdigit() or is_strong_secret(match[0])):
        return None
    if is_sentence and _TOOL_NAME.fullmatch(match[0]):  # As in: the tool to change a password is "update_password".
        return None
    if quote and _is_key_name(match[0], label):
        return None
    if quote and _is_closing_quote(match, quote):
        return None
    if not quote and not _is_literal_value(match, entity_type, label, separator[0]):
        return None
    return EntityMatch(*match.span(), entity_type, "its label")


def _is_key_name(value: str, label: str) -> bool:
    """Return whether `value` repeats its label of several words, as in `SECRET_KEY = "secretKey"`."""
    key = convert_to_snake_case(value) if len(value) <= _MAX_LABEL_LENGTH else ""
    return "_" in key and convert_to_snake_case(label).endswith(key)


def _is_closing_quote(match: re.Match[str], quote: str) -> bool:
    """Return whether the `quote` before `match` ends a string, as in `f("Cookie:", sep="")` and `"PIN:" in log`."""
    line_start = match.string[max(0, match.start() - _WINDOW_LENGTH) : match.start()].rpartition("\n")[2]
    is_paired = line_start.count(quote) % 2 == 0 and quote not in _CLOSING_QUOTES
    return bool(_ARGUMENT_SEPARATOR.match(match[0]) or (is_paired and _OPERATOR.match(match[0])))


def _is_literal_value(match: re.Match[str], entity_type: str, label: str, separator: str) -> bool:
    """Return whether unquoted text after a label is a value, and not source code or the rest of a sentence."""
    value = match[0]
    ends_field = match.string[match.end() : match.end() + 1] in ("", "\n", "\r", "&", ";", '"', "'")
    if entity_type == "PERSON":
        is_word_like_name = _NAME_PART_LABEL.search(label) and value.istitle() and lookup_word(value).is_listed_name
        return (is_plausible_name(value) or bool(is_word_like_name and ends_field)) and not value.endswith("name")
    if entity_type == "LOCATION":
        return any(map(str.isdigit, value)) and not any(marker in value for marker in MARKERS)
    if entity_type not in ("SECRET", "USER_ID"):
        return True
    if separator in _POLICY_SEPARATORS and _LENGTH_OR_WORD.fullmatch(value):
        return False
    if _PLAIN_LINK.fullmatch(value):  # As in "to reset your password: https://...".
        return False
    if label.lower().endswith("token") and value.isalpha() and len(value) < _MIN_TOKEN_LENGTH:  # `id-token: write`
        return False
    if label.lower().endswith(value.lower()):  # As in `password=password`.
        return False
    if _SOURCE_CODE.fullmatch(value) and (entity_type == "SECRET" or "." in value):
        text, start = match.string, match.start()
        return value.islower() and bool(is_yaml_value(text, start) or _ENVIRONMENT_VARIABLE.match(text, start))
    if not value.replace("-", "").isalpha() or not lookup_word(value.partition("-")[0]).frequency:
        return True
    return separator in _PUNCTUATION_SEPARATORS and ends_field
