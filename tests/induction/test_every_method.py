import signal

import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.errors import UsageError
from tests.induction.loans import loans, run

METHODS = {
    "cluster": {"method": "cluster", "rules": 3},
    "type2": {"method": "cluster", "rules": 3, "type2": True},
    "grid": {"method": "grid", "most_inputs": 3},
    "evolve": {"method": "evolve", "population": 40, "generations": 30},
}
every_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


@every_method
def test_the_file_is_accurate_ordinary_and_takes_later_data(options):
    rules = fuzzyshell.induce(loans(), "bad", ignore="loss", **options).rulebase
    assert fuzzyshell.evaluate(rules, loans(2000, seed=1), "bad").figures["auc"] > 0.83
    assert all(rule.label for rule in rules.rules)
    assert rules.text.count("# Support:") == len(rules.rules)
    odd = {"Debt %": [None, 1e9, -1e9], "income": [-5, 1e15, None], "region": ["moon", None, "south"]}
    odd |= {"noise": [None, 1e9, 0]}
    assert rules.infer_many(odd).is_faulty.all()
    lenient = fuzzyshell.induce(loans(100), "bad", ignore="loss", lenient=True, **options).rulebase
    batch = lenient.infer_many(odd)
    assert not batch.errors and np.isfinite(batch["bad_chance"].value).all()
    assert fuzzyshell.learn(rules, loans(seed=2), "bad", epochs=2).after["test"].figures["auc"] > 0.75


@every_method
def test_a_number_is_estimated(options):
    induced = fuzzyshell.induce(loans().drop_nulls(), "loss", ignore="bad", **options)
    assert induced.test.figures["rmse"] < 0.35 * loans()["loss"].std()


@every_method
def test_the_test_rows_have_no_say(options):
    table = loans(200)
    first = fuzzyshell.induce(table, "bad", ignore="loss", seed=3, **options)
    held = pl.Series(np.isin(np.arange(200), first.test_rows))
    alone = fuzzyshell.induce(table.filter(~held), "bad", ignore="loss", seed=3, holdout=0, **options)
    assert held.sum() == 40 and alone.rulebase.model == first.rulebase.model


@every_method
def test_ctrl_c_keeps_the_best_so_far(options):
    reports = []

    def interrupt(fraction):
        reports.append(fraction)
        if len(reports) == 2:
            signal.raise_signal(signal.SIGINT)

    induced = fuzzyshell.induce(loans(), "bad", ignore="loss", progress=interrupt, **options)
    assert induced.interrupted and len(reports) <= 3
    assert induced.training.figures["auc"] > 0.7


@every_method
def test_no_time_still_gives_rules(options):
    induced = fuzzyshell.induce(loans(), "bad", ignore="loss", seconds=0, **options)
    assert "Time ran out" in induced.notes[-1] and induced.training.figures["auc"] > 0.6


@pytest.mark.slow
@every_method
def test_check_finds_no_fault(options):
    rules = fuzzyshell.induce(loans(), "bad", ignore="loss", **options).rulebase
    faults = [each.message for each in fuzzyshell.check(rules) if each.severity != "note"]
    # A blank counts as the usual value, which `check` rightly says is better than the worst.
    assert [message for message in faults if not message.startswith("Leaving out")] == []


@pytest.mark.parametrize(
    "options",
    [
        {"method": "grid", "type2": True},
        {"method": "grid", "terms": 1},
        {"method": "cluster", "rules": 5000},
        {"method": "evolve", "depth": 99},
        {"method": "cluster", "select": "stepwize"},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(UsageError):
        fuzzyshell.induce(loans(), "bad", **options)


def test_from_the_command_line(tmp_path, capsys):
    loans().drop("loss").write_csv(data := tmp_path / "loans.csv")
    start = ("induce", data, "--target", "bad", "-o", file := tmp_path / "x.frules", "--method")
    status, printed = run(capsys, *start, "grid", "--terms", 5)
    assert status == 2 and "500 rules" in printed and "--method cluster" in printed and not file.exists()
    status, printed = run(capsys, *start, "cluster", "--type2", "--rules", 2, "--select", "stepwise")
    assert status == 0 and "kept 3 of 4 inputs" in printed
    assert fuzzyshell.load(file).model.is_type2("bad_chance")


def test_the_result_has_the_shape_of_a_fit():
    induced = fuzzyshell.induce(loans(200), "bad", ignore="loss", rules=2, type2=None)
    assert repr(induced).startswith("<Induced bad_chance, 2 rules, test AUC 0.")
    assert (induced.training.rows, induced.test.rows, len(induced.test_rows)) == (160, 40, 40)
    assert fuzzyshell.induce(loans(200), "bad", ignore="loss", rules=2, holdout=0).test is None
