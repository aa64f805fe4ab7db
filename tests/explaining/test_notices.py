"""Reasons by Regulation B's two methods, saved references, and the same reasons from every back end."""

import json
import math
import pickle
import re

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import fuzzyshell
from fuzzyshell import Explainer, FuzzyshellError, loads
from fuzzyshell.language import format_text
from tests.exchange.exported import records
from tests.exchange.test_sql import scored
from tests.explaining.test_reasons import GAPPED, RISK, SHIPPED, shipped

CARD = """
input debt from 0 to 100
    reason "R1" "Debt is too high"
    heavy rises from 20 to 60
input years from 0 to 40
    optional, skips rules
    reason "R2" "The job is too new"
    long rises from 0 to 10
input record one of clean, slow_payer, in_default
    reason "R3" "The record isn't clean"
input renting yes or no
    reason "R4" "The home is rented"
input savings from 0 to 50
    reason "R5" "Savings are too small"

output risk probability
    higher is worse
    points 600 at odds 50, doubling every 20
    starts at -3
    band "Decline" below 560 points
    band "Accept" otherwise

if debt is heavy then risk += 2
if years is long then risk -= 1.1
if record is slow_payer then risk += 0.7
if record is in_default then risk += 1.9
if renting is yes then risk += 0.45
always risk -= 0.02 * savings
"""


def applicants(size=3000):
    random = np.random.default_rng(0)
    return {
        "debt": random.uniform(0, 70, size),
        "years": np.where(random.random(size) < 0.1, np.nan, random.uniform(0, 15, size)),
        "record": random.choice(["clean", "slow_payer", "in_default"], size, p=[0.6, 0.3, 0.1]),
        "renting": random.choice(["yes", "no"], size),
        "savings": random.uniform(0, 50, size),
    }


def card_in_points(table):
    """Each factor's points and the total, worked out with no part of fuzzyshell."""
    risks = [
        2 * np.clip((table["debt"] - 20) / 40, 0, 1),
        -1.1 * np.nan_to_num(np.clip(table["years"] / 10, 0, 1)),
        0.7 * (table["record"] == "slow_payer") + 1.9 * (table["record"] == "in_default"),
        0.45 * (table["renting"] == "yes"),
        -0.02 * table["savings"],
    ]
    points = -20 / math.log(2) * np.array(risks)
    return points, 600 + 20 * math.log2(math.exp(3) / 50) + points.sum(axis=0)


@pytest.mark.parametrize(
    ("options", "least"),
    [({}, 560), ({"cutoff": "575 points"}, 575), ({"cutoff": 1 / 51}, 600), ({"against": "all"}, None)],
)
def test_the_reasons_are_the_factors_furthest_below_the_average_of_the_group(options, least):
    table = applicants()
    points, totals = card_in_points(table)
    group = np.arange(len(totals))
    if least:
        passing = [row for row in np.argsort(totals) if totals[row] >= least]
        group = passing[: max(25, round(len(passing) / 10))]
    below = points[:, group].mean(axis=1, keepdims=True) - points

    found = fuzzyshell.reasons(loads(CARD), table, data=table, **options)
    expected = [[f"R{at + 1}" if each[at] > 0 else None for at in np.argsort(-each)[:4]] for each in below.T]
    assert np.transpose(found.codes).tolist() == expected
    for row in range(20):
        assert [-each.points for each in found.contributions(row)] == pytest.approx(
            sorted(below[:, row])[::-1]
        )
    scale = loads(CARD).model.outputs[0].scale
    assert scale.of_probability(found.reference.value) == pytest.approx(totals[group].mean())
    assert f"the {len(group):,} applicants" in found.reference.source


