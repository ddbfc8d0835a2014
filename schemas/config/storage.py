"""The `storage` section."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from tracesieve.schemas.base import StrictModel


def _validate_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give an address that starts with http:// or https://")
    if "@" in parts.netloc or parts.query:
        raise ValueError("an address may not hold credentials or a query. Secrets come from the environment.")
    return url.rstrip("/")


CredentialFreeUrl = Annotated[str, AfterValidator(_validate_url)]


class StorageConfig(StrictModel):
    url: CredentialFreeUrl | None = None
    """ClickHouse's HTTP address, such as `http://clickhouse:8123`. Without it, the store is embedded."""
    user: str = "default"
    """The ClickHouse user. Its password is in `TRACESIEVE_STORAGE_PASSWORD`, or the file in `..._PASSWORD_FILE`."""
    database: str = Field("tracesieve", pattern=r"^[A-Za-z_]\w{0,63}$")
    """The database on that server. It is created if it is missing."""
    cluster: str | None = Field(None, pattern=r"^[\w-]+$")
    """A cluster from the server's `remote_servers`, for replication and sharding. Not for ClickHouse Cloud."""
    ca_file: str | None = None
    """The path of a PEM file with the certificate authorities to trust for an `https` URL."""
    lag_seconds: float = Field(4, ge=1, le=120)
    """How far scoring lags behind the server's clock. A write that takes over half of this fails as retryable."""
    new_key_id: str | None = None
    """Confirms a deliberate change of the pseudonym key. Set it to the fingerprint shown in the startup error."""

    @model_validator(mode="after")
    def _validate_cluster_has_url(self) -> Self:
        if self.cluster and not self.url:
            raise ValueError("a cluster needs `url`, the address of one of its servers or of their load balancer")
        return self
