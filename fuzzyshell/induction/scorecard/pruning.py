"""Removing the rules that the others can best make up for."""

from __future__ import annotations

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Card

TRUSTED = 10  # the loss of log likelihood up to which the quadratic picture holds
LUCK = 0.4  # what each further category of a table gains from noise


def pruned(card: Card, most: int, discount: float = 1) -> Card:
    """At most that many rules, each worth its price and keeping its directions."""
    while not (kept := _survivors(card, most, discount))[0].all():
        live, points = kept
        premises = [premise for premise, lives in zip(card.premises, live, strict=True) if lives]
        card = Card(card.rows, premises, points[live]).fit()
    return card


def _survivors(card: Card, most: int, discount: float) -> tuple[Array, Array]:
    """Each removal moves the other points to their new best, by an update of the inverse curvature."""
    inverse, points, rules = np.linalg.inv(card.curvature), card.points.copy(), card.rules()
    prices = discount * np.array([card.rows.price(premise) for premise in card.premises])
    signs = np.array([sum(2 * up - 1 for up in card.rows.required_signs(each)) for each in card.premises])
    live, lost = np.ones(len(points), bool), 0.0
    while lost < TRUSTED:
        losses = points**2 / inverse.diagonal().clip(1e-12) / 2
        worths = np.where(live, np.where(points * signs < 0, -1 - losses, losses - prices), np.inf)
        worths[0] = np.inf
        rules = [left for rule in rules if (left := [index for index in rule if live[index]])]
        if worths.min() < 0:
            leaving = [int(worths.argmin())]
        elif len(rules) > most:
            leaving = _least_missed(rules, worths, points, inverse, prices)
        else:
            break
        for index in leaving:
            column = inverse[index] / inverse[index, index]
            lost += points[index] ** 2 / inverse[index, index] / 2
            points -= column * points[index]
            inverse -= np.outer(column, inverse[index])
            live[index] = False
    return live, points


def _least_missed(
    rules: list[list[int]], worths: Array, points: Array, inverse: Array, prices: Array
) -> list[int]:
    def worth(rule: list[int]) -> float:
        if len(rule) == 1:
            return worths[rule[0]]
        loss = points[rule] @ np.linalg.solve(inverse[rule][:, rule], points[rule]) / 2
        return loss - prices[rule].sum() - LUCK * (len(rule) - 2)

    return min(rules, key=worth)
