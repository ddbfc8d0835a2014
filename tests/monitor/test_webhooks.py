"""Tests of the webhook sender between a real store and a local receiver. The tests call its iterations directly."""

import base64
import time
from contextlib import closing, contextmanager

import pytest
from standardwebhooks import Webhook

from tests.monitor.factories import CRITICAL_FAILURE, make_summary, run_worker
from tests.support.backend import run_otlp_backend
from tracesieve.monitor.alerts.webhooks import WebhookSender
from tracesieve.schemas.config.alerts import AlertsConfig

ENCODED_KEY = base64.b64encode(b"a key for these tests only").decode()
PLAIN_SECRET = "correct-horse battery"


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("SECRET", PLAIN_SECRET)
    monkeypatch.setattr("tracesieve.monitor.alerts.webhooks._REQUEST_TIMEOUT_SECONDS", 120)
    with run_otlp_backend() as backend:
        yield backend


@contextmanager
def open_sender(store, receiver, **options):
    """Yield a sender that has loaded the deliveries of two critical alerts."""
    webhook = {"name": "pager", "url": f"{receiver.url}/hook", "secret_env": "SECRET", "kinds": ["critical"], **options}
    summaries = [make_summary(service, CRITICAL_FAILURE, service=service) for service in ("shop", "bank")]
    run_worker(store, summaries, alerts={"webhooks": [webhook]})
    config = AlertsConfig(webhooks=[webhook])
    with closing(WebhookSender(store, config, config.webhooks[0])) as sender:
        sender.run_iteration()
        yield sender


@pytest.mark.parametrize(
    ("secret", "receiver_secret"),
    [
        *((secret, secret) for secret in (f"whsec_{ENCODED_KEY}", f"whsec_{ENCODED_KEY.rstrip('=')}", ENCODED_KEY)),
        (PLAIN_SECRET, PLAIN_SECRET),
        (PLAIN_SECRET, PLAIN_SECRET.encode()),
    ],
)
def test_webhook_signature_passes_official_library(store, receiver, monkeypatch, secret, receiver_secret):
    monkeypatch.setenv("SECRET", secret)
    with open_sender(store, receiver) as sender:
        sender.run_iteration()
    ((headers, body),) = receiver.get_requests("/hook")
    assert Webhook(receiver_secret).verify(body, dict(headers))["type"] == "alert.fired"


def test_webhook_status_410_stops_requests_without_losing_deliveries(store, receiver):
    receiver.choose_status = lambda path, body: 410
    with open_sender(store, receiver) as sender:
        for _ in range(4):
            sender.run_iteration()
    assert (len(receiver.rejected_requests), len(store.webhook_outbox.list_deliveries("pager"))) == (1, 2)


def test_webhook_retry_after_pauses_every_delivery(store, receiver):
    receiver.choose_status = lambda path, body: 429
    receiver.response_headers = {"Retry-After": "120"}
    with open_sender(store, receiver) as sender:
        sender.run_iteration()
        assert sender.run_iteration() > 60
    assert len(receiver.rejected_requests) == 1


def test_slack_webhook_sends_at_most_one_message_per_second(store, receiver):
    request_times = []
    receiver.choose_status = lambda path, body: request_times.append(time.monotonic()) or 200
    with open_sender(store, receiver, format="slack") as sender:
        while len(request_times) < 2:
            time.sleep(sender.run_iteration())
    assert request_times[1] - request_times[0] >= 1
