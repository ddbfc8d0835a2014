"""Decides whether one value is supported by the evidence of a run."""

import re
from collections.abc import Iterator
from functools import cached_property

from tracesieve.schemas.run import Run
from tracesieve.scorers.grounding import arithmetic
from tracesieve.scorers.grounding.arithmetic import MAX_OPERANDS, Operands
from tracesieve.scorers.grounding.dates import DateSources, parse_month_and_day
from tracesieve.scorers.grounding.evidence import get_evidence
from tracesieve.scorers.grounding.totals import TOLERANCE, list_total_errors
from tracesieve.scorers.grounding.values import Value
from tracesieve.scorers.turns import get_instructions

# These bound the time for one run. A value beyond them counts as supported.
MAX_DERIVATIONS = 40
MAX_ANALYZED_CHARACTERS = 200_000
MAX_COUNTING_NUMBER = 12
MIN_UNBOUNDED_CHARACTERS = 5
# A calculation of more than two terms uses the numbers that are written nearest to its result.
NEIGHBOR_CHARACTERS = 400
MAX_CHAINED_NUMBERS = 5
_COMMON_NUMBERS = frozenset({24, 48, 60, 72, 100, 365, 1000, 1024})
_MEASURE = re.compile(
    r" ?(?:°|度|キロ|(?:km|mi|miles?|kg|lbs?|pounds|cm|inches|m|ft|feet|degrees|kilo\w+|oz|lit\w+|gal\w*)\b)"
)
_TIME_UNITS = [
    (re.compile(rf"[ -]?(?:{names})"), seconds)
    for names, seconds in (
        ("s\\b|sec|秒", 1),
        ("m\\b|min|分", 60),
        ("h\\b|hour|hr|時間", 3600),
        ("day|日", 86_400),
        ("week|週", 604_800),
    )
]
_PERCENT = re.compile(r" ?(?:%|percent|パーセント)")
_UNCHECKED_FRAGMENT = re.compile(r"\d\d?:\d\d(?::\d\d)?|\d\d?-\d\d?|1[0-2]|24")
_FORMATTED_NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d{1,4})?|\d{1,12}\.\d{0,3}0")
_DIGITS = re.compile(r"\d+")
_ABBREVIATED_HASH = re.compile(r"[0-9a-f]{7,}")
_URL_SEPARATOR = re.compile(r"[/?&=]+")


