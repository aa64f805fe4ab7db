"""Whether the 95% intervals hold the truth as often as they say, by seeded simulation."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import fuzzyshell
from fuzzyshell.evaluation import metrics
from fuzzyshell.evaluation.intervals import Sampling, rate

RULES = fuzzyshell.loads(
    "input x from 0 to 1\noutput p from 0 to 1\n    higher is worse\n"
    'band "Lo" below 0.3\nband "Hi" otherwise\n'
    "always p = 1 * x"
)


class World(NamedTuple):
    """Normal scores, with those of the bad rows `apart` deviations higher."""

    rows: int
    rate: float
    apart: float
    hidden: float = 0  # the share of bad rows that look like good ones
    weighting: float = 0  # the deviation of the weights' logarithms
    group_size: int = 1
    likeness: float = 0  # the correlation within a group

    def draw(self, random):
        groups, size = np.arange(self.rows) // self.group_size, self.rows
        luck = np.where(random.random(size) < self.likeness, random.random(size)[groups], random.random(size))
        is_bad = luck < self.rate
        shared = random.normal(size=(size, 2))[groups, is_bad.astype(int)]
        noise = self.likeness**0.5 * shared + (1 - self.likeness) ** 0.5 * random.normal(size=size)
        score = noise + self.apart * (is_bad & (random.random(size) >= self.hidden))
        weights = random.lognormal(0, self.weighting, size)
        return self.chance(score), is_bad, weights, groups if self.group_size > 1 else None

    def chance(self, score):
        return expit(logit(self.rate) + self.apart * (score - self.apart / 2))

    def truth(self):
        """AUC and KS by their formulas, and the others by integration."""
        score = np.linspace(-8, 13, 20_001)
        good, chance, seen = stats.norm.pdf(score), self.chance(score), 1 - self.hidden
        bad = self.rate * (seen * stats.norm.pdf(score - self.apart) + self.hidden * good) / good.sum()
        good = (1 - self.rate) * good / good.sum()
        return {
            "auc": seen * stats.norm.cdf(self.apart / 2**0.5) + self.hidden / 2,
            "ks": seen * (2 * stats.norm.cdf(self.apart / 2) - 1),
            "brier": bad @ (1 - chance) ** 2 + good @ chance**2,
            "log_loss": -bad @ np.log(chance) - good @ np.log((1 - chance).clip(1e-15)),
            "accuracy": bad @ (chance >= 0.5) + good @ (chance < 0.5),
        }


# Each with the most that the AUC's interval may cover.
# Near 1 it must allow for bad rows that hide, so it is cautious.
WORLDS = {
    "ordinary": (World(200, 0.3, 1.2), 0.985),
    "ten bad rows": (World(2000, 0.005, 1.2), 0.985),
    "weights": (World(1000, 0.03, 1.2, weighting=1), 0.985),
    "groups": (World(1000, 0.1, 1.2, group_size=20, likeness=0.5), 0.995),
    "ten groups": (World(1000, 0.3, 1.2, group_size=100, likeness=0.3), 0.995),
    "nearly perfect": (World(1000, 0.01, 3), 1),
    "bad rows that hide": (World(500, 0.03, 5, hidden=0.15), 1),
}


def coverage(found, truth):
    return np.mean([low <= truth <= high for _, low, high in found])


@pytest.mark.parametrize(("runs", "least"), [(120, 0.88), pytest.param(2000, 0.925, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", WORLDS)
def test_coverage_for_yes_or_no(name, runs, least):
    (world, most), random = WORLDS[name], np.random.default_rng(0)
    truth, found = world.truth(), []
    while len(found) < runs:
        chance, is_bad, weights, groups = world.draw(random)
        if is_bad.any():
            figures = metrics.outcome_figures(chance, is_bad, weights)
            figures["accuracy"] = metrics.share((chance >= 0.5) == is_bad, weights)
            sampling = Sampling(world.rows, groups)
            found.append({key: sampling.estimate(figures[key]) for key in truth})
    covered = {key: coverage([each[key] for each in found], truth[key]) for key in truth}
    assert min(covered.values()) >= least, covered
    assert runs < 1000 or covered["auc"] <= most


@pytest.mark.parametrize(("runs", "least"), [(150, 0.88), pytest.param(2000, 0.93, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("law", "rows", "truth"),
    [("normal", 20, {"rmse": 1, "mae": (2 / np.pi) ** 0.5}), ("laplace", 100, {"rmse": 2**0.5, "mae": 1})],
)
def test_coverage_for_numbers(law, rows, truth, runs, least):
    ones, errors = np.ones(rows), getattr(np.random.default_rng(0), law)(size=(runs, rows))
    found = [metrics.number_figures(1 + each, ones, ones) for each in errors]
    for key, value in truth.items():
        assert coverage([Sampling(rows).estimate(each[key]) for each in found], value) >= least


@pytest.mark.parametrize("hits", [0, 1, 5, 50, 200])
def test_a_plain_rate_is_close_to_jeffreys(hits):
    _, low, high = Sampling(200).estimate(metrics.share(np.arange(200) < hits, np.ones(200)))
    assert (low, high) == pytest.approx(stats.beta(hits + 0.5, 200.5 - hits).interval(0.95), abs=3e-3)


def test_perfect_separation_of_few_rows_proves_little():
    table = {"x": np.linspace(0, 1, 1000), "t": np.arange(1000) >= 995, "g": np.arange(1000) // 3}
    alone, grouped = (fuzzyshell.evaluate(RULES, table, "t", group=g).estimates for g in (None, "g"))
    assert (alone["auc"].value, alone["auc"].high) == pytest.approx((1, 1))
    assert grouped["auc"].low < alone["auc"].low and 0.7 < alone["auc"].low < 0.9
    assert alone["ks"].low < 0.7 and alone["gini"].low == pytest.approx(2 * alone["auc"].low - 1)


def test_one_bad_row_or_one_group_gives_no_bound():
    table = {"x": np.linspace(0, 1, 50), "t": np.arange(50) == 40, "u": np.arange(50) % 2, "g": ["a"] * 50}
    assert fuzzyshell.evaluate(RULES, table, "t").estimates["auc"][1:] == (0, 1)
    assert fuzzyshell.evaluate(RULES, table, "u", group="g").estimates["accuracy"][1:] == (0, 1)


def test_calibration_counts_a_group_of_copies_once():
    x, t, *_ = World(200, 0.3, 1.2).draw(np.random.default_rng(0))
    copies = {"x": x.repeat(9), "t": t.repeat(9), "g": np.arange(200).repeat(9)}
    once = fuzzyshell.evaluate(RULES, {"x": x, "t": t}, "t").calibration[0].actual
    found = fuzzyshell.evaluate(RULES, copies, "t", group="g").calibration[0].actual
    assert found == pytest.approx(once, abs=3e-3)


@pytest.mark.parametrize("rows", [100_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_every_row_counts_when_few_are_bad(rows):
    random = np.random.default_rng(1)
    is_bad = np.arange(rows) < rows // 20_000
    table = {"x": expit(random.normal(size=rows) + 1.2 * is_bad), "t": is_bad}
    found = fuzzyshell.report(RULES, table, "t", seconds=0.1)
    value, low, high = found.evaluation.estimates["auc"]
    assert value == pytest.approx(roc_auc_score(is_bad, table["x"]))
    assert low < stats.norm.cdf(1.2 / 2**0.5) < high and high - low > 0.6 / is_bad.sum() ** 0.5
    assert found.importances[0].loss == pytest.approx(value - 0.5, abs=0.6 / is_bad.sum() ** 0.5)


def test_evaluate_compare_and_report_agree():
    world = World(300, 0.3, 1.2, weighting=0.5, group_size=5, likeness=0.5)
    table = dict(zip("xtwg", world.draw(np.random.default_rng(0)), strict=True))
    options = {"weight": "w", "group": "g"}
    expected = fuzzyshell.evaluate(RULES, table, "t", **options).estimates
    assert fuzzyshell.report(RULES, table, "t", **options).evaluation.estimates == expected
    compared = fuzzyshell.compare(RULES, table, "t", models="regression", folds=2, **options)
    for name, estimate in compared.entries["written"].figures.items():
        assert estimate == pytest.approx(expected[name])


def test_two_groups_that_agree_by_luck_give_no_narrower_interval_than_their_rows():
    hits, weights, rows = np.arange(1000) % 5 == 0, np.ones(1000), np.ones(1000, bool)
    grouped, single = rate(hits, weights, np.arange(1000) // 500, rows), rate(hits, weights, None, rows)
    assert grouped.low < single.low < 0.2 < single.high < grouped.high
