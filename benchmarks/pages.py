"""Measures the latency of each page on a large store, and the time for a browser to render a trace of 10,000 spans.

python -m benchmarks.pages [--directory DIRECTORY] [--repeat 5] [SPANS ...]

With --directory, the seeded stores are kept there for the next run. Filters, searches and traces differ in each round,
to avoid cache hits. CPU time covers all threads of the server.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import store_seeder
from benchmarks.load_generator import print_row
from benchmarks.products import TracesieveProduct
from tests.support import workloads
from tests.support.browser import launch_chromium
from tests.support.otlp import NS_PER_MILLISECOND, build_export_request, build_span, make_hex_id
from tests.support.server import wait_until

LONG_TRACE_SPAN_COUNT = 10_000
COMMON_SEARCH_TERMS = ("refund baggage", "cancel order", "exchang", "gift card", "economy")


def build_targets(server, round_index):
    """Return each case's URL path by name. For a case named `search, ...`, the value is the search text."""
    until_timestamp = time.time() - (3 * round_index + 1) * 86400
    trace = server.get("/api/v1/traces", until=until_timestamp, flagged=True, limit=1)["traces"][0]
    alerts = server.get("/api/v1/alerts")["alerts"]
    alert = alerts[round_index % len(alerts)]
    issue = server.get("/api/v1/issues")["issues"][round_index]
    topic = server.get("/api/v1/topics")["topics"][round_index]
    review_item = server.get("/api/v1/review")["items"][round_index]
    email_addresses = sorted(workloads.read_customer_service_labels()["pii"]["email"])
    cache_buster = f"until={int(time.time()) + round_index}"
    filters = f"flagged=true&family=airline&version={trace['version']}&tool=calculate"
    return {
        "overview": "/",
        "overview, all time": f"/?{cache_buster}",
        "overview, all time, by version": f"/?by=version&scorer=tool_errors&{cache_buster}",
        "issues": f"/issues?{cache_buster}",
        "an issue": f"/issues/{issue['id']}",
        "an issue's runs": f"/traces?issue={issue['id']}",
        "topics": f"/topics?{cache_buster}",
        "a topic's runs": f"/traces?topic={topic['id']}",
        "traces": f"/traces?{cache_buster}",
        "traces, filtered": f"/traces?{filters}&{cache_buster}",
        "traces, a filter with no match": f"/traces?tool=none{round_index}&scorer=loops&verdict=fail",
        "traces, slowest first": f"/traces?sort=slowest&{cache_buster}",
        "search, common words": COMMON_SEARCH_TERMS[round_index % 5],
        "search, a word with no match": f"marmalade{'s' * round_index}",
        "search, Japanese with no match": f"配送状況{'あいうえお'[round_index % 5]}",
        "search, an e-mail address": email_addresses[round_index],
        "search, a trace id": trace["trace_id"][:12],
        "a trace": f"/traces/{trace['trace_id']}",
        "a session": f"/sessions/{trace['session_id']}",
        "a fixture": f"/traces/{trace['trace_id']}/fixture",
        "review": "/review",
        "a review item": f"/review/{review_item['id']}",
        "alerts": "/alerts",
        "an alert": f"/alerts/{alert['id']}",
        "compare": f"/compare?service=support&candidate={trace['version']}",
        "judges": "/judges",
        "policy": "/policy",
        "API: overview": f"/api/v1/overview?{cache_buster}",
        "API: issues": f"/api/v1/issues?{cache_buster}",
        "API: an issue": f"/api/v1/issues/{issue['id']}",
        "API: topics": f"/api/v1/topics?{cache_buster}",
        "API: alerts": "/api/v1/alerts",
        "API: an alert": f"/api/v1/alerts/{alert['id']}",
    }


def compute_medians_ms(timings):
    """Return the median of each column of `timings`, converted from seconds to milliseconds."""
    return [round(1000 * statistics.median(column)) for column in zip(*timings, strict=True)]


