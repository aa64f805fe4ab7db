"""A tuned file beside the given one, on the rows of one run of `learn`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.evaluation.chances import Link
from fuzzyshell.evaluation.evaluating import Evaluation
from fuzzyshell.language import phrase
from fuzzyshell.learning.directions import DirectionCheck
from fuzzyshell.learning.losses import mean_losses
from fuzzyshell.learning.notes import on_other_outputs, on_refuted, on_the_test
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.rows import Rows
from fuzzyshell.model import Output
from fuzzyshell.rulebase import RuleBase

Evaluations = dict[str, Evaluation]  # of the "training" rows, and of any "test" rows


class Examined(NamedTuple):
    """The fields of `Learned` that follow from the tuned file."""

    rulebase: RuleBase  # with its closing comments
    before: Evaluations
    after: Evaluations
    is_better_on_test: bool | None
    band_changes: dict[str, int]
    promises: dict[str, str]
    file_notes: list[str]


@dataclass(eq=False)
class Examiner:
    """Measures tuned files as `evaluate` would, but with what the points meant on the training rows."""

    rules: RuleBase  # as they were given
    output: Output
    rows: Rows
    link: Link
    cases: Cases  # the training rows, as they were fitted
    promises: Promises
    directions: DirectionCheck
    comment: Callable[[Evaluations, Evaluations], str]

    def examine(self, tuned: RuleBase, is_fitted: bool = True) -> Examined:
        """`is_fitted` is false for a file that has only gained an interval."""
        rules, rows, link, notes = self.rules, self.rows, self.link, list[str]()
        parts = {
            part: replace(rows.for_revised(tuned, each), odds=link.odds) for part, each in rows.parts.items()
        }
        before = {part: Evaluation(rules, self.output, each, rows.unused) for part, each in parts.items()}
        after = {part: Evaluation(tuned, self.output, each, rows.unused) for part, each in parts.items()}
        is_better = _is_better(tuned, rules, link, parts["test"]) if "test" in parts else None
        band_changes = _band_changes(rules, tuned, parts.values())
        if tuned.text != rules.text:
            notes += self.directions.check_fit(tuned, self.cases)
            notes += on_other_outputs(rules, tuned, link.fitted_output, self.cases)
            if is_better is not None and is_fitted:
                notes += on_the_test(before["test"], after["test"], is_better)
            records = [*provenance.records(rules.text), rows.record()]
            tuned = tuned.with_text(provenance.with_records(tuned.text, records, self.comment(before, after)))
        notes += on_refuted(self.promises.refuted, tuned)
        statuses: dict[str, str] = {
            phrase(each.requirement): each.status for each in self.promises.verdicts(tuned)
        }
        return Examined(tuned, before, after, is_better, band_changes, statuses, notes)


def _is_better(tuned: RuleBase, rules: RuleBase, link: Link, test: Cases) -> bool:
    output, cases = link.fitted_output, link.cases_to_fit(test)
    return mean_losses(tuned, output, cases).fitted < mean_losses(rules, output, cases).fitted


def _band_changes(rules: RuleBase, tuned: RuleBase, parts: Collection[Cases]) -> dict[str, int]:
    """How many rows change band, for each output. The policies count, since they decide the band."""
    counts = {output.name: 0 for output in rules.model.outputs if output.bands}
    for cases in parts if counts else ():
        before, after = map(cases.scored, (rules, tuned))
        for name in counts:
            counts[name] += int(np.sum(before[name].band_index != after[name].band_index))
    return counts
