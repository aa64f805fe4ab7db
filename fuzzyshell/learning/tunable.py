"""Confirmed the parameters of a rule base: numbers that lead to the output, are not locked, and have rows."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.engine import Circuit
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import Node, constant, indicator, ratio, total, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.conclusions import (
    START_DEVIATION,
    OutputSpread,
    add_coefficients,
    coefficients,
    keep_requirement,
)
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.learning.premises import (
    DEGREE_DEVIATION,
    SIZE_DEVIATION,
    SMALLEST_SHARE,
    add_terms,
    fixed_places,
    keep_coverage,
)
from fuzzyshell.model import (
    Conclusion,
    Is,
    Model,
    Not,
    Output,
    Product,
    Requirement,
    Rule,
    find,
    variables_in,
)
from fuzzyshell.rulebase import RuleBase

LOG_ODDS_UNIT = 2.0  # about the standard deviation of the logistic distribution
DEVIATIONS_IN_RANGE = 4  # for an output that does not vary yet: two on each side of the middle
SMALLEST_FIRING = 1e-3  # as a share of all the rules' firing; a weaker rule has no say in the row
SAMPLE_ROWS = 20_000  # enough for a mean, a deviation or a comparison


def outputs_leading_to(model: Model, output: Output) -> list[Output]:
    """The output, and the outputs that it is computed from, in the file's order."""
    names = {output.name, *model.sources(output.name)}
    return [each for each in model.outputs if each.name in names]


def idle_rules(rules: RuleBase, output: Output, cases: Cases) -> list[Rule]:
    """The rules that lead to the output, but fire for none of the rows."""
    names = [each.name for each in outputs_leading_to(rules.model, output)]

    def firing(circuit: Circuit) -> list[Node]:
        flags = []
        for name in names:
            result = circuit.results[name]
            weights = [contribution.weight[1] for contribution in result.contributions]
            mass = constant(1) if circuit.model.kind(name) == "scorecard" else total(weights)
            underflows = result.fired & (mass <= 0)  # then nothing can be said against any rule
            flags += [(ratio(weight, mass) > SMALLEST_FIRING) | underflows for weight in weights]
        return flags

    view = rules.engine.view(firing)
    candidates = [rule for name in names for rule, _ in rules.model.conclusions[name]]
    has_fired = np.zeros(len(candidates), bool)
    for start in range(0, len(cases), SAMPLE_ROWS):
        block = cases[np.arange(start, min(start + SAMPLE_ROWS, len(cases)))]
        has_fired |= np.array([flags.any() for flags in view.many(block.columns, len(block))], bool)
        if has_fired.all():
            break
    # A rule with several conclusions is a candidate several times.
    active = {rule.span for rule, fired in zip(candidates, has_fired, strict=True) if fired}
    return list({rule.span: rule for rule in candidates if rule.span not in active}.values())


def target_unit(output: Output, cases: Cases) -> float:
    """A typical deviation of the target, on the scale of the output's conclusions."""
    if cases.odds:
        return LOG_ODDS_UNIT * cases.odds.points
    return LOG_ODDS_UNIT if output.probability else _deviation(cases.target, output)


def output_unit(rules: RuleBase, output: Output, cases: Cases) -> float:
    """A typical deviation of the output's own values, on the scale of its conclusions."""
    return (
        LOG_ODDS_UNIT if output.probability else _deviation(cases.scored(rules)[output.name].measure, output)
    )


def _deviation(values: Array, output: Output) -> float:
    if not np.isnan(values).all() and (deviation := float(np.nanstd(values))) > 0:
        return deviation
    return (output.range[1] - output.range[0]) / DEVIATIONS_IN_RANGE if output.range else 1.0


