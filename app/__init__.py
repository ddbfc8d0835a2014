"""Redact, score and replay the OpenTelemetry traces of AI agents."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracesieve.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> Any:
    """Import the client on first use, so that `tracesieve --help` and the pytest plugin start quickly."""
    if name != "Client":
        raise AttributeError(f"module 'tracesieve' has no attribute '{name}'")
    from tracesieve.client import Client

    return Client
