import hashlib
import json
import math
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.cli import main
from fuzzyshell.evaluation.stability import shift
from fuzzyshell.files import shipped
from fuzzyshell.reporting.words import Sentences, purpose

TEXT = """# For the test desk.
input x "Income" from 0 to 100
    high rises from 0 to 100
input noise from 0 to 1
    some rises from 0 to 1
output y "Score" from 0 to 1
    higher is better
    band "No" below 0.3
    band "Maybe" below 0.6
    band "Yes" otherwise
rule earns if x is high then y += 0.95
if noise is some then y += 0.05
policy "Too good" if x > 90 then y is at best "Maybe"
"""
RULES = fuzzyshell.loads(TEXT)
NASTY = "<b>B</b>$a$%{x}&lt;</script><!--<img src=x onerror=alert(1)>{{7*7}}'"
LABELLED = f"""# {NASTY}
rulebase "{NASTY}"
input `{NASTY}` "{NASTY}" from 0 to 100 in "{NASTY}"
    `{NASTY}` rises from 0 to 100
input kind one of "{NASTY}", plain
    optional, skips rules
    odd is {{"{NASTY}": 1}}
output y "{NASTY}!" from 0 to 1
    higher is better
    band "{NASTY}" below 0.5
    band "Yes" otherwise
rule `{NASTY}` "{NASTY}" if `{NASTY}` is `{NASTY}` then y += 0.9
if kind is "{NASTY}" then y -= 0.001 * `{NASTY}`
policy "{NASTY}" if `{NASTY}` > 95 then y is "{NASTY}"
example "{NASTY}"
    given `{NASTY}` = 1, kind = "{NASTY}"
    expect y is "Yes"
"""


def table(size=600, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 100, size)
    return {"x": x, "noise": random.random(size), "good": (random.random(size) < x / 100) * 1}


def report(rules=RULES, *arguments, **options):
    return fuzzyshell.report(rules, *arguments, seconds=0.1, **options)


def labelled_report():
    data = {NASTY: table()["x"], "kind": [NASTY, "plain"] * 300, f"{NASTY} ok": table()["good"]}
    return report(fuzzyshell.loads(LABELLED), data, f"{NASTY} ok", by="kind", reference=data)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.parts, self.scripts = [], [], []
        self.feed(html)
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        (self.scripts if self.cdata_elem else self.parts).append(data)

    @property
    def figures(self):
        return next(json.loads(each)["figures"] for each in self.scripts if each.startswith('{"figures"'))


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(each) for each in arguments])
    return stop.value.code


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.frules").write_text(TEXT)
    pl.DataFrame(table() | {"sex": ["f", "m"] * 300}).write_csv("d.csv")


def test_the_command_writes_every_section(folder, capsys):
    options = ["--target", "good", "--by", "sex", "--reference", "d.csv", "--format", "json"]
    assert run("report", "r.frules", "d.csv", *options, "-o", "r.html") == 0
    page, printed = Page(Path("r.html").read_text(encoding="utf-8")), json.loads(capsys.readouterr().out)
    sections = "purpose findings results performance cutoffs importance stability groups"
    sections += " inputs terms rules responses"
    assert [each["id"] for tag, each in page.tags if tag == "section"] == sections.split()
    assert "For the test desk." in page.text and "If Income is high, then add 0.95 to Score." in page.text
    assert f"{printed['evaluation']['metrics']['auc']['value']:.3f}AUC on 600 rows" in page.text
    assert printed["usage"][-1]["rows"] == (table()["x"] > 90).sum()
    assert not [each for _, each in page.tags if "src" in each or each.get("href", "#")[:1] not in "#d"]


@pytest.mark.parametrize(
    "arguments",
    [
        "report r.frules -o r.frules",
        "report r.frules d.csv -o d.csv",
        "report r.frules --target good -o r.html",
        "report r.frules d.csv --target good --together sex -o r.html",
        "report r.frules d.csv --by sex --cutoff Perhaps -o r.html",
        "learn r.frules d.csv --target good -o t.frules --report t.frules",
        "learn r.frules d.csv --target good -o t.frules --report r.frules",
        "learn r.frules d.csv --target good -o t.frules --report absent/r.html",
    ],
)
def test_wrong_usage_changes_no_file(folder, arguments):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(*arguments.split()) == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_learn_reports_on_the_written_file_and_the_test_rows(folder):
    Path("r.frules").write_text(TEXT.replace("high rises from 0 to 100", "high rises from 5 to 40"))
    assert run("learn", "r.frules", "d.csv", "--target", "good", "-o", "t.frules", "--report", "r.html") == 0
    page = Page(Path("r.html").read_text(encoding="utf-8"))
    assert hashlib.sha256(Path("t.frules").read_bytes()).hexdigest() in page.text
    assert "on 120 test rows" in page.text
    names = {trace.get("name") for figure in page.figures for trace in figure["data"]}
    assert {"Training", "Validation", "Before", "After", "high, before"} <= names


