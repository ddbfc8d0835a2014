"""The trace list reads rows that may be superseded, so these tests compare it with each trace's latest summary."""

from contextlib import closing
from dataclasses import replace
from itertools import count
from random import Random

import pytest

from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.queries.traces import count_traces, list_traces
from tracesieve.store.runs import SummaryUpdate

WORDS = ("refunded", "café", "配送状況", "配達", "a-1", "x", "100%", "nonrefundable")
SEARCHES = ("refund", "fé", "配送", "況", "a-1", "x", "0% caf", "送達")
QUERY_OPTIONS = [
    {},
    {"flagged": False},
    {"sort": "spans"},
    {"sort": "oldest", "flagged": True},
    *({"q": search} for search in SEARCHES),
]


def write_summary_versions(store):
    """Write several versions of each summary, with varying start times, and return the latest update of each."""
    rng, latest_updates = Random(0), {}
    for _ in range(4):
        updates = []
        for index in rng.sample(range(24), 18):
            summary = TraceSummary(f"{index:032x}", rng.randrange(1, 4), span_count=rng.randrange(1, 9))
            summary.flagged = rng.random() < 0.7
            previous = latest_updates.get(summary.trace_id)
            updates.append(SummaryUpdate(summary, " ".join(rng.sample(WORDS, 2)), previous and previous.summary))
        store.runs.put_summaries(updates)
        latest_updates |= {update.summary.trace_id: update for update in updates}
    return list(latest_updates.values())


@pytest.fixture(scope="module", params=["unmerged", "merged"])
def populated_store(request, tmp_path_factory):
    with closing(EmbeddedDatabase(tmp_path_factory.mktemp("clickhouse"))) as database:
        store = Store(database)
        database.execute_command("SYSTEM STOP MERGES runs")
        latest_updates = write_summary_versions(store)
        if request.param == "merged":
            database.execute_command("SYSTEM START MERGES runs")
            database.execute_command("OPTIMIZE TABLE runs FINAL")
        yield store, latest_updates


def select_expected(updates, query):
    terms = (query.q or "").split()
    summaries = [update.summary for update in updates if all(term in update.search_text for term in terms)]
    return sorted(
        (summary for summary in summaries if query.flagged in (None, summary.flagged)),
        key=lambda summary: (summary.span_count if query.sort == "spans" else summary.start_ns, summary.trace_id),
        reverse=query.sort != "oldest",
    )


@pytest.mark.parametrize("options", QUERY_OPTIONS, ids=str)
def test_list_traces_omits_superseded_rows(populated_store, options):
    store, latest_updates = populated_store
    query = TraceQuery(limit=7, **options)
    page = list_traces(store, query)
    summaries = page.traces
    while page.next_cursor:
        page = list_traces(store, query.model_copy(update={"cursor": page.next_cursor}))
        summaries += page.traces
    assert summaries == select_expected(latest_updates, query)


@pytest.mark.parametrize("options", QUERY_OPTIONS, ids=str)
def test_count_traces_omits_superseded_rows(populated_store, options):
    store, latest_updates = populated_store
    query = TraceQuery(limit=7, **options)
    assert count_traces(store, query).count == len(select_expected(latest_updates, query))


@pytest.mark.parametrize("query_count", [1, 2])
def test_list_traces_start_changed_between_its_queries_keeps_trace(populated_store, monkeypatch, query_count):
    store, _ = populated_store
    trace_id = f"{1000 + query_count:032x}"
    summary = TraceSummary(trace_id, 500, span_count=1, service=trace_id)
    store.runs.put_summaries([SummaryUpdate(summary)])
    query_rows, counter = store.database.query_rows, count(1)

    def query_and_move(*arguments, **parameters):
        rows = query_rows(*arguments, **parameters)
        if next(counter) == query_count:
            store.runs.put_summaries([SummaryUpdate(replace(summary, start_ns=400), previous=summary)])
        return rows

    monkeypatch.setattr(store.database, "query_rows", query_and_move)
    traces = list_traces(store, TraceQuery(service=trace_id)).traces
    store.runs.put_summaries([SummaryUpdate(TraceSummary(trace_id, 400))])  # Without spans, other tests do not list it.
    assert [trace.start_ns for trace in traces] == [400]
