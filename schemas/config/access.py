"""The `access` section."""

from pydantic import Field, IPvAnyNetwork

from tracesieve.schemas.base import StrictModel


class TlsConfig(StrictModel):
    certificate: str
    """The path of a PEM file with the certificate and its chain."""
    key: str
    """The path of a PEM file with the unencrypted private key."""


class ProxyConfig(StrictModel):
    addresses: list[IPvAnyNetwork] = Field(min_length=1)
    """The addresses or networks that the proxy connects from. `header` is trusted only on requests from them."""
    header: str = Field("X-Forwarded-User", pattern=r"^[A-Za-z0-9-]+$")
    """The header that contains the name of the authenticated user."""
    admins: list[str] = Field(default_factory=list)
    """The users who get the admin role. All others get the review role."""


class AccessConfig(StrictModel):
    tls: TlsConfig | None = None
    """Enables TLS on both the HTTP and the gRPC port."""
    proxy: ProxyConfig | None = None
    """Enables single sign-on through a trusted authenticating proxy."""
    session_hours: float = Field(12, gt=0, le=24 * 365)
    """The lifetime of a web session."""
    allowed_hosts: list[str] = Field(default_factory=list)
    """Glob patterns for the host names that an unauthenticated server accepts, besides localhost and IP addresses."""
