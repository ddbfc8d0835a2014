"""Orders the writes of several processes without assuming that any two clocks agree.

A reader publishes its time in the store, waits `lag_ns`, and only then reads up to that time. A writer advances its
clock past the published time, and fails unless its insert finishes within `lag_ns` of having read that time. So an
acknowledged row is either later than a reader's watermark or already visible. Only durations are compared.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.store.connection.base import FIRST_SHARD_SETTINGS_SQL, Database
from tracesieve.store.connection.clock import read_elapsed_ns

# One document, whose version is the published time and whose body is the publisher's watermark.
CLOCK_KIND = "clock"
MAX_SYNC_AGE_NS = 30 * NS_PER_SECOND
SYNCS_PER_LAG = 4

_READ_CLOCK_SQL = f"""SELECT toUnixTimestamp64Nano(now64(9)) AS server_ns, max(written_ns) AS published_ns,
    max(toUInt64OrZero(body)) AS watermark_ns FROM documents WHERE kind = '{CLOCK_KIND}' {FIRST_SHARD_SETTINGS_SQL}"""


@dataclass(slots=True)
class _ClockReading:
    server_ns: int
    published_ns: int
    watermark_ns: int


class SharedClock:
    """Keeps `database.clock` in step with the other processes. `lag_ns` must be the same in all of them."""

    def __init__(self, database: Database, lag_ns: int) -> None:
        self._database = database
        self._clock = database.clock
        self._lag_ns = lag_ns
        self._sync_interval_ns = lag_ns // SYNCS_PER_LAG
        self._lock = threading.Lock()
        self._watermark_ns = 0
        self._future_watermarks: deque[tuple[int, int]] = deque()
        # These three are values of `read_elapsed_ns`.
        self._synced_ns = self._sync_attempted_ns = self._publish_attempted_ns = 0

    def start(self) -> None:
        """Resume from the published time. The `documents` table must exist."""
        reading = self._database.query_rows(_ClockReading, _READ_CLOCK_SQL)[0]
        self._clock.start(reading.published_ns, reading.server_ns)
        if not reading.published_ns:  # No other process is writing.
            self._watermark_ns = self._clock.get_time_ns() - self._lag_ns
            self._publish_time()
        self._sync_clock()

    def get_time_ns(self) -> int:
        if read_elapsed_ns() - self._sync_attempted_ns > MAX_SYNC_AGE_NS:
            with suppress(StoreUnavailableError):
                self._sync_clock()
        return self._clock.get_time_ns()

    @contextmanager
    def reserve_timestamp(self) -> Iterator[int]:
        """Fail a slow write, whose rows may be behind a reader's cursor, so that a retry gives it a new timestamp."""
        if read_elapsed_ns() - self._synced_ns > self._sync_interval_ns:
            self._sync_clock()
        synced_ns = self._synced_ns
        yield self._clock.get_time_ns()
        if (elapsed_ns := read_elapsed_ns() - synced_ns) > self._lag_ns:
            raise StoreUnavailableError(
                f"a write finished {elapsed_ns / NS_PER_SECOND:.1f} s after the store's clock was read, which exceeds "
                f"storage.lag_seconds={self._lag_ns / NS_PER_SECOND:g}"
            )

    def get_watermark_ns(self) -> int:
        if read_elapsed_ns() - self._publish_attempted_ns > self._sync_interval_ns:
            self._publish_attempted_ns = read_elapsed_ns()
            with suppress(StoreUnavailableError):  # The watermark then stops advancing.
                published_ns = self._sync_clock()
                if self._clock.get_time_ns() - published_ns > self._sync_interval_ns // 2:
                    self._publish_time()
        return self._advance_watermark(0)

    def _sync_clock(self) -> int:
        """Advance the clock past the server's time and the published time, and return the published time."""
        started_ns = self._sync_attempted_ns = read_elapsed_ns()
        reading = self._database.query_rows(_ClockReading, _READ_CLOCK_SQL)[0]
        self._clock.step_to(reading.published_ns + 1)
        self._clock.follow_reference(reading.server_ns)
        self._synced_ns = max(self._synced_ns, started_ns)
        self._schedule_watermark(reading.published_ns)
        self._advance_watermark(reading.watermark_ns)
        return reading.published_ns

    def _publish_time(self) -> None:
        now_ns = self._clock.get_time_ns()
        row = {"kind": CLOCK_KIND, "key": "", "written_ns": now_ns, "body": str(self._advance_watermark(0))}
        self._database.insert_rows("documents", [row])
        self._schedule_watermark(now_ns)

    def _schedule_watermark(self, published_ns: int) -> None:
        with self._lock:
            self._future_watermarks.append((read_elapsed_ns() + self._lag_ns, published_ns))

    def _advance_watermark(self, min_watermark_ns: int) -> int:
        with self._lock:
            while self._future_watermarks and self._future_watermarks[0][0] <= read_elapsed_ns():
                min_watermark_ns = max(min_watermark_ns, self._future_watermarks.popleft()[1])
            self._watermark_ns = max(self._watermark_ns, min_watermark_ns)
            return self._watermark_ns
