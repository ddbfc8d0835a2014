"""Forwards redacted spans, logs and scores to other OTLP backends."""

from tracesieve.collector.forwarding.forwarder import Forwarder
from tracesieve.collector.forwarding.senders import build_sender

__all__ = ["Forwarder", "build_sender"]
