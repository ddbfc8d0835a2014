"""Pretrained vectors of words and parts of words. They let a tagger generalize to words that it was not trained on."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tracesieve.redaction.core.languages import MODEL_DIRECTORY
from tracesieve.redaction.names.word_table import decode_trie

SUBWORD_DIMENSIONS = 32
QUANTIZATION_STEP = 0.25
"""The value of one int8 step, in standard deviations."""
WORD_START = "▁"
UNSPACED_SCRIPTS = ("han", "hangul")
"""The scripts whose subwords have no `WORD_START` prefix."""
MAX_SUBWORD_COUNT = 5
# For each subword count, the weights that give the first subword's vector and the mean vector.
_POOLING_WEIGHTS = QUANTIZATION_STEP * np.array(
    [
        [np.arange(MAX_SUBWORD_COUNT) < min(count, 1), (np.arange(MAX_SUBWORD_COUNT) < count) / max(count, 1)]
        for count in range(MAX_SUBWORD_COUNT + 1)
    ],
    np.float32,
)
_PADDING_IDS = [[0] * (MAX_SUBWORD_COUNT - count) for count in range(MAX_SUBWORD_COUNT + 1)]


class SubwordTable:
    """The subwords of one `script`, which `scripts/taggers/subwords.py` selects."""

    def __init__(self, script: str) -> None:
        with np.load(get_subword_path(script)) as arrays:
            self._trie, self._vectors = decode_trie(arrays["trie"]), arrays["vectors"]
        self._prefix = "" if script in UNSPACED_SCRIPTS else WORD_START

    def split_word(self, word: str) -> list[int]:
        """Return the ids of the first subwords of the folded `word`, by longest match."""
        remainder = self._prefix + word
        if (subword_id := self._trie.get(remainder)) is not None:
            return [subword_id]
        subword_ids: list[int] = []
        while remainder and len(subword_ids) < MAX_SUBWORD_COUNT and (prefixes := self._trie.prefixes(remainder)):
            subword_ids.append(self._trie[prefixes[-1]])
            remainder = remainder[len(prefixes[-1]) :]
        return subword_ids

    def pool_vectors(self, id_lists: Sequence[list[int]]) -> np.ndarray:
        """Return a row for each list of subword ids: the first subword's vector, then the mean vector, or zeros."""
        padded_ids: list[int] = []
        for subword_ids in id_lists:
            padded_ids += subword_ids
            padded_ids += _PADDING_IDS[len(subword_ids)]
        vectors = self._vectors.take(padded_ids, axis=0).astype(np.float32)
        weights = _POOLING_WEIGHTS.take(list(map(len, id_lists)), axis=0)
        pooled: np.ndarray = weights @ vectors.reshape(len(id_lists), MAX_SUBWORD_COUNT, -1)
        return pooled.reshape(len(id_lists), -1)


def get_subword_path(script: str) -> Path:
    return MODEL_DIRECTORY / f"{script}.subwords.npz"


@cache
def load_subword_table(script: str) -> SubwordTable:
    """Load the subwords of `script` on first use, once per process."""
    return SubwordTable(script)
