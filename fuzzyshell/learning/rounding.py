"""Rounding to what a person would write: the fewest digits that cost almost no accuracy.

Digits are counted beyond the first digit of half a parameter's prior deviation.
"""

from functools import partial

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.optimisers import Optimiser
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.learning.stepwise import dispersion

MOST_DIGITS = 8  # enough for data without noise
MOST_ATTEMPTS = 24  # to keep a constraint, two for each digit; by then a float has no more
# The share of the loss that each of the two passes may cost. The fit's own sampling error is about the
# parameters over the rows, and a small part of that is never noticed.
SAMPLING_ERROR_SHARE, SMALL_TOLERANCE, LARGEST_TOLERANCE = 0.1, 0.002, 0.006
REFIT_SHARE = 0.25  # of the tolerance; a greater loss is worth solving the conclusions again
STANDARD_ERRORS = 1.5  # where a few numbers move, none gets a digit that is worth less than a tenth of this
NEGLIGIBLE_LOSS = 1e-12  # for a fit that is exact
# A number stays as written if it moved by less than both of these, since nobody gains by reading the change.
TRIVIAL_STEPS = 3  # of its last digit
TRIVIAL_OFFSET = 0.03  # in prior deviations


def rounded_values(optimiser: Optimiser, offsets: Array, fewest_digits: int, refit: bool = True) -> Array:
    """The parameters' values at these offsets, rounded.

    The premises go first. With `refit`, the conclusions are solved again to make up for that. They are
    rounded last, and get a digit more if everything moves.
    """
    parameters, cases = optimiser.problem.parameters, optimiser.cases
    loss_at = partial(optimiser.problem.regularised_loss, cases=cases, strength=optimiser.strength)
    free = optimiser.problem.free
    sampling_error = free.sum() / len(cases)
    tolerance = max(SAMPLING_ERROR_SHARE * sampling_error, min(SMALL_TOLERANCE, sampling_error / 2))
    tolerance = min(tolerance, LARGEST_TOLERANCE)
    loss, values = loss_at(offsets), parameters.values(offsets)
    coarsest = -np.floor(np.log10(parameters.deviations / 2))
    finest = _finest_places(optimiser, offsets) + fewest_digits
    linear_digits = fewest_digits + int(free.all())
    passes = [(~parameters.is_linear, fewest_digits, refit), (parameters.is_linear, linear_digits, False)]
    for chosen, first_digits, may_refit in passes:
        for digits in range(first_digits, MOST_DIGITS + 1):
            trial_values = _rounded(parameters, offsets, chosen, np.minimum(digits + coarsest, finest))
            trial = parameters.offsets(trial_values)
            trial_loss = loss_at(trial)
            if may_refit and trial_loss > loss * (1 + REFIT_SHARE * tolerance):
                trial = optimiser.refit_conclusions(trial, optimiser.cost_at(trial))[0]
                trial_loss = loss_at(trial)
            if trial_loss <= loss * (1 + tolerance) + NEGLIGIBLE_LOSS:
                break
        values[chosen], offsets, loss = trial_values[chosen], trial, trial_loss
    return values


def _finest_places(optimiser: Optimiser, offsets: Array) -> Array:
    """The decimal places past which the data says nothing, if only some parameters are free."""
    problem, cases, free = optimiser.problem, optimiser.cases, optimiser.problem.free
    places = np.full(len(free), np.inf)
    if free.any() and not free.all():
        _, hessian = problem.derivatives(offsets, cases, optimiser.strength, free)
        noise = dispersion(problem.loss, problem.raw(offsets, cases), cases)
        errors = problem.parameters.deviations[free] * (noise / hessian.diagonal()) ** 0.5
        places[free] = -np.floor(np.log10(STANDARD_ERRORS * errors))
    return places


def _rounded(parameters: Parameters, offsets: Array, chosen: Array, places: Array) -> Array:
    """All the values, with the chosen ones rounded to their decimal places.

    One that would violate a constraint is rounded toward its written value, or else gets more digits.
    """
    places, exact = places.astype(int), parameters.values(offsets)
    is_intercept, is_held = parameters.is_intercept, np.zeros(len(places), bool)
    for _ in range(MOST_ATTEMPTS):
        back = np.sign(parameters.written - exact) * is_held * 10.0**-places / 2
        values = _to_places(parameters, exact + back * chosen, chosen & ~is_intercept, places)
        # An intercept makes up for what the rounding of its slopes moved the line by.
        adjusted = parameters.values(np.where(is_intercept, offsets, parameters.offsets(values)))
        values = np.where(is_intercept, _to_places(parameters, adjusted, chosen, places), values)
        violating = parameters.constraints.violating(parameters.offsets(values))
        if not len(violating):
            break
        places[violating] += is_held[violating]
        is_held[violating] = ~is_held[violating]
    return values


def _to_places(parameters: Parameters, values: Array, chosen: Array, places: Array) -> Array:
    """Rounds the chosen values to their decimal places, or back to the written number if that is near."""
    pairs = zip(values.tolist(), places.tolist(), strict=True)
    rounded = np.array([round(value, place) for value, place in pairs]) + 0.0  # never -0.0
    step = 10.0**-places
    trivial = np.minimum(TRIVIAL_STEPS * step, TRIVIAL_OFFSET * parameters.deviations)
    is_unmoved = np.abs(values - parameters.written) < np.maximum(step / 2, trivial)
    return np.where(chosen, np.where(is_unmoved, parameters.written, rounded), values)
