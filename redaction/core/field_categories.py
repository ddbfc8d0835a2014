"""Classify a field by its key.

A category is either an upper-case entity type, such as `ZIP_CODE`, or one of the constants below.
"""

import fnmatch
import re
from functools import lru_cache
from itertools import filterfalse

import re2

from tracesieve.redaction.core.business_labels import has_business_id_label
from tracesieve.redaction.core.local_keys import classify_key_stem, classify_local_key, convert_to_snake_case
from tracesieve.redaction.core.word_lists import load_alternation, load_word_set
from tracesieve.schemas.config.redaction import RedactionConfig

FREE_TEXT = ""
"""The key gives no information about the value."""
CHUNK = "chunk"
"""A part of a longer free text that uses normal capitalisation."""
BLOCK = "block"
"""A part of a large text."""
CODE_BLOCK = "code_block"
"""A part of a large text that is mostly code, logs or markup."""
LOG_VALUE = "log_value"
"""A message or a token in a structured log. Its unknown lower-case words are terms, and not names."""
ROWS_PREFIX = "rows:"
"""Starts the category of a part of a large table. The table's header follows it."""
ANSWER_PREFIX = "answer:"
"""Starts the category of a message that follows a question. The category of the requested value follows it."""
QUALIFIED_PREFIX = "qualified:"
"""Starts the category of a key such as `phone_evening` or `phone_price`. The value's possible types follow it."""
THING = "thing"
"""A city, a brand or a product attribute. Treated as TECHNICAL unless it is longer than a few words."""
LOCAL_NAME = "local_name"
"""An unqualified `name` in another language. It is a person unless it has an ordinary word."""
POSSIBLE_POSTCODE = "possible_postcode"
"""A key that also has other meanings, such as `cap`. The value is a postcode if it is a string of 5 or 6 digits."""
POSSIBLE_ID = "POSSIBLE_ID"
"""An abbreviation that also has other meanings, such as `nif`. The value is an id if it has at least 6 digits."""
EMAIL_PART = "EMAIL_PART"
"""A filter on an e-mail address, such as `email__icontains`. The value can be any part of one."""
POSSIBLE_SECRET = "possible_secret"
"""A key such as `AZURE_OPENAI_KEY`. The value is a secret if it looks random."""
TECHNICAL = "technical"
"""The name of a model, tool or service, or an id. Patterns apply, but name detection does not."""
IDENTIFIER = "identifier"
"""Treated as TECHNICAL unless it contains spaces. Its digits are not a card number, even with a valid checksum."""
LABEL = "label"
"""An agent, provider or type. Treated as TECHNICAL only if it is one ASCII word: a helpdesk agent is a person."""
POSSIBLE_PERSON = "possible_person"
"""A customer or sender. The value is a person if it looks like a name, and a nested `name` is always a person."""
BARE_NAME = "bare_name"
"""An unqualified `name`. It is a person only if a sibling key is personal."""
PRODUCT_NAME = "product_name"
"""The `name` beside a SKU or a brand. Treated as TECHNICAL if it ends with an ordinary word."""
ACCOUNT = "account"
"""A user id. It is personal if it is derived from a name."""
ADDRESS = "address"
"""A postal address or a network address."""
TOWN = "town"
TOKEN = "token"
"""A secret, or a token of model output."""
EVENT_DATE = "event_date"
"""A date that is not a date of birth, however old it is."""
VERSION = "version"
"""Treated as TECHNICAL, and four dotted numbers are not an IP address."""
KEEP = "keep"
"""Matched by `redaction.keep_keys`."""
DROP = "DROPPED"
"""Matched by `redaction.drop_keys`."""

NON_SENSITIVE = frozenset(
    {
        FREE_TEXT,
        CHUNK,
        BLOCK,
        CODE_BLOCK,
        LOG_VALUE,
        THING,
        EVENT_DATE,
        BARE_NAME,
        PRODUCT_NAME,
        VERSION,
        TECHNICAL,
        IDENTIFIER,
        LABEL,
        KEEP,
    }
)
"""Categories that never cause a whole value to be replaced."""
PERSON_RECORD_TYPES = frozenset(
    {"EMAIL_ADDRESS", "PHONE_NUMBER", "DATE_OF_BIRTH", "US_SSN", "ID_NUMBER", POSSIBLE_ID, "USER_ID"}
)
"""Categories which indicate that the enclosing object or table row describes a person."""
NAME_PART_KEYS = load_word_set(__package__, "name_part_keys")
MAX_KEY_LENGTH = 200

