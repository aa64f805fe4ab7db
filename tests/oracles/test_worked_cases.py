"""Corners that random rule bases seldom reach, with answers worked out from the language reference."""

import math
from decimal import Decimal

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr

import fuzzyshell
from tests.oracles.compare import scored, scored_singly


def assert_gives(text, record, expected, tolerance=1e-8):
    """`expected` is a value, or the two ends of an interval."""
    rules = fuzzyshell.loads(text)
    wanted = [np.mean(expected), *expected] if isinstance(expected, tuple) else [expected]
    for score in (scored, scored_singly):
        np.testing.assert_allclose(score(rules, [record])[0, : len(wanted)], wanted, rtol=0, atol=tolerance)


def hundred_conditions(conclusions, output_terms="", spread=""):
    """Two rules, each a product of a hundred degrees near 1e-5, the first three times the second."""
    lines = ["use product for and", f"output y from 0 to 10\n{output_terms}"]
    lines += [f"input x{i} from 0 to 1\n t rises from 0 to 1 {spread}" for i in range(100)]
    premise = " and ".join(f"x{i} is t" for i in range(100))
    lines += [f"if {premise} then y {c}\n weight {w}" for c, w in zip(conclusions, (0.75, 0.25), strict=True)]
    return "\n".join(lines), {f"x{i}": 1e-5 for i in range(100)}


def test_a_hundred_small_degrees_still_average():
    assert_gives(*hundred_conditions(["= 2", "= 6"]), 3)


def test_a_hundred_small_type2_degrees_still_average():
    ratio = (1.01 / 0.99) ** 100
    interval = ((6 * ratio + 6) / (3 * ratio + 1), (6 + 6 * ratio) / (3 + ratio))
    assert_gives(*hundred_conditions(["= 2", "= 6"], spread="± 1e-7"), interval)


@pytest.mark.parametrize(
    ("implication", "expected"),
    [("min", (3 * 1.5 + 7.5) / 4), ("product", (3 * 1 + 7) / 4)],  # clipped so low, a triangle is a box
)
def test_a_hundred_small_degrees_still_have_a_centroid(implication, expected):
    terms = f"use {implication} for implication\n a peaks at 0 from 0 to 3\n b peaks at 6 from 6 to 9"
    assert_gives(*hundred_conditions(["is a", "is b"], terms), expected)


@pytest.mark.parametrize("conjunction", ["min", "product"])
@pytest.mark.parametrize("x", [10, 38, 39, 60, 900])
@pytest.mark.parametrize("hedge", ["", "very"])
def test_far_gaussians_keep_their_proportions(conjunction, x, hedge):
    text = f"""
        use {conjunction} for and
        input x
            a is gaussian(center 0, width 1)
            b is gaussian(center 0.002, width 1)
        output y from 0 to 1
        if x is {hedge} a and x is {hedge} a then y = 0
        if x is {hedge} b and x is {hedge} b then y = 1
    """
    power = (2 if hedge else 1) * (2 if conjunction == "product" else 1)
    a, b = ((-((x - Decimal(center)) ** 2) * power / 2).exp() for center in ("0", "0.002"))
    assert_gives(text, {"x": x}, float(b / (a + b)))


def always(*sets, use=""):
    """Every set is concluded by a rule that fires fully, or at the weight given with it."""
    lines = [use, "input x", "t rises from 0 to 1", "output y from 0 to 10"]
    lines += [f"s{i} {shape}" for i, (shape, _) in enumerate(sets)]
    lines += [f"if x is t then y is s{i}\n weight {weight}" for i, (_, weight) in enumerate(sets)]
    return "\n".join(lines), {"x": 1}


def test_a_bisector_in_a_gap_is_the_middle_of_the_gap():
    sets = ("peaks at 1 from 0 to 2", 1), ("peaks at 8 from 7 to 9", 1)
    assert_gives(*always(*sets, use="use bisector for defuzzification"), 4.5, 1e-5)


@pytest.mark.parametrize(
    ("sets", "expected"),
    [
        ([("peaks at 1 from 0 to 2", 1), ("peaks at 8 from 3 to 9", 1)], (1, 4.5, 8)),
        ([("peaks at 1 from 0 to 2", 0.5), ("peaks at 7 from 4 to 10", 0.5)], (0.5, 5.5, 8.5)),
        ([("peaks at 1 from 0 to 2", 1), ("rises from 7 to 8", 1)], (1, 9, 10)),
        ([("is bell(center 3.3, width 1, slope 1)", 1), ("rises from 9 to 11", 1)], (3.3, 3.3, 3.3)),
        ([("is bell(center 4, width 1, slope 3)", 0.5)], (3, 4, 5)),
        ([("is sigmoid(center 6, slope 2)", 0.5)], (6, 8, 10)),
    ],
    ids=["two peaks", "two plateaus", "peak and plateau", "bell", "clipped bell", "clipped sigmoid"],
)
def test_maxima(sets, expected):
    for which, value in zip(["smallest", "mean", "largest"], expected, strict=True):
        assert_gives(*always(*sets, use=f"use {which}_of_maxima for defuzzification"), value, 1e-5)


@pytest.mark.parametrize("width", [0.1, 0.001])
def test_a_narrow_gaussian_is_not_stepped_over(width):
    sets = (f"is gaussian(center 7.123, width {width})", 1), ("peaks at 1 from 0.99 to 1.01", 1)
    area = width * math.sqrt(2 * math.pi)
    assert_gives(*always(*sets), (7.123 * area + 0.01) / (area + 0.01), 1e-5)


