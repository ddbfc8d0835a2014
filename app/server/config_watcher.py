"""Detects a finished edit of the config file.

The file is read by name and compared by content. An in-place write, a rename over it and a swap of any symbolic link
in its path are therefore all detected, on any file system and whatever the modification time.
"""

import fcntl
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from tracesieve.common.errors import UserError
from tracesieve.common.yaml_parser import parse_document
from tracesieve.services.config_loader import ConfigSource, parse_config, read_config_file

DEBOUNCE_SECONDS = 1.0
# A partial file can be valid YAML, and applying it would drop the scorers and rules that follow.
PARTIAL_FILE_DEBOUNCE_SECONDS = 10.0


class ConfigWatcher:
    """Returns each new content of a config file once, after it has stopped changing.

    Args:
        path: The file, which does not have to exist.
        content: Its content at startup, or empty if it did not exist.
        get_time: A monotonic clock, in seconds.
    """

    def __init__(self, path: Path, content: bytes, get_time: Callable[[], float] = time.monotonic) -> None:
        self._path = path
        self._get_time = get_time
        self._valid_content = content
        self._complete_hashes = {hash(content)}  # Reverting to an earlier content is not a truncation.
        # Each is a result of `_read_file`.
        self._handled = self._observed = content or self._read_initial_state()
        self._observed_time = get_time()
        self._is_reload_requested = False

    def request_reload(self) -> None:
        """Make the next poll return the file immediately, even if unchanged. It is safe in a signal handler."""
        self._is_reload_requested = True

    def poll_file(self) -> tuple[ConfigSource, bool] | None:
        """Return the new config and whether `request_reload` asked for it, or None if there is no finished edit.

        Raises:
            UserError: The file was emptied, cannot be read or is invalid. It is raised once per edit.
        """
        is_requested = self._is_reload_requested
        if is_requested:
            self._is_reload_requested = False
        content = self._read_file()
        if content != self._observed:
            self._observed, self._observed_time = content, self._get_time()
        stable_seconds = self._get_time() - self._observed_time
        if not is_requested and (content == self._handled or stable_seconds < DEBOUNCE_SECONDS):
            return None
        try:
            source = self._parse_content(content)
        except Exception:
            self._handled = content
            raise
        if not is_requested and stable_seconds < PARTIAL_FILE_DEBOUNCE_SECONDS and self._may_be_partial(source.content):
            return None
        self._handled = self._valid_content = source.content
        self._complete_hashes.add(hash(source.content))
        return source, is_requested

    def _read_file(self) -> bytes | str:
        """Return the file's content, or an error message."""
        try:
            if self._path.exists() and not self._path.is_file():  # Opening a FIFO would block.
                return f"{self._path} is not a regular file"
            return read_config_file(self._path)
        except (UserError, OSError) as error:
            return str(error)

    def _read_initial_state(self) -> bytes | str:
        """A default file that never existed is not an error, but one that was created during startup is an edit."""
        content = self._read_file()
        return content if isinstance(content, str) else b""

    def _parse_content(self, content: bytes | str) -> ConfigSource:
        if isinstance(content, str):
            raise UserError(content)
        name = str(self._path)
        if parse_document(content, name) is None and parse_document(self._valid_content, name):
            raise UserError(f"{name} is empty. To return to the default settings, write {{}} in it.")
        return parse_config(content, self._path)

    def _may_be_partial(self, content: bytes) -> bool:
        is_truncated = hash(content) not in self._complete_hashes and self._valid_content.startswith(content)
        return is_truncated or _is_open_for_writing(self._path)


def _is_open_for_writing(path: Path) -> bool:
    """Return whether a process has `path` open for writing, in which case Linux refuses a read lease on it.

    Returns False if that cannot be determined: a lease requires Linux, and ownership of the file.
    """
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:  # Closing the file releases the lease.
            # A concurrent writer signals the lease holder, by default with SIGIO, which would terminate this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
