"""The rows that show a fault, and what mending it gains."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.formatting import rounded
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.changes import share
from fuzzyshell.learning.losses import Loss
from fuzzyshell.learning.revision.drafts import Draft
from fuzzyshell.prose import listed, plural

LARGE_EFFECT = 0.9  # a quantile of the effects; a row is concerned if its own is at least half of that
ROWS_NAMED = 3


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the training rows say for a suggestion.

    For a yes or no that is fitted by log loss, `predicted` and `actual` are chances of a yes.
    """

    rows: Array  # those that it concerns most, by their positions in the data from 0; the most telling first
    predicted: float  # their mean without it, where the other numbers have been tuned
    actual: float
    gain: float = 0  # the share of the loss that it saves on rows that the search did not see
    unseen: int = 0  # how many those are
    loss_title: str = ""

    @property
    def words(self) -> str:
        """With the numbers of a few rows, counted from 1."""
        examples = listed(f"{row + 1:,}" for row in sorted(self.rows[:ROWS_NAMED]))
        return f"{self.summary} See {'rows' if len(self.rows) > 1 else 'row'} {examples}."

    @property
    def summary(self) -> str:
        digits = next((each for each in (2, 3, 4) if self._differ_at(each)), 5)
        words = (
            f"In the {plural(len(self.rows), 'row')} most concerned, the rules gave "
            f"{rounded(self.predicted, digits)} on average, and the data has {rounded(self.actual, digits)}."
        )
        if self.unseen:
            words += (
                f" The change lowers the {self.loss_title} by {share(self.gain)} "
                f"on {plural(self.unseen, 'row')} that the search did not see."
            )
        return words

    def _differ_at(self, digits: int) -> bool:
        """Whether so many digits show the difference to a fifth of itself."""
        size = max(abs(self.predicted), abs(self.actual))
        return abs(self.predicted - self.actual) >= size * 10.0 ** (1 - digits)


def evidence_for(draft: Draft, without: Draft, effects: Array) -> Evidence:
    """For a draft against one `without` some change, whose own `effects` on the raw values are given."""
    loss, cases, is_unseen = draft.fit.problem.loss, draft.study.cases, draft.study.is_unseen
    before = loss.of(without.raw, cases.target) * cases.weights
    gains = before - loss.of(draft.raw, cases.target) * cases.weights
    # A change may raise some rows and lower others. Their mean would hide both, so one side is shown.
    effects = np.nan_to_num(effects)
    effects = max((effects.clip(0), (-effects).clip(0)), key=lambda side: (side.any(), gains @ (side > 0)))
    rows = (
        np.flatnonzero(effects >= np.quantile(effects[effects > 0], LARGE_EFFECT) / 2)
        if effects.any()
        else np.arange(len(cases))
    )
    rows = rows[np.argsort(-gains[rows], kind="stable")]
    predicted, actual = means(loss, without.raw[rows], cases[rows])
    gain = float(gains[is_unseen].sum() / before[is_unseen].sum())
    return Evidence(cases.rows[rows], predicted, actual, gain, int(is_unseen.sum()), loss.title)


def means(loss: Loss, raw: Array, cases: Cases) -> tuple[float, float]:
    """What is predicted for some rows, and what is actual."""
    predicted, actual = loss.beside_target(raw, cases.target)
    return float(np.average(predicted, weights=cases.weights)), float(
        np.average(actual, weights=cases.weights)
    )
