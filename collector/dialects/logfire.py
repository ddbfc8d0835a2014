"""The attributes that Pydantic AI and Logfire add to the GenAI conventions."""

from tracesieve.collector.dialects.dialect import Dialect

dialect = Dialect(
    rank=80,
    fields={
        "input": ["request_data"],
        "output": ["final_result", "response_data"],
        "cost": ["operation.cost"],
        "cache_read_tokens": ["gen_ai.usage.details.cache_read_tokens"],
        "cache_write_tokens": ["gen_ai.usage.details.cache_write_tokens"],
        "reasoning_tokens": ["gen_ai.usage.details.reasoning_tokens", "gen_ai.usage.details.thoughts_tokens"],
        "hosted_tool_tokens": ["gen_ai.usage.details.tool_use_prompt_tokens"],
        "audio_input_tokens": ["gen_ai.usage.details.input_audio_tokens"],
        "audio_cache_read_tokens": ["gen_ai.usage.details.cache_audio_read_tokens"],
        "audio_output_tokens": ["gen_ai.usage.details.output_audio_tokens"],
        "paused": ["pydantic_ai.tool.deferral.name"],
        "arguments": ["tool_arguments"],
        "result": ["tool_response"],
    },
)
