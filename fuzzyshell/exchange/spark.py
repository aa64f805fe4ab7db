"""Scoring a Spark DataFrame with the NumPy engine. Every worker needs fuzzyshell and pyarrow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fuzzyshell.decisions import Batch
from fuzzyshell.records.keys import find_columns, free_names
from fuzzyshell.rulebase import RuleBase

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def score(rules: RuleBase, frame: DataFrame) -> DataFrame:
    """The frame's own columns, then those that `fuzzyshell infer` adds."""
    from pyspark.sql.types import DoubleType, StringType, StructField, StructType

    find_columns(rules.model.inputs, frame.columns)  # so that an absent one is reported here, not by a worker
    empty = _results(rules.infer_many([]))
    names = free_names((name for name, _ in empty), frame.columns)
    types = [DoubleType() if column.type == pa.float64() else StringType() for _, column in empty]

    def scored(blocks: Iterator[Any]) -> Iterator[Any]:
        for block in blocks:
            results = _results(rules.infer_many(block, threads=1))
            yield pa.record_batch(
                [*block.columns, *(each for _, each in results)], [*block.schema.names, *names]
            )

    return frame.mapInArrow(scored, StructType([*frame.schema, *map(StructField, names, types)]))


def _results(batch: Batch) -> list[tuple[str, Any]]:
    results = []
    for name, outcomes in batch.items():
        results.append((name, pa.array(outcomes.value, from_pandas=True)))
        if outcomes.output.bands:
            results.append((f"{name}_band", pa.array(outcomes.band, pa.string())))
        for suffix, end in zip(("_lower", "_upper"), outcomes.interval or (), strict=False):
            results.append((name + suffix, pa.array(end, from_pandas=True)))
    errors: list[str | None] = [None] * batch.size
    for row, message in batch.errors.items():
        errors[row] = message
    return [*results, ("error", pa.array(errors, pa.string()))]
