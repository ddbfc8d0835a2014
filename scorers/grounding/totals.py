"""Checks a stated total against the amounts that the same answer lists before it.

Among many sources, some subset adds up to almost any number, so the sources alone cannot refute a total.
"""

import re
from itertools import accumulate

from tracesieve.scorers.grounding.arithmetic import can_add_and_subtract, extract_number_words, parse_number
from tracesieve.scorers.grounding.values import PATTERNS, Value

TOLERANCE = 0.011
_WINDOW_CHARACTERS = 600
_MAX_LABEL_DISTANCE = 40
_MAX_TERM_COUNT = 8
# A total that is further from the sum of the amounts is probably not meant to be that sum.
_MAX_RELATIVE_ERROR = 0.1
_NUMBER = r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,2})?|\d{1,12}(?:\.\d{1,2})?"
_AMOUNT = re.compile(rf"[$€£¥]({_NUMBER})|(?<![\d,.])({_NUMBER})円")
_COUNT = re.compile(r"(?<![\w$€£¥,.#-])(?:[2-9]|1[0-2])(?![\d,.%)])")
_UNKNOWN_FACTOR = re.compile(r"%|percent|\beach\b|\bper\b|\babout\b|\bapprox|\baround\b|約")


def list_total_errors(value: Value, text: str) -> list[float]:
    """Return by how much the total `value` in `text` differs from each plausible sum of the amounts before it.

    The list is empty if `value` is not such a total, or if some calculation with those amounts gives it.
    """
    window = text[max(0, value.offset - _WINDOW_CHARACTERS) : value.offset].lower()
    is_amount = window.endswith(tuple("$€£¥")) or text.startswith("円", value.offset + len(value.text))
    label = window[-_MAX_LABEL_DISTANCE:].rpartition("\n")[2]
    if not is_amount or not ("=" in label or PATTERNS["total_labels"].search(label)) or _UNKNOWN_FACTOR.search(window):
        return []
    amounts = [parse_number("".join(groups))[0] for groups in _AMOUNT.findall(window)]
    counts = {*map(int, _COUNT.findall(window)), *extract_number_words(window)}
    multiples = [count * amount for count in counts for amount in amounts]
    total = parse_number(value.text)[0]
    tolerance = TOLERANCE if "." in value.text else 0.999
    if not 2 <= len(amounts) <= _MAX_TERM_COUNT or any(
        can_add_and_subtract(amounts, total - multiple, tolerance) for multiple in (0, *multiples)
    ):
        return []
    errors = [abs(total - partial_sum) for partial_sum in list(accumulate(reversed(amounts)))[1:]]
    return [error for error in errors if error <= _MAX_RELATIVE_ERROR * total]
