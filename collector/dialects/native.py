"""The general OpenTelemetry attributes, and `tracesieve.*` attributes for data that no convention covers."""

from tracesieve.collector.dialects.dialect import Dialect

dialect = Dialect(
    rank=0,
    fields={
        "family": ["tracesieve.family"],
        "session_id": ["session.id"],
        "user_id": ["user.id", "enduser.id", "enduser.pseudo.id"],
        "permissions": ["tracesieve.user.permissions", "enduser.scope"],
        "initial_state": ["tracesieve.initial_state"],
        "model_version": ["tracesieve.model.version"],
        "prompt_version": ["tracesieve.prompt.version"],
        "tools_version": ["tracesieve.tools.version"],
        "policy_version": ["tracesieve.policy.version"],
        "policy": ["tracesieve.policy.id"],
        "decision": ["tracesieve.policy.decision"],
        "policy_tool": ["tracesieve.policy.tool"],
        "policy_reason": ["tracesieve.policy.reason"],
        "paused": ["tracesieve.paused"],
        "delegated": ["tracesieve.delegated"],
        "user_message": ["tracesieve.user.message"],
        "failed": ["error.type"],
    },
)
