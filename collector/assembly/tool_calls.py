"""Joins the tool calls that a model requested with the spans that executed them."""

from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from tracesieve.collector.assembly.content import get_tool_name, parse_tool_arguments, parse_tool_result
from tracesieve.collector.assembly.conversation import ConversationTurn
from tracesieve.collector.assembly.pairing import MAX_CANDIDATE_CALLS, select_call
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.dialects.parsers.values import to_label, to_text
from tracesieve.schemas.run import Message, ToolCall, ToolDefinition

_ToolRequest = tuple[ConversationTurn, ToolCall]
_JoinMode = Literal["id", "name_and_arguments", "name"]
_JOIN_MODES: tuple[_JoinMode, ...] = ("id", "name_and_arguments", "name")  # Most specific first.


@dataclass(slots=True)
class _RequestQueue:
    """The unmatched requests that share a join key, split at the start time of the current tool span."""

    later: deque[_ToolRequest] = field(default_factory=deque)
    earlier: list[_ToolRequest] = field(default_factory=list)

    def advance_to(self, start_ns: int) -> None:
        """Move the requests up to `start_ns` to `earlier`, or else the next one. The most likely match is last."""
        while self.later and self.later[0][0].node.span.start_ns <= start_ns:
            turn = self.later[0][0]
            turn_requests = []
            while self.later and self.later[0][0] is turn:
                turn_requests.append(self.later.popleft())
            self.earlier += reversed(turn_requests)
        if self.later and not self.earlier:
            self.earlier.append(self.later.popleft())

    def pop_request(self, node: SpanNode, tools: dict[str, ToolDefinition]) -> tuple[_ToolRequest, list[ToolCall]]:
        """Remove and return the request that `node` executed, with all candidates if the choice is a guess."""
        if len(self.earlier) == 1:
            return self.earlier.pop(), []
        recent_requests = self.earlier[: -MAX_CANDIDATE_CALLS - 1 : -1]
        latest_turn = recent_requests[0][0]
        # A call of an earlier turn that already has a result was not made in parallel with the latest turn's.
        offsets = [
            offset for offset, (turn, call) in enumerate(recent_requests) if turn is latest_turn or call.result is None
        ]
        calls = [recent_requests[offset][1] for offset in offsets]
        name = get_tool_name(node)
        execution = ToolCall(name, parse_tool_arguments(node, tools.get(name)), parse_tool_result(node)[0])
        execution.error_message = node.error_message if node.failed else ""
        index = select_call(calls, execution)
        return self.earlier.pop(-1 - offsets[index or 0]), calls if index is None else []


def join_tool_spans(
    turns: list[ConversationTurn], tool_nodes: list[SpanNode], tools: dict[str, ToolDefinition]
) -> list[ConversationTurn]:
    """Copy the timing and result of each tool span to the call that requested it.

    Args:
        turns: The conversation. Its tool calls are updated in place.
        tool_nodes: The deduplicated tool spans.
        tools: The available tools by name, which supply the names of positional arguments.

    Returns:
        The turns, plus a new turn for each tool span that matches no request.
    """
    requests = _collect_requests(turns)
    guessed_call_ids: set[int] = set()
    for mode in _JOIN_MODES:
        if not (tool_nodes and requests):
            break
        queues: dict[Hashable, _RequestQueue] = defaultdict(_RequestQueue)
        for turn, call in requests:
            # An inherited call that has a result is joined only by id: a similar call in this run is a new call.
            if mode == "id" or turn.message.span_id or call.result is None:
                queues[_build_call_key(call, mode)].later.append((turn, call))
        unmatched_nodes = []
        for node in tool_nodes:
            key = _build_node_key(node, mode, tools)
            if queue := queues.get(key) if key is not None else None:
                queue.advance_to(node.span.start_ns)
            if not queue or not queue.earlier:
                unmatched_nodes.append(node)
                continue
            (turn, call), candidates = queue.pop_request(node, tools)
            if candidates:
                guessed_call_ids.update(map(id, candidates))
            _record_execution(node, turn, call, tools, is_guess=id(call) in guessed_call_ids)
        tool_nodes = unmatched_nodes
        requests = [(turn, call) for turn, call in requests if call.span_id is None]
    if not tool_nodes:
        return turns
    new_turns = [_build_unrequested_turn(node, tools) for node in tool_nodes]
    containers = {node.container for node in tool_nodes}
    return sorted(turns + new_turns, key=lambda turn: _get_turn_time_ns(turn, containers))


