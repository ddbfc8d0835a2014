"""Spring AI 1 and 2. Its spans have no messages: it writes prompts and completions to the application's log."""

import re
from typing import Any

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.values import parse_json
from tracesieve.schemas.span import Attributes, Span

_LOG_PATTERN = re.compile(r"Chat (?:Model|Client) (Prompt Content|Completion):\s*(?=\[)")
_ENTRY_PATTERN = re.compile(r'(?:\A|", ")(system|user|assistant|tool)":"')
_FRAMEWORK_ATTRIBUTE = "spring.ai.kind"


def parse_content_log(body: Any) -> Attributes | None:
    """Return the prompt or completion in the `body` of a log record as GenAI attributes, or None if it has neither."""
    if not isinstance(body, str) or not (match := _LOG_PATTERN.match(body)):
        return None
    text = body[match.end() :].rstrip()
    if match[1] == "Completion":
        return {"gen_ai.output.messages": _parse_completion(text)}
    return {"gen_ai.input.messages": _parse_prompt(text)}


def _split_texts(value: Any) -> list[str]:
    """Split a list of quoted texts. It resembles JSON, but nothing in it is escaped."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    return value[2:-2].split('", "') if isinstance(value, str) and value.startswith('["') else []


def _parse_completion(value: Any) -> list[dict[str, str]]:
    return [{"role": "assistant", "content": text} for text in _split_texts(value)[:1]]


def _parse_prompt(value: Any) -> list[dict[str, str]]:
    if isinstance(value, str) and _ENTRY_PATTERN.match(value[2:]):  # A chat client logs the last text of each role.
        _, *entries = _ENTRY_PATTERN.split(value[2:-2])
        texts = dict(zip(entries[::2], entries[1::2], strict=True))
        return [{"role": role, "content": texts[role]} for role in ("system", "user") if role in texts]
    # A chat model logs no roles. The last text is the user's, unless it is the empty text of a tool result.
    return [{"role": "user", "content": text} for text in _split_texts(value)[-1:] if text not in ("", "null")]


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    attributes = span.attributes
    if attributes.get(_FRAMEWORK_ATTRIBUTE) == "vector_store":
        fields["kind"] = "retrieval" if attributes.get("db.operation.name", "query") == "query" else "other"
    elif attributes.get(_FRAMEWORK_ATTRIBUTE) == "tool_call":
        # In version 1, which has this operation name, the model runs the tool loop and keeps a running token total.
        fields["accumulates_usage"] = attributes.get("gen_ai.operation.name") == "framework"
    elif fields.get("kind") == "model":
        # Applications commonly copy the logged lists to these attributes with an observation filter.
        if _is_text_list(prompt := attributes.get("gen_ai.prompt")):
            fields["input"] = _parse_prompt(prompt)
        if _is_text_list(completion := attributes.get("gen_ai.completion")):
            fields["output"] = _parse_completion(completion) or None


def _is_text_list(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) and not isinstance(parse_json(item), dict) for item in value)
    return isinstance(value, str) and (value == "[]" or (value.startswith('["') and not value.startswith('["{')))


dialect = Dialect(
    kinds={_FRAMEWORK_ATTRIBUTE: {"tool_call": "tool"}},
    fields={
        "session_id": ["spring.ai.chat.client.conversation.id"],
        "tools": ["spring.ai.model.request.tool.names"],
        "tool_name": ["spring.ai.tool.definition.name"],
        "tool_call_id": ["spring.ai.tool.call.id"],
        "arguments": ["spring.ai.tool.call.arguments"],
        "result": ["spring.ai.tool.call.result"],
        "tool_description": ["spring.ai.tool.definition.description"],
        "tool_parameters": ["spring.ai.tool.definition.schema"],
        "query": ["db.vector.query.content"],
        "documents": ["db.vector.query.response.documents"],
    },
    marker_attributes=[_FRAMEWORK_ATTRIBUTE, "gen_ai.prompt", "gen_ai.completion"],
    postprocess=_postprocess_fields,
)
