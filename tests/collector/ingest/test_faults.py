"""Tests of ingestion under crashes, write failures, overload and oversized requests."""

import gzip
import resource
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import httpx
import psutil
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.support.crash_recovery import CRASH_TEST_CONFIG, run_crash_test
from tests.support.otlp import build_agent_spans, build_export_request, build_span, export_over_grpc, make_hex_id
from tests.support.server import run_server, wait_until

NO_REDACTION = {"redaction": {"enabled": False}}
OVERSIZED_BYTES = 64 * 2**20 + 1
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="sets resource limits of another process")


def start_request(server, content_length):
    """Return a connection on which the server has admitted a request and is waiting for its body."""
    connection = socket.create_connection(("127.0.0.1", int(server.ports[0])), timeout=60)
    header_lines = [
        "POST /v1/traces HTTP/1.1",
        "Host: localhost",
        f"Content-Length: {content_length}",
        "Expect: 100-continue",
        "Content-Type: application/x-protobuf",
    ]
    connection.sendall("\r\n".join([*header_lines, "", ""]).encode())
    assert b" 100 " in connection.recv(100)
    return connection


def is_ready(server):
    try:
        return httpx.get(f"{server.url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def encode_length_delimited_field(tag, content):
    length, varint = len(content), b""
    while length > 127:
        varint, length = varint + bytes([length & 127 | 128]), length >> 7
    return tag + varint + bytes([length]) + content


def test_server_sigkill_loses_no_acknowledged_span(tmp_path):
    result = run_crash_test(tmp_path, kill_count=3, seed=7, config=CRASH_TEST_CONFIG | NO_REDACTION)
    assert result["acknowledged"] > 0
    assert (result["lost"], result["damaged"]) == (0, 0)


@requires_linux
def test_server_unwritable_store_returns_retryable_errors_until_it_recovers(tmp_path, trace_id):
    with run_server(tmp_path, NO_REDACTION) as server:
        server.send(build_export_request(build_agent_spans(make_hex_id("before"))))
        process = psutil.Process(server.process.pid)
        soft_limit, hard_limit = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (0, hard_limit))  # Simulates a full disk: no file can grow.

        body = build_export_request(build_agent_spans(trace_id)).SerializeToString()
        response = server.post(body)
        assert (response.status_code, response.headers["retry-after"]) == (503, "2")
        assert server.http.get("/readyz").status_code == 503
        with pytest.raises(grpc.RpcError) as error:
            export_over_grpc(server, body)
        trailers = dict(error.value.trailing_metadata())
        assert error.value.code() == grpc.StatusCode.UNAVAILABLE
        assert RetryInfo.FromString(trailers["google.rpc.retryinfo-bin"]).retry_delay.seconds == 2
        assert Status.FromString(trailers["grpc-status-details-bin"]).details[0].Is(RetryInfo.DESCRIPTOR)

        process.rlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
        wait_until(lambda: server.http.get("/readyz").is_success)
        server.send(body)
        server.stop(signal.SIGKILL)
        server.start()
        assert server.wait_until_scored() == {"spans": 4, "traces": 2, "scored": 2, "flagged": 0}
        assert server.wait_for_trace(trace_id)["input"] == "Where is order A-1?"


def test_server_sigterm_completes_in_flight_request(tmp_path, trace_id):
    with run_server(tmp_path, NO_REDACTION) as server:
        body = build_export_request(build_agent_spans(trace_id)).SerializeToString()
        with start_request(server, len(body)) as connection:
            server.process.terminate()
            wait_until(lambda: not is_ready(server))
            connection.sendall(body)
            assert b" 200 " in connection.recv(100)
        assert server.process.wait(60) == 0
        assert server.start().wait_until_scored()["spans"] == 2


def test_server_over_waiting_limit_rejects_only_ingest_until_memory_is_released(tmp_path, trace_id):
    with run_server(tmp_path, NO_REDACTION | {"limits": {"waiting_mb": 2}}) as server:
        body = build_export_request([build_span(trace_id, "root", {"text": "x" * 500_000})]).SerializeToString()
        with ExitStack() as stalled_requests:
            for _ in range(2):
                stalled_requests.enter_context(start_request(server, 900_000))
            assert server.post(body).status_code == 503
            with pytest.raises(grpc.RpcError) as error:
                export_over_grpc(server, body)
            assert error.value.code() == grpc.StatusCode.UNAVAILABLE
            assert server.get("/api/v1/stats")["spans"] == 0
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(server.send, [body] * 6))
        assert server.wait_until_scored()["spans"] == 1


@pytest.fixture(scope="module")
def limited_server(tmp_path_factory):
    """A server with `limits.spans_per_trace=5`, which may use only 1 GiB and 60 CPU seconds more after warming up."""
    with run_server(tmp_path_factory.mktemp("limits"), NO_REDACTION | {"limits": {"spans_per_trace": 5}}) as server:
        server.send(build_export_request(build_agent_spans(make_hex_id("warm-up"))))
        server.wait_until_scored()
        process = psutil.Process(server.process.pid)
        process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 2**30,) * 2)
        process.rlimit(resource.RLIMIT_CPU, (int(sum(process.cpu_times()[:2])) + 60,) * 2)
        yield server


@requires_linux
def test_limits_body_oversized_after_decompression_returns_413(limited_server):
    body = gzip.compress(bytes(2**24)) * 256
    assert limited_server.post(body, content_encoding="gzip").status_code == 413


@requires_linux
def test_limits_millions_of_empty_protobuf_spans_returns_413(limited_server):
    scope_spans = encode_length_delimited_field(b"\x12", b"\x12\x00" * 30_000_000)
    assert limited_server.post(encode_length_delimited_field(b"\n", scope_spans)).status_code == 413


@requires_linux
def test_limits_millions_of_empty_json_spans_returns_413(limited_server):
    body = b'{"resourceSpans":[{"scopeSpans":[{"spans":[' + b"{}," * 20_000_000 + b"{}]}]}]}"
    assert limited_server.post(body, content_type="application/json").status_code == 413


@requires_linux
def test_limits_oversized_http_body_error_names_the_limit(limited_server):
    assert "64 MiB" in Status.FromString(limited_server.post(bytes(OVERSIZED_BYTES)).content).message


@requires_linux
@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_limits_oversized_grpc_message_returns_resource_exhausted(limited_server, compression):
    with pytest.raises(grpc.RpcError) as error:
        export_over_grpc(limited_server, bytes(OVERSIZED_BYTES), compression=compression)
    assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


@requires_linux
def test_limits_spans_per_trace_exceeded_rejects_only_new_child_spans(limited_server):
    long_trace_id = make_hex_id("long")
    child_spans = [build_span(long_trace_id, str(index), parent="root") for index in range(8)]
    root_spans = [build_span(long_trace_id, "root"), build_span(make_hex_id("short"), "root")]
    limited_server.send(build_export_request(child_spans[:4]))
    response = limited_server.send(build_export_request([*child_spans, *root_spans]))
    partial_success = ExportTraceServiceResponse.FromString(response.content).partial_success
    assert partial_success.rejected_spans == 3
    assert "limits.spans_per_trace" in partial_success.error_message
    assert limited_server.wait_until_scored()["spans"] == 2 + 6 + 1  # The warm-up, long and short traces.
