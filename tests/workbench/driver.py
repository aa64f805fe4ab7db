"""Runs the real command, and works its page as a user would."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

from fuzzyshell.files import shipped

RULEBASES = shipped("rulebases")
LOAN, MORTGAGE = ((RULEBASES / f"{name}.frules").read_text() for name in ("personal_loan", "mortgage"))
BOSTON = RULEBASES / "samples" / "boston_1990.csv"
VIEW = "getElement(document.querySelector('.editor')).view"


@contextmanager
def workbench(rules, *options, is_named=True, **environment):
    """It runs in the rule file's folder, and `scratch` is its folder for temporary files."""
    scratch, log = rules.parent / "scratch", rules.parent / "log"
    scratch.mkdir(exist_ok=True)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    command = [
        sys.executable,
        "-m",
        "fuzzyshell",
        "workbench",
        *([rules.name] if is_named else []),
        "--no-browser",
        *map(str, options),
    ]
    with log.open("w") as output:
        environment = inherited | {"TMPDIR": str(scratch)} | environment
        process = subprocess.Popen(command, cwd=rules.parent, env=environment, stdout=output, stderr=output)
    try:
        until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        found = re.search(r"http://\S+", log.read_text())
        assert found, log.read_text()
        yield SimpleNamespace(url=found[0], rules=rules, log=log, scratch=scratch, process=process)
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(20)
        finally:
            process.kill()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


def visit(page, url):
    page.goto(url)
    page.wait_for_selector(".cm-content")


def text(page):
    return page.evaluate(f"{VIEW}.state.doc.toString()")


def retype(page, old, new):
    """Selects the first `old` in the editor, and types over it."""
    page.evaluate(
        f"""(old) => {{
            const view = {VIEW}, anchor = view.state.doc.toString().indexOf(old);
            view.dispatch({{selection: {{anchor, head: anchor + old.length}}, scrollIntoView: true}});
            view.focus();
        }}""",
        old,
    )
    page.keyboard.insert_text(new)


def field(page, name):
    return page.locator(f'[data-input="{name}"]')


def choose(page, label, option):
    page.locator(".q-select").filter(has=page.get_by_label(label)).first.click()
    page.get_by_role("option", name=option, exact=True).click()
    page.wait_for_selector(".q-menu", state="detached")


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def box(page, name):
    return field(page, name).locator("input")


def plotted(page, path):
    return page.evaluate(f"document.querySelector('.js-plotly-plot:has(.main-svg)')?.{path}")


def from_menu(page, menu, item):
    button(page, menu).click()
    page.locator(".q-menu .q-item").filter(has_text=item).first.click()
    page.wait_for_selector(".q-menu", state="detached")


def upload(page, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=re.compile("Load (other )?data")).click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
