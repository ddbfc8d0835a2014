"""Stands in for Keeper, which the test nodes lack: each `ON CLUSTER` statement is sent to every node, unreplicated.

Run as a script, it is the `tracesieve` command with its patches applied.
"""

import os
import re
import runpy
from contextlib import contextmanager
from unittest.mock import patch

import clickhouse_connect
from clickhouse_connect.driver.httpclient import HttpClient

from tracesieve.store.connection.remote import CLUSTER_SETTINGS

PORTS_VARIABLE = "TRACESIEVE_TEST_NODE_PORTS"
USER, PASSWORD = "tracesieve", "the test user's password"
ON_CLUSTER = re.compile(r" ON CLUSTER `\w+`")
REPLICATED_ENGINE = re.compile(r"Replicated(\w+)\('[^']*', '[^']*', ")


@contextmanager
def emulate_distributed_ddl(ports):
    """Patch clickhouse-connect for the nodes at the HTTP `ports`."""
    run_command, node_clients = HttpClient.command, {}

    def run_on_every_node(client, sql, parameters=None, **options):
        if not ON_CLUSTER.search(sql):
            return run_command(client, sql, parameters, **options)
        client.raw_query(f"EXPLAIN AST {sql}", parameters)  # ClickHouse still checks the original's syntax.
        for port in ports:
            if port not in node_clients:
                node_clients[port] = clickhouse_connect.get_client(
                    host="127.0.0.1", port=port, username=USER, password=PASSWORD, autogenerate_session_id=False
                )
            local_sql = REPLICATED_ENGINE.sub(r"\1(", ON_CLUSTER.sub("", sql))
            settings = {"database": client.database} if client.database else {}
            run_command(node_clients[port], local_sql, parameters, settings=settings)
        return None

    with patch.object(HttpClient, "command", run_on_every_node):
        yield


def avoid_self_connections():
    """Return a patch with which a node reads its own shard directly, for tests that kill the other node.

    A query that loses a shard resets its other connections. A test node, unlike a server, aborts on a TCP reset.
    """
    return patch.dict(CLUSTER_SETTINGS, prefer_localhost_replica=1)


if __name__ == "__main__":
    with emulate_distributed_ddl([int(port) for port in os.environ[PORTS_VARIABLE].split()]), avoid_self_connections():
        runpy.run_module("tracesieve", run_name="__main__")
