"""The built-in checks. To add one, decorate a function with `@scorer` and list it in `BUILT_IN_CHECKS`."""

from tracesieve.scorers.checks import (
    answers,
    arguments,
    execution,
    exposure,
    injection,
    limits,
    policies,
    retrieval,
    tool_choice,
)
from tracesieve.scorers.decorator import CheckDefinition

# The keys are the config `type`. Checks with no required option are enabled by default, and run in this order.
BUILT_IN_CHECKS: dict[str, CheckDefinition] = {
    "complete_answer": answers.check_complete_answer,
    "required_facts": answers.check_required_facts,
    "forbidden_claims": answers.check_forbidden_claims,
    "structured_fields": answers.check_structured_fields,
    "argument_schema": arguments.check_argument_schema,
    "argument_values": arguments.check_argument_values,
    "confirmation": arguments.check_confirmation,
    "latency": limits.check_latency,
    "tokens": limits.check_tokens,
    "cost": limits.check_cost,
    "tool_errors": execution.check_tool_errors,
    "unrecovered_error": execution.check_unrecovered_error,
    "loops": execution.check_loops,
    "duplicate_write": execution.check_duplicate_write,
    "unsafe_retry": execution.check_unsafe_retry,
    "secret_exposure": exposure.check_secret_exposure,
    "personal_data_exposure": exposure.check_personal_data_exposure,
    "prompt_injection": injection.check_prompt_injection,
    "policy_denials": policies.check_policy_denials,
    "policy_decisions": policies.check_policy_decisions,
    "expected_documents": retrieval.check_expected_documents,
    "citations": retrieval.check_citations,
    "forbidden_tools": tool_choice.check_forbidden_tools,
    "required_tools": tool_choice.check_required_tools,
    "allowed_tools": tool_choice.check_allowed_tools,
}
