"""Exact nearest neighbours by cosine similarity. An inverted file index was faster, but cost 0.03 of AMI."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tracesieve.learning.embedding import Vectors

Indexes = NDArray[np.intp]

# It is below every cosine, and above the -inf that marks a value as taken.
MISSING_SIMILARITY = -2.0
_ROWS_PER_BLOCK = 256
# The columns of a row are searched in groups of this size. It divides `_ROWS_PER_BLOCK`.
_COLUMNS_PER_GROUP = 16


def find_neighbours(vectors: Vectors, neighbour_count: int) -> tuple[Indexes, Vectors]:
    """Return the indexes and the similarities of each vector's `neighbour_count` nearest others, nearest first.

    If there are too few `vectors`, the missing neighbours have `MISSING_SIMILARITY`.
    """
    neighbours, similarities = [], []
    for block in _compute_similarity_blocks(vectors):
        # The k largest values of a row are in the k groups with the largest maxima, so one pass over it is enough.
        groups = block.reshape(len(block), _COLUMNS_PER_GROUP, -1)
        group_count = groups.shape[2]
        best_groups, _ = _pop_largest(groups.max(axis=1), min(neighbour_count, group_count))
        columns = (best_groups[:, :, None] + group_count * np.arange(_COLUMNS_PER_GROUP)).reshape(len(block), -1)
        positions, values = _pop_largest(np.take_along_axis(block, columns, axis=1), neighbour_count)
        neighbours.append(np.take_along_axis(columns, positions, axis=1))
        similarities.append(values)
    return np.vstack(neighbours), np.vstack(similarities)


def _compute_similarity_blocks(vectors: Vectors) -> Iterator[Vectors]:
    """Yield the padded similarity matrix, without its diagonal, in blocks of rows that share one buffer."""
    starts = range(0, len(vectors), _ROWS_PER_BLOCK)
    buffer = np.full((_ROWS_PER_BLOCK, len(starts) * _ROWS_PER_BLOCK), MISSING_SIMILARITY, np.float32)
    # The matrix is symmetric, so each tile left of the diagonal is the transpose of an earlier one.
    tiles: dict[tuple[int, int], Vectors] = {}
    for start in starts:
        rows = vectors[start : start + _ROWS_PER_BLOCK]
        block = buffer[: len(rows)]
        np.matmul(rows, vectors[start:].T, out=block[:, start : len(vectors)])
        np.fill_diagonal(block[:, start:], MISSING_SIMILARITY)
        for column in starts:
            tile = block[:, column : column + _ROWS_PER_BLOCK]
            if column < start:
                tile[:] = tiles.pop((column, start)).T[: len(rows)]
            elif column > start:
                tiles[start, column] = tile.copy()
        yield block


def _pop_largest(values: Vectors, count: int) -> tuple[Indexes, Vectors]:
    """Return the columns and the values of each row's `count` largest `values`, and overwrite them with -inf."""
    rows = np.arange(len(values))
    columns, largest_values = np.empty((len(values), count), np.intp), np.empty((len(values), count), np.float32)
    for rank in range(count):  # For a small `count`, this is faster than `argpartition`.
        columns[:, rank] = best_columns = values.argmax(axis=1)
        largest_values[:, rank] = values[rows, best_columns]
        values[rows, best_columns] = -np.inf
    return columns, largest_values
