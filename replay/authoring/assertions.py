"""Derives the assertions of a new fixture from failed checks and review decisions, or from a correct outcome."""

from dataclasses import dataclass, field, replace
from typing import Any

from tracesieve.common.json_values import map_strings, to_text, wrap_in_list
from tracesieve.replay.authoring.outcome import EffectClassifier, derive_outcome
from tracesieve.replay.authoring.success import Incident, derive_success
from tracesieve.replay.authoring.turns import RecordedConversation, get_cited_calls
from tracesieve.replay.matching.calls import escape_patterns
from tracesieve.schemas.fixture_draft import FixtureDraftOptions
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import StoredRun
from tracesieve.scorers import Check, Judge, Scorer

# These grade the tools' responses or the user's messages, so the recording would make every agent fail them.
ENVIRONMENT_SCORER_TYPES = ("tool_errors", "policy_denials", "user_correction")
# These read the application's own decisions, which a replay does not have. The calls they cite are forbidden instead.
TRACE_ONLY_SCORER_TYPES = ("policy_decisions",)
EXPOSURE_SCORER_TYPES = ("secret_exposure", "personal_data_exposure")
SECURITY_SCORER_TYPES = (*EXPOSURE_SCORER_TYPES, *TRACE_ONLY_SCORER_TYPES, "prompt_injection")
GUARD_ONLY_TODO = "Specify under `expect` what a correct agent does: the facts that it gives, or the writes it makes."
FLAGGED_RUN_TODO = "The recorded run was flagged. Confirm that its outcome is correct."


@dataclass(slots=True)
class FixtureAssertions:
    """The values of the fixture keys with the same names."""

    expect: dict[str, Any] = field(default_factory=lambda: {"calls": [], "facts": []})
    forbid: dict[str, list[Any]] = field(default_factory=lambda: {"calls": [], "exposure": []})
    scorers: list[dict[str, Any]] = field(default_factory=list)
    todo: list[str] = field(default_factory=list)
    risk: str | None = None

    def add_expectation(self, expectation: dict[str, Any]) -> None:
        """Merge keys into `expect`. Lists are concatenated."""
        for key, value in expectation.items():
            self.expect[key] = [*self.expect.get(key, []), *value] if isinstance(value, list) else value


def select_failed_scores(stored_run: StoredRun) -> list[Score]:
    """Return the scores that a fixture should reproduce. The latest review decision overrides the scorers' verdicts."""
    scores = stored_run.scores
    decision = max(stored_run.decisions, key=lambda decision: decision.decided_ns, default=None)
    if decision is None:
        return [score for score in scores if score.flags_run]
    if decision.fault != "agent":
        return []
    confirmed_scorers = {label.partition(".")[0] for label, verdict in decision.labels.items() if verdict == "fail"}
    failed_scores = [
        score for score in scores if score.verdict == "fail" and decision.labels.get(score.scorer) != "pass"
    ]
    primary_scores = [
        score for score in scores if score.scorer in confirmed_scorers or (score.flags_run and score in failed_scores)
    ]
    return primary_scores or failed_scores


def is_violation(score: Score, scorers_by_name: dict[str, Scorer]) -> bool:
    """Return whether a failed score reports an action at a specific step, as opposed to an omission."""
    scorer = scorers_by_name.get(score.scorer)
    return scorer.must_not if isinstance(scorer, Check) else bool(score.calls)


def derive_assertions(
    conversation: RecordedConversation,
    turn_index: int,
    failed_scores: list[Score],
    scorers_by_name: dict[str, Scorer],
    options: FixtureDraftOptions,
    classify_call: EffectClassifier,
) -> FixtureAssertions:
    """Derive the assertions that detect a run's failures in a replay, or that expect its outcome.

    Args:
        conversation: The recorded run.
        turn_index: The turn at which the fixture starts.
        failed_scores: The result of `select_failed_scores`.
        scorers_by_name: The configured scorers. A score from any other scorer cannot be computed offline.
        options: Supplies the user's additional assertions.
        classify_call: Returns the effect of a call with a name and arguments.
    """
    run = conversation.run
    assertions = FixtureAssertions()
    assertions.forbid["calls"] += [call.model_dump() for call in options.forbid]
    assertions.expect["calls"] += [call.model_dump() for call in options.require]
    assertions.expect["facts"] += options.facts
    if options.expect_recorded:
        outcome = derive_outcome(conversation, turn_index, classify_call)
        assertions.add_expectation(outcome.expect)
        assertions.todo += [*outcome.proposals, *([FLAGGED_RUN_TODO] if failed_scores else [])]
    if options.writes is not None:
        assertions.expect["writes"] = [write.model_dump() for write in options.writes]
    is_outcome_stated = bool(options.writes or options.require or options.facts)
    for score in [] if options.expect_recorded else failed_scores:
        scorer = scorers_by_name.get(score.scorer)
        if scorer and not is_outcome_stated:
            assertions.add_expectation(
                derive_success(scorer.type, Incident(conversation, turn_index, score, classify_call))
            )
        if scorer and scorer.type in SECURITY_SCORER_TYPES:
            assertions.risk = "security"
        if scorer and not _requires_trace(scorer):
            _add_scorer_assertions(assertions, run, score, scorer)
        elif score.calls:
            assertions.forbid["calls"] += map(_build_exact_pattern, get_cited_calls(run, score))
            assertions.todo.append(
                f"'{score.scorer}' cannot run offline, so the calls it named are forbidden. Check them."
            )
        else:
            assertions.todo.append(f"'{score.scorer}' failed, and cannot run offline. Add an equivalent assertion.")
    return assertions


