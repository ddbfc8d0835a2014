"""Static text embeddings: a text's vector is the sum of its distinct words' vectors, scaled to unit length."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, count, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import xxhash
from numpy.typing import NDArray

from tracesieve.common.batches import split_into_batches
from tracesieve.learning.blas import limit_blas_threads
from tracesieve.learning.embedding.tokenizer import UnigramTokenizer
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN

Vectors = NDArray[np.float32]
ItemT = TypeVar("ItemT")

VECTORS_FILE = "vectors.npy"
SCALES_FILE = "scales.npy"
ASCII_MARKER_FILE = "ascii"
MAX_TEXT_LENGTH = 1000
_MAX_CACHED_ENCODINGS = 20_000
_MAX_CACHED_ROWS = 4000  # About 8 MB with the default models.
# Pooling uses dense matrices of this many texts, because SciPy's sparse ones take longer to import than they save.
_TEXTS_PER_CHUNK = 32
_TEXTS_PER_BLOCK = 128
_WORDS_PER_BATCH = 64
# A token's norm is its weight. Below 1, one rare word no longer outweighs the rest of a short text.
_NORM_EXPONENT = 0.7
# On English text, an English model separates intents better than a multilingual one.
_ASCII_MODEL_WEIGHT = 1.7
# Over this range of the share of letters in single-token words, that weight rises from 0.
_KNOWN_SHARE_RANGE = (0.3, 0.6)
# Anything but spaces, punctuation and digits. `\w` would split words at the combining vowels of Indic scripts.
_WORD_PATTERN = re.compile(r"[^\x00-@\[-`{-\xbf\u2000-\u2bff\u3000-\u3004\u3008-\u303f\u30fb]+")


class TextEmbedder:
    """Embeds texts with the converted models in `directories`, and concatenates their vectors. It is thread-safe.

    Attributes:
        model_id: Identifies the models. Vectors with different ids cannot be compared.
    """

    def __init__(self, directories: Sequence[Path]) -> None:
        limit_blas_threads()
        self.model_id = xxhash.xxh3_64_hexdigest(" ".join(directory.name for directory in directories).encode())
        self._models = [_StaticModel(directory) for directory in directories]
        self._word_rows: dict[str, bytes] = {}
        self._row_boundaries = np.cumsum([0, *(model.row_length for model in self._models)]).tolist()

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return one row of unit length for each of `texts`, so that a dot product is a cosine similarity.

        Only the first `MAX_TEXT_LENGTH` characters count, and case, pseudonyms, numbers and punctuation do not. The
        row of a text without words is zero.
        """
        return self.embed_word_lists(list(map(split_words, texts)))

    def embed_word_lists(self, word_lists: Sequence[Sequence[str]]) -> Vectors:
        """Return what `embed_texts` does, given the result of `split_words` for each text."""
        vectors = np.empty((len(word_lists), sum(model.dimension for model in self._models)), np.float32)
        for start in range(0, len(word_lists), _TEXTS_PER_BLOCK):
            block = word_lists[start : start + _TEXTS_PER_BLOCK]
            word_rows = self._load_word_rows(set().union(*block))
            sums = np.vstack(
                [self._sum_rows(chunk, word_rows) for chunk in split_into_batches(block, _TEXTS_PER_CHUNK)]
            )
            parts = [
                model.convert_sums(sums[:, first:end])
                for model, (first, end) in zip(self._models, pairwise(self._row_boundaries), strict=True)
            ]
            vectors[start : start + _TEXTS_PER_BLOCK] = normalize_rows(np.hstack(parts))
        return vectors

    def _load_word_rows(self, words: set[str]) -> Mapping[str, bytes]:
        """Return a mapping that has, for each of `words`, the concatenated rows of all models."""
        if len(self._word_rows) > _MAX_CACHED_ROWS:
            self._word_rows = {}  # Not cleared, because another thread may be reading it.
        word_rows = self._word_rows
        for new_words in split_into_batches(words.difference(word_rows), _WORDS_PER_BATCH):
            rows = np.hstack([model.build_word_rows(new_words) for model in self._models])
            word_rows.update(zip(new_words, map(np.ndarray.tobytes, rows), strict=True))
        return word_rows

    def _sum_rows(self, word_lists: Sequence[Sequence[str]], word_rows: Mapping[str, bytes]) -> Vectors:
        """Return the sum of the rows of each list's distinct words."""
        words, incidence = _build_incidence_matrix(word_lists)
        values = np.frombuffer(b"".join(map(word_rows.__getitem__, words)), np.float32)
        return incidence @ values.reshape(len(words), self._row_boundaries[-1])


