"""Builds a table: one ordinary rule for each of its cells."""

from __future__ import annotations

from fuzzyshell.language import limits
from fuzzyshell.language.blocks import SourceBlock
from fuzzyshell.language.cells import TableColumn
from fuzzyshell.language.rows import WrittenCell, cells_of, is_ruler
from fuzzyshell.language.scope import Declared, FileScope, label_of
from fuzzyshell.language.spelling import cell_case, identifier
from fuzzyshell.language.tokens import keyword, leaves, said, span_of
from fuzzyshell.model import Conclusion, Rule, RuleTable, Span, TableCell
from fuzzyshell.prose import plural

Rows = list[list[WrittenCell]]
_CORNER = "A grid starts with two names, as in 'score \\ ltv': that of its rows, and that of its columns."


def build_table(scope: FileScope, block: SourceBlock) -> list[Rule]:
    """The rules of its cells, row by row."""
    errors = scope.report.errors
    target = scope.single(block.all("sets", "adds_to"), "The table's output")
    if target is None:
        return _incomplete(
            scope, block, "Say what this table gives. Add 'sets OUTPUT' or 'adds to OUTPUT' under it."
        )
    output = scope.variable(target.children[-1], ["output"], "A table can conclude only on an output.")
    adds = keyword(target) == "adds"
    if output and adds and output.categories.places:
        fix = f"Write 'sets {identifier(output.name)}'."
        scope.error("wrong-kind", f"{output.name} is a category, so nothing adds to it. {fix}", target)
    rows = _rows(scope, block)
    if len(rows) < 2:
        message = (
            "This table needs a header and a row under it, such as '| score | fee |' and '| >= 700 | 0.5 |'."
        )
        return _incomplete(scope, block, message)
    if output is None or scope.report.errors > errors:
        return []
    header, *body = rows
    is_grid = any(token.value == "\\" for token in header[0].tokens)
    tested = _columns(scope, _corner(header[0]) if is_grid else header[:-1])
    _check_header(scope, header, is_grid, output)
    if scope.report.errors > errors:
        return []

    sides = 1 if is_grid else len(tested)  # the cells of a row that are tests
    table = RuleTable(
        name=said(block.head.children[1]),
        output=output.name,
        adds=adds,
        variables=tuple(column.variable.name for column in tested),
        rows=tuple(tuple(map(TableColumn.test, tested, row[:sides])) for row in body),
        columns=tuple(map(tested[1].test, header[1:])) if is_grid else (),
        label=label_of(block.head),
        locked=bool(block.all("locked")),
        row_spans=tuple(row[0].span for row in body),
        column_spans=tuple(cell.span for cell in header[1:]) if is_grid else (),
        span=span_of(block.head),
    )
    results, rules = TableColumn(scope, output), []
    for places, row in zip(table.cells(), body, strict=True):
        for place, cell in zip(places, row[sides:], strict=True):
            if conclusion := results.conclusion(cell, adds):
                rules.append(_rule(place, conclusion, cell.span))
    if scope.report.errors > errors:
        return []
    return rules or _incomplete(
        scope, block, "Every cell of this table is '-'. Fill one in, or remove the table."
    )


def _rule(place: TableCell, conclusion: Conclusion, span: Span) -> Rule:
    label, locked = f"{place.table.title}: {cell_case(place)}", place.table.locked
    return Rule(place.condition, (conclusion,), label=label, locked=locked, table=place, span=span)


def _incomplete(scope: FileScope, block: SourceBlock, message: str) -> list[Rule]:
    if not block.damaged:
        scope.error("empty", message, block.head)
    return []


def _rows(scope: FileScope, block: SourceBlock) -> Rows:
    """The header and the rows under it, which all have as many cells."""
    lines = block.all("row")
    if len(lines) > limits.TABLE_ROWS + 1:
        message = f"A table may have {limits.TABLE_ROWS:,} rows at most. Make it a grid, or split it."
        raise scope.report.refusal(message, span_of(block.head))
    cut = [(line, cells_of(leaves(line), scope.report.text)) for line in lines]
    cut = [(line, cells) for line, cells in cut if not (cells and is_ruler(cells))]
    rows = [cells for _, cells in cut]
    width = len(rows[0]) if rows else 0
    if (
        width
        and not _names_a_variable(scope, rows[0][0])
        and {len(cells) for cells in rows[1:]} == {width + 1}
    ):
        scope.error("cell", f"The header's first cell is missing. {_CORNER}", cut[0][0])
    else:
        for line, cells in cut[1:]:
            if len(cells) != width:
                fix = "Give it one under each."
                scope.error(
                    "cell",
                    f"The header has {plural(width, 'cell')}, but this row has {len(cells)}. {fix}",
                    line,
                )
    scope.cells += sum(map(len, rows))
    if scope.cells > limits.CELLS:
        message = f"The tables of a rule base may have {limits.CELLS:,} cells at most."
        raise scope.report.refusal(message, span_of(block.head))
    return rows if rows and rows[0] else []


def _names_a_variable(scope: FileScope, cell: WrittenCell) -> bool:
    return any(token.type == "NAME" and scope.names.get(said(token)) for token in cell.tokens)


def _corner(cell: WrittenCell) -> list[WrittenCell]:
    """`score \\ ltv`, as the two cells that it would be in the header of a list."""
    at = [token.value for token in cell.tokens].index("\\")
    sides = cell.tokens[:at], cell.tokens[at + 1 :]
    return [WrittenCell(side, span_of(side[0], side[-1]) if side else cell.span) for side in sides]


def _columns(scope: FileScope, cells: list[WrittenCell]) -> list[TableColumn]:
    """The variables that the header names for testing."""
    found: dict[str, TableColumn] = {}
    for cell in cells:
        if len(cell.tokens) != 1 or cell.tokens[0].type != "NAME":
            is_call = [token.value for token in cell.tokens[1:2]] == ["("]
            fix = "Give this formula a name with 'let'." if is_call else _CORNER
            scope.report.error("cell", f"Write the name of a variable here. {fix}", cell.span)
        elif variable := scope.variable(cell.tokens[0]):
            if variable.name in found:
                fix = "For a range, write 'a to b' in one cell."
                scope.report.error("duplicate", f"This table already tests {variable.name}. {fix}", cell.span)
            found[variable.name] = TableColumn(scope, variable)
    return list(found.values())


def _check_header(scope: FileScope, header: list[WrittenCell], is_grid: bool, output: Declared) -> None:
    """The last column of a list may have any heading but the name of another variable."""
    last = header[-1]
    named = scope.names.get(said(last.tokens[0])) if len(last.tokens) == 1 and not is_grid else None
    if len(header) < 2:
        scope.report.error("cell", "A table needs a column of tests and one of conclusions.", last.span)
    elif named not in (None, output.name):
        message = f"The last column holds the conclusions on {output.name}, but its heading is {named}."
        scope.report.error("cell", f"{message} End each row with its conclusion.", last.span)
