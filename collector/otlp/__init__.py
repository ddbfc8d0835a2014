"""Decoding and encoding of OTLP messages. The transports are in `collector.receivers` and `collector.forwarding`."""

from tracesieve.collector.otlp.decoder import DecodedBatch, decode_request
from tracesieve.collector.otlp.protocol import Encoding, Signal

__all__ = ["DecodedBatch", "Encoding", "Signal", "decode_request"]
