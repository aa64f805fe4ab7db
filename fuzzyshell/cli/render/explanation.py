"""An explanation, for people: the result, the reasons, what would change it, and the trace."""

from collections.abc import Iterable, Iterator

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fuzzyshell import formatting
from fuzzyshell.cli.render.panel import band_style, outcome_lines
from fuzzyshell.explaining.explanation import Explanation
from fuzzyshell.explaining.reasons import Reason, plainly, worded
from fuzzyshell.explaining.remedies import Change
from fuzzyshell.explaining.trace import Degree, Reading, RuleStep, Trace
from fuzzyshell.language import phrase
from fuzzyshell.model import Let, Named, Output, Policy, Rule
from fuzzyshell.prose import plural

WIDTH = 110
MOST_RULES = 40
SURE_PLACES = 12  # of a sum of effects; what is beyond them is only rounding


def whole(explanation: Explanation, every_rule: bool = False) -> RenderableType:
    """All that `fuzzyshell explain` prints."""
    return Sections([*summary(explanation), *comparison(explanation), *working(explanation, every_rule)])


class Sections:
    """Parts to print, with an empty line after each and no spaces at the ends of lines."""

    def __init__(self, parts: Iterable[RenderableType]) -> None:
        self.group = Group(*(each for part in parts for each in (part, "")))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in console.render_lines(self.group, options.update_width(min(options.max_width, WIDTH))):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            while line and not line[-1].text.strip():
                text.right_crop(len(line.pop().text))
            yield text


def section(heading: str, *parts: RenderableType) -> RenderableType:
    return Group(Text(heading, "bold"), *(Padding(part, (0, 0, 0, 2)) for part in parts))


