"""Identify the language of each sentence from the frequencies of its words. The result depends only on the text."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import NamedTuple

from tracesieve.redaction.core.languages import SCRIPT_LETTERS, load_languages
from tracesieve.redaction.names.japanese_words import HONORIFIC
from tracesieve.redaction.names.lexicon import FAMILIAR, load_lexicon, lookup_word
from tracesieve.redaction.names.tagger_features import Span, fold_word
from tracesieve.redaction.names.word_table import load_word_table

ENGLISH, JAPANESE, UNSUPPORTED = "en", "ja", ""
FUNCTION_WORD_ZIPF = 6
"""A word with this frequency, one in a thousand words, is not a name in that language."""
PROFILE_TABLE = "profiles"
# Languages without a file are identified too, so that their words are not mistaken for names in a similar language.
_OTHER_LANGUAGES = {
    "latin": "ca cs da fi fil hu id is lt lv nb pl ro sh sk sl sv tr vi",
    "cyrillic": "bg mk uk",
    "arabic": "fa ur",
}
PROFILE_LANGUAGES = {
    script: [
        *(code for code, language in load_languages().items() if language.script == script),
        *_OTHER_LANGUAGES.get(script, "").split(),
    ]
    for script in SCRIPT_LETTERS
    if script != "greek"
}
"""The languages that can be identified in each script."""

MAX_SENTENCE_LENGTH = 600
# A sentence does not end after a short word, which may be an initial or an abbreviated title.
_SENTENCE_END = re.compile(
    r"[\n。।!?.](?:(?<![!?.])|(?= )(?<![\W\d]..\.)(?<![\W\d].\.)(?<!^..\.)(?<!^.\.)(?<!\b[A-Z]..\.))"
)
_UNITS = {script: re.compile(f"[{letters}]" + "+" * (script != "han")) for script, letters in SCRIPT_LETTERS.items()}
# Parts of identifiers, paths and addresses are not words.
_UNITS["latin"] = re.compile(
    rf"(?<![\w/=@.{SCRIPT_LETTERS['latin']}]){_UNITS['latin'].pattern}+(?![\d_/=@]|[.:]\w)", re.ASCII
)
_KANA = re.compile("[\u3041-\u30fa]")
_NON_LATIN_LETTER = re.compile("[\u0370-\u1dff\u3041-\ud7af]")

# The scores of all languages of a script are packed into one integer, so that one `sum` adds them all.
_SCORE_BITS = 32
UNLISTED_ZIPF = 2
_SUPPORTED_BONUS = 1
_DEFAULT_BONUS = 3
_MIN_EMBEDDED_WORDS = 4
_MIN_SAMPLED_WORDS = 6
_MAX_SHORT_WORD_LENGTH = 4
_MAX_PARTICLE_LENGTH = 3
_DECISIVE_MARGIN = 6
_HAN_SAMPLE_LENGTH = 12
_MIN_COVERAGE_WORDS = 4
_MIN_COVERAGE = 0.3
_MIN_ENGLISH_COVERAGE = 0.45
_MAX_SAMPLE_LENGTH = 5000


class Passage(NamedTuple):
    """A sentence, with the language of its words in one script."""

    start: int
    end: int
    script: str
    language: str


def split_sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the offsets of the sentences in `text[start:end]`. A sentence that is too long is cut between words."""
    for sentence_end in [*map(re.Match.end, _SENTENCE_END.finditer(text, start, end)), end]:
        while sentence_end - start > MAX_SENTENCE_LENGTH:
            limit = start + MAX_SENTENCE_LENGTH
            cut = (
                max(text.rfind(separator, start + MAX_SENTENCE_LENGTH // 2, limit) for separator in " ，、") + 1
                or limit
            )
            yield start, cut
            start = cut
        if sentence_end - start > 1:
            yield start, sentence_end
        start = sentence_end


def route_sentences(text: str, spans: Iterable[Span]) -> Iterator[Passage]:
    """Yield a passage for each script in each sentence of the `spans` of `text`, in order."""
    has_other_scripts = not text.isascii() and _NON_LATIN_LETTER.search(text)
    scripts = _find_scripts(text) if has_other_scripts else ["latin"]
    has_kana = has_other_scripts and _KANA.search(text)
    if has_kana and "han" not in scripts:
        scripts.append("han")
    # A sentence that is too short to identify gets the language of the text.
    sample = text[:_MAX_SAMPLE_LENGTH]
    defaults = {script: _identify_language(sample, script, ENGLISH) for script in scripts if script != "han"}
    for span in spans:
        for start, end in split_sentences(text, *span):
            sentence = text[start:end]
            for script in scripts:
                if script == "han":
                    languages = _identify_han_languages(sentence, bool(has_kana))
                elif not _UNITS[script].search(sentence):
                    continue
                else:
                    default = defaults[script]
                    languages = [default if sentence == text else _identify_language(sentence, script, default)]
                for language in languages:
                    yield Passage(start, end, script, language if language in load_languages() else UNSUPPORTED)


def _find_scripts(text: str) -> list[str]:
    """Return the scripts of the letters in `text`, which is scanned once."""
    scripts: frozenset[str] = frozenset()
    offset = 0
    while match := _compile_other_letters(scripts).search(text, offset):
        scripts, offset = scripts | {_get_script(match[0])}, match.end()
    return [script for script in SCRIPT_LETTERS if script in scripts]


@cache
def _compile_other_letters(scripts: frozenset[str]) -> re.Pattern[str]:
    letters = "".join([letters for script, letters in SCRIPT_LETTERS.items() if script not in scripts])
    return re.compile(f"[{letters}]" if letters else "(?!)")


def _get_script(letter: str) -> str:
    return next(script for script, unit in _UNITS.items() if unit.match(letter))


def _identify_han_languages(sentence: str, text_has_kana: bool) -> list[str]:
    """Return Japanese, Chinese, or both for a few characters that could be either, such as a name."""
    if _KANA.search(sentence):
        return [JAPANESE]
    characters = _UNITS["han"].findall(sentence)
    if not characters:
        return []
    chinese_margin = _compute_chinese_margin(characters[:_HAN_SAMPLE_LENGTH])
    if chinese_margin < _DECISIVE_MARGIN:
        chinese_margin += _compute_chinese_margin(characters[_HAN_SAMPLE_LENGTH:])
    if chinese_margin >= (4 if text_has_kana else 2):
        return ["zh"]
    is_japanese = text_has_kana or chinese_margin <= -2 or (chinese_margin < 0 and HONORIFIC.search(sentence))
    return [JAPANESE] if is_japanese else [JAPANESE, "zh"]


def _compute_chinese_margin(characters: list[str]) -> int:
    scores = dict(zip(PROFILE_LANGUAGES["han"], _sum_scores(characters, "han"), strict=True))
    return scores["zh"] - scores[JAPANESE]


def _identify_language(sentence: str, script: str, default: str) -> str:
    if script not in PROFILE_LANGUAGES:
        return UNSUPPORTED
    language = _select_language(sentence, script, default)
    if language in load_languages() and any(map(sentence.__contains__, load_languages()[language].excluded_letters)):
        return UNSUPPORTED
    return language


def _select_language(sentence: str, script: str, default: str) -> str:
    """Return the language of `script` whose profile best matches the words of `sentence`."""
    languages = PROFILE_LANGUAGES[script]
    if len(languages) == 1:
        return languages[0]
    words = _UNITS[script].findall(sentence)
    if script == "latin" and len(words) < _MIN_EMBEDDED_WORDS and _NON_LATIN_LETTER.search(sentence):
        return ENGLISH  # A name or a product inside a sentence in another script.
    bonuses = _pack_bonuses(script, default)
    if len(words) > _MIN_SAMPLED_WORDS:  # Short words are mostly cached, and usually suffice.
        scores = _sum_scores([word for word in words if len(word) <= _MAX_SHORT_WORD_LENGTH], script, bonuses)
        second_score, best_score = sorted(scores)[-2:]
        language = languages[scores.index(best_score)]
        if best_score - second_score >= _DECISIVE_MARGIN and (language != ENGLISH or "".join(words).isascii()):
            return language
    scores = _sum_scores(words, script, bonuses)
    language = languages[scores.index(max(scores))]
    return language if script != "latin" or _is_covered(words, language) else UNSUPPORTED


def _is_covered(words: list[str], language: str) -> bool:
    """Return whether `language` has enough of the lower-case `words`. If not, the sentence is in an unknown one."""
    ordinary_words = [word for word in words if word.islower()]
    # A few unknown words may be a name in lower case, but not after a capitalised word.
    is_judged = len(ordinary_words) >= _MIN_COVERAGE_WORDS or (language == ENGLISH and words and words[0].istitle())
    if not is_judged or not ordinary_words:
        return True
    if language == ENGLISH and _is_english_word(words[0]) and len(ordinary_words) < _MIN_COVERAGE_WORDS:
        return True
    known_count = sum(map(_is_known_word, ordinary_words, repeat(language)))
    return known_count >= (_MIN_ENGLISH_COVERAGE if language == ENGLISH else _MIN_COVERAGE) * len(ordinary_words)


def _is_english_word(word: str) -> bool:
    entry = load_lexicon().get(word.lower())
    return entry.frequency >= FAMILIAR or entry.is_popular_name


def _sum_scores(words: list[str], script: str, packed_bonuses: int = 0) -> tuple[int, ...]:
    """Return the score of each of the script's `PROFILE_LANGUAGES`."""
    language_count = len(PROFILE_LANGUAGES[script])
    total = sum(map(_score_word, words, repeat(script)), packed_bonuses)
    return struct.unpack(f"<{language_count}I", total.to_bytes(language_count * _SCORE_BITS // 8, "little"))


def _pack_scores(script: str, scores: dict[str, int]) -> int:
    languages = PROFILE_LANGUAGES[script]
    return sum([score << _SCORE_BITS * languages.index(code) for code, score in scores.items() if code in languages])


@cache
def _pack_bonuses(script: str, default: str) -> int:
    bonuses = dict.fromkeys(load_languages(), _SUPPORTED_BONUS) | {ENGLISH: _DEFAULT_BONUS, default: _DEFAULT_BONUS + 1}
    return _pack_scores(script, bonuses)


@lru_cache(maxsize=30_000)
def _score_word(word: str, script: str) -> int:
    """Return the packed scores of `word`. A name says nothing about the language of its sentence."""
    folded = fold_word(word)
    zipf_by_language = read_profile(folded)
    if script == "latin":
        if is_proper_name(folded, zipf_by_language):
            return 0
        # The profile has only the most frequent words.
        if ENGLISH not in zipf_by_language and load_lexicon().get(folded).frequency:
            zipf_by_language = {**zipf_by_language, ENGLISH: UNLISTED_ZIPF + 1}
    return _pack_scores(script, {language: zipf - UNLISTED_ZIPF for language, zipf in zipf_by_language.items()})


def is_proper_name(folded_word: str, zipf_by_language: Mapping[str, int]) -> bool:
    """Return whether the Latin word is mostly the name of a person or a place, and not a frequent word anywhere."""
    name_code = load_word_table("latin").get_code(folded_word)
    is_name = name_code[:1] in ("P", "L") or (name_code[:1] == "p" and name_code[2:] != "")
    return is_name and max(zipf_by_language.values(), default=0) < FUNCTION_WORD_ZIPF


@cache
def load_english_words() -> frozenset[bytes]:
    """Return the frequent English words, other than popular names."""
    words = load_lexicon().select_words(lambda entry: entry.frequency >= FAMILIAR and not entry.is_popular_name)
    return frozenset(map(str.encode, words))


@lru_cache(maxsize=20_000)
def _is_known_word(word: str, language: str) -> bool:
    folded = fold_word(word)
    profile = read_profile(folded)
    if language == ENGLISH and len(word) <= _MAX_PARTICLE_LENGTH and not word.isascii():
        return False  # Folding would turn the Albanian `për` into an English word.
    return (
        language in profile
        or (language == ENGLISH and _is_listed_in_english(folded))
        or is_proper_name(folded, profile)
    )


def _is_listed_in_english(folded_word: str) -> bool:
    entry = lookup_word(folded_word)
    return bool(entry.frequency or entry.is_popular_name) or load_word_table(ENGLISH).get_code(folded_word) >= "3"


def get_peak_zipf(word: str) -> int:
    """Return the Zipf frequency of `word` in the language that uses it most, or 0 if it is not a frequent word."""
    return max(read_profile(fold_word(word)).values(), default=0)


@lru_cache(maxsize=2000)
def read_profile(folded_word: str) -> Mapping[str, int]:
    """Return the Zipf frequency of the word in each language that uses it often."""
    return {item[:-1]: int(item[-1]) for item in load_word_table(PROFILE_TABLE).get_code(folded_word).split()}
