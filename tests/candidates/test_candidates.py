"""The screen against least squares, and the wording of candidates against the engine."""

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.candidates.predicates import Clause, RiskFactor
from fuzzyshell.candidates.screening import screened_gains
from fuzzyshell.candidates.wording import as_test, rule_label, rule_name
from fuzzyshell.datasets.naming import label_for
from fuzzyshell.language import parse
from fuzzyshell.language.spelling import phrase
from fuzzyshell.model import Input

HEAD = """
input ltv "Loan to value"
    high rises from 80 to 90
input liquid_assets
    optional, counts as 0
    scant falls from 3 to 20
input job one of own_business, clerk, other
input cosigners yes or no
output y
"""


def test_a_gain_is_what_least_squares_gains_beside_the_parent():
    random = np.random.default_rng(0)
    parents, predicates = random.random((3, 200)), random.random((4, 200))
    residuals, hessians = random.normal(size=200), random.uniform(0.5, 1, 200)

    def gain(*features):
        design = np.array(features)
        gradient = design @ residuals
        return gradient @ np.linalg.solve(design * hessians @ design.T, gradient) / 2

    expected = [[gain(parent, parent * each) - gain(parent) for each in predicates] for parent in parents]
    assert screened_gains(parents, predicates, residuals, hessians, 0) == pytest.approx(
        np.array(expected), abs=1e-3
    )


def test_a_written_test_has_the_degrees_of_its_clause():
    random = np.random.default_rng(0)
    column = random.lognormal(3, 1, 300)
    factor = RiskFactor(Input("x", optional=True, counts_as=20.0), column)
    for predicate in factor.predicates(0, random.random(300))[::5]:
        for negated in (False, True):
            condition, term = as_test(factor, Clause(predicate, negated), ["high"])
            rules = fuzzyshell.loads(f"input x\n{phrase(term)}\noutput y\nif {phrase(condition)} then y += 1")
            degrees = factor.degree(factor.rounded(predicate))
            assert term.name != "high"
            expected = 1 - degrees if negated else degrees
            assert rules.infer_many({"x": column})["y"].value == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("condition", "label", "name"),
    [
        (
            "ltv is high and liquid_assets is scant",
            "Loan to value is high and liquid assets are scant",
            "ltv_high_and_liquid_assets_scant",
        ),
        ("job is one of own_business, clerk", "Job is own business or clerk", "job_own_business_or_clerk"),
        ("liquid_assets is missing", "Liquid assets are missing", "liquid_assets_missing"),
        ("ltv = -7", "Loan to value is -7", "ltv_is_minus_7"),
        ("cosigners is yes or ltv > 95", "Cosigners is yes or loan to value is above 95", None),
    ],
)
def test_labels_and_names(condition, label, name):
    model = parse(f"{HEAD}if {condition} then y += 1")
    assert rule_label(model.rules[0].condition, model.variable) == label
    assert name in (None, rule_name(model.rules[0].condition, []))


def test_a_long_name_is_not_cut_off():
    names = ["AverageMInFile", "NumSatisfactoryTrades", "PercentTradesNeverDelq"]
    text = "".join(f"input {name} yes or no\n" for name in names)
    model = parse(f"{text}output y\nif {' and '.join(f'{name} is yes' for name in names)} then y += 1")
    taken = ["average_m_in_file_and_others"]
    assert rule_name(model.rules[0].condition, taken) == "average_m_in_file_and_others_2"


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("NumInqLast6M", "Num inq last 6M"),
        ("NumTrades60Ever2DerogPubRec", "Num trades 60 ever 2 derog pub rec"),
        ("LIMIT_BAL", "Limit bal"),
        ("gov_debt_pct_gdp", "Gov debt % of GDP"),
        ("a14", "A14"),
        ("duration_months", "Duration (months)"),
        ("inq_last_6_months", "Inq last 6 months"),
        ("MaxLTVRatio", "Max LTV ratio"),
        ("größe_köln", "Größe köln"),
        ("income (EUR a year)", "Income (EUR a year)"),
        ("###", "###"),
    ],
)
def test_a_label_is_made_from_the_header(header, label):
    assert label_for(header) == label
