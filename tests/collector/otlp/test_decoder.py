import contextlib
import gzip
import json
import os
import zlib

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.otlp import build_export_request, build_span, make_hex_id, to_otlp_json
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import decode_request
from tracesieve.collector.otlp.decoder import decompress_body
from tracesieve.collector.otlp.errors import (
    MalformedRequestError,
    RequestRejectedError,
    RequestTooLargeError,
    UnsupportedRequestError,
)
from tracesieve.redaction import Redactor
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.store.serialization import TraceDeserializer

LIMITS = LimitsConfig()
TRACE_ID = make_hex_id("decoding")
DISABLED_REDACTOR = Redactor(RedactionConfig(enabled=False))
# Set TRACESIEVE_FUZZ=100000 to turn this file into a long fuzzing run.
FUZZ_EXAMPLE_COUNT = int(os.environ.get("TRACESIEVE_FUZZ", 0))
property_settings = settings(
    max_examples=FUZZ_EXAMPLE_COUNT or 150,
    derandomize=not FUZZ_EXAMPLE_COUNT,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def build_nested_strategy(leaves):
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3)
    )


scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text()
finite_floats = st.floats(allow_nan=False, allow_infinity=False)
attribute_values = build_nested_strategy(scalars | finite_floats)
attribute_maps = st.dictionaries(st.text(max_size=8), attribute_values, max_size=4)


def decode_json(document):
    return decode_request("traces", json.dumps(document).encode(), "json", LIMITS)


def decode_protobuf(message):
    body = message if isinstance(message, bytes) else message.SerializeToString()
    return decode_request("traces", body, "protobuf", LIMITS)


def get_json_spans(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"]


def build_three_span_request(middle_attributes=None):
    return build_export_request(
        [build_span(TRACE_ID, "first"), build_span(TRACE_ID, "middle", middle_attributes), build_span(TRACE_ID, "last")]
    )


def round_trip_spans(batch):
    """Convert the batch to store records, and return the spans that are deserialized from them."""
    spans = []
    for trace_id, records in redact_batches([batch], DISABLED_REDACTOR, b"key")[0].items():
        texts = {record.id: record.body for record in records if record.kind == "text"}
        deserializer = TraceDeserializer(trace_id, texts)
        deserializer.deserialize_logs([record.body for record in records if record.kind == "log"])
        spans += [deserializer.deserialize_span(record.id, record.body) for record in records if record.kind == "span"]
    return spans


@property_settings
@given(attribute_maps, st.text())
def test_decode_any_attributes_round_trip_in_both_encodings(attributes, name):
    message = build_export_request([build_span(TRACE_ID, name, attributes, events=[{"name": name}])])
    batch = decode_protobuf(message)
    assert (batch.spans[0].name, batch.spans[0].attributes) == (name, attributes)
    assert decode_json(to_otlp_json(message)) == batch
    assert round_trip_spans(batch) == batch.spans


histories = st.lists(st.fixed_dictionaries({"role": st.text(), "content": attribute_values}), min_size=1, max_size=6)
json_styles = st.sampled_from([{}, {"separators": (",", ":")}, {"indent": 1}, {"ensure_ascii": False}])
history_wrappers = st.sampled_from(
    [
        lambda history: history,
        lambda history: {"messages": history, "note": ["..."]},
        lambda history: {"model": "m", "inputs": {"messages": [history]}},
        lambda history: {"copy": history, "messages": history},
    ]
)


@property_settings
@given(histories, st.lists(json_styles, min_size=1, max_size=2), history_wrappers)
def test_round_trip_growing_histories_are_byte_identical(history, styles, wrap_history):
    texts = [
        json.dumps(wrap_history(history[:length]), **styles[length % len(styles)]) for length in range(len(history) + 1)
    ]
    spans = [build_span(TRACE_ID, str(index), {"history": text}) for index, text in enumerate(texts)]
    batch = decode_protobuf(build_export_request(spans))
    assert [span.attributes["history"] for span in round_trip_spans(batch)] == texts


byte_edits = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 3), st.binary(max_size=4)), min_size=1, max_size=4)


