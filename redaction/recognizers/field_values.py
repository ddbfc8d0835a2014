"""Check that a whole value is what its key suggests. For example, `phone: unknown` contains no phone number."""

import re

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.handles import is_handle
from tracesieve.redaction.names.lexicon import EVERYDAY, MAJOR_LOCATION, lookup_word
from tracesieve.redaction.names.name_extent import is_local_name
from tracesieve.redaction.names.words import NON_PERSON_SUFFIXES, PARTICLES, WORD, is_plausible_name, rate_as_name
from tracesieve.redaction.recognizers.base import TRUNK_NUMBER
from tracesieve.redaction.recognizers.national_formats import is_street_name
from tracesieve.redaction.recognizers.phrase_index import get_entity_type
from tracesieve.redaction.recognizers.phrase_values import is_distinctive_value

_EMPTY_VALUE = re.compile(
    rf"[\W_{MARKERS}]*+(?:none|null|nil|n/?a|true|false|unknown|undefined|str(?:ing)?|required|optional|redacted|x+|"
    r"filtered|basic|bearer|not \w+|no|yes|不明|なし|未登録)?[\W_]*+",
    re.IGNORECASE,
)
_TEMPLATE = re.compile(
    r"(?:(?:Bearer|Basic|Token) )?\$?\{+(?![^{}]*:-)[^{}]*+\}+/?|\$\{\{.*\}\}|\{@[a-z]++|"
    r"<[^<>]*+>|\$[A-Z_]++|%s(?:\W%s)*+"
)
_MIN_DIGIT_COUNTS = {
    "PHONE_NUMBER": 5,
    "DATE_OF_BIRTH": 1,
    "CARD_DIGITS": 2,
    "CREDIT_CARD": 4,
    "IBAN_CODE": 4,
    "US_SSN": 4,
    "ID_NUMBER": 3,
    categories.POSSIBLE_ID: 6,
    "ZIP_CODE": 1,
}
_MAX_VALUE_LENGTH = 200
_MIN_TOKEN_LENGTH = 12
_NAME_FORMAT = re.compile(
    rf"{WORD}(?:[.,]? (?:(?:{'|'.join(sorted(PARTICLES))}|das?|do|y|het|ten?|'t) ){{0,2}}{WORD}){{0,4}}\.?|"
    r"[\u3041-\u30fc\u3400-\u9fff々가-힣· ]{2,12}|[\u05d0-\u0963\u0971-\u0e4e ]{2,50}"
)
_RANDOM_TOKEN = re.compile(r"[\w.+/=~-]{16,}")
_CHARACTER_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_MAX_RANDOM_RUN_LENGTH = 3.2
_RECORD_CELL = re.compile(
    r"(?P<DATE_OF_BIRTH>(?:19\d\d|200\d)-\d\d-\d\d|\d\d?[/.]\d\d?[/.](?:19\d\d|200\d)|"
    r"datetime\.date\((?:19\d\d|200\d),.*)|(?P<US_SSN>\d{3}-\d\d-\d{4})|"
    r"(?P<PHONE_NUMBER>(?!(?:\d{1,3}\.){3}\d{1,3}$)"
    r"\+?\(?\d{1,4}(?:[ ().-]{1,2}\d{2,8}){2,5}(?<!-\d\d)|[2-9]\d\d[2-9]\d{6})|"
    r"(?P<LOCATION>\d{1,5} [A-Z][a-z].*)"
)
# `google.protobuf.Any` under `full_name`, or `LdapRoleManager` under `role_manager`.
_TYPE_NAME = re.compile(
    r"(?:[a-z]{2,}+\.){2,}+[A-Z]\w++|[a-z_]++\.(?:[A-Z][a-z]{3,}+){2,}+|(?:[A-Z][a-z]{3,}+){3,}+|(?:[A-Z][a-z]++){5,}+"
)
DEFAULT_PASSWORDS = load_word_set(__package__, "default_passwords")
GENERIC_USER_NAMES = load_word_set(__package__, "generic_user_names")
_STREET = re.compile(r"(?=\d|.*\b\d+(?:,|\w?$))(?=.*(?:[A-Z][a-z]|[^\0-\x7f]))(?=.*[^!-~])[^:@=]{6,100}")
_UNMISTAKABLE_POSTCODE = re.compile(r"(?:\d\d|\d{5})-\d{3}|\d{3} \d\d|\d{4} ?(?![KM]G|[GM]B)[A-Z]{2}")
_SECRET_DESCRIPTION = re.compile(
    r"pass|secret|key|token|cred|auth|code|cookie|\b(?:pin|user|account|required|must)|[,.:]"
)
# A flag, the version of a dependency such as `tough-cookie` (a date has a longer last part), a secret's location,
# a path, such as the working directory under `PWD`, or a timestamp.
_NON_SECRET = re.compile(
    r"[01]|\d\d?\.\d\d?\.\d|[~^]\d++\.\d++\.\d++|(?:urn:k8s|arn:aws):\S++|"
    r"[~.]{0,2}/[\w./-]+\.(?:crt|json|key|p12|pem)|"
    r"/(?:app|etc|home|mnt|opt|root|run|srv|tmp|usr|var|workspace)|"
    rf"(?:(?:~|\.\.?)/|/(?:[a-z]{{3,12}}+|Users)/|[A-Z]:\\)[\w/\\.{MARKERS}-]*+|"
    r"\d{4}-\d\d-\d\d[Tt]\d\d:[\d:.]++[Zz]?"
)
_DOMAIN = re.compile(r"[@.]|[\w-]++\.(?:com|net|org|edu|gov|[a-z]{2})\b(?!.*@)")
_NETWORK_ADDRESS = re.compile(r"\S++|.*(?:@|://).*", re.DOTALL)


