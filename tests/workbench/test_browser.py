"""In real Chromium. The `page` fixture fails a test on a console error or an outside request."""

import re
import signal
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

import fuzzyshell
from benchmarks.checking import scattered
from fuzzyshell.files import shipped
from fuzzyshell.tables import read_table
from tests.workbench.driver import choose, field, retype, text, until, visit, workbench

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

RULEBASES = shipped("rulebases")
LOAN, MORTGAGE = ((RULEBASES / f"{name}.frules").read_text() for name in ("personal_loan", "mortgage"))
BOSTON = RULEBASES / "samples" / "boston_1990.csv"
# NiceGUI logs this when its tasks take over two seconds to stop. Any still running are named after the colon.
SLOW_SHUTDOWN = re.compile(r"Could not cancel \d+ tasks within timeout: ")


@pytest.fixture
def start(page, tmp_path):
    """Opens a text. Afterwards the server has logged nothing and left no file."""
    with ExitStack() as stack:

        def opened(rules, *options):
            (tmp_path / "rules.frules").write_bytes(rules.encode())
            served = stack.enter_context(workbench(tmp_path / "rules.frules", *options))
            page.set_default_timeout(60_000)
            visit(page, served.url)
            return served

        yield opened
        page.goto("about:blank")
    logged = (tmp_path / "log").read_text().splitlines()[3:]
    assert [
        line for line in logged if line and "unsaved" not in line and not SLOW_SHUTDOWN.fullmatch(line)
    ] == []
    assert {each.name for each in tmp_path.rglob("*") if each.is_file()} == {"rules.frules", "log"}


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def box(page, name):
    return field(page, name).locator("input")


def plotted(page, path):
    return page.evaluate(f"document.querySelector('.js-plotly-plot:has(.main-svg)')?.{path}")


def test_a_slider_moves_the_result_the_reasons_the_rules_and_the_marker(page, start):
    start(MORTGAGE)
    rules, debt = fuzzyshell.loads(MORTGAGE), "total_obligations_pct_income"
    record = dict(rules.model.examples[0].given)
    expect(page.locator(".value")).to_have_text(f"{rules.infer(record)['approval'].value:.3f}")
    field(page, debt).locator(".q-slider").click()
    expect(box(page, debt)).not_to_have_value("28")
    record[debt] = float(box(page, debt).input_value()) + 2
    field(page, debt).get_by_role("slider").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    explanation = fuzzyshell.explain(rules, record)
    expect(page.locator(".value")).to_have_text(f"{explanation.outcome.value:.3f}")
    expect(page.locator(".reason")).to_contain_text([each.text for each in explanation.reasons])
    expect(page.locator(".rule")).to_contain_text([s.rule.label for s in explanation.trace.fired("approval")])
    page.locator(".rule").first.click()
    expect(page.locator(".cm-activeLine")).to_contain_text("rule stretched_budget")

    tab(page, "Terms")
    until(lambda: plotted(page, "layout.shapes[0].x0") == record[debt])
    box(page, debt).fill("52")
    until(lambda: plotted(page, "layout.shapes[0].x0") == 52)
    expect(page.locator(".result")).to_contain_text("Policy: Debt payments take more than half")
    tab(page, "Why")
    page.locator(".remedy button").first.click()
    expect(page.locator(".result")).not_to_contain_text("Policy")
    box(page, debt).fill("lots")
    expect(field(page, debt)).to_contain_text("not a number")
    expect(page.locator(".value")).to_have_text("No value")


@pytest.mark.parametrize("name", ["personal_loan", "sovereign", "mortgage_ten_factor", "conforming"])
def test_every_tab_draws(page, start, name):
    start((RULEBASES / f"{name}.frules").read_text())
    expect(page.locator(".rule").first).to_be_visible()
    for title, drawn in (("Terms", "Degree"), ("Curves", None), ("Surface", None)):
        tab(page, title)
        expect(page.locator(".hint")).to_have_count(0 if drawn else 1)
        expect(page.locator(".hm" if title == "Surface" else ".scatterlayer .trace").first).to_be_attached()
    tab(page, "Tune")
    expect(button(page, "Load data")).to_be_visible()


def test_the_form_takes_dates_and_shows_a_category(page, start):
    start((RULEBASES / "conforming.frules").read_text())
    expect(page.locator(".value")).to_have_text("Approve")
    box(page, "bankruptcy").fill("03/04/2024")
    expect(field(page, "bankruptcy")).to_contain_text("could be 3 April or 4 March")
    box(page, "bankruptcy").fill("3 April 2024")
    expect(page.locator(".value")).to_have_text("Decline")
    expect(page.locator(".reason").first).to_contain_text("P03")
    expect(page.locator(".remedy").first).to_contain_text("2028-04-03")


