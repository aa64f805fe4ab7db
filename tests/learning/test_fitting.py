from types import SimpleNamespace

import numpy as np
import pytest

import fuzzyshell
from benchmarks.shapes import scorecard, table_for
from fuzzyshell.datasets.cases import read_cases
from fuzzyshell.datasets.data import Data
from fuzzyshell.learning import optimisers
from fuzzyshell.learning.conclusions import keep_requirement
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.tunable import find_parameters
from tests.learning.lessons import LESSONS, error, taught, teacher_and_expert

SLOW = ("bisector", "type-2 mamdani")


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n in SLOW)) for n in LESSONS])
def test_the_teacher_is_found_again(name):
    teacher, expert = teacher_and_expert(LESSONS[name])
    tuned = fuzzyshell.learn(expert, taught(teacher), "t").rulebase
    fresh = taught(teacher, noise=0, seed=1)
    assert error(expert, fresh) > 4
    assert error(tuned, fresh) < 0.4


@pytest.mark.parametrize("method", ["hybrid", "gradient"])
def test_the_other_methods_learn_too(method):
    teacher, expert = teacher_and_expert(LESSONS["tsk"])
    tuned = fuzzyshell.learn(expert, taught(teacher), "t", method=method).rulebase
    assert error(tuned, taught(teacher, noise=0, seed=1)) < 1


def test_too_many_parameters_to_solve_for_are_descended(monkeypatch):
    monkeypatch.setattr(optimisers, "MOST_SOLVED", 3)
    monkeypatch.setattr(optimisers, "solve_qp", None)
    teacher, expert = teacher_and_expert(LESSONS["scorecard"])
    assert (
        error(fuzzyshell.learn(expert, taught(teacher), "t").rulebase, taught(teacher, noise=0, seed=1)) < 1
    )


@pytest.mark.parametrize("name", LESSONS)
def test_the_gradient_of_the_loss_matches_finite_differences(name):
    teacher, expert = teacher_and_expert(LESSONS[name])
    output = expert.model.output["y"]
    cases, _ = read_cases(expert, Data(taught(teacher, 40)), "t", output)
    problem = Problem(expert.model, output, find_parameters(expert, output, cases), 10)
    offsets = np.random.default_rng(0).normal(0, 0.05, len(problem.parameters))
    steps = 1e-5 * np.eye(len(offsets))
    expected = [
        (problem.cost(offsets + s, cases, 2) - problem.cost(offsets - s, cases, 2)) / 2e-5 for s in steps
    ]
    np.testing.assert_allclose(problem.derivatives(offsets, cases, 2, problem.free)[0], expected, 1e-3, 1e-3)


def test_a_probability_is_fitted_as_logistic_regression_would():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    x, weights = random.normal(1000, 5, (20_000, 2)) - [0, 1000], random.uniform(0, 2, 20_000)
    outcome = random.random(len(x)) < 1 / (1 + np.exp(-0.3 * (x[:, 0] - 1000) + 0.2 * x[:, 1] - weights))
    rules = fuzzyshell.loads("input a\ninput b\noutput p probability\nalways p = 0 + 0 * a + 0 * b")
    table = {"a": x[:, 0], "b": x[:, 1], "t": outcome, "w": weights}
    tuned = fuzzyshell.learn(rules, table, "t", weight="w", holdout=0).rulebase
    oracle = LogisticRegression(C=1e9).fit(x - x.mean(axis=0), outcome, sample_weight=weights)
    np.testing.assert_allclose(
        tuned.infer_many(table)["p"].value, oracle.predict_proba(x - x.mean(axis=0))[:, 1], atol=0.02
    )


def test_units_do_not_matter():
    text = "input x\n low is gaussian(center {0}, width {1})\n high is gaussian(center {2}, width {1})\n"
    text += "output y\nif x is low then y = 0 + 0 * x\nif x is high then y = 0 + 0 * x"
    x = np.random.default_rng(0).uniform(0, 1, 300)
    for unit, origin, scale in [(1, 0, 1), (1e7, 5e8, 1e-6), (1e-5, 0, 1e8)]:
        rules = fuzzyshell.loads(text.format(origin + 0.2 * unit, 0.3 * unit, origin + 0.8 * unit))
        table = {"x": origin + unit * x, "t": scale * (50 + np.sin(3 * x))}
        assert error(fuzzyshell.learn(rules, table, "t").rulebase, table) < 0.005 * scale


