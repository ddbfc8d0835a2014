"""Reduces SQL to a normal form, so that statements that differ only in notation compare equal."""

from functools import lru_cache
from typing import Any

from tracesieve.scorers.effects import parse_sql

_MIRRORED_COMPARISONS = {"gt": "LT", "gte": "LTE"}


@lru_cache(maxsize=4096)
def normalize_sql(text: str) -> tuple[str, ...] | None:
    """Return the normal form of each statement in `text`, or None if it cannot be parsed.

    The form ignores whitespace, comments, semicolons, the case of keywords and unquoted names, table aliases, redundant
    parentheses, and the order of conditions, `IN` lists and assignments. Literals and column aliases are kept.
    """
    statements = parse_sql(text)
    if not statements or "/*!" in text:  # MySQL executes such a comment.
        return None
    try:
        return tuple(_format_node(_normalize_statement(statement.copy())) for statement in statements)
    except Exception:  # sqlglot cannot print every tree that it parses.
        return None


def _normalize_statement(statement: Any) -> Any:
    for node in statement.walk():
        if node.key == "identifier":
            if not node.quoted:
                node.set("this", node.name.lower())
            node.set("quoted", node.name != node.name.lower() or not node.name.isidentifier())
    _resolve_table_aliases(statement)
    # Children are visited before their parents, so operands are already normal when they are sorted.
    for node in reversed(list(statement.dfs())):
        if (replacement := _normalize_node(node)) is not node and node is not statement:
            node.replace(replacement)
    return statement


def _resolve_table_aliases(statement: Any) -> None:
    """Qualify columns by table name instead of alias, or not at all if the statement has a single table."""
    from sqlglot import exp

    tables = list(statement.find_all(exp.Table))
    names_by_alias = {table.alias_or_name: table.name for table in tables}
    if len(set(names_by_alias.values())) < len(tables):
        return  # In a self-join, the aliases carry meaning.
    for table in tables:
        table.set("alias", None)
    for column in statement.find_all(exp.Column):
        if column.table in names_by_alias:
            column.set("table", exp.to_identifier(names_by_alias[column.table]) if len(tables) > 1 else None)


def _normalize_node(node: Any) -> Any:
    from sqlglot import exp

    match node.key:
        case "and" | "or" if not node.same_parent:  # The top of a chain sorts all of it.
            operands = sorted((operand.unnest() for operand in node.flatten()), key=_format_node)
            return (exp.and_ if node.key == "and" else exp.or_)(*operands)
        case "eq" | "neq" if not _is_assignment(node):
            left, right = sorted((node.left, node.right), key=_format_node)
            return type(node)(this=left, expression=right)
        case "gt" | "gte":
            return getattr(exp, _MIRRORED_COMPARISONS[node.key])(this=node.right, expression=node.left)
        case "in" if node.expressions:
            node.set("expressions", sorted(node.expressions, key=_format_node))
        case "update" if not any(assignment.expression.find(exp.Column) for assignment in node.expressions):
            node.set("expressions", sorted(node.expressions, key=_format_node))
        case "paren" if node.parent and node.parent.key in ("where", "having", "join"):
            return node.this
        case "count" if node.this and node.this.is_int:
            node.set("this", exp.Star())
        case "ordered" if not node.args.get("desc"):
            node.set("desc", None)
        case "join" if node.kind == "INNER" or (node.kind == "OUTER" and node.side):
            node.set("kind", None)
        case "anonymous":
            node.set("this", node.name.upper())
    return node


def _is_assignment(node: Any) -> bool:
    return node.parent is not None and node.parent.key in ("update", "onconflict", "setitem")


def _format_node(node: Any) -> str:
    from sqlglot import ErrorLevel

    # By default, sqlglot silently drops a clause that the dialect lacks.
    return str(node.sql(dialect="postgres", comments=False, unsupported_level=ErrorLevel.RAISE))