def test_everyone_who_is_declined_has_a_reason_and_the_reference_only_just_passes():
    rules, data = shipped("mortgage")[0], SHIPPED / "samples" / "boston_1990.csv"
    found, values = fuzzyshell.reasons(rules, data, data=data, cutoff="Less risky"), rules.infer_many(data)
    values = values["approval"].value
    assert all(found.labels[0][values < 0.6])
    assert sum(found.effects.values()) == pytest.approx(values - found.reference.value, nan_ok=True)
    # The medians of these applicants score 0.909, though none of them scores more than 0.75.
    assert 0.6 < found.reference.value < 0.75 and found.reference.band == "Less risky"
    assert 0.6 < rules.infer(found.reference.record)["approval"].value < 0.75


@pytest.mark.parametrize("said", ["y +=", "y ="], ids=["scorecard", "tsk"])
@pytest.mark.parametrize("against", ["passing", "all"])
def test_a_factor_that_could_not_be_better_is_never_a_reason(said, against):
    rules = loads(
        "".join(f"input {x} from 0 to 1\n" for x in "abc")
        + "output y\nhigher is better\nband No below 0.6\nband Yes otherwise\n"
        + f"always {said} 2 * a * b + min(b, c) - (1 - a) * (1 - c)"
    )
    random = np.random.default_rng(0)
    explainer = Explainer(rules, data={x: random.random(1000) for x in "abc"}, against=against)
    for best in "abc":
        table = {x: random.random(300) ** 3 for x in "abc"} | {best: np.ones(300)}
        assert explainer.reasons(table).effects[best].min() >= 0


def test_a_notice_does_not_quote_another_applicant():
    table = applicants()
    shown = Explainer(loads(CARD), data=table).reference.factors
    for name in ("debt", "years", "savings"):
        assert shown[name] not in table[name] and shown[name] == float(f"{shown[name]:.4g}")


def test_equal_scores_are_all_in_the_group():
    rules = loads("input a\ninput b\noutput y\nhigher is better\nalways y += a\nalways y += b")
    data = {"a": [1] * 30 + [0] * 70 + [5] * 9, "b": [0] * 30 + [1] * 70 + [5] * 9}
    explanation = fuzzyshell.explain(rules, {"a": 0, "b": 0}, data=data, cutoff=1)
    assert [(each.label, each.effect) for each in explanation.reasons] == [
        ("b", pytest.approx(-0.7)), ("a", pytest.approx(-0.3))
    ]  # fmt: skip


def test_categories_are_words_and_codes_are_left_out():
    record = {"debt": 0, "years": 20, "record": "in_default", "renting": "no", "savings": 50}
    (reason,) = fuzzyshell.explain(loads(CARD), record, data=applicants()).reasons
    assert reason.text == "The record isn't clean (record: in default, against clean)"
    coded = CARD.replace("clean,", "A30,").replace("slow_payer", "A31").replace("in_default", "A34")
    (reason,) = fuzzyshell.explain(loads(coded), record | {"record": "A34"}).reasons
    assert (reason.text, reason.value) == ("The record isn't clean", "A34")


def test_the_made_up_reference_has_no_second_borrower_to_hide_the_credit_score():
    found = fuzzyshell.reasons(SHIPPED / "conforming.frules", SHIPPED / "samples" / "conforming.csv")
    assert found.reference.record["co_score"] is None and "R01" in [each.code for each in found[7]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "al"}, "Did you mean 'all'"),
        ({"against": "all", "cutoff": "Accept"}, "no use against all"),
        ({"against": "all", "data": None}, "Give the data too"),
        ({"cutoff": "9000 points"}, "No applicant in the data reaches 9,000 points"),
        ({"cutoff": 0.02, "data": None}, "Give data, or name a band"),
    ],
)
def test_choices_that_make_no_sense(options, message):
    with pytest.raises(FuzzyshellError, match=message):
        Explainer(loads(CARD), **{"data": applicants(100)} | options)


# Saved references


@pytest.fixture
def saved(tmp_path):
    Explainer(loads(CARD), data=applicants()).reference.save(tmp_path / "reference.json")
    return tmp_path / "reference.json"


