"""Compute pseudonyms: keyed hashes that do not depend on how a value is formatted."""

import hmac
import re
import unicodedata
from functools import lru_cache

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from tracesieve.redaction.core.matches import EntityMatch, EntityMatches
from tracesieve.redaction.names.lexicon import fold_case_and_accents
from tracesieve.redaction.recognizers.birth_dates import parse_date_to_iso

_DIGEST_LENGTH = 12
_NUMBER = re.compile(r"\+?[\d ().ー-]++")
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_ACCOUNT_OR_POSTCODE = re.compile(r"[a-z]{1,2}\d[a-z\d]*+(?: [a-z\d]{1,4})*+")
_MIN_PHONE_DIGITS = 9
_MAX_NORMALIZED_LENGTH = 300  # Longer values are hashed verbatim and are not cached.


class Pseudonymizer:
    """Replaces values with their type and a truncated HMAC-SHA256 under `key`."""

    def __init__(self, key: bytes) -> None:
        self._empty_hmac = hmac.new(key, digestmod="sha256")
        self._hash_normalized = lru_cache(maxsize=20_000)(lambda value: self.compute_hmac(_normalize_value(value)))

    def compute_digest(self, value: str) -> str:
        """Return the hexadecimal hash that appears in the pseudonym of `value`."""
        return self._hash_normalized(value) if len(value) <= _MAX_NORMALIZED_LENGTH else self.compute_hmac(value)

    def format_replacement(self, entity: EntityMatch) -> str:
        """Return the template of `entity`, filled in with its pseudonym."""
        return entity.template.replace("{}", f"<{entity.type}_{self.compute_digest(entity.value)}>")

    def replace_entities(self, text: str, entities: EntityMatches) -> str:
        """Return `text` with a pseudonym in place of each of `entities`, which must be sorted and must not overlap."""
        parts: list[str] = []
        offset = 0
        for entity in entities:
            parts += (text[offset : entity.start], self.format_replacement(entity))
            offset = entity.end
        return "".join([*parts, text[offset:]])

    def compute_hmac(self, text: str) -> str:
        """Return the truncated HMAC of `text` as it is, without normalization."""
        text_hmac = self._empty_hmac.copy()  # OpenSSL takes longer to set up a key than to hash a value.
        text_hmac.update(text.encode(errors="replace"))
        return text_hmac.hexdigest()[:_DIGEST_LENGTH]


def _normalize_value(value: str) -> str:
    """Return the canonical form of `value`. It ignores the entity type, which can differ between occurrences."""
    value = " ".join(unicodedata.normalize("NFKC", fold_case_and_accents(value)).split())
    if value.isalpha() or "@" in value:
        return value
    if date := parse_date_to_iso(value):
        return date
    if _NUMBER.fullmatch(value) and not _IP_ADDRESS.fullmatch(value):
        return _normalize_number(value)
    return value.replace(" ", "") if _ACCOUNT_OR_POSTCODE.fullmatch(value) else value


def _normalize_number(value: str) -> str:
    """Return the digits of `value`, without the country code or trunk prefix of a phone number."""
    digits = re.sub(r"\D", "", value)
    if value.startswith("+") or (len(digits) == 11 and digits.startswith("1")):
        code_lengths = (length for length in (1, 2, 3) if int(digits[:length] or 0) in COUNTRY_CODE_TO_REGION_CODE)
        digits = digits[next(code_lengths, 0) :]
    return digits.lstrip("0") if len(digits) >= _MIN_PHONE_DIGITS else digits or value