_PERSON_ROLES = load_alternation(__package__, "person_role_patterns")
_NUMBER = "(?:_?(?:number|num|no|nr|id))?"
# Each pattern is matched against the end of a key in snake case. The first matching pattern determines the category.
KEY_PATTERNS = {
    "SECRET": "[a-z]*pass_?(?:word|wd|phrase|code)(?:_hash|_confirm(?:ation)?|_again|_?[12])?|pwd?|secret|seed_phrase|"
    "recovery_phrase|(?:api|access|secret|private|signing|encryption|"
    "license|subscription|account)_?key|(?:access|refresh|auth|id|session|bearer|api|[cx]srf|bot|security|private|"
    "github|slack|hf)_?token|authorization|cookies?|credentials?|cv[vc]2?|security_(?:code|answer)|pin(?:_number)?|otp|"
    "(?:verification|one_?time|2fa|mfa|recovery)_code|"
    "(?:db|database|[a-z]*sql|pg|postgres|redis|mongo|[a-z]*mq|smtp|e?mail|s?ftp|ssh|ldap|proxy|admin|root|user|auth|"
    "old|new)_pass",
    TOKEN: "token",
    "EMAIL_ADDRESS": "e_?mail(?:_?address)?(?:e?s)?",
    "PHONE_NUMBER": f"(?:(?:tele|cell|mobile)?phone|mobile|tel|fax|msisdn|whatsapp){_NUMBER}s?|"
    "contact_(?:number|num|no)",
    "DATE_OF_BIRTH": "dob|date_?of_?birth|birth_?(?:date|day)|born(?:_on)?",
    "ZIP_CODE": "zip(?:_?code|_?[59])?|post(?:al)?_?code|postal",
    "CARD_DIGITS": "last_?(?:four|4)(?:_?digits)?|last_digits|card_(?:ending|suffix)|ending_in",
    "CREDIT_CARD": "(?:card|cc)_?(?:number|num|no)|credit_?card",
    "IBAN_CODE": "iban",
    "US_SSN": f"(?:ssn|social_security){_NUMBER}",
    "ID_NUMBER": f"(?:passport|driv(?:ers?|ing)_(?:s_)?licen[cs]e|national_(?:id|insurance)|id_card|tax_?(?:payer_)?id|"
    f"bank_account|medical_record|mrn|nhs|nino|aadhaar|cpf){_NUMBER}|(?:acc(?:oun)?t|licen[cs]e)_?(?:number|num|no)|"
    f"(?:acct|sort_?code|bsb){_NUMBER}|(?:routing|aba|transit)_?(?:number|num|no)|(?:bank|aba|ach|wire)_?routing|"
    "my_?number|licen[cs]e_plate|(?:dl|identity|social_insurance)_(?:number|num|no)|itin",
    "PERSON": f"(?:first|last|middle|given|family|sur|full|maiden|legal|nick|real|preferred|billing|shipping|"
    f"{_PERSON_ROLES})_?name(?:s|_kana|_kanji)?|[fl]name|name_(?:on_card|kana|kanji)|card_?holder|account_holder",
    "LOCATION": "street(?:_?(?:address|name|line))?_?[123]?|addr(?:ess)?_?(?:line_?)?[123]|address_lines?",
    ADDRESS: "addr|address(?:es)?|(?:ship|bill|deliver)_to",
    "USER_ID": "login|screen_?name|s_?am_?account_?name|(?:twitter|slack|github|user)_handle",
    ACCOUNT: f"(?:{_PERSON_ROLES}|account)_?ids?|uid|handle",
    POSSIBLE_PERSON: f"(?:{_PERSON_ROLES})s?|people|profile|display_?name|(?:created|updated|signed|approved)_by",
    POSSIBLE_SECRET: "[a-z0-9]+_(?:key|pat|auth|salt|dsn|creds?|pass|seed|signature)|auth",
}
# Checked before KEY_PATTERNS. The name of the matching group is the category.
_OVERRIDE_KEY = re.compile(
    r"(?P<USER_ID>user_?name$)|(?P<PERSON>^[姓名]$)|(?P<ID_NUMBER>^id_(?:number|num|no)$)|(?P<technical>(?:^|_)(?:"
    r"(?:page|next|cursor|[be]os|pad|stop)_token$|(?:has|is|use|requires?)_|"
    r"existing_secret$|(?:column|font|metric|model|product)_family_name$|"
    r"(?:ip|mac|server|peer|host|remote|local|wallet|contract|memory)_addr(?:ess)?$|"
    r"(?:public|cache|idempotency|partition|sort|primary|foreign|object|s3|routing|row|dedup|issue|project|trace|hash|"
    r"range|session|thread|message|request|item|file|task|run|node|state)_key$))"
)
_TECHNICAL_KEY = re.compile(
    r"(?:^|_)(?:model|version|format|service|scope|tool|function|user_agent|operation|sdk|trace_state)(?:_name)?$"
)
_VERSION_KEY = re.compile(r"(?:^|_)(?:version|firmware)$")
_LABEL_KEY = re.compile(r"(?:^|_)(?:type|kind|role|provider|agent|server)(?:_name)?$")
_SOFTWARE_NAMESPACES = ("gen_ai.", "llm.", "agent.")
_IDENTIFIER_KEY = re.compile(r"(?:^|_)(?:ids?|uuid|sku|timestamp|(?:order|tracking|invoice|serial)_(?:number|no))$")
_EVENT_DATE_KEY = re.compile(
    r"^(?!.*(?:birth|dob|born)).*(?:[a-z]{3}_(?:date|at|on|since)|departure|arrival|[a-z]{4}ed|release|timestamp)$"
)
_THING_KEY = re.compile(rf"(?:^|_)(?:{load_alternation(__package__, 'thing_key_patterns')})(?:_name)?$")
_CONTROL_SUFFIX = re.compile(r"[ _-]?(?:input|field|text ?box|box)+\W*$", re.IGNORECASE)
_MAX_SIBLING_LABEL_LENGTH = 80
_MAX_QUALIFIER_WORDS = 2
_LAST_WORD = re.compile(r"(?:^|_)[^_\u3041-\ud7af]*$|_[^_]*$|\d$|[^_\d]{1,2}$")  # Han has no spaces.
_QUALIFIED_TYPES = {
    **{category: category for category in ("SECRET", "PHONE_NUMBER", "DATE_OF_BIRTH", "ID_NUMBER", "ZIP_CODE")},
    POSSIBLE_ID: "ID_NUMBER",
    "US_SSN": "ID_NUMBER",
    ADDRESS: "LOCATION",
    "LOCATION": "LOCATION",
    POSSIBLE_POSTCODE: "ZIP_CODE",
}
_OWNER_ROLES = ("owner", "holder", "contact", "subscriber", "manager", "by")  # A `phone_owner` is a person.
WRAPPER_KEYS = load_word_set(__package__, "wrapper_keys")
_OPERATOR_KEYS = load_word_set(__package__, "operator_keys")
LOOKUP_OPERATOR = f"__(?:{load_alternation(__package__, 'lookup_operator_patterns')})"
"""A pattern of the suffix that a filter adds to a field's name."""
_LOOKUP_SUFFIX = re.compile(f"(?:{LOOKUP_OPERATOR}){{1,3}}$")
_PART_KEYS = {
    "DATE_OF_BIRTH": load_word_set(__package__, "date_part_keys"),
    "PHONE_NUMBER": load_word_set(__package__, "phone_part_keys"),
}
_ADDRESS_MEMBER_CATEGORIES = {
    "name": POSSIBLE_PERSON,
    **dict.fromkeys(load_word_set(__package__, "town_keys"), TOWN),
    **dict.fromkeys(load_word_set(__package__, "address_line_keys"), "LOCATION"),
}


