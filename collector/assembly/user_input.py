"""Selects the user's message among the messages that have the role `user`."""

import re
from collections import defaultdict

from tracesieve.collector.assembly.conversation import ConversationTurn
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.assembly.vocabulary import COMPACTION_PREFIXES, CONTEXT_ELEMENTS, OBSERVATION_PREFIXES
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import is_placeholder, parse_json, to_text

_PREFIX_LENGTH = 80
_ELEMENT_START_PATTERN = re.compile(rf"\s*<({'|'.join(CONTEXT_ELEMENTS)})[ >]")
_ATTACHMENT_PATTERN = re.compile(r"(?:\[\w+\]\s*)+")


def extract_user_text(text: str, follows_reply: bool) -> str:
    """Return `text` without the context that a framework prepended, or an empty string if a framework wrote it all.

    Args:
        text: The text of a message that has the role `user`.
        follows_reply: Whether a reply precedes the message, so that it can be an observation.
    """
    offset = 0
    while match := _ELEMENT_START_PATTERN.match(text, offset):
        end_tag = f"</{match[1]}>"
        if (end_offset := text.find(end_tag, match.end())) < 0:
            break
        offset = end_offset + len(end_tag)
    if offset:
        text = text[offset:].lstrip()
    prefix = text[:_PREFIX_LENGTH].lstrip().lower()
    is_generated = prefix.startswith(COMPACTION_PREFIXES) or (follows_reply and prefix.startswith(OBSERVATION_PREFIXES))
    return "" if is_generated else text


def select_input(main_turns: list[ConversationTurn], declared_input: str | None) -> str | None:
    """Prefer the declared input to a prompt derived from it, unless the user sent further messages during the run."""
    texts = _collect_user_texts(main_turns)
    user_turns = [turn for turn in texts if turn.message.span_id] or list(texts)
    follow_ups = [turn for turn in user_turns if turn.preceding_reply]
    if follow_ups and (declared_input is None or any(texts[turn] == declared_input for turn in user_turns)):
        return texts[follow_ups[-1]]
    if declared_input is not None or not user_turns:
        return declared_input
    # A standalone prompt may come from the application, for example to classify the question or to title the chat.
    # The first call that has tools is the most likely to contain the user's message.
    first_node = user_turns[0].node
    same_agent_nodes = (turn.node for turn in user_turns if turn.node.agent == first_node.agent)
    main_node = next((node for node in same_agent_nodes if "tools" in node.fields), first_node)
    return texts[[turn for turn in user_turns if turn.node is main_node][-1]]


def _collect_user_texts(turns: list[ConversationTurn]) -> dict[ConversationTurn, str]:
    texts = {}
    last_reply = None
    for turn in turns:
        message = turn.message
        if message.role == "assistant":
            last_reply = message
        elif message.role == "user" and (text := extract_user_text(message.text, last_reply is not None)):
            # A tool result cannot contain an image in some APIs, so frameworks send it in a user message.
            is_tool_attachment = last_reply and last_reply.tool_calls and _ATTACHMENT_PATTERN.fullmatch(text)
            if not is_tool_attachment:
                texts[turn] = text
    return texts


def group_user_messages(nodes: list[SpanNode], model_nodes: list[SpanNode]) -> dict[SpanNode | None, list[str]]:
    """Return the user input that is recorded separately from prompts, by the model call that follows it.

    Args:
        nodes: All nodes of the trace, in order of start time.
        model_nodes: The model calls of the conversation with the user. Input after the last one, which no model
            answered, has the key None.
    """
    texts_by_call: dict[SpanNode | None, list[str]] = defaultdict(list)
    remaining_calls = iter(model_nodes)
    call = next(remaining_calls, None)
    for node in nodes:
        if (node.kind == "other" or "user_message" in node.fields) and (text := _read_user_message(node)):
            while call and call.span.start_ns < node.span.start_ns:
                call = next(remaining_calls, None)
            if text not in texts_by_call[call][-1:]:  # LiveKit records it on both the user's and the agent's turn.
                texts_by_call[call].append(text)
    return texts_by_call


def _read_user_message(node: SpanNode) -> str:
    if node.span.attributes.get("gen_ai.operation.name") == "user_speech":
        messages = parse_messages(parse_json(node.input_content), "user")
        return "\n".join(message.text for message in messages if message.role == "user")
    text = to_text(node.fields.get("user_message"))
    return "" if is_placeholder(text) else text.strip()
