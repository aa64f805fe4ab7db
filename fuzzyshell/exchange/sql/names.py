"""The columns that a query reads and adds, under names that its engine can tell apart."""

from collections import Counter
from collections.abc import Sequence

from fuzzyshell.decisions.columns import ERROR_COLUMN, OutputColumn
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.exchange.sql.dialects import Dialect, first_bytes
from fuzzyshell.model import Input
from fuzzyshell.records.keys import find_columns, free_names

SHORTENED_BYTES = 40  # of a name that is too long; it leaves room for a number, `_upper` and `_result`


def input_columns(inputs: Sequence[Input], columns: Sequence[str] | None, dialect: Dialect) -> list[str]:
    """The column that each input reads. `columns` are the table's, if they are known."""
    found = [variable.column or variable.name for variable in inputs]
    if columns is not None:
        in_full = {dialect.stored(name): name for name in found}
        places = find_columns(inputs, [in_full.get(column, column) for column in columns])
        found = [columns[place] for place in places]
    readers: dict[str, Input] = {}
    for variable, column in zip(inputs, found, strict=True):
        first = readers.setdefault(dialect.stored(column), variable)
        if first is not variable:
            raise FuzzyshellError(
                f"{first.name} and {variable.name} would read the same column, because {dialect.title} keeps "
                f"only the first {dialect.name_bytes} bytes of a name. "
                'Give one of them a shorter column, with the line: column "NAME"'
            )
    return found


def result_columns(
    results: Sequence[OutputColumn], reasons: Sequence[str], columns: Sequence[str], dialect: Dialect
) -> list[str]:
    """A name for each of the results and reasons, then for the error, that none of the table's `columns` has.

    Where the engine would cut two names to the same one, the output's name is shortened and numbered.
    """
    names = free_names([*(result.name for result in results), *reasons, ERROR_COLUMN], columns)
    uses = Counter([*set(map(dialect.stored, columns)), *map(dialect.stored, names)])
    stems = {result.output: result.output for result in results}
    for (output, *_), name in zip(results, names, strict=False):
        if uses[dialect.stored(name)] > 1:
            stems[output] = f"{first_bytes(output, SHORTENED_BYTES)}_{list(stems).index(output) + 1}"
    return free_names(
        [*(stems[result.output] + result.suffix for result in results), *reasons, ERROR_COLUMN], columns
    )
