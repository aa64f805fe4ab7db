"""The check that a crisp table puts every valid record in exactly one cell.

`partitions` settles it for the tested variables, each taken by itself. A flaw that it finds may lie where no
record can be, because of an assumption or of the formula of a `let`. `witnesses` then decides.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fuzzyshell.language.crispness import Crispness
from fuzzyshell.language.diagnostics import Diagnostic
from fuzzyshell.language.partitions import Domain, Flaw, Pieces, first_flaw
from fuzzyshell.language.spelling import cell_test, facts, identifier
from fuzzyshell.model import (
    CellTest,
    Choose,
    Formula,
    Input,
    IsMissing,
    Let,
    Model,
    RuleTable,
    Span,
    variables_in,
)
from fuzzyshell.search.points import Record, decoded, ends_of

MOST_FACTS = 12  # inputs in the record that a message shows


class _Side(NamedTuple):
    """The rows of a table, or the columns of a grid. Each side must cover its variables by itself."""

    noun: str
    variables: Sequence[str]
    rows: Sequence[Sequence[CellTest]]
    spans: Sequence[Span]


def table_flaws(model: Model, partly_fuzzy: bool = False) -> Iterator[Diagnostic]:
    """The overlaps and holes of the crisp tables, or else of the grids that have only one crisp side."""
    crispness, skippable = Crispness(model), _skippable(model)

    def is_crisp(side: _Side) -> bool:
        is_fuzzy = any(map(crispness.fuzzy_tests, {test for row in side.rows for test in row}))
        return not is_fuzzy and all(_has_one_value(model, name) for name in side.variables)

    for table in model.tables:
        sides = [_Side("row", table.variables[: len(table.rows[0])], table.rows, table.row_spans)]
        if table.columns:
            columns = [[test] for test in table.columns]
            sides.append(_Side("column", table.variables[1:], columns, table.column_spans))
        crisp = list(filter(is_crisp, sides))
        if partly_fuzzy == (len(crisp) < len(sides)):
            yield from filter(None, (_flaw(model, table, side, skippable) for side in crisp))


def _has_one_value(model: Model, name: str) -> bool:
    """Rules may support two categories of an output at once, unless they are the cells of one table."""
    if name not in model.output or not model.output[name].categories:
        return True
    sources = {rule.table and rule.table.table for rule, _ in model.conclusions[name]}
    return len(sources) == 1 and None not in sources


def _skippable(model: Model) -> set[str]:
    """The variables whose value may be skipped."""
    found: set[str] = set()

    def may_skip(formula: Formula, known: set[str]) -> bool:
        match formula:
            case Choose(IsMissing(name, missing), then, otherwise):  # the usual guard
                without, with_it = (then, otherwise) if missing else (otherwise, then)
                return may_skip(without, known) or may_skip(with_it, known | {name})
        return not found.isdisjoint(set(variables_in(formula)) - known)

    for variable in map(model.variable.__getitem__, model.order):
        is_derived = isinstance(variable, Let) and may_skip(variable.formula, set())
        if (variable.optional or is_derived) and variable.counts_as is None:
            found.add(variable.name)
    return found


def _declared(model: Model, name: str, skippable: set[str]) -> Domain:
    """What the variable's own declaration says of its values."""
    variable = model.variable[name]
    return Domain(*ends_of(variable), variable.optional or name in skippable)


def _flaw(model: Model, table: RuleTable, side: _Side, skippable: set[str]) -> Diagnostic | None:
    def flaw_within(domains: Sequence[Domain]) -> Flaw | None:
        columns = zip(side.variables, domains, zip(*side.rows, strict=True), strict=True)
        return first_flaw([Pieces(model, *column) for column in columns], side.rows)

    declared = [_declared(model, name, skippable) for name in side.variables]
    flaw, record, is_sure = flaw_within(declared), None, True
    tested = [model.variable[name] for name in side.variables]
    are_free = all(isinstance(each, Input) and not each.missing_codes for each in tested)
    if flaw and (model.assumptions or not are_free):
        from fuzzyshell.language.witnesses import FlawSearch  # few files need it, and it is slow to load

        search = FlawSearch(model, side.variables, side.rows)
        if flaw := flaw_within(list(map(Domain.within, declared, search.domains))):
            flaw, record = search.confirmed(flaw)
            is_sure = record is not None
    if flaw:
        code, message, span = _described(model, table, side, flaw)
        shown = (
            _shown(model, side, record)
            if is_sure
            else ["It could not be proved that no record is like that."]
        )
        return Diagnostic(code, " ".join([message, *shown, _fix(model, side, flaw)]), span)
    return None


def _described(model: Model, table: RuleTable, side: _Side, flaw: Flaw) -> tuple[str, str, Span]:
    values = zip(side.variables, flaw.values, strict=True)
    case = facts((name, decoded(model.variable[name], value)) for name, value in values)
    if not flaw.rows:
        return "hole", f"The table '{table.name}' has a hole: no {side.noun} is for {case}.", table.span
    first, second = (" | ".join(map(cell_test, side.rows[at])) for at in flaw.rows)
    earlier, later = (side.spans[at] for at in flaw.rows)
    line = f" on line {earlier.line}" if earlier.line != later.line else ""
    both = f"the {side.noun} '{first}'{line} and the {side.noun} '{second}'"
    return "overlap", f"The table '{table.name}' has an overlap: {both} are both for {case}.", later


def _shown(model: Model, side: _Side, record: Record | None) -> list[str]:
    """A sentence on the inputs behind the tested variables, unless those are inputs themselves."""
    sources = {source for name in side.variables for source in model.sources(name)}
    given = [(name, value) for name, value in (record or {}).items() if name in sources]
    return [f"That is so when {facts(given)}."] if 0 < len(given) <= MOST_FACTS else []


def _fix(model: Model, side: _Side, flaw: Flaw) -> str:
    if flaw.rows:
        return "Narrow one of them."
    fix = f"Widen a {side.noun} or add one, with '-' if no rule is meant."
    for name, value in zip(side.variables, flaw.values, strict=True):
        if value % 1 > 0 and model.decimals[name] is None and name not in model.output:
            how = "add 'whole' under it" if name in model.position else "round it with ceil, floor or round"
            return f"{fix} If {identifier(name)} should have no fractions, {how}."
    return fix
