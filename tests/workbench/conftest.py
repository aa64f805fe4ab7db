import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.workbench.driver import visit, workbench

expect.set_options(timeout=60_000)

# NiceGUI logs this when its tasks take over two seconds to stop. Any still running are named after the colon.
SLOW_SHUTDOWN = re.compile(r"Could not cancel \d+ tasks within timeout: ")


@pytest.fixture
def start(page, tmp_path):
    """Opens a text, or with None a new file. Afterwards the server has logged nothing and left no file."""
    with ExitStack() as stack:

        def opened(rules, *options):
            if rules is not None:
                (tmp_path / "rules.frules").write_bytes(rules.encode())
            served = stack.enter_context(workbench(tmp_path / "rules.frules", *options))
            page.set_default_timeout(60_000)
            page.set_viewport_size({"width": 1280, "height": 720})
            visit(page, served.url)
            return served

        yield opened
        page.goto("about:blank")
    logged = (tmp_path / "log").read_text().partition("Ctrl-C stops it.")[2].splitlines()
    assert [
        line for line in logged if line and "unsaved" not in line and not SLOW_SHUTDOWN.fullmatch(line)
    ] == []
    assert {each.name for each in tmp_path.rglob("*") if each.is_file()} <= {"rules.frules", "log"}
