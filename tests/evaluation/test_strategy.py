"""The strategy table, against the engine itself and against counting row by row."""

import pickle

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell import DataError, FuzzyshellError, UsageError
from fuzzyshell.evaluation.listings import strategy_listing

TEXT = """
input x from -1000 to 1000
    optional, skips rules
    high rises from -1000 to 1000
input flag from 0 to 9
    optional, counts as 0
output y {output}
    higher is {direction}
    {bands}
{rules}
policy if flag = 1 then y is "No"
policy if flag = 2 then y is at best "Maybe"
"""
SCALE = "probability\n    points 600 at odds 50, doubling every 20"
CURVED = "from -50 to 50\n    poor is gaussian(center -30, width 9)\n    good is gaussian(center 30, width 9)"
MAMDANI = "if x is high then y is good\nif x is not high then y is poor"
# Each has its declaration, its rules, and how x is drawn.
KINDS = {
    "whole": ("", "always y = x", lambda random, size: random.integers(-30, 30, size)),
    "few": ("", "always y = x", lambda random, size: random.integers(0, 4, size) * 25),
    "noisy tenths": ("", "always y = x * 0.1 + 0.2 - flag * 0.1", lambda r, size: r.integers(-9, 9, size)),
    "crowded": ("", "always y = x", lambda random, size: 7 + random.integers(0, 400, size) * 1e-8),
    "ramp": ("", "if x is high then y += 100\nalways y += 0", lambda r, size: r.integers(-9, 9, size) * 100),
    "curved": (CURVED, MAMDANI, lambda random, size: random.integers(-9, 9, size) * 100),
    "chance": ("probability", "always y += x", lambda random, size: random.normal(0, 9, size)),
    "points": (SCALE, "always y += x", lambda random, size: random.normal(0, 3, size).round(1)),
}


def rules_of(kind="whole", direction="better", edge=None, unit=""):
    """With an edge, "Yes" starts there, and "Maybe" is a sliver beside it."""
    output, rules, _ = KINDS[kind]
    is_rising = direction == "better" or bool(unit)
    if edge is None:
        low, high = (0.3, 0.6) if "probability" in output else (1, 5)
    else:
        step = min(float(edge), 1 - float(edge)) / 2 if "probability" in output and not unit else 1
        low, high = (float(edge) - step, edge) if is_rising else (edge, float(edge) + step)
    first, last = ("No", "Yes") if is_rising else ("Yes", "No")
    bands = f'band "{first}" below {low}{unit}\nband "Maybe" below {high}{unit}\nband "{last}" otherwise'
    return fuzzyshell.loads(TEXT.format(output=output, direction=direction, bands=bands, rules=rules))


def table_of(kind="whole", size=400, seed=0):
    """Its target is likelier to be 1 where x is high. Some rows are refused, and some have no outcome."""
    random = np.random.default_rng(seed)
    x = KINDS[kind][2](random, size).astype(float)
    target = (random.random(size) < 0.1 + 0.8 * x.argsort().argsort() / size).astype(float)
    target[random.random(size) < 0.1] = np.nan
    flag = random.choice([0, 1, 2, 3, 99], size, p=[0.5, 0.05, 0.05, 0.37, 0.03])
    weight, amount = random.choice([0, 0.5, 1, 7], size), random.integers(1, 99, size)
    return {"x": x, "flag": flag, "t": target, "w": weight, "amount": amount}


def counted(data, bands, direction="better", passing=("Yes",)):
    """The approval rate, bad rate and profit of these bands. A good loan earns 20."""
    total = approved = known = bad = profit = 0
    for band, target, weight, amount in zip(bands, data["t"], data["w"], data["amount"], strict=True):
        total += weight * (band is not None)
        if band in passing:
            approved += weight
            if not np.isnan(target):
                is_bad = target == (direction == "worse")
                known, bad = known + weight, bad + weight * is_bad
                profit += weight * (-amount if is_bad else 20)
    return approved / total, bad / known if known else None, profit


def strategy_of(rules, data, **options):
    return fuzzyshell.evaluate(rules, data, "t", weight="w", gain=20, loss="amount", **options).strategy


