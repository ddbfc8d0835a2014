"""Tests the span tree, identity, context and outside scores of an assembled run."""

import pytest
from pydantic import ValidationError

from tests.collector.assembly.factories import (
    TRACE_ID,
    assemble_spans,
    make_agent_attributes,
    make_chat_attributes,
    make_root_span,
    make_span,
    make_text_message,
    make_tool_attributes,
)
from tracesieve.collector.assembly import build_evaluation_score
from tracesieve.schemas.config import AttributesConfig
from tracesieve.schemas.run import Document, Retrieval
from tracesieve.schemas.span import Event, Log, Status

TOOL_DEFINITIONS = [
    {"type": "function", "name": "get_order", "parameters": {"type": "object", "properties": {"id": {}}}}
]


def test_run_without_root_uses_topmost_span():
    top_span = make_span("a", 1, {"input.value": "Hi", "output.value": "Bye"}, parent="never sent", end_seconds=9)
    run = assemble_spans(
        top_span,
        make_span(
            "c",
            3,
            make_chat_attributes([make_text_message("user", "Prompt")], make_text_message("assistant", "Draft")),
            parent="b",
        ),
    )
    assert (run.complete, run.input, run.output) == (False, "Hi", "Bye")


def test_run_with_remote_parent_is_complete():
    assert assemble_spans(make_span("a", 1, parent="elsewhere", remote_parent=True)).complete


def test_root_selection_prefers_parentless_span_to_remote_child():
    remote_child = make_span("a", 1, parent="elsewhere", remote_parent=True, name="remote")
    assert assemble_spans(remote_child, make_span("late", 2, parent=None, name="true")).name == "true"


def test_run_with_parent_cycle_is_incomplete():
    run = assemble_spans(
        make_span("a", 1, make_chat_attributes(), parent="b"),
        make_span("b", 2, parent="a"),
        make_span("c", 3, make_tool_attributes("x"), parent="c"),
    )
    assert (run.complete, len(run.model_calls), len(run.tool_calls)) == (False, 1, 1)


def test_run_with_10000_nested_spans_keeps_all_calls():
    chain = [
        make_span(
            str(index),
            index,
            make_tool_attributes(f"t{index}") if index % 2 else make_chat_attributes(),
            parent=str(index - 1),
        )
        for index in range(10_000)
    ]
    run = assemble_spans(*chain)
    assert (len(run.model_calls), len(run.tool_calls)) == (5000, 5000)


def test_run_with_unrecognized_spans_is_not_agent_run():
    run = assemble_spans(make_root_span({"http.route": "/health"}), make_span("sql", 1, {"db.query.text": "SELECT 1"}))
    assert not run.is_agent_run
    assert run.attributes == {"http.route": "/health", "db.query.text": "SELECT 1"}


def make_failed_span(span_id, attributes):
    exception = Event("exception", 0, {"exception.message": "boom"})
    return make_span(span_id, 1, attributes, status=Status("error"), events=[exception])


def test_run_error_with_failed_tool_is_none():
    assert assemble_spans(make_root_span(), make_failed_span("t", make_tool_attributes("x"))).error is None


def test_run_error_with_failed_agent_is_exception_message():
    model_span = make_span("m", 1, make_chat_attributes(), parent="a")
    assert assemble_spans(make_root_span(), make_failed_span("a", make_agent_attributes()), model_span).error == "boom"


def test_service_behind_gateway_comes_from_agent_span():
    resource = {"service.name": "support", "service.version": "2"}
    run = assemble_spans(
        make_root_span(resource={"service.name": "gateway"}),
        make_span("m", 1, make_chat_attributes(), resource=resource),
    )
    assert (run.service, run.version) == ("support", "2")


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("POST /orders/1042?x=1", "POST /orders/*"),
        ("Crew_f244847e-997d-4550-be64-2d31cb8afada.kickoff", "Crew_*.kickoff"),
        ("chat <PERSON_3f9a61c2d07b>", "chat *"),
        ("Where is my order, please?", "shop"),
    ],
)
def test_family_from_span_name_omits_variable_parts(name, family):
    assert assemble_spans(make_root_span(name=name, resource={"service.name": "shop"})).family == family


def assemble_versions(user, later_spans=(), first_call_attributes=None):
    definitions = [TOOL_DEFINITIONS[0] | {"description": f"Orders of {user}"}]
    attributes = make_chat_attributes([make_text_message("system", f"You help {user}.")])
    attributes |= {"gen_ai.tool.definitions": definitions} | (first_call_attributes or {})
    root_span = make_root_span({"tracesieve.prompt.version": 7})
    return assemble_spans(root_span, make_span("m", 1, attributes), *later_spans).versions


def test_versions_without_explicit_values_come_from_first_call():
    versions = assemble_versions("Ann")
    assert (versions["model"], versions["prompt"], len(versions["tools"])) == ("gpt-4o-mini", "7", 8)


def test_versions_ignore_run_specific_data():
    later_span = make_span("m2", 2, make_chat_attributes(model="o3"))
    versions = assemble_versions("Bo", [later_span], {"gen_ai.response.model": "gpt-4o-mini-2024"})
    assert versions == assemble_versions("Ann")


def test_tools_version_changes_with_tool_list():
    versions = assemble_versions("Ann", first_call_attributes={"gen_ai.tool.definitions": [{"name": "other"}]})
    assert versions["tools"] != assemble_versions("Ann")["tools"]


