"""Parses a Bash script into its simple commands, with tree-sitter."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from tracesieve.scorers.effects.masking import mask_pseudonyms, unmask_pseudonyms

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_SCRIPT_CHARACTERS = 100_000
_OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "&"})
_REDIRECTIONS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_SEQUENCES = frozenset({"program", "list", "pipeline", "redirected_statement", "command", "comment"})
_LITERALS = frozenset({"word", "number", "raw_string", "string_content", "heredoc_start", "heredoc_end", "comment"})
_UNQUOTED_ESCAPE = re.compile(r"\\(?:\n|(.))")
_QUOTED_ESCAPE = re.compile(r'\\(?:\n|(["$`\\]))')


class Redirection(NamedTuple):
    """`operator` includes any descriptor, as in `2>`. For `<<` and `<<<`, `target` is the input text."""

    operator: str
    target: str


@dataclass(slots=True)
class ShellCommand:
    """A simple command.

    Attributes:
        words: The program and its arguments, unquoted. Variables and substitutions are kept as written.
        assignments: The `NAME=value` words before the program.
        operator: The operator that joins it to the previous command. A line break counts as `;`.
        is_nested: Whether it is inside a substitution, a subshell, a loop, a condition or a function.
    """

    words: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    operator: str = ""
    is_nested: bool = False


def parse_shell(script: str) -> list[ShellCommand] | None:
    """Return every simple command in `script`, nested ones included, in source order.

    The result is None if `script` has a syntax error, is nested too deeply or exceeds `MAX_SCRIPT_CHARACTERS`.
    """
    from tree_sitter import Parser

    if len(script) > MAX_SCRIPT_CHARACTERS:
        return None
    root = Parser(_load_language()).parse(mask_pseudonyms(script).encode(errors="replace")).root_node
    if root.has_error:
        return None
    collector = _CommandCollector()
    try:
        collector.visit_node(root, is_nested=False)
    except RecursionError:
        return None
    return collector.commands


@cache
def _load_language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _CommandCollector:
    def __init__(self) -> None:
        self.commands: list[ShellCommand] = []
        self._operator = ";"

    def visit_node(self, node: "Node", is_nested: bool) -> None:
        node_type = node.type
        if node_type in _OPERATORS:
            self._operator = node_type
        elif node_type == "command":
            self._read_command(node, self._add_command(is_nested))
        elif node_type == "redirected_statement":
            self._read_redirected_statement(node, is_nested)
        elif node_type == "variable_assignment":
            self._add_command(is_nested).assignments.append(_unquote_node(node))
            self._visit_children(node, is_nested=True)
        elif node_type in _REDIRECTIONS:  # As in `$(> file)`, or after a function's body.
            self._read_redirection(node, self._add_command(is_nested))
        elif node_type not in _LITERALS:
            self._visit_children(node, is_nested or node_type not in _SEQUENCES)

    def _visit_children(self, node: "Node", is_nested: bool) -> None:
        for child in node.children:
            self.visit_node(child, is_nested)

    def _add_command(self, is_nested: bool) -> ShellCommand:
        command = ShellCommand(operator=self._operator if self.commands else "", is_nested=is_nested)
        self.commands.append(command)
        self._operator = ";"
        return command

    def _read_command(self, node: "Node", command: ShellCommand) -> None:
        for child in node.named_children:
            if child.type in _REDIRECTIONS:
                self._read_redirection(child, command)
                continue
            (command.assignments if child.type == "variable_assignment" else command.words).append(_unquote_node(child))
            self._visit_children(child, is_nested=True)

    def _read_redirected_statement(self, node: "Node", is_nested: bool) -> None:
        first_index = len(self.commands)
        if body := node.child_by_field_name("body"):
            self.visit_node(body, is_nested)
        # The grammar attaches a redirection to a whole list or pipeline, but it applies to the last command.
        candidates = [command for command in self.commands[first_index:] if command.is_nested == is_nested]
        command = candidates[-1] if candidates else self._add_command(is_nested or body is not None)
        for child in node.named_children:
            if child.type in _REDIRECTIONS:
                self._read_redirection(child, command)

    def _read_redirection(self, node: "Node", command: ShellCommand) -> None:
        if node.type == "heredoc_redirect":
            for child in node.children:
                if child.type in _REDIRECTIONS:
                    self._read_redirection(child, command)
                elif child.type == "heredoc_body":
                    command.redirections.append(Redirection("<<", _get_text(child)))
                    self._visit_children(child, is_nested=True)
                else:  # The rest of the line, as in `cat <<EOF | psql`.
                    self.visit_node(child, command.is_nested)
            command.words += map(_unquote_node, node.children_by_field_name("argument"))
            return
        operator, operands = "", []
        for child in node.children:
            if child.is_named and child.type != "file_descriptor":
                operands.append(child)
            else:
                operator += _get_text(child)
        command.redirections.append(Redirection(operator, _unquote_node(operands[0]) if operands else ""))
        command.words += map(_unquote_node, operands[1:])  # The grammar reads `ls >file -l` as two destinations.
        for operand in operands:
            self.visit_node(operand, is_nested=True)


def _get_text(node: "Node") -> str:
    return unmask_pseudonyms((node.text or b"").decode(errors="replace"))


def _unquote_node(node: "Node") -> str:
    match node.type:
        case "word":
            return _UNQUOTED_ESCAPE.sub(r"\1", _get_text(node))
        case "raw_string":
            return _get_text(node)[1:-1]
        case "ansi_c_string":
            return _get_text(node)[2:-1]
        case "string":
            return _QUOTED_ESCAPE.sub(r"\1", _get_text(node)[1:-1])
        case "command_name" | "concatenation" | "variable_assignment":
            return "".join(map(_unquote_node, node.children))
    return _get_text(node)
