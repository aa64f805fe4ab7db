"""The rows that an output can be measured on, and why the others were left out."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets.classes import target_for
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.odds import Odds
from fuzzyshell.datasets.targets import Target, TargetLike
from fuzzyshell.decisions import Batch
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import spell
from fuzzyshell.model import Output
from fuzzyshell.prose import plural
from fuzzyshell.records import Encoded, find_columns
from fuzzyshell.records.types import ColumnLike
from fuzzyshell.rulebase import RuleBase

# A target is on another scale than the output if more than this share of its values lie outside the
# output's range, by more than this share of the range.
MOST_OUTSIDE, RANGE_MARGIN = 0.25, 0.05
KEPT_RESULTS = 3  # for the written rules, and the latest attempts at better ones


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows to fit or measure on: their inputs, target, weights and groups. Indexing it picks rows."""

    columns: list[Array]  # encoded
    target: Array  # on the output's scale
    weights: Array
    groups: Array | None
    rows: Array  # where they stand in the data
    is_binary: bool
    odds: Odds | None = None  # where a yes or no is matched to a scale of points
    notes: Sequence[str] = ()  # on how the rows were chosen and the target was counted
    _scored: deque[tuple[list[Array], RuleBase, Batch]] = field(
        default_factory=partial(deque, maxlen=KEPT_RESULTS), repr=False
    )

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, chosen: Array) -> Cases:
        if chosen.dtype == bool and chosen.all():
            return self
        groups = None if self.groups is None else self.groups[chosen]
        columns = [column[chosen] for column in self.columns]
        target, weights, rows = self.target[chosen], self.weights[chosen], self.rows[chosen]
        return Cases(columns, target, weights, groups, rows, self.is_binary, self.odds, self.notes)

    def is_yes(self, output: Output) -> Array:
        """For a target of yes or no: true where it is yes."""
        return self.target == outcome_range(output)[1]

    def chances(self, output: Output) -> Array:
        """The target from 0 for no to 1 for yes."""
        no, yes = outcome_range(output)
        return (self.target - no) / (yes - no)

    def sample(self, most: int) -> Cases:
        """At most that many rows, evenly spaced."""
        return self if len(self) <= most else self[np.linspace(0, len(self) - 1, most).astype(np.intp)]

    def reweighted(self) -> Cases:
        """The same rows, with weights whose mean is 1."""
        return replace(self, weights=self.weights / self.weights.mean())

    def scored(self, rules: RuleBase) -> Batch:
        """The results of a rule base whose inputs are the first of these columns.

        They are kept, also for copies with the same columns, since some defuzzifiers are slow.
        """
        for columns, known, batch in self._scored:
            if columns is self.columns and known is rules:
                return batch
        own = self.columns[: len(rules.model.inputs)]
        batch = rules.score(Encoded(own, len(self), own))
        self._scored.append((self.columns, rules, batch))
        return batch


