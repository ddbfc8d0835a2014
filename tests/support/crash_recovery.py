"""Kills a server at random times under load, then verifies that every acknowledged span is stored and scored."""

import itertools
import random
import signal
import threading
import time
from collections import defaultdict

import httpx

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import Server, wait_until

SENDER_COUNT = 4
CRASH_TEST_CONFIG = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]}


def run_crash_test(directory, kill_count, seed, config=CRASH_TEST_CONFIG):
    """Start a server in `directory` and SIGKILL it under load `kill_count` times, then check its store.

    Returns:
        A dict with the counts of `kills`, of spans `acknowledged` and `lost`, and of traces `damaged` (with
        incomplete text or scores).
    """
    rng = random.Random(seed)
    acknowledged_span_ids = defaultdict(set)
    server = Server(directory, config)
    for kill_index in range(kill_count):
        server.start()
        stop_event = threading.Event()
        senders = [
            threading.Thread(
                target=_send_traces, args=(server, f"{seed}/{kill_index}/{index}", stop_event, acknowledged_span_ids)
            )
            for index in range(SENDER_COUNT)
        ]
        for sender in senders:
            sender.start()
        time.sleep(rng.uniform(0.05, 1.5))
        if kill_index == kill_count - 1:  # On a slow machine, every kill could precede the first acknowledgement.
            wait_until(lambda: acknowledged_span_ids)
        server.stop(signal.SIGKILL)
        stop_event.set()
        for sender in senders:
            sender.join()

    server.start()
    try:
        server.wait_until_scored()
        lost_count = damaged_count = 0
        for trace_id, span_ids in acknowledged_span_ids.items():
            stored_spans = server.http.get(f"/api/v1/traces/{trace_id}").json().get("spans", [])
            lost_count += len(span_ids - {span["span_id"] for span in stored_spans})
            damaged_count += any(None in span["attributes"].values() for span in stored_spans)
        wait_until(lambda: _are_summaries_current(server))
    finally:
        server.stop()
    acknowledged_count = sum(map(len, acknowledged_span_ids.values()))
    return {"kills": kill_count, "acknowledged": acknowledged_count, "lost": lost_count, "damaged": damaged_count}


def _send_traces(server, sender_name, stop_event, acknowledged_span_ids):
    """Send each trace in two requests. Failed requests are not retried, so some traces never get a root span."""
    for index in itertools.count():
        trace_id = make_hex_id(f"{sender_name}/{index}")
        order = {"order_id": f"A-{index}"}
        calls = [("get_order", order, {"note": "x" * 200, **order}), ("update_order", order, "done")]
        question = f"Where is order A-{index}? It has been a while since I placed it."
        spans = build_agent_spans(trace_id, question, calls=calls)
        for batch in (spans[:3], spans[3:]):
            try:
                if server.post(build_export_request(batch)).status_code == 200:
                    acknowledged_span_ids[trace_id] |= {span.span_id.hex() for span in batch}
            except httpx.TransportError:
                return
        if stop_event.is_set():
            return


def _are_summaries_current(server):
    """Return whether the summaries count every stored span, so that no score predates its trace's last request."""
    span_count = 0
    cursor_parameter = {}
    while True:
        page = server.get("/api/v1/traces", limit=200, **cursor_parameter)
        span_count += sum(summary["span_count"] for summary in page["traces"] if summary["state"] != "open")
        if not page["next_cursor"]:
            return span_count == server.get("/api/v1/stats")["spans"]
        cursor_parameter = {"cursor": page["next_cursor"]}
