"""Stores scores that come from other systems, such as user feedback and business outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import AliasChoices, Field, model_validator

from tracesieve.collector.assembly import build_evaluation_score
from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.score import Score, Severity, Stage, Verdict
from tracesieve.services.container import Services
from tracesieve.services.session_scores import match_session_runs
from tracesieve.services.traces import TRACE_ID_PATTERN
from tracesieve.store.repositories.session_scores import SessionScore

MAX_BATCH_SIZE = 10_000


class ExternalScore(StrictModel):
    trace_id: str | None = Field(None, pattern=TRACE_ID_PATTERN)
    """The trace does not need to have arrived yet."""
    session_id: str | None = Field(None, min_length=1, max_length=1000)
    """In place of `trace_id`: the score applies to each run of this session so far."""
    scorer: str = Field(min_length=1, max_length=200, validation_alias=AliasChoices("scorer", "name"))
    """A later score with the same name replaces this one."""
    verdict: Verdict | None = None
    """If omitted, the verdict is derived from `label`, as for a `gen_ai.evaluation.result` event."""
    value: float | None = Field(None, allow_inf_nan=False)
    label: str | None = Field(None, max_length=200)
    reason: str = Field("", max_length=100_000, validation_alias=AliasChoices("reason", "explanation"))
    stage: Stage = "outcome"
    severity: Severity = "low"
    """A failure with the severity `high` or `critical` flags the run."""

    @model_validator(mode="after")
    def _require_result(self) -> Self:
        if (self.trace_id is None) == (self.session_id is None):
            raise ValueError("give either a trace_id or a session_id")
        if self.verdict is None and self.value is None and self.label is None:
            raise ValueError("give a verdict, a value or a label")
        return self


class ExternalScoreBatch(StrictModel):
    scores: list[ExternalScore] = Field(max_length=MAX_BATCH_SIZE)


@dataclass(slots=True)
class StoredScores:
    """The scores of a batch as they were stored, in the order of the request."""

    scores: list[Score]


def add_external_scores(services: Services, submissions: Sequence[ExternalScore]) -> StoredScores:
    """Redact `submissions` and attach them to their traces in one commit. A later one replaces an earlier one."""
    store, redactor = services.store, services.redactor
    texts = {text for item in submissions for text in (item.scorer, item.label or "", item.reason)}
    redacted_texts = {text: redactor.redact(text) for text in texts}
    scores = [_build_score(submission, redacted_texts) for submission in submissions]
    posted_ns = store.database.get_time_ns()
    session_scores = {}
    for submission, score in zip(submissions, scores, strict=True):
        if submission.session_id:
            session_id = str(redactor.redact_value(submission.session_id, "session.id"))
            session_scores[session_id, score.scorer] = SessionScore(session_id, score, posted_ns)
    store.session_scores.save_scores(session_scores.values())
    pairs = match_session_runs(store, list(session_scores.values()))
    pairs += [(item.trace_id.lower(), score) for item, score in zip(submissions, scores, strict=True) if item.trace_id]
    store.records.add_scores({(trace_id, score.scorer): (trace_id, score, None) for trace_id, score in pairs}.values())
    return StoredScores(scores)


def _build_score(submission: ExternalScore, redacted_texts: dict[str, str]) -> Score:
    name, reason = redacted_texts[submission.scorer], redacted_texts[submission.reason]
    label = submission.label and redacted_texts[submission.label]
    score = build_evaluation_score(name, submission.value, label, reason, None)
    verdict = submission.verdict or score.verdict
    return replace(score, verdict=verdict, stage=submission.stage, severity=submission.severity)
