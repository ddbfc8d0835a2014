"""Decides whether a number can be derived from other numbers."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

# With more operands than this, almost any number is the sum of some, so nothing can be proved.
MAX_OPERANDS = 120
MAX_SUBSET_OPERANDS = 12
# Powers of ten, binary prefixes and units of time.
UNIT_FACTORS = (
    *(10.0**exponent for exponent in (2, 3, 4, 6, 8, 9, 12)),
    *(1024.0**exponent for exponent in (1, 2, 3, 4)),
    *(60, 3600, 86_400, 60_000, 3_600_000, 24, 1440, 7, 12),
)
MEASURE_FACTORS = (1.609344, 2.20462, 2.54, 3.28084, 3.78541, 28.3495)
# A number that is not part of a word, a date, a time or an id. Starting with a digit makes the scan fast.
_OPERAND = re.compile(
    r'[0-9](?<![0-9a-z_.].)(?<![0-9][-:].)(?<!id": .)(?<!id": ".)'
    r"(?:[0-9]{0,2}(?:,[0-9]{3}){1,5}|[0-9]{0,14})(?:\.[0-9]{1,20})?(?![0-9_]|[a-z]{1,9}[0-9]|-[0-9]{2}-|:[0-9])"
)
_KEYED_NUMBER = re.compile(r'"(\w{1,40})": ?"?(-?\d{1,15}(?:\.\d{1,15})?)\b', re.ASCII)
_MYRIAD_NUMBER = re.compile(r"([0-9])万([0-9],[0-9]{3}|[0-9]{1,4})(?![0-9千])")
_ROW_SEPARATOR = re.compile(r"\n|\\n|\], ?\[|\), ?\(|\}, ?\{")
_NUMBER_WORDS = {"two": 2, "both": 2, "double": 2, "half": 2, "twice": 2, "three": 3, "four": 4, "five": 5, "six": 6}


def parse_number(text: str) -> tuple[float, float]:
    """Return the value of a written number, and the largest error that rounding to it can have caused."""
    digits = text.replace(",", "")
    whole, _, fraction = digits.partition(".")
    value = float(digits)
    if fraction:
        return value, 10.0 ** -len(fraction) * 0.999  # Rounded or truncated.
    zero_count = len(whole) - len(whole.rstrip("0"))
    return value, max(0.999, min(10.0**zero_count / 2, value * 0.05))


def normalize_numerals(text: str) -> str:
    """Normalize the full-width characters and apostrophes of `text`, and write `48万2,000` as `482000`."""
    if text.isascii() or (text := unicodedata.normalize("NFKC", text.replace("’", "'"))).isascii():
        return text
    return (
        _MYRIAD_NUMBER.sub(lambda match: f"{match[1]}{match[2].replace(',', ''):0>4}", text) if "万" in text else text
    )


def extract_operands(text: str) -> list[float]:
    """Return the quantities in the lowercase `text`, in order."""
    numbers = _OPERAND.findall(text)
    # A comma may also separate the fields of a row.
    fields = [field for number in numbers if "," in number for field in number.split(",")]
    return [float(number.replace(",", "")) for number in numbers + fields]


def extract_number_words(text: str) -> set[float]:
    """Return the small counts that the lowercase `text` spells out."""
    return {value for word, value in _NUMBER_WORDS.items() if word in text}


def compute_aggregates(text: str) -> Iterator[float]:
    """Yield the totals and means of a tool result: per JSON key, per column, and over all its numbers."""
    columns: dict[object, list[float]] = defaultdict(list)
    for key, number in _KEYED_NUMBER.findall(text):
        columns[key].append(float(number))
    for row in _ROW_SEPARATOR.split(text):
        for index, number in enumerate(reversed(extract_operands(row))):
            columns[index].append(number)
            columns[None].append(number)
    for numbers in columns.values():
        if len(numbers) > 1:
            yield from (sum(numbers), sum(numbers) / len(numbers))


def count_items(text: str) -> int:
    """Return an upper bound for the number of rows or list items in a tool result."""
    record_count = max(text.count("{"), text.count("["))
    return max(text.count("\n") + text.count("\\n") + 1, record_count if record_count > 3 else text.count(",") + 1)


def has_many_summands(numbers: Iterable[float], value: float) -> bool:
    """Return whether the `numbers` below `value` reach it, and have too many subsets to try."""
    summands = [number for number in numbers if 0 < number < value]
    return len(summands) > MAX_SUBSET_OPERANDS and sum(summands) >= value


def can_add_and_subtract(numbers: list[float], value: float, tolerance: float) -> bool:
    """Return whether adding some of `numbers` and subtracting others gives `value`. The time is exponential."""
    totals = {0.0}
    for number in numbers:
        totals |= {total + sign * number for total in totals for sign in (1, -1)}
    return any(abs(total - value) <= tolerance for total in totals)


class Operands:
    """The numbers that an answer may compute with."""

    def __init__(self, numbers: Iterable[float]) -> None:
        self._numbers = sorted({abs(number) for number in numbers if number})

    def has_near(self, value: float, tolerance: float) -> bool:
        """Return whether an operand is within `tolerance` of `value`."""
        index = bisect_left(self._numbers, value - tolerance)
        return index < len(self._numbers) and self._numbers[index] <= value + tolerance

    def can_convert(self, value: float, tolerance: float, has_measure: bool = False) -> bool:
        """Return whether `value` is an operand, rounded or in another unit. `has_measure` adds imperial units."""
        if has_measure and any(self.has_near(other, 2 * tolerance) for other in (value * 1.8 + 32, (value - 32) / 1.8)):
            return True
        return self.has_near(value, tolerance) or any(
            self.has_near(value * factor, tolerance * factor)
            or self.has_near(value / factor, min(tolerance, 0.5) / factor)
            for factor in UNIT_FACTORS + (MEASURE_FACTORS if has_measure else ())
        )

    def can_combine(self, value: float, tolerance: float, is_percentage: bool) -> bool:
        """Return whether `value` is the sum, difference, product, ratio or percentage of two operands."""
        for operand in self._numbers:
            candidates = [(abs(value - operand), tolerance), (value + operand, tolerance)]
            if is_percentage:
                candidates += [
                    (operand * share / 100, operand * tolerance / 100) for share in (value, 100 - value, 100 + value)
                ]
                candidates.append((100 - value, tolerance))
                if value < 100:  # The share of one operand in the total of two.
                    candidates.append((operand * value / (100 - value), operand * tolerance * 100 / (100 - value) ** 2))
            else:
                candidates += [(value / operand, tolerance / operand), (value * operand, tolerance * operand)]
                if operand < 100:  # A discount, a tax or a share.
                    factors = (operand / 100, 1 - operand / 100, 1 + operand / 100)
                    candidates += [(value / factor, min(tolerance, 0.01) / factor) for factor in factors]
            for candidate, error in candidates:
                if self.has_near(candidate, error):
                    return True
        return False

    def can_sum(self, value: float, tolerance: float) -> bool:
        """Return whether `value` is the sum of a subset of the operands, or there are too many subsets to try."""
        numbers = [number for number in self._numbers if number < value]
        if len(numbers) > MAX_SUBSET_OPERANDS:
            return has_many_summands(numbers, value)
        sums = {0.0}
        for number in numbers:
            sums |= {total + number for total in sums if total + number <= value + tolerance}
        return any(abs(total - value) <= tolerance for total in sums)
