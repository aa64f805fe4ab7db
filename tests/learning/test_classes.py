"""Measuring and learning an output that is a category, and learning the cells of tables."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix

import fuzzyshell
from fuzzyshell import RuleBase, evaluate, learn
from fuzzyshell.datasets.cases import read_cases
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.errors import FuzzyshellError, UsageError
from fuzzyshell.estimators import FuzzyClassifier
from fuzzyshell.learning.classes import ClassProblem
from fuzzyshell.learning.tunable import find_parameters

INPUTS = """
input score from 500 to 800
    weak falls from 600 to 700
input debt from 0 to 60
    heavy rises from 30 to 50
"""
FUZZY = f"""{INPUTS}
output decision one of Decline, Refer, Approve
    higher is better
table appetite
    sets decision
    | score \\ debt | not heavy | heavy   |
    | not weak     | Approve   | Refer   |
    | weak         | Refer     | Decline |
policy floor
    if score < 540 then decision is Decline
"""
CRISP = f"""{INPUTS}
output decision one of Decline, Refer, Approve
table appetite
    sets decision
    | score \\ debt | <= 40   | > 40    |
    | >= 650       | Approve | Refer   |
    | < 650        | Refer   | Decline |
"""
PRICES = f"""{INPUTS}
output fee from 0 to 20
table prices
    adds to fee
    | score \\ debt | <= 40 | > 40 |
    | >= 650       | 1     | 2    |
    | < 650        | 3     | 4    |
