import json
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell import FuzzyshellError, RecordError, explain, loads, reasons
from tests.oracles.generate import Generator

SHIPPED = Path(__file__).parents[2] / "rulebases"
NAMES = ["mortgage", "mortgage_ten_factor", "personal_loan", "sovereign"]


def shipped(name):
    record = json.loads((SHIPPED / "samples" / f"{name}.json").read_text())
    return fuzzyshell.load(SHIPPED / f"{name}.frules"), record


def by_definition(rules, record, reference, output="y", scale=lambda value: value):
    """Shapley's formula, over every mixture scored as a record of its own."""
    names, count = rules.inputs, len(rules.inputs)
    subsets = [frozenset(each) for size in range(count + 1) for each in combinations(names, size)]
    mixed = [{name: (record if name in subset else reference)[name] for name in names} for subset in subsets]
    values = scale(rules.infer_many(mixed)[output].value)
    worth = dict(zip(subsets, np.nan_to_num(values, nan=(values[0] + values[-1]) / 2), strict=True))
    return {
        name: sum(
            (worth[s | {name}] - worth[s]) / (count * math.comb(count - 1, len(s)))
            for s in subsets
            if name not in s
        )
        for name in names
    }


def effects(explanation):
    return explanation.to_dict(remedies=False)["contributions"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("uncertainty", [None, 1])
@pytest.mark.parametrize("kind", ["tsk", "mamdani", "scorecard"])
def test_effects_are_the_shapley_values_of_generated_rules(kind, uncertainty, seed):
    random = Generator((kind, seed), uncertainty, blanks=True)
    system = random.system(kind)
    rules = loads(
        system.text.replace(
            "output y from -5 to 15", "output y from -5 to 15\noutside range allow", kind == "scorecard"
        )
    )
    reference, *records = [r for r in random.records(system, 8) if rules.decide(r)["y"].value is not None]
    assert records
    for record in records[:3]:
        explanation = explain(rules, record, reference)
        assert effects(explanation) == pytest.approx(by_definition(rules, record, reference), abs=1e-7)
        assert sum(step.share for step in explanation.trace.steps["y"]) == pytest.approx(1)


def test_ten_inputs_that_all_interact_are_exact():
    rules, record = shipped("mortgage_ten_factor")
    explanation = explain(rules, record)
    expected = by_definition(rules, record, explanation.reference.record, "approval")
    assert explanation.is_exact and effects(explanation) == pytest.approx(expected, abs=1e-12)


def test_a_probability_scorecard_shares_out_its_points_on_the_scale_of_the_probability():
    rules, record = shipped("mortgage")
    explanation = explain(rules, record)
    points = by_definition(
        rules, record, explanation.reference.record, "approval", lambda p: np.log(p / (1 - p))
    )
    rate = (explanation.outcome.value - explanation.reference.value) / sum(points.values())
    assert effects(explanation) == pytest.approx(
        {name: rate * each for name, each in points.items()}, abs=1e-12
    )


def wide(count, formula):
    inputs = "".join(f"input x{i} from 0 to 1\n" for i in range(count))
    return loads(f"{inputs}output y from -99 to 99\nhigher is better\nalways y = {formula}")


@pytest.mark.parametrize(
    ("formula", "error"),
    [
        (" + ".join(f"{i + 1} * x{i} * x{(i + 5) % 12}" for i in range(12)), 1e-12),
        (f"({' + '.join(f'{i + 1} * x{i}' for i in range(12))}) / (1 + x0 * x1 + min(x2, x3, x4))", 0.02),
    ],
)
def test_many_inputs_are_estimated_closely_and_still_add_up(formula, error):
    rules, random = wide(12, formula), np.random.default_rng(1)
    record, reference = ({name: random.random() for name in rules.inputs} for _ in range(2))
    record["x7"] = reference["x7"]
    explanation, expected = explain(rules, record, reference), by_definition(rules, record, reference)
    found = effects(explanation)
    assert found == pytest.approx(expected, abs=error * max(map(abs, expected.values())))
    assert sum(found.values()) == pytest.approx(sum(expected.values()), abs=1e-12)
    assert found["x7"] == 0 and not explanation.is_exact and "estimated" in explanation.notes[0]
    assert reasons(rules, [reference, record, record], reference)[2] == explanation.reasons


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_adds_up_and_agrees_with_single_records(name):
    rules, record = shipped(name)
    random = np.random.default_rng(0)
    other = explain(rules, record).reference.record
    rows = [
        {
            k: v * random.uniform(0.8, 1)
            if isinstance(v, float)
            else random.choice([v, other[k]])
            if isinstance(v, str)
            else v
            for k, v in record.items()
        }
        | {key: other[key] for key in random.choice(rules.inputs, 2)}
        for _ in range(300)
    ]
    batch, output = reasons(rules, rows), rules.model.outputs[-1].name
    difference = rules.infer_many(rows)[output].value - batch.reference.value
    assert sum(batch.effects.values()) == pytest.approx(difference, abs=1e-11)
    for row in (0, 17, 299):
        assert batch[row] == explain(rules, rows[row]).reasons
        assert [label for label in (each[row] for each in batch.labels) if label] == [
            r.label for r in batch[row]
        ]


@pytest.mark.parametrize("name", NAMES)
def test_the_made_up_reference_is_a_valid_record_in_the_best_band(name):
    rules, record = shipped(name)
    reference = explain(rules, record).reference
    outcome = rules.infer(reference.record)[rules.outputs[-1]]
    assert (outcome.value, outcome.policies) == (pytest.approx(reference.value), [])
    assert outcome.band == reference.band == rules.model.outputs[-1].bands[-1].name
    assert explain(rules, reference.record).reasons == []


def test_the_reference_from_data_lies_just_above_the_cut_off():
    rules = loads(
        'input x\noutput y from 0 to 1000\nhigher is better\nband "No" below 300\nband "Maybe" below 500\n'
        'band "Yes" otherwise\nalways y = x'
    )
    data = {"x": [*range(1000), None, "abc"]}
    assert explain(rules, {"x": 1}, data=data).reference.record == {"x": 525}
    assert explain(rules, {"x": 1}, data=data, cutoff="maybe").reference.record == {"x": 335}
    with pytest.raises(FuzzyshellError, match='No applicant in the data reaches "Yes"'):
        explain(rules, {"x": 1}, data={"x": [1, 2]}, cutoff="Yes")


def test_the_order_of_the_data_does_not_change_the_reference():
    rules, record = shipped("mortgage")
    data = pl.read_csv(SHIPPED / "samples" / "boston_1990.csv")
    assert (
        explain(rules, record, data=data).reference == explain(rules, record, data=data.reverse()).reference
    )


def test_medians_that_fall_in_a_gap_give_way_to_a_real_applicant():
    rules = loads("input a\ninput b\ninput c\noutput y\nhigher is better\nif a + b + c = 1 then y = a")
    data = {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1]}
    reference = explain(rules, {"a": 1, "b": 0, "c": 0}, data=data).reference
    assert sorted(reference.record.values()) == [0, 0, 1] and reference.value == pytest.approx(1 / 3)


