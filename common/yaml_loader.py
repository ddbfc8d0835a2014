"""Loads user-written YAML into a Pydantic model. An error names the file, line, key and likely fix."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tracesieve.common.errors import UserError
from tracesieve.common.yaml_parser import NO_BREAK_SPACE_HINT, Location, find_line_number, parse_document

Model = TypeVar("Model", bound=BaseModel)
MAX_REPORTED_ERRORS = 5
_NO_BREAK_INDENT_PATTERN = re.compile("(?m)^ *(- *|\\w+:)?\u00a0".encode())


def parse_yaml(content: bytes, model: type[Model], source: str) -> Model:
    """Parse `content` and validate it against `model`. An empty file is an empty mapping.

    Args:
        content: The file's bytes.
        model: The model to validate against.
        source: The file name to show in error messages.

    Raises:
        UserError: The content is not valid YAML or does not match the model.
    """
    data = parse_document(content, source)
    try:
        return _validate_without_empty_keys({} if data is None else data, model)
    except ValidationError as error:
        # An unknown key is often a misspelt required one, so it is reported first.
        errors = sorted(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        lines = [
            f"{format_source_location(content, source, details['loc'])}: {describe_validation_error(details, model)}"
            for details in errors[:MAX_REPORTED_ERRORS]
        ]
        if _NO_BREAK_INDENT_PATTERN.search(content):
            lines.append(NO_BREAK_SPACE_HINT)
        raise UserError("\n".join(lines)) from None


def format_source_location(content: bytes, source: str, location: Location) -> str:
    """Format the position of the key at `location`, as in `tracesieve.yaml, line 4, scorers[0].tools`."""
    path = "".join(f"[{segment}]" if isinstance(segment, int) else f".{segment}" for segment in location).lstrip(".")
    return f"{source}, line {find_line_number(content, location)}" + (f", {path}" if path else "")


def suggest_correction(name: str, choices: Iterable[str]) -> str:
    """Return a sentence with the likely fix for a `name` that is not among `choices`."""
    sorted_choices = sorted(choices)
    if close_matches := difflib.get_close_matches(name.lower(), sorted_choices, n=1):
        return f"Did you mean '{close_matches[0]}'?"
    return f"Choose from: {', '.join(sorted_choices)}." if sorted_choices else "Remove it."


def describe_validation_error(details: ErrorDetails, model: type[BaseModel]) -> str:
    """Describe one Pydantic error of `model` in terms of the YAML that the user wrote."""
    match details["type"]:
        case "extra_forbidden":
            allowed_keys = _get_allowed_keys(model, details["loc"][:-1])
            return "unknown key. " + suggest_correction(str(details["loc"][-1]), allowed_keys)
        case "missing":
            return "this key is required. Add it."
        case "list_type":
            return "expected a list. Write it as [first, second]."
        case "model_type" | "dict_type":
            return "expected indented 'key: value' lines here."
        case _:
            return details["msg"].removeprefix("Value error, ")


def _validate_without_empty_keys(data: Any, model: type[Model]) -> Model:
    """Validate `data`, treating a key with no value (such as a list whose last item was deleted) as omitted."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        for details in error.errors():
            if details["input"] is None and details["type"] != "extra_forbidden":
                _remove_empty_key(data, details["loc"])
    return model.model_validate(data)


def _remove_empty_key(data: Any, location: Location) -> None:
    for segment in location:
        if isinstance(data, dict) and segment in data:
            data = data.pop(segment) if data[segment] is None else data[segment]
        elif isinstance(data, list) and isinstance(segment, int):
            data = data[segment]


def _get_allowed_keys(model: type[BaseModel], location: Location) -> set[str]:
    """Return the keys that the JSON Schema of `model` allows at `location`."""
    root_schema = model.model_json_schema()

    def expand_unions(schema: Any) -> list[dict[str, Any]]:
        if not isinstance(schema, dict):
            return []
        if "$ref" in schema:
            return expand_unions(root_schema["$defs"][schema["$ref"].rpartition("/")[2]])
        members = schema.get("anyOf") or schema.get("oneOf")
        return [expanded for member in members for expanded in expand_unions(member)] if members else [schema]

    schemas = expand_unions(root_schema)
    for segment in location:
        child_schemas = [
            schema.get("properties", {}).get(segment) or schema.get("items") or schema.get("additionalProperties")
            for schema in schemas
        ]
        # A segment that matches nothing is the name of a union member, which is not a level of the schema.
        schemas = [expanded for schema in child_schemas for expanded in expand_unions(schema)] or schemas
    return {key for schema in schemas for key in schema.get("properties", {})}
