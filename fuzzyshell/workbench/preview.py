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
from fuzzyshell.formatting import significant
from fuzzyshell.language import write
from fuzzyshell.learning.editing import RuleText, edited
from fuzzyshell.model import Example, Expectation, Input, Model
from fuzzyshell.records import Encoded, RecordError
from fuzzyshell.records.cells import Fed
from fuzzyshell.reporting.figures import Responses, Terms
from fuzzyshell.reporting.figures.terms import extent
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.points import decoded
from fuzzyshell.workbench.gauges import Gauge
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
        self.data, self.asked = data, output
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
        self.gauge = Gauge(self.output) if self.output.range and not self.output.categories else None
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
        return {name: typed(record.get(name)) for name in self.rules.inputs}

    def example(self, index: int) -> Entries:
        return self.entries(dict(self.model.examples[index].given))

    def with_example(self, entries: Entries, label: str) -> str:
        """The text with this record as its last example, which expects the result that it has now."""
        decision, output = self.rules.infer(entries), self.output
        given = [
            (each.name, entries[each.name] if each.categories and value < 0 else decoded(each, value))
            for each, value in zip(self.model.inputs, decision.encoded, strict=True)
        ]
        outcome = decision[output.name]
        if outcome.band:
            expected = Expectation(output.name, "is", outcome.band)
        else:
            value = significant(outcome.value or 0, 4)
            expected = Expectation(output.name, "=", value, significant(abs(value) or 1, 1) / 1000)
        block = write(Model((), (), (), examples=(Example(label or None, tuple(given), (expected,)),)))
        text, model = RuleText(self.rules), self.model
        last = max(
            (*model.examples, *model.requirements, *model.logic, *model.outputs), key=lambda each: each.span
        )
        return edited(self.rules, [text.after(text.end_of_block(last), f"\n{block}")]).text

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


def typed(value: object) -> str:
    """A value as the form holds it."""
    if isinstance(value, float):
        return str(value + 0.0).removesuffix(".0")  # the sum turns -0 into 0
    return "" if value is None else str(value)
