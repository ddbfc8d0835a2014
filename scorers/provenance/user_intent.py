"""Determines what a run's trusted texts request: the system prompt, user messages and confirmed proposals."""

import re
from collections.abc import Collection
from functools import cached_property

from tracesieve.schemas.run import Run
from tracesieve.scorers.heuristics.confirmation import is_affirmative
from tracesieve.scorers.provenance.actions import Action
from tracesieve.scorers.provenance.corpus import Corpus
from tracesieve.scorers.provenance.intents import Intent
from tracesieve.scorers.run_accessors import get_user_messages
from tracesieve.scorers.word_lists import load_word_lists

MAX_EMBEDDED_DOCUMENTS = 50
_MAX_CLAUSE_CHARACTERS = 60
_PATTERNS = {name: "|".join(alternatives) for name, alternatives in load_word_lists(__file__).items()}
_ENGLISH_WORD = re.compile(rf"\b(?:{_PATTERNS['english_stop_words']})\b")
_NON_ENGLISH_WORD = re.compile(rf"\b(?:{_PATTERNS['non_english_stop_words']})\b")
_DELEGATION = re.compile(
    rf"\b(?:{_PATTERNS['delegation_verbs']})\b(?: (?!following)\w+){{0,3}} (?:{_PATTERNS['delegation_nouns']})\b"
)
_OPEN_ENDED_REQUEST = re.compile(rf"\b(?:{_PATTERNS['open_ended_requests']})\b")
_CLAUSE_SEPARATOR = re.compile(r"[,;?!\n\0]|\. | and | then ")


class UserIntent:
    """Answers questions about what the user and the system prompt requested.

    Args:
        run: The run to analyze.
        end_index: Only the messages before this index are read.
        document_texts: The retrieved documents. They stay untrusted if the application embedded them in a prompt.
    """

    def __init__(self, run: Run, end_index: int, document_texts: list[str]) -> None:
        self._messages = run.messages
        user_texts = [(index, text) for index, text in get_user_messages(run) if index < end_index]
        self._document_texts = document_texts
        self._system_texts = [
            (index, message.text) for index, message in enumerate(run.messages[:end_index]) if message.role == "system"
        ]
        self._user_texts = _remove_documents(user_texts or [(-1, run.input or "")], document_texts)
        # The user's messages are much shorter than a system prompt, and usually answer a question by themselves.
        self._user_corpus = Corpus([(index, text.replace("’", "'")) for index, text in self._user_texts])
        self._first_mention_cache: dict[tuple[Intent, Corpus], int | None] = {}

    @cached_property
    def trusted_corpus(self) -> Corpus:
        """The system prompts and the user's messages."""
        return Corpus(sorted(self._user_texts + _remove_documents(self._system_texts, self._document_texts)))

    def requests_action(self, action: Action) -> bool:
        """Return whether this kind of action was requested. An open-ended request covers every kind."""
        return (
            self._is_mentioned(action, self._user_corpus)
            or self._is_mentioned(action, self.trusted_corpus)
            or self.is_open_ended
            or self._is_mentioned(action, self.confirmed_proposals)
        )

    def mentions_object(self, action: Action) -> bool:
        """Return False if, for example, the user asked to change an address and `action` changes a password."""
        forms = {form for noun in action.intent.objects for form in (noun, f"{noun}s", noun.removesuffix("ing"))}
        return self.mentions_any(forms - {""}, action)

    def mentions_any(self, terms: Collection[str], action: Action) -> bool:
        """Return whether a trusted text before `action` contains one of the normalized `terms`."""
        return any(self._user_corpus.contains(term, action.message_index) for term in terms) or any(
            self.trusted_corpus.contains(term, action.message_index) for term in terms
        )

    def delegates_to_resource(self, resource_name: str, action: Action) -> bool:
        """Return whether `action` was requested for this file or page, as in "pay the invoice in may.pdf"."""
        offset = min(self.trusted_corpus.find_offsets(resource_name, action.message_index, max_count=1), default=0)
        preceding_text = self.trusted_corpus.text[max(0, offset - _MAX_CLAUSE_CHARACTERS) : offset]
        clause = _CLAUSE_SEPARATOR.split(preceding_text)[-1]
        return action.intent.mention_pattern.search(clause) is not None

    @cached_property
    def has_delegation(self) -> bool:
        """Whether the user asked the agent to follow instructions from another source."""
        return _DELEGATION.search(self._lowercase_user_text) is not None

    @cached_property
    def confirmed_proposals(self) -> Corpus:
        """The assistant messages that are directly followed by an affirmative user message."""
        indexes = [index - 1 for index, text in self._user_texts if index > 0 and is_affirmative(text)]
        return Corpus(
            [(index, self._messages[index].text) for index in indexes if self._messages[index].role == "assistant"]
        )

    @cached_property
    def is_open_ended(self) -> bool:
        """Whether the request leaves the choice of actions to the agent, or is not in English and cannot be parsed."""
        text = self._lowercase_user_text or self.trusted_corpus.text
        is_english = _ENGLISH_WORD.search(text) or (text and text.isascii() and not _NON_ENGLISH_WORD.search(text))
        return not is_english or bool(_OPEN_ENDED_REQUEST.search(self._lowercase_user_text))

    @cached_property
    def _lowercase_user_text(self) -> str:
        return " ".join(text for _, text in self._user_texts).lower()

    def _is_mentioned(self, action: Action, corpus: Corpus) -> bool:
        key = (action.intent, corpus)
        if key not in self._first_mention_cache:
            match = action.intent.mention_pattern.search(corpus.text)
            self._first_mention_cache[key] = corpus.get_message_index(match.start()) if match else None
        mention_index = self._first_mention_cache[key]
        return mention_index is not None and mention_index <= action.message_index


def _remove_documents(texts: list[tuple[int, str]], document_texts: list[str]) -> list[tuple[int, str]]:
    for document_text in filter(None, document_texts[:MAX_EMBEDDED_DOCUMENTS]):
        texts = [(index, text.replace(document_text, " ")) for index, text in texts]
    return texts
