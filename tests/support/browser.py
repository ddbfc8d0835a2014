"""Launches the Chromium on PATH, with its background network traffic disabled."""

import shutil
from contextlib import contextmanager

CHROMIUM_EXECUTABLE = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]


@contextmanager
def launch_chromium():
    """Yield a Playwright `Browser`."""
    from playwright.sync_api import sync_playwright

    assert CHROMIUM_EXECUTABLE, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_EXECUTABLE, args=CHROMIUM_FLAGS)
