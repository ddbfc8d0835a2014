import stat

import pytest

from tracesieve.common.errors import UserError
from tracesieve.redaction import load_key


def test_load_key_called_twice_returns_same_key(tmp_path):
    assert load_key(tmp_path) == load_key(tmp_path)


def test_load_key_without_key_file_creates_owner_only_file(tmp_path):
    load_key(tmp_path)
    assert stat.S_IMODE((tmp_path / "pseudonym.key").stat().st_mode) == 0o600


@pytest.mark.parametrize("key", ["short", "  "])
def test_load_key_with_short_key_raises_user_error(tmp_path, monkeypatch, key):
    monkeypatch.setenv("TRACESIEVE_PSEUDONYM_KEY", key)
    with pytest.raises(UserError, match="shorter than 16"):
        load_key(tmp_path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"\xff\xfe" * 8, b"\xff\xfe" * 8), (b"\xef\xbb\xbf0123456789abcdef\r\n", b"0123456789abcdef")],
    ids=["binary", "BOM and line break"],
)
def test_load_key_with_file_variable_returns_trimmed_bytes(tmp_path, monkeypatch, content, expected):
    key_file = tmp_path / "key"
    key_file.write_bytes(content)
    monkeypatch.setenv("TRACESIEVE_PSEUDONYM_KEY_FILE", str(key_file))
    assert load_key(tmp_path) == expected
