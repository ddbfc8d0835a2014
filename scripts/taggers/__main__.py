"""Build the files in `redaction/languages/models/`. README.md describes the sources and the command."""

import argparse
from pathlib import Path

from benchmarks.name_corpora import Sentence
from benchmarks.redaction_sets import read_labelled_set
from scripts.taggers.augmentation import Augmenter
from scripts.taggers.chinese_labels import label_sentences
from scripts.taggers.form_letters import FormFiller
from scripts.taggers.japanese import train_japanese_classifier
from scripts.taggers.network import train_tagger
from scripts.taggers.sources import read_training_text, read_unlabelled_chinese
from tracesieve.redaction.core.languages import load_languages


def build_training_sentences(source_directory: Path, data_directory: Path, language: str) -> list[Sentence]:
    """Return the labelled text of `language`, followed by the generated and the model-labelled sentences."""
    corpus = read_training_text(source_directory, data_directory, language)
    augmenter = Augmenter(language, source_directory, corpus)
    sentences = [*corpus, *augmenter.generate_sentences()]
    if language == "en":
        letters = read_labelled_set(data_directory, "presidio_synth", training_split=True)
        sentences += FormFiller(letters).generate_lines()
    elif language == "zh":  # The corpus is small, and is repeated so that it outweighs the model's labels.
        labelled_sentences = list(label_sentences(read_unlabelled_chinese(source_directory)))
        sentences += [*labelled_sentences, *augmenter.replace_pronouns(labelled_sentences)]
        sentences += corpus * 2 + [augmenter.replace_entities(sentence) for sentence in corpus * 2 if sentence[1]]
    return sentences


def main() -> None:
    tagged_languages = [code for code, language in load_languages().items() if language.tagger]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source_directory", type=Path, help="the downloaded corpora")
    parser.add_argument("data_directory", type=Path, help="the test data, which has pii/names-train")
    parser.add_argument("steps", nargs="*", default=["tables", "profiles", "cldr", "subwords", *tagged_languages, "ja"])
    arguments = parser.parse_args()
    directories = arguments.source_directory, arguments.data_directory
    for step in arguments.steps:
        print(step, flush=True)
        if step == "tables":
            from scripts.taggers.word_tables import build_word_tables

            build_word_tables(arguments.source_directory)
        elif step == "profiles":
            from scripts.taggers.profiles import build_profiles

            build_profiles()
        elif step == "cldr":
            from scripts.taggers.cldr import build_cldr_words

            build_cldr_words()
        elif step == "subwords":
            from scripts.taggers.subwords import build_subword_tables

            build_subword_tables({code: read_training_text(*directories, code) for code in tagged_languages})
        elif step == "ja":
            train_japanese_classifier(arguments.data_directory)
        else:
            train_tagger(step, build_training_sentences(*directories, step))


if __name__ == "__main__":
    main()
