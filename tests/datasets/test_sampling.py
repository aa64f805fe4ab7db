"""Good and bad, `where` and a test of the user's own agree with tables that were cut by hand."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell import DataError, Feed, FuzzyshellError, evaluate, loads
from fuzzyshell.datasets.sampling import read_sample
from fuzzyshell.datasets.targets import read_target

RULES = loads("""
input debt from 0 to 100
    high rises from 10 to 90
output risk probability
    higher is worse
    starts at -1
if debt is high then risk += 1
""")
BAD = "status=Charged Off,Default; neither=Current"
LATE, IS_LATE = "issued >= '2021-01-01'", pl.col("issued") >= date(2021, 1, 1)


@pytest.fixture(scope="module")
def loans():
    random, size = np.random.default_rng(0), 400
    debt = random.uniform(0, 100, size).round(4)
    is_bad = random.random(size) < debt / 110
    bad, other = (
        random.choice(["Charged Off", "Default"], size),
        random.choice(["Paid", "Paid", "Current"], size),
    )
    return pl.DataFrame(
        {
            "debt": debt,
            "status": np.where(is_bad, bad, other),
            "purpose": random.choice(["car", "boat", "house"], size),
            "issued": [date(2019, 1, 1) + timedelta(int(day)) for day in random.integers(0, 1000, size)],
        }
    )


def by_hand(table):
    known = table.filter(pl.col("status") != "Current")
    return evaluate(RULES, known, known["status"] != "Paid")


def test_several_values_are_bad_and_others_neither(loans):
    found, counts = evaluate(RULES, loans, BAD), dict(loans["status"].value_counts().rows())
    assert found.figures == by_hand(loans).figures
    assert "Bad means that status is Charged Off or Default." in found.strategy.summary
    assert list(found.unused.values()) == [counts["Current"]]
    assert all(f"{value} ({count})" in " ".join(found.notes) for value, count in counts.items())


def test_a_misspelt_bad_value_is_not_counted_as_good(loans):
    with pytest.raises(DataError, match="Did you mean 'Default'"):
        evaluate(RULES, loans, "status=Charged Off,Defualt")


def test_plus_and_minus_are_outcomes(loans):
    signs = loans.with_columns(
        sign=pl.when(pl.col("status") == "Default").then(pl.lit("+")).otherwise(pl.lit("-"))
    )
    assert evaluate(RULES, signs, "sign=+").figures == evaluate(RULES, signs, "status=Default").figures


def test_unlike_columns_are_not_averaged(loans):
    with pytest.raises(DataError, match="Fit one target at a time"):
        fuzzyshell.induce(loans.with_columns(a=pl.col("debt") / 10, b=pl.col("debt") + 500), "a,b")


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("debt >= 20 and purpose is not car", (pl.col("debt") >= 20) & (pl.col("purpose") != "car")),
        ("purpose is one of car, boat or debt > 90", (pl.col("purpose") != "house") | (pl.col("debt") > 90)),
        ("purpose = 'car'", pl.col("purpose") == "car"),
        (LATE, IS_LATE),
    ],
)
def test_where(loans, where, kept):
    found = evaluate(RULES, loans, BAD, where=where)
    assert found.figures == by_hand(loans.filter(kept)).figures
    assert found.rows + sum(found.unused.values()) == len(loans)


def test_a_feed_makes_the_target_and_what_where_reads(loans):
    feed = Feed("bad = degree(status is not Paid)\nshare = debt / 100")
    found = evaluate(RULES, loans, "bad", feed=feed, where="share > 0.2 and status is not Current")
    assert found.figures == by_hand(loans.filter(pl.col("debt") > 20)).figures


@pytest.mark.parametrize("command", ["evaluate", "report"])
def test_the_test_rows_are_measured_by_themselves(loans, command):
    early, late = loans.filter(~IS_LATE), loans.filter(IS_LATE)
    for data, options in [(loans, {"test_where": LATE}), (early, {"test": late})]:
        found = getattr(fuzzyshell, command)(RULES, data, BAD, **options)
        assert getattr(found, "evaluation", found).test.figures == pytest.approx(by_hand(late).figures)


@pytest.mark.parametrize("command", ["learn", pytest.param("induce", marks=pytest.mark.slow)])
def test_no_fit_sees_the_outcomes_of_the_test(loans, command):
    def fitted(table, **options):
        rules = [RULES] if command == "learn" else []
        found = getattr(fuzzyshell, command)(*rules, table, BAD, **options)
        assert found.test.rows == by_hand(table.filter(IS_LATE)).rows
        return found.rulebase.infer_many(loans)[found.output].value.tolist()

    flipped = pl.col("status").replace({"Paid": "Default", "Default": "Paid", "Charged Off": "Paid"})
    spoiled = loans.with_columns(status=pl.when(IS_LATE).then(flipped).otherwise("status"))
    expected = fitted(loans, test_where=LATE)
    assert expected != RULES.infer_many(loans)["risk"].value.tolist()
    assert fitted(spoiled, test_where=LATE) == expected


def test_rows_that_the_test_file_has_too_are_not_trained_on(loans):
    found = fuzzyshell.learn(RULES, loans, BAD, test=loans.filter(IS_LATE))
    assert found.training.rows == by_hand(loans.filter(~IS_LATE)).rows


@pytest.mark.slow
def test_compare_tests_on_the_given_rows(loans):
    found = fuzzyshell.compare(RULES, loans, BAD, models="regression", test_where=LATE)
    expected = by_hand(loans.filter(IS_LATE)).figures["auc"]  # both models rise with debt
    assert found.entries["regression"].figures["auc"].value == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "debt > 1000"}, "No row meets"),
        ({"where": "purpose is cra"}, "Did you mean 'car'"),
        ({"where": "yaer > 2019"}, "no column 'yaer'"),
        ({"where": "purpose > 3"}, "row 1"),
        ({"where": "debt >"}, "--where"),
        ({"test_where": "debt >= 0"}, "Every row meets"),
        ({"test_where": LATE, "test": {"debt": [1]}}, "Keep one"),
    ],
)
def test_a_wrong_choice_of_rows_is_explained(loans, options, message):
    with pytest.raises(FuzzyshellError, match=message):
        evaluate(RULES, loans, BAD, **options)


@pytest.mark.slow
def test_a_suggestion_names_rows_as_they_stand_in_the_table(loans):
    is_boat = pl.col("purpose") == "boat"
    table = loans.with_columns(status=pl.when(is_boat).then(pl.lit("Default")).otherwise("status"))
    first, *_ = fuzzyshell.learn(RULES, table, BAD, where=LATE.replace("2021", "2020")).suggestions
    rows = table[first.evidence.rows]
    assert rows["purpose"].is_in(["boat"]).all() or not rows["purpose"].is_in(["boat"]).any()
    assert rows["issued"].min() >= date(2020, 1, 1)


def test_an_empty_table_is_not_blamed_on_the_condition(loans):
    with pytest.raises(DataError, match="has no rows"):
        evaluate(RULES, loans.head(0), BAD, where="debt > 1")


@pytest.mark.parametrize(
    "cells",
    [
        ["Dec-2018", "Jan-2019", None, "Feb-2019"],
        [201812, 201901, None, 202003],
        ["2018Q4", "2019Q1", "", "2019Q2"],
    ],
)
def test_months_and_quarters_compare_with_a_date(cells):
    data = read_sample({"issued": cells}, where="issued >= '2019-01-01'")
    assert data.positions.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("where", "hint"),
    [
        ("x in (1, 2)", "is one of"),
        ("x not in (1, 2)", "is one of"),
        ("x BETWEEN 1 and 2", "<="),
        ("x in USD > 1", "backticks"),
    ],
)
def test_a_condition_in_sql_is_shown_the_way(where, hint):
    with pytest.raises(FuzzyshellError, match=hint):
        read_sample({"x": [1, 2]}, where=where)


def test_outcomes_of_none_that_are_left_out_are_named_with_the_way_to_count_them():
    table = {"s": ["none", "late", "default", "None", None]}
    assert "'none' in 2 rows" in read_target(read_sample(table), "s=default").notes[-1]
    fed = read_target(read_sample(table, feed=Feed("if s is none then s is good")), "s=default")
    np.testing.assert_array_equal(fed.values, [0, 0, 1, 0, np.nan])


def test_a_condition_as_the_target_is_shown_the_way():
    data = read_sample({"dpd": [0, 95], "dpd>30": [0, 1]})
    assert read_target(data, "dpd>30=1").values.tolist() == [0, 1]
    for target in ("dpd>=90", "dpd < 90", "dpd!=0"):
        with pytest.raises(DataError, match="not a condition"):
            read_target(data, target)
