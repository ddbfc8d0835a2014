"""Recognizes a message that a later prompt repeats, and the call that a tool result answers."""

from collections.abc import Hashable

from tracesieve.collector.assembly.pairing import MAX_CANDIDATE_CALLS, select_call
from tracesieve.collector.dialects.parsers.message_parts import ToolResult
from tracesieve.collector.dialects.parsers.values import to_text
from tracesieve.schemas.run import Message, ToolCall

# Each pair is a tool call as a later prompt repeats it and the stored original, whose id may differ. Last call first.
CallPairs = list[tuple[ToolCall, ToolCall]]


def pair_tool_calls(repeated: Message, original: Message) -> CallPairs:
    return list(zip(repeated.tool_calls, original.tool_calls, strict=False))[::-1]


def pop_matching_call(result: ToolResult, pending_calls: CallPairs) -> ToolCall | None:
    """Remove and return the pending call that `result` matches, by id if both have one and else by name.

    If several match and the result does not quote the arguments of one, the earliest is returned, and all of them are
    marked as `paired_by_order`.
    """
    matching_indexes = []
    last_index = len(pending_calls) - 1
    for index in range(last_index, max(last_index - MAX_CANDIDATE_CALLS, -1), -1):
        repeated_call = pending_calls[index][0]
        if result.tool_call_id and repeated_call.id:
            is_match = result.tool_call_id == repeated_call.id
        else:
            is_match = result.name in (None, repeated_call.name)
        if is_match:
            matching_indexes.append(index)
    if not matching_indexes:
        return None
    selected_index = None
    if len(matching_indexes) > 1:
        calls = [pending_calls[index][1] for index in matching_indexes]
        selected_index = select_call(calls, ToolCall(result.name or "", result=result.text))
        if selected_index is None:
            for call in calls:
                call.paired_by_order |= call.result is None
    return pending_calls.pop(matching_indexes[selected_index or 0])[1]


def build_message_keys(message: Message) -> list[Hashable]:
    """Return the keys under which a repetition of `message` is recognized.

    Tool calls have two keys, because frameworks may rewrite a call's id or its arguments, but rarely both.
    """
    calls = message.tool_calls
    if not calls:
        return [(message.role, message.tool_call_id, message.text.strip())]
    content_key = tuple((call.name, to_text(call.arguments)) for call in calls)
    return [tuple((call.name, call.id) for call in calls), content_key] if calls[0].id else [content_key]


def may_be_reformatted(message: Message, reply: Message) -> bool:
    """Return whether both are text-only replies.

    Frameworks trim or reformat reply text, so at the reply's position in the prompt this is enough to identify it.
    """
    return message.role == reply.role == "assistant" and not message.tool_calls and not reply.tool_calls


def is_same_message(message: Message, original: Message) -> bool:
    if message.role != original.role or len(message.tool_calls) != len(original.tool_calls):
        return False
    if not message.tool_calls:
        return message.text.strip() == original.text.strip() and message.tool_call_id == original.tool_call_id
    call, original_call = message.tool_calls[0], original.tool_calls[0]
    if call.name != original_call.name:
        return False
    if call.id and original_call.id:
        return call.id == original_call.id
    return call.arguments == original_call.arguments
