"""Reads a trial's token counts and cost from the spans that the agent under test emits."""

from collections import defaultdict
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Literal, NamedTuple

from tracesieve.schemas.config import Config
from tracesieve.schemas.run import Run
from tracesieve.schemas.span import Span, Trace


class SpanExport(NamedTuple):
    """The body of an OTLP trace export request."""

    body: bytes
    encoding: Literal["protobuf", "json"] = "protobuf"


# The list that collects the spans of the trial running in the current context.
CURRENT_SPAN_EXPORTS: ContextVar[list[SpanExport]] = ContextVar("current_span_exports")


def add_usage(run: Run, exports: Sequence[SpanExport], config: Config) -> None:
    """Set the model calls, token counts and cost of `run` from the agent's spans.

    Each turn is usually a separate trace, so usage is summed over traces. If the cost of any trace is unknown, the
    total cost is unknown.
    """
    if not exports:
        return
    turn_runs = [turn for turn in _assemble_runs(exports, config) if turn.model_calls or turn.input_tokens is not None]
    run.model_calls = [call for turn in turn_runs for call in turn.model_calls]
    if any(turn.input_tokens is not None or turn.output_tokens is not None for turn in turn_runs):
        run.input_tokens = sum(turn.input_tokens or 0 for turn in turn_runs)
        run.output_tokens = sum(turn.output_tokens or 0 for turn in turn_runs)
    if turn_runs and all(turn.cost is not None for turn in turn_runs):
        run.cost = sum(turn.cost or 0 for turn in turn_runs)


def _assemble_runs(exports: Sequence[SpanExport], config: Config) -> list[Run]:
    # These modules are slow to import, and only an instrumented agent needs them.
    from tracesieve.collector.assembly import assemble_run
    from tracesieve.collector.otlp import decode_request

    spans_by_trace: dict[str, dict[str, Span]] = defaultdict(dict)
    # Iterate over a copy, because an agent that timed out may still append spans.
    for export in list(exports):
        for span in decode_request("traces", export.body, export.encoding, config.limits).spans:
            spans_by_trace[span.trace_id][span.span_id] = span
    traces = [Trace(trace_id, list(spans.values())) for trace_id, spans in spans_by_trace.items()]
    return [assemble_run(trace, config.attributes) for trace in traces]
