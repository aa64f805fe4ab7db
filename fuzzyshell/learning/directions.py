"""Noticing a target that is the wrong way round, as `denied` is where `denied=0` was meant."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import DataError
from fuzzyshell.engine import Circuit
from fuzzyshell.evaluation.chances import Link
from fuzzyshell.fuzzy.averages import middle
from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.tunable import SAMPLE_ROWS
from fuzzyshell.model import Output
from fuzzyshell.rulebase import RuleBase

CLEAR_TREND = 4  # standard errors of a correlation, past which chance does not explain it
MOST_RULES = 1000  # in the regression on them
TURNED = -0.3  # the correlation of an output before and after tuning, below which it was turned round
OPPOSITES = {"": "0", "1": "0", "0": "1", "yes": "no", "no": "yes", "true": "false", "false": "true"}


class DirectionCheck:
    """Compares the direction of the target with that of the rules, before tuning and after.

    `cases` have the target of the link's fitted output. `target` is the user's text for it, if any.
    """

    def __init__(self, rules: RuleBase, link: Link, cases: Cases, target: str | None) -> None:
        self._rules, self._link, self._cases, self._target = rules, link, cases, target
        self._trend = _trend(cases.scored(rules)[link.fitted_output.name].measure, cases.target)

    def check_target(self) -> list[str]:
        """Raises if the rules rank the rows backwards and the file says which way is right. Returns notes."""
        if self._trend >= 0 or self._link.output.categories:  # a class is matched by its name
            return []
        link, problem = self._link, f"{self._link.output.name} falls where the target rises."
        if self._agreement < 0:
            raise DataError(f"{problem} {self._advice} The data runs against the file's `require` lines.")
        if self._agreement == 0:  # with more, the data bears the file out, and the rules' own signs are wrong
            model, fitted = self._rules.model, link.fitted_output.name
            for output in (link.output, *model.outputs):
                is_affected = fitted in {output.name, *model.sources(output.name)}
                if is_affected and output.higher_is_better is not None:
                    raise DataError(f"{problem} {_would_turn(output)} {self._advice}")
        if link.odds or (link.probability and self._agreement == 0):
            raise DataError(f"{problem} Tuning would turn its scale upside down. {self._advice}")
        return [f"As written, {problem}" + ("" if self._agreement > 0 else f" {self._advice}")]

    def check_fit(self, tuned: RuleBase, cases: Cases) -> list[str]:
        """Raises if tuning has turned an output that has a direction. On few rows only the fit shows that.

        Where nothing has confirmed the direction, it returns a note of what a high value now stands for.
        """
        if self._agreement > 0:
            return []
        if directed := [each for each in self._rules.model.outputs if each.higher_is_better is not None]:
            before, after = map(cases.sample(SAMPLE_ROWS).scored, (self._rules, tuned))
            for output in directed:
                if _correlation(before[output.name].measure, after[output.name].measure) < TURNED:
                    raise DataError(f"{_would_turn(output)} {self._advice}")
        has_direction = self._cases.is_binary or self._link.output in directed
        if self._link.output.categories:
            return []
        return [self._meaning()] if has_direction and self._trend <= 0 else []

    def _meaning(self) -> str:
        output = self._link.output
        if not self._cases.is_binary:
            outcome = f"a high {self._target or 'target'}"
        elif self._target and "=" in self._target:
            outcome = f"the rows with {self._target}"
        else:
            outcome = f"the rows where {self._target or 'the target'} is 1 or yes"
        note = f"A high {output.name} now stands for {outcome}."
        if self._trend < 0:  # `check_target` has given the advice
            return note
        if output.higher_is_better is None:
            return f"{note} Check that you meant this."
        declared = _declared(output)
        return f"{note} The file says `higher is {declared}`, so check that this is the {declared} outcome."

    @cached_property
    def _agreement(self) -> int:
        """How many `require` lines the data clearly bears out, less those that it runs against.

        Without a verdict from those, it is 1 if the data bears out most of a scorecard's rules. One heavy
        rule with the wrong sign can then turn the whole, and the target is not to blame.
        """
        link, cases = self._link, self._cases
        columns = dict(zip(self._rules.inputs, cases.columns, strict=True))
        signs = {link.output.name: -1 if link.is_reversed else 1, link.fitted_output.name: 1}
        agreement = sum(
            _trend(columns[each.variable], cases.target) * signs[each.output] * (1 if each.rises else -1)
            for each in self._rules.model.requirements
            if each.output in signs and each.variable in columns
        )
        return agreement or int(self._trend <= 0 and self._rules_borne_out() > 0)

    def _rules_borne_out(self) -> int:
        """How many rules of a scorecard clearly push the right way, less the others, by a regression."""
        name, cases = self._link.fitted_output.name, self._cases.sample(SAMPLE_ROWS)
        count = len(self._rules.model.conclusions[name])
        if self._rules.model.kind(name) != "scorecard" or not 0 < count <= min(MOST_RULES, len(cases) / 4):
            return 0

        def points(circuit: Circuit) -> list[Node]:
            return [middle(each.weight) * middle(each.value) for each in circuit.results[name].contributions]

        table = np.array(self._rules.engine.view(points).many(cases.columns, len(cases)), float)
        table, target = table - table.mean(axis=1, keepdims=True), cases.target - cases.target.mean()
        inverse = np.linalg.pinv(table @ table.T, hermitian=True)
        slopes = inverse @ (table @ target)
        errors = np.std(target - slopes @ table) * inverse.diagonal().clip(0) ** 0.5
        return int(np.sign(slopes)[np.abs(slopes) > CLEAR_TREND * errors].sum())

    @property
    def _advice(self) -> str:
        if not self._cases.is_binary:
            return "Give a target that rises with the output, such as a top value less this column."
        advice = _other_outcome(self._target)
        if self._link.is_reversed:
            probability = self._link.fitted_output.name
            advice += f" Or match this target to {probability}, with --output {probability}."
        return advice


def _other_outcome(target: str | None) -> str:
    if target is None:
        return "Did you mean the other outcome as the target? Then swap its 0 and 1."
    name, value = (part.strip() for part in (target.rsplit("=", 1) if "=" in target else (target, "")))
    if other := OPPOSITES.get(value.casefold()):
        return f"Did you mean '{name}={other}' as the target?"
    return f"Did you mean the other outcome as the target? Write '{name}=' and then its value."


def _declared(output: Output) -> str:
    return "better" if output.higher_is_better else "worse"


def _would_turn(output: Output) -> str:
    return f"Tuning would turn {output.name} upside down, against its `higher is {_declared(output)}`."


def _trend(values: Array, target: Array) -> int:
    """1 or -1 where the two clearly go together or apart, and otherwise 0."""
    z_score = _correlation(values, target) * np.isfinite(values).sum() ** 0.5
    return int(np.sign(z_score)) if abs(z_score) > CLEAR_TREND else 0


def _correlation(first: Array, second: Array) -> float:
    """Pearson's correlation over the rows that have both values. It is 0 if either does not vary."""
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 3 or not np.ptp(first[known]) or not np.ptp(second[known]):
        return 0
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.corrcoef(first[known], second[known])[0, 1]))
