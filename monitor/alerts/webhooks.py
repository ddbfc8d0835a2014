"""Webhook delivery. An event stays in the store's outbox until it is accepted, so it survives a restart."""

import base64
import hmac
import logging
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

import httpx
from pydantic import HttpUrl

from tracesieve.common.backoff import ExponentialBackoff, parse_retry_after
from tracesieve.common.errors import UserError
from tracesieve.common.jobs import Job
from tracesieve.common.secrets import read_secret
from tracesieve.common.time_units import NS_PER_DAY
from tracesieve.monitor.alerts.payloads import build_request_body, format_message_id
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.config.alerts import AlertsConfig, WebhookConfig
from tracesieve.store import DocumentWrite, Store
from tracesieve.store.repositories.webhook_outbox import WebhookEvent

logger = logging.getLogger(__name__)

_DEFAULT_KINDS = ("regression", "drift", "critical")
_MAX_DELIVERY_AGE_NS = 3 * NS_PER_DAY
_INITIAL_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 300.0
_REQUEST_TIMEOUT_SECONDS = 8
_POLL_INTERVAL_SECONDS = 1.0
_SLACK_MESSAGE_INTERVAL_SECONDS = 1.0  # Slack's rate limit for an incoming webhook
_BASE64_SECRET_PREFIX = "whsec_"


def prepare_deliveries(store: Store, config: AlertsConfig, events: Iterable[WebhookEvent]) -> list[DocumentWrite]:
    """Return the outbox writes that queue each of `events` for every webhook that subscribes to its kind."""
    return [
        store.webhook_outbox.prepare_delivery(webhook.name, event)
        for event in events
        for webhook in config.webhooks
        if event.kind in (_DEFAULT_KINDS if webhook.kinds is None else webhook.kinds)
    ]


def compute_signature(keys: Iterable[bytes], message_id: str, timestamp: str, body: bytes) -> str:
    """Return the `webhook-signature` header of the Standard Webhooks specification, with one signature per key."""
    content = f"{message_id}.{timestamp}.".encode() + body
    return " ".join("v1," + base64.b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys)


@dataclass
class _RetryState:
    backoff: ExponentialBackoff = field(
        default_factory=lambda: ExponentialBackoff(_INITIAL_RETRY_SECONDS, _MAX_RETRY_SECONDS)
    )
    next_attempt_at: float = 0.0


