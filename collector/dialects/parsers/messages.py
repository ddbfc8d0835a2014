"""Parses messages in the formats of the GenAI conventions, OpenAI, Anthropic, Gemini, Bedrock, LangChain and Vercel."""

from typing import Any

from tracesieve.collector.dialects.parsers.message_parts import (
    CALL_TYPES,
    REASONING_TYPES,
    RESULT_TYPES,
    ToolResult,
    classify_part,
    extract_content_text,
    extract_part_text,
    get_error_flag,
    parse_call_part,
    parse_result_part,
)
from tracesieve.collector.dialects.parsers.values import (
    MAX_NESTING_DEPTH,
    get_first,
    get_nested,
    is_placeholder,
    parse_json,
    to_label,
    to_list,
    to_text,
)
from tracesieve.schemas.run import Message, Role

# Repeated concatenation takes quadratic time. Reasoning beyond this length remains available in the span.
MAX_MERGED_REASONING_LENGTH = 20_000
_ROLE_ALIASES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "chatbot": "assistant",
    "tool": "tool",
    **dict.fromkeys(("function", "tool_result", "toolresult", "observation", "ipython", "environment"), "tool"),
}
_CONTENT_KEYS = ("parts", "contents", "content")
# The OpenAI Responses API lists items of these types alongside its messages.
_STANDALONE_ITEM_TYPES = (CALL_TYPES - {"function"}) | RESULT_TYPES | REASONING_TYPES
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "system_prompt")
# The keys under which a request, a response or a framework's wrapper object stores messages.
_WRAPPER_KEYS = ("messages", "contents", "message", "input", "inputs", "output", "outputs", "update", "kwargs", "args")
_CHOICE_KEYS = ("choices", "generations", "candidates")


def parse_messages(value: Any, default_role: Role) -> list[Message]:
    """Return the messages in `value`, or an empty list if its format is not recognized.

    Args:
        value: A decoded message, list of messages, request or response.
        default_role: The role of messages that do not specify one.
    """
    messages: list[Message] = []
    _collect_messages(value, default_role, messages, 0)
    return messages


def parse_system_instructions(value: Any) -> list[Message]:
    """Parse instructions that are recorded separately from the messages, as text or as a list of parts."""
    content = get_nested(value, "parts") or value
    if texts := [message.text for message in parse_messages(content, "system") if message.text]:
        return [Message("system", "\n".join(texts))]
    messages: list[Message] = []
    _add_message({"content": content}, "system", messages)
    return messages


