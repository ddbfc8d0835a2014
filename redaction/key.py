"""Load or create the HMAC key for pseudonyms."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from tracesieve.common.errors import UserError
from tracesieve.common.secrets import read_secret_bytes, read_secret_file

KEY_VARIABLE = "TRACESIEVE_PSEUDONYM_KEY"
KEY_FILE_VARIABLE = f"{KEY_VARIABLE}_FILE"
KEY_FILE_NAME = "pseudonym.key"
MIN_KEY_BYTES = 16


def load_key(data_dir: Path) -> bytes:
    """Return the key from the environment, or else from the key file in `data_dir`, which is created if missing.

    Raises:
        UserError: The key cannot be created or read, or is shorter than `MIN_KEY_BYTES`.
    """
    if key := read_environment_key():
        return key
    path = data_dir / KEY_FILE_NAME
    if not os.path.lexists(path):
        try:
            _create_key_file(path)
        except OSError as error:
            raise UserError(f"cannot create the pseudonym key {path}: {error.strerror}") from None
    return _validate_key(read_secret_file(path, "the pseudonym key"), str(path))


def read_environment_key() -> bytes | None:
    """Return the key from `KEY_VARIABLE` or from the file that `KEY_FILE_VARIABLE` names, or None if neither is set."""
    key = read_secret_bytes(KEY_VARIABLE)
    if key is None:
        return None
    return _validate_key(key, KEY_VARIABLE if os.environ.get(KEY_VARIABLE) else os.environ[KEY_FILE_VARIABLE])


def _validate_key(key: bytes, source: str) -> bytes:
    if len(key) < MIN_KEY_BYTES:
        raise UserError(
            f"the pseudonym key in {source} is shorter than {MIN_KEY_BYTES} characters; "
            "generate one with `openssl rand -hex 32`"
        )
    return key


def _create_key_file(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".key-") as temporary_file:  # Created with mode 0600.
        temporary_file.write(secrets.token_hex(32).encode() + b"\n")
        temporary_file.flush()
        os.fsync(temporary_file.fileno())
        with suppress(FileExistsError):  # `link` never overwrites, so concurrent processes get the same key.
            os.link(temporary_file.name, path)
    directory_descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory_descriptor)
    finally:
        os.close(directory_descriptor)
