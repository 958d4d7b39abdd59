"""One browser, with one tab, serves every test of the explorer and the report."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.reading import Tab


# Not the session's scope: Playwright's event loop would be in the way of later tests.
@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def window(browser):
    return browser.new_page(viewport={"width": 1280, "height": 720}, has_touch=True)


@pytest.fixture
def tab(window, tmp_path):
    """Fails the test if the page raises, logs, or asks for anything beyond its own file."""
    complaints = []

    def complain(event):
        complaints.append(str(event))

    def watch(request):
        if not request.url.startswith(tmp_path.as_uri()):
            complain(request)

    listeners = {"pageerror": complain, "console": complain, "dialog": complain, "request": watch}
    for event, listener in listeners.items():
        window.on(event, listener)
    yield Tab(window, tmp_path)
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    window.set_viewport_size({"width": 1280, "height": 720})
    window.emulate_media(color_scheme="light")
    assert complaints == []