class SupportChecker:
    """Checks the values of one run in order. A number that was derived becomes an operand for later ones."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._evidence = get_evidence(run)
        self._supported_terms: set[str] = set()
        self._quoted_fragments: set[str] = set()
        self._derived_numbers: set[float] = set()
        self._derivation_count = 0
        self._scanned_numbers: set[float] = set()

    def is_quoted(self, fragment: str, position: int) -> bool:
        """Return whether the lowercase `fragment` of a value is in the conversation. This is the fast, common case."""
        if fragment in self._quoted_fragments:
            return True
        corpus = self._evidence.conversation
        # A short fragment may occur by chance inside another value.
        is_long = len(fragment) >= MIN_UNBOUNDED_CHARACTERS
        if corpus.contains_substring(fragment, position) if is_long else corpus.contains(fragment, position):
            self._quoted_fragments.add(fragment)
            return True
        return False

    def select_unquoted(self, fragments: list[str], position: int) -> set[str]:
        """Return the `fragments` that are not quoted from a source, and are not a time, a range or a small count."""
        candidates = set(fragments) - self._quoted_fragments - self._supported_terms
        return {
            fragment
            for fragment in candidates
            if not _UNCHECKED_FRAGMENT.fullmatch(fragment)
            and not self._is_quoted_number(fragment, position)
            and not self.is_quoted(fragment.lower(), position)
        }

    def _is_quoted_number(self, fragment: str, position: int) -> bool:
        """Return whether `fragment` is a quoted number in another format, as `1,200.50` is for `1200.5`."""
        if not _FORMATTED_NUMBER.fullmatch(fragment):
            return False
        is_quoted = self._evidence.mentions_item(f"{float(fragment.replace(',', '')):.15g}", position)
        if is_quoted:
            self._supported_terms.add(fragment)
        return is_quoted

    def is_supported(self, value: Value, text: str, position: int) -> bool:
        """Return whether `value`, which was extracted from `text`, has a source before message `position`."""
        term = value.text.lower()
        if term in self._supported_terms:
            return True
        if value.kind == "number":
            is_supported = self._is_number_supported(value, text, position)
        elif value.kind == "date":
            is_supported = self._is_date_supported(term, position)
        else:
            is_supported = (self._is_url_supported if value.kind == "url" else self._is_id_supported)(term, position)
        if is_supported:
            self._supported_terms.add(term)
        return is_supported

    def _may_derive(self) -> bool:
        self._derivation_count += 1
        is_short = len(self._evidence.conversation.text) <= MAX_ANALYZED_CHARACTERS
        return is_short and self._derivation_count <= MAX_DERIVATIONS

    def _is_date_supported(self, term: str, position: int) -> bool:
        month_and_day = parse_month_and_day(term)
        if month_and_day is None or not self._may_derive():
            return True
        iso_suffix = "-{:02}-{:02}".format(*month_and_day)
        if iso_suffix in self._evidence.conversation.text or self._evidence.contains(term, position):
            return True
        return iso_suffix in self._evidence.context.text or self._dates.supports_date(*month_and_day)

    def _is_id_supported(self, term: str, position: int) -> bool:
        """An id may be abbreviated, as a commit hash is, or written with another prefix or separator."""
        contains = self._evidence.contains
        if contains(term, position) or not self._may_derive():
            return True
        if _ABBREVIATED_HASH.fullmatch(term) and term in self._evidence.conversation.text:
            return True
        digit_groups = _DIGITS.findall(term)
        if term.startswith("<") or max(map(len, digit_groups)) < 3:
            return False
        joined_forms = ("".join(digit_groups), term.replace("-", "").replace("_", ""))
        return all(contains(group, position) for group in digit_groups) or any(
            contains(form, position) for form in joined_forms
        )

    def _is_url_supported(self, url: str, position: int) -> bool:
        """A URL may be assembled from a known site and a known last segment."""
        address = url.partition("://")[2].partition("#")[0].removeprefix("www.").rstrip("/")
        host, *segments = _URL_SEPARATOR.split(address)
        if not host or host.startswith(("localhost", "127.0.0.1")) or self._evidence.contains(address, position):
            return True
        return all(self._evidence.contains(part, position) for part in [host, *segments[-1:]] if part)

    def _is_number_supported(self, value: Value, text: str, position: int) -> bool:
        number, _ = arithmetic.parse_number(value.text)
        is_year = 1900 < number < 2100 and len(value.text) == 4 and text[value.offset - 1 : value.offset] != "$"
        if number.is_integer() and (number <= MAX_COUNTING_NUMBER or number in _COMMON_NUMBERS or is_year):
            return True
        forms = dict.fromkeys([f"{number:.15g}", value.text])
        if number in self._derived_numbers or any(self._evidence.mentions_item(form, position) for form in forms):
            return True
        if self._may_derive() and (
            self._is_wrong_total(value, text)
            or not (self._has_many_summands(number) or self._can_derive(value, text, position))
        ):
            return any(self._evidence.contains(form, position) for form in forms)
        self._derived_numbers.add(number)
        return True

    def _is_wrong_total(self, value: Value, text: str) -> bool:
        """Return whether `value` totals the amounts listed before it, with an error that no source explains."""
        errors = list_total_errors(value, text)
        if not errors:
            return False
        operands = Operands([*self._source_numbers, *self._derived_numbers, *self._prompt_numbers])
        return not any(operands.has_near(error / count, TOLERANCE) for error in errors for count in range(1, 5))

    def _has_many_summands(self, number: float) -> bool:
        """Return whether so many sources are below `number` that some may add up to it. It reads as few as it can."""
        while not arithmetic.has_many_summands(self._scanned_numbers, number):
            text = next(self._unscanned_texts, None)
            if text is None:
                return False
            self._scanned_numbers.update(arithmetic.extract_operands(text))
        return True

    def _can_derive(self, value: Value, text: str, position: int) -> bool:
        """Try the cheap derivations first: from the numbers beside `value`, and then from all the sources."""
        number, tolerance = arithmetic.parse_number(value.text)
        end_offset = value.offset + len(value.text)
        suffix = text[end_offset : end_offset + 12].lower()
        is_percentage = _PERCENT.match(suffix) is not None
        # Exact operands give an exact result, so a sum may be off only by the rounding of its last digit.
        exact_tolerance = tolerance if is_percentage else min(tolerance, 0.5)
        preceding = self._extract_grounded(text[max(0, value.offset - NEIGHBOR_CHARACTERS) : value.offset], position)
        following = self._extract_grounded(text[end_offset : end_offset + NEIGHBOR_CHARACTERS], position)
        chains = (preceding[-MAX_CHAINED_NUMBERS:], following[:MAX_CHAINED_NUMBERS])
        if Operands(preceding + following).can_combine(number, exact_tolerance, is_percentage) or any(
            arithmetic.can_add_and_subtract(chain, number, exact_tolerance) for chain in chains
        ):
            return True
        known_numbers = [*self._source_numbers, *self._derived_numbers, *preceding, *following]
        operands = Operands(known_numbers)
        return (
            len(self._source_numbers) > MAX_OPERANDS
            or operands.can_sum(number, exact_tolerance)
            or operands.can_convert(number, tolerance, _MEASURE.match(suffix) is not None)
            or operands.can_combine(number, exact_tolerance, is_percentage)
            or self._is_duration(number, suffix)
            or self._is_aggregate(number, tolerance, is_percentage)
            or Operands(known_numbers + self._prompt_numbers).can_combine(number, exact_tolerance, is_percentage)
        )

    def _is_duration(self, number: float, suffix: str) -> bool:
        """Return whether `number`, before the text `suffix`, is an interval, or a part of one as in "1 h 23 min"."""
        unit = next((seconds for pattern, seconds in _TIME_UNITS if pattern.match(suffix)), None)
        if unit is None:
            return False
        lengths = [interval / unit for interval in self._dates.list_intervals()]
        if unit <= 60:
            lengths += [source * scale / unit for source in self._source_numbers for scale in (0.001, 1, 60)]
            lengths += [length % 60 for length in lengths]
        return any(abs(length - number) < 1 for length in lengths)

    def _extract_grounded(self, text: str, position: int) -> list[float]:
        """Return the numbers in `text` that are small, derived or quoted."""
        return [
            number
            for number in arithmetic.extract_operands(text.lower())
            if number <= MAX_COUNTING_NUMBER
            or number in self._derived_numbers
            or self.is_quoted(f"{number:.15g}", position)
        ]

    def _is_aggregate(self, number: float, tolerance: float, is_percentage: bool) -> bool:
        """Return whether `number` may be a count, a total or a mean of the rows in a result."""
        results = [text.lower() for _, text in self._evidence.conversation_texts]
        counts = {len(self._run.tool_calls), *map(arithmetic.count_items, results)}
        if number.is_integer() and number <= max(counts):
            return True
        aggregates = [aggregate for result in results for aggregate in arithmetic.compute_aggregates(result)]
        if is_percentage:
            sources = Operands(self._source_numbers)
            totals = (total for total in aggregates[:MAX_OPERANDS] if total > 0)
            if any(sources.has_near(total * number / 100, total * min(tolerance, 0.5) / 100) for total in totals):
                return True
            aggregates += [100 * part / count for count in counts if 3 < count < 30 for part in range(count)]
        return Operands(aggregates).can_convert(number, tolerance)

    @cached_property
    def _source_numbers(self) -> set[float]:
        self._scanned_numbers.update(*map(arithmetic.extract_operands, self._unscanned_texts))
        return self._scanned_numbers | arithmetic.extract_number_words(self._evidence.conversation.text)

    @cached_property
    def _unscanned_texts(self) -> Iterator[str]:
        """Long texts come first, because they are tool results with many numbers."""
        return iter(sorted(self._evidence.conversation.texts, key=len, reverse=True))

    @cached_property
    def _prompt_numbers(self) -> list[float]:
        return arithmetic.extract_operands(get_instructions(self._run)[:MAX_ANALYZED_CHARACTERS].lower())[
            : 10 * MAX_OPERANDS
        ]

    @cached_property
    def _dates(self) -> DateSources:
        return DateSources(f"{self._evidence.conversation.text} {self._evidence.context.text}", self._run.start_ns)