def test_peaks_of_equal_height_count_equally_whatever_the_rounding():
    for step in range(40):
        a, b, c, d = (round(corner + step / 10, 1) for corner in (0, 3.2, 2, 4.4))
        moved = f"rises from {a} to {b}, falls from {c} to {d}", 1
        fixed = "rises from 5.3 to 8.5, falls from 7.3 to 9.7", 1
        peak = 3.2 * 4.4 / 5.6
        expected = (a + peak + 5.3 + peak) / 2
        assert_gives(*always(moved, fixed, use="use mean_of_maxima for defuzzification"), expected, 1e-5)


@pytest.mark.parametrize(("width", "spread"), [(0.3, 0.6), (0.1, 0.5), (0.1, 0.8), (0.05, 0.6), (0.02, 0.45)])
def test_a_gaussian_far_narrower_than_its_uncertainty(width, spread):
    """The lower set is so faint that it balances the upper one only far out in the tail."""
    lower_area = 2 * ndtr(-spread / width)

    def balance(reach):
        z = (reach - spread) / width
        return width * (math.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)) - reach * lower_area

    reach = brentq(balance, spread, 3 * spread)
    text, record = always((f"is gaussian(center 5, width {width}) ± {spread}", 1))
    assert_gives(text, record, (5 - reach, 5 + reach), 1e-4)


def test_edges_that_cross_below_one_make_a_triangle():
    assert_gives(*always(("rises from 0 to 8, falls from 4 to 8", 1)), (0 + 16 / 3 + 8) / 3)


def test_edges_that_cross_below_one_keep_their_peak_when_shifted():
    text = "input x\n t rises from 0 to 8, falls from 4 to 8 ± 1\noutput y from 0 to 1\nif x is t then y += 1"
    assert_gives(text, {"x": 5}, (0.5, 2 / 3))


def test_with_no_lower_degree_the_interval_spans_what_fires():
    head = "input x\n t rises from 0 to 1 ± 0.5\noutput y from 0 to 10\n"
    assert_gives(head + "if x is t then y = 2\nif x is very t then y = 7", {"x": 0}, (2, 7))
    assert_gives(head + "s peaks at 3 from 2 to 8\nif x is t then y is s", {"x": 0}, (2, 8), 1e-4)


FORMULAS = {
    "-x^2 + 2^-1": lambda x: -(x**2) + 0.5,
    "2^x^0.5": lambda x: 2 ** (x**0.5),
    "x - 1 - 2 / x / 4": lambda x: x - 1 - 2 / x / 4,
    "min(x, 2, 5 - x) * max(x, 3)": lambda x: min(x, 2, 5 - x) * max(x, 3),
    "abs(2 - x) + sqrt(x) - exp(-x) * log(x)": lambda x: abs(2 - x) + x**0.5 - math.exp(-x) * math.log(x),
    "sin(x) * cos(2 * x)": lambda x: math.sin(x) * math.cos(2 * x),
    "choose(x > 2, log(x - 2), -1)": lambda x: math.log(x - 2) if x > 2 else -1,
    "choose(1 < x <= 2, 1, 0)": lambda x: float(1 < x <= 2),
    "3 * degree(x is not very t)": lambda x: 3 * (1 - (x / 5) ** 2),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_formulas(formula):
    text = f"input x\n t rises from 0 to 5\nlet z = {formula}\noutput y from -99 to 99\nalways y = z"
    for x in (0.3, 2, 4.5):
        assert_gives(text, {"x": x}, FORMULAS[formula](x))


BANDED = """
    input x
    input late from 0 to 9
        optional, skips rules
    output y from 0 to 1
        higher is better
        band "Bad" below 0.3
        band "Fair" below 0.8
        band "Good" otherwise
    if x >= 0 then y = x + 0.1
    policy some "Some arrears"
        if late >= 1 then y is at best "Fair"
    policy many "Many arrears"
        if late >= 3 then y is "Bad"
"""


@pytest.mark.parametrize(
    ("x", "late", "value", "band"),
    [
        (0.19, 0, 0.29, "Bad"),
        (0.2, 0, 0.3, "Fair"),
        (0.7, 0, 0.8, "Good"),  # 0.7 + 0.1 is just under 0.8 in floating point
        (5, 0, 1, "Good"),
        (0.8, 1, 0.9, "Fair"),
        (0.1, 1, 0.2, "Bad"),
        (0.8, 3, 0.9, "Bad"),
        (-1, 3, None, "Bad"),
        (-1, 1, None, None),
        (0.8, None, None, None),
    ],
)
def test_bands_and_policies(x, late, value, band):
    rules, record = fuzzyshell.loads(BANDED), {"x": x, "late": late}
    assert_gives(BANDED, record, np.nan if value is None else value)
    assert rules.decide(record)["y"].band == rules.infer_many([record])["y"].band[0] == band


def test_an_output_without_a_value_takes_only_its_dependants_with_it():
    rules = fuzzyshell.loads("""
        input x
        output first from 0 to 9
        output second from 0 to 9
        output apart from 0 to 9
        always second = first + 1, apart = 5
        if x > 0 then first = 2
    """)
    batch = rules.infer_many({"x": [1, -1]})
    np.testing.assert_equal([batch[name].value for name in rules.outputs], [[2, np.nan], [3, np.nan], [5, 5]])
    assert list(batch.errors) == [1]
