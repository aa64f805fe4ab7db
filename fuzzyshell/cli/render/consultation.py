"""The shell's questions and answers, for people."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from fuzzyshell.cli.render import explanation as render
from fuzzyshell.cli.render.explanation import grid, section
from fuzzyshell.decisions import Decision
from fuzzyshell.explaining.consultation import Consultation
from fuzzyshell.explaining.explanation import Explanation
from fuzzyshell.explaining.reasons import worded
from fuzzyshell.explaining.trace import RuleStep, Trace
from fuzzyshell.language import phrase
from fuzzyshell.model import Input, Policy, Rule, RuleTable, variables_in

MOST_RULES = 15  # that `why` lists, so that the question stays on the screen


def question(consultation: Consultation, variable: Input) -> Text:
    place = f"{len(consultation.answers) + 1}/{len(consultation.model.inputs)} "
    return Text.assemble((place, "dim"), (variable.title, "bold"), (f"  {_wanted(variable)}", "dim"))


def _wanted(variable: Input) -> str:
    number = "a whole number" if variable.decimals == 0 else "a number"
    if variable.is_date:
        wanted = "a date, such as 2024-03-31"
    elif variable.categories:
        wanted = "yes or no" if variable.yes_no else f"one of {', '.join(variable.categories)}"
    elif variable.range:
        wanted = f"{worded(variable, variable.range[0], False)} to {worded(variable, variable.range[1])}"
        wanted = f"{number}, {wanted}" if variable.decimals == 0 else wanted
    else:
        wanted = f"{number}{f', in {variable.unit}' if variable.unit else ''}"
    if not variable.optional:
        return wanted
    if variable.counts_as is None:
        return f"{wanted}; if empty, its rules are skipped"
    return f"{wanted}; if empty, it counts as {worded(variable, variable.counts_as, False)}"


def answers(consultation: Consultation) -> RenderableType:
    given, absent = consultation.answers, "?" if consultation.question else "not asked"
    rows = [
        (each.title, Text(each.name, "dim"), worded(each, given[each.name]) if each.name in given else absent)
        for each in consultation.model.inputs
    ]
    return section("Answers", grid("lll", rows))


def results(before: Decision | None, after: Decision) -> RenderableType:
    """Each output's result, after the earlier one if there is any."""
    outputs = after.scorer.model.outputs
    if before is None:
        return grid("ll", [(each.title, _result(after, each.name)) for each in outputs])
    rows = [(each.title, _result(before, each.name), "→", _result(after, each.name)) for each in outputs]
    return grid("llll", rows)


def _result(decision: Decision, name: str) -> Text:
    output = decision.scorer.model.output.get(name)  # a reload may have added it
    return render.result(output, decision[name].value, decision[name].band) if output else Text("none")


def needs(consultation: Consultation, variable: Input) -> Iterator[RenderableType]:
    """Why an input is asked for: the `let`s, policies and rules that use it."""
    lets = consultation.lets_using(variable)
    users = consultation.readers({variable.name, *(let.name for let in lets)})
    if lets:
        lines = [f"{let.title} = {phrase(let.formula)}" for let in lets]
        yield section(f"{variable.title} goes into", *lines)
    read = {variable.name, *(let.name for let in lets)}
    if assumed := [each for each in consultation.model.assumptions if read & set(variables_in(each))]:
        yield section(f"{variable.title} is checked by", *(each.label or phrase(each) for each in assumed))
    if not users:
        yield f"No rule needs {variable.title}. It is declared on line {variable.span.line}."
        return
    blocks = list(dict.fromkeys(map(_block_of, users)))
    more = [f"… and {len(blocks) - MOST_RULES:,} more."] if len(blocks) > MOST_RULES else []
    yield section(f"{variable.title} is needed by", *map(_block_words, blocks[:MOST_RULES]), *more)


def _block_of(part: Rule | Policy) -> Rule | Policy | RuleTable:
    """A table stands for all its cells."""
    return part.table.table if isinstance(part, Rule) and part.table else part


def _block_words(block: Rule | Policy | RuleTable) -> Text:
    if isinstance(block, RuleTable):
        return Text.assemble(block.title, (f"  line {block.span.line}\ntable {block.name}", "dim"))
    return render.words(block)


def working_of(consultation: Consultation, explanation: Explanation, name: str) -> Iterator[RenderableType]:
    """How one output, variable, condition, table, rule or policy came out."""
    if name in consultation.model.output:
        yield render.rules_of(explanation, name)
    elif name in explanation.trace.readings:
        yield from _variable(consultation, explanation.trace, name)
    elif named := [pair for pair in explanation.trace.conditions if pair[0].name == name]:
        yield render.conditions(named)
        yield _read_by(explanation.trace, named[0][0])
    else:
        yield from _rule_or_policy(explanation.trace, name)


def _variable(consultation: Consultation, trace: Trace, name: str) -> Iterator[RenderableType]:
    shown = (name, *consultation.model.sources(name))
    yield render.readings(
        "Values and degrees", [each for other, each in trace.readings.items() if other in shown]
    )
    readers = consultation.readers({name})
    steps = [step for each in trace.steps.values() for step in each if step.rule in readers]
    if fired := [step for step in steps if step.firing[1]]:
        yield section("Rules that read it and fired", render.steps(fired))


def _rule_or_policy(trace: Trace, name: str) -> Iterator[RenderableType]:
    steps = [step for each in trace.steps.values() for step in each if _is_called(step, name)]
    policies = [(policy, held) for policy, held in trace.policies if policy.name == name]
    shown = [
        step for step in steps if step.firing[1] or not step.rule.table
    ]  # of a table, the cells that fire
    yield render.policies(policies) if policies else render.steps(shown) if shown else "No cell fires."
    yield _read_by(
        trace, (*(step.rule.condition for step in steps), *(each.condition for each, _ in policies))
    )


def _is_called(step: RuleStep, name: str) -> bool:
    return name == (step.rule.table.table.name if step.rule.table else step.rule.name)


def _read_by(trace: Trace, conditions: object) -> RenderableType:
    read = [trace.readings[each] for each in variables_in(conditions) if each in trace.readings]
    return render.readings("It reads", read)
