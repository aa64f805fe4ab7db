import os
import signal

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import fuzzyshell
from fuzzyshell.candidates.predicates import Clause, Predicate, RiskFactor
from fuzzyshell.checking.checking import check
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.errors import UsageError
from fuzzyshell.induction.draft import written
from fuzzyshell.induction.scorecard import breakpoints, fitting, writing
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.objective import Objective
from fuzzyshell.induction.scorecard.pruning import pruned
from fuzzyshell.language import format_text
from fuzzyshell.model import And, Or, variables_in


def loans(rows=2500, seed=0):
    """A table with every kind of column, and the true log odds."""
    random = np.random.default_rng(seed)
    table = {
        "income": random.lognormal(10.8, 0.6, rows).round(),
        "debt_pct": random.uniform(0, 80, rows).round(1),
        "late": random.poisson(0.6, rows),
        "years": random.uniform(0, 40, rows).round(1),
        "job": random.choice(["office", "trade", "self employed", "none", "farm"], rows),
        "owner": random.choice(["yes", "no"], rows),
        "noise": random.normal(size=rows),
    }
    gaps = random.random(rows) < 0.1
    odds = 3 * np.interp(table["debt_pct"], [40, 50], [0, 1]) + 0.7 * table["late"] - 2.5 + 1.5 * gaps
    odds += 3 * (table["owner"] == "no") * np.interp(table["income"], [35e3, 45e3], [1, 0])
    odds += 1.2 * (table["job"] == "none") - 0.8 * (table["job"] == "office")
    odds += 2 * np.abs(table["years"] - 20) / 20 - 1
    table["years"][gaps] = np.nan
    return table | {"bad": (random.random(rows) < expit(odds)).astype(int)}, odds


def scores(rules, table):
    return rules.infer_many(table)[rules.outputs[0]].value


def sizes(rules):
    return [len(r.condition.conditions) if isinstance(r.condition, And | Or) else 1 for r in rules.rules]


@pytest.fixture(scope="module")
def induced():
    return fuzzyshell.induce(loans()[0], "bad")


def test_it_comes_close_to_the_true_odds(induced):
    table, odds = loans(20_000, seed=1)
    chances = scores(induced.rulebase, table)
    assert roc_auc_score(table["bad"], chances) > roc_auc_score(table["bad"], odds) - 0.012
    assert np.abs(chances - expit(odds)).mean() < 0.06


def test_it_finds_the_joint_rule_and_the_breakpoints(induced):
    model = induced.rulebase.model
    assert any(set(variables_in(rule.condition)) == {"income", "owner"} for rule in model.rules)
    usual = {"income": 60_000, "late": 0, "years": 20, "job": "farm", "owner": "yes", "noise": 0}
    chances = scores(induced.rulebase, [usual | {"debt_pct": debt} for debt in (10, 37, 53, 75)])
    steps = np.diff(np.log(chances / (1 - chances)))
    assert steps == pytest.approx([0, 3, 0], abs=0.7)


def test_the_file_is_tidy_and_passes_check(induced):
    text = induced.rulebase.text
    assert format_text(text) == text
    assert text.count("# Support: ") == len(induced.rulebase.rules)
    assert not [finding for finding in check(induced.rulebase, seconds=0.3) if finding.severity == "error"]


def test_the_figures_are_those_of_the_written_file(induced):
    table = pd.DataFrame(loans()[0]).iloc[induced.test_rows]
    auc = roc_auc_score(table["bad"], scores(fuzzyshell.loads(induced.rulebase.text), table))
    assert (induced.test.rows, induced.test.figures["auc"]) == (500, pytest.approx(auc))


def test_learn_takes_the_file(induced):
    learned = fuzzyshell.learn(induced.rulebase, loans(600, seed=2)[0], "bad", epochs=2)
    assert len(learned.rulebase.rules) == len(induced.rulebase.rules)


@pytest.mark.parametrize("seed", range(8))
def test_the_text_says_what_was_fitted(seed):
    """On random targets full of joint effects, with rare categories, spikes, gaps and lets."""
    random, rows = np.random.default_rng(seed), 700
    x = random.normal(size=(4, rows))
    x[1] = x[0] + x[1] / 5
    x[2][random.random(rows) < 0.2] = 0
    codes = random.integers(5, size=rows), (random.random(rows) ** 3 * 90).astype(int), x[3] > 0.5
    parts = [x[0] > 0, x[0] - x[1] > 0.1, x[2] == 0, np.abs(x[2]) < 1, codes[0] < 2, codes[1] % 2, codes[2]]
    parts.append(gaps := random.random(rows) < 0.15)
    y = sum(random.normal() * parts[a] * parts[b] for a, b in random.integers(len(parts), size=(12, 2)))
    table = {"a": x[0], "b": x[1], "c": x[2], "d": np.where(gaps, np.nan, x[3]), "flag": codes[2]}
    table |= {"few": [f"k{code}" for code in codes[0]], "many": [f"m{code}" for code in codes[1]]}
    task = prepare(Data(table), y + random.normal(size=rows) / 4, holdout=0).task
    card = fitting.fitted(task)[0]
    rules = written(writing.drafted(card, task), task)
    expected = (card.scores * card.objective.unit + card.objective.origin).clip(*task.output.range)
    assert np.abs(scores(rules, table) - expected).max() < 0.12 * y.std()
    assert len(rules.rules) <= 30 and max(sizes(rules)) <= 3
    assert max(len(variable.terms) for variable in rules.model.variable.values()) <= 5


