"""Reads secrets from environment variables or files. The config file never contains one."""

import codecs
import os
import re
from pathlib import Path
from urllib.parse import unquote

from tracesieve.common.errors import UserError

_HEADER_PATTERN = re.compile(r"\s*([\w-]+)\s*=\s*([ -~]*?)\s*", re.ASCII)


def read_secret(variable: str) -> str | None:
    """Return the value of `variable`, else the text of the file that `{variable}_FILE` names, else None."""
    if value := os.environ.get(variable, "").strip():
        return value
    if not (file_name := os.environ.get(f"{variable}_FILE")):
        return None
    try:
        value = read_secret_file(Path(file_name), f"{variable}_FILE").decode().strip()
    except UnicodeDecodeError:
        raise UserError(f"cannot read {file_name}, which {variable}_FILE names: it is not UTF-8 text") from None
    if not value:
        raise UserError(f"{file_name}, which {variable}_FILE names, is empty")
    return value


def read_secret_bytes(variable: str) -> bytes | None:
    """Like `read_secret`, for a secret that may be binary. A blank secret is returned as `b""`."""
    if value := os.environ.get(variable):
        return os.fsencode(value).removeprefix(codecs.BOM_UTF8).strip()
    file_name = os.environ.get(f"{variable}_FILE")
    return read_secret_file(Path(file_name), f"{variable}_FILE") if file_name else None


def read_secret_file(path: Path, description: str) -> bytes:
    """Read `path` without its byte order mark and surrounding whitespace. `description` names the file in errors."""
    try:
        return path.read_bytes().removeprefix(codecs.BOM_UTF8).strip()
    except OSError as error:
        raise UserError(f"cannot read {description} {path}: {error.strerror}") from None


def read_secret_headers(variable: str | None, consumer: str) -> dict[str, str]:
    """Parse the HTTP headers in `variable`, which has the format of `OTEL_EXPORTER_OTLP_HEADERS`.

    The OpenTelemetry SDK's parser is not used because it logs malformed values, which may contain secrets.

    Args:
        variable: The environment variable, or None for no headers.
        consumer: The config section that names the variable, for error messages.
    """
    if not variable:
        return {}
    if not (header_list := read_secret(variable)):
        raise UserError(f"{consumer} takes its headers from {variable}, which is not set")
    matches = [_HEADER_PATTERN.fullmatch(unquote(pair)) for pair in header_list.split(",") if pair.strip()]
    if not all(matches):
        raise UserError(f"{variable} must hold headers as name=value,name=value")
    return {match[1].lower(): match[2] for match in matches if match}
