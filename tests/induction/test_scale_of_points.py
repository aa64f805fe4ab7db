"""Induced files with a scale of points."""

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.errors import UsageError
from tests.induction.loans import loans, run

LOANS = loans().drop("loss")


@pytest.mark.parametrize(("target", "points"), [("bad", (600, 50, 20)), ("bad=0", "600,50,20")])
def test_points_follow_the_odds_of_the_good_outcome_and_change_no_chance(target, points):
    plain, scaled = (fuzzyshell.induce(LOANS, target, points=each).rulebase for each in (None, points))
    chance, result = (each.infer_many(LOANS)[each.outputs[0]] for each in (plain, scaled))
    good = 1 - chance.value if target == "bad" else chance.value
    assert result.value == pytest.approx(chance.value, nan_ok=True)
    assert result.points == pytest.approx(600 + 20 * np.log2(good / (1 - good) / 50), nan_ok=True)
    bands = [result.band[at] for at in (np.nanargmin(good), np.nanargmax(good))]
    assert bands == ["High risk", "Low risk"]


@pytest.mark.parametrize("method", ["scorecard", "grid"])
def test_the_command_takes_the_words_of_the_line(method, tmp_path, capsys):
    data, rules, words = tmp_path / "loans.csv", tmp_path / "a.frules", "600 at odds 50, doubling every 20"
    LOANS.write_csv(data)
    status, _ = run(
        capsys, "induce", data, "--target=bad", "--method", method, "--points", words, "-o", rules
    )
    assert not status and f"    points {words}\n" in rules.read_text()


def test_a_file_without_rules_or_bands_has_points_too():
    rules = fuzzyshell.induce(LOANS, "bad", inputs="noise", points=(600, 1, 20)).rulebase
    assert not rules.rules and rules.infer({"noise": 0})["bad_chance"].points == pytest.approx(600, abs=10)


@pytest.mark.parametrize("points", ["", "600", "600,0,20", "600,50,-20", "nan,50,20", "1,000,50,20", 600])
def test_a_wrong_scale_is_refused_with_an_example(points):
    with pytest.raises(UsageError, match="--points 600,50,20"):
        fuzzyshell.induce(LOANS, "bad", points=points)


def test_a_number_has_no_points():
    with pytest.raises(UsageError, match="yes or no"):
        fuzzyshell.induce(loans(), "loss", points=(600, 50, 20))
