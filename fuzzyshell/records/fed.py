"""Where a fed value came from, for messages. Exported modules copy this, so it needs no other library."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fuzzyshell.graph.dates import iso_date
from fuzzyshell.model import Input
from fuzzyshell.records.cells import Fed, Misplaced, complaint
from fuzzyshell.records.messages import LONGEST_QUOTE, UNCOVERED_MESSAGE, UNDEFINED_MESSAGE
from fuzzyshell.records.reader import CellFinder


class Origin(NamedTuple):
    """One way in which a feed comes to a value, or fails to."""

    kind: str  # "copy", "word", "number", "date", "missing", "undefined" or "uncovered"
    text: str = ""  # the word; or for the last two, the name that could not be made
    sources: tuple[int, ...] = ()  # the columns of the data that it reads


def fed_cell(
    origin: Origin,
    number: float,
    sources: Sequence[Input],
    values: Sequence[float],
    cell: Callable[[int], object],
) -> object:
    """The cell that a feed makes, or a `Misplaced` that says why it makes none.

    `values` and `cell` give a record's `sources`, and `number` is what a formula came to.
    """
    if origin.kind == "copy":
        return cell(origin.sources[0])
    if origin.kind == "date":
        return iso_date(number)
    if origin.kind not in ("undefined", "uncovered"):
        return {"word": origin.text, "number": number, "missing": None}[origin.kind]
    for at in origin.sources if origin.kind == "undefined" else ():
        if math.isinf(values[at]):
            return Misplaced(complaint(sources[at], cell(at)))
    facts = {
        sources[at].name: "missing" if math.isnan(values[at]) else repr(str(cell(at))[:LONGEST_QUOTE])
        for at in origin.sources
    }
    context = " when " + " and ".join(f"{name} is {fact}" for name, fact in facts.items()) if facts else ""
    template = UNCOVERED_MESSAGE if origin.kind == "uncovered" else UNDEFINED_MESSAGE
    return Misplaced(template.format(name=origin.text, context=context))


class FedFinder:
    """Stands in for a `CellFinder` where a feed lies between a record and the inputs.

    `feed` takes the values of the `sources`. It gives three lists, with an item for each input: its value,
    the position of its origin, and the number that a formula came to. `notes` are empty for unfed inputs.
    """

    def __init__(
        self,
        sources: Sequence[Input],
        origins: Sequence[Sequence[Any]],
        notes: Sequence[str],
        feed: Callable[..., Sequence[Sequence[float]]],
    ) -> None:
        self.finder, self.notes, self.feed = CellFinder(sources), notes, feed
        self.origins = [Origin(*origin) for origin in origins]

    def cells(self, record: Mapping[Any, Any]) -> list[object]:
        cells = self.finder.cells(record)
        return self.made(self.finder.values(cells, record), cells.__getitem__)

    def values(self, cells: Sequence[object], record: Mapping[Any, Any]) -> Sequence[float]:
        return self.feed(*self.finder.values(self.finder.cells(record), record))[0]

    def made(self, values: Sequence[float], cell: Callable[[int], object]) -> list[object]:
        """The cell of each input, given the values and the cells of the sources."""
        _, origins, numbers = self.feed(*values)
        cells = (
            fed_cell(self.origins[int(origin)], number, self.finder.inputs, values, cell)
            for origin, number in zip(origins, numbers, strict=True)
        )
        return [Fed(each, note) if note else each for each, note in zip(cells, self.notes, strict=True)]
