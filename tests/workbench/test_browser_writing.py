"""From no file to a saved one, and the help that the editor gives."""

import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import fuzzyshell
from fuzzyshell.workbench.library import snippets, starters
from tests.workbench.driver import (
    box,
    button,
    choose,
    retype,
    tab,
    text,
    until,
    upload,
)

pytestmark = pytest.mark.slow


def test_a_new_file_starts_from_a_starter_and_is_created_by_save(page, start):
    served = start(None)
    expect(page.locator(".state")).to_have_text("Not saved yet")
    for each in starters():
        page.keyboard.press("Control+z")
        page.locator(".starters button").filter(has_text=each.about).click()
        expect(page.locator(".header .title")).to_have_text(fuzzyshell.loads(each.text).model.title)
        expect(page.locator(".headline .band")).to_be_visible()
    assert not served.rules.exists()
    button(page, "Save").click()
    expect(page.locator(".state")).to_have_text("Saved")
    assert served.rules.read_text() == starters()[-1].text


def test_an_empty_file_gets_the_rules_that_induce_writes(page, start, tmp_path_factory):
    pick, path = np.random.default_rng(0), tmp_path_factory.mktemp("data") / "loans.csv"
    debt, other = pick.uniform(0, 60, (2, 400)).round(1)
    pl.DataFrame({"debt": debt, "other": other, "bad": debt + pick.normal(0, 8, 400) > 40}).write_csv(path)
    start("")
    upload(page, path.name, path.read_bytes())
    choose(page, "The rules should predict", "bad is true")
    page.locator(".q-select").filter(has_text="Leave out").click()
    page.get_by_role("option", name="other").click()
    page.keyboard.press("Escape")
    button(page, "Write rules").click()
    expect(page.locator(".offer.good")).to_contain_text("AUC")
    expect(page.get_by_text("The rules", exact=True)).to_be_in_viewport()
    upload(page, "holiday.csv", b"day,place\n1,Rome\n")
    expect(page.locator(".offer")).to_contain_text("“bad is true”, loans.csv, no group, without other")
    button(page, "Go back to those choices").click()
    expect(page.locator(".q-chip")).to_contain_text("other")
    button(page, "Accept").click()
    holds = fuzzyshell.induce(path, "bad=true", ignore=["other"]).rulebase.text
    until(lambda: text(page) == holds)
    expect(box(page, "debt")).to_be_visible()
    tab(page, "Cut-off")
    expect(page.locator(".strategy")).to_contain_text("Bad rate")


def test_the_examples_of_the_syntax_are_inserted_as_blocks(page, start):
    start(None)
    button(page, "Syntax").click()
    for at, each in enumerate(snippets()):
        page.locator("[data-snippet]").nth(at).click()
        until(lambda each=each: each.text in text(page))
    assert text(page) == "\n\n".join(each.text for each in snippets()) + "\n"
    expect(page.locator(".verdict")).to_contain_text("No errors or warnings")


def test_tab_completes_a_keyword_and_enter_ends_the_line(page, start):
    start(None)
    page.locator(".cm-content").click()
    for typed, offered, key in (
        ("outp", "output", "Tab"),
        (" low", None, None),
        ("\nhig", "higher", "Enter"),
    ):
        page.keyboard.type(typed)
        if offered:
            expect(page.get_by_role("option").first).to_have_text(offered)
            page.wait_for_timeout(200)  # CodeMirror ignores a key that comes with the list
            page.keyboard.press(key)
    assert text(page) == "output low\nhig\n"


def test_a_table_stays_aligned_while_a_cell_is_typed(page, start):
    rules = starters()[-1].text
    start(rules)
    retype(page, "< 640", "")
    for piece in (">= 300 and ", "< 640 and < 9_999_999"):
        page.keyboard.type(piece)
        page.wait_for_timeout(700)
    rows = lambda: [line for line in text(page).split("\n") if "|" in line]  # noqa: E731
    until(lambda: len({tuple(each.start() for each in re.finditer(r"\|", row)) for row in rows()}) == 1)
    assert rows()[-1] == "    | >= 300 and < 640 and < 9_999_999 | Decline | Decline |"
