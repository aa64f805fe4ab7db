"""Loading data, tuning on it, and cut-offs."""

import io
import re
from itertools import count

import numpy as np
import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

import fuzzyshell
from fuzzyshell.tables import read_table
from fuzzyshell.workbench.library import starters
from tests.workbench.driver import (
    BOSTON,
    MORTGAGE,
    box,
    button,
    choose,
    plotted,
    retype,
    tab,
    text,
    until,
    upload,
)

pytestmark = pytest.mark.slow

DRAFT = """input debt "Debt" from 0 to 100
    heavy rises from 30 to 50 locked
input owner "Owner" yes or no
output good "Good" probability
    higher is better
    starts at 0
    band "Decline" below 0.5
    band "Accept" otherwise
rule stretched if debt is heavy then good -= 0.5
rule housed if owner is yes then good += 1
"""


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    pick, size = np.random.default_rng(0), 2000
    debt, (late, owner, coin) = pick.uniform(10, 70, size).round(), pick.integers(0, 2, (3, size))
    odds = np.exp(3 - 3 * ((debt - 30) / 20).clip(0, 1) - 2 * late + owner)
    columns = {"debt": debt, "late": late, "owner": owner, "coin": coin, "branch": np.arange(size) % 40}
    path = tmp_path_factory.mktemp("data") / "loans.csv"
    pl.DataFrame(columns | {"dpd>=90": (pick.random(size) > odds / (1 + odds)) * 1}).write_csv(path)
    return path


def tune(page, target):
    tab(page, "Tune")
    choose(page, "Good should match", target)
    button(page, "Tune").dblclick()
    expect(page.locator(".run table").first).to_be_visible()


def test_tuning_can_be_cancelled_never_clobbers_an_edit_and_gives_what_learn_gives(page, start):
    served = start(MORTGAGE)
    tab(page, "Tune")
    upload(page, "none.csv", b"")
    expect(page.locator(".results")).to_contain_text("none.csv is empty")
    upload(page, BOSTON.name, BOSTON.read_bytes() + b"\n" * 1_100_000)  # large enough to be spooled to disk
    choose(page, "Approval should match", "denied is 1")
    assert not [each for each in served.scratch.rglob("*") if each.is_file()]
    button(page, "Tune").click()
    expect(page.locator(".offer")).to_contain_text("Did you mean “denied is 0”")
    choose(page, "Approval should match", "denied is 0")
    button(page, "Tune").click()
    button(page, "Cancel").click()
    expect(page.locator(".run")).to_be_empty()

    button(page, "Tune").click()
    expect(button(page, "Cancel")).to_be_visible()
    retype(page, "starts at 2.6", "starts at 2.7")
    learned = fuzzyshell.learn(fuzzyshell.loads(MORTGAGE), BOSTON, "denied=0")
    accept = page.get_by_role("button", name="Accept")
    expect(accept).to_be_disabled()
    expect(page.locator(".run .legend").first).to_contain_text("Validation")
    page.keyboard.press("Control+z")
    expect(page.locator(".change small")).to_have_text([each.evidence for each in learned.number_changes])
    accept.click()
    expect(page.locator(".run")).to_be_empty()
    assert text(page) == learned.rulebase.text and served.rules.read_text() == MORTGAGE

    page.get_by_label("Row of the data").fill("2")
    value = learned.rulebase.infer_many(read_table(BOSTON))["approval"].value[1]
    expect(page.locator(".value")).to_have_text(f"{value:.3f}")


