"""Converts conversation turns to the messages and tool calls of a run, and selects its input and output."""

import re
from itertools import takewhile

from tracesieve.collector.assembly.conversation import ConversationTurn
from tracesieve.collector.assembly.span_tree import SpanNode
from tracesieve.collector.assembly.user_input import extract_user_text, select_input
from tracesieve.collector.dialects.parsers.agent_io import format_raw_value, parse_agent_messages
from tracesieve.collector.dialects.parsers.tools import is_answer_tool
from tracesieve.collector.dialects.parsers.values import to_text
from tracesieve.schemas.run import Message, Role, Run, ToolCall

MIN_QUOTED_RESULT_LENGTH = 10
_REACT_PREAMBLE_PATTERN = re.compile(r"\AThought:.*?\n(?:Final )?Answer:\s*", re.DOTALL)


def add_transcript(run: Run, turns: list[ConversationTurn], enclosing_nodes: list[SpanNode]) -> None:
    """Set the input, output, messages and tool calls of `run`.

    Args:
        run: The run to update.
        turns: The conversation, already joined with its tool spans.
        enclosing_nodes: The agents and workflows that contain the conversation, topmost first. The input and output
            that they record are called the declared input and output.
    """
    turns = _remove_observations(turns)
    for turn in turns:
        if turn.message.tool_calls:
            _convert_answer_call(turn.message)
    turns = _move_history_first(turns)
    main_depth = min((turn.node.delegation_depth for turn in turns if turn.node.kind != "tool"), default=0)
    main_turns = [turn for turn in turns if turn.node.delegation_depth <= main_depth and turn.message.role != "system"]

    declared_input = _find_declared_text(enclosing_nodes, "user")
    run.input = select_input(main_turns, declared_input)
    run.output = _select_output(main_turns, _find_declared_text(enclosing_nodes, "assistant"))
    for node in enclosing_nodes:
        if run.input is None:
            run.input = format_raw_value(node.fields.get("input"))
        if run.output is None and not main_turns:
            run.output = format_raw_value(node.fields.get("output"))

    if declared_input and all(turn.message.role != "user" for turn in main_turns):
        _insert_input_turn(turns, declared_input, enclosing_nodes[0])
    for turn in turns:
        _append_turn(run, turn)
    if run.output is not None and enclosing_nodes and not _is_in_final_turns(run.output, main_turns):
        top_node = enclosing_nodes[0]
        run.messages.append(Message("assistant", run.output, span_id=top_node.span.span_id, agent=top_node.agent))


def _move_history_first(turns: list[ConversationTurn]) -> list[ConversationTurn]:
    """Order inherited turns before the run's own. Leading system messages become part of that history."""
    if not any(turn.message.span_id is None for turn in turns):
        return turns
    for turn in takewhile(lambda turn: turn.message.role == "system", turns):
        turn.message.span_id = None
    return sorted(turns, key=lambda turn: turn.message.span_id is not None)


def _insert_input_turn(turns: list[ConversationTurn], text: str, node: SpanNode) -> None:
    """Insert a user message after the leading system messages and inherited history."""
    message = Message("user", text, span_id=node.span.span_id, agent=node.agent)
    leading_turns = list(takewhile(lambda turn: turn.message.role == "system" or not turn.message.span_id, turns))
    turns.insert(len(leading_turns), ConversationTurn(message, node))


def _append_turn(run: Run, turn: ConversationTurn) -> None:
    """Append the turn's message to `run`, followed by a `tool` message for each call that has a result or an error."""
    message = turn.message
    message_index = len(run.messages)
    run.messages.append(message)
    for call in message.tool_calls:
        call.message_index, call.agent, call.delegated = message_index, message.agent, message.delegated
        if message.span_id:
            run.tool_calls.append(call)
            if call.span_id is None:
                call.span_id = message.span_id
                call.start_ns = call.end_ns = turn.node.span.end_ns
        if call.error and not call.error_message:
            call.error_message = call.result or ""
        if call.result is not None or call.error:
            result_message = Message(
                "tool",
                call.error_message if call.result is None else call.result,
                tool_call_id=call.id,
                span_id=call.span_id if message.span_id else None,
                agent=message.agent,
                delegated=message.delegated,
            )
            run.messages.append(result_message)


def _remove_observations(turns: list[ConversationTurn]) -> list[ConversationTurn]:
    """Remove messages that only repeat a tool result.

    An agent that calls tools through plain text returns each result to the model as a user message.
    """
    retained_turns: list[ConversationTurn] = []
    for turn in turns:
        message = turn.message
        previous_turn = retained_turns[-1] if retained_turns else None
        if previous_turn and previous_turn.message.tool_calls and (turn.preceding_reply or message.role == "tool"):
            call = previous_turn.message.tool_calls[-1]
            if message.role == "tool" and message.tool_call_id is None:
                continue
            if message.role == "user" and previous_turn.node.kind == "tool" and _is_observation(message.text, call):
                continue
        retained_turns.append(turn)
    return retained_turns


def _is_observation(text: str, call: ToolCall) -> bool:
    result = call.result or call.error_message
    return text.lstrip().startswith("Observation") or (len(result) >= MIN_QUOTED_RESULT_LENGTH and result in text)


def _convert_answer_call(message: Message) -> None:
    """Replace the first successful call to a final-answer tool with message text."""
    for call in message.tool_calls:
        if is_answer_tool(call.name) and not call.error:
            values = list(call.arguments.values())
            if not values:
                message.text = call.result or message.text
            elif len(values) == 1 and (call.name == "final_answer" or "response" in call.arguments):
                message.text = to_text(values[0])
            else:
                message.text = to_text(call.arguments)
            message.tool_calls = [other_call for other_call in message.tool_calls if other_call is not call]
            return


def _find_declared_text(enclosing_nodes: list[SpanNode], role: Role) -> str | None:
    """Return the topmost declared input if `role` is `user`, and otherwise the topmost declared output."""
    for node in enclosing_nodes:
        content = node.input_content if role == "user" else node.output_content
        if content is None:
            continue
        messages = parse_agent_messages(content, role)
        for message in reversed(messages if role == "user" else messages[-1:]):
            if message.role != role or message.tool_calls:
                continue
            if text := extract_user_text(message.text, message is not messages[0]) if role == "user" else message.text:
                return text
    return None


def _select_output(main_turns: list[ConversationTurn], declared_output: str | None) -> str | None:
    """Prefer the declared output, unless it is missing or only repeats the model's final reply."""
    last_message = main_turns[-1].message if main_turns else None
    if not last_message or last_message.role != "assistant" or not last_message.span_id or last_message.tool_calls:
        return declared_output
    reply = last_message.text
    if reply and (declared_output is None or declared_output.strip() in (reply.strip(), f"assistant: {reply.strip()}")):
        return _REACT_PREAMBLE_PATTERN.sub("", reply, count=1)
    return declared_output


def _is_in_final_turns(output: str, main_turns: list[ConversationTurn]) -> bool:
    return any(turn.message.role == "assistant" and output.strip() in turn.message.text for turn in main_turns[-3:])
