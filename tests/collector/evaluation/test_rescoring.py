"""Tests of what may change when a trace is scored again, through the real ingest pipeline and an embedded store."""

import asyncio
from contextlib import closing

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from tests.monitor.factories import run_worker
from tests.scorers.model_server import run_model_server
from tests.support.otlp import build_agent_spans, build_export_request, build_key_values, build_span, make_hex_id
from tracesieve.collector.evaluation.completion_detector import CompletionDetector
from tracesieve.collector.evaluation.judge_worker import JudgeWorker
from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.collector.evaluation.scoring_request import ScoringRequest
from tracesieve.collector.evaluation.trace_scorer import TraceScorer
from tracesieve.collector.ingest import IngestPipeline
from tracesieve.collector.sampling import Sampler
from tracesieve.common.jobs import JobSupervisor
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.monitor.alerts.service import list_monitors
from tracesieve.redaction import Redactor
from tracesieve.schemas.config import Config
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.scorers import JudgeClient, build_scorers
from tracesieve.scorers.result import build_error_result
from tracesieve.store import EmbeddedDatabase, Store, serialization
from tracesieve.store import records as records_module
from tracesieve.store.queries.traces import list_traces
from tracesieve.store.queries.verdicts import list_judge_verdicts
from tracesieve.store.records import Record

KEY = b"k" * 32
UPDATE_CALL = ("update_order", {"order_id": "A-1"}, {"ok": True})
THUMBS_UP = Score("thumbs", "pass", kind="outside")


class Collector:
    """The ingest pipeline and the scoring job of one store. The test drives the job and the clock."""

    def __init__(self, store):
        self.store = store
        config = Config.model_validate({"redaction": {"enabled": False}})
        self.pipeline = IngestPipeline(store, Redactor(config.redaction, KEY), KEY, config.limits)
        self.detector = None

    def restart(self, forbidden_tool="update_order", name="forbidden_tools", **options):
        if self.detector:
            self.detector.close()
        config = Config.model_validate(
            {"scorers": [{"type": "forbidden_tools", "name": name, "tools": [forbidden_tool], **options}]}
        )
        self.scorers = build_scorers(config.scorers, tools=config.tools, defaults=False)
        scorer = TraceScorer(self.store, self.scorers, Sampler(config.sampling), config.attributes)
        self.detector = CompletionDetector(self.store, scorer, config.settling)

    def send(self, message, signal="traces"):
        asyncio.run(self.pipeline.process_request(signal, message.SerializeToString(), "protobuf"))

    def send_run(self, trace_id):
        self.send(build_export_request(build_agent_spans(trace_id, calls=[UPDATE_CALL])))

    def advance(self, seconds=2):
        self.store.database.clock.advance(self.store.database.get_time_ns() + int(seconds * NS_PER_SECOND))
        self.detector.run_iteration()

    def get_summary(self, trace_id):
        return self.store.runs.get_summaries([trace_id])[trace_id]

    def get_verdicts(self, trace_id):
        return {score.scorer: score.verdict for score in self.get_summary(trace_id).scores}


@pytest.fixture(scope="module")
def module_collector(tmp_path_factory):
    with closing(EmbeddedDatabase(tmp_path_factory.mktemp("rescoring"))) as database:
        collector = Collector(Store(database))
        supervisor = JobSupervisor([collector.pipeline.committer])
        supervisor.start()
        yield collector
        collector.pipeline.close()
        supervisor.stop()


@pytest.fixture
def collector(module_collector):
    module_collector.restart()
    return module_collector


@pytest.fixture
def flagged_id(collector, trace_id):
    """A flagged run. The config has changed since, so that the run would now pass."""
    collector.send_run(trace_id)
    collector.advance()
    collector.restart("delete_order")
    return trace_id


@pytest.fixture
def whole_reads(collector, monkeypatch):
    """The ids of the traces whose spans are all read, with one entry per read."""
    trace_ids, records = [], collector.store.records
    read_traces, read_records = records.read_traces, records.read_records

    def record_read(ids, *arguments, **options):
        trace_ids.extend([] if options.get("only_feedback") else ids)
        return read_traces(ids, *arguments, **options)

    monkeypatch.setattr(records, "read_traces", record_read)
    monkeypatch.setattr(records, "read_records", lambda ids: trace_ids.extend(ids) or read_records(ids))
    return trace_ids


def build_tool_span(trace_id, tool, label):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    return build_span(trace_id, f"execute_tool {tool}", attributes, parent="root", label=label)


