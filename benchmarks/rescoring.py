"""Measures what a trace costs after its first scoring, and how soon a forbidden call in an unfinished trace alerts.

Usage: python -m benchmarks.rescoring
"""

import tempfile
import time

import psutil

from tests.support.otlp import build_export_request, build_span, make_hex_id
from tests.support.server import run_server, wait_until

LARGE_TRACE_SPANS = 20_000
SPANS_PER_REQUEST = 2000
ADDITION_COUNT = 30
ADDITION_INTERVAL_SECONDS = 3
CONFIG = {"settling": {}, "scorers": [{"type": "forbidden_tools", "tools": ["drop_*"]}]}


def send_tool_spans(server, trace_id, labels, tool="get_order"):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    spans = [build_span(trace_id, f"execute_tool {tool}", attributes, parent="root", label=label) for label in labels]
    server.send(build_export_request(spans))


def get_cpu_seconds(server):
    times = psutil.Process(server.process.pid).cpu_times()
    return times.user + times.system


def measure_additions(server, name, choose_trace_id):
    """Send two spans at each interval, and print the server's CPU time for each third of the additions."""
    for third in range(3):
        start_seconds = get_cpu_seconds(server)
        for index in range(ADDITION_COUNT // 3):
            label = f"{third} {index}"
            send_tool_spans(server, choose_trace_id(label), [f"{label} a", f"{label} b"])
            time.sleep(ADDITION_INTERVAL_SECONDS)
        cpu_seconds = (get_cpu_seconds(server) - start_seconds) / (ADDITION_COUNT // 3)
        print(f"two spans on {name}, third {third + 1}: {cpu_seconds:.2f} CPU-s each")


def measure_alert_delay(server, name, trace_id):
    """Send a forbidden call, and keep sending spans until it is in an alert."""
    start_time = time.monotonic()
    send_tool_spans(server, trace_id, ["forbidden"], "drop_table")
    while not any(trace_id in alert["examples"] for alert in server.get("/api/v1/alerts")["alerts"]):
        send_tool_spans(server, trace_id, [str(time.monotonic())])
        time.sleep(0.5)
    print(f"alert for {name}: {time.monotonic() - start_time:.1f} s")
    for alert in server.get("/api/v1/alerts")["alerts"]:
        server.http.post(f"/api/v1/alerts/{alert['id']}/resolve")


def main():
    large_id = make_hex_id("large")
    with tempfile.TemporaryDirectory() as directory, run_server(directory, CONFIG) as server:
        measure_alert_delay(server, "a new trace", make_hex_id("small"))
        for start in range(0, LARGE_TRACE_SPANS, SPANS_PER_REQUEST):
            send_tool_spans(server, large_id, map(str, range(start, start + SPANS_PER_REQUEST)))
        server.send(build_export_request([build_span(large_id, "root")]))
        wait_until(lambda: server.get("/api/v1/stats")["scored"] == 2)
        measure_additions(server, "the large trace", lambda label: large_id)
        measure_alert_delay(server, "the large trace", large_id)
        measure_additions(server, "new traces, for comparison", make_hex_id)


if __name__ == "__main__":
    main()
