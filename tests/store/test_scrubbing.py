"""A value that one request identifies must leave the spans of other requests, whichever collector received them."""

import gzip
import json
import re
from contextlib import closing

import pytest

from tests.scorers.model_server import run_model_server
from tests.support.backend import run_otlp_backend
from tests.support.clickhouse import ClickHouseServer
from tests.support.otlp import build_agent_spans, build_export_request, build_key_values, build_span, make_hex_id
from tests.support.server import run_server, wait_until
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import DecodedBatch, decode_request
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.score import Score
from tracesieve.schemas.span import Event, Log, Span
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.scrubbing import purge_scrubbed_rows

KEY = b"a key for these tests only"
CONFIG = RedactionConfig(keep_keys=["kept"])
NOTE = "The parcel of flurnax is late, so it waits at Quince Hollow, and the locker opens with tulipgarden."
RECORD = json.dumps({"first_name": "Flurnax", "street": "Quince Hollow", "password": "tulipgarden"})
RAW_VALUES = ("flurnax", "quince hollow", "tulipgarden")


def find_raw_values(text):
    return [value for value in RAW_VALUES if value in text.lower()]


def build_note_span(trace_id, **attributes):
    return build_span(trace_id, "note", {"note": NOTE, "short": "for flurnax", **attributes}, parent="root")


def build_record_span(trace_id):
    return build_span(trace_id, "root", {"customer_record": RECORD})


@pytest.fixture(scope="module")
def collectors():
    """Two redactors that share only the key."""
    return [Redactor(CONFIG, KEY), Redactor(CONFIG, KEY)]


@pytest.fixture(scope="module")
def store(tmp_path_factory, collectors):
    with closing(EmbeddedDatabase(tmp_path_factory.mktemp("store"))) as database:
        store = Store(database)
        store.records.scrubber_factory = collectors[0].build_scrubber
        yield store


def commit_spans(store, redactor, spans):
    batch = decode_request("traces", build_export_request(spans).SerializeToString(), "protobuf", LimitsConfig())
    (records_by_trace,) = redact_batches([batch], redactor, KEY)
    store.records.add_records([record for records in records_by_trace.values() for record in records])


def read_note(store, trace_id):
    (records,) = store.records.read_traces([trace_id])
    return next(span.attributes for span in records.trace.spans if span.name == "note")


def dump_rows(store, trace_id):
    sql = "SELECT body FROM records WHERE trace_id = {trace:String}"
    return str(store.database.query_rows(dict, sql, trace=trace_id))


@pytest.mark.parametrize("order", [1, -1], ids=["note first", "record first"])
def test_read_spans_from_two_collectors_equals_one_request(store, collectors, order):
    split_id, whole_id = make_hex_id(f"split{order}"), make_hex_id(f"whole{order}")
    for redactor, span in zip(
        collectors, [build_note_span(split_id), build_record_span(split_id)][::order], strict=True
    ):
        commit_spans(store, redactor, [span])
    commit_spans(store, collectors[0], [build_note_span(whole_id), build_record_span(whole_id)])
    assert read_note(store, split_id) == read_note(store, whole_id)
    assert find_raw_values(str(read_note(store, split_id))) == []


def test_read_last_of_thousands_of_values_is_scrubbed(store, collectors):
    trace_id = make_hex_id("thousands")
    accounts = [{"password": f"a{index}secret"} for index in range(2100)]
    commit_spans(store, collectors[0], [build_note_span(trace_id)])
    commit_spans(store, collectors[1], [build_span(trace_id, "root", {"record": RECORD, "all": json.dumps(accounts)})])
    assert find_raw_values(str(read_note(store, trace_id))) == []


def test_read_kept_key_is_not_scrubbed(store, collectors):
    trace_id = make_hex_id("kept")
    commit_spans(store, collectors[0], [build_note_span(trace_id, kept="flurnax")])
    commit_spans(store, collectors[1], [build_record_span(trace_id)])
    assert read_note(store, trace_id)["kept"] == "flurnax"


@pytest.mark.parametrize("only_feedback", [False, True])
def test_read_feedback_loses_the_values_of_its_trace(store, collectors, only_feedback):
    trace_id = make_hex_id(f"feedback{only_feedback}")
    commit_spans(store, collectors[0], [build_record_span(trace_id)])
    score = Score("survey", "fail", collectors[0].redact(NOTE), "outside", label="ask flurnax")
    assert find_raw_values(score.reason)
    store.records.add_scores([(trace_id, score, None)])
    store.records.add_decisions([(trace_id, ReviewDecision("reviewer", "agent", note=score.reason))])
    (records,) = store.records.read_traces([trace_id], only_feedback=only_feedback)
    assert find_raw_values(str([records.scores, records.decisions])) == []
    assert records.decisions[0].note == records.scores[0].score.reason
    assert records.scores[0].score.reason.startswith("The parcel of <PERSON_")
    store.records.replace_scrubbed_records(records.scrubbed_records)
    purge_scrubbed_rows(store.database, 0)
    assert find_raw_values(dump_rows(store, trace_id)) == []


