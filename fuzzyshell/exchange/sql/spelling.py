"""The SQL back end: each primitive, spelled so that it gives what NumPy gives and never raises."""

import math
from collections.abc import Mapping, Sequence

from fuzzyshell.exchange.sizes import GROWING, HUGE, TINY, Size, sizes
from fuzzyshell.exchange.sql.dialects import Dialect
from fuzzyshell.exchange.sql.stages import literal, sql
from fuzzyshell.graph.dates import calendar_place
from fuzzyshell.graph.intervals import thirds
from fuzzyshell.graph.nodes import Node, apply, floor, intern, is_fixed, minimum, ratio, total, walk, where
from fuzzyshell.graph.primitives import PRIMITIVES

# <name> is a word of the dialect, or a number.
FORMS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "negate": "(-{0})",
    "power": "power({0}, {1})",
    "abs": "abs({0})",
    "floor": "<floor>",
    "sqrt": "sqrt({0})",
    "exp": "exp({0})",
    "log": "ln({0})",
    "sin": "sin({0})",
    "cos": "cos({0})",
    "min": "<least>({0}, {1})",
    "max": "<greatest>({0}, {1})",
    "clip": "<least>(<greatest>({0}, {1}), {2})",
    "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "snap": "CASE WHEN {2} <= {0} + {4} AND {0} - {4} <= {3} THEN {1} ELSE {0} END",
    "indicator": "CASE WHEN {0} THEN <1> ELSE <0> END",
    "less": "({0} < {1})",
    "at_most": "({0} <= {1})",
    "equal": "({0} = {1})",
    "is_missing": "(<is_nan>)",
    "and": "({0} AND {1})",
    "or": "({0} OR {1})",
    "not": "(NOT {0})",
}

# Tests that cannot themselves overflow or underflow.
UNDERFLOWS = {
    "multiply": "abs({0}) < <tiny> / <least>(<greatest>(abs({1}), <tiny>), <1>)",
    "divide": "abs({0}) < <tiny> * <greatest>(abs({1}), <1>)",
    "exp": "{0} < <-log tiny>",
    "power": "abs({0}) NOT IN (<0>, <infinity>) AND <logarithm of power> < <-log tiny>",
}
OVERFLOWS = {
    "multiply": (
        "abs({0}) > <huge> / <greatest>(abs({1}), <1>) AND abs({1}) > <huge> / <greatest>(abs({0}), <1>)",
        "sign({0}) * sign({1}) * <infinity>",
    ),
    "divide": (
        "abs({1}) < <1> AND abs({0}) > <huge> * <least>(abs({1}), <1>)",
        "sign({0}) * sign({1}) * <infinity>",
    ),
    "exp": ("{0} > <log huge>", "<infinity>"),
    "power": (
        "abs({0}) NOT IN (<0>, <infinity>) AND <logarithm of power> > <log huge>",
        "power(sign({0}), {1}) * <infinity>",
    ),
}


