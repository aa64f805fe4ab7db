"""`learn`: tunes a rule base on data, and measures the written file before and after."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from fuzzyshell.analysis.differences import differences
from fuzzyshell.errors import UsageError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import phrase
from fuzzyshell.learning.cases import Cases, account, chosen_output, outcome_range, read_cases
from fuzzyshell.learning.data import Data, DataError
from fuzzyshell.learning.editing import with_note, with_slopes, without_flat_slopes, without_rules
from fuzzyshell.learning.evaluation import TITLES, Evaluation
from fuzzyshell.learning.fitting import Fit, fit
from fuzzyshell.learning.methods import METHODS
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.pruning import useless_rules
from fuzzyshell.learning.splits import held_out
from fuzzyshell.learning.survey import SAMPLE_ROWS, idle_rules
from fuzzyshell.learning.validation import Schedule, Stage
from fuzzyshell.model import Output, Rule
from fuzzyshell.rulebase import RuleBase

FEWEST_ROWS = 15  # to train on
_BLAS = ThreadpoolController()


@dataclass(eq=False)
class Learned:
    """`before` and `after` measure the two files on the "training" rows, and on any "test" rows."""

    original: RuleBase
    rulebase: RuleBase
    output: str
    before: dict[str, Evaluation]
    after: dict[str, Evaluation]
    test_rows: np.ndarray  # positions in the data
    unused: dict[str, int]  # rows, by the reason
    history: list[Stage]
    strength: float | None  # of the prior, as chosen by validation
    idle: list[Rule]
    pruned: list[Rule]
    promises: dict[str, str]  # each `require`, and its standing in the written file
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        part = list(self.after)[-1]
        return f"Learned({part} rows: {self.before[part]!r} before, {self.after[part]!r} after)"

    @property
    def improved(self) -> bool:
        return self.rulebase.text != self.original.text

    @cached_property
    def changes(self) -> list[str]:
        return [each.words for each in differences(self.original.model, self.rulebase.model)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "output": self.output,
            "improved": self.improved,
            "rows": {part: each.rows for part, each in self.after.items()},
            "unused": self.unused,
            "before": {part: each.figures for part, each in self.before.items()},
            "after": {part: each.figures for part, each in self.after.items()},
            "strength": self.strength,
            "changes": self.changes,
            "idle": [rule.title for rule in self.idle],
            "pruned": [rule.title for rule in self.pruned],
            "promises": self.promises,
            "notes": self.notes,
            "history": [stage._asdict() for stage in self.history],
        }


def learn(
    rules: RuleBase,
    data: Any,
    target: Any,
    *,
    output: str | None = None,
    holdout: float = 0.2,
    group: Any = None,
    weight: Any = None,
    seed: int = 0,
    method: str = "newton",
    epochs: int | None = None,
    seconds: float | None = None,
    linear: bool = False,
    prune: bool = False,
    progress: Callable[[Stage], object] | None = None,
) -> Learned:
    """The same rule base with better numbers, or as it was if the data cannot better them.

    `linear` lets constant conclusions grow slopes, and `prune` removes rules that the data can do without.
    """
    if method not in METHODS:
        raise UsageError(f"There is no method '{method}'. Choose one of {', '.join(METHODS)}.")
    if not 0 <= holdout < 1 or seed < 0 or (epochs is not None and epochs < 1):
        raise UsageError(
            "The holdout is a fraction below 1, such as 0.2; the seed starts at 0, and the epochs at 1."
        )
    data, chosen = Data.of(data, rules.model.inputs), chosen_output(rules.model, output)
    cases, unused = read_cases(rules, data, target, chosen, group, weight)
    is_test = held_out(cases.target, holdout, cases.groups, seed)
    parts = {"training": cases[~is_test]} | ({"test": cases[is_test]} if is_test.any() else {})
    before = {part: Evaluation(rules, chosen, rows, unused) for part, rows in parts.items()}
    training = _training(rules, chosen, parts["training"], unused)
    notes = _on_direction(rules, chosen, training, target)

    schedule = Schedule(METHODS[method], epochs, time.monotonic() + (seconds or np.inf), progress)
    promises, idle = Promises(rules), idle_rules(rules, chosen, training)
    # One thread: the matrices are small, and the same seed must give the same file on any machine.
    with _BLAS.limit(limits=1):
        found, pruned = _tuned(rules, chosen, training, idle, promises, schedule, seed, linear, prune)
    tuned = found.rulebase if found.rulebase and found.rulebase.text != rules.text else rules
    after = {part: Evaluation(tuned, chosen, rows, unused) for part, rows in parts.items()}
    if tuned is not rules:
        notes += _on_other_outputs(rules, tuned, chosen, training)
        tuned = RuleBase(with_note(tuned.text, _note(data, target, before, after)), rules.name)
    elif found.rulebase:
        notes.append("The written numbers are as good as any that the data suggests, so they are kept.")
    return Learned(
        rules,
        tuned,
        chosen.name,
        before,
        after,
        cases.rows[is_test],
        unused,
        schedule.history,
        found.choice.strength if found.choice else None,
        idle,
        pruned,
        {phrase(verdict.requirement): verdict.status for verdict in promises.verdicts(tuned)},
        notes + [found.verdict] * bool(found.verdict),
    )


def _tuned(
    rules: RuleBase,
    output: Output,
    cases: Cases,
    idle: list[Rule],
    promises: Promises,
    schedule: Schedule,
    seed: int,
    linear: bool,
    prune: bool,
) -> tuple[Fit, list[Rule]]:
    resting = set(idle)

    def fitted(start: RuleBase) -> Fit:
        grown = with_slopes(start, output, resting) if linear else start
        found = fit(
            grown, output, cases, [rule for rule in grown.rules if rule in resting], promises, schedule, seed
        )
        if linear and found.rulebase:
            return found._replace(rulebase=without_flat_slopes(found.rulebase, start, output))
        return found

    found = fitted(rules)
    if not prune:
        return found, []
    tuned = found.rulebase or rules
    useless = useless_rules(
        tuned, output, cases, {at for at, r in enumerate(rules.rules) if r in resting}, promises
    )
    if useless:
        fewer = without_rules(rules, [rules.rules[at] for at in useless])
        refitted = None if promises.broken_by(fewer) else fitted(fewer).rulebase
        found = Fit(refitted or without_rules(tuned, [tuned.rules[at] for at in useless]), "", found.choice)
    return found, [rules.rules[at] for at in useless]


def _training(rules: RuleBase, output: Output, cases: Cases, unused: dict[str, int]) -> Cases:
    """The rows to fit, with weights that average 1. A default does not depend on any number that is tuned."""
    cases = cases[~cases.scored(rules)[output.name].defaulted]
    if len(cases) < FEWEST_ROWS:
        shortage = f"Only {len(cases)} rows are left to train on, and {FEWEST_ROWS} is the least."
        raise DataError(f"{shortage} {account(unused)}".strip())
    if cases.groups is not None and (count := len(np.unique(cases.groups))) < 3:
        raise DataError(f"The training rows fall in too few groups: {count}, where validation needs 3.")
    if (
        cases.is_binary
        and (rarer := min(int(np.sum(cases.target == end)) for end in outcome_range(output))) < 2
    ):
        raise DataError(f"The rarer outcome is in {rarer} of the training rows. That is too few.")
    return cases.reweighted()


def _on_direction(rules: RuleBase, output: Output, cases: Cases, target: Any) -> list[str]:
    """Rules that rank the rows backwards usually mean `denied` where `denied=0` was meant."""
    if _trend(cases.scored(rules)[output.name].value, cases.target) >= 0:
        return []
    words = f"{output.name} falls where the target rises."
    if cases.is_binary and isinstance(target, str):
        name, _, value = (part.strip() for part in target.partition("="))
        other = {"": f"'{name}=0'", "1": f"'{name}=0'", "0": f"'{name}=1'"}.get(value, "the other outcome")
        words += f" Did you mean {other} as the target?"
    columns = dict(zip(rules.inputs, cases.columns, strict=True))
    agreement = sum(
        _trend(columns[each.variable], cases.target) * (1 if each.rises else -1)
        for each in rules.model.requirements
        if each.output == output.name and each.variable in columns
    )
    if agreement < 0:
        raise DataError(f"{words} The data runs against the file's `require` lines.")
    return [f"As written, {words}"]


def _trend(values: Array, target: Array) -> int:
    """1 or -1 where the two plainly go together or apart, and otherwise 0."""
    known = ~np.isnan(values)
    with np.errstate(all="ignore"):
        score = np.corrcoef(values[known], target[known])[0, 1] * known.sum() ** 0.5 if known.sum() > 2 else 0
    return int(score > 4) - int(score < -4)


def _on_other_outputs(rules: RuleBase, tuned: RuleBase, output: Output, cases: Cases) -> list[str]:
    if not (others := [name for name in rules.outputs if name != output.name]):
        return []
    before, after = map(cases.sample(SAMPLE_ROWS).scored, (rules, tuned))
    moved = [
        name for name in others if not np.array_equal(before[name].value, after[name].value, equal_nan=True)
    ]
    return [f"The values of {name} change too. Mark it `locked` to keep them." for name in moved]


def _note(data: Data, target: Any, before: dict[str, Evaluation], after: dict[str, Evaluation]) -> str:
    part = list(after)[-1]
    metric = "auc" if "auc" in after[part].figures else "brier" if after[part].is_binary else "rmse"
    source = f" of {data.name}" if data.name else ""
    aim = f" for {target}" if isinstance(target, str) else ""
    figures = f"{after[part].figures[metric]:.3g}, was {before[part].figures[metric]:.3g}"
    return f"on {after['training'].rows:,} rows{source}{aim}. {part.capitalize()} {TITLES[metric]} {figures}."
