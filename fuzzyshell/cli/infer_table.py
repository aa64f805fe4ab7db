"""`infer` on a table: the results in the chosen format, then a summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING

import numpy as np
import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from fuzzyshell.cli.console import destination, err, harmless, out, progress, show
from fuzzyshell.cli.panel import band_style
from fuzzyshell.decisions.wording import figure
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.tables import Table
from fuzzyshell.tables.scoring import Scored, score_table
from fuzzyshell.tables.writing import delimited, flat, write_json, write_parquet, write_workbook

if TYPE_CHECKING:
    from fuzzyshell.cli.explainers import TableReasons

MOST_ERRORS = 5
MOST_ROWS_ON_SCREEN, MOST_ROWS_DRAWN = 40, 10_000
UNBOUNDED_WIDTH = 10_000


class Summary:
    def __init__(self, rules: RuleBase) -> None:
        self.outputs = rules.model.outputs
        self.rows = self.bad_rows = 0
        self.first_errors: list[str] = []
        self.bands = {output.name: np.zeros(len(output.bands) + 1, int) for output in self.outputs}
        self.defaulted = Counter[str]()

    def watch(self, blocks: Iterator[Scored], report: Callable[[float], None]) -> Iterator[Scored]:
        for scored in blocks:
            for row, error in islice(scored.errors.items(), MOST_ERRORS - len(self.first_errors)):
                self.first_errors.append(f"row {self.rows + row + 1:,}: {error}")
            for name, counts in self.bands.items():
                counts += np.bincount(scored.band_index(name) + 1, minlength=len(counts))
                self.defaulted[name] += int(np.count_nonzero(scored.batch[name].defaulted))
            self.rows += scored.batch.size
            self.bad_rows += len(scored.errors)
            yield scored
            report(scored.block.progress)

    def lines(self, path: str | None) -> Iterator[Text]:
        share = f"{self.rows - self.bad_rows:,} of " if self.bad_rows else ""
        yield Text(f"Scored {share}{plural(self.rows, 'row')}{f' into {path}' if path else ''}.", "bold")
        for output in self.outputs:
            counts = zip(output.bands, self.bands[output.name][1:], strict=True)
            parts = [Text(f"{n:,} {band.name}", band_style(output, band.name)) for band, n in counts if n]
            if defaulted := self.defaulted[output.name]:
                parts.append(Text(f"{defaulted:,} by default, as no rule fired", "yellow"))
            if parts:
                yield Text(f"  {output.name}: ") + Text(", ").join(parts)
        if self.bad_rows:
            yield Text(f"{plural(self.bad_rows, 'row has', 'rows have')} an error:", "bold red")
            yield from (Text(f"  {error}") for error in self.first_errors)
        if self.bad_rows > MOST_ERRORS:
            yield Text(f"  and {self.bad_rows - MOST_ERRORS:,} more, each with its reason in the results.")


def infer_table(
    rules: RuleBase, table: Table, format: str, path: str | None, reasons: TableReasons | None = None
) -> bool:
    """Whether every row was sound."""
    summary = Summary(rules)
    with destination(path) as stream:
        on_screen = stream.isatty()
        with progress("Scoring", shown=format == "table" or not on_screen) as report:
            blocks = summary.watch(score_table(rules, table, reasons), report)
            if format == "table":
                drawing = _draw(blocks, MOST_ROWS_ON_SCREEN if on_screen else MOST_ROWS_DRAWN, on_screen)
            else:
                _write(blocks, format, _Screen(stream) if on_screen else stream)  # type: ignore[arg-type]
        if format == "table":
            show(drawing, stream, UNBOUNDED_WIDTH)
    for line in [*summary.lines(path), *(reasons.remarks() if reasons else ())]:
        err.print(line, soft_wrap=True)
    return not summary.bad_rows


class _Screen:
    def __init__(self, stream: IO[bytes]) -> None:
        self.write = lambda data: stream.write(harmless(bytes(data).decode()).encode())


def _write(blocks: Iterator[Scored], format: str, stream: IO[bytes]) -> None:
    if format in ("json", "jsonl"):
        write_json(stream, (scored.json_lines() for scored in blocks), as_list=format == "json")
    elif format == "parquet":
        write_parquet(stream, (scored.frame() for scored in blocks))
    elif format == "xlsx":
        write_workbook(stream, (scored.frame() for scored in blocks))
    else:
        for index, scored in enumerate(blocks):
            frame, own = scored.frame(), scored.table.headers
            headers = None if index else own + frame.columns[len(own) :]
            stream.write(
                delimited(frame, "\t" if format == "tsv" else ",", headers, scored.numeric_columns())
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
    room = (out.width if on_screen else UNBOUNDED_WIDTH) - sum(min(_width(*c), 40) for c in results.items())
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
    cells = {}
    for output in rules.model.outputs:
        for _ in range(1 + bool(output.bands) + 2 * rules.model.is_type2(output.name)):
            column = columns.pop(0)
            if column.dtype == pl.String:
                cells[column.name] = [Text(band or "", band_style(output, band)) for band in column]
            else:
                cells[column.name] = [
                    Text("" if value is None else figure(value, output)) for value in column
                ]
    cells |= {column.name: [Text(reason or "") for reason in column] for column in columns}
    return cells | {errors.name: [Text(error or "", "red") for error in errors]}


def _width(header: str, cells: list[Text]) -> int:
    return max([cell_len(header), *(cell.cell_len for cell in cells)]) + 3
