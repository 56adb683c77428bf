import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visitor import Visitor
from tests.helpers import ROOT

PAGE_MILLISECONDS = 60_000
# Whatever a page links to, the browser reaches only this machine.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def visitor():
    """A newly registered user, whose screenshots go to results/browser."""
    if "GALAXY_URL" not in os.environ:
        pytest.skip("needs a running Galaxy: make test-browser")
    chromium = shutil.which("chromium") or pytest.fail("Install Chromium: no chromium is on the path.")
    expect.set_options(timeout=PAGE_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=[LOOPBACK_ONLY]) as browser,
    ):
        page = browser.new_page(base_url=os.environ["GALAXY_URL"], viewport={"width": 1400, "height": 900})
        page.set_default_timeout(PAGE_MILLISECONDS)
        user = Visitor(page, ROOT / "results" / "browser")
        user.register()
        yield user


@pytest.fixture(autouse=True)
def last_screen(request, visitor):
    yield
    visitor.save_screenshot(request.node.name)
    if request.session.testsfailed:
        request.session.shouldstop = "The later steps need what this one should have left in the history."
