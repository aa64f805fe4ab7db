"""A column of classes, which is the target for an output that is a category."""

from dataclasses import replace

import numpy as np

from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.targets import Target, TargetLike, read_target
from fuzzyshell.errors import did_you_mean
from fuzzyshell.model import Input, Output
from fuzzyshell.prose import quoted


def target_for(output: Output, data: Data, target: TargetLike) -> Target:
    """The target as that output can match it. For a category, each value is a position in its list."""
    if not output.categories or isinstance(target, Target):
        return read_target(data, target)
    needed = f"{output.name} is a category, so its target is a column of {quoted(output.categories)}."
    if isinstance(target, str) and "=" in target and target not in data.headers:
        if not output.yes_no:
            raise DataError(f"{needed} Name that column alone, or choose another output with --output.")
        found = read_target(data, target)
        return replace(found, has_classes=True)
    source, name = data.beside(target, "target")
    headers = (data.header(name),) if source is data else ()
    values = source.read(Input(name, categories=output.categories, yes_no=output.yes_no))
    if (unknown := np.isinf(values) | (values < 0)).any():
        row = int(unknown.argmax())
        cell = str(source.cells(name)[row])
        is_slip = np.sum(~unknown & ~np.isnan(values)) > 0
        fix = did_you_mean(cell, output.categories) or (
            " Correct it, or leave it empty." if is_slip else " Choose another output with --output."
        )
        raise DataError(f"In {source.place(row)}, {name} is '{cell}'. {needed}{fix}")
    if np.isnan(values).all():
        raise DataError(f"No row has a value for {name}.")
    return Target(name, values, headers, has_classes=True)
