"""Startup of the command-line interface."""

import subprocess
import sys

SLOW_IMPORTS = {"chdb", "fastapi", "grpc", "httpx", "jinja2", "numpy", "pydantic", "scipy"}


def test_build_cli_imports_no_slow_dependency():
    script = "import sys; from tracesieve.cli.main import build_cli; build_cli(); print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert SLOW_IMPORTS.intersection(module_names) == set()
