"""Builders for OTLP spans and export requests."""

import base64
import hashlib
import json
import time

import grpc
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue, KeyValueList
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

NS_PER_MILLISECOND = 10**6
GRPC_EXPORT_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_SPAN_ID_BYTES = 8
_ID_FIELDS = {"traceId", "spanId", "parentSpanId"}
_VALUE_FIELDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}


def make_hex_id(name, size=16):
    """Derive a deterministic hex id of `size` bytes from `name`. The default size is that of a trace id."""
    return hashlib.sha256(str(name).encode()).hexdigest()[: 2 * size]


def build_any_value(value):
    """Convert a Python value to an OTLP `AnyValue`."""
    if value is None:
        return AnyValue()
    if isinstance(value, list):
        return AnyValue(array_value=ArrayValue(values=[build_any_value(item) for item in value]))
    if isinstance(value, dict):
        return AnyValue(kvlist_value=KeyValueList(values=build_key_values(value)))
    return AnyValue(**{_VALUE_FIELDS[type(value)]: value})


def build_key_values(attributes):
    """Convert a dict, or None, to a list of OTLP `KeyValue` messages."""
    return [KeyValue(key=key, value=build_any_value(value)) for key, value in (attributes or {}).items()]


def build_span(trace_id, name, attributes=None, *, parent=None, label=None, start_ns=None, error=None, **fields):
    """Build a protobuf span, which lasts 1 ms by default.

    Args:
        trace_id: The trace id in hex.
        name: The span name.
        attributes: The span attributes as a dict.
        parent: The label of the parent span, or None for a root span.
        label: The value that the span id is derived from. Defaults to `name`.
        start_ns: The start time. Defaults to now.
        error: If not None, the span has error status with this message.
        **fields: Further fields of the protobuf `Span`.
    """
    start_ns = start_ns or time.time_ns()
    return Span(
        trace_id=bytes.fromhex(trace_id),
        span_id=bytes.fromhex(make_hex_id(name if label is None else label, _SPAN_ID_BYTES)),
        parent_span_id=b"" if parent is None else bytes.fromhex(make_hex_id(parent, _SPAN_ID_BYTES)),
        name=name,
        start_time_unix_nano=start_ns,
        attributes=build_key_values(attributes),
        status=None if error is None else Status(code=Status.STATUS_CODE_ERROR, message=error),
        **{"end_time_unix_nano": start_ns + NS_PER_MILLISECOND, **fields},
    )


def build_export_request(spans, service="shop", version="1", resource=None):
    """Build a trace export request with one resource. `resource` holds additional resource attributes."""
    request = ExportTraceServiceRequest()
    resource_spans = request.resource_spans.add()
    attributes = {"service.name": service, "service.version": version, **(resource or {})}
    resource_spans.resource.attributes.extend(build_key_values(attributes))
    resource_spans.scope_spans.add().spans.extend(spans)
    return request


def build_agent_spans(
    trace_id,
    question="Where is order A-1?",
    answer="It has shipped.",
    calls=(),
    *,
    family="support",
    session=None,
    start_ns=None,
):
    """Build the spans of one agent run in the GenAI conventions, with the root span last.

    Args:
        trace_id: The trace id in hex.
        question: The user's message.
        answer: The agent's final message.
        calls: `(tool name, arguments, result)` of each tool call.
        family: The agent name.
        session: The conversation id, if any.
        start_ns: The start time. Defaults to now.
    """
    start_ns = start_ns or time.time_ns()
    history = [{"role": "user", "parts": [{"type": "text", "content": question}]}]
    spans = []

    def add_child_span(name, attributes):
        child_start_ns = start_ns + (2 * len(spans) + 1) * NS_PER_MILLISECOND
        spans.append(build_span(trace_id, name, attributes, parent="root", label=len(spans), start_ns=child_start_ns))

    def add_model_call(part):
        reply = {"role": "assistant", "parts": [part]}
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.input.messages": json.dumps(history),
            "gen_ai.output.messages": json.dumps([reply]),
            "gen_ai.usage.input_tokens": 100,
            "gen_ai.usage.output_tokens": 10,
        }
        add_child_span("chat", attributes)
        history.append(reply)

    for index, (tool, arguments, result) in enumerate(calls):
        call_id = f"call_{index}"
        add_model_call({"type": "tool_call", "id": call_id, "name": tool, "arguments": arguments})
        tool_attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": json.dumps(result),
        }
        add_child_span(f"execute_tool {tool}", tool_attributes)
        history.append({"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]})
    add_model_call({"type": "text", "content": answer})

    root_attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": family}
    if session is not None:
        root_attributes["gen_ai.conversation.id"] = session
    end_ns = spans[-1].end_time_unix_nano + NS_PER_MILLISECOND
    root = build_span(
        trace_id, "invoke_agent", root_attributes, label="root", start_ns=start_ns, end_time_unix_nano=end_ns
    )
    return [*spans, root]


def to_otlp_json(message):
    """Convert a protobuf request to an OTLP/JSON dict, which encodes ids in hex instead of base64."""

    def convert_ids_to_hex(members):
        return {key: base64.b64decode(value).hex() if key in _ID_FIELDS else value for key, value in members.items()}

    return json.loads(MessageToJson(message, use_integers_for_enums=True), object_hook=convert_ids_to_hex)


def export_over_grpc(server, body, **options):
    """Send the serialized request `body` to the gRPC port of `server`. `options` are passed to the gRPC call."""
    with grpc.insecure_channel(server.grpc_address) as channel:
        return channel.unary_unary(GRPC_EXPORT_METHOD)(body, timeout=120, **options)
