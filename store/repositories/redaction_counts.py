"""The number of redacted values by entity type."""

from collections import Counter
from collections.abc import Mapping

from tracesieve.store.repositories.base import Repository

REDACTION_COUNTS_KIND = "redaction_counts"


class RedactionCountRepository(Repository):
    """Each process saves its own running totals, so a repeated write counts nothing twice."""

    def save_counts(self, process_id: str, counts: Mapping[str, int]) -> None:
        self._documents.put_document(REDACTION_COUNTS_KIND, process_id, dict(counts))

    def get_totals(self) -> dict[str, int]:
        """Return the counts summed over all processes, most frequent type first."""
        totals: Counter[str] = Counter()
        for counts in self._documents.list_documents(REDACTION_COUNTS_KIND, dict[str, int]).values():
            totals.update(counts)
        return dict(totals.most_common())
