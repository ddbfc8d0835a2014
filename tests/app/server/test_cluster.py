"""Two collectors, two workers and the web app, as separate processes that share two ClickHouse shards."""

import json
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import grpc
import pytest

from tests.scorers.model_server import run_model_server
from tests.support.backend import run_otlp_backend
from tests.support.clickhouse import ClickHouseServer
from tests.support.otlp import build_agent_spans, build_export_request, export_over_grpc, make_hex_id
from tests.support.server import Server, run_cli, run_server, wait_until
from tracesieve.store import Store
from tracesieve.web.api import API_ROUTERS
from tracesieve.web.pages import PAGE_ROUTERS

pytestmark = pytest.mark.timeout(900)

SECRETS_ENV = {"TRACESIEVE_PSEUDONYM_KEY": "a key for these tests only", "SECRET": "whsec_" + "A" * 32}
ROLE_ARGUMENTS = ["collector", "collector", "worker --workers 2 --worker 0", "worker --workers 2 --worker 1", "web"]
FORBIDDEN_CALLS = [("update_order", {}, "done")]
LONG_TIMEOUT_SECONDS = 600
LAG_CONFIG = {"lag_seconds": 2}


@pytest.fixture(scope="module")
def clickhouse(tmp_path_factory):
    with closing(ClickHouseServer(tmp_path_factory.mktemp("clickhouse"), shard_count=2)) as clickhouse_server:
        yield clickhouse_server


@pytest.fixture(scope="module")
def cluster(clickhouse, tmp_path_factory):
    """Five processes that start concurrently on a database that does not exist yet."""
    directory = tmp_path_factory.mktemp("cluster")
    with ExitStack() as exit_stack:
        model = exit_stack.enter_context(run_model_server())
        backend = exit_stack.enter_context(run_otlp_backend())
        config = {
            "storage": clickhouse.create_storage_config(clustered=True) | LAG_CONFIG,
            "redaction": {"enabled": False},
            "settling": {"quiet_seconds": 0.1, "timeout_seconds": 600},
            "scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}, {"type": "groundedness"}],
            "judging": {"model": "gpt-4o-mini", "base_url": model.url},
            "sampling": {
                "judge": 0,
                "rules": [
                    {"name": "judged", "match": {"service": "judged"}, "judge": 1},
                    {"name": "scratch", "match": {"service": "scratch"}, "keep": 0},
                ],
            },
            "retention": {"other_days": 1e-6, "every_minutes": 0.05},
            "alerts": {"webhooks": [{"name": "pager", "url": f"{backend.url}/webhook", "secret_env": "SECRET"}]},
            "forward": {"to": [{"name": "next", "url": backend.url, "scores": "none"}]},
        }
        env = clickhouse.env | SECRETS_ENV
        servers = [
            Server(
                directory / str(index),
                config,
                arguments=["--role", *role.split()],
                env=env,
                launcher=clickhouse.launcher,
            )
            for index, role in enumerate(ROLE_ARGUMENTS)
        ]
        for server in servers:
            exit_stack.callback(server.stop, signal.SIGKILL)
        start_concurrently(servers)
        yield SimpleNamespace(
            collectors=servers[:2], workers=servers[2:4], web=servers[4], config=config, model=model, backend=backend
        )


def start_concurrently(servers):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda server: server.start(), servers))


def send_across_collectors(cluster, runs, **resource):
    """Simulate a load balancer with a retry: one collector gets the child spans twice, and the other the roots."""
    child_request = build_export_request([span for spans in runs for span in spans[:-1]], **resource)
    cluster.collectors[0].send(child_request)
    cluster.collectors[0].send(child_request)
    cluster.collectors[1].send(build_export_request([spans[-1] for spans in runs], **resource))


def test_config_rejected_by_worker_is_reported_by_web_process_until_reverted(cluster):
    def list_errors():
        return [status["error"] for status in cluster.web.get("/api/v1/admin/config")["other_processes"]]

    config_file = cluster.workers[0].config_file
    content = config_file.read_text()
    config_file.write_text("sampling: {jugde: 1}")
    try:
        assert "jugde" in wait_until(list_errors)[0]
    finally:
        config_file.write_text(content)
    wait_until(lambda: not list_errors())


