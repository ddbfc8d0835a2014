"""Clusters embeddings without a given count: communities of the nearest-neighbour graph, then merges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tracesieve.learning.embedding.embedder import Vectors, normalize_rows
from tracesieve.learning.topics.communities import Edges, Labels, find_communities, renumber_labels
from tracesieve.learning.topics.neighbours import find_neighbours

MAX_CLUSTERS = 150
# Texts with a lower cosine similarity are unrelated.
_MIN_SIMILARITY = 0.2
_MAX_NEIGHBOURS = 12
# Modularity cannot find communities that are small relative to the graph, so the resolution grows with it.
_VECTORS_AT_UNIT_RESOLUTION = 90
# The weight of the edge that ties a vector to its previous cluster. Its nearest neighbour has the weight 1.
_INERTIA = 1.0
# Clusters with more similar centroids differ only in wording, or in the values that fill one template.
_DUPLICATE_SIMILARITY = 0.9
_MIN_CLUSTER_SIZE = 5
_MIN_SIMILARITY_TO_ABSORB = 0.5


def cluster_vectors(vectors: Vectors, counts: NDArray[np.intp], previous_labels: Labels) -> Labels:
    """Return a cluster for each vector, numbered from 0. There are at most `MAX_CLUSTERS`.

    Args:
        vectors: The embeddings of distinct texts.
        counts: The number of conversations that open with each text.
        previous_labels: Each vector's cluster in the previous fit, or -1. Ties are resolved in its favour.
    """
    edges = _add_previous_clusters(_link_neighbours(vectors), previous_labels)
    resolution = max(1.0, (len(vectors) / _VECTORS_AT_UNIT_RESOLUTION) ** 0.5)
    communities = find_communities(edges, len(vectors) + int(previous_labels.max()) + 1, resolution)
    return _merge_clusters(vectors, counts, renumber_labels(communities[: len(vectors)]))


def compute_centroids(vectors: Vectors, labels: Labels) -> Vectors:
    """Return the mean of each cluster's `vectors`, scaled to unit length."""
    return normalize_rows(np.array([vectors[labels == label].sum(axis=0) for label in range(labels.max() + 1)]))


def _link_neighbours(vectors: Vectors) -> Edges:
    """Link each vector to its nearest neighbours, with weights that fall with their rank."""
    neighbour_count = min(_MAX_NEIGHBOURS, max(2, round(len(vectors) ** 0.5 / 2)))
    neighbours, similarities = find_neighbours(vectors, neighbour_count)
    sources, ranks = np.nonzero(similarities >= _MIN_SIMILARITY)
    return Edges(sources, neighbours[sources, ranks], (ranks + 1.0) ** -0.5)


def _join_edges(edge_groups: Sequence[Edges]) -> Edges:
    return Edges(*map(np.concatenate, zip(*edge_groups, strict=True)))


def _add_previous_clusters(edges: Edges, previous_labels: Labels) -> Edges:
    """Link the members of each previous cluster to a node for it, which is numbered after the vectors."""
    (members,) = np.nonzero(previous_labels >= 0)
    links = Edges(members, len(previous_labels) + previous_labels[members], np.full(len(members), _INERTIA))
    return _join_edges([edges, links])


def _merge_clusters(vectors: Vectors, counts: NDArray[np.intp], labels: Labels) -> Labels:
    """Merge near-duplicate clusters, and fold small ones into their nearest. A round merges no chains."""
    while labels.max() > 0:
        centroids, sizes = compute_centroids(vectors, labels), np.bincount(labels, counts)
        similarities = centroids @ centroids.T
        np.fill_diagonal(similarities, -2)
        nearest, best_similarities = similarities.argmax(axis=1), similarities.max(axis=1)
        thresholds = np.where(sizes < _MIN_CLUSTER_SIZE, _MIN_SIMILARITY_TO_ABSORB, _DUPLICATE_SIMILARITY)
        (candidates,) = np.nonzero(best_similarities >= thresholds)
        sources = candidates[np.argsort(-best_similarities[candidates])]
        if not len(sources):
            sources = np.argsort(sizes, kind="stable")[: max(0, len(sizes) - MAX_CLUSTERS)]
        if not len(sources):
            break
        targets = np.arange(len(sizes))
        has_absorbed = np.zeros(len(sizes), bool)
        for source in sources:
            target = nearest[source]
            if not has_absorbed[source] and targets[target] == target:
                targets[source], has_absorbed[target] = target, True
        labels = renumber_labels(targets[labels])
    return labels
