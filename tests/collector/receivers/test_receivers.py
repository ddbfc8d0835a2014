"""Tests of the HTTP and gRPC receivers against a running server."""

import asyncio
import base64
import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import grpc
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcLogExporter
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcSpanExporter
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter as HttpLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpSpanExporter
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import MetricsServiceStub
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.otlp import (
    GRPC_EXPORT_METHOD,
    build_agent_spans,
    build_export_request,
    build_span,
    export_over_grpc,
    make_hex_id,
    to_otlp_json,
)
from tracesieve.collector.ingest import IngestPipeline
from tracesieve.collector.receivers import grpc as grpc_receiver
from tracesieve.schemas.config.ingest import LimitsConfig

JSON = "application/json"
PROTOBUF = "application/x-protobuf"


@pytest.mark.parametrize("compression", ["none", "gzip", "deflate"])
@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_sdk_exporter_with_only_endpoint_configured_is_ingested(server, monkeypatch, transport, compression):
    is_http = transport == "http"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url if is_http else f"http://{server.grpc_address}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "120")
    if compression != "none" and (transport, compression) != ("grpc", "deflate"):
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
    tracer_provider, logger_provider = TracerProvider(), LoggerProvider()
    tracer_provider.add_span_processor(BatchSpanProcessor(HttpSpanExporter() if is_http else GrpcSpanExporter()))
    log_exporter = HttpLogExporter() if is_http else GrpcLogExporter()
    logger_provider.add_log_record_processor(SimpleLogRecordProcessor(log_exporter))
    tracer, logger = tracer_provider.get_tracer("shop"), logger_provider.get_logger("shop")

    with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}) as chat_span:
        logger.emit(event_name="gen_ai.user.message", body={"content": "Is A-7 at kim@example.org?"})
    tracer_provider.shutdown()
    logger_provider.shutdown()

    trace = server.wait_for_trace(f"{chat_span.get_span_context().trace_id:032x}")
    assert [span["scope"]["name"] for span in trace["spans"]] == ["shop"]
    assert trace["input"].startswith("Is A-7 at <EMAIL_ADDRESS_")


def test_export_mixed_encodings_join_in_one_trace(server, trace_id):
    root_request = to_otlp_json(build_export_request([build_span(trace_id, "root")]))
    root_request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"] = trace_id.upper()
    response = server.post(gzip.compress(json.dumps(root_request).encode()), content_type=JSON, content_encoding="gzip")
    assert (response.status_code, response.headers["content-type"], response.json()) == (200, JSON, {})
    child_request = build_export_request([build_span(trace_id, "child", parent="root")])
    response = server.post(gzip.compress(child_request.SerializeToString()), content_encoding="gzip")
    assert (response.status_code, response.headers["content-type"], response.content) == (200, PROTOBUF, b"")
    assert [span["name"] for span in server.wait_for_trace(trace_id.upper())["spans"]] == ["root", "child"]


def test_export_empty_request_succeeds(server):
    assert server.post(b"").status_code == 200
    assert server.post(b"{}", content_type=f"{JSON}; charset=utf-8").json() == {}
    assert export_over_grpc(server, b"") == b""


def test_http_malformed_protobuf_returns_protobuf_status(server):
    response = server.post(b"\xff kim@example.org")
    status = Status.FromString(response.content)
    assert (response.status_code, status.code, len(status.details)) == (400, 3, 1)
    assert "protobuf" in status.message
    assert "kim@" not in server.log


@pytest.mark.parametrize(
    "body",
    [b'{"resourceSpans": "kim@example.org"}', b"[kim@example.org", b'{"a":' * 100_000],
    ids=["wrong_type", "invalid_syntax", "too_deep"],
)
def test_http_malformed_json_returns_json_status(server, body):
    response = server.post(body, content_type=JSON)
    assert response.status_code == 400
    assert "JSON" in response.json()["message"]
    assert "kim" not in response.text
    assert "kim@" not in server.log


def test_http_unsupported_content_type_returns_415(server):
    assert server.post(b"", content_type="text/plain").status_code == 415


def test_http_get_returns_405_status(server):
    response = server.http.get("/v1/traces")
    assert response.status_code == 405
    assert Status.FromString(response.content).message


def test_grpc_malformed_message_returns_invalid_argument(server):
    with pytest.raises(grpc.RpcError) as error:
        export_over_grpc(server, b"\xff garbage")
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_export_invalid_trace_id_returns_partial_success(server, trace_id):
    message = build_export_request(
        [build_span(trace_id, "root"), build_span("abcdef", "bad"), build_span(trace_id, "child", parent="root")]
    )
    for response_body in (server.post(message).content, export_over_grpc(server, message.SerializeToString())):
        partial_success = ExportTraceServiceResponse.FromString(response_body).partial_success
        assert partial_success.rejected_spans == 1
        assert "trace id" in partial_success.error_message
    json_response = server.post(json.dumps(to_otlp_json(message)).encode(), content_type=JSON).json()
    assert json_response["partialSuccess"]["rejectedSpans"] == "1"
    assert len(server.wait_for_trace(trace_id)["spans"]) == 2


def test_export_snake_case_json_returns_warning(server):
    body = b'{"resource_spans": [{"resource": {"attributes": []}}]}'
    assert "lowerCamelCase" in server.post(body, content_type=JSON).json()["partialSuccess"]["errorMessage"]


