"""A request that fails for lack of memory must be retried by its sender, not dropped."""

import subprocess
import sys
from unittest.mock import Mock

import pytest

from tracesieve.collector.ingest.admission import AdmissionController
from tracesieve.collector.ingest.group_commit import GroupCommitter
from tracesieve.collector.otlp.errors import RetryableRequestError
from tracesieve.schemas.config.ingest import LimitsConfig

# Parses a valid request whose many small messages need more address space than the process may use.
PARSE_UNDER_LIMIT_SCRIPT = """
import resource
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from tracesieve.collector.otlp.protobuf_parser import parse_protobuf_request

request = ExportTraceServiceRequest()
request.resource_spans.add().scope_spans.add().spans.add(name="a" * 20)
body = request.SerializeToString() * 100_000
used_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used_bytes + 10_000_000,) * 2)
try:
    parse_protobuf_request("traces", body)
except Exception as error:
    print(type(error).__name__)
"""
ENCODE_UNDER_LIMIT_SCRIPT = """
import resource
from tracesieve.common.json_encoding import encode_json, encode_json_lines, encode_json_text

values = ["word " * 6_000_000]
used_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used_bytes + 10_000_000,) * 2)
for encode in (encode_json, encode_json_lines, encode_json_text):
    try:
        encode(values)
    except Exception as error:
        print(type(error).__name__)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_parse_protobuf_out_of_memory_is_not_malformed():
    process = subprocess.run([sys.executable, "-c", PARSE_UNDER_LIMIT_SCRIPT], capture_output=True, text=True)
    assert process.stdout.strip() == "MemoryError", process.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_encode_json_out_of_memory_raises_instead_of_crashing():
    process = subprocess.run([sys.executable, "-c", ENCODE_UNDER_LIMIT_SCRIPT], capture_output=True, text=True)
    assert process.stdout.split() == ["MemoryError"] * 3, process.returncode


def test_admit_request_out_of_memory_is_retryable():
    with (
        pytest.raises(RetryableRequestError, match="out of memory"),
        AdmissionController(LimitsConfig()).admit_request(),
    ):
        raise MemoryError


def test_commit_out_of_memory_is_retryable_and_does_not_delay_next_commit():
    committer = GroupCommitter(Mock(**{"records.add_records.side_effect": MemoryError}))
    future = committer.submit_records([])
    assert committer.run_iteration() == 0
    assert isinstance(future.exception(), RetryableRequestError)
