"""A text that has no errors, made ready to answer the form."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.data import Data
from fuzzyshell.decisions import Decision
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.explaining.explanation import Explanation
from fuzzyshell.explaining.trace import Reading
from fuzzyshell.model import Input
from fuzzyshell.records import Encoded, RecordError
from fuzzyshell.records.cells import Fed
from fuzzyshell.reporting.figures import Responses, Terms
from fuzzyshell.reporting.figures.terms import extent
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.points import decoded
from fuzzyshell.workbench.sketches import AggregatedSet, Outlines, outlines, sketch

Entries = dict[str, str]  # the form as it was typed, by input; an empty text is a missing value


@dataclass(frozen=True)
class Slide:
    """A slider's stretch, and the outline of each term over it."""

    low: float
    high: float
    step: float
    outlines: Outlines


class Answer(NamedTuple):
    """The decision on the form's record, with its explanation."""

    decision: Decision
    explanation: Explanation | None  # None for a record that is refused

    @property
    def readings(self) -> dict[str, Reading]:
        return self.explanation.trace.readings if self.explanation else {}


class Preview:
    """A rule base without errors, prepared to score the form and draw its plots.

    It is slow to make and quick to ask. Data that does not fit the rules is set aside, and `misfit` says why.
    """

    def __init__(self, rules: RuleBase, output: str | None = None, data: Data | None = None) -> None:
        self.rules, self.model, self.terms = rules, rules.model, Terms(rules)
        self.data = data
        output = output if output in rules.outputs else None
        self.rows: Encoded | None = None
        self.misfit = ""
        try:
            self.rows = data.encode(self.model.inputs) if data else None
            self.responses = Responses(rules, output, self.rows)
        except FuzzyshellError as error:
            self.misfit, self.responses = str(error), Responses(rules, output)
        self.explainer, self.output = self.responses.explainer, self.responses.output
        numbers = [each for each in self.model.inputs if not (each.categories or each.is_date)]
        self.slides = {each.name: self._slide(each) for each in numbers}
        lets = [each for each in self.model.lets if each.terms]
        self.sketches = {each.name: sketch(self.terms, each.name, *extent(each, each.terms)) for each in lets}
        self._union = (
            AggregatedSet(self.terms, self.output) if AggregatedSet.suits(self.model, self.output) else None
        )
        self.defaults = self._defaults()
        if explanation := self.answer(self.defaults).explanation:
            explanation.to_dict(remedies=False)  # compiles what the first move of a slider would wait for

    @property
    def outline(self) -> object:
        """What the page's controls are made from. Most edits leave it as it was."""
        inputs = [(each.name, each.title, each.column) for each in self.model.inputs]
        return self.data, self.misfit, self.output.title, inputs, self.responses.names, self.terms.names

    def answer(self, entries: Entries) -> Answer:
        decision = self.rules.decide(entries)
        try:
            return Answer(decision, self.explainer.explain(decision))
        except RecordError:
            return Answer(decision, None)

    def union(self, answer: Answer) -> Outlines | None:
        if self._union is None:
            return None
        steps = answer.explanation.trace.fired(self.output.name) if answer.explanation else []
        return outlines(*self._union(steps))

    def entries(self, record: Mapping[str, object]) -> Entries:
        return {name: _typed(record.get(name)) for name in self.rules.inputs}

    def example(self, index: int) -> Entries:
        return self.entries(dict(self.model.examples[index].given))

    def row(self, index: int) -> Entries:
        """A cell that the rules would refuse comes as it was written, so that they refuse it here too."""
        assert self.rows is not None
        record = {}
        for at, variable in enumerate(self.model.inputs):
            value = self.rows.columns[at][index]
            is_odd = math.isinf(value) or (variable.categories and value < 0)
            cell = self.rows.cell(at, index) if is_odd else decoded(variable, value)
            record[variable.name] = cell.cell if isinstance(cell, Fed) else cell
        return self.entries(record)

    def _defaults(self) -> Entries:
        """The first example, or else the reference, or else the middle of each input."""
        if self.model.examples:
            return self.example(0)
        with suppress(FuzzyshellError):
            return self.entries(self.explainer.reference.record)
        scales = self.explainer.usual_ranges
        return self.entries(
            {each.variable.name: decoded(each.variable, each.choices()[0]) for each in scales}
        )

    def _slide(self, variable: Input) -> Slide:
        scale = self.explainer.usual_ranges[self.model.position[variable.name]]
        low, high = self.responses.extent(variable.name)
        given = [dict(each.given).get(variable.name) for each in self.model.examples]
        reach = high - low  # an example far beyond the terms would squeeze them out of sight
        near = [each for each in given if isinstance(each, float) and low - reach <= each <= high + reach]
        low, high = min([low, *near]), max([high, *near])
        step = scale.step(high - low)
        outward = [math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step]
        low, high = scale.rounded(np.array(outward), step).tolist()
        if variable.range and low % step and high - low > 20 * step:  # so that the stops are round numbers
            low = scale.rounded(np.array([math.ceil(low / step - 1e-9) * step]), step).item()
        return Slide(low, high, step, sketch(self.terms, variable.name, low, high).outlines)


def _typed(value: object) -> str:
    return "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")
