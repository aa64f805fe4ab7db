"""The report by period and by group, against direct calculations, and what it says of its data."""

import re
from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fuzzyshell
from fuzzyshell import FuzzyshellError
from fuzzyshell.datasets.data import Data
from fuzzyshell.evaluation.periods import read_periods
from fuzzyshell.reporting import card
from fuzzyshell.reporting.figures import Responses, style
from tests.reporting.test_report import Page

TEXT = """
input x from 0 to 100
input job from 0 to 50
    optional, counts as 0
output risk probability
    higher is worse
    points 600 at odds 50, doubling every 20
    starts at 1
    band "Decline" below 520 points
    band "Accept" otherwise
always risk -= x / 20
if job > 10 then risk -= 0.5 weight 0.8
if job <= 2 then risk += 0.25
policy if x > 95 then risk is "Decline"
"""
RULES = fuzzyshell.loads(TEXT)


def report(*arguments, rules=RULES, **options):
    return fuzzyshell.report(rules, *arguments, seconds=0.05, **options)


def book(size=2400):
    """Half a year, in whose last month the applicants get worse and the job is often missing."""
    random = np.random.default_rng(0)
    days = [date(2024, 1, 1) + timedelta(int(day)) for day in random.integers(0, 182, size)]
    month = np.array([day.month for day in days])
    x = random.uniform(0, np.where(month == 6, 60, 101))
    job = np.where(random.random(size) < np.where(month == 6, 0.5, 0.05), np.nan, random.uniform(0, 30, size))
    bad = np.where(random.random(size) < 0.1, np.nan, random.random(size) < 1 / (1 + np.exp(x / 20 - 1)))
    columns = {"day": [f"{day:%d/%m/%Y}" for day in days], "month": month, "w": random.choice([1, 4], size)}
    return columns | {"x": x, "job": job, "bad": bad}


def psi(values, reference):
    edges = np.nanquantile(reference, np.arange(1, 10) / 10, method="lower")
    counts = np.array(
        [
            [
                *(
                    np.sum((each > low) & (each <= high))
                    for low, high in zip([-1, *edges], [*edges, 1e9], strict=True)
                ),
                np.isnan(each).sum(),
            ]
            for each in (values, reference)
        ]
    ).clip(0.5)
    new, old = counts / counts.sum(axis=1, keepdims=True)
    return np.sum((new - old) * np.log(new / old))


def test_periods_and_groups_agree_with_direct_calculations():
    data = book()
    found = report(data, "bad", period="day", by="month", weight="w")
    outcomes, bad, weight = RULES.infer_many(data)["risk"], data["bad"], data["w"]
    risk, passed, baseline = outcomes.value, outcomes.band == "Accept", data["month"] <= 2
    assert [each.name for each in found.periods] == [f"2024-0{month}" for month in range(1, 7)]
    assert [each.is_baseline for each in found.periods] == [True] * 2 + [False] * 4
    for month, period in enumerate(found.periods, 1):
        rows = data["month"] == month
        scored = rows & ~np.isnan(risk)
        known = scored & ~np.isnan(bad)

        def mean(values, rows):
            return pytest.approx(np.average(values[rows], weights=weight[rows]))

        assert (period.rows, period.refused) == (rows.sum(), (rows & (data["x"] > 100)).sum())
        assert period.approval_rate.value == mean(passed, scored)
        assert period.missing == {"x": 0, "job": np.isnan(data["job"][rows]).mean()}
        own = period.performance
        assert own.metric.value == pytest.approx(
            roc_auc_score(bad[known], risk[known], sample_weight=weight[known])
        )
        assert (own.rows, own.predicted, own.actual.value) == (
            known.sum(),
            mean(risk, known),
            mean(bad, known),
        )
        assert own.bad_rate.value == mean(bad, known & passed)
        assert own.good_approved.value == mean(passed, known & (bad == 0))
        if month > 2:
            shifts = {each.name: each.psi for each in period.shifts}
            for name, values in (("risk", risk), ("job", data["job"])):
                assert shifts[name] == pytest.approx(psi(values[rows], values[baseline]))
        group = next(each for each in found.groups if each.name == str(month))
        assert (group.rate, group.performance) == (period.approval_rate, own)
    text = Page(found.html()).text
    assert "the first 2 together, 2024-01 to 2024-02" in text and "highest PSI of a period" in text
    assert found.to_dict()["periods"][-1]["stability"][0]["psi"] > 0.25