class WebhookSender(Job):
    """Delivers the outbox of one webhook. Each webhook has its own job, so that a slow one delays no other.

    `explain_alert` adds what an alert does not store, such as its changes, just before it is sent.
    """

    def __init__(
        self,
        store: Store,
        config: AlertsConfig,
        webhook: WebhookConfig,
        explain_alert: Callable[[Alert], Alert] = lambda alert: alert,
    ) -> None:
        self._explain_alert = explain_alert
        self._store = store
        self._webhook = webhook
        self._link_url = str(config.link_url).rstrip("/") if config.link_url else None
        self._url, self._signing_keys = load_url_and_secret(webhook)
        self._http = httpx.Client(timeout=_REQUEST_TIMEOUT_SECONDS)
        self._pending_deliveries: dict[str, WebhookEvent] = {}
        self._retry_states: dict[str, _RetryState] = {}
        self._paused_until = 0.0  # No request is sent before this monotonic time.
        logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL, and a Slack URL is a secret.

    def run_iteration(self) -> float:
        if (pause_seconds := self._paused_until - time.monotonic()) > 0:
            return min(pause_seconds, _MAX_RETRY_SECONDS)
        if delivery_key := self._find_due_delivery():
            self._attempt_delivery(delivery_key)
            return 0.0
        self._pending_deliveries = self._store.webhook_outbox.list_deliveries(self._webhook.name)
        return 0.0 if self._find_due_delivery() else _POLL_INTERVAL_SECONDS

    def close(self) -> None:
        self._http.close()

    def _find_due_delivery(self) -> str | None:
        """Return the key of the oldest delivery that is due. An alert's resolution waits until its firing is sent."""
        blocked_event_ids: set[str] = set()
        for delivery_key, event in self._pending_deliveries.items():
            retry_state = self._retry_states.get(delivery_key)
            is_due = retry_state is None or retry_state.next_attempt_at <= time.monotonic()
            if is_due and event.id not in blocked_event_ids:
                return delivery_key
            blocked_event_ids.add(event.id)
        return None

    def _attempt_delivery(self, delivery_key: str) -> None:
        event = self._pending_deliveries[delivery_key]
        if failure := self._post_event(event):
            if self._paused_until == math.inf:
                logger.error("webhook %s: %s. It is disabled until the next restart.", self._webhook.name, failure)
                return
            if self._store.database.get_time_ns() - event.updated_ns < _MAX_DELIVERY_AGE_NS:
                retry_state = self._retry_states.setdefault(delivery_key, _RetryState())
                delay_seconds = retry_state.backoff.record_failure()
                retry_state.next_attempt_at = time.monotonic() + delay_seconds
                logger.warning("webhook %s: %s. Retrying in %.0f s.", self._webhook.name, failure, delay_seconds)
                return
            logger.error("webhook %s: %s. Dropping the delivery of event %s.", self._webhook.name, failure, event.id)
        self._retry_states.pop(delivery_key, None)
        self._store.webhook_outbox.delete_delivery(delivery_key)
        del self._pending_deliveries[delivery_key]

    def _post_event(self, event: WebhookEvent) -> str | None:
        """Send one request. Return None on success, or a description of the failure that omits the URL."""
        if isinstance(event, Alert):
            event = self._explain_alert(event)
        body = build_request_body(event, self._webhook, self._link_url)
        message_id, timestamp = format_message_id(event), str(int(time.time()))
        headers = {"content-type": "application/json", "webhook-id": message_id, "webhook-timestamp": timestamp}
        if self._signing_keys:
            headers["webhook-signature"] = compute_signature(self._signing_keys, message_id, timestamp, body)
        try:
            with self._http.stream("POST", self._url, content=body, headers=headers) as response:
                self._paused_until = time.monotonic() + self._get_pause_seconds(response)
                return None if response.is_success else f"the response had status {response.status_code}"
        except httpx.HTTPError as error:
            return f"the request failed ({type(error).__name__})"

    def _get_pause_seconds(self, response: httpx.Response) -> float:
        """Return how long `response` requires all deliveries to this webhook to wait."""
        if response.status_code == HTTPStatus.GONE:
            return math.inf
        interval_seconds = _SLACK_MESSAGE_INTERVAL_SECONDS if self._webhook.format == "slack" else 0.0
        return max(interval_seconds, parse_retry_after(response.headers.get("retry-after")))


def load_url_and_secret(webhook: WebhookConfig) -> tuple[str, list[bytes]]:
    """Return a webhook's URL and signing keys.

    Raises:
        UserError: An environment variable that `webhook` names is missing or invalid.
    """
    return _load_url(webhook), _load_signing_keys(webhook)


def _load_url(webhook: WebhookConfig) -> str:
    if webhook.url_env is None:
        return str(webhook.url)
    try:
        return str(HttpUrl(_read_required_variable(webhook, webhook.url_env)))
    except ValueError:
        raise UserError(f"webhook {webhook.name}: {webhook.url_env} is not an http or https URL.") from None


def _load_signing_keys(webhook: WebhookConfig) -> list[bytes]:
    if webhook.secret_env is None:
        return []
    secret = _read_required_variable(webhook, webhook.secret_env)
    if not secret.startswith(_BASE64_SECRET_PREFIX):
        # The official libraries decode a secret as base64 even without the prefix, and other receivers use its bytes.
        keys = [secret.encode()]
        with suppress(ValueError):
            keys.append(base64.b64decode(secret + "=="))
        return [key for key in keys if key]
    encoded_key = secret.removeprefix(_BASE64_SECRET_PREFIX)
    try:
        return [base64.b64decode(encoded_key + "=" * (-len(encoded_key) % 4), validate=True)]
    except ValueError:
        raise UserError(f"webhook {webhook.name}: in {webhook.secret_env}, base64 must follow 'whsec_'.") from None


def _read_required_variable(webhook: WebhookConfig, variable_name: str) -> str:
    if value := read_secret(variable_name):
        return value
    raise UserError(f"webhook {webhook.name}: set the environment variable {variable_name}.")
