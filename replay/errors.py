"""Exceptions that end a trial early, and their classification into trial statuses."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import ModuleType
from urllib.error import URLError

from tracesieve.schemas.results import TrialStatus

# Tools are simulated, so a network error in a trial comes from the model provider. Each entry selects the exception
# classes of a client library from the module that defines them.
CLIENT_ERROR_SELECTORS: dict[str, Callable[[ModuleType], list[type[Exception]]]] = {
    "aiohttp": lambda module: [module.ClientError],
    "anthropic": lambda module: [module.APIError],
    "botocore.exceptions": lambda module: [module.ConnectionError, module.HTTPClientError],
    "google.genai.errors": lambda module: [module.APIError],
    "httpx": lambda module: [module.HTTPError],
    "httpx2": lambda module: [module.HTTPError],
    "openai": lambda module: [module.APIError],
    "pydantic_ai.exceptions": lambda module: [module.ModelAPIError],
    "requests": lambda module: [module.ConnectionError, module.HTTPError, module.Timeout],
}
# With these HTTP statuses, the provider is available and rejected the agent's request as invalid.
INVALID_REQUEST_STATUS_CODES = (400, 413, 422)
STATUS_CODE_ATTRIBUTES = ("status_code", "status", "code")


class ProviderFault(Exception):
    """Raised by an agent when its model provider fails. The trial gets no verdict."""


class ToolError(Exception):
    """Raised by a backend to return an error as the result of a tool call."""


class HarnessFault(Exception):
    """Raised when the replay harness or a backend fails. The trial gets no verdict."""


class TrialAborted(BaseException):
    """Unwinds the stack of an agent whose trial has ended.

    It does not derive from `Exception`, so that an agent's retry loop does not catch it.
    """


def classify_trial_error(error: BaseException) -> TrialStatus:
    """Return the status of a trial whose agent raised `error`, taking chained and grouped exceptions into account."""
    provider_error_types = _get_provider_error_types()
    for cause in _iter_causes(error):
        if isinstance(cause, HarnessFault):
            return "harness_fault"
        if isinstance(cause, provider_error_types) and not _is_invalid_request(cause):
            return "provider_fault"
    return "fail"


def _get_provider_error_types() -> tuple[type[Exception], ...]:
    """Return the exception classes that indicate a provider failure.

    A library that is not loaded cannot have raised an exception, so it is neither imported nor required.
    """
    error_types: list[type[Exception]] = [ProviderFault, ConnectionError, URLError]
    for module_name, select_error_types in CLIENT_ERROR_SELECTORS.items():
        if module_name in sys.modules:
            # `import_module` waits if another trial's thread is still loading the module. The agent may use a
            # version of the library that does not have the class.
            with suppress(ImportError, AttributeError):
                error_types += select_error_types(importlib.import_module(module_name))
    return tuple(error_types)


def _is_invalid_request(error: BaseException) -> bool:
    return any(
        getattr(source, attribute, None) in INVALID_REQUEST_STATUS_CODES
        for source in (error, getattr(error, "response", None))
        for attribute in STATUS_CODE_ATTRIBUTES
    )


def _iter_causes(error: BaseException) -> Iterator[BaseException]:
    """Yield `error`, its chained causes and the members of exception groups, each once."""
    stack = [error]
    visited_ids = set()
    while stack:
        cause = stack.pop()
        if id(cause) in visited_ids:
            continue
        visited_ids.add(id(cause))
        yield cause
        if isinstance(cause, BaseExceptionGroup):
            stack.extend(cause.exceptions)
        if cause.__cause__:
            stack.append(cause.__cause__)
