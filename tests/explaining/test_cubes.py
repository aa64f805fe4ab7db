"""The shortcuts for many factors give what Shapley's formula gives."""

import re

import numpy as np
import pytest

from fuzzyshell import Explainer, loads
from fuzzyshell.explaining.cubes import cube_program
from fuzzyshell.graph.nodes import column, exp, total, walk
from tests.explaining.test_reasons import by_definition

COUNT = 7


def rule_base(kind):
    random = np.random.default_rng(0)
    shape = "bell(center {}, width 0.4, slope 2)" if kind == "bell" else "gaussian(center {}, width 0.3)"
    text = "" if kind == "mamdani" else "use product for and\n"
    for at in range(COUNT):
        text += f"input x{at} from 0 to 1\n" + "".join(f" t{j} is {shape.format(j / 2)}\n" for j in range(3))
    text += "output y from -9 to 9\n higher is better\n"
    if kind == "mamdani":
        text += "".join(f" s{j} is gaussian(center {4 * j - 4}, width 2)\n" for j in range(3))
    for _ in range(12):
        premise = " and ".join(f"x{at} is t{random.integers(3)}" for at in range(COUNT))
        formula = " ".join(f"{slope:+.2f} * x{at}" for at, slope in enumerate(random.uniform(-1, 1, COUNT)))
        text += (
            f"if {premise} then y {f'is s{random.integers(3)}' if kind == 'mamdani' else f'= 1 {formula}'}\n"
        )
    return loads(re.sub(r"\+(?=\d)", "+ ", text))


@pytest.mark.parametrize("kind", ["bell", "gaussian", "mamdani"])
def test_effects_are_the_shapley_values(kind):
    rules, random = rule_base(kind), np.random.default_rng(1)
    reference, *records = [{name: random.random() for name in rules.inputs} for _ in range(4)]
    explainer = Explainer(rules, reference)
    found = explainer.reasons(records)
    for row, record in enumerate(records):
        effects = {name: each[row] for name, each in found.effects.items()}
        assert effects == pytest.approx(by_definition(rules, record, reference), abs=1e-8)
    if kind != "mamdani":
        assert found[2] == explainer.explain(records[2]).reasons
        factors = [[at] for at in range(COUNT)]
        rewritten = cube_program([rules.engine.circuit.results["y"].value], factors).roots
        assert sum(node.op == "kernel" for node in walk(rewritten)) == 2  # the moment and the mass


@pytest.mark.parametrize("kind", ["bell", "mamdani"])
def test_threads_do_not_change_the_effects(kind, monkeypatch):
    monkeypatch.setattr("fuzzyshell.explaining.shapley.BLOCK_NUMBERS", 4 << COUNT)
    rules, random = rule_base(kind), np.random.default_rng(2)
    reference, *records = [{name: random.random() for name in rules.inputs} for _ in range(24)]
    explainer = Explainer(rules, reference)
    alone, shared = (explainer.reasons(records, threads).effects for threads in (1, 3))
    assert all(np.array_equal(alone[name], shared[name]) and alone[name].any() for name in rules.inputs)


def test_an_exponential_is_not_split_where_a_half_could_overflow():
    root = total(exp(column(0) * (at + 1) - column(5) * (at + 1)) for at in range(9))
    columns = [np.full((2,) + (1,) * (6 - axis), 1000.0) for axis in range(6)]
    assert (cube_program([root], [[at] for at in range(6)])(columns)[0] == 9).all()
