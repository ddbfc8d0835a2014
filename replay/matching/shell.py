"""Compares shell commands by their parsed words, regardless of quoting and the order or spelling of options."""

import re
from collections import ChainMap, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from tracesieve.replay.matching.sql import normalize_sql
from tracesieve.scorers.effects import ShellCommand, parse_shell
from tracesieve.scorers.effects.shell_parser import Redirection
from tracesieve.scorers.effects.shell_rules import get_value_options, normalize_program
from tracesieve.scorers.word_lists import load_word_lists

_TABLES = load_word_lists(__file__)
_OPTION_ALIASES, _FLAGS, _IGNORED_OPTIONS, _FREE_TEXT_OPTIONS = (
    {command: value for commands, value in _TABLES[name].items() for command in commands.split("|")}
    for name in ("option_aliases", "flags", "ignored_options", "free_text_options")
)
_RESOURCE_TYPES = {alias: name for name, aliases in _TABLES["resource_types"].items() for alias in (name, *aliases)}
_OPTION = re.compile(r"--?[A-Za-z]")
# These decide only whether the agent sees error messages.
_ERROR_REDIRECTIONS = (Redirection("2>&", "1"), Redirection("2>", "/dev/null"))
_SQL_START = re.compile(r"\s*(?:select|insert|update|delete|with)\s", re.IGNORECASE)
# The shell expands `$` and backquotes unless they are escaped or in single quotes.
_QUOTED_EXPANSION = re.compile(r"\\[$`]|'[^'$`]*[$`]")


@dataclass(frozen=True, slots=True)
class _Token:
    """An option or an operand. `value` is set for an option that is written as `--name=value` or `-n5`."""

    text: str
    is_option: bool = False
    value: str | None = None


def are_commands_equivalent(left_script: str, right_script: str) -> bool:
    """Return whether two scripts run the same programs with the same options, operands and redirections."""
    left_commands, right_commands = _parse_flat_script(left_script), _parse_flat_script(right_script)
    if not left_commands or not right_commands or len(left_commands) != len(right_commands):
        return left_script.strip() == right_script.strip()
    if _get_trailing_operator(left_script) != _get_trailing_operator(right_script):
        return False
    return all(
        (left.operator, left.assignments, left.redirections) == (right.operator, right.assignments, right.redirections)
        and _are_words_equivalent(left.words, right.words)
        for left, right in zip(left_commands, right_commands, strict=True)
    )


@lru_cache(maxsize=4096)
def _parse_flat_script(script: str) -> list[ShellCommand] | None:
    """Return None if the parsed commands would omit something that affects the script's meaning."""
    commands = parse_shell(script)
    if not commands or any(command.is_nested for command in commands) or _QUOTED_EXPANSION.search(script):
        return None
    normalized_commands: list[ShellCommand] = []
    for command in commands:
        redirections = [
            Redirection(operator, target if operator.startswith("<<") else target.removeprefix("./"))
            for operator, target in command.redirections
            if (operator, target) not in _ERROR_REDIRECTIONS
        ]
        operator = command.operator
        if operator == "|" and normalized_commands and (path := _get_printed_path(normalized_commands[-1])):
            # `cat FILE | wc` is `wc < FILE`.
            operator, redirections = normalized_commands.pop().operator, [Redirection("<", path), *redirections]
        normalized_commands.append(replace(command, operator=operator, redirections=redirections))
    return normalized_commands


def _get_printed_path(command: ShellCommand) -> str | None:
    """Return the path if `command` is `cat PATH`."""
    match command:
        case ShellCommand(words=["cat", path], redirections=[]) if not path.startswith("-"):
            return path.removeprefix("./")
    return None


def _get_trailing_operator(script: str) -> str:
    return "&" if script.rstrip().endswith("&") else ""


def _are_words_equivalent(left_words: list[str], right_words: list[str]) -> bool:
    if left_words == right_words:
        return True
    if not left_words or not right_words:
        return False
    (program, *left_words), (right_program, *right_words) = _expand_prefix(left_words), _expand_prefix(right_words)
    if program != right_program:
        return False
    if program == "find":
        return _group_find_words(left_words) == _group_find_words(right_words)
    if program in _TABLES["positional_programs"]:
        return left_words == right_words
    if program in _TABLES["wrappers"] and left_words and not left_words[0].startswith("-"):
        return _are_words_equivalent(left_words, right_words)
    left_tokens, right_tokens = _split_tokens(program, left_words), _split_tokens(program, right_words)
    # No table lists every program. An option that one of the commands gives no value cannot need one.
    flags = _find_flags(program, left_tokens) | _find_flags(program, right_tokens)
    return _group_tokens(program, left_tokens, flags) == _group_tokens(program, right_tokens, flags)


