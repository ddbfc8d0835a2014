"""The attributes that LiteLLM's `otel` callback adds to the GenAI conventions."""

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.usage import parse_usage
from tracesieve.collector.dialects.parsers.values import parse_json_or_literal
from tracesieve.schemas.span import Span

_USAGE_ATTRIBUTE = "metadata.usage_object"


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    for field_name, token_count in parse_usage(parse_json_or_literal(span.attributes[_USAGE_ATTRIBUTE])).items():
        fields.setdefault(field_name, token_count)


dialect = Dialect(
    fields={"cost": ["gen_ai.cost.total_cost"]}, marker_attributes=[_USAGE_ATTRIBUTE], postprocess=_postprocess_fields
)
