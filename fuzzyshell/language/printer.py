"""Writes a model as a .frules file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from fuzzyshell.language.layout import lay_out
from fuzzyshell.language.spelling import (
    ROLE_FIELDS,
    category,
    cell_test,
    facts,
    identifier,
    phrase,
    quote,
    spell,
    written,
)
from fuzzyshell.model import (
    ConcludesFormula,
    ConcludesTerm,
    Conclusion,
    Example,
    Input,
    Let,
    Model,
    Name,
    Operators,
    Output,
    Policy,
    ReasonCode,
    Rule,
    RuleTable,
    Variable,
)


def write(model: Model, comments: Mapping[str, str] | None = None, header: str = "") -> str:
    """The model as the text of a rule file, in the standard layout.

    `comments` go above the block of that name, and `header` above everything.
    """
    notes = comments or {}
    title = [] if model.title is None else [f"rulebase {quote(model.title)}"]
    blocks = [_comment(header), [*title, *_uses(model.operators, Operators())]]
    for variable in model.variable.values():
        blocks.append([*_comment(notes.get(variable.name, "")), *_variable(variable, model)])
    for named in model.conditions:
        heading = _titled(f"condition {identifier(named.name)}", named.label)
        blocks.append([*_comment(notes.get(named.name, "")), heading, f"means {phrase(named.condition)}"])
    blocks.append([f"{_titled('assume', each.label)} {phrase(each)}" for each in model.assumptions])
    waiting = dict(model.tables)
    for rule in model.logic:
        if not (isinstance(rule, Rule) and rule.table and _fits_its_cell(rule)):
            blocks.append([*_comment(notes.get(rule.name or "", "")), *_rule(rule)])
        elif (table := rule.table.table) in waiting:
            blocks.append([*_comment(notes.get(table.name, "")), *_table(table, waiting.pop(table))])
    blocks.append([phrase(requirement) for requirement in model.requirements])
    blocks += [list(_example(example)) for example in model.examples]
    return lay_out("\n\n".join("\n".join(block) for block in blocks if block))


def _titled(heading: str, label: str | None) -> str:
    return heading if label is None else f"{heading} {quote(label)}"


def _comment(text: str) -> list[str]:
    return [line if line.startswith("#") or not line else f"# {line}" for line in text.splitlines()]


def _uses(operators: Operators, inherited: Operators) -> Iterator[str]:
    for role, field in ROLE_FIELDS.items():
        choice = _choice(operators, field)
        if choice != _choice(inherited, field):
            yield f"use {choice} for {role}"


def _choice(operators: Operators, field: str) -> str:
    choice: str = getattr(operators, field)
    if choice == "blend" and operators.shares:
        return "blend(lower {}, upper {})".format(*map(phrase, operators.shares))
    return choice


def _value(value: float | str) -> str:
    return quote(value) if isinstance(value, str) else spell(value)


def _variable(variable: Variable, model: Model) -> Iterator[str]:
    yield " ".join(_heading(variable))
    if variable.optional and variable.counts_as is None:
        yield "optional, skips rules"
    elif variable.optional and variable.counts_as is not None:
        yield f"optional, counts as {written(variable.counts_as)}"
    if isinstance(variable, Input) and variable.missing_codes:
        yield f"missing when {', '.join(map(_value, variable.missing_codes))}"
    if variable.outside != type(variable).outside:
        yield f"outside range {variable.outside}"
    if isinstance(variable, Input) and variable.column is not None:
        yield f"column {quote(variable.column)}"
    yield from marks(variable)
    yield from _reason(variable.reason)
    if variable.protected:
        yield "protected, used on purpose" if variable.used_on_purpose else "protected"
    if variable.locked:
        yield "locked"
    if isinstance(variable, Output):
        yield from _output_settings(variable, model)
    yield from map(phrase, variable.terms)
    if isinstance(variable, Output) and variable.bands and not variable.categories:
        bands, unit = variable.written_bands, " points" if variable.has_bands_in_points else ""
        for band, above in zip(bands, bands[1:], strict=False):
            yield f"band {quote(band.name)} below {spell(above.start)}{unit}"
        yield f"band {quote(bands[-1].name)} otherwise"


def marks(variable: Variable) -> list[str]:
    """Which of the lines `whole`, `fixed`, `never withheld` and `shown` it has."""
    if isinstance(variable, Input):
        is_whole = variable.decimals == 0 and not variable.is_date
        lines = {"whole": is_whole, "fixed": variable.fixed, "never withheld": variable.never_withheld}
        return [line for line, has in lines.items() if has]
    return ["shown"] if isinstance(variable, Let) and variable.shown else []


def _reason(reason: ReasonCode | None) -> list[str]:
    return [_titled(f"reason {quote(reason.code)}", reason.text)] if reason else []


def _heading(variable: Variable) -> Iterator[str]:
    yield f"{type(variable).__name__.lower()} {identifier(variable.name)}"
    if variable.label is not None:
        yield quote(variable.label)
    if variable.categories:
        yield "yes or no" if variable.yes_no else f"one of {', '.join(map(category, variable.categories))}"
        yield from ["in order"] if variable.in_order else []
    elif isinstance(variable, Input) and variable.is_date:
        yield "date"
    elif isinstance(variable, Output) and variable.probability:
        yield "probability"
    elif variable.range:
        yield "from {} to {}".format(*map(spell, variable.range))
    if variable.unit is not None:
        yield f"in {quote(variable.unit)}"
    if isinstance(variable, Let):
        yield f"= {phrase(variable.formula)}"


def _output_settings(output: Output, model: Model) -> Iterator[str]:
    if output.higher_is_better is not None:
        yield f"higher is {'better' if output.higher_is_better else 'worse'}"
    if output.scale:
        yield phrase(output.scale)
    yield from _uses(output.operators, model.operators)
    if output.start:
        yield f"starts at {phrase(output.start)}"
    if output.default:
        yield f"default {written(output.default_value)}"
    yield from map(phrase, output.uncertainties)


def _rule(rule: Rule | Policy) -> Iterator[str]:
    heading = [] if rule.name is None else [identifier(rule.name)]
    heading += [] if rule.label is None else [quote(rule.label)]
    if heading or isinstance(rule, Policy):
        yield " ".join([type(rule).__name__.lower(), *heading])
    yield from _reason(rule.reason if isinstance(rule, Policy) else None)
    yield phrase(rule)


def _fits_its_cell(rule: Rule) -> bool:
    """A program may have changed the rule into one that its table cannot hold."""
    assert rule.table is not None
    table, (conclusion, *others) = rule.table.table, rule.conclusions
    operator = conclusion.operator if isinstance(conclusion, ConcludesFormula) else "="
    concludes = conclusion.output == table.output and operator == ("+=" if table.adds else "=") and not others
    return concludes and (rule.condition, rule.weight, rule.locked) == (
        rule.table.condition,
        None,
        table.locked,
    )


def _table(table: RuleTable, rules: list[Rule]) -> Iterator[str]:
    yield _titled(f"table {identifier(table.name)}", table.label)
    yield f"{'adds to' if table.adds else 'sets'} {identifier(table.output)}"
    yield from ["locked"] if table.locked else []
    for row in table_cells(table, list(filter(_fits_its_cell, rules))):
        yield f"| {' | '.join(row)} |"


def table_cells(table: RuleTable, rules: list[Rule]) -> list[list[str]]:
    """The text of each cell, row by row from the header. `rules` are the table's own."""
    names = list(map(identifier, table.variables))
    header = (
        [" \\ ".join(names), *map(cell_test, table.columns)]
        if table.columns
        else [*names, identifier(table.output)]
    )
    said = {rule.table: cell_conclusion(rule.conclusions[0]) for rule in rules}
    body = zip(table.rows, table.cells(), strict=True)
    return [
        header,
        *([*map(cell_test, tests), *(said.get(cell, "-") for cell in cells)] for tests, cells in body),
    ]


def cell_conclusion(conclusion: Conclusion) -> str:
    """A conclusion as it stands in a table. In brackets, a variable cannot pass for a term."""
    if isinstance(conclusion, ConcludesTerm):
        return f"not {category(conclusion.term)}" if conclusion.negated else category(conclusion.term)
    text = phrase(conclusion.formula)
    return f"({text})" if isinstance(conclusion.formula, Name) and conclusion.operator == "=" else text


def _example(example: Example) -> Iterator[str]:
    yield "example" if example.label is None else f"example {quote(example.label)}"
    if example.given:
        yield f"given {facts(example.given)}"
    yield from (f"expect {phrase(expectation)}" for expectation in example.expectations)
