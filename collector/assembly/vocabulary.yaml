# Words that assembly recognizes in attribute values. All entries are in lower case.

# Labels of an outside score. "yes" and "true" are omitted, because for a score named "hallucinated" they mean failure.
passing_labels: [pass, passed, good, correct, relevant, success, positive, thumbs_up, up]
failing_labels: [fail, failed, bad, incorrect, not_relevant, irrelevant, failure, negative, thumbs_down, down]

# Values of `tracesieve.policy.decision` that allow an action. Any other value denies it.
allowing_decisions: [allow, allowed, permit, permitted, approve, approved, pass, passed, "true"]

# Exception classes that frameworks raise to pause a run for a person. `Error` or `Exception` may follow the name.
pause_exceptions:
  - approvalrequired  # Pydantic AI
  - calldeferred
  - graphinterrupt  # LangGraph
  - nodeinterrupt
  - interruptexception  # Strands
  - waitingforevent  # LlamaIndex
  - humanfeedbackpending  # CrewAI
  - breakpointexception  # Haystack
  - userinputrequired  # Agent Framework
# Finish reasons of a model call or an agent, and statuses in an agent's output, that mean a pause.
pause_statuses: [interrupt, suspended, paused, input_required, input-required, requires_action, tool_deferred]
# Tools that a framework calls to ask a person for approval or input.
pause_tools: [adk_request_confirmation, adk_request_credential, adk_request_input]
# Parts of the instrumentation scope names of frameworks that execute every requested tool call, unless they pause.
tool_executing_scopes: [pydantic-ai, openai_agents, agent_framework, agents.ai, agno, strands, mastra, gcp.vertex.agent]

# Beginnings of `user` messages that a framework writes in place of compacted history.
compaction_prefixes:
  - here is a summary of the conversation to date
  - summary of the conversation so far
  - this session is being continued from a previous conversation
  - another language model started to solve this problem
  - you are in the middle of a conversation that has been summarized
  - "[compaction]"
# Beginnings of `user` messages that return a tool result to the model, when they follow a reply.
observation_prefixes:
  - "observation:"
  - "observations:"
  - "tool result:"
  - "tool results:"
  - "tool output:"
  - "tool response:"
  - "function result:"
  - "[tool result"
  - "execution result:"
  - "execution logs:"
  - "exitcode:"
# XML elements that frameworks put at the beginning of `user` messages.
context_elements:
  - system-reminder
  - environment_context
  - session_context
  - state_snapshot
  - conversation_summary
  - observation
  - tool_response
  - tool_result
  - function_results
