"""Model-written requests on four topics, runs whose failure shows in their transcript, and a way to store them."""

import itertools
import random

from tests.scorers.factories import make_call, make_reply, make_run, make_user_message
from tests.support.otlp import make_hex_id
from tracesieve.learning.annotator import add_prediction, add_topics
from tracesieve.learning.titles import find_opening_request
from tracesieve.schemas.summary import StoredRun, TraceSummary
from tracesieve.store.runs import SummaryUpdate

REQUESTS_BY_INTENT = {
    "password": [
        "I forgot my password",
        "How do I reset my password?",
        "My password does not work and I cannot log in",
        "Please send me a password reset link",
        "I need to change my login password",
        "The password reset email never arrived",
    ],
    "delivery": [
        "Where is my package?",
        "My package has not been delivered yet",
        "When will the package be delivered?",
        "The delivery of my package is late",
        "Can you track the delivery of my parcel?",
        "The courier lost my package",
    ],
    "hotel": [
        "ホテルを予約したいです",
        "東京のホテルの予約をお願いします",
        "明日のホテルの部屋を予約できますか",
        "ホテルの宿泊予約をしたい",
        "二名でホテルを予約してください",
        "安いホテルを予約したいのですが",
    ],
    "weather": [
        "明日の天気を教えて",
        "今日の天気はどうですか",
        "週末の天気予報を知りたい",
        "大阪の天気予報は雨ですか",
        "来週の天気はどうなりますか",
        "今夜の天気を教えてください",
    ],
}


def make_support_run(index, failed, **fields):
    """Build a run that, if `failed`, ends with a refund that the tool rejected."""
    rng = random.Random(index)
    filler = " ".join(rng.sample(["blue", "large", "jacket", "lamp", "gift", "spare", "old", "kettle", "shoes"], 3))
    order_id = f"A-{rng.randrange(10**6)}"
    return make_run(
        make_user_message(f"Please refund the {filler} in order {order_id}."),
        make_call("refund_order", "the gateway declined" if failed else "refunded", failed, order_id=order_id),
        make_reply("Unfortunately I was unable to do that." if failed else "The refund is on its way."),
        **{"trace_id": make_hex_id(index), "service": "shop", "family": "support", **fields},
    )


class RunStore:
    """Stores summaries as scoring does, and keeps their runs for `load_runs`."""

    def __init__(self, store):
        self.store = store
        self._runs = {}
        self._start_times_ns = itertools.count(10**18, 10**9)

    def add_runs(self, runs, learning_config=None, **fields):
        """Store a summary with `fields` for each of `runs`, and return their trace ids."""
        updates = []
        for run in runs:
            self._runs[run.trace_id] = run
            summary_fields = {
                "start_ns": next(self._start_times_ns),
                "title": find_opening_request(run),
                "span_count": 1,
                **{name: getattr(run, name) for name in ("service", "family", "session_id", "input")},
            }
            summary = TraceSummary(run.trace_id, **summary_fields | fields)
            if learning_config:
                add_prediction(summary, run, self.store.predictors.list_predictors())
            updates.append(SummaryUpdate(summary, "words"))
        if learning_config:
            add_topics(self.store, learning_config, updates)
        self.store.runs.put_summaries(updates)
        return [run.trace_id for run in runs]

    def add_requests(self, texts, learning_config=None, session_id=None, **fields):
        """Store one run for each of `texts`, and return their trace ids."""
        runs = [
            make_run(make_user_message(text), trace_id=make_hex_id(index), service="shop", session_id=session_id)
            for index, text in enumerate(texts, len(self._runs))
        ]
        return self.add_runs(runs, learning_config, **fields)

    def load_runs(self, trace_ids):
        return (StoredRun(self._runs[trace_id]) for trace_id in trace_ids)

    def get_field(self, name, trace_ids):
        """Return the field `name` of the stored summary of each of `trace_ids`."""
        summaries = self.store.runs.get_summaries(trace_ids)
        return [getattr(summaries[trace_id], name) for trace_id in trace_ids]
