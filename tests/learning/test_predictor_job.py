import random
from dataclasses import replace

import pytest

from tests.learning.factories import RunStore, make_support_run
from tracesieve.collector.sampling import Sampler
from tracesieve.learning.predictor import job
from tracesieve.learning.predictor.labels import list_labels
from tracesieve.schemas.config.learning import LearningConfig
from tracesieve.schemas.config.sampling import SamplingConfig
from tracesieve.schemas.score import Score
from tracesieve.schemas.summary import ReviewDecision, SamplingDecision
from tracesieve.store.erasure import count_rows, erase_traces
from tracesieve.store.retention import RetentionCutoffs, expire_runs
from tracesieve.store.runs import SummaryUpdate

KEY = ("shop", "support")
CONFIG = LearningConfig(embedding_models=[])


def make_scores(failed, scorer="feedback"):
    return [Score(scorer, "fail" if failed else "pass", kind="outside")]


def run_job(runs, config=CONFIG):
    predictor_job = job.PredictorJob(runs.store, config, runs.load_runs)
    while predictor_job.run_iteration() == 0:
        pass


def get_status(runs):
    return runs.store.predictors.list_predictors()[KEY].status


@pytest.fixture
def runs(store):
    return RunStore(store)


@pytest.fixture
def labelled_ids(runs):
    failed_ids = runs.add_runs([make_support_run(index, True) for index in range(20)], scores=make_scores(True))
    passed_ids = runs.add_runs([make_support_run(index, False) for index in range(20, 60)], scores=make_scores(False))
    return failed_ids + passed_ids


@pytest.fixture
def unlabelled_ids(runs, labelled_ids):
    """A run that failed and one that passed, which were stored before the predictor was trained."""
    trace_ids = runs.add_runs([make_support_run(100, True), make_support_run(101, False)])
    run_job(runs)
    return trace_ids


def test_predictor_job_active_predictor_backfills_stored_runs(runs, unlabelled_ids):
    failure_probability, success_probability = runs.get_field("failure_probability", unlabelled_ids)
    assert failure_probability > 0.8 > 0.2 > success_probability
    assert (get_status(runs).label_count, get_status(runs).failure_count) == (60, 20)


def test_predictor_job_unchanged_labels_does_not_train_again(runs, unlabelled_ids):
    trained_ns = get_status(runs).trained_ns
    run_job(runs)
    assert get_status(runs).trained_ns == trained_ns


def test_annotator_predicts_only_own_family_and_finished_runs(runs, unlabelled_ids):
    trace_ids = runs.add_runs([make_support_run(200, True), make_support_run(201, True, family="sales")], CONFIG)
    trace_ids += runs.add_runs([make_support_run(202, True)], CONFIG, state="paused")
    assert [value is not None for value in runs.get_field("failure_probability", trace_ids)] == [True, False, False]


def test_predictor_job_labels_turn_to_noise_deactivates_and_clears(runs, labelled_ids, unlabelled_ids):
    rng = random.Random(0)
    summaries = runs.store.runs.get_summaries(labelled_ids)
    runs.store.runs.put_summaries(
        [SummaryUpdate(replace(summaries[key], scores=make_scores(rng.random() < 0.5))) for key in labelled_ids]
    )
    run_job(runs)
    assert not get_status(runs).active
    assert set(runs.get_field("failure_probability", labelled_ids + unlabelled_ids)) == {None}


def test_predictor_job_turned_off_deletes_predictor_and_clears(runs, unlabelled_ids):
    run_job(runs, LearningConfig(predictor=False))
    assert runs.store.predictors.list_predictors() == {}
    assert runs.get_field("failure_probability", unlabelled_ids) == [None, None]


def test_erasure_training_run_deletes_predictor_which_is_trained_without_it(runs, labelled_ids, unlabelled_ids):
    erase_traces(runs.store, labelled_ids[:1])
    assert runs.store.predictors.list_predictors() == {}
    run_job(runs)
    assert (get_status(runs).label_count, get_status(runs).active) == (59, True)
    assert not any(count_rows(runs.store, labelled_ids[:1]).values())


def test_predictor_job_all_labels_erased_during_refresh_clears_and_waits(runs, labelled_ids, monkeypatch):
    monkeypatch.setattr(job, "RUNS_PER_ITERATION", 2)
    monkeypatch.setattr(job, "POLL_SECONDS", 1e-9)
    trace_ids = runs.add_runs([make_support_run(100, True)])
    predictor_job = job.PredictorJob(runs.store, CONFIG, runs.load_runs)
    while runs.get_field("failure_probability", trace_ids) == [None]:
        predictor_job.run_iteration()
    erase_traces(runs.store, labelled_ids)
    monkeypatch.setattr(job, "POLL_SECONDS", 60)

    assert any(predictor_job.run_iteration() > 0 for _ in range(5))
    assert runs.get_field("failure_probability", trace_ids) == [None]


def test_retention_removes_evidence_and_predictor(runs, unlabelled_ids):
    assert runs.get_field("failure_evidence", unlabelled_ids)[0]
    expire_runs(runs.store.database, RetentionCutoffs(1, 1))
    assert runs.get_field("failure_evidence", unlabelled_ids) == [[], []]
    run_job(runs)
    assert runs.store.predictors.list_predictors() == {}


@pytest.mark.parametrize(
    ("faults", "expected_labels"),
    [(["none"], [False]), (["task"], []), (["agent", "agent", "none"], [True]), (["agent", "none"], [False])],
)
def test_list_labels_decisions_override_outside_score(runs, faults, expected_labels):
    (trace_id,) = runs.add_runs([make_support_run(0, True)], scores=make_scores(True), reviewed=True)
    for index, fault in enumerate(faults):
        runs.store.records.add_decisions([(trace_id, ReviewDecision(f"reviewer{index}", fault))])
    assert [label.failed for label in list_labels(runs.store, KEY, ["*"])] == expected_labels


def test_list_labels_only_named_outside_scores_count_with_upstream_weight(runs):
    runs.add_runs([make_support_run(0, True)], scores=make_scores(True, "latency"))
    runs.add_runs([make_support_run(1, True)], scores=[Score("feedback", "fail", kind="judge")])
    runs.add_runs(
        [make_support_run(2, True)], scores=make_scores(True), sampling=SamplingDecision(upstream_probability=0.25)
    )
    assert [label.weight for label in list_labels(runs.store, KEY, ["feed*"])] == [4]


def test_list_labels_reviews_are_weighted_by_inverse_review_rate(runs):
    reviewed_ids = runs.add_runs([make_support_run(0, True)], flagged=True, reviewed=True)
    reviewed_ids += runs.add_runs([make_support_run(1, False)], reviewed=True)
    runs.add_runs([make_support_run(index, False) for index in range(2, 10)])
    for trace_id in reviewed_ids:
        runs.store.records.add_decisions([(trace_id, ReviewDecision("reviewer", "none"))])
    assert [label.weight for label in list_labels(runs.store, KEY, ["*"])] == pytest.approx([0.2, 1.8])


@pytest.mark.parametrize(("probability", "expected_rule"), [(0.7, "risky"), (0.69, "default"), (None, "default")])
def test_sampler_rule_matches_on_failure_probability(probability, expected_rule):
    config = SamplingConfig(rules=[{"name": "risky", "match": {"min_failure_probability": "70%"}}])
    decision = Sampler(config).decide(make_support_run(0, True), [], reviewed=False, failure_probability=probability)
    assert decision.rule == expected_rule
