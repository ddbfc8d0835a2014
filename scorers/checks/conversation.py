"""Checks on how a conversation went: whether the agent tried, and how the user reacted."""

from tracesieve.schemas.run import Run
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.heuristics.language import UNREADABLE_REASON
from tracesieve.scorers.heuristics.non_answers import classify_non_answer, is_refusal_expected, select_relevant_tools
from tracesieve.scorers.heuristics.reactions import Exchange, Reaction, classify_reactions
from tracesieve.scorers.result import Result, failed, format_name_list, not_applicable, passed
from tracesieve.scorers.run_accessors import NO_CONTENT_REASON, has_reply_content
from tracesieve.scorers.turns import get_history_calls, get_instructions, is_run_readable, split_turns

MAX_REPORTED_TOOLS = 10
REACTION_REASONS: dict[Reaction, str] = {
    "correction": "The user corrected the answer.",
    "complaint": "The user complained about the answer.",
    "repeat": "The user had to repeat the request.",
    "unresolved": "The user reported repeatedly that the problem remains.",
}


@scorer(stage="tool_selection", severity="high")
def check_gave_up(run: Run) -> Result:
    """Check that the agent did not say that it found nothing or cannot help, without trying a tool for the job."""
    if not run.tools:
        return not_applicable("The trace does not list the agent's tools.")
    if not has_reply_content(run):
        return not_applicable(NO_CONTENT_REASON)
    if not is_run_readable(run):
        return not_applicable(UNREADABLE_REASON)
    tried_names = {call.name for call in get_history_calls(run)}
    for turn in split_turns(run) if not run.retrievals else ():
        tried_names.update(run.tool_calls[index].name for index in turn.call_indexes)
        if turn.reply is None or turn.is_history or not (kind := classify_non_answer(turn.reply.text)):
            continue
        names = select_relevant_tools(run.tools, turn.request, turn.reply.text, kind)
        # After a lookup, a refusal may rest on what the lookup showed.
        if not names or turn.call_indexes or not tried_names.isdisjoint(names) or (tried_names and kind == "refusal"):
            continue
        if not is_refusal_expected(turn.request, get_instructions(run) if kind == "refusal" else ""):
            reason = f"Gave up without trying {format_name_list(names[:1])}."
            return failed(reason, span_ids=[turn.reply.span_id], details={"tools": names[:MAX_REPORTED_TOOLS]})
    return passed("The agent did not give up without trying.")


@scorer(stage="outcome", severity="high")
def check_user_correction(run: Run) -> Result:
    """Check that the user did not correct, complain or repeat the request, in this run or the session's next one."""
    turns = [turn for turn in split_turns(run) if turn.request]
    if not turns:
        return not_applicable(NO_CONTENT_REASON)
    if not is_run_readable(run):
        return not_applicable(UNREADABLE_REASON)
    reactions = classify_reactions([Exchange(turn.request, turn.reply.text if turn.reply else "") for turn in turns])
    for index, reaction in reactions.items():
        turn = turns[index]
        # In a session, the collector fails the trace that holds an inherited reply. Without one, there is only this.
        if turn.reply and (not turn.is_history or (index == len(turns) - 2 and not run.session_id)):
            reason, span_ids = REACTION_REASONS[reaction], [turn.reply.span_id]
            return failed(reason, calls=turn.call_indexes, span_ids=span_ids, details={"reaction": reaction})
    return passed("The user did not object.")
