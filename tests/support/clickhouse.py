"""ClickHouse for tests: the server at `TRACESIEVE_TEST_CLICKHOUSE_URL`, or else real nodes on loopback."""

import os
import re
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support import keeperless_cluster
from tests.support.server import wait_until
from tracesieve.schemas.config.storage import StorageConfig
from tracesieve.store import RemoteDatabase

LIBRARY_VARIABLE = "TRACESIEVE_TEST_LIBCHDB"
NODE_SCRIPT = Path(__file__).with_name("clickhouse_node.py")
MANUAL_PAGE = Path(__file__).parents[2] / "docs" / "cluster.md"
OWNER_USER = "database_owner"

NODE_CONFIG = """<clickhouse>
<listen_host>127.0.0.1</listen_host><http_port>{http_port}</http_port><tcp_port>{tcp_port}</tcp_port>
<users_config>{directory}/users.xml</users_config>
{logger}
<remote_servers><main>{shards}</main></remote_servers>
</clickhouse>"""
SHARD_CONFIG = """<shard><replica><host>127.0.0.1</host><port>{port}</port>
<user>{user}</user><password>{password}</password></replica></shard>"""
USERS_CONFIG = """<clickhouse><profiles><default/></profiles><quotas><default/></quotas><users>
<default><password/><networks><ip>127.0.0.1</ip></networks></default>{users}</users></clickhouse>"""
USER_CONFIG = """<{name}><password>{password}</password><networks><ip>127.0.0.1</ip></networks>
<grants>{grants}</grants></{name}>"""


def read_documented_grants():
    """Return the manual's GRANT statements, for every test database, in the syntax of `users.xml`."""
    grants = re.findall(r"^(GRANT [^;]+?) TO tracesieve;", MANUAL_PAGE.read_text(), re.MULTILINE)
    return [grant.replace("tracesieve.*", "tracesieve_test*.*") for grant in grants]


def find_free_ports(count):
    with ExitStack() as exit_stack:
        listeners = [exit_stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class ClickHouseNode:
    """One ClickHouse process. `shard_ports` are the TCP ports of all shards of the cluster `main`."""

    def __init__(self, directory, http_port, tcp_port, shard_ports, has_log):
        self.directory, self.http_port, self.url = directory, http_port, f"http://127.0.0.1:{http_port}"
        self.log_file = directory / "clickhouse.log"
        self._http = httpx.Client(trust_env=False, timeout=120)
        directory.mkdir()
        user, password = keeperless_cluster.USER, keeperless_cluster.PASSWORD
        shards = "".join(SHARD_CONFIG.format(port=port, user=user, password=password) for port in shard_ports)
        logger = f"<logger><level>trace</level><log>{self.log_file}</log></logger>" if has_log else ""
        config = NODE_CONFIG.format(
            directory=directory, http_port=http_port, tcp_port=tcp_port, shards=shards, logger=logger
        )
        (directory / "node.xml").write_text(config)
        grants_by_user = {
            user: read_documented_grants(),
            OWNER_USER: ["GRANT ALL ON tracesieve_test*.*", "GRANT TABLE ENGINE ON ReplacingMergeTree"],
        }
        users = "".join(
            USER_CONFIG.format(name=name, password=password, grants="".join(map("<query>{}</query>".format, grants)))
            for name, grants in grants_by_user.items()
        )
        (directory / "users.xml").write_text(USERS_CONFIG.format(users=users))

    def start(self):
        command = [sys.executable, NODE_SCRIPT, os.environ[LIBRARY_VARIABLE], self.directory]
        env = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, env=env, cwd=self.directory)

        def is_listening():
            assert self.process.poll() is None, f"the node in {self.directory} has exited"
            with suppress(httpx.TransportError):
                return self.execute("SELECT 1")

        wait_until(is_listening)

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def execute(self, sql):
        """Run `sql` as the unrestricted user, and return the result as tab-separated text."""
        response = self._http.post(self.url, content=sql)
        assert response.is_success, response.text
        return response.text.strip()


class ClickHouseServer:
    """Connection settings for tests. Skips the test if there is neither an external server nor a library for nodes.

    Attributes:
        nodes: One node per shard, or none for an external server.
        env: The environment variables that `tracesieve serve` needs to connect.
        launcher: The interpreter's arguments that run `tracesieve` on the cluster.
    """

    def __init__(self, directory, shard_count=1, has_log=False):
        self.nodes, self.launcher, self._storage_configs = [], ["-m", "tracesieve"], []
        self.url = os.environ.get("TRACESIEVE_TEST_CLICKHOUSE_URL")
        self.user = os.environ.get("TRACESIEVE_TEST_CLICKHOUSE_USER", "default")
        self.password = os.environ.get("TRACESIEVE_TEST_CLICKHOUSE_PASSWORD", "")
        self.cluster = os.environ.get("TRACESIEVE_TEST_CLICKHOUSE_CLUSTER")
        if not self.url:
            self._start_nodes(directory, shard_count, has_log)
        node_ports = " ".join(str(node.http_port) for node in self.nodes)
        self.env = {"TRACESIEVE_STORAGE_PASSWORD": self.password, keeperless_cluster.PORTS_VARIABLE: node_ports}

    def require_nodes(self):
        """Return the nodes, for a test that kills one or reads its files."""
        if not self.nodes:
            pytest.skip("this test controls the ClickHouse process, so it cannot use an external server")
        return self.nodes

    def create_storage_config(self, *, clustered):
        """Return a `storage` config section for a new database, with distributed tables if `clustered`."""
        storage = {
            "url": self.url,
            "user": self.user,
            "database": f"tracesieve_test_{secrets.token_hex(4)}",
            "cluster": self.cluster if clustered else None,
        }
        self._storage_configs.append(storage)
        return storage

    @contextmanager
    def connect(self, storage):
        """Yield a connection to the database in the `storage` config section."""
        with ExitStack() as exit_stack:
            if self.nodes and storage["cluster"]:
                ports = [node.http_port for node in self.nodes]
                exit_stack.enter_context(keeperless_cluster.emulate_distributed_ddl(ports))
            yield exit_stack.enter_context(closing(RemoteDatabase(StorageConfig(**storage), self.password)))

    def close(self):
        """Stop the nodes, or drop the test databases from an external server."""
        for node in self.nodes:
            node.kill()
        for storage in [] if self.nodes else self._storage_configs:
            with self.connect(storage) as database:
                on_cluster = f"ON CLUSTER `{database.cluster}`" if database.cluster else ""
                database.execute_command(f"DROP DATABASE {database.name} {on_cluster} SYNC")

    def _start_nodes(self, directory, shard_count, has_log):
        if not os.environ.get(LIBRARY_VARIABLE):
            pytest.skip(f"neither {LIBRARY_VARIABLE} nor TRACESIEVE_TEST_CLICKHOUSE_URL is set; see docs/cluster.md")
        ports = find_free_ports(2 * shard_count)
        http_ports, tcp_ports = ports[:shard_count], ports[shard_count:]
        for index, (http_port, tcp_port) in enumerate(zip(http_ports, tcp_ports, strict=True)):
            self.nodes.append(ClickHouseNode(directory / f"node{index}", http_port, tcp_port, tcp_ports, has_log))
            self.nodes[-1].start()
        self.url, self.cluster, self.launcher = self.nodes[0].url, "main", [keeperless_cluster.__file__]
        self.user, self.password = keeperless_cluster.USER, keeperless_cluster.PASSWORD
