"""Redacts and detects personal data in a fixture before it leaves the server."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from tracesieve.common.json_values import map_strings, to_text
from tracesieve.common.matching import NEVER_MATCHES
from tracesieve.redaction import Redactor
from tracesieve.replay.fixtures.yaml_format import iter_comments
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

Location = tuple[str | int, ...]
# The redactor classifies a value by its key, so these structures are passed to it whole.
PAYLOAD_KEYS = frozenset({"content", "arguments", "pattern", "result", "state", "otherwise", "sets", "metadata"})
# These hold identifiers and keywords of the fixture format, which the redactor could mistake for names, dates or keys.
STRUCTURAL_KEYS = frozenset(
    {"name", "id", "tool_call_id", "role", "type", "now", "trace_id", "conversation", "similar", "invented"}
    | {"issue", "from_hash", "to_hash"}
)


class SyntheticValueMask:
    """Hides a fixture's synthetic values from the redactor by replacing them with temporary pseudonyms."""

    def __init__(self, fixture: Fixture) -> None:
        typed_values = [
            (value, entity_type) for entity_type, values in fixture.origin.invented.items() for value in values if value
        ]
        self._pseudonyms_by_value = {
            value: f"<{entity_type}_{index:012x}>" for index, (value, entity_type) in enumerate(typed_values)
        }
        self._values_by_pseudonym = {pseudonym: value for value, pseudonym in self._pseudonyms_by_value.items()}
        longest_first = sorted(self._pseudonyms_by_value, key=len, reverse=True)
        self._value_pattern = re.compile("|".join(map(re.escape, longest_first)) or NEVER_MATCHES)

    def mask_text(self, text: str) -> str:
        return self._value_pattern.sub(lambda match: self._pseudonyms_by_value[match[0]], text)

    def unmask_text(self, text: str) -> str:
        return PSEUDONYM_PATTERN.sub(lambda match: self._values_by_pseudonym.get(match[0], match[0]), text)


def redact_content(content: dict[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Redact the content of a new fixture. Stored runs are already redacted, but the config and options are not."""
    fields: list[tuple[str, Any]] = []
    _map_fields(content, (), lambda value, _: fields.append(("", value)))
    # In one batch, a value is replaced in all fields or in none, so assertions stay consistent with responses.
    redacted_values = iter(redactor.redact_fields({"": fields})[""])
    redacted_content: dict[str, Any] = _map_fields(content, (), lambda *_: next(redacted_values))
    return redacted_content


def find_personal_data(fixture: Fixture, redactor: Redactor) -> list[tuple[Location, str]]:
    """Return the location and entity type of each personal value that is not listed in `origin.invented`."""
    mask = SyntheticValueMask(fixture)
    findings: list[tuple[Location, str]] = []

    def scan_field(value: Any, location: Location) -> None:
        text = to_text(map_strings(value, mask.mask_text))
        findings.extend((location, finding.type) for finding in redactor.find(text))

    _map_fields(fixture.model_dump(mode="json", exclude_defaults=True), (), scan_field)
    return findings


def find_personal_data_in_comments(yaml_text: str, fixture: Fixture, redactor: Redactor) -> Iterator[tuple[int, str]]:
    """Yield the line number and entity type of each personal value in a comment.

    Args:
        yaml_text: The source text of `fixture`.
        fixture: The parsed fixture.
        redactor: Detects the personal values.
    """
    mask = SyntheticValueMask(fixture)
    for line_number, comment in iter_comments(yaml_text):
        for finding in redactor.find(mask.mask_text(comment)):
            yield line_number, finding.type


def _map_fields(value: Any, location: Location, transform: Callable[[Any, Location], Any]) -> Any:
    """Apply `transform` to each string and each payload of a fixture, skipping the structural keys."""
    key = location[-1] if location else None
    if key in STRUCTURAL_KEYS:
        return value
    if isinstance(value, str) or (key in PAYLOAD_KEYS and isinstance(value, dict | list)):
        return transform(value, location)
    if isinstance(value, dict):
        return {name: _map_fields(item, (*location, name), transform) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_fields(item, (*location, index), transform) for index, item in enumerate(value)]
    return value