def test_a_number_target_gets_predicted_against_actual():
    page = Page(report(RULES, table(), table()["x"] / 100).html())
    assert "Predicted against actual" in page.text and "ROC" not in page.text
    cloud = next(trace for figure in page.figures for trace in figure["data"] if trace["type"] == "heatmap")
    assert np.nansum(np.array(cloud["z"], float)) == 600


@pytest.mark.parametrize("size", [2, 600])
def test_no_cell_of_a_row_is_in_the_page(size):
    data = {
        "x": ["71.2345", "a secret", "987.654", *[50] * (size - 2)],
        "noise": [0.43219] * 3 + [0] * (size - 2),
    }
    data["name"] = [f"person {row}" for row in range(size + 1)]
    html = report(RULES, data, by="name").html().split("<script>")[0]
    assert not re.search(r"71\.23|secret|987\.6|0\.4321|0\.4322|person \d", html)
    assert "x unreadable" in html and "x outside its range" in html


def test_groups_count_bands_after_policies_and_hide_tiny_ones():
    rows = [("A", 80)] * 30 + [(" a", 10)] * 10 + [("B", 80)] * 15 + [("B", 95)] * 15 + [("B", None)] * 2
    rows += [("C", 80)] * 12 + [("D", 80)] * 3
    data = {"g": [g for g, _ in rows], "x": [x for _, x in rows], "noise": [0] * len(rows)}
    found = [
        (*g[:3], g.rate and g.rate.value, g.ratio, g.is_small) for g in report(RULES, data, by="g").groups
    ]
    assert found == [
        ("A", 40, 0, 0.75, 1, False),
        ("B", 30, 2, 0.5, pytest.approx(2 / 3), False),
        ("C", 12, 0, 1, pytest.approx(4 / 3), True),
        ("(1 other group)", 3, 0, None, None, True),
    ]
    assert report(RULES, data, by="g", cutoff="maybe").groups[1].rate.value == 1


def test_a_number_as_the_cut_off_still_obeys_the_policies():
    data = table() | {"all": ["all"] * 600}
    value = 0.95 * data["x"] / 100 + 0.05 * data["noise"]
    for cutoff in (0.1, 0.5, "0.7"):  # also where the number lies in the band that the policy allows
        passed = (value >= float(cutoff)) & (data["x"] <= 90)
        rate = report(RULES, data, by="all", cutoff=cutoff).groups[0].rate
        assert rate.value == pytest.approx(passed.mean())


def test_a_cut_off_means_the_same_as_in_evaluate():
    found = report(RULES, table(), "good", cutoff="Maybe").evaluation.confusion
    assert found == fuzzyshell.evaluate(RULES, table(), "good", cutoff=0.3).confusion


@pytest.mark.parametrize("options", ["--target good --group sex", "--group x"])
def test_a_group_that_gives_no_intervals_points_to_by(folder, capsys, options):
    assert run("report", "r.frules", "d.csv", *options.split(), "-o", "r.html") == 2
    assert "--by" in capsys.readouterr().err and not Path("r.html").exists()


def test_a_group_widens_the_intervals(folder, capsys):
    rows = pl.DataFrame(table(100) | {"customer": range(100)})
    pl.concat([rows] * 4).write_csv("d.csv")
    widths = []
    for options in ([], ["--group", "customer"]):
        assert (
            run(
                "report",
                "r.frules",
                "d.csv",
                "--target",
                "good",
                *options,
                "-o",
                "r.html",
                "--format",
                "json",
            )
            == 0
        )
        printed = json.loads(capsys.readouterr().out)
        auc = printed["evaluation"]["metrics"]["auc"]
        widths.append(auc["high"] - auc["low"])
    assert widths[1] == pytest.approx(2 * widths[0], rel=0.15) and not printed["groups"]


def test_paths_progress_and_repr(folder):
    shares = []
    found = report("r.frules", "d.csv", progress=shares.append)
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    assert re.fullmatch(r"<Report r.frules, \d+ findings?, 600 rows>", repr(found))


def test_where_higher_is_worse_the_low_values_are_approved():
    text = "input x\noutput y from 0 to 100\nhigher is worse\n{}\nalways y = x"
    data = {"x": np.arange(100.0), "age": np.arange(100.0)}
    for bands, cutoff in (('band "Pass" below 30\nband "Fail" otherwise', None), ("", "30")):
        found = report(fuzzyshell.loads(text.format(bands)), data, by="age", cutoff=cutoff).groups
        assert [group.rate.value for group in found] == [1, 0.5, 0, 0, 0]


def test_importance_is_the_mean_move_under_a_shuffle():
    found = report(RULES, table(), "good").importances
    # Two uniform draws lie a third of their range apart on average.
    assert [each.movement for each in found] == pytest.approx([0.95 / 3, 0.05 / 3], rel=0.06)
    assert found[0].loss > 0.25 and abs(found[1].loss) < 0.01


