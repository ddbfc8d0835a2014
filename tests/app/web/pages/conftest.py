"""Browser fixtures."""

import pytest

from tests.support.browser import CHROMIUM_EXECUTABLE, launch_chromium

TIMEOUT_MILLISECONDS = 60_000


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    if not CHROMIUM_EXECUTABLE:
        pytest.skip("chromium is not on PATH")
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A laptop-sized page that records its `console_errors` and its `requested_urls`."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page = context.new_page()
        page.console_errors, page.requested_urls = [], []
        page.on("pageerror", lambda error: page.console_errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.console_errors.append(message.text))
        page.on("request", lambda request: page.requested_urls.append(request.url))
        yield page
