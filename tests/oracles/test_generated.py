"""Generated rule bases against the brute-force reference."""

from random import Random

import pytest

from tests.oracles import phrases as p
from tests.oracles.compare import CURVED, EXACT, TYPE2, assert_agrees
from tests.oracles.generate import SHAPES, SPAN, STRAIGHT, Generator
from tests.oracles.reference import BLEND, Input, Output, Rule, System

MAXIMA = ["mean_of_maxima", "smallest_of_maxima", "largest_of_maxima"]
# In floating point a bell's top and a sigmoid's tail are flat, so a search cannot find their maxima.
POINTED = [shape for shape in SHAPES if shape not in ("bell", "sigmoid")]


def check(generator, kind, tolerance, use=None, **options):
    system = generator.system(kind, use, **options)
    records = generator.records(system, 4 if kind == "mamdani" else 40)
    assert_agrees(system, records, tolerance, intervals=generator.uncertainty is not None)


def any_operators(seed):
    choose = Random(seed).choice
    return {"implication": choose(list(p.T_NORMS)), "aggregation": choose(list(p.AGGREGATIONS))}


@pytest.mark.parametrize("uncertainty", [None, 1, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_degrees_of_each_shape(shape, uncertainty, seed):
    generator = Generator(seed, uncertainty, [shape])
    a = Input("a", "from 0 to 10", generator.terms("a", (0, 10), [shape]))
    rules = [Rule(generator.hedged(a), "+=", p.linear(2**i, {})) for i in range(5)]
    system = System([a], [Output("y", "scorecard", (0, 31), {}, rules)])
    records = generator.records(system, 40)
    if uncertainty is None:
        records += [{"a": knot} for term in a.terms.values() for knot in term.knots if 0 <= knot <= 10]
    # A square root magnifies the rounding where a formula meets zero.
    tolerance = CURVED if shape == "follows" else EXACT
    assert_agrees(system, records, tolerance, intervals=bool(uncertainty))


@pytest.mark.parametrize("conjunction", p.T_NORMS)
@pytest.mark.parametrize("disjunction", p.S_NORMS)
def test_each_pair_of_connectives(conjunction, disjunction, seed):
    check(Generator(seed, 1, blanks=True), "scorecard", EXACT, {"and": conjunction, "or": disjunction})


@pytest.mark.parametrize("conjunction", p.T_NORMS)
def test_tsk(conjunction, seed):
    check(Generator(seed, blanks=True), "tsk", EXACT, {"and": conjunction})


@pytest.mark.parametrize("reducer", ["karnik_mendel", "nie_tan", BLEND])
@pytest.mark.parametrize("conjunction", ["min", "product"])
def test_type2_tsk(reducer, conjunction, seed):
    check(Generator(seed, 1, blanks=True), "tsk", EXACT, {"and": conjunction, "type_reduction": reducer})


@pytest.mark.parametrize("kind", ["tsk", "scorecard"])
@pytest.mark.parametrize("uncertainty", [None, 1])
def test_probability(kind, uncertainty, seed):
    generator = Generator(seed, uncertainty)
    system = generator.system(kind)
    system.outputs[0].range = None
    assert_agrees(system, generator.records(system, 30), EXACT, intervals=bool(uncertainty))


@pytest.mark.parametrize("implication", ["min", "product"])
@pytest.mark.parametrize("aggregation", ["max", "sum"])
@pytest.mark.parametrize("sets", [2, 5, 12])
def test_straight_sets_are_integrated_exactly(implication, aggregation, sets, seed):
    use = {"implication": implication, "aggregation": aggregation}
    check(Generator(seed, shapes=STRAIGHT, blanks=True), "mamdani", EXACT, use, sets=sets)


@pytest.mark.parametrize("implication", p.T_NORMS)
@pytest.mark.parametrize("aggregation", p.AGGREGATIONS)
def test_each_implication_and_aggregation(implication, aggregation, seed):
    check(Generator(seed), "mamdani", CURVED, {"implication": implication, "aggregation": aggregation})


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_as_a_set(shape, seed):
    check(Generator(seed), "mamdani", CURVED, shapes=[shape])


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_as_a_type2_set(shape, seed):
    check(Generator(seed, 1), "mamdani", TYPE2, shapes=[shape], sets=3)


@pytest.mark.parametrize("defuzzifier", ["bisector", *MAXIMA])
@pytest.mark.parametrize("shapes", [STRAIGHT, POINTED], ids=["straight", "curved"])
@pytest.mark.parametrize("operators", ["min", "product", "any"])
def test_each_defuzzifier(defuzzifier, shapes, operators, seed):
    use = any_operators(seed) if operators == "any" else {"implication": operators}
    check(Generator(seed), "mamdani", CURVED, use | {"defuzzification": defuzzifier}, shapes=shapes)


@pytest.mark.parametrize("reducer", ["karnik_mendel", "center_of_sets", "nie_tan", BLEND])
@pytest.mark.parametrize("operators", ["min", "product", "any"])
def test_each_type_reducer_of_sets(reducer, operators, seed):
    use = any_operators(seed) if operators == "any" else {"implication": operators}
    check(Generator(seed, 1), "mamdani", TYPE2, use | {"type_reduction": reducer}, sets=3)


def test_many_overlapping_type2_sets(seed):
    check(Generator(seed, 1, STRAIGHT), "mamdani", TYPE2, sets=9)


@pytest.mark.parametrize("weight", [1e-4, 1e-9, 1e-30])
@pytest.mark.parametrize("shapes", [STRAIGHT, SHAPES], ids=["straight", "curved"])
@pytest.mark.parametrize("uncertainty", [None, 1])
def test_rules_that_barely_fire(weight, shapes, uncertainty, seed):
    generator = Generator(seed, uncertainty)
    system = generator.system("mamdani", shapes=shapes, sets=3)
    for rule in system.outputs[0].rules:
        rule.weight *= weight
    tolerance = TYPE2 if uncertainty else EXACT if shapes is STRAIGHT else CURVED
    assert_agrees(system, generator.records(system, 3), tolerance, intervals=bool(uncertainty))


@pytest.mark.parametrize("shape", SHAPES)
def test_bounds_given_with_between(shape, seed):
    generator = Generator(seed)

    def terms(name, span):
        uppers = [generator.shape(shape, name, span) for _ in range(3)]
        return {f"t{i}": p.between(p.scaled(upper, 0.3 + i / 4), upper) for i, upper in enumerate(uppers)}

    a = Input("a", "from 0 to 10", terms("a", (0, 10)))
    rules = [Rule(p.is_("a", name, term, ["not"]), "is", name) for name, term in a.terms.items()]
    system = System([a], [Output("y", "mamdani", SPAN, terms("y", SPAN), rules)])
    assert_agrees(system, generator.records(system, 2), TYPE2, intervals=True)


@pytest.mark.parametrize("first", ["mamdani", "tsk", "scorecard"])
@pytest.mark.parametrize("second", ["mamdani", "tsk", "scorecard"])
def test_chained_outputs(first, second, seed):
    generator = Generator(seed, shapes=["triangle", "trapezoid", "rises", "falls"], blanks=True)
    system = generator.system(first, name="z")
    z = system.outputs[0]
    z.default = None if first == "scorecard" else 4.5
    y = generator.output(second, system.inputs, {})
    tested = p.is_("z", "t1", z.terms["t1"]) if first == "mamdani" else p.compared("z", ">", 3.333)
    y.rules[1].condition = p.joined("or", [tested, y.rules[1].condition])
    if second != "mamdani":
        y.rules[-1].conclusion = p.linear(1, {"z": 0.5})
    system.outputs.append(y)
    assert_agrees(system, generator.records(system, 4), 10 * EXACT)
