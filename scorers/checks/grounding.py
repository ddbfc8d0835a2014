"""Checks that what the assistant says and writes is supported by the transcript."""

from tracesieve.schemas.config.scorers import GlobPatterns, ToolsConfig
from tracesieve.schemas.run import Run
from tracesieve.scorers.claims.verification import find_false_claim
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.grounding.search import find_unsupported_in_replies, find_unsupported_in_writes
from tracesieve.scorers.heuristics.language import UNREADABLE_REASON
from tracesieve.scorers.result import MAX_NAME_CHARACTERS, Result, failed, not_applicable, passed
from tracesieve.scorers.run_accessors import NO_CONTENT_REASON, format_tool_names, has_reply_content
from tracesieve.scorers.turns import is_run_readable

MAX_REPORTED_VALUES = 20
_VALUE_NOUNS = {"number": "a number", "id": "an id", "url": "a URL", "date": "a date"}


@scorer(stage="final_answer", severity="high")
def check_false_success(run: Run, tools: ToolsConfig, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that no answer claims an action that failed or was never called.

    Args:
        ignore: Glob patterns for the tools whose failures are skipped.
    """
    if not has_reply_content(run):
        return not_applicable(NO_CONTENT_REASON)
    if not is_run_readable(run):
        return not_applicable(UNREADABLE_REASON)
    false_claim = find_false_claim(run, tools, ignore)
    if false_claim is None:
        return passed("No answer claims an action that did not happen.")
    if false_claim.call_index is None:
        reason = f"The answer claims an action that was never called: '{false_claim.action}'."
        return failed(reason, span_ids=[false_claim.span_id], details={"action": false_claim.action})
    calls = [false_claim.call_index]
    reason = f"The answer claims success, but {format_tool_names(run, calls)} failed."
    return failed(reason, calls=calls, span_ids=[false_claim.span_id], details={"action": false_claim.action})


@scorer(stage="final_answer", severity="high")
def check_unsupported_value(run: Run, tools: ToolsConfig, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that each number, date, id and URL in an answer or a write has a source, or can be derived from one.

    Args:
        ignore: Glob patterns for the tools whose arguments are skipped.
    """
    if not has_reply_content(run) or "input" in run.content_gaps:
        return not_applicable(NO_CONTENT_REASON)
    if not is_run_readable(run):
        return not_applicable(UNREADABLE_REASON)
    answered_calls = run.tool_calls if run.output else run.tool_calls[:-1]
    if any(call.result is None and not call.error for call in answered_calls) or any(
        not document.text for retrieval in run.retrievals for document in retrieval.documents
    ):
        return not_applicable("A tool's result or a document was not recorded, and it may be the source.")
    findings = find_unsupported_in_writes(run, tools, ignore) or find_unsupported_in_replies(run)
    if not findings:
        return passed("Every value has a source.")
    calls = sorted({finding.call_index for finding in findings if finding.call_index is not None})
    texts = list(dict.fromkeys(finding.value.text[:500] for finding in findings))[:MAX_REPORTED_VALUES]
    subject = f"A call to {format_tool_names(run, calls[:1])}" if calls else "The answer"
    noun = _VALUE_NOUNS[findings[0].value.kind]
    return failed(
        f"{subject} has {noun} with no source in the conversation: '{texts[0][:MAX_NAME_CHARACTERS]}'.",
        calls=calls,
        span_ids=[finding.span_id for finding in findings],
        details={"values": texts},
    )
