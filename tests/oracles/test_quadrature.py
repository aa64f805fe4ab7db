"""Curved sets have tables for a type-1 centroid, and panels for type-2. Each checks the other."""

import numpy as np
import pytest

import fuzzyshell


def centroids(sets, heights, spread):
    text = "output y from 0 to 100\n" + "".join(f" s{k} {shape}{spread}\n" for k, shape in enumerate(sets))
    text += "".join(
        f"input x{k}\n t rises from 0 to 1\nif x{k} is t then y is s{k}\n" for k in range(len(sets))
    )
    return fuzzyshell.loads(text).infer_many({f"x{k}": each for k, each in enumerate(heights)})["y"].value


@pytest.mark.parametrize(
    "sets",
    [
        # One set's corner can poke through another's slope, between the points of a panel.
        [
            "is gaussian(center 76.4, width 0.8)",
            "is gaussian(center 86.8, width 3.6)",
            "falls from 76 to 107",
        ],
        [
            "rises smoothly from -3 to 69, falls smoothly from 85 to 94",
            "rises from 34 to 34, falls from 73 to 102",
        ],
        ["is bell(center 21.4, width 0.8, slope 1.4)", "is sigmoid(center 60, slope 3) height 0.6"],
    ],
)
def test_tables_and_panels_agree(sets):
    random = np.random.default_rng(0)
    heights = random.random((len(sets), 2000)) * 10.0 ** -random.choice([0, 0, 0, 2, 6, 15], 2000)
    np.testing.assert_allclose(
        centroids(sets, heights, ""), centroids(sets, heights, " ± 0"), rtol=0, atol=5e-5
    )
