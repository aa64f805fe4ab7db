"""The columns of results that scoring adds to a table: the same for `infer`, SQL and Spark."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fuzzyshell.model import Model, Output

OutputPart = Literal["value", "points", "band", "lower", "upper", "shown"]

ERROR_COLUMN = "error"


class OutputColumn(NamedTuple):
    """A column that holds one part of an output's result, or a `let` that is shown. Only a band is text."""

    output: str
    part: OutputPart
    suffix: str = ""

    @property
    def name(self) -> str:
        return self.output + self.suffix


def output_columns(model: Model) -> list[OutputColumn]:
    """The columns of each output, and then one for each `let` that is shown."""
    columns = [column for output in model.outputs for column in _columns_of(model, output)]
    return columns + [OutputColumn(let.name, "shown") for let in model.shown]


def _columns_of(model: Model, output: Output) -> list[OutputColumn]:
    """Its value, and those that it has of points, a band and the ends of an interval.

    Where the result is a category, that is what the column of the output's own name holds.
    """
    name = output.name
    if output.categories:
        return [OutputColumn(name, "band"), OutputColumn(name, "value", "_support")]
    parts: list[OutputPart] = ["points"] if output.scale else []
    if output.bands:
        parts += ["band"]
    if _has_interval(model, output):
        parts += ["lower", "upper"]
    return [OutputColumn(name, "value"), *(OutputColumn(name, part, f"_{part}") for part in parts)]


def _has_interval(model: Model, output: Output) -> bool:
    """The other kinds of type reduction give a single value."""
    keeps_ends = output.operators.type_reduction in ("karnik_mendel", "center_of_sets")
    is_spread = model.is_type2(output.name) and (keeps_ends or model.kind(output.name) == "scorecard")
    return is_spread or bool(output.uncertainties)


def result_names(model: Model, reasons: Iterable[str] = ()) -> list[str]:
    """The names of all result columns in order: the outputs' columns, those of the reasons, and the error."""
    return [*(column.name for column in output_columns(model)), *reasons, ERROR_COLUMN]
