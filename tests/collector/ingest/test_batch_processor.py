import threading
from contextlib import closing, contextmanager
from unittest.mock import Mock, call

import pytest

from tests.support.otlp import build_export_request, build_span, make_hex_id
from tests.support.server import wait_until
from tracesieve.collector.ingest import batch_processor
from tracesieve.collector.ingest.batch_processor import BatchProcessor
from tracesieve.collector.ingest.dedup_cache import DedupCache
from tracesieve.collector.ingest.group_commit import GroupCommitter
from tracesieve.collector.ingest.request_converter import ExportRequest
from tracesieve.collector.ingest.request_queue import MAX_SMALL_REQUEST_BYTES
from tracesieve.collector.otlp.errors import MalformedRequestError, RetryableRequestError
from tracesieve.common.worker_process import InlineWorker
from tracesieve.redaction import Redactor
from tracesieve.redaction.redactor import RedactedGroup
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.schemas.config.redaction import RedactionConfig

TRACE_ID = make_hex_id("one trace")


class BlockingRedactor(Redactor):
    """Converts text to upper case. It blocks until `release_event` is set, so that later requests queue up."""

    def __init__(self):
        super().__init__(RedactionConfig(enabled=False))
        self.entered_event = threading.Event()
        self.release_event = threading.Event()
        self.call_count = 0

    def redact_groups(self, groups):
        self.call_count += 1
        self.entered_event.set()
        self.release_event.wait(60)
        if any(value == "poison" for fields in groups.values() for _, value in fields):
            raise ValueError
        return {
            group: RedactedGroup([str(value).upper() for _, value in fields], None) for group, fields in groups.items()
        }


def build_request(span_name, attributes=None):
    body = build_export_request([build_span(TRACE_ID, span_name, attributes or {})]).SerializeToString()
    return ExportRequest("traces", body, "protobuf")


def wait_for_span_body(future):
    (body,) = [record.body for record in future.result(60).records_by_trace[TRACE_ID] if record.kind == "span"]
    return body


@pytest.fixture(autouse=True)
def long_queue_timeout(monkeypatch):
    monkeypatch.setattr("tracesieve.collector.ingest.request_queue.MAX_QUEUE_SECONDS", 120)


@pytest.fixture
def redactor():
    return BlockingRedactor()


@pytest.fixture
def committer():
    return Mock(wraps=GroupCommitter(None))  # It is never run, so it needs no store.


@contextmanager
def open_processor(committer, *redactors):
    limits = LimitsConfig()
    workers = list(map(InlineWorker, redactors))
    dedup_cache = DedupCache(limits.spans_per_trace)
    with closing(BatchProcessor(redactors[0], workers, b"key", limits, dedup_cache, committer, None)) as processor:
        yield processor


@pytest.fixture
def blocked_processor(redactor, committer):
    """A processor whose only worker is blocked in the redaction of its first request."""
    with open_processor(committer, redactor) as processor:
        processor.submit_request(build_request("first"))
        assert redactor.entered_event.wait(60)
        yield processor
        redactor.release_event.set()


def test_processor_queued_requests_share_one_redaction_call(blocked_processor, redactor, committer):
    futures = {name: blocked_processor.submit_request(build_request(name)) for name in ("plan", "search", "answer")}
    redactor.release_event.set()
    for name, future in futures.items():
        assert f'"name":"{name.upper()}"' in wait_for_span_body(future)
    assert redactor.call_count == 2
    wait_until(lambda: committer.set_load.call_args == call("idle"))
    assert committer.set_load.call_args_list == [call("busy"), call("backlogged"), call("busy"), call("idle")]


def test_processor_one_queued_request_is_not_a_backlog(blocked_processor, redactor, committer):
    blocked_processor.submit_request(build_request("plan"))
    redactor.release_event.set()
    wait_until(lambda: committer.set_load.call_args == call("idle"))
    assert committer.set_load.call_args_list == [call("busy"), call("busy"), call("busy"), call("idle")]


def test_processor_failed_or_cancelled_request_does_not_affect_its_group(blocked_processor, redactor):
    submit_request = blocked_processor.submit_request
    first_future = submit_request(build_request("plan"))
    poison_future = submit_request(build_request("poison"))
    malformed_future = submit_request(ExportRequest("traces", b"\xff", "protobuf"))
    cancelled_future = submit_request(build_request("cancelled"))
    last_future = submit_request(build_request("answer"))
    assert cancelled_future.cancel()
    redactor.release_event.set()
    assert isinstance(poison_future.exception(60), RetryableRequestError)
    assert isinstance(malformed_future.exception(60), MalformedRequestError)
    assert "PLAN" in wait_for_span_body(first_future)
    assert "ANSWER" in wait_for_span_body(last_future)


def test_close_worker_hangs_returns_after_timeout(blocked_processor, committer, monkeypatch):
    monkeypatch.setattr(batch_processor, "CLOSE_TIMEOUT_SECONDS", 0.01)
    blocked_processor.close()
    assert committer.set_load.call_args == call("busy")


def test_processor_small_request_overtakes_more_large_requests_than_workers(committer):
    redactors = [BlockingRedactor() for _ in range(3)]
    redactors[-1].release_event.set()
    with open_processor(committer, *redactors) as processor:
        large_request = build_request("large", {"text": "x" * MAX_SMALL_REQUEST_BYTES})
        large_futures = [processor.submit_request(large_request) for _ in range(3)]
        assert "SMALL" in wait_for_span_body(processor.submit_request(build_request("small")))
        assert not any(future.done() for future in large_futures)
        for redactor in redactors:
            redactor.release_event.set()
    assert [redactor.call_count for redactor in redactors[2:]] == [1]


def test_processor_value_identified_by_one_worker_is_redacted_by_another(committer):
    class PausingRedactor(Redactor):
        release_event = threading.Event()

        def redact_groups(self, groups):
            if any(value == "pause" for fields in groups.values() for _, value in fields):
                entered_event.set()
                self.release_event.wait(60)
            return super().redact_groups(groups)

    entered_event = threading.Event()
    mention = build_request("mention", {"note": "see qx7-velm-41"})
    with open_processor(committer, PausingRedactor(key=b"key"), PausingRedactor(key=b"key")) as processor:
        assert "qx7-velm-41" in wait_for_span_body(processor.submit_request(mention))
        wait_for_span_body(processor.submit_request(build_request("lookup", {"user_id": "qx7-velm-41"})))
        processor.submit_request(build_request("pause"))
        assert entered_event.wait(60)
        body = wait_for_span_body(processor.submit_request(mention))
        PausingRedactor.release_event.set()
    assert "qx7-velm-41" not in body
