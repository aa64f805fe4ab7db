import json
import signal

import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.datasets.data import DataError
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation import baselines
from fuzzyshell.evaluation.baselines import BASELINES
from tests.induction.loans import loans, run

TEXT = """
input debt from 0 to 100
    column "Debt %"
    high rises from 20 to 70
input income
    low falls from 10_000 to 90_000
input noise
output {output}
    starts at {start}
if debt is high then y += {points}
if income is low then y += {points}
"""
CHANCE = fuzzyshell.loads(TEXT.format(output="y probability", start=-1, points=0.5))
LOSS = fuzzyshell.loads(TEXT.format(output="y", start=80, points=10))


@pytest.mark.parametrize(("rules", "target", "metric"), [(CHANCE, "bad", "auc"), (LOSS, "loss", "mae")])
def test_every_model_is_measured_on_the_rows_and_inputs_of_the_rules(rules, target, metric):
    table = loans(250)
    found = fuzzyshell.compare(rules, table, target, folds=2)
    assert list(found.entries) == ["written", "tuned", *BASELINES] and found.inputs == ["debt", "income"]
    assert found.unused == {"debt missing": table["Debt %"].null_count()}
    figures = {name: entry.figures[metric].value for name, entry in found.entries.items()}
    assert figures["written"] == pytest.approx(fuzzyshell.evaluate(rules, table, target).figures[metric])
    assert all(value > 0.7 if metric == "auc" else value < 11 for value in [*figures.values()][1:])
    assert found.entries["tree"].differences[metric].value == pytest.approx(
        figures["tree"] - figures["tuned"]
    )
    assert not found.flattered


def test_a_machine_on_a_sample_of_the_rows_ranks_about_as_well(monkeypatch):
    def auc():
        found = fuzzyshell.compare(CHANCE, loans(8000), "bad", folds=2, models="svm")
        return found.entries["svm"].figures["auc"].value

    monkeypatch.setattr(baselines, "MOST_KERNEL_ROWS", 500)
    on_all = auc()
    monkeypatch.setattr(baselines, "MOST_SVM_ROWS", 2000)
    assert 0 < abs(auc() - on_all) < 0.01


def test_no_model_sees_the_fold_that_it_predicts():
    induced = fuzzyshell.induce(loans(seed=1), "loss", inputs="income,region", method="cluster", rules=2)
    table, options = loans(150).with_columns(branch=pl.int_range(150) % 6), {"folds": 3, "group": "branch"}
    first = fuzzyshell.compare(induced.rulebase, table, "loss", models="regression,tree", **options)
    assert all(len(set(first.folds[branch::6])) == 1 for branch in range(6))
    # Turning a branch's outcomes round keeps its mean, and so its fold.
    turned = pl.when(pl.col("branch") == 0).then(pl.col("loss").reverse().over("branch")).otherwise("loss")
    second = fuzzyshell.compare(
        induced.rulebase, table.with_columns(loss=turned), "loss", models="regression,tree", **options
    )
    held = first.folds == first.folds[0]
    for name in ("tuned", "induced", "regression", "tree"):
        before, after = first.entries[name].predicted, second.entries[name].predicted
        assert (before[held] == after[held]).all() and (before[~held] != after[~held]).any()


def test_a_file_induced_from_noise_is_found_out():
    random = np.random.default_rng(0)
    table = {f"x{at}": random.normal(size=120) for at in range(30)} | {"y": random.integers(2, size=120)}
    rules = fuzzyshell.induce(table, "y", method="evolve", holdout=0).rulebase
    found = fuzzyshell.compare(rules, table, "y", models="regression", folds=2)
    assert found.reference == "induced" and found.flattered == ["written", "tuned"]
    assert found.entries["induced"].figures["auc"].value < found.entries["written"].figures["auc"].value


def test_a_tuned_file_is_marked():
    tuned = fuzzyshell.learn(CHANCE, loans(), "bad").rulebase
    found = fuzzyshell.compare(tuned, loans(), "bad", seconds=0)
    assert found.flattered and "not a test" in found.notes[0] and "Time ran out" in found.notes[1]


def test_a_score_out_of_100_is_read_as_a_chance():
    rules = fuzzyshell.loads(TEXT.format(output="y from 0 to 100", start=0, points=40))
    found = fuzzyshell.compare(rules, loans(), "bad", models="regression", folds=2)
    expected = fuzzyshell.evaluate(rules, loans(), "bad").figures
    assert all(
        each.value == pytest.approx(expected[name]) for name, each in found.entries["written"].figures.items()
    )
    assert found.entries["tuned"].figures["accuracy"].value > 0.7


def test_a_line_that_passes_0_and_1_has_the_auc_that_evaluate_gives():
    rules = fuzzyshell.loads(TEXT.format(output="y", start=-0.3, points=0.8))
    found = fuzzyshell.compare(rules, loans(), "bad", seconds=0).entries["written"]
    assert found.predicted.min() < 0
    assert found.figures["auc"].value == pytest.approx(
        fuzzyshell.evaluate(rules, loans(), "bad").figures["auc"]
    )


def test_a_path_will_do_and_the_result_shows_itself(tmp_path):
    CHANCE.save(tmp_path / "r.frules")
    shares = []
    found = fuzzyshell.compare(
        tmp_path / "r.frules", loans(), "bad", models="tree", folds=2, progress=shares.append
    )
    assert shares == [0, 0.25, 0.5, 0.75, 1]
    assert repr(found).startswith("<Comparison y, AUC: written 0.")
    assert "Decision tree" in found._repr_html_() and found.verdict in found._repr_html_()


def test_ctrl_c_reports_the_models_that_finished():
    def interrupt(fraction):
        if fraction > 0.3:
            signal.raise_signal(signal.SIGINT)

    found = fuzzyshell.compare(CHANCE, loans(), "bad", folds=2, progress=interrupt)
    assert found.interrupted and list(found.entries) == ["written", "tuned", "regression"]


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(UsageError, match="Did you mean 'forest'"):
        fuzzyshell.compare(CHANCE, loans(), "bad", models="forrest")
    with pytest.raises(DataError, match="4 groups, too few for 5 folds"):
        fuzzyshell.compare(CHANCE, loans(), "bad", group="region")
    with pytest.raises(DataError, match="rarer outcome"):
        fuzzyshell.compare(CHANCE, loans(), 1.0 * (np.arange(400) < 3))


def test_from_the_command_line(tmp_path, capsys):
    loans().write_csv(data := tmp_path / "loans.csv")
    CHANCE.save(file := tmp_path / "x.frules")
    arguments = ("compare", file, data, "--target", "bad", "--models", "regression", "--folds", 2)
    status, printed = run(capsys, *arguments)
    assert status == 0 and "the best other model, logistic regression" in printed
    document = json.loads(run(capsys, *arguments, "--format", "json")[1])
    assert 0 <= document["models"]["regression"]["differences"]["auc"]["p_value"] <= 1
