"""LangChain run metadata, which several instrumentations copy into an attribute named `metadata`."""

from tracesieve.collector.dialects.dialect import Dialect

dialect = Dialect(
    rank=90,
    fields={
        "agent": ["metadata#lc_agent_name"],
        "session_id": ["metadata#thread_id", "metadata#session_id", "metadata#conversation_id"],
        "user_id": ["metadata#user_id"],
        "tool_call_id": ["metadata#lc_tool_call_id"],
    },
)
