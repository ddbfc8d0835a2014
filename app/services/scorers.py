"""Describes the configured scorers, and explains why each did or did not run on a trace."""

from dataclasses import dataclass
from typing import Any

from tracesieve.schemas.score import Score, ScorerKind, Severity, Stage, Verdict
from tracesieve.schemas.summary import StoredRun, TraceSummary
from tracesieve.scorers.scorer_set import ScorerExplanation
from tracesieve.services.container import Services
from tracesieve.services.unknown_tools import UnknownTool, find_unknown_tools

_TOP_LEVEL_SPEC_KEYS = {"type", "name", "stage", "severity"}


@dataclass
class ScorerInfo:
    """`options` holds the scorer's remaining config keys, including its filter, after redaction."""

    name: str
    type: str
    kind: ScorerKind
    stage: Stage
    severity: Severity
    version: str
    description: str
    options: dict[str, Any]


@dataclass
class ScorerList:
    """`writes` holds the glob patterns of `tools.writes`, and `unknown_tools` the rules that match no known tool."""

    scorers: list[ScorerInfo]
    writes: list[str]
    judge_cost_today: float
    judge_calls_today: int
    unknown_tools: list[UnknownTool]


@dataclass
class ScorerStatus:
    """Whether a scorer ran on a trace. `why` gives the reason."""

    scorer: str
    kind: ScorerKind
    version: str
    ran: bool
    why: str
    verdict: Verdict | None


def list_scorers(services: Services) -> ScorerList:
    scorers = [
        ScorerInfo(
            name=scorer.name,
            type=scorer.type,
            kind=scorer.kind,
            stage=scorer.stage,
            severity=scorer.severity,
            version=scorer.version,
            description=scorer.description,
            options=services.redactor.redact_value(
                scorer.spec.model_dump(exclude_unset=True, exclude=_TOP_LEVEL_SPEC_KEYS)
            ),
        )
        for scorer in services.scorers
    ]
    spend = services.store.judge_spend.get_spend_today()
    unknown_tools = find_unknown_tools(services.store, services.config, services.scorers)
    return ScorerList(scorers, services.config.tools.writes, spend.cost, spend.calls, unknown_tools)


def list_scorer_statuses(services: Services, stored_run: StoredRun) -> list[ScorerStatus]:
    """Explain why each scorer did or did not run on a trace, including scorers that are no longer configured."""
    summary = stored_run.summary
    is_sampled = bool(summary and summary.sampling.judge)
    unmatched_scores: dict[tuple[ScorerKind, str], Score] = {
        (score.kind, score.scorer): score for score in stored_run.scores if score.kind != "outside"
    }
    statuses = []
    for selection in services.scorers.explain_selection(stored_run.run, sampled_for_judging=is_sampled):
        score = unmatched_scores.pop((selection.kind, selection.scorer), None)
        reason = _explain_status(selection, score, summary)
        if score:
            statuses.append(_build_status_from_score(score, reason))
        else:
            statuses.append(ScorerStatus(selection.scorer, selection.kind, selection.version, False, reason, None))
    reason = "It ran under an earlier config, and is no longer in force."
    return statuses + [_build_status_from_score(score, reason) for score in unmatched_scores.values()]


def _build_status_from_score(score: Score, reason: str) -> ScorerStatus:
    return ScorerStatus(score.scorer, score.kind, score.version, True, reason, score.verdict)


def _explain_status(selection: ScorerExplanation, score: Score | None, summary: TraceSummary | None) -> str:
    if score and score.version == selection.version and selection.will_run:
        return selection.reason
    if score:
        return "It ran under an earlier config. Backfill to apply the present one."
    if summary is None or summary.state == "open":
        return "The trace has not settled yet."
    if not summary.is_agent_run:
        return "The trace holds no model call, tool call or retrieval."
    if not selection.will_run:
        return selection.reason
    if selection.kind == "judge" and summary.awaits_judge:
        return "The run was sampled, and waits for the judge or for the next day's budget."
    return "The trace was scored before this scorer was added. Backfill to run it."
