"""`tracesieve import` against a real server."""

import gzip
import json

import pytest

from tests.support.otlp import build_export_request, build_span, make_hex_id, to_otlp_json


def encode_json_lines(requests, line_ending="\n"):
    return "".join(json.dumps(to_otlp_json(request)) + line_ending for request in requests)


def encode_length_prefixed(requests):
    empty_request = bytes(4)
    return b"".join(
        request.ByteSize().to_bytes(4) + request.SerializeToString() + empty_request for request in requests
    )


def encode_indented_array(requests):
    return b"\n" + json.dumps([to_otlp_json(request) for request in requests], indent=2).encode()


def build_two_requests(trace_id, child_name):
    spans = [build_span(trace_id, "root"), build_span(trace_id, child_name, parent="root")]
    return [build_export_request([span]) for span in spans]


ENCODERS = {
    "protobuf": lambda requests: b"".join(request.SerializeToString() for request in requests),
    "length-prefixed": encode_length_prefixed,
    "JSON lines": lambda requests: encode_json_lines(requests).encode(),
    "BOM, CRLF, blank lines": lambda requests: encode_json_lines(requests, "\r\n\r\n").encode("utf-8-sig"),
    "gzip": lambda requests: gzip.compress(encode_json_lines(requests).encode()),
    "indented array": encode_indented_array,
}


@pytest.fixture(scope="module")
def mixed_import(server, tmp_path_factory):
    """The finished import of a directory with one file per format and two files that are not OTLP."""
    directory = tmp_path_factory.mktemp("import")
    for index, (name, encode) in enumerate(ENCODERS.items()):
        (directory / str(index)).write_bytes(encode(build_two_requests(make_hex_id(name), "注文")))
    (directory / "notes.json").write_text('{"about": "these files"}')
    (directory / "notes.md").write_text("\n# These files\n")
    return server.run_cli("import", directory)


def test_import_directory_skips_non_otlp_files(mixed_import):
    assert (mixed_import.returncode, mixed_import.stderr) == (0, "")
    assert "notes.json" in mixed_import.stdout


@pytest.mark.usefixtures("mixed_import")
@pytest.mark.parametrize("format_name", ENCODERS)
def test_import_supported_format_stores_spans(server, format_name):
    spans = server.wait_for_trace(make_hex_id(format_name))["spans"]
    assert [span["name"] for span in spans] == ["root", "注文"]


def test_import_corrupt_input_rejects_only_that_request(server, tmp_path, trace_id):
    root_request, child_request = build_two_requests(trace_id, "child")
    (tmp_path / "a.pb").write_bytes(root_request.SerializeToString()[:-9])
    truncated_line = '{"resourceSpans": [{"res\n'
    content = encode_json_lines([root_request]) + truncated_line + encode_json_lines([child_request])
    (tmp_path / "b.jsonl").write_text(content)
    process = server.run_cli("import", tmp_path)
    assert process.returncode == 1
    assert "a.pb: the body is not a protobuf" in process.stderr
    assert "b.jsonl, line 2: not JSON" in process.stderr
    assert len(server.wait_for_trace(trace_id)["spans"]) == 2


@pytest.mark.parametrize(("name", "message"), [("missing", "no file or directory"), (".", "the supported formats are")])
def test_import_without_input_is_usage_error(server, tmp_path, name, message):
    process = server.run_cli("import", tmp_path / name)
    assert process.returncode == 2
    assert message in process.stderr


def test_import_public_samples_stores_log_records(server, shared_data):
    capture_directory = shared_data / "captures" / "openai_otel_v2_events"
    process = server.run_cli("import", shared_data / "otlp-examples", capture_directory)
    assert (process.returncode, process.stderr) == (0, "")
    assert len(server.wait_for_trace("5b8efff798038103d269b633813fc60c")["logs"]) == 1
    expected = json.loads((capture_directory / "expected.json").read_text())["scenarios"]["forbidden"]
    assert server.wait_for_trace(expected["trace_id"])["output"] == expected["final_answer"]
