"""A compact read-only mapping from words to short codes. It needs 6 bytes per word, where a dict needs over 100."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from marisa_trie import Trie

from tracesieve.redaction.core.languages import MODEL_DIRECTORY


class WordTable:
    """The table that `save_word_table` wrote to `path`."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._trie = decode_trie(arrays["trie"])
            self._codes = decode_strings(arrays["codes"])
            # A memoryview yields Python integers, which is much faster than creating NumPy scalars.
            self._code_indexes = arrays["code_indexes"].data
        self._get_word_id = self._trie.get
        self.find_prefixes: Callable[[str], list[str]] = self._trie.prefixes
        """Returns the words that start a text, shortest first."""

    def get_code(self, word: str) -> str:
        """Return the code of `word`, or "" if it is not in the table."""
        word_id = self._get_word_id(word)
        return "" if word_id is None else self._codes[self._code_indexes[word_id]]

    def select_words(self, predicate: Callable[[str], bool]) -> list[str]:
        """Return the words whose code satisfies `predicate`."""
        is_selected = np.array(list(map(predicate, self._codes)))[np.asarray(self._code_indexes)]
        return list(map(self._trie.restore_key, np.flatnonzero(is_selected).tolist()))


def get_table_path(name: str) -> Path:
    return MODEL_DIRECTORY / f"{name}.words.npz"


@cache
def load_word_table(name: str) -> WordTable:
    """Load the table of a language, or the name table of a script, once per process."""
    return WordTable(get_table_path(name))


def save_word_table(name: str, codes_by_word: Mapping[str, str]) -> None:
    trie = Trie(codes_by_word)
    codes, code_indexes = np.unique(
        [codes_by_word[trie.restore_key(word_id)] for word_id in range(len(trie))], return_inverse=True
    )
    np.savez_compressed(
        get_table_path(name),
        trie=encode_trie(trie),
        codes=encode_strings(codes.tolist()),
        code_indexes=code_indexes.astype(np.min_scalar_type(len(codes))),
    )


def encode_trie(trie: Trie) -> np.ndarray:
    return np.frombuffer(trie.tobytes(), np.uint8)


def decode_trie(array: np.ndarray) -> Trie:
    return Trie().frombytes(array.tobytes())


def encode_strings(strings: list[str]) -> np.ndarray:
    """Return `strings`, none of which has a line break, as one array of bytes."""
    return np.frombuffer("\n".join(strings).encode(), np.uint8)


def decode_strings(array: np.ndarray) -> list[str]:
    return array.tobytes().decode().split("\n")
