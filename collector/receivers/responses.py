"""OTLP responses to requests that were accepted in full or in part."""

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from tracesieve.collector.ingest import IngestResult
from tracesieve.collector.otlp import Signal

# An SDK with one endpoint for all signals also sends metrics, and would log an error for each rejected request.
METRICS_DISCARDED_RESPONSE = metrics_service_pb2.ExportMetricsServiceResponse(
    partial_success=metrics_service_pb2.ExportMetricsPartialSuccess(error_message="tracesieve does not store metrics")
)


def build_export_response(signal: Signal, result: IngestResult) -> Message:
    """Build the response message. `partial_success` is set only if `result` has rejections or a warning."""
    rejected_count, message = result.rejected.total(), result.format_message()
    if signal == "traces":
        span_details = trace_service_pb2.ExportTracePartialSuccess(rejected_spans=rejected_count, error_message=message)
        return trace_service_pb2.ExportTraceServiceResponse(partial_success=span_details if message else None)
    log_details = logs_service_pb2.ExportLogsPartialSuccess(rejected_log_records=rejected_count, error_message=message)
    return logs_service_pb2.ExportLogsServiceResponse(partial_success=log_details if message else None)
