"""JSON Schema validation of possibly redacted values against untrusted schemas from traces."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator

from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.scorers.regexes import compile_re2

MAX_MESSAGE_CHARACTERS = 200


def find_schema_violation(value: Any, schema: dict[str, Any]) -> str | None:
    """Describe the first violation of `schema` by `value`, or return None. Violations due to redaction are ignored.

    Raises:
        ValueError: If `schema` is invalid or unsupported.
    """
    validator = _build_validator(json.dumps(schema))
    if validator is None:
        raise ValueError("the JSON Schema is invalid or uses patternProperties")
    try:
        error = next((error for error in validator.iter_errors(value) if not _is_caused_by_redaction(error)), None)
    except Exception:
        raise ValueError("the JSON Schema has an unresolvable or circular reference") from None
    if error is None:
        return None
    if error.validator in ("required", "additionalProperties"):
        description = error.message[:MAX_MESSAGE_CHARACTERS]
    else:
        description = f"breaks '{error.validator}'"
    path = ".".join(map(str, error.absolute_path))
    return f"{path}: {description}" if path else description


def _is_caused_by_redaction(error: Any) -> bool:
    """A pseudonym has neither the format nor the type of the value that it replaces."""
    if isinstance(error.instance, str):
        return PSEUDONYM_PATTERN.search(error.instance) is not None
    # For anyOf and oneOf, it is enough that one branch fails only because of redaction.
    is_redaction_by_branch: dict[int, bool] = {}
    for nested_error in error.context:
        branch = nested_error.relative_schema_path[0]
        if is_redaction_by_branch.get(branch, True):
            is_redaction_by_branch[branch] = _is_caused_by_redaction(nested_error)
    return any(is_redaction_by_branch.values())


@lru_cache(maxsize=2048)
def _build_validator(schema_text: str) -> Any:
    """Return a validator that matches `pattern` with RE2, or None if the schema is invalid or unsupported."""
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
    from referencing import Registry

    def validate_pattern(_validator: Any, pattern: str, instance: Any, _schema: Any) -> Iterator[ValidationError]:
        try:
            if isinstance(instance, str) and not compile_re2(pattern).search(instance):
                yield ValidationError("does not match the pattern")
        except ValueError:
            return

    # jsonschema matches patternProperties with a backtracking engine, which a bad pattern could stall.
    if '"patternProperties"' in schema_text:
        return None
    dialect = str(json.loads(schema_text).get("$schema"))
    base_class = validators.validator_for({"$schema": dialect}, default=Draft202012Validator)
    schema = json.loads(schema_text, object_hook=_remove_schema_keyword)
    try:
        base_class.check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except (SchemaError, RecursionError):
        return None
    validator_class = validators.extend(base_class, {"pattern": validate_pattern})  # type: ignore[no-untyped-call]
    # With an empty registry, a `$ref` to a URL is never fetched.
    return validator_class(schema, registry=Registry())


def _remove_schema_keyword(subschema: dict[str, Any]) -> dict[str, Any]:
    """A `$schema` at any depth would make jsonschema switch back to its default validator."""
    return {key: value for key, value in subschema.items() if key != "$schema"}


def _validate_schema(schema: dict[str, Any]) -> dict[str, Any]:
    if _build_validator(json.dumps(schema)) is None:
        raise ValueError("not a valid JSON Schema, or one with patternProperties, which is not supported.")
    return schema


JsonSchema = Annotated[dict[str, Any], AfterValidator(_validate_schema)]
