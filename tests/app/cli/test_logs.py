"""The server's log formats."""

import subprocess
import sys

import pytest

LOGGING_SCRIPT = """
import logging, sys
from tracesieve.cli.logs import LogFormat, configure_logging
from tracesieve.services.process_role import STANDALONE_ROLE
configure_logging(LogFormat(sys.argv[1]), STANDALONE_ROLE)
try:
    raise ValueError(sys.argv[2])
except ValueError:
    logging.getLogger("some_library").exception("operation failed")
"""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_log_library_exception_omits_its_message(log_format):
    command = [sys.executable, "-c", LOGGING_SCRIPT, log_format, "kim@example.org"]
    log = subprocess.run(command, capture_output=True).stderr
    assert b"operation failed" in log
    assert b"ValueError" in log
    assert b"kim@" not in log
