"""Where a query gets each input: from a column of its own, or through a feed."""

from collections.abc import Sequence

from fuzzyshell.exchange.sql.dialects import Dialect
from fuzzyshell.exchange.sql.inputs import encoded
from fuzzyshell.exchange.sql.names import input_columns
from fuzzyshell.exchange.sql.spelling import written_out
from fuzzyshell.exchange.sql.stages import case_when, cell, literal, sql
from fuzzyshell.feeds.inputs import FedInputs
from fuzzyshell.graph.nodes import Node, any_of, column, equal, substitute
from fuzzyshell.model import Input
from fuzzyshell.records import messages
from fuzzyshell.records.fed import Origin


class InputSources:
    """The `headers` that a query reads from its `row`, and each input's `cells` and encoded `values`."""

    def __init__(
        self,
        inputs: Sequence[Input],
        fed: FedInputs | None,
        row: str,
        columns: Sequence[str] | None,
        dialect: Dialect,
    ) -> None:
        self._fed, self._dialect = fed, dialect
        sources = fed.sources if fed else inputs
        # A feed may read one column in two ways.
        distinct = {(each.column or each.name).casefold(): each for each in sources}
        places = dict(zip(distinct, input_columns(list(distinct.values()), columns, dialect), strict=True))
        self.headers = [places[(each.column or each.name).casefold()] for each in sources]
        self.cells = self._given = [cell(f"{row}.{dialect.name(header)}") for header in self.headers]
        self.values = [
            encoded(each, given, dialect) for each, given in zip(sources, self._given, strict=True)
        ]
        if fed:
            given = {column(at): value for at, value in enumerate(self.values)}
            plain = written_out(sum(fed.roots, []))
            self.values, self._origins, self._numbers = (
                substitute([plain[node] for node in nodes], given) for nodes in fed.roots
            )
            self.cells = [self._cell(fed, at) for at in range(len(inputs))]

    def worded(self, position: int, message: Node) -> Node:
        """The message on a refused input, with what the feed has to do with it."""
        fed = self._fed
        if not fed or not fed.notes[position]:
            return message
        failures = {
            "uncovered": messages.UNCOVERED_MESSAGE,
            "undefined": messages.UNMADE_MESSAGE,
        }
        for kind, template in failures.items():
            if tests := [test for origin, test in self._cases(fed, position) if origin.kind == kind]:
                said = self._text(template.format(name=fed.inputs[position].name, context=""))
                message = case_when(any_of(tests), said, message)
        return sql("({0} || {1})", message, self._text(f" {fed.notes[position]}"))

    def _cell(self, fed: FedInputs, position: int) -> Node:
        if not fed.notes[position]:
            return self._given[fed.reads[position][0]]
        made = sql(self._dialect.as_text, self._numbers[position])
        for origin, test in self._cases(fed, position):
            if origin.kind == "copy":
                copied = sql(self._dialect.as_text, self._given[origin.sources[0]])
                made = case_when(test, copied, made)
            elif origin.kind == "word":
                made = case_when(test, self._text(origin.text), made)
        return made

    def _cases(self, fed: FedInputs, position: int) -> list[tuple[Origin, Node]]:
        """The origins that the input may have, each with the test for it."""
        node = self._origins[position]
        return [(fed.origins[at], equal(node, at)) for at in sorted(_outcomes(node))]

    def _text(self, text: str) -> Node:
        return literal(self._dialect.text(text))


def _outcomes(choice: Node) -> set[int]:
    """The numbers at the ends of some nested choices."""
    found, seen, waiting = set(), set(), [choice]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if node.op == "where":
                waiting += node.args[1:]
            else:
                found |= {0, 1} if node.op == "indicator" else {int(node.value)}
    return found
