"""Decides whether a date can be derived from the dates and durations in the evidence."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import combinations

from tracesieve.common.time_units import NS_PER_SECOND, SECONDS_PER_DAY

# "Tomorrow", "next Friday" and "in five business days" stay within this distance.
NEARBY_DAYS = 14
MAX_SOURCES = 300
MAX_INTERVAL_SOURCES = 40
_CLOCK_TIME = re.compile(r"(?<![0-9:])([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?")
_LEAP_YEAR = 2024
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
DATE_PATTERN = re.compile(
    r"(?=\d|[adfjmnos][aceopu])"  # This fails faster than the alternatives.
    r"(?:\d{4}[-/]\d\d?[-/]\d\d?(?:t[\d:.]+z?)?|(?:\d{4}年 ?)?\d\d?月 ?\d\d?日|\d\d?/\d\d?(?:/\d{2,4})?\b"
    rf"|{_MONTH}\s{{1,20}}{_DAY}(?:, \d{{4}})?|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?)",
    re.ASCII | re.IGNORECASE,
)
_DURATION = re.compile(
    r"\b(\d{1,4}|one|two|three|six|an?)[ -]?(?:\w+ )?(day|week|month|year|日|週|[かヶカ]月|年)|days\W{1,4}(\d{1,4})",
    re.ASCII,
)
_DAYS_BY_UNIT = {"": 1, "day": 1, "日": 1, "week": 7, "週": 7, "year": 365, "年": 365}
_DAYS_PER_MONTH = 30.4
_COUNT_WORDS = {"two": 2, "three": 3, "six": 6}
_TIMESTAMP = re.compile(r"\b1\d{9}(?=\d{3}\b|\b)")
_NUMBER = re.compile(r"[0-9]+")


def parse_month_and_day(text: str) -> tuple[int, int] | None:
    """Return the month and day of a lowercase match of `DATE_PATTERN`, or None for `3/4`, which is ambiguous."""
    numbers = [int(number) for number in _NUMBER.findall(text[:10] if text[4:5] == "-" else text)]
    month = next((index for index, name in enumerate(_MONTH_NAMES, start=1) if name in text), None)
    if month is None and "月" not in text and numbers[0] < 1000:
        return None
    numbers = [number for number in numbers if number < 1000] or [0]
    return month or numbers[0], numbers[-1]


def _get_day_of_year(month: int, day: int) -> int | None:
    with suppress(ValueError):
        return date(_LEAP_YEAR, month, day).timetuple().tm_yday
    return None


class DateSources:
    """The dates and durations in the lowercase `text`, and the day of `now_ns`."""

    def __init__(self, text: str, now_ns: int) -> None:
        pairs = []
        for match in set(DATE_PATTERN.findall(text)):
            if pair := parse_month_and_day(match):
                pairs.append(pair)
            else:
                first, second = map(int, _NUMBER.findall(match)[:2])
                pairs += [(first, second), (second, first)]
        seconds = [*map(int, _TIMESTAMP.findall(text)[:MAX_SOURCES]), now_ns // NS_PER_SECOND]
        times = (datetime.fromtimestamp(second, UTC) for second in seconds if 0 < second < 2**32)
        pairs += [(time.month, time.day) for time in times]
        self._days = {day for pair in pairs if (day := _get_day_of_year(*pair))}
        self._text = text

    def list_intervals(self) -> set[float]:
        """Return the seconds between any two of the dates, and between any two of the times of day."""
        days = sorted(self._days)[:MAX_INTERVAL_SOURCES]
        clock_times = list(dict.fromkeys(_CLOCK_TIME.findall(self._text)))[:MAX_INTERVAL_SOURCES]
        times = [int(hour) * 3600 + int(minute) * 60 + int(second or 0) for hour, minute, second in clock_times]
        # The year is ignored, so an interval may be a day off or run the other way round.
        day_counts = {count for first, last in combinations(days, 2) for count in (last - first, 366 - last + first)}
        durations = {abs(last - first) for first, last in combinations(times, 2)}
        intervals = {(count + error) * SECONDS_PER_DAY for count in day_counts for error in (-1, 0, 1)}
        return {*intervals, *durations, *(SECONDS_PER_DAY - duration for duration in durations)}

    def supports_date(self, month: int, day: int) -> bool:
        """Return whether a date is near a source date, or near one plus or minus a stated duration."""
        day_of_year = _get_day_of_year(month, day)
        if day_of_year is None or not self._days:
            return True
        distances = {min(abs(day_of_year - source), 366 - abs(day_of_year - source)) for source in self._days}
        if min(distances) <= NEARBY_DAYS:
            return True
        for count_text, unit, day_count in set(_DURATION.findall(self._text)[:MAX_SOURCES]):
            count_text = day_count or count_text
            count = int(count_text) if count_text.isdecimal() else _COUNT_WORDS.get(count_text, 1)
            days = count * _DAYS_BY_UNIT.get(unit, _DAYS_PER_MONTH)
            offsets = [min(length % 365, -length % 365) for length in (days, days * 7 / 5)]  # Or business days.
            if any(abs(distance - offset) <= 3 for distance in distances for offset in offsets):
                return True
        return False
