import itertools
import random

import numpy as np
import pytest

from fuzzyshell.fuzzy.operators import AGGREGATIONS, CONJUNCTIONS, HEDGES
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph import nodes as n
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.gradient import SLOPES, gradient
from fuzzyshell.graph.primitives import PRIMITIVES
from fuzzyshell.graph.scalars import scalar_function

X = [n.column(index) for index in range(9)]

# Each operation on nodes, beside the same on arrays.
OPERATIONS = [
    (lambda a, b, c: a + b, lambda a, b, c: a + b),
    (lambda a, b, c: a - b * c, lambda a, b, c: a - b * c),
    (lambda a, b, c: a / (1 + abs(b)), lambda a, b, c: a / (1 + abs(b))),
    (lambda a, b, c: n.minimum(a, b, 0.7), lambda a, b, c: np.minimum(np.minimum(a, b), 0.7)),
    (lambda a, b, c: n.maximum(-a, b), lambda a, b, c: np.maximum(-a, b)),
    (lambda a, b, c: n.clip(a, -1, 1) ** 2, lambda a, b, c: np.clip(a, -1, 1) ** 2),
    (lambda a, b, c: n.exp(-abs(a)) * n.exp(-abs(b)), lambda a, b, c: np.exp(-abs(a) - abs(b))),
    (
        lambda a, b, c: n.where((a < b) | ~(c >= 0.5), a, c),
        lambda a, b, c: np.where((a < b) | (c < 0.5), a, c),
    ),
]


@pytest.mark.parametrize("seed", range(20))
def test_back_ends_agree_with_plain_numpy(seed):
    choose = random.Random(seed)
    columns = list(np.random.default_rng(seed).normal(size=(3, choose.choice([1, 50, 20_000]))))
    pool = [*zip(X, columns, strict=False), (n.constant(-0.5), np.full(len(columns[0]), -0.5))]
    for _ in range(60):
        on_nodes, on_arrays = choose.choice(OPERATIONS)
        nodes, arrays = zip(*choose.choices(pool, k=3), strict=True)
        pool.append((on_nodes(*nodes), on_arrays(*arrays)))
    roots, expected = zip(*choose.choices(pool, k=8), strict=True)
    np.testing.assert_allclose(ArrayProgram(roots)(columns), expected, atol=1e-12)
    first = scalar_function(roots, X[:3])([float(column[0]) for column in columns])
    np.testing.assert_allclose(first, [values[0] for values in expected], atol=1e-12)


def test_threads_and_matrix_products_change_nothing():
    generator = np.random.default_rng(0)
    matrix, columns = generator.normal(size=(70, 9)), generator.normal(size=(9, 140_000))
    roots = [n.total(x * c for x, c in zip(X, row, strict=True)) - 3 for row in matrix]
    program = ArrayProgram(roots)
    assert any(root.op == "part" for root in program.roots)
    np.testing.assert_allclose(program(list(columns), threads=2), matrix @ columns - 3, atol=1e-12)


def test_depth_is_no_obstacle():
    node = X[0]
    for _ in range(5000):
        node = abs(node) + 1
    assert scalar_function([node], X[:1])([0.0]) == (5000,)
    assert ArrayProgram([node])([np.zeros(2)])[0].tolist() == [5000, 5000]


