"""OpenInference, the conventions of Arize Phoenix."""

import re

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.values import to_label
from tracesieve.schemas.span import Span

_PRIVATE_METHOD_PATTERN = re.compile(r"\._(?!_)")


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.name.startswith("handoff to ") and "tool_name" not in fields:
        # The OpenAI Agents SDK records a hand-off span in addition to the tool call that requested it.
        fields["kind"] = "other"
    elif fields.get("kind") != "model":
        # On other spans the flattened messages are a partial copy of `input.value`.
        if "input.value" in span.attributes:
            fields.pop("input_messages", None)
    elif _PRIVATE_METHOD_PATTERN.search(span.name) and "input_tokens" not in fields and "output_messages" not in fields:
        # LlamaIndex marks every method of a model class as LLM, including private helpers.
        fields["kind"] = "other"
    elif "input_messages" not in fields:
        # A text completion has a prompt instead of messages.
        prompt = to_label(span.attributes.get("llm.prompts") or span.attributes.get("llm.prompts.0.prompt.text"))
        if prompt:
            fields["input_messages"] = [{"role": "user", "content": prompt}]


dialect = Dialect(
    rank=30,
    kinds={
        "openinference.span.kind": {
            "llm": "model",
            "tool": "tool",
            "agent": "agent",
            "retriever": "retrieval",
            "guardrail": "guardrail",
            "embedding": "other",
            "*": "step",
        }
    },
    fields={
        "agent": ["agent.name"],
        "node": ["graph.node.id"],
        "prompt_version": ["llm.prompt_template.version"],
        "input": ["input.value"],
        "output": ["output.value"],
        "model": ["llm.request.model_name", "llm.invocation_parameters#model", "llm.model_name"],
        "response_model": ["llm.response.model_name", "llm.model_name"],
        "provider": ["llm.provider", "llm.system"],
        "finish_reason": ["llm.finish_reason"],
        "input_messages": ["llm.input_messages.*"],
        "output_messages": ["llm.output_messages.*"],
        "tools": ["llm.tools.*", "llm.invocation_parameters#tools"],
        "input_tokens": ["llm.token_count.prompt"],
        "output_tokens": ["llm.token_count.completion"],
        "total_tokens": ["llm.token_count.total"],
        "cache_read_tokens": ["llm.token_count.prompt_details.cache_read"],
        "cache_write_tokens": ["llm.token_count.prompt_details.cache_write"],
        "reasoning_tokens": ["llm.token_count.completion_details.reasoning"],
        "audio_input_tokens": ["llm.token_count.prompt_details.audio"],
        "audio_output_tokens": ["llm.token_count.completion_details.audio"],
        "cost": ["llm.cost.total"],
        "tool_name": ["tool.name"],
        "tool_call_id": ["tool.id", "tool_call.id"],
        "tool_description": ["tool.description"],
        "tool_parameters": ["tool.parameters"],
        "documents": ["retrieval.documents.*"],
    },
    marker_attributes=["openinference.span.kind"],
    postprocess=_postprocess_fields,
)