@pytest.fixture(scope="module")
def judged_trace_ids(cluster):
    """Twenty traces that were split across the collectors and have been judged."""
    trace_ids = [make_hex_id(f"judged {index}") for index in range(20)]
    runs = [build_agent_spans(trace_id, answer=trace_id, calls=[("read", {}, "page")]) for trace_id in trace_ids]
    send_across_collectors(cluster, runs, service="judged")

    def are_all_judged():
        traces = cluster.web.get("/api/v1/traces", service="judged")["traces"]
        return len(traces) == 20 and all(trace["state"] == "complete" and not trace["awaits_judge"] for trace in traces)

    wait_until(are_all_judged, LONG_TIMEOUT_SECONDS)
    return trace_ids


def test_cluster_split_trace_is_judged_once(cluster, judged_trace_ids):
    judge_requests = json.dumps(cluster.model.requests)
    assert len(cluster.model.requests) == 20
    assert all(trace_id in judge_requests for trace_id in judged_trace_ids)


def test_cluster_split_trace_has_each_span_once(cluster, judged_trace_ids):
    assert len(cluster.web.wait_for_trace(judged_trace_ids[0])["spans"]) == 4


def test_cluster_judging_is_divided_between_workers(cluster, clickhouse, judged_trace_ids):
    with clickhouse.connect(cluster.config["storage"]) as database:
        documents = Store(database).documents
        # A key is `day/worker`. The spend is written after the scores.
        wait_until(
            lambda: {key.partition("/")[2] for key in documents.list_documents("judge_spend", dict)} == {"0", "1"}
        )


def test_cluster_store_metrics_come_only_from_leader(cluster, judged_trace_ids):
    wait_until(lambda: "tracesieve_judge_calls_total 20" in cluster.workers[0].http.get("/metrics").text)
    assert "tracesieve_judge_calls" not in cluster.workers[1].http.get("/metrics").text


@pytest.fixture(scope="module")
def crash_scenario(cluster, clickhouse):
    """Send 400 runs while a worker, a collector and a node are killed. Every fourth run of version 2 is flagged."""

    def send_runs(version, indexes):
        runs = [
            build_agent_spans(make_hex_id(index), calls=FORBIDDEN_CALLS if version == "2" and index % 4 == 0 else ())
            for index in indexes
        ]
        send_across_collectors(cluster, runs, version=version)

    def count_newly_scored():
        return cluster.web.get("/api/v1/stats")["scored"] - initial_stats["scored"]

    def list_alerts():
        alerts = [
            alert for alert in cluster.web.get("/api/v1/alerts")["alerts"] if alert["scorer"] == "forbidden_tools"
        ]
        return sorted(alerts, key=lambda alert: alert["kind"])

    def have_alerts_caught_up():
        alerts = list_alerts()
        return len(alerts) > 1 and alerts[0]["failures"] >= 50 and alerts[1]["after"]["total"] >= 200

    initial_stats = cluster.web.wait_until_scored()
    send_runs("1", range(200))
    send_runs("2", range(200, 300))
    wait_until(lambda: count_newly_scored() > 0, LONG_TIMEOUT_SECONDS)
    send_runs("2", range(300, 350))
    cluster.workers[0].stop(signal.SIGKILL)
    send_runs("2", range(350, 400))
    cluster.collectors[1].stop(signal.SIGKILL)  # Immediately after its acknowledgement.
    stopped_nodes = clickhouse.nodes[1:]
    for node in stopped_nodes:
        node.kill()
    start_concurrently([cluster.workers[0], cluster.collectors[1]])  # They must start while a node is down.
    outage_request = build_export_request(
        [span for index in range(20) for span in build_agent_spans(make_hex_id(index))], version="1"
    )
    outage_status = cluster.collectors[1].post(outage_request).status_code if stopped_nodes else None
    start_concurrently(stopped_nodes)

    wait_until(lambda: count_newly_scored() == 400, LONG_TIMEOUT_SECONDS)
    added_counts = {name: count - initial_stats[name] for name, count in cluster.web.get("/api/v1/stats").items()}
    wait_until(have_alerts_caught_up)
    return SimpleNamespace(added_counts=added_counts, outage_status=outage_status, alerts=list_alerts())


