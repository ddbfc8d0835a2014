"""Functions that select messages and calls from a run."""

from collections.abc import Iterable
from typing import Any

import msgspec

from tracesieve.common.json_encoding import encode_json
from tracesieve.common.matching import matches_glob
from tracesieve.schemas.run import Message, Run, ToolCall
from tracesieve.scorers.result import format_name_list
from tracesieve.scorers.run_cache import cache_per_run

NO_CONTENT_REASON = "The trace holds no conversation."

_SIGNATURE_ENCODER = msgspec.json.Encoder(order="sorted", enc_hook=str)


@cache_per_run
def get_user_messages(run: Run) -> list[tuple[int, str]]:
    """Return the index and text of each end-user message. A sub-agent's `user` is another agent, and is excluded."""
    return [
        (index, message.text)
        for index, message in enumerate(run.messages)
        if message.role == "user" and not message.delegated
    ]


@cache_per_run
def get_replies(run: Run) -> list[Message]:
    """Return the assistant messages that this run produced, excluding the history from earlier turns."""
    assistant_messages = [
        (index, message)
        for index, message in enumerate(run.messages)
        if message.role == "assistant" and message.text and not message.delegated
    ]
    if any(message.span_id for message in run.messages):
        replies = [message for _, message in assistant_messages if message.span_id]
    else:
        # Without span ids, assume that the run starts at the last user message or the first call, whichever is earlier.
        last_user_index = max((index for index, _ in get_user_messages(run)), default=0)
        call_indexes = [call.message_index for call in run.tool_calls if call.message_index is not None]
        start_index = min([last_user_index, *call_indexes])
        replies = [message for index, message in assistant_messages if index >= start_index]
    if run.output and not (replies and replies[-1].text == run.output):
        replies.append(Message("assistant", run.output))
    return replies


def get_final_reply_span_ids(run: Run) -> list[str]:
    """Return a list with the span id of the last reply, or an empty list if it has none."""
    return [reply.span_id for reply in get_replies(run)[-1:] if reply.span_id]


def has_content(run: Run) -> bool:
    """Return False if the instrumentation did not capture message content."""
    return bool(run.input or run.output or any(message.text for message in run.messages))


def has_reply_content(run: Run) -> bool:
    """Return False if the instrumentation did not capture the model's replies."""
    return has_content(run) and "output" not in run.content_gaps


def has_call_content(call: ToolCall) -> bool:
    """Return False if the instrumentation did not capture the call's content, so that its arguments are unknown."""
    return bool(call.arguments) or call.result is not None


def format_tool_names(run: Run, call_indexes: Iterable[int]) -> str:
    """Format the names of the tools at `call_indexes` in `run.tool_calls` for a score's reason."""
    return format_name_list(run.tool_calls[index].name for index in call_indexes)


def is_ignored(call: ToolCall, ignore: list[str] | None) -> bool:
    """Return whether the tool of `call` matches one of the glob patterns in a check's `ignore` option."""
    return ignore is not None and matches_glob(call.name, ignore)


def is_checkable(call: ToolCall, ignore: list[str] | None) -> bool:
    """Return whether `call` has known arguments, is not waiting for approval, and is not in a check's `ignore`."""
    return has_call_content(call) and not call.pending and not is_ignored(call, ignore)


def encode_signature(tool_name: str, arguments: dict[str, Any]) -> bytes:
    """Encode a call so that two calls are equal if they differ only in the order of their `arguments`."""
    return encode_json((tool_name, arguments), _SIGNATURE_ENCODER)
