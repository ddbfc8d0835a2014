"""Idempotency keys, which record what has been counted for each trace, so that rescoring counts nothing twice."""

from collections.abc import Sequence

from tracesieve.store import DocumentWrite
from tracesieve.store.repositories.idempotency_keys import IdempotencyKeyRepository


class IdempotencyKeys:
    """A write-back cache with the keys of the current page's traces, and all keys that are not saved yet."""

    def __init__(self, repository: IdempotencyKeyRepository) -> None:
        self._repository = repository
        self._stored_keys: dict[str, list[str]] = {}
        self._unsaved_keys: dict[str, list[str]] = {}

    def load_keys(self, trace_ids: Sequence[str]) -> None:
        """Replace the cached stored keys with those of `trace_ids`."""
        self._stored_keys = self._repository.get_keys(trace_ids)

    def has_key(self, trace_id: str, key: str) -> bool:
        return key in self.get_keys(trace_id)

    def add_key(self, trace_id: str, key: str) -> bool:
        """Add `key` to the trace, and return whether it is new."""
        if self.has_key(trace_id, key):
            return False
        self._unsaved_keys[trace_id] = [*self.get_keys(trace_id), key]
        return True

    def remove_key(self, trace_id: str, key: str) -> None:
        self._unsaved_keys[trace_id] = [other for other in self.get_keys(trace_id) if other != key]

    def pop_pending_writes(self) -> list[DocumentWrite]:
        unsaved_keys, self._unsaved_keys = self._unsaved_keys, {}
        return self._repository.prepare_keys(unsaved_keys)

    def get_keys(self, trace_id: str) -> list[str]:
        return self._unsaved_keys.get(trace_id, self._stored_keys.get(trace_id, []))
