"""A value that identifies a person, and the forms in which it can be stored."""

import re
from dataclasses import dataclass
from typing import Literal

from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor
from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

# Several people can have the same value of these entity types.
NON_UNIQUE_ENTITY_TYPES = frozenset({"PERSON", "LOCATION", "ZIP_CODE", "DATE_OF_BIRTH", "CARD_DIGITS"})
# A shorter id or number could be a price, a count or a flight number.
MIN_DISTINCTIVE_ID_LENGTH = 6
MIN_DISTINCTIVE_DIGIT_COUNT = 9
MAX_COUNTRY_CODE_LENGTH = 3
_NUMBER_PATTERN = re.compile(r"\+?[\d ().-]+")
_DATE_PATTERN = re.compile(r"\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")

MatchScope = Literal["anywhere", "after_label", "user_id"]


@dataclass(frozen=True)
class Identifier:
    """One identifier of a person.

    Attributes:
        digests: The hashes of its pseudonyms.
        literals: Its unredacted spellings, which are stored wherever redaction did not recognize it.
        field_values: What a run's user id is if it is this value. A pseudonym is given as its digest.
        scope: Where a literal identifies the person. A pseudonym of a unique type does so anywhere.
        label: For the scope "after_label", the noun that must precede it. By default, any noun for a person.
    """

    digests: frozenset[str]
    literals: frozenset[str]
    field_values: frozenset[str]
    scope: MatchScope = "anywhere"
    label: str | None = None

    @property
    def is_ambiguous(self) -> bool:
        """Whether the value is a word, a name, an address or a date."""
        return self.scope == "user_id"

    @property
    def label_pattern(self) -> str | None:
        """The RE2 expression that must precede a literal."""
        if self.scope != "after_label":
            return None
        return rf"(?:{self.label or load_alternation(__package__, 'id_labels')})[\w. ]{{0,12}}?[^\w.-]{{1,8}}"

    def matches_value(self, stored_value: str) -> bool:
        """Return whether a whole stored value, redacted or not, is this identifier."""
        value = reduce_to_digest(stored_value)
        return value in self.field_values or value in self.digests or value.lower() in map(str.lower, self.literals)


def reduce_to_digest(stored_value: str) -> str:
    """Return the digest of a pseudonym, which does not depend on the detected type. Other values are unchanged."""
    pseudonym = PSEUDONYM_PATTERN.fullmatch(stored_value)
    return pseudonym["digest"] if pseudonym else stored_value


def list_field_values(redactor: Redactor, attribute_key: str, value: str) -> frozenset[str]:
    """Return the stored forms of an attribute whose original value was exactly `value`. See `reduce_to_digest`."""
    digests = redactor.compute_digests(value)
    stored_values = (value, str(redactor.redact_value(value, attribute_key)))
    return frozenset([*map(reduce_to_digest, stored_values), *(digests if len(digests) == 1 else ())])


def parse_identifier(redactor: Redactor, value: str, label: str | None = None) -> Identifier:
    """Classify `value`, which is a pseudonym or an unredacted value. For `label`, see `Identifier`.

    Raises:
        UserError: `value` is an identifier with other text around it.
    """
    if pseudonym := PSEUDONYM_PATTERN.fullmatch(value):
        digests = frozenset([pseudonym["digest"]])
        is_unique = pseudonym["type"] not in NON_UNIQUE_ENTITY_TYPES
        return Identifier(digests, frozenset(), digests, "anywhere" if is_unique else "user_id")
    field_values = list_field_values(redactor, "user.id", value)
    redacted_value = redactor.redact(value)
    entity_types = {match["type"] for match in PSEUDONYM_PATTERN.finditer(redacted_value)}
    if entity_types & NON_UNIQUE_ENTITY_TYPES or not re.search(r"[\d@_]", value) or _DATE_PATTERN.fullmatch(value):
        digests = frozenset(redactor.compute_digests(value)) & field_values
        return Identifier(digests, frozenset(), field_values, "user_id")
    if entity_types and not PSEUDONYM_PATTERN.fullmatch(redacted_value):
        raise UserError("give one identifying value, without surrounding text")

    literals = {value}
    digests = list_value_digests(redactor, value)
    digits = re.sub(r"\D", "", value)
    is_distinctive = len(value) >= MIN_DISTINCTIVE_ID_LENGTH and not value.isdigit()
    if is_long_number(value):
        is_distinctive = True
        number_digests, number_literals = _list_number_forms(redactor, value, digits)
        digests, literals = digests | number_digests, literals | number_literals
    scope: MatchScope = "anywhere" if is_distinctive else "after_label"
    return Identifier(digests, frozenset(literals), field_values | digests, scope, label)


def list_value_digests(redactor: Redactor, value: str) -> frozenset[str]:
    """Return the digests of one value under a key and in free text. They differ for an IBAN with hyphens."""
    detected_digests = [match["digest"] for match in PSEUDONYM_PATTERN.finditer(redactor.redact(value))]
    return frozenset([*redactor.compute_digests(value)[:1], *detected_digests])


def is_long_number(value: str) -> bool:
    """Return whether `value` is a number, in any grouping, that is long enough to identify someone."""
    has_enough_digits = sum(map(str.isdecimal, value)) >= MIN_DISTINCTIVE_DIGIT_COUNT
    return has_enough_digits and bool(_NUMBER_PATTERN.fullmatch(value)) and value.count(".") != 3


def list_number_digests(redactor: Redactor, value: str) -> frozenset[str]:
    """Return the digests that a number can have, since it may start with a country code that lacks its plus sign."""
    digits = re.sub(r"\D", "", value)
    spellings = [value, digits]
    # A national number with a country code has at least 11 digits, and no trunk prefix.
    if len(digits) > 10 and (digits.startswith("00") or not digits.startswith("0")):
        spellings.append(f"+{digits.lstrip('0')}")
    return frozenset(redactor.compute_digests(spelling)[0] for spelling in spellings)


def _list_number_forms(redactor: Redactor, value: str, digits: str) -> tuple[frozenset[str], set[str]]:
    """Return the digests and the ungrouped spellings of a number, with and without its country code."""
    digests = list_number_digests(redactor, value)
    suffixes = [digits.lstrip("0")[length:] for length in range(MAX_COUNTRY_CODE_LENGTH + 1)]
    national_numbers = [suffix for suffix in suffixes if redactor.compute_digests(suffix)[0] in digests]
    return digests, {digits, *national_numbers, *(f"0{number}" for number in national_numbers)}
