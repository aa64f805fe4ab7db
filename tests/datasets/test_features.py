import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.features import features_by_input
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.language import write
from fuzzyshell.model import ConcludesFormula, Model, Name, Output, Rule
from tests.induction.loans import loans


def test_each_feature_is_what_its_file_computes():
    table = loans().with_columns(
        stray=pl.col("noise") ** 5,
        count=(pl.col("noise") * 2).exp().floor(),
        flag=pl.when(pl.col("noise") < 1).then(pl.col("noise") > 0),
        gappy=pl.when(pl.col("noise") > -1).then("region"),
    )
    task = prepare(Data(table), "bad", holdout=0).task
    for feature in (feature for own in features_by_input(task) for feature in own):
        rule = Rule(None, (ConcludesFormula("y", "=", Name(feature.variable.name)),))
        model = Model((feature.source,), (Output("y"),), (rule,), (feature.let,) if feature.let else ())
        assert fuzzyshell.loads(write(model)).infer_many(table)["y"].value == pytest.approx(feature.values)


def test_categories_that_differ_only_by_chance_get_no_encoding():
    rows = np.arange(600)
    table = Data(
        {
            "useless": [f"k{row % 15}" for row in rows],
            "useful": np.array(list("pqr"))[rows // 200],
            "y": rows >= 390,
        }
    )
    (useless,), (useful,) = features_by_input(prepare(table, "y", holdout=0).task)
    assert not useless.values.any() and np.ptp(useful.values) > 1
