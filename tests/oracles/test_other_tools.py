"""Generated rule bases against scikit-fuzzy and pyit2fls."""

from functools import reduce
from operator import and_, or_

import numpy as np
import pyit2fls as it2
import pytest
import skfuzzy
from skfuzzy import control

import fuzzyshell
from tests.oracles.compare import scored
from tests.oracles.generate import Generator

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

SKFUZZY_SHAPES = {
    "peaks at {1} from {0} to {3}": lambda x, a, b, c, d: skfuzzy.trimf(x, [a, b, d]),
    "rises from {0} to {1}, falls from {2} to {3}": lambda x, *corners: skfuzzy.trapmf(x, corners),
    "rises smoothly from {0} to {3}": lambda x, a, b, c, d: skfuzzy.smf(x, a, d),
    "falls smoothly from {0} to {3}": lambda x, a, b, c, d: skfuzzy.zmf(x, a, d),
    "rises smoothly from {0} to {1}, falls smoothly from {2} to {3}": skfuzzy.pimf,
    "is gaussian(center {1}, width 1.5)": lambda x, a, b, c, d: skfuzzy.gaussmf(x, b, 1.5),
    "is bell(center {1}, width 2, slope 1.7)": lambda x, a, b, c, d: skfuzzy.gbellmf(x, 2, 1.7, b),
    "is sigmoid(center {1}, slope -1.3)": lambda x, a, b, c, d: skfuzzy.sigmf(x, b, -1.3),
}


def corners(generator):
    start = generator.number(-1, 5)
    return [round(start + 2 * i + generator.uniform(0, 1), 2) for i in range(4)]


@pytest.mark.parametrize("shape", SKFUZZY_SHAPES)
def test_degrees_match_scikit_fuzzy(shape, seed):
    numbers, xs = corners(Generator(seed)), np.linspace(-2, 13, 301)
    text = f"input x\n t {shape.format(*numbers)}\noutput y from 0 to 1\nif x is t then y += 1"
    degrees = fuzzyshell.loads(text).infer_many({"x": xs})["y"].value
    np.testing.assert_allclose(degrees, SKFUZZY_SHAPES[shape](xs, *numbers), atol=1e-12)


@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector"])
@pytest.mark.parametrize("conjunction", ["min", "product"])
def test_mamdani_matches_scikit_fuzzy(defuzzifier, conjunction, seed):
    generator, universe = Generator(seed), np.linspace(0, 10, 2001)
    lines = [f"use {conjunction} for and", f"use {defuzzifier} for defuzzification"]
    *inputs, y = [
        *(control.Antecedent(universe, n) for n in "abc"),
        control.Consequent(universe, "y", defuzzifier),
    ]
    for variable in (*inputs, y):
        lines.append(f"{'output' if variable is y else 'input'} {variable.label} from 0 to 10")
        for i, shape in enumerate(generator.sample(list(SKFUZZY_SHAPES), 3)):
            numbers = corners(generator)
            variable[f"t{i}"] = SKFUZZY_SHAPES[shape](universe, *numbers)
            lines.append(f"t{i} {shape.format(*numbers)}")
    rules = []
    for i in range(9):
        word, join = ("and", and_) if i % 2 else ("or", or_)
        tests = [(v, f"t{generator.randrange(3)}", generator.random() < 0.3) for v in inputs]
        weight = generator.number(0.2, 1)
        lines.append("if " + f" {word} ".join(f"{v.label} is {'not ' * no}{t}" for v, t, no in tests))
        lines += [f"then y is t{i % 3}", f"weight {weight}"]
        premise = reduce(join, (~v[t] if no else v[t] for v, t, no in tests))
        conjoin = np.fmin if conjunction == "min" else np.multiply
        rules.append(control.Rule(premise, y[f"t{i % 3}"] % weight, and_func=conjoin))
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules))
    ours = fuzzyshell.loads("\n".join(lines))
    for _ in range(4):
        record = {name: generator.number(0, 10) for name in "abc"}
        simulation.inputs(record)
        simulation.compute()
        assert ours.infer(record)["y"].value == pytest.approx(simulation.output["y"], abs=1e-4)


