"""Rule tables. Each cell is an ordinary rule, and this is what remains of the way it was written."""

from __future__ import annotations

from dataclasses import dataclass, field

from fuzzyshell.model.expressions import And, Condition, Part, Span

CellTest = Condition | None  # of one variable; None for `any`


@dataclass(frozen=True)
class RuleTable(Part):
    """A `table` block, without its conclusions. Its name and settings alone tell it from another.

    A list has a test of each variable in every row. A grid has one in each row and one in each column.
    """

    name: str
    output: str
    adds: bool  # `adds to`, and not `sets`
    variables: tuple[str, ...]
    rows: tuple[tuple[CellTest, ...], ...] = field(compare=False, repr=False)
    columns: tuple[CellTest, ...] = field(default=(), compare=False, repr=False)  # none for a list
    label: str | None = None
    locked: bool = False
    row_spans: tuple[Span, ...] = field(default=(), compare=False, repr=False)
    column_spans: tuple[Span, ...] = field(default=(), compare=False, repr=False)

    @property
    def title(self) -> str:
        return self.label or self.name

    def cells(self) -> list[list[TableCell]]:
        """Row by row, with those that hold no rule."""
        width = len(self.columns) or 1
        return [[TableCell(self, row, column) for column in range(width)] for row in range(len(self.rows))]


@dataclass(frozen=True)
class TableCell:
    """The place of one conclusion in a table, counted from 0. In a list, the column is always 0."""

    table: RuleTable
    row: int
    column: int = 0

    @property
    def tests(self) -> tuple[CellTest, ...]:
        """One for each of the table's variables."""
        return self.table.rows[self.row] + self.table.columns[self.column : self.column + 1]

    @property
    def condition(self) -> Condition | None:
        """The condition of its rule."""
        tests = tuple(test for test in self.tests if test is not None)
        return And(tests, span=tests[0].span) if len(tests) > 1 else next(iter(tests), None)
