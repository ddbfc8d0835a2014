"""The ids (fingerprints) of the pseudonym keys that the store was written with."""

from collections.abc import Iterable

from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import Repository

KEY_ID_KIND = "key_id"


class PseudonymKeyRepository(Repository):
    def list_key_ids(self) -> dict[str, int]:
        """Return the registration time of each key id, in nanoseconds."""
        return self._documents.list_documents(KEY_ID_KIND, int)

    def register_key_id(self, key_id: str, replaced_key_ids: Iterable[str] = ()) -> None:
        """Atomically record `key_id` with the current time, and delete `replaced_key_ids`."""
        writes = [DocumentWrite(KEY_ID_KIND, replaced_id, None) for replaced_id in replaced_key_ids]
        writes.append(DocumentWrite(KEY_ID_KIND, key_id, self._database.get_time_ns()))
        self._documents.write_documents(writes)
