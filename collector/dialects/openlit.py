"""OpenLIT's deviations from the GenAI conventions."""

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.schemas.span import Span


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.scope.name == "openlit.instrumentation.anthropic":
        fields["input_excludes_cache"] = True


dialect = Dialect(
    fields={"arguments": ["gen_ai.tool.args"]},
    marker_attributes=["gen_ai.client.token.usage"],
    postprocess=_postprocess_fields,
)
