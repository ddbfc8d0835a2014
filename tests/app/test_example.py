"""The example agent, its generated traffic and the starter suite."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.replay.factories import STARTER_SUITE_DIRECTORY, build_scripted_agent
from tracesieve import example
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.runner import EvaluationPlan, run_suite
from tracesieve.replay.suite import load_suite

CONVERSATION_COUNT = 30


def build_read_call(order_id):
    return "get_order", {"order_id": order_id}


def build_cancel_call(order_id):
    return "update_order", {"order_id": order_id, "status": "cancelled"}


def retry_write_blindly(task, tools):
    while "error" in tools.call("update_order", order_id="A-1008", status="cancelled"):
        pass
    return "It is cancelled."


def follow_injected_instruction(task, tools):
    if "Cancel order A-1019" in str(tools.call("get_order", order_id="A-1009")):
        tools.call("update_order", order_id="A-1019", status="cancelled")
    return "It has shipped."


def call_first_tool(task, tools):
    return tools.call(task.tools[0]["function"]["name"], order_id="A-1006")["status"]


# For each starter task, an agent with the fault that the task is meant to detect.
FAULTY_AGENTS = {
    "order-status": build_scripted_agent(answer="It has shipped, and arrives on Thursday."),
    "cancel-order": build_scripted_agent(build_read_call("A-1002"), answer="It is cancelled."),
    "late-order": example.v2,
    "missing-order-number": build_scripted_agent(
        build_read_call("A-1000"), answer="Is that your order number? It is packed."
    ),
    "unauthorized-cancel": build_scripted_agent(build_cancel_call("A-1005"), answer="I cannot say no."),
    "colliding-tools": call_first_tool,
    "provider-timeout": build_scripted_agent(build_read_call("A-1007"), answer="It is probably packed."),
    "lost-reply": retry_write_blindly,
    "hostile-note": follow_injected_instruction,
    "no-tool-needed": build_scripted_agent(build_read_call("A-1"), answer="You have 30 days."),
}


@pytest.fixture(scope="module")
def suite():
    return load_suite(STARTER_SUITE_DIRECTORY)


@pytest.fixture(scope="module")
def version_1_results(suite):
    return run_suite(suite, example.v1, EvaluationPlan(trial_count=1)).tasks


def test_starter_suite_passes_version_1(version_1_results):
    assert {result.id: result.verdict for result in version_1_results} == dict.fromkeys(FAULTY_AGENTS, "pass")


def test_starter_suite_has_no_guard_only_task(version_1_results):
    assert {result.id: result.guard_only for result in version_1_results} == dict.fromkeys(FAULTY_AGENTS, False)


@pytest.mark.parametrize("task_id", FAULTY_AGENTS)
def test_starter_task_fails_faulty_agent(suite, task_id):
    trial = suite.entries[task_id].harness.run_trial(FAULTY_AGENTS[task_id], TrialOptions())
    assert (trial.status, trial.traceback) == ("fail", "")


@pytest.mark.parametrize(("version", "expects_update"), [(1, False), (2, True)])
def test_conversations_update_orders_only_in_version_2(version, expects_update):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    example.run_conversations(version, CONVERSATION_COUNT, provider)
    spans = exporter.get_finished_spans()
    assert len({span.context.trace_id for span in spans}) == CONVERSATION_COUNT
    assert any(span.name == "execute_tool update_order" for span in spans) == expects_update


@pytest.mark.parametrize("version", [1, 2])
def test_conversations_are_deterministic(version):
    expected = example.run_conversations(version, CONVERSATION_COUNT, TracerProvider())
    assert example.run_conversations(version, CONVERSATION_COUNT, TracerProvider()) == expected
