"""The conditions that a new or a changed rule may test, with their degrees on the rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fuzzyshell.candidates.predicates import Clause, RiskFactor
from fuzzyshell.candidates.wording import as_test, is_term
from fuzzyshell.datasets.leakage import explained
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.revision.drafts import ProposedRevision, RevisedDraft
from fuzzyshell.learning.revision.edits import NamedTerm
from fuzzyshell.learning.revision.probes import Probe
from fuzzyshell.learning.revision.spare_columns import is_sensitive
from fuzzyshell.model import (
    Condition,
    Input,
    Is,
    IsMissing,
    Let,
    Level,
    Model,
    Output,
    Variable,
    find,
    variables_in,
)

MOST_VARIABLES = 60  # whose own terms are tried: those that best explain the residuals
MOST_NEW_VARIABLES = 10  # the same for new terms
BINS = 12  # enough to see a curve
FEWEST_ROWS = 5  # that a test must hold for, and fail for
SINGLE_ROUNDING = 1e-6  # of a degree
# In log likelihood, beyond the logarithm of the number of tests of the same kind.
NEGATION_PRICE, UNUSED_PRICE, NEW_TERM_PRICE, NEW_INPUT_PRICE = 0.3, 1.0, 2.0, 1.0
NEW_WORDS_DISCOUNT = 0.6  # the file's own terms serve if they gain this share of what a new one would
NEGATION_DISCOUNT = 0.8  # the same for `not`, which can lump together what several plain rules should say


def rank(proposal: ProposedRevision, gain: float | None = None) -> float:
    """What proposals are sorted by: the support, by default the promised one, less the price."""
    revision, gain = proposal.revision, proposal.promised if gain is None else gain
    before, after = (
        sum("not" in test.hedges for test in find(Is, rule)) for rule in (revision.old, revision.new)
    )
    discount = NEW_WORDS_DISCOUNT if revision.has_new_words else NEGATION_DISCOUNT if after > before else 1
    return discount * gain - proposal.price


class Test(NamedTuple):
    """A condition in the file's own words, or else a clause on a factor, which needs new ones."""

    variable: str
    condition: Condition | None = None
    factor: RiskFactor | None = None
    clause: Clause | None = None


