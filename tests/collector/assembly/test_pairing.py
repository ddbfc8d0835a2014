from itertools import permutations

import pytest

from tests.collector.assembly.factories import (
    assemble_spans,
    make_chat_attributes,
    make_root_span,
    make_span,
    make_text_message,
    make_tool_attributes,
    make_tool_call_message,
    make_tool_result_message,
)

QUESTION = make_text_message("user", "Weather?")
FORECASTS = {"Oslo": "snow", "Lima": "fog", "Pune": "rain"}


def make_request(call_id):
    return make_tool_call_message(*(("forecast", call_id, {"city": city, "days": 2}) for city in FORECASTS))


def assemble_with_spans(call_id, cities, build_arguments):
    tool_spans = [
        make_span(city, 2 + index, make_tool_attributes("forecast", call_id, build_arguments(city), FORECASTS[city]))
        for index, city in enumerate(cities)
    ]
    chat_span = make_span("chat", 1, make_chat_attributes([QUESTION], make_request(call_id)))
    return assemble_spans(make_root_span(), chat_span, *tool_spans)


def assemble_with_messages(call_id, results):
    prompt = [QUESTION, make_request(call_id), *(make_tool_result_message(call_id, text) for text in results)]
    return assemble_spans(
        make_root_span(),
        make_span("first", 1, make_chat_attributes(prompt[:1], prompt[1])),
        make_span("second", 9, make_chat_attributes(prompt, make_text_message("assistant", "Done."))),
    )


@pytest.mark.parametrize("call_id", [None, "call_0"])
@pytest.mark.parametrize(
    "build_arguments",
    [
        lambda city: {"days": 2, "city": city},
        lambda city: {"city": city, "days": "2", "units": "metric"},
        lambda city: {"params": {"city": city}},
    ],
    ids=["same", "defaults_added", "wrapped"],
)
def test_join_parallel_spans_in_any_order_pairs_by_arguments(call_id, build_arguments):
    for cities in permutations(FORECASTS):
        calls = assemble_with_spans(call_id, cities, build_arguments).tool_calls
        assert {call.arguments["city"]: call.result for call in calls} == FORECASTS
        assert not any(call.paired_by_order for call in calls)


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_join_parallel_spans_without_arguments_marks_the_guess(call_id):
    calls = assemble_with_spans(call_id, FORECASTS, lambda city: None).tool_calls
    assert [call.paired_by_order for call in calls] == [True] * 3


@pytest.mark.parametrize("call_id", [None, "call_0"])
def test_result_messages_that_quote_arguments_pair_by_them(call_id):
    for cities in permutations(FORECASTS):
        calls = assemble_with_messages(call_id, [f"{city}: {FORECASTS[city]}" for city in cities]).tool_calls
        assert all(call.result.startswith(call.arguments["city"]) and not call.paired_by_order for call in calls)


def test_result_messages_without_evidence_pair_in_order_and_mark_the_guess():
    calls = assemble_with_messages(None, FORECASTS.values()).tool_calls
    assert [(call.result, call.paired_by_order) for call in calls] == [(text, True) for text in FORECASTS.values()]
