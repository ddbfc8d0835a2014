"""Lays out a trace's spans as a waterfall: a tree of bars on a common time axis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.run import Run
from tracesieve.schemas.span import Span

MIN_BAR_WIDTH_PERCENT = 0.6


@dataclass(slots=True)
class WaterfallBar:
    """One span's row.

    Attributes:
        kind: One of `model`, `tool`, `retrieval`, `error` and `other`.
        seconds: The span's duration.
        left: The span's start, as a percentage of the trace's duration.
        width: The span's duration, as a percentage of the trace's duration.
    """

    span: Span
    depth: int
    kind: str
    seconds: float
    left: float
    width: float


def walk_span_tree(spans: Sequence[Span]) -> Iterator[tuple[Span, int]]:
    """Yield each span once with its depth, in pre-order. A span with a missing parent, or in a cycle, is a root."""
    unvisited_ids = {span.span_id for span in spans}
    children_by_parent_id: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        parent_id = span.parent_span_id if span.parent_span_id in unvisited_ids else None
        children_by_parent_id[parent_id].append(span)
    # Spans in a cycle are not reachable from a real root, so every span is then tried as a root.
    for root in (*children_by_parent_id[None], *spans):
        stack = [(root, 0)]
        while stack:
            span, depth = stack.pop()
            if span.span_id in unvisited_ids:
                unvisited_ids.remove(span.span_id)
                yield span, depth
                stack += [(child, depth + 1) for child in reversed(children_by_parent_id[span.span_id])]


def build_waterfall(spans: Sequence[Span], run: Run) -> list[WaterfallBar]:
    """Return one bar per span, in tree order. `run` identifies the model calls, tool calls and retrievals."""
    trace_start_ns = min((span.start_ns for span in spans if span.start_ns), default=0)
    trace_duration_ns = max(1, max((span.end_ns for span in spans), default=0) - trace_start_ns)
    kinds_by_span_id = {call.span_id: "tool" for call in run.tool_calls}
    kinds_by_span_id |= {retrieval.span_id: "retrieval" for retrieval in run.retrievals}
    kinds_by_span_id |= {call.span_id: "model" for call in run.model_calls}
    bars = []
    for span, depth in walk_span_tree(spans):
        start_ns = span.start_ns or trace_start_ns
        duration_ns = max(0, span.end_ns - start_ns)
        width = max(MIN_BAR_WIDTH_PERCENT, 100 * duration_ns / trace_duration_ns)
        left = min(100 * (start_ns - trace_start_ns) / trace_duration_ns, 100 - width)
        kind = "error" if span.status.code == "error" else kinds_by_span_id.get(span.span_id, "other")
        bars.append(WaterfallBar(span, depth, kind, duration_ns / NS_PER_SECOND, round(left, 2), round(width, 2)))
    return bars