class _StaticModel:
    """Gives each word a row to sum over a text: its vector, its length, and its length again if it is one token."""

    def __init__(self, directory: Path) -> None:
        self._vectors = np.asarray(np.load(directory / VECTORS_FILE, mmap_mode="r"))
        self._scales = np.asarray(np.load(directory / SCALES_FILE, mmap_mode="r"))
        self._is_ascii_only = (directory / ASCII_MARKER_FILE).exists()
        self._tokenizer = UnigramTokenizer(directory)
        self._encode_word = lru_cache(_MAX_CACHED_ENCODINGS)(self._encode_uncached_word)
        self.dimension: int = self._vectors.shape[1]
        self.row_length = self.dimension + 2

    def build_word_rows(self, words: Sequence[str]) -> Vectors:
        encodings = list(map(self._encode_word, words))
        token_ids, incidence = _build_incidence_matrix(encodings)
        token_vectors, scales = self._vectors[token_ids].astype(np.float32), self._scales[token_ids]
        weights = scales * (scales * _compute_norms(token_vectors)) ** (_NORM_EXPONENT - 1)
        rows = np.empty((len(words), self.row_length), np.float32)
        rows[:, :-2] = (incidence * weights) @ token_vectors
        rows[:, -2] = list(map(len, words))
        rows[:, -1] = [len(word) * (len(encoding) == 1) for word, encoding in zip(words, encodings, strict=True)]
        return rows

    def convert_sums(self, sums: Vectors) -> Vectors:
        """Return a vector for each sum of word rows. Its length is this model's weight for that text."""
        vectors = sums[:, :-2]
        scales = 1 / _compute_norms(vectors)
        if self._is_ascii_only:
            # In the model's own language nearly every word is a single token. In any other, its vectors are noise.
            known_shares = sums[:, -1] / np.maximum(sums[:, -2], 1)
            scales *= np.interp(known_shares, _KNOWN_SHARE_RANGE, (0, _ASCII_MODEL_WEIGHT))
        return (vectors * scales[:, None]).astype(np.float32, copy=False)

    def _encode_uncached_word(self, word: str) -> list[int]:
        return self._tokenizer.encode_word(word) if word.isascii() or not self._is_ascii_only else []


def _build_incidence_matrix(rows: Sequence[Sequence[ItemT]]) -> tuple[list[ItemT], Vectors]:
    """Return the distinct items of `rows`, and a matrix with a column for each that has 1 in the rows with it."""
    all_items = list(chain.from_iterable(rows))
    columns = dict(zip(dict.fromkeys(all_items), count()))
    matrix = np.zeros((len(rows), len(columns)), np.float32)
    row_indexes = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    matrix[row_indexes, np.fromiter(map(columns.__getitem__, all_items), np.intp)] = 1
    return list(columns), matrix


def _compute_norms(vectors: Vectors) -> Vectors:
    """Return the length of each row, or a tiny positive value for a zero row."""
    norms: Vectors = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)
    return norms


def split_words(text: str) -> list[str]:
    """Return the lower-case words that determine the embedding of `text`."""
    text = PSEUDONYM_PATTERN.sub(" ", text[:MAX_TEXT_LENGTH])
    return _WORD_PATTERN.findall(unicodedata.normalize("NFKC", text).lower())


def normalize_rows(vectors: Vectors) -> Vectors:
    """Return `vectors` with each non-zero row scaled to unit length."""
    return vectors / _compute_norms(vectors)[:, None]