class Speller:
    """A translator of nodes into SQL expressions. `given` says what is known of some nodes' sizes."""

    def __init__(self, dialect: Dialect, roots: Sequence[Node], given: Mapping[Node, Size]) -> None:
        self.dialect = dialect
        self._sizes = sizes(roots, given)
        numbers = {"0": 0, "1": 1, "tiny": TINY, "huge": HUGE, "infinity": math.inf, "nan": math.nan}
        numbers |= {"-log tiny": -702, "log huge": 691, "1e-200": 1e-200, "1e200": 1e200}
        self._words = {
            "logarithm of power": "ln(abs({0})) * <least>(<greatest>({1} + <1e-200>, -<1e200>), <1e200>)",
            **{word: getattr(dialect, word) for word in ("least", "greatest", "floor", "is_nan")},
            **{word: dialect.number(number) for word, number in numbers.items()},
        }
        self._templates: dict[str, str] = {}
        self.spelled: dict[Node, Node] = {}
        for node in walk(roots):
            self.spelled[node] = self._expression(node)

    def _expression(self, node: Node) -> Node:
        if is_fixed(node):
            return literal(str(node.value).upper() if node.is_truth else self.dialect.number(node.value))
        args = tuple(self.spelled[arg] for arg in node.args)
        if node.op not in PRIMITIVES:  # it is SQL already
            return intern(node.op, args, node.value)
        form = self._form(node)
        if form not in self._templates:
            self._templates[form] = form
            for word, spelling in self._words.items():
                self._templates[form] = self._templates[form].replace(f"<{word}>", spelling)
        return sql(self._templates[form], *args)

    def _form(self, node: Node) -> str:
        op, args = node.op, [self._sizes[arg] for arg in node.args]
        if op == "pick":
            choices = "".join(f" WHEN {index} THEN {{{index + 1}}}" for index in range(len(args) - 1))
            return f"CASE {{0}}{choices} ELSE <0> END"
        cases = self._limits(node, args) if self.dialect.is_strict and op in GROWING else []
        if op == "sqrt" and args[0].low < 0:
            cases.append(("{0} < <0>", "<nan>"))
        if op in ("sin", "cos") and args[0].may_be_infinite:
            cases.append(("abs({0}) = <infinity>", "<nan>"))
        # Engines take NaN for the greatest number, or for NULL. To the graph it is neither less nor more.
        if op in ("less", "at_most", "equal") and any(arg.may_be_nan for arg in args):
            if self.dialect.nan == "NULL":
                return f"({FORMS[op]} IS TRUE)"
            if args[1].may_be_nan:
                return f"({FORMS[op]} AND NOT {self.dialect.is_nan.format('{1}')})"
        if cases or op in ("min", "max", "clip"):
            doubts = [self.dialect.is_nan.format(f"{{{i}}}") for i, arg in enumerate(args) if arg.may_be_nan]
            if doubts:
                cases.insert(0, (" OR ".join(doubts), "<nan>"))
        whens = "".join(f" WHEN {test} THEN {result}" for test, result in cases)
        return f"CASE{whens} ELSE {FORMS[op]} END" if cases else FORMS[op]

    def _limits(self, node: Node, args: list[Size]) -> list[tuple[str, str]]:
        """Gives 0 and infinity where the engine would raise."""
        op, size, (a, b) = node.op, self._sizes[node], (args[0], args[-1])
        shrinks = {"multiply": max(a.least, b.least) <= 0.5, "divide": b.most >= 2}.get(op, True)
        grows = {"multiply": min(a.most, b.most) > 1, "divide": b.least < 1}.get(op, True)
        cases = []
        if size.least < TINY and shrinks:
            result = "<0> * {1}" if op == "multiply" and b.may_be_infinite else "<0>"
            cases.append((UNDERFLOWS[op], result))
        if size.may_be_infinite and grows:
            cases.append(OVERFLOWS[op])
        return cases


def written_out(roots: Sequence[Node]) -> dict[Node, Node]:
    """Each node, with every `least_average` and `calendar_place` in it written out."""
    new: dict[Node, Node] = {}
    for node in walk(roots):
        args = tuple(new[arg] for arg in node.args)
        if node.op == "least_average":
            new[node] = _least_average(*thirds(args))
        elif node.op == "calendar_place":
            new[node] = calendar_place(args[0], floor)
        else:
            new[node] = node if args == node.args else apply(node.op, *args)
    return new


def _least_average(values: Sequence[Node], lowers: Sequence[Node], uppers: Sequence[Node]) -> Node:
    """Tries each value as the last to take its upper weight."""
    shared: dict[Node, list[tuple[Node, Node]]] = {}
    for value, lower, upper in zip(values, lowers, uppers, strict=True):
        shared.setdefault(value, []).append((lower, upper))
    # With fixed values in order, the sums for different switch points share most of their parts.
    order = sorted(shared, key=lambda value: value.value if is_fixed(value) else math.inf)
    rules = [(value, *map(total, zip(*shared[value], strict=True))) for value in order]
    moments = [(value, lower * value, upper * value) for value, lower, upper in rules]
    averages = []
    for switch in order:
        # Opposite tests, since one that both sums shared would need a column for each pair of rules.
        mass = total(upper if x is switch else where(x <= switch, upper, lower) for x, lower, upper in rules)
        moment = total(
            upper if x is switch else where(x > switch, lower, upper) for x, lower, upper in moments
        )
        averages.append(where(mass > 0, ratio(moment, mass), math.inf))
    least = minimum(*averages)
    return where(least < math.inf, least, 0)
