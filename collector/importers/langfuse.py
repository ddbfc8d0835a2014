"""Langfuse traces and observations, from its download button, its API and its JSON exports."""

from typing import Any

from tracesieve.collector.dialects.parsers.values import get_first, parse_json, to_list, to_text
from tracesieve.collector.importers.conversion import (
    SPAN_ID_LENGTH,
    TRACE_ID_LENGTH,
    build_status,
    convert_id,
    convert_parent_id,
    convert_to_camel_case,
    encode_attributes,
    parse_time_ns,
    to_dict,
)
from tracesieve.schemas.span import Event, Scope, Span

_PREFIX = "langfuse.observation."
_TRACE_ROW_KEYS = ("sessionId", "userId", "projectId", "bookmarked", "htmlPath")


def convert_record(record: dict[str, Any]) -> list[Span] | None:
    """Return the spans of a trace or an observation, or None if `record` is neither."""
    record = _normalize_keys(record)
    if "traceId" in record and "startTime" in record and "type" in record:
        return [_convert_observation(record, {})]
    trace = _normalize_keys(to_dict(record["trace"])) if "trace" in record else record
    is_trace = "id" in trace and "timestamp" in trace and "traceId" not in trace
    if not is_trace or not ("observations" in record or any(key in trace for key in _TRACE_ROW_KEYS)):
        return None
    # In a list of traces, the API gives only the ids of the observations.
    observations = to_list(record.get("observations") or trace.get("observations"))
    spans = [_convert_observation(_normalize_keys(item), trace) for item in observations if isinstance(item, dict)]
    root = _convert_trace(trace, spans)
    scores = [item for item in to_list(record.get("scores") or trace.get("scores")) if isinstance(item, dict)]
    root.events = [_convert_score(_normalize_keys(score), root.end_ns) for score in scores]
    return [root, *spans]


def _normalize_keys(record: dict[str, Any]) -> dict[str, Any]:
    """Exports to blob storage have the same keys in snake case."""
    return {convert_to_camel_case(key): value for key, value in record.items()}


def _convert_trace(trace: dict[str, Any], spans: list[Span]) -> Span:
    """Build a span for the trace itself, and make it the parent of those `spans` that have none."""
    start_ns = min(span.start_ns for span in spans) if spans else parse_time_ns(trace["timestamp"])
    attributes = {
        "langfuse.trace.name": trace.get("name"),
        "langfuse.trace.input": _decode_content(trace.get("input")),
        "langfuse.trace.output": _decode_content(trace.get("output")),
        "langfuse.trace.tags": trace.get("tags") or None,
        "session.id": trace.get("sessionId") or None,
        "user.id": trace.get("userId") or None,
    }
    root = Span(
        convert_id(trace["id"], TRACE_ID_LENGTH, "id"),
        convert_id(f"trace {trace['id']}", SPAN_ID_LENGTH, "id"),
        name=to_text(trace.get("name")),
        start_ns=start_ns,
        end_ns=max((span.end_ns for span in spans), default=start_ns),
        attributes=encode_attributes(attributes),
        resource=spans[0].resource if spans else _build_resource(trace, trace),
    )
    top_spans = [span for span in spans if span.parent_span_id is None]
    if len(top_spans) == 1:
        root.status = top_spans[0].status
        if top_spans[0].attributes[_PREFIX + "type"] == "generation":  # The trace only repeats the raw request.
            root.attributes.pop("langfuse.trace.input", None)
            root.attributes.pop("langfuse.trace.output", None)
    for span in top_spans:
        span.parent_span_id = root.span_id
    return root


def _convert_observation(observation: dict[str, Any], trace: dict[str, Any]) -> Span:
    metadata = to_dict(_decode_content(observation.get("metadata")))
    usage = get_first(observation, "usageDetails", "providedUsageDetails") or to_dict(observation.get("usage"))
    if not any(to_dict(parse_json(usage)).get(key) for key in ("input", "output", "input_tokens", "prompt_tokens")):
        usage = {"input": observation.get("promptTokens"), "output": observation.get("completionTokens")}
        usage = usage if any(usage.values()) else None
    cost = get_first(observation, "totalCost", "calculatedTotalCost")
    attributes = {
        "type": to_text(observation.get("type")).lower(),
        "input": _decode_content(observation.get("input")),
        "output": _decode_content(observation.get("output")),
        "model.name": get_first(observation, "model", "providedModelName") or None,
        "usage_details": usage,
        "cost_details": observation.get("costDetails") or ({"total": cost} if cost else None),
        "prompt.version": observation.get("promptVersion"),
    }
    # Langfuse keeps the original attributes, resource and scope of an OpenTelemetry span in the metadata.
    original_keys = ("attributes", "resourceAttributes", "scope")
    attributes |= {f"metadata.{key}": value for key, value in metadata.items() if key not in original_keys}
    identity = {"session.id": observation.get("sessionId") or None, "user.id": observation.get("userId") or None}
    start_ns = parse_time_ns(observation.get("startTime"))
    return Span(
        convert_id(observation.get("traceId") or trace.get("id"), TRACE_ID_LENGTH, "traceId"),
        convert_id(observation.get("id"), SPAN_ID_LENGTH, "id"),
        convert_parent_id(observation.get("parentObservationId")),
        to_text(observation.get("name")),
        start_ns=start_ns,
        end_ns=parse_time_ns(observation.get("endTime")) or start_ns,
        attributes=encode_attributes(to_dict(parse_json(metadata.get("attributes"))))
        | encode_attributes({_PREFIX + key: value for key, value in attributes.items()} | identity),
        status=build_status(observation.get("level") == "ERROR", observation.get("statusMessage")),
        scope=Scope(to_text(to_dict(metadata.get("scope")).get("name"))),
        resource=_build_resource(observation, trace),
    )


def _convert_score(score: dict[str, Any], default_time_ns: int) -> Event:
    attributes = {
        "name": score.get("name"),
        "score.value": score.get("value"),
        "score.label": score.get("stringValue"),
        "explanation": score.get("comment"),
    }
    return Event(
        "gen_ai.evaluation.result",
        parse_time_ns(score.get("timestamp")) or default_time_ns,
        encode_attributes({f"gen_ai.evaluation.{key}": value for key, value in attributes.items()}),
    )


def _build_resource(record: dict[str, Any], trace: dict[str, Any]) -> dict[str, Any]:
    resource = to_dict(to_dict(_decode_content(record.get("metadata"))).get("resourceAttributes"))
    version = trace.get("release") or trace.get("version") or record.get("release") or record.get("version")
    return encode_attributes({"service.version": version or None} | resource)


def _decode_content(value: Any) -> Any:
    """Decode a value that may have been encoded as JSON twice."""
    return parse_json(parse_json(value))
