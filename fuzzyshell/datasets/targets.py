"""What `--target` names: a number, a yes or no, or letter ratings."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.ordering import RATINGS, grade_points
from fuzzyshell.errors import did_you_mean
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import YES_NO, Input
from fuzzyshell.records import complaint
from fuzzyshell.records.types import ColumnLike

LARGEST = 1e100  # its squares must still add up
MOST_SHOWN = 8  # values of a column, in a message
NOT_RATED = ("NR", "WR", "WD", "not rated", "unrated")


@dataclass(frozen=True, eq=False)
class Target:
    """The outcome to predict, as one number for each row."""

    name: str
    values: Array  # NaN where a row has none
    headers: tuple[Any, ...] = ()  # the columns that it was read from
    has_classes: bool = False  # then the values are positions in an output's list of categories

    @property
    def is_binary(self) -> bool:
        """Whether it is a yes or no, held as 1 and 0."""
        values = self.values
        return not self.has_classes and bool(np.all((values == 0) | (values == 1) | np.isnan(values)))


TargetLike = ColumnLike | Target


def read_target(data: Data, target: TargetLike) -> Target:
    """The target from `column`, `column=value`, columns to average as `a,b,c`, or a number for each row."""
    if isinstance(target, Target):
        return target
    if (
        isinstance(target, list | tuple)
        and len(target) != data.size
        and all(isinstance(t, str) for t in target)
    ):
        target = ",".join(target)
    if not isinstance(target, str):
        found = Target("the target", _numbers(*data.beside(target, "target")))
    elif "=" in target and target not in data.headers:
        name, value = (part.strip() for part in target.split("=", 1))
        found = Target(target, _matches(data, name, value), (data.header(name),))
    else:
        names = [target] if target in data.headers else [name.strip() for name in target.split(",")]
        columns = np.array([_numbers(data, name, len(names) > 1) for name in names])
        with np.errstate(invalid="ignore"):
            mean = np.nansum(columns, axis=0) / np.isfinite(columns).sum(axis=0)
        found = Target(target, mean, tuple(map(data.header, names)))
    known = found.values[~np.isnan(found.values)]
    if not len(known):
        raise DataError(f"No row has a value for {found.name}.")
    if (too_large := np.abs(found.values) > LARGEST).any():
        row = int(too_large.argmax())
        raise DataError(
            f"In row {row + 1:,}, {found.name} is {formatting.exact(found.values[row])}, beyond the limit "
            f"of {formatting.exact(LARGEST)}. Correct it, or use a larger unit."
        )
    return found


def _matches(data: Data, name: str, value: str) -> Array:
    """1 where the column has that value. In a column of yes and no, any spelling of either will do."""
    flag = Input(name, categories=YES_NO, yes_no=True)
    flags, wanted = data.read(flag), Data({name: [value]}).read(flag)[0]
    if np.isfinite(wanted) and not np.isinf(flags).any():
        codes = np.abs(flags - wanted)
    else:
        codes = data.read(Input(name, categories=(value,)))
    if not (codes == 0).any():
        seen = [
            str(cell) for cell, _ in Counter(data.cells(name)).most_common(MOST_SHOWN) if cell is not None
        ]
        raise DataError(
            f"No row has '{value}' for {name}. It holds {', '.join(seen) or 'no values'}."
            f"{did_you_mean(value, seen)}"
        )
    return np.where(np.isnan(codes), np.nan, codes == 0)


def _numbers(data: Data, name: str, is_one_of_several: bool = False) -> Array:
    """A column of numbers, of yes and no, or of letter ratings, as numbers."""
    numbers = data.read(Input(name, unit="%"))  # so that 13% is 13
    if not np.isinf(numbers).any():
        return numbers
    flags = data.read(Input(name, categories=YES_NO, yes_no=True))
    if not np.isinf(flags).any():
        return flags
    letters = data.read(Input(name, categories=tuple(RATINGS), missing_codes=NOT_RATED))
    unknown = (letters < 0) | np.isinf(letters)
    cells = data.cells(name)
    # Labels such as a and b are not taken for ratings.
    are_ratings = is_one_of_several or any(
        len(str(cells[row]).strip()) > 1 for row in np.flatnonzero(letters >= 0)
    )
    if not unknown.any() and are_ratings:
        return np.append(list(RATINGS.values()), np.nan)[np.nan_to_num(letters, nan=-1).astype(np.intp)]
    if grades := grade_points(
        sorted({str(cells[row]).strip() for row in np.flatnonzero(~np.isnan(numbers))})
    ):
        return np.array([grades.get(str(cell).strip(), np.nan) for cell in cells], float)
    row = int(np.isinf(numbers).argmax())
    if np.isfinite(numbers).sum() > np.isinf(numbers).sum():
        raise DataError(f"In row {row + 1}, {complaint(Input(name, unit='%'), cells[row])}")
    row = int((unknown if unknown.any() else letters >= 0).argmax())
    if (letters >= 0).sum() > unknown.sum() > 0:
        raise DataError(
            f"In row {row + 1}, {name} is '{cells[row]}', which is not a letter rating such as BBB-."
        )
    raise DataError(
        f"{name} holds words, not numbers. Say which one counts as 1, as in '{name}={cells[row]}'."
    )
