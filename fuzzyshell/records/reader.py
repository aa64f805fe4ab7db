"""Reading one record."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from fuzzyshell.model import Input
from fuzzyshell.records.cells import UNREADABLE, CellReader, Misplaced
from fuzzyshell.records.keys import RecordError, find_keys
from fuzzyshell.records.numerals import commonest, is_two_faced, mark_shown

Record = Mapping[Any, Any]

_MOST_PLANS = 256


class RecordReader:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = tuple(inputs)
        self._readers = [CellReader(variable) for variable in inputs]
        self.places = lru_cache(_MOST_PLANS)(self._places)
        self._plans: dict[tuple[Hashable, ...], Callable[[Record], Sequence[float]]] = {}
        self._bind = self._compile()

    def read(self, record: Record) -> Sequence[float]:
        try:
            plan = self._plans[tuple(record)]
        except (KeyError, TypeError):
            plan = self._plan(record)
        return plan(record)

    def cell(self, record: Record, position: int) -> object:
        keys = tuple(record.keys())
        place = self.places(keys)[position]
        return record[keys[place]] if isinstance(place, int) else place

    def _places(self, keys: tuple[Hashable, ...]) -> list[int | Misplaced | None]:
        return find_keys(self.inputs, keys)

    def _plan(self, record: Record) -> Callable[[Record], Sequence[float]]:
        if type(record).__name__ == "Series" and hasattr(record, "to_dict"):  # a row of a pandas table
            return lambda row: self.read(dict(row))
        if not isinstance(record, Mapping):
            raise RecordError(
                f"A record maps names to values, as a dict does. This is a {type(record).__name__}."
            )
        keys = tuple(record)
        places = self.places(keys)
        plan = self._bind(*(keys[place] if isinstance(place, int) else _ABSENT for place in places))
        if any(isinstance(place, Misplaced) for place in places):
            return lambda record: [
                UNREADABLE if isinstance(place, Misplaced) else value
                for place, value in zip(places, plan(record), strict=True)
            ]
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans[keys] = plan
        return plan

    def _compile(self) -> Callable[..., Callable[[Record], Sequence[float]]]:
        """Straight-line code, three times as fast as a loop. No text of the user's enters it."""
        scope: dict[str, Any] = {"slow": self._read_cell, "lowest": -math.inf, "absent": _ABSENT}
        cells = []
        for i, reader in enumerate(self._readers):
            scope[f"codes{i}"], scope[f"read{i}"] = reader.numbers, reader.read
            fetch = f"(x := None if key{i} is absent else record[key{i}])"
            if reader.variable.categories:
                cells.append(f"read{i}({fetch})")
                continue
            uncoded = f" and x not in codes{i}" if reader.numbers else ""
            cells.append(
                f"x if type({fetch}) is float and x > lowest{uncoded} else "
                f"x + 0.0 if type(x) is int and -{10**18} < x < {10**18}{uncoded} else slow({i}, x, record)"
            )
        keys = ", ".join(f"key{i}" for i in range(len(cells)))
        return eval(f"lambda {keys}: lambda record: [{', '.join(cells)}]", scope)

    def _read_cell(self, position: int, cell: object, record: Record) -> float:
        if isinstance(cell, str) and is_two_faced(cell):
            mark = commonest(mark_shown(other) for other in record.values() if isinstance(other, str))
            return self._readers[position].read(cell, mark_shown(cell) or mark)
        return self._readers[position].read(cell)


_ABSENT = object()
