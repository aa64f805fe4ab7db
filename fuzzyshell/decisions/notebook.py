"""Rule bases and decisions as a notebook shows them. Every cell is escaped, and the theme is the host's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from fuzzyshell import formatting
from fuzzyshell.language import phrase
from fuzzyshell.language.describing import domain
from fuzzyshell.model import Let, Model, Output, Policy, Rule

OutcomeFacts = Mapping[str, Any]  # as `Outcome.to_dict` gives them

MOST_ROWS, MOST_FIRED, LONGEST_CELL = 40, 8, 300  # so that one result does not fill the notebook


def model_html(model: Model, name: str) -> str:
    """A rule base as a table of its variables, and one of its policies and rules."""
    variables = [
        [type(each).__name__.lower(), each.name, each.label or "", domain(each), ", ".join(each.term)]
        for each in model.variable.values()
    ]
    parts: tuple[Policy | Rule, ...] = (*model.policies, *model.rules)
    logic = [[each.label or each.name or "", phrase(each)] for each in parts]
    return _block(
        f"<p><strong>{escape(model.title or name)}</strong></p>",
        _table(["", "Variable", "Label", "Values", "Terms"], variables, MOST_ROWS),
        _table(["Policy or rule" if model.policies else "Rule", "Says"], logic, MOST_ROWS),
    )


def decision_html(
    outcomes: Iterable[tuple[Output, OutcomeFacts]],
    shown: Iterable[tuple[Let, float | None]],
    fired: Iterable[tuple[Rule, float, float]],
    missing: Sequence[str],
    error: str | None,
) -> str:
    """A decision as tables. `fired` has each rule with the two ends of its strength."""
    results = [_outcome_row(output, outcome) for output, outcome in outcomes]
    results += [
        [let.title, "" if value is None else formatting.computed(value, let), "", ""] for let, value in shown
    ]
    rules = [
        [formatting.degree((lower, upper)), rule.label or rule.name or "", phrase(rule)]
        for rule, lower, upper in fired
    ]
    remarks = {"Error": error, "Missing": ", ".join(missing)}
    return _block(
        _table(["Output", "Value", "Band", ""], results, MOST_ROWS),
        *(f"<p><strong>{lead}:</strong> {escape(text)}</p>" for lead, text in remarks.items() if text),
        _table(["Strength", "Rule that fired", "Says"], rules, MOST_FIRED),
    )


def _outcome_row(output: Output, outcome: OutcomeFacts) -> list[str]:
    notes = [f"Policy: {title}" for title in outcome["policies"]]
    if outcome["interval"]:
        lower, upper = (formatting.result(end, output) for end in outcome["interval"])
        notes.append(f"Interval {lower} to {upper}")
    if outcome["defaulted"]:
        notes.append("No rule fired, so this is the default")
    if output.categories:
        support = formatting.supports(outcome["degrees"] or {})
        notes += [f"Support: {support}"] if support else []
        return [output.title, outcome["band"] or "no value", "", "; ".join(notes)]
    value = "no value" if outcome["value"] is None else formatting.result(outcome["value"], output)
    if outcome.get("points") is not None:
        value += f" ({formatting.points(outcome['points'], output)} points)"
    return [output.title, value, outcome["band"] or "", "; ".join(notes)]


def figures_html(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str]
) -> str:
    """A table of figures under a title, with its notes below it."""
    return _block(
        f"<p><strong>{escape(title)}</strong></p>",
        _table(headers, rows, MOST_ROWS),
        *(f"<p>{escape(note)}</p>" for note in notes),
    )


def _block(*parts: str) -> str:
    """The classes keep MathJax from reading dollar signs as TeX."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> str:
    if not rows:
        return ""
    body = "".join(_row("td", row) for row in rows[:most])
    more = f"<p>and {len(rows) - most:,} more</p>" if len(rows) > most else ""
    return f"<table><thead>{_row('th', headers)}</thead><tbody>{body}</tbody></table>{more}"


def _row(tag: str, cells: Sequence[str]) -> str:
    texts = (escape(cell if len(cell) <= LONGEST_CELL else cell[:LONGEST_CELL] + "…") for cell in cells)
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts) + "</tr>"
