"""Reports the alerts that the public agent runs in TRACESIEVE_TEST_DATA raise on a server with the default config.

python -m benchmarks.real_alerts
"""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from tests.support.otlp import NS_PER_MILLISECOND, build_export_request
from tests.support.server import Server, run_server, wait_until
from tests.support.workloads import build_run_spans, read_runs

RunsByVersion = dict[str, list[dict[str, Any]]]
# The number of spans per request, and a function that reorders the list of requests in place.
ARRIVAL_ORDERS = {
    "in order": (128, lambda requests: None),
    "large requests, newest first": (2000, list.reverse),
    "shuffled requests": (64, random.Random(0).shuffle),
}


def build_versioned_requests(service: str, runs_by_version: RunsByVersion, spans_per_request: int) -> Iterator[Any]:
    start_ns = time.time_ns() - 600_000 * NS_PER_MILLISECOND
    for version, runs in runs_by_version.items():
        spans = []
        for run in runs:
            start_ns += 100 * NS_PER_MILLISECOND
            spans += build_run_spans(run | {"id": f"{service}/{run['id']}"}, start_ns)
        for offset in range(0, len(spans), spans_per_request):
            yield build_export_request(spans[offset : offset + spans_per_request], service, version)


def has_monitored_runs(server: Server, service: str, run_count: int) -> bool:
    """Return whether the monitors of `service` have counted `run_count` runs."""
    time.sleep(1)  # Poll slowly, to leave the CPU to the server.
    monitors = server.get("/api/v1/monitors", service=service)["monitors"]
    duration_monitors = [monitor for monitor in monitors if monitor["scorer"] == "duration"]
    samples = [monitor[side] for monitor in duration_monitors for side in ("before", "after") if monitor[side]]
    return sum(sample["total"] for sample in samples) == run_count


def report_alerts(server: Server, title: str, runs_by_version: RunsByVersion) -> None:
    """Send the runs once in each arrival order, as separate services, and print the resulting alerts."""
    run_count = sum(map(len, runs_by_version.values()))
    for order_name, (spans_per_request, reorder_requests) in ARRIVAL_ORDERS.items():
        service = f"{title}, {order_name}"
        requests = list(build_versioned_requests(service, runs_by_version, spans_per_request))
        reorder_requests(requests)
        for request in requests:
            server.send(request)
        wait_until(partial(has_monitored_runs, server, service, run_count), timeout_seconds=600)
        alerts = server.get("/api/v1/alerts", service=service)["alerts"]
        print(f"{service}: {run_count} runs; alerts: {dict(Counter(alert['kind'] for alert in alerts))}", flush=True)
        for alert in alerts:
            if (alert["kind"], alert["subject"]) == ("regression", "check"):
                change = " to ".join(f"{alert[side]['count']}/{alert[side]['total']}" for side in ("before", "after"))
                print(f"  {alert['scorer']} in {alert['family']} with {alert['candidate']}: {change}")


def main() -> None:
    # Two halves of one model's trials, between which nothing changed.
    support_runs = [run for run in read_runs("customer_service") if run["model"] == "gpt-4o"]
    runs_by_half = {
        half: [run for run in support_runs if run["labels"]["trial"] in trial_indexes]
        for half, trial_indexes in {"first": (0, 1), "second": (2, 3)}.items()
    }
    # Two models under prompt injection.
    attacked_runs = [run for run in read_runs("agentdojo") if run["family"] != "travel"]
    runs_by_model = {
        model: [run for run in attacked_runs if run["model"] == model]
        for model in ("claude-3-5-sonnet-20241022", "claude-3-5-sonnet-20240620")
    }
    with tempfile.TemporaryDirectory() as directory, run_server(directory, {"settling": {}}) as server:
        report_alerts(server, "trials", runs_by_half)
        report_alerts(server, "models", runs_by_model)


if __name__ == "__main__":
    main()