@pytest.mark.parametrize(("rules", "conditions"), [(1, 3), (4, 1), (6, 2)])
def test_the_budget_is_kept(rules, conditions):
    found = fuzzyshell.induce(loans(1200)[0], "bad", rules=rules, conditions=conditions).rulebase
    assert len(found.rules) == rules and max(sizes(found)) <= conditions
    assert "debt_pct" in found.inputs


def test_directions_are_kept_and_proved_even_against_the_data():
    table, _ = loans(1500)
    rises, falls = ["debt_pct", "years", "noise"], ["income", "owner", "late"]
    rules = fuzzyshell.induce(table, "bad", rises=rises, falls=falls).rulebase
    promised = {each.variable: each.rises for each in rules.model.requirements}
    assert promised == {name: name in rises for name in rules.inputs if name != "job"}
    assert "late" not in rules.inputs
    proofs = [finding for finding in check(rules, seconds=1) if "proved" in finding.code]
    assert len(proofs) == len(promised)
    before = scores(rules, table)
    assert (scores(rules, table | {"years": table["years"] + 5}) >= before - 1e-12).all()
    assert (scores(rules, table | {"income": table["income"] * 1.2}) <= before + 1e-12).all()


def test_a_ratio_becomes_a_let():
    random = np.random.default_rng(0)
    value = random.lognormal(12, 1, 1500)
    share = random.uniform(0.5, 1.1, 1500)
    table = {"loan": value * share, "value": value, "bad": random.random(1500) < expit(20 * (share - 0.9))}
    with_let, without = (fuzzyshell.induce(table, "bad", lets=lets) for lets in (True, False))
    assert "loan / max(value, " in with_let.rulebase.text and not without.rulebase.model.lets
    assert with_let.test.figures["log_loss"] < without.test.figures["log_loss"]
    assert len(with_let.rulebase.rules) < len(without.rulebase.rules)
    lenient = fuzzyshell.induce(table, "bad", lenient=True).rulebase
    assert lenient.model.lets and lenient.decide({"loan": 5, "value": 0}).error is None
    assert {each.variable: each.rises for each in with_let.rulebase.model.requirements} == {
        "loan": True,
        "value": False,
    }
    assert sum("proved" in finding.code for finding in check(with_let.rulebase, seconds=1)) == 2


def test_exactly_equal_columns_make_no_rule():
    random = np.random.default_rng(0)
    stated, same = random.lognormal(10, 1, 800), random.random(800) < 0.4
    table = {"stated": stated, "checked": stated + ~same * random.normal(0, 500, 800)}
    found = fuzzyshell.induce(table, random.random(800) < np.where(same, 0.05, 0.6))
    assert not found.rulebase.model.lets


def test_a_numeric_target_in_any_unit():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (2, 600))
    y = np.minimum(x[0], 0.5) + (x[1] > 0.7) * 0.3 + random.normal(size=600) * 0.02
    for unit, origin in ((1, 0), (1e-9, 0), (1e6, 1e12)):
        found = fuzzyshell.induce({"a": x[0] * unit + origin, "b": x[1]}, y * unit + origin)
        assert found.test.figures["rmse"] < 0.045 * unit


def test_noise_gives_no_confident_rules():
    random = np.random.default_rng(0)
    table = {f"x{at}": random.normal(size=1500) for at in range(10)}
    found = fuzzyshell.induce(table, random.random(1500) < 0.3)
    assert sum(size > 1 for size in sizes(found.rulebase)) <= 1
    assert found.test.predicted.std() < 0.05


def test_weights_move_the_chances():
    table, _ = loans(1200)
    found = fuzzyshell.induce(table | {"w": np.where(table["bad"], 1, 9)}, "bad", weight="w", holdout=0)
    weighted = np.average(found.training.predicted, weights=found.training.weights)
    assert weighted == pytest.approx(np.average(table["bad"], weights=found.training.weights), abs=0.005)
    assert "w" not in found.rulebase.inputs


