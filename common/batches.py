"""Splits work into batches of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

ItemT = TypeVar("ItemT")


def split_into_batches(items: Iterable[ItemT], batch_size: int) -> Iterator[list[ItemT]]:
    """Lazily yield lists of up to `batch_size` items, like `itertools.batched`, which Python 3.11 lacks."""
    iterator = iter(items)
    while batch := list(islice(iterator, batch_size)):
        yield batch
