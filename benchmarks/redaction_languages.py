"""Measures redaction in every supported language and on source code, beside Presidio with spaCy's multilingual model.

python -m benchmarks.redaction_languages [--corpora DIRECTORY] [--code PATH...] [--spacy-model NAME_OR_DIRECTORY]

Results are for the odd-numbered lines. `scripts/taggers/README.md` lists the files of the corpora directory.
"""

import argparse
import gettext
import time
from pathlib import Path

from benchmarks import name_corpora
from benchmarks.redaction import build_presidio_detector, format_recall_precision
from benchmarks.redaction_planted import TEMPLATES, find_planted_leaks, measure_renamed_customers
from benchmarks.redaction_sets import NAME_TYPES, evaluate_detector
from tests.support.workloads import get_data_directory
from tracesieve.cli.output import format_table
from tracesieve.common.memory import configure_gc
from tracesieve.redaction import Redactor

NAME_TARGETS = {
    "en": ".92 / .80",
    "es": ".90 / .85",
    "pt": ".88 / .80",
    "de": ".85 / .75",
    "ru": ".88 / .75",
    "zh": ".75 / .70",
    "ko": ".82 / .80",
    "hi": ".85 / .80",
    "ar": ".70 / .70",
    **dict.fromkeys(("fr", "it", "nl"), ".85 / .70"),
}
MAX_SENTENCE_COUNT = 2000
MAX_PRESIDIO_SENTENCE_COUNT = 300
MAX_CODE_BYTES = 1_000_000
# Translated messages of common programs: prose without names, in nearly every language.
MESSAGE_CATALOGS = ("glib20", "gtk30-properties", "PackageKit")
UNSUPPORTED_LANGUAGES = (
    *("pl", "tr", "sv", "id", "vi", "uk", "el", "th"),
    # The vocabulary check was tuned on the even lines of these.
    *("gl", "sq", "af", "eu", "oc", "cy", "et", "eo", "mr", "ast", "fur", "ga", "az", "ug"),
    # It was not tuned on these.
    *("nn", "ms", "ne", "kk", "an", "bs", "xh", "tg", "mai", "gd", "ka", "hy", "yi"),
)


def read_sentences(language, corpora_directory):
    """Return the labelled sentences of `language`, none of which is training text."""
    if (path := get_data_directory() / "pii" / "names" / f"{language}.jsonl.gz").exists():
        return name_corpora.read_jsonl(path)
    if corpora_directory is None:
        return []
    if language == "fr":
        return name_corpora.read_winer(corpora_directory / "winer" / "2018")[:MAX_SENTENCE_COUNT]
    file_name = {"it": "kind.tsv", "nl": "ned.testb", "ar": "aqmar-test.txt"}[language]
    return name_corpora.read_columns(corpora_directory / file_name)[:MAX_SENTENCE_COUNT]


def read_program_messages(language):
    """Return sentences from the message catalogs that this machine has for `language`."""
    messages = set()
    for domain in MESSAGE_CATALOGS:
        catalog = gettext.translation(
            domain, "/usr/share/locale", [{"zh": "zh_CN"}.get(language, language)], fallback=True
        )
        messages.update(text for key, text in getattr(catalog, "_catalog", {}).items() if key and "\n" not in text)
    return sorted(text for text in messages if len(text.encode()) > 30)[:MAX_SENTENCE_COUNT]


def format_changed_share(texts, detector):
    return f"{sum(bool(detector(text)) for text in texts) / len(texts):.1%}" if texts else ""


