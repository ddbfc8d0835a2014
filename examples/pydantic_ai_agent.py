"""A Pydantic AI agent that reports to tracesieve. It uses a test model, so it needs no API key.

Start `tracesieve serve`, then run: python examples/pydantic_ai_agent.py
"""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()


def get_order(order_id: str) -> dict:
    """Look up an order."""
    return {"status": "shipped", "contact": "kim@example.org"}


agent = Agent(TestModel(custom_output_text="Your order has shipped."), name="support", tools=[get_order])

with trace.get_tracer("shop").start_as_current_span("POST /chat") as request_span:
    agent.run_sync("Where is my order?")

provider.shutdown()
print(f"tracesieve traces show {request_span.get_span_context().trace_id:032x}")