"""
NAMES = ["Decline", "Refer", "Approve"]
ROWS = 800
RANDOM = np.random.default_rng(0)
DATA = {"score": RANDOM.uniform(500, 800, ROWS), "debt": RANDOM.uniform(0, 60, ROWS)}
IS_NOISE, ANY_CLASS = RANDOM.random(ROWS) < 0.1, RANDOM.choice(NAMES, ROWS)


def classes(debt_limit=40, floor=540):
    """What FUZZY decides, worked out by hand: each cell wins its own quarter."""
    ranks = (DATA["score"] > 650).astype(int) + (DATA["debt"] < debt_limit)
    return np.array(NAMES)[np.where(DATA["score"] < floor, 0, ranks)]


def noisy(labels):
    return np.where(IS_NOISE, ANY_CLASS, labels)


def table_of(rules):
    return [line.strip() for line in rules.text.splitlines() if line.strip().startswith("|")]


def test_accuracy_and_confusion_agree_with_scikit_learn():
    actual, weights = noisy(classes(debt_limit=30)), np.arange(1, ROWS + 1)
    found = evaluate(RuleBase(FUZZY), DATA, actual, weight=weights)
    assert found.figures == {
        "accuracy": pytest.approx(accuracy_score(actual, classes(), sample_weight=weights))
    }
    counts = [list(row.values()) for row in found.to_dict()["classes"].values()]
    assert counts == confusion_matrix(classes(), actual, labels=NAMES).tolist()


def test_classes_are_read_as_people_type_them():
    typed = [f" {name.upper()}" if row % 2 else name.lower() for row, name in enumerate(classes())]
    found = evaluate(RuleBase(FUZZY), DATA | {"Outcome": ["", *typed[1:]]}, "outcome")
    assert (found.figures["accuracy"], found.unused) == (1, {"no value for outcome": 1})


@pytest.mark.parametrize("target", ["flagged", "status=bad"])
def test_a_yes_or_no_output_takes_flags(target):
    rules = RuleBase(f"{INPUTS}\noutput flag yes or no\n    default no\nif debt > 40 then flag is yes")
    is_bad = DATA["debt"] > 45
    data = DATA | {"flagged": is_bad.astype(int), "status": np.where(is_bad, "bad", "good")}
    assert evaluate(rules, data, target).figures["accuracy"] == pytest.approx(
        np.mean((DATA["debt"] > 40) == is_bad)
    )


@pytest.mark.parametrize(
    ("values", "target", "message"),
    [
        (["Refer", "Aprove"], "y", "In row 2, y is 'Aprove'.*Did you mean 'Approve'"),
        ([0, 1], "y", "a column of 'Decline', 'Refer' or 'Approve'. Choose another output"),
        (["Refer", "Approve"], "y=Approve", "Name that column alone"),
        (["Refer", "Refer"], "y", "y is Refer in every usable row"),
    ],
)
def test_a_target_that_is_not_classes_is_refused(values, target, message):
    for function in (evaluate, learn):
        with pytest.raises(DataError, match=message):
            function(RuleBase(FUZZY), DATA | {"y": values * (ROWS // 2)}, target)


def test_what_needs_a_number_refuses_a_category_by_name():
    rules, actual = RuleBase(FUZZY), classes()
    with pytest.raises(UsageError, match="decision is a category"):
        fuzzyshell.compare(rules, DATA, actual)
    with pytest.raises(UsageError, match="decision is a category"):
        evaluate(rules, DATA, actual, cutoff="Refer")
    with pytest.raises(UsageError, match="decision is a category"):
        learn(rules, DATA, actual, linear=True)
    with pytest.raises(UsageError, match="a category"):
        learn(rules, DATA, actual, coverage=0.8)
    with pytest.raises((FuzzyshellError, ValueError), match="decision is a category"):
        FuzzyClassifier(FUZZY).fit(np.column_stack(list(DATA.values())), actual == "Approve")


def test_the_slopes_of_a_class_agree_with_finite_differences():
    rules = RuleBase(FUZZY)
    output = rules.model.outputs[0]
    cases, _ = read_cases(rules, Data(DATA), noisy(classes(debt_limit=35)), output)
    problem = ClassProblem(rules.model, output, find_parameters(rules, output, cases), cases, rules)
    steps, at = 1e-7 * np.eye(len(problem.free)), np.full(len(problem.free), 0.01)
    expected = [(problem.raw(at + step, cases) - problem.raw(at - step, cases)) / 2e-7 for step in steps]
    assert np.abs(expected).max() > 1
    np.testing.assert_allclose(problem.slopes(at, cases, problem.free), expected, atol=1e-4)


def test_a_term_moves_to_where_the_classes_turn():
    learned = learn(RuleBase(FUZZY), DATA, noisy(classes(debt_limit=33)))
    found = learned.rulebase.infer_many(DATA)["decision"].band
    assert np.mean(found == classes(debt_limit=33)) > 0.99
    assert [change.split(":")[0] for change in learned.changes] == ["debt"]
    assert "Test Accuracy" in learned.rulebase.text and learned.is_better_on_test


def test_rules_that_are_right_stay_as_they_are():
    for labels in (classes(), noisy(classes())):
        learned = learn(RuleBase(FUZZY), DATA, labels, revise=True)
        assert not learned.improved and not learned.suggestions


def test_an_example_holds_a_term_back():
    text = f"{FUZZY}example\n    given score = 750, debt = 37\n    expect decision is Approve\n"
    tuned = learn(RuleBase(text), DATA, classes(debt_limit=30)).rulebase
    found = tuned.infer_many({"score": [750, 750], "debt": [37, 39]})["decision"].band
    assert list(found) == ["Approve", "Refer"]


def test_wrong_cells_of_a_category_are_mended_in_place():
    wrong = CRISP.replace("| Approve | Refer   |", "| Refer   | Approve |")
    learned = learn(RuleBase(wrong), DATA, noisy(classes(floor=0)))
    assert learned.rulebase.text.startswith(CRISP)
    assert [each.lines for each in learned.applied] == ["Approve", "Refer"]
    assert "Was Approve" in fuzzyshell.report(learned, DATA, noisy(classes(floor=0))).html()


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("    sets decision\n", "    sets decision\n    locked\n", "locked"),
        (
            "Decline |\n",
            "Decline |\nexample\n    given score = 700, debt = 9\n    expect decision is Refer\n",
            "example",
        ),
    ],
)
def test_a_cell_that_is_locked_or_promised_is_only_reported(old, new, kind):
    wrong = CRISP.replace("| Approve | Refer   |", "| Refer   | Refer   |").replace(old, new)
    learned = learn(RuleBase(wrong), DATA, classes(floor=0), revise=True)
    assert not learned.improved
    assert [(each.kind, each.lines) for each in learned.suggestions] == [(kind, "Approve")]


def test_an_ordinary_rule_changes_only_when_asked():
    rules = RuleBase(
        f"{INPUTS}\noutput decision one of Decline, Refer, Approve\n    default Approve\n"
        "if score < 650 and debt > 40 then decision is Refer\n"
        "if (score < 650 and debt <= 40) or (score >= 650 and debt > 40) then decision is Refer\n"
    )
    assert not learn(rules, DATA, classes(floor=0)).improved
    revised = learn(rules, DATA, classes(floor=0), revise=True)
    assert "if score < 650 and debt > 40 then decision is Decline" in revised.rulebase.text
    assert revised.test.figures["accuracy"] == 1


@pytest.mark.parametrize("linear", [False, True])
def test_a_number_in_a_cell_is_tuned_and_the_bars_stay_aligned(linear):
    fees = np.where(DATA["score"] >= 650, 1, 3) + np.where(DATA["debt"] > 40, 1, 0.0)
    fees[fees == 1] = 10.125
    assert table_of(learn(RuleBase(PRICES), DATA, fees, linear=linear).rulebase) == [
        "| score \\ debt | <= 40  | > 40 |",
        "| >= 650       | 10.125 | 2    |",
        "| < 650        | 3      | 4    |",
    ]


def test_a_wrong_level_in_a_cell_is_revised():
    text = FUZZY.split("policy")[0].replace("one of Decline, Refer, Approve", "from 0 to 100")
    text = text.replace("higher is better", "Decline = 10\n    Refer = 50\n    Approve = 90")
    target = RuleBase(text).infer_many(DATA)["decision"].value + RANDOM.normal(0, 1, ROWS)
    wrong = RuleBase(text.replace("| Approve   | Refer   |", "| Approve   | Decline |"))
    assert table_of(learn(wrong, DATA, target, revise=True).rulebase) == table_of(RuleBase(text))


def test_an_amount_called_loan_is_not_taken_for_an_identifier():
    rules = RuleBase('input loan from 0 to 900 in "USD"\noutput y\nalways y = loan')
    loans = np.append(np.arange(50), 7)
    assert evaluate(rules, {"loan": loans}, loans + 1).notes == []


def test_an_input_that_only_a_policy_reads_matters_to_a_category():
    rules = RuleBase(f"{CRISP}input arrears\npolicy late\n    if arrears > 0 then decision is Decline\n")
    data = DATA | {"arrears": IS_NOISE * 1.0}
    found = fuzzyshell.report(rules, data, np.where(IS_NOISE, "Decline", classes(floor=0))).importances
    assert {each.name for each in found if each.loss > 0.05} == {"score", "debt", "arrears"}
