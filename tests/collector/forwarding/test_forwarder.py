"""Tests of a forwarder between a real store and a fake backend. The tests call its iterations directly."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from email.utils import formatdate

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from tests.support.backend import run_otlp_backend
from tests.support.otlp import build_export_request, build_key_values, build_span, make_hex_id
from tracesieve.collector.forwarding import Forwarder, build_sender
from tracesieve.collector.forwarding.forwarder import MAX_READ_FAILURES, MAX_RECORDS_PER_ITERATION
from tracesieve.collector.forwarding.outbound_queue import SKIPPED_RECORDS_COUNTER
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import decode_request
from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.forward import DestinationConfig
from tracesieve.schemas.config.ingest import LimitsConfig, SettlingConfig
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.change_feed import ALL_TRACES
from tracesieve.store.records import Record
from tracesieve.store.runs import SummaryUpdate

KEY = b"a key for these tests only"
TRACE_ID = make_hex_id(1)
PARTIAL_SUCCESS_BODY = ExportTraceServiceResponse(partial_success={"rejected_spans": 1}).SerializeToString()
DESTINATION_WITH_HEADERS = DestinationConfig(name="next", url="http://127.0.0.1", headers_env="HEADERS")


@pytest.fixture(autouse=True)
def long_request_timeout(monkeypatch):
    monkeypatch.setattr("tracesieve.collector.forwarding.senders.TIMEOUT_SECONDS", 120)


@pytest.fixture
def store(tmp_path):
    with closing(EmbeddedDatabase(tmp_path)) as database:
        yield Store(database)


@pytest.fixture
def backend():
    with run_otlp_backend() as otlp_backend:
        yield otlp_backend


def commit_spans(store, spans):
    batch = decode_request("traces", build_export_request(spans).SerializeToString(), "protobuf", LimitsConfig())
    (records_by_trace,) = redact_batches([batch], Redactor(RedactionConfig(enabled=False), KEY), KEY)
    store.records.add_records([record for records in records_by_trace.values() for record in records])


def commit_named_spans(store, *names):
    commit_spans(store, [build_span(TRACE_ID, name) for name in names])


def build_forwarder(store, url, timeout_seconds=1e-12, **options):
    """By default, a trace is released without waiting for its summary."""
    destination = DestinationConfig(name="next", url=url, **options)
    return Forwarder(
        store, destination, build_sender(destination), ALL_TRACES, SettlingConfig(timeout_seconds=timeout_seconds)
    )


def run_until_idle(forwarder):
    while not forwarder.run_iteration():
        pass


def get_span_names(backend):
    return sorted(span.name for span in backend.get_spans())


def test_forwarder_span_with_all_fields_arrives_unchanged(store, backend):
    attributes = {
        "text": "long 注文 " * 99,
        "int": -(2**63),
        "float": 0.5,
        "flag": False,
        "list": [1, "a"],
        "map": {"a": None},
    }
    span = build_span(
        TRACE_ID,
        "step",
        attributes,
        parent="root",
        error="it broke",
        kind=Span.SPAN_KIND_CLIENT,
        trace_state="vendor=1",
        flags=1,
        events=[Span.Event(name="event", time_unix_nano=5, attributes=build_key_values({"a": "b"}))],
        links=[Span.Link(trace_id=b"t" * 16, span_id=b"s" * 8)],
    )
    forwarder = build_forwarder(store, backend.url)
    commit_spans(store, [span])
    run_until_idle(forwarder)
    assert backend.get_spans() == [span]


def test_forwarder_without_backfill_skips_existing_spans(store, backend):
    commit_named_spans(store, "first", "second")
    run_until_idle(build_forwarder(store, backend.url))
    assert get_span_names(backend) == []


def test_forwarder_restarted_during_backfill_sends_each_span_once(store, backend, monkeypatch):
    monkeypatch.setattr("tracesieve.collector.forwarding.forwarder.MAX_RECORDS_PER_ITERATION", 4)
    for commit_index in range(5):
        commit_spans(store, [build_span(make_hex_id(commit_index), f"{commit_index}.{index}") for index in range(3)])
    build_forwarder(store, backend.url, backfill=True).run_iteration()
    assert 0 < len(get_span_names(backend)) < 15
    run_until_idle(build_forwarder(store, backend.url, backfill=True))
    assert len(get_span_names(backend)) == len(set(get_span_names(backend))) == 15


@pytest.mark.parametrize("status_code", [400, 401, 404, 429, 500, 503])
def test_forwarder_backend_rejects_every_request_backs_off_without_skipping(store, backend, status_code):
    forwarder = build_forwarder(store, backend.url)
    backend.choose_status = lambda path, body: status_code
    commit_named_spans(store, "first", "second")
    assert [forwarder.run_iteration() for _ in range(3)] == [1, 2, 4]
    backend.choose_status = lambda path, body: 200
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["first", "second"]


def test_forwarder_retry_after_header_sets_delay(store, backend):
    forwarder = build_forwarder(store, backend.url)
    backend.choose_status = lambda path, body: 429
    backend.response_headers = {"Retry-After": "45"}
    commit_named_spans(store, "first")
    assert forwarder.run_iteration() == 45


@pytest.mark.parametrize(
    ("response_body", "expects_warning"), [(PARTIAL_SUCCESS_BODY, True), (b'{"id": "job"}', False)]
)
def test_forwarder_accepted_request_is_not_resent(store, backend, caplog, response_body, expects_warning):
    forwarder = build_forwarder(store, backend.url)
    backend.response_body = response_body
    commit_named_spans(store, "first", "second")
    run_until_idle(forwarder)
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["first", "second"]
    assert ("rejected 1 of its records" in caplog.text) == expects_warning


def test_forwarder_backend_rejects_one_span_delivers_the_others(store, backend):
    forwarder = build_forwarder(store, backend.url)
    backend.choose_status = lambda path, body: 400 if b"invalid" in body else 200
    commit_named_spans(store, "a", "b", "invalid", "c", "d")
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["a", "b", "c", "d"]


@contextmanager
def run_grpc_backend(handle_export):
    """Serve `handle_export(body, context)` as the trace service, and yield its URL."""
    handlers = {"Export": grpc.unary_unary_rpc_method_handler(handle_export)}
    service = "opentelemetry.proto.collector.trace.v1.TraceService"
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(service, handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.stop(0)


def commit_large_spans(store, span_count):
    text = "word " * 200_000
    commit_spans(
        store, [build_span(make_hex_id(index), f"large {index}", {"text": text}) for index in range(span_count)]
    )


def get_skipped_count():
    (metric,) = SKIPPED_RECORDS_COUNTER.collect()
    return sum(sample.value for sample in metric.samples if sample.name.endswith("_total"))


def test_forwarder_large_backlog_stays_under_default_grpc_message_limit(store):
    request_bodies = []
    with run_grpc_backend(lambda body, _context: request_bodies.append(body) or b"") as url:
        forwarder = build_forwarder(store, url, protocol="grpc")
        commit_large_spans(store, 6)
        run_until_idle(forwarder)
    assert len(request_bodies) > 1
    assert len(TracesData.FromString(b"".join(request_bodies)).resource_spans) == 6


def test_forwarder_span_that_causes_status_500_is_skipped_and_counted(store, backend):
    forwarder = build_forwarder(store, backend.url)
    backend.choose_status = lambda path, body: 500 if b"poison" in body else 200
    skipped_count = get_skipped_count()
    for names in (["poison"], ["a", "b"], ["c"], ["d"]):
        commit_named_spans(store, *names)
        forwarder.run_iteration()
    run_until_idle(build_forwarder(store, backend.url))  # The checkpoint has passed the skipped span.
    assert (get_span_names(backend), get_skipped_count() - skipped_count) == (["a", "b", "c", "d"], 1)


def test_forwarder_span_that_causes_grpc_internal_does_not_block_its_page(store):
    request_bodies = []

    def handle_export(body, context):
        if b"poison" in body:
            context.abort(grpc.StatusCode.INTERNAL, "failed")
        request_bodies.append(body)
        return b""

    with run_grpc_backend(handle_export) as url:
        forwarder = build_forwarder(store, url, protocol="grpc")
        commit_named_spans(store, "poison", *map(str, range(40)))
        for _ in range(4):
            forwarder.run_iteration()
    assert len(TracesData.FromString(b"".join(request_bodies)).resource_spans) == 40


def test_forwarder_outage_that_still_accepts_empty_requests_loses_nothing(store, backend):
    forwarder = build_forwarder(store, backend.url)
    backend.choose_status = lambda path, body: 500 if body else 200
    commit_named_spans(store, "a", "b", "c")
    for _ in range(12):
        forwarder.run_iteration()
    backend.choose_status = lambda path, body: 200
    run_until_idle(build_forwarder(store, backend.url))
    assert get_span_names(backend) == ["a", "b", "c"]


def test_forwarder_rate_limit_in_middle_of_page_resumes_without_duplicates(store, backend):
    forwarder = build_forwarder(store, backend.url)
    request_paths = []
    backend.choose_status = lambda path, body: request_paths.append(path) or (200 if len(request_paths) % 2 else 429)
    commit_large_spans(store, 8)
    for _ in range(3):
        forwarder.run_iteration()
    assert get_span_names(backend) == [f"large {index}" for index in range(8)]


def test_forwarder_retry_after_date_sets_delay(store, backend):
    forwarder = build_forwarder(store, backend.url)
    backend.choose_status = lambda path, body: 503
    backend.response_headers = {"Retry-After": formatdate(time.time() + 300, usegmt=True)}
    commit_named_spans(store, "first")
    assert 200 < forwarder.run_iteration() <= 300


def test_forwarder_grpc_retry_info_sets_delay(store):
    def handle_export(_body, context):
        status = status_pb2.Status()
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": 45}))
        context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "slow down")

    with run_grpc_backend(handle_export) as url:
        forwarder = build_forwarder(store, url, protocol="grpc")
        commit_named_spans(store, "first")
        assert forwarder.run_iteration() == 45


@pytest.mark.parametrize(("options", "expected"), [({}, "gzip"), ({"compression": "none"}, None)])
def test_forwarder_compresses_by_default(store, backend, options, expected):
    forwarder = build_forwarder(store, backend.url, **options)
    commit_named_spans(store, "first")
    run_until_idle(forwarder)
    assert [headers["content-encoding"] for headers, _ in backend.get_requests("/v1/traces")] == [expected]


def test_forwarder_headers_in_sdk_format_are_sent(store, backend, monkeypatch):
    monkeypatch.setenv("HEADERS", "Authorization=Basic%20c2VjcmV0==, x-team = a,\n")
    forwarder = build_forwarder(store, backend.url, headers_env="HEADERS")
    commit_named_spans(store, "first")
    run_until_idle(forwarder)
    ((headers, _),) = backend.get_requests("/v1/traces")
    assert (headers["authorization"], headers["x-team"]) == ("Basic c2VjcmV0==", "a")


def test_build_sender_malformed_headers_error_omits_the_value(monkeypatch):
    monkeypatch.setenv("HEADERS", "Bearer hunter2")
    with pytest.raises(UserError, match=r"^HEADERS must hold headers as name=value,name=value$"):
        build_sender(DESTINATION_WITH_HEADERS)


def commit_trace(store, name, state=None, scores=()):
    """Commit a span called `name` to the trace of that name and, if `state` is given, a summary that covers it."""
    commit_spans(store, [build_span(make_hex_id(name), name)])
    if state:
        summarize_trace(store, name, state, scores)


def summarize_trace(store, name, state, scores=()):
    now_ns = store.database.get_time_ns()
    summary = TraceSummary(make_hex_id(name), state=state, span_count=1, last_received_ns=now_ns, scores=list(scores))
    store.runs.put_summaries([SummaryUpdate(summary)])


@pytest.mark.parametrize("state", [None, "open", "incomplete"])
def test_forwarder_unfinished_trace_is_held_without_delaying_others(store, backend, state):
    forwarder = build_forwarder(store, backend.url, timeout_seconds=60)
    commit_trace(store, "unfinished", state)
    commit_trace(store, "finished", "complete")
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["finished"]


def test_forwarder_restart_sends_held_trace_and_repeats_no_other(store, backend):
    forwarder = build_forwarder(store, backend.url, timeout_seconds=60)
    commit_trace(store, "slow", "open")
    commit_trace(store, "fast", "complete")
    run_until_idle(forwarder)
    summarize_trace(store, "slow", "complete")
    run_until_idle(build_forwarder(store, backend.url, timeout_seconds=60))
    assert get_span_names(backend) == ["fast", "slow"]


def test_forwarder_late_span_waits_for_its_summary(store, backend):
    forwarder = build_forwarder(store, backend.url, timeout_seconds=60)
    commit_trace(store, "first", "complete")
    commit_spans(store, [build_span(make_hex_id("first"), "late")])
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["first"]
    summarize_trace(store, "first", "complete")
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["first", "late"]


def test_forwarder_score_of_held_trace_follows_its_span(store, backend):
    forwarder = build_forwarder(store, backend.url, timeout_seconds=60, scores="spans")
    commit_trace(store, "rootless", "incomplete", [Score("forbidden_tools", "fail")])
    run_until_idle(forwarder)
    assert get_span_names(backend) == []
    store.database.clock.advance(store.database.get_time_ns() + 3600 * 10**9)
    run_until_idle(forwarder)
    assert [span.name for span in backend.get_spans()] == ["rootless", "evaluation forbidden_tools"]


def test_forwarder_unreadable_trace_is_retried_then_skipped_without_delaying_others(store, backend):
    forwarder = build_forwarder(store, backend.url)
    skipped_count = get_skipped_count()
    store.records.add_records([Record(make_hex_id("corrupt"), "span", "1" * 16, "not JSON")])
    commit_trace(store, "readable")
    run_until_idle(forwarder)
    assert (get_span_names(backend), get_skipped_count()) == (["readable"], skipped_count)
    for _ in range(MAX_READ_FAILURES):
        store.database.clock.advance(store.database.get_time_ns() + 3600 * 10**9)
        run_until_idle(forwarder)
    assert (get_span_names(backend), get_skipped_count()) == (["readable"], skipped_count + 1)


def test_forwarder_trace_over_read_limit_does_not_delay_others(store, backend, monkeypatch):
    monkeypatch.setattr("tracesieve.store.queries.forwarding.READ_LIMIT_SQL", "SETTINGS max_result_bytes = 500000")
    forwarder = build_forwarder(store, backend.url)
    commit_large_spans(store, 1)
    commit_trace(store, "small")
    run_until_idle(forwarder)
    assert get_span_names(backend) == ["small"]


def test_forwarder_full_page_of_single_span_traces_is_sent(store, backend):
    forwarder = build_forwarder(store, backend.url)
    commit_spans(store, [build_span(make_hex_id(index), "only") for index in range(MAX_RECORDS_PER_ITERATION + 1)])
    run_until_idle(forwarder)
    assert len(backend.get_spans()) == MAX_RECORDS_PER_ITERATION + 1
