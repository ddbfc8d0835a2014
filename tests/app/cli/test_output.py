"""Table formatting, and stdout under a non-UTF-8 locale or a closed pipe."""

import json
import os
import subprocess
import sys

import pytest

from tracesieve.cli.output import format_table, print_lines

JAPANESE_FIXTURE = """
format: 1
id: greeting
family: 受付
expect: {facts: [hello]}
input:
  messages:
    - {role: user, content: こんにちは}
"""


@pytest.fixture
def run_eval(tmp_path):
    (tmp_path / "greeting.yaml").write_text(JAPANESE_FIXTURE, encoding="utf-8")
    (tmp_path / "greeter.py").write_text("def agent(task, tools):\n    return 'hello'\n")

    def run(*arguments, **options):
        command = [sys.executable, "-m", "tracesieve", "eval", "greeting.yaml", "--agent", "greeter:agent", *arguments]
        return subprocess.run(command, cwd=tmp_path, stderr=subprocess.PIPE, timeout=120, check=False, **options)

    return run


def test_table_with_wide_or_control_characters_stays_aligned(capsys):
    print_lines(format_table(["FAMILY", "RUNS"], [("注文の確認", 1), ("a\nb\x1b", 2)]))
    assert capsys.readouterr().out.splitlines() == ["FAMILY       RUNS", "注文の確認   1", "a b⟨U+001B⟩  2"]


def test_stdout_under_latin1_locale_is_utf8(run_eval):
    process = run_eval("--json", stdout=subprocess.PIPE, env={**os.environ, "PYTHONIOENCODING": "latin-1"})
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout.decode())["tasks"][0]["family"] == "受付"


def test_eval_with_closed_stdout_completes_normally(run_eval, tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = run_eval("--junit", "junit.xml", stdout=write_descriptor)
    os.close(write_descriptor)
    assert (process.returncode, process.stderr) == (0, b"")
    assert "greeting" in (tmp_path / "junit.xml").read_text(encoding="utf-8")
