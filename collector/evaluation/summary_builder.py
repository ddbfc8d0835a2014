"""Reduces a run to the fields that trace lists, search and monitors need."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse

import msgspec

from tracesieve.collector.evaluation.custom_attributes import select_custom_attributes
from tracesieve.common.json_encoding import encode_json_text
from tracesieve.learning.titles import MAX_PREVIEW_LENGTH, find_opening_request, truncate_preview
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score, has_flagging_score
from tracesieve.schemas.summary import TraceState, TraceSummary
from tracesieve.store.records import TraceRecords


def build_summary(run: Run, records: TraceRecords, state: TraceState, scores: Sequence[Score]) -> TraceSummary:
    """Build a trace's summary, without its sampling decision.

    Args:
        run: The run that was assembled from `records`.
        records: The stored records of the trace.
        state: Whether the trace is open, complete or incomplete.
        scores: All current scores of the run.
    """
    return TraceSummary(
        trace_id=records.trace.trace_id,
        start_ns=run.start_ns,
        duration_seconds=run.duration_seconds,
        state=state,
        is_agent_run=run.is_agent_run,
        name=run.name[:MAX_PREVIEW_LENGTH],
        service=run.service,
        version=run.version,
        versions=run.versions,
        family=run.family,
        session_id=run.session_id,
        user_id=run.user_id,
        title=truncate_preview(find_opening_request(run)),
        input=truncate_preview(run.input),
        output=truncate_preview(run.output),
        error=run.error is not None,
        span_count=len(records.trace.spans),
        llm_calls=len(run.model_calls),
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        cost=run.cost,
        tools=list(dict.fromkeys(call.name for call in run.tool_calls)),
        failed_tools=list(dict.fromkeys(call.name for call in run.tool_calls if call.error)),
        response_ids=[call.response_id for call in run.model_calls if call.response_id],
        scores=[_strip_judge_transcript(score) for score in scores],
        attributes=select_custom_attributes(run.attributes),
        flagged=has_flagging_score(scores),
        reviewed=bool(records.decisions),
        content_gaps=run.content_gaps,
        fingerprint=records.fingerprint,
        first_received_ns=records.first_received_ns,
        last_received_ns=records.last_received_ns,
    )


def extract_search_words(run: Run) -> str:
    """Return the run's distinct lower-case words, except those of system prompts, which would match every run."""
    texts = [run.name, run.input or "", run.output or "", run.user_id or "", run.session_id or "", run.error or ""]
    texts += [message.text for message in run.messages if message.role in ("user", "assistant")]
    for call in run.tool_calls:
        texts += (call.name, encode_json_text(call.arguments), _decode_unicode_escapes(call.result or ""))
        texts.append(call.error_message)
    texts += [document.text for retrieval in run.retrievals for document in retrieval.documents]
    # Process bytes, because one non-ASCII character would put the whole string on CPython's slow path.
    words = b" ".join([text.encode(errors="replace") for text in dict.fromkeys(texts)]).lower().split()
    distinct_words = dict.fromkeys(words)
    non_ascii_words = list(filterfalse(bytes.isascii, distinct_words))
    for word in non_ascii_words:
        del distinct_words[word]
    return f"{b' '.join(distinct_words).decode()} {b' '.join(non_ascii_words).decode().lower()}".strip()


def _decode_unicode_escapes(text: str) -> str:
    """Re-encode a JSON text without escapes. Many serializers escape all non-ASCII characters, which defeats search."""
    if "\\u" not in text:
        return text
    try:
        return encode_json_text(msgspec.json.decode(text))
    except (msgspec.DecodeError, RecursionError):
        return text


def _strip_judge_transcript(score: Score) -> Score:
    """Omit the judge's prompt and reply, which remain in the trace's records."""
    return replace(score, judgement=replace(score.judgement, prompt="", reply="")) if score.judgement else score
