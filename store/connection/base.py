"""The interface to ClickHouse that the rest of the store uses: queries, inserts and the clock that orders writes."""

import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.json_encoding import encode_json_lines
from tracesieve.store.connection.clock import StoreClock

RowT = TypeVar("RowT")

MAX_ERROR_MESSAGE_CHARS = 400
CLIENT_SETTINGS = {
    "async_insert": 0,
    # Compiling a query that has been repeated three times costs about 70 ms, more than it saves.
    "compile_expressions": 0,
    "compile_aggregate_expressions": 0,
    "compile_sort_description": 0,
    "input_format_json_read_objects_as_strings": 1,  # A JSON body is then inserted without being escaped.
    "input_format_parallel_parsing": 0,
    "output_format_parallel_formatting": 0,
    "output_format_json_quote_64bit_integers": 0,
    "output_format_json_escape_forward_slashes": 0,
    "max_partitions_per_insert_block": 0,  # A restore writes many daily partitions at once.
    "exclude_materialize_skip_indexes_on_insert": "by_word, by_letters",  # A new part is small, and is merged soon.
    "min_chunk_bytes_for_parallel_parsing": 1 << 30,  # This also limits the size of one JSON row.
}
# These came after the oldest supported version, and only affect speed.
OPTIONAL_SETTINGS = {"text_index_like_min_pattern_length": 2}
# For frequent queries that read few rows. More threads would add half to their CPU time.
SINGLE_THREAD_SETTINGS_SQL = "SETTINGS max_threads = 1"
# With this, a query on `documents` that filters by `kind` asks only the shard that holds the table.
FIRST_SHARD_SETTINGS_SQL = f"{SINGLE_THREAD_SETTINGS_SQL}, optimize_skip_unused_shards = 1"


class AccessDeniedError(StoreUnavailableError):
    """The ClickHouse user lacks a grant."""