@property_settings
@given(byte_edits, st.sampled_from(["protobuf", "json"]), st.sampled_from(["traces", "logs"]))
def test_decode_corrupt_body_is_rejected_or_storable(edits, encoding, signal):
    history = json.dumps([{"role": "x" * 70}])
    message = build_three_span_request({"a": [1, 2.5, {"b": "é", "c": b"\xff"}], "history": history})
    for span in message.resource_spans[0].scope_spans[0].spans:
        span.start_time_unix_nano = span.end_time_unix_nano = 1
    body = message.SerializeToString() if encoding == "protobuf" else json.dumps(to_otlp_json(message)).encode()
    for offset, deleted_count, inserted_bytes in edits:
        offset %= len(body)
        body = body[:offset] + inserted_bytes + body[offset + deleted_count :]
    with contextlib.suppress(RequestRejectedError):
        batch = decode_request(signal, body, encoding, LIMITS)
        assert len(round_trip_spans(batch)) == len(batch.spans)


SPAN_KEYS = "traceId spanId parentSpanId name kind flags status events links attributes startTimeUnixNano traceState"
VALUE_KEYS = "stringValue intValue doubleValue boolValue bytesValue arrayValue kvlistValue"
edge_case_strings = st.sampled_from(["\ud83d", "1e30", "²", "9" * 5000])
json_values = build_nested_strategy(scalars | finite_floats | st.integers() | edge_case_strings)
span_overrides = st.builds(lambda key, value: {key: value}, st.sampled_from(SPAN_KEYS.split()), json_values)
attribute_overrides = st.builds(
    lambda key, value: {"attributes": [{"key": "k", "value": {key: value}}]},
    st.sampled_from(VALUE_KEYS.split()),
    json_values,
)


@property_settings
@given(span_overrides | attribute_overrides)
@example({"events": ["\ud83d"]})
def test_decode_json_any_value_in_one_span_keeps_other_spans(override):
    document = to_otlp_json(build_three_span_request())
    get_json_spans(document)[1] |= override
    batch = decode_json(document)
    assert {"first", "last"} <= {span.name for span in round_trip_spans(batch)}
    assert len(batch.spans) + batch.rejected.total() == 3


def test_decode_json_alternative_field_representations_are_accepted():
    document = to_otlp_json(build_export_request([build_span(TRACE_ID, "one")]))
    get_json_spans(document)[0] |= {
        "traceId": TRACE_ID.upper(),
        "parentSpanId": None,
        "kind": "SPAN_KIND_CLIENT",
        "status": {"code": "STATUS_CODE_ERROR"},
        "startTimeUnixNano": 1767225600123456789,
        "endTimeUnixNano": "1767225600123456791",
        "attributes": [{"key": "n", "value": {"intValue": "9007199254740993"}}, {"key": "empty", "value": None}],
        "unknownField": [1],
    }
    (span,) = decode_json(document).spans
    assert (span.trace_id, span.parent_span_id, span.kind, span.status.code) == (TRACE_ID, None, "client", "error")
    assert (span.start_ns, span.end_ns) == (1767225600123456789, 1767225600123456791)
    assert span.attributes == {"n": 9007199254740993, "empty": None}


def test_decode_json_null_fields_get_default_values():
    json_span = dict.fromkeys(SPAN_KEYS.split()) | {"traceId": TRACE_ID, "spanId": TRACE_ID[:16]}
    scope_spans = [{"scope": None, "spans": [json_span]}, {"spans": None}]
    (span,) = decode_json({"resourceSpans": [{"resource": None, "scopeSpans": scope_spans}]}).spans
    assert (span.name, span.start_ns, span.attributes, span.events, span.status.code) == ("", 0, {}, [], "unset")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("cut \ud83d", "cut \ufffd"), ("😀 \\ud83d \ude00", "😀 \\ud83d \ufffd")],
    ids=["high", "low"],
)
def test_decode_json_lone_surrogate_becomes_replacement_character(text, expected):
    document = to_otlp_json(build_three_span_request({"text": "cut"}))
    get_json_spans(document)[1]["attributes"][0]["value"]["stringValue"] = text
    assert decode_json(document).spans[1].attributes == {"text": expected}


@pytest.mark.parametrize("value", ["cut XX", ["cut XX", 1.5], {"parts": [{"cut XX": -3, "ok": True}]}])
def test_decode_protobuf_invalid_utf8_keeps_span_and_warns(value):
    body = build_three_span_request({"text": value, "count": -7}).SerializeToString()
    batch = decode_protobuf(body.replace(b" XX", b"\xf0\x9f\x98"))
    assert batch.spans == decode_protobuf(body.replace(b" XX", "\ufffd".encode())).spans
    assert (len(batch.spans), batch.rejected.total()) == (3, 0)
    assert batch.warning == "1 replaced with a marker: bytes of a string that are not UTF-8"


