"""Measures `import`, the Python client, MCP and `fixture create` on small and large inputs, through a real server.

python -m benchmarks.interfaces
"""

import json
import os
import random
import tempfile
import time
from contextlib import contextmanager

from benchmarks.products import TracesieveProduct
from tests.support.otlp import build_export_request, build_span, make_hex_id, to_otlp_json
from tests.support.server import FAST_COMPLETION_CONFIG
from tests.support.workloads import build_requests, list_spans, read_runs
from tracesieve import Client
from tracesieve.common.text import format_count

RUNS_PER_FORMAT = 200
LONG_RUN_CALL_COUNT = 900
REPEAT_COUNT = 20
SERVER_CONFIG = {"settling": FAST_COMPLETION_CONFIG, "scorers": [{"type": "forbidden_tools", "tools": ["cancel_*"]}]}
LONG_TRACE_ID = make_hex_id("long run")


def encode_protobuf(runs):
    bodies = [request.SerializeToString() for request in build_requests(runs)]
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


def encode_otlp_json(runs):
    return "\n".join(json.dumps(to_otlp_json(request)) for request in build_requests(runs)).encode()


def encode_phoenix_json(runs):
    """Encode `runs` as a file that the command must convert span by span."""
    records = (
        {
            "name": span.name,
            "context": {"trace_id": span.trace_id.hex(), "span_id": span.span_id.hex()},
            "parent_id": span.parent_span_id.hex() or None,
            "span_kind": "UNKNOWN",
            "start_time": span.start_time_unix_nano,
            "end_time": span.end_time_unix_nano,
            "attributes": {item.key: item.value.string_value or item.value.int_value for item in span.attributes},
        }
        for request in build_requests(runs)
        for span in list_spans(request)
    )
    return "\n".join(map(json.dumps, records)).encode()


def build_long_request():
    """Build one run that reads `LONG_RUN_CALL_COUNT` orders, and updates every tenth."""
    messages = {
        f"gen_ai.{direction}.messages": json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])
        for direction, role, text in (("input", "user", "Release the held orders."), ("output", "assistant", "Done."))
    }
    spans = [build_span(LONG_TRACE_ID, "invoke_agent", {"gen_ai.operation.name": "invoke_agent", **messages})]
    for index in range(LONG_RUN_CALL_COUNT):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "get_order" if index % 10 < 9 else "update_order",
            "gen_ai.tool.call.arguments": json.dumps({"order_id": f"A-{1000 + index}"}),
            "gen_ai.tool.call.result": json.dumps({"order_id": f"A-{1000 + index}", "status": "held", "total": index}),
        }
        spans.append(build_span(LONG_TRACE_ID, "execute_tool", attributes, parent="invoke_agent", label=index))
    return build_export_request(spans)


@contextmanager
def measure_operation(product, title, repeat_count=1):
    """Print a table row with the mean cost of the `repeat_count` operations in the context."""

    def read_clocks():
        return sum(os.times()[:4]), product.get_cpu_seconds(), time.perf_counter()

    start_clocks = read_clocks()
    yield
    costs = [1000 * (end - start) / repeat_count for start, end in zip(start_clocks, read_clocks(), strict=True)]
    print(f"| {title} | {' | '.join(f'{cost:,.0f}' for cost in costs)} |", flush=True)


def run_command(server, *arguments):
    process = server.run_cli(*arguments)
    # `fixture create` exits with 1 if one of many traces needs a person to state the outcome.
    assert process.returncode == 0 or "Wrote" in process.stdout, process.stderr
    return process.stdout


def measure_import(product, runs):
    """The server's time includes redaction and scoring."""
    encoders = [("OTLP protobuf", encode_protobuf), ("OTLP JSON", encode_otlp_json), ("Phoenix", encode_phoenix_json)]
    cases = [("to a new server", encode_protobuf, 1), ("OTLP protobuf", encode_protobuf, 1)]
    for name, encode, run_count in cases + [(name, encode, RUNS_PER_FORMAT) for name, encode in encoders]:
        path = product.server.directory / "traces"
        size_mb = path.write_bytes(encode([runs.pop() for _ in range(run_count)])) / 1e6
        product.wait_until_idle()
        with measure_operation(product, f"`import`, {name}, {format_count(run_count, 'run')}, {size_mb:.1f} MB"):
            run_command(product.server, "import", path)
            product.server.wait_until_scored()


