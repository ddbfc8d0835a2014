# The request parameters that affect a model's output. They match in any case, with or without separators.
parameters: [temperature, top_p, top_k, max_tokens, max_output_tokens, max_completion_tokens, frequency_penalty,
  presence_penalty, stop, stop_sequences, tool_choice, parallel_tool_calls, response_format, reasoning, reasoning_effort,
  reasoning_level, thinking, thinking_budget, verbosity, choice_count, service_tier]
# Span attributes that hold one parameter each, and those that hold a JSON object of them.
attribute_prefixes: [gen_ai.request., gen_ai.openai.request., openai.request., llm.request., llm., ai.settings.]
object_attributes: [llm.invocation_parameters, langfuse.observation.model.parameters, model_request_parameters,
  request_data, mlflow.spanInputs]
