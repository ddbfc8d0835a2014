"""Measures tracesieve with its default config under several kinds of load. Each case starts a new server.

python -m benchmarks.load [--directory DIRECTORY] [CASE ...]
"""

import argparse
import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from benchmarks import store_seeder
from benchmarks.load_generator import GrpcSender, HttpSender, compute_percentile, measure_ingestion, print_row
from benchmarks.products import TracesieveProduct
from benchmarks.traffic import build_large_values
from tests.support import workloads
from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id, to_otlp_json

CONVERSATIONS_PER_LONG_RUN = 20
LARGE_VALUE_LENGTH = 5_000_000


@contextmanager
def run_tracesieve(directory=None, config=None):
    """Run a `TracesieveProduct` in `directory`, or in a temporary directory."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        product = TracesieveProduct(directory or temporary_directory, config)
        product.start()
        try:
            yield product
        finally:
            product.stop()


def encode_protobuf(request):
    return request.SerializeToString()


def encode_json(request):
    return json.dumps(to_otlp_json(request)).encode()


def build_bodies(runs, spans_per_request=workloads.SPANS_PER_REQUEST, encode=encode_protobuf):
    """Return the encoded request bodies for `runs`, and their total span count."""
    bodies = []
    span_count = 0
    for request in workloads.build_requests(runs, spans_per_request):
        bodies.append(encode(request))
        span_count += len(workloads.list_spans(request))
    return bodies, span_count


def measure_transports():
    runs = workloads.read_runs("customer_service")
    with run_tracesieve() as product:
        result = measure_ingestion(product, *build_bodies(runs), send=GrpcSender(product))
        print_row("gRPC", result.to_row())
    with run_tracesieve() as product:
        sender = HttpSender(product, "application/json")
        result = measure_ingestion(product, *build_bodies(runs, encode=encode_json), send=sender)
        print_row("JSON", result.to_row())


def measure_single_spans():
    bodies, span_count = build_bodies(workloads.read_runs("customer_service"), spans_per_request=1)
    for name, sender_class in (("HTTP", HttpSender), ("gRPC", GrpcSender)):
        with run_tracesieve() as product:
            result = measure_ingestion(product, bodies, span_count, send=sender_class(product), sender_count=200)
            print_row(f"1 span per request, 200 senders, {name}", result.to_row())


def measure_long_conversations():
    """Concatenate groups of 20 real conversations into runs of about 500 messages."""
    runs = workloads.read_runs("customer_service")[:100]
    long_runs = []
    for start in range(0, len(runs), CONVERSATIONS_PER_LONG_RUN):
        group = runs[start : start + CONVERSATIONS_PER_LONG_RUN]
        system_message = group[0]["messages"][0]
        messages = [message for run in group for message in run["messages"][1:]]
        long_runs.append(group[0] | {"messages": [system_message, *messages]})
    bodies, span_count = build_bodies(long_runs)
    with run_tracesieve() as product:
        result = measure_ingestion(product, bodies, span_count)
        print_row("long conversations", result.to_row() | {"wire MB": sum(map(len, bodies)) // 10**6})


def measure_core_scaling():
    """Confine the server to one core and then to two. The load generator may use any core."""
    bodies, span_count = build_bodies(workloads.read_runs("support_trials"))
    all_cores = sorted(os.sched_getaffinity(0))
    for core_count in (1, 2):
        os.sched_setaffinity(0, all_cores[:core_count])  # The server inherits this.
        with run_tracesieve() as product:
            os.sched_setaffinity(0, all_cores)
            result = measure_ingestion(product, bodies, span_count)
        scored_rate = round(span_count / result.processing_seconds)
        print_row(f"cores: {core_count}", result.to_row() | {"scored spans/s": scored_rate})


def measure_large_values():
    """Send one tool result of 5 MB, and small requests from another sender until it has been scored."""
    small_bodies = iter(build_bodies(workloads.generate_fresh_runs(1), spans_per_request=4)[0])
    with run_tracesieve() as product, ThreadPoolExecutor(1) as executor:
        send = HttpSender(product)

        def time_request(body):
            start_time = time.monotonic()
            assert send(body) is None, "the request was refused"
            return time.monotonic() - start_time

        for kind, text in build_large_values(LARGE_VALUE_LENGTH).items():
            product.wait_until_idle()
            trace_id = make_hex_id(kind)
            spans = build_agent_spans(trace_id, calls=[("read_file", {"path": "export"}, text)])
            large_request = executor.submit(time_request, encode_protobuf(build_export_request(spans)))
            small_seconds = []
            while not large_request.done() or not product.server.get("/api/v1/traces", q=trace_id)["traces"]:
                small_seconds.append(time_request(next(small_bodies)))
                time.sleep(0.1)
            row = {"ack s": round(large_request.result(), 1), "slowest small ack s": round(max(small_seconds), 2)}
            print_row(f"5 MB of {kind}", row)


def measure_latency():
    """Measure full load (the rate that four senders reach), then send new text to a new server at half that rate."""
    bodies, span_count = build_bodies(workloads.generate_fresh_runs(2, seed=1))
    with run_tracesieve() as product:
        full_load = measure_ingestion(product, bodies, span_count)
    print_row("full load", full_load.to_row())
    bodies, span_count = build_bodies(workloads.generate_fresh_runs(2, seed=2))
    half_rate = len(bodies) / full_load.sending_seconds / 2
    with run_tracesieve() as product:
        half_load = measure_ingestion(product, bodies, span_count, sender_count=16, requests_per_second=half_rate)
        summaries = product.server.get("/api/v1/traces", limit=10_000)["traces"]
    # The root span is sent last, so last_received_ns is its arrival time.
    delays = [(summary["settled_ns"] - summary["last_received_ns"]) / 1e9 for summary in summaries]
    print_row("half load", half_load.to_row() | {"root to scores p99 s": round(compute_percentile(delays, 0.99), 1)})


def measure_endurance():
    """Send thirty copies of `customer_service`, with fresh names and text, and report memory growth."""
    with run_tracesieve() as product:
        result = measure_ingestion(product, *build_bodies(workloads.generate_fresh_runs(30)))
    print_row("thirty times the workload", result.to_row())
    samples = result.memory_samples_mb
    window_size = len(samples) // 10
    peaks = [round(max(samples[index * window_size : (index + 1) * window_size])) for index in range(10)]
    print("  peak MB in each tenth:", *peaks)


def measure_overload():
    """Send at five times the sustainable rate, and measure the API's latency meanwhile."""
    api_latencies = []
    with run_tracesieve() as product:

        def time_api_request():
            start_time = time.monotonic()
            product.server.get("/api/v1/traces")
            api_latencies.append(time.monotonic() - start_time)

        bodies, span_count = build_bodies(workloads.generate_fresh_runs(1, seed=3))
        sustainable_rate = len(bodies) / measure_ingestion(product, bodies, span_count).sending_seconds
        result = measure_ingestion(
            product,
            *build_bodies(workloads.generate_fresh_runs(4, seed=4)),
            sender_count=400,
            requests_per_second=5 * sustainable_rate,
            initial_span_count=span_count,
            on_poll=time_api_request,
        )
    api_p99_ms = round(1000 * compute_percentile(api_latencies, 0.99))
    print_row("five times full load", result.to_row() | {"API p99 ms": api_p99_ms})


