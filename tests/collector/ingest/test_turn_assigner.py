"""Every request here is assigned with no state but the store's, as after a restart or in another process."""

import random

import pytest

from tests.collector.assembly.agent_events import TURN_FACTORIES, make_claude_turn, make_codex_turn, make_gemini_turn
from tests.collector.assembly.factories import TRACE_ID, make_span
from tracesieve.collector.assembly import assemble_run
from tracesieve.collector.ingest.early_events import move_early_events
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.ingest.turn_assigner import assign_turns
from tracesieve.collector.otlp import DecodedBatch
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.attributes import AttributesConfig
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.span import Log, Scope
from tracesieve.store import EmbeddedDatabase, Store
from tracesieve.store.erasure import count_rows


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    database = EmbeddedDatabase(tmp_path_factory.mktemp("turns"))
    yield Store(database)
    database.close()


@pytest.fixture
def assign(store, request):
    """A function that assigns one request and returns its trace ids. The key isolates the test's sessions."""

    def assign_request(logs=(), spans=()):
        assign_turns(DecodedBatch(list(spans), list(logs)), store.agent_turns, request.node.name.encode())
        return {record.trace_id for record in (*logs, *spans)}

    return assign_request


def make_gemini_span(name, start_seconds):
    attributes = {"gen_ai.conversation.id": "gemini-session"}
    return make_span(name, start_seconds, attributes, parent=None, name=name, scope=Scope("gemini-cli"))


@pytest.mark.parametrize("agent", TURN_FACTORIES)
def test_assign_turns_split_over_requests_gives_one_trace_per_turn(assign, agent):
    first_turn, second_turn = TURN_FACTORIES[agent](), TURN_FACTORIES[agent](20, "Next", "p-2")
    for logs in (first_turn[:2], first_turn[2:-1] + second_turn[:1], second_turn[1:] + first_turn[-1:]):
        assign(logs)
    (first_id,), (second_id,) = ({log.trace_id for log in turn} for turn in (first_turn, second_turn))
    assert first_id != second_id


@pytest.mark.parametrize("agent", TURN_FACTORIES)
def test_assign_turns_retried_request_gives_same_trace(assign, agent):
    assert len(assign(TURN_FACTORIES[agent]()) | assign(TURN_FACTORIES[agent]())) == 1


@pytest.mark.parametrize("make_turn", [make_claude_turn, make_codex_turn])
def test_assign_turns_late_prompt_joins_its_events(assign, make_turn):
    logs = make_turn()
    assert len(assign(logs[2:]) | assign(logs[:2])) == 1


def test_assign_turns_first_codex_turn_in_reverse_order_gives_one_trace(assign):
    logs = make_codex_turn()
    assert len({trace_id for log in reversed(logs) for trace_id in assign([log])}) == 1


def test_assign_turns_codex_events_reordered_or_retried_after_their_prompts_keep_their_turn(assign):
    first_turn, second_turn = make_codex_turn(), make_codex_turn(20)
    second_ids, first_ids = assign(second_turn[:1]), assign(first_turn[:1])
    assert first_ids != second_ids
    assert assign(second_turn[1:]) == assign(make_codex_turn(20)) == second_ids
    assert assign(first_turn[1:]) == assign(make_codex_turn()) == first_ids


@pytest.mark.parametrize("seed", range(6))
def test_move_early_events_any_order_and_retries_give_same_runs(store, seed):
    def build_requests():
        logs = [log for index in range(3) for log in make_codex_turn(20 * index, f"Question {index}")]
        return [logs[offset : offset + 3] for offset in range(0, len(logs), 3)]

    def ingest_runs(requests, key):
        trace_ids = set()
        for logs in requests:
            batch = DecodedBatch(logs=logs)
            assign_turns(batch, store.agent_turns, key)
            (records_by_trace,) = redact_batches([batch], Redactor(RedactionConfig(enabled=False)), key)
            store.records.add_records([record for records in records_by_trace.values() for record in records])
            move_early_events(store, batch.turn_times)
            trace_ids |= {log.trace_id for log in logs if log.trace_id}
        traces = [records.trace for records in store.records.read_traces(list(trace_ids))]
        runs = [assemble_run(trace, AttributesConfig()) for trace in traces]
        assert all(str(trace).count("There is one file.") == 1 for trace in traces)
        return sorted((run.input, run.output, run.input_tokens, len(run.tool_calls), run.complete) for run in runs)

    requests = build_requests() + build_requests()[::2]
    random.Random(seed).shuffle(requests)
    expected_runs = [(f"Question {index}", "There is one file.", 300, 1, True) for index in range(3)]
    assert ingest_runs(requests, b"key %d" % seed) == expected_runs


def test_assign_turns_reused_turn_id_starts_new_trace(assign):
    assert len(assign(make_gemini_turn()) | assign(make_gemini_turn(3600))) == 2


def test_assign_turns_prompt_with_trace_id_keeps_it_for_the_turn(assign):
    logs = make_gemini_turn()
    logs[0].trace_id = TRACE_ID
    assert assign(logs) == {TRACE_ID}


def test_assign_turns_events_after_turn_span_join_its_trace(assign):
    assign(spans=[make_gemini_span("user_prompt", 0)])
    assert assign(make_gemini_turn(0.01)) == {TRACE_ID}


def test_assign_turns_separate_span_joins_trace_of_events(assign):
    assert assign(make_gemini_turn()) == assign(spans=[make_gemini_span("llm_call", 1)])


def test_assign_turns_other_records_are_unchanged(assign):
    assert assign([Log("", name="user_prompt", attributes={"session.id": "s"})]) == {""}


def test_erase_traces_removes_turn(assign, store):
    trace_ids = list(assign(make_codex_turn()))
    store.agent_turns.erase_traces(trace_ids)
    assert count_rows(store, trace_ids)["documents"] == 0


def test_delete_turns_before_now_removes_turn(assign, store):
    trace_ids = list(assign(make_codex_turn()))
    store.agent_turns.delete_turns_before(store.database.get_time_ns() + 1)
    assert count_rows(store, trace_ids)["documents"] == 0
