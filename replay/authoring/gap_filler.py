"""Adds missing responses to a fixture by calling a backend that the user provides."""

from collections.abc import Sequence
from typing import Any

from tracesieve.common.errors import UserError
from tracesieve.common.files import read_file, write_file
from tracesieve.common.json_values import map_strings, to_json_value
from tracesieve.common.tool_calls import format_call
from tracesieve.redaction import Redactor
from tracesieve.replay.authoring.privacy import SyntheticValueMask
from tracesieve.replay.authoring.read_policy import ReadPolicy
from tracesieve.replay.errors import HarnessFault
from tracesieve.replay.execution.environment import call_backend, create_backend, get_backend_method
from tracesieve.replay.execution.synthetic_values import SyntheticValueGenerator
from tracesieve.replay.fixtures.editing import FixtureDocument
from tracesieve.replay.suite import SuiteEntry, build_harness
from tracesieve.schemas.fixture import Call, Fill, Response
from tracesieve.schemas.results import SuiteResults


def collect_gaps(results: SuiteResults) -> dict[str, list[Call]]:
    """Return the calls that had no response, by task id."""
    gaps_by_task_id = {}
    for task in results.tasks:
        calls = [trial.calls[call_index] for trial in task.trials for call_index in trial.gaps]
        gaps_by_task_id[task.id] = [Call(name=call.name, arguments=call.arguments) for call in calls]
    return gaps_by_task_id


def fill_fixture_gaps(
    entry: SuiteEntry, reads: Sequence[Call], backend_path: str, redactor: Redactor, policy: ReadPolicy
) -> tuple[list[str], list[str]]:
    """Get responses from a backend, sanitize them and add them to the fixture file.

    Args:
        entry: The fixture to update.
        reads: The calls to add. Those that already have a response are ignored.
        backend_path: The backend class, as `module:Class`.
        redactor: Redacts the backend's results.
        policy: Decides which calls may be sent.

    Returns:
        A description of each added read, and a message with the reason for each skipped read.

    Raises:
        UserError: The backend cannot be imported or constructed.
    """
    fixture, catalog = entry.harness.fixture, entry.harness.tool_catalog
    missing_reads: list[Call] = []
    for read in reads:
        if not catalog.find_responses(read.name, read.arguments) and read not in missing_reads:
            missing_reads.append(read)
    if not missing_reads:
        return [], []
    try:
        backend = create_backend(backend_path, to_json_value(fixture.world.state))
    except HarnessFault as fault:
        raise UserError(str(fault)) from None
    value_generator = SyntheticValueGenerator.from_fixture(fixture)
    mask = SyntheticValueMask(fixture)
    new_responses: list[tuple[str, Response]] = []
    skip_messages = []
    for read in missing_reads:
        try:
            response = _fetch_response(backend, read, policy.find_refusal(entry.harness, read), mask)
        except HarnessFault as fault:
            skip_messages.append(f"left {format_call(read.name, read.arguments)}: {fault}.")
            continue
        redacted_result = redactor.redact_value(map_strings(response.result, mask.mask_text))
        response.result = value_generator.replace_pseudonyms(map_strings(redacted_result, mask.unmask_text))
        response.origin = f"backend {backend_path}"
        new_responses.append((read.name, response))
    if new_responses:
        _append_responses(entry, new_responses, value_generator.values_by_type)
    return [format_call(name, response.arguments) for name, response in new_responses], skip_messages


def _fetch_response(backend: Any, read: Call, refusal: str | None, mask: SyntheticValueMask) -> Response:
    """Call the backend, or raise `HarnessFault` with the reason why the read is skipped."""
    if refusal:
        raise HarnessFault(refusal)
    if not (method := get_backend_method(backend, read.name)):
        raise HarnessFault("the backend has no such method")
    reply = call_backend(method, read.name, read.arguments)
    response = Response(arguments=read.arguments, result=reply.result, error=reply.error)
    if response.error and map_strings(read.arguments, mask.mask_text) != read.arguments:
        raise HarnessFault("the backend does not know the fixture's invented values")
    return response


def _append_responses(
    entry: SuiteEntry, new_responses: list[tuple[str, Response]], synthetic_values_by_type: dict[str, list[str]]
) -> None:
    fixture = entry.harness.fixture
    document = FixtureDocument(read_file(entry.path))
    document.root["version"] = fixture.version + 1
    tools = document.get_section("world").setdefault("tools", [])
    for tool_name, response in new_responses:
        if not any(tool["name"] == tool_name for tool in tools):
            tools.append({"name": tool_name})
        tool = next(tool for tool in tools if tool["name"] == tool_name)
        tool.setdefault("responses", []).append(document.build_node(response.model_dump(exclude_defaults=True)))
    for entity_type, values in synthetic_values_by_type.items():
        document.get_section("origin", "invented").setdefault(entity_type, []).extend(values)
    # This also validates the result before it replaces the file.
    updated_fixture = build_harness(document.serialize().encode(), str(entry.path)).fixture
    calls = [Call(name=name, arguments=response.arguments) for name, response in new_responses]
    fill = Fill(from_hash=fixture.content_hash, to_hash=updated_fixture.content_hash, calls=calls)
    document.get_section("origin").setdefault("fills", []).append(document.build_node(fill.model_dump()))
    write_file(entry.path, document.serialize())
