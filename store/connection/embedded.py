"""Embedded ClickHouse (chDB), whose directory belongs to one process."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import clickhouse_connect
from clickhouse_connect.driver import Client

from tracesieve.store.connection.base import CLIENT_SETTINGS, Database

DATABASE_NAME = "tracesieve"
# Without a config file of its own, chDB would load `config.xml` from the working directory.
ENGINE_CONFIG_PATH = Path(__file__).with_name("engine.xml")
POLL_INTERVAL_SECONDS = 0.01
_LAST_WRITE_SQL = """SELECT greatest(
    (SELECT max(received_ns) FROM records),
    (SELECT max(scored_ns) FROM runs),
    (SELECT max(written_ns) FROM documents)) AS last_write_ns"""


class EmbeddedDatabase(Database):
    """A database in the directory `path`. This process is the only writer, so revisions and the watermark are exact."""

    is_shared = False

    def __init__(self, path: Path) -> None:
        super().__init__(DATABASE_NAME)
        self.path = path
        self._reserved_timestamps: set[int] = set()
        self._change_counts: Counter[str | None] = Counter()

    def get_revision(self, *tables: str) -> int:
        return sum(self._change_counts[table] for table in (None, *tables))

    def start_clock(self) -> None:
        self.clock.start(self.query_rows(dict, _LAST_WRITE_SQL)[0]["last_write_ns"], time.time_ns())

    def get_time_ns(self) -> int:
        self.clock.follow_reference(time.time_ns())
        return self.clock.get_time_ns()

    @contextmanager
    def reserve_timestamp(self) -> Iterator[int]:
        with self._lock:
            timestamp_ns = self.get_time_ns()
            self._reserved_timestamps.add(timestamp_ns)
        try:
            yield timestamp_ns
        finally:
            with self._lock:
                self._reserved_timestamps.remove(timestamp_ns)

    def get_watermark_ns(self) -> int:
        with self._lock:
            return min(self._reserved_timestamps, default=self.get_time_ns())

    def wait_for_pending_writes(self) -> None:
        now_ns = self.get_time_ns()
        while self.get_watermark_ns() < now_ns:
            time.sleep(POLL_INTERVAL_SECONDS)

    def _create_client(self) -> Client:
        if not self._clients:
            self.path.mkdir(parents=True, exist_ok=True)
        options = {"config-file": ENGINE_CONFIG_PATH}
        client = clickhouse_connect.get_client(
            interface="chdb", path=str(self.path), settings=CLIENT_SETTINGS, chdb_options=options
        )
        if not self._clients:
            client.command(f"CREATE DATABASE IF NOT EXISTS {self.name}")
        client.database = self.name
        return client

    def _get_scan_settings(self, client: Client) -> dict[str, int]:
        # `engine.xml` limits this cache. It is newer than the oldest supported version.
        return dict.fromkeys(client.server_settings.keys() & {"use_columns_cache"}, 1)

    def _record_change(self, table: str | None) -> None:
        with self._lock:
            self._change_counts[table] += 1
