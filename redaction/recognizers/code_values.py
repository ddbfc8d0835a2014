"""Tell a literal value after a label in source code from a variable, a type, a placeholder or a description."""

import re

from tracesieve.redaction.core.field_categories import DROP
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import is_in_statement
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.handles import is_handle
from tracesieve.redaction.names.lexicon import lookup_word
from tracesieve.redaction.names.words import is_ordinary_word, rate_as_name

_MAX_LABEL_LENGTH = 60
_PLACEHOLDER_WORDS = load_word_set(__package__, "placeholder_words")
_IDENTIFIER = re.compile(r"[(&*]?[A-Za-z_.]++[):}]*+")
# As in `&[u8]`, `[0u8; 24]`, `&config.Options{}`, `[]string{key}`, JSX's `{isSet ? a : b}` and `data?.find(`.
_COMPOUND_EXPRESSION = re.compile(
    r"&\[[a-z]\w*+\]|\[\d++[iu]\d++|(?:&|\[\])[A-Za-z_.]++\{[A-Za-z_.*:}]*+|\{[a-z][A-Za-z._]*+\[?|[A-Za-z.]++\?\.[A-Za-z.?(]++"
)
_KEYWORD = re.compile(r"(?:async|await|dyn|function|impl|lambda|new|typeof) ")
_DRIVER_LABEL = re.compile(r"(?i)driver(?:_?name)?\W{1,6}$")
_COMPONENT_LABEL = re.compile(r"\b[A-Z]\w++\.displayName = .$")  # Of a React component.
_THING_NAME_LABEL = re.compile(r"(?i)(?:client|display).?name\W{1,6}$")
_SOFTWARE_LABEL = re.compile(r"(?i)(?:client|driver|display.?name|(?:client|driver)\W{0,6}_?name)\W{1,6}$")
_CAMEL_CASE = re.compile("[A-Z]?[a-z]++(?:[A-Z]++[a-z]*+)++")
_CAMEL_CASE_PART = re.compile("[A-Z]?[a-z]++")
_ACRONYM = re.compile(r" (?:AI|API|CI|CLI|DB|HTTP|LLM|MCP|SDK|UI)\b")
_INNER_CAPITAL = re.compile("[a-z][A-Z]")
_LABEL_WORD = r"(?:key|token|secret|password|credentials?|user(?:name)?|login|id)"
# The name of a variable or a module, such as `DB_PASSWORD`, `cfg.Username` or `.auth_credential`.
_REFERENCE = re.compile(
    rf"[A-Z_]+(?:\d[A-Z_]*)?_{_LABEL_WORD.upper()}|(?i:[a-z_.?]*(?:(?<=[a-z])\d[a-z_.?]*)?\.[a-z_]*{_LABEL_WORD}\}}?|[a-z]+_token\}})"
)
_DESCRIPTION_END = re.compile(rf"(?i)(?: [a-z]++){{0,3}}? (?:{_LABEL_WORD}|owner)(?![\w=:])")
_KEY_LABEL = re.compile(r"(?i)(?:key|token)\W{1,6}$")
# Unlike a password or a signing key, the value of such a label is generated.
_GENERATED_KEY_LABEL = re.compile(r"(?i)(?:(?:api|access).?key|token|authorization|cookie)\W{1,6}$")
_DESCRIBED_TOKEN = re.compile(r"(?:Bearer )?(?:[a-z]{1,10}+[-_]){1,3}(?:token|key)")
# The label and the name of a Kubernetes secret.
_SECRET_REFERENCE = re.compile(
    r"(?:(?i:(?:pull|push|tls|ssl|cert)[_-]?secret)\W{1,6}|(?i:secret)\W{1,6}[a-z-]++/)[a-z./-]*+\Z"
)
_MAX_PLAIN_WORD_COUNT = 2
_FETCH_CREDENTIAL_MODES = ("include", "omit", "same-origin")
_MAX_ACRONYM_LENGTH = 4
_CONDITIONAL = re.compile(r""" \? ["']\w++["'] : ["']$""")  # As in `isHidden ? 'password' : 'text'`.
_IDENTITY_TEST = re.compile(r"(?:assert|if) \w++\.[\w.]++ is $")
_ACTION_LABEL = re.compile(r"(?:['\"]credentials?:|encryption key to )$")  # As in the scope `credential:share`.
_CONVERSION = re.compile(r"(?i)\b(?:convert|[de][en]code|marshal|serialize)s? (?:(?!set |change )[^\n])*+\Z")
_NEXT_WORD = re.compile(" [a-z]{3}")
_TOPIC_LABEL = re.compile(r"(?i)(?:cookies?|credentials?)(?::| is) $")  # As in `credentials: ctx cannot be nil`.
# In code, a comma or a closing bracket follows such a value.
_YAML_VALUE = re.compile(r"(?<=: )[a-z]\w*+(?=[ \r]*+(?:\n(?!\s*+[})\]])|\Z))")
_VARIABLE = re.compile(r"[A-Za-z_][\w.]*+")
_MAX_ASSIGNMENT_DISTANCE = 2000
# A call or a composite literal, as in `db.Expr("?")` and `&v1.Key{`, a subscript, a cast, a type or a member.
_OPERAND = re.compile(
    r"""(?:[&*]|\[\]?)?[A-Za-z_](?:[\w.\[\]]|::)*+[)}]*+(?:\.[A-Za-z_]\w*+)*+[({](?:["')}\s]|[\w.]++[,(:="])|"""
    r"""\(?[A-Za-z_][\w.]*+\[["']|\(\(|&\[|\*[a-z]\w*+\.[A-Z]|\[\]\w++[({]|(?<= = )[a-z]\w*+\.[a-z][\w.]*+;"""
)
_IMPORT = re.compile(r"(?:\n|^)(?:import|from|package|use) (?:static )?$")
_INTERPOLATION = re.compile(r"[$#]\{(?![^{}]*:-)[^{}]*+\}?|\$\([a-z]++(?: .*|$)")
_VERSION_OR_ID = re.compile(r"v\d++|id")


