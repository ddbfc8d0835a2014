"""Applies `user_correction` across the traces of a session: a reaction in one trace fails the trace before it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.schemas.summary import TraceSummary
from tracesieve.scorers import ScorerSet
from tracesieve.scorers.checks.conversation import REACTION_REASONS
from tracesieve.scorers.heuristics.reactions import Exchange, Reaction, classify_reactions
from tracesieve.store import Store
from tracesieve.store.queries.session_turns import list_other_turns


def attach_session_reactions(store: Store, scorers: ScorerSet, summaries: Sequence[TraceSummary]) -> None:
    """Fail each run whose answer the user objected to in the next trace of its session.

    Args:
        store: Provides the other traces and receives the scores, whose arrival makes their traces be summarized again.
        scorers: The active scorers. Only a run that passed a check of type `user_correction` can fail it here.
        summaries: The runs whose checks have just run. A failure is also set on these, before they are written.
    """
    check_names = {check.name for check in scorers.checks if check.type == "user_correction"}
    new_turns = list(filter(_is_turn, summaries))
    if not check_names or not new_turns:
        return
    sessions: dict[tuple[str, str | None], list[TraceSummary]] = defaultdict(list)
    for summary in [*new_turns, *filter(_is_turn, list_other_turns(store, new_turns))]:
        sessions[summary.service, summary.session_id].append(summary)
    new_turns_by_id = {summary.trace_id: summary for summary in new_turns}
    scores = [
        (
            turn.trace_id,
            replace(score, verdict="fail", reason=REACTION_REASONS[reaction], details={"reaction": reaction}),
            turn.fingerprint,
        )
        for turns in sessions.values()
        for turn, next_turn, reaction in _find_reactions(turns)
        if turn.trace_id in new_turns_by_id or next_turn.trace_id in new_turns_by_id
        for score in turn.scores
        if score.kind == "check" and score.scorer in check_names and score.verdict == "pass"
    ]
    if scores:
        store.records.add_scores(scores)
    for trace_id, failure, _ in scores:
        if new_turn := new_turns_by_id.get(trace_id):
            key = failure.kind, failure.scorer
            new_turn.scores = [failure if (score.kind, score.scorer) == key else score for score in new_turn.scores]
            new_turn.flagged |= failure.flags_run


def _is_turn(summary: TraceSummary) -> bool:
    return (
        bool(summary.session_id and summary.input)
        and summary.is_agent_run
        and summary.state != "open"
        and not summary.expired
    )


def _find_reactions(summaries: list[TraceSummary]) -> Iterator[tuple[TraceSummary, TraceSummary, Reaction]]:
    """Yield each blamed run, the run that holds the user's reaction, and the kind of reaction."""
    turns: list[TraceSummary] = []
    for summary in sorted(summaries, key=lambda summary: summary.start_ns):
        previous = turns[-1] if turns else None
        if previous is None or previous.input != summary.input:
            turns.append(summary)
        elif not previous.output or previous.family != summary.family:
            turns[-1] = summary  # One turn in several traces: a step of a tool loop, a retry or another agent.
        elif summary.start_ns >= previous.start_ns + previous.duration_seconds * NS_PER_SECOND:
            turns.append(summary)
    exchanges = [Exchange(turn.input or "", turn.output or "") for turn in turns]
    for index, reaction in classify_reactions(exchanges, may_continue=True).items():
        yield turns[index], turns[index + 1], reaction
