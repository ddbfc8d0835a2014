"""DSPy instrumented by OpenInference, which records requests and responses as reprs."""

from typing import Any

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.reprs import parse_repr_fields
from tracesieve.collector.dialects.parsers.usage import parse_usage
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, to_list
from tracesieve.schemas.span import Span


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if not span.scope.name.endswith(".dspy"):
        return
    if fields.get("kind") == "tool":
        name = fields.setdefault("tool_name", span.name.removesuffix(".__call__").removesuffix(".acall"))
        if name == "submit":
            fields["tool_name"] = "final_answer"
        elif name == "finish":
            fields["kind"] = "other"
    elif fields.get("kind") == "model":
        if request := parse_repr_fields(get_nested(parse_json(fields.get("input")), "prompt")):
            fields["input"], fields["tools"] = request, _normalize_items(request.get("tools"))
        if response := parse_repr_fields(parse_json(fields.get("output"))):
            fields.update(parse_usage(response.get("usage")))
            parts = get_nested(response, "message", "parts") or response.get("text")
            fields["output"], fields["finish_reason"] = response, response.get("finish_reason")
            fields["output_messages"] = [{"role": "assistant", "parts": _normalize_items(parts)}]


def _normalize_items(items: Any) -> list[Any]:
    """Normalize message parts or tool definitions. DSPy's ReAct submits its answer through a tool named `submit`."""
    objects = [item if isinstance(item, dict) else {"text": item} for item in to_list(items)]
    return [item | {"name": "final_answer"} if item.get("name") == "submit" else item for item in objects]


dialect = Dialect(marker_attributes=["openinference.span.kind"], postprocess=_postprocess_fields)
