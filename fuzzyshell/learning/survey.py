"""Finding the knobs of a rule base: what leads to the output, is not locked, and is exercised by the rows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from fuzzyshell.engine import Circuit
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import ZERO, Node, indicator, ratio, total, where
from fuzzyshell.learning.cases import Cases
from fuzzyshell.learning.conclusions import START_DOUBT, add_formula, coefficients, keep_promise
from fuzzyshell.learning.knobs import Knobs
from fuzzyshell.learning.premises import LEAST_SHARE, SIZE_DOUBT, add_terms
from fuzzyshell.model import Is, Model, Output, Product, Requirement, Rule, Span, find
from fuzzyshell.rulebase import RuleBase

LOG_ODDS_UNIT = 2.0  # about the standard deviation of the logistic distribution
LEAST_EXERCISE = 1e-3
SAMPLE_ROWS = 20_000


def path_to(model: Model, output: Output) -> list[Output]:
    sources = model.sources(output.name)
    return [each for each in model.outputs if each.name in {output.name, *sources}]


def idle_rules(rules: RuleBase, output: Output, cases: Cases) -> list[Rule]:
    """The rules on the way to the output that no row gives a say."""
    names = [each.name for each in path_to(rules.model, output)]

    def shares(circuit: Circuit) -> list[Node]:
        found = []
        for name in names:
            weights = [contribution.weight[1] for contribution in circuit.results[name].contributions]
            mass = ZERO + 1 if circuit.model.kind(name) == "scorecard" else total(weights)
            # Where the weights underflow, nothing can be said against any rule.
            found += [
                (ratio(weight, mass) > LEAST_EXERCISE) | (circuit.results[name].fired & (mass <= 0))
                for weight in weights
            ]
        return found

    view = rules.scorer.engine.view(shares)
    listed = [rule for name in names for rule, _ in rules.model.conclusions[name]]
    exercised = np.zeros(len(listed), bool)
    for start in range(0, len(cases), SAMPLE_ROWS):
        block = cases[np.arange(start, min(start + SAMPLE_ROWS, len(cases)))]
        exercised |= np.array([flags.any() for flags in view.many(block.columns, len(block))], bool)
        if exercised.all():
            break
    busy = {rule.span for rule, flag in zip(listed, exercised, strict=True) if flag}
    return list({rule.span: rule for rule in listed if rule.span not in busy}.values())


def unit_of(rules: RuleBase, output: Output, cases: Cases, is_target: bool) -> float:
    """A typical deviation of what the output's rules give."""
    if output.probability:
        return LOG_ODDS_UNIT
    deviation = np.nanstd(cases.target if is_target else cases.scored(rules)[output.name].value)
    return (
        float(deviation)
        if deviation > 0
        else (output.range[1] - output.range[0]) / 4
        if output.range
        else 1.0
    )


def find_knobs(
    rules: RuleBase, output: Output, cases: Cases, idle: Sequence[Rule], promises: Sequence[Requirement]
) -> Knobs:
    model, knobs, output = rules.model, Knobs(), rules.model.output[output.name]
    sample = cases.sample(SAMPLE_ROWS)
    scope = rules.scorer.engine.circuit.scope

    @cache
    def moments(factor: Product) -> tuple[float, float]:
        value = scope.formula(factor)
        usable = ~(value.skipped | value.undefined)
        numbers, known = ArrayProgram([where(usable, value.number, 0), indicator(usable)])(sample.columns)
        numbers = numbers[(known > 0) & np.isfinite(numbers)]
        return (
            (float(numbers.mean()), float(numbers.std()) * (np.ptp(numbers) > 0)) if len(numbers) else (0, 0)
        )

    raw = rules.scorer.engine.view(lambda circuit: [circuit.results[output.name].raw]).many(
        sample.columns, len(sample)
    )[0]
    miss = 0.0 if output.probability else float(np.mean((raw - sample.target) ** 2) ** 0.5)
    used: dict[str, set[str]] = defaultdict(set)
    pinned: dict[str, set[str]] = defaultdict(set)
    for test in find(Is, (model.policies, tuple(let.formula for let in model.lets))):
        pinned[test.variable].add(test.term)
    resting: set[Span] = {rule.span for rule in idle}
    for each in path_to(model, output):
        unit, is_points = unit_of(rules, each, sample, each is output), model.kind(each.name) == "scorecard"
        pairs = model.conclusions[each.name]
        pinned[each.name] |= {
            term.name for rule, c in pairs if rule.locked and (term := model.concluded_term(c))
        }
        for rule, conclusion in (pair for pair in pairs if pair[0].span not in resting):
            term, formula = model.concluded_term(conclusion), model.concluded_formula(conclusion)
            for test in find(Is, (rule.condition, formula)):
                used[test.variable].add(test.term)
            if term:
                used[each.name].add(term.name)
            if rule.locked or each.locked:
                continue
            is_pinned = term is not None and (term.locked or term.name in pinned[each.name])
            found = [] if formula is None or is_pinned else list(coefficients(formula))
            add_formula(
                knobs, found, moments, unit, miss * (each is output), is_points, is_linear=each is output
            )
            if rule.weight and not (is_points and found):  # a weight on points would only say them twice
                knobs.add([rule.weight], SIZE_DOUBT * rule.weight.value)
                knobs.keep_within(rule.weight, LEAST_SHARE * rule.weight.value, max(1, rule.weight.value))
        if each.start and not each.locked:
            knobs.add(
                [each.start], START_DOUBT * max(unit, miss * (each is output)), is_linear=each is output
            )
        if each.operators.type_reduction == "blend" and model.is_type2(each.name) and not each.locked:
            for share in each.operators.shares or ():
                knobs.add([share], SIZE_DOUBT / 2)
                knobs.keep_within(share, 0, max(1, share.value))
    for name, terms in used.items():
        add_terms(knobs, model, model.variable[name], terms, pinned[name])
    for requirement in promises:
        keep_promise(knobs, model, requirement)
    return knobs
