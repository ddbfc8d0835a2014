import itertools

import pytest

from tests.replay.factories import CANCEL_CALL, UNRECORDED_READ_CALL, build_scripted_agent, write_fixture
from tracesieve.common.errors import UserError
from tracesieve.replay import ProviderFault
from tracesieve.replay.results_file import TrialJournal, read_results
from tracesieve.replay.runner import EvaluationPlan, run_suite
from tracesieve.replay.suite import load_suite


@pytest.fixture
def suite(tmp_path):
    return load_suite(write_fixture(tmp_path / "suite").parent)


@pytest.fixture
def results_path(tmp_path):
    return tmp_path / "out.json"


@pytest.fixture
def resumed_journal(suite, results_path):
    """Interrupt a run after a failure, a provider fault and a gap, then resume it with an agent that passes."""
    trial_numbers = itertools.count(1)

    def run_unreliable_agent(task, tools):
        if (trial_number := next(trial_numbers)) == 2:
            raise ProviderFault
        return build_scripted_agent(CANCEL_CALL if trial_number == 1 else UNRECORDED_READ_CALL)(task, tools)

    def interrupt_after_third_trial(completed_count, total_count):
        if completed_count == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_suite(
            suite,
            run_unreliable_agent,
            EvaluationPlan(concurrency=1),
            agent_name="a",
            journal=TrialJournal(results_path),
            on_progress=interrupt_after_third_trial,
        )
    journal = TrialJournal(results_path, resume=True)
    with journal.path.open("a") as journal_file:
        journal_file.write('{"conditions": "a fu')  # A truncated last line.
    journal.write_results(run_suite(suite, build_scripted_agent(), agent_name="a", journal=journal))
    return journal


def test_resume_interrupted_run_reruns_only_provider_faults(resumed_journal, results_path):
    statuses = [trial.status for trial in read_results(results_path).tasks[0].trials]
    assert statuses == ["fail", "pass", "gap", "pass", "pass"]


def test_write_results_deletes_journal(resumed_journal):
    assert not resumed_journal.path.exists()


def test_resume_completed_run_adds_trials(resumed_journal, suite, results_path):
    agent, journal = build_scripted_agent(CANCEL_CALL), TrialJournal(results_path, resume=True)
    (task,) = run_suite(suite, agent, EvaluationPlan(trial_count=6), agent_name="a", journal=journal).tasks
    assert (task.success_count, len(task.trials)) == (3, 6)


def test_resume_different_agent_is_rejected(resumed_journal, suite, results_path):
    with pytest.raises(UserError, match="another agent"):
        run_suite(suite, build_scripted_agent(), agent_name="b", journal=TrialJournal(results_path, resume=True))


def test_resume_subset_of_tasks_is_rejected(tmp_path, results_path):
    write_fixture(tmp_path / "suite", id="one")
    write_fixture(tmp_path / "suite", id="two")
    suite, agent, journal = load_suite(tmp_path / "suite"), build_scripted_agent(), TrialJournal(results_path)
    journal.write_results(run_suite(suite, agent, journal=journal))
    with pytest.raises(UserError, match="would lose its trials of two"):
        run_suite(suite, agent, EvaluationPlan(task_ids=["one"]), journal=TrialJournal(results_path, resume=True))


@pytest.mark.parametrize("content", [b"", b"{}", b"[1]", b"\xff{", b"[" * 100_000], ids=lambda content: content[:3])
def test_read_results_invalid_content_is_user_error(results_path, content):
    results_path.write_bytes(content)
    with pytest.raises(UserError, match="is not a results file"):
        read_results(results_path)
