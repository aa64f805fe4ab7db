"""Taking some of what `learn` proposes."""

import pickle

import numpy as np
import pytest

import fuzzyshell

WRITTEN = """input x from 0 to 1
input z from 0 to 1
input c one of a, b
output y
    starts at 1
table grid
    adds to y
    | c | y |
    | a | - |
    | b | 1 |
rule up if x > 0.5 then y += 2
rule down if z > 0.5 then y += 1
"""
TRUE = {"starts at 1": "starts at 4", "| b | 1 |": "| b | -12 |", "y += 2": "y += 7", "y += 1": "y -= 3"}


def table_for(text):
    pick = np.random.default_rng(0)
    table = {"x": pick.random(300), "z": pick.random(300), "c": pick.choice(["a", "b"], 300).tolist()}
    return table | {"t": fuzzyshell.loads(text).infer_many(table)["y"].value}


def with_true(*pieces):
    text = WRITTEN
    for piece in pieces:
        text = text.replace(piece, TRUE[piece])
    return text


@pytest.mark.slow
def test_each_change_can_be_taken_alone_and_is_measured_again():
    rules, table = fuzzyshell.loads(WRITTEN), table_for(with_true(*TRUE))
    learned = pickle.loads(pickle.dumps(fuzzyshell.learn(rules, table, "t")))
    changes = sorted(learned.number_changes, key=lambda each: each.line)
    assert learned.with_only(changes) is learned and learned.with_only([]).rulebase.text == WRITTEN
    for change, piece in zip(changes, TRUE, strict=True):
        alone = learned.with_only([change])
        assert alone.rulebase.model == fuzzyshell.loads(with_true(piece)).model
        errors = (table["t"] - table_for(with_true(piece))["t"])[learned.test_rows]
        assert alone.test.figures["rmse"] == pytest.approx(np.mean(errors**2) ** 0.5)
        assert f"Test RMSE {np.mean(errors**2) ** 0.5:.3g}," in alone.rulebase.text
        assert any("no better" in note for note in alone.notes) != alone.is_better_on_test


def test_a_promise_that_needs_two_changes_breaks_with_one():
    example = "example\n given x = 1, z = 1, c = a\n expect y = 4 ± 1\n"
    learned = fuzzyshell.learn(
        fuzzyshell.loads(WRITTEN + example), table_for(with_true("y += 2", "y += 1")), "t"
    )
    assert len(learned.number_changes) == 2 and not learned.broken_promises
    assert learned.with_only(learned.number_changes[:1]).broken_promises.examples


@pytest.mark.slow
def test_the_suggestions_of_an_earlier_run_can_be_given():
    rules = fuzzyshell.loads(WRITTEN.replace("rule up if x > 0.5 then y += 2\n", ""))
    table = table_for(with_true(*TRUE))
    asked = fuzzyshell.learn(rules, table, "t", revise=True)
    assert asked.applied and fuzzyshell.learn(rules, table, "t", revise=[]).applied == []
    assert fuzzyshell.learn(rules, table, "t", revise=asked.applied).rulebase.text == asked.rulebase.text


def test_a_header_may_have_an_equals_sign():
    rules = fuzzyshell.loads("input x\noutput y probability\nalways y = x")
    table = {"x": [1, 2, 3, 4], "dpd>=90": ["yes", "yes", "no", "no"]}
    assert fuzzyshell.evaluate(rules, table, "dpd>=90=no").figures["auc"] == 1