def test_psi_agrees_with_the_formula():
    old, new = np.repeat([0.0, 1, np.nan], [5, 95, 100]), np.repeat([0.0, 1, np.nan], [50, 50, 100])
    expected = (0.25 - 0.025) * math.log(10) + (0.25 - 0.475) * math.log(50 / 95)
    assert [shift("", new, old, kind).psi for kind in (True, False)] == pytest.approx([expected] * 2)
    even = np.arange(1000.0)
    assert shift("", even, even).psi == 0
    assert shift("", np.append(even, even[:100]), even).psi == pytest.approx(
        (2 / 11 - 0.1) * math.log(20 / 11) + 9 * (1 / 11 - 0.1) * math.log(10 / 11)
    )


def test_sentences_keep_their_brackets():
    model = fuzzyshell.loads(
        'input a "Age"\n old rises from 1 to 2\ninput k one of p, q_r\noutput y\n'
        "if not (a is very old and k is one of p, q_r) and (1 < a <= 2000 or k is p) "
        "then y -= 2 * a weight 0.5"
    ).model
    assert Sentences(model).sentence(model.rules[0]).striptags() == (
        "If it is not so that (Age is very old and k is one of p, q r) and "
        "((1 is below Age and Age is at most 2,000) or k is p), then take 2 * a from y. Weight 0.5."
    )


def test_the_purpose_is_the_comment_at_the_head():
    assert purpose('# a\n# b\n#\n# c\nrulebase "x"\n# d\n\n# ---- Inputs\ninput x\n# e') == ["a b", "c", "d"]


@pytest.mark.parametrize(
    "text",
    [
        "output y\nalways y = 1",
        "input x from 0 to 1\noutput y\nif x > 2 then y = 1",
        "input x\noutput y\nalways y = x",
    ],
)
def test_the_least_rule_bases_get_a_page(text):
    assert "1 rule" in Page(report(fuzzyshell.loads(text)).html()).text


def test_a_large_rule_base_says_what_was_left_out():
    text = "output y\n" + "".join(
        f"input x{i}\n t rises from 0 to 1\nif x{i} is t then y += {i + 1}\n" for i in range(60)
    )
    page = Page(report(fuzzyshell.loads(text)).html())
    assert len(page.figures) == 36 + 24 + 4 and "the curves of 36 inputs" in page.text
    drawn = {figure["layout"]["xaxis"]["title"]["text"] for figure in page.figures}
    assert "x59" in drawn and "x0" not in drawn and "If x0 is t" in page.text


def test_users_text_stays_text():
    page = Page(labelled_report().html())
    assert NASTY in page.text and [tag for tag, _ in page.tags if tag in ("img", "script")] == ["script"] * 3
    for_plotly = json.dumps(page.figures)
    assert "&lt;b&gt;B" in for_plotly and not re.search(r"<b>B|\$a|\$%\{x", for_plotly)


def test_notebooks_show_users_text_as_text():
    rules = fuzzyshell.loads(LABELLED)
    for shown in (rules, rules.decide({NASTY: 99}), rules.decide({NASTY: NASTY})):
        page = Page(shown._repr_html_())
        assert NASTY in page.text and not {tag for tag, _ in page.tags} & {"b", "img", "script"}
    text = Page(RULES.decide({"x": 100, "noise": 0})._repr_html_()).text
    assert "Score0.950MaybePolicy: Too good" in text and "earns" in text


def show(page, dossier, folder):
    dossier.save(folder / "r.html")
    page.goto((folder / "r.html").as_uri())
    page.wait_for_selector("body.drawn", timeout=120_000)


@pytest.mark.slow
def test_chromium_draws_and_prints_every_figure(page, tmp_path):
    rules, data = fuzzyshell.load(shipped("rulebases") / "mortgage.frules"), shipped("rulebases") / "samples"
    show(page, report(rules, data / "boston_1990.csv", "denied=0"), tmp_path)
    assert page.locator(".plot").count() == page.locator(".plot:has(.trace, .hm)").count() > 25
    assert page.evaluate("(main => main.scrollWidth <= main.clientWidth)(document.querySelector('main'))")
    assert 6 < len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) < 20


@pytest.mark.slow
def test_chromium_shows_labels_as_they_were_typed(page, tmp_path):
    show(page, labelled_report(), tmp_path)
    assert page.inner_text("h1") == NASTY and not page.locator("img, .plot a").count()
    for label in (".legendtext", ".xtitle", ".ytick text", ".annotation-text"):
        assert any(text.startswith(NASTY[:11]) for text in page.locator(label).all_text_contents())
    assert any(text.startswith(NASTY[:40]) for text in page.locator(".legendtext").all_text_contents())
    page.locator("#responses .hm").first.scroll_into_view_if_needed()
    box = page.locator("#responses .plot:has(.hm) .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    assert NASTY[:30] in page.locator(".hovertext").first.text_content()


def test_the_closing_comment_names_the_group_and_the_weight():
    rules = fuzzyshell.loads(TEXT.replace("high rises from 0 to 100", "high rises from 5 to 40"))
    data = table(300) | {"customer": np.arange(300) // 2, "w": [1, 2] * 150}
    text = fuzzyshell.learn(rules, data, "good", group="customer", weight="w").rulebase.text
    assert "for good, grouped by customer, weighted by w. Test AUC" in text.splitlines()[-1]