def balanced_sample(cases: Cases, most: int) -> Cases:
    """At most that many rows. A rare outcome gets up to half of them, and weights that make up for it."""
    if len(cases) <= most or not cases.is_binary:
        return cases.sample(most)
    is_low = cases.target == cases.target.min()
    rare, common = sorted((np.flatnonzero(is_low), np.flatnonzero(~is_low)), key=len)
    factors = np.zeros(len(cases))
    for rows, count in ((rare, min(len(rare), most // 2)), (common, most - min(len(rare), most // 2))):
        factors[rows[np.linspace(0, len(rows) - 1, count).astype(np.intp)]] = len(rows) / count
    return replace(cases, weights=cases.weights * factors)[factors > 0].reweighted()


def outcome_range(output: Output) -> tuple[float, float]:
    """What no and yes mean on the output's scale: its two ends, or 0 and 1 if it runs below 0 and past 1."""
    low, high = output.range or (0, 1)
    return (0, 1) if low < 0 and high >= 1 else (low, high)


def usable_rows(
    data: Data, target: Target, group: ColumnLike | None = None, weight: ColumnLike | None = None
) -> tuple[Cases, dict[str, int]]:
    """The rows with a target and a weight, as yet without inputs; and how many lack each."""
    weights = data.weights(weight)
    no_target = np.isnan(target.values)
    no_weight = ~(weights > 0) & ~no_target
    neither = 0 if target.is_neither is None else int(target.is_neither.sum())
    unused = {
        **data.left_out,
        "an outcome that is neither good nor bad": neither,
        f"no value for {target.name}": int(no_target.sum()) - neither,
        "no weight": int(no_weight.sum()),
    }
    cases = Cases([], target.values, weights, data.groups(group), np.arange(data.size), target.is_binary)
    cases = replace(cases, notes=[*data.notes, *target.notes])
    return cases[~(no_target | no_weight)], {reason: count for reason, count in unused.items() if count}


def read_cases(
    rules: RuleBase,
    data: Data,
    target: TargetLike,
    output: Output,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
) -> tuple[Cases, dict[str, int]]:
    """The usable rows for which the output has a value, and how many were left out for each reason."""
    wanted = target_for(output, data, target)
    encoded = data.encode(rules.model.inputs)
    _refuse_target_as_input(rules, output, data, wanted)
    cases, unused = usable_rows(data, wanted, group, weight)
    batch = rules.score(encoded)
    no_value = np.isnan(batch[output.name].value[cases.rows])
    reasons = dict((Counter(unused) + refusals(batch, cases.rows[no_value])).most_common())
    cases = cases[~no_value]
    if not len(cases):
        none = "The only row cannot" if data.size == 1 else f"None of the {plural(data.size, 'row')} can"
        raise DataError(f"{none} be used. {account(reasons)}")
    if cases.target.min() == cases.target.max():
        first = cases.target[0]
        value = output.categories[int(first)] if output.categories else formatting.exact(first)
        raise DataError(f"{wanted.name} is {value} in every usable row. Choose a target that varies.")
    is_whole = len(cases) == data.size  # then the columns need no copy
    columns = encoded.columns if is_whole else [column[cases.rows] for column in encoded.columns]
    return on_scale(replace(cases, columns=columns), output, wanted.name), reasons


def _refuse_target_as_input(rules: RuleBase, output: Output, data: Data, target: Target) -> None:
    inputs, sources = rules.model.inputs, rules.model.sources(output.name)
    for variable, place in zip(inputs, find_columns(inputs, data.headers), strict=True):
        if variable.name in sources and data.headers[place] in target.headers:
            raise DataError(
                f"The target {variable.name} is also an input of the rules. Choose another target."
            )


def account(unused: dict[str, int]) -> str:
    """The numbers of rows that were left out, in sentences."""
    return " ".join(f"{count:,} with {reason}." for reason, count in unused.items())


def refusals(batch: Batch, rows: Array) -> Counter[str]:
    """The number of these rows that were refused for each cause. A row counts once, under its first."""
    counts: Counter[str] = Counter()
    for (failed, *_), alike in batch.rows_by_failure(rows):
        name = failed.subject.name or failed.subject.title
        if failed.problem == "unfired":
            counts[f"no rule fired for {name}"] += len(alike)
        elif failed.problem == "assumed":
            counts[f"a broken assumption ({name})"] += len(alike)
        elif failed.problem == "outside" and getattr(failed.subject, "decimals", None) is not None:
            counts[f"{name} outside its range, or not whole"] += len(alike)
        elif failed.problem == "outside":
            counts[f"{name} outside its range or list"] += len(alike)
        else:
            counts[f"{name} {failed.problem}"] += len(alike)
    return counts


def on_scale(cases: Cases, output: Output, name: str) -> Cases:
    """Puts a yes or no on the output's scale. Raises DataError for numbers that are on another."""
    if cases.is_binary:
        no, yes = outcome_range(output)
        return replace(cases, target=np.where(cases.target == 1, float(yes), float(no)))
    if output.range is None or output.outside == "allow":
        return cases
    low, high = output.range
    most_outside, margin = (0, 0) if output.probability else (MOST_OUTSIDE, RANGE_MARGIN * (high - low))
    if np.mean((cases.target < low - margin) | (cases.target > high + margin)) <= most_outside:
        return cases
    values = np.unique(cases.target)
    least, greatest, start, end = map(formatting.exact, (values[0], values[-1], low, high))
    fix = "Choose another target"
    if len(values) == 2:
        fix = f"Say which value counts as 1, as in '{name}={spell(values[0], False)}'"
    raise DataError(
        f"{name} runs from {least} to {greatest}, but {output.name} only from {start} to {end}. "
        f"{fix}, or another output with --output."
    )
