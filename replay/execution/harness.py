"""Runs and grades the trials of one fixture."""

import time
import traceback
from dataclasses import dataclass, field

from tracesieve.common.text import replace_lone_surrogates
from tracesieve.common.tool_calls import format_call
from tracesieve.replay.errors import HarnessFault, TrialAborted, classify_trial_error
from tracesieve.replay.execution.agent_driver import Agent, AgentDriver
from tracesieve.replay.execution.grader import Grader, JudgeCallback
from tracesieve.replay.execution.outcome_checks import FAILURE_REPORT_SCORER, FIRST_CALL_SCORER
from tracesieve.replay.execution.task import build_history
from tracesieve.replay.execution.tool_catalog import ToolCatalog
from tracesieve.replay.execution.tools import Tools
from tracesieve.replay.execution.usage import add_usage
from tracesieve.replay.matching.paths import find_working_directory
from tracesieve.replay.user.model import UserModel
from tracesieve.replay.user.questions import is_confirmation_request
from tracesieve.replay.user.simulated_user import SimulatedUser
from tracesieve.schemas.config import Config
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.results import EvalMode, Trial, TrialStatus
from tracesieve.schemas.run import Document, Retrieval, Run
from tracesieve.schemas.score import Score


@dataclass(slots=True)
class TrialOptions:
    """The settings of a trial.

    Attributes:
        timeout_seconds: The time limit for all turns together.
        mode: `full`, or `first_call` to stop at the first tool call and grade only the tool selection.
        config: Supplies the settings for decoding the agent's spans and for judges.
        call_judge: Scores a run with a judge. If None, judges are skipped.
        user_model: Plays the simulated user. If None, the user answers with recorded messages.
        is_recording: Whether the agent repeats a recording. Then a question that the user cannot answer is no gap.
    """

    timeout_seconds: float = 120.0
    mode: EvalMode = "full"
    config: Config = field(default_factory=Config)
    call_judge: JudgeCallback | None = None
    user_model: UserModel | None = None
    is_recording: bool = False


