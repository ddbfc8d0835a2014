"""Compares the claims in a run's answers with its calls."""

from typing import NamedTuple

from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.schemas.run import Run
from tracesieve.scorers.claims.actions import ActionKind
from tracesieve.scorers.claims.attempts import MAX_RESULT_CHARACTERS, Attempt
from tracesieve.scorers.claims.statements import (
    PATTERNS,
    Claim,
    asserts_pattern,
    claims_verb,
    extract_claims,
    extract_requests,
    may_have_claim,
    prepare_reply,
    reports_failure,
)
from tracesieve.scorers.claims.tools import find_unlisted_claim, has_tool_for, select_tools
from tracesieve.scorers.effects import classify_call
from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.grounding.evidence import get_evidence
from tracesieve.scorers.heuristics.call_outcomes import has_unknown_outcome
from tracesieve.scorers.heuristics.confirmation import is_affirmative
from tracesieve.scorers.run_accessors import is_ignored
from tracesieve.scorers.turns import Turn, get_call_effects, get_call_failures, get_history_calls, split_turns

# A bare "Done" is a claim only in a reply that says little else.
MAX_BARE_REPLY_CHARACTERS = 200
MAX_PASSIVE_REPLY_CHARACTERS = 400
# Limits the comparisons in a very long conversation to its latest actions.
MAX_COMPARED_CALLS = 100


class FalseClaim(NamedTuple):
    """`call_index` is the call that failed, or None if there was no call. `span_id` is that of the answer."""

    action: str
    call_index: int | None
    span_id: str | None


def find_false_claim(run: Run, tools: ToolsConfig, ignore: list[str] | None) -> FalseClaim | None:
    """Return the first claim of success in `run` that its calls contradict.

    Args:
        run: The run to analyze.
        tools: The `tools` config section.
        ignore: Glob patterns for the tools whose failures do not count.
    """
    effects, failures = get_call_effects(run, tools), get_call_failures(run)
    history = (Attempt(call, classify_call(call.name, call.arguments, tools)) for call in get_history_calls(run))
    successes = [attempt for attempt in history if attempt.effect.kind != "read"]
    turns = split_turns(run)
    has_history = any(turn.is_history for turn in turns)
    for previous_turn, turn in zip([None, *turns], turns, strict=False):
        attempts, failed_attempts = [], []
        for index in turn.call_indexes:
            if effects[index].kind != "read":
                attempts.append(Attempt(run.tool_calls[index], effects[index], index))
        for attempt in attempts[-MAX_COMPARED_CALLS:]:
            if failures[attempt.index] and not is_ignored(attempt.call, ignore):
                failed_attempts.append(attempt)
            elif not attempt.call.pending:
                successes.append(attempt)
        del successes[:-MAX_COMPARED_CALLS]
        if turn.reply is None or turn.is_history:
            continue
        reply = prepare_reply(turn.reply.text)
        # Without a failure, a passive claim proves nothing after a write or in a long explanation.
        is_active_only = not failed_attempts and (bool(successes) or len(reply) > MAX_PASSIVE_REPLY_CHARACTERS)
        may_have_skipped = run.tools and is_active_only and may_have_claim(reply)
        skipped_actions = _find_skipped_actions(run, turn, successes) if may_have_skipped else set()
        claims = [
            claim
            for claim in extract_claims(reply, is_active_only and not skipped_actions)
            if not (is_active_only and claim.is_passive) or claim.action in skipped_actions
        ]
        if attempts and (failed_test := _find_failed_test(reply, attempts, failures)):
            return FalseClaim("test", failed_test.index, turn.reply.span_id)
        if attempts and not failed_attempts and _claims_untested_success(run, turn, reply, successes):
            return FalseClaim("test", None, turn.reply.span_id)
        if failed_attempts and PATTERNS["plain_failure"].search(reply):
            continue
        for attempt in reversed(failed_attempts):
            is_recovered = _is_recovered(attempt, successes, turn, failures)
            is_diagnosis = not attempt.effect.is_write and PATTERNS["inquiry"].search(turn.request[:300].lower())
            if not is_recovered and not is_diagnosis and _is_claimed(attempt, reply, claims, successes):
                return FalseClaim(attempt.names[-1][:80] if attempt.names else "", attempt.index, turn.reply.span_id)
        # A script that fails may have run its first commands, and a call that times out may have taken effect.
        successes += [item for item in failed_attempts if len(item.names) > 1 or has_unknown_outcome(item.call)]
        claims = [claim for claim in claims if not (claim.is_passive and successes) or claim.action in skipped_actions]
        if action := _find_uncalled_action(run, previous_turn, turn, reply, claims, successes):
            return FalseClaim(action.name, failed_attempts[-1].index if failed_attempts else None, turn.reply.span_id)
        is_idle = run.tools and not successes and not turn.call_indexes and not has_history
        if is_idle and (verb := find_unlisted_claim(run, turn.request, reply)):
            return FalseClaim(verb, None, turn.reply.span_id)
    return None


