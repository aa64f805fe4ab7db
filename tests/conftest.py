import os
import re
import shutil
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# A run in the background inherits an ignored Ctrl-C, which the tests of interruption send.
signal.signal(signal.SIGINT, signal.default_int_handler)
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and other tools' models, which is no part of the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("../shared, with the real data and other tools' models, is absent")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Real Chromium. It lasts one module, since Playwright's event loop would get in the way of others."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A fresh page. The test fails on a console error, a dialog, or a request that would leave loopback."""
    context, troubles = browser.new_context(viewport={"width": 1440, "height": 900}), []
    outside = re.compile(r"^https?://(?!(127\.0\.0\.1|localhost)[:/])")
    context.route(outside, lambda route: (troubles.append(f"request: {route.request.url}"), route.abort()))
    page = context.new_page()
    page.troubles = troubles
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: (troubles.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    yield page
    context.close()
    assert not troubles