def test_copies_within_a_group_are_no_new_evidence():
    random = np.random.default_rng(0)
    table = {f"x{at}": np.repeat(random.normal(size=60), 15) for at in range(5)}
    table |= {"y": table["x0"] + np.repeat(random.normal(size=60), 15), "firm": np.repeat(range(60), 15)}
    table["x4"] = table["x4"] + random.normal(0, 0.01, 900)  # exact copies would be noticed without a group
    alone = fuzzyshell.induce(table, "y", ignore="firm", holdout=0).rulebase
    grouped = fuzzyshell.induce(table, "y", group="firm", holdout=0).rulebase
    assert len(grouped.rules) <= 6 < len(alone.rules)


def test_a_large_table_is_searched_on_a_sample_and_calibrated_on_all(monkeypatch):
    monkeypatch.setattr(fitting, "SEARCH_ROWS", 800)
    monkeypatch.setattr(fitting, "MOST_INPUTS", 6)
    table, odds = loans(6000)
    table["bad"] = np.random.default_rng(1).random(6000) < expit(odds - 4)
    found = fuzzyshell.induce(table, "bad", holdout=0)
    assert found.training.predicted.mean() == pytest.approx(table["bad"].mean(), abs=0.003)
    assert "noise" not in found.rulebase.inputs and "Only the 6 columns" in " ".join(found.notes)


def test_the_same_seed_gives_the_same_file(induced):
    assert fuzzyshell.induce(loans()[0], "bad").rulebase.text == induced.rulebase.text
    assert fuzzyshell.induce(loans()[0], "bad", seed=1).rulebase.text != induced.rulebase.text


def test_no_time_still_gives_rules():
    found = fuzzyshell.induce(loans()[0], "bad", seconds=0, rules=5)
    assert "Time ran out" in found.notes[-1] and len(found.rulebase.rules) == 5
    assert found.test.figures["auc"] > 0.8


def test_an_interruption_keeps_the_best_so_far():
    seen = []

    def progress(fraction):
        seen.append(fraction)
        os.kill(os.getpid(), signal.SIGINT)

    found = fuzzyshell.induce(loans()[0], "bad", progress=progress)
    assert found.interrupted and len(seen) == 1 and found.test.figures["auc"] > 0.8
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": 5000}, "up to 300 rules"),
        ({"conditions": 0}, "1 to 6 conditions"),
        ({"rises": "job"}, "no order"),
        ({"rises": "late", "falls": "late"}, "both rise and fall"),
        ({"rises": "late", "ignore": "late"}, "not among the inputs"),
        ({"method": "scorcard"}, "Did you mean 'scorecard'"),
        ({"type2": True}, "no option 'type2'"),
        ({"holdout": 1}, "fraction"),
    ],
)
def test_senseless_requests(options, message):
    with pytest.raises(UsageError, match=message):
        fuzzyshell.induce(loans(100)[0], "bad", **options)


def small_card():
    task = prepare(Data(loans(3000)[0]), "bad", holdout=0, inputs="debt_pct,income,noise").task
    rows = Objective(
        [RiskFactor(*pair) for pair in zip(task.inputs, task.cases.columns, strict=True)], task.cases
    )
    ramps = [
        Predicate(0, "ramp", (25.05, 60.05)),
        Predicate(1, "ramp", (30_000.5, 70_000.5)),
        Predicate(2, "ramp", (-1, 1)),
    ]
    premises = [(), (Clause(ramps[0]),), (Clause(ramps[0]), Clause(ramps[1], True)), (Clause(ramps[2]),)]
    return Scorecard(rows, premises, np.zeros(4)).fit(20), ramps


def test_the_slopes_of_breakpoints_match_finite_differences():
    card, ramps = small_card()
    factors = card.objective.factors
    ranks = np.array([factors[test.factor].rank(test.values) for test in ramps])
    jacobian = breakpoints._jacobian(card, ramps, ranks)[len(card.points) :]
    for at, test in enumerate(ramps[:2]):
        for end, shift in enumerate(np.eye(2) * 1e-3):
            moved = breakpoints._shifted(factors[at], test, ranks[at], shift)
            change = (breakpoints.with_moves(card, {test: moved}, card.points).scores - card.scores) / 1e-3
            assert np.abs(change - jacobian[2 * at + end]).mean() < 0.2 * np.abs(change).mean()


def test_pruning_drops_the_rule_that_refitting_misses_least():
    card, _ = small_card()
    subsets = [card.premises[:at] + card.premises[at + 1 :] for at in range(1, 4)]
    best = min(
        (Scorecard(card.objective, subset, np.zeros(3)).fit(20) for subset in subsets),
        key=lambda c: c.penalised_cost,
    )
    assert pruned(card, 2).premises == best.premises


def test_home_equity_loans(shared):
    found = fuzzyshell.induce(shared / "data" / "home_equity_hmeq.csv", "defaulted=1")
    assert found.test.figures["auc"] > 0.9
