"""The defuzzifiers that learning uses, against the exact ones."""

from itertools import product

import numpy as np
import pytest

import fuzzyshell
from fuzzyshell.datasets.cases import read_cases
from fuzzyshell.datasets.data import Data
from fuzzyshell.language import splice
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.tunable import find_parameters

SETS = {
    "straight": ("falls from 12 to 45", "peaks at 48 from 21 to 77", "rises from 52 to 88"),
    "curved": (
        "is gaussian(center 15, width 12)",
        "is bell(center 48, width 14, slope 2)",
        "is sigmoid(center 72, slope 0.2)",
    ),
}
TEXT = """\
use {0} for implication
use {1} for aggregation
use {2}
input x from 0 to 10
    low is gaussian(center 1, width 2.5)
    mid is gaussian(center 5, width 2){spread}
    high is gaussian(center 9, width 2.5)
output y from 0 to 100
    poor {sets[0]}{spread}
    fair {sets[1]}
    good {sets[2]}
if x is low then y is poor
if x is mid then y is fair
if x is high then y is good
"""
METHODS = ["centroid for defuzzification", "bisector for defuzzification"]
METHODS += [f"{name} for type_reduction" for name in ("karnik_mendel", "center_of_sets", "nie_tan")]
OPERATORS = [("min", "max"), ("product", "sum"), ("product", "probabilistic_sum")]
QUICK = {(SETS["straight"], OPERATORS[0]), (SETS["curved"], OPERATORS[1])}


@pytest.mark.parametrize(
    "sets, operators, method",
    [
        pytest.param(*each, marks=[] if each[:2] in QUICK else [pytest.mark.slow])
        for each in product(SETS.values(), OPERATORS, METHODS)
    ],
)
def test_values_and_slopes_are_those_of_the_exact_defuzzifier(sets, operators, method):
    rules = fuzzyshell.loads(
        TEXT.format(*operators, method, sets=sets, spread=" ± 0.7" * ("reduction" in method))
    )
    output, x = rules.model.output["y"], np.linspace(0.3, 9.7, 12)
    cases, _ = read_cases(rules, Data({"x": x, "t": 10 * x}), "t", output)
    problem = Problem(rules.model, output, parameters := find_parameters(rules, output, cases), 10)
    written, direction = np.zeros(len(parameters)), np.random.default_rng(0).normal(size=len(parameters))

    def exact(offsets):
        text = splice(rules.text, parameters.changes(parameters.values(offsets)))
        return fuzzyshell.loads(text).infer_many({"x": x})["y"].value

    np.testing.assert_allclose(problem.raw(written, cases), exact(written), atol=0.1)
    slopes = direction @ problem.jacobian("y", cases.columns, len(x), written, problem.free)
    own = (problem.raw(1e-7 * direction, cases) - problem.raw(-1e-7 * direction, cases)) / 2e-7
    np.testing.assert_allclose(slopes, own, rtol=0.01, atol=1e-4)  # a kink may lie in a cell's middle
    expected = (exact(1e-3 * direction) - exact(-1e-3 * direction)) / 2e-3
    assert np.linalg.norm(slopes - expected) < 0.15 * np.linalg.norm(expected)