def detect_value_type(category: str, value: str) -> str | None:
    """Return the entity type of the whole `value`, or None if it does not fit the `category` of its key."""
    if category == categories.DROP:
        return category
    value = value.strip()
    if _EMPTY_VALUE.fullmatch(value) or _TEMPLATE.fullmatch(value):
        return None
    if category == "SECRET":
        if _NON_SECRET.fullmatch(value):
            return None
        is_passphrase = value.islower() and not _SECRET_DESCRIPTION.search(value)
        return None if _is_sentence(value) and not is_passphrase else category
    if category == categories.TOKEN:
        is_word = value.isalpha() or _is_dotted_name(value)
        return "SECRET" if len(value) >= _MIN_TOKEN_LENGTH and " " not in value and not is_word else None
    if category == categories.POSSIBLE_SECRET:
        return "SECRET" if _looks_random(value) else None
    if len(value) > _MAX_VALUE_LENGTH:
        return None
    if category.startswith(categories.QUALIFIED_PREFIX):
        entity_types = category.removeprefix(categories.QUALIFIED_PREFIX).split()
        return next((get_entity_type(name) for name in entity_types if _has_distinctive_form(name, value)), None)
    if category == categories.POSSIBLE_POSTCODE:
        return "ZIP_CODE" if value.isdigit() and len(value) in (5, 6) else None
    if category == categories.LOCAL_NAME:
        return "PERSON" if _NAME_FORMAT.fullmatch(value) and is_local_name(value) else None
    if category in _MIN_DIGIT_COUNTS:
        has_enough_digits = sum(map(str.isdigit, value)) >= _MIN_DIGIT_COUNTS[category]
        entity_type = "ID_NUMBER" if category == categories.POSSIBLE_ID else category
        return entity_type if has_enough_digits and _has_code_format(category, value) else None
    if category == categories.EMAIL_PART:  # A domain alone is not personal.
        return None if _DOMAIN.match(value) else "EMAIL_ADDRESS"
    if category == "EMAIL_ADDRESS":
        return category if value.count("@") == 1 and not re.search(r"[\s<:,]", value) else None
    if category in ("LOCATION", categories.ADDRESS, categories.TOWN):
        return "LOCATION" if _is_postal_address(category, value) else None
    if category == categories.POSSIBLE_PERSON and TRUNK_NUMBER.fullmatch(value):  # As under `contact`.
        return "PHONE_NUMBER"
    return _detect_person_type(category, value)


