"""Looks up a program and its arguments in the table of known commands."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import product

from tracesieve.scorers.effects.model import KIND_RANKS, EffectKind, Operation
from tracesieve.scorers.word_lists import load_word_lists

_SYSTEM_DIRECTORY = re.compile(r"^(?:/usr(?:/local)?|/opt/homebrew|\S*venv)?/s?bin/")
_END_OF_OPERANDS = "$"


@dataclass(slots=True)
class Invocation:
    """A command's words, split by their role.

    Attributes:
        options: The values of each option. `-rf` is listed as itself, as `-r` and as `-f`.
    """

    program: str
    operands: list[str]
    options: dict[str, list[str]]

    def get_values(self, *option_names: str) -> list[str]:
        """Return the values that were given to any of `option_names`."""
        return [value for name in option_names for value in self.options.get(name, ())]


@dataclass(slots=True)
class _Rule:
    kind: EffectKind
    subcommands: list[str]
    options: list[str]
    allows_operands: bool

    def matches(self, invocation: Invocation) -> bool:
        extra_count = len(invocation.operands) - len(self.subcommands)
        return (
            (extra_count == 0 or (extra_count > 0 and self.allows_operands))
            and all(map(fnmatchcase, invocation.operands, self.subcommands))
            and all(option in invocation.options for option in self.options)
        )


def normalize_program(word: str) -> str:
    """Remove a system directory and a version from a program's name. `./ls` stays, since it may be anything."""
    program = _SYSTEM_DIRECTORY.sub("", word)
    return program.rstrip("0123456789.") if program.startswith(("python", "pip")) else program


def parse_invocation(words: list[str]) -> Invocation:
    """Split the non-empty `words` of a command into its program, operands and options."""
    invocation = Invocation(normalize_program(words[0]), [], {})
    value_options = get_value_options(invocation.program)
    arguments = iter(words[1:])
    for word in arguments:
        if word == "--":
            invocation.options[word] = []
            invocation.operands += arguments
        elif not word.startswith("-") or word == "-":
            invocation.operands.append(word)
        elif word.startswith("--") or word in value_options:
            name, separator, value = word.partition("=")
            values = invocation.options.setdefault(name, [])
            if separator or name in value_options:
                values.append(value if separator else next(arguments, ""))
        else:
            invocation.options.setdefault(word, [])
            for index, letter in enumerate(word[1:], start=2):
                values = invocation.options.setdefault(f"-{letter}", [])
                if f"-{letter}" in value_options:
                    values.append(word[index:] or next(arguments, ""))
                    break
    return invocation


def get_value_options(program: str) -> frozenset[str]:
    """Return the options of `program` that take the next word as their value."""
    return _load_tables()[1].get(program, frozenset())


def find_operation(invocation: Invocation) -> Operation | None:
    """Return the operation of the most specific rule that matches `invocation`, or None if no rule does."""
    rule = next((rule for rule in _load_tables()[0].get(invocation.program, ()) if rule.matches(invocation)), None)
    if rule is None:
        return None
    subcommand_count = len(rule.subcommands)
    flags = rule.options if rule.kind == "destructive" else []
    name = " ".join([invocation.program, *invocation.operands[:subcommand_count], *flags])
    return Operation(rule.kind, name.lower(), tuple(invocation.operands[subcommand_count:]))


@cache
def _load_tables() -> tuple[dict[str, list[_Rule]], dict[str, frozenset[str]]]:
    tables = load_word_lists(__file__)
    rules: dict[str, list[_Rule]] = defaultdict(list)
    for kind in KIND_RANKS:
        for line in tables[kind]:
            for program, *terms in _expand_alternatives(line):
                options = [term for term in terms if term.startswith("-")]
                subcommands = [term for term in terms if term not in options and term != _END_OF_OPERANDS]
                rules[program].append(_Rule(kind, subcommands, options, _END_OF_OPERANDS not in terms))
    for program_rules in rules.values():
        program_rules.sort(key=_get_precedence, reverse=True)
    value_options = {
        program: frozenset(options.split())
        for programs, options in tables["value_options"].items()
        for program in programs.split("|")
    }
    return rules, value_options


def _expand_alternatives(line: str) -> list[tuple[str, ...]]:
    return list(product(*(term.split("|") for term in line.replace("| ", "|").split())))


def _get_precedence(rule: _Rule) -> tuple[int, int]:
    return len(rule.subcommands) + len(rule.options) + (not rule.allows_operands), KIND_RANKS[rule.kind]
