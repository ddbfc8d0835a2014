"""Errors that the web layer maps to an HTTP status other than 400."""

from tracesieve.common.errors import UserError


class NotFoundError(UserError):
    """The requested entity does not exist."""


class PermissionDeniedError(UserError):
    """The caller's role does not permit the operation."""


class ErasureFailedError(UserError):
    """The store failed during an erasure."""
