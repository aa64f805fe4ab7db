"""Parts of a rule base that do nothing, say the same thing twice, or contradict each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import combinations

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.findings import Finding, called, unfinished
from fuzzyshell.engine.inference import Contribution
from fuzzyshell.graph.nodes import ZERO, Node, is_fixed
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import phrase
from fuzzyshell.model import (
    And,
    ConcludesTerm,
    Condition,
    Input,
    Is,
    Model,
    Named,
    Or,
    Output,
    Policy,
    Rule,
    find,
    variables_in,
)
from fuzzyshell.search.boxes import satisfy
from fuzzyshell.search.points import Record, predicate, program
from fuzzyshell.search.space import Space

MOST_PARTS = 6  # of a condition whose every subset is looked up
MOST_SIMPLIFIED = 20  # records; a reader looks at only the first few, and simplifying is slow
# Sampling goes on only while a round finds more witnesses than searching rule by rule would in its time.
MOST_ROUNDS, ROUND_SIZE, FEWEST_FOUND = 100, 8000, 50
# Shares of the time that is left: for all the sampling, at least for one rule, and for one part of a rule.
SAMPLING_SHARE, LEAST_RULE_SHARE, PART_SHARE = 0.4, 0.1, 0.2


def unused(model: Model) -> Iterator[Finding]:
    """A warning for each variable, term and named condition that no output or policy depends on."""
    read = {
        *model.output,
        *variables_in((model.policies, model.assumptions)),
        *(let.name for let in model.shown),
    }
    for name in reversed(model.order):
        read.update(model.reads[name] if name in read else ())
    parts = (model.logic, model.lets, model.assumptions, model.outputs)
    named = {each.name for each in find(Named, parts)}
    for each in (each for each in model.conditions if each.name not in named):
        message = f"No rule uses the condition '{each.name}'. Use it, or remove it."
        yield Finding("unused-condition", message, each.span, "warning")
    used = {(test.variable, test.term) for test in find(Is, parts)}
    used |= {
        (c.output, c.term) for rule in model.rules for c in rule.conclusions if isinstance(c, ConcludesTerm)
    }
    for name, variable in model.variable.items():
        if name in read:
            for term in variable.terms:
                if (name, term.name) not in used:
                    message = f"No rule uses the term '{term.name}' of {name}. Use it, or remove it."
                    yield Finding("unused-term", message, term.span, "warning")
        elif not variable.protected:  # a protected input is declared so that no rule comes to read it
            is_required = isinstance(variable, Input) and not variable.optional
            burden = ", but every record must give it" if is_required else ""
            message = f"No rule depends on {name}{burden}. Use it, or remove it."
            yield Finding("unused-input", message, variable.span, "warning")


class Witnesses:
    """For each rule and policy, a witness (a record that fires it), or the proof that it has none."""

    def __init__(self, space: Space, budget: Budget) -> None:
        self.space = space
        self.goals: list[tuple[Rule | Policy, Node]] = [
            (rule.rule, space.firing(rule))
            for result in space.circuit.results.values()
            for rule in result.contributions
        ]
        self.goals += space.circuit.policies
        self.points: dict[Node, Array] = {}
        self.dead: set[Node] = set()
        self._records_given = 0
        waiting = list(dict.fromkeys(goal for _, goal in self.goals))
        self._sample(waiting, budget.share(SAMPLING_SHARE))
        waiting, sampled = [goal for goal in waiting if goal not in self.points], len(self.points)
        for done, goal in enumerate(waiting):
            if not budget.left:
                break
            share = max(1 / (len(waiting) - done), LEAST_RULE_SHARE)
            points, is_complete = satisfy(space, goal & space.valid, budget.share(share))
            if points is not None:
                self.points[goal] = points[:, 0]
            elif is_complete:
                self.dead.add(goal)
        space.remember(list(self.points.values())[sampled:])

    def _sample(self, goals: list[Node], budget: Budget) -> None:
        run, points = program(goals), self.space.pool
        for round_ in range(1, MOST_ROUNDS):
            points = points[:, self.space.is_valid(points)]
            before = len(self.points)
            if points.shape[1]:
                for goal, holds in zip(goals, run(points), strict=True):
                    if goal not in self.points and holds.any():
                        self.points[goal] = points[:, holds.argmax()]
            if len(self.points) == len(goals) or len(self.points) - before < FEWEST_FOUND or not budget.left:
                return
            points = self.space.sample(ROUND_SIZE, np.random.default_rng(round_))

    def records(self, rule: Contribution) -> tuple[Record, ...]:
        """The rule's witness, if one was found, as a finding holds it."""
        goal = self.space.firing(rule)
        if (point := self.points.get(goal)) is None:
            return ()
        self._records_given += 1
        if self._records_given <= MOST_SIMPLIFIED:
            point = self.space.simplified(point, predicate(goal & self.space.valid))
        return (self.space.record(point),)

    def findings(self, budget: Budget) -> Iterator[Finding]:
        """A warning for each dead rule, and one note for all the rules that time left undecided."""
        by_rule: dict[int, list[Node]] = defaultdict(list)
        for rule, goal in self.goals:
            by_rule[id(rule)].append(goal)
        undecided = []
        for rule in self.space.model.logic:
            if self.dead.issuperset(goals := by_rule[id(rule)]):
                verb = "fire" if isinstance(rule, Rule) else "hold"
                message = f"{called(rule, start=True)} can never {verb}: {self._cause(rule, budget)}."
                yield Finding("dead-rule", message, rule.span, "warning")
            elif self.points.keys().isdisjoint(goals):
                undecided.append(rule)
        if undecided:
            others = f" and {len(undecided) - 1:,} more" if len(undecided) > 1 else ""
            yield unfinished(f"whether {called(undecided[0])}{others} can ever fire", undecided[0].span)

    def _cause(self, rule: Rule | Policy, budget: Budget) -> str:
        """Why a rule is dead: if it can be found, an unsatisfiable core of one or two of its conditions."""
        if isinstance(rule, Rule) and self.space.scope.number(rule.weight) is ZERO:
            return "its weight is 0"
        parts = _parts(rule.condition)
        for size in (1, 2):
            for some in combinations(parts[:MOST_PARTS] if budget.left else (), size):
                degree = self.space.scope.condition(And(some), self.space.model.operators).upper
                holds = self.space.is_positive(degree) & self.space.valid
                if satisfy(self.space, holds, budget.share(PART_SHARE)).is_complete:
                    said = " and ".join(f"'{phrase(part)}'" for part in some)
                    return f"{said} {'never hold together' if size > 1 else 'holds for no record in range'}"
        return "no record in range meets all its conditions"


