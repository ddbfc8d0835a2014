# The setting that makes a sender record content. `match` is a part of an instrumentation scope name or, for a service
# whose records make no run, of the service name. The first matching entry that has the key applies.
- match: [claude_code, claude-code]
  input: Set OTEL_LOG_USER_PROMPTS=1.
  output: Set OTEL_LOGS_EXPORTER=otlp, OTEL_LOG_USER_PROMPTS=1 and OTEL_LOG_ASSISTANT_RESPONSES=1.
  arguments: Set OTEL_LOG_TOOL_DETAILS=1.
  run: Set OTEL_LOGS_EXPORTER=otlp, and leave OTEL_METRICS_INCLUDE_SESSION_ID on.
- match: [codex]
  input: Set log_user_prompt = true under [otel] in config.toml, and set its exporter.
  output: Set log_agent_responses = true under [otel] in config.toml, and set its exporter.
  arguments: &codex_logs Set exporter under [otel] in config.toml. trace_exporter alone sends no content.
  run: *codex_logs
- match: [gemini-cli]
  input: &gemini Set telemetry.logPrompts to true in settings.json.
  output: *gemini
  arguments: *gemini
- match: [springframework, micrometer]
  input: &spring >-
    Set spring.ai.chat.observations.log-prompt and log-completion to true, and export the application's logs over OTLP.
  output: *spring
  arguments: Set spring.ai.tools.observations.include-content=true.
- match: [gcp.vertex.agent]
  input: &adk Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only and ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true.
  output: *adk
  arguments: *adk
- match: [pydantic-ai]
  input: &pydantic Pass InstrumentationSettings(include_content=True).
  output: *pydantic
  arguments: *pydantic
- match: [openinference]
  input: &hidden_inputs Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_INPUT_MESSAGES.
  output: Unset OPENINFERENCE_HIDE_OUTPUTS and OPENINFERENCE_HIDE_OUTPUT_MESSAGES.
  arguments: *hidden_inputs
- match: [agent_framework]
  input: &agent_framework Pass enable_sensitive_data=True to configure_otel_providers.
  output: *agent_framework
  arguments: *agent_framework
- match: [semantic_kernel]
  input: &kernel Set SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true, and export logs over OTLP.
  output: *kernel
  arguments: *kernel
- match: [haystack]
  input: &haystack Set HAYSTACK_CONTENT_TRACING_ENABLED=true.
  output: *haystack
  arguments: *haystack
- match: [openlit]
  input: &openlit Pass capture_message_content=True to openlit.init.
  output: *openlit
  arguments: *openlit
- match: [langsmith]
  input: &langsmith Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS.
  output: *langsmith
  arguments: *langsmith
# For any other sender. `spans` is for one that sends only log records.
- input: &default >-
    Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only (TRACELOOP_TRACE_CONTENT=true for OpenLLMetry),
    or name your own attributes under attributes.input and attributes.output in the config.
  output: *default
  arguments: >-
    Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only, or name your own attribute under
    attributes.arguments in the config.
  run: >-
    If it is an agent, instrument its model client, or classify its spans with attributes.spans in the config.
  spans: Export its spans too, by setting OTEL_TRACES_EXPORTER=otlp or adding a span exporter.
