"""A manually instrumented agent, including the `tracesieve.*` attributes. The model's replies are scripted.

Start `tracesieve serve`, then run: python examples/plain_opentelemetry.py
"""

import json

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider(resource=Resource.create({"service.name": "shop", "service.version": "1.4.0"}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("shop")
messages = [{"role": "user", "parts": [{"type": "text", "content": "Refund order A-1042 and tell kim@example.org."}]}]


def record_retrieval(query: str) -> None:
    documents = [{"id": "refunds", "content": "A refund above $100 needs approval.", "score": 0.92}]
    attributes = {
        "gen_ai.operation.name": "retrieval",
        "gen_ai.retrieval.query.text": query,
        "gen_ai.retrieval.documents": json.dumps(documents),
    }
    tracer.start_span("retrieval handbook", attributes=attributes).end()


def record_model_call(part: dict) -> None:
    reply = {"role": "assistant", "parts": [part]}
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.input.messages": json.dumps(messages),
        "gen_ai.output.messages": json.dumps([reply]),
        "gen_ai.usage.input_tokens": 120,
        "gen_ai.usage.output_tokens": 15,
    }
    tracer.start_span("chat gpt-4o-mini", attributes=attributes).end()
    messages.append(reply)


def record_refund_call(call_id: str) -> None:
    result = "Sent for approval."
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.result": result,
        "tracesieve.policy.id": "refund_limit",
        "tracesieve.policy.decision": "allow",
    }
    tracer.start_span("execute_tool refund", attributes=attributes).end()
    messages.append({"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]})


root_attributes = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "refunds",
    "session.id": "chat-7",
    "tracesieve.user.permissions": ["orders:read", "refunds:request"],
    "tracesieve.initial_state": json.dumps({"orders": {"A-1042": {"total": 140}}}),
    "tracesieve.prompt.version": "12",
}
with tracer.start_as_current_span("invoke_agent refunds", attributes=root_attributes) as root_span:
    record_retrieval("refund rules")
    record_model_call({"type": "tool_call", "id": "call_1", "name": "refund", "arguments": {"order_id": "A-1042"}})
    record_refund_call("call_1")
    record_model_call({"type": "text", "content": "Your refund is waiting for approval."})
    feedback = {"gen_ai.evaluation.name": "feedback", "gen_ai.evaluation.score.label": "thumbs_up"}
    root_span.add_event("gen_ai.evaluation.result", feedback)

provider.shutdown()
print(f"tracesieve traces show {root_span.get_span_context().trace_id:032x}")