RISK = """
input late from 0 to 10
    many rises from 0 to 4
input savings from 0 to 100
    optional, skips rules
    ample rises from 0 to 50
input age "Age" from 18 to 99
    protected
    young falls from 20 to 30
input fraud yes or no
input unused from 0 to 9
output risk from 0 to 100
    higher is worse
    starts at 30
    band "Low" below 35
    band "Medium" below 60
    band "High" otherwise
if late is many then risk += 40
if savings is ample then risk -= 20
if age is young then risk += 10
policy thin "Nothing saved"
    if savings is missing then risk is at best "Medium"
policy fraud_alert "Fraud alert"
    if fraud is yes then risk is "High"
"""
USUAL = {"late": 1, "savings": 25, "age": 40, "fraud": "no", "unused": 1}


def test_only_what_costs_is_a_reason_where_higher_is_worse():
    explanation = explain(loads(RISK), USUAL | {"late": 3, "savings": 50, "unused": 9}, USUAL)
    assert [(each.label, each.effect) for each in explanation.reasons] == [("late", 20)]
    assert effects(explanation) == {"late": 20, "savings": -10, "age": 0, "fraud": 0, "unused": 0}


def test_policies_come_first_the_worst_of_them_foremost_and_four_is_the_most():
    record = USUAL | {"late": 3, "savings": None, "age": 25, "fraud": "yes"}
    assert [each.text for each in explain(loads(RISK), record, USUAL).reasons] == [
        "Fraud alert", "Nothing saved", "late: 3, against 1", "savings: missing, against 25",
    ]  # fmt: skip


def test_a_protected_input_that_costs_is_shown_and_marked():
    explanation = explain(loads(RISK), USUAL | {"age": 20}, USUAL)
    assert [(each.label, each.protected) for each in explanation.reasons] == [("Age (protected)", True)]
    assert "protected information: Age" in explanation.notes[0]


def test_a_ratio_is_one_reason_whatever_the_size_of_its_parts():
    rules, _ = shipped("personal_loan")
    small = {"income": 36_000, "monthly_debt": 1_500, "record": "clean", "bankrupt": "no"}
    first, second = (
        explain(rules, r).reasons for r in (small, small | {"income": 360_000, "monthly_debt": 15_000})
    )
    assert first == second and [(each.code, each.value) for each in first] == [("R01", 0.5)]


def test_a_ratio_is_taken_apart_when_an_input_also_counts_by_itself():
    rules = loads("input a\ninput b\nlet r = a / b\noutput y\nhigher is better\nalways y = r + b")
    record, reference = {"a": 1, "b": 4}, {"a": 6, "b": 2}
    assert effects(explain(rules, record, reference)) == pytest.approx(
        by_definition(rules, record, reference)
    )


