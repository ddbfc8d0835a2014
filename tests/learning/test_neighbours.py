import numpy as np
import pytest

from tracesieve.learning.embedding.embedder import normalize_rows
from tracesieve.learning.topics.neighbours import MISSING_SIMILARITY, find_neighbours


@pytest.mark.parametrize("vector_count", [13, 256, 257, 700])
def test_find_neighbours_equals_sorted_similarity_matrix(vector_count):
    vectors = normalize_rows(np.random.default_rng(0).normal(size=(vector_count, 16)).astype(np.float32))
    matrix = vectors @ vectors.T
    np.fill_diagonal(matrix, -np.inf)
    expected = -np.sort(-matrix, axis=1)[:, :12]
    neighbours, similarities = find_neighbours(vectors, 12)
    np.testing.assert_allclose(similarities, expected, atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(matrix, neighbours, axis=1), expected, atol=1e-5)


def test_find_neighbours_too_few_vectors_pads_with_missing_similarity():
    neighbours, similarities = find_neighbours(np.eye(2, dtype=np.float32), 2)
    assert neighbours[:, 0].tolist() == [1, 0]
    assert similarities.tolist() == [[0, MISSING_SIMILARITY]] * 2
