"""A draft: the written rules with some revisions, and their numbers fitted to the rows of the search."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import splice
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.revision.edits import Revision, revised
from fuzzyshell.learning.statements import statements
from fuzzyshell.learning.stepwise import SparseFit, support
from fuzzyshell.learning.tunable import find_parameters, outputs_leading_to, target_unit
from fuzzyshell.model import ConcludesFormula, Input, Model, Number, Output, Requirement, Rule
from fuzzyshell.rulebase import RuleBase

LEAST_SHARE = 0.25  # of its points that a rule keeps; with less it should go, or point the other way
PRIOR_ROWS = 2000  # enough for the sizes that set the priors


class Proposal(NamedTuple):
    """A revision with its price in log likelihood, and the support that it promised."""

    revision: Revision
    price: float
    promised: float = 0


@dataclass(frozen=True, eq=False)
class Study:
    """What all the drafts of one search share. The rows have a column for each of the `inputs`."""

    written: RuleBase
    output: Output
    inputs: tuple[Input, ...]  # the file's own, then the spare columns
    cases: Cases
    is_unseen: Array  # marks the rows that only confirm
    budget: Budget

    @cached_property
    def searched(self) -> Cases:
        return self.cases[~self.is_unseen]

    @cached_property
    def unseen(self) -> Cases:
        return self.cases[self.is_unseen]

    def as_written(self, rule: Rule) -> Rule:
        """The written rule that a draft's rule stands for, with its lock and its place in the text."""
        return next(each for each in self.written.rules if _unlocked(each) == rule)

    def rows_for(self, model: Model, cases: Cases) -> Cases:
        """The rows, with the columns of this model's inputs."""
        columns = dict(zip((each.name for each in self.inputs), cases.columns, strict=True))
        return replace(cases, columns=[columns[name] for name in model.position])

    @cached_property
    def unit(self) -> float:
        return target_unit(self.output, self.searched)

    def opened(self, model: Model) -> Model:
        """The model without locks, and with a default wherever no rule fires.

        A search that could not change what is locked would work around it, and one that dropped the rows
        for which no rule fires would not see that a rule is missing there.
        """
        model = _unlocked(model)
        return replace(model, outputs=tuple(self._with_default(each) for each in model.outputs))

    def _with_default(self, output: Output) -> Output:
        usual = self._usual_values.get(output.name)
        return output if output.default or usual is None else replace(output, default=Number(usual))

    @cached_property
    def _usual_values(self) -> dict[str, float]:
        model = self.written.model
        rows = self.rows_for(model, self.searched).sample(PRIOR_ROWS)
        names = [each.name for each in outputs_leading_to(model, self.output)]
        batch = rows.scored(self.written)
        values = {name: batch[name].value for name in names if model.kind(name) in ("mamdani", "tsk")}
        return {name: float(np.nanmean(each)) for name, each in values.items() if np.isfinite(each).any()}