def _compile_key_patterns() -> re2.Set:
    pattern_set = re2.Set.SearchSet()
    for pattern in KEY_PATTERNS.values():
        pattern_set.Add(rf"(?:^|[^a-z])(?:{pattern})$")
    pattern_set.Compile()
    return pattern_set


_KEY_PATTERN_SET = _compile_key_patterns()


class KeyClassifier:
    """Maps keys to categories, using the configured globs first and the built-in patterns second."""

    def __init__(self, config: RedactionConfig) -> None:
        self._configured_patterns = [
            (category, re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE))
            for category, globs in ((DROP, config.drop_keys), (KEEP, config.keep_keys))
            if globs
        ]
        self._classify_cached = lru_cache(maxsize=20_000)(self._classify_path)

    def classify_key(self, key: str, parent_category: str = FREE_TEXT) -> str:
        """Return the category of the value at `key`.

        Args:
            key: A key or a dotted path. Only the last `MAX_KEY_LENGTH` characters are used.
            parent_category: The category of the object that contains the key.
        """
        return self._classify_cached(key if len(key) < MAX_KEY_LENGTH else key[-MAX_KEY_LENGTH:], parent_category)

    def _classify_path(self, key: str, parent_category: str) -> str:
        path, lookup_count = _LOOKUP_SUFFIX.subn("", key)
        segments = [segment for segment in path.split(".") if segment and not segment.isdigit()]
        for category, pattern in self._configured_patterns:
            if parent_category == category or any(pattern.match(name) for name in (key, *segments[-1:])):
                return category
        category = parent_category
        for segment in filterfalse(_OPERATOR_KEYS.__contains__, segments):
            category = _classify_segment(convert_to_snake_case(segment), category)
        if category in (FREE_TEXT, EVENT_DATE) and "." in key and (" " in key or key[0].isupper()):
            # The dots of `C.P.` and `Geb.-Datum` end abbreviations.
            category = _classify_segment(convert_to_snake_case(key), parent_category)
        if lookup_count and category == "EMAIL_ADDRESS":
            return EMAIL_PART
        return TECHNICAL if category == LABEL and key.startswith(_SOFTWARE_NAMESPACES) else category