def measure_seconds_per_megabyte(redactor, texts):
    """Return the CPU time for `texts`, which the redactor has not seen. Their first tenth loads the models."""
    warmup_count = max(1, len(texts) // 10)
    redactor.redact_fields({"": [("", text) for text in texts[:warmup_count]]})
    start_time = time.process_time()
    redactor.redact_fields({str(index): [("", text)] for index, text in enumerate(texts[warmup_count:])})
    return (time.process_time() - start_time) / sum(len(text.encode()) for text in texts[warmup_count:]) * 1e6


def build_language_row(language, corpora_directory, redactor, presidio):
    def detect_spans(text):
        return [finding[:3] for finding in redactor.find(text)]

    sentences = read_sentences(language, corpora_directory) if language in NAME_TARGETS else []
    messages = read_program_messages(language)
    texts = [text for text, _ in sentences] or messages
    seconds = f"{measure_seconds_per_megabyte(redactor, texts):.1f}" if texts else ""
    samples = [(sentences[::2], detect_spans), (sentences[::2][:MAX_PRESIDIO_SENTENCE_COUNT], presidio)]
    name_cells = [
        format_recall_precision(evaluate_detector(sample, detector), *[NAME_TYPES] * 3) if sample and detector else ""
        for sample, detector in samples
    ]
    planted = ""
    if language in TEMPLATES:
        value_count, leaks = find_planted_leaks(redactor, language)
        planted = f"{1 - len(leaks) / value_count:.1%}"
    name_free_cells = [
        format_changed_share([text for text, spans in sentences[::2] if not spans], detect_spans),
        format_changed_share(messages[::2], detect_spans),
    ]
    return language, NAME_TARGETS.get(language, ""), *name_cells, planted, *name_free_cells, seconds


def read_code_files(directory):
    """Return the odd-numbered files under `directory`, up to `MAX_CODE_BYTES`."""
    texts, byte_count = [], 0
    for path in sorted(filter(Path.is_file, directory.rglob("*")))[::2]:
        if byte_count < MAX_CODE_BYTES:
            texts.append(path.read_text(encoding="utf-8", errors="replace"))
            byte_count += len(texts[-1])
    return texts


def build_code_row(directory, redactor):
    texts = read_code_files(directory)
    seconds = measure_seconds_per_megabyte(redactor, texts)
    changed_lines, lines_without_addresses = set(), set()
    for index, text in enumerate(texts):
        for finding in redactor.find(text):
            line = (index, text.count("\n", 0, finding.start))
            changed_lines.add(line)
            if finding.type not in ("EMAIL_ADDRESS", "IP_ADDRESS"):
                lines_without_addresses.add(line)
    line_count = sum(text.count("\n") + 1 for text in texts)
    shares = [f"{len(lines) / line_count:.2%}" for lines in (changed_lines, lines_without_addresses)]
    return directory.name, line_count, *shares, f"{seconds:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpora", type=Path, help="has the French, Italian, Dutch and Arabic test sets")
    parser.add_argument("--code", type=Path, nargs="*", default=[], help="directories of code, logs or markup")
    parser.add_argument("--spacy-model", default="xx_ent_wiki_sm", help="empty to skip Presidio")
    arguments = parser.parse_args()
    presidio = build_presidio_detector(arguments.spacy_model) if arguments.spacy_model else None
    redactor = Redactor()
    configure_gc()
    rows = [
        build_language_row(code, arguments.corpora, redactor, presidio) for code in (*TEMPLATES, *UNSUPPORTED_LANGUAGES)
    ]
    headers = [
        "LANGUAGE",
        "NAME TARGET",
        "TRACESIEVE",
        "PRESIDIO",
        "PLANTED GONE",
        "NEWS CHANGED",
        "MESSAGES CHANGED",
        "CPU-S/MB",
    ]
    print("\n".join(format_table(headers, rows)), end="\n\n")
    rows = [build_code_row(directory, redactor) for directory in arguments.code]
    print("\n".join(format_table(["CODE", "LINES", "CHANGED", "EXCEPT IP AND E-MAIL", "CPU-S/MB"], rows)), end="\n\n")
    print(f"customer_service, renamed, one span per request: {measure_renamed_customers(redactor)[0]:.3%} removed")


if __name__ == "__main__":
    main()