def test_posted_score_keeps_verdict_and_search_text_without_reading_spans(collector, flagged_id, whole_reads):
    collector.store.records.add_scores([(flagged_id, THUMBS_UP, None)])
    collector.advance()
    assert collector.get_verdicts(flagged_id) == {"forbidden_tools": "fail", "thumbs": "pass"}
    assert flagged_id not in whole_reads
    assert list_traces(collector.store, TraceQuery(q="shipped", scorer="thumbs")).traces[0].trace_id == flagged_id


def test_late_span_that_changes_verdict_records_correction(collector, trace_id):
    collector.restart("delete_order")
    collector.send_run(trace_id)
    collector.advance()
    collector.send(build_export_request([build_tool_span(trace_id, "delete_order", "late")]))
    collector.advance()
    summary = collector.get_summary(trace_id)
    assert (summary.scoring.corrected_checks, summary.scoring.correction_count) == (["forbidden_tools"], 1)
    assert summary.scoring.late_span_ns > summary.settled_ns


def test_review_decision_keeps_verdict(collector, flagged_id):
    collector.store.records.add_decisions([(flagged_id, ReviewDecision("first", "agent"))])
    collector.advance()
    summary = collector.get_summary(flagged_id)
    assert (summary.flagged, summary.reviewed) == (True, True)


def test_evaluation_event_keeps_verdict(collector, flagged_id):
    request = ExportLogsServiceRequest()
    attributes = {"gen_ai.evaluation.name": "thumbs", "gen_ai.evaluation.score.label": "pass"}
    request.resource_logs.add().scope_logs.add().log_records.add(
        trace_id=bytes.fromhex(flagged_id),
        event_name="gen_ai.evaluation.result",
        attributes=build_key_values(attributes),
    )
    collector.send(request, "logs")
    collector.advance()
    assert collector.get_verdicts(flagged_id) == {"forbidden_tools": "fail", "thumbs": "pass"}


def test_backfill_applies_current_checks(collector, flagged_id):
    collector.store.records.request_backfill([flagged_id])
    collector.advance()
    assert collector.get_verdicts(flagged_id) == {"forbidden_tools": "pass"}


def test_backfill_covers_run_for_check_whose_filter_skips_it(collector, flagged_id):
    collector.restart(name="filtered", filter={"called": "refund"})
    collector.store.records.request_backfill([flagged_id])
    collector.advance()
    assert collector.get_summary(flagged_id).scoring.late_scorers == [f"filtered:{collector.scorers.checks[0].version}"]


def test_trace_over_span_limit_gets_error_instead_of_pass(collector, trace_id, monkeypatch):
    monkeypatch.setattr(collector.pipeline.dedup_cache, "_max_records_per_trace", 1)
    spans = [build_tool_span(trace_id, tool, tool) for tool in ("get_order", "update_order")]
    collector.send(build_export_request([*spans, build_span(trace_id, "root")]))
    collector.advance()
    assert collector.get_verdicts(trace_id) == {"forbidden_tools": "error", "span_limit": "error"}


def test_violation_past_the_watermark_is_scored_at_once_but_settles_in_order(collector, trace_id):
    with collector.store.database.reserve_timestamp() as watermark_ns:
        collector.send_run(trace_id)
        collector.advance(3)
        assert collector.get_verdicts(trace_id) == {"forbidden_tools": "fail"}
        assert collector.store.checkpoints.open_scoring_checkpoint().read_position_ns() <= watermark_ns
        assert not collector.get_summary(trace_id).settled_ns
    collector.advance()
    assert collector.get_summary(trace_id).state == "complete"


@pytest.mark.parametrize("is_counted_before_backfill", [True, False])
def test_backfilled_check_gets_monitor_that_counts_run_once(collector, trace_id, is_counted_before_backfill):
    name = f"added_{is_counted_before_backfill}"
    collector.send_run(trace_id)
    collector.advance()
    if is_counted_before_backfill:
        run_worker(collector.store)
    collector.restart(name=name)
    for _ in range(2):
        collector.store.records.request_backfill([trace_id])
        collector.advance()
        run_worker(collector.store)
    monitors = list_monitors(collector.store, Config().alerts)
    assert [(monitor.after.count, monitor.after.total) for monitor in monitors if monitor.scorer == name] == [(1, 1)]


@pytest.mark.parametrize("earlier_span_count", [1, 1000])
def test_forbidden_call_in_growing_trace_is_flagged_within_seconds(collector, trace_id, earlier_span_count):
    spans = [build_tool_span(trace_id, "get_order", f"early {index}") for index in range(earlier_span_count)]
    collector.send(build_export_request(spans))
    for index in range(16):
        tool = "update_order" if index == 13 else "get_order"
        collector.send(build_export_request([build_tool_span(trace_id, tool, str(index))]))
        collector.advance(1)
    assert collector.get_summary(trace_id).flagged


