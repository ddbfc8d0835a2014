"""Access tokens, keyed by the digest of their secret. The secret itself is never stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tracesieve.store.documents import DocumentWrite
from tracesieve.store.repositories.base import Repository

TOKEN_KIND = "token"
ENDED_SESSION_KIND = "ended_session"
Permission = Literal["ingest", "review", "admin"]


@dataclass(frozen=True)
class Token:
    """A token's metadata. `revoked_ns` is 0 while the token is valid."""

    name: str
    role: Permission
    created_ns: int = 0
    revoked_ns: int = 0


class TokenRepository(Repository):
    def list_tokens(self) -> dict[str, Token]:
        """Return all tokens by digest, including revoked ones."""
        return self._documents.list_documents(TOKEN_KIND, Token)

    def save_token(self, digest: str, token: Token) -> None:
        self._documents.put_document(TOKEN_KIND, digest, token)

    def list_ended_sessions(self) -> dict[str, int]:
        """Return the time at which each signed-out session's cookie expires, by the session's digest."""
        return self._documents.list_documents(ENDED_SESSION_KIND, int)

    def end_session(self, digest: str, expiry_ns: int, expired_digests: Iterable[str]) -> None:
        """Record that a session was signed out, and forget `expired_digests`, whose cookies no longer work anyway."""
        deletions = [DocumentWrite(ENDED_SESSION_KIND, expired, None) for expired in expired_digests]
        self._documents.write_documents([DocumentWrite(ENDED_SESSION_KIND, digest, expiry_ns), *deletions])
