"""Reading one record. Exported modules hold a copy of `CellFinder`, so it uses only the standard library."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from fuzzyshell.model import Input
from fuzzyshell.records.cells import UNLISTED, UNREADABLE, CellReader, Misplaced
from fuzzyshell.records.keys import RecordError, Unmatched, extends_name, find_keys, is_slip, spellings, steps
from fuzzyshell.records.magnitudes import trusted_mark
from fuzzyshell.records.nesting import Route, dotted, inner_values, is_path, may_hold_values, stray, unpacked
from fuzzyshell.records.numerals import BORROWED, commonest, is_two_faced, mark_shown

Record = Mapping[Any, Any]

_MOST_SHAPES = 256  # of records, by their keys, that are remembered
_MOST_INNER_KEYS = 4096
_MOST_STEPS = 8  # at the end of a dotted key, that may together be an input's name


class CellFinder:
    """Finds each input's cell in a record, and reads it. Nothing but that record has any effect."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = tuple(inputs)
        self.readers = [CellReader(variable) for variable in inputs]
        self.places = lru_cache(_MOST_SHAPES)(lambda keys: find_keys(inputs, keys))
        self.named_by = lru_cache(_MOST_INNER_KEYS)(self._named_by)
        self.longer_keys = lru_cache(_MOST_SHAPES)(self._longer_keys)
        self._has_paths = lru_cache(_MOST_SHAPES)(lambda keys: any(map(is_path, keys)))
        self._names = [{"_".join(steps(name)) for name in names} for names in spellings(inputs)]

    def cells(self, record: Record) -> list[object]:
        """Each input's cell: None if the record leaves it out, or a `Misplaced` that says what is wrong."""
        given = list(record.values())
        cells = [given[at] if isinstance(at, int) else at for at in self.places(tuple(record))]
        for at, key in self.longer_keys(tuple(record)):
            if self._is_value(at, record[key]):
                cells[at] = _under_longer_key(self.inputs[at], key)
        if not (may_hold_values(record) or self._has_paths(tuple(record))):
            return cells
        blank = [
            at
            for at, cell in enumerate(cells)
            if isinstance(cell, Misplaced) or math.isnan(self.readers[at].read(cell))
        ]
        inside = self.nested(record) if blank else {}
        for at in blank:
            if found := inside.get(at):
                own = [cell for route, cell in found if self._leads_to(route, at)]
                cells[at] = own[0] if len(own) == 1 else stray(self.inputs[at], found[0][0])
            elif inside and isinstance(cells[at], Unmatched):
                cells[at] = None
        return cells

    def values(self, cells: Sequence[object], record: Record) -> list[float]:
        """The record's `cells` as floats."""
        return [self.value(at, cell, record) for at, cell in enumerate(cells)]

    def value(self, at: int, cell: object, record: Record) -> float:
        """One input's cell as a float. The rest of the record may show its decimal mark."""
        reader = self.readers[at]
        if reader.variable.is_date:
            return UNREADABLE if isinstance(cell, Misplaced) else reader.read(cell)
        if type(cell) is float and math.isfinite(cell) and not (reader.numbers or reader.variable.categories):
            return cell
        if isinstance(cell, str) and is_two_faced(cell) and not reader.variable.categories:
            around = commonest(mark_shown(other) for other in record.values() if isinstance(other, str))
            mark = mark_shown(cell) or trusted_mark(reader.variable, cell, BORROWED[around])
            return reader.read(cell, mark)
        return UNREADABLE if isinstance(cell, Misplaced) else reader.read(cell)

    def _is_value(self, at: int, cell: object) -> bool:
        """Whether the cell could be this input's value, unlike the text under `income_source`."""
        reader = self.readers[at]
        if reader.variable.categories:
            return UNLISTED < reader.read(cell) < UNREADABLE
        return any(math.isfinite(reader.read(cell, mark)) for mark in (".", ",")) or (
            isinstance(cell, str) and cell.endswith("%")
        )

    def _longer_keys(self, keys: tuple[Hashable, ...]) -> list[tuple[int, Hashable]]:
        """Each optional input that has no key, with each spare key that is its name and more."""
        places = self.places(keys)
        spare = [key for at, key in enumerate(keys) if at not in places]
        return [
            (at, key)
            for at, variable in enumerate(self.inputs)
            if variable.optional and places[at] is None
            for key in spare
            if extends_name(key, variable.name) or extends_name(key, variable.column or "")
        ]

    def nested(self, record: Record) -> dict[int, list[tuple[Route, object]]]:
        """For each input, the inner values under a key like its name, and their routes. None is missing."""
        found = defaultdict(list)
        taken = {at for at in self.places(tuple(record)) if isinstance(at, int)}
        matched = {key for at, key in enumerate(record) if at in taken}
        for route, cell in inner_values(unpacked(record, except_keys=matched)):
            if route[0] in matched and len(route) == 1:
                continue
            for at, is_named in self.named_by(route[-1]).items():
                if is_named or self._leads_to(route, at):
                    if not math.isnan(self.readers[at].read(cell)):
                        found[at].append((route, cell))
                elif self._passes_through(route, at) and self._is_value(at, cell):
                    found[at].append((route, cell))
        return found

    def _named_by(self, key: Hashable) -> dict[int, bool]:
        """The inputs that an inner key may stand for: True if it is the name, False if only in part."""
        parts = steps(key)[-_MOST_STEPS:]
        words = [step for step in parts if not step.isdigit()]
        ends = {"_".join(words[start:]) for start in range(len(words))}
        found = {}
        for at, names in enumerate(self._names):
            if any(is_slip(end, name) for end in ends for name in names):
                found[at] = True
            elif any(f"_{name}".endswith(f"_{'_'.join(parts)}") or name in parts for name in names):
                found[at] = False
        return found

    def _leads_to(self, route: Route, at: int) -> bool:
        """Whether the whole route spells the input's name or column, as `loan.debt` spells `loan_debt`."""
        return "_".join(steps(dotted(route))) in self._names[at]

    def _passes_through(self, route: Route, at: int) -> bool:
        """Whether the last key has the input's name as an earlier step, as `debt.value` has `debt`."""
        return not self._names[at].isdisjoint(steps(route[-1])[:-1])


