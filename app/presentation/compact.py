"""Short JSON forms of issues and runs, for a model's limited context."""

import json
from typing import Any, get_args

from tracesieve.schemas.issue import Issue
from tracesieve.schemas.score import Score
from tracesieve.schemas.scored_run import ScoredRun
from tracesieve.schemas.summary import TraceSummary
from tracesieve.scorers.judges.rubric import EvidenceKind
from tracesieve.scorers.judges.transcript import iter_entries, render_transcript

_ISSUE_FIELDS = (
    *("id", "title", "status", "service", "scorers", "tool", "severity"),
    *("run_count", "user_count", "first_version", "previous_version", "is_new", "is_reopened"),
)
_RUN_FIELDS = ("trace_id", "title", "service", "family", "version", "session_id", "flagged", "error")


def compact_issue(issue: Issue) -> dict[str, Any]:
    return {name: getattr(issue, name) for name in _ISSUE_FIELDS}


def compact_summary(summary: TraceSummary | ScoredRun) -> dict[str, Any]:
    """Return the identity of a run, and its scores that failed or could not decide."""
    failures = [_compact_score(score) for score in summary.scores if score.verdict in ("fail", "error")]
    return {name: getattr(summary, name) for name in _RUN_FIELDS} | {"failures": failures}


def compact_run(run: ScoredRun, max_characters: int) -> dict[str, Any]:
    """Return `compact_summary` with a transcript of at most `max_characters`, as a judge would read it."""
    transcript, is_shortened = render_transcript(list(iter_entries(run, get_args(EvidenceKind))), max_characters)
    steps = [json.loads(line) for line in transcript.split("\n")]
    return compact_summary(run) | {"transcript": steps, "is_shortened": is_shortened}


def _compact_score(score: Score) -> dict[str, str]:
    return {"scorer": score.scorer, "verdict": score.verdict, "reason": score.reason}
