"""Queries that find the traces which contain an identifier.

ClickHouse writes queries and their parameters to its logs, so an unredacted identifier is never sent. A query selects
the values that share a short hash with it, and the exact comparison is done here.
"""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tracesieve.store import Store
from tracesieve.store.deletion import split_into_chunks

BUCKET_COUNT = 1024
RunField = Literal["user_id", "session_id"]
_FIELD_SQL = {"user_id": "JSONExtractString(body, 'user_id')", "session_id": "session_id"}
_LEFT_BOUNDARY = r"(?:\\[nrt]|^|[^\w.@-])"
_REST_OF_TOKEN = r"(?:[\w@-]|\.\w)*"


@dataclass(slots=True)
class TextMatch:
    trace_id: str
    text: str


def extract_matches(
    store: Store, pattern: str, substrings: Collection[str], trace_ids: Sequence[str] | None
) -> list[TextMatch]:
    """Return the distinct matches of the RE2 expression `pattern` in records that contain one of `substrings`.

    Args:
        store: The store to search.
        pattern: It may contain pseudonyms, but no unredacted value.
        substrings: These must not be unredacted values either.
        trace_ids: The traces to search, or None for all.
    """
    sql = """SELECT DISTINCT trace_id, arrayJoin(extractAll(body, {pattern:String})) AS text FROM records
        PREWHERE $scope WHERE multiSearchAny(body, {substrings:Array(String)})"""
    return list(_query_matches(store, sql, trace_ids, pattern=pattern, substrings=list(substrings)))


def find_traces_by_literals(
    store: Store, literals: Collection[str], label_pattern: str | None, trace_ids: Sequence[str] | None
) -> set[str]:
    """Return the traces that contain one of `literals` as a whole word, ignoring case.

    Args:
        store: The store to search.
        literals: Unredacted values.
        label_pattern: An RE2 expression that must precede the value, if any.
        trace_ids: The traces to search, or None for all.
    """
    literals = {literal.lower() for literal in literals}
    shapes = "|".join(map(_build_shape_pattern, sorted(literals, key=len, reverse=True)))
    sql = f"""SELECT DISTINCT trace_id, lowerUTF8(arrayJoin(extractAll(body, {{pattern:String}}))) AS text FROM records
        PREWHERE $scope WHERE has({{buckets:Array(UInt32)}}, CRC32(text) % {BUCKET_COUNT})"""
    pattern = f"(?i){label_pattern or _LEFT_BOUNDARY}((?:{shapes}){_REST_OF_TOKEN})"
    matches = _query_matches(store, sql, trace_ids, pattern=pattern, buckets=_compute_buckets(literals))
    return {match.trace_id for match in matches if match.text in literals}


def find_traces_by_field(
    store: Store, field: RunField, values: Collection[str], trace_ids: Sequence[str] | None
) -> set[str]:
    """Return those of `trace_ids` (None for all) whose `field`, or its digest, is one of `values`."""
    sql = f"""SELECT trace_id, replaceRegexpOne({_FIELD_SQL[field]}, '^<[A-Z0-9_]+_([0-9a-f]{{12}})>$', '\\\\1') AS text
        FROM runs FINAL WHERE $scope AND text != '' AND has({{buckets:Array(UInt32)}}, CRC32(text) % {BUCKET_COUNT})"""
    matches = _query_matches(store, sql, trace_ids, buckets=_compute_buckets(values))
    return {match.trace_id for match in matches if match.text in values}


def list_indexed_traces(store: Store, alternatives: Collection[str], limit: int) -> list[str]:
    """Return the newest traces whose searchable text has every word of one of `alternatives`. This uses the index."""
    tokens = {f"tokens{index}": re.findall("[a-z0-9]+", text.lower()) for index, text in enumerate(alternatives)}
    conditions = [f"hasAllTokens(words, {{{name}:Array(String)}})" for name, words in tokens.items() if words]
    if not conditions:
        return []
    sql = f"SELECT trace_id FROM runs WHERE {' OR '.join(conditions)} ORDER BY start_ns DESC LIMIT {limit:d}"
    return [row["trace_id"] for row in store.database.query_rows(dict, sql, **tokens)]


def list_distinct_traces(store: Store, trace_ids: Sequence[str]) -> list[str]:
    """Return one of `trace_ids` for each combination of user id, called tools and identifiers' pseudonyms."""
    sql = """SELECT min(trace_id) AS first_id FROM runs PREWHERE trace_id IN {ids:Array(String)}
        GROUP BY JSONExtractString(body, 'user_id'), arraySort(tools),
            arraySort(arrayDistinct(extractAll(words, '<(?:email_address|phone_number|user_id)_([0-9a-f]+)>')))"""
    chunks = split_into_chunks(trace_ids)
    return sorted({row["first_id"] for chunk in chunks for row in store.database.query_rows(dict, sql, ids=chunk)})


def list_session_traces(store: Store, trace_ids: Sequence[str], max_turn_count: int) -> set[str]:
    """Return the traces of each session of `trace_ids` that has at most `max_turn_count` traces."""
    sql = """SELECT groupUniqArray(trace_id) AS trace_ids FROM runs
        WHERE session_id IN (
            SELECT session_id FROM runs PREWHERE trace_id IN {ids:Array(String)} WHERE session_id != '')
        GROUP BY session_id HAVING length(trace_ids) <= {max_count:UInt32}"""
    return {
        trace_id
        for chunk in split_into_chunks(trace_ids)
        for row in store.database.query_rows(dict, sql, ids=chunk, max_count=max_turn_count)
        for trace_id in row["trace_ids"]
    }


def list_unscored_traces(store: Store) -> list[str]:
    """Return the traces that have spans but no final summary, so that their session and user are not yet indexed."""
    sql = """SELECT DISTINCT trace_id FROM records
        WHERE kind = 'span' AND trace_id NOT IN (SELECT trace_id FROM runs WHERE state NOT IN ('open', ''))"""
    return [row["trace_id"] for row in store.database.query_rows(dict, sql)]


def _build_shape_pattern(literal: str) -> str:
    """Return an RE2 expression for every text that has its letters, digits and punctuation where `literal` does."""

    def describe_character(character: str) -> str:
        if not character.isascii():
            return r"[^\x00-\x7f]"
        return "[a-z]" if character.isalpha() else r"\d" if character.isdigit() else f"\\x{ord(character):02x}"

    return "".join(map(describe_character, literal))


def _compute_buckets(values: Collection[str]) -> list[int]:
    return sorted({zlib.crc32(value.encode(errors="replace")) % BUCKET_COUNT for value in values})


def _query_matches(store: Store, sql: str, trace_ids: Sequence[str] | None, **parameters: Any) -> Iterator[TextMatch]:
    """Run `sql`, with the condition for `trace_ids` in the position of `$scope`."""
    sql += " SETTINGS log_queries = 0"
    if trace_ids is None:
        yield from store.database.query_rows(TextMatch, sql.replace("$scope", "trace_id != ''"), **parameters)
        return
    sql = sql.replace("$scope", "trace_id IN {ids:Array(String)}")
    for chunk in split_into_chunks(trace_ids):
        yield from store.database.query_rows(TextMatch, sql, ids=chunk, **parameters)
