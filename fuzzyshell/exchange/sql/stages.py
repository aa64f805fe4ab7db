"""From SQL expressions that share parts to a chain of SELECTs in which each part is worked out once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.exchange.sql.dialects import Dialect
from fuzzyshell.graph.nodes import Node, intern, walk

DEEPEST = 14  # brackets and CASEs in one expression: SQLite's parser has a stack of 100
LARGEST = 300  # operations in one expression
FEWEST_AT_ONCE = 150


def sql(template: str, *args: Node) -> Node:
    """An expression. The template is ours, never a user's, and needs no brackets around it."""
    return intern("sql", args, template)


def case_when(test: Node, then: Node, otherwise: Node) -> Node:
    """A choice between two expressions, which unlike those of `where` may be texts."""
    return sql("CASE WHEN {0} THEN {1} ELSE {2} END", test, then, otherwise)


def literal(text: str) -> Node:
    return intern("literal", value=text)


def cell(text: str) -> Node:
    """A column of the table, which only the first SELECT can see."""
    return intern("cell", value=text)


class Staged(NamedTuple):
    """A query's work as a chain of SELECTs."""

    selects: list[list[str]]  # the columns of each; one reads the one before it
    results: list[str]  # an expression for each root, over the last


def staged(roots: Sequence[Node], dialect: Dialect) -> Staged:
    reads = _columns(roots)
    at_once = len(reads) + 1
    while True:
        first, last = _lives(reads, roots, at_once)
        count = max(last.values(), default=0)
        changes = Counter(first[node] for node in last)
        changes.subtract(end + 1 for end in last.values())
        width = widest = 0
        for stage in range(count + 1):
            width += changes[stage]
            widest = max(widest, width)
        if count >= dialect.longest:
            raise _too_large(dialect, f"{count + 1:,} steps in a chain", dialect.longest)
        if widest < dialect.widest:
            break
        if at_once < FEWEST_AT_ONCE:
            raise _too_large(dialect, f"{widest + 1:,} columns at once", dialect.widest)
        at_once = at_once * 2 // 3

    names = {node: f"c{index}" for index, node in enumerate(sorted(last, key=first.__getitem__), start=1)}

    def spell(node: Node, stage: int) -> str:
        if node in names and first[node] < stage:
            return names[node]
        return node.value.format(*(spell(arg, stage) for arg in node.args)) if node.args else node.value

    selects: list[list[str]] = [[] for _ in range(count + 1)]
    for node, name in names.items():
        selects[first[node]].append(f"{spell(node, first[node])} AS {name}")
        for stage in range(first[node] + 1, last[node] + 1):
            selects[stage].append(name)
    return Staged(selects, [spell(root, count + 1) for root in roots])


def _columns(roots: Sequence[Node]) -> dict[Node, list[Node]]:
    """The nodes that get a column, each after and with those that it reads."""
    order = [node for node in walk(roots) if node.op != "literal"]
    uses: dict[Node, int] = defaultdict(int, dict.fromkeys(roots, 2))
    for node in order:
        for index, arg in enumerate(node.args):
            uses[arg] += node.value.count(f"{{{index}}}")
    columns: dict[Node, list[Node]] = {}
    inline: dict[Node, tuple[list[Node], int, int]] = {}  # what it reads, its depth and its size
    for node in order:
        own = _nesting(node.value) if node.args else 0
        for arg in node.args:
            if arg in inline and (inline[arg][1] + own > DEEPEST or inline[arg][2] > LARGEST):
                columns[arg] = inline.pop(arg)[0]
        parts = [inline.pop(arg) for arg in node.args if arg in inline]
        reads = [*(arg for arg in node.args if arg in columns), *(read for part in parts for read in part[0])]
        if uses[node] > 1 or node.op == "cell":
            columns[node] = reads
        else:
            depth = own + max((part[1] for part in parts), default=0)
            inline[node] = reads, depth, 1 + sum(part[2] for part in parts)
    return {node: columns[node] for node in order if node in columns}


def _nesting(template: str) -> int:
    return 2 if "CASE" in template or template[0] != "(" else 1


def _lives(
    reads: dict[Node, list[Node]], roots: Iterable[Node], at_once: int
) -> tuple[dict[Node, int], dict[Node, int]]:
    """The first and the last SELECT that holds each column. Fewer at once make a longer, narrower chain."""
    first: dict[Node, int] = {}
    last: dict[Node, int] = {}
    floor = latest = 1
    for index, (node, needed) in enumerate(reads.items(), start=1):
        if index % at_once == 0:
            floor = max(floor + 1, latest)
        stage = 0 if node.op == "cell" else max(floor, 1 + max(map(first.__getitem__, needed), default=0))
        first[node] = last[node] = stage
        latest = max(latest, stage)
        for read in needed:
            last[read] = max(last[read], stage - 1)
    return first, last | {root: latest for root in roots if root in first}


def _too_large(dialect: Dialect, need: str, limit: int) -> FuzzyshellError:
    return FuzzyshellError(
        f"This rule base is too large for {dialect.title}: it needs {need}, and the limit is {limit:,}. "
        "Use fewer rules or another dialect, or score with `fuzzyshell infer`."
    )
