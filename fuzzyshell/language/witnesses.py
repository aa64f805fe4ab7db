"""The search for a valid record that is in no row of a table, or in two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.graph.nodes import NAN, any_of, equal, total, walk, where
from fuzzyshell.language.partitions import Domain, Flaw
from fuzzyshell.meaning import CRISP
from fuzzyshell.model import And, CellTest, Model, Policy, variables_in
from fuzzyshell.search.boxes import satisfy
from fuzzyshell.search.points import Record, predicate, program
from fuzzyshell.search.space import Space

# The search is limited in batches of boxes, not in seconds, so that a file loads on all machines or none.
MOST_BATCHES = 64
MOST_WORK = 150_000  # batches times nodes


class FlawSearch:
    """The rows of one table, over all the records that a model takes."""

    def __init__(self, model: Model, variables: Sequence[str], rows: Sequence[Sequence[CellTest]]) -> None:
        self._variables, self._rows = variables, rows
        read = [*variables, *variables_in((model.assumptions, model.lets))]
        needed = {source for name in read for source in (name, *model.sources(name))}
        rules = tuple(rule for rule in model.rules if any(c.output in needed for c in rule.conclusions))
        # As policies, the tests give the search its landmarks, also those of a row without a rule.
        tests = dict.fromkeys(test for row in rows for test in row if test)
        self._space = Space(replace(model, rules=rules, policies=tuple(Policy(test, ()) for test in tests)))

    @property
    def domains(self) -> list[Domain]:
        """Bounds on each variable, by interval arithmetic."""
        space, scope = self._space, self._space.scope
        return [
            Domain(*space.bounds_of(scope.values[name].number), bool(space.bounds_of(scope.missing[name])[1]))
            for name in self._variables
        ]

    def confirmed(self, suspected: Flaw) -> tuple[Flaw | None, Record | None]:
        """A flaw with its record, or none if that is proved. Failing both, the suspected one."""
        space, scope = self._space, self._space.scope
        degrees = [scope.condition(And(tuple(filter(None, row))), CRISP).lower for row in self._rows]
        sources = {source for name in self._variables for source in (name, *space.model.sources(name))}
        has_no_value = any_of(
            result.void for name, result in space.circuit.results.items() if name in sources
        )
        goal = ~equal(total(degrees), 1) & space.valid & ~has_no_value
        batches = Budget(min(MOST_BATCHES, MOST_WORK // len(walk([goal]))), clock=count().__next__)
        points, is_complete = satisfy(space, goal, batches)
        if points is None:
            return None if is_complete else suspected, None
        point = space.simplified(points[:, np.isnan(points).sum(axis=0).argmin()], predicate(goal))
        values = [where(scope.missing[name], NAN, scope.values[name].number) for name in self._variables]
        found, holds = (np.ravel(program(nodes)(point[:, None])) for nodes in (values, degrees))
        return Flaw(found.tolist(), np.flatnonzero(holds)[:2].tolist()), space.record(point)
