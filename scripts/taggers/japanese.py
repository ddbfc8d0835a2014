"""Fit the logistic regression that classifies ambiguous Japanese names, on the even lines of `stockmark_ja`."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from benchmarks.name_corpora import Sentence
from benchmarks.redaction_sets import read_labelled_set
from tracesieve.redaction.core.normalized_text import normalize_text
from tracesieve.redaction.names.japanese import find_candidates, split_sentences
from tracesieve.redaction.names.japanese_features import WEIGHTS_FILE, extract_features
from tracesieve.redaction.names.japanese_words import tokenize_japanese

L2_PENALTY = 3.0
MIN_FEATURE_COUNT = 5
MIN_ABSOLUTE_WEIGHT = 0.05
DECISION_THRESHOLD = 0.25  # Below 0.5, because a missed name costs more than a wrongly redacted word.
BIAS_FEATURE = "any"
SCRIPTS = ("native", "katakana", "dotted")
Example = tuple[list[str], str, float]
"""A candidate's features, its script, and the fraction of its characters that are labelled PERSON."""


def generate_examples(records: list[Sentence]) -> Iterator[Example]:
    for text, spans in records:
        normalized = normalize_text(text)
        person_offsets = {offset for start, end, label in spans if label == "PERSON" for offset in range(start, end)}
        for offset, sentence in split_sentences(normalized.text):
            tokens = tokenize_japanese(sentence, 0, len(sentence))
            for start, end, _, candidate in find_candidates(sentence, tokens):
                offsets = range(*normalized.get_source_span(offset + start, offset + end))
                person_fraction = len(person_offsets.intersection(offsets)) / len(offsets)
                yield extract_features(sentence, tokens, *candidate), candidate.script, person_fraction


def fit_weights(examples: list[Example]) -> dict[str, dict[str, float]]:
    """Return each script's feature weights, with the bias shifted so that a positive sum means a name.

    A weight is the sum of a part that all scripts share and a part for one script.
    """
    feature_rows = [[(part, feature) for part in ("", script) for feature in row] for row, script, _ in examples]
    feature_counts = Counter(feature for row in feature_rows for feature in row)
    feature_names = sorted(feature for feature, count in feature_counts.items() if count >= MIN_FEATURE_COUNT)
    column_indexes = {name: index for index, name in enumerate(feature_names)}
    coordinates = [
        (row_index, column_indexes[feature])
        for row_index, row in enumerate(feature_rows)
        for feature in row
        if feature in column_indexes
    ]
    matrix = sparse.csr_array((np.ones(len(coordinates)), tuple(np.array(coordinates).T)))
    targets = np.array([example[2] for example in examples])

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = matrix @ weights
        loss = (np.logaddexp(0, logits) - targets * logits).sum() + L2_PENALTY / 2 * (weights**2).sum()
        return loss, matrix.T @ (special.expit(logits) - targets) + L2_PENALTY * weights

    weights = optimize.minimize(compute_loss_and_gradient, np.zeros(len(feature_names)), jac=True, method="L-BFGS-B").x
    weights[column_indexes["", BIAS_FEATURE]] -= special.logit(DECISION_THRESHOLD)
    weights_by_script: dict[str, dict[str, float]] = {script: {} for script in SCRIPTS}
    for (part, feature), weight in zip(feature_names, weights.tolist(), strict=True):
        for script in [part] if part else SCRIPTS:
            weights_by_script[script][feature] = weights_by_script[script].get(feature, 0) + weight
    return {
        script: {feature: round(weight, 2) for feature, weight in totals.items() if abs(weight) > MIN_ABSOLUTE_WEIGHT}
        for script, totals in weights_by_script.items()
    }


def train_japanese_classifier(data_directory: Path) -> None:
    examples = list(generate_examples(read_labelled_set(data_directory, "stockmark_ja", training_split=True)))
    WEIGHTS_FILE.write_text(json.dumps(fit_weights(examples), ensure_ascii=False) + "\n", encoding="utf-8")