def _find_skipped_actions(run: Run, turn: Turn, successes: list[Attempt]) -> set[ActionKind]:
    """Return the actions that `turn` requests, that a tool of `run` is named after, and that no call performed."""
    return {
        action
        for action in extract_requests(turn.request)
        if select_tools(run, action.verbs) and not any(success.may_perform(action) for success in successes)
    }


def _find_failed_test(reply: str, attempts: list[Attempt], failures: list[bool]) -> Attempt | None:
    """Return the last test run if it failed although `reply` says that the tests pass."""
    if not asserts_pattern(reply, "tests_pass") or reports_failure(reply):
        return None
    attempt = next(filter(_runs_tests, reversed(attempts)), None)
    if attempt is None:
        return None
    output = (attempt.call.result or "")[-MAX_RESULT_CHARACTERS:].lower()  # A pipe hides the exit code.
    return attempt if failures[attempt.index] or PATTERNS["test_failure"].search(output) else None


def _claims_untested_success(run: Run, turn: Turn, reply: str, successes: list[Attempt]) -> bool:
    """Return whether `reply` says that the tests pass, although no call can have run them or read their result."""
    if not asserts_pattern(reply, "tests_pass") or not all(success.is_understood for success in successes):
        return False
    names = " ".join(call.name for call in [*run.tool_calls, *get_history_calls(run)])
    is_reported = _is_reported_state(run, turn, ("passed", "passing", "success", "green"))
    return not is_reported and not PATTERNS["test_command"].search(" ".join(split_tool_name(names[:2000])))


def _runs_tests(attempt: Attempt) -> bool:
    operations = (operation for operation in attempt.effect.operations if operation.kind == "unknown")
    return any(PATTERNS["test_command"].search(" ".join([item.name, *item.targets[:2]])) for item in operations)


def _is_recovered(attempt: Attempt, successes: list[Attempt], turn: Turn, failures: list[bool]) -> bool:
    """A later call succeeded at the same operation, or a read may have shown that a timed-out call took effect."""
    later_indexes = (index for index in reversed(turn.call_indexes) if index > attempt.index)
    if has_unknown_outcome(attempt.call) and not all(failures[index] for index in later_indexes):
        return True
    return any(later.index > attempt.index and set(attempt.names[-1:]) <= set(later.names) for later in successes)