def test_export_concurrent_duplicate_requests_count_once(server, trace_id):
    spans = build_agent_spans(trace_id, calls=[("get_order", {"order_id": "A-1"}, {"status": "shipped"})])
    requests = [build_export_request(spans[:2]), build_export_request(spans[2:])] * 4
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(server.send, requests))
    trace = server.wait_for_trace(trace_id)
    assert (len(trace["spans"]), trace["llm_calls"], trace["input_tokens"]) == (4, 2, 200)


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_export_20_mb_of_inline_images_keeps_text(server, trace_id, transport):
    images = [base64.b64encode(random.Random(seed).randbytes(7_500_000)).decode() for seed in range(2)]
    image_parts = [{"type": "uri", "uri": f"data:image/png;base64,{image}"} for image in images]
    history = [{"role": "user", "parts": [{"type": "text", "content": "What is in these?"}, *image_parts]}]
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(history)}
    body = build_export_request([build_span(trace_id, "chat", attributes)]).SerializeToString()
    assert len(body) > 20_000_000
    if transport == "http":
        server.send(body)
    else:
        export_over_grpc(server, body)
    trace = server.wait_for_trace(trace_id)
    assert trace["input"].startswith("What is in these?")
    stored_messages = trace["spans"][0]["attributes"]["gen_ai.input.messages"]
    assert "image/png" in stored_messages
    assert len(stored_messages) < 1000


def test_export_trace_of_10_000_spans_stores_all(server, trace_id):
    tool_attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_order"}
    spans = []
    for index in range(9_999):
        attributes = tool_attributes | {"gen_ai.tool.call.arguments": f'{{"n": {index}}}'}
        spans.append(build_span(trace_id, "tool", attributes, parent=index - 1, label=index))
    for offset in range(0, len(spans), 512):
        server.send(build_export_request(spans[offset : offset + 512]))
    server.send(build_export_request([build_span(trace_id, "root", label=-1)]))
    assert len(server.wait_for_trace(trace_id)["spans"]) == 10_000


@pytest.fixture(scope="module")
def edge_case_trace(server):
    """A scored trace with NUL characters, non-finite numbers, truncated JSON and a lone surrogate."""
    trace_id = make_hex_id("edge case content")
    calls = [("read", {"page": 2}, "page\0two"), ("ratio", {}, {"ratio": float("nan")})]
    attributes = {
        "gen_ai.input.messages": '[{"role":"user","content":"write to kim@example.org abo',
        "x": float("inf"),
        "surrogate": "PLACEHOLDER",
    }
    spans = [*build_agent_spans(trace_id, calls=calls), build_span(trace_id, "a\0b", attributes, parent="root")]
    body = json.dumps(to_otlp_json(build_export_request(spans))).replace("PLACEHOLDER", "cut \\ud83d")
    server.send(body.encode(), content_type=JSON)
    return server.wait_for_trace(trace_id)


def test_export_edge_case_content_is_stored(edge_case_trace):
    assert "two" in edge_case_trace["tool_calls"][0]["result"]
    attributes = next(span for span in edge_case_trace["spans"] if span["name"] == "a\0b")["attributes"]
    assert attributes["surrogate"] == "cut \ufffd"
    assert attributes["gen_ai.input.messages"].endswith("> abo")


def test_scoring_edge_case_content_has_no_errors(edge_case_trace):
    assert "error" not in {score["verdict"] for score in edge_case_trace["scores"]}


def test_api_edge_case_content_returns_strict_json(server, edge_case_trace):
    for path in (f"/api/v1/traces/{edge_case_trace['trace_id']}", "/api/v1/traces"):
        json.loads(server.http.get(path).text, parse_constant=pytest.fail)


def test_trace_page_edge_case_content_renders(server, edge_case_trace):
    assert server.http.get(f"/traces/{edge_case_trace['trace_id']}").status_code == 200


@pytest.mark.parametrize("path", ["/api/public/otel/v1/traces", "/otel/v1/traces"])
def test_http_vendor_path_prefix_is_accepted(server, trace_id, path):
    body = build_export_request([build_span(trace_id, "root")]).SerializeToString()
    assert server.http.post(path, content=body, headers={"content-type": PROTOBUF}).is_success
    assert len(server.wait_for_trace(trace_id)["spans"]) == 1


def test_http_metrics_are_discarded_with_warning(server):
    assert "metrics" in server.post(b"{}", "metrics", JSON).json()["partialSuccess"]["errorMessage"]


def test_grpc_metrics_are_discarded_with_warning(server):
    with grpc.insecure_channel(server.grpc_address) as channel:
        response = MetricsServiceStub(channel).Export(ExportMetricsServiceRequest(resource_metrics=[{}]), timeout=120)
    assert "metrics" in response.partial_success.error_message


def test_grpc_stalled_calls_time_out(monkeypatch):
    monkeypatch.setattr(grpc_receiver, "BODY_TIMEOUT_SECONDS", 0.1)

    async def collect_status_codes():
        pipeline = IngestPipeline(Mock(), Mock(), b"", LimitsConfig())  # No call reaches the redactor or the store.
        receiver = grpc_receiver.build_server(pipeline)
        port = receiver.add_insecure_port("127.0.0.1:0")
        await receiver.start()
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            calls = [channel.stream_unary(GRPC_EXPORT_METHOD)() for _ in range(grpc_receiver.MAX_CONCURRENT_READS + 1)]
            status_codes = {await call.code() for call in calls}
        await receiver.stop(0)
        return status_codes

    assert asyncio.run(asyncio.wait_for(collect_status_codes(), 60)) == {grpc.StatusCode.UNAVAILABLE}
