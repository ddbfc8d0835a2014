"""Builds a fixture draft from a stored run, and verifies it by replaying that run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tracesieve.common.errors import UserError
from tracesieve.common.text import format_count
from tracesieve.common.yaml_loader import format_source_location
from tracesieve.redaction import Redactor
from tracesieve.replay.authoring.assertions import GUARD_ONLY_TODO, is_violation, select_failed_scores
from tracesieve.replay.authoring.content_builder import ContentBuilder
from tracesieve.replay.authoring.privacy import find_personal_data, find_personal_data_in_comments, redact_content
from tracesieve.replay.authoring.reproduction import find_reproduction_problem
from tracesieve.replay.authoring.solvability import find_solvability_problems
from tracesieve.replay.authoring.turns import RecordedConversation
from tracesieve.replay.execution.grader import NoAssertionsError
from tracesieve.replay.execution.harness import Harness
from tracesieve.replay.execution.synthetic_values import SyntheticValueGenerator
from tracesieve.replay.fixtures.yaml_format import parse_fixture, serialize_fixture, set_guard_only
from tracesieve.replay.suite import build_harness
from tracesieve.schemas.config import Config
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.fixture_draft import FixtureDraft, FixtureDraftOptions
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import StoredRun
from tracesieve.scorers import Scorer, ScorerConfigError, ScorerSet

DRAFT_SOURCE_NAME = "the fixture"
MAX_REPORTED_PERSONAL_VALUES = 5
NOT_FLAGGED_PROBLEM = (
    "no check names a call or an answer of this run as wrong, so its fixture would assert nothing. "
    "If the run is correct, use --expect-recorded. Otherwise specify the expected behavior with --forbid, --require, "
    "--write or --fact, or under `expect` or `forbid`."
)


@dataclass(slots=True)
class FixtureBuilder:
    """Builds and validates fixture drafts. It stores nothing.

    Attributes:
        config: The server's configuration.
        scorers: The scorers that graded the stored runs.
        redactor: Redacts content that did not come from the store, and detects personal data in edited drafts.
        load_run: Returns the run with a trace id, or raises `UserError`.
        find_related_runs: Returns other runs of the same session or customer, or with a similar request.
    """

    config: Config
    scorers: ScorerSet
    redactor: Redactor
    load_run: Callable[[str], StoredRun]
    find_related_runs: Callable[[Run], Iterable[Run]]

    def build_draft(self, trace_id: str, options: FixtureDraftOptions) -> FixtureDraft:
        """Build a sanitized fixture that the recorded run fails, or passes if `options.expect_recorded` is set.

        Returns:
            The draft. Its `problem` is set if the assertions are invalid or the recorded run has the other verdict.

        Raises:
            UserError: The trace is unknown or has no user message, or `options.cut_at` is out of range.
        """
        stored_run = self.load_run(trace_id)
        conversation = RecordedConversation(stored_run.run)
        failed_scores = select_failed_scores(stored_run)
        start_turns = self._select_start_turns(conversation, [] if options.expect_recorded else failed_scores, options)
        related_runs = list(self.find_related_runs(stored_run.run))
        content_builder = ContentBuilder(
            self.config, self._scorers_by_name, stored_run, conversation, related_runs, options
        )
        for turn_index in start_turns:
            content = content_builder.build_content(turn_index)
            value_generator = _create_value_generator(conversation)
            fixture = self._sanitize_content(content, value_generator)
            try:
                harness = Harness(fixture, self.config)
            except ScorerConfigError as error:
                if isinstance(error, NoAssertionsError) and not failed_scores:
                    return _to_draft(fixture, NOT_FLAGGED_PROBLEM)
                # The last `todo` entry is the reminder about `writes`, which does not explain the error.
                return _to_draft(fixture, " ".join([str(error), *fixture.todo[:-1]]))
            if not (problem := find_reproduction_problem(harness, conversation, turn_index, value_generator)):
                fixture.todo = [*find_solvability_problems(harness), *fixture.todo]
                if harness.is_guard_only():
                    fixture.guard_only = True
                    fixture.todo.append(GUARD_ONLY_TODO)
                return _to_draft(fixture)
        return _to_draft(fixture, problem)

    def validate_draft(self, trace_id: str, yaml_text: str) -> FixtureDraft:
        """Check that an edited fixture is valid, has no personal data and gives the recorded run the same verdict.

        Returns:
            The draft, with `guard_only` updated. Its `problem` describes the first check that failed.
        """
        conversation = RecordedConversation(self.load_run(trace_id).run)
        content = yaml_text.encode(errors="replace")
        try:
            self._reject_code_references(content)
            harness = build_harness(content, DRAFT_SOURCE_NAME, self.config)
        except UserError as error:
            return FixtureDraft(yaml=yaml_text, problem=str(error))
        fixture = harness.fixture
        if problem := self._describe_personal_data(fixture, content):
            return _to_draft(fixture, problem, yaml_text)
        turn_index = max(0, min(fixture.origin.turn or 1, len(conversation.turns)) - 1)
        if problem := find_reproduction_problem(
            harness, conversation, turn_index, _create_value_generator(conversation)
        ):
            return _to_draft(fixture, problem, yaml_text)
        if (is_guard_only := harness.is_guard_only()) != fixture.guard_only:
            fixture.guard_only = is_guard_only
            yaml_text = set_guard_only(yaml_text, is_guard_only)
        return _to_draft(fixture, None, yaml_text)

    @property
    def _scorers_by_name(self) -> dict[str, Scorer]:
        return {scorer.name: scorer for scorer in self.scorers}

    def _select_start_turns(
        self, conversation: RecordedConversation, failed_scores: list[Score], options: FixtureDraftOptions
    ) -> list[int]:
        """Return the indexes of the turns at which to try to start the fixture, in order."""
        if options.cut_at:
            if options.cut_at > len(conversation.turns):
                message_count = format_count(len(conversation.turns), "message")
                raise UserError(f"cannot cut at turn {options.cut_at}: the user has {message_count}.")
            return [options.cut_at - 1]
        violations = [score for score in failed_scores if is_violation(score, self._scorers_by_name)]
        has_omission = len(violations) < len(failed_scores) or bool(
            options.require or options.facts or options.writes or options.expect_recorded
        )
        if forbidden_names := {call.name for call in options.forbid}:
            calls = conversation.run.tool_calls
            call_indexes = [index for index, call in enumerate(calls) if call.name in forbidden_names]
            violations.append(Score("forbid", "fail", calls=call_indexes))
        failing_turn = conversation.find_failing_turn(violations, has_omission)
        # A failure may depend on a step before its evidence, so fall back to the whole conversation.
        return [failing_turn, 0] if failing_turn else [0]

    def _sanitize_content(self, content: dict[str, Any], value_generator: SyntheticValueGenerator) -> Fixture:
        fixture = Fixture.model_validate(value_generator.replace_pseudonyms(redact_content(content, self.redactor)))
        fixture.origin.invented = {
            entity_type: list(values) for entity_type, values in value_generator.values_by_type.items()
        }
        return fixture

    def _describe_personal_data(self, fixture: Fixture, content: bytes) -> str | None:
        """Describe where the fixture has personal data, without quoting the values. Return None if it has none."""
        findings = [
            (format_source_location(content, DRAFT_SOURCE_NAME, location), entity_type)
            for location, entity_type in find_personal_data(fixture, self.redactor)[:MAX_REPORTED_PERSONAL_VALUES]
        ]
        findings += [
            (f"{DRAFT_SOURCE_NAME}, line {line_number}", entity_type)
            for line_number, entity_type in find_personal_data_in_comments(content.decode(), fixture, self.redactor)
        ]
        if not findings:
            return None
        lines = [f"{location}: this looks like personal data ({entity_type})." for location, entity_type in findings]
        return "\n".join([*lines, "Use a synthetic value, and list it under `origin.invented`."])

    def _reject_code_references(self, content: bytes) -> None:
        """Raise `UserError` if the fixture would make the server import a module that the client chose."""
        fixture = parse_fixture(content, DRAFT_SOURCE_NAME)
        configured_types = {spec.type for spec in self.config.scorers}
        locations: list[tuple[str | int, ...]] = [("world", "backend")] if fixture.world.backend else []
        locations += [
            ("scorers", index, "type")
            for index, spec in enumerate(fixture.scorers)
            if ":" in spec.type and spec.type not in configured_types
        ]
        if locations:
            location = format_source_location(content, DRAFT_SOURCE_NAME, locations[0])
            raise UserError(f"{location}: the server loads no code. Add this after saving.")


def _create_value_generator(conversation: RecordedConversation) -> SyntheticValueGenerator:
    return SyntheticValueGenerator.from_user_messages(turn.user_text for turn in conversation.turns)


def _to_draft(fixture: Fixture, problem: str | None = None, yaml_text: str | None = None) -> FixtureDraft:
    return FixtureDraft(
        id=fixture.id,
        filename=f"{fixture.id}.yaml",
        yaml=yaml_text or serialize_fixture(fixture),
        problem=problem,
        expects_recorded=fixture.origin.expects_recorded,
        guard_only=fixture.guard_only,
        todo=fixture.todo,
    )
