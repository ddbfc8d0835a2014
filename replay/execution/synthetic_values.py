"""Replaces pseudonyms with synthetic values whose format passes an agent's input validation.

The random generator is seeded with the pseudonym's digest, so a customer has the same values in every fixture. Values
come from a range that is reserved for fiction or never issued, where one exists.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from random import Random
from typing import Any, Self

from tracesieve.common.text import KANA_PATTERN
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.scorers.word_lists import load_word_lists

ValueFactory = Callable[[Random], str]
MAX_COLLISION_RETRIES = 50
# A LOCATION can be a street, an apartment or a city. The JSON key selects the format. Without such a key, a LOCATION
# that directly follows another one is an apartment.
ADDRESS_KEY_PATTERNS = {
    "CITY": re.compile("(?i)city|town|locality|suburb"),
    "APARTMENT": re.compile("(?i)2$|unit|suite|apt|apartment"),
}
PRECEDING_LOCATION_PATTERN = re.compile(r"<LOCATION_\w+>,? $")
MAX_LOOKBEHIND_CHARACTERS = 40
US_AREA_CODES = (202, 212, 312, 503, 617, 702, 808)
DOCUMENTATION_IP_PREFIXES = ("192.0.2", "198.51.100", "203.0.113")

_NAME_PARTS_BY_SCRIPT: dict[str, dict[str, list[str]]] = load_word_lists(__file__)


def _generate_digits(rng: Random, digit_count: int) -> str:
    return f"{rng.randrange(10**digit_count):0{digit_count}}"


def _generate_name(rng: Random, script: str = "latin") -> str:
    name_parts = _NAME_PARTS_BY_SCRIPT[script]
    return rng.choice(name_parts["prefixes"]) + rng.choice(name_parts["suffixes"])


def _generate_kanji_name(rng: Random) -> str:
    return _generate_name(rng, "kanji")


def _generate_street_address(rng: Random) -> str:
    return f"{rng.randrange(10, 999)} {_generate_name(rng)} {rng.choice(('Lane', 'Road', 'Street'))}"


def _generate_japanese_address(rng: Random) -> str:
    ward, district = _generate_kanji_name(rng), _generate_kanji_name(rng)
    return f"東京都{ward}区{district}町{rng.randrange(1, 9)}-{rng.randrange(1, 30)}-1"


def _generate_birth_date(rng: Random) -> str:
    """Generate an adult's birth date, early enough that it is rarely a real customer's."""
    return f"{rng.randrange(1930, 1946)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}"


def _generate_card_number(rng: Random) -> str:
    """Generate 16 digits with a valid Luhn check digit."""
    payload = "400000" + _generate_digits(rng, 9)
    weighted_digits = [int(digit) * (2 - index % 2) for index, digit in enumerate(payload)]
    checksum = sum(value // 10 + value % 10 for value in weighted_digits)
    return payload + str(-checksum % 10)


def _generate_iban(rng: Random) -> str:
    """Generate a German IBAN with valid mod-97 check digits."""
    account_number = "00000000" + _generate_digits(rng, 10)
    check_digits = 98 - int(account_number + "131400") % 97  # "131400" encodes "DE00".
    return f"DE{check_digits:02}{account_number}"


VALUE_FACTORIES: dict[str, ValueFactory] = {
    "PERSON": _generate_name,
    "USER_ID": lambda rng: f"{_generate_name(rng)}_{_generate_name(rng)}_{_generate_digits(rng, 4)}".lower(),
    "EMAIL_ADDRESS": lambda rng: f"{_generate_name(rng)}.{_generate_name(rng)}@example.com".lower(),
    "PHONE_NUMBER": lambda rng: f"+1 {rng.choice(US_AREA_CODES)}-555-01{_generate_digits(rng, 2)}",
    "LOCATION": _generate_street_address,
    "APARTMENT": lambda rng: f"Suite {rng.randrange(100, 999)}",
    "CITY": lambda rng: _generate_name(rng) + rng.choice(("ton", "ville", "field")),
    "ZIP_CODE": lambda rng: f"00{rng.randrange(100, 500)}",
    "DATE_OF_BIRTH": _generate_birth_date,
    "CREDIT_CARD": _generate_card_number,
    "CARD_DIGITS": lambda rng: _generate_digits(rng, 4),
    "IBAN_CODE": _generate_iban,
    "US_SSN": lambda rng: f"9{_generate_digits(rng, 2)}-{rng.randrange(10, 50)}-{rng.randrange(1000, 9999)}",
    "ID_NUMBER": lambda rng: _generate_digits(rng, 9),
    "IP_ADDRESS": lambda rng: f"{rng.choice(DOCUMENTATION_IP_PREFIXES)}.{rng.randrange(1, 255)}",
}
JAPANESE_VALUE_FACTORIES = VALUE_FACTORIES | {
    "PERSON": _generate_kanji_name,
    "PHONE_NUMBER": lambda rng: f"090-0{_generate_digits(rng, 3)}-{_generate_digits(rng, 4)}",
    "LOCATION": _generate_japanese_address,
    "APARTMENT": lambda rng: f"{_generate_kanji_name(rng)}荘{rng.randrange(101, 909)}号室",
    "CITY": lambda rng: f"{_generate_kanji_name(rng)}市",
    "ZIP_CODE": lambda rng: f"000-{_generate_digits(rng, 4)}",
    "ID_NUMBER": lambda rng: _generate_digits(rng, 12),
}


class SyntheticValueGenerator:
    """Maps each pseudonym to one synthetic value. Two pseudonyms never get the same value.

    Attributes:
        values_by_type: The values generated so far, by entity type.
    """

    def __init__(self, is_japanese: bool) -> None:
        self._factories = JAPANESE_VALUE_FACTORIES if is_japanese else VALUE_FACTORIES
        self._values_by_digest: dict[str, str] = {}
        self._used_values: set[str] = set()
        self._fixture_locations: Collection[str] = ()
        self.values_by_type: dict[str, list[str]] = defaultdict(list)

    @classmethod
    def from_user_messages(cls, user_messages: Iterable[str]) -> Self:
        """Create a generator for the language of the messages."""
        return cls(is_japanese=any(map(KANA_PATTERN.search, user_messages)))

    @classmethod
    def from_fixture(cls, fixture: Fixture) -> Self:
        """Create a generator that reproduces the values with which `fixture` was created."""
        user_messages = [str(message.content) for message in fixture.input.messages if message.role == "user"]
        generator = cls.from_user_messages([*user_messages, *fixture.input.follow_ups])
        generator._fixture_locations = fixture.origin.invented.get("LOCATION", ())
        return generator

    def replace_pseudonyms(self, value: Any, key: str = "") -> Any:
        """Return a copy of a JSON value with every pseudonym replaced, including those in keys.

        Args:
            value: A JSON value.
            key: The key under which `value` is stored. It selects the format of an address.
        """
        if isinstance(value, dict):
            return {
                self.replace_pseudonyms(name): self.replace_pseudonyms(item, str(name)) for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.replace_pseudonyms(item, key) for item in value]
        if isinstance(value, str):
            return PSEUDONYM_PATTERN.sub(lambda pseudonym: self._get_value(pseudonym, key), value)
        return value

    def _get_value(self, pseudonym: re.Match[str], key: str) -> str:
        entity_type, digest = pseudonym["type"], pseudonym["digest"]
        if digest not in self._values_by_digest:
            value = self._generate_unique_value(self._select_factory(pseudonym, key), Random(digest))
            self._values_by_digest[digest] = value
            self._used_values.add(value)
            self.values_by_type[entity_type].append(value)
        return self._values_by_digest[digest]

    def _generate_unique_value(self, factory: ValueFactory, rng: Random) -> str:
        for _ in range(MAX_COLLISION_RETRIES):
            value = factory(rng)
            if value not in self._used_values:
                return value
        return factory(rng) + str(len(self._used_values))

    def _select_factory(self, pseudonym: re.Match[str], key: str) -> ValueFactory:
        entity_type = pseudonym["type"]
        if entity_type == "LOCATION":
            return self._factories[self._select_address_format(pseudonym, key)]
        if entity_type in self._factories:
            return self._factories[entity_type]
        return lambda rng: f"invented-{entity_type.lower()}-{_generate_digits(rng, 10)}"

    def _select_address_format(self, pseudonym: re.Match[str], key: str) -> str:
        # A location that is already in the fixture keeps its format, regardless of where it appears now.
        for address_format in ("LOCATION", *ADDRESS_KEY_PATTERNS):
            if self._factories[address_format](Random(pseudonym["digest"])) in self._fixture_locations:
                return address_format
        for address_format, key_pattern in ADDRESS_KEY_PATTERNS.items():
            if key_pattern.search(key):
                return address_format
        lookbehind_start = max(0, pseudonym.start() - MAX_LOOKBEHIND_CHARACTERS)
        follows_location = PRECEDING_LOCATION_PATTERN.search(pseudonym.string, lookbehind_start, pseudonym.start())
        return "APARTMENT" if follows_location else "LOCATION"
