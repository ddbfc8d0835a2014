"""Chooses the user's next message in a trial: an answer to the agent's question, or the next follow-up."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracesieve.common.json_values import to_text
from tracesieve.replay.user.model import UserModel
from tracesieve.replay.user.questions import find_question, is_confirmation_request, score_answer
from tracesieve.schemas.fixture import Input
from tracesieve.schemas.run import Message
from tracesieve.scorers.heuristics.confirmation import is_affirmative

MAX_ADDITIONAL_ANSWERS = 10


@dataclass(eq=False, slots=True)
class _KnownMessage:
    """Something that the user can say. `question` is what it answered in the recorded session."""

    text: str
    question: str = ""


class SimulatedUser:
    """The user of one trial. It receives only the fixture's `input`, so it cannot reveal an assertion.

    Args:
        task_input: Without `user`, the follow-ups are sent in order regardless of the agent's replies.
        model: Words the answers. If None, the recorded message that answers a question is sent.

    Attributes:
        unanswered_questions: The agent's questions to which the user had no answer.
    """

    def __init__(self, task_input: Input, model: UserModel | None = None) -> None:
        self._user = task_input.user
        self._model = model
        self._remaining_answer_count = len(task_input.follow_ups) + MAX_ADDITIONAL_ANSWERS
        self._facts = [_KnownMessage(fact.text, fact.question) for fact in (self._user.facts if self._user else [])]
        self._follow_ups = [self._take_fact(text) for text in task_input.follow_ups]
        sent_texts = [to_text(message.content) for message in task_input.messages if message.role == "user"]
        self._facts += map(_KnownMessage, reversed(sent_texts))
        self.unanswered_questions: list[str] = []

    def get_next_message(self, conversation: Sequence[Message]) -> str | None:
        """Return the user's reply to the last message of `conversation`, or None to end the trial.

        Raises:
            ProviderFault: The model that plays the user failed.
        """
        question = find_question(conversation[-1].text) if self._user else ""
        if question and self._user and self._remaining_answer_count:
            self._remaining_answer_count -= 1
            if answer := self._answer_question(question, self._user.goal, conversation):
                return answer
            # A follow-up that answered some question in the recording may answer this one in other words.
            if not self._follow_ups or not self._follow_ups[0].question:
                self.unanswered_questions.append(question)
        return self._follow_ups.pop(0).text if self._follow_ups else None

    def _take_fact(self, text: str) -> _KnownMessage:
        """Return the message for a follow-up, removing the fact that has the same text."""
        for index, fact in enumerate(self._facts):
            if fact.text == text:
                return self._facts.pop(index)
        return _KnownMessage(text)

    def _answer_question(self, question: str, goal: str, conversation: Sequence[Message]) -> str | None:
        candidates = [*self._follow_ups, *self._facts]
        if self._follow_ups and self._follow_ups[0].question == question:
            return self._follow_ups.pop(0).text
        if self._model:
            answer = self._model.request_answer(goal, [candidate.text for candidate in candidates], conversation)
            conveyed = [candidate for index, candidate in enumerate(candidates) if index in answer.fact_indexes]
            self._follow_ups = [follow_up for follow_up in self._follow_ups if follow_up not in conveyed]
            return answer.text
        scores = {message: score_answer(question, message.text, message.question, goal) for message in candidates}
        best_message = max((message for message in candidates if scores[message]), key=scores.__getitem__, default=None)
        if best_message is None and is_confirmation_request(question):
            best_message = next((message for message in self._follow_ups if is_affirmative(message.text)), None)
        if best_message is None:
            return None
        (self._follow_ups if best_message in self._follow_ups else self._facts).remove(best_message)
        return best_message.text