def _parts(condition: Condition | None) -> tuple[Condition, ...]:
    """The conditions that `and` joins."""
    if isinstance(condition, And):
        return tuple(inner for part in condition.conditions for inner in _parts(part))
    return () if condition is None else (condition,)


class RuleComparison:
    """The rules of one output, grouped by what their conditions mean, however they are worded."""

    def __init__(self, space: Space, output: Output, witnesses: Witnesses) -> None:
        self.space, self.output, self.witnesses = space, output, witnesses
        self.kind = space.model.kind(output.name)
        self._keys: dict[Condition, Hashable] = {}
        self.alike: dict[frozenset[Hashable], list[Contribution]] = defaultdict(list)
        for rule in space.circuit.results[output.name].contributions:
            if space.firing(rule) not in witnesses.dead:
                self.alike[self._key_of_all(_parts(rule.rule.condition))].append(rule)

    def findings(self) -> Iterator[Finding]:
        """A warning for each rule that repeats another, contradicts it, or is subsumed by it."""
        for key, rules in self.alike.items():
            first: dict[tuple[Node, Node], Contribution] = {}
            for rule in rules:
                twin = first.setdefault(rule.value, rule)
                if twin is not rule:
                    effect = "adds nothing" if self._takes_strongest else "counts twice"
                    message = f"repeats {called(twin.rule)}, so one of them {effect}. Remove one."
                    yield self._finding("duplicate-rule", rule, message)
                elif key and self._is_opposed(rules[0], rule):
                    both = f"'{phrase(rule.conclusion)}' instead of '{phrase(rules[0].conclusion)}'"
                    message = f"has the same condition as {called(rules[0].rule)}, but concludes {both}."
                    yield self._finding("contradictory-rules", rule, message)
                elif subsuming := self._subsuming(key, rule):
                    other = called(subsuming.rule)
                    message = f"adds nothing: {other} already concludes the same, at least as strongly."
                    yield self._finding("redundant-rule", rule, message)

    @cached_property
    def _takes_strongest(self) -> bool:
        operators = self.output.operators
        by_sets = operators.type_reduction == "center_of_sets" and self.space.model.is_type2(self.output.name)
        return self.kind in ("mamdani", "category") and operators.aggregation == "max" and not by_sets

    def _finding(self, code: str, rule: Contribution, words: str) -> Finding:
        message = f"{called(rule.rule, start=True)} {words}"
        return Finding(code, message, rule.rule.span, "warning", self.witnesses.records(rule))

    def _key_of_all(self, parts: tuple[Condition, ...]) -> frozenset[Hashable]:
        """The multiset of the parts' keys: under a product, a test that is written twice counts twice."""
        return frozenset(Counter(map(self._key, parts)).items())

    def _key(self, condition: Condition) -> Hashable:
        if condition not in self._keys:
            if isinstance(condition, And | Or):
                self._keys[condition] = isinstance(condition, And), self._key_of_all(condition.conditions)
            else:
                self._keys[condition] = self.space.scope.condition(condition, self.output.operators)[:2]
        return self._keys[condition]

    def _is_opposed(self, a: Contribution, b: Contribution) -> bool:
        if a.rule is b.rule:
            return False
        if self.kind == "scorecard":
            x, y = a.value[0], b.value[0]
            return is_fixed(x) and is_fixed(y) and x.value * y.value < 0
        x_term, y_term = a.conclusion, b.conclusion
        if (
            isinstance(x_term, ConcludesTerm)
            and isinstance(y_term, ConcludesTerm)
            and x_term.term != y_term.term
        ):
            return not (x_term.negated or y_term.negated)
        return True

    def _subsuming(self, key: frozenset[Hashable], rule: Contribution) -> Contribution | None:
        """A rule with only some of this one's conditions, the same conclusion and no less weight."""
        if not self._takes_strongest or len(key) > MOST_PARTS:
            return None
        weight = self.space.scope.number(rule.rule.weight).value
        for size in range(len(key)):
            for some in combinations(key, size):
                for other in self.alike.get(frozenset(some), ()):
                    if (
                        other.value == rule.value
                        and self.space.scope.number(other.rule.weight).value >= weight
                    ):
                        return other
        return None
