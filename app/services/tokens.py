"""Access tokens and browser sessions. Only the SHA-256 digest of a token's secret is retained."""

import hashlib
import secrets
import threading
import time
from dataclasses import replace
from typing import NamedTuple, get_args

from itsdangerous import BadSignature, Signer

from tracesieve.common.errors import UserError
from tracesieve.common.jobs import Job
from tracesieve.common.secrets import read_secret
from tracesieve.common.time_units import NS_PER_SECOND
from tracesieve.store import Store
from tracesieve.store.repositories.tokens import Permission as Permission
from tracesieve.store.repositories.tokens import Token as Token

MIN_SECRET_LENGTH = 20
RELOAD_INTERVAL_SECONDS = 2.0


class TokenService(Job):
    """Keeps the stored tokens and those from the environment in memory, so that authentication needs no query.

    On a shared store it runs as a job, to pick up changes made by other processes.

    Args:
        store: The store that holds the tokens.
        key: The pseudonym key, from which the signing key of session cookies is derived.
    """

    def __init__(self, store: Store, key: bytes) -> None:
        self._store = store
        self._session_signer = Signer(key, salt="sessions", key_derivation="hmac", digest_method=hashlib.sha256)
        self._environment_tokens = _read_environment_tokens()
        self._tokens_by_digest: dict[str, Token] = {}
        self._ended_sessions: dict[str, int] = {}
        self._lock = threading.RLock()
        self.reload_tokens()

    @property
    def has_tokens(self) -> bool:
        """Whether any token exists. Revoked tokens count, so that revoking the last one keeps authentication on."""
        return bool(self._tokens_by_digest)

    def run_iteration(self) -> float:
        self.reload_tokens()
        return RELOAD_INTERVAL_SECONDS

    def reload_tokens(self) -> None:
        with self._lock:
            self._tokens_by_digest = self._environment_tokens | self._store.tokens.list_tokens()
            self._ended_sessions = self._store.tokens.list_ended_sessions()

    def list_tokens(self) -> list[Token]:
        """Return all tokens, including revoked ones, oldest first."""
        self.reload_tokens()
        return sorted(self._tokens_by_digest.values(), key=lambda token: token.created_ns)

    def find_token(self, secret: str) -> Token | None:
        """Return the token that has this secret, or None if it is unknown or revoked."""
        return self._get_active_token(_hash_secret(secret))

    def create_token(self, name: str, role: Permission) -> str:
        """Create a token and return its secret, which cannot be retrieved later."""
        secret = f"tsv_{secrets.token_urlsafe(32)}"
        with self._lock:
            if self._find_active_digests(name):
                raise UserError(f"a token is already named '{name}'. Revoke it, or choose another name.")
            self._save_token(_hash_secret(secret), Token(name, role, self._store.database.get_time_ns()))
        return secret

    def revoke_token(self, name: str) -> None:
        """Revoke the token named `name`, which also ends its sessions."""
        with self._lock:
            digests = self._find_active_digests(name)
            if not digests:
                raise UserError(f"no active token is named '{name}'. `tracesieve token list` shows them.")
            if any(digest in self._environment_tokens for digest in digests):
                raise UserError(f"'{name}' comes from the environment. Change it there, and restart the server.")
            revoked_ns = self._store.database.get_time_ns()
            for digest in digests:
                self._save_token(digest, replace(self._tokens_by_digest[digest], revoked_ns=revoked_ns))

    def create_session_cookie(self, secret: str, lifetime_seconds: float) -> str:
        """Return a signed cookie value that identifies the token without containing its secret."""
        # TimestampSigner is not used because it rejects a cookie signed by a process whose clock is slightly ahead.
        # Nanoseconds make each session's cookie distinct, so that signing out ends only that one.
        expiry_ns = time.time_ns() + int(lifetime_seconds * NS_PER_SECOND)
        return self._session_signer.sign(f"{_hash_secret(secret)}.{expiry_ns}").decode()

    def find_session_token(self, cookie: str) -> Token | None:
        """Return the session's token, or None if the cookie is invalid, expired or signed out, or the token revoked."""
        session = self._find_session(cookie)
        return self._get_active_token(session.token_digest) if session else None

    def end_session(self, cookie: str) -> None:
        """Invalidate `cookie` on the server, so that a copy of it no longer works either."""
        if session := self._find_session(cookie):
            with self._lock:
                expired = [digest for digest, expiry_ns in self._ended_sessions.items() if expiry_ns < time.time_ns()]
                self._store.tokens.end_session(session.digest, session.expiry_ns, expired)
                self.reload_tokens()

    def _find_session(self, cookie: str) -> "_Session | None":
        try:
            payload = self._session_signer.unsign(cookie).decode()
        except BadSignature:
            return None
        token_digest, _, expiry_ns = payload.partition(".")
        session = _Session(_hash_secret(payload), token_digest, int(expiry_ns))
        return session if time.time_ns() < session.expiry_ns and session.digest not in self._ended_sessions else None

    def _get_active_token(self, digest: str) -> Token | None:
        token = self._tokens_by_digest.get(digest)
        return token if token and not token.revoked_ns else None

    def _find_active_digests(self, name: str) -> list[str]:
        self.reload_tokens()
        tokens = self._tokens_by_digest
        return [digest for digest, token in tokens.items() if token.name == name and not token.revoked_ns]

    def _save_token(self, digest: str, token: Token) -> None:
        self._store.tokens.save_token(digest, token)
        # Copy on write, because readers do not take the lock.
        self._tokens_by_digest = {**self._tokens_by_digest, digest: token}


class _Session(NamedTuple):
    digest: str
    token_digest: str
    expiry_ns: int


def _hash_secret(secret: str) -> str:
    """Return the SHA-256 digest. A fast hash is sufficient because secrets are long and random."""
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def _read_environment_tokens() -> dict[str, Token]:
    tokens: dict[str, Token] = {}
    for role in get_args(Permission):
        variable = f"TRACESIEVE_{role.upper()}_TOKEN"
        secret = read_secret(variable)
        if not secret:
            continue
        if len(secret) < MIN_SECRET_LENGTH or not secret.isascii():
            raise UserError(
                f"{variable} needs {MIN_SECRET_LENGTH} ASCII characters or more: try `openssl rand -hex 32`"
            )
        digest = _hash_secret(secret)
        if digest in tokens:
            raise UserError(f"{variable} is the same as another role's token. Use a different token for each role.")
        tokens[digest] = Token(f"{role} (environment)", role)
    return tokens