def is_value_in_code(text: str, entity: EntityMatch) -> bool:
    """Return whether the labelled `entity` is a literal value, unlike those of `login(user=name)` and `key: Key`."""
    if entity.type == DROP:
        return True
    value, label = text[entity.start : entity.end], _get_label(text, entity)
    if not is_concrete_value(text, entity) or _CONDITIONAL.search(label) or _KEYWORD.match(text, entity.start):
        return False
    if value.isalpha() and value.islower() and _ACTION_LABEL.search(label):
        return False
    if is_expression(text, entity) or (label.endswith(" to ") and _CONVERSION.search(label)):
        return False
    if text[entity.start - 1] in "\"'`>" or (entity.type == "SECRET" and is_yaml_value(text, entity.start)):
        return True
    if (
        _NEXT_WORD.match(text, entity.end)
        and _TOPIC_LABEL.search(label)
        and value.rstrip(":").replace("-", "").isalpha()
    ):
        return False
    if not _IDENTIFIER.fullmatch(value):
        return not _COMPOUND_EXPRESSION.fullmatch(value)
    is_capitalized = value.istitle() or (value.isupper() and len(value) <= _MAX_ACRONYM_LENGTH)
    if is_capitalized and _DESCRIPTION_END.match(text, entity.end):  # As in `api_key: Acme API key`.
        return False
    if is_message_start(text, entity) or _IDENTITY_TEST.search(label):
        return False
    is_statement = text[entity.end : entity.end + 1] in tuple(",;)]<") or text.endswith(" = ", 0, entity.start)
    return not (is_statement or _INNER_CAPITAL.search(value) or value[0] in "(&*" or value[-1] in "):}")


def is_not_call(text: str, entity: EntityMatch) -> bool:
    """Return False if `entity` starts a call in a statement. This test is faster than `is_expression`."""
    return not (_OPERAND.match(text, entity.start) and is_in_statement(text, entity.start))


def is_expression(text: str, entity: EntityMatch) -> bool:
    """Return whether `entity` starts a call or an imported path, or is a variable that is assigned nearby."""
    if text[entity.start - 1 : entity.start] in tuple("\"'`") or not is_in_statement(text, entity.start):
        return False
    if _OPERAND.match(text, entity.start) or _IMPORT.search(_get_label(text, entity)):
        return True
    if not (variable := _VARIABLE.fullmatch(text, entity.start, entity.end)):
        return False
    window = "\n" + text[max(0, entity.start - _MAX_ASSIGNMENT_DISTANCE) : entity.end + _MAX_ASSIGNMENT_DISTANCE]
    return any(f"{space}{variable[0]} {operator}" in window for space in " \t\n" for operator in ("= ", ":= ", "=== "))