def test_changes_and_suggestions_are_taken_one_by_one(page, start, loans):
    start(DRAFT, "--data", loans)
    tune(page, "dpd>=90 is 0")
    expect(page.locator(".offer.good")).to_contain_text("Better on")
    page.locator(".change").filter(has_text="starts at").click()
    page.locator(".suggestion").first.click()
    asked = count()
    learned = fuzzyshell.learn(fuzzyshell.loads(DRAFT), loans, "dpd>=90=0", revise=lambda _: not next(asked))
    chosen = learned.with_only([each for each in learned.number_changes if "starts at" not in each.words])
    expect(page.locator(".change small")).to_have_text([each.evidence for each in learned.number_changes])
    expect(page.locator(".progress table")).to_contain_text(f"{chosen.test.figures['log_loss']:.3f}")
    expect(page.locator(".change input:not(:checked)")).to_have_count(1)
    moved = [int(each.replace(",", "")) for each in page.locator(".moves b").all_inner_texts()]
    assert sum(moved) == chosen.band_changes["good"] > 0
    page.get_by_role("button", name="Accept").click()
    expect(page.locator(".run")).to_be_empty()
    assert text(page) == chosen.rulebase.text
    assert "starts at 0\n" in text(page) and "input late" in text(page) and "-= 0.5" not in text(page)
    page.keyboard.press("Control+z")
    until(lambda: text(page) == DRAFT)


def test_a_random_target_gets_no_green_button(page, start, loans):
    start(DRAFT.replace("    higher is better\n", ""), "--data", loans)
    tune(page, "coin is 1")
    expect(page.locator(".offer.bad")).to_contain_text("not clearly better than chance")
    expect(button(page, "Accept anyway")).not_to_have_class(re.compile("positive"))


def test_a_proposal_outlasts_other_files_and_choices_but_waits_for_its_own(page, start, loans):
    start(DRAFT, "--data", loans)
    tune(page, "dpd>=90 is 0")
    upload(page, "holiday.csv", b"day,place\n1,Rome\n")
    expect(page.locator(".results")).to_contain_text("holiday.csv was not loaded, so loans.csv stays")
    expect(button(page, "Accept")).to_be_enabled()
    for change in (
        lambda: choose(page, "Good should match", "coin is 1"),
        lambda: choose(page, "Group by", "branch"),
        lambda: upload(page, "one.csv", b"debt,late,owner\n1,no,no\n"),
    ):
        change()
        expect(button(page, "Accept")).to_be_disabled()
        button(page, "Go back to those choices").click()
        expect(button(page, "Accept")).to_be_enabled()
        expect(page.locator(".target")).to_contain_text("dpd>=90 is 0")

    choose(page, "Good should match", "dpd>=90 is 1")
    button(page, "Tune").click()
    expect(page.locator(".offer")).to_contain_text("Did you mean")
    button(page, "Discard").click()
    expect(page.locator(".offer")).to_contain_text("good to match “dpd>=90 is 0”, loans.csv, no group")
    button(page, "Go back to those choices").click()
    expect(button(page, "Accept")).to_be_enabled()


def test_the_page_asks_which_sheet(page, start):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, size in (("Old", 2), ("New", 1)):
        sheet = book.create_sheet(name)
        for row in [["debt", "late", "owner"], *[[1, "no", "no"]] * size]:
            sheet.append(row)
    book.save(content)
    start(DRAFT)
    tab(page, "Tune")
    upload(page, "book.xlsx", content.getvalue())
    expect(page.locator(".results")).to_contain_text("Choose one under Sheet")
    page.get_by_label("Sheet").fill("New")
    button(page, "Read it").click()
    expect(page.get_by_text("book.xlsx: 1 row", exact=True)).to_be_visible()


def test_the_cut_offs_follow_the_text(page, start, loans):
    start(DRAFT, "--data", loans)
    tab(page, "Cut-off")
    choose(page, "Good should match", "dpd>=90 is 0")
    table = pl.read_csv(loans)
    for old, edge in (("0.5", "0.5"), ("0.5", "0.7")):
        retype(page, f"below {old}", f"below {edge}")
        approved = table.filter(fuzzyshell.loads(text(page)).infer_many(table)["good"].band == "Accept")
        line = [edge, f"{len(approved) / len(table):.1%}", f"{approved['dpd>=90'].mean():.1%}"]
        expect(page.locator(".marked td")).to_contain_text(line)
    assert plotted(page, "data[1].x") == [pytest.approx(len(approved) / len(table))]
    page.get_by_label("Rate", exact=True).fill("80")
    expect(page.locator(".notice.plain")).to_contain_text("the edge between “Decline” and “Accept”")


