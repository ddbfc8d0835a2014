"""Queries for the trace list: filters, text search, sorting, keyset pagination and facets."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tracesieve.common.errors import UserError
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.trace_query import (
    MAX_TIMESTAMP_NS,
    NO_VALUE,
    Facets,
    SortOrder,
    TraceCount,
    TracePage,
    TraceQuery,
    TraceSelection,
)
from tracesieve.store import Database, Store
from tracesieve.store.queries.extents import build_extent_sql, list_extents
from tracesieve.store.runs import PRIMARY_KEY_FILTER_SQL, build_key_parameters
from tracesieve.store.schema import NON_ASCII_TEXT_SQL

MAX_SEARCH_TERMS = 32
MAX_TOKENS_PER_TERM = 4
MAX_FACET_VALUES = 200
MAX_COUNTED_TRACES = 1000

# Sort keys are integers, so that a cursor represents them exactly.
_SORT_KEY_SQL: dict[SortOrder, str] = {
    "newest": "start_ns",
    "oldest": "start_ns",
    "slowest": "toUInt64(duration_seconds * 1e6)",
    "costliest": "toUInt64(greatest(0, least(1e9, ifNull(cost, 0))) * 1e9)",
    "tokens": "tokens",
    "spans": "span_count",
    "riskiest": "toUInt64(ifNull(failure_probability * 1e9 + 1, 0))",
}
_SCORERS_BY_VERDICT_SQL = {
    "pass": "passed",
    "fail": "failed",
    "error": "errored",
    None: "arrayConcat(passed, failed, errored)",
}
_FILTER_SQL = {
    "service": "service = {service:String}",
    "family": "family = {family:String}",
    "version": "version = {version:String}",
    "session": "session_id = {session:String}",
    "tool": "has(tools, {tool:String})",
    "stage": "has(failed_stages, {stage:String})",
    "flagged": "flagged = {flagged:Bool}",
    "reviewed": "reviewed = {reviewed:Bool}",
    "agent": "is_agent_run = {agent:Bool}",
    "rule": "rule = {rule:String}",
    "policy_version": "policy_version = {policy_version:String}",
    "kept": "keep = {kept:Bool}",
    "judged": "judge = {judged:Bool}",
    "finished": "(state NOT IN ('open', 'paused')) = {finished:Bool}",
    "component": "has(components, {component:String})",
    "issue": "has(issues, {issue:String})",
    "topic": "topic = {topic:String}",
    "min_failure_probability": "failure_probability >= {min_failure_probability:Float64}",
}
_FACET_SQL = {
    "services": "service",
    "families": "family",
    "versions": "version",
    "tools": "arrayJoin(tools)",
    "passed": "arrayJoin(passed)",
    "failed": "arrayJoin(failed)",
    "errored": "arrayJoin(errored)",
}
_CURSOR_PATTERN = re.compile(r"(?P<sort>[a-z]+)-(?P<sort_key>[0-9]{1,20})-(?P<trace_id>[0-9a-f]{32})")


@dataclass
class SearchScope:
    """Adjusts the matches of a search.

    Attributes:
        ids_by_term: The traces that match a term even if they do not contain it.
        complete_terms: The terms whose entry in `ids_by_term` includes every trace that contains them.
        excluded_ids: The traces that do not match even if they contain every term.
        warning: Says how the adjustments are incomplete, if they are.
    """

    ids_by_term: dict[str, list[str]] = field(default_factory=dict)
    complete_terms: set[str] = field(default_factory=set)
    excluded_ids: set[str] = field(default_factory=set)
    warning: str | None = None


class _Position(NamedTuple):
    sort_key: int
    trace_id: str


@dataclass(slots=True)
class _MatchedRow:
    sort_key: int
    trace_id: str
    start_ns: int
    scored_ns: int

    @property
    def position(self) -> _Position:
        return _Position(self.sort_key, self.trace_id)


def build_where_clause(selection: TraceSelection, scope: SearchScope | None = None) -> tuple[str, dict[str, Any]]:
    """Return the WHERE condition on the `runs` table for `selection`, and its parameters."""
    parameters = {name: value for name, value in selection if name in _FILTER_SQL and value is not None}
    parameters |= {name: "" for name in ("service", "family", "version") if parameters.get(name) == NO_VALUE}
    conditions = ["span_count > 0", "start_ns >= {since:UInt64}", "start_ns < {until:UInt64}"]
    conditions += [_FILTER_SQL[name] for name in parameters]
    parameters |= {"since": selection.since_ns, "until": selection.until_ns}
    if isinstance(selection, TraceQuery):
        scorers_sql = _SCORERS_BY_VERDICT_SQL[selection.verdict]
        if selection.scorer is not None:
            conditions.append(f"has({scorers_sql}, {{scorer:String}})")
            parameters["scorer"] = selection.scorer
        elif selection.verdict:
            conditions.append(f"notEmpty({scorers_sql})")
        scope = scope or SearchScope()
        if scope.excluded_ids:
            conditions.append("trace_id NOT IN {excluded_ids:Array(String)}")
            parameters["excluded_ids"] = sorted(scope.excluded_ids)
        for index, term in enumerate(parse_search_terms(selection.q or "")):
            condition, term_parameters = _build_search_condition(term, f"term{index}")
            if term in scope.ids_by_term:
                parameters[f"ids{index}"] = scope.ids_by_term[term]
                text_condition = "0" if term in scope.complete_terms else condition
                condition = f"(trace_id IN {{ids{index}:Array(String)}} OR {text_condition})"
            conditions.append(condition)
            parameters |= term_parameters
    return " AND ".join(conditions), parameters


def list_traces(store: Store, query: TraceQuery, scope: SearchScope | None = None) -> TracePage:
    """Return one page of the summaries that match `query`.

    Raises:
        UserError: `query.cursor` is invalid, or `query.q` has too many terms.
    """
    matched_rows = _find_matching_rows(store.database, query, scope, query.limit + 1, _parse_cursor(query))
    return _load_page(store, query, scope, matched_rows)


def list_and_count_traces(
    store: Store, query: TraceQuery, scope: SearchScope | None = None
) -> tuple[TracePage, TraceCount]:
    """Return the results of `list_traces` and `count_traces`. A first page in time order needs one search for both."""
    if query.cursor or query.sort not in ("newest", "oldest"):
        with ThreadPoolExecutor(1) as executor:
            count_future = executor.submit(count_traces, store, query, scope)
            return list_traces(store, query, scope), count_future.result()
    matched_rows = _find_matching_rows(store.database, query, scope, max(query.limit, MAX_COUNTED_TRACES) + 1)
    return _load_page(store, query, scope, matched_rows), _count_rows(matched_rows)


def _load_page(
    store: Store, query: TraceQuery, scope: SearchScope | None, matched_rows: list[_MatchedRow]
) -> TracePage:
    page_rows = matched_rows[: query.limit]
    summaries = store.runs.list_summaries(page_rows)
    # A span that arrived since the search may have changed a trace's `start_ns`, and so its primary key.
    if moved_ids := {row.trace_id for row in page_rows} - {summary.trace_id for summary in summaries}:
        summaries += store.runs.get_summaries(list(moved_ids)).values()
    summaries_by_id = {summary.trace_id: summary for summary in store.erasures.drop_erased(summaries)}
    next_cursor = None
    if len(matched_rows) > len(page_rows):
        next_cursor = _format_cursor(query, page_rows[-1])
    traces = [summaries_by_id[row.trace_id] for row in page_rows if row.trace_id in summaries_by_id]
    return TracePage(traces, next_cursor, scope.warning if scope else None)


def find_previous_cursor(store: Store, query: TraceQuery, scope: SearchScope | None = None) -> str | None:
    """Return the cursor of the page before the one that `query` selects, or None if that is the first page."""
    if not query.cursor:
        return None
    backwards = query.model_copy(update={"reverse": not query.reverse})
    rows = _find_matching_rows(store.database, backwards, scope, query.limit, _parse_cursor(query))
    return _format_cursor(query, rows[-1]) if len(rows) == query.limit else None


def count_traces(store: Store, query: TraceQuery, scope: SearchScope | None = None) -> TraceCount:
    """Count the traces that match `query`, up to `MAX_COUNTED_TRACES`."""
    newest_first = query.model_copy(update={"sort": "newest", "reverse": False})
    return _count_rows(_find_matching_rows(store.database, newest_first, scope, MAX_COUNTED_TRACES + 1))


def _count_rows(matched_rows: list[_MatchedRow]) -> TraceCount:
    return TraceCount(min(len(matched_rows), MAX_COUNTED_TRACES), len(matched_rows) > MAX_COUNTED_TRACES)


def get_facets(store: Store) -> Facets:
    """Return the most frequent values of each filter."""
    subqueries = [
        build_extent_sql([f"'{name}'", column], limit=MAX_FACET_VALUES) for name, column in _FACET_SQL.items()
    ]
    extents = list_extents(store.database, " UNION ALL ".join(subqueries), allow_stale=True)
    values: dict[str, list[str]] = defaultdict(list)
    for extent in sorted(extents, key=lambda extent: -extent.row_count):
        name, value = extent.key
        if value and len(values[name]) < MAX_FACET_VALUES:
            values[name].append(value)
    scorers = list(dict.fromkeys(values["passed"] + values["failed"] + values["errored"]))
    return Facets(values["services"], values["families"], values["versions"], values["tools"], scorers)


def find_stored_pseudonyms(store: Store, digests: list[str]) -> dict[str, str]:
    """Return the full pseudonym for each of `digests` that occurs in the searchable text."""
    if not digests:
        return {}
    subqueries, parameters = [], {}
    for index, digest in enumerate(digests):
        subqueries.append(
            f"""SELECT * FROM (
            SELECT {{digest{index}:String}} AS digest, extract(words, {{pattern{index}:String}}) AS entity_type
            FROM runs WHERE hasAllTokens(words, {{digest{index}:String}}) LIMIT 1)"""
        )
        parameters[f"digest{index}"] = digest
        parameters[f"pattern{index}"] = f"<([a-z][a-z0-9_]*)_{digest}>"
    rows = store.database.query_rows(dict, " UNION ALL ".join(subqueries), **parameters)
    return {row["digest"]: f"<{row['entity_type'].upper()}_{row['digest']}>" for row in rows if row["entity_type"]}


def parse_search_terms(text: str) -> list[str]:
    """Split `text` into lower-case terms.

    A pseudonym is reduced to its digest, because the same value can be recognized as different entity types.
    """
    terms = PSEUDONYM_PATTERN.sub(r" \g<digest> ", text).replace('"', " ").lower().split()
    if len(terms) > MAX_SEARCH_TERMS:
        raise UserError(f"q: search for {MAX_SEARCH_TERMS} words or fewer, not {len(terms)}")
    return terms


def _format_cursor(query: TraceQuery, last_row: _MatchedRow) -> str:
    return f"{query.sort}-{last_row.sort_key}-{last_row.trace_id}"


def _parse_cursor(query: TraceQuery) -> _Position | None:
    if not query.cursor:
        return None
    match = _CURSOR_PATTERN.fullmatch(query.cursor)
    if not match or match["sort"] != query.sort or int(match["sort_key"]) > MAX_TIMESTAMP_NS:
        raise UserError("cursor: pass the `next_cursor` of the previous page, with the same sort")
    return _Position(int(match["sort_key"]), match["trace_id"])


def _find_matching_rows(
    database: Database,
    query: TraceQuery,
    scope: SearchScope | None,
    max_row_count: int,
    start_after: _Position | None = None,
) -> list[_MatchedRow]:
    """Return the first `max_row_count` current rows that match `query`, in sort order.

    With FINAL, ClickHouse would read every row before sorting. So this reads without FINAL, and drops stale rows.
    """
    where, parameters = build_where_clause(query, scope)
    sort_key = _SORT_KEY_SQL[query.sort]
    direction, operator = ("ASC", ">") if (query.sort == "oldest") != query.reverse else ("DESC", "<")
    select = f"SELECT {sort_key} AS sort_key, trace_id, start_ns, scored_ns FROM runs"
    keyset_condition = f"""{sort_key} {operator}= {{after_key:UInt64}}
        AND ({sort_key}, trace_id) {operator} ({{after_key:UInt64}}, {{after_id:String}})"""
    batch_size = max_row_count + max_row_count // 4  # Allow for stale rows.
    matches: dict[str, _MatchedRow] = {}
    watermark_ns = database.get_watermark_ns()
    while True:
        keyset = {"after_key": start_after.sort_key, "after_id": start_after.trace_id} if start_after else {}
        rows = database.query_rows(
            _MatchedRow,
            f"""{select} WHERE {where} AND {keyset_condition if start_after else 1}
            ORDER BY {sort_key} {direction}, trace_id {direction} LIMIT {batch_size}""",
            **parameters,
            **keyset,
        )
        latest_ns_by_trace = _get_latest_versions(database, rows)
        current_rows = [row for row in rows if latest_ns_by_trace.get(row.trace_id) == row.scored_ns]
        current_ids = {row.trace_id for row in current_rows}
        stale_rows = [row for row in rows if row.trace_id not in current_ids]
        if stale_rows:
            # The row that replaced a stale one may match too, and may have been written after the first query.
            sql = f"{select} FINAL WHERE {PRIMARY_KEY_FILTER_SQL} AND {where}"
            current_rows += database.query_rows(_MatchedRow, sql, **parameters, **build_key_parameters(stale_rows))
        if new_ids := [row.trace_id for row in stale_rows if latest_ns_by_trace.get(row.trace_id, 0) >= watermark_ns]:
            # Such a replacement may also have another position. The trace then keeps the one that was found.
            sql = (
                f"{select} FINAL WHERE scored_ns >= {watermark_ns:d} AND trace_id IN {{ids:Array(String)}} AND {where}"
            )
            matching_ids = {row.trace_id for row in database.query_rows(_MatchedRow, sql, **parameters, ids=new_ids)}
            current_rows += [row for row in stale_rows if row.trace_id in matching_ids]
        current_positions = {row.position for row in current_rows}
        matches |= {row.trace_id: row for row in rows if row.position in current_positions}
        if len(matches) >= max_row_count or len(rows) < batch_size:
            return list(matches.values())[:max_row_count]
        start_after = rows[-1].position


def _get_latest_versions(database: Database, rows: list[_MatchedRow]) -> dict[str, int]:
    """Return the greatest `scored_ns` under the primary keys of `rows`, by trace id."""
    if not rows:
        return {}
    sql = f"SELECT trace_id, max(scored_ns) AS latest_ns FROM runs PREWHERE {PRIMARY_KEY_FILTER_SQL} GROUP BY trace_id"
    return {row["trace_id"]: row["latest_ns"] for row in database.query_rows(dict, sql, **build_key_parameters(rows))}


def _build_search_condition(term: str, parameter_name: str) -> tuple[str, dict[str, str]]:
    """Return a substring condition for `term`, and its parameters, whose names start with `parameter_name`.

    The text indexes cover ASCII alphanumeric tokens and non-ASCII bigrams, so LIKE conditions on those narrow the scan.
    """
    is_single_token = re.fullmatch("[a-z0-9]+", term) is not None
    tokens = [term] if is_single_token else re.findall("[a-z0-9]{2,}", term)[:MAX_TOKENS_PER_TERM]
    indexed_substrings = [("words", token) for token in tokens]
    non_ascii_text = re.sub(r"[\x00-\x7f]", "", term)
    if len(non_ascii_text) > 1:
        indexed_substrings.append((NON_ASCII_TEXT_SQL, non_ascii_text))

    conditions, parameters = [], {parameter_name: term}
    for index, (expression, substring) in enumerate(indexed_substrings):
        conditions.append(f"{expression} LIKE {{{parameter_name}_{index}:String}}")
        parameters[f"{parameter_name}_{index}"] = f"%{substring}%"
    if not is_single_token:
        conditions.append(f"position(words, {{{parameter_name}:String}}) > 0")
    condition = " AND ".join(conditions)
    if re.fullmatch("[0-9a-f]{8,32}", term):
        condition = f"({condition} OR startsWith(trace_id, {{{parameter_name}:String}}))"
    return condition, parameters