@pytest.mark.parametrize("name", ["mortgage", "conforming", "sovereign"])
@pytest.mark.parametrize("has_data", [True, False])
def test_a_saved_reference_gives_the_same_reasons(name, has_data, tmp_path):
    rules = shipped(name)[0]
    table = records(rules, 60)
    data = {"conforming": SHIPPED / "samples" / "conforming.csv"}.get(name, table)
    first = Explainer(rules, data=data if has_data else None)
    first.reference.save(path := tmp_path / "reference.json")
    expected = first.reasons(table).to_dict()
    for again in (path, json.loads(path.read_text()), first.reference):
        assert Explainer(rules, again).reasons(table).to_dict() == expected
    assert pickle.loads(pickle.dumps(first)).reasons(table).to_dict() == expected


def test_words_layout_and_policies_may_change_after_saving(saved):
    edited = format_text(CARD.replace("Debt is too high", "Too much debt").replace("0.45", "0.450"))
    edited += '# New\ninput fraud yes or no\npolicy "Fraud"\n if fraud is yes then risk is "Decline"\n'
    record = {"debt": 90, "years": 0, "record": "clean", "renting": "no", "savings": 0, "fraud": "yes"}
    found = fuzzyshell.explain(loads(edited), record, saved).reasons
    assert [each.label for each in found[:2]] == ["Fraud", "Too much debt"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+= 2", "+= 2.1"),
        ("20 to 60", "20 to 61"),
        ("560", "570"),
        ("at -3", "at -2"),
        ("skips rules", "counts as 5"),
    ],
)
def test_a_reference_for_other_rules_is_refused(saved, old, new):
    with pytest.raises(FuzzyshellError, match="made for other rules.*--to reference"):
        Explainer(loads(CARD.replace(old, new)), saved)


@pytest.mark.parametrize(
    ("pattern", "new"),
    [
        (r'"value": [^,]*', '"value": "high"'),
        (r'"averages": \{\s*"debt": [^,]*,', '"averages": {'),
        (r'"baseline": \{\s*"debt": [^,]*', '"baseline": {"debt": "much"'),
        (r'"baseline": \{\s*"debt": [^,]*,', '"baseline": {'),
        (r'"source"', '"origin"'),
        (r'_reference": 1', '_reference": 2'),
    ],
)
def test_a_damaged_reference_is_refused(saved, pattern, new):
    saved.write_text(re.sub(pattern, new, saved.read_text()))
    with pytest.raises(FuzzyshellError, match="Save it again"):
        Explainer(loads(CARD), saved)


# Exports, and one record at a time


def test_an_applicant_whom_only_a_policy_stops_is_given_only_that_policy():
    found = fuzzyshell.reasons(SHIPPED / "conforming.frules", SHIPPED / "samples" / "conforming.csv")
    assert [each.code for each in found[5]] == ["P03"] and found.effects["reserves"][5] < 0
    rules = loads(CARD + 'policy "Renting"\nreason "P1"\nif renting is yes then risk is "Decline"\n')
    table = applicants()
    explainer, totals = Explainer(rules, data=table), card_in_points(table)[1]
    second = explainer.reasons(table).codes[1][table["renting"] == "yes"]
    assert [code is None for code in second] == list(totals[table["renting"] == "yes"] >= 560)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ([0, 1], "the only applicant who reaches 1"),
        ([0, 1, 9], "the average of the 2 applicants who reach 1"),
        (range(99), "the average of the 25 applicants who only just reach 1"),
    ],
)
def test_the_words_for_a_small_group(scores, words):
    rules = loads("input a\noutput y\nhigher is better\nalways y += a")
    assert Explainer(rules, data={"a": list(scores)}, cutoff=1).reference.source == words


@pytest.mark.parametrize(("years", "words"), [(1, "job: 1 year"), (2, "job: 2 years")])
def test_a_value_is_not_shown_against_a_missing_one(years, words):
    rules = loads('input job in "years"\noptional, counts as 5\noutput y\nhigher is better\nalways y += job')
    assert fuzzyshell.explain(rules, {"job": years}, {"job": None}).reasons[0].text == words


