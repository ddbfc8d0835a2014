"""Splits a run into turns, and gives each call its effect and outcome."""

from bisect import bisect_right
from dataclasses import dataclass, field

from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.schemas.run import Message, Run, ToolCall
from tracesieve.scorers.effects import Effect, classify_call
from tracesieve.scorers.heuristics.call_outcomes import has_failed
from tracesieve.scorers.heuristics.language import is_readable
from tracesieve.scorers.run_accessors import get_replies, get_user_messages
from tracesieve.scorers.run_cache import cache_per_run


@dataclass(slots=True)
class Turn:
    """A user message and what followed it.

    Attributes:
        start_index: The index of the user message in `Run.messages`, or -1 for what precedes the first one.
        reply: The assistant message that ended the turn, or None if it ended otherwise.
        reply_index: The index of `reply`, or the number of messages if only `Run.output` holds it.
        is_history: Whether `reply` was inherited from an earlier run.
        call_indexes: The turn's calls in `Run.tool_calls`.
    """

    start_index: int
    request: str
    reply: Message | None = None
    reply_index: int = 0
    is_history: bool = False
    call_indexes: list[int] = field(default_factory=list)


@cache_per_run
def split_turns(run: Run) -> list[Turn]:
    """Return the turns of `run`, history included. The first has no request, unless it is the only one."""
    turns = [Turn(-1, ""), *(Turn(index, text) for index, text in get_user_messages(run))]
    if len(turns) == 1:
        turns[0].request = run.input or ""
    start_indexes = [turn.start_index for turn in turns]
    for index, call in enumerate(run.tool_calls):
        turns[bisect_right(start_indexes, get_call_position(run, call)) - 1].call_indexes.append(index)
    replies = get_replies(run)
    own_reply_ids = set(map(id, replies))
    for turn, end_index in zip(turns, [*start_indexes[1:], len(run.messages)], strict=True):
        for index in range(end_index - 1, turn.start_index, -1):
            message = run.messages[index]
            if message.role == "assistant" and not message.delegated:
                if message.text and not message.tool_calls:
                    turn.reply, turn.reply_index, turn.is_history = message, index, id(message) not in own_reply_ids
                break
    if run.output and (turns[-1].reply is None or turns[-1].is_history or turns[-1].reply.text != run.output):
        turns[-1].reply, turns[-1].reply_index, turns[-1].is_history = replies[-1], len(run.messages), False
    return turns


def get_call_position(run: Run, call: ToolCall) -> int:
    """Return the index of the message that made `call`, or the number of messages if that is unknown."""
    return len(run.messages) if call.message_index is None else call.message_index


@cache_per_run
def get_history_calls(run: Run) -> list[ToolCall]:
    """Return the calls that earlier runs made, as far as the inherited messages show them."""
    own_positions = {call.message_index for call in run.tool_calls}
    messages = (message for index, message in enumerate(run.messages) if index not in own_positions)
    return [call for message in messages for call in message.tool_calls]


@cache_per_run
def get_call_effects(run: Run, tools: ToolsConfig) -> list[Effect]:
    """Return the effect of each of `run.tool_calls`, given the `tools` config section."""
    annotations = {tool.name: tool.annotations for tool in run.tools if tool.annotations}
    return [
        classify_call(call.name, call.arguments, tools, annotations=annotations.get(call.name))
        for call in run.tool_calls
    ]


@cache_per_run
def get_call_failures(run: Run) -> list[bool]:
    """Return whether each of `run.tool_calls` failed."""
    return [has_failed(call) for call in run.tool_calls]


@cache_per_run
def is_run_readable(run: Run) -> bool:
    """Return whether the first request and the last reply are in a language that the checks can read."""
    turns = split_turns(run)
    reply_text = next((turn.reply.text for turn in reversed(turns) if turn.reply), "")
    return is_readable(next((turn.request for turn in turns if turn.request), ""), reply_text)


def get_instructions(run: Run) -> str:
    """Return the text of the system messages."""
    return "\n".join(message.text for message in run.messages if message.role == "system")
