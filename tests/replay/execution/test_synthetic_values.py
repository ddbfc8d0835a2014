import ipaddress
import re
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.replay.factories import build_fixture_content
from tracesieve.replay.execution.synthetic_values import SyntheticValueGenerator
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.pseudonym import BUILT_IN_ENTITY_TYPES, PSEUDONYM_PATTERN

DIGESTS = st.binary(min_size=6, max_size=6).map(bytes.hex)
STREET, APARTMENT, CITY = (f"<LOCATION_{number:012x}>" for number in range(3))
ADDRESS = {"text": f"{STREET}, {APARTMENT}", "city": CITY}
# There are more of these than there are synthetic ZIP codes, which forces collisions.
ZIP_CODE_PSEUDONYMS = [f"<ZIP_CODE_{number:012x}>" for number in range(600)]


@settings(derandomize=True, deadline=None)
@given(DIGESTS, st.booleans())
def test_replace_pseudonyms_any_digest_yields_valid_format(digest, is_japanese):
    def generate_value(entity_type):
        return SyntheticValueGenerator(is_japanese).replace_pseudonyms(f"<{entity_type}_{digest}>")

    card_number = generate_value("CREDIT_CARD")
    weighted_digits = [int(digit) * (1 + index % 2) for index, digit in enumerate(reversed(card_number))]
    assert sum(number // 10 + number % 10 for number in weighted_digits) % 10 == 0
    iban = generate_value("IBAN_CODE")
    assert int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1
    assert date.fromisoformat(generate_value("DATE_OF_BIRTH")).year < 2000
    assert not ipaddress.ip_address(generate_value("IP_ADDRESS")).is_global
    assert re.fullmatch(r"[a-z]+\.[a-z]+@example\.com", generate_value("EMAIL_ADDRESS"))
    assert re.fullmatch(r"\d{3}-\d{4}" if is_japanese else r"\d{5}", generate_value("ZIP_CODE"))
    for entity_type in [*BUILT_IN_ENTITY_TYPES, "EMPLOYEE_ID"]:
        assert not PSEUDONYM_PATTERN.search(generate_value(entity_type))


def test_replace_pseudonyms_address_context_selects_format():
    address = SyntheticValueGenerator(is_japanese=False).replace_pseudonyms(ADDRESS)
    assert re.fullmatch(r"\d+ \w+ \w+, Suite \d+", address["text"])
    assert address["city"].isalpha()


def test_from_fixture_address_without_context_keeps_format():
    generator = SyntheticValueGenerator(is_japanese=False)
    generator.replace_pseudonyms(ADDRESS)
    fixture = Fixture.model_validate(build_fixture_content(origin={"invented": generator.values_by_type}))
    restored_generator = SyntheticValueGenerator.from_fixture(fixture)
    assert restored_generator.replace_pseudonyms([APARTMENT, CITY]) == generator.replace_pseudonyms([APARTMENT, CITY])


def test_replace_pseudonyms_distinct_pseudonyms_get_distinct_values():
    values = SyntheticValueGenerator(is_japanese=False).replace_pseudonyms(ZIP_CODE_PSEUDONYMS)
    assert len(set(values)) == 600


def test_replace_pseudonyms_repeated_pseudonym_gets_same_value():
    generator = SyntheticValueGenerator(is_japanese=False)
    values = generator.replace_pseudonyms(ZIP_CODE_PSEUDONYMS)
    document = {ZIP_CODE_PSEUDONYMS[5]: [f"to {ZIP_CODE_PSEUDONYMS[9]}."]}
    assert generator.replace_pseudonyms(document) == {values[5]: [f"to {values[9]}."]}