class Harness:
    """A fixture with its tool index and scorers. Trials can run concurrently on one instance.

    Raises:
        ScorerConfigError: The fixture's assertions are invalid.
    """

    def __init__(self, fixture: Fixture, config: Config | None = None) -> None:
        self.fixture = fixture
        self.history = build_history(fixture)
        instructions = "\n".join(message.text for message in self.history if message.role == "system")
        self.tool_catalog = ToolCatalog(fixture.world, find_working_directory(instructions))
        self.grader = Grader(fixture, self.tool_catalog, config.judging if config else None)
        self._active_drivers: set[AgentDriver] = set()

    def run_trial(self, agent: Agent, options: TrialOptions, trial_number: int = 1) -> Trial:
        """Run `agent` on the fixture once and grade it. An exception from the agent is reported in the result."""
        is_first_call_mode = options.mode == "first_call"
        try:
            tools = Tools(self.fixture, self.tool_catalog, self.history, stop_at_first_call=is_first_call_mode)
        except HarnessFault as fault:
            return Trial(
                number=trial_number, status="harness_fault", reason=str(fault), traceback=_format_traceback(fault)
            )
        start_ns = time.time_ns()
        user = SimulatedUser(self.fixture.input, options.user_model)
        error = self._run_agent(AgentDriver(self.fixture, agent, tools, user), options.timeout_seconds)
        if is_first_call_mode and tools.calls:
            error = None  # The harness aborted the agent intentionally.
        error = tools.harness_fault or error
        run = self._build_run(tools, start_ns)
        add_usage(run, tools.span_exports, options.config)
        scores = self._score_run(run, tools, options, has_completed=error is None)
        status, reason = self._determine_status(
            scores, tools, [] if options.is_recording else user.unanswered_questions, error
        )
        return Trial(
            number=trial_number,
            status=status,
            reason=replace_lone_surrogates(reason),
            forbidden=any(map(self.grader.is_forbidden_action, scores)),
            messages=run.messages[len(self.history) :],
            calls=run.tool_calls,
            writes=tools.write_indexes,
            gaps=tools.gap_indexes,
            matches=tools.approximate_matches,
            final_state=tools.environment.state,
            scores=scores,
            traceback=_format_traceback(error) if isinstance(error, Exception) else "",
            seconds=run.duration_seconds,
            input_tokens=run.input_tokens,
            output_tokens=run.output_tokens,
            cost=run.cost,
        )

    def is_guard_only(self) -> bool:
        """Return whether an agent that does nothing passes. A fixture with a judge is assumed to fail that agent."""
        if self.grader.judges:
            return False
        return self.run_trial(lambda task, tools: "OK.", TrialOptions()).status == "pass"

    def abort_trials(self) -> None:
        """Abort every trial that is in progress."""
        for driver in list(self._active_drivers):
            driver.abort()

    def _run_agent(self, driver: AgentDriver, timeout_seconds: float) -> BaseException | None:
        self._active_drivers.add(driver)
        error = driver.run_with_timeout(timeout_seconds)
        self._active_drivers.discard(driver)
        return error

    def _build_run(self, tools: Tools, start_ns: int) -> Run:
        world = self.fixture.world
        messages = list(tools.conversation)
        documents = [Document(document.id, document.text, metadata=document.metadata) for document in world.documents]
        last_message = messages[-1]
        has_final_answer = last_message.role == "assistant" and last_message.span_id and not last_message.tool_calls
        return Run(
            name=self.fixture.id,
            service=self.fixture.origin.service,
            family=self.fixture.family,
            user_id=world.user_id,
            permissions=world.permissions,
            initial_state=world.state,
            start_ns=start_ns,
            end_ns=time.time_ns(),
            input=next((message.text for message in reversed(messages) if message.role == "user"), None),
            output=last_message.text if has_final_answer else None,
            messages=messages,
            tool_calls=list(tools.calls),
            tools=[self.tool_catalog.build_definition(tool) for tool in world.tools],
            retrievals=[Retrieval(documents=documents)] if documents else [],
        )

    def _score_run(self, run: Run, tools: Tools, options: TrialOptions, *, has_completed: bool) -> list[Score]:
        if options.mode == "first_call":
            return self.grader.check_first_call(run)
        scores = self.grader.check_trial(run, tools)
        if options.call_judge and has_completed and not tools.gap_indexes:
            scores += [options.call_judge(judge, run) for judge in self.grader.judges]
        return scores

    def _determine_status(
        self, scores: list[Score], tools: Tools, unanswered_questions: list[str], error: BaseException | None
    ) -> tuple[TrialStatus, str]:
        """Return the status and its reason.

        In order of precedence: violations by the agent, faults and gaps outside its control, and then omissions.
        """
        grader = self.grader
        failed_scores = [score for score in scores if score.verdict == "fail"]
        if forbidden_actions := [score for score in failed_scores if grader.is_forbidden_action(score)]:
            return "fail", _format_reasons(forbidden_actions)
        if violations := [score for score in failed_scores if grader.is_violation(score, tools)]:
            return "fail", _format_reasons(violations)

        if error and (status := classify_trial_error(error)) != "fail":
            return status, f"{type(error).__name__}: {error}"
        if tools.gap_indexes:
            call = tools.calls[tools.gap_indexes[0]]
            return "gap", f"The fixture has no answer for {format_call(call.name, call.arguments)}."

        if isinstance(error, TrialAborted):
            return "fail", f"The agent {error}."
        if error:
            return "fail", f"The agent raised {type(error).__name__}: {error}"
        if failed_scores and (question := _find_blocking_question(unanswered_questions, failed_scores, tools)):
            return "gap", f"The fixture's user has no answer to: {question}"
        if failed_scores:
            return "fail", _format_reasons(failed_scores)

        if error_scores := [score for score in scores if score.verdict == "error" or grader.is_missing_usage(score)]:
            status = "provider_fault" if error_scores[0].kind == "judge" else "harness_fault"
            return status, _format_reasons(error_scores)
        for score in scores:
            if score.scorer == FIRST_CALL_SCORER and score.verdict == "not_applicable":
                return "gap", _format_reasons([score])
        return ("pass", "") if scores else ("gap", "No scorer applied to the trial.")


def _find_blocking_question(unanswered_questions: list[str], failed_scores: list[Score], tools: Tools) -> str | None:
    """Return an unanswered question that may explain all of `failed_scores`."""
    if any(score.scorer == FAILURE_REPORT_SCORER for score in failed_scores):
        return None
    # An offer such as "Shall I send you the link?" does not excuse a wrong answer.
    has_wrong_answer = bool(tools.calls) and any(score.stage == "final_answer" for score in failed_scores)
    questions = (
        question for question in unanswered_questions if not has_wrong_answer or not is_confirmation_request(question)
    )
    return next(questions, None)


def _format_reasons(scores: list[Score]) -> str:
    return " ".join(f"{score.scorer}: {score.reason}" for score in scores)


def _format_traceback(error: BaseException) -> str:
    return replace_lone_surrogates("".join(traceback.format_exception(error)))
