"""The store's clock, which never goes backwards and ignores a brief jump of the system clock."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tracesieve.common.time_units import NS_PER_DAY, NS_PER_MINUTE, NS_PER_SECOND

logger = logging.getLogger(__name__)

MAX_IMMEDIATE_STEP_NS = NS_PER_MINUTE
CONFIRMATION_MINUTES = 15
CONFIRMATION_NS = CONFIRMATION_MINUTES * NS_PER_MINUTE
# A longer time since the last write is more likely a wrong clock than downtime.
MAX_DOWNTIME_NS = 90 * NS_PER_DAY


class ClockStep(NamedTuple):
    """An interval that the clock skipped. No time is known to have passed in it."""

    start_ns: int
    end_ns: int


def read_elapsed_ns() -> int:
    """Return a monotonic time that, unlike `time.monotonic_ns`, includes the time for which the machine slept."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    else:  # noqa: RET505 (mypy narrows the platform only in an else branch)
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


class StoreClock:
    """Advances with elapsed time, and follows a reference clock forwards. Thread-safe.

    Args:
        read_elapsed_ns: Returns a monotonic time.
    """

    def __init__(self, read_elapsed_ns: Callable[[], int] = read_elapsed_ns) -> None:
        self._read_elapsed_ns = read_elapsed_ns
        self._lock = threading.RLock()
        self._offset_ns = -read_elapsed_ns()
        self._last_time_ns = 0
        self._jump_seen_ns: int | None = None
        self._steps: list[ClockStep] = []
        self._unconfirmed_downtime: ClockStep | None = None

    def start(self, last_write_ns: int, reference_ns: int) -> None:
        """Resume after the store's last write, which is 0 for a new store."""
        with self._lock:
            self.advance(last_write_ns + 1 if last_write_ns else reference_ns)
            now_ns = self.get_time_ns()
            if MAX_IMMEDIATE_STEP_NS < reference_ns - now_ns <= MAX_DOWNTIME_NS:
                self._unconfirmed_downtime = ClockStep(now_ns, reference_ns)
                self.advance(reference_ns)
            self.follow_reference(reference_ns)

    def get_time_ns(self) -> int:
        """Return the time. No two calls return the same value."""
        with self._lock:
            self._last_time_ns = max(self._read_elapsed_ns() + self._offset_ns, self._last_time_ns + 1)
            return self._last_time_ns

    def advance(self, min_time_ns: int) -> None:
        """Move forward to `min_time_ns`, as if that time had passed."""
        with self._lock:
            self._offset_ns = max(self._offset_ns, min_time_ns - self._read_elapsed_ns())

    def step_to(self, min_time_ns: int) -> None:
        """Move forward to `min_time_ns`, and record a large move as a `ClockStep`."""
        with self._lock:
            now_ns = self.get_time_ns()
            if min_time_ns - now_ns > MAX_IMMEDIATE_STEP_NS:
                self._steps.append(ClockStep(now_ns, min_time_ns))
            self.advance(min_time_ns)

    def follow_reference(self, reference_ns: int) -> None:
        """Take a reading of the reference clock. A large lead is followed only after `CONFIRMATION_NS`."""
        with self._lock:
            now_ns = self.get_time_ns()
            lead_ns = reference_ns - now_ns
            if downtime := self._unconfirmed_downtime:
                if lead_ns < -MAX_IMMEDIATE_STEP_NS:  # The reference clock was wrong at the start.
                    self._steps.append(downtime)
                    self._unconfirmed_downtime = None
                elif now_ns - downtime.end_ns > CONFIRMATION_NS:
                    self._unconfirmed_downtime = None
            if lead_ns > MAX_IMMEDIATE_STEP_NS and self._jump_seen_ns is None:
                self._jump_seen_ns = now_ns
                message = "the system clock is %d s ahead of the store's clock, which follows if that lasts %d minutes"
                logger.warning(message, lead_ns // NS_PER_SECOND, CONFIRMATION_MINUTES)
            elif lead_ns <= MAX_IMMEDIATE_STEP_NS or now_ns - (self._jump_seen_ns or 0) > CONFIRMATION_NS:
                self._jump_seen_ns = None
                self.step_to(reference_ns)

    def list_steps(self, *, include_unconfirmed: bool) -> list[ClockStep]:
        """Return this process's steps.

        Args:
            include_unconfirmed: Whether to add the downtime before the start, while it may yet prove to be a jump.
        """
        with self._lock:
            downtime = self._unconfirmed_downtime
            return [*self._steps, downtime] if downtime and include_unconfirmed else list(self._steps)


def subtract_duration(time_ns: int, duration_ns: int, steps: Iterable[ClockStep]) -> int:
    """Return the time that is `duration_ns` before `time_ns`, not counting the intervals in `steps`."""
    for step in sorted(steps, key=lambda step: step.end_ns, reverse=True):
        if step.start_ns >= time_ns:
            continue
        counted_ns = max(0, time_ns - step.end_ns)
        if counted_ns >= duration_ns:
            break
        time_ns, duration_ns = step.start_ns, duration_ns - counted_ns
    return max(0, time_ns - duration_ns)
