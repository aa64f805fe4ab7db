"""The NumPy back end: runs a graph over blocks of rows, in buffers that it uses again and again."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.garbage import without_collection
from fuzzyshell.graph.linear import with_matrix_products
from fuzzyshell.graph.nodes import Node, constant, walk
from fuzzyshell.graph.primitives import PRIMITIVES, Array

BUFFER_BYTES = 256 << 20  # for all the threads of one call
CACHED_BLOCK_ROWS = 20_480  # for a thread that works alone
# Beside other threads, each call into NumPy must long outlast the handing over of the interpreter lock.
THREADED_BLOCK_ROWS = 98_304


class Instruction(NamedTuple):
    """One call into NumPy: the function, how to fetch its arguments, and the slot for its result."""

    function: Callable[..., Any]
    arguments: Callable[[list[Any]], Any]
    result: int


def schedule(roots: Sequence[Node]) -> list[Node]:
    """Depth first, except that a node goes as soon as it can free an argument, so few buffers are live."""
    order = walk(roots)
    waiting: dict[Node, dict[Node, None]] = defaultdict(dict)
    for node in order:
        for arg in node.args:
            waiting[arg][node] = None
    done = dict.fromkeys(node for node in order if not (node.args and node.varies))
    for first in order:
        stack = [first]
        while stack:
            node = stack.pop()
            if node in done or not all(arg in done for arg in node.args):
                continue
            done[node] = None
            for arg in node.args:
                waiting[arg].pop(node, None)
            for value in (*node.args, node):
                if value.args and value.varies and len(waiting[value]) == 1:
                    stack.extend(waiting[value])
    return list(done)


def _form(node: Node) -> tuple[Callable[..., Any], tuple[Node, ...]]:
    """The function for a node, and its arguments."""
    if node.op == "kernel":
        return lambda *arrays, out: node.value(*arrays), node.args
    if node.op == "part":
        return lambda whole, out: whole[node.value].reshape(-1 if node.varies else ()), node.args
    if node.op in ("min", "max") and node.args[1].op == "constant":  # NumPy's clip is three times as fast
        x, bound = node.args
        limits = (constant(-math.inf), bound) if node.op == "min" else (bound, constant(math.inf))
        return PRIMITIVES["clip"].array, (x, *limits)
    return PRIMITIVES[node.op].array, node.args


class ArrayProgram:
    """A graph, compiled to compute its roots for every row. Safe to call from several threads."""

    @without_collection()
    def __init__(self, roots: Sequence[Node]) -> None:
        self.roots = with_matrix_products(roots)
        self._template: list[Any] = []  # a slot for each constant, column, buffer and result
        self._slot: dict[Node, int] = {}
        self._buffers: list[tuple[int, bool]] = []
        self._once: list[Instruction] = []
        self._steps: list[Instruction] = []
        self._local = threading.local()
        order = schedule(self.roots)
        self._assign(order)
        self._leaves = {
            op: [(self._slot[node], node.value) for node in order if node.op == op]
            for op in ("input", "parameter")
        }

    def _assign(self, order: list[Node]) -> None:
        last_use = {arg: node for node in order for arg in node.args}
        kept = set(self.roots)
        free: dict[str, list[int]] = defaultdict(list)

        def pool(node: Node) -> str:
            return "loose" if node.op in ("kernel", "part") else "truth" if node.is_truth else "number"

        def is_temporary(node: Node) -> bool:
            return node.varies and bool(node.args) and node not in kept

        for node in order:
            for arg in dict.fromkeys(node.args):
                if last_use[arg] is node and is_temporary(arg):
                    free[pool(arg)].append(self._slot[arg])
            if is_temporary(node) and free[pool(node)]:
                self._slot[node] = free[pool(node)].pop()
            elif is_temporary(node) and pool(node) != "loose":
                self._buffers.append((self._place(node), node.is_truth))
            if node.args:
                function, args = _form(node)
                slots = [self._place(arg) for arg in args]
                getter = itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))
                (self._steps if node.varies else self._once).append(
                    Instruction(function, getter, self._place(node))
                )
            else:
                self._place(node)
        self._uniform = [(self._slot[node], node.is_truth) for node in order if node.args and not node.varies]

    def _place(self, node: Node) -> int:
        if node not in self._slot:
            self._slot[node] = len(self._template)
            self._template.append(np.array(node.value) if node.op in ("constant", "truth") else None)
        return self._slot[node]

    def __call__(
        self, columns: Sequence[Array], parameters: Any = (), *, out: Any = None, threads: int = 1
    ) -> list[Array]:
        """An array for each root. `out` may give the arrays to fill, such as the rows of a matrix."""
        size = len(columns[0]) if len(columns) else 1
        slots = self._prepared(parameters)
        results, written = [], []
        for index, root in enumerate(self.roots):
            slot = self._slot[root]
            if out is None and not root.varies:
                results.append(np.broadcast_to(slots[slot].copy(), size))
            else:
                results.append(
                    np.empty(size, bool if root.is_truth else float) if out is None else out[index]
                )
                written.append((slot, results[-1], root.varies and root.op in PRIMITIVES))
        threads, block = self._plan(size, threads)
        starts = range(0, size, block)

        def work(share: int) -> None:
            self._blocks(slots.copy(), columns, written, starts[share::threads], block, size)

        if threads == 1:
            work(0)
        else:
            with ThreadPoolExecutor(threads - 1) as executor:
                others = executor.map(work, range(1, threads))
                work(0)
                list(others)
        return results

    def _plan(self, size: int, threads: int) -> tuple[int, int]:
        """How many threads are worth using, and the rows of a block."""
        affordable = max(256, BUFFER_BYTES // (8 * len(self._buffers) + 1))
        threads = max(1, min(threads, min(size, affordable) // (THREADED_BLOCK_ROWS // 2)))
        alone = threads == 1 and threading.current_thread() is threading.main_thread()
        rows = CACHED_BLOCK_ROWS if alone else THREADED_BLOCK_ROWS
        blocks = threads * math.ceil(size / threads / min(rows, affordable // threads))
        return threads, math.ceil(size / blocks) if size else 1

    def _prepared(self, parameters: Any) -> list[Any]:
        """The slots, with all that is the same for every row worked out."""
        if not hasattr(self._local, "slots"):
            slots = self._local.slots = self._template.copy()
            given = self._local.given = np.empty(len(self._leaves["parameter"]))
            for position, (slot, _) in enumerate(self._leaves["parameter"]):
                slots[slot] = given[position, ...]
            for slot, is_truth in self._uniform:
                slots[slot] = np.empty((), bool if is_truth else float)
        self._local.given[:] = [parameters[index] for _, index in self._leaves["parameter"]]
        with np.errstate(all="ignore"):
            _run(self._once, self._local.slots)
        return self._local.slots

    def _blocks(
        self,
        slots: list[Any],
        columns: Sequence[Array],
        written: list[tuple[int, Array, bool]],
        starts: range,
        block: int,
        size: int,
    ) -> None:
        bound = 0
        with np.errstate(all="ignore"):
            for start in starts:
                rows = min(block, size - start)
                if rows != bound:
                    for (slot, is_truth), buffer in zip(self._buffers, self._memory(rows), strict=True):
                        slots[slot] = buffer.view(bool)[:rows] if is_truth else buffer
                    bound = rows
                for slot, index in self._leaves["input"]:
                    slots[slot] = np.ascontiguousarray(columns[index][start : start + rows])
                views = [result[start : start + rows] for _, result, _ in written]
                for (slot, _, in_place), view in zip(written, views, strict=True):
                    if in_place:
                        slots[slot] = view
                _run(self._steps, slots)
                for (slot, _, _), view in zip(written, views, strict=True):
                    if slots[slot] is not view:
                        view[...] = slots[slot]

    def _memory(self, rows: int) -> Array:
        """A buffer to a row, aligned for vector instructions, and kept for this thread's next call."""
        width = rows // 8 * 8 + 40  # unequal offsets keep buffers out of each other's cache sets
        needed = len(self._buffers) * width
        memory = getattr(self._local, "memory", ())
        if len(memory) < needed or not needed:
            memory = np.empty(needed + 8)
            memory = self._local.memory = memory[-memory.ctypes.data % 64 // 8 :]
        return np.asarray(memory)[:needed].reshape(-1, width)[:, :rows]


def _run(steps: list[Instruction], slots: list[Any]) -> None:
    for function, arguments, result in steps:
        slots[result] = function(*arguments(slots), out=slots[result])
