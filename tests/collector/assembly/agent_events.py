"""Builds the log records of coding agents, in the shapes of their source code and documentation."""

import json

from tests.collector.assembly.factories import EPOCH_NS
from tracesieve.schemas.span import Log, Scope


def _make_log(service, scope_name, seconds, attributes, **fields):
    time_ns = EPOCH_NS + int(seconds * 1e9)
    resource = {"service.name": service}
    return Log("", time_ns=time_ns, attributes=attributes, scope=Scope(scope_name), resource=resource, **fields)


def make_claude_log(name, seconds, prompt_id="p-1", **attributes):
    attributes |= {"event.name": name, "session.id": "claude-session", "prompt.id": prompt_id}
    scope_name = "com.anthropic.claude_code.events"
    return _make_log("claude-code", scope_name, seconds, attributes, name=name, body=f"claude_code.{name}")


def make_codex_log(name, seconds, **attributes):
    attributes |= {"event.name": f"codex.{name}", "conversation.id": "codex-session", "model": "gpt-5"}
    return _make_log("codex_exec", "codex_otel.log_only", seconds, attributes, name="event otel/src/events.rs:12")


def make_gemini_log(name, seconds, prompt_id="g########0", **attributes):
    attributes |= {"event.name": f"gemini_cli.{name}", "session.id": "gemini-session", "prompt_id": prompt_id}
    return _make_log("gemini-cli", "gemini-cli", seconds, attributes, name=f"gemini_cli.{name}")


def make_claude_turn(start=0, prompt="List the files.", prompt_id="p-1"):
    call = {"model": "claude-haiku-4-5", "output_tokens": 10, "duration_ms": 900, "query_source": "sdk"}
    tool = {"tool_name": "Bash", "tool_use_id": "t-1"}
    events = [
        ("user_prompt", {"prompt": prompt}),
        ("api_request", call | {"input_tokens": 100, "request_id": "r-1"}),
        ("tool_decision", tool | {"decision": "accept"}),
        ("tool_result", tool | {"success": "true", "tool_input": '{"command": "ls"}', "duration_ms": "500"}),
        ("api_request", call | {"input_tokens": 150, "cache_read_tokens": 50, "request_id": "r-2"}),
        ("assistant_response", {"response": "There is one file.", "request_id": "r-2", "query_source": "sdk"}),
    ]
    return [make_claude_log(name, start + index, prompt_id, **values) for index, (name, values) in enumerate(events)]


def make_codex_turn(start=0, prompt="List the files.", prompt_id=None):
    completed = {"event.kind": "response.completed", "output_token_count": "10", "tool_token_count": "110"}
    tool = {"tool_name": "Bash", "call_id": "c-1", "arguments": '{"command": "ls"}', "output": "a.txt"}
    events = [
        ("user_prompt", {"prompt": prompt}),
        ("api_request", {"duration_ms": "200", "endpoint": "/responses"}),
        ("tool_result", tool | {"success": "true", "duration_ms": "100"}),
        ("sse_event", {"event.kind": "response.completed", "duration_ms": "1"}),
        ("sse_event", completed | {"input_token_count": "100"}),
        ("api_request", {"duration_ms": "200", "endpoint": "/responses"}),
        ("agent_response", {"response": "There is one file."}),
        ("sse_event", completed | {"input_token_count": "200", "cached_token_count": 50}),
    ]
    return [make_codex_log(name, start + index, **values) for index, (name, values) in enumerate(events)]


def make_gemini_turn(start=0, prompt="List the files.", prompt_id="g########0"):
    def encode_chunks(*parts):
        return json.dumps([{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts])

    call = {"model": "gemini-2.5-flash", "role": "main", "output_token_count": 6, "thoughts_token_count": 4}
    request = {"functionCall": {"name": "Bash", "args": {"command": "ls"}}}
    answer = encode_chunks({"text": "There is"}, {"text": " one file."})
    events = [
        ("user_prompt", {"prompt": prompt}),
        (
            "api_response",
            call | {"input_token_count": 100, "total_token_count": 110, "response_text": encode_chunks(request)},
        ),
        ("tool_call", {"function_name": "Bash", "function_args": '{"command": "ls"}', "success": True}),
        ("api_response", call | {"input_token_count": 200, "total_token_count": 210, "response_text": answer}),
    ]
    return [make_gemini_log(name, start + index, prompt_id, **values) for index, (name, values) in enumerate(events)]


TURN_FACTORIES = {"claude-code": make_claude_turn, "codex": make_codex_turn, "gemini-cli": make_gemini_turn}