def tune_to_decisions(page, start, rules, table, made, folder):
    path = folder / "decisions.csv"
    table.with_columns(made=pl.Series(made.tolist())).write_csv(path)
    start(rules, "--data", path)
    tab(page, "Tune")
    choose(page, "Decision should match", "made")
    button(page, "Tune").click()


def test_a_cell_of_a_decision_table_can_be_refused(page, start, tmp_path_factory):
    rules, pick = starters()[-1].text, np.random.default_rng(0)
    first, second = (
        ("| Accept  | Refer   |", "| Accept  | Accept  |"),
        ("| Refer   | Decline |", "| Refer   | Refer   |"),
    )
    table = pl.DataFrame(
        {
            "credit_score": pick.integers(600, 800, 600),
            "debt_ratio": pick.integers(20, 60, 600),
            "bankrupt": "no",
        }
    )
    made = fuzzyshell.loads(rules.replace(*first).replace(*second)).infer_many(table)["decision"].band
    tune_to_decisions(page, start, rules, table, made, tmp_path_factory.mktemp("data"))
    expect(page.locator(".suggestion input:checked")).to_have_count(2)
    expect(page.locator(".offer.good")).to_contain_text("Accuracy 100.0%")
    page.locator(".suggestion").filter(has_text="720").click()
    expect(page.locator(".offer.good")).not_to_contain_text("100.0%")
    button(page, "Accept").click()
    expect(page.locator(".run")).to_be_empty()
    assert fuzzyshell.loads(text(page)).model == fuzzyshell.loads(rules.replace(*second)).model


def test_the_form_holds_the_row_that_its_box_names(page, start, loans):
    start(DRAFT, "--data", loans)
    row, table = page.get_by_label("Row of the data"), pl.read_csv(loans)
    row.fill("38")
    expect(box(page, "debt")).to_have_value(f"{table['debt'][37]:.0f}")
    retype(page, "input owner", "input branch from 0 to 99\ninput owner")
    expect(box(page, "branch")).to_have_value("37")
    row.fill("5000")
    expect(row).to_have_value("2000")
    expect(box(page, "branch")).to_have_value("39")


def test_rows_that_were_left_out_are_told_without_scrolling(page, start, loans):
    start(DRAFT.replace("from 0 to 100", "from 0 to 55"), "--data", loans)
    refused = (pl.read_csv(loans)["debt"] > 55).sum()
    warning = page.get_by_text(f"Left out {refused} rows with Debt outside")
    tune(page, "dpd>=90 is 0")
    expect(warning).to_be_in_viewport(ratio=1)
    tab(page, "Cut-off")
    expect(page.locator(".strategy")).to_contain_text("Bad rate")
    expect(warning).to_be_in_viewport(ratio=1)


def test_a_suggestion_that_is_left_out_does_not_stay_ticked(page, start, tmp_path_factory):
    rules, pick = starters()[-1].text + "require decision rises with credit_score\n", np.random.default_rng(0)
    scores, ratios = pick.integers(600, 800, 600), pick.integers(20, 60, 600)
    table = pl.DataFrame({"credit_score": scores, "debt_ratio": ratios, "bankrupt": "no"})
    lax = rules.replace("| Refer   |\n", "| Accept  |\n").replace("| Refer   | Decline", "| Refer   | Accept")
    made = fuzzyshell.loads(lax).infer_many(table)["decision"].band
    tune_to_decisions(page, start, rules, table, made, tmp_path_factory.mktemp("data"))
    page.locator(".suggestion").first.click()  # the second needs it, to keep the requirement
    expect(page.get_by_text("1 suggestion was left out")).to_be_visible()
    page.locator(".suggestion").last.click()
    expect(page.locator(".suggestion input:checked")).to_have_count(0)
