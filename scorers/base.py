"""Configured scorers: their identity, their run filter, and the conversion of a result into a score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tracesieve.common.matching import matches_attribute, matches_glob, matches_identity
from tracesieve.common.text import replace_lone_surrogates
from tracesieve.schemas.config.scorers import ScorerSpec
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score, ScorerKind, Severity, Stage
from tracesieve.scorers.result import Result, not_applicable, to_result

INCOMPLETE_RUN_REASON = "The run is incomplete."
PAUSED_RUN_REASON = "The run is paused for approval."
# Details may copy an agent's arguments. Very deep nesting would make every trace list that includes the run unreadable.
MAX_DETAILS_DEPTH = 32


@dataclass(slots=True, kw_only=True)
class Scorer:
    """The base class of checks and judges.

    Attributes:
        spec: The config entry as written, which may contain unredacted values.
        redacted_attributes: `spec.filter.attributes` after redaction.
    """

    name: str
    type: str
    kind: ScorerKind
    stage: Stage
    severity: Severity
    version: str
    description: str
    spec: ScorerSpec
    redacted_attributes: dict[str, Any]

    def find_filter_mismatch(self, run: Run) -> str | None:
        """Return the first filter key that `run` does not match, or None if the scorer applies to it."""
        run_filter = self.spec.filter
        if run_filter is None:
            return None
        for key, value, patterns in (
            ("service", run.service, run_filter.service),
            ("family", run.family, run_filter.family),
            ("version", run.version, run_filter.version),
        ):
            if patterns and not matches_identity(value, patterns):
                return key
        if run_filter.called and not any(matches_glob(call.name, run_filter.called) for call in run.tool_calls):
            return "called"
        for key, expected in run_filter.attributes.items():
            if not matches_attribute(run.attributes.get(key), [expected, self.redacted_attributes.get(key, expected)]):
                return f"attributes.{key}"
        return None

    def build_score(self, result: Result, run: Run) -> Score:
        """Combine `result` with the scorer's identity, and add the span ids of the calls that it refers to."""
        span_ids = result.span_ids
        if result.calls:
            call_span_ids = (run.tool_calls[index].span_id for index in result.calls)
            span_ids = [*filter(None, call_span_ids), *span_ids]
        return Score(
            self.name,
            result.verdict,
            replace_lone_surrogates(result.reason),  # The reason may quote a key from the agent's JSON.
            self.kind,
            self.stage,
            self.severity,
            self.version,
            list(dict.fromkeys(span_ids)) if span_ids else [],
            result.calls,
            result.value,
            None,
            result.details if _is_within_depth(result.details, MAX_DETAILS_DEPTH) else {},
        )


@dataclass(slots=True, kw_only=True)
class Check(Scorer):
    """A scorer implemented in code. `function` has its options already bound."""

    function: Callable[[Run], Result | bool | None]
    must_not: bool

    def score_run(self, run: Run) -> Score:
        """Score `run`. An exception in the check gives an `error` verdict.

        An incomplete or paused run can fail a `must_not` check but never passes, because the rest may hold a failure.
        """
        unfinished_reason = PAUSED_RUN_REASON if run.paused else "" if run.complete else INCOMPLETE_RUN_REASON
        if unfinished_reason and not self.must_not:
            return self.build_score(not_applicable(unfinished_reason), run)
        try:
            result = to_result(self.function(run))
        except Exception as error:
            result = Result("error", f"The check raised {type(error).__name__}.")
        if unfinished_reason and result.verdict == "pass":
            result = not_applicable(f"{unfinished_reason} Nothing failed in the part that arrived.")
        return self.build_score(result, run)


def _is_within_depth(value: Any, max_depth: int) -> bool:
    if not value or not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return max_depth > 0 and all(_is_within_depth(item, max_depth - 1) for item in items)
