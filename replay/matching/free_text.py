"""Tells the arguments that an agent words freely from those that identify what a call does."""

import re
from collections.abc import Mapping
from typing import Any

from tracesieve.scorers.effects import find_script
from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.word_lists import load_word_lists

# Text of this length is prose, whatever the argument's name. A postal address is shorter.
MIN_PROSE_WORDS = 9
MIN_PROSE_HIRAGANA = 8
MAX_QUERY_CHARACTERS = 1000
_WORD_LISTS = {name: frozenset(words) for name, words in load_word_lists(__file__).items()}
PATH_ARGUMENTS = _WORD_LISTS["path_arguments"]
_HIRAGANA = re.compile("[ぁ-ゟ]")
_WORD_BREAK = re.compile(r"\S\s+\S|[ぁ-ゟ]")
# Operators of a query language, in which every token matters.
_QUERY_SYNTAX = re.compile(r"[=<>{}()\[\]|*^$\\]|\w:\S|(?:^|\s)-\w|\b(?:AND|OR|NOT)\b")


def find_free_text_arguments(
    tool_name: str, arguments: Mapping[str, Any], parameters: Mapping[str, Any] | None = None
) -> set[str]:
    """Return the names of the arguments that hold composed text, such as a summary or a file's content.

    Args:
        tool_name: The tool's name.
        arguments: The arguments of a call.
        parameters: The JSON Schema of the arguments. A value from an `enum` is never free text.
    """
    script = find_script(tool_name, arguments)
    properties = (parameters or {}).get("properties")
    schemas = properties if isinstance(properties, dict) else {}
    file_text_names = _WORD_LISTS["file_text_arguments"] if has_path_argument(arguments) else ()
    return {
        name
        for name, value in arguments.items()
        if (is_free_text(name, value) or (name in file_text_names and isinstance(value, str)))
        and not (script and script.argument == name)
        and "'enum'" not in str(schemas.get(name))
    }


def has_path_argument(arguments: Mapping[str, Any]) -> bool:
    return not PATH_ARGUMENTS.isdisjoint(arguments)


def is_free_text(name: str, value: Any) -> bool:
    """Return whether the member `name` of an object holds composed text."""
    if not isinstance(value, str):
        return False
    words = split_tool_name(name)
    if words and words[-1] in _WORD_LISTS["identifier_words"]:
        return False
    if not _WORD_LISTS["free_text_words"].isdisjoint(words):
        return bool(_WORD_BREAK.search(value)) or not _WORD_LISTS["document_words"].isdisjoint(words)
    if name in ("sql", "query", "command", "cmd", "script", "statement"):
        return False
    return len(value.split()) >= MIN_PROSE_WORDS or len(_HIRAGANA.findall(value)) >= MIN_PROSE_HIRAGANA


def is_search_query(tool_name: str, name: str, value: Any) -> bool:
    """Return whether the argument `name` of a call to `tool_name` is a query in natural language."""
    tool_words = split_tool_name(tool_name)
    if not isinstance(value, str) or not _WORD_LISTS["literal_search_words"].isdisjoint(tool_words):
        return False
    is_search_tool = not _WORD_LISTS["search_tool_words"].isdisjoint(tool_words)
    is_query = name in _WORD_LISTS["query_arguments"] or (
        is_search_tool and name in ("text", "input", "term", "prompt")
    )
    return is_query and len(value) <= MAX_QUERY_CHARACTERS and not _QUERY_SYNTAX.search(value)
