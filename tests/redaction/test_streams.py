import ast
import copy
import json
import re

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import DecodedBatch
from tracesieve.redaction import Redactor
from tracesieve.redaction.exporter import RedactingSpanExporter
from tracesieve.redaction.fields import list_record_fields
from tracesieve.redaction.pipeline.streams import PARTIAL_STREAM_MARKER
from tracesieve.redaction.pipeline.token_lists import TOKEN_LIST_MARKER
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.span import Event, Log, Span
from tracesieve.store.serialization import TraceDeserializer

REPLY = 'Hi Anya Garcia, I\'ve sent "Café" to kim.planted@example.org.\nCard 4111 1111 1111 1111 paid order A-1042.'
OUTPUT_KEY = "gen_ai.output.messages"
CHUNK_BUILDERS = {
    "openai": lambda text: {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": None}]},
    "anthropic": lambda text: {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}},
    "responses": lambda text: {"type": "response.output_text.delta", "delta": text},
    "bedrock": lambda text: {"contentBlockDelta": {"delta": {"text": text}}},
    "langchain": lambda text: {"content": text, "type": "AIMessageChunk"},
    "gemini_response": lambda text: {"candidates": [{"content": {"parts": [{"text": text}]}}]},
    "gemini_content": lambda text: {"role": "model", "parts": [{"text": text}]},
    "gemini_message": lambda text: {
        "finish_reason": "stop",
        "role": "system",
        "parts": [{"type": "text", "content": text}],
    },
}
build_openai_chunk = CHUNK_BUILDERS["openai"]


def split_text(text, chunk_length=3):
    return [text[offset : offset + chunk_length] for offset in range(0, len(text), chunk_length)]


def join_chunks(value):
    """Concatenate the strings under the text keys of `value`."""
    if isinstance(value, list):
        return "".join(map(join_chunks, value))
    if not isinstance(value, dict):
        return ""
    return "".join(
        item if isinstance(item, str) and key in ("content", "text", "delta", "token") else join_chunks(item)
        for key, item in value.items()
    )


def ingest_records(redactor, trace_id, kind, spans=(), logs=()):
    batch = DecodedBatch(spans=list(spans), logs=list(logs))
    records = redact_batches([batch], redactor, b"key")[0][trace_id]
    return [json.loads(record.body) for record in records if record.kind == kind]


@pytest.fixture(scope="module")
def expected_reply(redactor):
    reply = redactor.redact(REPLY)
    assert not any(value in reply for value in ("Anya", "Garcia", "planted", "1111"))
    return reply


@pytest.mark.parametrize("chunk_length", [1, 3, 20])
@pytest.mark.parametrize("format_name", CHUNK_BUILDERS)
def test_redact_value_chunk_list_equals_redacted_joined_text(redactor, expected_reply, format_name, chunk_length):
    chunks = list(map(CHUNK_BUILDERS[format_name], split_text(REPLY, chunk_length)))
    redacted_text = redactor.redact_value(json.dumps(chunks), OUTPUT_KEY)
    assert join_chunks(json.loads(redacted_text)) == expected_reply
    assert len(json.loads(redacted_text)) == len(chunks)
    assert redactor.redact_value(redacted_text, OUTPUT_KEY) == redacted_text


@pytest.mark.parametrize(
    ("serialize", "parse"),
    [
        (list, list),
        (repr, ast.literal_eval),
        (lambda chunks: json.dumps(chunks).rpartition('"}')[0], lambda text: json.loads(text + '"}}]}]')),
        (lambda chunks: json.dumps({"raw": json.dumps(chunks)}), lambda text: json.loads(json.loads(text)["raw"])),
        (
            lambda chunks: "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks),
            lambda text: [json.loads(line) for line in text.split("data: ")[1:]],
        ),
    ],
    ids=["structured", "repr", "truncated", "nested", "server_sent_events"],
)
def test_redact_value_other_serialization_stays_parseable(redactor, expected_reply, serialize, parse):
    value = serialize(list(map(build_openai_chunk, split_text(REPLY))))
    assert join_chunks(parse(redactor.redact_value(value))) == expected_reply


def test_redact_value_interleaved_choices_are_joined_separately(redactor, expected_reply):
    chunks = [
        {"choices": [{"index": index, "delta": {"content": text}}]} for text in split_text(REPLY) for index in (0, 1)
    ]
    redacted_chunks = redactor.redact_value(chunks)
    assert join_chunks(redacted_chunks[::2]) == join_chunks(redacted_chunks[1::2]) == expected_reply


