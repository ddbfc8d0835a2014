"""`tracesieve redact` and `tracesieve fetch-model`."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.support.server import run_cli
from tracesieve.cli.main import build_cli
from tracesieve.common.errors import UserError
from tracesieve.redaction import Redactor, load_key

TEXT = "😀 I am Anya Garcia.\r\nOrder A-1042, mail anya@example.org\r\n"
parametrize_invalid_lines = pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"text": "a"}\n{"text": "anya@example.org', "line 2 is not JSON"),
        (b'{"body": "anya@example.org"}', 'line 1 is not an object with a string under "text"'),
        ('{"text": "anya"}'.encode("utf-16"), "line 1 is not UTF-8"),
        ('{"text": "anya"}'.encode("utf-16-le"), "line 1 is UTF-16"),
    ],
)


@pytest.fixture(autouse=True)
def isolated_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))


def invoke_cli(*arguments, stdin=b"", catch_exceptions=False):
    return CliRunner().invoke(build_cli(), arguments, stdin, catch_exceptions=catch_exceptions)


def test_redact_without_data_directory_uses_stable_user_key():
    assert invoke_cli("redact", stdin=TEXT).stdout == invoke_cli("redact", stdin=TEXT).stdout
    assert not Path(".tracesieve").exists()


def test_redact_with_data_directory_uses_server_key():
    expected = Redactor(key=load_key(Path(".tracesieve"))).redact(TEXT)
    assert invoke_cli("redact", stdin=TEXT).stdout_bytes.decode() == expected != TEXT


def test_redact_jsonl_reports_offsets_into_input():
    stdin = f"\ufeff{json.dumps({'text': TEXT})}\r\n\r\n" + json.dumps({"text": "a\u2028b"}, ensure_ascii=False)
    record, clean_record = map(json.loads, invoke_cli("redact", "--jsonl", stdin=stdin).stdout.splitlines())
    values = [(TEXT[finding["start"] : finding["end"]], finding["type"]) for finding in record["findings"]]
    assert values == [("Anya Garcia", "PERSON"), ("anya@example.org", "EMAIL_ADDRESS")]
    assert "A-1042, mail <EMAIL_ADDRESS_" in record["text"]
    assert clean_record == {"text": "a\u2028b", "findings": []}


def test_redact_explain_shows_findings_with_reasons():
    output = invoke_cli("redact", "--explain", stdin=f"\x1b[2J{TEXT}").stdout
    assert "I am ⟦Anya Garcia⟧." in output
    assert output.splitlines()[-1].split() == ["2", "EMAIL_ADDRESS", "its", "form", "anya@example.org"]
    assert "\x1b" not in output


@parametrize_invalid_lines
def test_redact_jsonl_invalid_line_keeps_records_aligned(content, message):
    result = invoke_cli("redact", "--jsonl", stdin=content + b'\n{"text": "last"}\n', catch_exceptions=True)
    *valid_records, error_record, last_record = map(json.loads, result.stdout.splitlines())
    assert (len(valid_records), error_record["text"], last_record["text"]) == (content.count(b"\n"), None, "last")
    assert message in error_record["error"]


@parametrize_invalid_lines
def test_redact_jsonl_invalid_line_is_reported_without_its_content(content, message):
    result = invoke_cli("redact", "--jsonl", stdin=content + b'\n{"text": "last"}\n', catch_exceptions=True)
    assert message in result.stderr
    assert "anya" not in result.output
    assert isinstance(result.exception, UserError)


def test_fetched_model_works_offline(tmp_path):
    config_file = tmp_path / "config.yaml"
    config_file.write_text("redaction: {model: dslim/distilbert-NER}")
    model_directory = Path(invoke_cli("fetch-model", "--config", config_file).stdout.splitlines()[0])
    shutil.copytree(model_directory, tmp_path / "cache" / model_directory.name)
    env = {"TRACESIEVE_CACHE_DIR": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    process = run_cli("redact", "--config", config_file, input="I am Anya Garcia", env=env)
    assert process.stdout.startswith("I am <PERSON_")
    assert process.stderr == ""
