"""Train the network that `redaction/names/tagger_network.py` runs. It is small enough for NumPy and one core."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from benchmarks.name_corpora import Sentence
from tracesieve.redaction.core.languages import load_languages
from tracesieve.redaction.names.subwords import load_subword_table
from tracesieve.redaction.names.tagger_features import (
    PADDING,
    Span,
    Token,
    Unit,
    describe_token,
    is_tagged_by_character,
    tokenize_sentence,
)
from tracesieve.redaction.names.tagger_network import get_model_path
from tracesieve.redaction.names.word_table import encode_strings

OTHER, PERSON, OTHER_ENTITY, UNLABELLED = range(4)
WORD_DILATIONS, CHARACTER_DILATIONS = (1, 1, 2), (1, 2, 3)
EMBEDDING_SIZE, HIDDEN_SIZE = 32, 64
EPOCH_COUNT, ENGLISH_EPOCH_COUNT = 4, 7
BATCH_SIZE = 1024
LEARNING_RATE, EMBEDDING_LEARNING_RATE = 0.004, 0.06
MIN_FEATURE_COUNT = 3
FEATURE_DROPOUT = 0.2
UNIT_DROPOUT = 0.06  # The share of units that keep only their first feature, so that the context must identify them.
HIDDEN_DROPOUT = 0.15
Parameters = dict[str, np.ndarray]


class TrainingSet(NamedTuple):
    features: list[str]
    feature_ids: np.ndarray
    """For each distinct unit, its indexes into `features`, padded with -1."""
    subword_vectors: np.ndarray
    sentences: list[np.ndarray]
    """For each sentence, the index and the label of each unit, followed by padding."""


def label_units(sentence: Sentence, unit_spans: list[Span]) -> list[int]:
    labels = [OTHER] * len(unit_spans)
    for start, end, entity_type in sorted(sentence[1], key=lambda span: span[2] == "PERSON"):
        for index, span in enumerate(unit_spans):
            if span[0] < end and span[1] > start:
                labels[index] = PERSON if entity_type == "PERSON" else OTHER_ENTITY
    return labels


def train_tagger(language: str, sentences: list[Sentence]) -> None:
    """Train the tagger of `language` on `sentences`, and overwrite its file."""
    dilations = CHARACTER_DILATIONS if is_tagged_by_character(language) else WORD_DILATIONS
    training_set = _encode_sentences(language, sentences, sum(dilations))
    parameters = _fit_parameters(training_set, dilations, ENGLISH_EPOCH_COUNT if language == "en" else EPOCH_COUNT)
    embedding_step = np.abs(parameters["embeddings"]).max() / 63
    parameters["projection"][:EMBEDDING_SIZE] *= embedding_step
    np.savez_compressed(
        get_model_path(language),
        features=encode_strings(training_set.features),
        embeddings=np.round(parameters["embeddings"] / embedding_step).astype(np.int8),
        projection=parameters["projection"],
        dilations=np.array(dilations),
        kernels=parameters["kernels"],
        biases=parameters["biases"],
        output_weights=parameters["output_weights"][:, 0],
        output_bias=parameters["output_bias"][0],
    )


def _encode_sentences(language: str, sentences: list[Sentence], padding_size: int) -> TrainingSet:
    units: list[Unit] = describe_token(language, PADDING)
    indexes_by_token: dict[Token, range] = {}
    encoded_sentences = []
    for sentence in sentences:
        spans, tokens = tokenize_sentence(language, sentence[0])
        for token in tokens:
            if token not in indexes_by_token:
                start = len(units)
                units += describe_token(language, token)
                indexes_by_token[token] = range(start, len(units))
        indexes = [index for token in tokens for index in indexes_by_token[token]] + [0] * padding_size
        encoded_sentences.append(np.array([indexes, label_units(sentence, spans) + [UNLABELLED] * padding_size]))
    feature_counts: Counter[str] = Counter()
    for unit, count in zip(units, np.bincount(np.hstack(encoded_sentences)[0]).tolist(), strict=True):
        for feature in unit.features:
            feature_counts[feature] += count
    features = sorted(feature for feature, count in feature_counts.items() if count >= MIN_FEATURE_COUNT)
    ids_by_feature = {feature: index for index, feature in enumerate(features)}
    feature_ids = np.full((len(units), max(len(unit.features) for unit in units)), -1)
    for row, unit in zip(feature_ids, units, strict=True):
        row[: len(unit.features)] = [ids_by_feature.get(feature, -1) for feature in unit.features]
    subwords = load_subword_table(load_languages()[language].script)
    vectors = subwords.pool_vectors([unit.subword_ids for unit in units])
    return TrainingSet(features, feature_ids, vectors, encoded_sentences)


def _fit_parameters(training_set: TrainingSet, dilations: tuple[int, ...], epoch_count: int) -> Parameters:
    """Run Adagrad on the embeddings and Adam on the rest, with a learning rate that decays to zero."""
    rng = np.random.default_rng(0)
    shapes_and_scales = {
        "projection": ((EMBEDDING_SIZE + training_set.subword_vectors.shape[1], HIDDEN_SIZE), 0.07),
        "kernels": ((len(dilations), 3, HIDDEN_SIZE, HIDDEN_SIZE), 0.04),
        "biases": ((len(dilations), HIDDEN_SIZE), 0),
        "output_weights": ((HIDDEN_SIZE, 2), 0.05),
        "output_bias": ((2,), 0),
        "embeddings": ((len(training_set.features), EMBEDDING_SIZE), 0.02),
    }
    parameters = {
        name: rng.standard_normal(shape, np.float32) * scale for name, (shape, scale) in shapes_and_scales.items()
    }
    means, squares = ({name: np.zeros_like(value) for name, value in parameters.items()} for _ in range(2))
    context_size, step = sum(dilations), 0
    for epoch in range(epoch_count):
        stream = np.hstack([training_set.sentences[index] for index in rng.permutation(len(training_set.sentences))])
        for start in range(0, stream.shape[1] - BATCH_SIZE, BATCH_SIZE):
            indexes, labels = stream[:, start : start + BATCH_SIZE]
            feature_ids, features, vectors = _sample_inputs(training_set, indexes, rng)
            inputs = np.hstack([features @ parameters["embeddings"][feature_ids], vectors])
            gradients = _compute_gradients(parameters, dilations, inputs, labels[context_size:-context_size], rng)
            step += 1
            decay = min(1, step / 50) * (1 - (epoch + start / stream.shape[1]) / epoch_count)
            gradient = features.T @ gradients.pop("embeddings")
            squares["embeddings"][feature_ids] = square = squares["embeddings"][feature_ids] + gradient**2
            parameters["embeddings"][feature_ids] -= EMBEDDING_LEARNING_RATE * gradient / np.sqrt(square + 0.01)
            for name, gradient in gradients.items():
                means[name] += 0.1 * (gradient - means[name])
                squares[name] += max(0.01, 1 / step) * (gradient**2 - squares[name])
                parameters[name] -= LEARNING_RATE * decay * means[name] / np.sqrt(squares[name] + 1e-8)
    return parameters


def _sample_inputs(
    training_set: TrainingSet, indexes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Return the features in a batch, the weight of each in each unit, and the subword vectors, after dropout."""
    feature_ids = training_set.feature_ids[indexes]
    is_unit_kept = rng.random((len(indexes), 1)) > UNIT_DROPOUT
    weights = (is_unit_kept & (rng.random(feature_ids.shape) > FEATURE_DROPOUT)) / np.float32(1 - FEATURE_DROPOUT)
    weights[:, 0] = 1
    is_present = (feature_ids >= 0) & (weights > 0)
    distinct_ids, columns = np.unique(feature_ids[is_present], return_inverse=True)
    row_starts = np.concatenate([[0], is_present.sum(axis=1).cumsum()])
    features = sparse.csr_array((weights[is_present], columns, row_starts), shape=(len(indexes), len(distinct_ids)))
    return distinct_ids, features, training_set.subword_vectors[indexes] * is_unit_kept