def is_concrete_value(text: str, entity: EntityMatch) -> bool:
    """Return False if `entity` is the name of a variable or a service, a template or a placeholder."""
    value = text[entity.start : entity.end]
    if _REFERENCE.fullmatch(value) or (entity.type == "USER_ID" and _is_service_name(value)):
        return False
    if entity.type == "USER_ID" and _DRIVER_LABEL.search(_get_label(text, entity)):  # A database's, not a vehicle's.
        return is_handle(value) or lookup_word(value).is_listed_name
    if entity.type == "PERSON" and (_is_product_name(value) or _is_thing_name(_get_label(text, entity), value)):
        return False
    if entity.type != "SECRET":
        return "${" not in value
    if value.startswith(("$", "#", "{")) and not any(map(str.isalnum, _INTERPOLATION.sub("", value))):
        return False
    return value not in _FETCH_CREDENTIAL_MODES and not _is_placeholder(_get_label(text, entity), value)


def is_yaml_value(text: str, start: int) -> bool:
    """Return whether the identifier at `start` ends a `key: value` line, as a variable rarely does."""
    return bool(_YAML_VALUE.match(text, start))


def is_message_start(text: str, entity: EntityMatch) -> bool:
    """Return whether the name `entity` is the first word of a log message, as in `Sender: Unhandled error`."""
    if entity.type != "PERSON" or not _NEXT_WORD.match(text, entity.end):
        return False
    entry = lookup_word(text[entity.start : entity.end])
    return bool(entry.frequency) and not entry.is_listed_name


def _get_label(text: str, entity: EntityMatch) -> str:
    return text[max(0, entity.start - _MAX_LABEL_LENGTH) : entity.start]


def _is_placeholder(label: str, value: str) -> bool:
    """Return True for an API key such as `your-api-key` or `unused`, which is not a generated one."""
    reference = len(value) <= _MAX_LABEL_LENGTH and _SECRET_REFERENCE.search(label + value)
    if reference and reference.start() < len(label):
        return True
    words = re.split("[-_ ]+", value.lower().removeprefix("bearer "))
    if _DESCRIBED_TOKEN.fullmatch(value) and _GENERATED_KEY_LABEL.search(label):
        return True
    if not all(lookup_word(word).frequency for word in words):
        return False
    if len(words) <= _MAX_PLAIN_WORD_COUNT and _GENERATED_KEY_LABEL.search(label):
        return True
    return not _PLACEHOLDER_WORDS.isdisjoint(words) and bool(_KEY_LABEL.search(label))


def _is_product_name(value: str) -> bool:
    """Return True for `Gemini CLI` or `Acme AI Gateway`, which has an acronym and does not start with a given name."""
    first_word = value.partition(" ")[0]
    is_given_name = lookup_word(first_word).given_name and not is_ordinary_word(first_word)
    return not (is_given_name or value.isupper()) and bool(_ACRONYM.search(value))


def _is_thing_name(label: str, value: str) -> bool:
    """Return True for a caption such as `Read Timeout` under a `label` that things have too, and for a type."""
    if _COMPONENT_LABEL.search(label):
        return True
    if _CAMEL_CASE.fullmatch(value) and (_SOFTWARE_LABEL.search(label) or value.endswith("Client")):
        return not any(lookup_word(part).is_popular_name for part in _CAMEL_CASE_PART.findall(value))
    words = value.split()
    if not (words and _THING_NAME_LABEL.search(label)):
        return False
    return not lookup_word(words[0]).given_name and all(rate_as_name(word) < 2 for word in words)


def _is_service_name(value: str) -> bool:
    """Return True for an account such as `web-server`, whose last word is an ordinary one and not a surname."""
    *first_words, last_word = re.split("[-_]", value)
    if first_words and _VERSION_OR_ID.fullmatch(last_word):
        return True
    return value.islower() and is_ordinary_word(last_word) and not lookup_word(last_word).is_popular_name
