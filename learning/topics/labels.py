"""A topic's label is its most typical short sentence, which is readable in any language."""

import re
from collections.abc import Mapping, Sequence

from tracesieve.learning.embedding import TextEmbedder, Vectors
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.topic import LabelSource, Topic
from tracesieve.store.queries.topics import TitledRun

MAX_LABEL_LENGTH = 90
_MAX_SOURCES = 3
# The similarity that a sentence loses for each UTF-8 byte beyond `_PREFERRED_LABEL_BYTES`.
_LENGTH_PENALTY = 0.003
_PREFERRED_LABEL_BYTES = 40
# Keeps a label from changing whenever a slightly more typical sentence arrives.
_CURRENT_LABEL_BONUS = 0.1
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])\s*")
_VALUE_PATTERN = re.compile(rf"(?:(?:{PSEUDONYM_PATTERN.pattern}|[#$€£¥]?[A-Za-z_-]{{0,8}}\d[0-9A-Za-z_-]{{2,}}) ?)+")
_VALUE_PREFILTER_PATTERN = re.compile(r"[<\d]")


def choose_label_sources(
    candidates: Sequence[TitledRun], centroid: Vectors, embedder: TextEmbedder, previous: Topic, used_labels: set[str]
) -> list[LabelSource]:
    """Return the sentences that best describe a topic, each from a different run.

    Args:
        candidates: Typical runs of the topic.
        centroid: The topic's centroid.
        embedder: Embeds the sentences.
        previous: The topic before this fit.
        used_labels: The labels of the other topics, which are avoided. The chosen label is added.
    """
    labels_by_source = [
        (LabelSource(run.trace_id, run.start_ns, index), _format_label(sentence))
        for run in candidates
        for index, sentence in enumerate(_split_sentences(run.title))
    ]
    similarities = embedder.embed_texts([label for _, label in labels_by_source]) @ centroid
    scores = [
        similarity
        - _LENGTH_PENALTY * max(0, len(label.encode()) - _PREFERRED_LABEL_BYTES)
        + _CURRENT_LABEL_BONUS * (source in previous.label_sources[:1])
        - (label in used_labels)
        for (source, label), similarity in zip(labels_by_source, similarities.tolist(), strict=True)
    ]
    ranking = [labels_by_source[index] for index in sorted(range(len(scores)), key=lambda index: -scores[index])]
    used_labels.update(label for _, label in ranking[:1])
    best_by_run: dict[str, LabelSource] = {}
    for source, _ in ranking:
        best_by_run.setdefault(source.trace_id, source)
    return list(best_by_run.values())[:_MAX_SOURCES]


def find_label(topic: Topic, titles: Mapping[str, str]) -> str | None:
    """Return the label of `topic`, or None if `titles`, by trace id, has none of its sources."""
    for source in topic.label_sources:
        sentences = _split_sentences(titles.get(source.trace_id, ""))
        if source.sentence_index < len(sentences):
            return _format_label(sentences[source.sentence_index])
    return None


def _split_sentences(text: str) -> list[str]:
    return list(filter(None, _SENTENCE_BOUNDARY_PATTERN.split(text)))


def _format_label(sentence: str) -> str:
    """Replace the values that belong to one run, and shorten the sentence."""
    if _VALUE_PREFILTER_PATTERN.search(sentence):
        sentence = _VALUE_PATTERN.sub(lambda match: "… " if match[0].endswith(" ") else "…", sentence)
    label = sentence.rstrip(".。 ")
    label = label[:1].upper() + label[1:]
    return label if len(label) <= MAX_LABEL_LENGTH else label[: MAX_LABEL_LENGTH - 1].rstrip() + "…"
