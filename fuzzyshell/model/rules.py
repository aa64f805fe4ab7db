"""Rules, policies, promises and examples, and the model that holds them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Literal

from fuzzyshell.errors import named
from fuzzyshell.model.expressions import (
    Compare,
    Condition,
    Formula,
    Is,
    Name,
    Named,
    Number,
    Part,
    find,
    variables_in,
)
from fuzzyshell.model.precision import decimals_of
from fuzzyshell.model.tables import RuleTable, TableCell
from fuzzyshell.model.variables import Input, Let, Level, Operators, Output, ReasonCode, Term, Variable

Kind = Literal["mamdani", "tsk", "scorecard", "category"]


@dataclass(frozen=True)
class ConcludesTerm(Part):
    """`then y is SET`, `then y is not SET`, `then y is LEVEL` or `then y is CATEGORY`."""

    output: str
    term: str
    negated: bool = False


@dataclass(frozen=True)
class ConcludesFormula(Part):
    """`then y = FORMULA`, or with `+=` or `-=`."""

    output: str
    operator: Literal["=", "+=", "-="]
    formula: Formula


Conclusion = ConcludesTerm | ConcludesFormula


@dataclass(frozen=True)
class Rule(Part):
    """`if CONDITION then CONCLUSIONS`, with its name, label and weight."""

    condition: Condition | None  # None for `always`
    conclusions: tuple[Conclusion, ...]
    name: str | None = None
    label: str | None = None
    weight: Number | None = None
    locked: bool = False
    table: TableCell | None = None  # its place, if it is a cell of a table. Its span is then that cell's.

    @property
    def title(self) -> str:
        return self.label or self.name or f"the rule on line {self.span.line}"


@dataclass(frozen=True)
class Cap(Part):
    """`then y is at best "Band"`, or without `at_best`, `then y is "Band"` for the worst band."""

    output: str
    band: str
    at_best: bool = True


@dataclass(frozen=True)
class Policy(Part):
    """A crisp condition that limits the band of some outputs."""

    condition: Condition
    caps: tuple[Cap, ...]
    name: str | None = None
    label: str | None = None
    reason: ReasonCode | None = None

    @property
    def title(self) -> str:
        return self.label or self.name or f"the policy on line {self.span.line}"

    def limits(self, output: str) -> bool:
        return any(cap.output == output for cap in self.caps)


@dataclass(frozen=True)
class Assumption(Part):
    """An `assume` line: a crisp condition that every valid record meets."""

    condition: Condition
    label: str | None = None

    @property
    def name(self) -> None:
        """It has none, like a rule without a name."""

    @property
    def title(self) -> str:
        return self.label or f"the assumption on line {self.span.line}"


@dataclass(frozen=True)
class Requirement(Part):
    """A `require` line: the output rises, or falls, with the variable."""

    output: str
    variable: str
    rises: bool


@dataclass(frozen=True)
class Expectation(Part):
    """An `expect` line. `expected` is a band's name if the operator is "is", and otherwise a number."""

    output: str
    operator: str
    expected: float | str
    tolerance: float | None = None  # the d of `expect y = 0.5 ± d`


@dataclass(frozen=True)
class Example(Part):
    """A record, and what the rule base is expected to give it."""

    label: str | None
    given: tuple[tuple[str, float | str | None], ...]  # None for `x = missing`
    expectations: tuple[Expectation, ...]


