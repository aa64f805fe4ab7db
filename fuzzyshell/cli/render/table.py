"""`infer` on a table: the results in the chosen format, then a summary."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, Any

import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fuzzyshell import formatting
from fuzzyshell.cli.console import destination, err, harmless, out, progress, show
from fuzzyshell.cli.render.panel import band_style
from fuzzyshell.decisions.columns import output_columns
from fuzzyshell.model import Output
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.tables import Table
from fuzzyshell.tables.formats import ResultFormat
from fuzzyshell.tables.results import in_own_encoding, keeps_encoding, write_results
from fuzzyshell.tables.scoring import Scored, score_table
from fuzzyshell.tables.summary import ScoringSummary
from fuzzyshell.tables.writing import flat

if TYPE_CHECKING:
    from fuzzyshell.explaining.table_reasons import TableReasons

MOST_ROWS_ON_SCREEN, MOST_ROWS_DRAWN = 40, 10_000  # about a screenful; and as many as draw in a few seconds
UNBOUNDED_WIDTH = 10_000  # characters, for a drawing that goes to a file or a pipe
WIDEST_RESULT = 40  # characters that are set aside for one result. A longer error is wrapped.
COLUMN_GAP = 3  # characters between two columns


def infer_table(
    rules: RuleBase, table: Table, format: ResultFormat, path: str | None, reasons: TableReasons | None = None
) -> bool:
    """Scores the table, and writes the results and a summary. Returns whether no row had an error."""
    summary = ScoringSummary(rules.model)
    is_drawn = format == ResultFormat.table
    with destination(path) as stream:
        on_screen = stream.isatty()
        with progress("Scoring", shown=is_drawn or not on_screen) as report:
            blocks = _counted(score_table(rules, table, reasons), summary, report)
            if is_drawn:
                drawing = _draw(blocks, MOST_ROWS_ON_SCREEN if on_screen else MOST_ROWS_DRAWN, on_screen)
            else:
                outlet: Any = _Screen(stream) if on_screen else in_own_encoding(stream, table, format, path)
                write_results(outlet, blocks, table, format, path)
        if is_drawn:
            show(drawing, stream, UNBOUNDED_WIDTH)
    lines = [*_result_lines(summary, table, path), *_input_lines(summary), *_error_lines(summary)]
    if table.is_encoding_guessed and not keeps_encoding(table, format, path):
        lines.append(_guessed_encoding(table))
    for line in [*lines, *(reasons.remarks() if reasons else ())]:
        err.print(line, soft_wrap=True)
    return not summary.bad_rows


class _Screen:
    """A terminal, which must not be sent the control characters of a data file."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: bytes) -> None:
        self._stream.write(harmless(data.decode()).encode())


def _counted(
    blocks: Iterator[Scored], summary: ScoringSummary, report: Callable[[float], None]
) -> Iterator[Scored]:
    for scored in blocks:
        summary.add(scored)
        yield scored
        report(scored.block.progress)


def _result_lines(summary: ScoringSummary, table: Table, path: str | None) -> Iterator[Text]:
    share = f"{summary.rows - summary.bad_rows:,} of " if summary.bad_rows else ""
    origin = f" of the sheet '{harmless(table.sheet)}'" if table.sheet else ""
    target = f" into {path}" if path else ""
    yield Text(f"Scored {share}{plural(summary.rows, 'row')}{origin}{target}.", "bold")
    for output in summary.model.outputs:
        counts = summary.bands[output.name].items()
        parts = [Text(f"{count:,} {band}", band_style(output, band)) for band, count in counts if count]
        if defaulted := summary.defaulted[output.name]:
            parts.append(Text(f"{defaulted:,} by default, as no rule fired", "yellow"))
        if parts:
            yield Text(f"  {output.name}: ") + Text(", ").join(parts)


def _input_lines(summary: ScoringSummary) -> Iterator[Text]:
    unusual = {name: counts for name, counts in summary.unusual.items() if counts.total()}
    if unusual:
        yield Text("Rows with a missing or unusual value:", "bold")
    for name, counts in unusual.items():
        yield Text(f"  {name}: " + ", ".join(f"{count:,} {how}" for how, count in counts.items() if count))
    for warning in summary.scale_warnings():
        yield Text(warning, "yellow")


def _error_lines(summary: ScoringSummary) -> Iterator[Text]:
    if summary.bad_rows:
        yield Text(f"{plural(summary.bad_rows, 'row has', 'rows have')} an error:", "bold red")
    for row, error in summary.first_errors.items():
        yield Text(f"  row {row:,}: {error}")
    if more := summary.bad_rows - len(summary.first_errors):
        yield Text(f"  and {more:,} more, each with its reason in the results.")


def _guessed_encoding(table: Table) -> Text:
    return Text(
        f"{table.name} is not UTF-8, so its encoding was guessed to be {table.encoding.name}. "
        "If letters look wrong in the results, name the right one, as in --encoding windows-1250.",
        "yellow",
    )


def _draw(blocks: Iterator[Scored], most_rows: int, on_screen: bool) -> RenderableType:
    """The first rows, with as many of the table's own columns as leave room for the results."""
    frames, rows = [], 0
    for scored in blocks:
        if rows < most_rows:
            frames.append(scored.frame().head(most_rows - rows))
        rows += scored.batch.size
    frame, own = pl.concat(frames, how="vertical_relaxed"), len(scored.table.headers)
    results = _result_cells(scored.rules, frame[:, own:])
    room = out.width if on_screen else UNBOUNDED_WIDTH
    room -= sum(min(_width(name, cells), WIDEST_RESULT) for name, cells in results.items())
    columns = {}
    for column in frame[:, :own].iter_columns():
        cells = [Text("" if cell is None else harmless(str(cell))) for cell in flat(column)]
        if (room := room - _width(column.name, cells)) < 0:
            break
        columns[column.name] = cells
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns | results:
        is_number = frame[name].dtype.is_numeric()
        grid.add_column(Text(name), justify="right" if is_number else "left", overflow="fold")
    for row in zip(*columns.values(), *results.values(), strict=True):
        grid.add_row(*row)
    hidden = [
        plural(n, noun)
        for noun, n in [("more row", rows - len(frame)), ("more column", own - len(columns))]
        if n
    ]
    note = Text(f"… and {' and '.join(hidden)}. Write them all with -o scored.csv.", "dim")
    return Group(grid, note) if hidden else grid


def _result_cells(rules: RuleBase, results: pl.DataFrame) -> dict[str, list[Text]]:
    *columns, errors = results.get_columns()
    outputs = output_columns(rules.model)
    cells = {}
    for kind, column in zip(outputs, columns, strict=False):
        output = rules.model.variable[kind.output]
        if not isinstance(output, Output):
            cells[column.name] = [Text("" if x is None else formatting.computed(x, output)) for x in column]
        elif kind.part == "band":
            cells[column.name] = [Text(band or "", band_style(output, band)) for band in column]
        elif kind.part == "points":
            cells[column.name] = [Text("" if x is None else formatting.points(x, output)) for x in column]
        elif not output.categories:  # on a screen, the category says it all
            cells[column.name] = [
                Text("" if value is None else formatting.result(value, output)) for value in column
            ]
    for column in columns[len(outputs) :]:
        cells[column.name] = [Text(reason or "") for reason in column]
    return cells | {errors.name: [Text(error or "", "red") for error in errors]}


def _width(header: str, cells: list[Text]) -> int:
    return max([cell_len(header), *(cell.cell_len for cell in cells)]) + COLUMN_GAP
