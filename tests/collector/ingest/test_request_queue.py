from unittest.mock import patch

import pytest

from tracesieve.collector.ingest import request_queue
from tracesieve.collector.ingest.request_converter import ExportRequest
from tracesieve.collector.ingest.request_queue import RequestQueue, build_worker_policies


@pytest.mark.parametrize(
    ("request_count", "expected_seconds"),
    [
        (1, request_queue.SPARE_DELAY_SECONDS),
        (2, request_queue.SPARE_DELAY_SECONDS + request_queue.BACKLOG_EXTRA_DELAY_SECONDS),
    ],
)
def test_take_group_spare_waits_longer_during_backlog(request_count, expected_seconds):
    queue = RequestQueue(lambda load: None)
    futures = [queue.submit_request(ExportRequest("traces", b"", "protobuf")) for _ in range(request_count)]
    start_time = clock_time = queue._entries[0].queued_at

    def advance_clock(seconds):
        nonlocal clock_time
        clock_time += seconds + 1e-6

    with (
        patch.object(request_queue, "time", monotonic=lambda: clock_time),
        patch.object(queue._condition, "wait", advance_clock),
        queue.take_group(build_worker_policies(3)[1]) as group,
    ):
        assert [entry.future for entry in group] == futures
    assert clock_time - start_time == pytest.approx(expected_seconds, abs=1e-3)
