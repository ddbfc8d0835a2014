from pathlib import Path

import pytest

import tracesieve.scorers
from tracesieve.scorers.word_lists import WordPattern, load_patterns

PATTERN_FILES = [
    "authorization/requests",
    "claims/statements",
    "grounding/values",
    "heuristics/confirmation",
    "heuristics/reactions",
    "heuristics/non_answers",
]


@pytest.mark.parametrize("name", PATTERN_FILES)
def test_load_patterns_every_list_compiles_in_both_engines(name):
    patterns = load_patterns(str(Path(tracesieve.scorers.__file__).parent / f"{name}.py")).values()
    assert not any(pattern.may_match("") or pattern.fullmatch("") for pattern in patterns)


@pytest.mark.parametrize(
    ("text", "is_match"), [("no way", True), ("no problem", False), ("now", False), ("はい。", True)]
)
def test_word_pattern_search_applies_word_boundaries_and_lookahead(text, is_match):
    assert bool(WordPattern(["no(?! problem)", "はい"]).search(text)) == is_match