def test_cluster_killed_processes_keep_counts_exact(crash_scenario):
    assert crash_scenario.added_counts == {"spans": 900, "traces": 400, "scored": 400, "flagged": 50}


def test_cluster_killed_node_makes_collector_refuse_retryably(clickhouse, crash_scenario):
    clickhouse.require_nodes()
    assert crash_scenario.outage_status == 503


def test_cluster_killed_worker_counts_each_run_once_in_alerts(crash_scenario):
    critical, regression = crash_scenario.alerts
    assert (critical["failures"], regression["after"]["count"], regression["after"]["total"]) == (50, 50, 200)


def test_cluster_killed_worker_sends_one_webhook_id_per_alert(cluster, crash_scenario):
    def count_deliveries():
        # A kill may repeat a delivery, which then has the same webhook id.
        requests = cluster.backend.get_requests("/webhook")
        payloads = {headers["webhook-id"]: str(json.loads(body)) for headers, body in requests}
        alert_ids = [alert["id"] for alert in crash_scenario.alerts]
        return Counter(alert_id for alert_id in alert_ids for payload in payloads.values() if alert_id in payload)

    wait_until(lambda: len(count_deliveries()) == 2)
    assert list(count_deliveries().values()) == [1, 1]


def test_cluster_killed_worker_forwards_every_trace(cluster, crash_scenario):
    expected_ids = {make_hex_id(index) for index in range(400)}
    wait_until(lambda: expected_ids <= {span.trace_id.hex() for span in cluster.backend.get_spans()})


@pytest.fixture(scope="module")
def flagged_trace(cluster):
    trace_id = make_hex_id("flagged")
    spans = build_agent_spans(trace_id, calls=FORBIDDEN_CALLS, session="a-session")
    send_across_collectors(cluster, [spans], service="pages")
    return cluster.web.wait_for_trace(trace_id)


def test_get_routes_on_shared_store_have_no_server_errors(cluster, flagged_trace):
    web = cluster.web
    path_parameters = {
        "trace_id": flagged_trace["trace_id"],
        "span_id": flagged_trace["spans"][0]["span_id"],
        "session_id": "a-session",
        "judge": "groundedness",
        "alert_id": wait_until(lambda: web.get("/api/v1/alerts")["alerts"])[0]["id"],
        "issue_id": web.get("/api/v1/issues")["issues"][0]["id"],
        "item_id": wait_until(lambda: web.get("/api/v1/review")["items"])[0]["id"],
    }
    routes = [route for router in (*API_ROUTERS, *PAGE_ROUTERS) for route in router.routes]
    paths = [route.path_format for route in routes if "GET" in route.methods]
    responses = {path: web.http.get(path.format(**path_parameters)) for path in paths}
    assert {path: response.text for path, response in responses.items() if response.is_server_error} == {}, web.log
    assert sum(response.is_success for response in responses.values()) > len(paths) - 8


def test_search_on_shared_store_finds_trace(cluster, flagged_trace):
    query = cluster.web.http.post("/api/v1/search", json={"text": "shipped"}).json()["q"]
    traces = cluster.web.get("/api/v1/traces", q=query, service="pages")["traces"]
    assert [trace["trace_id"] for trace in traces] == [flagged_trace["trace_id"]]


def test_process_request_for_other_role_is_rejected(cluster):
    assert "send this request to a collector" in cluster.web.post(b"").text
    assert "to the web app" in cluster.collectors[0].http.get("/api/v1/stats").text
    with pytest.raises(grpc.RpcError, match="send spans to a collector"):
        export_over_grpc(cluster.workers[1], b"")


def query_trace_rows(database, table_name, trace_id):
    return database.query_rows(dict, f"SELECT * FROM {table_name} WHERE trace_id = '{trace_id}'")


def test_erase_on_shared_store_removes_rows(cluster, clickhouse, trace_id):
    send_across_collectors(cluster, [build_agent_spans(trace_id, "CUS-55120", calls=FORBIDDEN_CALLS)], service="erased")
    cluster.web.wait_for_trace(trace_id)
    process = cluster.web.run_cli("erase", "--person", "CUS-55120", "--yes")
    assert process.returncode == 0, process
    send_across_collectors(cluster, [build_agent_spans(trace_id)], service="erased")  # A retry must not return it.
    with clickhouse.connect(cluster.config["storage"]) as database:
        assert query_trace_rows(database, "records", trace_id) == query_trace_rows(database, "runs", trace_id) == []