def test_curves_and_surfaces_are_for_any_inputs(page, start):
    start(LOAN)
    tab(page, "Surface")
    choose(page, "Up", "Credit record")
    until(lambda: plotted(page, "data[0].y") == [0, 1, 2])
    income, values = plotted(page, "data[0].x[0]"), plotted(page, "data[0].z.map((row) => row[0])")
    record = {"income": income, "monthly_debt": 900, "record": "slow", "bankrupt": "no"}
    assert values[1] == pytest.approx(fuzzyshell.loads(LOAN).infer(record)["score"].value, abs=1e-3)
    page.get_by_role("switch").click()
    until(lambda: plotted(page, "data[0].type") == "surface")
    tab(page, "Curves")
    expect(page.locator(".plot")).to_have_count(3)
    page.locator(".q-chip__icon--remove").first.click()
    expect(page.locator(".plot")).to_have_count(2)


def test_errors_show_at_their_lines_while_the_form_carries_on(page, start):
    start(LOAN)
    box(page, "monthly_debt").fill("3000")
    expect(page.locator(".headline .band")).to_have_text("Decline")
    retype(page, "if debt_ratio is heavy", "if debt_ratio is haevy")
    expect(page.locator(".underline.error")).to_have_text("haevy")
    expect(page.locator(".message.error")).to_contain_text("Did you mean 'heavy'")
    expect(page.locator(".stale-notice")).to_contain_text("has errors")
    box(page, "monthly_debt").fill("2100")
    expect(page.locator(".headline .band")).to_have_text("Refer")

    retype(page, "haevy then score is poor", "heavy then score is good")
    expect(page.locator(".stale-notice")).to_be_empty()
    expect(box(page, "monthly_debt")).to_have_value("2100")
    expect(page.locator(".findings")).to_contain_text("This requirement is broken")
    page.locator("summary .error").click()
    button(page, "Try before").first.click()
    expect(box(page, "monthly_debt")).not_to_have_value("2100")


def test_a_file_that_starts_with_errors_opens(page, start):
    start("input `😀` form 0 to 9\noutput y from 0 to 9\nalways y = `😀`\n")
    expect(page.locator(".underline.error").first).to_have_text("form")
    retype(page, "form", "from")
    box(page, "😀").fill("4")
    expect(page.locator(".value")).to_have_text("4.000")


def test_the_output_can_be_chosen(page, start):
    start("input x from 0 to 9\noutput a from 0 to 99\noutput b from 0 to 99\nalways a = x\nalways b = 2 * a")
    box(page, "x").fill("4")
    expect(page.locator(".value")).to_have_text("8.00")
    choose(page, "Output", "a")
    expect(page.locator(".value")).to_have_text("4.00")


def test_unsaved_text_survives_a_reload_and_another_tab_and_saves_with_its_line_ends(page, start):
    served = start(LOAN.replace("\n", "\r\n"))
    box(page, "income").fill("55555")
    retype(page, "Personal loan", "Prêt")
    page.keyboard.type(" perso")
    page.reload()
    edited = LOAN.replace("Personal loan", "Prêt perso")
    expect(box(page, "income")).to_have_value("55555")
    assert text(page) == edited and served.rules.read_text() == LOAN

    other = page.context.new_page()
    visit(other, served.url)
    assert text(other) == edited
    other.close()
    button(page, "Use it here").click()
    expect(page.locator(".state")).to_have_text("Unsaved changes")
    retype(page, "perso", "x")
    page.keyboard.press("Control+s")
    expect(page.locator(".state")).to_have_text("Saved")
    assert served.rules.read_bytes() == LOAN.replace("Personal loan", "Prêt x").replace("\n", "\r\n").encode()


def test_a_change_on_disk_is_followed_and_never_overwritten(page, start):
    served = start(LOAN)
    served.rules.write_text(LOAN.replace("Personal loan", "Second"))
    expect(page.locator(".header .title")).to_have_text("Second")
    retype(page, "Second", "Mine")
    expect(page.locator(".state")).to_have_text("Unsaved changes")
    served.rules.write_text(theirs := LOAN.replace("Personal loan", "Theirs"))
    button(page, "Save").click()
    expect(page.locator(".added")).to_contain_text("Theirs")
    assert served.rules.read_text() == theirs
    with page.expect_download() as download:
        button(page, "Download my text").click()
    assert download.value.path().read_text() == LOAN.replace("Personal loan", "Mine")
    button(page, "Load from disk").click()
    expect(page.locator(".header .title")).to_have_text("Theirs")
    page.locator(".cm-content").press("Control+z")
    expect(page.locator(".header .title")).to_have_text("Mine")


