"""A ClickHouse server, cluster or Cloud service that several processes share."""

import re
import time
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_query_value
from clickhouse_connect.driver.httputil import get_pool_manager

from tracesieve.common.errors import StoreUnavailableError
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.store.connection.base import CLIENT_SETTINGS, Database
from tracesieve.store.connection.shared_clock import SharedClock

DEFAULT_PORTS = {"http": 80, "https": 443}  # The driver would use 8123 and 8443.
MAX_CONNECTIONS = 64
MIN_SERVER_VERSION = "26.2"  # The first version with the text index.
CONNECT_TIMEOUT_SECONDS = 3
REQUEST_TIMEOUT_SECONDS = 120
# A server rejects a parameter larger than 128 KiB, so longer values than this are inlined into the query.
MAX_PARAMETER_CHARS = 2000
_PLACEHOLDER_PATTERN = re.compile(r"\{(\w+):[^{}]+\}")

SERVER_SETTINGS = {
    "max_query_size": 64 << 20,
    "wait_end_of_query": 1,  # Otherwise a query that fails midway looks like a short result.
    # A replicated table would drop a block that it has seen before, even if those rows have since been lost.
    "deduplicate_insert": "disable",
    "insert_deduplicate": 0,
}
CLOUD_SETTINGS = {"select_sequential_consistency": 1}
CLUSTER_SETTINGS = {
    # An insert returns once a majority of its shard's replicas have it.
    "distributed_foreground_insert": 1,
    "insert_quorum": "auto",
    "insert_quorum_timeout": 10_000,
    "distributed_insert_skip_read_only_replicas": 1,  # A replica that has lost Keeper does not block inserts.
    # A subquery sees every shard.
    "distributed_product_mode": "global",
    # Reads go to the same replica as writes: each shard's first live replica, and never a stale one.
    "load_balancing": "in_order",
    "use_hedged_requests": 0,  # A slow read would move to a replica that may lack the latest insert.
    "prefer_localhost_replica": 0,
    "max_replica_delay_for_distributed_queries": 1,
    "fallback_to_stale_replicas_for_distributed_queries": 0,
}


class RemoteDatabase(Database):
    """A database on a server.

    A process cannot see the writes that others have in flight, so the watermark lags. See `SharedClock`.
    """

    is_shared = True

    def __init__(self, config: StorageConfig, password: str = "") -> None:
        super().__init__(config.database, config.cluster)
        self._config = config
        self._password = password
        self._http_pool = get_pool_manager(ca_cert=config.ca_file, maxsize=MAX_CONNECTIONS)
        self._shared_clock = SharedClock(self, int(config.lag_seconds * NS_PER_SECOND))

    def get_revision(self, *tables: str) -> None:
        return None

    def start_clock(self) -> None:
        self._shared_clock.start()

    def get_time_ns(self) -> int:
        return self._shared_clock.get_time_ns()

    def reserve_timestamp(self) -> AbstractContextManager[int]:
        return self._shared_clock.reserve_timestamp()

    def get_watermark_ns(self) -> int:
        return self._shared_clock.get_watermark_ns()

    def wait_for_pending_writes(self) -> None:
        time.sleep(self._config.lag_seconds)

    def close(self) -> None:
        super().close()
        self._http_pool.clear()

    def _bind_parameters(self, sql: str, parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        bound_parameters: dict[str, Any] = {}

        def bind_or_inline(placeholder: re.Match[str]) -> str:
            name = placeholder[1]
            if len(str(parameters[name])) > MAX_PARAMETER_CHARS:
                return str(format_query_value(parameters[name]))
            bound_parameters[name] = parameters[name]
            return placeholder[0]

        if parameters:
            sql = _PLACEHOLDER_PATTERN.sub(bind_or_inline, sql)
        return sql, bound_parameters

    def _create_client(self) -> Client:
        url = urlsplit(self._config.url or "")
        client = clickhouse_connect.get_client(
            interface=url.scheme,
            host=url.hostname,
            port=url.port or DEFAULT_PORTS[url.scheme],
            proxy_path=url.path,
            username=self._config.user,
            password=self._password,
            settings=CLIENT_SETTINGS | SERVER_SETTINGS | (CLUSTER_SETTINGS if self.cluster else {}),
            autogenerate_session_id=False,  # A session would tie the client to one server behind a load balancer.
            connect_timeout=CONNECT_TIMEOUT_SECONDS,
            send_receive_timeout=REQUEST_TIMEOUT_SECONDS,
            pool_mgr=self._http_pool,
        )
        if not client.min_version(MIN_SERVER_VERSION):
            raise StoreUnavailableError(
                f"the server runs ClickHouse {client.server_version}, and {MIN_SERVER_VERSION} or later is needed"
            )
        cloud_mode = client.server_settings.get("cloud_mode")
        if cloud_mode and cloud_mode.value == "1":
            for name, value in CLOUD_SETTINGS.items():
                client.set_client_setting(name, value)
        # Check first, so that a user with an existing database does not need the CREATE DATABASE privilege.
        if not self._clients and not client.command(f"EXISTS DATABASE {self.name}"):
            on_cluster = f" ON CLUSTER `{self.cluster}`" if self.cluster else ""
            client.command(f"CREATE DATABASE IF NOT EXISTS {self.name}{on_cluster}")
        client.database = self.name
        return client