def _collect_messages(value: Any, role: Role, messages: list[Message], depth: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        return
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLE_ALIASES:  # LangChain: ("user", "Hello")
            _add_message({"content": value[1]}, _ROLE_ALIASES[value[0]], messages)
            return
        for item in value:
            _collect_messages(parse_json(item) if isinstance(item, str) else item, role, messages, depth + 1)
    elif isinstance(value, dict):
        if isinstance(role_name := value.get("role"), str):
            # The role may be a qualified enum member, such as `MessageRole.USER`.
            known_role = _ROLE_ALIASES.get(role_name) or _ROLE_ALIASES.get(role_name.lower().rpartition(".")[2])
            if known_role is None and _follows_tool_call(role_name, messages):
                _add_message({"name": role_name} | value, "tool", messages)
            else:
                _add_message(value, known_role or role, messages)
        else:
            _collect_without_role(value, role, messages, depth)


def _follows_tool_call(role_name: str, messages: list[Message]) -> bool:
    """Return whether an unknown role is the name of a tool that was just called, as in Langfuse's LangChain handler."""
    if not messages:
        return False
    return messages[-1].role == "tool" or any(call.name == role_name for call in messages[-1].tool_calls)


def _collect_without_role(value: dict[str, Any], role: Role, messages: list[Message], depth: int) -> None:
    type_name = to_text(value.get("type"))
    type_role = _ROLE_ALIASES.get(type_name.lower().removesuffix("chunk").removesuffix("message"))
    if type_name == "constructor" and isinstance(fields := value.get("kwargs"), dict):  # A serialized LangChain object.
        class_name = to_text(to_list(value.get("id") or "")[-1])
        _collect_messages({"type": class_name} | fields, role, messages, depth + 1)
    elif type_role and ("content" in value or "data" in value):
        data = value.get("data")
        _add_message(data if isinstance(data, dict) else value, type_role, messages)
    elif type_name in _STANDALONE_ITEM_TYPES:
        _add_message({"content": [value]}, "assistant", messages)
    elif choices := next((value[key] for key in _CHOICE_KEYS if isinstance(value.get(key), list)), None):
        choice = next(iter(to_list(choices[0])), None)
        if isinstance(choice, dict) and not get_first(choice, "message", "content"):
            choice = {"role": "assistant", "content": choice.get("text")}
        _collect_messages(choice, "assistant", messages, depth + 1)
    elif "parts" in value or "tool_calls" in value or (depth and isinstance(value.get("content"), str)):
        _add_message(value, role, messages)
    else:
        _collect_from_wrapper(value, role, messages, depth)


def _collect_from_wrapper(wrapper: dict[str, Any], role: Role, messages: list[Message], depth: int) -> None:
    """Collect the messages of a request, response or wrapper object, preceded by a request's system instructions."""
    inner_messages: list[Message] = []
    for key in (*_WRAPPER_KEYS, "content"):
        if isinstance(inner_value := wrapper.get(key), list | dict):
            _collect_messages(inner_value, role, inner_messages, depth + 1)
        if inner_messages:
            break
    if not inner_messages and role == "user" and ("model" in wrapper or "system" in wrapper):
        prompt = get_first(wrapper, "input", "prompt")
        if isinstance(prompt, str):
            inner_messages = [Message("user", prompt)]
    if inner_messages and role == "user":
        instructions = get_first(wrapper, *_SYSTEM_KEYS)
        if not instructions:
            config = wrapper.get("config")
            instructions = get_first(config, *_SYSTEM_KEYS) if isinstance(config, dict) else None
        if isinstance(instructions, str | list) or get_nested(instructions, "parts"):
            _add_message({"content": get_nested(instructions, "parts") or instructions}, "system", messages)
    for message in inner_messages:
        _append_or_merge(message, messages)


def _add_message(fields: dict[str, Any], role: Role, messages: list[Message]) -> None:
    """Parse one message into `messages`. Each tool result in it becomes a separate message."""
    content = get_first(fields, *_CONTENT_KEYS)
    if role == "user" and fields.get("tool_call_id"):
        role = "tool"
    if role == "tool" and not _has_result_parts(content):
        _add_tool_result(fields, content, messages)
        return
    parts: list[tuple[str, dict[str, Any]]] = []
    for part in content if isinstance(content, list) else (content,):
        part_type, part_fields = classify_part(part) if isinstance(part, dict) else ("", {})
        if part_type in RESULT_TYPES:
            if role == "assistant":
                _append_or_merge(_build_message(role, parts), messages)
                parts = []
            messages.append(parse_result_part(part_fields))
        elif part_type:
            parts.append((part_type, part_fields))
        elif part is content or not part_fields:  # An unrecognized object is text only if it is the entire content.
            parts.append(("text", {"text": part}))
    if len(parts) > 1 and any(part_type == "transcription" for part_type, _ in parts):
        parts = [part for part in parts if part[1].get("modality") != "audio"]  # The transcript replaces `[audio]`.
    message = _build_message("user" if role == "tool" else role, parts)
    if role == "tool" and message.text == messages[-1].text:
        return  # The text part only repeats the result.
    if "parts" not in fields:
        _add_top_level_fields(fields, message)
    _append_or_merge(message, messages)


def _build_message(role: Role, parts: list[tuple[str, dict[str, Any]]]) -> Message:
    texts: list[str] = []
    reasoning_texts: list[str] = []
    calls = []
    for part_type, part_fields in parts:
        if part_type in CALL_TYPES:
            if (call := parse_call_part(part_fields)).name:
                calls.append(call)
        elif text := extract_part_text(part_type, part_fields):
            (reasoning_texts if part_type in REASONING_TYPES else texts).append(text)
    return Message(role, "\n".join(texts), calls, reasoning="\n".join(reasoning_texts))


def _add_top_level_fields(fields: dict[str, Any], message: Message) -> None:
    """Add the tool calls, refusal and reasoning that the OpenAI format stores outside the content."""
    if "function_call_name" in fields:
        raw_calls = {"name": fields["function_call_name"], "arguments": fields.get("function_call_arguments_json")}
    else:
        raw_calls = get_first(fields, "tool_calls", "toolCalls", "function_call")
        raw_calls = raw_calls or get_nested(fields, "additional_kwargs", "tool_calls")
    items = map(parse_json, to_list(parse_json(raw_calls)))  # LiveKit encodes each call as JSON.
    calls = [parse_call_part(item) for item in items if isinstance(item, dict)]
    calls = [call for call in calls if call.name]
    # LangChain lists a call both in the content and at the top level.
    call_ids = {call.id for call in calls}
    message.tool_calls = [call for call in message.tool_calls if call.id not in call_ids] + calls
    if not message.text and not is_placeholder(text := get_first(fields, "refusal", "content")):
        message.text = to_label(text) or to_label(get_nested(fields, "audio", "transcript")) or ""
    message.reasoning = message.reasoning or to_label(get_first(fields, "reasoning_content", "reasoning")) or ""


def _has_result_parts(content: Any) -> bool:
    return isinstance(content, list) and any(
        isinstance(part, dict) and classify_part(part)[0] in RESULT_TYPES for part in content
    )


def _add_tool_result(fields: dict[str, Any], content: Any, messages: list[Message]) -> None:
    call_id = to_label(get_first(fields, "tool_call_id", "toolCallId", "call_id"))
    if call_id is None and isinstance(content, dict) and ("function" in content or "input_schema" in content):
        return  # Langfuse lists tool definitions as `tool` messages.
    if isinstance(content, list):
        content = [get_nested(part, "message_content") or part for part in content]
    text, name = extract_content_text(content), to_label(fields.get("name"))
    messages.append(ToolResult("tool", text, tool_call_id=call_id, name=name, failed=get_error_flag(fields)))


def _append_or_merge(message: Message, messages: list[Message]) -> None:
    """Append `message` unless it is empty, or merge it into the previous message if both are parts of one reply.

    Some formats record the reasoning, the text and each tool call of a reply as separate messages.
    """
    previous = messages[-1] if messages else None
    if previous and _is_same_reply(previous, message):
        previous.text = previous.text or message.text
        if message.reasoning and len(previous.reasoning) < MAX_MERGED_REASONING_LENGTH:
            previous.reasoning = f"{previous.reasoning}\n{message.reasoning}".lstrip()
        previous.tool_calls += message.tool_calls
    elif message.text or message.tool_calls or message.reasoning or message.role == "tool":
        messages.append(message)


def _is_same_reply(previous: Message, message: Message) -> bool:
    """Text starts a new reply if the previous message already has text or tool calls."""
    return previous.role == message.role == "assistant" and not (
        message.text and (previous.text or previous.tool_calls)
    )
