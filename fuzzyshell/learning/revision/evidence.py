"""The rows that show a fault, and what mending it gains."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fuzzyshell.datasets.splits import fold_numbers
from fuzzyshell.formatting import padded
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.changes import share
from fuzzyshell.learning.revision.drafts import RevisedDraft
from fuzzyshell.prose import listed, plural

LARGE_EFFECT = 0.9  # a quantile of the effects; a row is concerned if its own is at least half of that
ROWS_NAMED, MOST_DIGITS = 3, 6
FOLDS = 4


@dataclass(frozen=True, eq=False)
class RowEvidence:
    """What the rows say for a suggestion.

    For a yes or no that is fitted by log loss, `predicted` and `actual` are chances of a yes.
    """

    rows: (
        Array  # the training rows most concerned, by their places in the data from 0; the most telling first
    )
    predicted: float  # their mean without it, but with tuned numbers and the other suggestions
    actual: float
    gain: float  # the share of the loss that it saves on the test rows, or without any, in cross-validation
    test_rows: int
    loss_title: str

    @property
    def words(self) -> str:
        """With the numbers of a few rows, counted from 1."""
        examples = listed(f"{row + 1:,}" for row in sorted(self.rows[:ROWS_NAMED]))
        where = "In cross-validation"
        if self.test_rows:
            where = f"On the {plural(self.test_rows, 'test row')}, which the search did not see,"
        such = "see rows" if len(self.rows) > 1 else "see row"
        return f"{self._means} ({such} {examples}). {where} {self._effect}."

    @property
    def summary(self) -> str:
        """For a comment in the file, which holds nothing on any one row."""
        where = "On the test rows" if self.test_rows else "In cross-validation"
        return f"{self._means}. {where} {self._effect}."

    @property
    def _means(self) -> str:
        """With the digits that show their difference."""
        size, gap = max(abs(self.predicted), abs(self.actual)), abs(self.predicted - self.actual)
        digits = next(
            (each for each in range(2, MOST_DIGITS) if gap >= size * 10.0 ** (1 - each)), MOST_DIGITS
        )
        predicted, actual = padded(self.predicted, digits), padded(self.actual, digits)
        rows = plural(len(self.rows), "row")
        return f"In {rows} the data has {actual} on average, against {predicted} for tuned rules without this"

    @property
    def _effect(self) -> str:
        if not self.gain:
            return f"this leaves the {self.loss_title} as it is"
        return (
            f"this {'lowers' if self.gain > 0 else 'raises'} the {self.loss_title} by {share(abs(self.gain))}"
        )


def evidence_for(draft: RevisedDraft, without: RevisedDraft, effects: Array) -> RowEvidence:
    """For a draft against one `without` some change, whose own `effects` on the raw values are given."""
    loss, cases, test = draft.fit.problem.loss, draft.study.cases, draft.study.test
    gains = (loss.of(without.fit.raw, cases.target) - loss.of(draft.fit.raw, cases.target)) * cases.weights
    rows = _most_concerned(np.nan_to_num(effects), gains)
    predicted, actual = (
        float(np.average(each, weights=cases.weights[rows]))
        for each in loss.beside_target(without.fit.raw[rows], cases.target[rows])
    )
    now, before = _held_out_losses(draft), _held_out_losses(without)
    is_known = np.isfinite(now) & np.isfinite(before)
    gain = 1 - float(now[is_known].sum() / before[is_known].sum()) if before[is_known].any() else 0
    places = draft.study.positions[cases.rows[rows]]
    return RowEvidence(places, predicted, actual, gain, len(test) if test else 0, loss.title)


def _most_concerned(effects: Array, gains: Array) -> Array:
    """A change may raise some rows and lower others. Their mean would hide both, so one side is taken."""
    sizes = max((effects.clip(0), (-effects).clip(0)), key=lambda side: (side.any(), gains[side > 0].sum()))
    least = np.quantile(sizes[sizes > 0], LARGE_EFFECT) / 2 if sizes.any() else 0
    rows = np.flatnonzero(sizes >= least)
    return rows[np.argsort(-gains[rows], kind="stable")]


def _held_out_losses(draft: RevisedDraft) -> Array:
    study, fit = draft.study, draft.fit
    if study.test:
        parts = [(fit, study.rows_for(draft.model, study.test))]
    else:
        folds = fold_numbers(fit.cases.target, FOLDS, fit.cases.groups, study.seed)
        parts = [
            (replace(fit, cases=fit.cases[folds != fold]).refitted(), fit.cases[folds == fold])
            for fold in np.unique(folds)
        ]
    return np.concatenate([fit.problem.losses(each.offsets, rows) * rows.weights for each, rows in parts])