def test_calibration_is_shown_for_the_bad_outcome_whichever_way_the_output_runs():
    data, texts = book(300) | {"all": ["all"] * 300}, []
    for direction, sign, target in (("worse", "-", "bad=1"), ("better", "+", "bad=0")):
        text = f"input x\noutput y probability\nhigher is {direction}\nalways y {sign}= x / 20 - 1"
        page = Page(report(data, target, by="all", cutoff=0.5, rules=fuzzyshell.loads(text)).html())
        texts.append(page.text.partition("Performance by group")[2].partition("Inputs")[0])
    assert texts[0] == texts[1] and f"{np.nanmean(data['bad']):.1%}" in texts[0]


def test_with_a_reference_each_period_is_compared_with_it():
    data = book(600)
    found = report(data | {"all": ["2024"] * 600}, period="all", reference=book(300))
    assert [each.shifts for each in found.periods] == [found.shifts] and "Periods" in found.html()


def test_the_rates_by_period_follow_the_wanted_cut_off():
    found = report(book(600) | {"all": [2024] * 600}, period="all", approval_rate="40%")
    assert found.periods[0].approval_rate.value == pytest.approx(found.strategy.wanted.approval_rate)
    assert f"Approved means at least {found.strategy.wanted.points:g} points" in Page(found.html()).text


def test_a_period_of_a_few_rows_shows_only_their_number():
    data = book(40) | {"day": ["2024-01"] * 37 + ["2024-02"] * 2 + [None]}
    assert [each[:2] + each[3:4] + each[5:] for each in report(data, "bad", period="day").periods[1:]] == [
        ("2024-02", 2, None, [], {}, None),
        ("(blank)", 1, None, [], {}, None),
    ]


@pytest.mark.parametrize(
    ("cells", "every", "expected"),
    [
        (["31/01/2024", "01/03/2024", "2/2/2024"], None, ["2024-01", "2024-03", "2024-02"]),
        ([date(2024, 1, 7), date(2024, 1, 8)], "week", ["2024-01-01", "2024-01-08"]),
        (["2024-03-31 23:59", "1 April 2024", None], "quarter", ["2024 Q1", "2024 Q2", "(blank)"]),
        ([20240105, 20240104], None, ["2024-01-05", "2024-01-04"]),
        (
            ["Feb-24", "December 2023", "2024-1", "03/2024"],
            None,
            ["2024-02", "2023-12", "2024-01", "2024-03"],
        ),
        ([202401, 202312.0, float("nan")], None, ["2024-01", "2023-12", "(blank)"]),
        (["Q1 2024", "2023Q4", "2023-q3"], None, ["2024 Q1", "2023 Q4", "2023 Q3"]),
        (["2024-01", "2023-12"], "year", ["2024", "2023"]),
        ([2020, 1999], None, ["2020", "1999"]),
        (["Wave 10", "Wave 9", "wave 9"], None, ["Wave 10", "Wave 9", "Wave 9"]),
        (["H1 2024", "H2 2023"], None, ["H1 2024", "H2 2023"]),
        ([10, 9], None, ["10", "9"]),
    ],
)
def test_periods_are_read_as_people_write_them(cells, every, expected):
    names, member = read_periods(Data({"p": cells}), "p", every)
    assert [names[at] for at in member] == expected and member[0] != member[1]
    assert (member[0] < member[1]) == (expected[0] < expected[1] and expected[0][0] == "2")


def test_many_months_become_quarters_and_an_empty_one_is_kept():
    cells = [f"{year}-{month}" for year in (2021, 2022, 2023) for month in range(1, 13)]
    names, member = read_periods(Data({"p": cells[:3] + cells[6:]}), "p")
    assert names[:3] == ["2021 Q1", "2021 Q2", "2021 Q3"] and np.bincount(member)[:3].tolist() == [3, 0, 3]


@pytest.mark.parametrize(
    ("cells", "every", "message"),
    [
        (["01/02/2024", "01/03/2024"], None, "row 1.*could be 1 February or 2 January"),
        (["2024-01-31", "2024-01-30", "soon"], None, "row 3.*soon"),
        (["2024-01", "2024-13"], None, "row 2.*2024-13"),
        (["North", "South"], None, "not periods"),
        ([1.5, 2.25], None, "not periods"),
        ([None, ""], None, "No row"),
        (["2024 Q1"], "month", "holds quarters"),
        (["Wave 1"], "month", "no dates"),
        (["2024 Q1"], "decade", "Choose day"),
        (list(range(45_000, 45_200)), "day", "limit is 120"),
    ],
)
def test_a_column_that_is_not_periods_is_explained(cells, every, message):
    with pytest.raises(FuzzyshellError, match=message):
        read_periods(Data({"p": cells}), "p", every)


