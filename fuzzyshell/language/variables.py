"""Builds inputs, derived numbers and outputs, and the operators that `use` lines choose."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from fuzzyshell.fuzzy.operators import ROLES
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.language.bands import build_bands
from fuzzyshell.language.blocks import SourceBlock
from fuzzyshell.language.dates import read_day
from fuzzyshell.language.expressions import condition, formula
from fuzzyshell.language.scope import NUMERAL, Declared, FileScope, label_of, suggestion, value_of
from fuzzyshell.language.spelling import ROLE_FIELDS, quote, spell
from fuzzyshell.language.terms import Range, build_term, labelled_numbers
from fuzzyshell.language.tokens import Syntax, branches, key, keyword, leaves, said, span_of
from fuzzyshell.model import Band, Input, Let, Number, Operators, Output, PointsScale, ReasonCode, Uncertainty
from fuzzyshell.prose import quoted

MOST_POINTS = 1_000_000
MOST_WORDS_IN_A_CODE = 2  # more, with no text after them, are the words of a notice


def build_input(scope: FileScope, variable: Declared) -> Input:
    block = variable.block
    for clause in block.all("probability"):
        scope.error("wrong-kind", "Only an output is a 'probability'. Write 'from 0 to 1'.", clause)
    common = _common(scope, variable)
    if (outside := common.get("outside", "refuse")) != "refuse" and (why := _no_outside(common, outside)):
        scope.error("wrong-kind", why, block.all("outside")[0])
    for line in [] if common["optional"] else block.all("never_withheld"):
        message = f"'never withheld' is about a missing value, but {variable.name} is not optional."
        scope.error("misplaced", f"{message} Remove it, or add an 'optional' line.", line)
    column = scope.single(block.all("column"), "The column")
    codes = [value_of(word, scope) for line in block.all("missing_when") for word in branches(line)]
    return Input(
        **common,
        column=said(column.children[1]) if column else None,
        missing_codes=tuple(codes),
        decimals=0 if _is_whole(scope, block, common) or common["is_date"] else None,
        fixed=bool(block.all("fixed")),
        never_withheld=bool(block.all("never_withheld")),
    )


def _no_outside(common: dict[str, Any], choice: str) -> str | None:
    """Why an input with these fields cannot clamp, or allow, a value outside its range."""
    if common["is_date"]:
        return "A date has no range. To limit it, write an 'assume' line."
    if common["in_order"]:
        return "A category that is not listed has no place in the order. Remove this line, or 'in order'."
    if common["categories"] and choice == "clamp":
        return "Categories have no order to clamp to. Write 'outside range allow' to accept unlisted ones."
    return None


def _is_whole(scope: FileScope, block: SourceBlock, common: dict[str, Any]) -> bool:
    for line in block.all("whole")[:1]:
        if common["categories"] or common["is_date"]:
            scope.error("wrong-kind", f"Only a number can be 'whole', and {common['name']} is none.", line)
        elif any(number % 1 for number in (*(common["range"] or ()), common["counts_as"] or 0)):
            message = (
                f"{common['name']} is whole, so its range and its 'counts as' must be whole numbers too."
            )
            scope.error("whole", message, line)
    return bool(block.all("whole"))


def build_reason(scope: FileScope, block: SourceBlock) -> ReasonCode | None:
    if (line := scope.single(block.all("reason"), "The reason")) is None:
        return None
    code, text = said(line.children[1]).strip(), label_of(line)
    if text is None and len(code.split()) > MOST_WORDS_IN_A_CODE:
        scope.error("reason", f'The code comes before the words, as in: reason "R01" {quote(code)}.', line)
    if not code:
        scope.error("empty-name", 'A reason needs a code, as in: reason "R01" "The debt is too high".', line)
    return ReasonCode(code, text)


def build_let(scope: FileScope, variable: Declared) -> Let:
    parts = variable.block.head.children
    value = formula(scope, parts[parts.index("=") + 1])  # type: ignore[arg-type]
    return Let(**_common(scope, variable), formula=value, shown=bool(variable.block.all("shown")))


def build_output(scope: FileScope, variable: Declared, operators: Operators) -> Output:
    block = variable.block
    for clause in branches(block.head, "date", "whole"):
        message = (
            f"Only an input can be '{keyword(clause)}'. An output is a number, or 'one of' some categories."
        )
        scope.error("wrong-kind", message, clause)
    common = _common(scope, variable)
    if common.get("outside") == "refuse":
        scope.error("wrong-kind", "An output can only 'clamp' or 'allow'.", block.all("outside")[0])
    reach = None if common.get("outside") == "allow" else common["range"]
    higher = scope.single(block.all("higher"), "The direction")
    default = _default(scope, variable)
    if default and reach and not reach[0] <= default.value <= reach[1]:
        scope.report.error(
            "out-of-range", f"The default must be {_from_to(reach)}, like the output.", default.span
        )
    higher_is_better = keyword(higher, 2) == "better" if higher else None
    scale = _scale(scope, variable, higher_is_better)
    if scale and default and not 0 < default.value < 1:
        message = "A certain outcome has no points, so the default must be above 0 and below 1."
        scope.report.error("out-of-range", message, default.span)
    return Output(
        **common,
        probability=bool(block.all("probability")),
        higher_is_better=higher_is_better,
        bands=_category_bands(scope, variable) or build_bands(scope, variable, reach, scale),
        start=_setting(scope, block, "starts_at", "The start"),
        default=default,
        uncertainties=_uncertainties(scope, variable),
        operators=build_operators(scope, block, operators),
        scale=scale,
    )


def _scale(scope: FileScope, output: Declared, higher_is_better: bool | None) -> PointsScale | None:
    if (line := scope.single(output.block.all("points_scale"), "The scale of points")) is None:
        return None
    points, odds, doubling = scope.numbers(line)
    if not output.block.all("probability"):
        message = f"Points stand for odds, so {output.name} must be a 'probability'."
        scope.error("wrong-kind", f"{message} Declare it as one, or remove this line.", line)
    elif higher_is_better is None:
        message = f"To give points, say whether {output.name} is the chance of the good outcome."
        if not output.block.damaged:
            scope.error("direction", f"{message} Add 'higher is better' or 'higher is worse'.", line)
    elif odds.value <= 0:
        message = "The odds must be above 0: they are the good outcomes for each bad one."
        scope.report.error("out-of-range", message, odds.span)
    elif doubling.value <= 0:
        message = "More points are always better, so the points that double the odds must be above 0."
        scope.report.error("out-of-range", message, doubling.span)
    elif large := [each for each in (points, doubling) if abs(each.value) > MOST_POINTS]:
        scope.report.error("out-of-range", f"A scale may have {MOST_POINTS:,} points at most.", large[0].span)
    else:
        return PointsScale(points.value, odds.value, doubling.value, higher_is_better, span=span_of(line))
    return None


def _uncertainties(scope: FileScope, output: Declared) -> tuple[Uncertainty, ...]:
    lines, found = output.block.all("give_or_take"), []
    scope.single([line for line in lines if branches(line, "of_spread")], "The share of the spread")
    for line in lines:
        amount, tests = scope.numbers(line)[0], branches(line, "is_term")
        if output.categories.places:
            scope.error(
                "wrong-kind", f"{output.name} is a category, so it has no interval. Remove this line.", line
            )
        elif amount.value < 0:
            scope.report.error(
                "out-of-range", "This goes to both sides, so write it without a sign.", amount.span
            )
        test = condition(scope, tests[0]) if tests else None
        found.append(Uncertainty(amount, test, bool(branches(line, "of_spread")), span=span_of(line)))
    return tuple(found)


def _category_bands(scope: FileScope, output: Declared) -> tuple[Band, ...]:
    listed = output.categories.places.items()
    if len(listed) == 1:
        scope.error(
            "category", f"{output.name} needs two categories or more to choose from.", output.block.head
        )
    return tuple(Band(name, at or -math.inf, span=span_of(place)) for at, (name, place) in enumerate(listed))


def _default(scope: FileScope, output: Declared) -> Number | None:
    """A number, or the position of a category."""
    if (line := scope.single(output.block.all("default"), "The default")) is None:
        return None
    word, listed = branches(line)[0], list(output.categories.places)
    if listed:
        chosen = scope.member(word, output, "category", output.categories)
        return Number(listed.index(chosen), span=span_of(word)) if chosen in listed else None
    if not leaves(word, "NUMBER"):
        scope.error("not-a-number", f"{output.name} is a number, so its default is one too.", word)
        return None
    return scope.number(word)


def _setting(scope: FileScope, block: SourceBlock, kind: str, what: str) -> Number | None:
    line = scope.single(block.all(kind), what)
    return scope.numbers(line)[0] if line else None


def _from_to(within: tuple[float, float]) -> str:
    return f"from {spell(within[0])} to {spell(within[1])}"


def _common(scope: FileScope, variable: Declared) -> dict[str, Any]:
    """The fields that every kind of variable has."""
    block = variable.block
    within = _range(scope, block)
    unit = scope.single(block.all("unit"), "The unit")
    optional = scope.single(block.all("counts_as", "skips_rules"), "'optional'")
    outside = scope.single(block.all("outside"), "'outside range'")
    allows = outside is not None and keyword(outside, 2) == "allow"
    reach = None if allows and variable.kind == "input" else within
    for clause in [] if block.all("categories") else block.all("in_order"):
        scope.error(
            "wrong-kind", "'in order' follows a list, as in 'one of low, medium, high in order'.", clause
        )
    scope.has_dates |= bool(block.all("date"))
    return {
        "name": variable.name,
        "label": label_of(block.head),
        "unit": label_of(unit) if unit else None,
        "range": within,
        "terms": tuple(build_term(scope, variable, name, within, reach) for name in variable.term_lines),
        "optional": optional is not None,
        "counts_as": _counts_as(scope, variable, optional, reach) if optional else None,
        "protected": bool(block.all("protected")),
        "used_on_purpose": any(leaves(line, "PURPOSE") for line in block.all("protected")),
        "locked": bool(block.all("locked")),
        "categories": tuple(variable.categories.places),
        "yes_no": bool(block.all("yes_no")),
        "in_order": bool(block.all("in_order")),
        "is_date": bool(block.all("date")),
        "reason": build_reason(scope, block),
        "span": span_of(block.head),
        **({"outside": keyword(outside, 2)} if outside else {}),
    }


def _range(scope: FileScope, block: SourceBlock) -> Range:
    clauses = block.all("range", "categories", "yes_no", "probability", "date")
    clause = scope.single(clauses, "What this variable takes")
    if clause is None or clause.data != "range":
        return (0.0, 1.0) if block.all("probability") else None
    low, high = (number.value for number in scope.numbers(clause))
    if low < high:
        return low, high
    fix = f"Write '{_from_to((high, low))}'." if low > high else "Widen it, or leave it out."
    scope.error("range", f"A range goes from a smaller number to a larger one. {fix}", clause)
    return None


def _counts_as(scope: FileScope, variable: Declared, line: Syntax, within: Range) -> float | str | None:
    if line.data != "counts_as":
        return None
    word = branches(line)[0]
    if variable.categories.places:
        return scope.member(word, variable, "category", variable.categories)
    if variable.block.all("date"):
        return iso_date(read_day(said(word), span_of(word), scope.report).value)
    if not NUMERAL.fullmatch(said(word)):
        scope.error("not-a-number", f"{variable.name} is a number, so it must count as a number.", word)
        return None
    value = scope.number(word).value
    if within and not within[0] <= value <= within[1]:
        message = f"{variable.name} goes {_from_to(within)}, so it must count as a number in that range."
        scope.error("out-of-range", message, word)
    return value


def build_operators(scope: FileScope, block: SourceBlock, operators: Operators) -> Operators:
    """These operators, overlaid with the block's `use` lines."""
    by_role: dict[str, list[Syntax]] = {}
    for line in block.all("use"):
        word = line.children[-1]
        if (role := key(said(word))) in ROLES:
            by_role.setdefault(role, []).append(line)
        else:
            scope.error("unknown-role", f"There is no role '{said(word)}'.{suggestion(role, ROLES)}", word)
    for role, lines in by_role.items():
        scope.single(lines, f"The choice for '{role}'")
        call = next(iter(branches(lines[0])), None)
        word = call.children[0] if call else leaves(lines[0])[1]
        choice = key(said(word)).replace("centre", "center")
        changes: dict[str, Any] = {ROLE_FIELDS[role]: choice}
        if choice not in ROLES[role]:
            others = [other for other in ROLES if choice in ROLES[other]]
            fix = f" It is one for {quoted(others, 'and')}." if others else suggestion(choice, ROLES[role])
            scope.error("unknown-choice", f"'{said(word)}' is not a choice for '{role}'.{fix}", word)
            continue
        if call and choice != "blend":
            scope.error("arguments", f"'{choice}' takes no numbers. Remove the brackets.", call)
        elif role == "type_reduction":
            changes["shares"] = tuple(labelled_numbers(scope, call, ("lower", "upper"))) if call else None
        operators = replace(operators, **changes, span=span_of(lines[0]))
    return operators
