"""What a rule base promises, which tuning must keep: its requirements, its examples, and having no gap."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.checking.gaps import gaps_in
from fuzzyshell.checking.promises import Verdict, verify
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.model import Example, Model, Shape, find
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.space import Space

GAP_SECONDS = 0.5  # of search in one output


class BrokenPromises(NamedTuple):
    """The promises that a tuned file breaks. It is false if there are none."""

    requirements: list[Verdict]
    examples: list[Example]
    gaps: list[str]  # the outputs that have a new one

    def __bool__(self) -> bool:
        return any(self)


class Promises:
    """The promises that a rule base keeps as it is written. One that it breaks already does not count."""

    def __init__(self, rules: RuleBase) -> None:
        self.rules, self._space = rules, Space(rules.model, rules.engine)
        self.examples = [result.example for result in run_examples(rules) if result.passed]
        verdicts = [verify(rules.model, each) for each in rules.model.requirements]
        self.requirements = [verdict.requirement for verdict in verdicts if verdict.status != "refuted"]
        self.refuted = [verdict.requirement for verdict in verdicts if verdict.status == "refuted"]
        self._verdicts = {rules.model: verdicts}

    def verdicts(self, rules: RuleBase) -> list[Verdict]:
        """The verifier's verdicts on the requirements, for the written rules or for tuned ones."""
        if not self.requirements:
            return []
        if rules.model not in self._verdicts:
            self._verdicts[rules.model] = [verify(rules.model, each) for each in self.requirements]
        return self._verdicts[rules.model]

    def broken_by(self, tuned: RuleBase) -> BrokenPromises:
        """The promises that the written rules keep, and the tuned ones do not."""
        refuted = [verdict for verdict in self.verdicts(tuned) if verdict.status == "refuted"]
        failed = [result.example for result in run_examples(tuned) if not result.passed]
        space = Space(tuned.model, tuned.engine)
        return BrokenPromises(
            [verdict for verdict in refuted if verdict.requirement in self.requirements],
            [example for example in failed if example in self.examples],
            [name for name in tuned.outputs if self._has_new_gap(space, name)],
        )

    @cached_property
    def outputs_with_gaps(self) -> set[str]:
        """The outputs that have a gap as written. Moving a term's foot could move the gap."""
        model = self.rules.model
        return {name for name in model.output if _can_have_gap(model, name) and _has_gap(self._space, name)}

    def _has_new_gap(self, after: Space, name: str) -> bool:
        if not _can_have_gap(after.model, name):
            return False
        if name not in self.outputs_with_gaps:
            return _has_gap(after, name)
        before = self._space
        points = np.hstack([before.pool, after.pool])
        fired_before, fired_after = (
            space.view(lambda circuit: [circuit.results[name].fired])(points)[0] for space in (before, after)
        )
        return bool((fired_before & ~fired_after & before.is_valid(points)).any())


def _has_gap(space: Space, output: str) -> bool:
    return bool(gaps_in(space, output, Budget.of_processor(GAP_SECONDS)).points)


def _can_have_gap(model: Model, output: str) -> bool:
    """A scorecard always has a value, and moving curves that are nowhere 0 cannot open a gap."""
    if model.kind(output) == "scorecard":
        return False
    shapes = find(Shape, tuple(variable.terms for variable in model.variable.values()))
    return (
        len(model.outputs) > 1
        or model.output[output].operators.conjunction == "bounded_difference"
        or not all(SHAPES[shape.kind].is_unbounded for shape in shapes)
    )
