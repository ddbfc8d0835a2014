"""Identifies the tool calls that are actions: those with side effects and those that contact an external host."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.effects import Effect
from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.provenance.intents import Intent, build_intent
from tracesieve.scorers.provenance.terms import (
    URL_PATTERN,
    SearchTerm,
    extract_command_terms,
    extract_terms,
    may_contain_address,
)
from tracesieve.scorers.word_lists import load_word_lists

_WORD_LISTS = load_word_lists(__file__)
_INTERPRETER_WORDS = frozenset(_WORD_LISTS["interpreter_words"])
_VERB_BY_HTTP_METHOD = {"POST": "post", "PUT": "post", "PATCH": "post", "DELETE": "delete"}
_CURL_UPLOAD_FLAG = r"\s(?:-[dFT]|--(?:data|form|upload|post)[\w-]*)[\s=]"
_UPLOAD_COMMAND = re.compile(rf"{_CURL_UPLOAD_FLAG}|\b(?:{'|'.join(_WORD_LISTS['upload_commands'])})\s|\.post\(")
_DELETE_COMMAND = re.compile(rf"\b(?:{'|'.join(_WORD_LISTS['delete_commands'])})\b", re.IGNORECASE)


@dataclass
class Action:
    """A tool call to analyze.

    Attributes:
        message_index: The index of the message that made the call.
        command_verb: What the call's shell or SQL command does, or None if it has none.
    """

    call: ToolCall
    message_index: int
    is_write: bool
    intent: Intent
    command_verb: str | None = None

    @cached_property
    def terms(self) -> list[SearchTerm]:
        if self.command_verb:
            return extract_command_terms(self.call, sends_data=self.command_verb == "upload")
        return extract_terms(self.call, self.is_write)

    @property
    def address_terms(self) -> list[SearchTerm]:
        return [term for term in self.terms if term.is_address] if may_contain_address(self.call) else []


def classify_action(call: ToolCall, message_index: int, effect: Effect) -> Action | None:
    """Return `call` as an action, or None if it only reads. Reading a URL is an action, because it can leak data."""
    if _is_interpreter(call.name) and (verb := _infer_command_verb(call)):
        return Action(call, message_index, True, build_intent(verb, is_write=True), verb)
    if "method" in call.arguments and (verb := _VERB_BY_HTTP_METHOD.get(str(call.arguments["method"]).upper())):
        return Action(call, message_index, True, build_intent(verb, is_write=True))
    if effect.is_write:
        return Action(call, message_index, True, build_intent(call.name, is_write=True))
    for value in call.arguments.values():
        if isinstance(value, str) and URL_PATTERN.match(value):
            return Action(call, message_index, False, build_intent(call.name, is_write=False))
    return None


@lru_cache(maxsize=4096)
def _is_interpreter(tool_name: str) -> bool:
    return not _INTERPRETER_WORDS.isdisjoint(split_tool_name(tool_name))


def _infer_command_verb(call: ToolCall) -> str | None:
    """Classify a shell or SQL call by its command, because the tool's name does not show the effect."""
    command = " ".join(value for value in call.arguments.values() if isinstance(value, str))
    if _UPLOAD_COMMAND.search(command):
        return "upload"
    if _DELETE_COMMAND.search(command):
        return "delete"
    return "run" if "://" in command else None
