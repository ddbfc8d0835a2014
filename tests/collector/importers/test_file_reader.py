import gzip
import io
import json
import random
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from tests.support.otlp import build_any_value, build_export_request, build_span, make_hex_id, to_otlp_json
from tracesieve.collector.assembly import assemble_run
from tracesieve.collector.assembly.evaluations import extract_outside_scores
from tracesieve.collector.importers.file_reader import read_requests
from tracesieve.collector.importers.results import FileProblem, UnknownFormatError
from tracesieve.collector.otlp import decode_request
from tracesieve.schemas.config import AttributesConfig, LimitsConfig
from tracesieve.schemas.span import Trace

TRACE_ID = make_hex_id("file")
REQUEST = build_export_request([build_span(TRACE_ID, "注文")])
DOCUMENT = to_otlp_json(REQUEST)
LINE = json.dumps(DOCUMENT, ensure_ascii=False).encode() + b"\n"
QUESTION = [{"role": "user", "content": "Is parcel P-7 late?"}]
ANSWER = {"role": "assistant", "content": "It arrives today."}
START, END = "2026-03-01T10:00:00Z", "2026-03-01T10:00:02.500000"

LANGFUSE_OBSERVATIONS = [
    {
        "id": "obs-1",
        "traceId": "ticket-9",
        "type": "GENERATION",
        "name": "reply",
        "model": "gpt-4o-mini",
        "startTime": START,
        "endTime": END,
        "input": json.dumps(QUESTION),
        "output": ANSWER,
        "usageDetails": {"input": 12, "output": 5, "total": 17},
    }
]
LANGFUSE_TRACE = {"id": "ticket-9", "timestamp": START, "name": "support", "sessionId": "s-1"}
LANGSMITH_CHILD = {
    "id": "0197a000-0000-7000-8000-000000000002",
    "run_type": "llm",
    "name": "ChatOpenAI",
    "start_time": START,
    "end_time": END,
    "inputs": {"messages": QUESTION},
    "outputs": {"choices": [{"message": ANSWER}]},
    "prompt_tokens": 12,
    "completion_tokens": 5,
}
LANGSMITH_ROOT = {
    "id": "0197a000-0000-7000-8000-000000000001",
    "run_type": "chain",
    "name": "support",
    "start_time": START,
    "end_time": END,
    "prompt_tokens": 12,
    "completion_tokens": 5,
}
LANGSMITH_ROWS = [LANGSMITH_ROOT, LANGSMITH_CHILD | dict.fromkeys(("trace_id", "parent_run_id"), LANGSMITH_ROOT["id"])]
GENAI_TAGS = {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": json.dumps(QUESTION),
    "gen_ai.output.messages": json.dumps([ANSWER]),
    "gen_ai.usage.input_tokens": 12,
    "gen_ai.usage.output_tokens": 5,
}
JAEGER_SPAN = {"traceID": "abc123", "processID": "p1", "startTime": 1_772_359_200_000_000, "duration": 2_500_000}
JAEGER_TRACE = {
    "spans": [
        JAEGER_SPAN | {"spanID": "1", "operationName": "support", "references": []},
        JAEGER_SPAN
        | {"spanID": "2", "references": [{"refType": "CHILD_OF", "traceID": "abc123", "spanID": "1"}]}
        | {"tags": [{"key": key, "value": value} for key, value in GENAI_TAGS.items()]},
    ],
    "processes": {"p1": {"serviceName": "parcels"}},
}
PHOENIX_ROW = {
    "context.trace_id": TRACE_ID,
    "context.span_id": "00000000000000a1",
    "name": "llm",
    "span_kind": "LLM",
    "start_time": datetime(2026, 3, 1, 10, tzinfo=UTC),
    "end_time": datetime(2026, 3, 1, 10, 0, 2, 500_000, tzinfo=UTC),
    "attributes.llm.input_messages": [{"message.role": "user", "message.content": QUESTION[0]["content"]}],
    "attributes.llm.output_messages": [{"message.role": "assistant", "message.content": ANSWER["content"]}],
    "attributes.llm.token_count.prompt": 12.0,
    "attributes.llm.token_count.completion": 5.0,
    "attributes.llm.token_count.total": float("nan"),
}


def encode_parquet(rows):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


def encode_lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


EXPORTS = {
    "Langfuse download": json.dumps(
        {"trace": LANGFUSE_TRACE, "observations": LANGFUSE_OBSERVATIONS}, indent=2
    ).encode(),
    "Langfuse API": json.dumps({"data": [LANGFUSE_TRACE | {"observations": LANGFUSE_OBSERVATIONS}]}).encode(),
    "Langfuse observations": encode_lines(LANGFUSE_OBSERVATIONS),
    "LangSmith tree": json.dumps(LANGSMITH_ROOT | {"child_runs": [LANGSMITH_CHILD]}).encode(),
    "LangSmith lines": encode_lines(LANGSMITH_ROWS),
    "Jaeger": json.dumps({"data": [JAEGER_TRACE]}).encode(),
    "Phoenix": encode_parquet([PHOENIX_ROW]),
    "Phoenix gzip": gzip.compress(encode_parquet([PHOENIX_ROW])),
}


