"""The plain Python back end, for one record. Its source holds only numbers and names made here."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

from fuzzyshell.garbage import without_collection
from fuzzyshell.graph.nodes import Node, walk
from fuzzyshell.graph.primitives import PRIMITIVES, PYTHON_NAMES

DEEPEST = 12  # of one expression; Python's compiler recurses
LONGEST, PART = 20_000, 500  # lines: Python's compiler needs about 10 kB for each line of a function
VARIABLE = re.compile(r"\b([xt])(\d+)")


def _template(node: Node) -> str:
    return {"kernel": "{function}({all})", "part": "{0}[{index}]"}.get(node.op) or PRIMITIVES[node.op].python


def statements(
    roots: Sequence[Node], names: Mapping[Any, str], forms: Mapping[Node, str] | None = None
) -> tuple[list[str], list[str]]:
    """Assignments, then an expression for each root.

    `names` has every input node and kernel function, and any other nodes that should stand on their own line.
    `forms` gives some nodes another template than their primitive's.
    """
    order = [node for node in walk(roots) if node.args]
    templates = {node: _template(node) for node in order} | dict(forms or {})
    uses = Counter(roots)
    for node in order:
        template = templates[node]
        for index, arg in enumerate(node.args):
            uses[arg] += max(1, template.count(f"{{{index}}}"))

    # A value that is used once is written where it is used, so a branch not taken costs nothing.
    depth: dict[Node, int] = {}
    reads: dict[Node, list[Node]] = {}
    assigned: dict[Node, None] = {}
    for node in order:
        reads[node] = [read for arg in node.args for read in (reads[arg] if arg in depth else [arg])]
        nesting = 1 + max(depth.get(arg, 0) for arg in node.args)
        if uses[node] > 1 or nesting >= DEEPEST or node in names:
            assigned[node] = None
        else:
            depth[node] = nesting
    last_use: dict[Node, Node | None] = {read: node for node in assigned for read in reads[node]}
    last_use |= {read: None for root in roots for read in (reads[root] if root in depth else [root])}

    spelled = dict(names)

    def spell(node: Node) -> str:
        if node in spelled:
            return spelled[node]
        if not node.args:
            return repr(node.value)
        args = [spell(arg) if arg in spelled or not arg.args else f"({spell(arg)})" for arg in node.args]
        every = {"all": ", ".join(args), "rest": ", ".join(args[1:]), "count": len(args) - 1}
        function = names[node.value] if node.op == "kernel" else ""
        return templates[node].format(*args, **every, function=function, index=node.value)

    lines = []
    free: list[str] = []  # Python is quicker with few local names
    fresh = (f"t{number}" for number in count())
    for node in assigned:
        name = spelled.pop(node, None)
        expression = spell(node)
        for read in dict.fromkeys(reads[node]):
            if read in assigned and read not in names and last_use[read] is node:
                free.append(spelled[read])
        spelled[node] = name or (free.pop() if free else next(fresh))
        lines.append(f"{spelled[node]} = {expression}")
    return lines, [spell(root) for root in roots]


@without_collection()
def scalar_function(
    roots: Sequence[Node], inputs: Sequence[Node]
) -> Callable[[Sequence[float]], tuple[Any, ...]]:
    """Takes a value for each input, and gives one for each root. Raises ArithmeticError or ValueError
    where NumPy would go on with an infinity or a NaN."""
    arguments = {node: f"x{index}" for index, node in enumerate(inputs)}
    functions = dict.fromkeys(node.value for node in walk(roots) if node.op == "kernel")
    kernels = {function: f"kernel{index}" for index, function in enumerate(functions)}
    lines, results = statements(roots, arguments | kernels)
    returned = f"return ({''.join(f'{r}, ' for r in results)})"
    namespace: dict[str, Any] = PYTHON_NAMES | {name: function.one for function, name in kernels.items()}
    if len(lines) <= LONGEST:
        unpacked = f"[{', '.join(arguments.values())}] = values"
        return _defined("values", [unpacked, *lines, returned], namespace)

    # The parts of a long function share their variables through two lists.
    lines = [VARIABLE.sub(r"\1[\2]", line) for line in [*lines, returned]]
    parts = [_defined("x, t", lines[at : at + PART], namespace) for at in range(0, len(lines), PART)]

    def run(values: Sequence[float]) -> tuple[Any, ...]:
        shared = [0.0] * len(lines)
        return [part(values, shared) for part in parts][-1]

    return run


def _defined(arguments: str, body: Sequence[str], namespace: dict[str, Any]) -> Callable[..., Any]:
    exec(f"def run({arguments}):\n " + "\n ".join(body), namespace)
    return namespace.pop("run")
