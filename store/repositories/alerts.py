"""Alerts, and pending requests to resolve or reopen them."""

from collections.abc import Mapping
from dataclasses import dataclass

from tracesieve.schemas.alert import Alert
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

ALERT_KIND = "alert"
RESOLUTION_REQUEST_KIND = "alert_closing"


@dataclass(slots=True)
class ResolutionRequest:
    """A pending request to resolve an alert or, if `resolution` is empty, to reopen it.

    The monitor worker is the only writer of alerts, and applies it.
    """

    resolution: str
    time_ns: int


class AlertRepository(ErasableRepository):
    """Both kinds of document are keyed by alert id."""

    erasable_kinds = (ALERT_KIND, RESOLUTION_REQUEST_KIND)

    def list_alerts(self, id_prefix: str = "") -> dict[str, Alert]:
        return self._documents.list_documents(ALERT_KIND, Alert, id_prefix)

    def list_resolution_requests(self) -> dict[str, ResolutionRequest]:
        return self._documents.list_documents(RESOLUTION_REQUEST_KIND, ResolutionRequest)

    def save_resolution_request(self, alert_id: str, request: ResolutionRequest) -> None:
        self._documents.put_document(RESOLUTION_REQUEST_KIND, alert_id, request)

    def prepare_alerts(self, alerts: Mapping[str, Alert | None]) -> list[DocumentWrite]:
        """Return the writes that save `alerts` by id. A value of None deletes the alert."""
        return [DocumentWrite(ALERT_KIND, alert_id, alert) for alert_id, alert in alerts.items()]

    def prepare_request_deletions(self, applied_requests: Mapping[str, ResolutionRequest]) -> list[DocumentWrite]:
        """Return the writes that delete `applied_requests`, except those that a later request has replaced."""
        current_requests = self.list_resolution_requests() if applied_requests else {}
        return [
            DocumentWrite(RESOLUTION_REQUEST_KIND, alert_id, None)
            for alert_id, request in applied_requests.items()
            if current_requests.get(alert_id) == request
        ]