def test_ctrl_c_asks_again_before_it_loses_text(page, start):
    served = start(LOAN)
    retype(page, "Personal", "Small")
    expect(page.locator(".state")).to_have_text("Unsaved changes")
    page.goto("about:blank")
    served.process.send_signal(signal.SIGINT)
    until(lambda: "unsaved" in served.log.read_text())
    assert served.process.poll() is None
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(60) == 0


def test_tuning_can_be_cancelled_never_clobbers_an_edit_and_gives_what_learn_gives(page, start):
    served = start(MORTGAGE)
    tab(page, "Tune")

    def load(name, content):
        with page.expect_file_chooser() as chooser:
            button(page, "Load data").click()
        chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})

    load("none.csv", b"")
    expect(page.locator(".results")).to_contain_text("none.csv is empty")
    load(BOSTON.name, BOSTON.read_bytes() + b"\n" * 1_100_000)  # large enough to be spooled to disk
    choose(page, "Approval should match", "denied is 1")
    assert not [each for each in served.scratch.rglob("*") if each.is_file()]
    button(page, "Tune").click()
    expect(page.locator(".results")).to_contain_text("Did you mean 'denied=0'")
    choose(page, "Approval should match", "denied is 0")
    button(page, "Tune").click()
    button(page, "Cancel").click()
    expect(page.locator(".run")).to_be_empty()

    button(page, "Tune").click()
    expect(button(page, "Cancel")).to_be_visible()
    retype(page, "starts at 2.6", "starts at 2.7")
    expect(button(page, "Accept")).to_be_disabled()
    expect(page.locator(".run .legend").first).to_contain_text("Validation")
    page.keyboard.press("Control+z")
    learned = fuzzyshell.learn(fuzzyshell.loads(MORTGAGE), BOSTON, "denied=0")
    expect(page.locator(".changes .item")).to_have_text([each.replace("`", "") for each in learned.changes])
    button(page, "Accept").click()
    expect(page.locator(".run")).to_be_empty()
    assert text(page) == learned.rulebase.text and served.rules.read_text() == MORTGAGE

    page.get_by_label("Row of the data").fill("2")
    value = learned.rulebase.infer_many(read_table(BOSTON))["approval"].value[1]
    expect(page.locator(".value")).to_have_text(f"{value:.3f}")


def test_labels_and_data_stay_text(page, start, tmp_path_factory):
    mark = "<b class=live>`${1}`{{1}}&amp;</b>"
    name = "`<i class=live>n</i>`"
    rules = f"""rulebase "{mark}"
        input {name} "{mark}" from 0 to 9 in "{mark}"
            `<u class=live>t</u>` rises from 0 to 9
        input c "{mark}" one of "{mark}", b
        output y "{mark}" from 0 to 1
            higher is better
            band "{mark}" below 0.5
            band "Good" otherwise
        rule r "{mark}" if {name} is `<u class=live>t</u>` and c is "{mark}" then y += 1
        example "{mark}"
            given {name} = 1, c = "{mark}"
            expect y is "Good"
    """
    data = tmp_path_factory.mktemp("data") / "<u class=live>.csv"
    data.write_text(f"{name[1:-1]},c,{mark}\n{mark},b,{mark}\n8,{mark},x\n")
    start(rules, "--data", data)
    expect(page.locator(".header .title")).to_have_text(mark)
    expect(page.locator(".headline .band")).to_have_text(mark)
    expect(page.locator(".findings")).to_contain_text(mark)
    expect(page.locator(".remedy").first).to_contain_text(mark)
    for title, part in (
        ("Why", ".rule"),
        ("Terms", ".caption"),
        ("Curves", ".ytitle"),
        ("Surface", ".xtitle"),
    ):
        tab(page, title)
        expect(page.locator(part).first).to_contain_text(mark)
        expect(page.locator(".live")).to_have_count(0)
    tab(page, "Tune")
    choose(page, "Group by", mark)
    page.get_by_label("Row of the data").fill("1")
    expect(page.locator(".result")).to_contain_text(mark[:20])
    expect(page.locator(".live")).to_have_count(0)


def test_no_keystroke_is_lost_in_a_long_file(page, start):
    rules = (
        scattered(1000, "scorecard") + "\n" + f"# {'é' * 98}\n" * 11_000
    )  # more than the socket takes at once
    served = start(rules)
    retype(page, "output y", "output y")
    page.keyboard.press("End")
    page.keyboard.type(typed := " # typed while the rules are read", delay=90)
    page.keyboard.press("Control+s")
    until(lambda: served.rules.read_text() == rules.replace("y from 0 to 10", f"y from 0 to 10{typed}"))
    expect(page.locator(".rules")).to_contain_text("of 1,000 rules fired")
    expect(page.locator(".reasons:not(.stale)")).to_contain_text("higher is better")
