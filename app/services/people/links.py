"""Finds the identifiers that a run attributes to one person.

Occurring in the same run is not enough: a user can write to someone else, and an employee can look up a customer.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from tracesieve.common.json_values import parse_json_container
from tracesieve.redaction.core.word_lists import load_alternation, load_word_set
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import ToolCall
from tracesieve.schemas.summary import StoredRun

MAX_RECORD_DEPTH = 8
MAX_VALUE_LENGTH = 200
MAX_SELF_REFERENCE_LENGTH = 80
# The label of the run's own user id, and of what its user says about themselves.
SPEAKER_LABEL = ""

FieldKind = Literal["id", "email", "phone"]
_KINDS_BY_ENTITY_TYPE: dict[str, FieldKind] = {"USER_ID": "id", "EMAIL_ADDRESS": "email", "PHONE_NUMBER": "phone"}


def _load_pattern(list_name: str) -> str:
    return f"(?:{load_alternation(__package__, list_name)})"


_NOUN, _EMAIL, _PHONE = map(_load_pattern, ("person_nouns", "email_words", "phone_words"))
_CONTACT = rf"(?:(?P<email>{_EMAIL})(?:_?address)?|{_PHONE}(?:_?(?:number|no))?)"
_NOUN_PATTERN = re.compile(_NOUN, re.IGNORECASE)
_ID_KEY = re.compile(rf"(?P<noun>{_NOUN})_?(?:id|number|no)|id", re.IGNORECASE)
_CONTACT_KEY = re.compile(rf"(?:(?:{_NOUN}|{_load_pattern('contact_qualifiers')})_?)?{_CONTACT}", re.IGNORECASE)
_DETAIL_KEY = re.compile(_load_pattern("detail_keys"), re.IGNORECASE)
_USER_ATTRIBUTE = re.compile(rf"(?:.*[._])?(?:end)?user[._]?{_CONTACT}", re.IGNORECASE)
_SELF_REFERENCE = re.compile(rf"{_load_pattern('self_references')}[\s:,\"'`*]*$", re.IGNORECASE)
_IDENTITY_QUESTION = re.compile(_load_pattern("identity_questions"), re.IGNORECASE)
_GENERIC_IDS = load_word_set(__package__, "generic_ids")


class IdentityField(NamedTuple):
    """A stored value that identifies a person. `label` is the noun in an id's key, such as "customer"."""

    kind: FieldKind
    label: str
    value: str


IdentityGroup = set[IdentityField]
"""Fields that describe the same person."""


def extract_identity_groups(stored_run: StoredRun) -> list[IdentityGroup]:
    """Return the speaker's identifiers, and those in each record that a tool returned."""
    groups = [extract_speaker_fields(stored_run)]
    for call in stored_run.run.tool_calls:
        if call.result and not call.error:
            groups += _extract_call_groups(call, groups[0])
    return groups


def extract_speaker_fields(stored_run: StoredRun) -> IdentityGroup:
    """Return the run's user id, the `user.email` attributes and their like, and what the user calls their own."""
    run = stored_run.run
    fields = _build_fields("id", SPEAKER_LABEL, run.user_id)
    for span in stored_run.spans:
        for key, value in (span.resource | span.attributes).items():
            if match := _USER_ATTRIBUTE.fullmatch(key):
                fields |= _build_fields("email" if match["email"] else "phone", SPEAKER_LABEL, value)
    question = ""
    for message in run.messages:
        if message.role == "assistant":
            question = message.text
        elif message.role == "user" and not message.delegated:
            fields |= _extract_stated_fields(message.text, question)
    return fields


def _extract_stated_fields(text: str, question: str) -> IdentityGroup:
    pseudonyms = [match for match in PSEUDONYM_PATTERN.finditer(text) if match["type"] in _KINDS_BY_ENTITY_TYPE]
    is_answer = len(pseudonyms) == 1 and len(text) <= MAX_SELF_REFERENCE_LENGTH and _IDENTITY_QUESTION.search(question)
    return {
        IdentityField(_KINDS_BY_ENTITY_TYPE[match["type"]], "stated", match[0])
        for match in pseudonyms
        if is_answer or _SELF_REFERENCE.search(text, max(0, match.start() - MAX_SELF_REFERENCE_LENGTH), match.start())
    }


def _extract_call_groups(call: ToolCall, speaker_fields: IdentityGroup) -> list[IdentityGroup]:
    noun = _find_noun(call.name)
    result = parse_json_container(call.result or "")
    groups = list(_iter_record_groups(result, noun, 0))
    if not noun or isinstance(result, list):
        return groups
    # A tool that is named after a person, such as `get_user`, answers about the person in its arguments.
    if isinstance(result, dict):
        answer = _read_record(result, noun)
    else:
        returns_id = re.search(rf"{_NOUN}_?id", call.name, re.IGNORECASE)
        value = (call.result or "").strip('" \n')
        answer = _build_fields("id", noun, value) if returns_id and " " not in value else set()
    subject = _read_record(call.arguments, noun) if call.arguments else speaker_fields
    return [*groups, answer | subject] if answer else groups


def _iter_record_groups(value: Any, noun: str | None, depth: int) -> Iterator[IdentityGroup]:
    """Yield the fields of each object in `value`. `noun` is set if the objects are known to describe people."""
    if depth > MAX_RECORD_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            yield from _iter_record_groups(item, noun, depth + 1)
    elif isinstance(value, dict):
        if fields := _read_record(value, noun):
            yield fields
        for key, item in value.items():
            # An MCP result holds its JSON as text.
            nested_value = parse_json_container(item) if isinstance(item, str) else item
            yield from _iter_record_groups(nested_value, _find_noun(key), depth + 1)


def _read_record(record: Mapping[str, Any], noun: str | None, depth: int = 0) -> IdentityGroup:
    fields: IdentityGroup = set()
    for key, value in record.items():
        if isinstance(value, dict):
            if depth < MAX_RECORD_DEPTH and (_DETAIL_KEY.fullmatch(key) or _NOUN_PATTERN.fullmatch(key)):
                fields |= _read_record(value, _find_noun(key) or noun, depth + 1)
        elif id_key := _ID_KEY.fullmatch(key):
            if label := id_key["noun"] or noun:
                fields |= _build_fields("id", label.lower(), value)
        elif contact_key := _CONTACT_KEY.fullmatch(key):
            fields |= _build_fields("email" if contact_key["email"] else "phone", key.lower(), value)
    return fields


def _find_noun(name: str) -> str | None:
    """Return the noun if `name` is that of a person's record: `get_user_details`, but not `get_user_orders`."""
    match = re.search(rf"({_NOUN})s?(?:_?(?:id|details?|info\w*|profile|record|data))?(?:_?by\w*)?$", name, re.I)
    return match[1].lower() if match else None


def _build_fields(kind: FieldKind, label: str, value: Any) -> IdentityGroup:
    text = str(value).strip() if type(value) in (str, int) else ""
    if not text or len(text) > MAX_VALUE_LENGTH or text.lower() in _GENERIC_IDS:
        return set()
    is_valid = (
        kind == "id" or PSEUDONYM_PATTERN.fullmatch(text) or re.search("@" if kind == "email" else r"\d{3}", text)
    )
    return {IdentityField(kind, label, text)} if is_valid else set()
