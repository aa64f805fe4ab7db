"""Two rule bases side by side: what changed in the text, and for whom it matters."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.differences.changes import Difference, differences
from fuzzyshell.graph.primitives import Array
from fuzzyshell.prose import plural
from fuzzyshell.records.types import DataLike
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

    def add(self, rows: ScoredRows) -> None:
        """Counts in a block of rows, scored by the old rule base and by the new."""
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
        self.moves += map(Move, (moved + rows.first).tolist(), old.band[moved], new.band[moved], *values)


def _with_none(values: Array) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


@dataclass(frozen=True)
class Diff:
    """The `differences` between two rule bases, and their `impacts` on the data, one for each output."""

    differences: list[Difference]
    impacts: list[Impact]  # none without data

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
        return DiffJson.of(differences=differences, impacts=list(map(impact, self.impacts)))


def diff(
    old: RulesLike,
    new: RulesLike,
    data: DataLike | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Diff:
    """Says what changed from one rule base to another and, with `data`, which rows change band.

    `old` and `new` are rule bases or paths. `data` is a table or a path, with the columns that both need;
    `sheet` and `encoding` say how to read that file.
    """
    before, after = as_rulebase(old), as_rulebase(new)
    impacts = []
    if data is not None:
        kept = set(map(str.casefold, before.outputs))
        impacts = [Impact(name) for name in after.outputs if name.casefold() in kept]
        for rows in scored([before, after], data, sheet, encoding):
            for impact in impacts:
                impact.add(rows)
    return Diff(differences(before.model, after.model), impacts)
