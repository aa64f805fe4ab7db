"""Interval branch and bound: splitting the input space into boxes until bounds decide a question in each.

Interval arithmetic bounds a node over a whole box. A box that the bounds rule out is dropped. The others
are probed at a few points and then bisected. If no box is left, it is proved that no record qualifies.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.graph.intervals import Interval, bounds, exactly
from fuzzyshell.graph.nodes import FALSE, Node, constant, walk
from fuzzyshell.graph.primitives import Array
from fuzzyshell.search.axes import Axis
from fuzzyshell.search.floats import HUGE, next_floats
from fuzzyshell.search.points import Predicate, predicate
from fuzzyshell.search.space import Space

# Boxes are bounded in batches, as large as MEMORY allows.
MEMORY = 96 << 20  # bytes
TRUTH_BYTES, NUMBER_BYTES = 3, 48  # that bounding one node in one box takes, with its temporaries
SMALLEST_BATCH, LARGEST_BATCH = 16, 2048
CHEAP_BATCH = 256  # fewer boxes take about as long to bound as this many
MOST_WAITING = 200_000  # boxes; a search with more will not end in time
FEWEST_PROBES = 32  # points in one batch
# The choice of the axis to split.
NARROW = 0.2  # of an interval of the grid
LEAST_WIDTH, LEAST_PRIORITY = 1e-20, 1e-100  # so that any axis that can still be split has some score
SHARED_AND = 0.25  # of the priority, for each side of an `and` whose sides are both undecided
BELOW_DERIVED = 1e-3  # splitting a derived number itself decides more than splitting its inputs


class Search(NamedTuple):
    """The points that a search found. With none and `is_complete`, it is proved that there are none."""

    points: Array | None
    is_complete: bool


class Boxes:
    """Boxes in the input space. `low` and `high` have a row for each axis and a column for each box."""

    def __init__(self, axes: Sequence[Axis], low: Array, high: Array) -> None:
        self.axes, self.low, self.high, self.size = axes, low, high, low.shape[1]

    @classmethod
    def whole(cls, axes: Sequence[Axis]) -> Boxes:
        """One box that holds everything."""
        low, high = (
            np.array([axis.low for axis in axes], float),
            np.array([axis.high for axis in axes], float),
        )
        return cls(axes, low[:, None], high[:, None])

    def __getitem__(self, which: slice | Array) -> Boxes:
        return Boxes(self.axes, self.low[:, which], self.high[:, which])

    def __add__(self, other: Boxes) -> Boxes:
        return Boxes(self.axes, np.hstack([self.low, other.low]), np.hstack([self.high, other.high]))

    @property
    def intervals(self) -> dict[Node, Interval]:
        """The interval of each axis's node, in each box."""
        return {
            axis.node: Interval(low > 0, high > 0) if axis.node.is_truth else Interval(low, high)
            for axis, low, high in zip(self.axes, self.low, self.high, strict=True)
        }

    def middles(self, row: int, share: float | Array = 0.5) -> Array:
        """The value at that share of each box's width on one axis. An open side grows geometrically."""
        axis, low, high = self.axes[row], self.low[row], self.high[row]
        step = np.ptp(axis.grid) or 1.0
        start = np.where(low > -np.inf, low, np.minimum(high - step - abs(high), axis.grid[0]))
        end = np.where(high < np.inf, high, np.maximum(start + step + 2 * abs(start), axis.grid[-1]))
        middles = (start * (1 - share) + end * share).clip(low, high)
        return np.round(middles) if axis.is_discrete else axis.rounded(middles)

    def bisected(self, priorities: Array, along: Node | None) -> Boxes:
        """Each box in two parts, split on its most promising axis. A box that is a single point is dropped.

        The parts share no record, except on the axis `along`, where a jump between them must not be lost.
        """
        cuts, scores = np.empty_like(self.low), np.empty_like(self.low)
        for row in range(len(self.axes)):
            cuts[row], gain = self._best_cut(row, along)
            scores[row] = np.where(
                self.low[row] < self.high[row], gain * (priorities[row] + LEAST_PRIORITY), 0
            )
        kept = np.flatnonzero(scores.max(axis=0, initial=0) > 0)
        left, right = self[kept], self[kept]
        for row, axis in enumerate(self.axes):
            which = np.flatnonzero(scores[:, kept].argmax(axis=0) == row)
            left.high[row, which] = cut = cuts[row, kept[which]]
            after = cut if axis.node is along else _value_after(axis, cut)
            right.low[row, which] = np.minimum(after, right.high[row, which])
        return left + right

    def _best_cut(self, row: int, along: Node | None) -> tuple[Array, Array]:
        """Where to cut each box on one axis, and how much that is likely to gain.

        The best cut is at the middle one of the split points inside. The next best takes a split point off
        the box's upper end, as a box of its own. Failing both, the box is halved.
        """
        axis, low, high = self.axes[row], self.low[row], self.high[row]
        splits = axis.split_points
        first = np.searchsorted(splits, low, "right" if axis.node is along else "left")
        last = np.searchsorted(splits, high)
        has_split_inside = first < last
        # In intervals of the grid, so that the axes can be compared.
        width = np.diff(np.interp([low, high], axis.grid, np.arange(len(axis.grid))), axis=0)[0]
        # A proof of slopes needs the end taken off only at a jump, so it waits until the box is narrow.
        takes_end_off = np.isin(high, splits) & (axis.node is not along) & (along is None or width < NARROW)
        cut = np.where(takes_end_off, axis.beside(high, -1), self.middles(row))
        cut = np.where(cut < high, np.maximum(cut, low), low)
        cut = np.where(has_split_inside, np.append(splits, 0)[(first + last) // 2], cut)
        return cut, width + takes_end_off + has_split_inside + LEAST_WIDTH


def _value_after(axis: Axis, cut: Array) -> Array:
    if axis.is_discrete:
        return cut + 1
    if axis.decimals is not None:
        return axis.beside(cut, 1)
    is_at_split = np.isin(cut, axis.split_points) | np.isin(axis.beside(cut, 1), axis.split_points)
    return np.where(is_at_split, axis.beside(cut, 1), next_floats(cut, 1))


# Gives the boxes that bounds cannot rule out, and in each the priority of splitting each axis.
Prune = Callable[[Boxes], tuple[Boxes, Array]]
# Tries some points, and gives those that end the search, or None.
Probe = Callable[[Array], Array | None]


@np.errstate(all="ignore")
def branch_and_bound(
    space: Space, order: Sequence[Node], prune: Prune, probe: Probe, budget: Budget, along: Node | None = None
) -> Search:
    """Depth-first interval branch and bound over the axes among `order`, the nodes that `prune` bounds.

    `along` is for a proof of slopes: it is the input that the slope is taken along.
    """
    nodes = set(order)
    axes = [*space.inputs, *space.missing.values()]
    if along is None:
        axes += space.derived
    else:
        axes = [axis for axis in axes if along not in axis.node.args]  # that input is never missing
        axes = [replace(axis, decimals=None) if axis.node is along else axis for axis in axes]
    waiting = Boxes.whole([axis for axis in axes if axis.node in nodes])
    box_bytes = sum(TRUTH_BYTES if node.is_truth else NUMBER_BYTES for node in order)
    batch = int(np.clip(MEMORY // box_bytes, SMALLEST_BATCH, LARGEST_BATCH))
    random = np.random.default_rng(0)
    while waiting.size:
        boxes, priorities = prune(waiting[-batch:])
        waiting = waiting[:-batch]
        if not boxes.size:
            continue
        if (found := probe(_points_in(space, boxes, random))) is not None:
            return Search(found, False)
        if not budget.left or waiting.size > MOST_WAITING:
            return Search(None, False)
        boxes = boxes.bisected(priorities, along)
        # For slopes, the priorities are the same in every box, so a small batch can be split again at once.
        while along is not None and 0 < boxes.size < CHEAP_BATCH:
            if (finer := boxes.bisected(priorities, along)).size <= boxes.size:
                break
            boxes = finer
        waiting += boxes
    return Search(None, True)


def _points_in(space: Space, boxes: Boxes, random: np.random.Generator) -> Array:
    """The middle of each box, and where there are few boxes, some random points of them."""
    count = boxes.size
    boxes = boxes[np.arange(max(count, FEWEST_PROBES)) % count]
    points = np.array([np.full(boxes.size, axis.typical) for axis in space.inputs]).reshape(-1, boxes.size)
    for row, axis in enumerate(boxes.axes):
        values = boxes.middles(row, np.where(np.arange(boxes.size) < count, 0.5, random.random(boxes.size)))
        if axis.node.op == "input":
            points[axis.node.value] = space.inputs[axis.node.value].rounded(values)
        elif axis.node.op == "is_missing":
            points[axis.node.args[0].value, values > 0] = np.nan
        elif sources := space.derived[axis]:
            rows = np.flatnonzero((boxes.low[row] > axis.low) | (boxes.high[row] < axis.high))
            if len(rows):
                by = random.choice(sources, len(rows))
                points[:, rows] = space.aimed_at(points[:, rows], axis, values[rows], by)
    return points


def search(space: Space, goal: Node, budget: Budget, passes: Predicate) -> Search:
    """Like `satisfy`, but tries the pool of sample points before any box."""
    points = space.pool[:, passes(space.pool)]
    return Search(points, False) if points.shape[1] else satisfy(space, goal, budget, passes)


def satisfy(space: Space, goal: Node, budget: Budget, passes: Predicate | None = None) -> Search:
    """Finds records where the goal holds, or proves that there are none. `passes` confirms each record."""
    if goal is FALSE:
        return Search(None, True)
    if passes is None:
        passes = predicate(goal & space.valid)
    order = walk([goal])
    if space.may_underflow and any(node in space.averages for node in order):
        goal = goal | space.circuit.faint  # bounds say nothing of an average whose weights underflow
        order = walk([goal])

    # A box may be endless, but the numbers in it are finite.
    finite = {node: exactly(True) for node in order if node.op == "less" and node.args[1] is constant(np.inf)}
    finite |= dict.fromkeys(space.wholeness, exactly(True))  # and as whole as they must be

    def prune(boxes: Boxes) -> tuple[Boxes, Array]:
        known = bounds(order, boxes.intervals | finite)
        is_open = known[goal].high & ((boxes.low < HUGE) & (boxes.high > -HUGE)).all(axis=0)
        for axis in boxes.axes:  # a derived number's interval may contradict those of its inputs
            is_open = is_open & (known[axis.node].low <= known[axis.node].high)
        return boxes[is_open], _priorities(goal, order, boxes, known)[:, is_open]

    def probe(points: Array) -> Array | None:
        passing = passes(points)
        return points[:, passing] if passing.any() else None

    return branch_and_bound(space, order, prune, probe, budget)


def _priorities(goal: Node, order: Sequence[Node], boxes: Boxes, known: dict[Node, Interval]) -> Array:
    """The branching heuristic: how much each axis keeps the goal undecided, in each box.

    Priority flows back from the goal to the axes, through the nodes whose bounds are still open.
    """
    priority: dict[Node, float | Array] = defaultdict(float, {goal: np.ones(boxes.size)})
    axes = {axis.node: axis for axis in boxes.axes}
    for node in reversed(order):
        share = priority[node] if node in axes else priority.pop(node, 0.0)
        if node.op == "is_missing" or not node.args:
            continue
        undecided = [known[arg].is_open for arg in node.args]
        if node in axes:
            share = share * BELOW_DERIVED
        elif node.op == "and":
            share = np.where(undecided[0] & undecided[1], share * SHARED_AND, share)
        for arg, is_undecided in zip(node.args, undecided, strict=True):
            if arg.varies:
                priority[arg] = priority[arg] + share * is_undecided
    return np.array([priority[node] + np.zeros(boxes.size) for node in axes]).reshape(-1, boxes.size)