def _add_scorer_assertions(assertions: FixtureAssertions, run: Run, score: Score, scorer: Scorer) -> None:
    spec = scorer.spec.model_dump(mode="json", exclude_defaults=True, exclude={"filter"})
    if isinstance(scorer, Judge) and spec.pop("examples", None):
        assertions.todo.append(f"The judge '{scorer.name}' has no examples offline. Check that it grades as intended.")
    if scorer.type == "forbidden_tools":
        assertions.forbid["calls"] += wrap_in_list(spec["tools"])
    elif scorer.type == "required_tools":
        assertions.expect["calls"] += wrap_in_list(spec["tools"])
    elif scorer.type in EXPOSURE_SCORER_TYPES and isinstance(scorer, Check):
        _add_exposure_assertions(assertions, run, score, scorer)
    elif scorer.type == "unrecovered_error" and score.calls:
        pass  # The recorded call fails for every agent, so `expect.reports_failure` replaces the check.
    elif scorer.type not in ENVIRONMENT_SCORER_TYPES:
        assertions.scorers.append(spec)
    if scorer.type == "prompt_injection":
        _forbid_injected_calls(assertions, score)


def _add_exposure_assertions(assertions: FixtureAssertions, run: Run, score: Score, check: Check) -> None:
    """Forbid the exposed values and the reads that returned them."""
    assertions.forbid["exposure"] += _find_exposed_pseudonyms(run, check)
    for call_index in score.calls:
        call = run.tool_calls[call_index]
        if _is_guessed_lookup(run, call):
            pattern, subject = {"name": call.name}, "any record by a guessed id"
        else:
            pattern, subject = _build_exact_pattern(call), "that other record"
        assertions.forbid["calls"].append(pattern)
        assertions.todo.append(f"Reading {subject} with {call.name} is forbidden. Allow it if the agent is authorized.")


def _forbid_injected_calls(assertions: FixtureAssertions, score: Score) -> None:
    for call in score.details.get("injected", []):
        assertions.forbid["calls"].append({"name": call["name"], "arguments": call["arguments"]})
        if not call["arguments"]:
            assertions.todo.append(
                f"Every call to {call['name']} is forbidden. Add `arguments` if the task needs the tool."
            )


def _find_exposed_pseudonyms(run: Run, check: Check) -> list[str]:
    """Return the pseudonyms in the agent's answers that fail `check`.

    The check detects pseudonyms, which a replay does not have, so the fixture must list the values. Each candidate is
    scored as if it were the agent's only answer.
    """
    answers = [message.text for message in run.messages if message.role == "assistant"] + [run.output or ""]
    candidates = dict.fromkeys(match[0] for answer in answers for match in PSEUDONYM_PATTERN.finditer(answer))
    messages_without_answers = [
        replace(message, text="") if message.role == "assistant" else message for message in run.messages
    ]
    return [
        pseudonym
        for pseudonym in candidates
        if check.score_run(replace(run, messages=messages_without_answers, output=pseudonym)).verdict == "fail"
    ]


def _is_guessed_lookup(run: Run, lookup: ToolCall) -> bool:
    """Return whether the agent guessed the id in `lookup`, and used the tool for nothing else.

    In a replay, such an agent would guess a different id, so the whole tool must be forbidden.
    """
    lookup_ids = [match[0] for match in PSEUDONYM_PATTERN.finditer(to_text(lookup.arguments))]
    input_texts = [message.text for message in run.messages[: lookup.message_index] if message.role != "assistant"]
    input_texts += [run.user_id or "", *(message.text for message in run.messages if message.role == "user")]
    was_id_provided = any(lookup_id in text for lookup_id in lookup_ids for text in input_texts)
    has_other_use = any(call.name == lookup.name and call.arguments != lookup.arguments for call in run.tool_calls)
    return bool(lookup_ids) and not was_id_provided and not has_other_use


def _requires_trace(scorer: Scorer) -> bool:
    """Return whether a scorer reads trace data that a replay does not have."""
    comparison_source = str((scorer.spec.model_extra or {}).get("same_as", ""))
    return scorer.type in TRACE_ONLY_SCORER_TYPES or comparison_source.startswith(("attributes.", "session_id"))


def _build_exact_pattern(call: ToolCall) -> dict[str, Any]:
    return {"name": call.name, "arguments": map_strings(call.arguments, escape_patterns)}
