"""Classify the cells of tables in JSON, such as `{"columns": [...], "rows": [[...]]}`, by their column headers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracesieve.redaction.core.field_categories import FREE_TEXT, NON_SENSITIVE, KeyClassifier, classify_sibling_label
from tracesieve.redaction.recognizers.person_records import classify_columns
from tracesieve.redaction.recognizers.phrase_values import is_strong_secret

_HEADER_LIST_KEY = re.compile(r"(?:col(?:umn)?|field|head(?:er|ing))s?(?:_?names)?|keys|schema", re.IGNORECASE)
_HEADER = re.compile(r"(?:[^\W\d][\w .'/#()-]{0,63})?")


class _JsonNode(NamedTuple):
    offset: int
    text: str
    """A scalar without its quotes, or the opening bracket of a container."""
    children: list["_JsonNode"]


def has_sensitive_header(literals: list[str], key_classifier: KeyClassifier) -> bool:
    """Return whether any quoted string in `literals` could be the header of a sensitive column.

    This check avoids the cost of `classify_cells` for documents such as numeric matrices.
    """
    headers = (literal[1:-1] for literal in literals if _HEADER.fullmatch(literal, 1, len(literal) - 1))
    return any(key_classifier.classify_key(header) not in NON_SENSITIVE for header in headers)


def classify_cells(tokens: Iterable[re.Match[str]], key_classifier: KeyClassifier) -> dict[int, str]:
    """Return the category of each cell in a sensitive column, by the cell's offset.

    Args:
        tokens: The brackets and scalars of the document, in order.
        key_classifier: Classifies the column headers.
    """
    cell_categories: dict[int, str] = {}
    for container in _parse_containers(tokens):
        for column_categories, rows in _find_tables(container, key_classifier):
            for row in rows:
                if row.text != "[":
                    continue
                for category, cell in zip(column_categories, row.children, strict=False):
                    if category not in NON_SENSITIVE:
                        cell_categories[cell.offset] = category
    return cell_categories


def _parse_containers(tokens: Iterable[re.Match[str]]) -> list[_JsonNode]:
    """Return every object and array in the document, at any depth."""
    containers = []
    stack = [_JsonNode(0, "", [])]
    for token in tokens:
        if token[0] not in "]}":
            node = _JsonNode(token.start(), token[0].strip("\"'"), [])
            stack[-1].children.append(node)
            if token[0] in "[{":
                stack.append(node)
                containers.append(node)
        elif len(stack) > 1:
            stack.pop()
    return containers


def _find_tables(container: _JsonNode, key_classifier: KeyClassifier) -> Iterator[tuple[list[str], list[_JsonNode]]]:
    """Yield the categories and rows of an object with a header list, an array with a header row, or each pair."""
    arrays = {key: node for key, node in _get_members(container).items() if node.text == "["}
    if header_list := next((node for key, node in arrays.items() if _HEADER_LIST_KEY.fullmatch(key)), None):
        headers = [_get_members(column).get("name", column).text for column in header_list.children]
        categories = classify_columns(headers, key_classifier)
        yield from ((categories, node.children) for node in arrays.values() if node is not header_list)
    elif container.text == "[" and container.children and container.children[0].text == "[":
        headers = [cell.text for cell in container.children[0].children]
        categories = classify_columns(headers, key_classifier) if all(map(_HEADER.fullmatch, headers)) else []
        is_pair_list = (  # As in `[["cookie", "a"], ["accept", "b"]]`.
            len(categories) == 2
            and categories[0] == "SECRET"
            and (categories[1] == FREE_TEXT or is_strong_secret(headers[1]))
        )
        if not (is_pair_list or NON_SENSITIVE.issuperset(categories)):
            yield categories, container.children[1:]
            return
        for pair in container.children:
            if len(pair.children) == 2:
                yield [FREE_TEXT, classify_sibling_label(pair.children[0].text, key_classifier)], [pair]


def _get_members(node: _JsonNode) -> dict[str, _JsonNode]:
    if node.text != "{":
        return {}
    return {key.text: value for key, value in zip(node.children[::2], node.children[1::2], strict=False)}
