"""The `scorer` decorator, which defines both built-in and custom checks."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args, get_type_hints, overload

from pydantic import BaseModel, Field, create_model

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.schemas.score import Severity, Stage

CheckFunction = Callable[..., Any]
# Options are prefixed as model fields, so that `schema` or `copy` does not shadow an attribute of `BaseModel`.
OPTION_FIELD_PREFIX = "option_"


class _Parameter(NamedTuple):
    annotation: Any
    default: Any
    """`...` for a required parameter, as in Pydantic."""


@dataclass(frozen=True)
class CheckDefinition:
    """A function decorated with `scorer`, and the decorator's arguments. Calling it calls the function."""

    function: CheckFunction
    stage: Stage = "outcome"
    severity: Severity = "low"
    version: str = "1"
    must_not: bool = False
    needs_any: tuple[str, ...] = ()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    @property
    def description(self) -> str:
        """The first paragraph of the function's docstring, on one line."""
        first_paragraph = (inspect.getdoc(self.function) or "").partition("\n\n")[0]
        return " ".join(first_paragraph.split())

    @cached_property
    def tools_parameter(self) -> str | None:
        """The name of the parameter annotated as `ToolsConfig`, which receives the `tools` config section."""
        return next((name for name, parameter in self._parameters.items() if parameter.annotation is ToolsConfig), None)

    @cached_property
    def options_model(self) -> type[BaseModel]:
        """A Pydantic model that validates the check's options. Its field names start with `OPTION_FIELD_PREFIX`."""
        fields: dict[str, Any] = {
            OPTION_FIELD_PREFIX + name: (parameter.annotation, Field(parameter.default, alias=name))
            for name, parameter in self._parameters.items()
            if name != self.tools_parameter
        }
        return create_model("Options", __base__=StrictModel, **fields)

    @property
    def has_required_options(self) -> bool:
        return bool(self.needs_any) or any(
            parameter.default is ... and parameter.annotation is not ToolsConfig
            for parameter in self._parameters.values()
        )

    @cached_property
    def _parameters(self) -> dict[str, _Parameter]:
        """The function's parameters after `run`."""
        annotations = get_type_hints(self.function, include_extras=True)
        _, *options = inspect.signature(self.function).parameters.values()
        return {
            option.name: _Parameter(
                annotations.get(option.name, Any), ... if option.default is option.empty else option.default
            )
            for option in options
        }


@overload
def scorer(function: CheckFunction, /) -> CheckDefinition: ...
@overload
def scorer(
    *,
    stage: Stage = ...,
    severity: Severity = ...,
    version: str = ...,
    must_not: bool = ...,
    needs_any: tuple[str, ...] = ...,
) -> Callable[[CheckFunction], CheckDefinition]: ...
def scorer(
    function: CheckFunction | None = None,
    /,
    *,
    stage: Stage = "outcome",
    severity: Severity = "low",
    version: str = "1",
    must_not: bool = False,
    needs_any: tuple[str, ...] = (),
) -> CheckDefinition | Callable[[CheckFunction], CheckDefinition]:
    """Define a check.

    Args:
        function: `function(run, **options)`, which returns a `Result`, a bool, or None for not applicable. Its
            parameters after `run` are its config options, and are validated against their annotations.
        stage: The default stage that a failure is counted under.
        severity: The default severity of a failure.
        version: The version of the implementation. Change it when the verdicts can change.
        must_not: Whether the check detects a violation that the rest of the run cannot undo. Such a check can fail an
            incomplete run; other checks skip incomplete runs.
        needs_any: Names of options of which the config must set at least one.

    Raises:
        ValueError: If `stage` or `severity` is not an allowed value.
    """
    for name, value, allowed_values in (("stage", stage, get_args(Stage)), ("severity", severity, get_args(Severity))):
        if value not in allowed_values:
            raise ValueError(f"{name}={value!r} is not one of {', '.join(allowed_values)}")

    def build_definition(function: CheckFunction) -> CheckDefinition:
        return CheckDefinition(function, stage, severity, str(version), must_not, needs_any)

    return build_definition(function) if function else build_definition
