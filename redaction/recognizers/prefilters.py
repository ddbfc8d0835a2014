"""Select the recognizers that a text needs, with a few linear-time passes of RE2."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress

import re2

from tracesieve.redaction.recognizers.base import MATCH_ALL, Recognizer

_MAX_AUTOMATON_BYTES = 16 * 2**20
_KEYWORD = re.compile("[A-Za-z]{4}")
_PATTERN_TOKEN = re.compile(r"(\(\?:|\[\w+\]|.)(\??)")
_MIN_WORD_LIST_LENGTH = 2500
_NO_MATCH = [0]

_Matcher = Callable[[bytes], list[int] | None]


class RecognizerSelector:
    """Tests the triggers and prefilters of `recognizers`, which are in order of precedence."""

    def __init__(self, recognizers: Sequence[Recognizer]) -> None:
        self._recognizers = recognizers
        expressions = [recognizer.trigger or recognizer.prefilter for recognizer in recognizers]
        # RE2 builds states on demand. Keywords need many states, and character classes would multiply them.
        groups: dict[tuple[bool, bool], list[int]] = {}
        for index, expression in enumerate(expressions):
            is_word_list = len(expression) >= _MIN_WORD_LIST_LENGTH
            groups.setdefault((is_word_list, bool(_KEYWORD.search(expression))), []).append(index)
        self._automata = [(group, _compile_set(*(expressions[index] for index in group))) for group in groups.values()]

    def select_recognizers(self, texts: list[str]) -> list[tuple[Recognizer, list[int]]]:
        """Return each recognizer whose prefilter matches any of `texts`, with the indexes of those texts."""
        encoded_texts = [text.encode() for text in texts]
        text_indexes: list[list[int]] = [[] for _ in self._recognizers]
        # Each automaton processes all texts consecutively, while its tables are in the CPU cache.
        for group, match_set in self._automata:
            for text_index, matches in enumerate(map(match_set, encoded_texts)):
                if matches != _NO_MATCH:
                    # If not even MATCH_ALL matched, RE2 ran out of memory.
                    for index in [group[match - 1] for match in matches if match] if matches else group:
                        text_indexes[index].append(text_index)
        selections = []
        for recognizer, indexes in compress(zip(self._recognizers, text_indexes, strict=True), text_indexes):
            if recognizer.trigger:
                match_set = _compile_set(recognizer.prefilter)
                indexes = [index for index in indexes if match_set(encoded_texts[index]) != _NO_MATCH]
            if indexes:
                selections.append((recognizer, indexes))
        return selections


def expand_pattern(pattern: str) -> set[str]:
    """Return every string that `pattern` matches. It may use only letters, `(?:a|b)`, `[ab]`, `|` and `?`.

    RE2 merges the common prefixes of sorted strings, and then builds each state many times faster.
    """
    stack: list[tuple[set[str], set[str]]] = []
    finished: set[str] = set()  # The strings of the earlier alternatives of the current group.
    prefixes = {""}
    for token, optional_sign in _PATTERN_TOKEN.findall(pattern):
        if token == "(?:":
            stack.append((finished, prefixes))
            finished, prefixes = set(), {""}
        elif token == "|":
            finished, prefixes = finished | prefixes, {""}
        else:
            choices = set(token.strip("[]"))
            if token == ")":
                choices, (finished, prefixes) = finished | prefixes, stack.pop()
            prefixes = {prefix + choice for prefix in prefixes for choice in choices} | (
                prefixes if optional_sign else set()
            )
    return finished | prefixes


@cache
def compile_prefilter(expression: str) -> Callable[[bytes], bool]:
    """Return a function that tests whether the RE2 `expression` may match somewhere in UTF-8 text."""
    match_set = _compile_set(expression)
    return lambda encoded_text: match_set(encoded_text) != _NO_MATCH


@cache
def _compile_set(*expressions: str) -> _Matcher:
    """Compile `expressions` into one set. MATCH_ALL has index 0, to distinguish no match from an RE2 failure."""
    options = re2.Options()
    options.max_mem = _MAX_AUTOMATON_BYTES
    options.log_errors = False
    automaton = re2.Set.SearchSet(options)
    for expression in (MATCH_ALL, *expressions):
        automaton.Add(expression)
    automaton.Compile()
    return automaton.Match  # type: ignore[no-any-return]