JOINT = """
input debt from 0 to 100
    optional, skips rules
input income from 0 to 100
input a from 0 to 10
    reason "R9" "A or B {0} is 'low'"
    low falls from 2 to 8 ± 0.5
input b from 0 to 10
    reason "R9" "A or B {0} is 'low'"
    low falls from 1 to 9
input c from 0 to 10
    near is gaussian(center 0, width 0.1)
    far is gaussian(center 10, width 0.1)
let burden = debt / income
    optional, counts as 1
    reason "R1" "Debt"
    heavy rises from 0.3 to 0.9
output level
if c is near then level = 0
if c is far then level = 3
output y from 0 to 50
    higher is better
    starts at 60
    band "No" below 30
    band "Yes" otherwise
if burden is heavy then y -= 25
if burden is missing then y -= 4
if a is low and b is low and burden is not heavy then y -= 30
if a is low or b is very low then y -= 12
always y += level + sqrt(a - b + 6)
policy "Too little"
    if income < 5 then y is "No"
"""
EXPORTED = {"card": CARD, "risk": RISK, "joint": JOINT, "mortgage": (SHIPPED / "mortgage.frules").read_text()}


@pytest.fixture(scope="module", params=EXPORTED)
def case(request):
    """An explainer, some records with good and bad cells, and their reasons."""
    rules = loads(EXPORTED[request.param])
    table = records(rules, 300)
    explainer = Explainer(rules, data=None if request.param == "risk" else table)
    found = explainer.reasons(table)
    assert len(set(found.labels[0])) > 3
    return explainer, table, found


def test_sql_gives_the_same_reasons(database, case):
    explainer, table, found = case
    names, rows = scored(database, explainer.rulebase, pa.Table.from_pylist(table), reasons=explainer)
    columns = pl.DataFrame(
        [row[len(table[0]) :] for row in rows], names[len(table[0]) :], orient="row", infer_schema_length=None
    )
    for place in range(4):
        assert columns[f"reason_{place + 1}"].to_list() == list(found.labels[place])
        if any(found.name_codes):
            assert columns[f"reason_{place + 1}_code"].to_list() == list(found.codes[place])
    assert names[-2:] == ["reason_4", "error"]


def test_the_module_and_the_server_give_the_same_reasons(case):
    explainer, table, found = case
    exec(fuzzyshell.export(explainer.rulebase, "python", reasons=explainer), module := {})
    for row, record in enumerate(table):
        exported, expected = module["decide"](record), found[row]
        assert exported["reasons"] == [each.label for each in expected]
        assert exported.get("reason_codes") == ([x.code for x in expected] if any(found.name_codes) else None)
        alone, is_exact = explainer.notifier.one(explainer.rulebase.decide(record).encoded)
        assert [each.to_dict() for each in alone] == [pytest.approx(each.to_dict()) for each in expected]
        assert is_exact == (not found.has_gaps[row])


def test_reasons_that_are_no_formula_are_refused_by_name():
    many = "".join(f"input x{at}\n" for at in range(7)) + "output y\nhigher is better\nalways y += "
    for text, why in [
        (GAPPED, "y is no scorecard"),
        (many + "x0*x1*x2*x3*x4*x5*x6", "line 10 reads 7 factors"),
    ]:
        with pytest.raises(FuzzyshellError, match=why):
            fuzzyshell.export(loads(text), "sql", reasons=Explainer(loads(text)))
    with pytest.raises(FuzzyshellError, match="another rule base"):
        fuzzyshell.export(loads(CARD), "python", reasons=Explainer(loads(RISK)))
    with pytest.raises(FuzzyshellError, match="takes no reasons"):
        fuzzyshell.export(loads(CARD), "fis", reasons=Explainer(loads(CARD)))
