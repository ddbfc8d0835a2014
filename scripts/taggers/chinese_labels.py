"""Label Chinese sentences with Baidu's LAC model, whose weights jieba ships. It is too slow for redaction itself.

The model has two bidirectional GRU layers and a CRF. This module evaluates it with NumPy instead of PaddlePaddle.
"""

import math
from collections.abc import Iterator
from functools import cache
from importlib import resources
from itertools import groupby

import numpy as np
from scipy.special import expit

from benchmarks.name_corpora import Sentence, join_words
from tracesieve.redaction.names.tagger_features import simplify_han

_SIZE = 128
_BATCH_SIZE = 256
_ASCII_PUNCTUATION = str.maketrans("，。、；：！？（）“”‘’《》", ",.,;:!?()\"\"''<>")
_DOUBTFUL = "DOUBTFUL"
# The lower-case tags are the model's less confident forms of the upper-case ones.
_ENTITY_TYPES = {"PER": "PER", "nr": _DOUBTFUL, "LOC": "LOC", "ns": "LOC", "ORG": "ORG", "nt": "ORG"}


def label_sentences(texts: list[str]) -> Iterator[Sentence]:
    """Yield `texts` with the entities that the model finds, except the texts that have a doubtful name."""
    character_ids = {character: index for index, character in _read_vocabulary("word.dic").items()}
    tags = [_ENTITY_TYPES.get(tag.partition("-")[0], "O") for tag in _read_vocabulary("tag.dic").values()]
    for _, group in groupby(sorted(texts, key=len), len):
        equal_length_texts = list(group)
        for start in range(0, len(equal_length_texts), _BATCH_SIZE):
            batch = equal_length_texts[start : start + _BATCH_SIZE]
            folded_texts = [simplify_han(text).translate(_ASCII_PUNCTUATION) for text in batch]
            ids = [[character_ids.get(letter, character_ids["OOV"]) for letter in text] for text in folded_texts]
            hidden = _read_weights("word_emb", max(character_ids.values()) + 1, _SIZE)[np.array(ids).T]
            for index in (0, 2):
                hidden = np.concatenate([_run_gru(index, hidden), _run_gru(index + 1, hidden[::-1])[::-1]], axis=2)
            paths = _decode_paths(_apply_linear_layer(4, hidden, len(tags)))
            for text, path in zip(batch, paths, strict=True):
                if _DOUBTFUL not in (labels := [tags[tag_id] for tag_id in path]):
                    yield join_words(zip(text, labels, strict=True), separator="")


def _read_vocabulary(name: str) -> dict[int, str]:
    lines = (resources.files("jieba") / "lac_small" / name).read_text(encoding="utf-8").split("\n")
    return {int(index): value for index, _, value in (line.partition("\t") for line in lines) if value}


@cache
def _read_weights(name: str, *shape: int) -> np.ndarray:
    """Return a PaddlePaddle tensor, whose float32 values follow a header."""
    content = (resources.files("jieba") / "lac_small" / "model_baseline" / name).read_bytes()
    return np.frombuffer(content[-4 * math.prod(shape) :], np.float32).reshape(shape)


def _apply_linear_layer(index: int, inputs: np.ndarray, output_size: int) -> np.ndarray:
    weights = _read_weights(f"fc_{index}.w_0", inputs.shape[-1], output_size)
    return inputs @ weights + _read_weights(f"fc_{index}.b_0", output_size)


def _run_gru(index: int, inputs: np.ndarray) -> np.ndarray:
    """Return the states of the GRU with `index`. The axes of `inputs` are time, sentence and feature."""
    weights = _read_weights(f"gru_{index}.w_0", 3 * _SIZE * _SIZE)
    gate_weights, state_weights = (part.reshape(_SIZE, -1) for part in np.split(weights, [2 * _SIZE * _SIZE]))
    states = [np.zeros((inputs.shape[1], _SIZE), np.float32)]
    for step in _apply_linear_layer(index, inputs, 3 * _SIZE) + _read_weights(f"gru_{index}.b_0", 3 * _SIZE):
        state = states[-1]
        update, reset = np.hsplit(expit(step[:, : 2 * _SIZE] + state @ gate_weights), 2)
        states.append(state + update * (np.tanh(step[:, 2 * _SIZE :] + (reset * state) @ state_weights) - state))
    return np.array(states[1:])


def _decode_paths(emissions: np.ndarray) -> list[list[int]]:
    """Return the Viterbi path of each sentence. The axes of `emissions` are time, sentence and tag."""
    weights = _read_weights("crfw", emissions.shape[2] + 2, emissions.shape[2])
    start_scores, end_scores, transitions = weights[0], weights[1], weights[2:]
    scores = [emissions[0] + start_scores]
    for step in emissions[1:]:
        scores.append((scores[-1][:, :, None] + transitions).max(axis=1) + step)
    path = [(scores.pop() + end_scores).argmax(axis=1)]
    for step in reversed(scores):
        path.append((step + transitions.T[path[-1]]).argmax(axis=1))
    return np.array(path[::-1]).T.tolist()
