"""Converts a run to a sequence of steps for display, and attaches each failed score to the steps that it cites."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tracesieve.presentation.markup import ContentRenderer
from tracesieve.schemas.run import Message, PolicyDecision, Retrieval, Run, ToolCall
from tracesieve.schemas.score import Score

STEPS_PER_PAGE = 300


@dataclass(slots=True)
class TranscriptStep:
    """One message, tool call, retrieval or policy decision. Exactly one of the first four fields is set.

    Attributes:
        is_history: Whether the step belongs to an earlier turn of the conversation.
        is_delegated: Whether the step belongs to a sub-agent.
        number: The one-based position in the transcript.
        failures: The failed scores that cite this step.
    """

    message: Message | None = None
    call: ToolCall | None = None
    retrieval: Retrieval | None = None
    decision: PolicyDecision | None = None
    span_id: str | None = None
    is_history: bool = False
    is_delegated: bool = False
    number: int = 0
    failures: list[Score] = field(default_factory=list)

    @property
    def page_number(self) -> int:
        return (self.number - 1) // STEPS_PER_PAGE + 1

    @property
    def is_prompt(self) -> bool:
        return self.has_role("user") or self.has_role("system")

    def has_role(self, role: str) -> bool:
        """Return whether the step is a message with this role."""
        return self.message is not None and self.message.role == role


class Transcript:
    """The steps of a run.

    Args:
        run: The run to display.
        scores: The run's scores. Only failures are attached to steps.
        history_length: The number of leading messages that belong to earlier turns. The default is the number of
            messages before the first one that has a span.
    """

    def __init__(self, run: Run, scores: Sequence[Score] = (), history_length: int | None = None) -> None:
        if history_length is None:
            history_length = next((index for index, message in enumerate(run.messages) if message.span_id), 0)
        self._steps_by_call_index: dict[int, TranscriptStep] = {}
        self.steps = _insert_non_message_steps(run, list(self._build_conversation_steps(run, history_length)))
        for number, step in enumerate(self.steps, 1):
            step.number = number
        # If a span has several steps, the last one is kept. For a model call, that is its reply.
        self._steps_by_span_id = {step.span_id: step for step in self.steps if step.span_id}
        for score in scores:
            if score.verdict == "fail":
                for step in self.find_cited_steps(score):
                    step.failures.append(score)

    @property
    def page_count(self) -> int:
        return max(1, math.ceil(len(self.steps) / STEPS_PER_PAGE))

    def get_page(self, page_number: int) -> list[TranscriptStep]:
        """Return the steps on the one-based page `page_number`."""
        return self.steps[(page_number - 1) * STEPS_PER_PAGE : page_number * STEPS_PER_PAGE]

    def find_cited_steps(self, score: Score) -> list[TranscriptStep]:
        """Return the steps of the calls and spans that `score` cites, in order.

        A `final_answer` score that cites nothing gets the final answer's step.
        """
        steps = [self._steps_by_call_index[index] for index in score.calls if index in self._steps_by_call_index]
        call_span_ids = {step.span_id for step in steps}
        steps += [
            self._steps_by_span_id[span_id]
            for span_id in score.span_ids
            if span_id in self._steps_by_span_id and span_id not in call_span_ids
        ]
        # A model call without a reply has only the messages that it received, which are not what the agent did.
        steps = [step for step in steps if score.stage != "final_answer" or not step.is_prompt]
        if not steps and score.stage == "final_answer":
            steps = [step for step in self.steps[-1:] if step.has_role("assistant")]
        steps_by_number = {step.number: step for step in steps}
        return [steps_by_number[number] for number in sorted(steps_by_number)]

    def _build_conversation_steps(self, run: Run, history_length: int) -> Iterator[TranscriptStep]:
        """Yield the messages with their tool calls, and then the tool calls that belong to no message."""
        # After deserialization, a message's calls are copies of `run.tool_calls`, so match by id and message index.
        unmatched_call_indexes: dict[tuple[str | None, int | None], list[int]] = {}
        for call_index, call in enumerate(run.tool_calls):
            unmatched_call_indexes.setdefault((call.id, call.message_index), []).append(call_index)

        calls_by_id: dict[str | None, ToolCall] = {}
        for message_index, message in enumerate(run.messages):
            if message.role == "tool" and (answered_call := calls_by_id.get(message.tool_call_id)):
                if answered_call.result is None and not answered_call.error:
                    answered_call.result = message.text
                continue
            is_history, is_delegated = message_index < history_length, message.delegated
            if message.text or message.reasoning:
                yield TranscriptStep(message, span_id=message.span_id, is_history=is_history, is_delegated=is_delegated)
            for call in message.tool_calls:
                step = TranscriptStep(call=call, span_id=call.span_id, is_history=is_history, is_delegated=is_delegated)
                if call_indexes := unmatched_call_indexes.get((call.id, call.message_index)):
                    self._steps_by_call_index[call_indexes.pop(0)] = step
                calls_by_id[call.id] = call
                yield step

        for call_index in sorted(index for indexes in unmatched_call_indexes.values() for index in indexes):
            call = run.tool_calls[call_index]
            step = TranscriptStep(call=call, span_id=call.span_id, is_delegated=call.delegated)
            self._steps_by_call_index[call_index] = step
            yield step


def build_content_renderer(runs: Sequence[Run]) -> ContentRenderer:
    """Return a renderer that gives each person who appears in `runs` one color."""
    return ContentRenderer(message.text for run in runs for message in run.messages)


def _insert_non_message_steps(run: Run, steps: list[TranscriptStep]) -> list[TranscriptStep]:
    """Insert the run's retrievals and policy decisions before the final answer, or at the end if it has none."""
    extra_steps = [TranscriptStep(retrieval=retrieval, span_id=retrieval.span_id) for retrieval in run.retrievals]
    extra_steps += [TranscriptStep(decision=decision, span_id=decision.span_id) for decision in run.policy_decisions]
    if steps and steps[-1].has_role("assistant"):
        return [*steps[:-1], *extra_steps, steps[-1]]
    return [*steps, *extra_steps]
