"""Running a rule base's own examples."""

from __future__ import annotations

import operator
from dataclasses import dataclass

from fuzzyshell.decisions import Decision, Firing, Outcome
from fuzzyshell.formatting import rounded, significant
from fuzzyshell.language import spell
from fuzzyshell.model import Example, Expectation, Policy, Rule
from fuzzyshell.rulebase import RuleBase

FAINT = 1e-3  # of the strongest rule; a weaker firing is only a curve's far tail
COPIED = 1e-11  # of a value: `expect y = ...` may give it to the 12 digits that a message shows
LEAST_SIZE = 1e-3  # stands in for a smaller expected value, so that 0 has a tolerance too
SHOWN_DIGITS = (6, 12, 15)  # the first that tell a value from the expected one
COMPARE = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class ExampleResult:
    """The decision on one example, and the ways in which it is not what the example expects."""

    example: Example
    decision: Decision
    failures: list[str]  # a sentence for each

    @property
    def passed(self) -> bool:
        """Whether every expectation is met."""
        return not self.failures

    @property
    def title(self) -> str:
        """The example's label, or else its line."""
        return self.example.label or f"the example on line {self.example.span.line}"


def run_examples(rulebase: RuleBase) -> list[ExampleResult]:
    """Scores each `example` of the rule base. An input that it does not give is missing."""
    results = []
    slacks = rulebase.engine.view(
        lambda circuit: [each.margin.at(each.value) for each in circuit.results.values()]
    )
    names = list(rulebase.engine.circuit.results)
    for example in rulebase.model.examples:
        decision = rulebase.decide(dict.fromkeys(rulebase.inputs) | dict(example.given))
        slack = dict(zip(names, slacks.one(decision.encoded), strict=True))
        failures = (_failure(each, decision, slack[each.output]) for each in example.expectations)
        results.append(ExampleResult(example, decision, list(dict.fromkeys(filter(None, failures)))))
    return results


def unexercised(rulebase: RuleBase, results: list[ExampleResult]) -> list[Rule | Policy]:
    """The rules that fire for no example, or only in a curve's far tail, and the policies that never hold."""
    decisions = [result.decision for result in results]
    fired = {id(firing.rule) for decision in decisions for firing in _strong_enough(decision.firing)}
    held = {title for decision in decisions for outcome in decision.values() for title in outcome.policies}
    idle: list[Rule | Policy] = [rule for rule in rulebase.rules if id(rule) not in fired]
    return idle + [policy for policy in rulebase.model.policies if policy.title not in held]


def _strong_enough(fired: list[Firing]) -> list[Firing]:
    strongest = {firing.output: firing.upper for firing in sorted(fired, key=lambda firing: firing.upper)}
    return [firing for firing in fired if firing.upper >= FAINT * strongest[firing.output]]


def _failure(expectation: Expectation, decision: Decision, slack: float) -> str | None:
    """A sentence on how the expectation fails, or None if it is met."""
    name, expected = expectation.output, expectation.expected
    outcome = decision[name]
    if _is_met(expectation, outcome, slack):
        return None
    if outcome.value is None and (outcome.band is None or not isinstance(expected, str)):
        return f"{name} has no value. {decision.error}"
    if isinstance(expected, str):
        value = (
            ""
            if outcome.value is None or outcome.degrees
            else f" ({rounded(outcome.value, SHOWN_DIGITS[0])})"
        )
        causes = [
            policy.title
            for policy in decision.scorer.model.policies
            if policy.title in outcome.policies
            and any((cap.output, cap.band) == (name, outcome.band) for cap in policy.caps)
        ]
        capped = f", capped by: {'; '.join(causes)}" if causes else ""
        return f'Expected {name} to be "{expected}", but it is "{outcome.band}"{value}{capped}.'
    spread = "" if expectation.tolerance is None else f" ± {spell(expectation.tolerance)}"
    assert outcome.value is not None
    roundings = [significant(outcome.value, digits) for digits in SHOWN_DIGITS]
    shown = spell(next((each for each in roundings if each != expected), roundings[0]))
    return f"Expected {name} {expectation.operator} {spell(expected)}{spread}, but it is {shown}."


def _is_met(expectation: Expectation, outcome: Outcome, slack: float) -> bool:
    """`slack` is how far rounding may have moved the value, as for bands."""
    if isinstance(expectation.expected, str):
        return outcome.band == expectation.expected
    if outcome.value is None:
        return False
    expected, distance = expectation.expected, abs(outcome.value - expectation.expected)
    if expectation.operator in COMPARE:
        is_equal = distance < slack
        return COMPARE[expectation.operator](expected if is_equal else outcome.value, expected)
    allowed = (expectation.tolerance or 0) + slack + COPIED * max(abs(expected), LEAST_SIZE)
    return (distance <= allowed) == (expectation.operator == "=")