def _classify_segment(key: str, parent_category: str) -> str:
    if parent_category == VERSION:
        parent_category = TECHNICAL
    if parent_category in (ADDRESS, "LOCATION") and key in _ADDRESS_MEMBER_CATEGORIES:
        return _ADDRESS_MEMBER_CATEGORIES[key]
    if parent_category in (BARE_NAME, POSSIBLE_PERSON, "PERSON") and key in NAME_PART_KEYS:
        return "PERSON"
    if key in _PART_KEYS.get(parent_category, ()):
        return parent_category
    if key == "pass":  # Also a test's result.
        return QUALIFIED_PREFIX + "SECRET"
    if key in WRAPPER_KEYS and parent_category not in (TECHNICAL, IDENTIFIER, LABEL):
        return parent_category
    if key == "name":
        return {POSSIBLE_PERSON: "PERSON", TECHNICAL: TECHNICAL, LABEL: LABEL}.get(parent_category, BARE_NAME)
    if key == "id" and parent_category == POSSIBLE_PERSON:
        return ACCOUNT
    if key == "address" and parent_category in (TECHNICAL, LABEL):
        return parent_category
    if override := _OVERRIDE_KEY.search(key):
        return str(override.lastgroup)
    if category := _classify_label(key):
        return _classify_role_key(key) if category == POSSIBLE_PERSON else category
    if _THING_KEY.search(key):
        return THING
    if _EVENT_DATE_KEY.search(key):
        return EVENT_DATE
    if _VERSION_KEY.search(key):
        return VERSION
    if _TECHNICAL_KEY.search(key):
        return TECHNICAL
    if _LABEL_KEY.search(key):
        return LABEL
    return IDENTIFIER if _IDENTIFIER_KEY.search(key) else _classify_qualified_label(key)


def _classify_label(key: str) -> str:
    """Return the category of the label, in any language, that ends the snake-case `key`."""
    if has_business_id_label(joined_key := key.replace("_", ""), len(joined_key), is_whole_text=True):
        return FREE_TEXT  # `bestelnummer` only ends like `telnummer`.
    if not key.isascii() and (local_category := classify_local_key(key)):
        return local_category
    if pattern_indexes := _KEY_PATTERN_SET.Match(key):
        return list(KEY_PATTERNS)[int(min(pattern_indexes))]
    return classify_local_key(key)


def _classify_role_key(key: str) -> str:
    """Classify a key that ends with a role. It only qualifies a label in `dob_patient` and `code_postal_client`."""
    label, _, role = key.rpartition("_")
    if not label or role in _OWNER_ROLES:
        return POSSIBLE_PERSON
    if (category := classify_local_key(key)).isupper():
        return category
    category = _classify_label(label)
    return category if category in _QUALIFIED_TYPES and category != "SECRET" else POSSIBLE_PERSON


def _classify_qualified_label(key: str) -> str:
    """Classify a key with up to two words after its label, as in `password_old`, or that has a label's stem."""
    stem_type = classify_key_stem(key)
    for _ in range(_MAX_QUALIFIER_WORDS):
        if not (key := _LAST_WORD.sub("", key)):
            break
        if category := qualify_category(_classify_label(key)):
            return category
    return QUALIFIED_PREFIX + stem_type if stem_type else FREE_TEXT


def qualify_category(category: str) -> str:
    """Return the category in which only a value with a distinctive form has the type of `category`, or ""."""
    return QUALIFIED_PREFIX + _QUALIFIED_TYPES[category] if category in _QUALIFIED_TYPES else FREE_TEXT


def is_person_role(word: str) -> bool:
    """Return whether the lower-case `word` is a kind of person or account, such as `customer`."""
    return bool(re.fullmatch(f"{_PERSON_ROLES}|account|cust|test|demo", word))


def is_text_part(category: str) -> bool:
    """Return whether `category` is that of a part of a longer text, as opposed to a whole field or JSON value."""
    return category in (CHUNK, BLOCK, CODE_BLOCK) or category.startswith(ROWS_PREFIX)


def classify_sibling_label(label: str, key_classifier: KeyClassifier) -> str:
    """Return the category of the value beside `label`, or "". The label can be a CSS selector or a caption."""
    if len(label) > _MAX_SIBLING_LABEL_LENGTH:
        return FREE_TEXT
    category = key_classifier.classify_key(_CONTROL_SUFFIX.sub("", label))
    return category if category.isupper() or category in (TOKEN, POSSIBLE_SECRET) else FREE_TEXT
