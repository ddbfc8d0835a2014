"""Reconstructs one conversation from a series of model calls whose prompts repeat the earlier messages.

A message is *inherited* if it belongs to an earlier run and appears in this trace only as prompt history. An inherited
message has no span id.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from tracesieve.collector.assembly.content import parse_appended_messages, parse_prompt, parse_reply
from tracesieve.collector.assembly.message_matching import (
    CallPairs,
    build_message_keys,
    is_same_message,
    may_be_reformatted,
    pair_tool_calls,
    pop_matching_call,
)
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.dialects.parsers.message_parts import ToolResult
from tracesieve.collector.dialects.parsers.messages import parse_system_instructions
from tracesieve.collector.dialects.parsers.values import parse_json, to_text
from tracesieve.schemas.run import Message, ToolCall

# A result that has no span and no error flag has an unknown status if its prefix matches this pattern.
_ERROR_TEXT_PATTERN = re.compile(r"[Ee]rror|ERROR|[Ee]xception|[Ff]ail|Traceback")
_ERROR_PREFIX_LENGTH = 60
MAX_RECENT_TURNS = 64


@dataclass(slots=True, eq=False)
class ConversationTurn:
    """One message of the conversation.

    Attributes:
        node: The call that produced the message, or whose prompt first contained it.
        preceding_reply: The reply of this run that the message follows, if any.
    """

    message: Message
    node: SpanNode
    preceding_reply: Message | None = None


@dataclass(slots=True)
class _AgentState:
    """The prompt and reply of an agent's most recent model call."""

    node: SpanNode | None = None
    raw_prompt: Any = None
    prompt_message_count: int = 0
    last_prompt_message: Message | None = None
    reply: list[Message] = field(default_factory=list)
    raw_instructions: Any = None