def test_redact_value_streamed_tool_arguments_remain_valid_json(redactor):
    arguments = json.dumps({"zip": 94110, "password": "hunter2-x", "order_id": "A-1042"})
    chunks = [{"delta": {"type": "input_json_delta", "partial_json": text}} for text in split_text(arguments)]
    joined_text = "".join(chunk["delta"]["partial_json"] for chunk in redactor.redact_value(chunks))
    assert json.loads(joined_text) == redactor.redact_value(json.loads(arguments)) != json.loads(arguments)


@pytest.mark.parametrize(
    "build_item",
    [
        lambda text: {"role": "assistant", "content": text},
        lambda text: {"type": "chunk", "text": text},
        lambda text: {"delta": text},
        lambda text: {"candidates": [{"text": text}]},
    ],
)
def test_redact_value_list_of_other_objects_is_not_joined(redactor, build_item):
    items = list(map(build_item, ["4111", "1111", "1111", "1111"]))
    assert redactor.redact_value(items, OUTPUT_KEY) == items


def test_redact_value_stream_under_keep_key_is_unchanged():
    chunks = list(map(build_openai_chunk, split_text(REPLY)))
    assert Redactor(RedactionConfig(keep_keys=["raw"])).redact_value(chunks, "raw") == chunks


def test_redact_fields_value_known_from_other_field_is_replaced_in_stream(redactor):
    chunks = list(map(build_openai_chunk, split_text("it is K7310442 today")))
    fields = [("output", chunks), ("passport_number", "K7310442")]
    redacted_chunks, pseudonym = redactor.redact_fields({"": fields})[""]
    assert join_chunks(redacted_chunks) == f"it is {pseudonym} today" != "it is K7310442 today"


def test_redact_batches_event_per_chunk_is_joined_without_mutating_input(redactor, expected_reply, trace_id):
    events = [Event("new_token", 1, {"token": text, "index": index}) for index, text in enumerate(split_text(REPLY))]
    span = Span(trace_id, "a" * 16, attributes={"step": 1}, events=events)
    original_span = copy.deepcopy(span)
    assert join_chunks(ingest_records(redactor, trace_id, "span", [span])) == expected_reply
    assert span == original_span


def test_redact_batches_interleaved_logs_are_joined_by_span_and_time(redactor, expected_reply, trace_id):
    expected_reply = f"{PARTIAL_STREAM_MARKER}{expected_reply} All done. {PARTIAL_STREAM_MARKER}"
    logs = [
        Log(trace_id, span_id, "gen_ai.content.chunk", time_ns, body={"content": text})
        for time_ns, text in enumerate(split_text(f"cia called. {REPLY} All done. Write to ki"))
        for span_id in ("a" * 16, "b" * 16)
    ]
    stored_logs = ingest_records(redactor, trace_id, "log", logs=logs[::-1])[::-1]
    assert join_chunks(stored_logs[::2]) == join_chunks(stored_logs[1::2]) == expected_reply


def test_redact_batches_chunk_list_in_attribute_is_joined(redactor, expected_reply, trace_id):
    chunks = list(map(CHUNK_BUILDERS["gemini_content"], split_text(REPLY)))
    span = Span(trace_id, "a" * 16, attributes={OUTPUT_KEY: json.dumps(chunks)})
    stored_text = json.dumps(ingest_records(redactor, trace_id, "span", [span]))
    records = redact_batches([DecodedBatch(spans=[span])], redactor, b"key")[0][trace_id]
    texts = {record.id: record.body for record in records if record.kind == "text"}
    stored_chunks = [json.loads(texts[text_id]) for text_id in stored_text.split('"') if text_id in texts]
    assert join_chunks(stored_chunks) == expected_reply


def test_redact_batches_structured_body_without_text_stays_structured(redactor, trace_id):
    bodies = ["paid with ", {"count": 4111111111111111}, "4111 1111 ", "1111 1111"]
    logs = [Log(trace_id, None, "gen_ai.content.chunk", time_ns, body=body) for time_ns, body in enumerate(bodies)]
    stored_text = json.dumps(ingest_records(redactor, trace_id, "log", logs=logs))
    assert '{"count": "<CREDIT_CARD_' in stored_text
    assert "1111" not in stored_text


def test_export_event_per_chunk_is_joined(redactor, expected_reply):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(RedactingSpanExporter(exporter, redactor)))
    with provider.get_tracer("test").start_as_current_span("chat") as span:
        for text in split_text(REPLY):
            span.add_event("new_token", {"token": text})
    (exported_span,) = exporter.get_finished_spans()
    assert "".join(event.attributes["token"] for event in exported_span.events) == expected_reply


def test_export_events_past_sdk_limit_lose_sentence_whose_start_was_dropped(redactor):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(RedactingSpanExporter(exporter, redactor)))
    ending = "All is well. " * 8 + "Goodbye."
    with provider.get_tracer("test").start_as_current_span("chat") as span:
        for character in f"Card 4111 1111 1111 1111 works. {ending}":
            span.add_event("new_token", {"token": character})
    (exported_span,) = exporter.get_finished_spans()
    assert "".join(event.attributes["token"] for event in exported_span.events) == PARTIAL_STREAM_MARKER + ending


