"""A size-bounded cache that is fast enough to query once per string."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_ENTRY_OVERHEAD_BYTES = 250


class GenerationalCache(Generic[K, V]):
    """A cache with two generations, each limited to half of `max_megabytes`.

    When the young generation is full, it replaces the old one. A hit in the old generation copies the entry to the
    young one. A pure-Python LRU cache would cost more per lookup than most of the work that this cache saves.

    Args:
        max_megabytes: The limit on the estimated size of all entries.
        estimate_size_bytes: Returns the approximate memory use of a value and its key.
    """

    def __init__(self, max_megabytes: int, estimate_size_bytes: Callable[[V], int]) -> None:
        self._max_generation_bytes = max_megabytes * 2**20 // 2
        self._estimate_size_bytes = estimate_size_bytes
        self._young_bytes = 0
        self._young: dict[K, V] = {}
        self._old: dict[K, V] = {}

    def get(self, key: K) -> V | None:
        value = self._young.get(key)
        if value is None and self._old and (value := self._old.get(key)) is not None:
            self.put(key, value)
        return value

    def get_recent(self, keys: Iterable[K]) -> list[V | None]:
        """Look up `keys` in the young generation only, which needs no Python call per key."""
        return list(map(self._young.get, keys))

    def get_all(self, keys: Iterable[K], compute_values: Callable[[list[K]], list[V]]) -> dict[K, V]:
        """Return the value of each of `keys`. The missing ones are computed in one call, and stored."""
        distinct_keys = dict.fromkeys(keys)
        values = {key: value for key in distinct_keys if (value := self.get(key)) is not None}
        if missing_keys := [key for key in distinct_keys if key not in values]:
            new_values = dict(zip(missing_keys, compute_values(missing_keys), strict=True))
            self.put_all(new_values)
            values |= new_values
        return values

    def put(self, key: K, value: V) -> None:
        """Store `value`, unless its estimated size exceeds a quarter of one generation."""
        size_bytes = self._estimate_size_bytes(value)
        if size_bytes > self._max_generation_bytes // 4:
            return
        self._young_bytes += size_bytes + _ENTRY_OVERHEAD_BYTES
        if self._young_bytes > self._max_generation_bytes:
            self._old, self._young = self._young, {}
            self._young_bytes = size_bytes
        self._young[key] = value

    def put_all(self, entries: Mapping[K, V]) -> None:
        """Do the same as `put` for each of `entries`."""
        size_bytes = sum(map(self._estimate_size_bytes, entries.values())) + _ENTRY_OVERHEAD_BYTES * len(entries)
        if size_bytes <= min(self._max_generation_bytes // 4, self._max_generation_bytes - self._young_bytes):
            self._young_bytes += size_bytes
            self._young.update(entries)
        else:
            for key, value in entries.items():
                self.put(key, value)
