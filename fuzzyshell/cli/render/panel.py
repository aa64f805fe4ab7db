"""The decision on one record, for people."""

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from fuzzyshell import formatting
from fuzzyshell.decisions import Decision, Firing, Outcome
from fuzzyshell.language import phrase
from fuzzyshell.model import Input, Output
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import RuleBase

MOST_RULES = 6
WIDTH, GAUGE, BAR = 100, 40, 10

_WORST_TO_BEST = ("red", "dark_orange", "yellow", "green")


def decision_panel(rules: RuleBase, decision: Decision) -> Panel:
    firing = decision.firing
    parts: list[RenderableType] = []
    for output in rules.model.outputs:
        parts += [outcome_lines(output, decision[output.name])]
        if fired := [each for each in firing if each.output == output.name]:
            parts += ["", _rules(fired, len(rules.model.conclusions[output.name]))]
        parts += [""]
    if shown := [
        (let, x) for let, x in zip(rules.model.shown, decision.shown.values(), strict=True) if x is not None
    ]:
        parts += [_facts([(let.title, Text(formatting.with_unit(x, let))) for let, x in shown]), ""]
    allowed = set(decision.missing) - {error.field for error in decision.faults}
    if absent := [each for each in rules.model.inputs if each.name in allowed]:
        parts += [_facts([("Missing", Text("\n".join(map(_absence, absent))))]), ""]
    return Panel(
        Group(*parts[:-1]),
        box.ROUNDED,
        title=Text(rules.model.title or rules.name, "bold"),
        title_align="left",
        border_style="red" if decision.error else "blue",
        padding=(1, 2),
        width=WIDTH,
    )


def band_style(output: Output, band: str | None) -> str:
    names = [each.name for each in output.bands]
    if band not in names or output.higher_is_better is None or len(names) < 2:
        return "cyan"
    rank = names.index(band) / (len(names) - 1)
    return _WORST_TO_BEST[round((rank if output.higher_is_better else 1 - rank) * (len(_WORST_TO_BEST) - 1))]


def outcome_lines(output: Output, outcome: Outcome) -> RenderableType:
    style = band_style(output, outcome.band)
    headline = Text.assemble((output.title, "bold"))
    if outcome.value is not None and not output.categories:
        unit = f" {output.unit}" if output.unit else ""
        headline.append("  ").append(formatting.result(outcome.value, output) + unit, "bold")
        if outcome.points is not None:
            headline.append("  ").append(f"{formatting.points(outcome.points, output)} points", "bold")
    elif not (output.categories and outcome.band):
        headline.append("  ").append("no value", "bold red")
    if outcome.band:
        headline.append("  ").append(f" {outcome.band} ", f"bold reverse {style}")
    lines: list[RenderableType] = [headline]
    if outcome.value is not None and output.range:
        lines.append(_gauge(output, outcome.value, outcome.interval, style))
    facts = [("Policy", Text(policy, "bold red")) for policy in outcome.policies]
    if outcome.interval:
        ends = [formatting.result(end, output) for end in outcome.interval]
        bands = " to ".join(dict.fromkeys(filter(None, outcome.interval_bands or ())))
        facts.insert(0, ("Interval", Text(" to ".join(ends) + (f"  ({bands})" if bands else ""))))
    if (support := formatting.supports(outcome.degrees or {})) and support != f"{outcome.band} 1":
        facts.append(("Support", Text(support + (" (before the policies)" if outcome.policies else ""))))
    if outcome.defaulted:
        facts.append(("Default", Text("No rule fired, so this is the output's default.", "yellow")))
    return Group(*lines, "", _facts(facts)) if facts else Group(*lines)


def _gauge(output: Output, value: float, interval: tuple[float, float] | None, style: str) -> Text:
    assert output.range is not None
    low, high = output.range

    def place(number: float) -> int:
        return round(min(max((number - low) / (high - low), 0), 1) * GAUGE)

    cells = [("─", "dim")] * (GAUGE + 1)
    for band in output.bands[1:] if len(output.bands) <= GAUGE // 4 else ():
        cells[place(band.start)] = ("┼", "dim")
    for at in range(place(interval[0]), place(interval[1]) + 1) if interval else ():
        cells[at] = ("━", style)
    cells[place(value)] = ("●", f"bold {style}")
    return Text.assemble((f"{formatting.exact(low)} ", "dim"), *cells, (f" {formatting.exact(high)}", "dim"))


def _rules(fired: list[Firing], total: int) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    table.add_column(style="dim", overflow="fold", max_width=34)
    for rule, output, lower, upper, _ in fired[:MOST_RULES]:
        sure, possible = (round(min(end, 1) * BAR) for end in (lower, upper))
        bar = Text.assemble(("█" * sure + "▒" * (possible - sure), "blue"), ("·" * (BAR - possible), "dim"))
        name = rule.label or rule.name or (f"if {phrase(rule.condition)}" if rule.condition else "always")
        said = ", ".join(phrase(each) for each in rule.conclusions if each.output == output)
        table.add_row(bar, formatting.degree((lower, upper)), _cut(name, 120), _cut(said, 34))
    verb = "fired" if fired[0].points is None else "counted"
    heading = f"Rules that {verb} most ({len(fired):,} of {plural(total, 'rule')} fired)"
    return Group(Text(heading, "dim"), table)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _absence(variable: Input) -> str:
    if variable.counts_as is None:
        return f"{variable.name}: the rules that need it were skipped"
    stand_in = (
        variable.counts_as if isinstance(variable.counts_as, str) else formatting.exact(variable.counts_as)
    )
    return f"{variable.name}: counted as {stand_in}"


def _facts(facts: list[tuple[str, Text]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", min_width=8)
    table.add_column(overflow="fold")
    for fact in facts:
        table.add_row(*fact)
    return table
