"""Resolves a config `type` to a check: a built-in type, an entry point or `module:function`."""

from importlib.metadata import entry_points

from tracesieve.common.errors import UserError
from tracesieve.common.imports import import_object
from tracesieve.common.yaml_loader import suggest_correction
from tracesieve.scorers.checks import BUILT_IN_CHECKS
from tracesieve.scorers.decorator import CheckDefinition
from tracesieve.scorers.judges.rubric import BUILT_IN_RUBRICS

ENTRY_POINT_GROUP = "tracesieve.scorers"
JUDGE_TYPES = ("judge", *BUILT_IN_RUBRICS)


def list_builtin_types() -> list[str]:
    """Return the config `type` of every built-in check and judge."""
    return [*BUILT_IN_CHECKS, *JUDGE_TYPES]


def resolve_check(type_name: str) -> CheckDefinition:
    """Return the check that `type_name` refers to, importing it if it is not built in.

    Raises:
        LookupError: If there is no such check. The message is suitable for the user.
    """
    if type_name in BUILT_IN_CHECKS:
        return BUILT_IN_CHECKS[type_name]
    if ":" in type_name:
        return _import_check(type_name)
    import_paths = {entry_point.name: entry_point.value for entry_point in entry_points(group=ENTRY_POINT_GROUP)}
    if type_name in import_paths:
        return _import_check(import_paths[type_name])
    suggestion = suggest_correction(type_name, [*list_builtin_types(), *import_paths])
    raise LookupError(f"unknown scorer '{type_name}'. {suggestion} Specify a custom scorer as module:function.")


def _import_check(import_path: str) -> CheckDefinition:
    try:
        definition = import_object(import_path)
    except UserError as error:
        raise LookupError(str(error)) from None
    if not isinstance(definition, CheckDefinition):
        raise LookupError(f"'{import_path}' is not a scorer. Decorate it with @scorer from tracesieve.scorers.")
    return definition
