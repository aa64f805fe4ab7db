"""In real Chromium. The `page` fixture fails a test on a console error or an outside request."""

import signal

import numpy as np
import pytest
from playwright.sync_api import expect

import fuzzyshell
from benchmarks.checking import scattered
from tests.workbench.driver import (
    LOAN,
    MORTGAGE,
    RULEBASES,
    box,
    button,
    choose,
    field,
    plotted,
    retype,
    tab,
    text,
    until,
    visit,
)

pytestmark = pytest.mark.slow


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
    expect(page.locator(".supports")).to_contain_text("before the policies")
    field(page, "bankruptcy").get_by_label("Calendar").click()
    page.get_by_role("button", name="17 April").click()
    expect(box(page, "bankruptcy")).to_have_value("2024-04-17")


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
    page.set_viewport_size({"width": 900, "height": 720})
    until(lambda: plotted(page, "layout.width") == 480)
    assert plotted(page, "querySelector('.main-svg').getBoundingClientRect().right") <= 900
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


def test_the_form_says_how_it_read_a_value_and_calls_inputs_by_their_labels(page, start):
    start(MORTGAGE)
    income = field(page, "annual_income_k")
    box(page, "loan_to_value_pct").fill("2.600")
    expect(field(page, "loan_to_value_pct")).to_contain_text("read as 2.6")
    box(page, "annual_income_k").fill("99999")
    expect(income).to_contain_text("Yearly income is 99999, outside")
    expect(page.locator(".result")).to_contain_text("Yearly income is 99999, outside")
    expect(income).not_to_contain_text("read as")


def test_a_link_follows_its_line_while_the_text_has_errors(page, start):
    start(LOAN)
    retype(page, "use product for and", "oops\n" * 7)
    expect(page.locator(".stale-notice")).to_contain_text("has errors")
    page.locator(".rule").first.click()
    expect(page.locator(".cm-activeLine")).to_contain_text("rule comfortable")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGSTOP])
def test_no_result_is_on_show_once_the_command_has_stopped(page, start, how):
    served = start(LOAN)
    retype(page, "Personal", "Small")
    expect(page.locator(".header .title")).to_have_text("Small loan")
    page.wait_for_timeout(2000)
    served.process.send_signal(how)
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator(".value")).to_be_hidden()
    expect(page.locator(".state")).to_be_hidden()
    is_left_unasked = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert not page.evaluate(is_left_unasked)
    with page.expect_download() as download:
        button(page, "Download my text").click()
    assert download.value.path().read_text() == LOAN.replace("Personal", "Small")
    assert page.evaluate(is_left_unasked)
    if how == signal.SIGSTOP:
        served.process.send_signal(signal.SIGCONT)
        expect(page.locator(".value")).to_be_visible()
    page.goto("about:blank")
    page.troubles[:] = [each for each in page.troubles if "ERR_CONNECTION_REFUSED" not in each]


def test_the_pointer_reads_a_term_where_it_is(page, start):
    start(MORTGAGE)
    tab(page, "Terms")
    area = page.locator(".nsewdrag").first
    expect(area).to_be_attached()
    (low, high), size = plotted(page, "layout.xaxis.range"), area.bounding_box()
    page.mouse.move(size["x"] + size["width"] * (43 - low) / (high - low), size["y"] + 20, steps=3)
    expect(page.locator(".hovertext").filter(has_text="stretched")).to_contain_text("0.78")


def test_points_are_shown_and_explained(page, start):
    start(
        "input x from 0 to 9\noutput risk probability\n higher is worse\n starts at -2\n"
        ' points 600 at odds 50, doubling every 20\n band "No" below 560 points\n band "Yes" otherwise\n'
        "always risk -= x"
    )
    box(page, "x").fill("1")
    expect(page.locator(".value")).to_have_text(f"{600 + 20 * np.log2(np.exp(3) / 50):.0f}")
    expect(page.locator(".gauge")).to_contain_text("560")
    expect(page.locator(".sum")).to_contain_text("1 / (1 + exp(3.00)) = 0.047")
    needle, yes = (page.locator(each).last.bounding_box() for each in (".needle", ".stretch"))
    assert yes["x"] < needle["x"] < yes["x"] + yes["width"]


@pytest.mark.parametrize("width", [900, 1280])
@pytest.mark.parametrize("name", ["sovereign", "mortgage"])
def test_nothing_is_cut_or_off_screen(page, start, name, width):
    start((RULEBASES / f"{name}.frules").read_text())
    page.set_viewport_size({"width": width, "height": 720})
    expect(page.locator(".gauge .number").first).to_be_visible()
    for each in (button(page, "Save"), page.get_by_role("tab", name="Tune")):
        expect(each).to_be_in_viewport(ratio=1)
    if name == "mortgage":
        choose(page, "Consumer credit record", "insufficient history")
    parts = ".crowded .stretch span, .field .q-field__native > span, .header, .form .scroll, .results .scroll"
    is_cut = (
        "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.innerText)"
    )
    assert page.locator(parts).evaluate_all(is_cut) == []
