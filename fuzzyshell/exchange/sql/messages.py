"""The `error` column, in the words of `infer`."""

from collections.abc import Mapping, Sequence

from fuzzyshell.decisions.faults import Cause, cause
from fuzzyshell.engine import Circuit
from fuzzyshell.exchange.sql.dialects import Dialect
from fuzzyshell.exchange.sql.sources import InputSources
from fuzzyshell.exchange.sql.stages import case_when, literal, sql
from fuzzyshell.graph.nodes import FALSE, Node, apply, combine, is_finite
from fuzzyshell.model import Input
from fuzzyshell.records import messages

_NONE = literal("''")


class Messages:
    """A writer of the SQL that says why a row is refused."""

    def __init__(self, circuit: Circuit, sources: InputSources, dialect: Dialect) -> None:
        self.circuit, self.sources, self.dialect = circuit, sources, dialect
        self.cells, self.values = sources.cells, sources.values
        self.inputs = circuit.model.inputs

    def error(self, final: Mapping[Node, Node]) -> Node:
        """`final` gives each of the circuit's nodes as the query has it."""
        model = self.circuit.model
        checks = [(cause(model, each), final[each.fails]) for each in self.circuit.checks]
        checks.sort(key=lambda check: check[0].sources if check[0].kind == "input" else ())
        kinds = []
        for kind in ("input", "assumed", "undefined", "undecided", "unfired"):
            said = [
                sql("CASE WHEN {0} THEN {1} END", fails, self._message(check))
                for check, fails in checks
                if check.kind == kind and fails is not FALSE
            ]
            if said:
                kinds.append(_first(said) if kind == "undefined" else _listed(said, " "))
        return _first(kinds) if kinds else literal(self.dialect.as_text.format("NULL"))

    def _message(self, check: Cause) -> Node:
        if check.kind == "input":
            return self.sources.worded(check.sources[0], self._of_input(check, self.inputs[check.sources[0]]))
        if check.kind == "unfired":
            return self._text(messages.UNFIRED_MESSAGE.format(name=check.what))
        if check.kind == "assumed":
            return self._text(messages.ASSUMED_MESSAGE.format(name=check.what, context=""))
        if check.kind == "undefined":
            return self._text(messages.UNDEFINED_MESSAGE.format(name=check.what, context=""))
        absent = [
            sql(
                "CASE WHEN {0} THEN {1} END",
                apply("is_missing", self.values[at]),
                self._text(self.inputs[at].name),
            )
            for at in check.sources
            if self.inputs[at].optional
        ]
        names = [_listed(absent, " and ")] if absent else []
        names.append(self._text(" and ".join(check.read)))
        before, after = _around("missing", messages.UNDECIDED_MESSAGE, name=check.what)
        return sql("({1} || {0} || {2})", _first(names), self._text(before), self._text(after))

    def _of_input(self, check: Cause, variable: Input) -> Node:
        cell, value, name = self.cells[check.sources[0]], self.values[check.sources[0]], variable.name
        if variable.categories and not variable.yes_no:
            categories = messages.categories_shown(variable)
            before, after = _around("cell", messages.UNLISTED_MESSAGE, name=name, categories=categories)
        else:
            reason = messages.NOT_YES_OR_NO if variable.yes_no else messages.NOT_A_NUMBER
            reason = messages.NOT_A_DATE if variable.is_date else reason
            before, after = _around("cell", messages.UNREADABLE_MESSAGE, name=name, reason=reason)
        message = self._with_cell(f"{before}'", cell, f"'{after}")
        if variable.decimals is not None and not variable.is_date:
            before, after = _around("cell", messages.FRACTION_MESSAGE, name=name)
            fraction = self._with_cell(before, cell, after)
            message = case_when(is_finite(value), fraction, message)
        if variable.range and variable.outside == "refuse":
            ends = messages.range_shown(variable)
            before, after = _around("cell", messages.OUTSIDE_MESSAGE, name=name, range=ends)
            outside, (low, high) = self._with_cell(before, cell, after), variable.range
            is_outside = is_finite(value) & ((value < low) | (value > high))
            message = case_when(is_outside, outside, message)
        if variable.optional:
            return message
        missing = self._text(messages.MISSING_MESSAGE.format(name=name))
        return case_when(apply("is_missing", value), missing, message)

    def _with_cell(self, before: str, cell: Node, after: str) -> Node:
        """The cell's text is no node of its own: a shared node would be worked out for good rows too."""
        shown = f"substr({self.dialect.as_text}, 1, {messages.LONGEST_QUOTE})"
        return sql(f"({{1}} || {shown} || {{2}})", cell, self._text(before), self._text(after))

    def _text(self, text: str) -> Node:
        return literal(self.dialect.text(text))


def _around(field: str, template: str, **others: str) -> tuple[str, str]:
    """The text before and after the one field that only the row can fill, with the others filled in."""
    before, after = template.split(f"{{{field}}}")
    return before.format(**others), after.format(**others)


def _first(texts: Sequence[Node]) -> Node:
    return combine(lambda a, b: sql("COALESCE({0}, {1})", a, b), texts, _NONE)


def _listed(texts: Sequence[Node], separator: str) -> Node:
    """Those that are not NULL, joined; NULL if all are."""
    pieces = [sql("COALESCE({0} || {1}, '')", literal(f"'{separator}'"), text) for text in texts]
    joined = combine(lambda a, b: sql("({0} || {1})", a, b), pieces, _NONE)
    return sql(f"NULLIF(substr({{0}}, {len(separator) + 1}), '')", joined)