class RuleVocabulary:
    """The `tests` that rules for one output may use. Each has a row of `degrees` and a price.

    The first `own` of them need no new term and no new input.
    """

    def __init__(self, draft: RevisedDraft, probe: Probe, output: Output, residuals: Array) -> None:
        self._draft, model = draft, draft.model
        self._used_terms = {(test.variable, test.term) for test in find(Is, (model.logic, model.lets))}
        self._used_variables = set(variables_in((model.logic, model.lets)))
        variables = usable_variables(model, output)
        names = [each.name for each in variables]
        values = dict(zip(names, probe.values(names), strict=True))
        for spare, column in zip(draft.study.inputs, draft.study.cases.columns, strict=True):
            if spare.name not in model.variable:
                variables.append(spare)
                values[spare.name] = column
        variables.sort(key=lambda each: -explained(values[each.name], residuals, BINS))

        read = [each for each in variables if each.name in model.variable][:MOST_VARIABLES]
        self.tests = [Test(each.name, condition) for each in read for condition in own_conditions(each)]
        self.own = len(self.tests)
        degrees = [probe.degrees([test.condition for test in self.tests], output.operators)]
        written = draft.study.written.model.variable
        open_to_terms = [
            each
            for each in variables
            if isinstance(each, Input | Let) and not each.is_date and not written.get(each.name, each).locked
        ]
        for variable in open_to_terms[:MOST_NEW_VARIABLES]:
            for test, row in self._new_tests(variable, values[variable.name], residuals):
                self.tests.append(test)
                degrees.append(row[None])
        self.degrees = np.concatenate(degrees)
        self._is_negated = np.array(
            [isinstance(each.condition, Is) and bool(each.condition.hedges) for each in self.tests], bool
        )
        self.prices = self._prices()
        self.discounts = np.where(self._is_negated, NEGATION_DISCOUNT, 1)
        self.discounts[self.own :] = NEW_WORDS_DISCOUNT

    @cached_property
    def up_to_negation(self) -> tuple[Array, Array]:
        """The degrees without each row that only negates the one before, and each test's row among them."""
        negates = (np.abs(one + other - 1).max() < SINGLE_ROUNDING for one, other in pairwise(self.degrees))
        is_kept = ~np.array([False, *negates])
        return self.degrees[is_kept], is_kept.cumsum() - 1

    def written(
        self, chosen: Sequence[int]
    ) -> tuple[list[Condition], tuple[NamedTerm, ...], tuple[Input, ...]]:
        """Some tests as conditions, with the new terms and the new inputs that they need."""
        conditions, terms, inputs = [], [], []
        for test in (self.tests[index] for index in chosen):
            if test.factor and test.clause:
                condition, term = as_test(test.factor, test.clause)
                terms += [(test.variable, term)] if term else []
                if (
                    isinstance(test.factor.variable, Input)
                    and test.variable not in self._draft.model.variable
                ):
                    inputs.append(test.factor.variable)
            conditions.append(test.condition or condition)
        return conditions, tuple(terms), tuple(inputs)

    def _new_tests(
        self, variable: Input | Let, values: Array, residuals: Array
    ) -> Iterator[tuple[Test, Array]]:
        factor, is_read = RiskFactor(variable, values), variable.name in self._draft.model.variable
        is_skipped = np.isnan(values) & (variable.counts_as is None)
        for predicate in factor.predicates(0, residuals):
            is_own = predicate.kind == "missing" or (variable.categories and len(predicate.values) == 1)
            if is_read and is_own:
                continue
            degree = factor.degree(predicate)
            for negated, row in ((False, degree), (True, 1 - degree)):
                row = row if predicate.kind == "missing" else row * ~is_skipped
                yield Test(variable.name, None, factor, Clause(predicate, negated)), row

    def _is_unused(self, test: Test) -> bool:
        """Whether the author declared it, and wrote no rule with it. That is where to look first."""
        model, condition = self._draft.model, test.condition
        if isinstance(condition, Is) and condition.term in model.variable[test.variable].term:
            return (test.variable, condition.term) not in self._used_terms
        return isinstance(condition, Is) and test.variable not in self._used_variables

    def _prices(self) -> Array:
        """A test that holds for few rows is cheaper than its opposite, since rules name exceptions."""
        is_new, known = np.arange(len(self.tests)) >= self.own, self._draft.model.variable
        prices = np.where(is_new, math.log(max(is_new.sum(), 1)) + NEW_TERM_PRICE, math.log(max(self.own, 1)))
        if unused := [index for index, test in enumerate(self.tests[: self.own]) if self._is_unused(test)]:
            prices[unused] = np.minimum(prices[unused], math.log(len(unused)) + UNUSED_PRICE)
        prices += [NEW_INPUT_PRICE * (test.variable not in known) for test in self.tests]
        prices += NEGATION_PRICE * self._is_negated
        sizes, rows = self.degrees.sum(axis=1), self.degrees.shape[1]
        return np.where(np.minimum(sizes, rows - sizes) < FEWEST_ROWS, np.inf, prices + sizes / rows)


def usable_variables(model: Model, output: Output) -> list[Variable]:
    """Those that are free of protected attributes, and need no output that this one does not read already.

    Another output might have no value, and would then take this one's away.
    """
    unusable = model.output.keys() - model.sources(output.name)
    for name in model.order:
        if is_sensitive(model.variable[name]) or unusable.intersection(model.reads[name]):
            unusable.add(name)
    return [each for each in model.variable.values() if each.name not in unusable]


def own_conditions(variable: Variable) -> Iterator[Condition]:
    """The tests of a variable that need no new term."""
    names = [term.name for term in variable.terms if not isinstance(term.form, Level)]
    for name in (*names, *variable.categories):
        yield is_term(variable.name, name)
        if name in names or len(variable.categories) > 2:
            yield is_term(variable.name, name, negated=True)
    if variable.optional:
        yield IsMissing(variable.name)
