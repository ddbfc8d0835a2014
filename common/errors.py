"""Exceptions that every package may raise or catch."""

OUT_OF_MEMORY_MESSAGE = "the server is out of memory, so the request was not processed"


class UserError(Exception):
    """An error that the user can fix. Its message is shown verbatim, so it names the cause and has no personal data."""


class StoreUnavailableError(Exception):
    """A store operation failed. A later retry may succeed."""


class WorkerError(Exception):
    """A call failed in a worker process. The message locates the failure, and contains no trace content."""


class WorkerExitedError(WorkerError):
    """A worker process died during a call or could not be started, so a retry may succeed."""


class WorkerTimeoutError(WorkerExitedError):
    """A worker process was killed, because a call exceeded its timeout."""
