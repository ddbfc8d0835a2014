"""Build the word tables that the taggers use as features.

A language's table gives each word a code of two parts: its Zipf frequency as a digit, then its usage. The usage is `w`
for an ordinary word, `n` for a noun that the language capitalises, `m` for mixed use, `p` for a proper noun, or empty.

A script's name table gives each word a code of three parts. The first is `P`, `p` or `q` if it is a person in most,
many or some of its uses, and otherwise `L` (location), `G` (other entity) or `-`. The second is a digit for the amount
of evidence. The third has `g` if it is a listed given name and `s` if it is a listed surname. For a language that is
tagged by character, the name table instead rates each character as a surname, as a part of a given name,
and as a part of a transliterated name. A word's code then starts with its dictionary class (`nr` is a person), and a
Chinese word's code ends with `f` if it is a listed transliterated name.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import wordfreq
from wordfreq.chinese import SIMPLIFIED_MAP

from scripts.taggers.dictionaries import iter_russian_usages, read_korean_classes
from scripts.taggers.sources import WIKINER_LANGUAGES, iter_wikiner_part, read_chinese_names, read_name_lists
from tracesieve.redaction.core.languages import SCRIPT_LETTERS, load_languages
from tracesieve.redaction.names.tagger_features import HAN_VARIANTS_FILE, MAX_WORD_CHARACTERS, fold_word, simplify_han
from tracesieve.redaction.names.word_table import save_word_table

_MIN_ZIPF = 2.0
_MIN_CHINESE_WORD_COUNT = 4
_DICTIONARY_ENTRY_WEIGHT = 2  # In occurrences.
UsageCounts = dict[str, Counter[str]]


def build_word_tables(directory: Path) -> None:
    """Write the tables of every language that has a tagger. `directory` holds the source files."""
    variants = {chr(code): simple for code, simple in SIMPLIFIED_MAP.items() if code <= 0xFFFF}
    content = {"traditional": "".join(variants), "simplified": "".join(variants.values())}
    HAN_VARIANTS_FILE.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    counts_by_script: dict[str, UsageCounts] = defaultdict(lambda: defaultdict(Counter))
    for code, language in load_languages().items():
        if language.tagger and language.tagger.unit == "character":
            _build_character_tables(directory, code)
        elif language.tagger:
            counts = _count_usages(directory, code)
            save_word_table(code, _grade_words(code, counts))
            pooled_counts = counts_by_script[language.script]
            for word, usages in counts.items():
                pooled_counts[word].update(usages)
    for script, counts in counts_by_script.items():
        save_word_table(script, _grade_names(script, counts))


def _count_usages(directory: Path, language: str) -> UsageCounts:
    """Count how often each word is in each type of entity, in lower case, or capitalised inside a sentence."""
    counts: UsageCounts = defaultdict(Counter)
    if language in WIKINER_LANGUAGES:
        pairs: Counter[tuple[str, str]] = Counter()
        for words in iter_wikiner_part(directory, language, False):
            pairs.update(words[1:] if words[0][1] == "O" else words)
        for (token, tag), count in pairs.items():
            for word in filter(str.isalpha, re.split("[-']", token)):
                counts[fold_word(word)]["lower" if word.islower() else tag.rpartition("-")[2]] += count
    if language == "ru":  # WikiNER has few of the inflected forms of each name.
        frequent_words = {fold_word(word) for word, _ in _iter_frequencies(language)}
        for word, usage in iter_russian_usages():
            if usage != "lower" or word in frequent_words or word in counts:
                counts[word][usage] += _DICTIONARY_ENTRY_WEIGHT
    return counts


def _iter_frequencies(language: str) -> Iterator[tuple[str, float]]:
    is_word = re.compile(f"[{SCRIPT_LETTERS[load_languages()[language].script]}]+").fullmatch
    for word, frequency in wordfreq.get_frequency_dict(language).items():
        if (zipf := math.log10(frequency) + 9) >= _MIN_ZIPF and is_word(word):
            yield word, zipf


def _grade_words(language: str, counts: UsageCounts) -> dict[str, str]:
    frequencies = {fold_word(word): int(zipf) for word, zipf in reversed(list(_iter_frequencies(language)))}
    codes = {}
    for word in frequencies.keys() | {word for word, usages in counts.items() if usages["lower"] + usages["O"] > 1}:
        # wordfreq writes the German sharp s as ss.
        frequency = frequencies.get(word) or frequencies.get(word.replace("ß", "ss"), 0)
        usage = ""
        if usages := counts.get(word):
            ordinary_share = (usages["lower"] + usages["O"]) / usages.total()
            ordinary_usage = "w" if usages["lower"] >= usages["O"] else "n"
            usage = ordinary_usage if ordinary_share > 0.8 else "m" if ordinary_share > 0.2 else "p"
        codes[word] = f"{frequency}{usage}"
    return codes


def _grade_names(script: str, counts: UsageCounts) -> dict[str, str]:
    given_names, surnames = (
        {fold_word(word) for name in names for word in re.split("[ -]", name)} for names in read_name_lists("", script)
    )
    is_word = re.compile(f"[{SCRIPT_LETTERS[script]}]{{2,}}").fullmatch
    codes = {}
    for word in filter(is_word, counts.keys() | given_names | surnames):
        usages = counts.get(word, Counter())
        capitalised_count = usages.total() - usages["lower"]
        person_share = usages["PER"] / max(1, capitalised_count + usages["lower"] / 20)
        lists = "g" * (word in given_names) + "s" * (word in surnames)
        if person_share > 0.1:
            role = "P" if person_share > 0.75 else "p" if person_share > 0.4 else "q"
        elif capitalised_count - usages["O"] > max(1, usages["O"] + usages["lower"]):
            role = "L" if usages["LOC"] * 2 > capitalised_count else "G"
        elif lists:
            role = "-"
        else:
            continue
        codes[word] = (
            f"{role}{min(3, int(math.log(capitalised_count + 0.5, 3) + 1)) if capitalised_count else 0}{lists}"
        )
    return codes


def _build_character_tables(directory: Path, language: str) -> None:
    given_names, surnames = ([simplify_han(name) for name in names] for names in read_name_lists(language))
    codes = {word: str(int(zipf)) for word, zipf in _iter_frequencies(language) if len(word) <= MAX_WORD_CHARACTERS}
    surname_counts = Counter(name[0] for name in surnames for _ in range(8))
    given_counts = Counter("".join(given_names))
    foreign_counts: Counter[str] = Counter()
    if language == "ko":
        codes |= {word: word_class + codes.get(word, "0") for word, word_class in read_korean_classes().items()}
    elif language == "zh":  # jieba's dictionary has parts of speech, of which `nr` and `nrt` are people.
        for line in (directory / "jieba-dict.txt").read_text(encoding="utf-8").splitlines():
            word, count, tag = line.split()
            if tag in ("nr", "nrfg") and len(word) == 3 and word[0] in surname_counts:
                surname_counts[word[0]] += 1
                given_counts.update(word[1:])
            if tag == "nrt":
                foreign_counts.update(word)
            is_kept = word in codes or int(count) >= _MIN_CHINESE_WORD_COUNT or tag.startswith("nr")
            if is_kept and len(word) <= MAX_WORD_CHARACTERS and all("\u3400" <= letter <= "\u9fff" for letter in word):
                codes[word] = (tag if tag.startswith(("nr", "ns")) else tag[0]) + codes.get(word, "0")[0]
        for name in read_chinese_names(directory, "transliterated"):
            foreign_counts.update(name)
            if name in codes or 2 < len(name) <= MAX_WORD_CHARACTERS:
                codes[name] = codes.get(name, "nr") + "f"
    save_word_table(language, codes)
    role_counts = [counts for counts in (surname_counts, given_counts, foreign_counts) if counts]
    roles = {
        character: "".join(str(int(math.log(counts[character] * 3 + 1, 4))) for counts in role_counts)
        for character in surname_counts | given_counts | foreign_counts
    }
    save_word_table(load_languages()[language].script, roles)
