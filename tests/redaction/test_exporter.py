import json
from types import SimpleNamespace

import pytest
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor, InMemoryLogRecordExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Link, SpanContext, StatusCode, TraceState

from tracesieve.redaction.exporter import RedactingLogExporter, RedactingSpanExporter
from tracesieve.redaction.pipeline.scanner import Scanner

EMAIL = "kim.planted@example.org"


def run_agent(exporter, redactor):
    provider = TracerProvider(resource=Resource({"service.name": "shop", "owner": EMAIL}))
    provider.add_span_processor(BatchSpanProcessor(RedactingSpanExporter(exporter, redactor)))
    tracer = provider.get_tracer(EMAIL, attributes={"owner": EMAIL})
    link = Link(SpanContext(1, 2, True, trace_state=TraceState([("user", EMAIL)])), {"owner": EMAIL})
    with (
        tracer.start_as_current_span(f"mail {EMAIL}", links=[link], attributes={EMAIL: 1, "to": [EMAIL]}) as root,
        tracer.start_as_current_span("tool") as tool,
    ):
        tool.set_attributes({"result": json.dumps({"email": EMAIL, "order_id": "A-1042"}), "tokens": 7})
        tool.record_exception(KeyError(EMAIL))
        tool.set_status(StatusCode.ERROR, f"no such user: {EMAIL}")
    provider.shutdown()
    return root


@pytest.fixture(scope="module")
def spans(redactor):
    """The exported tool and root spans, and the original root span."""
    exporter = InMemorySpanExporter()
    original_root = run_agent(exporter, redactor)
    tool, root = exporter.get_finished_spans()
    return SimpleNamespace(tool=tool, root=root, original_root=original_root)


def test_export_with_value_in_every_field_leaks_nothing(spans):
    assert b"planted" not in encode_spans([spans.tool, spans.root]).SerializeToString()


def test_export_json_attribute_replaces_only_personal_value(spans, redactor):
    assert json.loads(spans.tool.attributes["result"]) == {"email": redactor.redact(EMAIL), "order_id": "A-1042"}


def test_export_non_personal_fields_are_preserved(spans):
    assert spans.tool.attributes["tokens"] == 7
    assert spans.tool.status.status_code == StatusCode.ERROR
    assert spans.tool.parent.span_id == spans.original_root.context.span_id
    assert spans.root.end_time == spans.original_root.end_time


def test_export_original_span_is_not_modified(spans):
    assert EMAIL in spans.original_root.name


def test_server_receiving_redacted_spans_preserves_pseudonyms(redactor, server):
    root = run_agent(OTLPSpanExporter(f"{server.url}/v1/traces"), redactor)
    spans = server.wait_for_trace(f"{root.context.trace_id:032x}")["spans"]
    assert {span["name"] for span in spans} == {"tool", f"mail {redactor.redact(EMAIL)}"}


def test_export_span_over_sdk_limits_preserves_dropped_counts(redactor):
    exporter = InMemorySpanExporter()
    provider = TracerProvider(span_limits=SpanLimits(max_span_attributes=1, max_events=1))
    provider.add_span_processor(BatchSpanProcessor(RedactingSpanExporter(exporter, redactor)))
    with provider.get_tracer("test").start_as_current_span("tool", attributes={"a": 1, "b": 2, "c": 3}) as span:
        span.add_event("first")
        span.add_event("second")
    provider.shutdown()
    (copy,) = exporter.get_finished_spans()
    assert (copy.dropped_attributes, copy.dropped_events) == (2, 1)


def test_export_log_record_redacts_every_field(redactor):
    exporter = InMemoryLogRecordExporter()
    provider = LoggerProvider(resource=Resource({"owner": EMAIL}))
    provider.add_log_record_processor(BatchLogRecordProcessor(RedactingLogExporter(exporter, redactor)))
    provider.get_logger(EMAIL).emit(
        body={"content": f"mail {EMAIL}"}, attributes={"to": EMAIL}, event_name=EMAIL, exception=KeyError(EMAIL)
    )
    provider.shutdown()
    (copy,) = exporter.get_finished_logs()
    assert copy.log_record.body == {"content": f"mail {redactor.redact(EMAIL)}"}
    assert EMAIL.encode() not in encode_logs([copy]).SerializeToString()


@pytest.fixture
def failing_redactor(redactor, monkeypatch):
    def raise_with_inputs(self, inputs):
        raise KeyError(tuple(inputs))

    monkeypatch.setattr(Scanner, "scan_inputs", raise_with_inputs)
    return redactor


def test_export_on_redaction_error_drops_batch(failing_redactor):
    exporter = InMemorySpanExporter()
    run_agent(exporter, failing_redactor)
    assert exporter.get_finished_spans() == ()


def test_export_on_redaction_error_logs_count_without_content(failing_redactor, caplog):
    run_agent(InMemorySpanExporter(), failing_redactor)
    assert "2 spans were not exported" in caplog.text
    assert "planted" not in caplog.text
