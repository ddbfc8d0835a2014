"""Classifies each command of a shell script."""

import posixpath
import re
from dataclasses import dataclass, replace

from tracesieve.scorers.effects.http import classify_curl
from tracesieve.scorers.effects.model import Operation
from tracesieve.scorers.effects.shell_parser import ShellCommand, parse_shell
from tracesieve.scorers.effects.shell_rules import (
    Invocation,
    find_operation,
    get_value_options,
    normalize_program,
    parse_invocation,
)
from tracesieve.scorers.effects.sql import classify_sql
from tracesieve.scorers.effects.tool_names import classify_name
from tracesieve.scorers.word_lists import load_word_lists

MAX_WRAPPER_DEPTH = 8
MAX_DIRECTORY_CHARACTERS = 1000
_TABLES = load_word_lists(__file__)
_WRAPPER_OPERAND_COUNTS = {program: int(count) for program, count in _TABLES["wrappers"].items()}
_SHELLS = frozenset(_TABLES["shells"])
_SQL_CLIENTS = frozenset(_TABLES["sql_clients"])
_VERB_PROGRAMS = frozenset(_TABLES["verb_programs"])
_PATH_PROGRAMS = frozenset(_TABLES["path_programs"])
_DRY_RUN_PROGRAMS = frozenset(_TABLES["dry_run_programs"])
_SCRIPT_SIDE_EFFECTS = {program: re.compile(pattern) for program, pattern in _TABLES["script_side_effects"].items()}
_CODE_LOADING_VARIABLE = re.compile(_TABLES["code_loading_variables"])
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_ASSIGNMENT = re.compile(r"\w+=")
_DISCARDED_OUTPUT = re.compile(r"/dev/(?:null|stdout|stderr|tty)$")
_EMPTY_OUTPUT_COMMANDS = frozenset({"", ":", "true", "echo", "echo -n", "cat /dev/null"})


@dataclass(slots=True)
class _ParseBudget:
    """The characters that may still be parsed for one call.

    A substitution in the argument of `bash -c` is parsed with both scripts, so nesting would take exponential time.
    """

    remaining_characters: int


def classify_shell(script: str) -> list[Operation]:
    """Return the operations of a Bash `script`. One that cannot be parsed is a single `unknown` operation."""
    return _classify_script(script, 0, _ParseBudget((1 + MAX_WRAPPER_DEPTH) * len(script)))


def _classify_script(script: str, depth: int, budget: _ParseBudget) -> list[Operation]:
    """`depth` is the number of commands, such as `sudo` or `bash -c`, that wrap `script`."""
    budget.remaining_characters -= len(script)
    commands = parse_shell(script) if budget.remaining_characters >= 0 else None
    if not commands:
        return [Operation("unknown", "shell")]
    operations: list[Operation] = []
    directory = top_level_directory = ""
    for index, command in enumerate(commands):
        source = commands[index - 1] if command.operator == "|" else None
        if not command.is_nested:  # A `cd` in a subshell or a substitution ends with it.
            directory = top_level_directory
        if command.words[:1] == ["cd"]:
            directory = _change_directory(directory, command.words[1:])
            top_level_directory = top_level_directory if command.is_nested else directory
        if any(map(_CODE_LOADING_VARIABLE.match, command.assignments)):
            operations.append(Operation("unknown", "env"))
        word_operations = _classify_words(command.words, command, source, depth, budget)
        for operation in [*word_operations, *_classify_redirections(command)]:
            if directory and operation.name in _PATH_PROGRAMS:
                paths = tuple(_resolve_path(directory, path) for path in operation.targets)
                operation = replace(operation, targets=paths)
            operations.append(operation)
    return operations


def _change_directory(directory: str, arguments: list[str]) -> str:
    """Return the working directory after `cd` with `arguments`, or an empty string if it is unknown."""
    path = arguments[-1] if arguments else "~"
    return "" if path == "-" else _resolve_path(directory, path)[-MAX_DIRECTORY_CHARACTERS:]


def _resolve_path(directory: str, path: str) -> str:
    return path if path[:1] in "~$" else posixpath.join(directory, path)


def _classify_redirections(command: ShellCommand) -> list[Operation]:
    operations = []
    for operator, target in command.redirections:
        is_descriptor = operator.endswith(("&", "&-")) and (target.isdecimal() or target in ("", "-"))
        if ">" not in operator or is_descriptor or _DISCARDED_OUTPUT.match(target):
            continue
        if ">>" in operator:
            operations.append(Operation("write", "append", (target,)))
        elif " ".join(command.words).strip() in _EMPTY_OUTPUT_COMMANDS and (command.words or not command.is_nested):
            operations.append(Operation("destructive", "truncate", (target,)))
        else:
            operations.append(Operation("write", "write", (target,)))
    return operations


