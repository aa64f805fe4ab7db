"""What changed between two rule bases, in words. Layout, comments and order are no change.

The parts of the two are paired. Each part is then listed as facts, such as {"starts at": "35"}, and the facts
that differ make the sentence: "`heavy` now starts at 30, was 35".
"""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.language import phrase, spell
from fuzzyshell.language.printer import cell_conclusion, marks
from fuzzyshell.language.spelling import ROLE_FIELDS, cell_case, cell_test, definition
from fuzzyshell.model import (
    Assumption,
    CategoryDegrees,
    ConcludesFormula,
    Example,
    Input,
    Let,
    Model,
    Named,
    Number,
    Operators,
    Output,
    Part,
    Policy,
    ReasonCode,
    Rule,
    RuleTable,
    Shape,
    Span,
    Term,
    Variable,
    variables_in,
)

P = TypeVar("P", bound=Part)
Facts = dict[str, str]  # from the words that lead up to a value, to that value
ABSENT = "none"
_HIGHER_IS = {True: "better", False: "worse", None: "neither"}
_NUMBER = re.compile(r"(?<![\w.])[-+]?\.?\d[\d_.]*(e-?\d+)?")  # in the rule language

# The words for each number of a shoulder, a triangle and a trapezoid, by how many numbers it has.
_PLACES = {
    2: ("starts at", "ends at"),
    3: ("starts at", "peaks at", "ends at"),
    4: ("starts to rise at", "stops rising at", "starts to fall at", "ends at"),
}


@dataclass(frozen=True)
class Difference:
    """One difference, in `words`. `span` is in the new rule base, except for what was removed."""

    kind: Literal["added", "removed", "changed"]
    words: str
    span: Span

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "words": self.words, "line": self.span.line or None}


def differences(old: Model, new: Model) -> list[Difference]:
    """Every difference between two models: in the variables, rules, policies, requirements and examples."""
    found = list(_changed("The rule base", _file_facts(old), _file_facts(new), new.operators.span))
    for before, after in _paired(list(old.variable.values()), list(new.variable.values()), _by_name):
        found += _variable(before, after, old, new)
    for conditions in _paired(old.conditions, new.conditions, _by_name):
        found += _compared(*conditions, lambda each: f"Condition {each.name}", _meaning, _said_condition)
    for assumptions in _paired(old.assumptions, new.assumptions, _whole, lambda each: each.label, phrase):
        found += _compared(*assumptions, _assumption_title, _meaning, _said_condition)
    for tables in _paired(list(old.tables), list(new.tables), _by_name, lambda each: each.label):
        found += _table(*tables, old, new)
    old_rules, new_rules = ([rule for rule in model.rules if not rule.table] for model in (old, new))
    for before_rule, after_rule in _paired(old_rules, new_rules, *_RULE_KEYS):
        found += _compared(before_rule, after_rule, _rule_title, _rule_facts, phrase)
    for before_policy, after_policy in _paired(old.policies, new.policies, *_RULE_KEYS):
        found += _compared(before_policy, after_policy, _rule_title, _rule_facts, phrase)
    for requirements in _paired(old.requirements, new.requirements, phrase):
        found += _compared(*requirements, lambda each: f"The requirement `{phrase(each)}`", lambda each: {})
    for examples in _paired(
        old.examples, new.examples, _whole, lambda each: each.label, lambda each: each.given
    ):
        found += _compared(*examples, _example_title, _example_facts)
    return found


def _paired(
    old: Sequence[P], new: Sequence[P], *keys: Callable[[Any], Hashable]
) -> list[tuple[P | None, P | None]]:
    """Old and new parts in pairs, matched by each key in turn. A part with no match is paired with None."""
    matches: dict[int, P] = {}
    left = list(old)
    for key in keys:
        waiting: dict[Hashable, deque[P]] = defaultdict(deque)
        for part in left:
            waiting[key(part)].append(part)
        for index, part in enumerate(new):
            if index not in matches and (value := key(part)) is not None and waiting[value]:
                matches[index] = waiting[value].popleft()
        taken = set(map(id, matches.values()))
        left = [part for part in left if id(part) not in taken]
    return [*((matches.get(index), part) for index, part in enumerate(new)), *((part, None) for part in left)]