def find_parameters(
    rules: RuleBase,
    output: Output,
    cases: Cases,
    idle: Sequence[Rule] = (),
    requirements: Sequence[Requirement] = (),
    with_gaps: Collection[str] = (),
    *,
    model: Model | None = None,
    loose: Collection[tuple[str, str]] = (),
    held: Collection[Is] = (),
) -> Parameters:
    """The parameters for fitting the output to these rows, with their priors and constraints.

    The `idle` rules stay as written. `with_gaps` names the outputs that have gaps, which must not spread.
    `model` is the rules' own unless given. The `loose` terms, each named after its variable, keep no order
    with other terms. The terms of the `held` tests stay.
    """
    model = model or rules.model
    finder = _Finder(rules, model, output, cases.sample(SAMPLE_ROWS))
    parameters, idle_spans = finder.parameters, {rule.span for rule in idle}
    for test in held:
        finder.pinned[test.variable].add(test.term)
    for each in outputs_leading_to(model, output):
        pairs = model.conclusions[each.name]
        finder.add_output(each, [(rule, then) for rule, then in pairs if rule.span not in idle_spans])
    for name, terms in finder.used.items():
        variable, pinned = model.variable[name], finder.pinned[name]
        ordered = tuple(term for term in variable.terms if (name, term.name) not in loose)
        add_terms(parameters, replace(variable, terms=ordered), terms, pinned, fixed_places(model, variable))
        for term in variable.terms:
            if (name, term.name) in loose:
                add_terms(parameters, replace(variable, terms=(term,)), terms, pinned)
    for name in sorted(with_gaps):
        _keep_gaps_from_spreading(parameters, model, name)
    for requirement in requirements:
        keep_requirement(parameters, model, requirement)
    return parameters


def _keep_gaps_from_spreading(parameters: Parameters, model: Model, output: str) -> None:
    conditions = tuple(rule.condition for rule, _ in model.conclusions[output])
    tests = tuple(find(Is, conditions))
    negated = [*find(Is, tuple(find(Not, conditions))), *(test for test in tests if "not" in test.hedges)]
    for name in variables_in(tests):
        terms = {test.term for test in negated if test.variable == name}
        keep_coverage(parameters, model.variable[name], terms)


def _is_scale(model: Model, output: Output, is_in_points: bool) -> bool:
    """Whether the output's `always` rules put other outputs on a scale, as `500 + 20 / log(2) * z` does.

    Points are a scale by nature. Another output is one if it restates a single value and adds nothing.
    """
    pairs = model.conclusions[output.name]
    formulas = tuple(model.concluded_formula(then) for rule, then in pairs if rule.condition is None)
    names = variables_in(formulas)
    reads_output = any(name in model.output or model.sources(name) & model.output.keys() for name in names)
    only_restates = len(formulas) == len(pairs) and len(names) == 1
    return reads_output and not output.probability and (is_in_points or only_restates)


def frozen_variables(model: Model, target: Output) -> set[str]:
    """The locked outputs beside the target, and all that they read. They must keep their values."""
    locked = [output.name for output in model.outputs if output.locked and output.name != target.name]
    return {name for each in locked for name in (each, *model.sources(each))} - {target.name}


def pinned_terms(model: Model, target: Output) -> dict[str, set[str]]:
    """For each variable, the terms that must stay for a policy, an assumption, a `let` or a lock."""
    pinned: dict[str, set[str]] = defaultdict(set)
    frozen = frozen_variables(model, target)
    rules = tuple(rule for rule in model.rules if any(each.output in frozen for each in rule.conclusions))
    for test in find(
        Is, (model.policies, model.assumptions, tuple(let.formula for let in model.lets), rules)
    ):
        pinned[test.variable].add(test.term)
    for name, pairs in model.conclusions.items():
        terms = [model.concluded_term(conclusion) for rule, conclusion in pairs if rule.locked]
        pinned[name] |= {term.name for term in terms if term}
    return pinned


