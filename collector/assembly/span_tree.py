"""Builds a tree from the spans of a trace, and classifies each span."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import merge
from typing import Any

from tracesieve.collector.assembly.log_matching import match_logs_to_calls
from tracesieve.collector.assembly.vocabulary import PAUSE_EXCEPTIONS
from tracesieve.collector.dialects.dialect import NodeKind, SpanFields
from tracesieve.collector.dialects.genai import DETAILS_EVENT_NAME
from tracesieve.collector.dialects.genai_events import (
    add_event_content,
    convert_log_to_event,
    is_separate_model_call,
)
from tracesieve.collector.dialects.parsers.values import to_label, to_text
from tracesieve.collector.dialects.reader import SpanReader
from tracesieve.schemas.span import Event, Span, Status, Trace

MAX_CANDIDATE_TOOL_SPANS = 16
# Matches an exception type, or a message that starts with one. The message of a LangGraph interrupt is only its repr.
_PAUSE_EXCEPTION_PATTERN = re.compile(
    rf"(?:\w+\.){{0,8}}(?:{'|'.join(PAUSE_EXCEPTIONS)})(?:Error|Exception)?\b|[(\[]?Interrupt\(value=", re.IGNORECASE
)


@dataclass(slots=True, eq=False)
class SpanNode:
    """A span with its canonical fields and its position in the tree.

    Attributes:
        events: The span's events, followed by the log records that have its span id.
        container: The nearest ancestor that is an agent, a model call, a tool call, a retrieval or a guardrail.
        agent: The name of the agent that the span belongs to.
        delegation_depth: The number of enclosing tool calls, retrievals, guardrails and sub-agents. The conversation
            with the user has depth 0.
        paused: Whether the span stopped to wait for a person. Such a span has not failed, whatever its status.
    """

    span: Span
    fields: SpanFields
    kind: NodeKind
    events: list[Event]
    parent: "SpanNode | None" = None
    container: "SpanNode | None" = None
    agent: str | None = None
    delegation_depth: int = 0
    paused: bool = False

    @property
    def failed(self) -> bool:
        return (self.span.status.code == "error" or bool(self.fields.get("failed"))) and not self.paused

    @property
    def error_message(self) -> str:
        exception = next((event.attributes for event in self.events if event.name.endswith("exception")), {})
        return (
            to_text(exception.get("exception.message"))
            or self.span.status.message
            or to_text(self.fields.get("error_message"))
            or to_label(exception.get("exception.type"))
            or to_label(self.fields.get("failed"))
            or "failed"
        )

    @property
    def input_content(self) -> Any:
        """The unparsed input messages, or else the generic input."""
        return self.fields.get("input_messages") or self.fields.get("input")

    @property
    def output_content(self) -> Any:
        """The unparsed output messages, or else the generic output."""
        return self.fields.get("output_messages") or self.fields.get("output")

    def get_ancestors(self) -> list["SpanNode"]:
        """Return the ancestors of this node, topmost first."""
        ancestors = []
        node = self.parent
        while node:
            ancestors.append(node)
            node = node.parent
        return ancestors[::-1]


def build_span_tree(trace: Trace, reader: SpanReader) -> tuple[list[SpanNode], list[Event]]:
    """Build a node for each span, and for each model call that is recorded only as an event.

    Returns:
        The nodes in order of start time, each after its parent, and the log records that belong to no span.
    """
    log_events: dict[str | None, list[Event]] = defaultdict(list)
    for log in sorted(trace.logs, key=lambda log: log.time_ns):
        log_events[log.span_id].append(convert_log_to_event(log))
    spans = sorted(trace.spans, key=lambda span: (span.start_ns, -span.end_ns, span.span_id))
    unvisited_spans = {span.span_id: span for span in spans}
    nodes_by_id: dict[str | None, SpanNode] = {}
    for span in spans:
        # With clock skew a parent can start after its child, so unvisited ancestors are built first.
        # Removing each span from `unvisited_spans` also breaks cycles.
        stack = []
        next_id: str | None = span.span_id
        while next_id in unvisited_spans:
            stack.append(unvisited_spans.pop(next_id))
            next_id = stack[-1].parent_span_id
        while stack:
            span = stack.pop()
            events = span.events + log_events.pop(span.span_id) if span.span_id in log_events else span.events
            nodes_by_id[span.span_id] = _build_node(span, events, nodes_by_id.get(span.parent_span_id), reader)
    nodes = list(nodes_by_id.values())
    if None in log_events:
        _attach_spanless_logs(log_events[None], nodes, reader)
    if event_calls := [call for node in nodes if node.events for call in _extract_event_calls(node, reader)]:
        spanless_calls = _merge_event_calls(event_calls, nodes)
        nodes = list(merge(nodes, spanless_calls, key=lambda node: node.span.start_ns))
    _mark_sub_agents(nodes)
    orphan_events = [event for span_id in sorted(log_events, key=str) for event in log_events[span_id]]
    return nodes, orphan_events


def _attach_spanless_logs(events: list[Event], nodes: list[SpanNode], reader: SpanReader) -> None:
    """Add the content of log records that have no span id to their model calls."""
    wrappers = {node.container for node in nodes if node.kind == "model"}
    calls = [node for node in nodes if node.kind == "model" and node not in wrappers]
    response_ids = [to_label(call.fields.get("response_id")) for call in calls]
    for index, call_events in match_logs_to_calls(events, [call.span for call in calls], response_ids).items():
        add_event_content(calls[index].fields, call_events, reader)


def _mark_sub_agents(nodes: list[SpanNode]) -> None:
    """Increase `delegation_depth` in the subtree of each sub-agent.

    An agent nested directly in another is a sub-agent if the outer agent calls a model afterwards. Otherwise the
    nesting is a hand-off.
    """
    agents = [node for node in nodes if node.kind == "agent"]
    if len(agents) < 2:
        return
    nested_agents = [node for node in agents if node.container and node.container.kind == "agent"]
    last_call_start_ns = {node.container: node.span.start_ns for node in nodes if node.kind == "model"}
    sub_agents = {node for node in nested_agents if last_call_start_ns.get(node.container, -1) >= node.span.end_ns}
    sub_agents.update(_find_detached_sub_agents(nodes))
    depths: dict[SpanNode | None, int] = {}
    for node in nodes:
        depths[node] = depths.get(node.parent, 0) + (node in sub_agents)
        node.delegation_depth += depths[node]


def _find_detached_sub_agents(nodes: list[SpanNode]) -> Iterator[SpanNode]:
    """Yield the sub-agents that an instrumentation attached to the root instead of to the calling tool span.

    Such an agent is recognized by its timing: it accounts for most of another agent's tool call.
    """
    recent_tools: deque[SpanNode] = deque(maxlen=MAX_CANDIDATE_TOOL_SPANS)
    for node in nodes:
        if node.kind == "tool":
            recent_tools.append(node)
        elif node.kind == "agent" and node.container is None:
            other_tools = (tool for tool in recent_tools if tool.container and tool.container.agent != node.agent)
            if any(_covers_most_of_span(node.span, tool.span) for tool in other_tools):
                yield node


def _covers_most_of_span(inner: Span, outer: Span) -> bool:
    is_contained = outer.start_ns <= inner.start_ns < inner.end_ns <= outer.end_ns
    return is_contained and 2 * (inner.end_ns - inner.start_ns) > outer.end_ns - outer.start_ns


def _extract_event_calls(node: SpanNode, reader: SpanReader) -> Iterator[SpanNode]:
    """Yield a zero-duration node for each event of `node` that describes a separate model call."""
    for event in node.events:
        if event.name != DETAILS_EVENT_NAME:
            continue
        fields = reader.read_attributes(event.attributes)
        if is_separate_model_call(fields, node.fields):
            span = replace(node.span, start_ns=event.time_ns, end_ns=event.time_ns, status=Status())
            yield SpanNode(
                span, fields, "model", [], parent=node, agent=node.agent, delegation_depth=node.delegation_depth
            )


def _merge_event_calls(event_calls: list[SpanNode], nodes: list[SpanNode]) -> list[SpanNode]:
    """Merge each event call into the model span with the same response id, and return the calls that have no span.

    If the event or a model span has no response id, the two may be the same call, so the event is not counted.
    """
    model_nodes = {to_label(node.fields.get("response_id")): node for node in nodes if node.kind == "model"}
    spanless_calls = []
    for call in event_calls:
        response_id = to_label(call.fields.get("response_id"))
        if response_id and response_id in model_nodes:
            call.fields.pop("agent", None)
            model_nodes[response_id].fields = call.fields | model_nodes[response_id].fields
        elif not model_nodes or (response_id and None not in model_nodes):
            spanless_calls.append(call)
    return sorted(spanless_calls, key=lambda call: call.span.start_ns)


def _build_node(span: Span, events: list[Event], parent: SpanNode | None, reader: SpanReader) -> SpanNode:
    fields = reader.read_span(span)
    if events:
        add_event_content(fields, events, reader)
    node = SpanNode(span, fields, fields.get("kind") or _infer_kind(fields), events, parent)
    if parent:
        node.agent = parent.agent
        node.container = parent.container if parent.kind in ("step", "other") else parent
        node.delegation_depth = parent.delegation_depth + (parent.kind in ("tool", "retrieval", "guardrail"))
        if node.kind == "agent" and "tool_name" in fields and node.container and node.container.kind == "agent":
            node.kind = "tool"  # The sub-agent's span is the only record of the tool call that started it.
    if "delegated" in fields and _is_true(fields["delegated"]):
        node.delegation_depth += 1
    if "paused" in fields or events or node.failed:
        node.paused = _is_true(fields.get("paused")) or _has_pause_exception(node)
    if "agent" in fields:
        node.agent = to_label(fields["agent"]) or node.agent
    elif node.kind == "agent" and (node.agent is None or (node.container and node.container.kind == "tool")):
        name = to_label(fields.get("node")) or span.name.removeprefix("invoke_agent").strip()
        node.agent = name if name and name != fields.get("model") else None
    return node


def _is_true(value: Any) -> bool:
    return bool(value) and value != "false"


def _has_pause_exception(node: SpanNode) -> bool:
    texts = [node.error_message, node.span.status.message, node.fields.get("failed")]
    texts += [event.attributes.get("exception.type") for event in node.events if event.name == "exception"]
    return any(isinstance(text, str) and _PAUSE_EXCEPTION_PATTERN.match(text) for text in texts)


def _infer_kind(fields: SpanFields) -> NodeKind:
    """Infer the kind from the fields present. Manually created spans often omit the operation name."""
    if "tool_name" in fields:
        return "tool"
    has_model = "model" in fields or "response_model" in fields
    if has_model and ("output_tokens" in fields or "output_messages" in fields):
        return "model"
    if "documents" in fields:
        return "retrieval"
    return "step" if fields.keys() & {"input", "output", "input_messages", "output_messages", "agent"} else "other"
