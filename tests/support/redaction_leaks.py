"""Searches redacted text for the labelled personal values of the public data sets."""

import html
import json
import re
from collections import Counter, defaultdict
from urllib.parse import unquote

from tests.support.workloads import get_data_directory, read_customer_service_labels

_BACKSLASH_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_WORD = re.compile(r"\w+", re.ASCII)


def measure_redaction_rates(original_texts, redacted_texts):
    """Compare texts from `customer_service` before and after redaction.

    Returns:
        The fraction of occurrences of personal values that were removed, and the fraction of occurrences of
        non-personal ids that were preserved.
    """
    labels = read_customer_service_labels()

    def compute_retention_rate(values_by_type):
        values = [value for values in values_by_type.values() for value in values]
        return count_occurrences(values, redacted_texts) / count_occurrences(values, original_texts)

    return 1 - compute_retention_rate(labels["pii"]), compute_retention_rate(labels["keep"])


def read_planted_values():
    """Return the personal values that were planted in the framework captures."""
    values = set()
    for path in (get_data_directory() / "captures").glob("*/expected.json"):
        for scenario in json.loads(path.read_bytes())["scenarios"].values():
            values.update(scenario["planted_pii"] or ())
    return values


def find_leaked_values(values, text):
    """Return, sorted, the `values` of which an identifying fragment occurs in `text`."""
    text = _unescape_text(text).lower()
    return sorted(value for value in values if any(fragment in text for fragment in _list_fragments(value.lower())))


def _list_fragments(value):
    """Return the substrings of `value` that count as a leak."""
    digits = re.sub(r"\D", "", value)
    if re.fullmatch(r"[\d +-]+", value):  # A phone or card number, with or without separators.
        return [value, digits]
    if digits:  # The first line of a street address.
        return value.split(",")[:1]
    if "@" in value:  # The local part of an e-mail address.
        return value.split("@")[:1]
    return value.split()  # Each word of a name.


def _unescape_text(text):
    """Decode backslash escapes at any nesting depth, URL encoding and HTML entities."""
    text = _BACKSLASH_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return html.unescape(unquote(text))


def count_occurrences(values, texts):
    """Count the case-insensitive, whole-word occurrences of `values` in `texts`."""
    values_by_first_word = defaultdict(list)
    for value in {value.lower() for value in values}:
        first_word = _WORD.search(value)
        values_by_first_word[first_word[0]].append((value, first_word.start()))
    occurrence_count = 0
    for raw_text, repeat_count in Counter(texts).items():
        text = _unescape_text(raw_text).lower()
        for word in _WORD.finditer(text):
            for value, word_offset in values_by_first_word.get(word[0], ()):
                start = word.start() - word_offset
                if text.startswith(value, start) and not _WORD.match(text, start + len(value)):
                    occurrence_count += repeat_count
    return occurrence_count