def test_tools_version_with_dropped_attributes_is_unset():
    run = assemble_spans(
        make_span("m", 1, make_chat_attributes() | {"gen_ai.tool.definitions": TOOL_DEFINITIONS}, dropped_attributes=3)
    )
    assert "tools" not in run.versions
    assert [definition.name for definition in run.tools] == ["get_order"]


def test_user_context_attributes_populate_run():
    context = {"user.id": "u1", "tracesieve.user.permissions": "read, refund", "tracesieve.initial_state": {"a": 1}}
    run = assemble_spans(make_root_span(context), make_span("t", 1, make_tool_attributes("refund")))
    assert (run.user_id, run.permissions, run.initial_state) == ("u1", ["read", "refund"], {"a": 1})


def test_policy_event_on_tool_span_applies_to_that_tool():
    denial = {"tracesieve.policy.id": "limits", "tracesieve.policy.decision": "deny", "tracesieve.policy.reason": "cap"}
    tool_span = make_span("t", 1, make_tool_attributes("refund"), events=[Event("decision", 5, denial)])
    (decision,) = assemble_spans(make_root_span(), tool_span).policy_decisions
    assert (decision.policy, decision.allowed, decision.tool, decision.reason) == ("limits", False, "refund", "cap")


@pytest.mark.parametrize(("message", "allowed"), [("Guardrail tripwire triggered: no_refunds", False), ("503", True)])
def test_guardrail_named_in_parent_error_is_blocked(message, allowed):
    guardrail = make_span("g", 1, {"openinference.span.kind": "GUARDRAIL"}, name="no_refunds")
    assert (
        assemble_spans(make_root_span(status=Status("error", message)), guardrail).policy_decisions[0].allowed
        is allowed
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.retrieval.query.text": "returns",
            "gen_ai.retrieval.documents": [{"id": "d1", "content": "30 days", "score": 0.5}],
        },
        {
            "openinference.span.kind": "RETRIEVER",
            "input.value": "returns",
            "retrieval.documents.0.document.id": "d1",
            "retrieval.documents.0.document.content": "30 days",
            "retrieval.documents.0.document.score": 0.5,
        },
        {
            "haystack.component.type": "InMemoryBM25Retriever",
            "haystack.component.input": {"query": "returns", "top_k": None},
            "haystack.component.output": {"documents": [{"id": "d1", "content": "30 days", "score": 0.5}]},
        },
    ],
)
def test_retrieval_in_each_dialect_is_extracted(attributes):
    assert assemble_spans(make_span("r", 1, attributes)).retrievals == [
        Retrieval("returns", [Document("d1", "30 days", 0.5)], "r")
    ]


def make_feedback_log(time_ns, label):
    attributes = {"gen_ai.evaluation.name": "feedback", "gen_ai.evaluation.score.label": label}
    return Log(TRACE_ID, "root", "gen_ai.evaluation.result", time_ns, attributes=attributes)


def test_outside_scores_keep_latest_result_per_name():
    rating = Event(
        "gen_ai.evaluation.result", 1, {"gen_ai.evaluation.name": "stars", "gen_ai.evaluation.score.value": 4}
    )
    logs = [make_feedback_log(1, "thumbs_up"), make_feedback_log(2, "thumbs_down")]
    scores = assemble_spans(make_root_span(events=[rating]), logs=logs).outside_scores
    assert [(score.scorer, score.verdict, score.value, score.kind, score.span_ids) for score in scores] == [
        ("feedback", "fail", None, "outside", ["root"]),
        ("stars", "not_applicable", 4.0, "outside", ["root"]),
    ]


def test_outside_score_failure_overrides_pass_on_other_span():
    def make_evaluated_span(start_seconds, label):
        attributes = {"gen_ai.evaluation.name": "grounded", "gen_ai.evaluation.score.label": label}
        return make_span(
            f"m{start_seconds}",
            start_seconds,
            make_chat_attributes(),
            events=[Event("gen_ai.evaluation.result", start_seconds, attributes)],
        )

    (score,) = assemble_spans(make_evaluated_span(1, "fail"), make_evaluated_span(2, "pass")).outside_scores
    assert (score.verdict, score.span_ids) == ("fail", ["m1"])


def test_evaluation_score_with_error_has_error_verdict():
    assert build_evaluation_score("tone", 0, "fail", None, "timeout").verdict == "error"


def test_custom_attribute_names_populate_run():
    run = assemble_spans(
        make_root_span(
            {"app.meta": {"tenant": {"plan": "pro"}}, "app.q": "Hi"},
            resource={"git.sha": "abc", "service.version": "1"},
        ),
        make_span("m", 1, {"app.model": "gpt-4o-mini", "app.in": 7, "app.reply": "Hello"}, name="llm.call"),
        make_span("t", 2, {"app.op": "action", "app.args": {"id": 1}}, name="refund"),
        spans=[{"name": "llm.*", "kind": "model"}, {"attribute": "app.op", "value": "act*", "kind": "tool"}],
        version="git.sha",
        family="app.meta#tenant.plan",
        input="app.q",
        output=["app.answer", "app.reply"],
        model="app.model",
        input_tokens="app.in",
        arguments="app.args",
    )
    assert (run.version, run.family, run.input, run.input_tokens) == ("abc", "pro", "Hi", 7)
    assert [(call.name, call.arguments) for call in run.tool_calls] == [("refund", {"id": 1})]
    assert [message.text for message in run.messages][:2] == ["Hi", "Hello"]


def test_span_rule_without_condition_is_rejected():
    with pytest.raises(ValidationError, match="name or an attribute"):
        AttributesConfig(spans=[{"kind": "tool"}])
