"""The HTTP layer of the client: authentication, pagination and error handling."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import httpx

from tracesieve.common.addresses import DEFAULT_URL
from tracesieve.common.errors import UserError
from tracesieve.common.secrets import read_secret

TRACES_PER_PAGE = 500
CONNECT_TIMEOUT_SECONDS = 5
REQUEST_TIMEOUT_SECONDS = 600


class ApiTransport:
    """Sends requests to a server. Connection errors and error responses are raised as a one-line `UserError`.

    Args:
        url: The server's HTTP address. Default: `TRACESIEVE_URL`, or `http://127.0.0.1:4318`.
        token: The bearer token. Default: `TRACESIEVE_TOKEN`, if it is set.
    """

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        url = url or os.environ.get("TRACESIEVE_URL") or DEFAULT_URL
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        token = token or read_secret("TRACESIEVE_TOKEN")
        if token and not (token.isascii() and token.isprintable()):
            raise UserError("TRACESIEVE_TOKEN must contain only printable ASCII characters")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        timeout = httpx.Timeout(REQUEST_TIMEOUT_SECONDS, connect=CONNECT_TIMEOUT_SECONDS)
        self._http = httpx.Client(headers=headers, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def get(self, path: str, **parameters: Any) -> Any:
        """GET `path` and return the parsed JSON. Query `parameters` that are None are omitted."""
        query = {name: value for name, value in parameters.items() if value is not None}
        return self._parse_response(self.send_request("GET", path, params=query))

    def post(self, path: str, body: Any = None) -> Any:
        """POST `body` as JSON to `path` and return the parsed JSON."""
        return self._parse_response(self.send_request("POST", path, json=body))

    def post_without_timeout(self, path: str, **options: Any) -> Any:
        """POST to an endpoint whose duration grows with the store's size. `options` are passed to httpx."""
        timeout = httpx.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS)
        return self._parse_response(self.send_request("POST", path, timeout=timeout, **options))

    def iter_summaries(self, **filters: Any) -> Iterator[Any]:
        """Yield the JSON summaries of the traces that match `filters`, newest first."""
        return self.iter_items("/api/v1/traces", "traces", TRACES_PER_PAGE, filters)

    def iter_items(self, path: str, key: str, page_size: int, parameters: Mapping[str, Any]) -> Iterator[Any]:
        """Yield the items under `key` of every page of `path`, fetching each page on demand."""
        cursor = None
        while True:
            page = self.get(path, **parameters, limit=page_size, cursor=cursor)
            if page.get("warning") and not cursor:
                warnings.warn(page["warning"], stacklevel=2)
            yield from page[key]
            if not (cursor := page["next_cursor"]):
                return

    def stream_download(self, path: str) -> Iterator[bytes]:
        """GET `path` and yield the response body in chunks."""
        with self._translate_connection_errors(), self._http.stream("GET", self.url + path) as response:
            if response.is_error:
                response.read()
                self._parse_response(response)  # Raises the server's error.
            yield from response.iter_bytes()

    def send_request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request and return the response, whatever its status. `options` are passed to httpx."""
        with self._translate_connection_errors():
            return self._http.request(method, self.url + path, **options)

    @contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except (httpx.TransportError, httpx.InvalidURL) as error:
            advice = "Start it with `tracesieve serve`, or set --url."
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "For a private certificate, set SSL_CERT_FILE to its authority's PEM file."
            raise UserError(f"cannot reach tracesieve at {self.url} ({error}). {advice}") from None

    def _parse_response(self, response: httpx.Response) -> Any:
        status = response.status_code
        try:
            body = response.json()
        except ValueError:
            raise UserError(f"{self.url} returned HTTP {status} without JSON. Is it a tracesieve server?") from None
        if response.is_error:
            detail = body.get("detail") if isinstance(body, dict) else None
            raise UserError(str(detail or f"{self.url} returned HTTP {status}: {body}"))
        return body
