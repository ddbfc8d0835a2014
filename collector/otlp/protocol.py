"""Names and constants from the OTLP specification."""

from typing import Literal

Signal = Literal["traces", "logs"]
Encoding = Literal["protobuf", "json"]

TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8

PROTOBUF_CONTENT_TYPE = "application/x-protobuf"
JSON_CONTENT_TYPE = "application/json"
SERVICE_NAMES: dict[Signal, str] = {
    "traces": "opentelemetry.proto.collector.trace.v1.TraceService",
    "logs": "opentelemetry.proto.collector.logs.v1.LogsService",
}
