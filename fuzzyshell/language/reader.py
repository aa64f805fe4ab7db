"""From text to a model whose names are resolved and whose faults are ruled out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from fuzzyshell.language.blocks import Block, Outline, read_outline
from fuzzyshell.language.checks import check, with_directions
from fuzzyshell.language.diagnostics import Report
from fuzzyshell.language.rules import build_example, build_policy, build_requirement, build_rule
from fuzzyshell.language.scope import Scope, Words, label_of
from fuzzyshell.language.tokens import leaves
from fuzzyshell.language.variables import build_input, build_let, build_operators, build_output
from fuzzyshell.model import Model, Operators, Span

T = TypeVar("T")


def parse(text: str, name: str = "<text>") -> Model:
    """Raises RuleBaseError with every fault that it finds. `name` is the file's name in the messages."""
    report = Report(text, name)
    return build_model(read_outline(report), report)


def build_model(outline: Outline, report: Report) -> Model:
    rules = outline.of("rule", "policy")
    scope = Scope(outline, report)
    names = Words()
    for block in rules:
        for name in leaves(block.head, "NAME", "NUMBER") if block.head.data != "logic" else ():
            names.declare(name, "rule or policy", report)

    def sound(kind: str, build: Callable[[Scope, Block], T | None]) -> tuple[T, ...]:
        """Faulty blocks are left out, so that the checks of the whole do not trip over them."""
        parts = []
        for block in outline.of(kind):
            faults = report.faults
            part = build(scope, block)
            if part is not None and report.faults == faults:
                parts.append(part)
        return tuple(parts)

    top, declared = outline.blocks[0], scope.variables.values()
    title = scope.single(top.all("title"), "The title")
    operators = build_operators(scope, top, Operators())
    model = Model(
        inputs=tuple(build_input(scope, v) for v in declared if v.kind == "input"),
        lets=tuple(build_let(scope, v) for v in declared if v.kind == "let"),
        outputs=tuple(build_output(scope, v, operators) for v in declared if v.kind == "output"),
        rules=sound("rule", build_rule),
        policies=sound("policy", build_policy),
        requirements=sound("require", build_requirement),
        examples=sound("example", build_example),
        operators=operators,
        title=label_of(title) if title else None,
        span=Span(0, len(report.text), 1, 1),
    )
    model = with_directions(model, report)
    check(model, scope.nested, report)
    if not model.outputs and not report.faults:
        message = "A rule base needs an output. Add a line like 'output approval from 0 to 1'."
        report.error("no-output", message, Span(0, 0, 1, 1))
    if report.faults:
        raise report.failure()
    return model