@dataclass(frozen=True)
class Model(Part):
    """A whole rule base, with its names resolved and its faults ruled out."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    rules: tuple[Rule, ...]
    lets: tuple[Let, ...] = ()
    policies: tuple[Policy, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    examples: tuple[Example, ...] = ()
    operators: Operators = Operators()
    title: str | None = None
    conditions: tuple[Named, ...] = ()
    assumptions: tuple[Assumption, ...] = ()

    @cached_property
    def variable(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in (*self.inputs, *self.lets, *self.outputs)}

    @cached_property
    def position(self) -> dict[str, int]:
        """Where each input stands among the inputs."""
        return {variable.name: index for index, variable in enumerate(self.inputs)}

    @cached_property
    def output(self) -> dict[str, Output]:
        return {output.name: output for output in self.outputs}

    def chosen_output(self, name: str | None) -> Output:
        """The output of that name, or else the last one declared."""
        return self.outputs[-1] if name is None else self.output[named("output", name, list(self.output))]

    @property
    def logic(self) -> tuple[Rule | Policy, ...]:
        return (*self.rules, *self.policies)

    @cached_property
    def tables(self) -> dict[RuleTable, list[Rule]]:
        """Each table, with the rules of its cells."""
        found: dict[RuleTable, list[Rule]] = {}
        for rule in self.rules:
            if rule.table:
                found.setdefault(rule.table.table, []).append(rule)
        return found

    @cached_property
    def shown(self) -> list[Let]:
        """The lets that appear in results."""
        return [let for let in self.lets if let.shown]

    @cached_property
    def decimals(self) -> dict[str, int | None]:
        """The most decimal places that each variable's values have: 0 if whole, and None if unknown."""
        found: dict[str, int | None] = {}
        for name in self.order:
            found[name] = decimals_of(self.variable[name], found)
        return found

    @cached_property
    def conclusions(self) -> dict[str, list[tuple[Rule, Conclusion]]]:
        """What the rules conclude on each output."""
        found: dict[str, list[tuple[Rule, Conclusion]]] = {name: [] for name in self.output}
        for rule in self.rules:
            for conclusion in rule.conclusions:
                found[conclusion.output].append((rule, conclusion))
        return found

    def concluded_term(self, conclusion: Conclusion) -> Term | None:
        if isinstance(conclusion, ConcludesFormula):
            return None
        return self.output[conclusion.output].term.get(conclusion.term)  # a category is none

    def concluded_formula(self, conclusion: Conclusion) -> Formula | None:
        """The conclusion's own formula or its level's; None for a Mamdani set or a category."""
        if isinstance(conclusion, ConcludesFormula):
            return conclusion.formula
        term = self.concluded_term(conclusion)
        return term.form.formula if term and isinstance(term.form, Level) else None

    def read_by(self, part: Rule | Policy, conclusion: Conclusion | None = None) -> list[str]:
        """The variables in its condition, and in the formulas of that conclusion or else of all."""
        own = part.conclusions if isinstance(part, Rule) else ()
        formulas = map(self.concluded_formula, [conclusion] if conclusion else own)
        return variables_in((part.condition, *formulas))

    def kind_of(self, conclusion: Conclusion) -> Kind:
        if self.output[conclusion.output].categories:
            return "category"
        if isinstance(conclusion, ConcludesFormula) and conclusion.operator != "=":
            return "scorecard"
        return "mamdani" if self.concluded_formula(conclusion) is None else "tsk"

    def kind(self, output: str) -> Kind:
        if self.output[output].categories:
            return "category"
        for _, conclusion in self.conclusions[output]:
            return self.kind_of(conclusion)
        return "tsk" if self.output[output].start is None else "scorecard"

    def is_type2(self, output: str) -> bool:
        return output in self._type2_outputs

    @cached_property
    def _type2_outputs(self) -> set[str]:
        return set(filter(self._has_type2_terms, self.output))

    def _has_type2_terms(self, output: str) -> bool:
        pairs = self.conclusions[output]
        tested = find(Is, tuple(rule.condition for rule, _ in pairs))
        terms = [self.variable[test.variable].term.get(test.term) for test in tested]
        terms += [self.concluded_term(conclusion) for _, conclusion in pairs]
        return any(term is not None and term.is_type2 for term in terms)

    @cached_property
    def comparisons(self) -> list[Compare]:
        return list(find(Compare, (self.rules, self.lets, self.policies, self.assumptions)))

    @cached_property
    def thresholds(self) -> dict[str, set[float]]:
        """The plain numbers that each variable is compared with."""
        found: dict[str, set[float]] = {name: set() for name in self.variable}
        for comparison in self.comparisons:
            for pair in pairwise(comparison.sides):
                match pair:
                    case (Name() as name, Number() as number) | (Number() as number, Name() as name):
                        found[name.variable].add(number.value)
        return found

    @cached_property
    def averaged(self) -> set[str]:
        """The variables that some output other than a scorecard reads."""
        outputs = (name for name in self.output if self.kind(name) != "scorecard")
        return {source for name in outputs for source in self.reads[name]}

    @cached_property
    def reads(self) -> dict[str, list[str]]:
        """The variables that each variable is computed from directly."""
        reads = {variable.name: list[str]() for variable in self.inputs}
        reads |= {let.name: variables_in(let.formula) for let in self.lets}
        for name, pairs in self.conclusions.items():
            rules = tuple((rule.condition, self.concluded_formula(c)) for rule, c in pairs)
            reads[name] = variables_in((rules, self.output[name].uncertainties))
        return reads

    @cached_property
    def order(self) -> list[str]:
        """Every variable after those that it reads. Raises `graphlib.CycleError` for a cycle."""
        return list(TopologicalSorter(self.reads).static_order())

    def sources(self, name: str) -> set[str]:
        """Every variable that this one depends on, however indirectly."""
        found = set(self.reads[name])
        for other in reversed(self.order):
            if other in found:
                found.update(self.reads[other])
        return found

    def policy_sources(self, output: str) -> set[str]:
        """Every variable that the output's policies depend on."""
        read = variables_in(tuple(each.condition for each in self.policies if each.limits(output)))
        return {source for name in read for source in (name, *self.sources(name))}
