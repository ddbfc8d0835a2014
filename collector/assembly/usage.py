"""Derives the model calls of a run, with their token counts and cost."""

import re
from bisect import bisect_right

from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.dialects.dialect import SpanFields
from tracesieve.collector.dialects.parsers.usage import parse_response_fields
from tracesieve.collector.dialects.parsers.values import parse_json, to_label, to_number, to_token_count
from tracesieve.common.pricing import AudioTokens, calculate_cost
from tracesieve.schemas.run import ModelCall, Run

MAX_REPORTED_COST_USD = 1e9
_DETAIL_FIELDS = frozenset(
    (
        "total_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "reasoning_tokens",
        "audio_input_tokens",
        "audio_output_tokens",
    )
)
# With these providers, tokens that appear only in the total are cached input. With others, they are reasoning.
_CACHE_EXCLUDING_PATTERN = re.compile("anthropic|claude|bedrock|nova", re.IGNORECASE)


def add_usage(run: Run, model_nodes: list[SpanNode], tool_nodes: list[SpanNode], nodes: list[SpanNode]) -> None:
    """Set the model calls, token totals and cost of `run`.

    Args:
        run: The run to update.
        model_nodes: The deduplicated model calls.
        tool_nodes: The deduplicated tool spans.
        nodes: All nodes of the trace. Totals on agent spans repeat the tokens of their model calls, so they are used
            only if no model call reports tokens.
    """
    call_fields = [_read_call_fields(node) for node in model_nodes]
    _remove_running_totals(call_fields, model_nodes, tool_nodes)
    calls = run.model_calls = list(map(_build_model_call, model_nodes, call_fields))
    if all(call.input_tokens is None and call.output_tokens is None for call in calls):
        calls = [_build_model_call(node, node.fields) for node in _find_topmost_totals(nodes)] or calls
    input_counts = [call.input_tokens for call in calls if call.input_tokens is not None]
    output_counts = [call.output_tokens for call in calls if call.output_tokens is not None]
    costs = [call.cost for call in calls if call.cost is not None]
    run.input_tokens = sum(input_counts) if input_counts else None
    run.output_tokens = sum(output_counts) if output_counts else None
    run.cost = sum(costs) if costs and len(costs) == len(calls) else None


def _find_topmost_totals(nodes: list[SpanNode]) -> list[SpanNode]:
    """Return the agent and step nodes that report tokens and have no ancestor that does."""
    counted_nodes: set[SpanNode | None] = set()
    topmost_nodes = []
    for node in nodes:
        if node.parent in counted_nodes:
            counted_nodes.add(node)
        elif node.kind in ("agent", "step") and to_token_count(node.fields.get("input_tokens")):
            counted_nodes.add(node)
            topmost_nodes.append(node)
    return topmost_nodes


def _read_call_fields(node: SpanNode) -> SpanFields:
    """Return the fields of `node`, completed from the provider's raw response."""
    fields = node.fields
    if node.kind != "model" or "output" not in fields or not isinstance(response := parse_json(fields["output"]), dict):
        return fields
    response_fields = parse_response_fields(response)
    if "model" in fields and "model" not in response:  # Priced as requested, unless the provider says otherwise.
        del response_fields["response_model"]
    # An instrumentation may compute its total from counts that omit cached or reasoning tokens.
    total_tokens = max(to_token_count(source.get("total_tokens")) or 0 for source in (fields, response_fields))
    return response_fields | fields | {"total_tokens": total_tokens}


def _remove_running_totals(
    call_fields: list[SpanFields], model_nodes: list[SpanNode], tool_nodes: list[SpanNode]
) -> None:
    """Subtract from each call of a tool loop the counts of the previous call, if the sender included them."""
    tool_start_times = [node.span.start_ns for node in tool_nodes if node.fields.get("accumulates_usage")]
    if not tool_start_times:
        return
    previous_totals, previous_input_tokens, previous_tool_count = [0, 0], 0, 0
    for index, (fields, node) in enumerate(zip(call_fields, model_nodes, strict=True)):
        totals = [to_token_count(fields.get(name)) or 0 for name in ("input_tokens", "output_tokens")]
        input_tokens, output_tokens = totals[0] - previous_totals[0], totals[1] - previous_totals[1]
        tool_count = bisect_right(tool_start_times, node.span.start_ns)
        # A prompt only grows within a tool loop, so a smaller difference means that the counts are not totals.
        if tool_count > previous_tool_count and 0 < previous_input_tokens <= input_tokens and output_tokens > 0:
            call_fields[index] = fields | {
                "input_tokens": input_tokens,
                "output_tokens": output_tokens,
                "total_tokens": 0,
            }
        else:
            input_tokens = totals[0]
        previous_totals, previous_input_tokens, previous_tool_count = totals, input_tokens, tool_count


