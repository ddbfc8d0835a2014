"""Run the NER model to estimate the probability that words in context are a person's name."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from tracesieve.common.errors import UserError
from tracesieve.redaction.names.model_cache import ensure_converted_model

_BATCH_SIZE = 32
_MAX_TOKENS_PER_WORD = 8


class ContextWindow(NamedTuple):
    """The words to classify, with the words on each side."""

    left_context: tuple[str, ...]
    words: tuple[str, ...]
    right_context: tuple[str, ...]


class NameModel:
    """A token classifier: an int8 CTranslate2 encoder, followed by a linear head that runs in NumPy."""

    def __init__(self, name: str, revision: str | None) -> None:
        self.directory = ensure_converted_model(name, revision)
        self._encoder = ctranslate2.Encoder(str(self.directory), compute_type="int8", intra_threads=1)
        self._encode = _load_encoder(self.directory / "tokenizer.json")
        self._start_token_id, self._end_token_id = self._encode("").ids
        with np.load(self.directory / "head.npz") as head:
            self._weight, self._bias, self._person_label_ids = head["weight"], head["bias"], head["person"]
        self._encode_word_cached = lru_cache(maxsize=20_000)(self._encode_word)

    def predict_probabilities(self, windows: Sequence[ContextWindow]) -> list[tuple[float, ...]]:
        """Return, for each window, the probability that each of its `words` is part of a person's name."""
        encodings = [self._encode_window(window) for window in windows]
        # Batching windows of similar length reduces padding.
        indexes_by_length = sorted(range(len(windows)), key=lambda index: len(encodings[index][0]))
        probabilities: list[tuple[float, ...]] = [()] * len(windows)
        for batch_start in range(0, len(indexes_by_length), _BATCH_SIZE):
            batch = indexes_by_length[batch_start : batch_start + _BATCH_SIZE]
            output = self._encoder.forward_batch([encodings[index][0] for index in batch])
            for index, hidden_states in zip(batch, np.array(output.last_hidden_state), strict=True):
                word_states = hidden_states[encodings[index][1]]
                # Use einsum, because a matrix product starts BLAS threads that busy-wait.
                odds = np.exp(np.einsum("wd,ld->wl", word_states, self._weight) + self._bias)
                probabilities[index] = tuple((odds[:, self._person_label_ids].sum(axis=1) / odds.sum(axis=1)).tolist())
        return probabilities

    def _encode_word(self, word: str) -> list[int]:
        token_ids: list[int] = self._encode(f" {word}", add_special_tokens=False).ids
        return token_ids[:_MAX_TOKENS_PER_WORD]

    def _encode_window(self, window: ContextWindow) -> tuple[list[int], list[int]]:
        """Return the token ids, and the index of the first token of each of `window.words`."""
        token_ids = [self._start_token_id]
        word_starts = []
        for word in (*window.left_context, *window.words, *window.right_context):
            word_starts.append(len(token_ids))
            token_ids += self._encode_word_cached(word)
        return [*token_ids, self._end_token_id], word_starts[len(window.left_context) :][: len(window.words)]


@cache
def load_model(name: str, revision: str | None) -> NameModel:
    """Load a model once per process; all redactors share it.

    Args:
        name: A model name on the Hugging Face hub, or a local directory.
        revision: The hub revision. None selects the pinned revision of the default model, or `main` of any other.

    Raises:
        UserError: The model cannot be downloaded, converted or loaded.
    """
    try:
        return NameModel(name, revision)
    except UserError:
        raise
    except Exception as error:  # The hub client, the file system and the runtime share no exception type.
        reason = (str(error).strip().splitlines() or [""])[0][:200]
        raise UserError(
            f"cannot load the name model {name} ({type(error).__name__}: {reason}); "
            "without a network, set redaction.model to a directory that contains it"
        ) from None


def _load_encoder(path: Path) -> Callable[..., Any]:
    """Return the tokenizer's `encode`, without padding. transformers and litellm still require tokenizers 0.x."""
    tokenizer: Any = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        return partial(tokenizer.compile().encode, padding=None)
    tokenizer.no_padding()
    return partial(tokenizer.encode)
