"""Finds the shell command or SQL text in the arguments of a tool call."""

import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.word_lists import load_word_lists

Language = Literal["shell", "sql"]
_TABLES = load_word_lists(__file__)
SQL_ARGUMENTS = frozenset(_TABLES["sql_arguments"])
_SQL_STATEMENT = re.compile(rf"\s*(?:{'|'.join(_TABLES['sql_statements'])})", re.IGNORECASE)


class Script(NamedTuple):
    """The code that a call executes. `argument` is the name of the argument that holds it."""

    language: Language
    argument: str
    text: str


class _ToolProfile(NamedTuple):
    language: Language | None
    program: str
    is_generic: bool


_ORDINARY_TOOL = _ToolProfile(None, "", is_generic=False)


def find_script(tool_name: str, arguments: Mapping[str, Any]) -> Script | None:
    """Return the shell command or SQL that a call executes, or None if it executes neither.

    A list of words is joined into one command. For a tool that is named after a program, such as `kubectl`, the text
    starts with that program even if the argument omits it.
    """
    profile = _build_profile(tool_name)
    if profile is None or (profile == _ORDINARY_TOOL and SQL_ARGUMENTS.isdisjoint(arguments)):
        return None
    texts = {name: text for name, value in arguments.items() if (text := _to_script_text(name, value))}
    if profile.language:
        names = [name for name in _TABLES[f"{profile.language}_arguments"] + _TABLES["arguments"] if name in texts]
        for name in names or (list(texts) if len(arguments) == 1 else []):
            text = texts[name]
            if profile.program and text.split(maxsplit=1)[0] != profile.program:
                text = f"{profile.program} {text}"
            return _build_script(profile.language, name, text, texts)
    for name, text in texts.items():
        if name == "sql" or (name in _TABLES["sql_arguments"] and _SQL_STATEMENT.match(text)):
            return Script("sql", name, text)
        if profile.is_generic and name in _TABLES["shell_arguments"]:
            return _build_script("sql" if _SQL_STATEMENT.match(text) else "shell", name, text, texts)
    return None


def is_interpreter(tool_name: str) -> bool:
    """Return whether the name says that the tool executes code. Any other tool can only do so in `SQL_ARGUMENTS`."""
    return _build_profile(tool_name) not in (None, _ORDINARY_TOOL)


def _build_script(language: Language, argument: str, text: str, texts: dict[str, str]) -> Script:
    """Some shell tools take the program in one argument and its words in another."""
    if language == "shell":
        text = " ".join([text, *(texts[name] for name in ("args", "arguments") if name in texts and name != argument)])
    return Script(language, argument, text)


@lru_cache(maxsize=4096)
def _build_profile(tool_name: str) -> _ToolProfile | None:
    """Return None for a tool that stores or inspects code without executing it, such as `save_query`."""
    words = set(split_tool_name(tool_name))
    if not words.isdisjoint(_TABLES["non_executing_words"]):
        return None
    is_generic = not words.isdisjoint(_TABLES["executing_words"])
    if not words.isdisjoint(_TABLES["shell_words"]):
        return _ToolProfile("shell", "", is_generic)
    if not words.isdisjoint(_TABLES["sql_words"]):
        return _ToolProfile("sql", "", is_generic)
    other_words = words.difference(_TABLES["executing_words"], ["cli", "tool"])
    if len(other_words) == 1 and (program := other_words.pop()) in _TABLES["programs"]:
        return _ToolProfile("shell", program, is_generic)
    return _ToolProfile(None, "", is_generic)


def _to_script_text(name: str, value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        if name in ("commands", "statements", "queries"):
            return ("\n" if name == "commands" else ";\n").join(value).strip()
        return shlex.join(value)
    return value if isinstance(value, str) and not value.isspace() else ""
