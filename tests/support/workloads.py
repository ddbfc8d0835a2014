"""Builds OTLP traffic from the public agent runs in `TRACESIEVE_TEST_DATA`.

Each run becomes one trace: a span for each model call (with the full message history), a span for each tool call,
and a root span. Spans are sent in order of end time, so a trace can be split across two requests.
"""

import gzip
import itertools
import json
import os
import random
import re
import sys
import time
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.otlp import NS_PER_MILLISECOND, build_export_request, build_span, make_hex_id

WORKLOAD_NAMES = ("customer_service", "agentdojo")
SPANS_PER_REQUEST = 128
_STEP_INTERVAL_NS = 5 * NS_PER_MILLISECOND
_RUN_INTERVAL_NS = 50 * NS_PER_MILLISECOND
_FIRST_RUN_AGE_NS = 600_000 * NS_PER_MILLISECOND
_CHARACTERS_PER_TOKEN = 4
# Three or more digits that are not part of a date, a time or a \u escape.
_LONG_NUMBER = re.compile(r"(?<![-:\d\\u])\d{3,}(?![-:\d])")


def get_data_directory():
    """Return the directory in `TRACESIEVE_TEST_DATA`, or exit if the variable is not set."""
    directory = os.environ.get("TRACESIEVE_TEST_DATA")
    if not directory:
        sys.exit("Skipped: set TRACESIEVE_TEST_DATA to the directory of public data sets.")
    return Path(directory)


def read_runs(name):
    """Read the runs of the workload `name`, one of `WORKLOAD_NAMES`."""
    with gzip.open(get_data_directory() / "runs" / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def read_customer_service_labels():
    """Return the labelled values of `customer_service` by type: personal values under `pii`, ids under `keep`."""
    return json.loads((get_data_directory() / "pii" / "customer_service_pii.json").read_bytes())


def generate_fresh_runs(copy_count, seed=0):
    """Yield `copy_count` copies of `customer_service`, with new names and numbers per run and new words per message.

    This keeps cache hit rates at a realistic level when the workload is repeated.
    """
    from faker import Faker

    Faker.seed(seed)
    faker = Faker(["en_US", "en_GB", "en_IN", "en_IE"], use_weighting=False)
    rng = random.Random(seed)
    full_names = read_customer_service_labels()["pii"]["name"]
    family_names = {name.split()[-1].lower() for name in full_names}
    name_words = {word for name in full_names for word in name.split()}
    name_words |= {word.lower() for word in name_words}
    name_pattern = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(name_words)})(?![A-Za-z])")

    def randomize_run(run, copy_index):
        replacements = {}
        digit_mapping = str.maketrans("123456789", "".join(rng.sample("123456789", 9)))

        def replace_name(match):
            original = match[0].lower()
            if original not in replacements:
                fake_name = faker.last_name() if original in family_names else faker.first_name()
                replacements[original] = re.sub(r"\W", "", fake_name)
            return replacements[original].lower() if match[0].islower() else replacements[original]

        def rewrite_text(text):
            text = name_pattern.sub(replace_name, text)
            return _LONG_NUMBER.sub(lambda match: match[0].translate(digit_mapping), text)

        messages = json.loads(json.dumps(run["messages"]))
        for message in messages[1:]:
            for call in message.get("tool_calls") or []:
                call["function"]["arguments"] = rewrite_text(call["function"]["arguments"])
            if message.get("content"):
                suffix = "" if message["role"] == "tool" else " " + faker["en_US"].sentence(5)
                message["content"] = rewrite_text(message["content"]) + suffix
        return run | {"id": f"{run['id']}/{seed}/{copy_index}", "messages": messages}

    runs = read_runs("customer_service")
    return (randomize_run(run, copy_index) for copy_index in range(copy_count) for run in runs)


def build_run_spans(run, start_ns):
    """Yield the protobuf spans of `run`, with the root span last."""
    trace_id = make_hex_id(run["id"])
    steps = list(_build_steps(run))
    for number, (name, attributes, error) in enumerate(steps, 1):
        step_start_ns = start_ns + number * _STEP_INTERVAL_NS
        yield build_span(
            trace_id, name, attributes, parent=trace_id, label=(trace_id, number), start_ns=step_start_ns, error=error
        )
    root_attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": run["family"],
        "gen_ai.conversation.id": trace_id[:12],
    }
    yield build_span(
        trace_id,
        f"invoke_agent {run['family']}",
        root_attributes,
        label=trace_id,
        start_ns=start_ns,
        end_time_unix_nano=start_ns + (len(steps) + 1) * _STEP_INTERVAL_NS,
    )


def build_requests(runs, spans_per_request=SPANS_PER_REQUEST):
    """Yield protobuf export requests for `runs`. Each run's model name is used as its service version."""
    start_ns = time.time_ns() - _FIRST_RUN_AGE_NS
    versioned_spans = (
        (run["model"], span)
        for index, run in enumerate(runs)
        for span in build_run_spans(run, start_ns + index * _RUN_INTERVAL_NS)
    )
    while batch := list(itertools.islice(versioned_spans, spans_per_request)):
        request = ExportTraceServiceRequest()
        for version, group in itertools.groupby(batch, lambda pair: pair[0]):
            request.MergeFrom(build_export_request([span for _, span in group], "support", version))
        yield request


def list_spans(request):
    """Return all spans of a protobuf export request."""
    return [span for group in request.resource_spans for scope in group.scope_spans for span in scope.spans]


def _build_steps(run):
    """Yield `(span name, attributes, error message)` for each model call and tool call of `run`."""
    history = []
    pending_calls = []
    for message in run["messages"]:
        genai_message = _convert_message(message)
        if message["role"] == "assistant":
            pending_calls = list(message.get("tool_calls") or [])
            reply = genai_message | {"finish_reason": "tool_call" if pending_calls else "stop"}
            yield _build_model_step(run["model"], history, reply)
        elif message["role"] == "tool" and pending_calls:
            yield _build_tool_step(pending_calls.pop(0), message.get("content") or "", message.get("is_error"))
        history.append(json.dumps(genai_message))


def _convert_message(message):
    """Convert a message from OpenAI's chat format to the GenAI conventions."""
    text = message.get("content") or ""
    if message["role"] == "tool":
        response = {"type": "tool_call_response", "id": message["tool_call_id"], "response": text}
        return {"role": "tool", "parts": [response]}
    parts = [{"type": "text", "content": text}] if text else []
    for call in message.get("tool_calls") or []:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        parts.append({"type": "tool_call", "id": call["id"], "name": name, "arguments": arguments})
    return {"role": message["role"], "parts": parts}


def _build_model_step(model, history, reply):
    prompt, output = f"[{', '.join(history)}]", json.dumps([reply])
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": model,
        "gen_ai.input.messages": prompt,
        "gen_ai.output.messages": output,
        "gen_ai.usage.input_tokens": len(prompt) // _CHARACTERS_PER_TOKEN,
        "gen_ai.usage.output_tokens": len(output) // _CHARACTERS_PER_TOKEN,
    }
    return f"chat {model}", attributes, None


def _build_tool_step(call, result, is_error):
    name = call["function"]["name"]
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call["id"],
        "gen_ai.tool.call.arguments": call["function"]["arguments"],
        "gen_ai.tool.call.result": result,
    }
    return f"execute_tool {name}", attributes, "" if is_error else None
