"""A draft: the written rules with some revisions, and their numbers fitted to the training rows."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import splice
from fuzzyshell.learning.premises import measuring
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.revision.edits import Revision, revised
from fuzzyshell.learning.selection import MOST_CHANGES
from fuzzyshell.learning.statements import statements
from fuzzyshell.learning.stepwise import SparseFit
from fuzzyshell.learning.tunable import find_parameters, outputs_leading_to
from fuzzyshell.model import ConcludesFormula, Input, Model, Number, Output, Requirement, Rule, Variable, find
from fuzzyshell.rulebase import RuleBase

V = TypeVar("V", bound=Variable)

# A proposal's price is the logarithm of the number of its rivals, plus this. It makes a needless suggestion
# rarer than one run in twenty.
MARGIN = 2.0
LEAST_SHARE = 0.25  # of its points that a rule keeps; with less it should go, or point the other way
PRIOR_ROWS = 2000  # enough for the sizes that set the priors


class ProposedRevision(NamedTuple):
    """A revision with its price in log likelihood, and the support that it promised."""

    revision: Revision
    price: float
    promised: float = 0


@dataclass(frozen=True, eq=False)
class Study:
    """What all the drafts of one search share. Its rows have a column for each of the `inputs`."""

    written: RuleBase
    output: Output
    inputs: tuple[Input, ...]  # the file's own, then the spare columns
    cases: Cases
    test: Cases | None  # these decide nothing, and only measure the suggestions
    unit: float  # of the target
    seed: int
    budget: Budget
    positions: Array  # of the data's rows in the table as it was given

    def as_written(self, rule: Rule) -> Rule | None:
        """The written rule that a draft's rule stands for, with its lock and its place in the text."""
        return next((each for each in self.written.rules if replace(each, locked=False) == rule), None)

    def rows_for(self, model: Model, cases: Cases) -> Cases:
        """The rows, with the columns of this model's inputs."""
        columns = dict(zip((each.name for each in self.inputs), cases.columns, strict=True))
        return replace(cases, columns=[columns[name] for name in model.position])

    def opened(self, model: Model) -> Model:
        """The model without locks, and with a default wherever no rule fires.

        A search that could not change what is locked would work around it, and one that dropped the rows
        for which no rule fires would not see that a rule is missing there.
        """
        outputs = (
            replace(each, default=each.default or self._usual.get(each.name)) for each in model.outputs
        )
        return replace(
            model,
            inputs=tuple(map(_unlocked, model.inputs)),
            lets=tuple(map(_unlocked, model.lets)),
            outputs=tuple(map(_unlocked, outputs)),
            rules=tuple(replace(rule, locked=False) for rule in model.rules),
        )

    @cached_property
    def _usual(self) -> dict[str, Number]:
        """The mean of each output that can be left without a value."""
        model = self.written.model
        batch = self.cases.sample(PRIOR_ROWS).scored(self.written)
        names = [each.name for each in outputs_leading_to(model, self.output)]
        values = {name: batch[name].value for name in names if model.kind(name) in ("mamdani", "tsk")}
        return {
            name: Number(float(np.nanmean(each))) for name, each in values.items() if np.isfinite(each).any()
        }


