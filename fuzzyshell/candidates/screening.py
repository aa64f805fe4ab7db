"""Rating thousands of candidate rules at once, without fitting any.

As in MARS, a candidate is a parent (nothing, or part of a rule so far) times one more predicate. As in
Newton boosting, its gain is G² / 2(H + λ), where G sums the residuals, H the Hessians, and λ is the ridge.
"""

from __future__ import annotations

import numpy as np

from fuzzyshell.graph.primitives import Array

EMPTY_PARENT_HESSIAN = 1e-3  # avoids dividing by 0 for a parent that holds in no row


def screened_gains(
    parents: Array, predicates: Array, residuals: Array, hessians: Array, ridge: Array | float
) -> Array:
    """The log likelihood that each parent times each predicate would gain, beside the parent itself.

    `parents` and `predicates` have a row of degrees each. `residuals` are the negative gradients of the rows'
    losses by their scores. The result has a row for each parent, and `ridge` is broadcast against it.
    """
    gradients, curvatures = centred_sums(parents, predicates, residuals, hessians)
    return gradients**2 / (curvatures + ridge) / 2


def centred_sums(parents: Array, predicates: Array, residuals: Array, hessians: Array) -> tuple[Array, Array]:
    """G and H of each parent times each predicate. The sign of G is that of the points it would get."""
    weighted_residuals, weighted_hessians = parents * residuals, parents**2 * hessians
    # One pass over the many predicates serves both.
    gradients, sums = np.split(np.vstack([weighted_residuals, weighted_hessians]) @ predicates.T, 2)
    sums_of_squares = weighted_hessians @ (predicates**2).T
    # Each predicate is centred on its mean within the parent, which projects the parent out.
    means = sums / (weighted_hessians.sum(axis=1, keepdims=True) + EMPTY_PARENT_HESSIAN)
    centred = gradients - means * weighted_residuals.sum(axis=1, keepdims=True)
    return centred, np.maximum(sums_of_squares - sums * means, 0)
