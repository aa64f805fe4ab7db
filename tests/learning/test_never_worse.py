"""The written file is never worse on its training rows than the one given."""

import random
import re

import numpy as np
import pytest
from scipy.special import xlogy

import fuzzyshell
from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.data import DataError
from fuzzyshell.learning import tuner
from fuzzyshell.learning.fitting import Fit
from tests.checking.random_rules import rule_base
from tests.learning.lessons import LESSONS, error, taught, teacher_and_expert
from tests.oracles.generate import Generator

X = np.random.default_rng(0).uniform(0, 10, 300)


def generated(seed, rows=120):
    """A rule base and rows for it, from either generator."""
    pick, generator = random.Random(seed), Generator(seed, blanks=True)
    system = generator.system(pick.choice(["tsk", "scorecard"]))
    records = generator.records(system, rows)
    table = {name: [record[name] for record in records] for name in records[0]}
    if seed % 2:
        return system.text, table
    return rule_base(seed), table | {"b": table["c"], "c": pick.choices("pqr", k=rows)}


def loss(values, target, weights, is_probability):
    if is_probability:
        values = values.clip(1e-15, 1 - 1e-15)
        return -np.average(xlogy(target, values) + xlogy(1 - target, 1 - values), weights=weights)
    return np.average((values - target) ** 2, weights=weights)


def check(seed):
    text, table = generated(seed)
    pick, noise = random.Random(seed), np.random.default_rng(seed)
    rules = fuzzyshell.loads(text)
    output = rules.model.output["y"]
    shaken = re.sub(r"(then y [-+]?= -?)(\d+)", lambda m: f"{m[1]}{int(m[2]) + pick.randint(0, 3)}", text)
    truth = fuzzyshell.loads(shaken).infer_many(table)["y"].value
    if output.probability:
        target = np.where(np.isnan(truth), np.nan, noise.random(len(truth)) < truth)
    else:
        target = (truth + noise.standard_t(3, len(truth)) * pick.choice([0.01, 1])).clip(*output.range)
    weights = noise.exponential(size=len(target)) ** pick.choice([0, 2])
    options = {
        "method": pick.choice(["newton", "newton", "hybrid", "gradient"]),
        "prune": pick.random() < 0.5,
        "revise": seed % 3 == 0,
        "linear": pick.random() < 0.3,
        "holdout": pick.choice([0, 0.2]),
        "seconds": pick.choice([None, None, 1e-6]),
        "epochs": pick.choice([1, 10]),
    }
    try:
        learned = fuzzyshell.learn(rules, table, target, output="y", weight=weights, **options)
    except DataError:  # too few rows have a value
        return False
    before, after = (each.infer_many(table)["y"].value for each in (rules, learned.rulebase))
    rows = np.setdiff1d(np.flatnonzero(np.isfinite(before + target)), learned.test_rows)
    was, now = (loss(each[rows], target[rows], weights[rows], output.probability) for each in (before, after))
    assert now <= was * (1 + 1e-9), (seed, options)
    return learned.improved


@pytest.mark.parametrize("seeds", [[0, 6, 12, 13, 15], pytest.param(range(120), marks=pytest.mark.slow)])
def test_generated_rule_bases(seeds):
    assert np.mean([check(seed) for seed in seeds]) > 0.3


def test_one_wild_row_past_the_range_does_not_take_over_the_fit():
    text = "input x from 0 to 10\noutput y from -10 to 10\nstarts at 3\nalways y += 1 * x ^ -2\n"
    x = np.append(X[1:], 1e-3)
    table = {"x": x, "t": (1 + 3 / x**2).clip(-10, 9)}
    tuned = fuzzyshell.learn(fuzzyshell.loads(text), table, "t", holdout=0).rulebase
    assert error(tuned, table) < 0.4


def test_rows_that_all_start_past_the_range_are_led_back():
    rules = fuzzyshell.loads("input x\noutput y from 300 to 850\nalways y = 0 + 0 * x\n")
    table = {"x": X, "t": 400 + 30 * X}
    assert error(fuzzyshell.learn(rules, table, "t").rulebase, table) < 1


def test_a_term_does_not_widen_over_rows_that_the_default_suits():
    text = "input x from 0 to 10\n low falls from 1 to 4\n all falls from 4 to 4\noutput y from 0 to 10\n"
    text += "default 9\nif x is low then y = 1\nif x is all then y = 3\n"
    table = {"x": X, "t": np.where(X < 4, 2 + X / 20, 9)}
    assert error(fuzzyshell.learn(fuzzyshell.loads(text), table, "t", holdout=0).rulebase, table) < 0.05


def test_a_small_gain_that_may_be_luck_does_not_move_every_number():
    rules = fuzzyshell.load("rulebases/mortgage.frules")
    learned = fuzzyshell.learn(rules, "rulebases/samples/boston_1990.csv", "denied=0")
    assert learned.strength is None and 0 < len(learned.changes) <= 10


@pytest.mark.slow
def test_pruning_keeps_the_rules_that_matter(shared):
    rules, data = fuzzyshell.load("rulebases/mortgage.frules"), shared / "data" / "mortgage_boston_hmda.csv"
    whole, pruned = (
        [fuzzyshell.learn(rules, data, "denied=0", prune=prune, seed=seed) for seed in range(4)]
        for prune in (False, True)
    )

    def change(figure):
        return np.mean([each.after["test"].figures[figure] for each in pruned]) - np.mean(
            [each.after["test"].figures[figure] for each in whole]
        )

    # Removals are judged by the log loss. With fewer rules the ranking is a little coarser.
    assert change("log_loss") < 0 and change("auc") > -0.01
    assert all(0 < len(each.pruned) < 12 for each in pruned)


@pytest.mark.parametrize("spoiled", [("starts at 50", "starts at 90"), ("x from 0 to 100", "x from 0 to 99")])
def test_a_fit_that_is_worse_or_refuses_rows_is_not_written(monkeypatch, spoiled):
    teacher, expert = teacher_and_expert(LESSONS["scorecard"])
    start = expert if "starts" in spoiled[0] else teacher
    monkeypatch.setattr(tuner, "fit", lambda *_: Fit(fuzzyshell.loads(start.text.replace(*spoiled)), ""))
    assert not fuzzyshell.learn(expert, taught(teacher), "t", holdout=0).improved


def test_the_summary_counts_band_changes_and_owns_up_to_a_test_that_is_no_better(monkeypatch):
    text = 'input x\noutput y\nband "Low" below 5\nband "High" otherwise\nalways y = 0 + 1 * x\n'
    rules, firms = fuzzyshell.loads(text), np.arange(300) // 10
    good = fuzzyshell.learn(rules, {"x": X, "t": X + 2}, "t", group=firms)
    assert good.to_dict()["band_changes"] == {"y": np.sum((X >= 3) & (X < 5))}
    assert good.is_better_on_test and not good.notes
    assert good.band_summary.startswith(f"{good.band_changes['y']} of 300 rows")

    untouched = provenance.Division(np.arange(300) < 30)
    monkeypatch.setattr(provenance, "divided", lambda *_: untouched)
    bad = fuzzyshell.learn(rules, {"x": X}, np.where(untouched.is_test, X, X + 2))
    assert bad.improved and bad.to_dict()["better_on_test"] is False
    assert bad.notes == ["On the test rows, the tuned file is no better than the one you gave."]
