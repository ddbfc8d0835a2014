"""Build the table that identifies languages. The code of a word lists its Zipf frequency in each language."""

import math
import re
from collections import Counter, defaultdict

import wordfreq

from tracesieve.redaction.core.languages import SCRIPT_LETTERS, load_languages
from tracesieve.redaction.names.routing import PROFILE_LANGUAGES, PROFILE_TABLE
from tracesieve.redaction.names.tagger_features import fold_word, simplify_han
from tracesieve.redaction.names.word_table import save_word_table

_SUPPORTED_WORD_COUNT = 6000
_OTHER_WORD_COUNT = 2000
_MIN_ZIPF = 3


def build_profiles() -> None:
    zipf_by_word: dict[str, dict[str, int]] = defaultdict(dict)
    selected_words = set()
    for script, languages in PROFILE_LANGUAGES.items():
        for language in languages:
            frequencies = _read_frequencies(language, script)
            word_count = _SUPPORTED_WORD_COUNT if language in load_languages() else _OTHER_WORD_COUNT
            selected_words.update(word for word, _ in frequencies.most_common(word_count))
            for word, frequency in frequencies.items():
                if (zipf := round(math.log10(frequency) + 9)) >= _MIN_ZIPF:
                    zipf_by_word[word][language] = zipf
    codes = {
        word: " ".join(f"{language}{zipf}" for language, zipf in zipf_by_word[word].items())
        for word in selected_words
        if zipf_by_word[word]
    }
    save_word_table(PROFILE_TABLE, codes)


def _read_frequencies(language: str, script: str) -> Counter[str]:
    """Return the frequency of each folded word, or of each character in the Han script."""
    frequencies: Counter[str] = Counter()
    letters = re.compile(f"[{SCRIPT_LETTERS[script]}]" + ("" if script == "han" else "+"))
    for word, frequency in wordfreq.get_frequency_dict(language, "small").items():
        if script == "han" or letters.fullmatch(word):
            for unit in letters.findall(word):
                frequencies[fold_word(unit)] += frequency
    if language == "zh":  # wordfreq converts its Chinese text to simplified characters.
        for character in map(chr, range(0x4E00, 0xA000)):
            if frequency := frequencies[simplify_han(character)]:
                frequencies[character] = max(frequencies[character], frequency / 3)
    return frequencies