def _get_turn_time_ns(turn: ConversationTurn, tool_containers: set[SpanNode | None]) -> int:
    """Return the time by which a turn is ordered. A model span that contains a whole tool loop replies at its end."""
    message, node = turn.message, turn.node
    if not message.span_id:
        return -1
    is_final_reply = message.role == "assistant" and node.kind == "model" and not message.tool_calls
    return node.span.end_ns if is_final_reply and node in tool_containers else node.span.start_ns


def _build_call_key(call: ToolCall, mode: _JoinMode) -> Hashable:
    if mode == "id":
        return call.id
    if mode == "name":
        return call.name
    return call.name, to_text(sorted(call.arguments.items()))


def _build_node_key(node: SpanNode, mode: _JoinMode, tools: dict[str, ToolDefinition]) -> Hashable:
    if mode == "id":
        return to_label(node.fields.get("tool_call_id"))
    name = get_tool_name(node)
    if mode == "name":
        return name
    return name, to_text(sorted(parse_tool_arguments(node, tools.get(name)).items()))


def _collect_requests(turns: list[ConversationTurn]) -> list[_ToolRequest]:
    """Return the calls that this run may have resumed, followed by those that it requested.

    An inherited call can be resumed only if no new user message follows it.
    """
    requests: list[_ToolRequest] = []
    resumable_requests: list[_ToolRequest] = []
    for turn in turns:
        message = turn.message
        is_inherited = message.span_id is None
        if message.role == "user" and not turn.preceding_reply and (is_inherited or not requests):
            resumable_requests = []
        for call in message.tool_calls:
            (resumable_requests if is_inherited else requests).append((turn, call))
    return resumable_requests + requests


def _build_unrequested_turn(node: SpanNode, tools: dict[str, ToolDefinition]) -> ConversationTurn:
    call = ToolCall(get_tool_name(node), id=to_label(node.fields.get("tool_call_id")))
    turn = ConversationTurn(Message("assistant", tool_calls=[call]), node)
    _record_execution(node, turn, call, tools)
    return turn


def _record_execution(
    node: SpanNode, turn: ConversationTurn, call: ToolCall, tools: dict[str, ToolDefinition], is_guess: bool = False
) -> None:
    span, message = node.span, turn.message
    call.span_id, call.start_ns, call.end_ns = span.span_id, span.start_ns, span.end_ns
    call.arguments = call.arguments or parse_tool_arguments(node, tools.get(call.name))
    result, reports_failure = parse_tool_result(node)
    if node.paused:
        call.pending, call.error = call.result is None, bool(call.error)
    elif is_guess and call.result is not None and not call.paired_by_order:
        call.paired_by_order = node.failed  # The result from the prompt was paired by id, so only an error is a guess.
        call.error = bool(node.failed or call.error)
    else:
        if result is not None:
            # An error flag from the prompt belongs to the result that is replaced here.
            call.error = call.error and not call.paired_by_order
            call.result, call.paired_by_order = result, is_guess
        call.paired_by_order |= is_guess and node.failed
        call.error = bool(node.failed or reports_failure or call.error)
    if node.failed:
        call.error_message = node.error_message
    if message.span_id is None:
        message.span_id, message.agent, message.delegated = span.span_id, node.agent, node.delegation_depth > 0
