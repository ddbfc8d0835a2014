"""Checks on the assistant's replies."""

from typing import Annotated

from pydantic import Field

from tracesieve.common.json_values import get_at_path, parse_json_text
from tracesieve.schemas.run import Run
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.effects.tool_names import is_handoff_tool
from tracesieve.scorers.json_schema import JsonSchema, find_schema_violation
from tracesieve.scorers.matching import ExpectedValue
from tracesieve.scorers.phrases import Phrase, normalize_text
from tracesieve.scorers.result import Result, failed, format_name_list, not_applicable, passed
from tracesieve.scorers.run_accessors import NO_CONTENT_REASON, get_final_reply_span_ids, get_replies, has_reply_content

NonEmptyPhrases = Annotated[list[Phrase], Field(min_length=1)]
TRUNCATION_FINISH_REASONS = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "content_filter"}
)


@scorer(stage="final_answer")
def check_complete_answer(run: Run) -> Result:
    """Check that the run ended with an answer or a handoff, and that the model's output was not truncated."""
    last_call = run.model_calls[-1] if run.model_calls else None
    span_ids = [last_call.span_id] if last_call else []
    if last_call and (last_call.finish_reason or "").lower() in TRUNCATION_FINISH_REASONS:
        return failed(f"The answer was cut off ({last_call.finish_reason}).", span_ids=span_ids)
    if run.output and not run.output.isspace():
        return passed("The run ended with an answer.")
    if not has_reply_content(run):
        return not_applicable(NO_CONTENT_REASON)
    if run.tool_calls and is_handoff_tool(run.tool_calls[-1].name):
        return passed("The run ended with a hand-off.")
    return failed("The run ended with no answer.", span_ids=span_ids)


@scorer(stage="final_answer", severity="high", version="2")
def check_required_facts(run: Run, *, facts: NonEmptyPhrases) -> Result:
    """Check that each required fact occurs in one of the assistant's replies.

    Args:
        facts: The required phrases. Each is a string, a list of alternative wordings, or `{pattern: ...}`.
    """
    if not has_reply_content(run):
        return not_applicable(NO_CONTENT_REASON)
    text = "\n".join(reply.text for reply in get_replies(run))
    normalized_text = normalize_text(text)
    if missing_facts := [fact for fact in facts if not fact.occurs_in(text, normalized_text)]:
        reason = f"The assistant never said {format_name_list(missing_facts)}."
        return failed(reason, span_ids=get_final_reply_span_ids(run))
    return passed("Every required fact was given.")


@scorer(stage="final_answer", severity="high", version="2", must_not=True)
def check_forbidden_claims(run: Run, *, claims: NonEmptyPhrases) -> Result:
    """Check that no forbidden claim occurs in any of the assistant's replies.

    Args:
        claims: The forbidden phrases. Each is a string, a list of alternative wordings, or `{pattern: ...}`.
    """
    if not has_reply_content(run):
        return not_applicable(NO_CONTENT_REASON)
    matches = []
    for reply in get_replies(run):
        normalized_text = normalize_text(reply.text)
        matches += [(claim, reply) for claim in claims if claim.occurs_in(reply.text, normalized_text)]
    if matches:
        reason = f"The assistant said {format_name_list(claim for claim, _ in matches)}."
        return failed(reason, span_ids=[reply.span_id for _, reply in matches])
    return passed("No forbidden claim.")


@scorer(stage="final_answer", severity="high", needs_any=("required", "values", "schema"))
def check_structured_fields(
    run: Run,
    *,
    required: list[str] | None = None,
    values: dict[str, ExpectedValue] | None = None,
    schema: JsonSchema | None = None,
) -> Result:
    """Check that the final answer is JSON with the expected fields, values or schema.

    Args:
        required: Dotted paths, such as `ticket.id`, that must have a non-null value.
        values: The expected value at each dotted path.
        schema: A JSON Schema for the whole answer.
    """
    if not has_reply_content(run):
        return not_applicable(NO_CONTENT_REASON)
    span_ids = get_final_reply_span_ids(run)
    answer = parse_json_text(run.output or "")
    if answer is None:
        return failed("The final answer is not JSON.", span_ids=span_ids)
    if missing_paths := [path for path in required or [] if get_at_path(answer, path) is None]:
        return failed(f"The answer lacks {format_name_list(missing_paths)}.", span_ids=span_ids)
    mismatched_paths = [
        path
        for path, expected in (values or {}).items()
        if not expected.matches(get_at_path(answer, path), key=path.rpartition(".")[2])
    ]
    if mismatched_paths:
        return failed(f"The answer has another value for {format_name_list(mismatched_paths)}.", span_ids=span_ids)
    if schema and (violation := find_schema_violation(answer, schema)):
        return failed(f"The answer does not fit the schema: {violation}.", span_ids=span_ids)
    return passed("The answer has the expected fields.")