LONG_REPLY = (
    "Thanks for waiting. Your card 4111 1111 1111 1111 was declined again. Nothing was charged. "
    "I wrote to kim.planted@example.org about that. Please check later."
)


def build_chunk_records(form, trace_id, text, index, is_last):
    """Return the spans and logs with which a sender reports one chunk."""
    span_id = f"{index + 1:016x}"
    choice = {"index": index, "content": {"parts": [{"text": text}]}} | ({"finish_reason": "STOP"} if is_last else {})
    return {
        "named log": ([], [Log(trace_id, "a" * 16, "llm.new_token", index, body=text)]),
        "typed log": ([], [Log(trace_id, None, "sse", index, attributes={"event.kind": "text_delta", "delta": text})]),
        "log of a chunk": ([], [Log(trace_id, "a" * 16, "", index, body=json.dumps(build_openai_chunk(text)))]),
        "log of a message chunk": ([], [Log(trace_id, "a" * 16, "", index, body=CHUNK_BUILDERS["langchain"](text))]),
        "choice": ([], [Log(trace_id, "a" * 16, "gen_ai.choice", index, body=choice)]),
        "named span": ([Span(trace_id, span_id, name="llm.stream_chunk", attributes={"output.value": text})], []),
        "span of a chunk": ([Span(trace_id, span_id, attributes={"raw": json.dumps(build_openai_chunk(text))})], []),
    }[form]


def read_chunk_texts(redactor, trace_id, requests):
    """Send each list of `build_chunk_records` results as one request, and return the text of the stored chunks."""
    parts = []
    for records in requests:
        spans, logs = ([item for pair in records for item in pair[index]] for index in (0, 1))
        stored_records = redact_batches([DecodedBatch(spans=spans, logs=logs)], redactor, b"key")[0][trace_id]
        bodies = {kind: {r.id: r.body for r in stored_records if r.kind == kind} for kind in ("text", "span", "log")}
        trace = TraceDeserializer(trace_id, bodies["text"]).deserialize_trace(bodies["span"], [*bodies["log"].values()])
        values = [value for span in trace.spans for value in span.attributes.values()]
        values += [log.attributes.get("delta", log.body) for log in trace.logs]
        values = [json.loads(value) if str(value).startswith('{"') else value for value in values]
        parts += [value if isinstance(value, str) else join_chunks(value) for value in values]
    return "".join(parts)


@pytest.mark.parametrize("chunks_per_request", [1, 4, 11, 100])
@pytest.mark.parametrize(
    "form",
    ["named log", "typed log", "log of a chunk", "log of a message chunk", "choice", "named span", "span of a chunk"],
)
def test_redact_batches_chunks_in_separate_records_leave_no_part_of_value(redactor, trace_id, form, chunks_per_request):
    texts = split_text(LONG_REPLY)
    records = [build_chunk_records(form, trace_id, text, i, i == len(texts) - 1) for i, text in enumerate(texts)]
    stored_text = read_chunk_texts(redactor, trace_id, split_text(records, chunks_per_request))
    assert not re.search(r"11|kim|plant|@|\.org", re.sub(r"<\w+>", "", stored_text))
    assert ("Nothing was charged." in stored_text) == (chunks_per_request == 100 and "span" not in form)


def test_redact_batches_whole_stream_of_choices_loses_no_sentence(redactor, trace_id):
    texts = split_text(LONG_REPLY)
    records = [build_chunk_records("choice", trace_id, text, i, i == len(texts) - 1) for i, text in enumerate(texts)]
    assert read_chunk_texts(redactor, trace_id, [records]) == redactor.redact(LONG_REPLY)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("chat", json.dumps(CHUNK_BUILDERS["langchain"]("Done"))),
        ("chat", json.dumps(CHUNK_BUILDERS["gemini_response"]("Done"))),
        ("chat", json.dumps([build_openai_chunk("Done"), build_openai_chunk("")])),
        ("chat", json.dumps({"type": "price_delta", "text": "Done", "delta": {"content": "Done"}})),
        ("get_message_chunk", "Done"),
        ("execute_tool message_chunk", "Done"),
    ],
)
def test_redact_streams_whole_value_that_resembles_chunk_is_unchanged(redactor, trace_id, name, value):
    fields = list_record_fields([Span(trace_id, "a" * 16, name=name, attributes={"output.value": value})], [])
    assert redactor.redact_streams(trace_id, fields, fields) is None