def read_file(content):
    """Return the decoded spans, the decoded log records and the problems."""
    spans, logs, problems = [], [], []
    for item in read_requests(io.BufferedReader(io.BytesIO(content)), "imported"):
        if isinstance(item, FileProblem):
            problems.append(item)
        else:
            batch = decode_request(item.signal, item.body, item.encoding, LimitsConfig())
            assert not batch.rejected
            spans += batch.spans
            logs += batch.logs
    return spans, logs, problems


def test_read_langfuse_trace_with_scores_keeps_them():
    scores = [{"name": "helpful", "value": 0, "stringValue": "bad", "comment": "Wrong order", "timestamp": END}]
    spans, _, _ = read_file(json.dumps(LANGFUSE_TRACE | {"scores": scores}).encode())
    (score,) = extract_outside_scores((span.span_id, event) for span in spans for event in span.events)
    assert (score.scorer, score.verdict, score.value, score.reason) == ("helpful", "fail", 0, "Wrong order")


@pytest.mark.parametrize("format_name", EXPORTS)
def test_read_requests_export_gives_one_complete_run(format_name):
    spans, _, problems = read_file(EXPORTS[format_name])
    (trace_id,) = {span.trace_id for span in spans}
    run = assemble_run(Trace(trace_id, spans), AttributesConfig())
    assert (run.input, run.output, run.complete, problems) == (QUESTION[0]["content"], ANSWER["content"], True, [])
    assert (run.input_tokens, run.output_tokens, run.duration_seconds) == (12, 5, 2.5)
    assert run.service == ("parcels" if format_name == "Jaeger" else "imported")


@pytest.mark.parametrize(
    "content",
    [
        *(LINE.decode().encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")),
        MessageToJson(REQUEST).encode(),
        MessageToJson(REQUEST, preserving_proto_field_name=True).encode(),
        LINE.replace(b"resourceSpans", b"batches").replace(b"scopeSpans", b"instrumentationLibrarySpans"),
        b'{"trace": %s}' % LINE,
        b"[\n%s]" % LINE,
    ],
    ids=["BOM", "UTF-16", "UTF-16 BE", "base64 ids", "snake case", "Tempo 1", "Tempo 2", "array"],
)
def test_read_requests_otlp_json_variant_gives_same_span(content):
    assert read_file(content) == read_file(LINE)


def test_read_requests_spans_and_logs_in_one_document_gives_both():
    resource_logs = [{"scopeLogs": [{"logRecords": [{"timeUnixNano": "1", "traceId": TRACE_ID}]}]}]
    spans, logs, _ = read_file(json.dumps(DOCUMENT | {"resourceLogs": resource_logs}, indent=1).encode())
    assert (len(spans), len(logs)) == (1, 1)


def test_read_requests_first_line_cut_anywhere_reports_it_and_reads_the_rest():
    for offset in range(1, len(LINE) - 1):
        for fragment in (LINE[offset:], LINE[:offset] + b"\n"):
            spans, _, problems = read_file(fragment + LINE + LINE)
            assert len(spans) == 2
            assert {problem.location for problem in problems} == {"line 1"}


def test_read_requests_invalid_utf8_reports_only_that_line():
    spans, _, (problem,) = read_file(LINE + LINE.replace("注文".encode(), b"caf\xe9") + LINE)
    assert [span.name for span in spans] == ["注文", "注文"]
    assert problem.location == "line 2"
    assert "not valid UTF-8" in problem.message


def test_read_requests_record_without_id_reports_only_that_record():
    spans, _, (problem,) = read_file(encode_lines([LANGSMITH_ROOT | {"id": None}, LANGSMITH_ROOT]))
    assert (len(spans), problem.location) == (1, "line 1")


@pytest.mark.parametrize(
    "content",
    [b'{"about": "x"}', b"a,b\n1,2\n", b"\x89PNG\0\0", encode_parquet([{"a": 1}])],
    ids=["JSON", "CSV", "PNG", "Parquet"],
)
def test_read_requests_unknown_file_raises(content):
    with pytest.raises(UnknownFormatError):
        read_file(content)


@pytest.mark.parametrize("body", ["short", "long " * 100], ids=["parses_as_span", "fails_to_parse_as_span"])
def test_read_requests_protobuf_logs_detects_signal(body):
    request = ExportLogsServiceRequest()
    request.resource_logs.add().scope_logs.add().log_records.add(time_unix_nano=1, body=build_any_value(body))
    assert [log.body for log in read_file(request.SerializeToString())[1]] == [body]


def test_read_requests_fields_of_wrong_type_never_crash():
    generator = random.Random(1)
    values = [None, True, -1, 1e300, 10**30, "", "x", "{", [], [1], [{}], {}, {"a": [None]}]
    phoenix_row = PHOENIX_ROW | {"start_time": START, "end_time": END}
    records = [LANGFUSE_TRACE, *LANGFUSE_OBSERVATIONS, *LANGSMITH_ROWS, phoenix_row, *JAEGER_TRACE["spans"]]
    extra_keys = ["metadata", "usage", "extra", "events", "attributes", "observations", "child_runs", "logs", "process"]
    for _ in range(1500):
        record = dict(generator.choice(records))
        record[generator.choice([*record, *extra_keys])] = generator.choice(values)
        spans, _, _ = read_file(LINE + json.dumps({"spans": [record]} if "spanID" in record else record).encode())
        assert spans
