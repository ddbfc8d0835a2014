"""MLflow Tracing, which encodes every value as JSON, including strings."""

from tracesieve.collector.dialects.dialect import Dialect

_USAGE_PREFIX = "mlflow.chat.tokenUsage#"

dialect = Dialect(
    kinds={
        "mlflow.spanType": {
            "chat_model": "model",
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
        "session_id": ["mlflow.trace.session"],
        "user_id": ["mlflow.trace.user"],
        "input": ["mlflow.spanInputs"],
        "output": ["mlflow.spanOutputs"],
        "model": ["mlflow.llm.model"],
        "provider": ["mlflow.llm.provider"],
        "tools": ["mlflow.chat.tools"],
        "input_tokens": [_USAGE_PREFIX + "input_tokens"],
        "output_tokens": [_USAGE_PREFIX + "output_tokens"],
        "cache_read_tokens": [_USAGE_PREFIX + "cache_read_input_tokens"],
        "cache_write_tokens": [_USAGE_PREFIX + "cache_creation_input_tokens"],
        "cost": ["mlflow.llm.cost#total_cost"],
        "tool_call_id": ["tool_call_id"],
    },
)
