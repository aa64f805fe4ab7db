"""Induce scorecards on six credit data sets beside other models, and rerun the papers' experiments.

    python -m benchmarks.accuracy                   every line
    python -m benchmarks.accuracy table --scale 0.2

In the table, --scale is the share of the folds on which the slow EBM is fitted. Times are processor
time on one thread. The exit status is 1 if a target is missed. Needs the `benchmarks` extra, and Linux.
"""

import json
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fuzzyshell
from benchmarks import papers
from benchmarks.findings import COMMAND, DATA, Finding, at_least, main, run
from fuzzyshell.model import And, Or

BOSTON_LEFT_OUT = [
    *["application_id", "meets_credit_guidelines", "unverifiable_info", "insurance_denied"],
    *["race", "sex", "marital_status", "age_above_median", "minority_tract"],
]
SETS = {  # the file, the target, its bad value, and the columns that no model sees
    "Australian": ("australian_credit", "approved", 0, []),
    "Japanese": ("japanese_credit", "approved", 0, []),
    "German": ("german_credit", "credit_risk", "bad", []),
    "Boston": ("mortgage_boston_hmda", "denied", 1, BOSTON_LEFT_OUT),
    "Home equity": ("home_equity_hmeq", "defaulted", 1, []),
    "Polish": ("polish_bankruptcy_1y_ahead", "bankrupt", 1, []),
}
FOLDS = 5
LIGHTGBM_MEAN = 0.897  # in an earlier run; ours must reach both this and the figure of this run


class Scorecard:
    """The defaults, scored from the written text."""

    def __init__(self, **options):
        self.options = options

    def fit(self, table, bad):
        self.text = fuzzyshell.induce(table, bad, holdout=0, **self.options).rulebase.text

    def predict_proba(self, table):
        rules = fuzzyshell.loads(self.text)
        joined = [rule.condition.conditions for rule in rules.rules if isinstance(rule.condition, And | Or)]
        assert len(rules.rules) <= 30 and all(len(conditions) <= 3 for conditions in joined)
        assert all(len(variable.terms) <= 5 for variable in rules.model.variable.values())
        chances = rules.infer_many(table)[rules.outputs[0]].value
        return np.column_stack([1 - chances, chances])


def _encoded(model):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, model)


def _models():
    from interpret.glassbox import ExplainableBoostingClassifier
    from lightgbm import LGBMClassifier

    boosting = {"n_estimators": 300, "learning_rate": 0.03, "num_leaves": 15, "colsample_bytree": 0.5}
    return {
        "LR": _encoded(LogisticRegression(max_iter=1000)),
        "RF": _encoded(RandomForestClassifier(300, random_state=0)),
        "LightGBM": LGBMClassifier(**boosting, subsample=0.8, subsample_freq=1, n_jobs=1, verbose=-1),
        "EBM": ExplainableBoostingClassifier(outer_bags=2, n_jobs=1),
        "scorecard": Scorecard(),
        "no lets": Scorecard(lets=False),
    }


def _cross_validated(file, target, bad, left_out, slow_folds):
    """Each model's mean AUC and its mean seconds for a fit."""
    table = pd.read_csv(DATA / f"{file}.csv").drop(columns=left_out)
    outcomes = (table.pop(target) == bad).to_numpy(int)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    results = defaultdict(list)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(table, outcomes)
    for fold, (train, test) in enumerate(folds):
        for name, model in _models().items():
            if name != "EBM" or fold < slow_folds:
                start = time.process_time()
                model.fit(table.iloc[train], outcomes[train])
                seconds = time.process_time() - start
                chances = model.predict_proba(table.iloc[test])[:, 1]
                results[name].append((roc_auc_score(outcomes[test], chances), seconds))
    return {name: np.mean(figures, axis=0) for name, figures in results.items()}


def table(scale):
    warnings.filterwarnings("ignore", module="interpret")
    fuzzyshell.induce({"x": range(40)}, [0, 1] * 20, inputs="x")  # so that imports are not timed
    names, found = list(_models()), {}

    def row(title, aucs):
        return Finding(title, "".join(f"{auc:>11.4f}" for auc in aucs))

    yield Finding("mean AUC", "".join(f"{name:>11}" for name in names))
    for title, source in SETS.items():
        found[title] = _cross_validated(*source, slow_folds=max(1, round(FOLDS * scale)))
        yield row(title, [found[title][name][0] for name in names])
    means = {name: np.mean([each[name][0] for each in found.values()]) for name in names}
    yield row("mean", means.values())
    bar = max(LIGHTGBM_MEAN, means["LightGBM"])
    yield Finding("scorecard", f"{means['scorecard']:.4f}", f"at least {bar:.4f}", means["scorecard"] >= bar)
    for title, each in found.items():
        ours, theirs = each["scorecard"][1], each["EBM"][1]
        yield at_least(f"{title}, {ours:.2f} s, EBM {theirs:.1f} s", theirs / ours, 5)


def size(scale):
    """Forty numbers, some skewed and some with gaps, and ten categories; a quarter of them matter."""
    random, rows = np.random.default_rng(0), int(100_000 * scale)
    x, codes = random.normal(size=(40, rows)), random.integers(8, size=(10, rows))
    odds = x[:5].sum(0) / 3 + np.abs(x[5]) + (x[6] > 1) * 1.5 + x[7] * (x[8] > 0) + np.tanh(3 * x[9] * x[10])
    odds += (codes[0] < 3) * 0.8 + (codes[1] == 2) * x[11] - 3.5
    x[::3] = np.exp(x[::3])
    x[::4][random.random(x[::4].shape) < 0.05] = np.nan
    columns = {f"x{at}": pl.Series(each.round(4)).fill_nan(None) for at, each in enumerate(x)}
    columns |= {f"c{at}": np.array(list("abcdefgh"))[each] for at, each in enumerate(codes)}
    bad = random.logistic(size=rows) < odds
    with tempfile.TemporaryDirectory() as folder:
        data, rules = Path(folder, "data.csv"), Path(folder, "rules.frules")
        pl.DataFrame(columns | {"bad": bad}).write_csv(data)
        seconds, peak, output = run(
            COMMAND, "induce", data, "--target", "bad", "-o", rules, "--format", "json"
        )
    yield Finding("whole process", f"{seconds:.1f} s", "under 60 s", seconds < 60)
    yield Finding("peak memory", f"{peak / 1e9:.2f} GB", "under 2 GB", peak < 2e9)
    yield Finding("test AUC", f"{json.loads(output)['test']['metrics']['auc']['value']:.3f}")
    yield Finding("AUC of the true odds", f"{roc_auc_score(bad, odds):.3f}")


LINES = {
    "table": ("30 rules against other models, on five stratified folds", table),
    "size": ("induce on a CSV file of 100,000 rows by 50 columns", size),
    **papers.LINES,
}

if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(f"The data sets are expected in {DATA}.")
    sys.exit(main(LINES, __doc__))
