"""Formats numbers and times for the pages and the terminal. Times are in UTC."""

import time
from datetime import UTC, datetime

from tracesieve.common.text import format_count as format_count
from tracesieve.common.time_units import (
    NS_PER_DAY,
    NS_PER_MINUTE,
    NS_PER_SECOND,
    SECONDS_PER_DAY,
    SECONDS_PER_HOUR,
    SECONDS_PER_MINUTE,
)

MISSING_VALUE = "–"
ISO_8601_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
# A value of at least this fraction of a unit rounds up to that unit at three significant digits.
_ROUND_UP_FRACTION = 0.9995


def format_timestamp(timestamp_ns: int, time_format: str = "%Y-%m-%d %H:%M:%S") -> str:
    """Format Unix nanoseconds with the `strftime` pattern `time_format`."""
    return datetime.fromtimestamp(timestamp_ns // NS_PER_SECOND, UTC).strftime(time_format)


def choose_time_label_format(bucket_ns: int, range_ns: int) -> str:
    """Return the `strftime` pattern for a time axis that is `range_ns` long and has a point every `bucket_ns`."""
    if range_ns > 300 * NS_PER_DAY:
        return "%Y-%m-%d"
    if bucket_ns >= NS_PER_DAY:
        return "%b %d"
    if bucket_ns < NS_PER_MINUTE:
        return "%H:%M:%S"
    return "%H:%M" if range_ns <= 1.1 * NS_PER_DAY else "%b %d %H:%M"


def format_relative_time(timestamp_ns: int) -> str:
    """Return the elapsed time, such as "3 h ago", for the last seven days, and the date for any other time."""
    elapsed_seconds = (time.time_ns() - timestamp_ns) // NS_PER_SECOND
    if not -SECONDS_PER_MINUTE < elapsed_seconds < 7 * SECONDS_PER_DAY:
        return format_timestamp(timestamp_ns, "%Y-%m-%d")
    for unit, unit_seconds in (("d", SECONDS_PER_DAY), ("h", SECONDS_PER_HOUR), ("min", SECONDS_PER_MINUTE)):
        if elapsed_seconds >= unit_seconds:
            return f"{elapsed_seconds // unit_seconds} {unit} ago"
    return "just now"


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING_VALUE
    if seconds < 0.01:
        return f"{round(seconds * 1000, 2):.2g} ms"
    if seconds < _ROUND_UP_FRACTION:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 2 * SECONDS_PER_MINUTE:
        return f"{seconds:.3g} s"
    if seconds < 2 * SECONDS_PER_HOUR:
        return f"{seconds / SECONDS_PER_MINUTE:.3g} min"
    return f"{seconds / SECONDS_PER_HOUR:,.1f} h"


def format_dollars(amount: float | None) -> str:
    """Format an amount, with extra decimals below one cent and none from $1,000."""
    if amount is None:
        return MISSING_VALUE
    if 1e-6 <= amount < 1e-4:
        return f"${amount:.6f}".rstrip("0")
    if 0 < amount < 0.01:
        return f"${amount:.4f}"
    return f"${amount:,.2f}" if amount < 1000 else f"${amount:,.0f}"


def format_number(value: float | None) -> str:
    return MISSING_VALUE if value is None else f"{value:,.0f}"


def format_compact_number(value: float | None) -> str:
    """Format a number with three significant digits and a suffix, such as "1.23M"."""
    if value is None:
        return MISSING_VALUE
    if abs(value) >= 1e15:
        return f"{value:.0e}"
    for suffix, magnitude in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= magnitude * _ROUND_UP_FRACTION:
            return f"{value / magnitude:.3g}{suffix}"
    return f"{value:.3g}"


def format_percent(fraction: float | None) -> str:
    if fraction is None:
        return MISSING_VALUE
    return "<0.1%" if 0 < fraction < 0.0005 else f"{fraction:.1%}".replace(".0%", "%")


def format_identifier(identifier: str) -> str:
    """Convert a snake-case identifier to a label: `tool_selection` becomes "Tool selection"."""
    return identifier.replace("_", " ").capitalize()


def format_period(seconds: float) -> str:
    """Format a whole number of seconds to follow the word "per", such as "hour" or "5 minutes"."""
    units = (("day", SECONDS_PER_DAY), ("hour", SECONDS_PER_HOUR), ("minute", SECONDS_PER_MINUTE), ("second", 1))
    unit, unit_seconds = next((unit, unit_seconds) for unit, unit_seconds in units if seconds % unit_seconds == 0)
    return unit if seconds == unit_seconds else format_count(int(seconds // unit_seconds), unit)
