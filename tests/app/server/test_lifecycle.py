"""Errors at startup, each of which must be reported in one line."""

import socket
from importlib.metadata import version

import pytest

from tests.support.server import run_cli


def get_error_line(process):
    assert process.returncode == 2
    (line,) = process.stderr.splitlines()
    return line


def run_serve_command(directory, *arguments, config=""):
    (directory / "tracesieve.yaml").write_text(config)
    return run_cli("serve", "--http-port", 0, "--grpc-port", 0, *arguments, cwd=directory, timeout=60)


@pytest.mark.parametrize("option", ["--http-port", "--grpc-port"])
def test_serve_port_in_use_names_option(tmp_path, option):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = get_error_line(run_serve_command(tmp_path, option, listener.getsockname()[1]))
    assert "already in use" in line
    assert option in line


def test_serve_locked_data_directory_fails(tmp_path, server):
    assert "in use by another" in get_error_line(run_serve_command(tmp_path, "--data-dir", server.data_dir))


def test_command_unreachable_server_names_url():
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        assert f"cannot reach tracesieve at {url}" in get_error_line(run_cli("traces", "list", "--url", url))


@pytest.mark.parametrize(
    ("config", "expected_message"),
    [
        ("redacton:\n  enabled: true", "tracesieve.yaml, line 1, redacton: unknown key. Did you mean 'redaction'?"),
        ("scorers:\n  - type: forbiden_tools", "line 2, scorers[0].type"),
        ("scorers:\n  - type: forbidden_tools\n    tool: [a]", "Did you mean 'tools'?"),
        ("redaction:\n  model: ./no-such-directory", "no-such-directory"),
    ],
)
def test_serve_invalid_config_names_cause(tmp_path, config, expected_message):
    assert expected_message in get_error_line(run_serve_command(tmp_path, config=config))


def test_version_option_prints_package_version():
    assert run_cli("--version").stdout == f"tracesieve {version('tracesieve')}\n"