@pytest.mark.parametrize("is_round", [False, True], ids=["any numbers", "ties and sums that cancel"])
def test_least_average_is_the_least_over_every_corner(is_round):
    generator, shape = np.random.default_rng(1), (3, 3000)
    values = generator.normal(size=shape)
    uppers = 10.0 ** generator.uniform(-40, 0, shape)
    shares = 10.0 ** generator.uniform(-60, 0, shape) * (generator.random(shape) > 0.3)
    if is_round:
        values = generator.choice([-0.3, -1e-17, 0, 1e-17, 0.3, 0.1 + 0.2], shape)
        uppers, shares = generator.choice([1e-40, 1e-17, 0.1], shape), generator.choice([0, 1e-20, 1], shape)
    lowers = uppers * shares
    corners = [np.where(np.array(c)[:, None], uppers, lowers) for c in itertools.product([0, 1], repeat=3)]
    with np.errstate(invalid="ignore"):
        expected = np.nanmin([(w * values).sum(axis=0) / w.sum(axis=0) for w in corners], axis=0)
    root, columns = n.apply("least_average", *X), np.concatenate([values, lowers, uppers])
    np.testing.assert_allclose(ArrayProgram([root])(list(columns))[0], expected, atol=1e-11)
    one = scalar_function([root], X)
    np.testing.assert_allclose([one(row)[0] for row in columns.T.tolist()], expected, atol=1e-11)


def assert_slopes_match(root, along, columns, parameters=()):
    slopes = ArrayProgram(gradient(root, along))(columns, parameters)
    run = ArrayProgram([root])
    for node, slope in zip(along, slopes, strict=True):
        ends = []
        for step in (1e-6, -1e-6):
            moved = {"input": list(columns), "parameter": list(parameters)}
            moved[node.op][node.value] = moved[node.op][node.value] + step
            ends.append(run(moved["input"], moved["parameter"])[0])
        np.testing.assert_allclose(slope, (ends[0] - ends[1]) / 2e-6, atol=1e-6, rtol=1e-5)


SPECIAL = {
    "clip": n.clip(X[0], X[1] * 0.5, X[2] + 0.5),
    "where": n.where(X[0] < X[1], X[1], X[2]),
    "snap": n.apply("snap", X[0], 0.5, 0.5 - 1e-15, 0.5 + 1e-15, X[1] * 1e-15),
    "indicator": n.indicator(X[0] < X[1]) * X[2],
    "pick": n.pick(n.apply("floor", X[0] * 4), [n.parameter(0), 2, n.parameter(1)]),
    "least_average": n.apply("least_average", *X[:6], X[3] + X[6], X[4] + X[7], X[5] + X[8]),
}


def test_every_number_primitive_has_a_slope():
    assert set(SLOPES) == {name for name, primitive in PRIMITIVES.items() if not primitive.gives_truth}


@pytest.mark.parametrize("op", SLOPES)
def test_primitive_slopes_match_finite_differences(op):
    root = SPECIAL[op] if op in SPECIAL else n.apply(op, *X[: 1 + ("{1}" in PRIMITIVES[op].python)])
    columns = list(np.random.default_rng(2).uniform(0.05, 1, (9, 200)))
    assert_slopes_match(root, [*X, n.parameter(0), n.parameter(1)], columns, [0.3, 0.8])


NUMBERS = {
    "points": [1, 0.1, 3, 0.9, 5, 0.2, 8, 0.6],
    "gaussian": [5, 2],
    "bell": [5, 2, 1.7],
    "sigmoid": [5, -2],
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape_slopes_match_finite_differences(name):
    kind = SHAPES[name]
    values = [0.4, *NUMBERS.get(name, [1, 4, 6, 9][: len(kind.measures)])]
    spread, *numbers = along = [n.parameter(index) for index in range(len(values))]
    columns = [np.random.default_rng(3).uniform(0, 10, 200)]
    for root in (kind.degree(X[0], *numbers), *kind.blurred(X[0], spread, *numbers)):
        assert_slopes_match(root, [X[0], *along], columns, values)


@pytest.mark.parametrize(("name", "hedge"), list(zip(CONJUNCTIONS | AGGREGATIONS, itertools.cycle(HEDGES))))
def test_operator_and_hedge_slopes_match_finite_differences(name, hedge):
    root = (CONJUNCTIONS | AGGREGATIONS)[name](HEDGES[hedge](X[0]), X[1])
    assert_slopes_match(root, X[:2], list(np.random.default_rng(4).uniform(0.01, 0.99, (2, 200))))
