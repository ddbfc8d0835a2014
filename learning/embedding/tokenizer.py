"""A Unigram tokenizer over a memory-mapped trie.

For the default model's 500,000 tokens, the `tokenizers` library needs 700 MB of memory and 4 seconds to load.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import marisa_trie
import numpy as np

WORD_START = "▁"
_TRIE_FILE = "tokens.marisa"
_SCORES_FILE = "token_scores.npy"
_MAX_TOKEN_LENGTH = 32
_UNKNOWN_CHARACTER_SCORE = -30.0


class UnigramTokenizer:
    """Splits words into the tokens of the vocabulary that `write_vocabulary` saved in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._trie = marisa_trie.Trie().mmap(str(directory / _TRIE_FILE))
        self._scores = memoryview(np.load(directory / _SCORES_FILE, mmap_mode="r"))

    def encode_word(self, word: str) -> list[int]:
        """Return the token ids of the most probable segmentation (Viterbi), without unknown characters."""
        text = WORD_START + word
        if (word_id := self._trie.get(text)) is not None:  # A split of a whole token is hardly ever more probable.
            return [word_id]
        best_scores = [0.0] + [-math.inf] * len(text)
        last_steps: list[tuple[int, int | None]] = [(0, None)] * (len(text) + 1)  # The start and id of a token.
        for start in range(len(text)):
            candidates = list(self._trie.iter_prefixes_with_ids(text[start : start + _MAX_TOKEN_LENGTH]))
            for token, token_id in [(text[start], None), *candidates]:
                end = start + len(token)
                score = best_scores[start] + (_UNKNOWN_CHARACTER_SCORE if token_id is None else self._scores[token_id])
                if score > best_scores[end]:
                    best_scores[end], last_steps[end] = score, (start, token_id)
        token_ids = []
        end = len(text)
        while end:
            end, token_id = last_steps[end]
            if token_id is not None:
                token_ids.append(token_id)
        return token_ids[::-1]


def write_vocabulary(vocabulary: Sequence[tuple[str, float]], directory: Path) -> list[int]:
    """Save pairs of token and log probability to `directory`, and return the id that the trie gives each token."""
    trie = marisa_trie.Trie([token for token, _ in vocabulary])
    trie.save(str(directory / _TRIE_FILE))
    token_ids = [trie[token] for token, _ in vocabulary]
    scores = np.zeros(len(trie), np.float32)
    scores[token_ids] = [score for _, score in vocabulary]
    np.save(directory / _SCORES_FILE, scores)
    return token_ids