def _compute_gradients(
    parameters: Parameters, dilations: tuple[int, ...], inputs: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> Parameters:
    """Backpropagate the logistic losses of "is a name" and, as an auxiliary task, "is another entity".

    The entry `embeddings` is the gradient of each unit's summed embedding.
    """
    is_kept = rng.integers(256, size=(len(inputs), HIDDEN_SIZE), dtype=np.uint8) >= int(256 * HIDDEN_DROPOUT)
    dropout = is_kept * np.float32(1 / (1 - HIDDEN_DROPOUT))
    hidden = inputs @ parameters["projection"] * dropout
    activations = []
    for dilation, kernel, bias in zip(dilations, parameters["kernels"], parameters["biases"], strict=True):
        windows = (slice(None, -2 * dilation), slice(dilation, -dilation), slice(2 * dilation, None))
        update = sum([hidden[window] @ weights for window, weights in zip(windows, kernel, strict=True)], bias)
        is_active = update > 0
        activations.append((hidden, windows, is_active))
        hidden = hidden[dilation:-dilation] + update * is_active
    errors = expit(hidden @ parameters["output_weights"] + parameters["output_bias"])
    errors -= labels[:, None] == [PERSON, OTHER_ENTITY]
    errors *= (labels[:, None] != UNLABELLED) * np.array([1, 0.5], np.float32)
    gradients = {"output_weights": hidden.T @ errors, "output_bias": errors.sum(axis=0)}
    gradients |= {name: np.empty_like(parameters[name]) for name in ("kernels", "biases")}
    hidden_gradient = errors @ parameters["output_weights"].T
    for layer, (hidden, windows, is_active) in reversed(list(enumerate(activations))):
        update_gradient = hidden_gradient * is_active
        gradients["biases"][layer] = update_gradient.sum(axis=0)
        output_gradient, hidden_gradient = hidden_gradient, np.zeros_like(hidden)
        hidden_gradient[windows[1]] = output_gradient
        for offset, window in enumerate(windows):
            gradients["kernels"][layer, offset] = hidden[window].T @ update_gradient
            hidden_gradient[window] += update_gradient @ parameters["kernels"][layer, offset].T
    hidden_gradient *= dropout
    gradients["projection"] = inputs.T @ hidden_gradient
    gradients["embeddings"] = hidden_gradient @ parameters["projection"][:EMBEDDING_SIZE].T
    return gradients
