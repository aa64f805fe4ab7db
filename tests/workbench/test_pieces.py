"""The starters, the gauge, the verdicts and the wording."""

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.workbench.gauges import Gauge
from fuzzyshell.workbench.library import FOLDER
from fuzzyshell.workbench.preview import Preview
from fuzzyshell.workbench.tuning import moves_of
from fuzzyshell.workbench.verdicts import on_learned
from fuzzyshell.workbench.wording import for_page, with_labels
from tests.workbench.driver import LOAN, RULEBASES


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_the_starters_have_no_faults(path):
    assert [each for each in fuzzyshell.check(path) if each.severity != "note"] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["conforming", "mortgage_tuned", "sovereign"])
def test_a_kept_applicant_is_an_example_that_passes_above_the_closing_comments(name):
    rules = fuzzyshell.load(RULEBASES / f"{name}.frules")
    for output in rules.outputs:
        preview = Preview(rules, output)
        kept = Preview(fuzzyshell.loads(preview.with_example(preview.defaults, "")), output)
        assert kept.example(len(rules.model.examples)) == preview.defaults
        assert all(each.passed for each in run_examples(kept.rules))
        assert kept.rules.text.rstrip().endswith(rules.text.rstrip()[-30:]) == ("tuned" in name)


def test_a_gauge_has_only_the_numbers_that_fit():
    text = "output y from 0 to 100\n band a below 1\n band b below 50\n band c otherwise\nalways y = 1"
    assert Gauge(fuzzyshell.loads(text).model.outputs[0]).numbers == [(0, "0"), (1, "100"), (0.5, "50")]


def test_every_move_between_bands_is_listed_as_worse_or_better():
    migration = {("Accept", "Decline"): 1, ("Refer", "Accept"): 2, ("Refer", None): 3}
    assert moves_of(migration, fuzzyshell.loads(LOAN).model.outputs[0]) == [
        ("Accept", [("Decline", 1)], []),
        ("Refer", [(None, 3)], [("Accept", 2)]),
    ]


def test_only_what_the_test_rows_bear_out_is_good():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    rules, table = fuzzyshell.loads("input x\noutput y\nalways y = 5 + 1 * x"), {"x": x}
    assert on_learned(fuzzyshell.learn(rules, table, 3 * x + noise)).kind == "good"
    assert on_learned(fuzzyshell.learn(rules, table, 3 * x + noise, holdout=0)).kind == "doubtful"
    assert "always giving the average" in on_learned(fuzzyshell.learn(rules, table, noise)).words
    is_test = np.arange(200) >= 150
    table |= {"t": 5 + np.where(is_test, 1, 1.5) * x + noise / 10, "late": is_test * 1.0}
    verdict = on_learned(fuzzyshell.learn(rules, table, "t", test_where="late = 1"))
    assert verdict == ("bad", "This is no better than your text on 50 test rows.")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose another output with --output.", "Choose another output in the list above the result."),
        ('If so, add --group "a b". Without it', 'If so, choose "a b" under Group by. Without it'),
        ("With --lenient, they score.", "With the command line's --lenient, they score."),
        ("x is 'a--b'.", "x is 'a--b'."),
    ],
)
def test_an_option_is_named_as_the_page_has_it(message, shown):
    assert for_page(message) == shown


def test_a_name_that_is_a_plain_word_gets_its_label_only_as_a_name():
    model = fuzzyshell.loads(LOAN).model
    message = "The record breaks it: record is 'a. income is' and income is 5."
    assert with_labels(message, model) == (
        "The record breaks it: Credit record is 'a. income is' and Gross yearly income is 5."
    )


def test_a_figure_that_stays_the_same_is_not_called_better():
    pick = np.random.default_rng(0)
    x = pick.normal(size=500)
    rules = fuzzyshell.loads("input x\noutput y probability\nalways y += 0.2 * x")
    verdict = on_learned(fuzzyshell.learn(rules, {"x": x}, (2 * x + pick.logistic(size=500) > 0) * 1.0))
    assert verdict.kind == "good" and "more closely, though its AUC stays at" in verdict.words
