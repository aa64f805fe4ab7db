"""The back end for columns that broadcast against each other, as the axes of a grid do.

A node is computed only along the axes of the columns that it reads, so a rule on two of ten inputs costs
4 values of a grid of 1,024.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fuzzyshell.graph.nodes import Node, walk
from fuzzyshell.graph.primitives import PRIMITIVES, Array


class GridKernel(ABC):
    """A kernel's function that takes its arrays with the grid's axes. Any other takes them flat."""

    @abstractmethod
    def __call__(self, *arrays: Array) -> list[Array]: ...


class GridProgram:
    """A graph, compiled to compute its roots over a grid of records."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self.roots, self._order = roots, walk(roots)
        last_use = {arg: node for node in self._order for arg in node.args if arg not in roots}
        self._spent = {node: {arg for arg in node.args if last_use.get(arg) is node} for node in self._order}
        self._constants = {n: np.array(n.value) for n in self._order if n.op in ("constant", "truth")}

    def __call__(self, columns: Sequence[Array] | Mapping[int, Array]) -> list[Array]:
        """An array for each root, with the axes that it depends on."""
        values: dict[Node, Any] = dict(self._constants)
        with np.errstate(all="ignore"):
            for node in self._order:
                if node.op == "input":
                    values[node] = columns[node.value]
                elif node.args:
                    values[node] = _computed(node, [values[arg] for arg in node.args])
                    for arg in self._spent[node]:
                        del values[arg]
        return [values[root] for root in self.roots]


def _computed(node: Node, args: list[Any]) -> Any:
    if node.op == "part":
        return args[0][node.value]
    if isinstance(node.value, GridKernel):
        return node.value(*args)
    function = None if node.op == "kernel" else PRIMITIVES[node.op].array
    if isinstance(function, np.ufunc):
        return function(*args)
    shape = np.broadcast_shapes(*(np.shape(arg) for arg in args))
    if function is None or node.op == "least_average":  # these take flat columns
        args = [np.broadcast_to(arg, shape).ravel() if np.ndim(arg) else arg for arg in args]
        if function is None:
            return [part.reshape(shape) for part in node.value(*args)]
        return function(*args, out=np.empty(shape).ravel()).reshape(shape)
    return function(*args, out=np.empty(shape, bool if node.is_truth else float))
