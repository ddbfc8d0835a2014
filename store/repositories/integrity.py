"""What is known to be missing from the store: the result of the last integrity check, and unfinished restores."""

import time

from tracesieve.store.connection.base import Database
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import Repository

DAMAGE_KIND = "damage"
RESTORE_KIND = "unfinished_restore"
SHARED_CACHE_SECONDS = 1.0
UNFINISHED_RESTORE_MESSAGE = "a restore has not finished; if it was interrupted, restore the same file again"


class IntegrityRepository(Repository):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._cache_entry: tuple[float, list[str]] | None = None

    def list_problems(self) -> list[str]:
        """Return a description of each known problem. This is cached, and cheap enough for every request."""
        entry = self._cache_entry
        if not entry or (self._database.is_shared and time.monotonic() - entry[0] > SHARED_CACHE_SECONDS):
            return self._reload_problems()
        return entry[1]

    def list_damage(self) -> list[str]:
        return self._documents.get_document(DAMAGE_KIND, "", list[str]) or []

    def save_damage(self, descriptions: list[str]) -> None:
        """Replace the result of the last integrity check."""
        if descriptions != self.list_damage():
            self._documents.put_document(DAMAGE_KIND, "", descriptions or None)
            self._reload_problems()

    def list_unfinished_restores(self) -> list[str]:
        """Return the fingerprint of each backup whose restore has begun and not finished."""
        return list(self._documents.list_documents(RESTORE_KIND, bool))

    def begin_restore(self, fingerprint: str) -> None:
        self._documents.put_document(RESTORE_KIND, fingerprint, True)
        self._reload_problems()

    def finish_restore(self, *fingerprints: str) -> None:
        self._documents.write_documents(DocumentWrite(RESTORE_KIND, key, None) for key in fingerprints)
        self._reload_problems()

    def _reload_problems(self) -> list[str]:
        problems = self.list_damage() + ([UNFINISHED_RESTORE_MESSAGE] if self.list_unfinished_restores() else [])
        self._cache_entry = time.monotonic(), problems
        return problems
