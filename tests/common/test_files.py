import errno
import os

import pytest

from tracesieve.common.errors import UserError
from tracesieve.common.files import open_atomic_writer, write_file


def test_atomic_writer_failure_leaves_original_file(tmp_path):
    path = tmp_path / "core.lock"
    path.write_text("original")
    with pytest.raises(UserError, match="No space left"), open_atomic_writer(path) as file:
        file.write(b"partial")
        file.flush()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert {child.name: child.read_text() for child in tmp_path.iterdir()} == {"core.lock": "original"}


def test_write_file_keeps_permissions(tmp_path):
    path = tmp_path / "fixture.yaml"
    path.touch(0o600)
    write_file(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_write_file_writes_through_symbolic_link(tmp_path):
    link, target = tmp_path / "link.yaml", tmp_path / "target.yaml"
    link.symlink_to(target)
    write_file(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
