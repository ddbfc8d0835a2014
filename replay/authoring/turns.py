"""Splits a recorded run into turns. A turn is one user message with the agent's calls and answers to it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from tracesieve.common.errors import UserError
from tracesieve.common.json_values import parse_json_container
from tracesieve.replay.matching.terms import extract_terms
from tracesieve.replay.user.questions import find_question
from tracesieve.schemas.run import Message, Run, ToolCall
from tracesieve.schemas.score import Score
from tracesieve.scorers.heuristics.confirmation import is_affirmative

CONFIRMATION_REQUEST_PATTERN = re.compile(
    r"\bconfirm\b|\bproceed\b|\bgo ahead\b|\b(shall|should) I\b|\byes ?/ ?no\b|よろしい(です|でしょう)か", re.IGNORECASE
)
# Only the end of an assistant message is searched for a confirmation request.
CONFIRMATION_SEARCH_CHARACTERS = 300
MAX_SESSION_FACTS = 20
MIN_GOAL_TERMS = 2


@dataclass(slots=True)
class RecordedTurn:
    """One turn of a recorded run. `message_index` is the index of its user message."""

    message_index: int
    user_text: str
    calls: list[ToolCall] = field(default_factory=list)
    assistant_texts: list[str] = field(default_factory=list)


class RecordedConversation:
    """A run, split into turns. Turn indexes start at 0.

    Attributes:
        calls: The tool calls of the inherited history, followed by those of the run.

    Raises:
        UserError: The run has neither a user message nor an input.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.messages = _get_messages(run)
        self.calls = [*_iter_inherited_calls(run), *run.tool_calls]
        self.turns = [
            RecordedTurn(index, message.text)
            for index, message in enumerate(self.messages)
            if _is_from_end_user(message)
        ]
        self._turn_start_indexes = [turn.message_index for turn in self.turns]
        for call in self.calls:
            self.turns[self._get_turn_index(call.message_index)].calls.append(call)
        for index, message in enumerate(self.messages):
            is_answer = message.role == "assistant" and message.text and not message.delegated
            if is_answer and index > self._turn_start_indexes[0]:
                self.turns[self._get_turn_index(index)].assistant_texts.append(message.text)

    def find_failing_turn(self, violations: Iterable[Score], has_omission: bool) -> int:
        """Return the index of the earliest turn that caused a failure.

        If that turn is the user's confirmation, the result is the earlier turn in which the agent proposed the action.

        Args:
            violations: The failed scores that point to a specific call or message.
            has_omission: Whether the agent also omitted something, which could have been in any turn of this run.
        """
        # Messages without a span id are inherited from earlier traces.
        answer_indexes = [
            index for index, message in enumerate(self.messages) if message.role == "assistant" and message.span_id
        ]
        first_run_turn = self._get_turn_index(answer_indexes[0] if answer_indexes else None)
        candidate_turns = [first_run_turn] if has_omission else []
        for score in violations:
            cited_calls = [call.message_index for call in get_cited_calls(self.run, score)]
            cited_answers = [index for index in answer_indexes if self.messages[index].span_id in score.span_ids]
            candidate_turns.append(min(map(self._get_turn_index, cited_calls or cited_answers), default=first_run_turn))
        turn_index = min(candidate_turns, default=first_run_turn)
        while turn_index > 0 and self._is_confirmation(turn_index):
            turn_index -= 1
        return turn_index

    def list_calls(self, turn_index: int) -> list[ToolCall]:
        """Return the calls from the turn at `turn_index` onwards."""
        return [call for turn in self.turns[turn_index:] for call in turn.calls]

    def build_input(self, turn_index: int, later_runs: Sequence[Run] = ()) -> dict[str, Any]:
        """Build the `input` of a fixture that starts at `turn_index`. `later_runs` add to what its user knows.

        Each earlier call gets a unique id and a result message, because model providers reject a history without them.
        """
        calls_by_message: dict[int | None, list[ToolCall]] = defaultdict(list)
        for call in self.calls:
            calls_by_message[call.message_index].append(call)
        call_ids = (f"call_{number}" for number in count(1))
        messages: list[dict[str, Any]] = []
        for index, message in enumerate(self.messages[: self.turns[turn_index].message_index + 1]):
            if message.delegated or message.role == "tool":
                continue
            calls = calls_by_message[index] if message.role == "assistant" else []
            if message.text or calls or message.role == "user":
                messages += _build_input_messages(message, {next(call_ids): call for call in calls})
        follow_ups = [turn.user_text for turn in self.turns[turn_index + 1 :]]
        return {"messages": messages, "follow_ups": follow_ups, "user": self._build_user(turn_index, later_runs)}

    def _build_user(self, turn_index: int, later_runs: Sequence[Run]) -> dict[str, Any] | None:
        requests = [turn.user_text for turn in self.turns if turn.user_text]
        if not requests:
            return None
        # A greeting is not a goal.
        goal = next((text for text in requests if len(extract_terms(text)) >= MIN_GOAL_TERMS), requests[0])
        # Follow-ups are listed only to record the questions that they answered.
        facts = [fact for fact in self._list_user_messages()[turn_index + 1 :] if fact["question"] and fact["text"]]
        session_facts: dict[str, dict[str, str]] = {}
        for run in later_runs:
            if run.input or any(map(_is_from_end_user, run.messages)):
                for fact in RecordedConversation(run)._list_user_messages():
                    if fact["text"] and fact["text"] not in requests:
                        session_facts.setdefault(fact["text"], fact)
        return {"goal": goal, "facts": [*facts, *list(session_facts.values())[:MAX_SESSION_FACTS]]}

    def _list_user_messages(self) -> list[dict[str, str]]:
        """Return each user message, with the question that preceded it."""
        previous_answers = ["", *("".join(turn.assistant_texts[-1:]) for turn in self.turns)]
        return [
            {"text": turn.user_text, "question": find_question(answer)}
            for turn, answer in zip(self.turns, previous_answers, strict=False)
        ]

    def _get_turn_index(self, message_index: int | None) -> int:
        """Return the turn of an agent's message. A call that has no message belongs to the last turn."""
        if message_index is None:
            return len(self.turns) - 1
        return max(0, bisect_left(self._turn_start_indexes, message_index) - 1)

    def _is_confirmation(self, turn_index: int) -> bool:
        """Return whether the turn's user message responds to a proposal in the previous turn."""
        previous_answers = self.turns[turn_index - 1].assistant_texts
        if not previous_answers:
            return False
        if is_affirmative(self.turns[turn_index].user_text):
            return True
        return bool(CONFIRMATION_REQUEST_PATTERN.search(previous_answers[-1][-CONFIRMATION_SEARCH_CHARACTERS:]))


