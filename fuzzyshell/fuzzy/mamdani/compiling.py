"""The defuzzifiers compiled by numba. This takes half a second, or several until numba has a cache."""

import dataclasses
import inspect
import struct
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from operator import attrgetter, getitem, setitem
from pickle import UnpicklingError
from typing import Any
from zlib import crc32

import numba
import numpy as np
from numba.core import types
from numba.extending import lower_builtin, models, register_jitable, register_model

from fuzzyshell.fuzzy.mamdani import defuzzifiers, mixtures, segments, tables, unions
from fuzzyshell.fuzzy.mamdani.defuzzifiers import Recipe, Scratch, defuzzify
from fuzzyshell.fuzzy.mamdani.mixtures import SPARE_PIECES
from fuzzyshell.fuzzy.mamdani.segments import TERMS, Segment
from fuzzyshell.fuzzy.mamdani.tables import Flank, Layer, SetTable, Stretch
from fuzzyshell.fuzzy.mamdani.unions import Piece
from fuzzyshell.graph.primitives import Array

MODULES = (segments, unions, mixtures, defuzzifiers)
# Nothing is allocated, so arrays need no reference counts, which would cost more than the arithmetic.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
INLINED = {
    "degree_and_slope",
    "antiderivatives",
    "located",
    "crossing",
    "set_level",
    "within",
    "_set_flank",
    "meeting",
    "add_cut_sets",
    "add_scaled_sets",
    "implied",
    "aggregated",
    "_holding",
    "_union",
    "defuzzify",
}


class CompiledDefuzzifier:
    """`defuzzify` for one table, on any thread."""

    def __init__(self, recipe: Recipe, table: SetTable, heights: int) -> None:
        parts: list[Any] = [[recipe], *table]
        self._table = list(map(_records, (Recipe, Layer, Stretch, Flank, Segment), parts))
        self._heights, self._pieces = heights, len(table.layers) * (recipe.room + SPARE_PIECES)
        self._local = threading.local()
        self._pack, self._unpack = struct.Struct(f"{heights}d").pack_into, struct.Struct("3d").unpack_from
        self._prepared()

    def many(self, heights: Array) -> Array:
        """The three results for each column of heights."""
        found = np.empty((3, heights.shape[1]))
        run, *arguments, _, _ = self._prepared()
        run(*arguments, np.ascontiguousarray(heights, float), found)
        return found

    def one(self, *heights: float) -> tuple[float, ...]:
        try:
            run, arguments, given, found = self._local.single
        except AttributeError:
            run, *rest = self._prepared()
            run, arguments, given, found = self._local.single = run, tuple(rest), rest[-2].data, rest[-1].data
        self._pack(given, 0, *heights)
        run(*arguments)
        return self._unpack(found)

    def _prepared(self) -> list[Any]:
        if not hasattr(self._local, "prepared"):
            room = [np.empty(self._pieces, _dtype(kind)) for kind in (Piece, Segment)]
            room += [np.empty(self._heights, np.int64), np.empty(self._heights), np.empty(self._heights)]
            arguments = [*self._table, *room, np.empty((self._heights, 1)), np.empty((3, 1))]
            # The compiled function itself: choosing it by its arguments' types takes longer than a record.
            self._local.prepared = [_compiled(*map(_FromStart, arguments)), *arguments]
        return self._local.prepared


class _FromStart(types.Array):
    """numba's type for an array with no negative positions. Allowing for them costs a sixth of the time."""

    def __init__(self, array: Array) -> None:
        item = numba.from_dtype(array.dtype)
        super().__init__(item, array.ndim, "C", name=f"from_start({item}, {array.ndim})")


def _unsigned(operation: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Gets or sets an item of such an array, as numba does at an unsigned position."""
    array, position, *rest = signature.args
    plain = types.Array(array.dtype, array.ndim, "C")
    unsigned = signature.replace(args=(plain, types.uint64, *rest))
    values = [values[0], context.cast(builder, values[1], position, types.uint64), *values[2:]]
    return context.get_function(operation, unsigned)(builder, values)


register_model(_FromStart)(models.ArrayModel)
lower_builtin(getitem, _FromStart, types.Integer)(partial(_unsigned, getitem))  # type: ignore[no-untyped-call]
lower_builtin(setitem, _FromStart, types.Integer, types.Any)(partial(_unsigned, setitem))  # type: ignore[no-untyped-call]


@cache
def _compiled(*signature: _FromStart) -> Any:
    for module in MODULES:
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                register_jitable(forceinline=name in INLINED, **OPTIONS)(function)
    # numba's cache watches only this file, and the values that the function closes over.
    version = crc32("".join(map(inspect.getsource, (tables, *MODULES))).encode())

    def defuzzify_all(  # type: ignore[no-untyped-def]
        recipes, layers, stretches, flanks, curves, pieces, fitted, ladder, kinks, row, heights, found
    ):
        table, scratch = SetTable(layers, stretches, flanks, curves), Scratch(pieces, fitted, ladder, kinks)
        for record in range(heights.shape[1]):
            for index in range(len(row)):
                row[index] = heights[index, record]
            found[0, record], found[1, record], found[2, record] = defuzzify(recipes[0], table, row, scratch)
        return version > 0

    # The cache may have no folder, no room, or a damaged file.
    with suppress(RuntimeError, OSError, EOFError, UnpicklingError):
        return numba.njit(nogil=True, cache=True, **OPTIONS)(defuzzify_all).compile(signature)
    return numba.njit(nogil=True, **OPTIONS)(defuzzify_all).compile(signature)


def _dtype(kind: type) -> np.dtype[Any]:
    plain: dict[object, type] = {float: np.float64, int: np.int64}
    return np.dtype(
        [(each.name, plain.get(each.type, (np.float64, TERMS))) for each in dataclasses.fields(kind)]
    )


def _records(kind: type, items: Sequence[object]) -> Array:
    dtype = _dtype(kind)
    return np.array(list(map(attrgetter(*dtype.names or ()), items)), dtype)
