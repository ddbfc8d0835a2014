"""Builds scorers from the `scorers` config section, and reports the location of each invalid entry."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tracesieve.common.errors import UserError
from tracesieve.common.yaml_loader import describe_validation_error, suggest_correction
from tracesieve.schemas.config.judging import JudgingConfig
from tracesieve.schemas.config.scorers import ScorerFilter, ScorerSpec, ToolsConfig
from tracesieve.schemas.run import Run
from tracesieve.scorers.base import Check, Scorer
from tracesieve.scorers.checks import BUILT_IN_CHECKS
from tracesieve.scorers.decorator import OPTION_FIELD_PREFIX
from tracesieve.scorers.judges.prompt import PROMPT_VERSION
from tracesieve.scorers.judges.rubric import BUILT_IN_RUBRICS, Judge, Rubric
from tracesieve.scorers.matching import RedactFunction, skip_redaction
from tracesieve.scorers.registry import JUDGE_TYPES, resolve_check
from tracesieve.scorers.result import Result
from tracesieve.scorers.scorer_set import ScorerSet
from tracesieve.scorers.subprocess_runner import SubprocessCheckRunner

OptionsT = TypeVar("OptionsT", bound=BaseModel)
DEFAULT_TIMEOUT_SECONDS = 5.0


class ScorerConfigError(UserError):
    """An invalid scorer entry. `location` is a path into the list of specs, such as `(2, "tools")`."""

    def __init__(self, message: str, location: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.location = location

    def format_with_key(self) -> str:
        """Prefix the message with the path of the invalid key, for a spec that has no source file to point to."""
        key_path = ".".join(map(str, self.location[1:]))
        return f"{key_path}: {self}" if key_path else str(self)


def build_scorers(
    specs: Sequence[ScorerSpec],
    *,
    tools: ToolsConfig,
    defaults: bool,
    redact: RedactFunction = skip_redaction,
    judging: JudgingConfig | None = None,
) -> ScorerSet:
    """Validate `specs` and build their scorers.

    Args:
        specs: The entries of the `scorers` config section.
        tools: The `tools` config section.
        defaults: Whether to add every built-in check that has no required option. A spec with the same name
            replaces it.
        redact: The redaction that was applied to the runs. Literals in options also match in their redacted form.
        judging: The `judging` config section. If it is given, every enabled judge must have a model.

    Raises:
        ScorerConfigError: If a spec is invalid, or two scorers have the same name.
    """
    configured_scorers: dict[str, Scorer] = {}
    for index, spec in enumerate(specs):
        try:
            is_judge = spec.type in JUDGE_TYPES
            scorer = _build_judge(spec, judging, redact) if is_judge else _build_check(spec, tools, redact)
        except ScorerConfigError as error:
            raise ScorerConfigError(str(error), (index, *error.location)) from None
        if scorer.name in configured_scorers:
            message = f"another scorer is already named '{scorer.name}'. Give this one a unique `name`."
            raise ScorerConfigError(message, (index, "name" if spec.name else "type"))
        configured_scorers[scorer.name] = scorer
    default_checks = [
        _build_check(ScorerSpec(type=type_name), tools, redact)
        for type_name, definition in BUILT_IN_CHECKS.items()
        if defaults and not definition.has_required_options and type_name not in configured_scorers
    ]
    return ScorerSet([*default_checks, *configured_scorers.values()])


def _build_check(spec: ScorerSpec, tools: ToolsConfig, redact: RedactFunction) -> Check:
    try:
        definition = resolve_check(spec.type)
    except LookupError as error:
        raise ScorerConfigError(str(error), ("type",)) from None
    validated_options = _validate_options(definition.options_model, spec, redact)
    options = {field.removeprefix(OPTION_FIELD_PREFIX): value for field, value in validated_options}
    if definition.needs_any and all(options[key] is None for key in definition.needs_any):
        raise ScorerConfigError(f"add one of these keys: {', '.join(definition.needs_any)}.")
    versioned_settings = [redact(spec.model_extra)] if spec.model_extra else []
    if definition.tools_parameter:
        options[definition.tools_parameter] = tools
        versioned_settings += tools.writes
    function: Callable[[Run], Result]
    if spec.type in BUILT_IN_CHECKS:
        function = partial(definition.function, **options)
    else:
        function = SubprocessCheckRunner(spec.type, options, spec.timeout_seconds or DEFAULT_TIMEOUT_SECONDS, redact)
    return Check(
        **_build_common_fields(spec, redact),
        kind="check",
        stage=spec.stage or definition.stage,
        severity=spec.severity or definition.severity,
        version=_compute_version(definition.version, versioned_settings),
        description=definition.description,
        function=function,
        must_not=definition.must_not,
    )


def _build_judge(spec: ScorerSpec, judging: JudgingConfig | None, redact: RedactFunction) -> Judge:
    custom_rubric = _validate_options(Rubric, spec, redact)
    builtin_rubric = BUILT_IN_RUBRICS.get(spec.type, Rubric())
    if spec.severity == "critical":
        raise ScorerConfigError("a judge cannot be `critical`, as it never decides alone. Use `high`.", ("severity",))
    custom_statements = {name: redact(text) for name, text in custom_rubric.build_statements().items()}
    statements = builtin_rubric.build_statements() | custom_statements
    if not statements:
        raise ScorerConfigError("a judge needs `criteria`, `required_facts`, `unacceptable_claims` or `tone`.")
    model = custom_rubric.model or (judging.model if judging else None)
    if judging and spec.enabled and not model:
        raise ScorerConfigError("a judge needs a model. Set `judging.model`, or `model` here.", ("type",))
    evidence = custom_rubric.evidence if "evidence" in custom_rubric.model_fields_set else builtin_rubric.evidence
    request_parameters = judging.parameters if judging else {}
    return Judge(
        **_build_common_fields(spec, redact),
        kind="judge",
        stage=spec.stage or ("outcome" if spec.type == "task_completion" else "final_answer"),
        severity=spec.severity or "low",
        version=_compute_version(
            PROMPT_VERSION, [statements, sorted(evidence), model, request_parameters, *custom_rubric.examples]
        ),
        description=f"A model's verdict on: {', '.join(statements)}.",
        statements=statements,
        evidence=evidence,
        model=model,
        example_ids=custom_rubric.examples,
    )


def _build_common_fields(spec: ScorerSpec, redact: RedactFunction) -> dict[str, Any]:
    return {
        "name": spec.name or spec.type.rpartition(":")[2],
        "type": spec.type,
        "spec": spec,
        "redacted_attributes": redact(spec.filter.attributes) if spec.filter and spec.filter.attributes else {},
    }


def _validate_options(model: type[OptionsT], spec: ScorerSpec, redact: RedactFunction) -> OptionsT:
    options = spec.model_extra or {}
    allowed_keys = [field.alias or name for name, field in model.model_fields.items()]
    if unknown_key := next((key for key in options if key not in allowed_keys), None):
        if unknown_key in ScorerFilter.model_fields:
            suggestion = "Put it under `filter`."
        else:
            suggestion = suggest_correction(unknown_key, [*allowed_keys, *ScorerSpec.model_fields])
        raise ScorerConfigError(f"unknown key. {suggestion}", (unknown_key,))
    try:
        return model.model_validate(options, context={"redact": redact})
    except ValidationError as error:
        # Report an unknown key first, because a misspelled key also causes a "missing" error.
        details = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise ScorerConfigError(describe_validation_error(details, model), details["loc"]) from None


def _compute_version(implementation_version: str, settings: list[Any]) -> str:
    """Append a hash of `settings`. The result is stored with every score, so its encoding must not change."""
    if not settings:
        return implementation_version
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()
    return f"{implementation_version}-{digest[:8]}"
