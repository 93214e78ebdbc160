import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("NSG_REQUIRE_BROWSER") else pytest.skip
        stop("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page, which must not complain, open a dialog, or ask for any other file."""
    context, incidents = browser.new_context(offline=True), []

    def open_page(path, width=1280):
        page, address = context.new_page(), path.resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 900})
        for event in ("console", "pageerror"):
            page.on(event, lambda incident: incidents.append(incident))
        page.on("dialog", lambda dialog: (incidents.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or incidents.append(request))
        page.goto(address)
        page.wait_for_selector("#player")
        return page

    yield open_page
    context.close()
    assert not incidents
