import numpy as np
import pytest

from fuzzyshell.graph.grids import GridProgram
from fuzzyshell.graph.nodes import apply, clip, column, exp, kernel, pick, where


def test_a_grid_gives_what_numpy_gives_and_keeps_unread_axes_short():
    a, b = np.array([[0.0], [1.0], [2.0]]), np.array([0.5, -1.0])
    x, y = column(0), column(1)
    roots = [
        pick(x, [3, 4]),
        where(x > y, clip(x * y), exp(y)),
        kernel(lambda p, q: [np.hypot(p, q)], 1, x, y)[0],
        apply("least_average", x, y, 0, 0, 1, 1),
    ]
    expected = [
        [[3], [4], [0]],
        np.where(a > b, (a * b).clip(0, 1), np.exp(b)),
        np.hypot(a, b),
        np.minimum(a, b),
    ]
    for found, wanted in zip(GridProgram(roots)([a, b]), expected, strict=True):
        assert found == pytest.approx(np.array(wanted))
