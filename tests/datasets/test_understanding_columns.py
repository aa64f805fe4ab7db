"""Units, special codes, orders and trends of columns."""

from datetime import date, timedelta
from pathlib import Path
from random import Random

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.datasets.codes import special_codes
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.leakage import leaks
from fuzzyshell.datasets.naming import accepted_range
from fuzzyshell.datasets.ordering import in_order, is_scale
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.datasets.trends import trend_of

CASES = Path(__file__).parent / "cases"
ROWS = 1000
RANDOM = np.random.default_rng(0)
MONTHS, COUNTS = RANDOM.integers(0, 80, ROWS), RANDOM.poisson(1, ROWS)
SCORES, AMOUNTS = RANDOM.integers(500, 850, ROWS), RANDOM.lognormal(8, 1, ROWS).round()


def scored(case, **options):
    rules = fuzzyshell.induce(CASES / f"{case}.csv", "bad", **options).rulebase
    return rules.infer_many(CASES / f"{case}_new.csv")["bad_chance"].value


def prepared(columns, chances=0.3, **options):
    bad = np.random.default_rng(1).random(ROWS) < chances
    return prepare(Data(columns | {"bad": bad}), "bad", holdout=0, **options)


def test_percentages_are_numbers():
    assert scored("percent_levels")[:2] == pytest.approx([0.065, 0.065], abs=0.015)
    assert fuzzyshell.induce(CASES / "percent_input.csv", "bad").test.figures["auc"] > 0.88
    assert fuzzyshell.induce(CASES / "percent_target.csv", "rate").test.figures["rmse"] < 0.2


def test_a_rare_code_scores_as_a_usual_value():
    assert scored("code_9999")[0] == pytest.approx(0.27, abs=0.04)


def test_a_common_code_has_its_own_effect():
    assert scored("code_minus7", falls="months_since_late")[:2] == pytest.approx([0.1, 0.8], abs=0.07)


def test_amounts_with_a_unit_are_numbers():
    task = prepared({"term": RANDOM.choice([" 36 months", "60 Months", "1 month"], ROWS)}).task
    assert task.inputs[0].unit.lower() == "months" and set(task.cases.columns[0]) == {1, 36, 60}
    mixed = prepared({"term": RANDOM.choice(["6 months", "2 years", "1 year"], ROWS)}).task
    assert mixed.inputs[0].categories == ("6 months", "1 year", "2 years")


@pytest.mark.parametrize(
    ("ordinary", "codes", "repeats"),
    [
        (MONTHS, [-9, -8, -7], 30),
        (MONTHS, [-1], 300),
        (MONTHS, [999], 1),
        (MONTHS, [-1, 997, 999], 20),
        (MONTHS / 10, [99.9], 5),
        (COUNTS, [96, 98], 5),
        (COUNTS, [-9], 10),
        (SCORES, [0, 9999], 30),
        (AMOUNTS, [9999], 100),
        (AMOUNTS, [999999.4], 2),
        (-AMOUNTS / 10, [365243], 150),
        (SCORES - 700, [-999], 9),
    ],
)
def test_codes_are_recognised(ordinary, codes, repeats):
    assert special_codes(np.append(ordinary, np.repeat(codes, repeats))) == codes


@pytest.mark.parametrize(
    "values",
    [
        np.arange(ROWS) % 100,
        np.arange(ROWS) % 7 - 3,
        np.arange(ROWS) % 8 * 10 - 20,
        np.arange(ROWS) % 3 - 1,
        RANDOM.poisson(3, ROWS) - 2,
        np.append(AMOUNTS, -7),
        np.append(AMOUNTS, [0] * 500),
        np.append(AMOUNTS, 1e7),
        np.minimum(AMOUNTS, 9999).clip(0, 9998),
        RANDOM.choice([12, 24, 36, 360], ROWS),
    ],
)
def test_ordinary_values_are_no_codes(values):
    assert special_codes(values.astype(float)) == []


def test_a_zero_is_a_code_only_if_it_is_unlike_its_neighbours():
    months = np.where(np.arange(ROWS) % 3, MONTHS + 1, 0)
    falling = np.interp(months, [0, 40], [0.8, 0.2])
    assert prepared({"m": months}, falling).task.inputs[0].missing_codes == ()
    assert prepared({"m": months}, np.where(months, falling, 0.1)).task.inputs[0].missing_codes == (0,)


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ((), [(-7,), ()]),
        ("none", [(), ()]),
        (["a=none", "b=5,6"], [(), (5, 6)]),
        ({"b": [5]}, [(-7,), (5,)]),
        ([-7, 79], [(-7, 79), (79,)]),
    ],
)
def test_codes_can_be_declared_or_denied(codes, expected):
    columns = {"a": np.where(np.arange(ROWS) % 4, MONTHS, -7), "b": MONTHS}
    assert [each.missing_codes for each in prepared(columns, codes=codes).task.inputs] == expected


