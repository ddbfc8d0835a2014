"""Run the small convolutional network that rates words as names. `scripts/taggers/` trains one for each language."""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate, chain, compress, islice, repeat
from operator import not_
from pathlib import Path

import numpy as np

from tracesieve.redaction.core.cache import GenerationalCache
from tracesieve.redaction.core.languages import MODEL_DIRECTORY, load_languages
from tracesieve.redaction.names.subwords import load_subword_table
from tracesieve.redaction.names.tagger_features import PADDING, Token, describe_token
from tracesieve.redaction.names.word_table import decode_strings

_MAX_BLOCK_ROWS = 64  # A larger matrix product starts BLAS threads, which busy-wait.
_CACHE_MEGABYTES = 16


class NameTagger:
    """The tagger of the language with the code `language`. Thread-safe.

    Each unit is the projection of its feature embeddings and its subword vectors. Residual convolutions of width 3
    add its context, and a linear layer gives the log-odds that it is part of a name.
    """

    def __init__(self, language: str) -> None:
        self._language = language
        self._subwords = load_subword_table(load_languages()[language].script)
        with np.load(get_model_path(language)) as arrays:
            features = decode_strings(arrays["features"])
            self._feature_ids = dict(zip(features, range(1, len(features) + 1), strict=True))
            self._embeddings = np.pad(arrays["embeddings"], ((1, 0), (0, 0)))  # Row 0 is for unknown features.
            self._projection = arrays["projection"]
            self._layers = list(zip(arrays["dilations"].tolist(), arrays["kernels"], arrays["biases"], strict=True))
            self._output_weights, self._output_bias = arrays["output_weights"], arrays["output_bias"]
        self.context_size: int = sum(dilation for dilation, _, _ in self._layers)
        """The number of units on each side that affect a unit's result."""
        # The input rows of each token are bytes, because joining those is much faster than stacking arrays.
        self._rows_by_token: GenerationalCache[Token, bytes] = GenerationalCache(_CACHE_MEGABYTES, len)
        self._padding = self._embed_tokens([PADDING])[0] * self.context_size

    def predict_log_odds(self, tokens: list[Token]) -> list[float]:
        """Return the log-odds that each unit of `tokens` is part of a name."""
        return self._run_network(self._get_rows(tokens))

    def predict_batch(self, token_lists: list[list[Token]]) -> list[list[float]]:
        """Return exactly the `predict_log_odds` of each of `token_lists`. Their new tokens are embedded together."""
        rows = iter(self._get_rows(list(chain.from_iterable(token_lists))))
        return [self._run_network(islice(rows, len(tokens))) for tokens in token_lists]

    def _run_network(self, token_rows: Iterable[bytes]) -> list[float]:
        content = b"".join([self._padding, *token_rows, self._padding])
        rows = np.frombuffer(content, np.float32).reshape(-1, len(self._output_weights))
        log_odds: list[float] = []
        while len(rows) - len(log_odds) > 2 * self.context_size:
            hidden = rows[len(log_odds) : len(log_odds) + _MAX_BLOCK_ROWS]
            for dilation, kernel, bias in self._layers:
                products = hidden @ kernel
                update = products[0, : -2 * dilation] + products[1, dilation:-dilation]
                update += products[2, 2 * dilation :]
                update += bias
                hidden = hidden[dilation:-dilation] + np.maximum(update, 0)
            log_odds += (hidden.dot(self._output_weights) + self._output_bias).tolist()
        return log_odds

    def _get_rows(self, tokens: list[Token]) -> list[bytes]:
        rows = self._rows_by_token.get_recent(tokens)
        if None in rows:
            rows = [row or self._rows_by_token.get(token) for token, row in zip(tokens, rows, strict=True)]
            if new_tokens := list(dict.fromkeys(compress(tokens, map(not_, rows)))):
                new_rows = dict(zip(new_tokens, self._embed_tokens(new_tokens), strict=True))
                return [row or new_rows[token] for token, row in zip(tokens, rows, strict=True)]
        return rows  # type: ignore[return-value]

    def _embed_tokens(self, tokens: list[Token]) -> list[bytes]:
        """Compute, cache and return the input rows of each of `tokens`."""
        units_by_token = list(map(describe_token, repeat(self._language), tokens))
        units = list(chain.from_iterable(units_by_token))
        features = [unit.features for unit in units]
        feature_ids = list(map(self._feature_ids.get, chain.from_iterable(features), repeat(0)))
        offsets = [0, *accumulate(map(len, features))][:-1]
        embeddings = np.add.reduceat(self._embeddings.take(feature_ids, axis=0).astype(np.float32), offsets)
        inputs = np.concatenate((embeddings, self._subwords.pool_vectors([unit.subword_ids for unit in units])), axis=1)
        # One product per unit, so that its rounding does not depend on which other tokens are new.
        outputs = inputs[:, None] @ self._projection
        content, row_size = outputs.tobytes(), outputs.strides[0]
        rows, start = [], 0
        for token, token_units in zip(tokens, units_by_token, strict=True):
            rows.append(content[start : (start := start + len(token_units) * row_size)])
            self._rows_by_token.put(token, rows[-1])
        return rows


def get_model_path(language: str) -> Path:
    return MODEL_DIRECTORY / f"{language}.tagger.npz"


@cache
def load_tagger(language: str) -> NameTagger:
    """Load a tagger on first use, once per process."""
    return NameTagger(language)
