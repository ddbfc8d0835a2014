"""The idempotency keys of each trace, which record what the monitor worker has already counted for it."""

from collections.abc import Mapping, Sequence

from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

IDEMPOTENCY_KEYS_KIND = "trace_marks"


class IdempotencyKeyRepository(ErasableRepository):
    erasable_kinds = (IDEMPOTENCY_KEYS_KIND,)

    def get_keys(self, trace_ids: Sequence[str]) -> dict[str, list[str]]:
        """Return the keys of each of `trace_ids` that has any."""
        return self._documents.get_documents(IDEMPOTENCY_KEYS_KIND, trace_ids, list[str])

    def prepare_keys(self, keys_by_trace: Mapping[str, list[str]]) -> list[DocumentWrite]:
        return [DocumentWrite(IDEMPOTENCY_KEYS_KIND, trace_id, keys) for trace_id, keys in keys_by_trace.items()]
