"""From text to a model whose names are resolved and whose errors are ruled out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeVar

from fuzzyshell.garbage import without_collection
from fuzzyshell.language.blocks import FileOutline, SourceBlock, read_outline
from fuzzyshell.language.checks import check, with_directions
from fuzzyshell.language.dates import with_dates
from fuzzyshell.language.diagnostics import ErrorReport, RuleBaseError
from fuzzyshell.language.expressions import named_condition
from fuzzyshell.language.rules import (
    build_assumption,
    build_example,
    build_policy,
    build_requirement,
    build_rule,
)
from fuzzyshell.language.scope import FileScope, NameTable, label_of
from fuzzyshell.language.tokens import leaves, said
from fuzzyshell.language.variables import build_input, build_let, build_operators, build_output
from fuzzyshell.model import Model, Named, Operators, Rule, Span

T = TypeVar("T")


def parse(text: str, name: str = "<text>") -> Model:
    """The model that a rule file's text describes.

    Raises RuleBaseError with every error that it finds. `name` is the file's name in the messages.
    """
    try:
        return _read(text, name)
    except RuleBaseError as error:
        from fuzzyshell.language.advice import advised  # its patterns take long to compile

        raise advised(error, _read) from None


@without_collection()
def _read(text: str, name: str = "<text>") -> Model:
    report = ErrorReport(text, name)
    return build_model(read_outline(report), report)


def build_model(outline: FileOutline, report: ErrorReport) -> Model:
    rules = outline.of("rule", "policy", "table")
    scope = FileScope(outline, report)
    names = NameTable()
    for block in rules:
        for name in leaves(block.head, "NAME", "NUMBER") if block.head.data != "logic" else ():
            names.declare(name, "table" if block.kind == "table" else "rule or policy", report)

    def built(kind: str, build: Callable[[FileScope, SourceBlock], T | None]) -> tuple[T, ...]:
        """Blocks with errors are left out, so that the checks of the whole do not trip over them."""
        parts = []
        for block in outline.of(kind):
            errors = report.errors
            part = build(scope, block)
            if part is not None and report.errors == errors:
                parts.append(part)
        return tuple(parts)

    top, declared = outline.blocks[0], scope.variables.values()
    title = scope.single(top.all("title"), "The title")
    operators = build_operators(scope, top, Operators())
    model = Model(
        inputs=tuple(build_input(scope, v) for v in declared if v.kind == "input"),
        lets=tuple(build_let(scope, v) for v in declared if v.kind == "let"),
        outputs=tuple(build_output(scope, v, operators) for v in declared if v.kind == "output"),
        rules=_in_file_order(built("rule", build_rule), *built("table", _table)),
        conditions=built("condition", _definition),
        assumptions=built("assume", build_assumption),
        policies=built("policy", build_policy),
        requirements=built("require", build_requirement),
        examples=built("example", build_example),
        operators=operators,
        title=label_of(title) if title else None,
        span=Span(0, len(report.text), 1, 1),
    )
    model = with_directions(model, report)
    check(model, scope.nested, report)
    if scope.has_dates and not report.errors:
        model = with_dates(model, report)
    if model.tables and not report.errors:
        from fuzzyshell.language.coverage import table_flaws

        for flaw in table_flaws(model):
            report.error(flaw.code, flaw.message, flaw.span)
    if not model.outputs and not report.errors:
        message = "A rule base needs an output. Add a line like 'output approval from 0 to 1'."
        report.error("no-output", message, Span(0, 0, 1, 1))
    if report.errors:
        raise report.failure()
    return model


def _definition(scope: FileScope, block: SourceBlock) -> Named | None:
    name = said(block.head.children[1])
    found = named_condition(scope, name, block.span) if scope.conditions.get(name) is block else None
    return found if isinstance(found, Named) else None


def _table(scope: FileScope, block: SourceBlock) -> list[Rule]:
    from fuzzyshell.language.tables import build_table  # a file without tables starts sooner

    return build_table(scope, block)


def _in_file_order(*groups: Iterable[Rule]) -> tuple[Rule, ...]:
    return tuple(sorted(chain(*groups), key=lambda rule: rule.span))
