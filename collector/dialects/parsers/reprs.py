"""Parses objects that an instrumentation recorded with `repr`, such as `Message(role='user', parts=(...))`."""

import ast
import re
from typing import Any

from tracesieve.collector.dialects.parsers.values import MAX_LITERAL_LENGTH, normalize_json_value

_CONSTRUCTOR_PATTERN = re.compile(r"[A-Z]\w*\(\s*\w+=")
# Group 1 is a placeholder such as `<dict: 3 keys>`, which is not valid Python. Strings are matched only to skip them.
_STRING_OR_PLACEHOLDER_PATTERN = re.compile(r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|(<[^<>]*+>)""")


def parse_repr_fields(text: Any) -> dict[str, Any] | None:
    """Return the fields of an object's repr as JSON values, or None if `text` is not one. No code is executed."""
    if not isinstance(text, str) or len(text) > MAX_LITERAL_LENGTH or not _CONSTRUCTOR_PATTERN.match(text):
        return None
    source = _STRING_OR_PLACEHOLDER_PATTERN.sub(lambda match: "None" if match[1] else match[0], text)
    try:
        fields = normalize_json_value(_convert_expression(ast.parse(source, mode="eval").body))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        return None
    return fields if isinstance(fields, dict) else None


def _convert_expression(node: ast.expr) -> Any:
    if isinstance(node, ast.Call):
        return {keyword.arg: _convert_expression(keyword.value) for keyword in node.keywords}
    if isinstance(node, ast.Tuple | ast.List):
        return [_convert_expression(item) for item in node.elts]
    return ast.literal_eval(node)