@pytest.mark.parametrize("count", [36, 70])
def test_the_worst_of_many_groups_is_named_and_makes_the_headline(count):
    rows = [(f"b{branch}", 80 if row < 40 else 10) for branch in range(count) for row in range(50)]
    rows += [("worst", 80 if row < 4 else 10) for row in range(35)]
    data = {"g": [g for g, _ in rows], "x": [x for _, x in rows], "job": [5] * len(rows)}
    found = report(data, by="g")
    assert {each.name: each.ratio for each in found.groups}["worst"] == pytest.approx(4 / 35 / 0.8)
    assert "0.143lowest group ratio" in Page(found.html()).text
    assert sum(each.rows for each in found.groups) == len(rows) and len(found.groups) <= 41


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "1", "No", "Yes"], {"no": 20, "yes": 20}),
        (["1.0", "Y", "false", "unknown"], {"yes": 20, "no": 10, "unknown": 10}),
        (["0", "1", "1.0", "2"], {"1": 20, "0": 10, "2": 10}),
        (["F", "N", "M", "M"], {"M": 20, "F": 10, "N": 10}),
        (["Y", "N", "y", ""], {"Y": 20, "N": 10, "(blank)": 10}),
    ],
)
def test_the_spellings_of_one_value_are_one_group(cells, expected):
    found = report({"g": cells * 10, "x": [50] * 40, "job": [5] * 40}, by="g")
    assert {each.name: each.rows for each in found.groups} == expected


def test_refused_rows_and_missing_inputs_are_findings():
    data = {"x": [50] * 6 + [500] * 4, "job": [None] * 10}
    found = report(data, reference={"x": [50] * 2 + [None] * 8, "job": [1] * 10})
    text = Page(found.html()).text
    assert "No problems" not in text and "In the data, 4 of 10 rows would be refused." in text
    assert "In the reference, 8 of 10 rows have no result" in text and "8 with x missing" in text
    assert "job is missing in every row" in text and "job100.0% 0.0% Counts as 0" in text
    assert found.to_dict()["missing"] == {"x": 0, "job": 1}


def test_a_row_that_fails_only_in_another_output_is_a_finding():
    rules = fuzzyshell.loads("input x\noutput a\noutput b\nif x > 0 then a = 1\nalways b = x")
    found = report({"x": [1, -1]}, rules=rules)
    assert not found.portfolio.refusals and "1 of 2 rows would be refused" in Page(found.html()).text


def test_the_lines_of_the_card_add_up_to_the_points():
    output = RULES.model.outputs[0]
    (slope,), (long, short) = card.characteristics(RULES.model, output).values()
    assert slope.text == "+28.85 × (x / 20)"
    for job, line in ((20, long), (1, short)):
        points = RULES.decide({"x": 0, "job": job})["risk"].points
        assert float(card.start(output)) + float(line.text) == pytest.approx(points, abs=0.1)
    text = Page(report().html()).text
    assert "Everyone starts with458.3" in text and "Acceptfrom 520 points" in text


def test_the_card_has_all_that_is_needed_to_add_it_up():
    rules = fuzzyshell.loads(
        "input a\noptional, counts as 7\nlow falls from 1 to 9\ninput b\nhigh rises from 2 to 4\n"
        "output y probability\nhigher is worse\npoints 600 at odds 50, doubling every 20\n"
        "if a is low and b is high then y += 1"
    )
    text = Page(fuzzyshell.report(rules).html()).text.partition("Everyone starts with")[2]
    assert "a: “low” falls from 1 to 9" in text and "b: “high” rises from 2 to 4" in text
    assert "aCounts as 7" in text


@pytest.mark.parametrize("solid", [False, True])
def test_a_surface_is_grey_where_a_policy_declines(solid):
    rules = fuzzyshell.loads(TEXT.replace("x > 95", "job > 5"))
    traces = Responses(rules).surface("x", "job", {"x": 50, "job": 1}, solid)["data"]
    grey = traces[1]
    assert {colour for _, colour in grey["colorscale"]} == {style.CAPPED}
    x, job = np.meshgrid(grey["x"], grey["y"])
    points = rules.infer_many({"x": x.ravel(), "job": job.ravel()})["risk"].points.reshape(x.shape)
    overruled = (job > 5) & (points >= 520)
    assert overruled.any() and np.array_equal(~np.isnan(np.array(grey["z"], float)), overruled)


def test_a_page_is_not_saved_under_the_name_of_a_pdf(tmp_path):
    with pytest.raises(FuzzyshellError, match=r"x\.html.*print it"):
        report().save(tmp_path / "x.PDF")
    assert not list(tmp_path.iterdir())


def test_one_row_and_large_numbers_read_well():
    rules = fuzzyshell.loads("input x from 0 to 9e6\noutput y from -9e6 to 0\nalways y = -x")
    page = Page(report({"x": [4.6e6]}, rules=rules).html())
    assert not re.search(r"\b1 rows|-0(?![.,\d])|\de\+", page.text.partition("The rule file")[0])
    assert "~g" not in str(page.figures) and not re.search(r"-0\.0[],]", str(page.figures))