def figures(choice):
    return choice.approval_rate, choice.bad_rate and choice.bad_rate.value, choice.profit


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 8))])
@pytest.mark.parametrize("direction", ["better", "worse"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_printed_cut_off_as_a_band_edge_gives_the_printed_figures(kind, direction, seed):
    data = table_of(kind, seed=seed)
    strategy = strategy_of(rules_of(kind, direction), data, approval_rate="37%")
    lines = [
        each
        for each in zip(strategy.table, strategy_listing(strategy).lines, strict=True)
        if each[0].cutoff is not None
    ]
    assert len(lines) >= 3
    for choice, cells in lines:
        for edge, unit in [(cells[0], ""), (cells[1], " points")][: 1 + (kind == "points")]:
            bands = rules_of(kind, direction, edge, unit).infer_many(data)["y"].band
            assert figures(choice) == pytest.approx(counted(data, bands, direction)), edge
            assert f"{choice.approval_rate:.1%}" in cells


@pytest.mark.parametrize("direction", ["better", "worse"])
def test_each_goal_is_met_by_the_best_of_all_cut_offs(direction):
    data, sign = table_of(), 1 if direction == "better" else -1
    strategy = strategy_of(rules_of("whole", direction), data)
    every = []  # from the strictest
    for edge in range(30, -31, -1):
        bands = np.where((sign * data["x"] >= edge) & np.isin(data["flag"], [0, 3]), "Yes", "No").astype(
            object
        )
        bands[data["flag"] == 99] = None
        every.append(counted(data, bands, direction))
    for rate in (0.01, 0.25, 0.5, every[20][0], every[-1][0]):
        expected = next(each for each in every if each[0] >= rate)
        assert figures(strategy.for_approval_rate(rate)) == pytest.approx(expected)
    for rate in (0.25, 0.3, 0.4):
        expected = max(each for each in every if each[1] is not None and each[1] <= rate)
        assert figures(strategy.for_bad_rate(rate)) == pytest.approx(expected)
    assert figures(strategy.marked("most profit")) == pytest.approx(max(every, key=lambda each: each[2]))
    curve = zip(*strategy.curve[1:], strict=True)
    assert all(any(point == pytest.approx(each) for each in every) for point in curve)


def test_the_cut_off_is_as_round_as_the_scores_allow():
    rules = fuzzyshell.loads("input x\noutput y\nhigher is better\nalways y = x")
    data = {"x": [412.3, 587.1, 612.4, 612.46, 640, 0.1 + 0.2, 0.3, 0], "t": [0, 1, 0, 1, 1, 0, 1, 0]}
    strategy = fuzzyshell.evaluate(rules, data, "t").strategy
    assert [(each.cutoff, each.rows) for each in strategy.table] == [
        (630, 1), (612.43, 2), (600, 3), (500, 4), (200, 5), (0.1, 7), (None, 8),
    ]  # fmt: skip
    assert strategy.for_approval_rate(6 / 8).rows == 7  # 0.3 on paper, both
    assert '`band "Decline" below 600` and' in strategy.advice(strategy.at(600))


def test_a_band_as_the_cut_off_lets_in_those_that_a_policy_holds_there():
    data, rules = table_of(), rules_of()
    bands = rules.infer_many(data)["y"].band
    for cutoff, passing in ((None, ["Yes"]), ("maybe", ["Yes", "Maybe"])):
        strategy = strategy_of(rules, data, cutoff=cutoff)
        assert figures(strategy.marked("now")) == pytest.approx(counted(data, bands, passing=passing))
        held = np.isin(data["flag"], [1] if cutoff else [1, 2]) & (data["w"] > 0)
        assert strategy.held_back == held.sum() == strategy.rows - strategy.table[-1].rows


def test_the_advice_names_the_edge_and_the_bands_in_its_way():
    strategy = strategy_of(rules_of(), table_of())
    assert strategy.advice(strategy.at(3)) == "To use it, make 3 the edge between “Maybe” and “Yes”."
    assert "no room for “Maybe”," in strategy.advice(strategy.at(1))
    strategy = strategy_of(
        rules_of("points", "worse", 500, " points"), table_of("points"), cutoff="480 points"
    )
    assert (strategy.marked("now").points, strategy.marked("given").points) == (500, 480)
    assert "480 points the edge between “Yes” and “Maybe”. That" in strategy.advice(strategy.marked("given"))


def test_scores_without_outcomes_are_no_ground_to_approve():
    """The past policy declined all below 50, so no outcome there is known."""
    rules = fuzzyshell.loads("input x\noutput y\nhigher is worse\nalways y = 100 - x")
    data = {"x": range(100), "bad": [None] * 50 + [1] + [0] * 49}
    strategy = fuzzyshell.evaluate(rules, data, "bad", bad_rate="5%").strategy
    assert strategy.wanted[2:5] == (50, 0.5, 50) and "not known for 50 rows" in strategy.notes[0]


def test_a_target_that_names_the_other_outcome_gives_no_table():
    data = table_of()
    assert fuzzyshell.evaluate(rules_of(), data, "t=0").strategy is None
    with pytest.raises(DataError, match="must name the good outcome"):
        fuzzyshell.evaluate(rules_of(), data, "t=0", approval_rate=0.5)
    assert fuzzyshell.evaluate(rules_of(), data, "t=1").strategy.loans.bad == "t is not 1"


def test_policies_that_decline_everyone_leave_one_line():
    strategy = strategy_of(rules_of(), table_of() | {"flag": [1] * 400})
    assert [each.rows for each in strategy.table] == [0] and strategy.notes[
        -1
    ] == "No cut-off makes a profit."
    assert not len(strategy.curve.cutoff)


def test_policies_on_another_output_are_said_not_to_count():
    other = 'output z\nband "Out" below 0\nband "In" otherwise\nalways z = 1\npolicy if x > 0 then z is "Out"'
    rules = fuzzyshell.loads(rules_of().text + other)
    assert "policies on z are not counted" in strategy_of(rules, table_of(), output="y").notes[0]


def test_a_strategy_pickles_and_shows_in_a_notebook():
    strategy = strategy_of(rules_of(), table_of())
    assert pickle.loads(pickle.dumps(strategy)).table == strategy.table
    assert "most profit" in strategy._repr_html_() and "cut-offs" in repr(strategy)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"approval_rate": 80}, "percent sign"),
        ({"bad_rate": "1"}, "percent sign"),
        ({"bad_rate": "few"}, "percent sign"),
        ({"approval_rate": "99%"}, "policies leave at most"),
        ({"approval_rate": 0.5, "bad_rate": 0.1}, "two rates"),
        ({"gain": 1}, "both --gain"),
        ({"gain": 1, "loss": "-5"}, "from 0 up"),
        ({"gain": 1, "loss": "x"}, "loss in row"),
        ({"gain": "amont", "loss": 1}, "amount"),
        ({"cutoff": "500 points"}, "no `points` line"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(FuzzyshellError, match=message):
        fuzzyshell.evaluate(rules_of(), table_of(), "t", **options)


def test_a_goal_that_the_output_or_the_target_cannot_have():
    rules = fuzzyshell.loads("input x\noutput y\nalways y = x")
    assert fuzzyshell.evaluate(rules, table_of(), "t").strategy is None
    with pytest.raises(FuzzyshellError, match="higher is better"):
        fuzzyshell.evaluate(rules, table_of(), "t", approval_rate=0.5)
    with pytest.raises(UsageError, match="yes or no"):
        fuzzyshell.evaluate(rules_of(), table_of(), "amount", bad_rate=0.5)
    with pytest.raises(DataError, match="The lowest is 50.00%"):
        fuzzyshell.evaluate(rules_of(), {"x": [1, 1], "flag": [0, 0], "t": [0, 1]}, "t", bad_rate=0.1)


def test_test_rows_without_an_outcome_are_still_applicants():
    rules, data = rules_of(), table_of() | {"year": np.arange(400) % 2}
    tried = fuzzyshell.evaluate(rules, data, "t", test_where="year = 1").test.strategy
    alone = fuzzyshell.evaluate(rules, data, "t", where="year = 1").strategy
    assert tried.known < tried.rows == alone.rows and not tried.test_notes
    assert tried.marked("now")[2:6] == alone.marked("now")[2:6]


def loans_and_rules():
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    bad = np.where(x > 1, np.nan, random.random(600) < 1 / (1 + np.exp(-2 * x)))
    rules = fuzzyshell.loads(
        "input x\n    high rises from -3 to 3\noutput y probability\n    higher is worse\n"
        '    band "Yes" below 0.5\n    band "No" otherwise\n    starts at -1\nif x is high then y += 2\n'
    )
    return rules, {"x": x, "bad": bad, "year": np.arange(600) % 3}


def test_a_random_test_says_that_it_lacks_the_rows_without_an_outcome():
    rules, data = loans_and_rules()
    tried = fuzzyshell.evaluate(fuzzyshell.learn(rules, data, "bad").rulebase, data, "bad").test.strategy
    assert f"leave out {np.isnan(data['bad']).sum()} rows without an outcome" in tried.notes[0]


def test_the_report_of_a_tuning_counts_its_own_test_rows():
    rules, data = loans_and_rules()
    options = {"where": "year > 0", "test_where": "year = 2"}
    learned = fuzzyshell.learn(rules, data, "bad", **options)
    assert fuzzyshell.report(learned, data, "bad", **options).strategy.rows == 200
    with pytest.raises(UsageError, match="not the rows that the rules were tuned on"):
        fuzzyshell.report(learned, data, "bad")


def test_the_report_tries_the_marked_cut_offs_on_the_test_rows():
    rules, data = loans_and_rules()
    page = fuzzyshell.report(rules, data, "bad", test_where="year = 2").html()
    share = np.mean(data["x"][data["year"] == 2] < 0)
    assert f"On the 200 test rows, the cut-off marked “now” takes {share:.1%} of the rows" in page