def test_numbers_that_code_categories_are_noticed():
    kinds = RANDOM.integers(1, 8, ROWS)
    zigzag, rising = np.where(kinds % 2, 0.15, 0.5), kinds / 10
    assert "k is read as categories, because the target jumps" in prepared({"k": kinds}, zigzag).notes[0]
    assert prepared({"region_code": kinds}, rising).task.inputs[0].categories
    for found in (prepared({"k": kinds}, rising), prepared({"k": kinds}, zigzag, codes="k=none")):
        assert not found.task.inputs[0].categories
    assert fuzzyshell.induce({"region": kinds}, RANDOM.random(ROWS) < rising, rises="region").rulebase.rules


def test_an_open_end_among_many_numbers_is_no_typing_error():
    (age,) = prepared({"age": [str(age) if age < 75 else "75+" for age in MONTHS]}).task.inputs
    assert age.categories == (*map(str, range(75)), "75+")


@pytest.mark.parametrize(
    "scale",
    [
        "< 1 year|1 year|2 years|9 years|10+ years",
        "695-699|700-704|735-739|1000-1004",
        "<20%|20%-<30%|30%-<36%|36|37|50%-60%|>60%",
        "A1|A2|A5|B1|G5",
        "AAA|AA+|A-|BBB|B|CCC",
        "A+|A|A-|B+|E",
        "under_1y|1_to_4y|4_to_7y|7y_or_more",
        "$0-$9,999|$10,000-$24,999|$25k-$50k|more than $50k",
        "(-inf, -5]|(-5, 0]|(0, 10]|(10, inf)",
        "... < 100 DM|100 <= ... < 500 DM|... >= 1000 DM",
        "0|1|2|3+",
        "emp_lt_1|emp_1|emp_2|emp_ge_10",
        "Tier 1|Tier 2|Tier 10",
        "low|Medium|HIGH|very_high",
    ],
)
def test_ordered_categories(scale):
    names = scale.split("|")
    assert list(in_order(Random(0).sample(names, len(names)))) == names and is_scale(names)


@pytest.mark.parametrize(
    "names",
    [
        "A11|A12|A14",
        "branch 1|branch 2|branch 7",
        "10|20|30",
        "car|house|other",
        "30 days late|2 loans|5 cars",
    ],
)
def test_unordered_categories(names):
    assert not is_scale(in_order(names.split("|")))


@pytest.mark.parametrize("seed", range(10))
def test_a_turn_needs_strong_evidence(seed):
    random = np.random.default_rng(seed)
    x = random.random(ROWS)

    def trend(chances):
        return trend_of(x, (random.random(ROWS) < chances).astype(float), np.ones(ROWS))

    assert trend(0.1).turn is None and trend(np.interp(x, [0.5, 1], [0.4, 0.05]))[:2] == (False, None)
    valley = trend(0.05 + 1.5 * np.abs(x - 0.4))
    assert valley.turn == pytest.approx(0.4, abs=0.17) and valley.rises_after_turn


def test_a_column_with_an_auc_near_1_is_pointed_out():
    cases = prepared({"x": MONTHS}, 0.1).task.cases
    noise = np.random.default_rng(2).normal(size=ROWS)
    assert leaks(3.3 * cases.target + noise, cases) and not leaks(2 * cases.target + noise, cases)
    assert "its AUC is 0.99" in prepared({"x": 3.5 * cases.target + noise}, 0.1).notes[0]


def test_the_accepted_range_has_room_but_keeps_the_sign():
    for low, high in np.sort(RANDOM.normal(size=(200, 2)) * 10.0 ** RANDOM.integers(-9, 9, (200, 1))):
        bottom, top = accepted_range(np.array([low, high]))
        assert bottom <= low < high <= top and top - bottom < 3.5 * (high - low)
        assert (bottom >= 0) == (low >= 0) and (high < 0 or top > high + (high - low) / 2)


def test_a_long_tail_gets_more_room_than_a_score_and_amounts_in_thousands_get_none():
    bottom, top = accepted_range(SCORES)
    assert 300 <= bottom < 450 and 900 <= top < 999
    bottom, top = accepted_range(AMOUNTS + 1000)
    assert AMOUNTS.mean() / 1000 < bottom < 500 and top > 1.7 * AMOUNTS.max()
    assert accepted_range(MONTHS + 1)[0] == 0


