"""The `give or take` lines, and how `learn` finds them."""

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.language import format_text, parse, write

TEXT = """\
input x from 0 to 100
    low  falls from 20 to 80{spread}
    high rises from 20 to 80{spread}

input audited yes or no
    optional, skips rules

output y from 0 to 100
{lines}
if x is low then y = 30
if x is high then y = 70
if audited is yes then y = 50 weight 0.1
"""
LINES = "    give or take 0.5 times the spread\n    give or take 2\n    give or take 6 if audited is no\n"
RECORDS = {"x": [50, 50, 50, 0], "audited": ["yes", "no", None, "no"]}


def rules(spread="", lines=""):
    return fuzzyshell.loads(TEXT.format(spread=spread, lines=lines))


@pytest.mark.parametrize("spread", ["", " ± 6"])
def test_the_lines_widen_the_interval_and_leave_the_value(spread):
    plain, widened = (rules(spread, lines).infer_many(RECORDS)["y"] for lines in ("", LINES))
    own = (plain.interval[1] - plain.interval[0]) / 2 if spread else 0
    reach = 0.5 * own + np.array([2, 8, 8, 8])  # a skipped value may be a no
    np.testing.assert_array_equal(widened.value, plain.value)
    np.testing.assert_allclose(widened.interval, [plain.value - reach, plain.value + reach])


def test_the_lines_are_written_compared_and_exported():
    widened = rules(" ± 6", LINES)
    assert parse(write(widened.model)) == widened.model and LINES in format_text(widened.text)
    assert "give or take 6 if audited is no" in fuzzyshell.diff(rules(" ± 6"), widened).differences[0].words
    module = {}
    exec(fuzzyshell.export(rules("", LINES), "python"), module)
    assert module["infer"]({"x": 50, "audited": "no"})["outputs"]["y"]["interval"] == pytest.approx([42, 58])
    assert "y_lower" in fuzzyshell.export(rules("", LINES), "sql", dialect="sqlite", table="t")
    with pytest.raises(FuzzyshellError, match="no 'give or take'"):
        fuzzyshell.export(
            fuzzyshell.loads(
                "input x from 0 to 1\na rises from 0 to 1\noutput y\ngive or take 1\nif x is a then y = 1"
            ),
            "fll",
        )


@pytest.mark.parametrize(
    "line, words",
    [
        ("give or take -2", "without a sign"),
        ("give or take 2 if x is huge", "no term 'huge'"),
        ("give or take 2 if y is a", "y"),
    ],
)
def test_a_wrong_line_is_refused(line, words):
    with pytest.raises(FuzzyshellError, match=words):
        rules(lines=f"    {line}\n")


def test_its_words_are_still_names():
    text = "input give\n take rises from 0 to 1\n spread falls from 0 to 1\n"
    text += " give rises from 1 to 2\noutput times\n"
    loaded = fuzzyshell.loads(text + "if give is take or give is spread or give is give then times = give\n")
    assert loaded.infer({"give": 3})["times"].value == 3


def drawn(truth, rows, seed, noise):
    random = np.random.default_rng(seed)
    table = {"x": random.uniform(0, 100, rows), "audited": random.random(rows) < 0.7}
    return table | {
        "t": truth.infer_many(table)["y"].value
        + random.normal(size=rows) * np.where(table["audited"], *noise)
    }


def covered(tuned, table):
    low, high = tuned.infer_many(table)["y"].interval
    return (low <= table["t"]) & (table["t"] <= high), high - low


@pytest.mark.parametrize("spread, noise", [("", (2, 6)), (" ± 3", (2, 6)), (" ± 15", (1, 1))])
@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_the_interval_holds_new_rows_and_is_wider_where_the_errors_are(spread, noise, coverage):
    truth = rules(spread)
    tuned = fuzzyshell.learn(truth, drawn(truth, 2000, 0, noise), "t", coverage=coverage).rulebase
    fresh = drawn(truth, 20_000, 1, noise)
    is_inside, widths = covered(tuned, fresh)
    for rows in (fresh["audited"], ~fresh["audited"]):
        assert is_inside[rows].mean() == pytest.approx(coverage, abs=0.06)
    ratio = widths[~fresh["audited"]].mean() / widths[fresh["audited"]].mean()
    assert ratio == pytest.approx(noise[1] / noise[0], rel=0.25)
    np.testing.assert_array_equal(tuned.infer_many(fresh)["y"].value, truth.infer_many(fresh)["y"].value)


def test_learning_again_replaces_the_lines():
    table = drawn(rules(), 1000, 0, (3, 3))
    tuned = fuzzyshell.learn(rules(lines=LINES), table, "t", coverage=0.8, holdout=0).rulebase
    (line,) = tuned.model.output["y"].uncertainties
    assert line.amount.value == pytest.approx(3 * 1.2816, rel=0.06)


def test_errors_come_from_rows_that_the_numbers_were_not_fitted_to():
    names, shares = [f"x{index}" for index in range(25)], []
    text = (
        "".join(f"input {name}\n" for name in names)
        + "output y\nalways y = 0"
        + "".join(f" + 0 * {name}" for name in names)
    )
    for seed in range(6):
        random = np.random.default_rng(seed)
        x = random.normal(size=(2060, 25))
        table = dict(zip(names, x.T, strict=True)) | {
            "t": x @ random.normal(size=25) + random.normal(size=2060)
        }
        first, rest = (
            {name: column[part] for name, column in table.items()} for part in (slice(60), slice(60, None))
        )
        shares.append(
            covered(
                fuzzyshell.learn(fuzzyshell.loads(text), first, "t", holdout=0, coverage=0.8).rulebase, rest
            )[0].mean()
        )
    assert 0.77 < np.mean(shares) < 0.92  # the training errors would give about 0.55


@pytest.mark.parametrize(
    "options, words",
    [
        ({"coverage": 80}, "between 0 and 1"),
        ({"coverage": 0.999}, "at least 999 training rows"),
        ({"coverage": 0.8, "target": "yes"}, "yes or no"),
    ],
)
def test_a_coverage_that_cannot_be_had_is_refused(options, words):
    table = drawn(rules(), 200, 0, (3, 3))
    with pytest.raises(FuzzyshellError, match=words):
        fuzzyshell.learn(rules(), table | {"yes": table["t"] > 50}, **({"target": "t"} | options))


@pytest.mark.slow
def test_sovereign_ratings_of_unseen_countries(shared):
    from benchmarks.learning import sovereign

    assert [str(finding) for finding in sovereign(1) if not finding.met] == []


def test_a_probability_never_holds_a_target_of_exactly_zero():
    text, random = "input x\noutput p probability\nalways p = 0 + 1 * x\n", np.random.default_rng(0)
    x = random.normal(size=3000)
    table = {"x": x, "t": np.where(x < -1.3, 0, 1 / (1 + np.exp(random.normal(0, 0.5, 3000) - x)))}
    learned = fuzzyshell.learn(fuzzyshell.loads(text), table, "t", coverage=0.7)
    assert learned.test.figures["within_interval"] == pytest.approx(0.7, abs=0.05)
    with pytest.raises(FuzzyshellError, match="exactly 0 or 1 in 1[01]%"):
        fuzzyshell.learn(fuzzyshell.loads(text), table, "t", coverage=0.95)
