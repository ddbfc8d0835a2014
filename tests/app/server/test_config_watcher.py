"""The detection of finished edits, on real files and with a simulated clock."""

import os
import sys

import pytest

from tracesieve.common.errors import UserError
from tracesieve.server.config_watcher import DEBOUNCE_SECONDS, PARTIAL_FILE_DEBOUNCE_SECONDS, ConfigWatcher

FIRST_LINES = b"sampling:\n  judge: 0.1\n"
ORIGINAL = FIRST_LINES + b"  keep: 0.5\n"
EDITED = b"sampling:\n  judge: 0.2\n  keep: 0.5\n"


class WatchedFile:
    def __init__(self, path):
        self.path = path
        self.now = 0.0
        self.watcher = ConfigWatcher(path, path.read_bytes() if path.exists() else b"", lambda: self.now)

    def poll_after(self, seconds=DEBOUNCE_SECONDS):
        """Poll now and after `seconds`, and return the content that the second poll accepts."""
        assert self.watcher.poll_file() is None
        self.now += seconds
        edit = self.watcher.poll_file()
        return edit and edit[0].content


@pytest.fixture
def file(tmp_path):
    (tmp_path / "tracesieve.yaml").write_bytes(ORIGINAL)
    return WatchedFile(tmp_path / "tracesieve.yaml")


def test_watcher_edit_with_same_size_and_mtime_is_returned_once(file):
    status = file.path.stat()
    file.path.write_bytes(EDITED)
    os.utime(file.path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert [file.poll_after(), file.poll_after()] == [EDITED, None]


def test_watcher_editor_rename_is_returned_without_error(file):
    file.path.rename(file.path.with_suffix(".yaml~"))
    assert file.poll_after(DEBOUNCE_SECONDS / 2) is None
    file.path.with_suffix(".tmp").write_bytes(EDITED)
    file.path.with_suffix(".tmp").rename(file.path)
    assert file.poll_after() == EDITED


def test_watcher_config_map_symlink_swap_is_returned(tmp_path):
    def publish_revision(name, content):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tracesieve.yaml").write_bytes(content)
        (tmp_path / "..data_tmp").symlink_to(name)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish_revision("..first", ORIGINAL)
    (tmp_path / "tracesieve.yaml").symlink_to("..data/tracesieve.yaml")
    file = WatchedFile(tmp_path / "tracesieve.yaml")
    publish_revision("..second", EDITED)
    assert file.poll_after() == EDITED


def test_watcher_changing_file_is_returned_only_when_stable(file):
    file.path.write_bytes(EDITED[:23])
    assert file.poll_after(DEBOUNCE_SECONDS * 0.9) is None
    file.path.write_bytes(EDITED)
    assert [file.poll_after(DEBOUNCE_SECONDS * 0.9), file.poll_after()] == [None, EDITED]


def test_watcher_valid_prefix_of_previous_content_is_delayed(file):
    file.path.write_bytes(FIRST_LINES)
    assert [file.poll_after(), file.poll_after(PARTIAL_FILE_DEBOUNCE_SECONDS)] == [None, FIRST_LINES]


def test_watcher_reverted_append_is_not_delayed(file):
    file.path.write_bytes(ORIGINAL + b"  by: session\n")
    file.poll_after()
    file.path.write_bytes(ORIGINAL)
    assert file.poll_after() == ORIGINAL


@pytest.mark.skipif(sys.platform != "linux", reason="file leases are specific to Linux")
def test_watcher_file_open_for_writing_is_delayed_until_closed(file):
    with file.path.open("wb", buffering=0) as writer:
        writer.write(EDITED)
        assert file.poll_after() is None
    assert file.watcher.poll_file()[0].content == EDITED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b"# Only the header was written.\n", "is empty"),
        (b"\0" * 30, "not readable as text"),
        (b"sampling: {judge: 0.", "line "),
        (b"sampling:\n  jugde: 0.1\n", "line 2, sampling.jugde: unknown key. Did you mean 'judge'"),
    ],
)
def test_watcher_invalid_content_raises_once(file, content, expected):
    file.path.write_bytes(content)
    with pytest.raises(UserError, match=expected):
        file.poll_after()
    assert file.poll_after() is None


@pytest.mark.parametrize(("create_replacement", "expected"), [(str, "No such file"), (os.mkfifo, "not a regular file")])
def test_watcher_missing_regular_file_raises(file, create_replacement, expected):
    file.path.unlink()
    create_replacement(file.path)
    with pytest.raises(UserError, match=expected):
        file.poll_after()


def test_watcher_empty_mapping_is_returned(file):
    file.path.write_bytes(b"{}")
    assert file.poll_after() == b"{}"


def test_watcher_file_absent_at_startup_is_returned_when_created(tmp_path):
    file = WatchedFile(tmp_path / "tracesieve.yaml")
    assert file.poll_after() is None
    file.path.write_bytes(EDITED)
    assert file.poll_after() == EDITED


def test_watcher_requested_reload_returns_unchanged_file(file):
    file.watcher.request_reload()
    source, is_requested = file.watcher.poll_file()
    assert (source.content, is_requested) == (ORIGINAL, True)
