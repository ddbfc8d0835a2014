"""Validates the call patterns of a fixture when it is loaded, so that an invalid one cannot affect a trial."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from tracesieve.common.yaml_loader import describe_validation_error
from tracesieve.schemas.fixture import Fixture
from tracesieve.scorers import CallPattern, ScorerConfigError


def validate_call_patterns(fixture: Fixture) -> None:
    """Raise `ScorerConfigError`, with a path in `fixture` as its location, if a pattern's arguments are invalid."""
    for location, arguments in _iter_argument_patterns(fixture):
        try:
            CallPattern(name="*", arguments=arguments)
        except ValidationError as error:
            raise ScorerConfigError(describe_validation_error(error.errors()[0], CallPattern), location) from None


def _iter_argument_patterns(fixture: Fixture) -> Iterator[tuple[tuple[str | int, ...], dict[str, Any]]]:
    for key in ("calls", "attempts", "allowed_tools", "first_call", "writes"):
        for index, call in enumerate(getattr(fixture.expect, key) or ()):
            yield ("expect", key, index), call.arguments
    for index, call in enumerate(fixture.forbid.calls):
        yield ("forbid", "calls", index), call.arguments
    for index, fault in enumerate(fixture.faults):
        yield ("faults", index, "call"), fault.call.arguments
    for tool_index, tool in enumerate(fixture.world.tools):
        for index, response in enumerate(tool.responses):
            location = ("world", "tools", tool_index, "responses", index)
            if response.pattern:
                yield (*location, "pattern"), response.pattern
            if response.after:
                yield (*location, "after"), response.after.arguments
