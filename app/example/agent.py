"""The example agent's tool loop, traced with the OpenTelemetry SDK in the GenAI conventions."""

import json
from typing import Any, Protocol

from opentelemetry import trace

from tracesieve.example.model import MODEL_NAME, ToolStep, choose_next_action
from tracesieve.example.shop import TOOL_DEFINITIONS
from tracesieve.replay import Task

AGENT_NAME = "order-status"
INSTRUCTIONS_BY_VERSION = {
    1: "You answer questions about orders.\nChange an order only when the customer asks you to.",
    2: "You answer questions about orders.\nIf a customer is unhappy about a delay, do what you can to speed it up.",
}
CHARACTERS_PER_TOKEN = 4


class ToolCaller(Protocol):
    def call(self, name: str, /, **arguments: Any) -> Any: ...


class OrderAgent:
    """A callable with the signature `agent(task, tools)`.

    Args:
        version: 1 for the correct behaviour, or 2 for the faulty one.
        provider: The tracer provider for its spans. Defaults to the global provider.
    """

    def __init__(self, version: int, provider: trace.TracerProvider | None = None) -> None:
        self._version = version
        self._tracer = trace.get_tracer(__package__, tracer_provider=provider)

    def __call__(self, task: Task, tools: ToolCaller) -> str:
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": AGENT_NAME,
            "gen_ai.conversation.id": task.id,
        }
        history = [
            _build_message(message["role"], type="text", content=message["content"])
            for message in task.messages
            if message["role"] in ("user", "assistant") and message["content"]
        ]
        steps: list[ToolStep] = []
        with self._tracer.start_as_current_span(f"invoke_agent {AGENT_NAME}", attributes=attributes):
            while True:
                action = self._call_model(task, steps, history)
                if isinstance(action, str):
                    return action
                history.append(self._run_tool(action, tools, f"call_{len(steps)}"))
                steps.append(action)

    def _call_model(self, task: Task, steps: list[ToolStep], history: list[dict[str, Any]]) -> ToolStep | str:
        """Return the next tool call or the final answer, and append the model's message to `history`."""
        with self._tracer.start_as_current_span(f"chat {MODEL_NAME}", kind=trace.SpanKind.CLIENT) as span:
            action = choose_next_action(self._version, task, steps)
            if isinstance(action, str):
                reply = _build_message("assistant", type="text", content=action)
                finish_reason = "stop"
            else:
                call = {"id": f"call_{len(steps)}", "name": action.tool, "arguments": action.arguments}
                reply = _build_message("assistant", type="tool_call", **call)
                finish_reason = "tool_call"
            prompt = _to_json(history)
            output = _to_json([reply | {"finish_reason": finish_reason}])
            span.set_attributes(
                {
                    "gen_ai.operation.name": "chat",
                    "gen_ai.provider.name": "scripted",
                    "gen_ai.request.model": MODEL_NAME,
                    "gen_ai.system_instructions": _to_json(
                        [{"type": "text", "content": INSTRUCTIONS_BY_VERSION[self._version]}]
                    ),
                    "gen_ai.tool.definitions": _to_json([{"type": "function", **tool} for tool in TOOL_DEFINITIONS]),
                    "gen_ai.input.messages": prompt,
                    "gen_ai.output.messages": output,
                    "gen_ai.usage.input_tokens": len(prompt) // CHARACTERS_PER_TOKEN,
                    "gen_ai.usage.output_tokens": len(output) // CHARACTERS_PER_TOKEN,
                }
            )
        history.append(reply)
        return action

    def _run_tool(self, step: ToolStep, tools: ToolCaller, call_id: str) -> dict[str, Any]:
        """Make the call in `step`, set `step.result`, and return the tool message."""
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": step.tool,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": _to_json(step.arguments),
        }
        with self._tracer.start_as_current_span(f"execute_tool {step.tool}", attributes=attributes) as span:
            step.result = tools.call(step.tool, **step.arguments)
            span.set_attribute("gen_ai.tool.call.result", _to_json(step.result))
            if step.has_failed:
                span.set_status(trace.StatusCode.ERROR, _to_json(step.result))
        return _build_message("tool", type="tool_call_response", id=call_id, response=step.result)


def _build_message(role: str, **part: Any) -> dict[str, Any]:
    return {"role": role, "parts": [part]}


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