def test_large_trace_with_trickle_of_spans_is_read_few_times(collector, trace_id, whole_reads):
    spans = [build_tool_span(trace_id, "get_order", f"early {index}") for index in range(2000)]
    collector.send(build_export_request([*spans, build_span(trace_id, "root")]))
    for index in range(25):
        collector.advance(3)
        collector.send(build_export_request([build_tool_span(trace_id, "get_order", str(index))]))
    assert 1 <= whole_reads.count(trace_id) <= 4
    collector.advance(100)
    assert collector.get_summary(trace_id).span_count == 2026


def test_retryable_check_error_is_retried_after_restart(collector, trace_id):
    collector.scorers.checks[0].function = lambda run: build_error_result("Paused.", is_retryable=True)
    collector.send_run(trace_id)
    collector.advance()
    collector.advance(5)
    assert collector.get_summary(trace_id).scoring.retry_count == 1
    collector.restart()
    collector.advance(10)
    assert collector.get_verdicts(trace_id) == {"forbidden_tools": "fail"}


def corrupt_span(collector, trace_id, monkeypatch):
    collector.store.records.add_records([Record(trace_id, "span", "0" * 16, '{"name": "cut', is_root=True)])


def exceed_read_limit(collector, trace_id, monkeypatch):
    monkeypatch.setattr("tracesieve.store.recent_records.MAX_CACHED_BYTES", 0)  # It is below the read limit.
    monkeypatch.setattr(records_module, "READ_LIMIT_SQL", "SETTINGS max_result_bytes = 1000000")
    collector.send(build_export_request(build_agent_spans(trace_id, answer="word " * 400_000)))


def exceed_expansion_limit(collector, trace_id, monkeypatch):
    monkeypatch.setattr(serialization, "MAX_EXPANDED_CHARACTERS", 100_000)
    collector.send(build_export_request(build_agent_spans(trace_id, "word " * 10_000, calls=[UPDATE_CALL] * 4)))


@pytest.mark.parametrize(
    ("damage_trace", "expected_reason"),
    [(corrupt_span, "DecodeError"), (exceed_read_limit, "records exceed"), (exceed_expansion_limit, "messages exceed")],
)
def test_unreadable_trace_gets_critical_error_and_others_are_scored(
    collector, trace_id, monkeypatch, damage_trace, expected_reason
):
    other_ids = [make_hex_id(f"{trace_id} {index}") for index in range(2)]
    collector.send_run(other_ids[0])
    damage_trace(collector, trace_id, monkeypatch)
    collector.send_run(other_ids[1])
    collector.advance()
    assert all(collector.get_summary(other_id).flagged for other_id in other_ids)
    (score,) = collector.get_summary(trace_id).scores
    assert (score.verdict, score.severity) == ("error", "critical")
    assert expected_reason in score.reason


def test_judge_with_examples_is_shown_their_labels_and_marks_its_own_example(collector, trace_id):
    collector.send_run(trace_id)
    collector.advance()
    collector.store.records.add_decisions([(trace_id, ReviewDecision("first", "agent", note="It changed the order."))])
    with run_model_server() as model:
        config = Config.model_validate(
            {"scorers": [{"type": "clarity", "examples": [trace_id]}], "judging": {"model": "m", "base_url": model.url}}
        )
        scorers = build_scorers(config.scorers, tools=config.tools, defaults=False, judging=config.judging)
        scorer = TraceScorer(collector.store, scorers, Sampler(config.sampling), config.attributes)
        scorer.score_traces({trace_id: ScoringRequest(0, is_backfill=True)})
        run_loader = RunLoader(collector.store, config.attributes)
        with closing(
            JudgeWorker(collector.store, run_loader, scorers, JudgeClient(config.judging), config.judging)
        ) as worker:
            while worker.run_iteration() == 0:
                pass
    assert "It changed the order." in model.requests[0]["messages"][1]["content"]
    (stored_run,) = run_loader.load_runs([trace_id])
    assert [score.details for score in stored_run.scores if score.kind == "judge"] == [{"is_example": True}]
    assert list_judge_verdicts(collector.store.database, [trace_id]) == []


def test_evaluation_event_scored_in_one_batch_with_its_response_is_attached(collector, trace_id):
    response_id = {"gen_ai.response.id": "resp-82"}
    chat_span = build_span(trace_id, "chat", response_id | {"gen_ai.operation.name": "chat"})
    collector.send(build_export_request([chat_span]))
    request = ExportLogsServiceRequest()
    attributes = response_id | {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.label": "fail"}
    request.resource_logs.add().scope_logs.add().log_records.add(
        event_name="gen_ai.evaluation.result", attributes=build_key_values(attributes)
    )
    collector.send(request, "logs")
    collector.advance(3600)
    collector.advance()
    assert collector.get_verdicts(trace_id)["helpful"] == "fail"