def uncertain_gaussians(generator, domain, keyword, name):
    """The lines that declare a variable, and its terms as pyit2fls holds them."""
    lines, sets = [f"{keyword} {name} from 0 to 10"], []
    for i in range(3):
        center, width, d = generator.number(0, 10), generator.number(1.5, 3), generator.number(0.1, 0.8)
        lines.append(f"t{i} is gaussian(center {center}, width {width}) ± {d}")
        sets.append(it2.IT2FS_Gaussian_UncertMean(domain, [center, 2 * d, width, 1.0]))
    return lines, sets


def type2_premises(generator, system, domain):
    """The lines that declare two inputs, and each pair of their terms as a premise in both tools."""
    (a_lines, a), (b_lines, b) = (uncertain_gaussians(generator, domain, "input", name) for name in "ab")
    system.add_input_variable("a")
    system.add_input_variable("b")
    system.add_output_variable("y")
    premises = {f"if a is t{i} and b is t{j}": [("a", a[i]), ("b", b[j])] for i, j in np.ndindex(3, 3)}
    return a_lines + b_lines, premises


@pytest.mark.parametrize("algorithm", [it2.KM_algorithm, it2.EIASC_algorithm], ids=["KM", "EIASC"])
@pytest.mark.parametrize("conjunction", ["min", "product"])
def test_type2_tsk_matches_pyit2fls(algorithm, conjunction, seed):
    generator = Generator(seed)
    system = it2.IT2TSK(getattr(it2, f"{conjunction}_t_norm"), it2.max_s_norm)
    system.algorithm = algorithm
    lines, premises = type2_premises(generator, system, np.array([0.0, 10.0]))
    lines = [f"use {conjunction} for and", *lines, "output y from -50 to 50"]
    for text, premise in premises.items():
        k, a, b = (generator.number(0, 2) for _ in range(3))
        lines.append(f"{text} then y = {k} + {a} * a - {b} * b")
        system.add_rule(premise, [("y", {"const": k, "a": a, "b": -b})])
    records = [{name: generator.number(0, 10) for name in "ab"} for _ in range(20)]
    ours = scored(fuzzyshell.loads("\n".join(lines)), records)[:, 0]
    np.testing.assert_allclose(ours, [system.evaluate(record)["y"] for record in records], atol=1e-6)


@pytest.mark.parametrize(("reducer", "method"), [("karnik_mendel", "Centroid"), ("center_of_sets", "CoSet")])
@pytest.mark.parametrize("t_norm", ["min", "product"])
def test_type2_mamdani_matches_pyit2fls(reducer, method, t_norm, seed):
    generator, domain = Generator(seed), (np.arange(2_000) + 0.5) / 200
    system = it2.IT2Mamdani(
        getattr(it2, f"{t_norm}_t_norm"), it2.max_s_norm, method=method, algorithm="EIASC"
    )
    lines, premises = type2_premises(generator, system, domain)
    output, sets = uncertain_gaussians(generator, domain, "output", "y")
    uses = [f"use {t_norm} for and", f"use {t_norm} for implication", f"use {reducer} for type_reduction"]
    lines = uses + lines + output
    for i, (text, premise) in enumerate(premises.items()):
        lines.append(f"{text} then y is t{i % 3}")
        system.add_rule(premise, [("y", sets[i % 3])])
    ours = fuzzyshell.loads("\n".join(lines))
    for _ in range(3):
        record = {name: generator.number(0, 10) for name in "ab"}
        result = system.evaluate(record)
        theirs = (result[1] if method == "Centroid" else result)["y"]
        assert ours.infer(record)["y"].interval == pytest.approx(tuple(theirs), abs=1e-4)