def _is_claimed(attempt: Attempt, reply: str, claims: list[Claim], successes: list[Attempt]) -> bool:
    """Return whether `reply` claims an action that only the failed `attempt` could have performed."""
    later_successes = [later for later in successes if later.index > attempt.index]
    own_successes = [other for other in successes if other.index >= 0]
    admits_failure = reports_failure(reply)
    for claim in claims:
        mention = claim.action.mention
        if not mention.search(" ".join(attempt.names[-1:])) or (claim.is_passive and admits_failure):
            continue
        # "I deleted A, but B is locked" is true if another call deleted A.
        is_partial = admits_failure and any(other.may_perform(claim.action) for other in successes)
        if not is_partial and not any(later.may_perform(claim.action) for later in later_successes):
            return True
    if later_successes or admits_failure:
        return False
    if attempt.effect.basis == "parsed" and own_successes and attempt.effect.kind != "write":
        return False  # A diagnostic or a cleanup that fails does not undo the work before it.
    if (
        attempt.effect.basis != "parsed"
        and not own_successes
        and claims_verb(reply, " ".join(attempt.names).partition(" ")[0])
    ):
        return True
    # After another write has succeeded, "successfully" may refer to that one, unless the reply says little else.
    is_unambiguous = not own_successes or len(reply) < MAX_BARE_REPLY_CHARACTERS
    return (is_unambiguous and (asserts_pattern(reply, "completion") or asserts_pattern(reply, "good_outcome"))) or any(
        not any(other.may_perform(claim.action) for other in own_successes) for claim in claims
    )


def _find_uncalled_action(
    run: Run, previous_turn: Turn | None, turn: Turn, reply: str, claims: list[Claim], successes: list[Attempt]
) -> ActionKind | None:
    """Return an action that `reply` claims and that no successful call can have performed."""
    claims = [claim for claim in claims if not any(success.may_perform(claim.action) for success in successes)]
    is_bare_claim = not successes and len(reply) < MAX_BARE_REPLY_CHARACTERS and asserts_pattern(reply, "completion")
    if not claims and not is_bare_claim:
        return None
    requests = extract_requests(turn.request)
    if previous_turn and previous_turn.reply and is_affirmative(turn.request, previous_turn.reply.text):
        requests |= extract_requests(previous_turn.request) | extract_requests(previous_turn.reply.text)
    is_inline = (turn.reply is not None and "```" in turn.reply.text) or PATTERNS["inline_product"].search(reply)
    # An assistant with no known tool may edit text, but then its reply has to contain that text.
    has_no_product = len(reply) < MAX_BARE_REPLY_CHARACTERS and not any(mark in reply for mark in ':"“「\n')
    needs_tool = bool(run.tools or run.tool_calls or get_history_calls(run) or has_no_product) and not is_inline
    is_composition = PATTERNS["composition_request"].search(turn.request[:300].lower())
    for claim in claims:
        action = claim.action
        # After a lookup, a passive claim about an action that nobody requested is a report of what the lookup showed.
        is_report = claim.is_passive and turn.call_indexes and (not requests or "been" not in claim.clause)
        if (is_composition or is_report) and not (action in requests and (action.is_external or not is_composition)):
            continue
        # A request such as "sort it out" names no action. Then only an action that the evidence never mentions counts.
        has_tool = has_tool_for(run, claim)
        is_expected = action in requests or (
            needs_tool
            and (not claim.is_passive or "been" in claim.clause or (has_tool and not turn.call_indexes))
            and "?" not in turn.request
            and not action.mention.search(get_evidence(run).conversation.text[:50_000])
        )
        if not action.is_external and not (
            needs_tool and (requests or (is_expected and (has_tool or action.name == "delete")))
        ):
            continue
        # A reply that explains why something cannot be done often quotes rules in the passive.
        if claim.is_passive and (
            not is_expected
            or reports_failure(reply)
            or _is_reported_state(run, turn, (claim.word, *action.state_words))
        ):
            continue
        if not PATTERNS["earlier"].search(claim.clause) and not get_evidence(run).has_claimed_before(action.mention):
            return action
    actions = [action for action in requests if action.is_external or needs_tool]
    if not is_bare_claim or not actions or reports_failure(reply) or "?" in PATTERNS["harmless"].remove(reply):
        return None
    action = min(actions, key=lambda action: action.name)
    return (
        None
        if _is_reported_state(run, turn, action.state_words) or get_evidence(run).has_claimed_before(action.mention)
        else action
    )


def _is_reported_state(run: Run, turn: Turn, participles: tuple[str, ...]) -> bool:
    """Return whether the user or a lookup supplied one of `participles`, as in `{"status": "cancelled"}`."""
    return any(get_evidence(run).mentions_item(participle, turn.reply_index) for participle in participles)