def measure_client(product, trace_id, issue_id):
    with Client(product.server.url) as client:
        trace_ids = [summary["trace_id"] for summary in client.iter_summaries()]
        scores = [{"trace_id": trace_id, "scorer": "rating", "value": 1} for trace_id in trace_ids]
        decisions = [{"trace_id": trace_id, "fault": "none", "reviewer": "benchmark"} for trace_id in trace_ids[:100]]
        export_path = product.server.directory / "runs.parquet"
        operations = [
            ("get_run", REPEAT_COUNT, lambda: client.get_run(trace_id)),
            (f"get_run, {LONG_RUN_CALL_COUNT} calls", 1, lambda: client.get_run(LONG_TRACE_ID)),
            ("list_issues", REPEAT_COUNT, client.list_issues),
            ("get_issue", REPEAT_COUNT, lambda: client.get_issue(issue_id)),
            (f"iter_runs, {len(trace_ids)} runs", 1, lambda: list(client.iter_runs())),
            (f"export_runs, {len(trace_ids)} runs", 1, lambda: client.export_runs(export_path)),
            (f"load_dataframe, {len(trace_ids)} runs", 1, client.load_dataframe),
            (f"post_scores, {len(scores)} scores", 1, lambda: client.post_scores(scores)),
            (f"post_decisions, {len(decisions)} decisions", 1, lambda: client.post_decisions(decisions)),
        ]
        measure_operations(product, "Client", operations)


def measure_mcp(product, trace_id, issue_id):
    def build_call(name, **arguments):
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}

        def call_tool():
            response = product.server.http.post("/mcp", json=body, headers={"accept": "application/json"}).json()
            assert not response["result"].get("isError"), response

        return call_tool

    operations = [
        ("the first request", 1, build_call("list_issues")),
        ("list_issues", REPEAT_COUNT, build_call("list_issues")),
        ("get_issue", REPEAT_COUNT, build_call("get_issue", issue_id=issue_id)),
        ("list_runs", REPEAT_COUNT, build_call("list_runs")),
        ("get_run", REPEAT_COUNT, build_call("get_run", trace_id=trace_id)),
        (f"get_run, {LONG_RUN_CALL_COUNT} calls", 1, build_call("get_run", trace_id=LONG_TRACE_ID)),
        ("draft_fixture", REPEAT_COUNT, build_call("draft_fixture", trace_id=trace_id)),
    ]
    measure_operations(product, "MCP", operations)


def measure_operations(product, interface_name, operations):
    for title, repeat_count, operation in operations:
        with measure_operation(product, f"{interface_name}: {title}", repeat_count):
            for _ in range(repeat_count):
                operation()


def measure_fixture_creation(product, trace_id):
    cases = {
        "one run": [trace_id],
        f"one run of {LONG_RUN_CALL_COUNT} calls": [LONG_TRACE_ID, "--expect-recorded"],
        "--flagged": ["--flagged"],
        "--expect-recorded": ["--expect-recorded", "--service", "support", "--per-topic", 10],
    }
    for index, (title, arguments) in enumerate(cases.items()):
        with measure_operation(product, f"`fixture create`, {title}"):
            output = run_command(product.server, "fixture", "create", *arguments, "--out", f"suite{index}")
        print(f"  {output.count('Wrote ')} written. {output.splitlines()[-1] if title.startswith('-') else ''}")


def main():
    runs = [run for run in read_runs("support_trials") if run["family"] in ("airline", "retail")]
    random.Random(0).shuffle(runs)
    print("| Operation | Caller's CPU-ms | Server's CPU-ms | Elapsed ms |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        product = TracesieveProduct(directory, SERVER_CONFIG)
        product.start()
        try:
            measure_import(product, runs)
            product.server.send(build_long_request())
            product.server.wait_until_scored()
            product.wait_until_idle()
            trace_id = product.server.get("/api/v1/traces", flagged=True, service="support")["traces"][0]["trace_id"]
            issue_id = product.server.get("/api/v1/issues")["issues"][0]["id"]
            measure_fixture_creation(product, trace_id)
            measure_mcp(product, trace_id, issue_id)
            measure_client(product, trace_id, issue_id)
        finally:
            product.stop()


if __name__ == "__main__":
    main()