def _compared(
    old: P | None,
    new: P | None,
    title: Callable[[P], str],
    facts: Callable[[P], Facts],
    text: Callable[[P], str] | None = None,
) -> Iterator[Difference]:
    """The change in one pair, if there is any. `text` quotes a part that is added or removed."""
    if old is None or new is None:
        part = old or new
        assert part is not None
        words = f"{title(part)} {'is new' if new else 'was removed'}"
        if text:
            words += f": {text(part)}"
        yield Difference("added" if new else "removed", words, part.span)
    elif old != new:
        yield from _changed(title(new), facts(old), facts(new), new.span)


def _changed(title: str, old: Facts, new: Facts, span: Span) -> Iterator[Difference]:
    clauses = [
        f"{_now(lead)} {new.get(lead, ABSENT)}, was {old.get(lead, ABSENT)}"
        for lead in {**new, **old}
        if old.get(lead) != new.get(lead)
    ]
    if clauses:
        yield Difference("changed", f"{title} {'; '.join(clauses)}", span)


def _now(lead: str) -> str:
    return f"is now{lead.removeprefix('is')}" if lead.startswith("is") else f"now {lead}"


def _whole(part: Part) -> Hashable:
    return part


def _by_name(part: Variable | Term | Rule | Policy | Named | RuleTable) -> str | None:
    return part.name and part.name.casefold()


def _said(value: object) -> str:
    if isinstance(value, Number | float | int):
        return spell(value.value if isinstance(value, Number) else value)
    return ABSENT if value is None else f'"{value}"'


def _file_facts(model: Model) -> Facts:
    return {"has the title": _said(model.title), **_operator_facts(model.operators)}


def _operator_facts(operators: Operators) -> Facts:
    facts = {f"has the `{role}` operator": getattr(operators, field) for role, field in ROLE_FIELDS.items()}
    if operators.type_reduction == "blend":
        lower, upper = map(_said, operators.shares or (0.5, 0.5))
        facts |= {"gives the lower average a share of": lower, "gives the upper average a share of": upper}
    return facts


# Variables and terms


def _variable(
    old: Variable | None, new: Variable | None, before: Model, after: Model
) -> Iterator[Difference]:
    if old is None or new is None:
        yield from _compared(old, new, _variable_title, _variable_facts)
        return
    old_facts, new_facts = _variable_facts(old), _variable_facts(new)
    if isinstance(old, Output) and isinstance(new, Output):
        was, now = _operator_facts(old.operators), _operator_facts(new.operators)
        file_was, file_now = _operator_facts(before.operators), _operator_facts(after.operators)
        for lead in {**was, **now}:  # what only follows the file's own choice is told once, for the file
            if (was.get(lead), now.get(lead)) != (file_was.get(lead), file_now.get(lead)):
                old_facts[lead], new_facts[lead] = was.get(lead, ABSENT), now.get(lead, ABSENT)
    yield from _changed(_variable_title(new), old_facts, new_facts, new.span)

    def title(term: Term) -> str:
        return f"{new.name}: `{term.name}`"

    for old_term, new_term in _paired(old.terms, new.terms, _by_name):
        is_alike = old_term is not None and new_term is not None and _outline(old_term) == _outline(new_term)
        yield from _compared(
            old_term, new_term, title, _term_numbers if is_alike else _term_facts, definition
        )


def _variable_title(variable: Variable) -> str:
    return f"{'The derived number' if isinstance(variable, Let) else type(variable).__name__} {variable.name}"