def _expand_prefix(words: list[str]) -> list[str]:
    words = [normalize_program(words[0]), *words[1:]]
    for prefix, replacement in _TABLES["prefix_aliases"].items():
        prefix_words = prefix.split()
        if words[: len(prefix_words)] == prefix_words:
            return [*replacement.split(), *words[len(prefix_words) :]]
    return words


def _group_find_words(words: list[str]) -> tuple[list[Any], list[tuple[str, str]], list[str]]:
    """Return the paths of a `find` command, its leading tests in sorted order, and the remaining words."""
    index = next((index for index, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    paths = [_normalize_operand("find", word, 0) for word in words[:index]]
    tests = []
    while index + 1 < len(words) and words[index] in _TABLES["find_tests"]:
        tests.append((words[index], words[index + 1]))
        index += 2
    return paths, sorted(tests), words[index:]


def _get_table_entries(table: dict[str, Any], program: str, words: list[str]) -> list[Any]:
    """Return the entries of `table` for the program and for its subcommand, which is the first operand in `words`."""
    subcommand = next((word for word in words if not word.startswith("-")), "")
    return [table[key] for key in (program, f"{program} {subcommand}") if key in table]


def _list_options(table: dict[str, str], program: str, words: list[str]) -> list[str]:
    return " ".join(_get_table_entries(table, program, words)).split()


def _split_tokens(program: str, words: list[str]) -> list[_Token]:
    aliases = dict(ChainMap(*_get_table_entries(_OPTION_ALIASES, program, words)))
    tokens: list[_Token] = []
    for index, word in enumerate(words):
        if word == "--":
            tokens += map(_Token, words[index:])
            break
        if program in _TABLES["count_programs"] and word[1:].isdecimal() and word[0] == "-":
            tokens.append(_Token("-n", True, word[1:]))
        elif not _OPTION.match(word):
            tokens.append(_Token(word))
        elif word.startswith("--"):
            name, separator, value = word.partition("=")
            tokens.append(_Token(aliases.get(name, name), True, value if separator else None))
        else:
            tokens += _split_short_options(program, word, aliases)
    ignored_options = _list_options(_IGNORED_OPTIONS, program, words)
    return [token for token in tokens if not (token.is_option and token.text in ignored_options)]


def _split_short_options(program: str, word: str, aliases: dict[str, str]) -> list[_Token]:
    """Split a cluster such as `-rf`, `-n5` or `-nprod` into its options."""
    tokens: list[_Token] = []
    for index, letter in enumerate(word[1:], start=2):
        name, remainder = aliases.get(f"-{letter}", f"-{letter}"), word[index:]
        if remainder and (name in get_value_options(program) or not remainder[0].isalpha()):
            return [*tokens, _Token(name, True, remainder.removeprefix("="))]
        tokens += [_Token(option, True) for option in name.split()]
    return tokens


def _find_flags(program: str, tokens: list[_Token]) -> set[str]:
    known_flags = _list_options(_FLAGS, program, [token.text for token in tokens])
    return {
        token.text
        for token, next_token in zip(tokens, [*tokens[1:], None], strict=False)
        if token.is_option
        and token.value is None
        and (
            next_token is None
            or next_token.is_option
            or token.text in known_flags
            or ("*" in known_flags and not token.text.startswith("--"))
        )
    }


def _group_tokens(program: str, tokens: list[_Token], flags: set[str]) -> tuple[dict[str, list[Any]], list[Any]]:
    """Return the values of each option, and the operands in order."""
    values_by_option: dict[str, list[Any]] = defaultdict(list)
    operands: list[Any] = []
    remaining_tokens = iter(tokens)
    for token in remaining_tokens:
        if not token.is_option:
            operands += _normalize_operand(program, token.text, len(operands))
        elif token.value is None and token.text in flags:
            values_by_option[token.text].append(None)
        else:
            value = next(remaining_tokens).text if token.value is None else token.value
            # `git branch -m` takes a name, which has no space.
            is_free_text = token.text in _FREE_TEXT_OPTIONS.get(program, "").split() and " " in value
            values_by_option[token.text].append("" if is_free_text else _normalize_word(value))
    return values_by_option, operands


def _normalize_operand(program: str, word: str, index: int) -> list[Any]:
    resource_type, separator, name = word.partition("/")
    if program in _TABLES["resource_programs"] and index in (1, 2) and resource_type in _RESOURCE_TYPES:
        return [_RESOURCE_TYPES[resource_type], *([name] if separator else [])]
    is_directory = program in _TABLES["directory_programs"] and (index or program not in ("grep", "rg"))
    return [_normalize_word(word.removesuffix("/") or word if is_directory else word)]


def _normalize_word(word: str) -> Any:
    if _SQL_START.match(word) and (statements := normalize_sql(word)):
        return statements
    return word.removeprefix("./") or word
