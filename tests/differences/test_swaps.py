"""Swap sets, against counting row by row."""

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell import FuzzyshellError

TEXT = """
input x from 0 to 100
input z from 0 to 100
output y from 0 to 100
    higher is better
    band "No" below 50
    band "Yes" otherwise
always y = x
"""
OLD = fuzzyshell.loads(TEXT)
NEW = fuzzyshell.loads(
    TEXT.replace("y = x", "y = (x + z) / 2").replace("z from 0", "z from 2")
    + 'policy if x > 95 then y is "No"'
)
RANDOM = np.random.default_rng(0)
X, Z, WEIGHT = RANDOM.uniform(-2, 100, 500), RANDOM.uniform(0, 100, 500), RANDOM.choice([1, 3], 500)
GOOD = np.where(RANDOM.random(500) < 0.1, np.nan, RANDOM.random(500) < (X + Z) / 200)
DATA = {"x": X, "z": Z, "w": WEIGHT, "good": GOOD}


def test_each_set_agrees_with_a_direct_count():
    found = fuzzyshell.diff(OLD, NEW, DATA, "good", weight="w", gain=2, loss=5)
    was, now, scored = X >= 50, (X + Z >= 100) & (X >= 0) & (X <= 95) & (Z >= 2), X >= 0
    sets = [now & ~was, was & ~now, was & now, ~was & ~now & scored, was, now]
    for tally, rows in zip(found.swaps.sets.values(), sets, strict=True):
        good, bad = WEIGHT[rows & (GOOD == 1)].sum(), WEIGHT[rows & (GOOD == 0)].sum()
        assert (tally.rows, tally.share, tally.bad_rate.value, tally.profit) == pytest.approx(
            (rows.sum(), WEIGHT[rows].sum() / WEIGHT[scored].sum(), bad / (good + bad), 2 * good - 5 * bad)
        )
    assert found.to_dict()["swaps"]["newly_approved"] == [row + 1 for row in range(500) if sets[0][row]]
    assert found.impacts == fuzzyshell.diff(OLD, NEW, DATA).impacts
    assert f"Left out {(~scored).sum()} rows" in found.swaps.notes[0] and "not known" in found.swaps.notes[1]


def test_at_one_approval_rate_as_many_swap_in_as_out():
    swaps = fuzzyshell.diff(OLD, NEW, DATA, "good", approval_rate="30%").swaps
    assert len(swaps.newly_approved) == len(swaps.newly_declined) > 0
    assert swaps.sets["new_approves"].rows == np.ceil(0.3 * (X >= 0).sum())
    assert swaps.old_cutoff != swaps.new_cutoff and swaps.old_cutoff in swaps.summary


def test_a_decision_that_is_a_category_has_swap_sets():
    text = "input x\noutput d one of No, Yes\nhigher is better\n"
    text += "if x >= {0} then d is Yes\nif x < {0} then d is No"
    old, new = (fuzzyshell.loads(text.format(edge)) for edge in (50, 60))
    sets = fuzzyshell.diff(old, new, DATA, "good").swaps.sets
    assert (sets["newly_approved"].rows, sets["newly_declined"].rows) == (0, ((X >= 50) & (X < 60)).sum())


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((DATA, "good=0"), {}, "must name the good outcome"),
        ((DATA, "w"), {}, "yes or no"),
        ((None, "good"), {}, "needs data"),
        ((DATA,), {"weight": "w"}, "Add --target"),
    ],
)
def test_wrong_use_is_explained(arguments, options, message):
    with pytest.raises(FuzzyshellError, match=message):
        fuzzyshell.diff(OLD, NEW, *arguments, **options)
