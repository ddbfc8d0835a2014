"""Haystack's built-in tracing."""

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.usage import parse_usage
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, to_list, to_text
from tracesieve.schemas.span import Span

_STEP_PREFIX = "haystack.agent.step."


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    component_type = to_text(span.attributes.get("haystack.component.type"))
    if component_type.endswith("Retriever"):
        fields["kind"] = "retrieval"
    elif span.name == "haystack.agent.run":
        fields["kind"] = "agent"
    elif component_type.endswith("Generator") or span.name == _STEP_PREFIX + "llm":
        output = parse_json(fields.get("output"))
        replies = to_list(get_nested(output, "replies"))[:1]
        metadata = next(
            iter(to_list(get_nested(output, "meta")) or [get_nested(reply, "meta") for reply in replies]), None
        )
        fields.update(parse_usage(get_nested(metadata, "usage")))
        fields["kind"] = "model"
        fields["model"] = get_nested(metadata, "model")
        fields["finish_reason"] = get_nested(metadata, "finish_reason")
        fields["output_messages"] = [
            reply if isinstance(reply, dict) else {"role": "assistant", "content": reply} for reply in replies
        ]


dialect = Dialect(
    fields={
        "input": [
            _STEP_PREFIX + "llm.input",
            _STEP_PREFIX + "tool.input",
            "haystack.agent.input",
            "haystack.component.input",
            "haystack.pipeline.input_data",
        ],
        "output": [
            _STEP_PREFIX + "llm.output",
            _STEP_PREFIX + "tool.output",
            "haystack.agent.output",
            "haystack.component.output",
        ],
        "failed": ["haystack.tool.error"],
        "tools": ["haystack.agent.tools"],
        "tool_name": ["haystack.tool.name"],
        "tool_description": ["haystack.tool.description"],
    },
    marker_attributes=["haystack.component.type", "haystack.agent.max_steps", _STEP_PREFIX + "llm.input"],
    postprocess=_postprocess_fields,
)
