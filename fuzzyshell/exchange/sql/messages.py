"""The `error` column, in the words of `infer`."""

import math
from collections.abc import Mapping, Sequence

from fuzzyshell.decisions.faults import Cause, cause, worded
from fuzzyshell.engine import Circuit
from fuzzyshell.exchange.sql.dialects import Dialect
from fuzzyshell.exchange.sql.stages import literal, sql
from fuzzyshell.graph.nodes import FALSE, Node, apply, combine, is_finite
from fuzzyshell.model import Input

# Stand-ins, at which a message is cut to make room for the row's own cell.
_NUMBER, _CELL = 1.2345678e300, "¿cell?"
_NONE = literal("''")


class Messages:
    """`cells` are the table's columns and `values` their encoding, in the order of the inputs."""

    def __init__(
        self, circuit: Circuit, cells: Sequence[Node], values: Sequence[Node], dialect: Dialect
    ) -> None:
        self.circuit, self.cells, self.values, self.dialect = circuit, cells, values, dialect
        self.inputs = circuit.model.inputs

    def error(self, final: Mapping[Node, Node]) -> Node:
        """`final` gives each of the circuit's nodes as the query has it."""
        model = self.circuit.model
        checks = [(cause(model, each), final[each.fails]) for each in self.circuit.checks]
        checks.sort(key=lambda check: check[0].sources if check[0].kind == "input" else ())
        kinds = []
        for kind in ("input", "undefined", "undecided", "unfired"):
            said = [
                sql("CASE WHEN {0} THEN {1} END", fails, self._message(check))
                for check, fails in checks
                if check.kind == kind and fails is not FALSE
            ]
            if said:
                kinds.append(_first(said) if kind == "undefined" else _listed(said, literal("' '"), 1))
        return _first(kinds) if kinds else literal(self.dialect.as_text.format("NULL"))

    def _message(self, check: Cause) -> Node:
        if check.kind == "input":
            return self._of_input(check, self.inputs[check.sources[0]])
        if check.kind != "undecided":
            return self._words(check, math.nan)
        absent = [
            sql(
                "CASE WHEN {0} THEN {1} END",
                apply("is_missing", self.values[at]),
                self._text(self.inputs[at].name),
            )
            for at in check.sources
            if self.inputs[at].optional
        ]
        names = [_listed(absent, literal("' and '"), 5)] if absent else []
        names.append(self._text(" and ".join(check.read)))
        return self._words(check._replace(read=(_CELL,)), 0, _CELL, _first(names))

    def _of_input(self, check: Cause, variable: Input) -> Node:
        cell, value = self.cells[check.sources[0]], self.values[check.sources[0]]
        shown = cell, f"substr({self.dialect.as_text}, 1, 60)"
        if variable.categories and not variable.yes_no:
            message = self._words(check, -1, _CELL, *shown)
        else:
            message = self._words(check, math.inf, _CELL, *shown)
        if variable.range and variable.outside == "refuse":
            outside = self._words(check, _NUMBER, repr(_NUMBER), *shown)
            message = sql("CASE WHEN {0} THEN {1} ELSE {2} END", is_finite(value), outside, message)
        if variable.optional:
            return message
        missing = self._words(check, math.nan)
        return sql("CASE WHEN {0} THEN {1} ELSE {2} END", apply("is_missing", value), missing, message)

    def _words(
        self, check: Cause, value: float, mark: str = "", filling: Node = _NONE, form: str = "{0}"
    ) -> Node:
        """The message for that value, with the filling, in that form, in place of the mark."""
        message = worded(self.inputs, [check], lambda _: value, lambda _: _CELL)[0].message
        if not mark:
            return self._text(message)
        before, _, after = message.partition(mark)
        return sql(f"({{1}} || {form} || {{2}})", filling, self._text(before), self._text(after))

    def _text(self, text: str) -> Node:
        return literal(self.dialect.text(text))


def _first(texts: Sequence[Node]) -> Node:
    return combine(lambda a, b: sql("COALESCE({0}, {1})", a, b), texts, _NONE)


def _listed(texts: Sequence[Node], separator: Node, length: int) -> Node:
    """Those that are not NULL, joined; NULL if all are."""
    pieces = [sql("COALESCE({0} || {1}, '')", separator, text) for text in texts]
    joined = combine(lambda a, b: sql("({0} || {1})", a, b), pieces, _NONE)
    return sql(f"NULLIF(substr({{0}}, {length + 1}), '')", joined)