def test_chained_outputs_are_explained_by_their_inputs():
    rules = loads(
        "input a\ninput b\ninput c\noutput y\nhigher is better\noutput inner\n high rises from 0 to 9\n"
        "always inner = a * b\nif inner is high then y += c\nalways y += a"
    )
    record, reference = {"a": 1, "b": 2, "c": 3}, {"a": 3, "b": 2.5, "c": 7}
    explanation = explain(rules, record, reference, output="Y")
    assert effects(explanation) == pytest.approx(by_definition(rules, record, reference))
    assert list(explanation.trace.steps) == ["inner", "y"]
    assert explanation.trace.readings["inner"].degrees == {"high": pytest.approx((2 / 9, 2 / 9))}


GAPPED = """
input a
input b
input void yes or no
output y from 0 to 1
    higher is better
    band "No" below 0.5
    band "Yes" otherwise
if a > 5 and b > 5 then y = 0.9
if a < 5 and b < 5 then y = 0.1
policy "Void"
    if void is yes then y is "No"
"""


def test_mixtures_without_a_value_count_as_halfway_and_the_explanation_says_so():
    explanation = explain(loads(GAPPED), {"a": 1, "b": 1, "void": "no"})
    assert effects(explanation) == pytest.approx({"a": -0.4, "b": -0.4, "void": 0})
    assert not explanation.is_exact and "no value" in explanation.notes[0]


def test_a_record_without_a_value_has_a_trace_and_only_its_policies_for_reasons():
    rules, record = loads(GAPPED), {"a": 1, "b": 9, "void": "no"}
    document = explain(rules, record).to_dict()
    assert "No rule fired" in document["error"] and len(document["trace"]["rules"]) == 2
    assert (document["reasons"], document["contributions"], document["remedies"]) == ([], {}, [])
    batch = reasons(rules, [record, record | {"void": "yes"}, record | {"void": "yes", "a": "abc"}])
    assert batch.labels[0].tolist() == [None, "Void", None]


def test_rules_that_fire_too_faintly_for_a_float_are_still_explained():
    rules = loads(
        "use product for and\n"
        + "".join(
            f"input {x}\n lo is gaussian(center 0, width 1)\n hi is gaussian(center 1, width 1)\n"
            for x in "ab"
        )
        + "output y\nhigher is better\nif a is lo and b is lo then y = 0\nif a is hi and b is hi then y = 1"
    )
    record, reference = {"a": -60, "b": 59}, {"a": 1, "b": 1}
    explanation = explain(rules, record, reference)
    assert effects(explanation) == pytest.approx(by_definition(rules, record, reference))
    assert explanation.trace.steps["y"][1].share == pytest.approx(explanation.outcome.value)


def test_points_that_cancel_keep_their_size():
    rules = loads("input a\ninput b\noutput y probability\nhigher is better\nalways y += a\nalways y += b")
    assert effects(explain(rules, {"a": -1, "b": 1}, {"a": 0, "b": 0})) == {"a": -0.25, "b": 0.25}


def test_an_output_without_a_direction_has_effects_but_no_reasons():
    rules = loads("input a from 0 to 10\noutput y\nalways y = 2 * a")
    explanation = explain(rules, {"a": 1})
    assert explanation.reasons == [] and effects(explanation) == {"a": -8}
    assert "higher is better" in explanation.notes[0]
    with pytest.raises(FuzzyshellError, match="higher is better"):
        reasons(rules, {"a": [1]})


def test_bad_input_gets_the_error_of_infer():
    rules, record = loads(RISK), USUAL | {"late": 11}
    with pytest.raises(RecordError) as expected:
        rules.infer(record)
    with pytest.raises(RecordError) as found:
        explain(rules, record)
    assert (str(found.value), found.value.fields) == (str(expected.value), expected.value.fields)
    with pytest.raises(RecordError, match="The reference cannot be scored. late is 11"):
        explain(rules, USUAL, record)
    with pytest.raises(FuzzyshellError, match="Did you mean 'risk'"):
        explain(rules, USUAL, output="rsk")


def test_rules_too_narrow_for_a_made_up_reference_still_give_a_trace():
    rules = loads("input a\ninput b\noutput y\nhigher is better\nif a * b = 77 then y = a")
    explanation = explain(rules, {"a": 7, "b": 11})
    assert explanation.reference is None and "nothing to compare with" in explanation.notes[0]
    assert explanation.trace.fired("y")[0].level == 7


def test_no_rows_and_no_inputs():
    assert len(reasons(loads(RISK), {name: [] for name in USUAL}).labels[0]) == 0
    assert explain(loads("output y\nhigher is better\nalways y = 1"), {}).to_dict()["reasons"] == []
