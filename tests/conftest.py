"""Fixtures shared by all test packages."""

import os
from pathlib import Path

import pytest

from tests.support.otlp import make_hex_id
from tests.support.server import run_server


@pytest.fixture(scope="session")
def shared_data():
    """The directory of captures and public data sets. Skips the test if it is not configured."""
    directory = os.environ.get("TRACESIEVE_TEST_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("TRACESIEVE_TEST_DATA is not set to the directory of captures and public data sets")
    return Path(directory)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A shared server with default redaction, for tests that only add their own traces to it."""
    config = {"scorers": [{"type": "forbidden_tools", "tools": ["update_order"]}]}
    with run_server(tmp_path_factory.mktemp("server"), config) as shared_server:
        yield shared_server


@pytest.fixture
def trace_id(request):
    """A trace id that is unique to the test."""
    return make_hex_id(request.node.nodeid)
