"""Two rule bases side by side: what changed in the text, and for whom it matters."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.sampling import read_sample
from fuzzyshell.differences.changes import Difference, differences
from fuzzyshell.differences.swaps import Swaps, swap_sets
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.loans import Amount
from fuzzyshell.evaluation.strategy import Goal, Rate
from fuzzyshell.feeds import FeedLike
from fuzzyshell.graph.primitives import Array
from fuzzyshell.prose import plural
from fuzzyshell.records.types import ColumnLike, DataLike
from fuzzyshell.rulebase import RulesLike, as_rulebase
from fuzzyshell.tables.batches import ScoredRows, scored

ROUNDING = 1e-12  # of the value: a smaller change is none


class Move(NamedTuple):
    """A row that changes band, or gains or loses its result. Rows are counted from 1."""

    row: int
    old_band: str | None
    new_band: str | None
    old_value: float | None
    new_value: float | None


@dataclass
class Impact:
    """How the rows' results change, on an output that both rule bases have."""

    output: str
    rows: int = 0
    unscored: int = 0  # rows that neither rule base gives a value
    rises: int = 0  # rows whose value rises
    falls: int = 0
    largest_change: float = 0.0
    is_category: bool = field(default=False, repr=False)  # then only the moves are counted
    has_bands: bool = field(default=True, repr=False)
    moves: list[Move] = field(default_factory=list, repr=False)

    @property
    def migration(self) -> dict[tuple[str | None, str | None], int]:
        """How many rows go from one band to another, the commonest move first."""
        return dict(Counter((move.old_band, move.new_band) for move in self.moves).most_common())

    @property
    def headline(self) -> str:
        """How many rows get another band or, where there are no bands, another value."""
        count = len(self.moves) + (0 if self.has_bands else self.rises + self.falls)
        what = "band" if self.has_bands else "value"
        return f"{self.output}: {count:,} of {plural(self.rows, 'row')} change {what}"

    def add(self, rows: ScoredRows, positions: Array | None = None) -> None:
        """Counts in a block of rows, scored by the old rule base and by the new.

        `positions` are theirs in the source, if some rows of it were left out.
        """
        old, new = (batch[self.output] for batch in rows.batches)
        is_readable = ~np.isin(np.arange(len(old.value)), list(rows.faults))
        was, now = (np.where(is_readable, each.value, np.nan) for each in (old, new))
        change = np.nan_to_num(np.where(abs(now - was) > ROUNDING * abs(was), now - was, 0))
        if old.output.categories or new.output.categories:  # a support that rises says nothing
            self.is_category, change = True, np.zeros_like(change)
        self.has_bands = bool(old.output.bands or new.output.bands)
        self.rows += len(change)
        self.unscored += int((np.isnan(was) & np.isnan(now)).sum())
        self.rises += int((change > 0).sum())
        self.falls += int((change < 0).sum())
        self.largest_change = float(
            max(self.largest_change, change.min(initial=0), change.max(initial=0), key=abs)
        )
        moved = np.flatnonzero(is_readable & ((old.band != new.band) | (np.isnan(was) != np.isnan(now))))
        values = _with_none(was[moved]), _with_none(now[moved])
        numbers = rows.first + (moved if positions is None else positions[moved])
        self.moves += map(Move, numbers.tolist(), old.band[moved], new.band[moved], *values)


def _with_none(values: Array) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


@dataclass(frozen=True)
class Diff:
    """The `differences` between two rule bases, and their `impacts` on the data, one for each output."""

    differences: list[Difference]
    impacts: list[Impact]  # none without data
    swaps: Swaps | None = None  # with a target
    unused: dict[str, int] = field(default_factory=dict)  # how many rows were left out, for each reason

    def __repr__(self) -> str:
        parts = [plural(len(self.differences), "difference"), *(each.headline for each in self.impacts)]
        return f"Diff({', '.join(parts)})"

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell diff --format json` prints."""
        from fuzzyshell.schemas import DiffJson, ImpactJson

        def impact(each: Impact) -> dict[str, Any]:
            pairs = each.migration.items()
            migration = [{"old_band": old, "new_band": new, "rows": rows} for (old, new), rows in pairs]
            return ImpactJson.of(each, migration=migration)

        differences = [each.to_dict() for each in self.differences]
        swaps = {"swaps": self.swaps.to_dict()} if self.swaps else {}
        unused = {"unused": self.unused} if self.unused else {}
        return DiffJson.of(
            differences=differences, impacts=list(map(impact, self.impacts)), **swaps, **unused
        )


def diff(
    old: RulesLike,
    new: RulesLike,
    data: DataLike | None = None,
    target: ColumnLike | None = None,
    *,
    feed: FeedLike | None = None,
    where: str | None = None,
    output: str | None = None,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    cutoff: str | float | None = None,
    approval_rate: Rate | None = None,
    bad_rate: Rate | None = None,
    gain: Amount | None = None,
    loss: Amount | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Diff:
    """Says what changed from one rule base to another and, with `data`, which rows change band.

    `old` and `new` are rule bases or paths. `data` is a table or a path, with the columns that both need;
    `sheet` and `encoding` say how to read that file. `feed` and `where` are as for `evaluate`.

    With a `target` that is a yes or no, it also gives the swap sets. The other options are for those, and
    mean what they do in `evaluate`. With a rate, each rule base gets the cut-off at which it meets that rate.
    """
    before, after, goal = as_rulebase(old), as_rulebase(new), Goal.of(approval_rate, bad_rate, gain, loss)
    if target is None and (goal.is_set or any(each is not None for each in (output, group, weight, cutoff))):
        raise UsageError("That option is for the swap sets, which need an outcome. Add --target.")
    changes = differences(before.model, after.model)
    needs_table = any(each is not None for each in (target, feed, where))
    if data is None:
        if needs_table:
            raise UsageError(f"{'A target' if target is not None else 'That option'} needs data. Add --data.")
        return Diff(changes, [])
    swaps, table, blocks = None, None, scored([before, after], data, sheet, encoding)
    if needs_table:  # then it is read whole, and only once
        table = read_sample(Data(data, after.model.inputs, sheet, encoding, feed), where=where)
        if target is not None:
            swaps = swap_sets(before, after, table, target, output, group, weight, cutoff, goal)
        batches = [rules.score(table.encode(rules.model.inputs)) for rules in (before, after)]
        blocks = iter([ScoredRows(1, batches, {})])
    kept = set(map(str.casefold, before.outputs))
    impacts = [Impact(name) for name in after.outputs if name.casefold() in kept]
    for rows in blocks:
        for impact in impacts:
            impact.add(rows, None if table is None else table.positions)
    return Diff(changes, impacts, swaps, {} if table is None else dict(+table.left_out))
