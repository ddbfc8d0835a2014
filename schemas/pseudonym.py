"""The format of a pseudonym: an entity type and a keyed hash of the value, as in `<EMAIL_ADDRESS_3f9a61c2d07b>`."""

import re

PSEUDONYM_PATTERN = re.compile(r"<(?P<type>[A-Z][A-Z0-9_]{0,63})_(?P<digest>[0-9a-f]{12})>")
NAME_PSEUDONYM_REGEX = r"<PERSON_[0-9a-f]{12}>"
"""Matches the pseudonym of one word of a name. It has no groups, so it can be part of another expression."""

BUILT_IN_ENTITY_TYPES = {
    "PERSON": "One word of a person's name",
    "USER_ID": "A user name, a handle, or an id built from a name",
    "EMAIL_ADDRESS": "An e-mail address",
    "PHONE_NUMBER": "A telephone number",
    "LOCATION": "A street address, or one line of it",
    "ZIP_CODE": "A postcode",
    "DATE_OF_BIRTH": "A date of birth",
    "CREDIT_CARD": "A payment card's number",
    "CARD_DIGITS": "A payment card's last digits",
    "IBAN_CODE": "An international bank account number",
    "US_SSN": "A US social security number",
    "ID_NUMBER": "A passport, licence, tax, bank account or national id number, Japan's My Number among them",
    "IP_ADDRESS": "An IP address",
    "SECRET": "A password, key or token",
    "DROPPED": "A value that the config's `drop_values` or `drop_keys` names",
    "MEDIA": "An inline image, recording or file, written as `[image/png, 1024 bytes, <MEDIA_...>]`",
}
"""The description of each built-in type. Custom patterns and recognizers in the config add other types."""
