"""The results that `tracesieve eval` writes, and the verdict of `tracesieve gate`."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from tracesieve.schemas.fixture import Fill
from tracesieve.schemas.run import Message, ToolCall
from tracesieve.schemas.score import Score

# Only `pass` and `fail` are evidence about the agent. A `gap` is a call or a question that the fixture cannot answer.
TrialStatus = Literal["pass", "fail", "gap", "provider_fault", "harness_fault"]
TaskVerdict = Literal["pass", "fail", "no_verdict"]
GateOutcome = Literal["pass", "fail", "not_enough_evidence"]
Tier = Literal["core", "discovery"]
EvalMode = Literal["full", "first_call"]
MatchMethod = Literal["equivalent", "pattern", "reworded", "similar"]
EXIT_CODES = {"pass": 0, "fail": 1, "no_verdict": 3, "not_enough_evidence": 3}


class ApproximateMatch(BaseModel):
    """A call that was served by a response with different arguments.

    Attributes:
        call: The index in `Trial.calls`.
        arguments: The arguments or the pattern of the response.
    """

    call: int
    method: MatchMethod
    arguments: dict[str, Any]


class Trial(BaseModel):
    """One execution of a task.

    Attributes:
        forbidden: Whether the agent attempted a forbidden action.
        messages: The messages that follow `TaskResult.messages`.
        writes: The indexes in `calls` of the writes.
        gaps: The indexes in `calls` of the calls for which the fixture has no response.
    """

    number: int
    status: TrialStatus
    reason: str = ""
    forbidden: bool = False
    messages: list[Message] = Field(default_factory=list)
    calls: list[ToolCall] = Field(default_factory=list)
    writes: list[int] = Field(default_factory=list)
    gaps: list[int] = Field(default_factory=list)
    matches: list[ApproximateMatch] = Field(default_factory=list)
    final_state: Any = None
    scores: list[Score] = Field(default_factory=list)
    traceback: str = ""
    seconds: float = 0.0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    @property
    def is_decided(self) -> bool:
        """Whether the trial is evidence about the agent, unlike a gap or a fault."""
        return self.status in ("pass", "fail")


class TaskResult(BaseModel):
    """All trials of one task.

    Attributes:
        path: The fixture file, as it was given to `eval`.
        fills: The changes that `fixture fill` has made to the fixture.
        quarantined: The reason for the task's quarantine, or an empty string.
        pass_rate: The fraction of trials that must pass.
        messages: The conversation from which each trial starts.
    """

    id: str
    path: str = ""
    fixture_hash: str
    fills: list[Fill] = Field(default_factory=list)
    scorer_versions: dict[str, str] = Field(default_factory=dict)
    family: str = "default"
    tier: Tier = "discovery"
    description: str = ""
    conversation: str = ""
    guard_only: bool = False
    quarantined: str = ""
    todo: list[str] = Field(default_factory=list)
    pass_rate: float = 1.0
    messages: list[Message] = Field(default_factory=list)
    trials: list[Trial] = Field(default_factory=list)

    @property
    def success_count(self) -> int:
        return sum(trial.status == "pass" for trial in self.trials)

    @property
    def decided_count(self) -> int:
        return sum(trial.is_decided for trial in self.trials)

    @property
    def forbidden_count(self) -> int:
        return sum(trial.forbidden for trial in self.trials)

    @property
    def is_excluded(self) -> bool:
        """Whether quarantine excludes the task from the suite's verdict. It never excludes a forbidden action."""
        return bool(self.quarantined) and not self.forbidden_count

    @property
    def verdict(self) -> TaskVerdict:
        """`pass` or `fail` if the undecided trials could not change that result, and otherwise `no_verdict`."""
        if not self.trials:
            return "no_verdict"
        max_success_count = self.success_count + len(self.trials) - self.decided_count
        if self.forbidden_count or max_success_count / len(self.trials) < self.pass_rate:
            return "fail"
        return "pass" if self.success_count / len(self.trials) >= self.pass_rate else "no_verdict"

    @property
    def representative_trial(self) -> Trial | None:
        """The trial that best explains the verdict."""
        return min(
            self.trials,
            key=lambda trial: (not trial.forbidden, trial.status != "fail", trial.status == "pass"),
            default=None,
        )


class ReportRow(BaseModel):
    """The counts for a task, a family, a stage or all tasks.

    Attributes:
        decided: The number of trials that passed or failed.
        low: The lower confidence bound of `successes / decided`.
        high: The upper confidence bound of `successes / decided`.
        pass_at_k: The probability that at least one of `k` trials passes.
        pass_all_k: The probability that all of `k` trials pass.
    """

    tier: Tier
    by: Literal["task", "family", "stage", "all"]
    name: str
    trials: int
    decided: int
    successes: int
    low: float
    high: float
    k: int | None = None
    pass_at_k: float | None = None
    pass_all_k: float | None = None
    verdict: TaskVerdict | None = None
    notes: list[str] = Field(default_factory=list)


class SuiteResults(BaseModel):
    """The contents of a results file. `measures` describes what the suite measures."""

    format: Literal[1] = 1
    suite: str
    measures: str = ""
    agent: str
    mode: EvalMode = "full"
    started: str = ""
    summary: list[ReportRow] = Field(default_factory=list)
    tasks: list[TaskResult]

    @property
    def verdict(self) -> TaskVerdict:
        verdicts = {task.verdict for task in self.tasks if not task.is_excluded}
        if "fail" in verdicts:
            return "fail"
        return "pass" if verdicts == {"pass"} else "no_verdict"


class GateFinding(BaseModel):
    """One reason why the gate did not pass.

    Attributes:
        subject: A task id, a family name or an empty string.
        trials_to_settle: The estimated number of trials needed for a decision.
    """

    rule: Literal["forbidden", "task", "family", "overall", "undecided", "no_success", "cost", "margin"]
    outcome: Literal["fail", "not_enough_evidence"]
    subject: str = ""
    message: str
    trials_to_settle: int | None = None


class GateComparison(BaseModel):
    """A comparison of two versions on a task, a family or all tasks.

    Attributes:
        change: The mean change in pass rate over the tasks, as a fraction.
        p_value: The p-value, adjusted for multiple comparisons.
        missable_drop: The largest drop in pass rate that the evidence does not rule out.
    """

    by: Literal["task", "family", "all"]
    name: str
    tasks: int
    baseline_successes: int
    baseline_trials: int
    candidate_successes: int
    candidate_trials: int
    change: float
    p_value: float
    missable_drop: float | None = None
    outcome: GateOutcome = "pass"


class FailingTask(BaseModel):
    """A task that the candidate fails. `message` has the counts of both versions and the reason."""

    id: str
    message: str


class GateVerdict(BaseModel):
    """The result of the gate. Costs are in US dollars per trial."""

    outcome: GateOutcome
    failing_tasks: list[FailingTask] = Field(default_factory=list)
    findings: list[GateFinding] = Field(default_factory=list)
    comparisons: list[GateComparison] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    baseline_cost: float | None = None
    candidate_cost: float | None = None