@dataclass(frozen=True, eq=False)
class Draft:
    """The written rules with some `steps`. `rules` has the written numbers, and `fit` the fitted ones."""

    study: Study
    steps: tuple[Proposal, ...]
    rules: RuleBase
    fit: SparseFit
    own: Array  # marks the parameters of its new rules and terms
    moves_all: bool = False  # so many numbers are wrong that all are free

    @classmethod
    def of(
        cls,
        study: Study,
        steps: Sequence[Proposal] = (),
        like: Draft | None = None,
        requirements: Sequence[Requirement] = (),
    ) -> Draft:
        """Not yet fitted: its numbers start where they stand in the draft that it is `like`."""
        revisions = [step.revision for step in steps]
        written = [replace(each, old=each.old and study.as_written(each.old)) for each in revisions]
        rules = revised(study.written, written)
        model = study.opened(rules.model)
        output, cases = model.output[study.output.name], study.rows_for(model, study.searched)
        own_terms = [named for each in revisions for named in filter(None, (each.moved, *each.terms))]
        loose = {(name, term.name) for name, term in own_terms}
        parameters = find_parameters(
            rules, output, cases.sample(PRIOR_ROWS), (), requirements, model=model, loose=loose
        )
        for rule in model.rules:
            for each in rule.conclusions:
                if (
                    isinstance(each, ConcludesFormula)
                    and each.operator != "="
                    and isinstance(each.formula, Number)
                ):
                    if each.formula.value:
                        parameters.keep_sign(each.formula, LEAST_SHARE)

        added = [_unlocked(each.new) for each in revisions if each.new and not each.old]
        changed = [_unlocked(each.new) for each in revisions if each.new and each.old]
        places = _places(parameters, model)
        own = _within(places, {*added, *map(_unlocked, own_terms)}, len(parameters))
        settled = own | _within(places, {output.name}, len(parameters))  # any rule may need a new `starts at`
        moves_all = like is not None and like.moves_all
        free, values = settled | moves_all, parameters.written.copy()
        if like:
            earlier = _places(like.fit.problem.parameters, like.model)
            was = like.fit.problem.parameters.values(like.fit.offsets)
            for place, index in places.items():
                if place in earlier:
                    values[index] = was[earlier[place]]
                    free[index] |= like.fit.free[earlier[place]]
                elif place[0] in changed:
                    free[index] = True
        problem = Problem(model, output, parameters, study.unit, cases.odds)
        offsets = parameters.constraints.project(parameters.offsets(values) * free, np.zeros(len(free)))
        fit = SparseFit(problem, cases, study.budget, free, offsets, settled | moves_all)
        return cls(study, tuple(steps), rules, fit, own, moves_all)

    @property
    def model(self) -> Model:
        """As the search sees it: see `Study.opened`."""
        return self.fit.problem.model

    @property
    def price(self) -> float:
        return self.fit.price + sum(step.price for step in self.steps)

    def with_fit(self, fit: SparseFit) -> Draft:
        return self if fit is self.fit else replace(self, fit=fit)

    @cached_property
    def unseen_raw(self) -> Array:
        return self.fit.problem.raw(self.fit.offsets, self.study.rows_for(self.model, self.study.unseen))

    @cached_property
    def raw(self) -> Array:
        """For all the rows."""
        raw = np.empty(len(self.study.cases))
        raw[~self.study.is_unseen], raw[self.study.is_unseen] = self.fit.raw, self.unseen_raw
        return raw

    def unseen_support(self, other: Draft) -> float:
        """For this draft against another, on the rows that neither was fitted to."""
        return support(self.fit.problem.loss, self.study.unseen, self.unseen_raw, other.unseen_raw)

    def searched_advantage(self, other: Draft) -> float:
        """Its support on the searched rows, less what it costs beyond the other."""
        return self.fit.support(other.fit) - (self.price - other.price)

    def advantage(self, other: Draft) -> float:
        """The same on all the rows. Likelihood ratios multiply, so no evidence is lost by the split."""
        return self.searched_advantage(other) + self.unseen_support(other)

    def as_fitted(self, only_own: bool = False) -> RuleBase:
        """Its file with the fitted numbers, or only with those of its new rules and terms."""
        return self.with_values(
            self.fit.problem.parameters.values(self.fit.offsets * (self.own if only_own else 1))
        )

    def with_values(self, values: Array) -> RuleBase:
        """Its file with these values of the parameters."""
        changes = self.fit.problem.parameters.changes(values)
        return self.rules.with_text(splice(self.rules.text, changes)) if changes else self.rules


def _places(parameters: Parameters, model: Model) -> dict[tuple[Hashable, int], int]:
    """The parameter of each number, by its statement and its position there, which other drafts share."""
    return {
        (statement.key, position): parameters.index(number)
        for statement in statements(model)
        for position, number in enumerate(statement.numbers)
        if number in parameters
    }


def _within(places: dict[tuple[Hashable, int], int], keys: set[Hashable], count: int) -> Array:
    """Marks the parameters of these statements."""
    return np.isin(np.arange(count), [index for (key, _), index in places.items() if key in keys])


def _unlocked(part: Any) -> Any:
    """A model or any part of one, without its locks."""
    if isinstance(part, tuple) and not hasattr(part, "_fields"):
        return tuple(map(_unlocked, part))
    if not is_dataclass(part) or isinstance(part, type):
        return part
    names = {field.name for field in fields(part)}
    inner = {
        name: _unlocked(getattr(part, name))
        for name in names & {"inputs", "lets", "outputs", "rules", "terms"}
    }
    return (
        replace(part, **inner, **({"locked": False} if "locked" in names else {}))
        if inner or "locked" in names
        else part
    )
