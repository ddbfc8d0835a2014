"""Loads the word lists that are stored in YAML files beside the modules that use them."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import re2
import yaml

_LOOKAROUND = re.compile(r"\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)")
_REPEAT_COUNT = re.compile(r"\{(\d+),\d{2,}\}")


def load_word_lists(module_file: str) -> dict[str, Any]:
    """Load the `.yaml` file with the same stem as `module_file`. Every scalar is a string, including `yes` and `no`."""
    text = Path(module_file).with_suffix(".yaml").read_text(encoding="utf-8")
    word_lists: dict[str, Any] = yaml.load(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return word_lists


class WordPattern:
    """A list of regular expressions for lowercase text, compiled on first use.

    An ASCII entry matches whole words. Any other matches anywhere, because Japanese has no spaces.
    """

    def __init__(self, entries: list[str]) -> None:
        self._entries = entries
        words = "|".join(entry for entry in entries if entry.isascii())
        self._word_alternatives = [words] if words else []
        self._other_alternatives = [entry for entry in entries if not entry.isascii()]

    def __or__(self, other: "WordPattern") -> "WordPattern":
        return WordPattern(self._entries + other._entries)

    def search(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(text) if self.may_match(text) else None

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._pattern.fullmatch(text)

    def remove(self, text: str) -> str:
        """Replace each match in `text` with a space."""
        return self._pattern.sub(" ", text) if self.may_match(text) else text

    def may_match(self, text: str) -> bool:
        """Return False if `search` cannot match. This is much faster than a `search` that does."""
        return bool(self._prefilter.Match(text.encode(errors="replace")))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = [rf"(?<!\w)(?:{words})(?!\w)" for words in self._word_alternatives]
        return re.compile("|".join(words + self._other_alternatives), re.ASCII)

    @cached_property
    def _prefilter(self) -> Any:
        """RE2 rejects most texts far faster than `re`. It lacks look-around, so it gets a more permissive pattern."""
        words = [rf"(?:^|\W)(?:{words})(?:\W|$)" for words in self._word_alternatives]
        source = _LOOKAROUND.sub("", "|".join(words + self._other_alternatives))
        prefilter = re2.Set.SearchSet()
        prefilter.Add(_REPEAT_COUNT.sub(r"{\1,}", source))
        prefilter.Compile()
        return prefilter


def load_patterns(module_file: str) -> dict[str, WordPattern]:
    """Load each list in the `.yaml` file beside `module_file` as a `WordPattern`."""
    return {name: WordPattern(entries) for name, entries in load_word_lists(module_file).items()}
