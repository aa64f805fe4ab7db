import numpy as np
import polars as pl
import pytest

from fuzzyshell import Explainer, explain, loads
from tests.explaining.test_reasons import RISK, SHIPPED, USUAL, shipped

BANDS = 'output y from 0 to 100\nhigher is better\nband "No" below 50\nband "Yes" otherwise\n'


def changes(explanation):
    return [{each.input.name: each.new for each in remedy.changes} for remedy in explanation.remedies]


def test_every_remedy_for_real_applicants_reaches_a_better_band_and_needs_each_change():
    rules, _ = shipped("mortgage")
    data = pl.read_csv(SHIPPED / "samples" / "boston_1990.csv")
    explainer, bands = Explainer(rules, data=data), [band.name for band in rules.model.outputs[0].bands]
    ranks = rules.infer_many(data)["approval"].band_index
    found = []
    for row in np.flatnonzero((ranks >= 0) & (ranks < 3))[:25]:
        record = data.row(int(row), named=True)
        for change in changes(explainer.explain(record)):
            assert bands.index(rules.infer(record | change)["approval"].band) > ranks[row]
            assert isinstance(change.get("dependants", 0), int)
            for name in change if len(change) == 2 else ():
                alone = rules.decide(record | {name: change[name]})[
                    "approval"
                ].band  # it may break an assumption
                assert alone is None or bands.index(alone) <= ranks[row]
            found.append(len(change))
    assert found.count(1) > 20 and found.count(2) > 3


def test_the_change_is_the_smallest_round_one_and_counts_stay_whole():
    rules = loads(RISK)
    assert changes(explain(rules, USUAL | {"late": 2})) == [{"late": 1}, {"savings": 38}]


def test_neither_a_protected_input_nor_a_kept_one_changes():
    rules, record = loads(RISK), USUAL | {"age": 20}
    assert {name for each in changes(explain(rules, record)) for name in each} == {"late", "savings"}
    assert changes(explain(rules, record, keep=["Late", "savings"])) == []


def test_what_a_protected_let_is_made_from_does_not_change():
    text = f"input born from 1900 to 2010\nlet age = 2030 - born\nprotected\n{BANDS}always y = age"
    assert changes(explain(loads(text), {"born": 1990})) == []
    assert changes(explain(loads(text.replace("protected", "")), {"born": 1990}))


def test_a_policy_must_be_lifted_too():
    record = USUAL | {"late": 10, "savings": 0, "fraud": "yes"}
    found = changes(explain(loads(RISK), record))
    assert found and all(each["fraud"] == "no" and len(each) == 2 for each in found)


def test_two_inputs_that_help_only_together():
    inputs = "".join(f"input {x} from 0 to 100\n high rises from 40 to 80\n" for x in "abc")
    rules = loads(f"{inputs}{BANDS}if a is high and c is high then y += 100")
    assert changes(explain(rules, {"a": 10, "b": 10, "c": 20})) == [{"a": 60, "c": 60}]


def test_a_code_for_missing_is_never_proposed_and_a_blank_can_be_filled_in():
    rules = loads(
        f"input a from 0 to 100\noptional, counts as 0\nmissing when 50\n"
        f"ok rises from 30 to 70\n{BANDS}if a is ok then y += 100"
    )
    assert changes(explain(rules, {"a": 40})) == changes(explain(rules, {"a": None})) == [{"a": 51}]


@pytest.mark.parametrize(("direction", "bands"), [("", ["High", "Low"]), ("higher is worse", ["Low"])])
def test_without_a_direction_both_neighbouring_bands_are_tried(direction, bands):
    rules = loads(
        f'input a from 0 to 10\noutput y from 0 to 10\n{direction}\nband "Low" below 3\nband "Mid" below 7\n'
        'band "High" otherwise\nalways y = a'
    )
    assert [remedy.band for remedy in explain(rules, {"a": 5}).remedies] == bands


def test_no_round_value_is_passed_over():
    rules = loads(
        "input income from 1 to 1e6\ninput loan from 0 to 1e6\nlet multiple = loan / income\n"
        f"high rises from 3 to 5\n{BANDS}starts at 60\nif multiple is high then y -= 40"
    )
    found = explain(rules, {"income": 40_000, "loan": 900_000}, keep=["income"])
    assert changes(found) == [{"loan": 140_000}]


def test_a_near_miss_gets_a_small_change():
    rules = loads(f"input a from 0 to 1000\nhigh rises from 0 to 1000\n{BANDS}if a is high then y += 99")
    assert changes(explain(rules, {"a": 502})) == [{"a": 510}]


def test_a_policy_far_from_the_terms_is_lifted_at_its_threshold():
    rules = loads(
        f"input a from 0 to 1e6\nlow falls from 20_000 to 30_000\n{BANDS}starts at 60\n"
        'if a is low then y -= 10\npolicy least\nif a < 123_400 then y is "No"'
    )
    explanation = explain(rules, {"a": 25_000})
    assert changes(explanation) == [{"a": 123_400}] and explanation.reference.band == "Yes"


@pytest.mark.parametrize("declared", ["from 0 to 1000", ""])
def test_a_band_beyond_ordinary_values_still_gives_a_reason_and_a_remedy(declared):
    explanation = explain(
        loads(f"input a {declared}\n{BANDS}always y = a / 18"), {"a": 100 if declared else 400}
    )
    assert explanation.reference.band == "Yes"
    assert [reason.label for reason in explanation.reasons] == ["a"]
    assert changes(explanation) == [{"a": 900}]
