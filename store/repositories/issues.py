"""The state of issues that their runs do not determine. No document holds trace text, except a fixture's file name."""

from collections.abc import Mapping

from tracesieve.schemas.issue import IssueFixture, IssueHistory, StatusChange
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

STATUS_KIND = "issue_status"
HISTORY_KIND = "issue_history"
FIXTURE_KIND = "issue_fixture"


class IssueRepository(ErasableRepository):
    """People write the statuses, and only the monitor worker writes the histories, so neither overwrites the other."""

    erasable_kinds = (FIXTURE_KIND,)

    def list_status_changes(self) -> dict[str, StatusChange]:
        return self._documents.list_documents(STATUS_KIND, StatusChange)

    def save_status_change(self, issue_id: str, change: StatusChange) -> None:
        self._documents.put_document(STATUS_KIND, issue_id, change)

    def list_histories(self) -> dict[str, IssueHistory]:
        return self._documents.list_documents(HISTORY_KIND, IssueHistory)

    def prepare_histories(self, histories: Mapping[str, IssueHistory]) -> list[DocumentWrite]:
        return [DocumentWrite(HISTORY_KIND, issue_id, history) for issue_id, history in histories.items()]

    def list_fixtures(self, issue_id: str) -> list[IssueFixture]:
        return list(self._documents.list_documents(FIXTURE_KIND, IssueFixture, f"{issue_id}/").values())

    def save_fixture(self, issue_id: str, fixture: IssueFixture) -> None:
        """Record `fixture`, replacing the issue's earlier one from the same run."""
        self._documents.put_document(FIXTURE_KIND, f"{issue_id}/{fixture.trace_id}", fixture)
