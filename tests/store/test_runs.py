import threading
import time
from contextlib import closing

import pytest

from tracesieve.common.time_units import NS_PER_HOUR
from tracesieve.schemas.config.retention import RetentionConfig
from tracesieve.schemas.summary import TraceSummary
from tracesieve.services.retention import RetentionJob
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.runs import SummaryUpdate

TRACE_ID = "a" * 32


def test_put_summaries_after_clock_is_set_back_replaces_summary(tmp_path):
    with closing(EmbeddedDatabase(tmp_path)) as database:
        database.clock.advance(time.time_ns() + NS_PER_HOUR)
        Store(database).runs.put_summaries([SummaryUpdate(TraceSummary(TRACE_ID, name="before"))])
    with closing(EmbeddedDatabase(tmp_path)) as database:
        runs = Store(database).runs
        runs.put_summaries([SummaryUpdate(TraceSummary(TRACE_ID, name="after"))])
        assert runs.get_summaries([TRACE_ID])[TRACE_ID].name == "after"


def test_set_topics_changes_only_topic_and_version_of_summary(store):
    summary = TraceSummary("a" * 32, span_count=1, cost=0.11560500000000001, attributes={"topic": "other"})
    store.runs.put_summaries([SummaryUpdate(summary, "words")])
    for topic_id in ("first", "second"):
        store.runs.set_topics([summary], {summary.trace_id: topic_id})
    summary.topic, summary.scored_ns = "second", summary.scored_ns + 2
    assert store.runs.get_summaries([summary.trace_id]) == {summary.trace_id: summary}


@pytest.mark.parametrize("retention_order", ["before", "during"])
def test_amend_summaries_of_expiring_run_restores_no_text(store, retention_order):
    summary = TraceSummary(TRACE_ID, span_count=1, input="the request")
    store.runs.put_summaries([SummaryUpdate(summary)])
    retention = threading.Thread(target=RetentionJob(store, RetentionConfig(kept_days=1)).run_iteration)

    def set_title(current):
        if retention_order == "during":
            retention.start()
            retention.join(0.3)
        current.title = "the request"

    if retention_order == "before":
        retention.start()
        retention.join()
    store.runs.amend_summaries([summary], set_title)
    retention.join()
    stored = store.runs.get_summaries([TRACE_ID])[TRACE_ID]
    assert (stored.expired, stored.input, stored.title) == (True, None, None)
