"""Retry delays for background work that schedules its own next attempt."""

import time
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

MAX_RETRY_AFTER_SECONDS = 600.0


@dataclass
class ExponentialBackoff:
    """A delay that starts at `initial_seconds` and doubles after each consecutive failure, up to `max_seconds`."""

    initial_seconds: float
    max_seconds: float
    _delay_seconds: float = field(default=0.0, init=False)

    def record_failure(self) -> float:
        """Record a failed attempt and return the seconds to wait before the next one."""
        self._delay_seconds = min(2 * self._delay_seconds or self.initial_seconds, self.max_seconds)
        return self._delay_seconds

    def reset(self) -> None:
        """Start again from `initial_seconds`, after a successful attempt."""
        self._delay_seconds = 0.0


def parse_retry_after(header: str | None) -> float:
    """Return the delay that a `Retry-After` header requests, up to `MAX_RETRY_AFTER_SECONDS`, or 0 if invalid."""
    value = (header or "").strip()
    try:
        date = parsedate_tz(value)
        seconds = mktime_tz(date) - time.time() if date else int(value)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, min(seconds, MAX_RETRY_AFTER_SECONDS))
