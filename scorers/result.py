"""The return value of a check function. `Scorer.build_score` adds the scorer's identity to make it a score."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tracesieve.schemas.score import Verdict

MAX_LISTED_NAMES = 5
MAX_NAME_CHARACTERS = 80


@dataclass(slots=True)
class Result:
    """A verdict and its evidence. See `failed` for the meaning of the fields."""

    verdict: Verdict
    reason: str = ""
    calls: list[int] = field(default_factory=list)
    span_ids: list[str] = field(default_factory=list)
    value: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


def passed(reason: str = "", *, value: float | None = None) -> Result:
    """Return a `pass` result, with an optional measured `value`."""
    return Result("pass", reason, [], [], value, {})


def failed(
    reason: str,
    *,
    calls: Iterable[int] = (),
    span_ids: Iterable[str | None] = (),
    value: float | None = None,
    details: dict[str, Any] | None = None,
) -> Result:
    """Return a `fail` result.

    Args:
        reason: A short explanation, which is stored with the score.
        calls: Indexes in `Run.tool_calls` of the offending calls. Their spans are added to the score's `span_ids`.
        span_ids: Other spans that show the failure. None entries are dropped.
        value: A measured quantity, such as a duration or a recall.
        details: Additional JSON data to store with the score.
    """
    return Result("fail", reason, list(calls), [span_id for span_id in span_ids if span_id], value, details or {})


def not_applicable(reason: str = "") -> Result:
    """Return a `not_applicable` result, which is excluded from failure rates."""
    return Result("not_applicable", reason)


def build_error_result(reason: str, *, is_retryable: bool) -> Result:
    """Return an `error` result. If `is_retryable`, the cause may be temporary, and the server tries again later."""
    return Result("error", reason, details={"retryable": True} if is_retryable else {})


def to_result(value: Any) -> Result:
    """Convert a check function's return value to a `Result`.

    Raises:
        TypeError: If `value` is not a `Result`, a bool or None.
    """
    if isinstance(value, Result):
        return value
    if value is None:
        return not_applicable()
    if type(value).__name__ == "bool":  # Also accepts numpy.bool without importing NumPy.
        return passed() if value else failed("The scorer returned False.")
    raise TypeError(f"a scorer must return a Result, a bool or None, not {type(value).__name__}")


def format_name_list(names: Iterable[object]) -> str:
    """Join the distinct `names` for a reason, truncated so that its length does not depend on the size of the run."""
    distinct_names = list(dict.fromkeys(map(str, names)))
    text = ", ".join(
        name if len(name) <= MAX_NAME_CHARACTERS else name[:MAX_NAME_CHARACTERS] + "…"
        for name in distinct_names[:MAX_LISTED_NAMES]
    )
    omitted_count = len(distinct_names) - MAX_LISTED_NAMES
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text
