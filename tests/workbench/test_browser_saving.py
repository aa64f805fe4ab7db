"""No work is lost, and the header tells the truth."""

import pytest
from playwright.sync_api import expect

import fuzzyshell
from tests.workbench.driver import (
    LOAN,
    box,
    button,
    from_menu,
    retype,
    text,
    until,
)

pytestmark = pytest.mark.slow

FIRST, LAST = "Personal loan", "An unknown record"


def holds(page, expected):
    until(lambda: text(page) == expected)


def test_a_change_on_disk_is_announced_and_no_undo_reverses_it(page, start):
    served = start(LOAN)
    retype(page, LAST, "Mine")
    page.keyboard.press("Control+s")
    until(lambda: "Mine" in served.rules.read_text())
    served.rules.write_text(LOAN.replace(LAST, "Mine").replace(FIRST, "Theirs"))
    expect(page.locator(".banner")).to_contain_text("Another program changed rules.frules")
    expect(page.locator(".state")).to_have_text("Saved")
    for _ in range(3):
        page.keyboard.press("Control+z")
    holds(page, LOAN.replace(FIRST, "Theirs"))


def test_changes_to_different_lines_are_both_saved(page, start):
    served = start(LOAN)
    retype(page, LAST, "Mine 😀")
    expect(page.locator(".state")).to_have_text("Unsaved changes")
    served.rules.write_text(theirs := LOAN.replace(FIRST, "Theirs") + "# the end\n")
    button(page, "Save").click()
    expect(page.locator(".state")).to_have_text("Saved")
    assert served.rules.read_text() == text(page) == theirs.replace(LAST, "Mine 😀")


def test_changes_to_the_same_line_need_a_choice_again_after_an_undo(page, start):
    served = start(LOAN)
    retype(page, LAST, "Kept")
    retype(page, FIRST, "Mine")
    expect(page.locator(".header .title")).to_have_text("Mine")
    served.rules.write_text(theirs := LOAN.replace(FIRST, "Theirs").replace("R02", "R22"))
    mine, merged = text(page), theirs.replace(LAST, "Kept")
    button(page, "Save").click()
    expect(page.locator(".overlaps pre")).to_have_text(['rulebase "Mine"', 'rulebase "Theirs"'])
    button(page, "Take their lines").click()
    holds(page, merged)
    page.keyboard.press("Control+z")
    holds(page, mine)
    page.keyboard.press("Control+s")
    expect(page.locator(".overlaps")).to_be_visible()
    assert served.rules.read_text() == theirs
    button(page, "Keep my lines").click()
    holds(page, merged.replace("Theirs", "Mine"))
    expect(page.locator(".banner")).to_contain_text("Save to keep it")
    page.keyboard.press("Control+s")
    until(lambda: served.rules.read_text() == merged.replace("Theirs", "Mine"))

    page.reload()
    for title, expected in (("My text", mine), ("as another program wrote it", theirs)):
        from_menu(page, "File", title)
        holds(page, expected)


def test_reverting_can_be_undone(page, start):
    start(LOAN)
    retype(page, FIRST, "Mine")
    expect(page.locator(".state")).to_have_text("Unsaved changes")
    from_menu(page, "File", "Revert to saved")
    expect(page.locator(".state")).to_have_text("Saved")
    page.keyboard.press("Control+z")
    holds(page, LOAN.replace(FIRST, "Mine"))


def test_the_header_follows_the_file(page, start):
    served = start(LOAN)
    served.rules.unlink()
    expect(page.locator(".state")).to_have_text("The file is gone")
    served.rules.mkdir()
    button(page, "Save").click()
    expect(page.locator(".banner")).to_contain_text("Nothing was saved")
    expect(page.locator(".state")).to_have_text("The file cannot be read")
    served.rules.rmdir()
    button(page, "Save").click()
    expect(page.locator(".state")).to_have_text("Saved")
    expect(page.get_by_text("Nothing was saved")).to_be_hidden()
    assert served.rules.read_text() == LOAN


def test_a_typed_applicant_comes_back_and_can_be_kept(page, start):
    start(LOAN)
    box(page, "monthly_debt").fill("2345")
    expect(page.locator(".headline .band")).to_have_text("Refer")
    for undo in (lambda: page.keyboard.press("Control+z"), button(page, "Earlier applicant").click):
        page.locator(".reasons button").click()
        expect(box(page, "monthly_debt")).not_to_have_value("2345")
        undo()
        expect(box(page, "monthly_debt")).to_have_value("2345")
    from_menu(page, "Examples", "Keep this applicant")
    page.get_by_label("Its label").fill('A "close" call')
    page.keyboard.press("Enter")
    expect(page.locator(".cm-activeLine")).to_contain_text("close")
    example = fuzzyshell.loads(text(page)).model.examples[-1]
    assert text(page).startswith(LOAN) and example.label == 'A "close" call'
    assert dict(example.given)["monthly_debt"] == 2345 and example.expectations[0].expected == "Refer"


def test_no_undo_puts_old_pieces_into_a_line_that_changed_on_disk(page, start):
    served = start(LOAN)
    retype(page, FIRST, "Mine")
    page.keyboard.press("Control+s")
    until(lambda: "Mine" in served.rules.read_text())
    served.rules.write_text(theirs := LOAN.replace(FIRST, "Theirs"))
    holds(page, theirs)
    retype(page, LAST, "Later")
    for _ in range(3):
        page.keyboard.press("Control+z")
    assert text(page) == theirs
