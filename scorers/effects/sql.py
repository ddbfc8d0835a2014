"""Parses SQL with sqlglot and classifies each statement."""

import logging
import re
from typing import TYPE_CHECKING, Any

from tracesieve.scorers.effects.masking import mask_pseudonyms, unmask_pseudonyms
from tracesieve.scorers.effects.model import EffectKind, Operation
from tracesieve.scorers.word_lists import load_word_lists

if TYPE_CHECKING:
    from sqlglot import exp

MAX_SQL_CHARACTERS = 20_000
_DIALECTS = ("postgres", "mysql", "tsql")
_TABLES = load_word_lists(__file__)
_KINDS_BY_KEYWORD: dict[str, EffectKind] = {word: kind for kind, words in _TABLES["keywords"].items() for word in words}
_READ_FUNCTION = re.compile("|".join(_TABLES["read_functions"]), re.IGNORECASE)
_READ_PRAGMA = re.compile("|".join(_TABLES["read_pragmas"]), re.IGNORECASE)
_READ_META_COMMAND = re.compile("|".join(_TABLES["read_meta_commands"]))
_EXPLAIN_PREFIX = re.compile(r"\s*(?:\([^()]*\)|(?:analy[sz]e|verbose|query\s+plan|format\s*=\s*\w+)\b\s*)*", re.I)

# sqlglot logs the text of each statement that it cannot parse in full.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parse_sql(text: str) -> "list[exp.Expr] | None":
    """Return the syntax tree of each statement in `text`, trying the PostgreSQL, MySQL and T-SQL dialects in turn.

    The result is None if no dialect parses `text` or it exceeds `MAX_SQL_CHARACTERS`. Pseudonyms in the trees are
    masked: see `masking.unmask_pseudonyms`.
    """
    import sqlglot

    if len(text) > MAX_SQL_CHARACTERS:
        return None
    for dialect in _DIALECTS:
        try:
            statements = sqlglot.parse(mask_pseudonyms(text), dialect=dialect)
        except RecursionError:
            return None
        except Exception:  # Besides its own errors, sqlglot raises built-in ones on some malformed input.
            continue
        return [statement for statement in statements if statement and statement.key != "semicolon"]
    return None


def classify_sql(text: str) -> list[Operation]:
    """Return the operations of the SQL statements in `text`. Text that cannot be parsed is one `unknown` operation."""
    if _READ_META_COMMAND.fullmatch(text.strip()):
        return [Operation("read", "describe")]
    statements = parse_sql(text)
    if not statements or "/*!" in text:  # MySQL executes such a comment.
        return [Operation("unknown", "sql")]
    return [operation for statement in statements for operation in _classify_statement(statement)]


def _classify_statement(statement: "exp.Expr") -> list[Operation]:
    from sqlglot import exp

    if isinstance(statement, exp.Command):
        return _classify_command(statement.name.lower(), statement.text("expression"))
    if isinstance(statement, exp.Pragma):
        return [Operation("read" if _READ_PRAGMA.fullmatch(statement.this.sql()) else "unknown", "pragma")]
    if isinstance(statement, exp.Describe) and str(statement.args.get("style")).lower() != "analyze":
        return [Operation("read", "describe", _get_table_names(statement))]
    operations = []
    for node in statement.walk():  # A query can contain a write, as in `WITH moved AS (DELETE ...) SELECT ...`.
        if operation := _classify_node(node):
            operations.append(operation)
    if isinstance(statement, exp.Query):
        return operations or [Operation("read", "select", _get_table_names(statement))]
    return operations or [Operation(_KINDS_BY_KEYWORD.get(statement.key, "unknown"), statement.key)]


def _classify_command(keyword: str, remainder: str) -> list[Operation]:
    """Classify a statement of which sqlglot only recognizes the first keyword."""
    if keyword != "explain":
        kind = "unknown" if keyword == "set" else _KINDS_BY_KEYWORD.get(keyword, "unknown")
        return [Operation(kind, keyword, tuple(unmask_pseudonyms(remainder).split()[-1:]))]
    explained_text = _EXPLAIN_PREFIX.sub("", remainder, count=1)
    if "analy" not in remainder.removesuffix(explained_text).lower():
        return [Operation("read", keyword)]
    is_nested = explained_text.lower().startswith(keyword)
    return [Operation("unknown", keyword)] if is_nested else classify_sql(explained_text)


def _classify_node(node: Any) -> Operation | None:
    match node.key:
        case "delete" | "update":
            if node.parent and node.parent.key == "when":  # A branch of MERGE.
                return None
            conditions = _get_conditions(node)
            is_destructive = node.key == "delete" or conditions is None
            return Operation("destructive" if is_destructive else "write", node.key, _get_targets(node), conditions)
        case "drop":
            object_type = str(node.args.get("kind") or "").lower()
            targets = _get_table_names(node) or tuple(
                _get_name(column) for column in node.walk() if column.key == "column"
            )
            return Operation("destructive", f"drop {object_type}".strip(), targets)
        case "truncatetable":
            return Operation("destructive", "truncate", _get_table_names(node))
        case "droppartition":
            return Operation("destructive", "drop partition", _get_targets(node.root()))
        case "insert" if node.args.get("overwrite"):
            return Operation("destructive", "overwrite", _get_targets(node))
        case "create" if node.args.get("replace") and node.args.get("kind") == "TABLE":
            return Operation("destructive", "overwrite", _get_targets(node))
        case "insert" | "create" | "alter" | "merge" | "into":
            return Operation("write", "create" if node.key == "into" else node.key, _get_targets(node))
        case "anonymous" if not _READ_FUNCTION.fullmatch(node.name):
            return Operation("unknown", node.name.lower())
        case "nextvaluefor" | "lock":
            return Operation("unknown", "select")
    return None


def _get_conditions(statement: Any) -> tuple[str, ...] | None:
    """Return the literals of the `WHERE` clause, or None if there is none or it names no column, as in `1 = 1`."""
    where = statement.args.get("where")
    nodes = list(where.walk()) if where else []
    if not any(node.key == "column" for node in nodes):
        return None
    return tuple(_get_name(node) for node in nodes if node.key == "literal")


def _get_targets(statement: Any) -> tuple[str, ...]:
    return _get_table_names(statement.this) if statement.this else ()


def _get_table_names(root: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_get_name(node) or node.db for node in root.walk() if node.key == "table"))


def _get_name(node: Any) -> str:
    return unmask_pseudonyms(node.name)
