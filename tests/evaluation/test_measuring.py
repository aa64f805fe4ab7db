import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics as oracle

import fuzzyshell
from fuzzyshell import FuzzyshellError
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.splits import fold_numbers, held_out
from fuzzyshell.datasets.targets import read_target

CHANCE = fuzzyshell.loads(
    'input x from 0 to 1\noutput p from 0 to 1\nband "Lo" below 0.3\nband "Hi" otherwise\nalways p = 1 * x'
)
NUMBER = fuzzyshell.loads("input x from 0 to 100\noutput y from 0 to 100\nalways y = 1 * x")


def outcomes(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.random(rows).round(2)
    return {"x": x, "t": (random.random(rows) < x).astype(int), "w": random.uniform(0.1, 3, rows)}


def test_outcome_figures_match_other_libraries():
    x, t, w = (table := outcomes(500)).values()
    found = fuzzyshell.evaluate(CHANCE, table, "t", weight="w")
    assert found.figures["auc"] == pytest.approx(oracle.roc_auc_score(t, x, sample_weight=w))
    assert found.figures["brier"] == pytest.approx(oracle.brier_score_loss(t, x, sample_weight=w))
    plain = fuzzyshell.evaluate(CHANCE, table, "t")
    assert plain.figures["ks"] == pytest.approx(ks_2samp(x[t == 0], x[t == 1]).statistic)
    (true_no, false_yes), (false_no, true_yes) = oracle.confusion_matrix(t, x >= 0.5)
    assert plain.confusion == (0.5, true_yes, false_yes, true_no, false_no)
    low = plain.calibration[0]
    assert (low.band, low.rows, low.actual.value) == ("Lo", (x < 0.3).sum(), pytest.approx(t[x < 0.3].mean()))


def test_number_figures():
    figures = fuzzyshell.evaluate(NUMBER, {"x": [10, 20, 3], "t": [20, 16, 0]}, "t").figures
    assert figures == pytest.approx({"rmse": (125 / 3) ** 0.5, "mae": 17 / 3, "mape": 0.375})


def test_intervals_hold_the_truth_about_as_often_as_they_say():
    truth = fuzzyshell.evaluate(CHANCE, outcomes(400_000), "t").figures["auc"]
    found = [fuzzyshell.evaluate(CHANCE, outcomes(200, seed), "t").estimates["auc"] for seed in range(1, 41)]
    assert sum(low <= truth <= high for _, low, high in found) >= 34
    assert np.mean([high - low for _, low, high in found]) < 0.13


def test_repeated_rows_do_not_narrow_a_grouped_interval():
    table = {name: np.repeat(column, 9) for name, column in (outcomes(100) | {"g": np.arange(100)}).items()}
    loose, tight = (fuzzyshell.evaluate(CHANCE, table, "t", group=g).estimates["auc"] for g in ("g", None))
    assert (loose.high - loose.low) / (tight.high - tight.low) == pytest.approx(3, rel=0.25)


def test_splits_are_stratified():
    target = (np.arange(1000) < 50) * 1.0
    assert target[held_out(target, 0.2)].sum() == 10 and held_out(target, 0.2).sum() == 200
    assert np.bincount(fold_numbers(target, 5), target).tolist() == [10] * 5


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("flag", [1, 0, np.nan]),
        ("Flag=0", [0, 1, np.nan]),
        ("risk=BAD", [0, 1, 1]),
        ("moodys, sp", [57.5, 100, 0]),
        ("a=b", [1.5, 2, 3]),
    ],
)
def test_targets(target, expected):
    table = {
        "flag": ["Yes", "no", ""],
        "risk": ["good", "bad", "Bad "],
        "moodys": ["Baa3", "Aaa", "WR"],
        "sp": ["BBB", None, "SD"],
        "a=b": [1.5, 2, 3],
    }
    np.testing.assert_array_equal(read_target(Data(table), target).values, expected)


def test_unusable_rows_are_counted_with_the_reason():
    table = {"x": [1, 2, 500, None, "abc", 3, 4], "t": [1, 2, 3, 4, 5, None, 7]}
    assert fuzzyshell.evaluate(NUMBER, table, "t").unused == {
        "no value for t": 1,
        "x missing": 1,
        "x unreadable": 1,
        "x outside its range or list": 1,
    }


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("denid", "Did you mean 'denied'?"),
        ("denied=2", "No row has '2' for denied"),
        ("same", "same is 1 in every usable row"),
        ("word", "as in 'word=a'"),
        ("big", "runs from 100 to 139, but p only from 0 to 1"),
        ("code", "as in 'code=2'"),
        ("x", "also an input"),
        ("typo", "In row 40, typo is '1O'"),
        ("few", "That leaves 8 rows"),
        ("denied", "Did you mean 'denied=0'"),
    ],
)
def test_a_wrong_target_is_named(target, words):
    x = np.linspace(0, 1, 40)
    table = {"x": x, "denied": x < 0.5, "same": [1] * 40, "word": ["a", "b"] * 20, "big": np.arange(100, 140)}
    table |= {"code": [2, 3] * 20, "typo": ["0.5"] * 39 + ["1O"], "few": np.where(x < 0.25, x, np.nan)}
    with pytest.raises(FuzzyshellError) as caught:
        fuzzyshell.learn(fuzzyshell.loads(CHANCE.text + "\nrequire p rises with x"), table, target)
    assert words in str(caught.value)


def test_target_group_and_weight_may_be_arrays_of_any_spelling():
    table = {"X": [10.0, 20, 30, 40]}
    found = fuzzyshell.evaluate(
        NUMBER, table, ["CCC-", "CCC+", "B", "BBB"], group=["a", None, "b", "b"], weight=[1, 1, 1, 0]
    )
    assert (found.rows, found.figures["mae"]) == (3, 0)
    with pytest.raises(FuzzyshellError, match="also an input"):
        fuzzyshell.evaluate(NUMBER, table, "x")
