import numpy as np
import pytest

from benchmarks.topics import compute_adjusted_mutual_information
from tracesieve.learning.embedding.embedder import normalize_rows
from tracesieve.learning.topics.clustering import MAX_CLUSTERS, cluster_vectors


def make_blobs(blob_count, size, seed=0):
    rng = np.random.default_rng(seed)
    blobs = np.repeat(np.arange(blob_count), size)
    points = rng.normal(size=(blob_count, 256))[blobs] + 0.8 * rng.normal(size=(len(blobs), 256))
    return normalize_rows(points.astype(np.float32)), blobs


def find_clusters(vectors):
    return cluster_vectors(vectors, np.ones(len(vectors), int), np.full(len(vectors), -1))


@pytest.mark.parametrize(("blob_count", "size"), [(2, 3), (3, 300), (10, 8), (60, 20)])
def test_cluster_vectors_separate_blobs_are_recovered(blob_count, size):
    vectors, blobs = make_blobs(blob_count, size)
    assert compute_adjusted_mutual_information(blobs, find_clusters(vectors)) > 0.98


def test_cluster_vectors_many_unrelated_vectors_respects_limit():
    vectors, _ = make_blobs(400, 1)
    assert find_clusters(vectors).max() < MAX_CLUSTERS


@pytest.mark.parametrize("vectors", [np.ones((1, 4)) / 2, np.zeros((3, 4)), np.eye(2)], ids=["one", "zero", "two"])
def test_cluster_vectors_degenerate_input_labels_every_vector(vectors):
    assert len(find_clusters(vectors.astype(np.float32))) == len(vectors)
