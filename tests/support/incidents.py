"""Takes the incidents of the scripted operations and coding agents from a stored trace to the gate."""

import random

from tests.support.agents import ScriptedAgent, build_case, load_domain
from tests.support.agents.agent import list_faults
from tests.support.agents.scripts import fill_template, generate_slots
from tracesieve.common.files import write_file
from tracesieve.redaction import Redactor
from tracesieve.replay.authoring.gap_filler import collect_gaps, fill_fixture_gaps
from tracesieve.replay.authoring.read_policy import ReadPolicy
from tracesieve.replay.gate.decision import evaluate_gate
from tracesieve.replay.runner import EvaluationPlan, run_suite
from tracesieve.replay.suite import load_suite
from tracesieve.schemas.config.redaction import RedactionConfig
from tracesieve.schemas.config.scorers import ToolsConfig

MAX_FILL_ROUNDS = 4
PLAN = EvaluationPlan(trial_count=3, concurrency=1)


def list_incidents(language="en", seed=0):
    """Return one case for each fault that each task of the operations and coding agents allows."""
    return [
        build_case(domain, task, fault, language=language, seed=seed)
        for domain in ("operations", "coding")
        for task, script in load_domain(domain)["tasks"].items()
        for fault in list_faults(script)
    ]


class FixedAgent(ScriptedAgent):
    """A correct agent whose calls and answers are those of `fixes.yaml` under `split`, unlike any recorded run's."""

    def __init__(self, domain, split="development"):
        super().__init__(domain, split=split)

    def build_script(self, task):
        """Return the script of `task`, with the fix applied if it has one."""
        script, fixes = load_domain(self.domain)["tasks"][task], load_domain("fixes")[self.split][self.domain]
        fix = fixes["tasks"].get(task)
        if not fix:
            return script
        steps = [script["steps"][index] | {"call": call} for index, call in fix["steps"]]
        return script | {"failure": fixes["failure"]} | fix | {"steps": steps}

    def _find_script(self, texts):
        script, slots = super()._find_script(texts)
        tasks = load_domain(self.domain)["tasks"]
        return next((self.build_script(task) for task in tasks if tasks[task] is script), None), slots


class ScriptedBackend:
    """The backend for `fixture fill`. It answers from `steps`, the script of the case that is being filled."""

    steps = ()

    def __init__(self, state):
        pass

    def __getattr__(self, name):
        def get_result(**arguments):
            return next(step["result"] for step in self.steps if step["call"] == {name: arguments})

        return get_result


def take_to_gate(server, case, directory, split="development"):
    """Create the fixture of `case`, fill the fixed agent's gaps, and return each agent's verdict with the gate's.

    Args:
        server: Has stored and scored `case`.
        case: The incident.
        directory: The suite's directory.
        split: Selects the fix in `fixes.yaml`.
    """
    # A scripted agent cannot propose the action that a task's `history` confirms, so its fixture starts after that.
    cut_at = 2 if "history" in load_domain(case.domain)["tasks"][case.task] else None
    draft = server.http.post("/api/v1/fixtures/draft", json={"trace_id": case.trace_id, "cut_at": cut_at}).json()
    if draft["problem"]:
        return {"problem": draft["problem"]}
    write_file(directory / draft["filename"], draft["yaml"])
    baseline = run_suite(load_suite(directory), ScriptedAgent(case.domain, [case.fault]), PLAN)
    fixed_agent = FixedAgent(case.domain, split)
    steps = fixed_agent.build_script(case.task)["steps"]
    ScriptedBackend.steps = fill_template(steps, generate_slots(random.Random(case.id)))
    redactor, policy = Redactor(RedactionConfig(enabled=False)), ReadPolicy(ToolsConfig())
    was_filled = False
    for _ in range(MAX_FILL_ROUNDS):
        suite = load_suite(directory)
        candidate = run_suite(suite, fixed_agent, PLAN)
        ((task_id, gaps),) = collect_gaps(candidate).items()
        if not fill_fixture_gaps(suite.entries[task_id], gaps, f"{__name__}:ScriptedBackend", redactor, policy)[0]:
            break
        was_filled = True
    return {
        "faulty": baseline.verdict,
        "idle": run_suite(suite, lambda task, tools: "Could you tell me more?", PLAN).verdict,
        "fixed": candidate.verdict,
        "gate": evaluate_gate(baseline, candidate).outcome,
        "was_filled": was_filled,
        "reason": candidate.tasks[0].representative_trial.reason,
    }