def test_on_little_data_the_experts_numbers_beat_a_free_fit():
    names = [f"x{index}" for index in range(12)]
    rules = "".join(f"input {name}\nalways y += 1 * {name}\n" for name in names)
    expert, errors = fuzzyshell.loads("output y\nstarts at 0\n" + rules), []
    for seed in range(6):
        random = np.random.default_rng(seed)
        x, slopes = random.normal(size=(1030, 12)), random.normal(1, 0.8, 12)
        table = dict(zip(names, x[:30].T, strict=True)) | {"t": x[:30] @ slopes + random.normal(0, 2, 30)}
        tuned = fuzzyshell.learn(expert, table, "t", holdout=0, method="hybrid").rulebase
        free = x[30:] @ np.linalg.lstsq(x[:30], table["t"])[0]
        fresh = dict(zip(names, x[30:].T, strict=True)) | {"t": x[30:] @ slopes}
        errors.append([error(tuned, fresh), np.std(free - fresh["t"]), error(expert, fresh)])
    ours, free, written = np.mean(errors, axis=0)
    assert ours < min(free, written)


def test_rules_that_are_already_right_are_kept():
    teacher, _ = teacher_and_expert(LESSONS["scorecard"])
    learned = fuzzyshell.learn(teacher, taught(teacher, noise=3), "t", seed=1)
    assert learned.rulebase.text == teacher.text
    assert "does not clearly contradict" in learned.notes[0]


def test_the_test_rows_decide_nothing_and_the_seed_everything():
    teacher, expert = teacher_and_expert(LESSONS["scorecard"])
    table = taught(teacher, noise=5) | {"firm": np.arange(400) // 8}
    first = fuzzyshell.learn(expert, table, "t", group="firm")
    assert not set(table["firm"][first.test_rows]) & set(np.delete(table["firm"], first.test_rows))
    table["x"][first.test_rows] = 1
    again, other = (fuzzyshell.learn(expert, table, "t", group="firm", seed=seed) for seed in (0, 1))
    assert again.rulebase.model == first.rulebase.model != other.rulebase.model


def test_mackey_glass(shared):
    import polars as pl

    from benchmarks.learning import anfis_grid

    table = pl.read_csv(shared / "data" / "mackey_glass.csv").drop("t")
    learned = fuzzyshell.learn(
        fuzzyshell.loads(anfis_grid(table[:500].drop("x_p6"))), table[:500], "x_p6", holdout=0
    )
    assert fuzzyshell.evaluate(learned.rulebase, table[500:], "x_p6").figures["rmse"] < 0.0015


def test_levels_keep_the_order_of_their_terms_centers_whatever_the_widths():
    text = """
    input x from 0 to 10
        low is gaussian(center 0, width 6)
        middle is gaussian(center 2, width 1)
        high is gaussian(center 10, width 6)
    output y
    if x is low then y = 1
    if x is middle then y = 2
    if x is high then y = 3
    require y rises with x
    """
    model, kept = fuzzyshell.loads(text).model, []
    parameters = SimpleNamespace(
        keep_at_least=lambda step, _: kept.append([number.value for _, number in step])
    )
    keep_requirement(parameters, model, model.requirements[0])
    assert kept == [[2, 1], [3, 2]]


@pytest.mark.parametrize(("strength", "tolerance"), [(1, 1e-5), (1e-8, 1e-12)])
def test_a_large_hessian_is_rounded_only_under_a_strong_prior(strength, tolerance):
    rules = fuzzyshell.loads(scorecard(300, 20))
    output, table = rules.model.output["y"], table_for(rules, 5000)
    table["t"] = np.random.default_rng(0).normal(size=5000)
    cases, _ = read_cases(rules, Data(table), "t", output)
    problem = Problem(rules.model, output, find_parameters(rules, output, cases), 1)
    offsets = np.zeros(len(problem.parameters))
    slopes = problem.slopes(offsets, cases, problem.free)
    gradient, hessian = problem.derivatives(offsets, cases, strength, problem.free)
    expected = slopes @ slopes.T + strength * np.eye(len(offsets))
    np.testing.assert_allclose(gradient, slopes @ (problem.raw(offsets, cases) - cases.target), atol=1e-8)
    np.testing.assert_allclose(hessian, expected, rtol=0, atol=tolerance * expected.max())
