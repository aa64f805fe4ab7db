"""Builds rules, policies, assumptions, promises and examples."""

from __future__ import annotations

from typing import Any

from fuzzyshell.graph.dates import iso_date
from fuzzyshell.language.blocks import SourceBlock
from fuzzyshell.language.dates import read_day
from fuzzyshell.language.expressions import condition, formula
from fuzzyshell.language.scope import NUMERAL, Declared, FileScope, is_bare, label_of, value_of, word_key
from fuzzyshell.language.spelling import phrase
from fuzzyshell.language.tokens import Piece, Syntax, branches, keyword, leaves, said, span_of
from fuzzyshell.language.variables import build_reason
from fuzzyshell.model import (
    Assumption,
    Cap,
    ConcludesFormula,
    ConcludesTerm,
    Conclusion,
    Example,
    Expectation,
    Policy,
    Requirement,
    Rule,
)

_CONCLUSIONS = ("concludes_term", "concludes_formula", "at_best")
_POLICY_HINT = "put a 'policy' line above this one"


def _heading(block: SourceBlock) -> dict[str, Any]:
    name = next(map(said, leaves(block.head, "NAME", "NUMBER")), None) if block.head.data != "logic" else None
    return {"name": name, "label": label_of(block.head), "span": block.span}


def _logic(scope: FileScope, block: SourceBlock) -> Syntax | None:
    found = block.all("logic")
    if not found and not block.damaged:
        scope.error(
            "empty", f"This {block.kind} says nothing. Add a line 'if ... then ...' under it.", block.head
        )
    return found[0] if found else None


def build_rule(scope: FileScope, block: SourceBlock) -> Rule | None:
    if (logic := _logic(scope, block)) is None:
        return None
    test = condition(scope, logic.children[1]) if keyword(logic) == "if" else None
    conclusions = [
        build_conclusion(scope, tree, block.may_be_policy) for tree in branches(logic, *_CONCLUSIONS)
    ]
    weighting = scope.single(
        sorted(block.all("weight") + branches(logic, "weight"), key=span_of), "The weight"
    )
    weight = scope.numbers(weighting)[0] if weighting else None
    if weight and weight.value < 0:
        message = "A weight cannot be negative. To count against an output, conclude a low value or use '-='."
        scope.report.error("weight", message, weight.span)
    locked = bool(block.all("locked") or branches(logic, "locked"))
    return Rule(test, tuple(filter(None, conclusions)), weight=weight, locked=locked, **_heading(block))


def build_conclusion(scope: FileScope, tree: Syntax, may_be_policy: bool = False) -> Conclusion | None:
    output = scope.variable(tree.children[0], ["output"], "A rule can conclude only on an output.")
    if output and output.categories.places and tree.data != "at_best":
        return _concluded_category(scope, tree, output)
    if tree.data == "concludes_formula":
        value, operator = formula(scope, tree.children[2]), str(tree.children[1])
        return ConcludesFormula(output.name, operator, value, span=span_of(tree)) if output else None  # type: ignore[arg-type]
    if output is None:
        return None
    *hedges, word = branches(tree)
    if tree.data == "at_best" or (not output.terms.get(said(word)) and output.bands.get(said(word))):
        if may_be_policy:
            scope.report.errors += 1
        else:
            message = f"Only a policy can set a band. Conclude a term or a number, or {_POLICY_HINT}."
            scope.error("band-in-rule", message, tree)
        return None
    if leaves(word, "NUMBER") and not output.terms.get(said(word)):
        scope.error("unknown-term", "To conclude a number, write '=' in place of 'is'.", tree)
        return None
    term = scope.member(word, output, "term", output.terms)
    if [keyword(hedge) for hedge in hedges] not in ([], ["not"]):
        message = f"Only a single 'not' can stand before a concluded term. Give {output.name} another term."
        scope.error("hedge", message, tree)
    elif hedges and term in output.levels:
        scope.error(
            "level", f"'{term}' is a level, a single number, so it has no opposite. Remove 'not'.", tree
        )
    return ConcludesTerm(output.name, term, bool(hedges), span=span_of(tree))


def _concluded_category(scope: FileScope, tree: Syntax, output: Declared) -> Conclusion | None:
    word = tree.children[-1]
    if tree.data == "concludes_term" and not branches(tree, "hedge"):
        category = scope.member(word, output, "category", output.categories)
        return ConcludesTerm(output.name, category, span=span_of(tree))
    meant = output.categories.get(said(word)) or next(iter(output.categories.places))
    example = phrase(ConcludesTerm(output.name, meant))
    message = f"A rule names one category of {output.name}, with no sign and no hedge, as in '{example}'."
    scope.error("wrong-kind", message, tree)
    return None