@pytest.mark.parametrize(
    "spelling",
    ["%Y%m%d", "%Y%m", "%Y/%m/%d", "%Y-%m", "%m/%Y", "%d/%m/%y", "%b %d, %Y", "%d%b%Y", "%y-%b", "%YM%m"],
)
def test_dates_are_left_out_however_they_are_written(spelling):
    days = [date(2015, 1, 1) + timedelta(20 * int(each)) for each in MONTHS]
    found = prepared({"x": SCORES, "opened": [day.strftime(spelling) for day in days]})
    assert found.notes == ["Left out as dates: opened."]


def test_a_number_is_a_date_only_if_its_header_and_its_values_say_so():
    years = 2000 + MONTHS % 12
    dates = {"issue_year": years, "app_date": 44_000 + MONTHS}
    others = {"year_built": years, "paid_to_date": 44_000 + MONTHS, "loan_period": MONTHS}
    assert [each.name for each in prepared(dates | others).task.inputs] == list(others)


def test_current_comes_before_any_days_late():
    late = ("Current", "1-29 days", "30-59 days", "60+ days")
    assert in_order(sorted(late)) == late and is_scale(late)


def test_a_column_that_marks_only_some_of_the_bad_loans_is_pointed_out():
    bad = np.arange(ROWS) % 5 == 0
    is_marked = bad & (MONTHS < 30)
    columns = {"recovered": AMOUNTS * is_marked, "stage": np.where(is_marked, "legal", COUNTS.astype(str))}
    columns |= {"fee": np.where(is_marked, AMOUNTS, np.nan), "late": COUNTS + bad * (MONTHS < 30)}
    notes = prepare(Data(columns), bad, holdout=0).notes
    assert [note.split()[0] for note in notes if "away in part" in note] == ["recovered", "stage", "fee"]


def test_a_recoded_flag_or_another_currency_is_refused():
    columns = {"owner": MONTHS % 2 + 1, "pay": [f"${amount:,.0f}" for amount in AMOUNTS]}
    rules = fuzzyshell.induce(
        columns, RANDOM.random(ROWS) < 0.4 * (MONTHS % 2) + 0.5 * (AMOUNTS < 3000)
    ).rulebase
    records = [{"owner": owner, "pay": pay} for owner, pay in ((2, "$900"), (0, "$900"), (2, "€900"))]
    assert list(rules.infer_many(records).errors) == [1, 2]


@pytest.mark.parametrize("codes", [[9001, 9002, 9003], [0, 9001, 9002], list(range(999_992, 1_000_000)), [0]])
def test_a_series_of_codes_and_a_rare_score_of_0_are_no_amounts(codes):
    assert special_codes(np.append(SCORES, np.repeat(codes, 4)).astype(float)) == codes


def test_a_few_large_round_amounts_are_no_series_of_codes():
    assert not special_codes(np.append(AMOUNTS, np.repeat([500_000, 600_000], 4)))


def test_a_rate_written_as_a_fraction_is_beyond_the_accepted_range():
    assert 0.3 < accepted_range(5.25 + MONTHS / 4)[0] < 1
    assert accepted_range(AMOUNTS / 1000)[0] == 0


@pytest.mark.parametrize("scale", ["Aaa Aa2 A1 Baa3 Ba1 B2 Caa1", "Aaa Aa A Baa Ba B Caa Ca"])
def test_moodys_ratings_start_with_aaa(scale):
    assert in_order(sorted(scale.split())) == tuple(scale.split()) and is_scale(scale.split())


def test_mixed_units_are_named_as_the_cause():
    amounts = [f"${each / 1000:.1f}k" if at % 2 else f"${each:,.0f}" for at, each in enumerate(AMOUNTS)]
    assert "several units" in prepared({"x": SCORES, "income": amounts}).notes[0]
    rates = [f"{each + 1}%" if at % 3 else f"{(each + 1) / 100}" for at, each in enumerate(MONTHS)]
    with pytest.raises(fuzzyshell.FuzzyshellError, match=r"In row 1, .* could mean [\d.]+% or \d+%"):
        prepared({"rate": rates})


def test_black_is_a_group_unless_it_is_plainly_paint():
    paint = {"car": ["black", "red", "white"], "colour": ["black", "white"]}
    groups = {"A7": ["black", "white"], "color": ["Black", "White", "Asian"]}
    found = prepared({name: np.resize(cells, ROWS) for name, cells in (paint | groups).items()})
    assert [each.name for each in found.task.inputs] == list(paint)
