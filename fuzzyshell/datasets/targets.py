"""What `--target` names: a number, a yes or no, or letter ratings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.ordering import RATINGS, grade_points
from fuzzyshell.datasets.outcomes import count_values
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import YES_NO, Input
from fuzzyshell.prose import listed
from fuzzyshell.records import complaint
from fuzzyshell.records.types import ColumnLike

LARGEST = 1e100  # its squares must still add up
# Two columns are on one scale if their means are within this many standard deviations of the wider one, and
# that is at most this many times wider. Agencies that rate the same borrowers are far closer.
MOST_APART, MOST_WIDER = 2, 3
NOT_RATED = ("NR", "WR", "WD", "not rated", "unrated")


@dataclass(frozen=True, eq=False)
class Target:
    """The outcome to predict, as one number for each row."""

    name: str
    values: Array  # NaN where a row has none
    headers: tuple[Any, ...] = ()  # the columns that it was read from
    has_classes: bool = False  # then the values are positions in an output's list of categories
    yes: tuple[str, ...] = ()  # the column's values that count as 1, if they were listed
    is_neither: Array | None = None  # true where a value counts neither as 1 nor as 0
    notes: Sequence[str] = ()  # on how it was counted

    @property
    def is_binary(self) -> bool:
        """Whether it is a yes or no, held as 1 and 0."""
        values = self.values
        return not self.has_classes and bool(np.all((values == 0) | (values == 1) | np.isnan(values)))


TargetLike = ColumnLike | Target


def read_target(data: Data, target: TargetLike) -> Target:
    """The target from `column`, `column=a,b; neither=c`, the mean of `a,b,c`, or a number for each row."""
    if isinstance(target, Target):
        return target
    if (
        isinstance(target, list | tuple)
        and len(target) != data.size
        and all(isinstance(t, str) for t in target)
    ):
        target = ",".join(target)
    if isinstance(target, str):
        _refuse_condition(target, data)
    if not isinstance(target, str):
        found = Target("the target", _numbers(*data.beside(target, "target")))
    elif "=" in target and target not in data.headers:
        name, listed_values = _parted(target, data)
        values, yes, is_neither, notes = count_values(*data.beside(name, "target"), listed_values)
        title = f"{name}={','.join(yes)}" if is_neither.any() else target
        found = Target(title, values, (data.header(name),), yes=yes, is_neither=is_neither, notes=notes)
    else:
        found = _mean(data, target)
    known = found.values[~np.isnan(found.values)]
    if not len(known):
        raise DataError(f"No row has a value for {found.name}.")
    if (too_large := np.abs(found.values) > LARGEST).any():
        row = int(too_large.argmax())
        raise DataError(
            f"In {data.place(row)}, {found.name} is {formatting.exact(found.values[row])}, beyond the limit "
            f"of {formatting.exact(LARGEST)}. Correct it, or use a larger unit."
        )
    return found


def _folded_headers(data: Data) -> set[str]:
    return {str(each).strip().casefold() for each in data.headers}


def _refuse_condition(target: str, data: Data) -> None:
    """`dpd>=90` is no target, unless a header starts that way."""
    found = re.match(r"([^=<>!]+)(?:[<>]=?|!=)[^=,]*", target)
    headers = _folded_headers(data)
    is_header = found and any(each.startswith(found[0].strip().casefold()) for each in headers)
    if found and not is_header and found[1].strip().casefold() in headers:
        raise DataError(
            "--target takes a column or its values, not a condition. Save a line like "
            f"'bad = degree({found[0].strip()})' in a file, and give --feed FILE --target bad."
        )


def _parted(target: str, data: Data) -> tuple[str, str]:
    """The column, and what follows its `=`. A header may have that sign too, as `dpd>=90` has."""
    signs = [at for at, letter in enumerate(target) if letter == "="]
    headers = _folded_headers(data)
    at = next((at for at in reversed(signs) if target[:at].strip().casefold() in headers), signs[0])
    return target[:at].strip(), target[at + 1 :].strip()


def _mean(data: Data, text: str) -> Target:
    """One column, or the mean of several. Those must be on one scale, as the ratings of agencies are."""
    names = [text] if text in data.headers else [name.strip() for name in text.split(",")]
    columns = np.array([_numbers(*data.beside(name, "target"), len(names) > 1) for name in names])
    known = [(name, each[~np.isnan(each)]) for name, each in zip(names, columns, strict=True)]
    for (name, one), (other_name, other) in combinations([each for each in known if len(each[1]) > 1], 2):
        if not _are_alike(one, other):
            ranges = [" to ".join(map(formatting.rounded, (x.min(), x.max()))) for x in (one, other)]
            raise DataError(
                f"--target {text} asks for the mean of these columns, but {name} runs from {ranges[0]} and "
                f"{other_name} from {ranges[1]}. Fit one target at a time, or make the mean with --feed."
            )
    with np.errstate(invalid="ignore"):
        mean = np.nansum(columns, axis=0) / np.isfinite(columns).sum(axis=0)
    notes = [f"The target is the mean of {listed(names)}, or of those that a row has."] if names[1:] else []
    return Target(text, mean, tuple(map(data.header, names)), notes=notes)


def _are_alike(one: Array, other: Array) -> bool:
    """Whether two columns have about the same middle and spread."""
    with np.errstate(all="ignore"):
        narrow, wide = sorted([one.std(), other.std()])
        return bool(abs(one.mean() - other.mean()) <= MOST_APART * wide <= MOST_APART * MOST_WIDER * narrow)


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
        raise DataError(f"In {data.place(row)}, {complaint(Input(name, unit='%'), cells[row])}")
    row = int((unknown if unknown.any() else letters >= 0).argmax())
    if (letters >= 0).sum() > unknown.sum() > 0:
        raise DataError(
            f"In {data.place(row)}, {name} is '{cells[row]}', which is not a letter rating such as BBB-."
        )
    raise DataError(
        f"{name} holds words, not numbers. Say which one counts as 1, as in '{name}={cells[row]}'."
    )
