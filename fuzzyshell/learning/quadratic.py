"""The least of a quadratic under linear inequalities, some of which may give a little."""

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.optimize import nnls

from fuzzyshell.graph.primitives import Array

Inequalities = tuple[Array, Array]  # rows and bounds: rows @ d should be at least the bounds
MOST_ADDED = 100  # inequalities a round, worst first


def least(curvature: Array, slope: Array, hard: Inequalities, soft: Inequalities) -> Array:
    """Minimises ½ dᵀCd + sᵀd within the hard inequalities. Falling short of a soft one by e costs ½ e²."""
    rows, bounds = soft
    if not len(bounds):
        return _within(curvature, slope, *hard)

    def cost(step: Array) -> float:
        shortfall = (bounds - rows @ step).clip(0)
        return 0.5 * (step @ curvature @ step + shortfall @ shortfall) + slope @ step

    # With the broken soft ones counted as equations the cost is quadratic, so solve until they stay the same.
    step = np.zeros(len(slope))
    for _ in range(25):
        broken = rows @ step < bounds
        taken = rows[broken]
        aim = _within(curvature + taken.T @ taken, slope - bounds[broken] @ taken, *hard)
        if np.array_equal(rows @ aim < bounds, broken):
            return aim
        step = min((step + 0.5**halvings * (aim - step) for halvings in range(12)), key=cost)
    return step


def _within(curvature: Array, slope: Array, rows: Array, bounds: Array) -> Array:
    """Few inequalities bind, so they are taken up as they are broken.

    Each round is a least-distance problem, solved by non-negative least squares.
    """
    factor = _factor(curvature)
    free = -solve_triangular(factor, slope, lower=True, check_finite=False)
    step = unlimited = solve_triangular(factor, free, lower=True, trans="T", check_finite=False)
    shortfall = bounds - rows @ unlimited
    active = np.zeros(len(bounds), bool)
    for _ in range(50):
        broken = np.where(active, 0, bounds - rows @ step)
        worst = np.argsort(-broken)[: min(MOST_ADDED, int((broken > 1e-10).sum()))]
        if not len(worst):
            break
        active[worst] = True
        normals = solve_triangular(factor, rows[active].T, lower=True, check_finite=False)
        lengths = np.linalg.norm(normals, axis=0).clip(1e-150)
        distances = shortfall[active] / lengths
        far = np.abs(distances).max()
        aim = np.append(np.zeros(len(normals)), 1)
        pulls = nnls(np.vstack([normals / lengths, distances / far]), aim, maxiter=50 * len(lengths))[0]
        pulls *= far / max(1 - pulls @ distances / far, 1e-14) / lengths
        step = solve_triangular(factor, free + normals @ pulls, lower=True, trans="T", check_finite=False)
    return step


def _factor(curvature: Array) -> Array:
    """Rounding can leave a sum of squares not quite positive."""
    for ridge in (0, 1e-14, 1e-11, 1e-8):
        try:
            lifted = (
                curvature + ridge * curvature.diagonal().max() * np.eye(len(curvature))
                if ridge
                else curvature
            )
            return cholesky(lifted, lower=True, check_finite=False)
        except LinAlgError:
            continue
    return np.diag(curvature.diagonal() ** 0.5)
