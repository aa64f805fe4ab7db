"""How soon the workbench answers, in real Chromium: from the user's event to the frame that shows the effect.

Run: python -m benchmarks.workbench
"""

import os
import random
import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from benchmarks.checking import scattered
from fuzzyshell.files import shipped
from tests.conftest import CHROMIUM_FLAGS
from tests.workbench.driver import field, retype, visit, workbench

MOVES = 40

# Settles after the first frame by which every one of these parts has changed.
WATCH = """([event, selectors]) => {
    const read = () => selectors.map((each) => document.querySelector(each)?.outerHTML), before = read();
    window.answered = new Promise((resolve, reject) => addEventListener(event, ({timeStamp}) => {
        setTimeout(() => reject(`Not all of these changed: ${selectors}`), 20000);
        const look = () => read().every((now, at) => now !== before[at])
            ? setTimeout(() => resolve(performance.now() - timeStamp)) : requestAnimationFrame(look);
        requestAnimationFrame(look);
    }, {once: true, capture: true}));
}"""


def slide(page: Page, name: str, parts: list[str]) -> list[float]:
    box, pick, times = field(page, name).locator(".q-slider").bounding_box(), random.Random(0), []
    for move in range(MOVES):
        page.evaluate(WATCH, ["pointerdown", [f'[data-input="{name}"] .reading', *parts]])
        share = pick.uniform(0.2, 0.35) if move % 2 else pick.uniform(0.62, 0.7)
        page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        times.append(page.evaluate("answered"))
        page.wait_for_timeout(pick.uniform(50, 500))
    return times


def keystrokes(page: Page) -> list[float]:
    """With pauses long enough for reading and checking to start, so that typing runs into them."""
    retype(page, "output y", "output y")
    page.keyboard.press("End")
    page.keyboard.type(" # ")
    pick, times = random.Random(0), []
    for _ in range(2 * MOVES):
        page.evaluate(WATCH, ["keydown", [".cm-activeLine"]])
        page.keyboard.press("a")
        times.append(page.evaluate("answered"))
        page.wait_for_timeout(pick.choice([60, 100, 140, 600]))
    return times


def mistake(page: Page) -> float:
    start = time.perf_counter()
    retype(page, "is low", "is lwo")
    page.wait_for_selector(".message.error >> text=lwo")
    return 1000 * (time.perf_counter() - start)


def report(what: str, times: list[float]) -> None:
    median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{what:<52} median {median:4.0f} ms, 95th percentile {high:4.0f} ms", flush=True)


def open_checked(page: Page, url: str) -> None:
    visit(page, url)
    page.wait_for_selector(".value")
    page.wait_for_selector(".verdict >> text=Checking", state="detached")


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page, rules = browser.new_page(viewport={"width": 1440, "height": 900}), Path(folder, "rules.frules")
        page.set_default_timeout(120_000)
        shutil.copy(shipped("rulebases") / "mortgage.frules", rules)
        with workbench(rules) as served:
            open_checked(page, served.url)
            debt = "total_obligations_pct_income"
            report("Mortgage: result, reasons and rules", slide(page, debt, [".value", ".reasons", ".rules"]))
            page.get_by_role("tab", name="Terms").click()
            page.wait_for_selector(".plot .main-svg")
            page.wait_for_timeout(1000)
            report(
                "Mortgage: result and term plot",
                slide(page, debt, [".value", ".plot .layer-above .shapelayer"]),
            )
        rules.write_text(scattered(1000, "scorecard").replace("to 10\nband", "to 10\nhigher is better\nband"))
        with workbench(rules) as served:
            open_checked(page, served.url)
            report("1,000 rules: result and rules", slide(page, "x0", [".rules"]))
            print(f"{'1,000 rules: a typo is marked':<52} after {mistake(page):5.0f} ms")
            retype(page, "is lwo", "is low")
            report("1,000 rules: a keystroke", keystrokes(page))
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
