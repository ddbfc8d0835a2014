"""Captures the spans of an in-process agent and assigns each one to the trial that emitted it."""

from functools import cache

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider

from tracesieve.replay.execution.usage import CURRENT_SPAN_EXPORTS, SpanExport


class _TrialSpanProcessor(SpanProcessor):
    def __init__(self) -> None:
        self._exports_by_open_span: dict[int, list[SpanExport]] = {}

    def on_start(self, span: ReadableSpan, parent_context: Context | None = None) -> None:
        # A thread that the agent starts does not inherit the trial's context, so fall back to the parent span's trial.
        parent_exports = self._exports_by_open_span.get(span.parent.span_id) if span.parent else None
        exports = CURRENT_SPAN_EXPORTS.get(parent_exports)
        if exports is not None and span.context:
            self._exports_by_open_span[span.context.span_id] = exports

    def on_end(self, span: ReadableSpan) -> None:
        if span.context and (exports := self._exports_by_open_span.pop(span.context.span_id, None)) is not None:
            exports.append(SpanExport(encode_spans([span]).SerializeToString()))


@cache
def install_span_capture() -> None:
    """Add the span processor to the global tracer provider once. Set a provider first if the agent has not."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace.set_tracer_provider(TracerProvider())
    if add_processor := getattr(trace.get_tracer_provider(), "add_span_processor", None):
        add_processor(_TrialSpanProcessor())
