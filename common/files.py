"""Reads and writes the user's files, with errors that name the file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tracesieve.common.errors import UserError

MAX_FILE_BYTES = 20_000_000


def read_file(path: Path) -> bytes:
    """Read a file of at most `MAX_FILE_BYTES`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None


def write_file(path: Path, text: str) -> None:
    """Replace the content of `path` atomically with `text` in UTF-8."""
    with open_atomic_writer(path) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def open_atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds. Otherwise `path` is left unchanged.

    Parent directories are created. An existing file keeps its permissions, and a symbolic link keeps its target.
    """
    try:
        if path.exists() and not path.is_file():  # a device or pipe, such as /dev/stdout, cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target_path = Path(os.path.realpath(path))
        target_path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = target_path.with_name(f".{secrets.token_hex(8)}.tmp")
        try:
            with temporary_path.open("xb") as file:
                if target_path.exists():
                    shutil.copymode(target_path, temporary_path)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}.") from None
