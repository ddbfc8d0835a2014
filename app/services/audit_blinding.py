"""Hides judges' verdicts on audited runs until a reviewer has decided, so that they cannot bias the audit."""

from collections.abc import Sequence
from dataclasses import replace

from tracesieve.monitor.review.decisions import list_items_for_trace
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.review import ReviewItem
from tracesieve.schemas.score import Score, has_flagging_score
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.services.container import Services
from tracesieve.services.review import list_items, list_stored_items
from tracesieve.services.traces import get_summaries


def remove_judge_scores(scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if score.kind != "judge"]


def is_under_audit(services: Services, trace_id: str, current_item: ReviewItem | None) -> bool:
    """Return whether the trace has an open audit, or is being viewed through its audit item.

    Args:
        services: The server's components.
        trace_id: The trace being viewed.
        current_item: The review item through which the trace was opened, if any. An audit item stays blind for each
            reviewer, even after another reviewer has decided it.
    """
    current_item_id = current_item.id if current_item else None
    audits = [item for item in list_items_for_trace(services.store, trace_id) if item.reason == "audit"]
    return any(audit.status == "open" or audit.id == current_item_id for audit in audits)


def blind_summaries(services: Services, summaries: Sequence[TraceSummary]) -> list[TraceSummary]:
    """Return the summaries, with judges' scores and predictions removed from those that have an open audit."""
    has_predictions = any(summary.failure_probability is not None for summary in summaries)
    if not has_predictions and not any(score.kind == "judge" for summary in summaries for score in summary.scores):
        return list(summaries)
    audited_ids = _collect_audited_ids(list_stored_items(services))
    return [_blind_summary(summary) if summary.trace_id in audited_ids else summary for summary in summaries]


def exclude_blinded_summaries(services: Services, summaries: Sequence[TraceSummary]) -> list[TraceSummary]:
    """Drop the summaries that `blind_summaries` would change. Use it where being listed reveals the verdict."""
    return [summary for summary in blind_summaries(services, summaries) if summary in summaries]


def list_alert_examples(services: Services, alert: Alert) -> list[TraceSummary]:
    """Return the summaries of the alert's example runs, without revealing a judge's verdict on an audited run."""
    summaries_by_id = get_summaries(services, alert.examples)
    examples = [summaries_by_id[trace_id] for trace_id in alert.examples if trace_id in summaries_by_id]
    if alert.scorer in services.judge_names:
        return exclude_blinded_summaries(services, examples)
    return blind_summaries(services, examples)


def blind_trace_page(services: Services, query: TraceQuery, summaries: Sequence[TraceSummary]) -> list[TraceSummary]:
    """Blind the results of `query`, and drop each audited run that a judge's verdict could have made match it."""
    judges = services.scorers.judges
    filters_by_verdict = bool(query.verdict) and (query.scorer is None or query.scorer in services.judge_names)
    filters_by_flag = query.flagged is not None and any(judge.severity != "low" for judge in judges)
    if not judges or not (filters_by_verdict or filters_by_flag or query.stage or query.issue):
        return blind_summaries(services, summaries)
    audited_ids = _collect_audited_ids(list_stored_items(services))
    visible = [_blind_summary(summary) if summary.trace_id in audited_ids else summary for summary in summaries]
    return [
        summary
        for summary in visible
        if summary.trace_id not in audited_ids or _matches_without_judges(summary, query, filters_by_flag)
    ]


def _matches_without_judges(summary: TraceSummary, query: TraceQuery, filters_by_flag: bool) -> bool:
    verdicts = {score.verdict for score in summary.scores if query.scorer in (None, score.scorer)}
    failed_stages = {score.stage for score in summary.scores if score.verdict == "fail"}
    return (
        (query.verdict is None or query.verdict in verdicts)
        and (query.stage is None or query.stage in failed_stages)
        and (query.issue is None or any(finding.issue == query.issue for finding in summary.findings))
        and (not filters_by_flag or summary.flagged)
    )


def list_blinded_items(services: Services, reviewer: str = "") -> list[ReviewItem]:
    """Return all review items, without what would bias an audit. An item that loses all of its runs is omitted.

    A run with an open audit is removed from the items that report a judge's verdict. The decisions on an audited run
    are removed until `reviewer` has made one.
    """
    items = list_items(services, status=None)
    open_audit_ids = _collect_audited_ids(items)
    audits = [item for item in items if item.reason == "audit"]
    decided_ids = {record.trace_id for audit in audits for record in audit.rulings if record.reviewer == reviewer}
    undecided_ids = {trace_id for audit in audits for trace_id in audit.trace_ids} - decided_ids
    judge_names = services.judge_names
    for item in items:
        item.rulings = [record for record in item.rulings if record.trace_id not in undecided_ids]
        if item.scorer in judge_names:
            # A decided item needs no reviewer, so it would only reveal the verdict.
            hidden_ids = undecided_ids if item.status == "decided" else open_audit_ids
            item.trace_ids = [trace_id for trace_id in item.trace_ids if trace_id not in hidden_ids]
    return [item for item in items if item.trace_ids]


def _collect_audited_ids(items: Sequence[ReviewItem]) -> set[str]:
    open_audits = [item for item in items if item.reason == "audit" and item.status == "open"]
    return {trace_id for audit in open_audits for trace_id in audit.trace_ids}


def _blind_summary(summary: TraceSummary) -> TraceSummary:
    scores = remove_judge_scores(summary.scores)
    findings = [finding for finding in summary.findings if finding.source != "judge"]
    summary = replace(summary, failure_probability=None, failure_evidence=[])
    return replace(summary, scores=scores, findings=findings, flagged=has_flagging_score(scores))
