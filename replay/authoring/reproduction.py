"""Verifies a fixture by replaying the recorded calls and answers against it."""

from tracesieve.replay.authoring.turns import RecordedConversation
from tracesieve.replay.execution.harness import Harness, TrialOptions
from tracesieve.replay.execution.synthetic_values import SyntheticValueGenerator
from tracesieve.replay.execution.task import Task
from tracesieve.replay.execution.tools import Tools
from tracesieve.schemas.results import Trial

# Replaying a recording takes no time and uses no model, so it cannot fail these scorers.
LIVE_ONLY_SCORER_TYPES = ("latency", "tokens", "cost")
NOT_REPRODUCED_PROBLEM = (
    "the recorded run passes this fixture, so the fixture does not capture the failure. "
    "State the right outcome with --fact, --require, --write or --forbid, or under `expect` or `forbid`."
)


def find_reproduction_problem(
    harness: Harness, conversation: RecordedConversation, turn_index: int, value_generator: SyntheticValueGenerator
) -> str | None:
    """Return a message unless the recorded run fails the fixture, or passes it if `origin.expects_recorded` is set.

    If the fixture has a judge or a scorer that needs a live agent, the stored failure is accepted instead.
    See `replay_recording` for the parameters.
    """
    trial = replay_recording(harness, conversation, turn_index, value_generator)
    if harness.fixture.origin.expects_recorded:
        return None if trial.status != "fail" else f"the recorded run fails the fixture that expects it. {trial.reason}"
    needs_live_agent = any(spec.type in LIVE_ONLY_SCORER_TYPES for spec in harness.fixture.scorers)
    return None if trial.status == "fail" or harness.grader.judges or needs_live_agent else NOT_REPRODUCED_PROBLEM


def replay_recording(
    harness: Harness,
    conversation: RecordedConversation,
    turn_index: int,
    value_generator: SyntheticValueGenerator | None = None,
) -> Trial:
    """Run a trial of an agent that repeats the recorded calls and answers.

    Args:
        harness: The harness of the fixture.
        conversation: The recorded run.
        turn_index: The turn of `conversation` at which the fixture starts.
        value_generator: Maps the recording's pseudonyms to the fixture's synthetic values.
    """
    value_generator = value_generator or SyntheticValueGenerator.from_fixture(harness.fixture)
    remaining_turns = iter(conversation.turns[turn_index:])

    def replay_turn(task: Task, tools: Tools) -> str:
        if (turn := next(remaining_turns, None)) is None:
            return ""
        for call in turn.calls:
            tools.reply(call.name, value_generator.replace_pseudonyms(call.arguments))
        return str(value_generator.replace_pseudonyms("\n\n".join(turn.assistant_texts)))

    # A recording cannot react to an answer, so its questions are not gaps.
    return harness.run_trial(replay_turn, TrialOptions(is_recording=True))
