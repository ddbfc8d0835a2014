"""The training text and name lists of each language. README.md lists the files and their licences."""

import pkgutil
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module, resources
from itertools import islice
from json import loads
from pathlib import Path
from xml.etree import ElementTree

from benchmarks import name_corpora as corpora
from benchmarks.redaction_sets import read_labelled_set
from scripts.build_lexicon import iter_strings
from tracesieve.redaction.core.languages import SCRIPT_LETTERS, load_languages
from tracesieve.redaction.core.normalized_text import OTHER_MARKER

WIKINER_LANGUAGES = ("de", "en", "es", "fr", "it", "nl", "pt", "ru")
# One block of WikiNER sentences in `_WIKINER_BLOCK_INTERVAL` is training text, and the others fill the word tables.
# If both came from the same articles, the tagger would learn that every name is in the table.
_WIKINER_BLOCK_LENGTH = 150
_WIKINER_BLOCK_INTERVAL = 12
_MAX_GERMEVAL_SENTENCES = 14_000
_HANDLE_OR_URL = re.compile(r"(?<!\w)@ ?\w+|https?://\S+")


def iter_wikiner_part(directory: Path, language: str, is_training_part: bool) -> Iterator[corpora.TaggedWords]:
    for index, words in enumerate(corpora.iter_wikiner(directory / f"aij-wikiner-{language}-wp3.bz2")):
        if (index // _WIKINER_BLOCK_LENGTH % _WIKINER_BLOCK_INTERVAL == 0) == is_training_part:
            yield words


def read_training_text(directory: Path, data_directory: Path, language: str) -> list[corpora.Sentence]:
    """Return the labelled sentences of `language`. None is a line that `benchmarks/` measures."""
    sentences = []
    if (path := data_directory / "pii" / "names-train" / f"{language}.jsonl.gz").exists():
        sentences += corpora.read_jsonl(path)
    if language == "en":
        sentences += _read_informal_english(directory, data_directory)
    elif language == "de":
        sentences += corpora.read_columns(directory / "NER-de-train.tsv", 1, 2)[:_MAX_GERMEVAL_SENTENCES]
    elif language == "ru":
        sentences += corpora.read_factrueval(directory / "factru")
    elif language == "ar":
        sentences += [row for part in ("train", "dev") for row in corpora.read_columns(directory / f"aqmar-{part}.txt")]
    elif language == "zh":
        sentences += corpora.read_columns(directory / "zh_pud-ud-test.iob2", 1, 2, separator="")
    if language in WIKINER_LANGUAGES:
        interval = 2 if sentences and language != "ru" else 1  # FactRuEval is small.
        sentences += map(corpora.join_words, islice(iter_wikiner_part(directory, language, True), 0, None, interval))
    return sentences


def replace_spans(sentence: corpora.Sentence, replacements: list[tuple[int, int, str, str]]) -> corpora.Sentence:
    """Apply each `(start, end, text, entity type)` of `replacements`, and remove the labels that it overlaps.

    An empty entity type leaves the new text unlabelled.
    """
    text, spans = sentence
    limit = len(text)
    for start, end, value, entity_type in sorted(replacements, reverse=True):
        if end <= limit:
            text, shift, limit = text[:start] + value + text[end:], start + len(value) - end, start
            spans = [
                *(span for span in spans if span[1] <= start),
                *[(start, end + shift, entity_type)] * bool(entity_type),
                *((span[0] + shift, span[1] + shift, span[2]) for span in spans if span[0] >= end),
            ]
    return text, spans


def _read_informal_english(directory: Path, data_directory: Path) -> Iterator[corpora.Sentence]:
    """Yield posts, without the values that redaction masks before it searches for names."""
    posts = [post for path in sorted(directory.glob("btc/*.conll")) for post in corpora.read_columns(path)]
    # The other even lines of WNUT-17 are for tuning the thresholds.
    posts += read_labelled_set(data_directory, "wnut17", training_split=True)[::2] * 2
    for post in posts:
        yield replace_spans(post, [(*match.span(), OTHER_MARKER, "") for match in _HANDLE_OR_URL.finditer(post[0])])


def read_chinese_names(directory: Path, kind: str) -> list[str]:
    """Return the "ancient", "japanese" or "transliterated" names, none of which Faker's Chinese names resemble."""
    text = (directory / f"zh-names-{kind}.txt").read_text(encoding="utf-8")
    return re.findall(r"(?m)^[\u3400-\u9fff]{2,6}$", text)


def read_everyday_sentences(directory: Path, language: str) -> list[str]:
    """Return Common Voice's sentences, which are closer to conversation than news is, but have no labels."""
    paths = sorted(directory.glob(f"common-voice/{language}*/sentence-collector.txt"))
    return [line for path in paths for line in path.read_text(encoding="utf-8").splitlines() if 4 < len(line) < 120]


def read_unlabelled_chinese(directory: Path) -> list[str]:
    """Return a sample of Common Voice's sentences from Wikipedia, and of its everyday sentences."""
    wikipedia_text = (directory / "common-voice" / "zh-CN" / "wiki.zh-cn.txt").read_text(encoding="utf-8")
    return wikipedia_text.split()[::2] + read_everyday_sentences(directory, "zh-TW")[::3]


def read_software_messages(directory: Path, language: str) -> list[str]:
    """Return the messages of Android's settings. They have no names, but many loanwords that news text lacks."""
    if not (path := directory / "android-settings" / f"{language}.xml").exists():
        return []
    messages = ("".join(element.itertext()).strip('"') for element in ElementTree.parse(path).iter("string"))
    lines = {line.replace("\\", "").strip() for message in messages for line in message.split("\\n")}
    return sorted(line for line in lines if 4 < len(line) < 150)


@cache
def read_name_lists(language: str = "", script: str = "") -> tuple[list[str], list[str]]:
    """Return Faker's and Mimesis's given names and surnames for one `language`, or for every language in a `script`."""
    letters = SCRIPT_LETTERS[script or load_languages()[language].script]
    is_in_script = re.compile(f"[{letters}][{letters} -]*").fullmatch
    given_names, surnames = set(), set()
    providers = import_module("faker.providers.person")
    for module in pkgutil.iter_modules(providers.__path__):
        if module.name.startswith(language):
            provider = import_module(f"{providers.__name__}.{module.name}").Provider
            for name, value in vars(provider).items():
                if name.startswith(("first_name", "last_name", "middle_name")) and not callable(value):
                    (surnames if name.startswith("last") else given_names).update(iter_strings(value))
    for locale in (resources.files("mimesis") / "datasets").iterdir():
        if locale.name.startswith(language) and (path := locale / "person.json").is_file():
            lists = loads(path.read_bytes())
            given_names.update(iter_strings(lists.get("names", [])))
            surnames.update(iter_strings(lists.get("surnames", [])))
    return sorted(filter(is_in_script, given_names)), sorted(filter(is_in_script, surnames))