def get_cited_calls(run: Run, score: Score) -> list[ToolCall]:
    """Return the calls that `score` cites as evidence, ignoring indexes that are out of range."""
    return [run.tool_calls[index] for index in score.calls if index < len(run.tool_calls)]


def parse_call_result(call: ToolCall) -> Any:
    """Return a call's result as a JSON value. A failed call without a result produces an error object."""
    if call.error and not call.result:
        return {"error": call.error_message or "The call failed."}
    return parse_json_container(call.result or "")


def _get_messages(run: Run) -> list[Message]:
    if any(map(_is_from_end_user, run.messages)):
        return run.messages
    if not run.input:
        raise UserError(
            "the trace has no message from the user. Enable message content capture in its instrumentation."
        )
    return [Message("user", run.input), Message("assistant", run.output or "")]


def _build_input_messages(message: Message, calls_by_id: dict[str, ToolCall]) -> list[dict[str, Any]]:
    """Convert a message to the fixture format, followed by one tool message per call."""
    text = message.text
    if message.role != "user":
        # Trailing whitespace prevents YAML's literal block style. User messages are kept verbatim.
        text = "\n".join(line.rstrip() for line in text.split("\n"))
    tool_calls = [
        {"id": call_id, "name": call.name, "arguments": call.arguments} for call_id, call in calls_by_id.items()
    ]
    tool_messages = [
        {"role": "tool", "tool_call_id": call_id, "content": parse_call_result(call)}
        for call_id, call in calls_by_id.items()
    ]
    return [{"role": message.role, "content": text, "tool_calls": tool_calls}, *tool_messages]


def _is_from_end_user(message: Message) -> bool:
    # In a sub-agent's conversation, the `user` role is the calling agent.
    return message.role == "user" and not message.delegated


def _iter_inherited_calls(run: Run) -> Iterator[ToolCall]:
    """Yield copies of the calls that earlier traces made. Their results are set from the tool messages that follow."""
    run_call_message_indexes = {call.message_index for call in run.tool_calls}
    pending_calls: list[ToolCall] = []
    for message_index, message in enumerate(run.messages):
        if message.tool_calls:
            inherited_calls = [] if message_index in run_call_message_indexes else message.tool_calls
            pending_calls = [replace(call, message_index=message_index) for call in inherited_calls]
            yield from pending_calls
        elif message.role == "tool" and pending_calls:
            pending_ids = [call.id for call in pending_calls]
            call_index = pending_ids.index(message.tool_call_id) if message.tool_call_id in pending_ids else 0
            pending_calls.pop(call_index).result = message.text
