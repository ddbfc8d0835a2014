"""The texts that the agent was given, as sources for what it says."""

import re
from functools import cached_property

from tracesieve.common.json_values import to_text
from tracesieve.schemas.run import Run
from tracesieve.scorers.grounding.arithmetic import normalize_numerals
from tracesieve.scorers.provenance.corpus import Corpus
from tracesieve.scorers.run_cache import cache_per_run
from tracesieve.scorers.turns import get_instructions, split_turns

MAX_HISTORY_REPLIES = 20
_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")


class Evidence:
    """Searches the prompts, the user's messages, tool results, documents and inherited history of a run.

    Positions are indexes in `Run.messages`. A source without one, such as a retrieved document, precedes them all.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    def mentions_item(self, term: str, position: int) -> bool:
        """Return whether the lowercase `term` is a whole word in `conversation` before `position`."""
        return self.conversation.contains(term, position)

    def contains(self, term: str, position: int) -> bool:
        """Return whether the lowercase `term` is a whole word in any source, or in a call, before `position`."""
        return (
            self.conversation.contains(term, position)
            or self.context.contains(term, position)
            or self.call_arguments.contains(term, position)
        )

    def has_claimed_before(self, mention: re.Pattern[str]) -> bool:
        """Return whether an inherited reply matches `mention`. Many applications omit earlier calls from history."""
        return any(mention.search(text) and not text.endswith(("?", "？", "か。")) for text in self._history_replies)

    @cached_property
    def _history_replies(self) -> list[str]:
        replies = [turn.reply for turn in split_turns(self._run) if turn.reply and turn.is_history]
        return [reply.text.lower().rstrip() for reply in replies[-MAX_HISTORY_REPLIES:]]

    @cached_property
    def conversation_texts(self) -> list[tuple[int, str]]:
        """The position and text of each user message, tool result, document and inherited reply."""
        run = self._run
        history_indexes = {turn.reply_index for turn in split_turns(run) if turn.is_history}
        texts = [
            (index, message.text)
            for index, message in enumerate(run.messages)
            if message.role in ("user", "tool") or index in history_indexes
        ]
        # Comparing with a list tests the lengths first, and so costs less than hashing every text.
        known_texts = [text for _, text in texts] if len(texts) < 100 else {text for _, text in texts}
        other_texts = [run.input or "", *(call.result or call.error_message for call in run.tool_calls)]
        other_texts += [
            f"{document.id} {document.text} {to_text(document.metadata)} {document.score}"
            for retrieval in run.retrievals
            for document in retrieval.documents
        ]
        texts = [(-1, text) for text in other_texts if text not in known_texts] + texts
        return [(index, _decode_text(text)) for index, text in texts]

    @cached_property
    def conversation(self) -> Corpus:
        return Corpus(self.conversation_texts)

    @cached_property
    def context(self) -> Corpus:
        """The system prompts, the tool definitions and the run's own attributes."""
        run = self._run
        texts = [get_instructions(run), *(f"{tool.name} {tool.description} {tool.parameters}" for tool in run.tools)]
        texts.append(f"{run.user_id} {run.session_id} {run.initial_state} {list(run.attributes.values())}")
        return Corpus([(-1, _decode_text(text)) for text in texts])

    @cached_property
    def call_arguments(self) -> Corpus:
        """The arguments of every call, positioned so that a call does not support itself."""
        messages = enumerate(self._run.messages)
        return Corpus([(index, str(call.arguments)) for index, message in messages for call in message.tool_calls])


@cache_per_run
def get_evidence(run: Run) -> Evidence:
    """Return the evidence of `run`, which is indexed on first use."""
    return Evidence(run)


def _decode_text(text: str) -> str:
    if "\\" in text:
        text = _UNICODE_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    # A text that is ASCII but for its apostrophes would otherwise slow down every search of the corpus.
    return normalize_numerals(text)