def measure_pages(product, repeat_count):
    """Print each page's latency in a first, cold round, and its median over `repeat_count` further rounds."""
    client = product.server.http
    timings_by_case = defaultdict(list)
    for round_index in range(repeat_count + 1):
        for name, target in build_targets(product.server, round_index).items():
            start_cpu_seconds, start_time = product.get_cpu_seconds(), time.perf_counter()
            if name.startswith("search"):
                response = client.post("/traces/search", data={"q": target}, follow_redirects=True)
            else:
                response = client.get(target)
            wall_seconds = time.perf_counter() - start_time
            timings_by_case[name].append((wall_seconds, product.get_cpu_seconds() - start_cpu_seconds))
            assert response.status_code == 200, name
    for name, ((cold_seconds, _), *warm_timings) in timings_by_case.items():
        wall_ms, cpu_ms = compute_medians_ms(warm_timings)
        print_row(name, {"median ms": wall_ms, "CPU ms": cpu_ms, "first ms": round(1000 * cold_seconds)})


def build_long_trace(trace_id):
    """Yield `LONG_TRACE_SPAN_COUNT` spans: alternating model and tool calls, then the root."""
    start_ns = time.time_ns()
    for number in range(1, LONG_TRACE_SPAN_COUNT):
        if number % 2:
            output = [{"role": "assistant", "parts": [{"type": "text", "content": f"Reading page {number} next."}]}]
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": "gpt-4o-mini",
                "gen_ai.output.messages": json.dumps(output),
            }
        else:
            attributes = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "get_page",
                "gen_ai.tool.call.arguments": json.dumps({"n": number}),
                "gen_ai.tool.call.result": f"page {number} of the catalogue lists {number * 7} items",
            }
        name = attributes["gen_ai.operation.name"]
        span_start_ns = start_ns + number * NS_PER_MILLISECOND
        yield build_span(trace_id, name, attributes, parent="root", label=number, start_ns=span_start_ns)
    end_ns = start_ns + (LONG_TRACE_SPAN_COUNT + 1) * NS_PER_MILLISECOND
    root_attributes = {"gen_ai.operation.name": "invoke_agent"}
    yield build_span(trace_id, "root", root_attributes, start_ns=start_ns, end_time_unix_nano=end_ns)


def measure_long_trace(product, repeat_count):
    """Print the median time from navigation to first paint of a long trace in Chromium."""
    server = product.server
    trace_id = make_hex_id(time.time_ns())
    server.send(build_export_request(build_long_trace(trace_id), "crawler"))
    wait_until(lambda: server.get("/api/v1/traces", q=trace_id)["traces"])
    product.wait_until_idle()
    timings = []
    with launch_chromium() as browser:
        page = browser.new_page()
        for _ in range(repeat_count):
            page.goto("about:blank")
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
            start_cpu_seconds, start_time = product.get_cpu_seconds(), time.perf_counter()
            page.goto(f"{server.url}/traces/{trace_id}", timeout=0)
            page.evaluate("() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
            wall_seconds = time.perf_counter() - start_time
            cpu_seconds = product.get_cpu_seconds() - start_cpu_seconds
            metrics = {item["name"]: item["value"] for item in devtools.send("Performance.getMetrics")["metrics"]}
            timings.append((wall_seconds, cpu_seconds, metrics["TaskDuration"]))
            assert page.locator("a.span").count() == LONG_TRACE_SPAN_COUNT
    wall_ms, cpu_ms, browser_cpu_ms = compute_medians_ms(timings)
    row = {"median ms": wall_ms, "CPU ms": cpu_ms, "browser CPU ms": browser_cpu_ms}
    print_row("10,000 spans, painted in Chromium", row)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spans", nargs="*", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--repeat", type=int, default=5, choices=range(1, 8))
    arguments = parser.parse_args()
    workloads.get_data_directory()  # Exit early if the data is missing.
    with tempfile.TemporaryDirectory() as temporary_directory:
        for span_count in arguments.spans:
            directory = store_seeder.ensure_seeded_store(arguments.directory or temporary_directory, span_count)
            product = TracesieveProduct(directory, store_seeder.SERVER_CONFIG)
            product.start()
            try:
                product.wait_until_idle()
                stats = product.server.get("/api/v1/stats")
                print(f"\n{stats['spans']:,} spans in {stats['traces']:,} traces")
                measure_pages(product, arguments.repeat)
                measure_long_trace(product, arguments.repeat)
            finally:
                product.stop()


if __name__ == "__main__":
    main()