@pytest.mark.parametrize("build_chunk", [str, build_openai_chunk], ids=["string", "object"])
def test_redact_streams_mlflow_chunk_events_are_joined(redactor, expected_reply, trace_id, build_chunk):
    events = [
        Event(f"mlflow.chunk.item.{index}", index, {"mlflow.chunk.value": json.dumps(build_chunk(text))})
        for index, text in enumerate(split_text(REPLY))
    ]
    fields = list_record_fields([Span(trace_id, "a" * 16, events=events)], [])
    fields = redactor.redact_streams(trace_id, fields, fields)
    chunks = [json.loads(value) for key, value in fields if key == "mlflow.chunk.value"]
    assert (join_chunks(chunks) or "".join(chunks)) == expected_reply


@pytest.mark.parametrize("serialize", [list, json.dumps, repr])
@pytest.mark.parametrize(
    "tokens",
    [
        split_text(REPLY),
        ["Write", " to", " kim", ".pl", "anted", "@example", ".org", "."],
        ["kim", ".pl", "anted", "@example", ".org"],
        ["お", "電話", "は", "090", "-12", "34", "-56", "78", "です", "。"],
    ],
)
def test_redact_value_plain_list_of_tokens_is_joined(redactor, tokens, serialize):
    value = redactor.redact_value(serialize(tokens), "output")
    redacted_tokens = ast.literal_eval(value) if isinstance(value, str) else value
    assert "".join(redacted_tokens) == redactor.redact("".join(tokens)) != "".join(tokens)


@pytest.mark.parametrize("items", [["4111", "1111", "1111", "1111"], ["a@example.org", "b@example.org"]])
def test_redact_value_list_of_separate_values_is_not_joined(redactor, items):
    assert redactor.redact_value(items, "output") == list(map(redactor.redact, items))


TOKENS = ["Gar", "cia", '",', "]", "\\", "'"]
TOKEN_ENTRIES = [
    {"token": token, "logprob": -0.5, "bytes": list(token.encode()), "top_logprobs": [{"token": token, "logprob": -1}]}
    for token in TOKENS
]


@pytest.mark.parametrize(
    ("serialize", "parse"),
    [
        (dict, dict),
        (repr, ast.literal_eval),
        (lambda value: json.dumps(value, indent=1), json.loads),
        (lambda value: json.dumps([json.dumps(value)]), lambda text: json.loads(json.loads(text)[0])),
    ],
    ids=["structured", "repr", "json", "nested"],
)
@pytest.mark.parametrize(
    ("key", "token_list"),
    [
        ("logprobs", {"content": TOKEN_ENTRIES}),
        ("logprobs", TOKEN_ENTRIES),
        ("logprobs", {"tokens": TOKENS, "top_logprobs": [{token: -0.5} for token in TOKENS]}),
        ("logprobsResult", {"chosenCandidates": [{"token": token, "logProbability": -0.5} for token in TOKENS]}),
        ("prompt_token_ids", list(range(1000, 1010))),
        ("context", list(range(1000, 1010))),
    ],
)
def test_redact_value_token_list_is_removed(redactor, key, token_list, serialize, parse):
    redacted_value = parse(redactor.redact_value(serialize({"text": "Done", key: token_list, "index": 0})))
    assert redacted_value == {"text": "Done", key: TOKEN_LIST_MARKER, "index": 0}
    assert redactor.redact_value(token_list, f"response.{key}") == TOKEN_LIST_MARKER


def test_redact_token_list_in_object_repr_is_removed(redactor):
    text = "Choice(logprobs=ChoiceLogprobs(content=[Logprob(token=')', bytes=[41], logprob=-0.1)]), index=0)"
    assert redactor.redact(text) == f"Choice(logprobs='{TOKEN_LIST_MARKER}', index=0)"


def test_redact_truncated_token_list_in_string_keeps_rest_of_document(redactor):
    value = {"preview": json.dumps({"logprobs": TOKEN_ENTRIES})[:40], "status": "ok"}
    expected_value = value | {"preview": f'{{"logprobs": "{TOKEN_LIST_MARKER}"'}
    assert json.loads(redactor.redact(json.dumps(value))) == expected_value


def test_redact_value_flattened_token_is_removed(redactor):
    assert redactor.redact_value("Gar", "choice.logprobs.content.0.token") == TOKEN_LIST_MARKER


@pytest.mark.parametrize(
    "text",
    [
        '{"logprobs": null, "top_logprobs": 5}',
        "f(logprobs=get(x), input_ids=[first, 2])",
        '{"context": [1, 2]}',
    ],
)
def test_redact_other_use_of_token_list_key_is_unchanged(redactor, text):
    assert redactor.redact(text) == text


def test_redact_value_token_list_under_keep_key_is_unchanged():
    value = {"logprobs": TOKEN_ENTRIES}
    assert Redactor(RedactionConfig(keep_keys=["logprobs"])).redact_value(value) == value