def _under_longer_key(variable: Input, key: Hashable) -> Misplaced:
    name = variable.column or variable.name
    return Misplaced(
        f"{variable.name} is missing, but the record has a value under '{key}'. "
        f"If that is the one, rename it to '{name}'. Give {name} as null if it is really missing."
    )


class RecordReader(CellFinder):
    """A `CellFinder` with straight-line code for each shape of record, which is three times as fast."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        super().__init__(inputs)
        self._plans: dict[tuple[Hashable, ...], Callable[[Record], Sequence[float]]] = {}
        self._bind = self._compile()

    def read(self, record: Record) -> Sequence[float]:
        """One float for each input."""
        try:
            plan = self._plans[tuple(record)]
        except (KeyError, TypeError):
            plan = self._plan(record)
        values = plan(record)
        total = sum(values)
        if total == total or not may_hold_values(_mapping(record)):  # only NaN differs from itself
            return values
        return self._in_full(record)  # something is missing, and its value may stand further in

    def cell(self, record: Record, position: int) -> object:
        """The cell that one input was read from, for messages."""
        return self.cells(_mapping(record))[position]

    def _in_full(self, record: Record) -> Sequence[float]:
        record = _mapping(record)
        return self.values(self.cells(record), record)

    def _plan(self, record: Record) -> Callable[[Record], Sequence[float]]:
        if _mapping(record) is not record:
            return lambda row: self.read(_mapping(row))
        keys = tuple(record)
        places = self.places(keys)
        if any(isinstance(place, Misplaced) for place in places):
            return self._in_full
        if len(self._plans) >= _MOST_SHAPES:
            self._plans.clear()
        spare = (key for at, key in enumerate(keys) if is_path(key) and at not in places)
        if any(map(self.named_by, spare)) or self.longer_keys(keys):
            plan: Callable[[Record], Sequence[float]] = self._in_full
        else:
            plan = self._bind(*(keys[place] if isinstance(place, int) else _ABSENT for place in places))
        self._plans[keys] = plan
        return plan

    def _compile(self) -> Callable[..., Callable[[Record], Sequence[float]]]:
        """A function from a record's keys to its reader. No text of the user's enters the code."""
        scope: dict[str, Any] = {"slow": self.value, "lowest": -math.inf, "nan": math.nan, "absent": _ABSENT}
        cells = []
        for i, reader in enumerate(self.readers):
            scope[f"codes{i}"], scope[f"read{i}"] = reader.numbers, reader.read
            fetch = f"(x := None if key{i} is absent else record[key{i}])"
            if reader.variable.categories or reader.variable.is_date:
                cells.append(f"read{i}({fetch})")
                continue
            uncoded = f" and x not in codes{i}" if reader.numbers else ""
            cells.append(
                f"x if type({fetch}) is float and x > lowest{uncoded} else "
                f"x + 0.0 if type(x) is int and -{10**18} < x < {10**18}{uncoded} else "
                f"nan if x is None else slow({i}, x, record)"
            )
        keys = ", ".join(f"key{i}" for i in range(len(cells)))
        return eval(f"lambda {keys}: lambda record: [{', '.join(cells)}]", scope)


def _mapping(record: Any) -> Record:
    if type(record) is dict or isinstance(record, Mapping):
        return record
    if type(record).__name__ == "Series" and hasattr(record, "to_dict"):  # a row of a pandas table
        return dict(record)
    raise RecordError(f"A record maps names to values, as a dict does. This is a {type(record).__name__}.")


_ABSENT = object()