def test_retention_on_shared_store_expires_run(cluster, clickhouse, trace_id):
    send_across_collectors(cluster, [build_agent_spans(trace_id)], service="scratch")
    with clickhouse.connect(cluster.config["storage"]) as database:
        wait_until(lambda: not query_trace_rows(database, "records", trace_id))
        assert [bool(row["expired"]) for row in query_trace_rows(database, "runs", trace_id)] == [True]


@pytest.mark.parametrize(
    ("role", "env", "expected_message"),
    [
        ("collector", {"TRACESIEVE_PSEUDONYM_KEY": "another key, just as long"}, "but the store was written with"),
        ("collector", {"TRACESIEVE_STORAGE_PASSWORD": "a wrong password"}, "cannot open the store"),
        ("worker --workers 2 --worker 1", {}, "worker 1 is already running"),
    ],
)
def test_serve_conflicting_process_fails_to_start(cluster, clickhouse, tmp_path, role, env, expected_message):
    arguments = ["--config", cluster.web.config_file, "--http-port", 0, "--grpc-port", 0, "--role", *role.split()]
    process = run_cli("serve", *arguments, env=clickhouse.env | SECRETS_ENV | env, cwd=tmp_path)
    assert process.returncode == 2, process.stderr
    assert expected_message in process.stderr
    assert not any(secret in process.stderr for secret in env.values())


def test_token_changes_on_web_app_reach_every_collector(cluster):
    """This test enables authentication and stops the cluster, so it must be the last that uses it."""

    def get_statuses(token):
        return [collector.post(b"", authorization=f"Bearer {token}").status_code for collector in cluster.collectors]

    tokens_path = "/api/v1/admin/tokens"
    token = cluster.web.http.post(tokens_path, json={"name": "operations", "role": "admin"}).json()["token"]
    wait_until(lambda: get_statuses("none") == [401, 401])
    assert get_statuses(token) == [200, 200]
    cluster.web.http.post(f"{tokens_path}/revoke", json={"name": "operations"}, headers={"x-api-key": token})
    wait_until(lambda: get_statuses(token) == [401, 401])
    for server in (*cluster.collectors, *cluster.workers, cluster.web):
        server.stop(signal.SIGKILL)


@pytest.fixture(scope="module")
def migration(clickhouse, tmp_path_factory):
    """A server on a shared store into which the backup of an embedded store with one trace was restored."""
    directory, trace_id = tmp_path_factory.mktemp("migration"), make_hex_id("migrated")
    config = {"redaction": {"enabled": False}}
    with run_server(directory / "embedded", config) as embedded_server:
        embedded_server.send(build_export_request(build_agent_spans(trace_id)))
        original_trace = embedded_server.wait_for_trace(trace_id)
        backup = embedded_server.http.get("/api/v1/admin/backup").content
    config["storage"] = clickhouse.create_storage_config(clustered=False) | LAG_CONFIG
    env = clickhouse.env | {"TRACESIEVE_PSEUDONYM_KEY_FILE": str(embedded_server.data_dir / "pseudonym.key")}
    with run_server(directory / "shared", config, env=env) as server:
        assert server.http.post("/api/v1/admin/restore", content=backup).is_success
        yield SimpleNamespace(server=server, original_trace=original_trace)


def test_restore_embedded_backup_into_shared_store_preserves_spans(migration):
    restored_trace = migration.server.wait_for_trace(migration.original_trace["trace_id"])
    assert restored_trace["spans"] == migration.original_trace["spans"]


def test_server_store_outage_loses_nothing(clickhouse, migration, trace_id):
    node = clickhouse.require_nodes()[0]
    server, export_request = migration.server, build_export_request(build_agent_spans(trace_id))
    node.kill()
    assert server.post(export_request).status_code == 503
    assert [server.http.get(path).status_code for path in ("/readyz", "/healthz", "/metrics")] == [503, 200, 200]
    node.start()
    server.send(export_request)
    assert server.wait_for_trace(trace_id)["scores"]
    assert server.wait_until_scored()["traces"] == 2
    assert clickhouse.password not in server.log