def _variable_facts(variable: Variable) -> Facts:
    stand_in = "skips rules" if variable.counts_as is None else f"counts as {_said(variable.counts_as)}"
    protection = "protected, used on purpose" if variable.used_on_purpose else "protected"
    facts = {
        "is declared with": type(variable).__name__.lower(),
        "is spelled": variable.name,
        "has the label": _said(variable.label),
        "has the unit": _said(variable.unit),
        "has the range": " to ".join(map(spell, variable.range)) if variable.range else ABSENT,
        "says": f"`outside range {variable.outside}`",
        "is": f"optional ({stand_in})" if variable.optional else "required",
        "is marked": protection if variable.protected else "not protected",
        "is kept": "locked" if variable.locked else "unlocked",
        "has the lines": _listed(f"`{line}`" for line in marks(variable)),
        **_reason_facts(variable.reason),
    }
    if isinstance(variable, Input):
        facts["takes"] = _kind(variable, is_ordered=variable.in_order)
        facts["reads the column"] = _said(variable.column or variable.name)
        facts["is missing when"] = _listed(sorted(map(_said, variable.missing_codes)))
    elif isinstance(variable, Let):
        facts["equals"] = f"`{phrase(variable.formula)}`"
    elif isinstance(variable, Output):
        facts["gives"] = "a probability" if variable.probability else _kind(variable, is_ordered=True)
        facts["says that higher is"] = _HIGHER_IS[variable.higher_is_better]
        facts["starts at"] = _said(variable.start or 0)
        facts["has the default"] = _said(variable.default_value)
        bands = () if variable.categories else variable.written_bands
        unit = " points" if variable.has_bands_in_points else ""
        facts["has the scale"] = f"`{phrase(variable.scale)}`" if variable.scale else ABSENT
        facts["has the interval"] = _listed(sorted(f"`{phrase(each)}`" for each in variable.uncertainties))
        facts["has the bands"] = _listed(_said(band.name) for band in bands)
        facts |= {f'starts "{band.name}" at': spell(band.start) + unit for band in bands[1:]}
    return facts


def _kind(variable: Variable, is_ordered: bool) -> str:
    """What its values are. `is_ordered` says whether the order of its categories can change a result."""
    if variable.yes_no:
        return "yes or no"
    if not variable.categories:
        return "a date" if variable.is_date else "a number"
    listed = _listed(variable.categories if is_ordered else sorted(variable.categories))
    return f"{listed} in order" if variable.in_order else listed


def _reason_facts(reason: ReasonCode | None) -> Facts:
    code, text = reason or (None, None)
    return {"has the reason code": _said(code), "gives the reason": _said(text)}


def _listed(items: Iterable[str]) -> str:
    return f"({text})" if (text := ", ".join(items)) else ABSENT


def _outline(term: Term) -> Hashable:
    """A key that is equal for terms whose numbers can be compared one by one."""
    form = term.form
    if isinstance(form, Shape):
        return (form.kind, len(form.numbers))
    return "table" if isinstance(form, CategoryDegrees) else form


def _term_facts(term: Term) -> Facts:
    return {"is spelled": term.name, "reads": f"`{definition(term)}`"}


def _term_numbers(term: Term) -> Facts:
    form, facts = term.form, {"is spelled": term.name}
    if isinstance(form, CategoryDegrees):
        degrees = zip(form.categories, form.degrees, strict=True)
        facts |= {
            f"gives {category} the degree": _said(degree) for category, degree in degrees if degree.value
        }
    elif isinstance(form, Shape):
        facts |= dict(zip(_words_for_numbers(form), map(_said, form.numbers), strict=True))
    facts["has the height"] = _said(getattr(form, "height", None) or 1)
    return facts | {"has the spread": _said(term.spread), "is": "locked" if term.locked else "not locked"}


