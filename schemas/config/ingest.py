"""The `limits` and `settling` sections."""

from pydantic import Field

from tracesieve.schemas.base import StrictModel


class LimitsConfig(StrictModel):
    request_mb: int = Field(64, gt=0, le=2000)
    """The maximum request size in MiB, both before and after decompression."""
    value_mb: int = Field(32, gt=0)
    """The maximum size of one string or bytes value in MiB."""
    nesting: int = Field(24, gt=0, le=30)
    """The maximum nesting depth of lists and maps in an attribute."""
    spans_per_trace: int = Field(100_000, gt=0)
    """The maximum number of spans and log records in one trace."""
    waiting_mb: int = Field(96, gt=0)
    """The maximum total size of unacknowledged requests in MiB. Above it, clients are told to retry."""
    cpu_cores: int | None = Field(None, gt=0, le=256)
    """The number of cores to start worker processes for. Defaults to the cores that the server may use, up to 16."""


class SettlingConfig(StrictModel):
    """Timeouts for detecting that a trace is complete."""

    quiet_seconds: float = Field(1.5, ge=0)
    """The inactivity period after which a trace that has a root span is scored."""
    timeout_seconds: float = Field(45, gt=0)
    """The inactivity period after which a trace without a root span is scored as incomplete."""
