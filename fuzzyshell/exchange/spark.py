"""Scoring a Spark DataFrame with the NumPy engine. Every worker needs fuzzyshell and pyarrow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from fuzzyshell.decisions import Batch
from fuzzyshell.decisions.columns import OutputColumn, output_columns, result_names
from fuzzyshell.feeds import FeedLike, as_feed
from fuzzyshell.records.keys import find_columns, free_names
from fuzzyshell.rulebase import RulesLike, as_rulebase

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def score(rules: RulesLike, frame: DataFrame, feed: FeedLike | None = None) -> DataFrame:
    """Returns a Spark DataFrame with the frame's own columns, then the results that `fuzzyshell infer` adds.

    Args:
        rules: A rule base, or the path of its file. Only the driver reads the file.
        frame: The records, with a column for each input.
        feed: A feed, or the path of its file, that makes the inputs from the frame's columns.

    A refused row keeps its place, and its `error` column says why. A missing column raises RecordError.
    A column on the wrong scale stops the job; each block of rows is judged by itself.
    """
    from pyspark.sql.types import DoubleType, StringType, StructField, StructType

    rulebase = as_rulebase(rules)
    feed = None if feed is None else as_feed(feed)
    sources = rulebase.model.inputs if feed is None else rulebase.fed_by(feed).sources
    find_columns(sources, frame.columns)  # reports a missing one here, and not in a worker
    columns = output_columns(rulebase.model)
    names = free_names(result_names(rulebase.model), frame.columns)
    types = [*(StringType() if column.part == "band" else DoubleType() for column in columns), StringType()]

    def scored(blocks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for block in blocks:
            batch = rulebase.infer_many(block, threads=1, feed=feed)
            results = [*(_values(batch, column) for column in columns), _errors(batch)]
            yield pa.record_batch([*block.columns, *results], [*block.schema.names, *names])

    return frame.mapInArrow(scored, StructType([*frame.schema, *map(StructField, names, types)]))


def _values(batch: Batch, column: OutputColumn) -> pa.Array:
    if column.part == "band":
        return pa.array(batch[column.output].band, pa.string())
    return pa.array(batch.column(column), from_pandas=True)  # which turns NaN into null


def _errors(batch: Batch) -> pa.Array:
    errors: list[str | None] = [None] * batch.size
    for row, message in batch.errors.items():
        errors[row] = message
    return pa.array(errors, pa.string())
