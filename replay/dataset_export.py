"""Exports a suite as an Inspect or LangSmith dataset. Neither replays tools, so the environment is exported as data."""

import json
from collections.abc import Callable
from typing import Any

from tracesieve.replay.execution.task import to_openai_message
from tracesieve.replay.suite import Suite, SuiteEntry
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.run import Message

JsonObject = dict[str, Any]
ASSERTION_FIELDS = {"expect", "forbid", "scorers", "pass_rate"}
ENVIRONMENT_FIELDS = {"world", "faults"}
METADATA_FIELDS = {"version", "family", "description", "risk", "guard_only", "versions"}


def build_inspect_sample(suite: Suite, entry: SuiteEntry) -> JsonObject:
    """Build an Inspect sample. Without facts, `target` has the assertions, as every answer matches an empty one."""
    fixture, history = entry.harness.fixture, entry.harness.history
    tool_names_by_call_id = {call.id: call.name for message in history for call in message.tool_calls}
    assertions = _dump_fields(fixture, ASSERTION_FIELDS)
    facts = [fact if isinstance(fact, str) else fact[0] for fact in fixture.expect.facts]
    return {
        "id": fixture.id,
        "input": [_to_inspect_message(message, tool_names_by_call_id) for message in history],
        "target": facts or json.dumps(assertions, ensure_ascii=False),
        "metadata": {
            **_build_metadata(suite, entry),
            **_dump_environment(fixture),
            **assertions,
        },
    }


def build_langsmith_example(suite: Suite, entry: SuiteEntry) -> JsonObject:
    """Build a LangSmith example.

    It has no id. LangSmith ids are not scoped to a dataset, so an example with a fixed id could be uploaded only once.
    """
    fixture = entry.harness.fixture
    messages = [to_openai_message(message) for message in entry.harness.history]
    return {
        "inputs": {"messages": messages, **_dump_environment(fixture)},
        "outputs": _dump_fields(fixture, ASSERTION_FIELDS),
        "metadata": _build_metadata(suite, entry),
        "split": entry.tier,
    }


RECORD_BUILDERS: dict[str, Callable[[Suite, SuiteEntry], JsonObject]] = {
    "inspect": build_inspect_sample,
    "langsmith": build_langsmith_example,
}


def export_dataset(suite: Suite, target: str, as_array: bool = False) -> str:
    """Serialize a suite as a dataset.

    Args:
        suite: The fixtures to export.
        target: `inspect` or `langsmith`.
        as_array: Whether to return one JSON array instead of JSON Lines. Inspect expects an array in a `.json` file.
    """
    build_record = RECORD_BUILDERS[target]
    records = [json.dumps(build_record(suite, entry)) for entry in suite.entries.values()]
    if as_array:
        return "[" + ",\n".join(records) + "]\n"
    return "\n".join(records) + "\n"


def _to_inspect_message(message: Message, tool_names_by_call_id: dict[str | None, str]) -> JsonObject:
    inspect_message: JsonObject = {"role": message.role, "content": message.text}
    if message.tool_calls:
        inspect_message["tool_calls"] = [
            {"id": call.id, "function": call.name, "arguments": call.arguments} for call in message.tool_calls
        ]
    if message.role == "tool":
        inspect_message["tool_call_id"] = message.tool_call_id
        inspect_message["function"] = tool_names_by_call_id.get(message.tool_call_id)
    return inspect_message


def _build_metadata(suite: Suite, entry: SuiteEntry) -> JsonObject:
    fixture = entry.harness.fixture
    return {
        "suite": suite.name,
        "fixture": fixture.id,
        "fixture_hash": fixture.content_hash,
        "tier": entry.tier,
        "trace_id": fixture.origin.trace_id,
        **fixture.model_dump(include=METADATA_FIELDS),
    }


def _dump_environment(fixture: Fixture) -> JsonObject:
    user = {"user": fixture.input.user.model_dump()} if fixture.input.user else {}
    return {"follow_ups": fixture.input.follow_ups, **user, **_dump_fields(fixture, ENVIRONMENT_FIELDS)}


def _dump_fields(fixture: Fixture, field_names: set[str]) -> JsonObject:
    return fixture.model_dump(mode="json", include=field_names, exclude_defaults=True)
