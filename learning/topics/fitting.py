"""Fits a service's topics to its latest runs, and carries the ids of the previous topics over."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tracesieve.learning.embedding import TextEmbedder, Vectors
from tracesieve.learning.embedding.embedder import split_words
from tracesieve.learning.titles import is_greeting
from tracesieve.learning.topics.assignment import decode_centroids, encode_centroid
from tracesieve.learning.topics.clustering import cluster_vectors, compute_centroids
from tracesieve.learning.topics.communities import Labels
from tracesieve.learning.topics.labels import choose_label_sources
from tracesieve.schemas.topic import Topic
from tracesieve.store.queries.topics import TitledRun

MAX_STORED_TOPICS = 400
_LABEL_CANDIDATE_COUNT = 6
# A cluster without previous members continues an earlier topic whose centroid is this similar.
_MIN_SIMILARITY_TO_CONTINUE = 0.75


@dataclass(slots=True)
class TopicFit:
    """The new topics, active ones first, and the topic id of each run by trace id."""

    topics: list[Topic]
    topic_ids: dict[str, str]


@dataclass(slots=True)
class _Request:
    """The conversations that open with the same `words`. `opening_runs` has the run with the request of each."""

    words: tuple[str, ...]
    opening_runs: list[TitledRun]
    runs: list[TitledRun]


def fit_topics(runs: Sequence[TitledRun], embedder: TextEmbedder, previous_topics: Sequence[Topic]) -> TopicFit:
    """Cluster the conversations of `runs`.

    Args:
        runs: At least one run, oldest first, each with a title and with its current topic if it has one.
        embedder: Embeds the titles.
        previous_topics: The service's current topics. Their centroids must be empty or from `embedder`.
    """
    requests = _group_requests(runs)
    vectors = embedder.embed_word_lists([request.words for request in requests])
    index_by_id = {topic.id: index for index, topic in enumerate(previous_topics)}
    previous_labels = np.array([index_by_id.get(request.opening_runs[0].topic, -1) for request in requests])
    counts = np.array([len(request.opening_runs) for request in requests])
    labels = cluster_vectors(vectors, counts, previous_labels)
    centroids = compute_centroids(vectors * np.sqrt(counts, dtype=np.float32)[:, None], labels)
    predecessors = _find_predecessors(labels, centroids, previous_labels, counts.tolist(), previous_topics)

    fit = TopicFit([], {})
    used_labels: set[str] = set()
    for label in np.argsort(-np.bincount(labels, counts), kind="stable").tolist():
        previous = predecessors.get(label) or Topic(secrets.token_hex(4))
        (members,) = np.nonzero(labels == label)
        members = members[np.argsort(-(vectors[members] @ centroids[label]), kind="stable")]
        opening_runs = [run for member in members for run in requests[member].opening_runs[-2:]]
        current_ids = {source.trace_id for source in previous.label_sources[:1]}
        candidates = opening_runs[:_LABEL_CANDIDATE_COUNT]
        candidates += [run for member in members for run in requests[member].runs if run.trace_id in current_ids]
        sources = choose_label_sources(candidates, centroids[label], embedder, previous, used_labels)
        fit.topics.append(Topic(previous.id, encode_centroid(centroids[label]), sources))
        fit.topic_ids |= {run.trace_id: previous.id for member in members for run in requests[member].runs}
    active_ids = {topic.id for topic in fit.topics}
    inactive_topics = [replace(topic, is_active=False) for topic in previous_topics if topic.id not in active_ids]
    fit.topics = [*fit.topics, *inactive_topics][:MAX_STORED_TOPICS]
    return fit


def _group_requests(runs: Sequence[TitledRun]) -> list[_Request]:
    conversations: dict[str, list[TitledRun]] = defaultdict(list)
    for run in runs:
        conversations[run.session_id or run.trace_id].append(run)
    requests: dict[tuple[str, ...], _Request] = {}
    for turns in conversations.values():
        opening_run = turns[0]
        if len(turns) > 1:
            opening_run = next((turn for turn in turns if not is_greeting(turn.title)), opening_run)
        words = tuple(split_words(opening_run.title))
        request = requests.setdefault(words, _Request(words, [], []))
        request.opening_runs.append(opening_run)
        request.runs += turns
    return list(requests.values())


def _find_predecessors(
    labels: Labels, centroids: Vectors, previous_labels: Labels, counts: Sequence[int], previous_topics: Sequence[Topic]
) -> dict[int, Topic]:
    """Pair clusters with previous topics: first by the most shared conversations, then by similar centroids."""
    overlaps: Counter[tuple[int, int]] = Counter()
    for label, previous_label, count in zip(labels.tolist(), previous_labels.tolist(), counts, strict=True):
        if previous_label >= 0:
            overlaps[label, previous_label] += count
    pairs = [pair for pair, _ in overlaps.most_common()]
    if indexes := [index for index, topic in enumerate(previous_topics) if topic.centroid]:
        similarities = centroids @ decode_centroids([previous_topics[index] for index in indexes]).T
        similar_pairs = np.argwhere(similarities >= _MIN_SIMILARITY_TO_CONTINUE).tolist()
        similar_pairs.sort(key=lambda pair: -similarities[pair[0], pair[1]])
        pairs += [(label, indexes[column]) for label, column in similar_pairs]
    predecessors: dict[int, Topic] = {}
    paired_indexes = set()
    for label, index in pairs:
        if label not in predecessors and index not in paired_indexes:
            predecessors[label] = previous_topics[index]
            paired_indexes.add(index)
    return predecessors
