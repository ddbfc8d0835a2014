"""Merges spans that record the same call, as when both a framework and its client library are instrumented."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from tracesieve.collector.assembly.content import get_tool_name, parse_reply, parse_tool_arguments
from tracesieve.collector.assembly.event_spans import is_derived_span
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.dialects.coding_agents.registry import is_agent_scope
from tracesieve.collector.dialects.dialect import FieldName, SpanFields
from tracesieve.collector.dialects.parsers.values import to_label, to_text, to_token_count
from tracesieve.common.time_units import NS_PER_SECOND

MAX_DUPLICATE_CANDIDATES = 8
MAX_EVENT_DELAY_NS = NS_PER_SECOND
_USAGE_FIELDS: tuple[FieldName, ...] = (
    "input_tokens",
    "output_tokens",
    "total_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "reasoning_tokens",
    "audio_input_tokens",
    "audio_cache_read_tokens",
    "audio_output_tokens",
    "input_excludes_cache",
    "cost",
)


def deduplicate_model_calls(nodes: list[SpanNode]) -> list[SpanNode]:
    """Return one node per model request, with the fields of its duplicates merged in.

    A model span that contains other model spans is a wrapper and made no request of its own.
    """
    nodes = _merge_streamed_replies(nodes)
    calls_by_wrapper: dict[SpanNode, list[SpanNode]] = defaultdict(list)
    for node in nodes:
        if node.container and node.container.kind == "model":
            calls_by_wrapper[node.container].append(node)
    # Outer wrappers come first, so their fields propagate to the innermost call.
    for wrapper, calls in calls_by_wrapper.items():
        calls[-1].fields = _merge_fields(calls[-1], wrapper, include_usage=len(calls) == 1)
    innermost_nodes = [node for node in nodes if node not in calls_by_wrapper]
    return _merge_parallel_duplicates(innermost_nodes, _build_model_match_keys, "response_id")


def deduplicate_tool_calls(nodes: list[SpanNode]) -> list[SpanNode]:
    """Return one node per tool call, with the fields of its duplicates merged in."""
    primary_nodes: dict[SpanNode, SpanNode] = {}
    for node in nodes:
        outer = primary_nodes.get(node.container) if node.container else None
        if outer and _is_same_tool_call(outer, node):
            _merge_duplicate(outer, node)
            primary_nodes[node] = outer
        else:
            primary_nodes[node] = node
    outermost_nodes = [node for node in nodes if primary_nodes[node] is node]
    return _merge_parallel_duplicates(outermost_nodes, _build_tool_match_keys, "tool_call_id")


def _merge_streamed_replies(nodes: list[SpanNode]) -> list[SpanNode]:
    """Merge into its request each streamed reply that was recorded as a zero-duration span with the same prompt."""
    unique_nodes = []
    pending_requests: dict[tuple[SpanNode | None, str], SpanNode] = {}
    for node in nodes:
        prompt = node.fields.get("input_messages")
        if isinstance(prompt, str) and "output_messages" not in node.fields and not node.failed:
            pending_requests[node.parent, prompt] = node
        elif pending_requests and isinstance(prompt, str) and node.span.start_ns == node.span.end_ns:
            request = pending_requests.pop((node.parent, prompt), None)
            if request:
                _merge_duplicate(request, node)
                continue
        unique_nodes.append(node)
    return unique_nodes


def _merge_fields(node: SpanNode, fallback: SpanNode, include_usage: bool) -> SpanFields:
    """Return the fields of `node`, with missing ones taken from `fallback`.

    Token counts are consistent only within a span, so the usage of `fallback` is taken as a group, and only if `node`
    reports no input tokens or the same number.
    """
    fields: SpanFields = {
        name: value for name, value in fallback.fields.items() if name not in _USAGE_FIELDS and name != "failed"
    }
    fields |= node.fields
    if not include_usage:
        return fields
    usage: SpanFields = {name: fallback.fields[name] for name in _USAGE_FIELDS if name in fallback.fields}
    input_tokens = to_token_count(node.fields.get("input_tokens"))
    if not input_tokens:
        return fields | usage
    return usage | fields if input_tokens == to_token_count(usage.get("input_tokens")) else fields


def _merge_duplicate(node: SpanNode, duplicate: SpanNode) -> None:
    node.fields = _merge_fields(node, duplicate, include_usage=True)
    node.paused |= duplicate.paused
    if duplicate.failed and not node.failed:
        node.fields |= {"failed": True, "error_message": duplicate.error_message}


def _is_same_tool_call(outer: SpanNode, inner: SpanNode) -> bool:
    outer_id = to_label(outer.fields.get("tool_call_id"))
    if outer_id and (inner_id := to_label(inner.fields.get("tool_call_id"))):
        return outer_id == inner_id
    is_phase = "tool_name" not in inner.fields and inner.span.name.startswith(f"{outer.span.name}.")
    return is_phase or get_tool_name(outer) == get_tool_name(inner)


def _merge_parallel_duplicates(
    nodes: list[SpanNode], build_match_keys: Callable[[SpanNode], list[Hashable]], id_field: FieldName
) -> list[SpanNode]:
    """Merge duplicates that are in separate branches of the tree.

    Two nodes are duplicates if they come from different instrumentation scopes, overlap in time, share a match key and
    do not have conflicting values of `id_field`.
    """
    if len({node.span.scope.name for node in nodes}) < 2:
        return nodes
    unique_nodes: list[SpanNode] = []
    merged_scopes: dict[SpanNode, set[str]] = {}
    candidates_by_key: dict[Hashable, deque[SpanNode]] = defaultdict(lambda: deque(maxlen=MAX_DUPLICATE_CANDIDATES))
    for node in nodes:
        match_keys = build_match_keys(node)
        scope = node.span.scope.name
        call_id = to_label(node.fields.get(id_field))
        matches = (
            candidate
            for key in match_keys
            for candidate in candidates_by_key[key]
            if scope not in merged_scopes[candidate]
            and (node.span.start_ns < candidate.span.end_ns or _is_reported_by_event(node, candidate))
            and (not call_id or to_label(candidate.fields.get(id_field)) in (None, call_id))
        )
        if original := next(matches, None):
            _merge_duplicate(original, node)
            merged_scopes[original].add(scope)
            continue
        unique_nodes.append(node)
        merged_scopes[node] = {scope}
        for key in match_keys:
            candidates_by_key[key].append(node)
    return unique_nodes


def _is_reported_by_event(node: SpanNode, candidate: SpanNode) -> bool:
    """An event is logged after its call has ended, and may not say how long the call took."""
    is_derived = is_derived_span(node.span) or is_derived_span(candidate.span)
    return is_derived and node.span.start_ns - candidate.span.end_ns < MAX_EVENT_DELAY_NS


def _build_model_match_keys(node: SpanNode) -> list[Hashable]:
    fields = node.fields
    token_counts = to_token_count(fields.get("input_tokens")), to_token_count(fields.get("output_tokens"))
    reply = tuple(
        (message.text, *(call.id or call.name for call in message.tool_calls)) for message in parse_reply(node)
    )
    keys = [
        to_label(fields.get("response_id")),
        token_counts if any(token_counts) else None,
        reply,
        "failed" if node.failed else None,
        ("model", to_label(fields.get("model"))) if _is_from_coding_agent(node) else None,
    ]
    return [key for key in keys if key]


def _build_tool_match_keys(node: SpanNode) -> list[Hashable]:
    signature = get_tool_name(node), to_text(parse_tool_arguments(node, None))
    call_id = to_label(node.fields.get("tool_call_id"))
    keys = [signature, call_id, ("tool", signature[0]) if _is_from_coding_agent(node) else None]
    return [key for key in keys if key]


def _is_from_coding_agent(node: SpanNode) -> bool:
    """Such a span may have nothing in common with the event for the same call but a name and a time."""
    return is_derived_span(node.span) or is_agent_scope(node.span.scope.name)