def _build_model_call(node: SpanNode, fields: SpanFields) -> ModelCall:
    span = node.span
    call = ModelCall(
        span_id=span.span_id,
        model=to_label(fields.get("response_model") or fields.get("model")),
        provider=to_label(fields["provider"]) if "provider" in fields else None,
        response_id=to_label(fields["response_id"]) if "response_id" in fields else None,
        finish_reason=to_label(fields["finish_reason"]) if "finish_reason" in fields else None,
        input_tokens=to_token_count(fields.get("input_tokens")),
        output_tokens=to_token_count(fields.get("output_tokens")),
        error=node.failed,
        start_ns=span.start_ns,
        end_ns=span.end_ns,
    )
    if fields.get("response_cached") in (True, "true"):  # Any counts are those of the call that filled the cache.
        call.cached, call.input_tokens, call.output_tokens, call.cost = True, 0, 0, 0.0
        return call
    audio_tokens = None
    if not _DETAIL_FIELDS.isdisjoint(fields):
        _add_token_details(call, fields)
        audio_tokens = _read_audio_tokens(call, fields)
    call.cost = calculate_cost(
        call.model,
        call.input_tokens,
        call.output_tokens,
        cache_read_tokens=call.cache_read_tokens,
        cache_write_tokens=call.cache_write_tokens,
        reasoning_tokens=call.reasoning_tokens,
        audio_tokens=audio_tokens,
        provider=call.provider,
        time_ns=call.start_ns,
    )
    if call.cost is None:
        reported_cost = to_number(fields.get("cost"))
        if reported_cost and 0 < reported_cost < MAX_REPORTED_COST_USD:
            call.cost = reported_cost
        elif call.error and not call.input_tokens:
            call.cost = 0.0  # A rejected request is not billed.
    return call


def _add_token_details(call: ModelCall, fields: SpanFields) -> None:
    """Set the cache and reasoning counts, and add them to the input and output counts if the sender excluded them.

    A subcount was excluded if the dialect says so, if it exceeds the count that should contain it, or if it explains
    the excess of the total over the two counts.
    """
    call.cache_read_tokens = to_token_count(fields.get("cache_read_tokens")) or 0
    call.cache_write_tokens = to_token_count(fields.get("cache_write_tokens")) or 0
    call.reasoning_tokens = reasoning_tokens = to_token_count(fields.get("reasoning_tokens")) or 0
    cached_tokens = call.cache_read_tokens + call.cache_write_tokens
    total_tokens = to_token_count(fields.get("total_tokens")) or 0
    excess_tokens = total_tokens - (call.input_tokens or 0) - (call.output_tokens or 0)
    if call.input_tokens is None:
        excess_tokens = 0
    elif (
        fields.get("input_excludes_cache")
        or cached_tokens > call.input_tokens
        or excess_tokens in (cached_tokens, cached_tokens + reasoning_tokens)
    ):
        call.input_tokens += cached_tokens
        excess_tokens -= cached_tokens
    if (
        call.input_tokens is not None
        and 0 < (tool_tokens := to_token_count(fields.get("hosted_tool_tokens")) or 0) <= excess_tokens
    ):
        call.input_tokens += tool_tokens
        excess_tokens -= tool_tokens
    if call.output_tokens is None:
        return
    if reasoning_tokens > call.output_tokens or 0 < reasoning_tokens <= excess_tokens:
        call.output_tokens += reasoning_tokens
    elif excess_tokens > 0 and not reasoning_tokens and call.input_tokens is not None:
        if _CACHE_EXCLUDING_PATTERN.search(f"{call.provider} {call.model}"):
            call.input_tokens += excess_tokens
        else:
            call.reasoning_tokens = excess_tokens
            call.output_tokens += excess_tokens


def _read_audio_tokens(call: ModelCall, fields: SpanFields) -> AudioTokens | None:
    """Return the audio counts, each limited to the count that contains it."""
    if "audio_input_tokens" not in fields and "audio_output_tokens" not in fields:
        return None
    input_tokens = min(to_token_count(fields.get("audio_input_tokens")) or 0, call.input_tokens or 0)
    output_tokens = min(to_token_count(fields.get("audio_output_tokens")) or 0, call.output_tokens or 0)
    # If the cached audio is not reported, it is at least the part of the cache that the text cannot fill.
    text_tokens = (call.input_tokens or 0) - input_tokens
    cached_tokens = max(
        to_token_count(fields.get("audio_cache_read_tokens")) or 0, call.cache_read_tokens - text_tokens
    )
    return AudioTokens(input_tokens, min(cached_tokens, input_tokens, call.cache_read_tokens), output_tokens)