@dataclass(frozen=True, eq=False)
class RevisedDraft:
    """The written rules with some `steps`. `rules` has the written numbers, and `fit` the fitted ones."""

    study: Study
    steps: tuple[ProposedRevision, ...]
    rules: RuleBase
    fit: SparseFit
    own: Array  # marks the parameters of its new rules, and the places of its new and moved terms

    @classmethod
    def of(
        cls, study: Study, steps: Sequence[ProposedRevision] = (), requirements: Sequence[Requirement] = ()
    ) -> RevisedDraft:
        """With its numbers as written. A fit of them keeps only the given `requirements`."""
        revisions = [step.revision for step in steps]
        written = [replace(each, old=each.old and study.as_written(each.old)) for each in revisions]
        rules = revised(study.written, written)
        model = study.opened(rules.model)
        output, cases = model.output[study.output.name], study.rows_for(model, study.cases)
        terms = [named for each in revisions for named in each.own_terms]
        loose, sample = {(name, term.name) for name, term in terms}, cases.sample(PRIOR_ROWS)
        parameters = find_parameters(rules, output, sample, (), requirements, model=model, loose=loose)
        for each in find(ConcludesFormula, tuple(rule for rule in model.rules if not rule.table)):
            if each.operator != "=" and isinstance(each.formula, Number) and each.formula.value:
                parameters.keep_sign(each.formula, LEAST_SHARE)
        fit = SparseFit.as_written(
            Problem(model, output, parameters, study.unit, cases.odds), cases, study.budget
        )
        own = _marked(fit, {each.new for each in revisions if each.is_addition})
        shapes = (shape for name, term in loose for shape in model.variable[name].term[term].shapes)
        places = (number for shape in shapes for number in measuring(shape, "place") if number in parameters)
        own[[parameters.index(number) for number in places]] = True
        settled = own | _marked(fit, {output.name})  # any rule may need a new `starts at`
        return cls(study, tuple(steps), rules, replace(fit, free=settled, settled=settled), own)

    def with_steps(
        self, steps: Sequence[ProposedRevision], requirements: Sequence[Requirement] = ()
    ) -> RevisedDraft:
        """Another draft, whose numbers start where they stand in this one. A changed rule's are free."""
        draft = RevisedDraft.of(self.study, steps, requirements)
        parameters, earlier = draft.fit.problem.parameters, _places(self.fit)
        was = self.fit.problem.parameters.values(self.fit.offsets)
        changed = {step.revision.new for step in steps if step not in self.steps}
        settled = draft.fit.settled | self.moves_all
        free, values = settled | _marked(draft.fit, changed), parameters.written.copy()
        for place, index in _places(draft.fit).items():
            if place in earlier:
                values[index] = was[earlier[place]]
                free[index] |= self.fit.free[earlier[place]]
        offsets = parameters.constraints.project(parameters.offsets(values) * free, np.zeros(len(free)))
        return replace(draft, fit=replace(draft.fit, free=free, offsets=offsets, settled=settled))

    def with_fit(self, fit: SparseFit) -> RevisedDraft:
        return self if fit is self.fit else replace(self, fit=fit)

    def refitted(self) -> RevisedDraft:
        return self.with_fit(self.fit.refitted())

    def on(self, cases: Cases) -> RevisedDraft:
        """The same draft with other rows of the study, to which it is not yet fitted."""
        if cases is self.study.cases:
            return self
        study = replace(self.study, cases=cases)
        return replace(self, study=study, fit=replace(self.fit, cases=study.rows_for(self.model, cases)))

    @property
    def model(self) -> Model:
        """As the search sees it: see `Study.opened`."""
        return self.fit.problem.model

    @property
    def moves_all(self) -> bool:
        """Whether so many numbers have proved wrong that all are free."""
        return len(self.own) >= MOST_CHANGES and bool(self.fit.settled.all())

    def advantage(self, other: RevisedDraft) -> float:
        """Its support against the other, less what its changes cost beyond the other's."""
        ours, theirs = (sum(step.price for step in each.steps) for each in (self, other))
        return self.fit.advantage(other.fit) - (ours - theirs)

    def as_fitted(self, only_own: bool = False) -> RuleBase:
        """Its file with the fitted numbers, or only with those of its new rules and terms."""
        offsets = self.fit.offsets * self.own if only_own else self.fit.offsets
        return self.with_values(self.fit.problem.parameters.values(offsets))

    def with_values(self, values: Array) -> RuleBase:
        """Its file with these values of the parameters."""
        changes = self.fit.problem.parameters.changes(values)
        return self.rules.with_text(splice(self.rules.text, changes)) if changes else self.rules


def _places(fit: SparseFit) -> dict[tuple[Hashable, int], int]:
    """The parameter of each number, by its statement and its position there, which other drafts share."""
    parameters = fit.problem.parameters
    return {
        (statement.key, position): parameters.index(number)
        for statement in statements(fit.problem.model)
        for position, number in enumerate(statement.numbers)
        if number in parameters
    }


def _marked(fit: SparseFit, keys: Collection[Hashable]) -> Array:
    """True for the parameters of these statements."""
    return np.isin(
        np.arange(len(fit.free)), [index for (key, _), index in _places(fit).items() if key in keys]
    )


def _unlocked(variable: V) -> V:
    return replace(
        variable, locked=False, terms=tuple(replace(term, locked=False) for term in variable.terms)
    )
