"""Community detection by the Louvain method (Blondel and others, 2008), with vectorized moves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]

_MAX_SWEEPS = 60
# Nodes move at once. If all of them did, neighbours would swap communities forever.
_MOVE_PROBABILITY = 0.5
_MIN_GAIN = 1e-9


class Edges(NamedTuple):
    """The weighted edges of a graph. SciPy's sparse matrices take longer to import than a fit takes."""

    sources: Labels
    targets: Labels
    weights: NDArray[np.number]


def find_communities(edges: Edges, node_count: int, resolution: float, seed: int = 0) -> Labels:
    """Return a community for each node, numbered from 0, that approximately maximizes modularity.

    Args:
        edges: Undirected edges. The weights of edges between the same nodes add up.
        node_count: The number of nodes, which are numbered from 0.
        resolution: A higher value gives more and smaller communities.
        seed: Determines the order of moves.
    """
    rng = np.random.default_rng(seed)
    labels = np.arange(node_count)
    sources, targets, weights = edges
    if not len(weights):
        return labels
    graph = _sum_parallel_edges(Edges(np.r_[sources, targets], np.r_[targets, sources], np.r_[weights, weights]))
    coarse_graph = graph
    while True:
        coarse_labels = _move_nodes(coarse_graph, np.arange(labels.max() + 1), resolution, rng)
        if coarse_labels.max() == labels.max():
            return _move_nodes(graph, labels, resolution, rng)
        labels = coarse_labels[labels]
        sources, targets, weights = coarse_graph
        coarse_graph = _sum_parallel_edges(Edges(coarse_labels[sources], coarse_labels[targets], weights))


def renumber_labels(labels: Labels) -> Labels:
    """Return the same partition with consecutive labels from 0."""
    return np.unique(labels, return_inverse=True)[1]


def _sum_parallel_edges(edges: Edges) -> Edges:
    """Return one edge for each pair of source and target, ordered by source."""
    keys, indexes = np.unique(edges.sources << 32 | edges.targets, return_inverse=True)
    return Edges(keys >> 32, keys & 0xFFFFFFFF, np.bincount(indexes, edges.weights))


def _move_nodes(graph: Edges, labels: Labels, resolution: float, rng: np.random.Generator) -> Labels:
    """Move nodes to neighbouring communities. A node is visited again only after one of its neighbours has moved."""
    node_count = len(labels)
    degrees = np.bincount(graph.sources, graph.weights, node_count)
    penalties = resolution * degrees / degrees.sum()
    sources, targets, weights = (column[graph.sources != graph.targets] for column in graph)
    labels = labels.copy()
    is_pending = np.ones(node_count, bool)
    for _ in range(_MAX_SWEEPS):
        if not is_pending.any():
            break
        is_visited = is_pending & (rng.random(node_count) < _MOVE_PROBABILITY)
        (indexes,) = is_visited[sources].nonzero()
        nodes, communities, links = _sum_parallel_edges(
            Edges(sources[indexes], labels[targets[indexes]], weights[indexes])
        )
        volumes = np.bincount(labels, degrees)
        is_current = communities == labels[nodes]
        gains = links - penalties[nodes] * (volumes[communities] - is_current * degrees[nodes])
        current_gains = -penalties * (volumes[labels] - degrees)
        current_gains[nodes[is_current]] = gains[is_current]
        best_gains = current_gains + _MIN_GAIN
        np.maximum.at(best_gains, nodes, gains)
        is_best = gains == best_gains[nodes]
        labels[nodes[is_best]] = communities[is_best]
        has_moved = np.zeros(node_count, bool)
        has_moved[nodes[is_best]] = True
        (indexes,) = has_moved[sources].nonzero()
        is_pending &= ~is_visited
        is_pending[targets[indexes][labels[targets[indexes]] != labels[sources[indexes]]]] = True
    return renumber_labels(labels)
