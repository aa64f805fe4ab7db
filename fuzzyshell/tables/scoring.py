"""Scoring a table block by block, and setting the results beside its own columns."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fuzzyshell.decisions import Batch
from fuzzyshell.decisions.columns import OutputColumn, output_columns, result_names
from fuzzyshell.decisions.notices import reason_columns
from fuzzyshell.records import Encoded, find_columns
from fuzzyshell.records.keys import free_names
from fuzzyshell.records.text import text_series
from fuzzyshell.rulebase import RuleBase, default_threads
from fuzzyshell.tables.json_columns import AlikeRecords
from fuzzyshell.tables.json_records import JsonTable, one_line, with_record
from fuzzyshell.tables.pipeline import in_threads, read_ahead
from fuzzyshell.tables.table import Block, Table
from fuzzyshell.tables.writing import json_objects


class BlockReasons(NamedTuple):
    """The reasons for a block. `places` has, for each place among a row's reasons, positions in the lists."""

    texts: list[str]
    codes: list[str | None]
    places: np.ndarray  # -1 where a row has no more reasons


@dataclass(frozen=True)
class Scored:
    """One block of a table, and its results."""

    rules: RuleBase
    table: Table
    block: Block
    encoded: Encoded
    batch: Batch
    reasons: BlockReasons | None = None

    @cached_property
    def errors(self) -> dict[int, str]:
        """The message for each refused row, by its position in the block."""
        return dict(sorted({**self.batch.errors, **self.block.faults}.items()))

    def band_index(self, output: str) -> np.ndarray:
        """Each row's position in the output's bands, or -1."""
        return self._sound(self.batch[output].band_index, -1)

    def results(self) -> pl.DataFrame:
        """The result columns, under names that the table does not use."""
        model, reasons = self.rules.model, self._reason_columns()
        columns = [*map(self._column, output_columns(model)), *reasons.values(), self._error_column()]
        names = free_names(result_names(model, reasons), self.table.headers)
        return pl.DataFrame(dict(zip(names, columns, strict=True)))

    def frame(self) -> pl.DataFrame:
        """The table's own columns, and then the results."""
        own = self.table.own_columns(self.block).get_columns()
        return pl.DataFrame(own + self.results().get_columns())

    def numeric_columns(self) -> set[str]:
        """The columns in which every cell was read as a number, and so cannot be a formula."""
        rows, inputs = self.block.rows, self.rules.model.inputs
        if isinstance(rows, Sequence) or self.table.feed:
            return set()
        places = find_columns(inputs, self.table.headers)
        return {
            rows.columns[place]
            for variable, place, values in zip(inputs, places, self.encoded.columns, strict=True)
            if not (variable.categories or variable.is_date) and np.fmax.reduce(values, initial=0.0) < np.inf
        }

    def json_lines(self, always_with_record: bool) -> pl.Series:
        """Each row as JSON: the decision for an item of a JSON list, or else the row and its outputs."""
        if isinstance(self.table, JsonTable) and self.table.is_list:
            decisions = (self.batch.decision(row).to_dict() for row in range(self.batch.size))
            if self.reasons:
                pairs = zip(decisions, pl.DataFrame(self._reason_lists()).to_dicts(), strict=True)
                decisions = (each | own for each, own in pairs)
            if always_with_record:
                return text_series(list(map(with_record, self._records().to_list(), decisions)))
            return text_series([json.dumps(decision) for decision in decisions])
        outputs = pl.DataFrame({name: self._json_outcome(name) for name in self.rules.outputs})
        parts = {"outputs": outputs.to_struct()}
        if self.rules.model.shown:
            parts["shown"] = self._struct(self.batch.shown)
        rest = pl.DataFrame({**parts, "error": self._error_column(), **self._reason_lists()})
        return '{"record":' + self._records() + "," + rest.to_struct().struct.json_encode().str.slice(1)

    def _records(self) -> pl.Series:
        """Each row as a line of JSON. If it was JSON, that is as it was written."""
        if isinstance(self.block.rows, AlikeRecords):
            return self.block.rows.lines
        if isinstance(self.block.rows, list):
            return text_series(list(map(one_line, self.block.texts)))
        return json_objects(self.table.own_columns(self.block))

    def _json_outcome(self, output: str) -> pl.Series:
        own = [column for column in output_columns(self.rules.model) if column.output == output]
        parts = pl.DataFrame({column.part: self._column(column) for column in own})
        interval: Any = None
        if "lower" in parts:
            interval = pl.when(pl.col("lower").is_not_null()).then(pl.concat_list("lower", "upper"))
        band = pl.col("band") if "band" in parts else None
        if degrees := self.batch[output].degrees:
            supports = pl.when(pl.col("value").is_not_null()).then(self._struct(degrees))
            return parts.select("value", "band", degrees=supports, interval=None).to_struct()
        return parts.select(
            "value", *(["points"] if "points" in parts else []), band=band, interval=interval
        ).to_struct()

    def _struct(self, columns: Mapping[str, np.ndarray]) -> pl.Series:
        return pl.DataFrame({name: self._numbers(values) for name, values in columns.items()}).to_struct()

    def _column(self, column: OutputColumn) -> pl.Series:
        if column.part != "band":
            return self._numbers(self.batch.column(column))
        bands = self.rules.model.output[column.output].bands
        return _texts_at([band.name for band in bands], self.band_index(column.output))

    def _reason_columns(self) -> dict[str, pl.Series]:
        """Each reason, and before it its code if the rule base has any."""
        if self.reasons is None:
            return {}
        texts, codes, places = self.reasons
        columns = reason_columns(texts, codes, len(places))
        return {name: _texts_at(words, self._sound(places[at], -1)) for name, (at, words) in columns.items()}

    def _reason_lists(self) -> dict[str, pl.Series]:
        """For JSON: a list of each row's reasons, and one of their codes if the rule base has any."""
        if self.reasons is None:
            return {}
        texts, codes, places = self.reasons
        kinds: dict[str, Sequence[str | None]] = {
            "reasons": texts,
            **({"reason_codes": codes} if any(codes) else {}),
        }
        positions = [self._sound(each, -1) for each in places]
        counts = pl.lit(pl.Series(np.sum([each >= 0 for each in positions], axis=0)))
        frames = {
            key: pl.DataFrame([_texts_at(words, each) for each in positions]) for key, words in kinds.items()
        }
        return {
            key: frame.select(pl.concat_list(pl.all()).list.head(counts)).to_series()
            for key, frame in frames.items()
        }

    def _numbers(self, values: np.ndarray) -> pl.Series:
        return pl.Series(self._sound(values, np.nan), nan_to_null=True)

    def _sound(self, values: np.ndarray, blank: float) -> np.ndarray:
        """A row whose cells are out of place gets no result, however well they happen to read."""
        if self.block.faults:
            values = values.copy()
            values[list(self.block.faults)] = blank
        return values

    def _error_column(self) -> pl.Series:
        positions = np.full(self.batch.size, -1)
        positions[list(self.errors)] = np.arange(len(self.errors))
        return _texts_at(list(self.errors.values()), positions)


def _texts_at(texts: Sequence[str | None], positions: np.ndarray) -> pl.Series:
    """The text at each position, and null for -1."""
    return text_series([None, *texts]).gather(positions.astype(np.int64) + 1)


def score_table(
    rules: RuleBase, table: Table, reasons: Callable[[Encoded], BlockReasons] | None = None
) -> Iterator[Scored]:
    """Each block with its results. Reading and encoding each have a thread.

    Scoring has one for each processor, so `reasons` must be safe to call from several.
    """

    def encoded(block: Block) -> tuple[Block, Encoded]:
        return block, table.encode(rules.model.inputs, block)

    def scored(ready: tuple[Block, Encoded]) -> Scored:
        block, cells = ready
        batch = rules.score(cells, threads=1)
        return Scored(rules, table, block, cells, batch, reasons(cells) if reasons else None)

    blocks = read_ahead(map(encoded, read_ahead(table.blocks())))
    return in_threads(scored, blocks, default_threads())