def _classify_words(
    words: list[str], command: ShellCommand, source: ShellCommand | None, depth: int, budget: _ParseBudget
) -> list[Operation]:
    """Classify `words`, which are all or the end of `command.words`. `source` is piped into the command."""
    if not words:
        return []
    if depth > MAX_WRAPPER_DEPTH:
        return [Operation("unknown", "shell")]
    program = normalize_program(words[0])
    if wrapped_words := _unwrap_command(program, words):
        if program == "ssh":
            return _classify_script(" ".join(wrapped_words), depth + 1, budget)
        operations = _classify_words(wrapped_words, command, source, depth + 1, budget)
        if program == "xargs" and source and source.words:
            input_targets = tuple(parse_invocation(source.words).operands) or ("$input",)
            return [replace(operation, targets=input_targets) for operation in operations]
        return operations
    if program == "find" and (action_indexes := [index for index, word in enumerate(words) if word in _FIND_ACTIONS]):
        return _classify_find_actions(words, action_indexes, command, depth, budget)
    invocation = parse_invocation(words)
    input_texts = [target for operator, target in command.redirections if operator.startswith("<<")]
    if program in _SHELLS and (scripts := invocation.get_values("-c") or ([] if invocation.operands else input_texts)):
        return _classify_script(scripts[0], depth + 1, budget)
    if program in _SQL_CLIENTS:
        return _classify_sql_client(invocation, input_texts or _get_piped_texts(source))
    return [_classify_invocation(invocation)]


def _unwrap_command(program: str, words: list[str]) -> list[str]:
    """Return the command that `words` runs on behalf of the caller, as with `sudo` or `kubectl exec`."""
    if program in ("kubectl", "oc") and "exec" in words and "--" in words:
        return words[words.index("--") + 1 :]
    if [program, *words[1:3]] == ["python", "-m", "pip"] or [program, *words[1:2]] == ["uv", "pip"]:
        return words[words.index("pip") :]
    if program in ("docker", "podman") and words[1:2] == ["exec"]:
        operand_count = 2
    elif program in ("uv", "poetry") and words[1:2] == ["run"]:
        operand_count = 1
    elif program in _WRAPPER_OPERAND_COUNTS and words[:2] not in (["command", "-v"], ["command", "-V"]):
        operand_count = _WRAPPER_OPERAND_COUNTS[program]
    else:
        return []
    value_options = get_value_options(program)
    index = 1
    while index < len(words):
        if words[index].startswith("-") or _ASSIGNMENT.match(words[index]):
            index += 2 if words[index] in value_options else 1
        elif operand_count:
            operand_count, index = operand_count - 1, index + 1
        else:
            break
    return words[index:]


def _classify_find_actions(
    words: list[str], indexes: list[int], command: ShellCommand, depth: int, budget: _ParseBudget
) -> list[Operation]:
    targets = tuple(parse_invocation(words[: indexes[0]]).operands)
    operations = [_classify_invocation(parse_invocation(words))]
    for start, end in zip(indexes, [*indexes[1:], len(words)], strict=True):
        action_operations = _classify_words(words[start + 1 : end], command, None, depth + 1, budget)
        operations += [replace(operation, targets=targets) for operation in action_operations]
    return operations


def _get_piped_texts(source: ShellCommand | None) -> list[str]:
    if source and source.words[:1] in (["echo"], ["printf"]):
        return [" ".join(source.words[1:])]
    return [target for operator, target in source.redirections if operator.startswith("<<")] if source else []


def _classify_sql_client(invocation: Invocation, input_texts: list[str]) -> list[Operation]:
    statements = invocation.get_values("-c", "--command", "-e", "--execute", "-q", "--query", "-cmd")
    if invocation.program in ("sqlite3", "duckdb"):
        statements += invocation.operands[1:]
    operations = [operation for statement in statements + input_texts for operation in classify_sql(statement)]
    if not operations or invocation.get_values("-f", "--file", "-init", "-o", "--output"):
        operations.append(Operation("unknown", invocation.program))
    return operations


def _classify_invocation(invocation: Invocation) -> Operation:
    program, operands = invocation.program, invocation.operands
    if program == "curl":
        return classify_curl(invocation)
    if program == "redis-cli" and operands:
        operands[0] = operands[0].lower()
    side_effect = _SCRIPT_SIDE_EFFECTS.get(program)
    operation = find_operation(invocation) or _classify_by_verb(invocation)
    if operation.kind == "read" and side_effect:
        scripts = invocation.get_values("-e", "--expression", "-c") or operands[:1]
        return replace(operation, kind="unknown") if any(map(side_effect.search, scripts)) else operation
    if program in _DRY_RUN_PROGRAMS and operation.kind != "unknown" and _is_dry_run(invocation):
        return replace(operation, kind="read")
    if program == "dd":
        outputs = tuple(operand[3:] for operand in operands if operand.startswith("of="))
        return Operation("destructive" if outputs and outputs != ("/dev/null",) else "read", program, outputs)
    return operation


def _classify_by_verb(invocation: Invocation) -> Operation:
    if invocation.program in _VERB_PROGRAMS:
        for index, operand in enumerate(invocation.operands[:5]):
            if operand in _TABLES["verbs"]:
                name = " ".join([invocation.program, *invocation.operands[: index + 1]])
                return Operation(classify_name(operand), name, tuple(invocation.operands[index + 1 :]))
    return Operation("unknown", invocation.program.lower(), tuple(invocation.operands))


def _is_dry_run(invocation: Invocation) -> bool:
    values = invocation.options.get("--dry-run", invocation.options.get("--dryrun"))
    return values is not None and not {"none", "false"}.intersection(values)
