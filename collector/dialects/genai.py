"""The OpenTelemetry GenAI conventions, including older attribute names. `genai_events` reads event content."""

from tracesieve.collector.dialects.dialect import Dialect

DETAILS_EVENT_NAME = "gen_ai.client.inference.operation.details"

dialect = Dialect(
    rank=20,
    kinds={
        "gen_ai.operation.name": {
            "chat": "model",
            "generate_content": "model",
            "text_completion": "model",
            "chat.completions": "model",
            "realtime_inference": "model",
            "user_speech": "other",
            "execute_tool": "tool",
            "invoke_agent": "agent",
            "retrieval": "retrieval",
            "vector_db_retrieve": "retrieval",
            "create_agent": "other",
            "embeddings": "other",
            "*": "step",
        }
    },
    fields={
        "agent": ["gen_ai.agent.name"],
        "agent_version": ["gen_ai.agent.version"],
        "workflow": ["gen_ai.workflow.name"],
        "session_id": ["gen_ai.conversation.id", "gen_ai.realtime_session.id"],
        "prompt_version": ["gen_ai.prompt.version"],
        "input": ["gen_ai.prompt"],
        "output": ["gen_ai.completion"],
        "model": ["gen_ai.request.model"],
        "response_model": ["gen_ai.response.model"],
        "provider": ["gen_ai.provider.name", "gen_ai.system"],
        "response_id": ["gen_ai.response.id"],
        "response_cached": ["gen_ai.response.cached"],
        "finish_reason": ["gen_ai.response.finish_reasons"],
        "system": ["gen_ai.system_instructions"],
        "input_messages": ["gen_ai.input.messages"],
        "output_messages": ["gen_ai.output.messages"],
        "tools": ["gen_ai.tool.definitions", "gen_ai.agent.tools"],
        "input_tokens": ["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"],
        "output_tokens": ["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"],
        "total_tokens": ["gen_ai.usage.total_tokens"],
        "cache_read_tokens": [
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "gen_ai.usage.input_tokens.cached",
        ],
        "cache_write_tokens": [
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_write_input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
        ],
        "reasoning_tokens": ["gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"],
        "audio_input_tokens": ["gen_ai.usage.audio.input_tokens"],
        "audio_cache_read_tokens": ["gen_ai.usage.audio.cache_read.input_tokens"],
        "audio_output_tokens": ["gen_ai.usage.audio.output_tokens"],
        "cost": ["gen_ai.usage.cost"],
        "tool_name": ["gen_ai.tool.name"],
        "tool_call_id": ["gen_ai.tool.call.id"],
        "arguments": ["gen_ai.tool.call.arguments"],
        "result": ["gen_ai.tool.call.result"],
        "tool_description": ["gen_ai.tool.description"],
        "tool_parameters": ["gen_ai.tool.json_schema"],
        "query": ["gen_ai.retrieval.query.text"],
        "documents": ["gen_ai.retrieval.documents"],
    },
)
