import asyncio
import json
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from tests.support.otlp import (
    build_agent_spans,
    build_any_value,
    build_export_request,
    build_key_values,
    build_span,
    make_hex_id,
)
from tests.support.server import run_server
from tracesieve.collector.ingest import IngestPipeline
from tracesieve.collector.otlp.errors import RetryableRequestError
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.schemas.config.redaction import RedactionConfig

EMAIL = "kim.planted@example.org"
QUESTION = "Could you look into why the parcel for order A-1042 has been sitting at the depot for a week?"


def build_requests_with_email(trace_id):
    """Return a trace request and a log request that contain `EMAIL` in every field that can hold text."""
    values = {EMAIL: 1, "owner": EMAIL, "list": [EMAIL], "map": {EMAIL: [{"a": EMAIL}]}, "raw": EMAIL.encode()}
    values["framed"] = json.dumps({"owner": EMAIL, "messages": [{"role": "user", "content": f"I am {EMAIL}"}] * 2})
    attributes = build_key_values(values)
    span = build_span(trace_id, f"mail {EMAIL}", values, error=EMAIL, trace_state=f"vendor={EMAIL}")
    span.events.add(name=EMAIL, attributes=attributes)
    span.links.add(trace_id=b"x" * 16, span_id=b"y" * 8, attributes=attributes, trace_state=EMAIL)
    trace_request = build_export_request([span], resource=values)

    log_request = ExportLogsServiceRequest()
    resource_logs = log_request.resource_logs.add(schema_url=EMAIL)
    resource_logs.resource.attributes.extend(attributes)
    scope_logs = resource_logs.scope_logs.add()
    for scope in (trace_request.resource_spans[0].scope_spans[0].scope, scope_logs.scope):
        scope.name = scope.version = EMAIL
        scope.attributes.extend(attributes)
    for log_trace_id in (bytes.fromhex(trace_id), b""):
        scope_logs.log_records.add(
            trace_id=log_trace_id,
            event_name=EMAIL,
            severity_text=EMAIL,
            body=build_any_value(values),
            attributes=attributes,
        )
    return trace_request, log_request


@pytest.fixture(scope="module")
def ingest_result(tmp_path_factory):
    """A stopped server that has ingested the e-mail requests and a run that repeats `QUESTION` in every request."""
    trace_id = make_hex_id("e-mail in every field")
    with run_server(tmp_path_factory.mktemp("record_builder")) as server:
        trace_request, log_request = build_requests_with_email(trace_id)
        server.send(trace_request)
        server.send(log_request, "logs")
        calls = [("get_order", {"order_id": f"A-{index}"}, {"status": "late"}) for index in range(5)]
        for span in build_agent_spans(make_hex_id("repeats"), QUESTION, calls=calls):
            server.send(build_export_request([span]))
        server.wait_until_scored()
        email_trace = server.wait_for_trace(trace_id)
    return SimpleNamespace(server=server, email_trace=email_trace)


def test_ingest_email_in_every_field_is_stored_only_as_pseudonym(ingest_result):
    assert ingest_result.email_trace["spans"][0]["attributes"]["owner"].startswith("<EMAIL_ADDRESS_")
    store_dump = ingest_result.server.dump_store()
    assert "<EMAIL_ADDRESS_" in store_dump
    assert "planted" not in store_dump + ingest_result.server.log


def test_ingest_repeated_message_is_stored_once(ingest_result):
    query = f"SELECT count() AS row_count FROM records WHERE position(body, '{QUESTION}')"
    assert ingest_result.server.query_store(query) == [[{"row_count": 1}]]


def test_ingest_redaction_error_rejects_request_without_leaking_content(caplog, trace_id):
    def raise_with_content(groups):
        raise ValueError(str(groups))

    store = SimpleNamespace(agent_turns=None)
    redactor = Redactor(RedactionConfig(enabled=False))
    redactor.redact_groups = raise_with_content
    pipeline = IngestPipeline(store, redactor, b"key", LimitsConfig())
    trace_request, _ = build_requests_with_email(trace_id)
    with pytest.raises(RetryableRequestError) as error:
        asyncio.run(pipeline.process_request("traces", trace_request.SerializeToString(), "protobuf"))
    pipeline.close()
    assert "ValueError" in caplog.text
    assert "planted" not in caplog.text + str(error.value)


@pytest.mark.parametrize("send_count", [1, 2])
def test_ingest_identical_log_records_are_each_stored_once(server, trace_id, send_count):
    chat_span = build_span(trace_id, "chat", {"gen_ai.operation.name": "chat"})
    log_request = ExportLogsServiceRequest()
    log_records = log_request.resource_logs.add().scope_logs.add().log_records
    for role, text in (("user", "yes"), ("assistant", "Are you sure?"), ("user", "yes")):
        log_records.add(
            trace_id=chat_span.trace_id,
            span_id=chat_span.span_id,
            time_unix_nano=1,
            event_name=f"gen_ai.{role}.message",
            body=build_any_value({"content": text}),
        )
    for _ in range(send_count):
        server.send(log_request, "logs")
    server.send(build_export_request([chat_span]))
    logs = server.wait_for_trace(trace_id)["logs"]
    assert [log["body"]["content"] for log in logs] == ["yes", "Are you sure?", "yes"]