def _words_for_numbers(shape: Shape) -> Sequence[str]:
    kind = SHAPES[shape.kind]
    if kind.is_point_list:
        points = range(1, len(shape.numbers) // 2 + 1)
        return [f"has point {point} {part}" for point in points for part in ("at", "of degree")]
    return [f"has the {label}" for label in kind.labels] or _PLACES[len(shape.numbers)]


# Rules, policies and examples


def _body(rule: Rule | Policy) -> Hashable:
    return replace(rule, name=None, label=None)


# The ways to tell that an old rule and a new one are the same rule, the surest first.
_RULE_KEYS: tuple[Callable[[Any], Hashable], ...] = (
    _whole,
    _by_name,
    _body,
    lambda rule: rule.label,
    lambda rule: _NUMBER.sub("0", phrase(rule)),  # the same but for its numbers
    lambda rule: (rule.condition,),  # in a tuple, so that rules with no condition match too
    lambda rule: (replace(rule, condition=None), frozenset(variables_in(rule.condition))),
)


def _rule_title(rule: Rule | Policy) -> str:
    kind = type(rule).__name__
    if rule.name or rule.label:
        return f"{kind} {rule.name or _said(rule.label)}"
    return f"The {kind.lower()} on line {rule.span.line}"


def _rule_facts(rule: Rule | Policy) -> Facts:
    facts = {
        "is named": rule.name or ABSENT,
        "has the label": _said(rule.label),
        "applies": f"`if {phrase(rule.condition)}`" if rule.condition else "always",
    }
    if isinstance(rule, Policy):
        return facts | {
            "says": f"`{', '.join(sorted(map(phrase, rule.caps)))}`",
            **_reason_facts(rule.reason),
        }
    facts["concludes"] = f"`{', '.join(sorted(map(phrase, rule.conclusions)))}`"
    return facts | {
        "has the weight": _said(rule.weight or 1),
        "is": "locked" if rule.locked else "not locked",
    }


def _assumption_title(each: Assumption) -> str:
    return f"The assumption {_said(each.label)}" if each.label else f"The assumption on line {each.span.line}"


def _said_condition(part: Named | Assumption) -> str:
    return phrase(part.condition)


def _meaning(part: Named | Assumption) -> Facts:
    return {"has the label": _said(part.label), "means": f"`{_said_condition(part)}`"}


def _table(old: RuleTable | None, new: RuleTable | None, before: Model, after: Model) -> Iterator[Difference]:
    """The changes in a table's settings, and then in its cells. The order of its rows is no change."""
    yield from _compared(old, new, lambda each: f"Table {each.name}", _table_facts)
    if old is None or new is None:
        return
    keys = _cell_tests, lambda rule: (rule.table.row, rule.table.column)
    pairs = _paired(before.tables[old], after.tables[new], *keys)
    are_alike_grids = bool(old.columns and new.columns) and old.variables == new.variables
    if are_alike_grids:
        yield from dict.fromkeys(each for was, now in pairs if was and now for each in _headings(was, now))
    facts = _cell_value if are_alike_grids else _cell_facts
    for cells in pairs:
        yield from _compared(*cells, _cell_title, facts, lambda rule: cell_conclusion(rule.conclusions[0]))


def _headings(old: Rule, new: Rule) -> Iterator[Difference]:
    """The changes in the row and the column of a grid's cell, which the cells beside it share."""
    assert old.table is not None and new.table is not None
    table = new.table.table
    spans = {"row": table.row_spans[new.table.row], "column": table.column_spans[new.table.column]}
    for side, (noun, span) in enumerate(spans.items()):
        was, now = ({"is for": f"`{cell_test(cell.tests[side])}`"} for cell in (old.table, new.table))
        yield from _changed(f"Table {table.name}: a {noun} of {table.variables[side]}", was, now, span)


def _table_facts(table: RuleTable) -> Facts:
    return {
        "is named": table.name,
        "has the label": _said(table.label),
        "says": f"`{'adds to' if table.adds else 'sets'} {table.output}`",
        "is": "locked" if table.locked else "not locked",
    }


def _cell_tests(rule: Rule) -> frozenset[str]:
    assert rule.table is not None
    return frozenset(phrase(test) for test in rule.table.tests if test)


def _cell_title(rule: Rule) -> str:
    assert rule.table is not None
    return f"Table {rule.table.table.name}: the cell for `{cell_case(rule.table)}`"


def _cell_facts(rule: Rule) -> Facts:
    return {"is for": f"`{' and '.join(sorted(_cell_tests(rule))) or 'any record'}`", **_cell_value(rule)}


def _cell_value(rule: Rule) -> Facts:
    said = rule.conclusions[0]
    return {"holds": phrase(said.formula) if isinstance(said, ConcludesFormula) else cell_conclusion(said)}


def _example_title(example: Example) -> str:
    return f"Example {_said(example.label)}" if example.label else f"The example on line {example.span.line}"


def _example_facts(example: Example) -> Facts:
    facts = {f"gives {name}": _said(value) for name, value in example.given if value is not None}
    expected = f"`{', '.join(sorted(map(phrase, example.expectations)))}`"
    return facts | {"has the label": _said(example.label), "expects": expected}
