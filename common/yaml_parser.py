"""Parses user-written YAML with libyaml, typing scalars by the YAML 1.2 core schema."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import yaml
from yaml import MappingNode, MarkedYAMLError, Node, ScalarNode, SequenceNode

from tracesieve.common.errors import UserError

Location = Sequence[str | int]
MAX_DEPTH = 100
MAX_NODE_COUNT = 2_000_000
NO_BREAK_SPACE_HINT = "Replace the no-break spaces, which come with text copied from a web page."

_NO_BREAK_SPACE = "\u00a0"
_TAG_PREFIX = "tag:yaml.org,2002:"
# Causes that are hard to see in an editor, keyed by the bytes that indicate them.
_HINTS_BY_BYTES = {
    b"\t": "Indent with spaces, not tabs.",
    _NO_BREAK_SPACE.encode(): NO_BREAK_SPACE_HINT,
    b"```": "Remove the Markdown fence (```).",
}
_DEPTH_PROBLEM = f"nested too deeply (over {MAX_DEPTH} levels)"
_QUOTING_PROBLEMS = ("expected ','", "mapping values are not allowed", "undefined alias", "alphabetic or numeric")
_QUOTING_HINT = "Check the indents and brackets, and put quotes around text that holds any of : , ? *"
# Dates and zero-padded ids match none of these, so they stay strings, as in the JSON that they are compared with.
_SCALAR_PATTERN = re.compile(
    r"""(?P<null>~|null|Null|NULL|)
    |(?P<bool>true|True|TRUE|false|False|FALSE)
    |(?P<int>[-+]?(?:0|[1-9](?:_?[0-9])*|0b[01]+|0o[0-7]+|0x[0-9a-fA-F]+))
    |(?P<float>[-+]?(?:[0-9][0-9_]*\.[0-9_]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?[0-9]+[eE][-+]?[0-9]+
        |[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))
    |(?P<merge><<)""",
    re.VERBOSE,
)


class _SourceFloat(float):
    """A float that keeps its source text, so that `19.90` keeps its last digit where a string is expected."""

    source_text = ""

    def __str__(self) -> str:
        return self.source_text


class _Loader(yaml.CSafeLoader):
    depth = 0

    # libyaml's composer recurses in native code and would crash on deep nesting. It calls these around each node.
    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise MarkedYAMLError(problem=_DEPTH_PROBLEM, problem_mark=current_node.start_mark)

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        if kind is not ScalarNode:
            return _TAG_PREFIX + ("map" if kind is MappingNode else "seq")
        match = _SCALAR_PATTERN.fullmatch(value) if implicit[0] else None
        return f"{_TAG_PREFIX}{match.lastgroup if match else 'str'}"

    def construct_mapping(self, node: MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = set()
        for key_node, _ in node.value:
            if isinstance(key_node, ScalarNode):
                if (key_node.tag, key_node.value) in keys:
                    problem = f'found duplicate key "{key_node.value}"'
                    raise MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
                keys.add((key_node.tag, key_node.value))
        return super().construct_mapping(node, deep)

    def construct_string(self, node: ScalarNode) -> str:
        return str(node.value if node.style else node.value.strip(_NO_BREAK_SPACE))

    def construct_integer(self, node: ScalarNode) -> int:
        return int(node.value, 0)

    def construct_float(self, node: ScalarNode) -> float:
        number = _SourceFloat(self.construct_yaml_float(node))
        number.source_text = node.value
        return number


_Loader.add_constructor(f"{_TAG_PREFIX}str", _Loader.construct_string)
_Loader.add_constructor(f"{_TAG_PREFIX}timestamp", _Loader.construct_string)
_Loader.add_constructor(f"{_TAG_PREFIX}int", _Loader.construct_integer)
_Loader.add_constructor(f"{_TAG_PREFIX}float", _Loader.construct_float)


def parse_document(content: bytes, source: str) -> Any:
    """Return the single YAML document in `content`, or None if there is none. `source` names the file in errors."""
    try:
        documents = [document for document in yaml.load_all(content, _Loader) if document is not None]
    except MarkedYAMLError as error:
        raise UserError(f"{source}, {_describe_syntax_error(error, content)}") from None
    except yaml.YAMLError:
        raise UserError(f"{source}: not readable as text. Save it as UTF-8, without control characters.") from None
    except (ValueError, TypeError) as error:
        raise UserError(f"{source}: not valid YAML: {error}") from None
    if len(documents) > 1:
        raise UserError(f"{source}: holds {len(documents)} YAML documents. Remove the '---' between them.")
    _check_expanded_size(documents, source)
    return documents[0] if documents else None


def find_line_number(content: bytes, location: Location) -> int:
    """Return the 1-based line of the innermost key or list item of `location` that exists in `content`."""
    node = next(iter(yaml.compose_all(content, _Loader)), None)
    line_index = 0
    for segment in location:
        if child := _find_child(node, segment):
            line_index, node = child
    return line_index + 1


def _find_child(node: Node | None, segment: str | int) -> tuple[int, Node] | None:
    if isinstance(node, MappingNode):
        return next(((key.start_mark.line, value) for key, value in node.value if key.value == str(segment)), None)
    if isinstance(node, SequenceNode) and isinstance(segment, int) and segment < len(node.value):
        return node.value[segment].start_mark.line, node.value[segment]
    return None


def _describe_syntax_error(error: MarkedYAMLError, content: bytes) -> str:
    line_number = error.problem_mark.line + 1 if error.problem_mark else 1
    context_line_number = error.context_mark.line + 1 if error.context_mark else line_number
    lines = content.splitlines()
    nearby_lines = lines[context_line_number - 1 : context_line_number] + lines[max(0, line_number - 2) : line_number]
    problem = (error.problem or "").replace("exceeded maximum nesting depth", _DEPTH_PROBLEM)  # libyaml's own limit
    hints = [hint for indicator, hint in _HINTS_BY_BYTES.items() if any(indicator in line for line in nearby_lines)]
    if any(fragment in problem for fragment in _QUOTING_PROBLEMS):
        hints.append(_QUOTING_HINT)
    return " ".join([f"line {line_number}: not valid YAML: {problem}.", *hints[:1]])


def _check_expanded_size(data: Any, source: str) -> None:
    """Reject aliases that expand to more than `MAX_NODE_COUNT` values."""
    pending_values, node_count = [data], 0
    while pending_values:
        value = pending_values.pop()
        if isinstance(value, dict | list):
            pending_values.extend(value.values() if isinstance(value, dict) else value)
            node_count += len(value)
        if node_count > MAX_NODE_COUNT:
            raise UserError(f"{source}: expands to more than {MAX_NODE_COUNT:,} values. Check its anchors and aliases.")
