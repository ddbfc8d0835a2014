"""The `forward` section."""

from typing import Literal, Self

from pydantic import Field, model_validator

from tracesieve.schemas.base import StrictModel
from tracesieve.schemas.config.storage import CredentialFreeUrl


class DestinationConfig(StrictModel):
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    """Identifies the destination in logs and metrics. Its checkpoint is stored under this name."""
    url: CredentialFreeUrl
    """The OTLP endpoint, such as `http://phoenix:6006`. Over HTTP, `/v1/traces` and `/v1/logs` are added to it."""
    protocol: Literal["http", "grpc"] = "http"
    """The OTLP transport."""
    compression: Literal["gzip", "none"] = "gzip"
    """How requests are compressed. OTLP requires every backend to support both."""
    headers_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The environment variable that holds headers as `name=value,name=value`. With `_FILE` added, it names a file."""
    scores: Literal["logs", "spans", "none"] = "logs"
    """Sends scores as log events, or as events on child spans. A backend that does not accept logs receives spans."""
    backfill: bool = False
    """Whether a new destination also receives the data that was stored before it was added."""


class ForwardConfig(StrictModel):
    to: list[DestinationConfig] = Field(default_factory=list)
    """The OTLP backends that receive redacted spans, logs and scores."""

    @model_validator(mode="after")
    def _validate_unique_names(self) -> Self:
        if len({destination.name for destination in self.to}) < len(self.to):
            raise ValueError("two destinations have the same name. Rename one.")
        return self
