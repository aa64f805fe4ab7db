"""Records that are refused although each of their inputs is allowed."""

from __future__ import annotations

from collections.abc import Iterator

from fuzzyshell.budget import Budget
from fuzzyshell.checking.findings import Finding, called, unfinished
from fuzzyshell.engine import Check
from fuzzyshell.graph.nodes import FALSE, Node
from fuzzyshell.model import Assumption, Let, Output, Policy, Rule
from fuzzyshell.search.boxes import search
from fuzzyshell.search.points import predicate
from fuzzyshell.search.space import Space

_MESSAGES = {
    "undecided": "cannot be decided when an optional value is missing, and then the record is refused. "
    "Say what a missing value means, with 'counts as' or 'is known'.",
    "undefined": "cannot be computed for some inputs in range, as in a division by 0, and then the record "
    "is refused. Narrow the range, or guard the formula with choose().",
}


def refusals(space: Space, budget: Budget) -> Iterator[Finding]:
    """A warning for each formula that can be undefined, and each policy that can be left undecided."""
    checks = [
        each
        for each in space.circuit.checks
        if each.kind in _MESSAGES and not isinstance(each.subject, Output)
    ]
    goals = {check: goal for check in checks if (goal := _failure(space, check)) is not FALSE}
    for done, (check, goal) in enumerate(goals.items()):
        subject = check.subject
        if isinstance(subject, Assumption):
            name, is_allowed = "This assumption", space.admitted
        elif isinstance(subject, Rule | Policy):
            # If a `let` fails too, that is the cause, and it has a finding of its own.
            name, is_allowed = called(subject, start=True), space.valid
        else:
            name, is_allowed = subject.name, space.admitted
        passes = predicate(goal & check.fails & is_allowed)
        points, is_complete = search(space, goal & is_allowed, budget.share(1 / (len(goals) - done)), passes)
        if points is not None:
            record = space.record(space.simplified(points[:, 0], passes))
            yield Finding(check.kind, f"{name} {_MESSAGES[check.kind]}", subject.span, "warning", (record,))
        elif not is_complete:
            yield unfinished(f"whether line {subject.span.line} can always be computed", subject.span)


def impossible_assumptions(space: Space, budget: Budget) -> Finding | None:
    """An error if it is proved that the assumptions refuse every record. It points at the first to blame."""
    met = ~space.circuit.bad_input
    for check in space.circuit.checks:
        if check.kind == "assumed":
            met &= ~check.fails
            points, is_complete = search(space, met, budget, predicate(met))
            if points is None and is_complete:
                message = (
                    "No record can meet this assumption, so every record is refused. "
                    "Compare it with the ranges of its inputs, and with the assumptions above it."
                )
                return Finding("impossible-assumption", message, check.subject.span, "error")
    return None


def _failure(space: Space, check: Check) -> Node:
    """Whether the check fails, leaving out overflow, which any formula of unbounded inputs can come to."""
    if isinstance(check.subject, Let):
        return space.scope.formula(check.subject.formula).undefined
    if check.kind == "undecided" and isinstance(check.subject, Policy):
        values = (space.scope.values[name] for name in space.model.read_by(check.subject))
        if all(value.skipped is FALSE for value in values):
            return FALSE  # only an output without a value can be the cause, and that is reported as a gap
    return check.fails
