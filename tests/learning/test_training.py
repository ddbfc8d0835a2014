import random
from dataclasses import replace

import numpy as np
import pytest

from tests.learning.factories import make_support_run
from tests.scorers.factories import make_reply, make_run, make_user_message
from tracesieve.learning.predictor.features import extract_features
from tracesieve.learning.predictor.labels import Label
from tracesieve.learning.predictor.model import predict_failure
from tracesieve.learning.predictor.training import train_predictor
from tracesieve.learning.predictor.validation import compute_auroc, fit_calibration
from tracesieve.schemas.run import Run
from tracesieve.schemas.score import Score


def make_example(run, failed, weight=1.0):
    return Label(run.trace_id, 1, run.session_id or run.trace_id, failed, weight), extract_features(run, [])


def make_examples(count):
    return [make_example(make_support_run(index, index % 3 == 0), index % 3 == 0) for index in range(count)]


def predict_run(predictor, run):
    return predict_failure(predictor, run.trace_id, extract_features(run, []))


def test_train_predictor_visible_failure_predicts_new_runs_with_evidence():
    predictor = train_predictor("shop", "support", make_examples(60))
    failure, success = (predict_run(predictor, make_support_run(100, failed)) for failed in (True, False))
    assert failure.probability > 0.8 > 0.2 > success.probability
    assert any("refund_order returned an error" in sentence or "unable" in sentence for sentence in failure.evidence)
    assert success.evidence == []


def test_train_predictor_japanese_failure_is_learned():
    def make_japanese_run(index, failed):
        reply = "申し訳ございませんが対応できかねます" if failed else "返金の手続きが完了しました"
        return make_run(
            make_user_message("返金してください"), make_reply(f"注文{index}の件、{reply}"), trace_id=str(index)
        )

    examples = [make_example(make_japanese_run(index, index % 2 == 0), index % 2 == 0) for index in range(40)]
    run = make_run(make_user_message("返金して"), make_reply("大変申し訳ないのですが、対応できかねる状況です"))
    assert predict_run(train_predictor("shop", "support", examples), run).probability > 0.6


def test_train_predictor_too_few_failures_is_inactive_and_says_why():
    status = train_predictor("shop", "support", make_examples(20)).status
    assert (status.active, status.auroc) == (False, None)
    assert "has 7 and 13" in status.reason


@pytest.mark.parametrize("seed", range(10))
def test_train_predictor_shuffled_labels_is_inactive(seed):
    labels, features = map(list, zip(*make_examples(100), strict=True))
    random.Random(seed).shuffle(labels)
    assert not train_predictor("shop", "support", list(zip(labels, features, strict=True))).status.active


def test_train_predictor_labels_that_only_sessions_explain_is_inactive():
    rng = random.Random(0)
    outcomes = [rng.random() < 0.5 for _ in range(40)]
    examples = [
        make_example(make_support_run(session, False, trace_id=f"{session}/{turn}", session_id=str(session)), failed)
        for session, failed in enumerate(outcomes)
        for turn in range(5)
    ]
    assert not train_predictor("shop", "support", examples).status.active


def test_train_predictor_sampling_weights_shift_probabilities():
    rng = random.Random(0)
    outcomes = [index % 2 == 0 and rng.random() < 0.6 for index in range(200)]
    examples = [make_example(make_support_run(index, index % 2 == 0), outcomes[index]) for index in range(200)]
    weighted = [(replace(label, weight=1 if label.failed else 6), features) for label, features in examples]
    runs = [make_support_run(index, True) for index in range(1000, 1030)]
    means = [
        np.mean([predict_run(predictor, run).probability for run in runs])
        for predictor in (train_predictor("shop", "support", items) for items in (examples, weighted))
    ]
    assert means == pytest.approx([0.6, 0.2], abs=0.12)


def test_predict_failure_mislabelled_training_run_does_not_show_its_label():
    run = make_support_run(500, False)
    predictor = train_predictor("shop", "support", [*make_examples(60), make_example(run, True)])
    assert predict_run(predictor, run).probability < 0.2


def test_predict_failure_empty_run_gives_probability():
    assert 0 < predict_run(train_predictor("shop", "support", make_examples(60)), Run()).probability < 1


def test_extract_features_labels_and_attributes_have_no_effect():
    run = make_support_run(0, True)
    scores = [Score("feedback", "fail", kind="outside"), Score("quality", "fail", kind="judge")]
    labelled_run = replace(run, outside_scores=scores[:1], attributes={"reward": 0})
    assert extract_features(labelled_run, scores) == extract_features(run, [])


@pytest.mark.parametrize("seed", range(5))
def test_compute_auroc_equals_weighted_count_of_pairs(seed):
    rng = np.random.default_rng(seed)
    scores, failed, weights = rng.integers(5, size=40), rng.integers(2, size=40), rng.random(40)
    pair_weights = np.outer(weights * failed, weights * (1 - failed))
    wins = (np.sign(scores[:, None] - scores) + 1) / 2
    assert compute_auroc(scores, failed, weights) == pytest.approx((wins * pair_weights).sum() / pair_weights.sum())


def test_fit_calibration_recovers_logistic_model():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=20_000)
    failed = (rng.random(len(scores)) < 1 / (1 + np.exp(1 - 2 * scores))).astype(float)
    assert fit_calibration(scores, failed, np.ones(len(scores))) == pytest.approx((2, -1), abs=0.08)
