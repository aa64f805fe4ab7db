"""The shipped rule bases keep their own promises, and score the real files."""

import json
import operator
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fuzzyshell
from fuzzyshell.model import Requirement

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "rulebases"
NAMES = ["mortgage", "mortgage_ten_factor", "personal_loan", "sovereign", "mortgage_tuned", "sovereign_tuned"]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}
ROWS = 4_000


def load(name):
    return fuzzyshell.load(FOLDER / f"{name}.frules")


def sample(name):
    return json.loads((FOLDER / "samples" / f"{name.removesuffix('_tuned')}.json").read_text())


@pytest.fixture(params=NAMES, scope="module")
def name(request):
    return request.param


@pytest.fixture(scope="module")
def rules(name):
    return load(name)


def anywhere(rules, name, seed):
    """Columns with values near the sample record's, across each whole range, and at its ends."""
    random, record = np.random.default_rng(seed), sample(name)

    def column(variable):
        if variable.categories:
            return random.choice(variable.categories, ROWS).tolist()
        near = record[variable.name] + (abs(record[variable.name]) + 1) * random.normal(0, 0.5, ROWS)
        far = [random.uniform(*variable.range, ROWS), random.choice(variable.range, ROWS)]
        return np.choose(random.choice(3, ROWS, p=[0.7, 0.2, 0.1]), [near, *far]).clip(*variable.range)

    return obeying({variable.name: column(variable) for variable in rules.model.inputs})


def obeying(columns, moved=None):
    """The columns, with the housing expense within all the debt payments. The one that is `moved` stays."""
    total, housing = "total_obligations_pct_income", "housing_expense_pct_income"
    if total not in columns:
        return columns
    if moved == housing:
        return columns | {housing: np.minimum(columns[housing], columns[total])}
    return columns | {total: np.maximum(columns[total], columns[housing])}


def values(rules, table):
    batch = rules.infer_many(table)
    assert not batch.errors
    return batch[rules.model.outputs[-1].name].value


def test_the_sample_record_scores(rules, name):
    decision = rules.infer(sample(name))
    assert decision.error is None
    assert all(decision[output].band for output in rules.outputs)


def test_no_remedy_undoes_a_bankruptcy_or_cuts_the_debts_below_the_housing_expense():
    bankrupt = sample("personal_loan") | {"bankrupt": "yes"}
    assert fuzzyshell.explain(load("personal_loan"), bankrupt).remedies == []
    record = sample("mortgage") | {"total_obligations_pct_income": 47, "housing_expense_pct_income": 45}
    remedies = fuzzyshell.explain(load("mortgage"), record).remedies
    assert remedies
    for remedy in remedies:
        changed = record | {change.input.name: change.new for change in remedy.changes}
        assert changed["total_obligations_pct_income"] >= changed["housing_expense_pct_income"]
        assert not any(change.input.fixed for change in remedy.changes)


def test_the_conforming_policy_decides_its_samples():
    rules = load("conforming")
    assert rules.infer(sample("conforming"))["decision"].band == "Refer"
    batch = rules.infer_many(FOLDER / "samples" / "conforming.csv")
    assert "".join(band[0] for band in batch["decision"].band) == "ARDAADADDA"
    assert batch["fee"].value.tolist() == [1, 2, 0.75, 0.5, 3.5, 1.25, 3.5, 3.125, 0.125, 0.25]
    reasons = fuzzyshell.reasons(rules, FOLDER / "samples" / "conforming.csv")
    assert reasons.codes[0][batch["decision"].band == "Decline"].tolist() == ["R03", "P03", "R02", "P01"]


def test_the_first_command_scores_the_mortgage_sample():
    assert json.loads((ROOT / "applicant.json").read_text()) == sample("mortgage")


def test_it_says_what_it_is_and_labels_everything(rules):
    assert "model-written starting point" in rules.text
    assert all(part.label for part in (*rules.model.variable.values(), *rules.model.rules))


def test_the_examples_hold(rules):
    assert rules.model.examples
    for example in rules.model.examples:
        decision = rules.infer(dict(example.given))
        for expectation in example.expectations:
            outcome = decision[expectation.output]
            if expectation.operator == "is":
                assert outcome.band == expectation.expected, example.label
            else:
                assert COMPARISONS[expectation.operator](outcome.value, expectation.expected), example.label


def test_there_is_no_gap_and_every_band_is_reached(rules, name):
    batch = rules.infer_many(anywhere(rules, name, 0))
    output = rules.model.outputs[-1]
    assert not batch.errors
    assert set(batch[output.name].band) == {band.name for band in output.bands}