def test_purge_after_replacement_leaves_no_raw_row(store, collectors):
    trace_id = make_hex_id("purged")
    commit_spans(store, collectors[0], [build_note_span(trace_id)])
    commit_spans(store, collectors[1], [build_record_span(trace_id)])
    assert find_raw_values(dump_rows(store, trace_id)) == list(RAW_VALUES)
    expected_note = read_note(store, trace_id)
    (records,) = store.records.read_traces([trace_id])
    store.records.replace_scrubbed_records(records.scrubbed_records)
    assert [purge_scrubbed_rows(store.database, 0) for _ in range(2)] == [1, 0]
    assert find_raw_values(dump_rows(store, trace_id)) == []
    assert read_note(store, trace_id) == expected_note


@pytest.mark.parametrize("form", ["list", "events", "logs"])
def test_purge_value_split_between_chunks_and_identified_later_leaves_no_fragment(store, collectors, form):
    trace_id = make_hex_id(f"stream {form}")
    texts = ["Good morning. It waits at Qui", "nce", " Hol", "low", " today. Goodbye"]
    span, logs = Span(trace_id, "a" * 16, name="note"), []
    if form == "list":
        span.attributes["raw"] = json.dumps([{"type": "text_delta", "text": text} for text in texts])
    elif form == "events":
        span.events = [Event("new_token", 1, {"token": text}) for text in texts]
    else:
        logs = [Log(trace_id, "a" * 16, "new_token", 1, body=text) for text in texts]
    store.records.add_records(redact_batches([DecodedBatch(spans=[span], logs=logs)], collectors[0], KEY)[0][trace_id])
    commit_spans(store, collectors[1], [build_record_span(trace_id)])
    assert "Hollow" in dump_rows(store, trace_id)
    (records,) = store.records.read_traces([trace_id])
    assert "It waits at <LOCATION_" in str(records.trace)
    store.records.replace_scrubbed_records(records.scrubbed_records)
    purge_scrubbed_rows(store.database, 0)
    assert not re.search("Quince|Hollow", dump_rows(store, trace_id))
    assert next(store.records.read_traces([trace_id])).trace == records.trace


@pytest.fixture(params=["embedded", "server"])
def storage(request, tmp_path):
    """The `storage` config section, and the environment that a process needs for it."""
    if request.param == "embedded":
        yield {}, {}
        return
    with closing(ClickHouseServer(tmp_path)) as clickhouse:
        config = clickhouse.create_storage_config(clustered=False) | {"lag_seconds": 2}
        yield config, clickhouse.env | {"TRACESIEVE_PSEUDONYM_KEY": KEY.decode()}


def test_server_late_key_leaves_no_raw_value_in_any_output(tmp_path, storage):
    """The forbidden call has the trace scored, as incomplete, before its root span identifies the values."""
    trace_id = make_hex_id("served")
    *child_spans, root_span = build_agent_spans(trace_id, answer=NOTE, calls=[("ship", {"note": NOTE}, NOTE)])
    root_span.attributes.extend(build_key_values({"customer_record": RECORD}))
    with run_otlp_backend() as backend, run_model_server() as model:
        config = {
            "storage": storage[0],
            "settling": {"quiet_seconds": 0.1, "timeout_seconds": 600},  # A timeout would release the child spans.
            "forward": {"to": [{"name": "next", "url": backend.url, "scores": "spans"}]},
            "scorers": [{"type": "forbidden_tools", "tools": ["ship"]}, {"type": "task_completion"}],
            "judging": {"model": "gpt-4o-mini", "base_url": model.url},
            "learning": {"embedding_models": []},
        }
        with run_server(tmp_path, config, env=storage[1]) as server:
            server.send(build_export_request(child_spans))
            wait_until(lambda: server.get("/api/v1/alerts")["alerts"])
            assert (model.requests, backend.get_spans()) == ([], [])
            server.send(build_export_request([root_span]))
            outputs = {"trace": server.get(f"/api/v1/traces/{trace_id}"), "export": server.get("/api/v1/runs")}
            wait_until(lambda: "evaluation task_completion" in [span.name for span in backend.get_spans()])
            outputs |= {path: server.http.get(f"/api/v1/{path}").text for path in ("traces.csv", "issues", "review")}
            outputs["backup"] = gzip.decompress(server.http.get("/api/v1/admin/backup").content)
        outputs |= {"forwarded": backend.get_spans(), "judged": model.requests}
    assert {name: values for name, output in outputs.items() if (values := find_raw_values(str(output)))} == {}
    complete_outputs = ("export", "backup", "forwarded", "judged")
    assert [name for name in complete_outputs if "The parcel of" not in str(outputs[name])] == []
