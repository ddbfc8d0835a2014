"""The items of the review queue, and the records of reviewers' decisions."""

from collections.abc import Iterable, Mapping

from tracesieve.schemas.review import DecisionRecord, ReviewItem
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

ITEM_KIND = "review_item"
DECISION_KIND = "ruling"


class ReviewRepository(ErasableRepository):
    erasable_kinds = (ITEM_KIND, DECISION_KIND)

    def list_items(self) -> list[ReviewItem]:
        return list(self._documents.list_documents(ITEM_KIND, ReviewItem).values())

    def list_decisions(self) -> list[DecisionRecord]:
        return list(self._documents.list_documents(DECISION_KIND, DecisionRecord).values())

    def save_decisions(self, decisions: Iterable[DecisionRecord], items: Mapping[str, ReviewItem | None]) -> None:
        """Atomically save `items` and `decisions`, each of which replaces its reviewer's decision on the same trace."""
        writes = [DocumentWrite(DECISION_KIND, f"{record.trace_id}/{record.reviewer}", record) for record in decisions]
        self._documents.write_documents([*writes, *self.prepare_items(items)])

    def prepare_items(self, items: Mapping[str, ReviewItem | None]) -> list[DocumentWrite]:
        """Return the writes that save `items` by id. A value of None deletes the item."""
        return [DocumentWrite(ITEM_KIND, item_id, item) for item_id, item in items.items()]
