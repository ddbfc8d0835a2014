"""Converts scores to the `gen_ai.evaluation.result` events of the OpenTelemetry GenAI conventions."""

import xxhash

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.score import Score
from tracesieve.schemas.span import Attributes, Event, Log, Scope, Span
from tracesieve.schemas.summary import TraceSummary

EVALUATION_EVENT_NAME = "gen_ai.evaluation.result"
_SAMPLED_FLAG = 1
_SCOPE = Scope("tracesieve")
_VERDICT_VALUES = {"pass": 1.0, "fail": 0.0}


def compute_score_id(trace_id: str, score: Score) -> str:
    """Return an id, in the format of a span id, that changes only when the scorer's result for the trace changes."""
    identity = (trace_id, score.kind, score.scorer, score.version, score.verdict, score.value, score.label)
    return xxhash.xxh3_64_hexdigest(repr(identity).encode())


def build_evaluation_log(summary: TraceSummary, root_span_id: str, score: Score) -> Log:
    """Build a log record for `score`, attached to the trace's root span."""
    return Log(
        trace_id=summary.trace_id,
        span_id=root_span_id,
        name=EVALUATION_EVENT_NAME,
        time_ns=summary.scored_ns,
        attributes=_build_event_attributes(score),
        scope=_SCOPE,
        resource=_build_resource(summary),
    )


def build_evaluation_span(summary: TraceSummary, root_span_id: str, score: Score) -> Span:
    """Build a child span for `score`. It is an instant at the end of the run, so the trace's duration is unchanged."""
    end_ns = summary.start_ns + int(summary.duration_seconds * NS_PER_SECOND)
    return Span(
        trace_id=summary.trace_id,
        span_id=compute_score_id(summary.trace_id, score),
        parent_span_id=root_span_id,
        name=f"evaluation {score.scorer}",
        kind="internal",
        trace_flags=_SAMPLED_FLAG,
        start_ns=end_ns,
        end_ns=end_ns,
        attributes={"openinference.span.kind": "EVALUATOR", "output.value": score.verdict},
        events=[Event(EVALUATION_EVENT_NAME, end_ns, _build_event_attributes(score))],
        scope=_SCOPE,
        resource=_build_resource(summary),
    )


def _build_event_attributes(score: Score) -> Attributes:
    attributes: Attributes = {"gen_ai.evaluation.name": score.scorer, "gen_ai.evaluation.explanation": score.reason}
    if score.verdict == "error":  # Neither a pass nor a fail, so it has no label and no value.
        return attributes | {"error.type": "_OTHER"}
    attributes["gen_ai.evaluation.score.label"] = score.label or score.verdict
    value = _VERDICT_VALUES.get(score.verdict) if score.value is None else float(score.value)
    if value is not None:
        attributes["gen_ai.evaluation.score.value"] = value
    return attributes


def _build_resource(summary: TraceSummary) -> Attributes:
    resource: Attributes = {"service.name": summary.service}
    if summary.version:
        resource["service.version"] = summary.version
    return resource
