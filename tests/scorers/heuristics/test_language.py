import pytest

from tracesieve.scorers.heuristics.language import stem_word


@pytest.mark.parametrize(
    "words",
    ["ship ships shipped shipping", "address addresses", "query queries queried", "use uses", "add adds added"],
)
def test_stem_word_inflections_share_one_stem(words):
    assert len(set(map(stem_word, words.split()))) == 1


@pytest.mark.parametrize("word", ["add", "yes", "1000", "v2s"])
def test_stem_word_short_or_non_alphabetic_word_is_unchanged(word):
    assert stem_word(word) == word