def grid(columns: str, rows: Iterable[Iterable[RenderableType]]) -> Table:
    """A letter for each column: `l` for text, which may wrap, and `r` for a number."""
    table = Table.grid(padding=(0, 2))
    for kind in columns:
        table.add_column(justify="right" if kind == "r" else "left", no_wrap=kind == "r", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def result(output: Output, value: float | None, band: str | None) -> Text:
    if output.categories and band:
        return Text(band, band_style(output, band))
    text = Text("no value" if value is None else formatting.result(value, output))
    if output.scale and value is not None and 0 < value < 1:
        text.append(f"  {formatting.points(output.scale.of_probability(value), output)} points")
    return text.append(f"  {band}", band_style(output, band)) if band else text


def summary(explanation: Explanation) -> Iterator[RenderableType]:
    yield outcome_lines(explanation.output, explanation.outcome)
    if explanation.reference and (explanation.reasons or explanation.explainer.ranker.is_directed):
        yield reasons(explanation)
    if explanation.outcome.band:
        yield remedies(explanation)
    if notes := explanation.notes:
        yield Text("\n".join(notes), "yellow")


def reasons(explanation: Explanation) -> RenderableType:
    output, reference = explanation.output, explanation.reference
    assert reference is not None
    width = max((len(each.code or "") for each in explanation.reasons), default=0)
    rows = [
        (
            f"{place}  {each.code or '':{width}}" if width else f"{place}",
            Text("\n").join(map(Text, each.lines, ("red" if each.protected else "", "dim"))),
            "policy" if each.effect is None else _effect([each], output),
        )
        for place, each in enumerate(explanation.reasons, 1)
    ]
    is_best = explanation.explainer.ranker.bands[-1:] == [explanation.outcome.band]
    score = (
        f"gets {reference.band}" if output.categories else f"scores {_score(explanation, reference.value)}"
    )
    return section(
        "What counts against it" if is_best else "Reasons",
        grid("rlr", rows) if rows else "No input is worse than the reference's.",
        Text(
            f"The reference is {reference.source}. It {score}.",
            "dim",
        ),
    )


def _effect(reasons: list[Reason], output: Output) -> str:
    """What some factors add up to, in points if they have any."""
    if any(each.points is not None for each in reasons):
        return formatting.signed(round(sum(each.points or 0 for each in reasons), SURE_PLACES), 1)
    return formatting.effect(round(sum(each.effect or 0 for each in reasons), SURE_PLACES), output)


def _score(explanation: Explanation, value: float) -> str:
    """A value, in the units of the effects."""
    output = explanation.output
    if output.scale and explanation.explainer.ranker.is_scorecard and 0 < value < 1:
        return f"{formatting.points(output.scale.of_probability(value), output)} points"
    return formatting.result(value, output)


def remedies(explanation: Explanation) -> RenderableType:
    ranker, output = explanation.explainer.ranker, explanation.output
    rows = [
        ("\nand ".join(map(_change, each.changes)), "gives", result(output, each.value, each.band))
        for each in explanation.remedies
    ]
    if ranker.is_directed and ranker.bands[-1] == explanation.outcome.band:
        none = "It is in the best band already."
    else:
        wanted = "a better" if ranker.is_directed else "another"
        none = f"No realistic change to one or two inputs reaches {wanted} band."
    return section("What would change the decision", grid("lrr", rows) if rows else none)


def _change(change: Change) -> str:
    variable, old, new = change
    ends = plainly(variable, old, False), plainly(variable, new)
    was, now = (f'"{each}"' for each in ends) if " to " in " ".join(ends) and variable.categories else ends
    return f"{variable.title} from {was} to {now}"


def comparison(explanation: Explanation) -> Iterator[RenderableType]:
    output, reference, value = explanation.output, explanation.reference, explanation.outcome.value
    if reference is None or value is None:
        return
    rows: list[Iterable[RenderableType]] = [
        [Text(each, "dim") for each in ("", "This record", "Reference", "Effect")]
    ]
    for each in explanation.contributions:
        assert not isinstance(each.cause, Policy)
        values = [plainly(each.cause, given, False) for given in (each.value, each.reference)]
        rows.append(
            [
                Text(cell, "" if each.effect else "dim")
                for cell in (
                    each.cause.title if each.code else each.label,
                    *values,
                    _effect([each], output),
                )
            ]
        )
    if output.categories:
        own = "before the policies" if explanation.outcome.policies else explanation.outcome.band
        results = [own or "", reference.band or ""]
    else:
        results = [_score(explanation, each) for each in (value, reference.value)]
    last = (output.title, *results, _effect(explanation.contributions, output))
    yield section("Against the reference", grid("lllr", [*rows, [Text(cell, "bold") for cell in last]]))


def working(explanation: Explanation, every_rule: bool = False) -> Iterator[RenderableType]:
    """In the order of the work: the values, and then each output after those that it reads."""
    trace, model = explanation.trace, explanation.explainer.rulebase.model
    yield readings(
        "Values and degrees", [each for name, each in trace.readings.items() if name not in model.output]
    )
    if trace.conditions:
        yield section("Conditions", conditions(trace.conditions))
    for name in trace.steps:
        yield rules_of(explanation, name, every_rule)
    if trace.policies:
        yield section("Policies", policies(trace.policies))


def conditions(shown: list[tuple[Named, Degree | None]]) -> RenderableType:
    return grid("rl", [(formatting.degree(ends) if ends else "", words(each)) for each, ends in shown])


def policies(shown: list[tuple[Policy, bool]]) -> RenderableType:
    return grid(
        "rl",
        [(Text("holds", "bold red") if held else Text("no", "dim"), words(each)) for each, held in shown],
    )


def readings(heading: str, shown: Iterable[Reading]) -> RenderableType:
    return section(
        heading, grid("lll", [(each.variable.title, _value(each), _degrees(each)) for each in shown])
    )


def _value(reading: Reading) -> Text:
    variable = reading.variable
    text = Text(worded(variable, reading.value))
    if reading.counted_as is not None:
        text.append(f", counted as {worded(variable, reading.counted_as, False)}", "yellow")
    elif reading.value is None:
        text.append(", so its rules are skipped", "yellow")
    return text.append(f"\n= {phrase(variable.formula)}", "dim") if isinstance(variable, Let) else text


def _degrees(reading: Reading) -> Text:
    held = reading.degrees.items()
    return Text(", ").join(
        Text(f"{term} {formatting.degree(ends)}", "" if ends[1] else "dim") for term, ends in held
    )


def rules_of(explanation: Explanation, name: str, every_rule: bool = False) -> RenderableType:
    trace, outcome = explanation.trace, explanation.decision[name]
    model = explanation.explainer.rulebase.model
    output, fired = model.output[name], trace.fired(name)
    shown = sorted(trace.steps[name], key=lambda step: -step.share) if every_rule else fired[:MOST_RULES]
    parts: list[RenderableType] = [steps(shown, output.scale is not None)] if shown else []
    if len(fired) > len(shown):
        rest = fired[len(shown) :]
        share = formatting.percent(sum(step.share for step in rest), 0)
        parts.append(f"… and {len(rest):,} more, with {share} between them.")
    how = _arithmetic(trace, output, model.kind(name))
    if support := formatting.supports(outcome.degrees or {}):
        how = (
            f"Their support is {support}. {'With the policies, that' if outcome.policies else 'That'} gives "
        )
    parts.append(Text(how) + result(output, outcome.value, outcome.band))
    if name in trace.readings and trace.readings[name].degrees:
        parts.append(Text("For the rules that read it: ") + _degrees(trace.readings[name]))
    return section(
        f"{output.title}: {len(fired):,} of {plural(len(trace.steps[name]), 'rule')} fired", *parts
    )


def _arithmetic(trace: Trace, output: Output, kind: str) -> str:
    if kind == "scorecard":
        start = output.start.value if output.start else 0
        added = sum(step.points or 0 for step in trace.steps[output.name])
        change = formatting.rounded(added) if added < 0 else f"+{formatting.rounded(added)}"
        total = formatting.rounded(start + added)
        unit = "in log odds" if output.scale else "points"
        return f"It starts at {formatting.rounded(start, 6)} and the rules add {change}, for {total} {unit}: "
    if not trace.fired(output.name):
        return "With no rule: "
    if kind == "tsk" and len(trace.fired(output.name)) == 1:
        return "It gives "
    how = "weighted average" if kind == "tsk" else output.operators.defuzzification.replace("_", " ")
    return f"Their {how} gives "


def steps(shown: list[RuleStep], in_log_odds: bool = False) -> RenderableType:
    """A table of rules with their firing. It has points or values only if some rule has them."""
    columns = {
        "Firing": [formatting.degree(step.firing) for step in shown],
        "Share": [formatting.percent(step.share, 0) for step in shown],
        "Log odds" if in_log_odds else "Points": [
            "" if step.points is None else formatting.signed(step.points, 3) for step in shown
        ],
        "Value": ["" if step.level is None else formatting.rounded(step.level) for step in shown],
    }
    numbers = {header: cells for header, cells in columns.items() if any(cells)}
    headers = [Text(header, "dim") for header in (*numbers, "Rule")]
    rows = zip(*numbers.values(), [words(step.rule) for step in shown], strict=True)
    return grid("r" * len(numbers) + "l", [headers, *rows])


def words(rule: Rule | Policy | Named) -> Text:
    """Its label and line, and below them the rule itself."""
    place = (f"  line {rule.span.line}", "dim")
    if title := rule.label or rule.name:
        said = phrase(rule.condition if isinstance(rule, Named) else rule)
        return Text.assemble(title, place, (f"\n{said}", "dim"))
    return Text.assemble(phrase(rule), place)