def test_decode_protobuf_invalid_utf8_in_resource_and_name_keeps_span():
    body = build_export_request([build_span(TRACE_ID, "name XX")], service="cut XX").SerializeToString()
    (span,) = decode_protobuf(body.replace(b"XX", b"\xf0\x9f")).spans
    assert (span.name, span.resource["service.name"]) == ("name \ufffd", "cut \ufffd")


def test_decode_protobuf_corrupt_span_rejects_only_that_span():
    body = build_three_span_request({"text": "XXXX"}).SerializeToString().replace(b"\n\x04XXXX", b"\n\x7fXXXX")
    batch = decode_protobuf(body)
    assert [span.name for span in batch.spans] == ["first", "last"]
    assert batch.rejected == {"corrupt protobuf data": 1}


def test_decode_non_finite_numbers_become_strings():
    message = build_three_span_request({"ratio": float("nan"), "low": float("-inf")})
    assert decode_protobuf(message).spans[1].attributes == {"ratio": "NaN", "low": "-Infinity"}
    assert decode_json(to_otlp_json(message)) == decode_protobuf(message)


def test_decode_json_unquoted_nan_double_becomes_string():
    document = to_otlp_json(build_three_span_request({"ratio": 0.5}))
    get_json_spans(document)[1]["attributes"][0]["value"]["doubleValue"] = float("nan")
    assert decode_json(document).spans[1].attributes == {"ratio": "NaN"}


def test_decode_json_unquoted_nan_in_other_field_is_malformed():
    document = to_otlp_json(build_three_span_request())
    get_json_spans(document)[1]["flags"] = float("nan")
    with pytest.raises(MalformedRequestError, match="not JSON"):
        decode_json(document)


def build_nested_request(depth):
    message = build_three_span_request({"deep": []})
    value = message.resource_spans[0].scope_spans[0].spans[1].attributes[0].value
    for _ in range(depth):
        value = value.array_value.values.add()
    return message


@pytest.mark.parametrize("depth", [LIMITS.nesting + 1, 400])
def test_decode_value_over_nesting_limit_keeps_span_with_marker(depth):
    batch = decode_protobuf(build_nested_request(depth))
    assert "[removed: a value nested over 24 deep (limits.nesting)]" in str(batch.spans[1].attributes["deep"])
    assert not batch.rejected


def test_decode_value_over_size_limit_keeps_span_with_marker():
    body = build_three_span_request({"big": "x" * (2**20 + 1), "small": "kept"}).SerializeToString()
    batch = decode_request("traces", body, "protobuf", LimitsConfig(value_mb=1))
    assert batch.spans[1].attributes == {"big": "[removed: a value over 1 MiB (limits.value_mb)]", "small": "kept"}
    assert not batch.rejected
    assert "limits.value_mb" in batch.warning


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_decode_json_with_byte_order_mark_reads_all_spans(encoding):
    body = json.dumps(to_otlp_json(build_three_span_request({"city": "京都"})), ensure_ascii=False).encode(encoding)
    assert decode_request("traces", body, "json", LIMITS).spans[1].attributes == {"city": "京都"}


def test_decompress_concatenated_gzip_members_returns_all_content():
    assert decompress_body(gzip.compress(b"one") + gzip.compress(b"two"), "gzip", LIMITS) == b"onetwo"


def test_decompress_deflate_returns_content():
    assert decompress_body(zlib.compress(b"one"), "deflate", LIMITS) == b"one"


@pytest.mark.parametrize(
    ("body", "compression", "error_type"),
    [
        pytest.param(gzip.compress(b"one")[:-6], "gzip", MalformedRequestError, id="truncated_gzip"),
        pytest.param(zlib.compress(b"one")[:-5], "deflate", MalformedRequestError, id="truncated_deflate"),
        pytest.param(b"plain", "gzip", MalformedRequestError, id="not_gzip"),
        pytest.param(b"plain", "br", UnsupportedRequestError, id="brotli"),
        pytest.param(gzip.compress(bytes(2**20 + 1)), "gzip", RequestTooLargeError, id="oversized_gzip"),
        pytest.param(zlib.compress(bytes(2**20 + 1)), "deflate", RequestTooLargeError, id="oversized_deflate"),
    ],
)
def test_decompress_invalid_body_raises_matching_error(body, compression, error_type):
    with pytest.raises(error_type):
        decompress_body(body, compression, LimitsConfig(request_mb=1))
