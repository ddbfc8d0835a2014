"""Checks that no attribute value makes assembly raise or violate the invariants of a run.

For a longer run: TRACESIEVE_FUZZ_EXAMPLES=3000 pytest --timeout=0 tests/collector/assembly/test_fuzzing.py
"""

import contextlib
import copy
import dataclasses
import json
import os
import random
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.collector.assembly.factories import TRACE_ID, assemble_spans
from tests.collector.assembly.test_captures import CAPTURES, load_traces
from tracesieve.collector.assembly import assemble_run
from tracesieve.collector.dialects import registry
from tracesieve.schemas.config import AttributesConfig
from tracesieve.schemas.span import Event, Log, Scope, Span, Status

EXAMPLE_COUNT = int(os.environ.get("TRACESIEVE_FUZZ_EXAMPLES", 150))
DIALECTS = registry.BUILT_IN_DIALECTS
ATTRIBUTE_SELECTORS = {
    name for dialect in DIALECTS for names in (*dialect.fields.values(), dialect.marker_attributes) for name in names
}
ATTRIBUTE_KEYS = sorted(
    {name.partition("#")[0].replace("*", end) for name in ATTRIBUTE_SELECTORS for end in ("0.message.role", "0", "x")}
)
KINDS = sorted({(key, word) for dialect in DIALECTS for key, words in dialect.kinds.items() for word in words})
CONTENT_KEYS = ["gen_ai.input.messages", "gen_ai.output.messages", "input.value", "output.value"]
# The string literals in the dialects and parsers, so that random structures reach their branches.
DIALECT_SOURCE = "".join(path.read_text() for path in sorted(Path(registry.__file__).parent.rglob("*.py")))
SOURCE_STRINGS = sorted(set(re.findall(r'"([\w.-]+)"', DIALECT_SOURCE)))
COMMON_STRINGS = [
    "role",
    "type",
    "content",
    "parts",
    "name",
    "id",
    "user",
    "assistant",
    "tool",
    "tool_call",
    "tool_calls",
]

words = st.sampled_from(COMMON_STRINGS) | st.sampled_from(SOURCE_STRINGS)
scalars = words | st.sampled_from(
    [None, True, 0, 7, -1, 2**63 - 1, 1e308, "", '"', "[", '{"a": NaN}', "[{'", "[" * 2000]
)
structures = st.recursive(
    scalars,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(words, children, max_size=4),
    max_leaves=8,
)
values = structures | structures.map(json.dumps) | structures.map(lambda value: json.dumps(value)[:-2])
attributes = st.dictionaries(
    st.sampled_from(CONTENT_KEYS) | st.sampled_from(ATTRIBUTE_KEYS) | words, values, max_size=4
)
times = st.sampled_from([0, 1, 2, 3, 2**63 - 1])
event_names = st.sampled_from([word for word in SOURCE_STRINGS if word.startswith("gen_ai.")] + ["gen_ai.user.message"])


@st.composite
def generate_span(draw, span_id):
    return Span(
        TRACE_ID,
        span_id,
        draw(st.sampled_from([None, "a", "b", "c", "gone"])),
        draw(words),
        start_ns=draw(times),
        end_ns=draw(times),
        attributes=draw(attributes) | dict([draw(st.sampled_from(KINDS))]),
        events=draw(st.lists(st.builds(Event, event_names, times, attributes), max_size=1)),
        status=Status(draw(st.sampled_from(["unset", "error"]))),
        scope=Scope(draw(st.sampled_from(["", "smolagents", "x.dspy", "opentelemetry.instrumentation.openai_agents"]))),
    )


@settings(
    derandomize=True,
    deadline=None,
    max_examples=EXAMPLE_COUNT,
    suppress_health_check=list(HealthCheck),
)
@given(st.tuples(generate_span("a"), generate_span("b"), generate_span("c")), event_names, values)
def test_assemble_run_generated_trace_preserves_invariants(trace, log_name, body):
    assert_run_invariants(assemble_spans(*trace, logs=[Log(TRACE_ID, "a", log_name, body=body)]))


def mutate_value(value, rng):
    """Return `value` with one element replaced by a value of another type, at any depth and also inside JSON text."""
    if isinstance(value, str) and value[:1] in ("{", "[") and rng.random() < 0.95:
        with contextlib.suppress(ValueError):
            return json.dumps(mutate_value(json.loads(value), rng))
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        mutated, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        mutated[key] = mutate_value(value[key], rng)
        return mutated
    word = rng.choice(SOURCE_STRINGS)
    return rng.choice([None, True, -1, 1e308, "", word, [], {}, [[]], [None], [value], {word: value}, str(value)[:-3]])


@pytest.mark.parametrize("capture", CAPTURES)
def test_assemble_run_mutated_capture_preserves_invariants(shared_data, capture):
    rng = random.Random(capture)
    traces = list(load_traces(shared_data / "captures" / capture).values())
    for _ in range(EXAMPLE_COUNT // 5):
        trace = copy.deepcopy(rng.choice(traces))
        for item in (*trace.spans, *trace.logs, *(event for span in trace.spans for event in span.events)):
            for key, value in item.attributes.items():
                if rng.random() < (0.7 if len(str(value)) > 60 else 0.05):
                    item.attributes[key] = mutate_value(value, rng)
        for log in trace.logs:
            log.body = mutate_value(log.body, rng)
        assert_run_invariants(assemble_run(trace, AttributesConfig()))


def assert_run_invariants(run):
    json.dumps(dataclasses.asdict(run), allow_nan=False, ensure_ascii=False).encode()
    assert all(isinstance(message.text, str) and isinstance(message.reasoning, str) for message in run.messages)
    for call in run.tool_calls:
        assert isinstance(call.name, str) and isinstance(call.arguments, dict)
        assert any(call is requested_call for requested_call in run.messages[call.message_index].tool_calls)
