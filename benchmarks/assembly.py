"""Measures the CPU time to assemble runs, for directories of OTLP requests and for very long synthetic traces.

python -m benchmarks.assembly [DIRECTORY ...]
"""

import argparse
import gc
import statistics
import time
from pathlib import Path

from tests.collector.assembly import factories
from tracesieve.collector.assembly import assemble_run
from tracesieve.collector.otlp import decode_request
from tracesieve.schemas.config import Config
from tracesieve.schemas.span import Trace

ROUND_COUNT = 5


def load_traces(directory: Path) -> list[Trace]:
    traces: dict[str, Trace] = {}
    for path in sorted(directory.glob("*.traces.pb")):
        for span in decode_request("traces", path.read_bytes(), "protobuf", Config().limits).spans:
            traces.setdefault(span.trace_id, Trace(span.trace_id)).spans.append(span)
    return list(traces.values())


def measure_cpu_seconds(traces: list[Trace]) -> float:
    config = Config().attributes
    start_time = time.process_time()
    for trace in traces:
        assemble_run(trace, config)
    return time.process_time() - start_time


def build_long_trace(turn_count: int, window_size: int) -> Trace:
    """Build a trace of alternating model and tool calls. Each prompt has the last `window_size` messages."""
    spans = [factories.make_root_span(factories.make_agent_attributes())]
    history = [factories.make_text_message("user", "Check every order.")]
    for turn in range(turn_count):
        start = 1 + turn / 1000
        call_id = f"call_{turn}"
        call = ("get_order", call_id, {"order_id": turn})
        model_attributes = factories.make_chat_attributes(
            history[-window_size:], factories.make_tool_call_message(call)
        )
        tool_attributes = factories.make_tool_attributes(*call, "shipped")
        spans.append(factories.make_span(f"m{turn}", start, model_attributes, end_seconds=start + 0.0004))
        spans.append(factories.make_span(f"t{turn}", start + 0.0005, tool_attributes, end_seconds=start + 0.0009))
        history += [factories.make_tool_call_message(call), factories.make_tool_result_message(call_id, "shipped")]
    return Trace(factories.TRACE_ID, spans)


def report_assembly_time(name: str, traces: list[Trace]) -> None:
    gc.freeze()  # Exclude the workload from garbage collection, because a server never holds all of it.
    measure_cpu_seconds(traces)  # Warm-up round.
    cpu_seconds = statistics.median(measure_cpu_seconds(traces) for _ in range(ROUND_COUNT))
    span_count = sum(len(trace.spans) for trace in traces)
    print(f"{name}: {len(traces)} traces, {span_count} spans, {cpu_seconds:.3f} CPU-s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="*", type=Path)
    for directory in parser.parse_args().directories:
        report_assembly_time(directory.name, load_traces(directory))
    for turn_count in (1250, 5000):
        trace = build_long_trace(turn_count, 10)
        report_assembly_time(f"{turn_count} turns, the last 10 messages in each prompt", [trace])
    for turn_count in (250, 1000):
        trace = build_long_trace(turn_count, 2 * turn_count)
        report_assembly_time(f"{turn_count} turns, all messages in each prompt", [trace])


if __name__ == "__main__":
    main()
