"""Option types that match tool calls and values. A configured literal also matches its redacted form."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PrivateAttr, RootModel, ValidationInfo, model_validator

from tracesieve.common.json_values import matches_expected, to_text
from tracesieve.common.matching import matches_glob
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.regexes import compile_re2

RedactFunction = Callable[[Any], Any]
_GLOB_SYNTAX = re.compile(r"[*?[]")
_DOMAIN_WILDCARD = re.compile(r'["*+?]@([\w-]+(?:\.[\w-]+)+)')
_LIST_OR_REGEX_SYNTAX = re.compile(r"(?<!\[)[,|]|^\^|^\.\*|\$$|^\s|\s$")


def skip_redaction(value: Any) -> Any:
    """Return `value` unchanged. This is the default `RedactFunction`."""
    return value


def get_redact_function(info: ValidationInfo) -> RedactFunction:
    """Return the `redact` argument of `build_scorers` from the Pydantic validation context."""
    redact: RedactFunction = (info.context or {}).get("redact", skip_redaction)
    return redact


class CallPattern(StrictModel):
    """A tool name or glob pattern, with an optional subset of the arguments. A bare string is parsed as the name.

    A value in `arguments` may be a glob pattern, or `{pattern: ...}` with an RE2 expression to search for.
    """

    name: str = Field(min_length=1)
    arguments: dict[str, Any] = Field(default_factory=dict)
    _redacted_arguments: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _redact_arguments(self, info: ValidationInfo) -> "CallPattern":
        self._redacted_arguments = get_redact_function(info)(self.arguments) if self.arguments else {}
        _validate_regexes(self.arguments)
        for domain in _DOMAIN_WILDCARD.findall(to_text(self.arguments).replace("\\", "")):
            if get_redact_function(info)(address := f"kim@{domain}") != address:
                raise ValueError("a pattern cannot match part of an email address, which is redacted. List whole ones.")
        return self

    def matches(self, call: ToolCall) -> bool:
        """Return whether `call` has a matching name and all the specified arguments."""
        if not matches_glob(call.name, (self.name,)):
            return False
        forms = (_resolve_patterns(form, call.arguments) for form in (self.arguments, self._redacted_arguments))
        return not self.arguments or matches_expected(call.arguments, *forms)

    def __str__(self) -> str:
        """Format the pattern with redacted arguments, so that it is safe to store."""
        arguments = ", ".join(f"{key}={value!r}" for key, value in self._redacted_arguments.items())
        return f"{self.name}({arguments})" if arguments else self.name


def _get_regex(value: Any) -> str | None:
    is_regex = isinstance(value, dict) and list(value) == ["pattern"] and isinstance(value["pattern"], str)
    return value["pattern"] if is_regex else None


def _validate_regexes(arguments: dict[str, Any]) -> None:
    for value in arguments.values():
        # A nested object may really have a member named `pattern`, with a glob as its value.
        if (regex := _get_regex(value)) and not regex.startswith("*"):
            compile_re2(regex)


def _resolve_patterns(expected: Any, actual: Any) -> Any:
    """Return `expected`, with each pattern that matches replaced by the part of `actual` that it matches."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {key: _resolve_patterns(item, actual.get(key)) for key, item in expected.items()}
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return [_resolve_patterns(*items) for items in zip(expected, actual, strict=True)]
    regex = _get_regex(expected)
    is_glob = isinstance(expected, str) and _GLOB_SYNTAX.search(expected)
    if actual is None or not (regex or is_glob):
        return expected
    # A command may be given as a list of words.
    texts = [*map(to_text, actual), " ".join(map(to_text, actual))] if isinstance(actual, list) else [to_text(actual)]
    with suppress(ValueError):
        if any(compile_re2(regex).search(text) if regex else matches_glob(text, [expected]) for text in texts):
            return actual
    return expected


def _validate_glob(pattern: CallPattern) -> CallPattern:
    """Reject a comma-separated list or a regular expression as the name, which would silently match nothing."""
    if _LIST_OR_REGEX_SYNTAX.search(pattern.name):
        raise ValueError("expected one tool's name, or a glob such as 'refund_*'. List several as [first, second].")
    return pattern


ValidatedCallPattern = Annotated[CallPattern, AfterValidator(_validate_glob)]
NonEmptyCallPatterns = Annotated[list[ValidatedCallPattern], Field(min_length=1)]


def find_matching_calls(run: Run, patterns: Iterable[CallPattern]) -> list[int]:
    """Return the indexes in `run.tool_calls` of the calls that match any of `patterns`."""
    return [index for index, call in enumerate(run.tool_calls) if any(pattern.matches(call) for pattern in patterns)]


class ExpectedValue(RootModel[Any]):
    """A configured value that matches both its raw and its redacted form."""

    _redact: RedactFunction = PrivateAttr()
    _redacted_by_key: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _store_redact_function(self, info: ValidationInfo) -> "ExpectedValue":
        self._redact = get_redact_function(info)
        return self

    def matches(self, actual: Any, key: str) -> bool:
        """Return whether `actual` matches the configured value.

        Args:
            actual: The value from the run.
            key: The name of the field that contains `actual`. Redaction depends on it: `94110` is redacted under `zip`
                but not under `order_id`.
        """
        if key not in self._redacted_by_key:
            self._redacted_by_key[key] = next(iter(self._redact({key: self.root}).values()))
        return matches_expected(actual, self.root, self._redacted_by_key[key])
