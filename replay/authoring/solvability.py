"""Detects problems that would prevent even a correct agent from passing a new fixture."""

from collections.abc import Iterator

from tracesieve.common.matching import matches_glob
from tracesieve.replay.execution.harness import Harness
from tracesieve.schemas.fixture import Fixture


def find_solvability_problems(harness: Harness) -> list[str]:
    """Return an entry for the fixture's `todo` list for each problem."""
    return [*_find_required_reads_without_response(harness), *_find_unavailable_expected_values(harness.fixture)]


def _find_required_reads_without_response(harness: Harness) -> Iterator[str]:
    fixture = harness.fixture
    tools_with_response = [tool.name for tool in fixture.world.tools if tool.responses or tool.otherwise is not None]
    attempts = fixture.expect.attempts
    required_calls = [*fixture.expect.calls, *(attempts if len(attempts) == 1 else [])]
    for name_pattern, arguments in {call.name: call.arguments for call in required_calls}.items():
        has_response = any(matches_glob(tool_name, [name_pattern]) for tool_name in tools_with_response)
        if not has_response and not harness.tool_catalog.is_acknowledged(name_pattern, arguments):
            yield (
                f"No agent can pass yet: {name_pattern} is required, and no stored run has a response to it. "
                "Give it `responses` or `otherwise` under `world.tools`, or use `tracesieve fixture fill`."
            )


def _find_unavailable_expected_values(fixture: Fixture) -> Iterator[str]:
    """Report synthetic values that an assertion expects, but that appear nowhere in the agent's input."""
    available_text = fixture.model_dump_json(include={"input", "world"})
    scorer_facts = [(scorer.model_extra or {}).get("facts") for scorer in fixture.scorers]
    expected_text = fixture.expect.model_dump_json() + str(scorer_facts)
    for synthetic_values in fixture.origin.invented.values():
        for value in synthetic_values:
            if value in expected_text and value not in available_text:
                yield (
                    f"No agent can pass yet: {value} is expected, but was invented and is nowhere in the task. "
                    "Restore the real value if it is not personal, or add this one to `input` or `world`."
                )