def measure_large_store(cache_directory):
    """Send the same fresh traffic to an empty store and to one with ten million spans."""
    bodies, span_count = build_bodies(workloads.generate_fresh_runs(2, seed=time.time_ns()))
    with tempfile.TemporaryDirectory() as temporary_directory:
        large_store = store_seeder.ensure_seeded_store(cache_directory or temporary_directory, 10_000_000)
        for name, directory in (("empty store", None), ("10 million spans stored", large_store)):
            with run_tracesieve(directory, store_seeder.SERVER_CONFIG) as product:
                stored_count = product.server.get("/api/v1/stats")["spans"]
                result = measure_ingestion(product, bodies, span_count, initial_span_count=stored_count)
                print_row(name, result.to_row())


def build_cases(cache_directory=None):
    """Return the cases by their command-line name."""
    return {
        "transports": measure_transports,
        "single_spans": measure_single_spans,
        "long_conversations": measure_long_conversations,
        "cores": measure_core_scaling,
        "large_values": measure_large_values,
        "latency": measure_latency,
        "endurance": measure_endurance,
        "overload": measure_overload,
        "large_store": partial(measure_large_store, cache_directory),
    }


def main():
    case_names = list(build_cases())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=case_names, help=", ".join(case_names))
    parser.add_argument("--directory", help="where to keep the large store for the next run")
    arguments = parser.parse_args()
    cases = build_cases(arguments.directory)
    for name in arguments.cases:
        cases[name]()


if __name__ == "__main__":
    main()
