"""Reruns the papers' experiments on public data: python -m benchmarks.papers [LINE ...]

Every choice of inputs and every fit sees the training rows alone.
--scale shortens the searches and the repeats; the targets are judged at 1.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from sklearn.model_selection import GroupKFold, KFold

import fuzzyshell
from benchmarks.findings import DATA, Finding, main
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.datasets.splits import held_out
from fuzzyshell.evaluation import baselines
from fuzzyshell.evaluation.intervals import Sampling
from fuzzyshell.evaluation.metrics import share
from fuzzyshell.evaluation.significance import two_proportions
from fuzzyshell.induction.networks import grid
from fuzzyshell.selection.fitness import by_rules

CODED = ["a4", "a5", "a6", "a12"]  # the Australian columns whose numbers are categories
FIVE = [
    "competitiveness_index",
    "current_account_pct_gdp",
    "rule_of_law",
    "debt_service_pct_exports",
    "gdp_deflator_inflation_pct",
]
# The target: the best figure of scikit-learn's usual models, with plainer preprocessing than this run's.
SOVEREIGN_MAE = 8.4
SPLITS = 20  # for a comparison with logistic regression; one split of a few hundred rows is mostly luck
INVESTMENT_GRADE = 52.5


def read(name):
    return pl.read_csv(DATA / f"{name}.csv", infer_schema_length=None)


def times(count, scale):
    return range(max(1, round(count * scale)))


def by_fuzzy(train, test, target, **options):
    rules = fuzzyshell.induce(train, target, holdout=0, lenient=True, **options).rulebase
    return rules.infer_many(test)[rules.outputs[0]].value


def by_baseline(name, train, test, target, seed=0, **options):
    task = prepare(Data(train), target, holdout=0, lenient=True, **options).task
    unseen = replace(task.cases, columns=Data(test).encode(task.inputs).columns)
    return baselines.predictions(name, task.inputs, task.cases, unseen, seed)


def against_regression(what, ours, theirs, shown):
    """The mean difference over the splits, with the standard error that the splits alone give it."""
    differences = np.subtract(ours, theirs)
    error = differences.std() / len(differences) ** 0.5
    figure = f"{differences.mean():+{shown}} ± {error:{shown}}"
    return Finding(f"{what} less regression", figure, "at most 0", differences.mean() <= 0)


def type2_network(table, scale, **options):
    """400 rows to train on: the first 400, as in the paper, and then random ones."""
    models = {
        baselines.title(name, True): partial(by_baseline, name)
        for name in ("regression", "forest", "svm", "network")
    }
    network = partial(by_fuzzy, method="cluster")
    models |= {"Type-1": network, "Type-2": partial(network, type2=True)}
    models["Type-2, 16 rules on all inputs"] = partial(network, type2=True, rules=16, conditions=15)
    orders = [table, *(table.sample(fraction=1, shuffle=True, seed=seed) for seed in times(SPLITS, scale))]
    errors = defaultdict(list)
    for what, model in models.items():
        right = []
        for seed, rows in enumerate(orders):
            chances, actual = (
                model(rows[:400], rows[400:], "approved", seed=seed, **options),
                rows[400:, "approved"].to_numpy(),
            )
            errors[what].append(np.mean((chances - actual) ** 2) ** 0.5)
            right.append(np.mean((chances >= 0.5) == actual))
        first, *others = errors[what]
        yield Finding(what, f"RMSE {np.mean(others):.4f}, {np.mean(right[1:]):.1%}; first 400: {first:.3f}")
    yield against_regression("Type-2", errors["Type-2"][1:], errors["Logistic regression"][1:], ".4f")


def japanese(scale):
    return type2_network(read("japanese_credit").drop_nulls(), scale)


def australian(scale):
    return type2_network(read("australian_credit"), scale, categories=CODED)


def sovereigns():
    table = read("sovereign_ratings_panel")
    return table.filter(pl.col("year").is_between(2011, 2013) & pl.col("rating_score").is_not_null())


def best_four(train, inputs, group):
    task = prepare(Data(train), "rating_score", inputs=inputs, group=group, holdout=0, lenient=True).task
    subsets = map(frozenset, combinations(range(len(inputs)), min(4, len(inputs))))
    return [inputs[at] for at in sorted(max(subsets, key=by_rules(task, lambda fold: grid.fit(fold).model)))]


def anfis(table, choose, scale, group="iso3", goal=None):
    """Five folds. `choose` gives the inputs for a fold's training rows."""
    folds = (
        GroupKFold(5).split(table, groups=table[group])
        if group
        else KFold(5, shuffle=True, random_state=0).split(table)
    )
    predicted, actual, graded = defaultdict(list), [], []
    for _, (rows, others) in zip(times(5, scale), folds, strict=False):
        train, test = table[rows], table[others]
        inputs = choose(train)
        actual += test["rating_score"].to_list()
        graded += list(by_baseline("regression", train, test, "investment_grade", inputs=inputs) >= 0.5)
        for name in ("regression", "forest", "svm", "network"):
            values = by_baseline(name, train, test, "rating_score", inputs=inputs)
            predicted[baselines.title(name, False)] += list(values)
        for what, used in (("every input", inputs), ("the best four", best_four(train, inputs, group))):
            values = by_fuzzy(train, test, "rating_score", method="grid", inputs=used, group=group)
            predicted[f"ANFIS, {what}"] += list(values)
    actual = np.array(actual)
    is_investment = actual > INVESTMENT_GRADE
    errors = {what: np.abs(values - actual) for what, values in predicted.items()}
    yield Finding(f"{len(actual)} rows", "MAE, 1−MAPE, grade")
    yield Finding("Logistic regression", f"{np.mean(graded == is_investment):.1%}")
    for what, each in errors.items():
        close = 1 - np.mean(each[actual > 0] / actual[actual > 0])
        right = np.mean((np.array(predicted[what]) > INVESTMENT_GRADE) == is_investment)
        finding = Finding(what, f"{each.mean():.2f}, {close:.1%}, {right:.1%}")
        is_judged = goal and what == "ANFIS, the best four"
        yield replace(finding, target=f"under {goal}", met=each.mean() < goal) if is_judged else finding


