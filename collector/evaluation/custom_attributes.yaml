# These namespaces hold the transcript, usage and identity, which a run already has as fields.
excluded_prefixes: [gen_ai., llm., ai., input., output., tool., openinference., traceloop., langfuse., langsmith., mlflow.,
  logfire., telemetry., otel., code., thread., service.name, service.version, session., user.id, enduser.id, error.,
  exception., retrieval., embedding., tracesieve.]
# Frameworks put the application's metadata under these.
included_prefixes: [ai.telemetry.metadata., traceloop.association.properties., langfuse.trace.metadata.,
  langsmith.metadata., gen_ai.provider.name]