class _Finder:
    """Adds the parameters of conclusions, and notes for each variable which terms are `used` and `pinned`."""

    def __init__(self, rules: RuleBase, model: Model, target: Output, sample: Cases) -> None:
        self.parameters = Parameters()
        self.used: dict[str, set[str]] = defaultdict(set)
        self.pinned, self._frozen = pinned_terms(model, target), frozen_variables(model, target)
        self._rules, self._model, self._target, self._sample = rules, model, target.name, sample
        self._moments = cache(self._factor_moments)

    def add_output(self, output: Output, pairs: Sequence[tuple[Rule, Conclusion]]) -> None:
        """Adds the parameters of these conclusions on the output, and of the output itself."""
        if output.name in self._frozen:
            return
        for rule, conclusion in pairs:
            self._note_terms(rule, conclusion)
        if output.locked:
            return
        model, parameters, is_target = self._model, self.parameters, output.name == self._target
        if model.kind(output.name) == "mamdani":
            spread = OutputSpread(0, 0)  # it has no coefficients
        elif is_target:
            spread = OutputSpread(target_unit(output, self._sample), self._written_error(output))
        else:
            spread = OutputSpread(output_unit(self._rules, output, self._sample), 0)
        # A yes or no says nothing about a scale, so it stays, and what it reads is tuned in its place.
        is_in_points = is_target and self._sample.odds is not None
        is_scale = self._sample.is_binary and _is_scale(model, output, is_in_points)
        for rule, conclusion in pairs:
            if not rule.locked and not (is_scale and rule.condition is None):
                self._add_rule(rule, conclusion, spread)
        if output.start and not is_scale:
            parameters.add([output.start], START_DEVIATION * max(spread), is_linear=is_target)
        if output.operators.type_reduction == "blend" and model.is_type2(output.name):
            for share in output.operators.shares or ():
                parameters.add([share], DEGREE_DEVIATION)
                parameters.keep_within(share, 0, max(1, share.value))

    def _note_terms(self, rule: Rule, conclusion: Conclusion) -> None:
        model = self._model
        for test in find(Is, (rule.condition, model.concluded_formula(conclusion))):
            self.used[test.variable].add(test.term)
        if term := model.concluded_term(conclusion):
            self.used[conclusion.output].add(term.name)

    def _add_rule(self, rule: Rule, conclusion: Conclusion, spread: OutputSpread) -> None:
        model, parameters, output = self._model, self.parameters, conclusion.output
        term, formula = model.concluded_term(conclusion), model.concluded_formula(conclusion)
        is_pinned = term is not None and (term.locked or term.name in self.pinned[output])
        is_points = model.kind(output) == "scorecard"
        found = [] if formula is None or is_pinned else list(coefficients(formula))
        add_coefficients(parameters, found, self._moments, spread, is_points, output == self._target)
        # A weight beside tuned points would be the same parameter twice.
        if rule.weight and not (is_points and found) and not self._is_frozen(rule):
            weight = rule.weight.value
            parameters.add([rule.weight], SIZE_DEVIATION * weight)
            parameters.keep_within(rule.weight, SMALLEST_SHARE * weight, max(1, weight))

    def _is_frozen(self, rule: Rule) -> bool:
        return any(conclusion.output in self._frozen for conclusion in rule.conclusions)

    def _written_error(self, output: Output) -> float:
        """The RMSE of the rules as written, before clamping. It is 0 where the loss is not squared error."""
        rules, sample = self._rules, self._sample
        if output.probability or sample.odds:
            return 0
        view = rules.engine.view(lambda circuit: [circuit.results[output.name].raw])
        raw = view.many(sample.columns, len(sample))[0]
        outcomes = sample.scored(rules)[output.name]
        errors = (raw - sample.target)[~outcomes.defaulted & ~np.isnan(outcomes.value)]
        return float(np.mean(errors**2) ** 0.5) if len(errors) else 0

    def _factor_moments(self, factor: Product) -> tuple[float, float]:
        """The mean and the standard deviation of a formula, over the rows where it has a value."""
        value = self._rules.engine.circuit.scope.formula(factor)
        usable = ~(value.skipped | value.undefined)
        program = ArrayProgram([where(usable, value.number, 0), indicator(usable)])
        numbers, is_usable = program(self._sample.columns)
        numbers = numbers[(is_usable > 0) & np.isfinite(numbers)]
        if not len(numbers):
            return 0, 0
        return float(numbers.mean()), float(numbers.std()) if np.ptp(numbers) else 0