def guess_record_cell_type(value: str) -> str | None:
    """Return the type that the form of `value` suggests, in a row that is known to be a person's record."""
    match = _RECORD_CELL.fullmatch(value)
    return match.lastgroup if match else None


def _has_distinctive_form(entity_type: str, value: str) -> bool:
    if entity_type == "LOCATION":
        return bool(_STREET.fullmatch(value)) or is_street_name(value)
    if entity_type == categories.POSSIBLE_POSTCODE:
        return bool(_UNMISTAKABLE_POSTCODE.fullmatch(value))
    return is_distinctive_value(entity_type, value.removesuffix("."))


def _is_dotted_name(value: str) -> bool:
    """Return True for `keyword.operator.class`, at least half of whose parts are words."""
    parts = re.split("[.-]", value) if "." in value and value.islower() else [""]
    return all(map(str.isalpha, parts)) and 2 * sum(bool(lookup_word(part).frequency) for part in parts) >= len(parts)


def _looks_random(value: str) -> bool:
    """Random text switches between letters, digits and cases every few characters. Words and paths do not."""
    runs = _CHARACTER_RUN.findall(value) if _RANDOM_TOKEN.fullmatch(value) else []
    return (
        bool(runs) and sum(map(len, runs)) / len(runs) < _MAX_RANDOM_RUN_LENGTH and not value.replace("_", "").isalpha()
    )


def _detect_person_type(category: str, value: str) -> str | None:
    if value.lower() in GENERIC_USER_NAMES:  # `Dev` is also a given name.
        return category if category == "PERSON" and value.istitle() and lookup_word(value).is_listed_name else None
    if "@" in value[1:] or "/" in value or value.endswith("[bot]"):
        return None
    if category != "USER_ID" and _TYPE_NAME.fullmatch(value) and not is_handle(value):
        return None
    if category == "PERSON" and not _is_sentence(value):
        return "PERSON" if _NAME_FORMAT.fullmatch(value) or " " in value else "USER_ID"
    if category not in (categories.POSSIBLE_PERSON, categories.ACCOUNT, "USER_ID"):
        return None
    if _NAME_FORMAT.fullmatch(value) and not value.islower() and is_plausible_name(value):
        return "PERSON"
    if " " in value:
        words = value.split()  # Both words of `Wren Strong` are ordinary, and are also names.
        return "PERSON" if len(words) == 2 and value.istitle() and _is_word_like_name(*words) else None
    if category == "USER_ID":
        is_date = value[:4].isdigit() and value[4:5] == "-"  # As under `last_login`.
        return None if is_date else "USER_ID"
    return "USER_ID" if is_handle(value, is_user_context=True) else None


def _is_word_like_name(given_name: str, surname: str) -> bool:
    return (
        rate_as_name(given_name) == 2
        and bool(lookup_word(surname).surname)
        and surname.lower() not in NON_PERSON_SUFFIXES
    )


def _is_sentence(value: str) -> bool:
    """Detect a description, as in a tool schema: `"password": "The password of the account"`."""
    words = value.split(maxsplit=12)[:12]
    if len(words) <= 2:
        return False
    everyday_count = sum(lookup_word(word.strip(".,")).frequency == EVERYDAY for word in words)
    return everyday_count > max(2, len(words) // 2)


def _has_code_format(category: str, value: str) -> bool:
    if category == "ZIP_CODE":
        return len(value) <= 10 and "." not in value
    if len(value) > 42 or "_" in value:
        return False
    return sum(word.isalpha() and len(word) > 3 for word in value.split()) <= 1


def _is_postal_address(category: str, value: str) -> bool:
    if category == categories.TOWN:
        return lookup_word(value).location < MAJOR_LOCATION
    if (value.isascii() or "://" in value) and _NETWORK_ADDRESS.fullmatch(value):
        return category == "LOCATION" and not re.search(r"[@/:]", value)
    return any(map(str.isdigit, value)) or not _is_sentence(value)