def build_policy(scope: FileScope, block: SourceBlock) -> Policy | None:
    if (logic := _logic(scope, block)) is None:
        return None
    for option in branches(logic, "weight", "locked"):
        scope.error("misplaced", f"A policy is never weighed or tuned. Remove '{keyword(option)}'.", option)
    if keyword(logic) != "if":
        scope.error("policy", "A policy needs a condition. Start it with 'if'.", logic.children[0])
        return None
    caps = []
    for tree in branches(logic, *_CONCLUSIONS):
        output = scope.variable(tree.children[0], ["output"], "A policy can limit only an output.")
        if tree.data == "concludes_formula" or branches(tree, "hedge"):
            message = "A policy names a band and leaves the value alone: write 'is at best \"Band\"'."
            scope.error("policy", message, tree)
        elif output:
            band = _band(scope, tree.children[-1], output)
            caps.append(Cap(output.name, band, tree.data == "at_best", span=span_of(tree)))
    test = condition(scope, logic.children[1])
    return Policy(test, tuple(caps), reason=build_reason(scope, block), **_heading(block))


def _band(scope: FileScope, word: Piece, output: Declared) -> str:
    return scope.member(word, output, "category" if output.categories.places else "band", output.bands)


def build_assumption(scope: FileScope, block: SourceBlock) -> Assumption:
    return Assumption(condition(scope, block.head.children[-1]), label_of(block.head), span=block.span)


def build_requirement(scope: FileScope, block: SourceBlock) -> Requirement | None:
    line = block.head
    output = scope.variable(line.children[1], ["output"], "'require' must name an output here.")
    role = "An output can be required to rise or fall with an input or a 'let'."
    variable = scope.variable(line.children[4], ["input", "let"], role)
    for each, word in ((output, line.children[1]), (variable, line.children[4])):
        if each and each.block.all("categories") and not each.block.all("in_order", "higher"):
            fix = "List them from low to high, and add 'in order'."
            scope.error("not-a-number", f"The categories of {each.name} have no order. {fix}", word)
    if output is None or variable is None:
        return None
    return Requirement(output.name, variable.name, keyword(line, 2) == "rises", span=span_of(line))


def build_example(scope: FileScope, block: SourceBlock) -> Example:
    given: dict[str, float | str | None] = {}
    for fact in (fact for line in block.all("given") for fact in branches(line)):
        name = fact.children[0]
        if variable := scope.variable(name, ["input"], "An example gives only inputs."):
            if variable.name in given:
                scope.error("duplicate", f"This example already gives {variable.name}. Keep only one.", name)
            given[variable.name] = _given(scope, variable, branches(fact)[0])
    expectations = [_expectation(scope, tree) for line in block.all("expect") for tree in branches(line)]
    label = next(map(said, branches(block.head)), None)
    return Example(label, tuple(given.items()), tuple(filter(None, expectations)), span=block.span)


def _given(scope: FileScope, variable: Declared, word: Syntax) -> float | str | None:
    if category := variable.categories.get(said(word)):
        return category
    if is_bare(word, "missing"):
        return None
    codes = [word_key(said(code)) for line in variable.block.all("missing_when") for code in branches(line)]
    if word_key(said(word)) in codes:
        return value_of(word, scope)
    if variable.categories.places:
        allowed = any(keyword(line, 2) == "allow" for line in variable.block.all("outside"))
        return said(word) if allowed else scope.member(word, variable, "category", variable.categories)
    if variable.block.all("date"):
        return iso_date(read_day(said(word), span_of(word), scope.report).value)
    if NUMERAL.fullmatch(said(word)):
        return scope.number(word).value
    if not variable.block.damaged:
        scope.error("not-a-number", f"{variable.name} is a number. Give a number, or 'missing'.", word)
    return None


def _expectation(scope: FileScope, tree: Syntax) -> Expectation | None:
    output = scope.variable(tree.children[0], ["output"], "An example expects something of an output.")
    if output is None:
        return None
    operator, span = keyword(tree, 1), span_of(tree)
    if operator == "is":
        return Expectation(output.name, operator, _band(scope, tree.children[2], output), span=span)
    tolerance = None
    for spread in branches(tree, "spread"):
        tolerance = scope.numbers(spread)[0].value
        if operator != "=" or tolerance < 0:
            scope.error(
                "spread", "A tolerance follows '=' and is not negative, as in '= 0.5 ± 0.01'.", spread
            )
    return Expectation(output.name, operator, scope.numbers(tree)[0].value, tolerance, span=span)
