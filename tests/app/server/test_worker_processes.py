import signal

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import Server, has_exited, wait_until
from tracesieve.services.worker_processes import count_usable_cores


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("workers"), {"limits": {"cpu_cores": 4}}).start()
    yield server
    server.stop()


def list_workers(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if not has_exited(child.pid)]


def send_runs(server, label, run_count):
    scored_count = server.get("/api/v1/stats")["scored"]
    spans = [span for index in range(run_count) for span in build_agent_spans(make_hex_id(f"{label} {index}"))]
    server.send(build_export_request(spans))
    wait_until(lambda: server.get("/api/v1/stats")["scored"] == scored_count + run_count)


def test_server_four_cores_scores_a_batch_that_is_split_between_workers(own_server):
    assert len(list_workers(own_server)) == 6
    send_runs(own_server, "split", 120)


def test_metrics_resident_memory_includes_workers(own_server):
    families = text_string_to_metric_families(own_server.http.get("/metrics").text)
    (family,) = [family for family in families if family.name == "process_resident_memory_bytes"]
    assert family.samples[0].value > 1.2 * psutil.Process(own_server.process.pid).memory_info().rss


def test_server_killed_workers_are_replaced_with_the_same_key(own_server):
    def get_pseudonym(label):
        spans = build_agent_spans(make_hex_id(label))
        spans[0].attributes.add(key="owner").value.string_value = "wren@example.org"
        own_server.send(build_export_request(spans))
        stored_spans = own_server.get(f"/api/v1/traces/{make_hex_id(label)}")["spans"]
        return next(span["attributes"]["owner"] for span in stored_spans if "owner" in span["attributes"])

    send_runs(own_server, "before", 1)
    pseudonym = get_pseudonym("first")
    for worker in list_workers(own_server):
        worker.kill()
    assert get_pseudonym("second") == pseudonym != "wren@example.org"
    wait_until(lambda: (stats := own_server.get("/api/v1/stats"))["scored"] == stats["traces"])
    assert all(
        score["verdict"] != "error" for score in own_server.get(f"/api/v1/traces/{make_hex_id('second')}")["scores"]
    )


def test_server_killed_leaves_no_worker(tmp_path):
    server = Server(tmp_path, {"redaction": {"enabled": False}}).start()
    workers = list_workers(server)
    server.stop(signal.SIGKILL)
    assert workers
    wait_until(lambda: all(has_exited(worker.pid) for worker in workers))


@pytest.mark.parametrize(
    ("cpu_limit", "memory_limit", "expected"),
    [("max 100000", "max", 32), ("250000 100000", "max", 3), ("max 100000", 2 << 30, 2), ("max 100000", 1 << 29, 1)],
)
def test_count_usable_cores_follows_container_limits(tmp_path, monkeypatch, cpu_limit, memory_limit, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(32), raising=False)
    (tmp_path / "cpu.max").write_text(f"{cpu_limit}\n")
    (tmp_path / "memory.max").write_text(f"{memory_limit}\n")
    assert count_usable_cores(tmp_path) == expected