def test_the_promises_hold(rules, name):
    searched = [Requirement("approval", each, True) for each in ("loan_history", "cash_flow")]
    columns = anywhere(rules, name, 1)
    before = values(rules, columns)
    for promise in searched if name == "mortgage_ten_factor" else rules.model.requirements:
        top = rules.model.variable[promise.variable].range[1]
        now = columns[promise.variable]
        for step in (0.02, 0.5):
            after = values(
                rules,
                obeying(
                    columns | {promise.variable: np.minimum(now + step * (abs(now) + 1), top)},
                    promise.variable,
                ),
            )
            gain = (after - before) * (1 if promise.rises else -1)
            assert gain.min() > -1e-9, promise.variable
            assert gain.max() > 0, promise.variable


@pytest.mark.parametrize("name", ["mortgage", "personal_loan"])
def test_an_applicants_blank_never_helps(name):
    rules = load(name)
    columns = anywhere(rules, name, 2)
    known = values(rules, columns)
    optional = [variable.name for variable in rules.model.inputs if variable.optional]
    assert optional
    for blank in optional:
        assert (values(rules, columns | {blank: [None] * ROWS}) <= known + 1e-9).all(), blank


def test_blank_external_debt_costs_a_rich_country_nothing():
    rules, rich = load("sovereign"), sample("sovereign") | {"gdp_per_capita_usd": 14_000}
    none, blank = ({"external_debt_pct_gni": x, "debt_service_pct_exports": x} for x in (0, None))
    assert rules.infer(rich | blank)["rating"].value == pytest.approx(
        rules.infer(rich | none)["rating"].value
    )


@pytest.mark.parametrize(
    ("name", "file", "rows"), [("mortgage", "boston_1990.csv", 1_989), ("personal_loan", "applicants.csv", 8)]
)
def test_every_row_of_the_sample_tables_scores(name, file, rows):
    assert (
        np.isfinite(values(load(name), pl.read_csv(FOLDER / "samples" / file, infer_schema=False))).sum()
        == rows
    )


@pytest.mark.parametrize("suffix", ["", "_tuned"])
def test_the_real_files_are_scored_whole(suffix, shared):
    def errors(name, file):
        return load(name + suffix).infer_many(pl.read_csv(shared / "data" / file, infer_schema=False)).errors

    assert not errors("sovereign", "sovereign_ratings_panel.csv")
    impossible = errors("mortgage", "mortgage_boston_hmda.csv").values()  # debts below the housing expense
    assert ["include the housing expense" in error for error in impossible] == [True] * 5


def test_no_country_by_itself_looks_mis_scaled(shared):
    """Hong Kong's public debt is truly below 1% of GDP."""
    rules = load("sovereign")
    for _, years in pl.read_csv(shared / "data" / "sovereign_ratings_panel.csv").group_by("iso3"):
        assert not rules.infer_many(years).errors


def test_the_boston_sample_in_fractions_is_refused_whole():
    ratios = ["total_obligations_pct_income", "housing_expense_pct_income", "loan_to_value_pct"]
    table = pl.read_csv(FOLDER / "samples" / "boston_1990.csv")
    for wrong in (ratios, ratios[:1]):
        with pytest.raises(fuzzyshell.RecordError, match="given as a fraction") as raised:
            load("mortgage").infer_many(table.with_columns(pl.col(wrong) / 100))
        assert list(raised.value.fields) == wrong


@pytest.mark.parametrize(
    ("name", "variable", "factor", "cause"),
    [
        ("mortgage", "loan_to_value_pct", 0.01, "a fraction"),
        ("mortgage_tuned", "loan_to_value_pct", 0.01, "a fraction"),
        ("mortgage", "industry_unemployment_pct", 0.01, "a fraction"),
        ("mortgage", "annual_income_k", 1000, "expect thousands"),
        ("mortgage", "liquid_assets_k", 1000, "expect thousands"),
        ("mortgage_ten_factor", "cash_flow", 0.01, "a fraction"),
        ("mortgage_ten_factor", "annual_income", 1000, "expect thousands"),
        ("personal_loan", "income", 0.001, "in thousands"),
        ("sovereign", "gdp_per_capita_usd", 0.001, "in thousands"),
    ],
)
def test_one_value_on_the_wrong_scale_is_refused(name, variable, factor, cause):
    record = sample(name)
    assert cause in load(name).decide(record | {variable: record[variable] * factor}).error
