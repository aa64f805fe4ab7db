"""An induced file as a credit committee would read it, on a made-up bureau file whose truth is known."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import fuzzyshell
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.induction.draft import Draft, written
from fuzzyshell.language import format_text
from fuzzyshell.model import CategoryDegrees, Or, variables_in
from tests.induction.loans import run

GRADES = [f"{letter}{digit}" for letter in "ABCDE" for digit in range(1, 6)]
PURPOSES = ["car", "house", "business", "boat", "art"]
USUAL = {
    "ExternalRiskEstimate": 70, "MSinceMostRecentDelq": 30, "NumInqLast6M": 1, "annual_income": 50_000,
    "income_on_file": 50_000, "grade": "C1", "term": "36 months", "purpose": "car", "employer": "firm 1",
    "owns_home": "yes", "MonthsInJob": 100,
}  # fmt: skip


def bureau(rows=3000, seed=0, noise=0):
    random = np.random.default_rng(seed)
    score, months = random.integers(45, 95, rows), random.integers(0, 80, rows)
    months = np.where(random.random(rows) < 0.45, random.choice([-7, -8], rows, p=[0.8, 0.2]), months)
    income, grade = random.lognormal(10.8, 0.5, rows).round(), random.integers(len(GRADES), size=rows)
    table = {
        "ExternalRiskEstimate": np.where(random.random(rows) < 0.002, 999, score),
        "MSinceMostRecentDelq": months,
        "NumInqLast6M": random.poisson(1.3, rows),
        "annual_income": income,
        "income_on_file": (income * random.lognormal(0, 0.3, rows)).round(),
        "grade": np.array(GRADES)[grade],
        "term": random.choice([" 36 months", " 60 months"], rows),
        "purpose": random.choice(PURPOSES, rows, p=[0.4, 0.4, 0.196, 0.002, 0.002]),
        "employer": np.array([f"firm {number}" for number in random.zipf(2, rows)]),
        "owns_home": random.choice(["yes", "no"], rows),
        "MonthsInJob": random.integers(0, 240, rows),
    }  # fmt: skip
    odds = (70 - score) / 15 + 0.35 * table["NumInqLast6M"] - np.log(income / 50_000) + grade / 12 - 3.5
    odds += np.select([months == -7, months == -8], [-0.6, 1.2], np.interp(months, [0, 40], [1.6, 0]))
    odds += 0.6 * (table["term"] == " 60 months") + 0.8 * (table["purpose"] == "business")
    odds += 0.7 * (table["owns_home"] == "no") - 0.7 * (table["employer"] == "firm 1")
    odds += np.abs(table["MonthsInJob"] - 100) / 70
    for number in range(noise):
        kinds = random.normal(size=rows), random.poisson(2, rows), random.choice(list("pqrstu"), rows)
        table[f"noise_{number}"] = kinds[number % 3]
    return pl.DataFrame(table | {"Risk": np.where(random.random(rows) < expit(odds), "Bad", "Good")})


@pytest.fixture(scope="module")
def induced():
    return fuzzyshell.induce(bureau(noise=21), "Risk=Bad", holdout=0)


def decided(induced, **changes):
    noise = {
        name: "p" if int(name[6:]) % 3 == 2 else 1 for name in induced.rulebase.inputs if "noise" in name
    }
    return induced.rulebase.decide(USUAL | noise | changes)


def log_odds(induced, name, values):
    return logit([decided(induced, **{name: value})["bad_chance"].value for value in values])


def test_noise_earns_hardly_a_rule(induced):
    assert sum("noise" in name for name in induced.rulebase.inputs) <= 1


def test_a_small_table_gives_few_rules_and_seldom_one_on_noise():
    found = [fuzzyshell.induce(bureau(500, seed, noise=21), "Risk=Bad").rulebase for seed in range(6)]
    assert all(3 <= len(each.rules) <= 14 for each in found)
    assert np.mean([sum("noise" in name for name in each.inputs) for each in found]) <= 0.7


def test_each_input_has_its_true_direction_and_check_proves_it(induced):
    promised = {each.variable: each.rises for each in induced.rulebase.model.requirements}
    truth = {"ExternalRiskEstimate_amount": False, "MSinceMostRecentDelq_amount": False}
    truth |= {"NumInqLast6M": True, "annual_income": False, "grade": True, "term": True, "owns_home": False}
    assert promised.items() >= truth.items() and not promised.get("income_on_file")
    findings = fuzzyshell.check(induced.rulebase, seconds=1)
    assert sum("proved" in each.code for each in findings) == len(promised)
    assert not [each for each in findings if each.severity == "error"]


def test_a_turn_is_said_in_words(induced):
    assert "MonthsInJob" not in {each.variable for each in induced.rulebase.model.requirements}
    (turn,) = re.findall(
        r"Months in job: .* falls up to about (\d+), and then rises", " ".join(induced.notes)
    )
    assert 70 <= int(turn) <= 130
    assert np.sign(np.diff(log_odds(induced, "MonthsInJob", [0, int(turn), 240]))).tolist() == [-1, 1]


def test_no_rule_contradicts_its_comment(induced):
    pattern = r"yes in ([\d.]+)% of them, and in ([\d.]+)% of the others.*?([-+])= ([\d.]+)"
    found = re.findall(pattern, induced.rulebase.text, re.DOTALL)
    assert len(found) == len(induced.rulebase.rules)
    for own, others, sign, points in found:
        assert (float(own) > float(others)) == (sign == "+") and float(points) >= 0.14


def test_terms_are_plain_and_rules_have_words(induced):
    model = induced.rulebase.model
    for variable in model.variable.values():
        shapes = [term.form for term in variable.terms if not isinstance(term.form, CategoryDegrees)]
        assert {shape.kind for shape in shapes} <= {"rises", "falls"}
        for ends in zip(*([number.value for number in shape.numbers] for shape in shapes), strict=True):
            assert list(ends) == sorted(ends) and min(ends) >= 0
    assert model.variable["NumInqLast6M"].label == "Num inq last 6M"
    assert "Num inq last 6M is high" in {rule.label for rule in model.rules}
    assert all(rule.label and len(set(variables_in(rule.condition))) <= 3 for rule in model.rules)
    assert "# ---- Payment record" in induced.rulebase.text
    assert format_text(induced.rulebase.text) == induced.rulebase.text
    assert model.outputs[0].higher_is_better is False


def test_reasons_work_at_once(induced):
    table = bureau(200, noise=21)
    record = table.to_dicts()[0] | {"NumInqLast6M": 8}
    assert "Num inq last 6M" in str(fuzzyshell.explain(induced.rulebase, record).to_dict()["reasons"])


def test_each_code_has_its_own_effect(induced):
    never, unknown, recent, old = log_odds(induced, "MSinceMostRecentDelq", [-7, -8, 0, 70])
    assert [never - old, unknown - old, recent - old] == pytest.approx([-0.6, 1.2, 1.6], abs=0.55)
    assert "In MSinceMostRecentDelq, -8 and -7 are read as codes" in " ".join(induced.notes)
    rare, usual = log_odds(induced, "ExternalRiskEstimate", [999, 70])
    assert rare == pytest.approx(usual, abs=0.1)


def test_ordered_categories_keep_their_order_and_rare_ones_go_together(induced):
    steps = np.diff(log_odds(induced, "grade", GRADES))
    assert steps.min() >= 0 and steps.sum() > 1.3
    assert np.ptp(log_odds(induced, "purpose", ["boat", "art"])) == 0
    assert np.ptp(log_odds(induced, "employer", ["firm 98765", "a new firm"])) == 0


@pytest.mark.parametrize(
    "change",
    [
        dict.fromkeys(USUAL),
        {"NumInqLast6M": None},
        {"ExternalRiskEstimate": None},
        {"ExternalRiskEstimate": 130},
        {"annual_income": 50},
        {"MSinceMostRecentDelq": None},
        {"MSinceMostRecentDelq": -3},
        {"owns_home": "ja"},
        {"purpose": "yacht"},
        {"annual_income": 50_000_000},
        {"annual_income": -5},
        {"term": "3 years"},
    ],
)
def test_what_was_never_seen_is_refused(induced, change):
    assert decided(induced, **change).error


def test_a_little_beyond_the_training_rows_is_scored(induced):
    top = bureau()["annual_income"].max()
    assert not decided(induced, annual_income=1.3 * top, NumInqLast6M=9, term="72 months").error


def test_lenient_rules_score_anything():
    rules = fuzzyshell.induce(bureau(1500), "Risk=Bad", lenient=True).rulebase
    wild = USUAL | {"annual_income": 1e12, "MSinceMostRecentDelq": -100, "grade": "Z", "owns_home": "ja"}
    assert not rules.infer_many([wild, dict.fromkeys(wild)]).errors


@pytest.mark.parametrize("gap", [np.nan, 9999])
def test_an_empty_record_is_refused_even_if_every_column_has_gaps(gap):
    random = np.random.default_rng(0)
    x = random.uniform(0, 100, (2, 400)).round()
    bad = random.random(400) < expit(x.sum(axis=0) / 15 - 7)
    x[0, :4] = x[1, 4:8] = gap
    rules = fuzzyshell.induce({"a": x[0], "b": x[1]}, bad, holdout=0).rulebase
    assert rules.decide({"a": None, "b": None}).error and not rules.decide({"a": gap, "b": 5}).error


def test_an_empty_record_is_refused_even_if_some_training_rows_were_empty():
    random, columns = np.random.default_rng(0), "ab"
    x = random.uniform(0, 100, (len(columns), 400)).round()
    bad = random.random(400) < expit(x.mean(axis=0) / 10 - 5)
    x[:, :20] = np.nan
    found = fuzzyshell.induce(dict(zip(columns, x, strict=True)), bad, holdout=0)
    assert found.rulebase.decide(dict.fromkeys(columns)).error and not found.rulebase.decide({"a": 5}).error
    assert "refuse 20 training rows" in found.notes[0]


def test_a_required_direction_overrides_a_turn_and_applies_to_ordered_categories():
    found = fuzzyshell.induce(bureau(1500), "Risk=Bad", rises="MonthsInJob", falls="grade")
    promised = {each.variable: each.rises for each in found.rulebase.model.requirements}
    assert promised["MonthsInJob"] and "No rule reads grade" in " ".join(found.notes)


def test_the_file_scores_alike_as_sql_and_as_python(induced):
    import duckdb

    table = bureau(200, seed=1, noise=21).with_columns(pl.col("term").str.extract(r"(\d+)").cast(int))
    expected = induced.rulebase.infer_many(table)["bad_chance"].value
    connection = duckdb.connect()
    connection.register("loans", table.to_arrow())
    query = fuzzyshell.export(induced.rulebase, "sql", dialect="duckdb", table="loans")
    assert connection.sql(query).pl()["bad_chance"].to_numpy() == pytest.approx(expected, nan_ok=True)
    module = {"__name__": "exported"}
    exec(fuzzyshell.export(induced.rulebase, "python"), module)
    record = bureau(1, noise=21).to_dicts()[0]
    assert module["infer"](record)["outputs"]["bad_chance"]["value"] == pytest.approx(
        induced.rulebase.infer(record)["bad_chance"].value
    )


def test_a_dictionary_gives_labels_units_subjects_and_comments(tmp_path, capsys):
    bureau(800).write_csv(data := tmp_path / "loans.csv")
    long = "The bureau's estimate of risk, which it computes from every account that it knows of\nrule x"
    (words := tmp_path / "words.csv").write_text(
        "Variable Names,Description,Unit,Subject\n"
        'numinqlast6m,"Searches in ""six"" months. Each lender counts once.",searches,Appetite\n'
        f'ExternalRiskEstimate,"{long}",,\nnot_there,Anything,,\n'
    )
    start = ("induce", data, "--target", "Risk=Bad", "--dictionary", words, "-o")
    assert run(capsys, *start, file := tmp_path / "x.frules")[0] == 0
    rules = fuzzyshell.load(file)
    searches = rules.model.variable["NumInqLast6M"]
    assert (searches.label, searches.unit) == ('Searches in "six" months', "searches")
    assert rules.model.variable["ExternalRiskEstimate"].label == "External risk estimate"
    assert "# ---- Appetite" in rules.text and "# The bureau's estimate" in rules.text
    assert run(capsys, *start, words)[0] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dictionary": {"nothing": "Here"}}, "names none of the data's columns"),
        ({"codes": "grade=A"}, "Codes must be numbers"),
        ({"codes": "gread=1"}, "Did you mean 'grade'"),
        ({"higher_is": "good"}, "better or worse"),
    ],
)
def test_senseless_declarations(options, message):
    with pytest.raises(FuzzyshellError, match=message):
        fuzzyshell.induce(bureau(100), "Risk=Bad", **options)


@pytest.mark.parametrize("letters", [["AAA", "AA", "A", "BBB", "BB"], ["A", "B", "C", "D", "E"], GRADES[::6]])
def test_a_letter_target_gets_its_letters_as_bands(letters):
    debt = np.random.default_rng(0).uniform(0, 100, 400).round(1)
    table = {"debt": debt, "mark": np.array(letters)[(debt // 20.01).astype(int)]}
    rules = fuzzyshell.induce(table, "mark").rulebase
    assert [band.name for band in rules.model.outputs[0].bands] == letters[::-1]
    assert [rules.infer({"debt": at})["mark_estimate"].band for at in range(10, 100, 20)] == letters


def test_a_guessed_direction_is_reported_and_can_be_given():
    table = bureau(300).with_columns(y=pl.col("Risk") == "Bad").drop("Risk")
    assert "taken to be worse" in " ".join(fuzzyshell.induce(table, "y").notes)
    given = fuzzyshell.induce(table, "y", higher_is="better")
    assert given.rulebase.model.outputs[0].higher_is_better and "taken to be" not in " ".join(given.notes)


def test_a_file_never_takes_its_own_training_rows_for_the_wrong_scale():
    growth = np.random.default_rng(0).uniform(0.2, 2, 400).round(2)
    table = {"growth": growth, "y": 5 - growth}
    text = "input growth from -9 to 9\nlow falls from -0.03 to 0\noutput y_estimate\n"
    bare = fuzzyshell.loads(text + "rule shrinking\nif growth is low then y_estimate += 5")
    with pytest.raises(FuzzyshellError, match="seems to be given as a percentage"):
        fuzzyshell.evaluate(bare, table, "y")
    rules = written(Draft(bare.model), prepare(Data(table), "y", holdout=0).task)
    assert fuzzyshell.evaluate(rules, table, "y").rows == 400


@pytest.mark.parametrize("seed", range(3))
def test_oversampled_bad_loans_are_no_evidence_for_noise(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(11, 800))
    bad = random.random(800) < expit(1.5 * x[0] - 2.5)
    rows = np.append(np.flatnonzero(~bad), np.repeat(np.flatnonzero(bad), 6))
    columns = {f"x{at}": each[rows] for at, each in enumerate(x)}
    found = fuzzyshell.induce(columns, bad[rows], holdout=0, higher_is="worse")
    assert "x0" in found.rulebase.inputs and len(found.rulebase.inputs) <= 2
    assert f"{5 * bad.sum()} training rows are copies" in found.notes[0]
    chances = found.rulebase.infer_many(columns)["target_chance"].value
    assert chances.mean() == pytest.approx(bad[rows].mean(), abs=0.02)


def test_applicants_who_are_alike_by_chance_are_no_copies():
    a, b, c = np.random.default_rng(0).integers(0, 2, (3, 300))
    found = fuzzyshell.induce({"a": a, "b": b, "c": c}, a & b, higher_is="worse")
    assert found.rulebase.inputs and found.test.figures["auc"] == 1 and "copies" not in str(found.notes)


def test_a_file_without_rules_says_when_bad_loans_are_too_few():
    found = fuzzyshell.induce({"x": np.sin(np.arange(300))}, np.arange(300) < 4, holdout=0)
    assert "the rarer outcome in only 4 rows" in found.notes[-1]


def test_the_terms_of_an_input_never_overlap_and_no_rule_says_or(induced):
    for variable in induced.rulebase.model.variable.values():
        ramps = [term.form for term in variable.terms if not isinstance(term.form, CategoryDegrees)]
        ends = [number.value for ramp in ramps for number in ramp.numbers]
        assert ends == sorted(ends)
    assert not any(isinstance(rule.condition, Or) for rule in induced.rulebase.model.rules)


@pytest.mark.slow
def test_the_home_equity_file_has_no_oddities(shared):
    rules = fuzzyshell.induce(shared / "data" / "home_equity_hmeq.csv", "defaulted").rulebase
    assert max(map(float, re.findall(r"[-+]= ([\d.]+)", rules.text))) < 8
    assert "among rows whose debt to income % is" in " ".join(rules.text.replace("#", "").split())
    for rule in rules.model.rules:  # a valuable home was a risk, but only beside some other condition
        assert len(variables_in(rule.condition)) == 1 or not re.search("value is (not )?high", rule.label)