class ConversationBuilder:
    """Accumulates the distinct messages of a run in `turns`.

    A tool result is stored on its call instead of as a turn, so it appears once however many spans report it.
    """

    def __init__(self) -> None:
        self.turns: list[ConversationTurn] = []
        self._agent_states: dict[Hashable, _AgentState] = defaultdict(_AgentState)
        self._calls_by_id: dict[str | None, ToolCall] = {}
        self._messages_by_key: dict[Hashable, list[Message]] = defaultdict(list)
        self._indexed_turn_count = 0

    def add_model_call(self, node: SpanNode, user_messages: list[str] | None = None) -> None:
        """Add the new prompt messages and the reply of a model call. Calls must be added in order of start time.

        Args:
            node: The model call.
            user_messages: What the user said since the previous call, if that is recorded separately from the prompt.
        """
        state = self._agent_states[node.agent, node.delegation_depth]
        instructions = node.fields.get("system")
        if instructions != state.raw_instructions:
            state.raw_instructions = instructions
            if to_text(instructions)[:1] in "[{":
                instructions = parse_json(instructions)
            self.add_history(node, parse_system_instructions(instructions))
        raw_prompt, turn_count = node.input_content, len(self.turns)
        if not self._try_add_continuation(node, state, raw_prompt):
            messages, is_truncated = parse_prompt(node)
            if is_truncated and state.raw_prompt is not None:
                del messages[-1:]
            self._add_prompt(node, state, messages)
            state.prompt_message_count = len(messages)
            state.last_prompt_message = messages[-1] if messages else None
        if user_messages:
            self._add_user_messages(node, user_messages, self.turns[turn_count:])
        state.node, state.raw_prompt = node, raw_prompt
        state.reply = parse_reply(node)
        self._add_new_messages(node, state.reply, None)

    def add_history(self, node: SpanNode, messages: list[Message]) -> None:
        """Add those of `messages` that are not in the conversation yet, attributed to `node`.

        Replies that this run did not produce are inherited, and so are the messages before them.
        """
        originals = self._find_originals(messages)
        inherited_count = _count_inherited_messages(messages, originals)
        last_reply: Message | None = None
        pending_calls: CallPairs = []
        for index, (message, original) in enumerate(zip(messages, originals, strict=True)):
            if isinstance(message, ToolResult):
                if self._attach_result(message, pending_calls):
                    continue
            elif message.role == "assistant":
                last_reply = original or message
                pending_calls = pair_tool_calls(message, last_reply)
            if not original:
                follows_reply = last_reply and last_reply.span_id and last_reply is not message
                is_inherited = index < inherited_count and message.role != "system"
                self._append_turn(node, message, last_reply if follows_reply else None, is_inherited)

    def _add_user_messages(self, node: SpanNode, texts: list[str], new_turns: list[ConversationTurn]) -> None:
        """Add `texts`, unless the prompt of `node`, which added `new_turns`, has the user's message already."""
        if any(turn.message.role == "user" and turn.message.span_id for turn in new_turns):
            return
        recent_messages = [turn.message for turn in self.turns[-MAX_RECENT_TURNS:]]
        if node.input_content:
            last_text = next((message.text for message in reversed(recent_messages) if message.role == "user"), "")
            texts = [text for text in texts if text not in last_text]
        reply = next((message for message in reversed(recent_messages) if message.role == "assistant"), None)
        preceding_reply = reply if reply and reply.span_id else None
        self._add_new_messages(node, [Message("user", text) for text in texts], preceding_reply)

    def _try_add_continuation(self, node: SpanNode, state: _AgentState, raw_prompt: Any) -> bool:
        """Handle the common case cheaply: the prompt is the previous prompt, its reply and some new messages.

        Returns:
            False if the prompt has another form, in which case nothing was added.
        """
        if len(state.reply) != 1 or node.span.dropped_attributes:
            return False
        appended_messages = parse_appended_messages(raw_prompt, state.raw_prompt)
        if not appended_messages:
            return False
        repeated_reply, reply = appended_messages[0], state.reply[0]
        if not (is_same_message(repeated_reply, reply) or may_be_reformatted(repeated_reply, reply)):
            return False
        self._add_new_messages(node, appended_messages[1:], reply, repeated_reply)
        state.prompt_message_count += len(appended_messages)
        state.last_prompt_message = appended_messages[-1]
        return True

    def _add_prompt(self, node: SpanNode, state: _AgentState, messages: list[Message]) -> None:
        """Add a full prompt. Messages after the agent's last reply are new, even if their text occurred earlier."""
        reply = state.reply[-1] if state.reply else None
        if reply and reply.role == "assistant" and state.last_prompt_message:
            for index in range(len(messages) - 1, 0, -1):
                candidate = messages[index]
                is_reply = is_same_message(candidate, reply) or (
                    index == state.prompt_message_count and may_be_reformatted(candidate, reply)
                )
                if is_reply and is_same_message(messages[index - 1], state.last_prompt_message):
                    self.add_history(node, [message for message in messages[:index] if message.role == "system"])
                    self._add_new_messages(node, messages[index + 1 :], reply, candidate)
                    return
        if not self._try_add_unrecorded_reply(node, state, messages):
            self.add_history(node, messages)

    def _try_add_unrecorded_reply(self, node: SpanNode, state: _AgentState, messages: list[Message]) -> bool:
        """Add a reply that the previous call's span omits, entirely or only its tool calls, from the next prompt.

        Returns:
            False if `messages` does not continue the previous prompt with such a reply. Then nothing was added.
        """
        index, previous_node, last_message = state.prompt_message_count, state.node, state.last_prompt_message
        if not (previous_node and last_message and index < len(messages)) or previous_node.failed:
            return False
        reply = messages[index]
        if reply.role != "assistant" or not is_same_message(messages[index - 1], last_message):
            return False
        if not state.reply:
            self._add_new_messages(previous_node, [reply], None)
            self._add_new_messages(node, messages[index + 1 :], reply, reply)
            return True
        if state.reply[-1].tool_calls or not reply.tool_calls:
            return False
        state.reply[-1].tool_calls = reply.tool_calls
        self._add_new_messages(node, messages[index + 1 :], state.reply[-1], reply)
        return True

    def _add_new_messages(
        self,
        node: SpanNode,
        messages: list[Message],
        preceding_reply: Message | None,
        repeated_reply: Message | None = None,
    ) -> None:
        """Add `messages` without deduplication. `repeated_reply` is the prompt's copy of `preceding_reply`."""
        pending_calls: CallPairs = []
        if repeated_reply and preceding_reply and repeated_reply.tool_calls:
            pending_calls = pair_tool_calls(repeated_reply, preceding_reply)
        for message in messages:
            if isinstance(message, ToolResult) and self._attach_result(message, pending_calls):
                continue
            self._append_turn(node, message, preceding_reply, is_inherited=False)
            if message.tool_calls:
                pending_calls = pair_tool_calls(message, message)

    def _append_turn(
        self, node: SpanNode, message: Message, preceding_reply: Message | None, is_inherited: bool
    ) -> None:
        if isinstance(message, ToolResult):
            message = Message("tool", message.text, tool_call_id=message.tool_call_id)
        if not is_inherited:
            message.span_id, message.agent, message.delegated = node.span.span_id, node.agent, node.delegation_depth > 0
        for call in message.tool_calls:
            self._calls_by_id[call.id] = call
        self.turns.append(ConversationTurn(message, node, preceding_reply))

    def _attach_result(self, result: ToolResult, pending_calls: CallPairs) -> bool:
        """Store `result` on the call that it answers, and return whether there is such a call."""
        call = pop_matching_call(result, pending_calls)
        if call is None and result.tool_call_id:
            call = self._calls_by_id.get(result.tool_call_id)
        if call is None:
            return False
        if call.result is None:
            call.result, call.error = result.text, result.failed
            if call.error is None and not _ERROR_TEXT_PATTERN.search(result.text, 0, _ERROR_PREFIX_LENGTH):
                call.error = False
        return True

    def _find_originals(self, messages: list[Message]) -> list[Message | None]:
        """Return, for each message, the stored message that it repeats, or None.

        Identical messages are matched in order: the second "yes" in a prompt repeats the second stored "yes".
        """
        if not messages:
            return []
        for turn in self.turns[self._indexed_turn_count :]:
            for key in build_message_keys(turn.message):
                self._messages_by_key[key].append(turn.message)
        self._indexed_turn_count = len(self.turns)
        if not self._messages_by_key:
            return [None] * len(messages)
        occurrence_counts: Counter[Hashable] = Counter()
        originals: list[Message | None] = []
        for message in messages:
            original = None
            for key in build_message_keys(message):
                candidates = self._messages_by_key.get(key, ())
                if original is None and occurrence_counts[key] < len(candidates):
                    original = candidates[occurrence_counts[key]]
                occurrence_counts[key] += 1
            originals.append(original)
        return originals


def _count_inherited_messages(messages: list[Message], originals: list[Message | None]) -> int:
    """Return the length of the inherited prefix of a prompt.

    The prefix extends to the last assistant or tool message. It ends earlier, at a reply or at the last user message,
    if that message is known to belong to this run.
    """
    last_user_index = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
    reply_indexes = (index for index, message in enumerate(messages) if message.role in ("assistant", "tool"))
    prefix_length = max(reply_indexes, default=-1) + 1
    for index, original in enumerate(originals[:prefix_length]):
        if original and original.span_id and (original.role == "assistant" or index == last_user_index):
            return index
    return prefix_length
