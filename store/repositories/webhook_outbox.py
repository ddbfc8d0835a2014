"""The outbox of alert and issue events that are waiting for delivery to a webhook."""

from typing import Any
from urllib.parse import quote

import msgspec

from tracesieve.schemas.alert import Alert
from tracesieve.schemas.issue import IssueEvent
from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import ErasableRepository

DELIVERY_KIND = "webhook_delivery"

WebhookEvent = Alert | IssueEvent


class WebhookOutboxRepository(ErasableRepository):
    """A webhook's delivery keys sort by time, and an alert's firing sorts before its resolution."""

    erasable_kinds = (DELIVERY_KIND,)

    def list_deliveries(self, webhook_name: str) -> dict[str, WebhookEvent]:
        """Return a webhook's pending events by delivery key, oldest first."""
        bodies = self._documents.list_documents(DELIVERY_KIND, dict, _build_key_prefix(webhook_name))
        return {key: _decode_event(body) for key, body in bodies.items()}

    def prepare_delivery(self, webhook_name: str, event: WebhookEvent) -> DocumentWrite:
        key = f"{_build_key_prefix(webhook_name)}{event.updated_ns:020}/{event.id}/{event.status}"
        return DocumentWrite(DELIVERY_KIND, key, event)

    def delete_delivery(self, delivery_key: str) -> None:
        self._documents.put_document(DELIVERY_KIND, delivery_key, None)


def _decode_event(body: dict[str, Any]) -> WebhookEvent:
    return msgspec.convert(body, IssueEvent) if body["kind"] == "issue" else msgspec.convert(body, Alert)


def _build_key_prefix(webhook_name: str) -> str:
    return quote(webhook_name, safe="") + "/"