class Database(ABC):
    """A thread-safe ClickHouse connection pool. Failed operations raise `StoreUnavailableError`.

    Attributes:
        is_shared: Whether other processes can use the same database.
        name: The name of the ClickHouse database.
        cluster: The name of the ClickHouse cluster, if there is one.
        clock: The source of `get_time_ns`.
    """

    is_shared: bool

    def __init__(self, name: str, cluster: str | None = None) -> None:
        self.name = name
        self.cluster = cluster
        self.clock = StoreClock()
        self._idle_clients: queue.LifoQueue[Client] = queue.LifoQueue()
        self._clients: list[Client] = []
        self._lock = threading.Lock()

    def query_rows(self, row_type: type[RowT], sql: str, /, **parameters: Any) -> list[RowT]:
        """Run a query and decode its rows.

        Args:
            row_type: `dict`, or a class whose fields are the selected columns.
            sql: The query, with `{name:Type}` placeholders.
            **parameters: The value of each placeholder.
        """
        decoder: msgspec.json.Decoder[RowT] = _get_row_decoder(cast(Hashable, row_type))
        return decoder.decode_lines(self.query_json_lines(sql, **parameters))

    def query_aggregates(self, row_type: type[RowT], sql: str, /, **parameters: Any) -> list[RowT]:
        """Do the same as `query_rows`, for a scan of short columns that pages repeat. Those may be cached in memory."""
        decoder: msgspec.json.Decoder[RowT] = _get_row_decoder(cast(Hashable, row_type))
        with self._borrow_client() as client:
            settings = self._get_scan_settings(client)
            content = client.raw_query(*self._bind_parameters(sql, parameters), settings=settings, fmt="JSONEachRow")
        return decoder.decode_lines(content)

    def query_bodies(self, body_type: type[RowT], sql: str, /, **parameters: Any) -> list[RowT]:
        """Run a query that selects one column of JSON texts, and decode each non-empty one as `body_type`."""
        decoder: msgspec.json.Decoder[RowT] = _get_row_decoder(cast(Hashable, body_type))
        return decoder.decode_lines(self.query_json_lines(sql, "TabSeparatedRaw", **parameters))

    def query_json_lines(self, sql: str, output_format: str = "JSONEachRow", /, **parameters: Any) -> bytes:
        """Run a query and return its rows as newline-delimited JSON."""
        with self._borrow_client() as client:
            return client.raw_query(*self._bind_parameters(sql, parameters), fmt=output_format)

    def insert_rows(self, table: str, rows: Iterable[Any], revision_keys: Collection[str] = ()) -> None:
        """Insert dicts, dataclasses or structs whose fields are columns. The rows are on disk when this returns.

        With `revision_keys`, which name subsets of `table`, their revisions change instead of that of the whole table.
        """
        if json_lines := encode_json_lines(rows):
            with self._borrow_client() as client:
                try:
                    client.raw_insert(table, insert_block=json_lines, fmt="JSONEachRow")
                finally:
                    for key in revision_keys or [table]:
                        self._record_change(key)

    def execute_command(self, sql: str, changed_table: str | None = None, /, **parameters: Any) -> None:
        """Run a statement that returns no rows. Without `changed_table`, the revision of every table changes."""
        with self._borrow_client() as client:
            try:
                client.command(*self._bind_parameters(sql, parameters))
            finally:
                self._record_change(changed_table)

    def get_local_table_name(self, table: str) -> str:
        """Return the table reference for DDL and mutations, which on a cluster address each shard's local table."""
        return f"{table}_local ON CLUSTER `{self.cluster}`" if self.cluster else table

    def wrap_for_all_nodes(self, sql: str) -> str:
        """Return a query that runs `sql`, which reads system tables, on every node."""
        return f"SELECT * FROM clusterAllReplicas('{self.cluster}', view({sql}))" if self.cluster else sql

    def get_server_version(self) -> str:
        return str(self.query_rows(dict, "SELECT version() AS version")[0]["version"])

    def close(self) -> None:
        while self._clients:
            self._clients.pop().close()

    @abstractmethod
    def start_clock(self) -> None:
        """Resume the clock from the stored timestamps. The tables must exist."""

    @abstractmethod
    def wait_for_pending_writes(self) -> None:
        """Wait until every write with a reserved timestamp, in any process, has finished or can no longer succeed."""

    @abstractmethod
    def get_revision(self, *tables: str) -> int | None:
        """Return a number that changes whenever one of `tables` does, or None if changes cannot be tracked."""

    @abstractmethod
    def get_time_ns(self) -> int:
        """Return the store's clock, which follows the wall clock but never goes backwards."""

    @abstractmethod
    def reserve_timestamp(self) -> AbstractContextManager[int]:
        """Provide the timestamp for rows written in the block. The watermark stays behind it until the block ends."""

    @abstractmethod
    def get_watermark_ns(self) -> int:
        """Return the time before which every timestamped row is visible, so that readers up to it miss no row."""

    @abstractmethod
    def _create_client(self) -> Client:
        """Open a client, and create the database if it does not exist."""

    def _bind_parameters(self, sql: str, parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return sql, parameters

    def _get_scan_settings(self, client: Client) -> dict[str, int]:
        return {}

    def _record_change(self, table: str | None) -> None:  # noqa: B027
        """Called after each attempted write to `table`. None means that any table may have changed."""

    @contextmanager
    def _borrow_client(self) -> Iterator[Client]:
        try:
            client = self._acquire_client()
            try:
                yield client
            finally:
                self._idle_clients.put(client)
        except (ClickHouseError, OSError) as error:
            first_line = str(error).partition("\n")[0]
            error_type = AccessDeniedError if "(ACCESS_DENIED)" in first_line else StoreUnavailableError
            raise error_type(first_line[:MAX_ERROR_MESSAGE_CHARS]) from error

    def _acquire_client(self) -> Client:
        try:
            return self._idle_clients.get_nowait()
        except queue.Empty:
            client = self._create_client()
            for name in OPTIONAL_SETTINGS.keys() & client.server_settings.keys():
                client.set_client_setting(name, OPTIONAL_SETTINGS[name])
            self._clients.append(client)
            return client


@cache
def _get_row_decoder(row_type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(row_type, strict=False)  # ClickHouse returns boolean expressions as 0 and 1.