def five_by_country(scale):
    return anfis(sovereigns().drop_nulls(FIVE), lambda train: FIVE, scale, goal=SOVEREIGN_MAE)


def five_by_row(scale):
    return anfis(sovereigns().drop_nulls(FIVE), lambda train: FIVE, scale, group=None)


def pipeline(scale):
    table = sovereigns()
    pool = table.columns[3 : table.columns.index("rating_moodys")]

    def choose(train):
        return fuzzyshell.select(train, "rating_score", inputs=pool, most=5, group="iso3", holdout=0).inputs

    return anfis(table, choose, scale)


def genetic(scale):
    sets = (
        ("Australian", read("australian_credit"), "approved", 1, {"categories": CODED}),
        ("German", read("german_credit"), "credit_risk", "bad", {"protected": True}),
    )
    for title, table, column, value, options in sets:
        outcomes, target, wrong = (table[column] == value).to_numpy(), f"{column}={value}", defaultdict(list)
        for seed in times(SPLITS, scale):
            held = held_out(outcomes.astype(float), 0.3, seed=seed)
            parts = table.filter(~held), table.filter(held), target
            predicted = {"evolve": by_fuzzy(*parts, method="evolve", seed=seed, **options)}
            predicted |= {
                name: by_baseline(name, *parts, seed, **options) for name in ("network", "tree", "regression")
            }
            for name, chances in predicted.items():
                wrong[name].append(np.mean((chances >= 0.5) != outcomes[held]))
        for name, rates in wrong.items():
            yield Finding(f"{title}, {name}", f"error {np.mean(rates):.1%} ± {np.std(rates):.1%}")
        yield against_regression(f"{title}, evolve", wrong["evolve"], wrong["regression"], ".2%")


def annealing(scale):
    """As in the paper: as many sound firms as bankrupt ones, and a fifth of them held out."""
    firms, right, sizes = read("polish_bankruptcy_1y_ahead"), defaultdict(list), defaultdict(list)
    failed, sound = (firms.filter(pl.col("bankrupt") == outcome) for outcome in (1, 0))
    for seed in times(5, scale):
        table = pl.concat([failed, sound.sample(len(failed), seed=seed)])
        held = held_out(table["bankrupt"].to_numpy(), 0.2, seed=seed)
        train, test = table.filter(~held), table.filter(held)
        options = {"missing": 0.05, "inflation": np.inf, "holdout": 0, "seed": seed}
        for method in ("screen", "stepwise", "anneal"):
            steps = len(times(300, scale))
            inputs = fuzzyshell.select(
                train, "bankrupt", method=method, steps=steps, patience=30, **options
            ).inputs
            sizes[method].append(len(inputs))
            for name in ("tree", "forest", "svm", "regression", "network"):
                chances = by_baseline(name, train, test, "bankrupt", seed, inputs=inputs)
                right[method, name].append((chances >= 0.5) == test["bankrupt"].to_numpy())
    # The samples share their bankrupt firms, so each is tested alone, and the median p-value is given.
    weights, sampling = np.ones(len(test)), Sampling(len(test))
    shares = {key: [share(each, weights) for each in hits] for key, hits in right.items()}
    for (method, name), hits in right.items():
        pairs = zip(shares[method, name], shares["anneal", "forest"], strict=True)
        tests = [two_proportions(sampling, *pair) for pair in pairs]
        figure = f"{np.mean(hits):.1%}, p {np.median([each.p_value for each in tests]):.2f}"
        yield Finding(f"{method} ({np.mean(sizes[method]):.0f} inputs), {name}", figure)


LINES = {
    "japanese": ("type-2 network on Japanese credit, 400 rows to train; mean of 20 splits", japanese),
    "australian": ("the same on Australian credit", australian),
    "sovereign": ("ANFIS on the paper's five inputs, 2011-13, folds by country", five_by_country),
    "sovereign-rows": ("the same with folds by row, as in the paper", five_by_row),
    "pipeline": ("ANFIS after screens and stepwise selection among 19 indicators, by country", pipeline),
    "genetic": ("genetic programming, 20 hold-outs of 30%", genetic),
    "annealing": ("three selections on Polish bankruptcies; p is against the annealed forest", annealing),
}

if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(f"The data sets are expected in {DATA}.")
    sys.exit(main(LINES, __doc__))
