"""Rule bases and decisions as a notebook shows them. Every cell is escaped, and the theme is the host's."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from fuzzyshell.language import phrase
from fuzzyshell.model import Input, Let, Model, Output, Policy, Rule, Variable

if TYPE_CHECKING:
    from fuzzyshell.decisions.decision import Decision

MOST_ROWS, MOST_FIRED, LONGEST_CELL = 40, 8, 300


def model_html(model: Model, name: str) -> str:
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


def decision_html(decision: Decision) -> str:
    outcomes = []
    for output, outcome in zip(decision.scorer.model.outputs, decision.values(), strict=True):
        notes = [f"Policy: {title}" for title in outcome.policies]
        notes += ["Interval {:.6g} to {:.6g}".format(*outcome.interval)] if outcome.interval else []
        notes += ["No rule fired, so this is the default"] * outcome.defaulted
        value = "no value" if outcome.value is None else f"{outcome.value:.6g}"
        outcomes.append([output.title, value, outcome.band or "", "; ".join(notes)])
    fired = []
    for rule, _, lower, upper, _ in decision.firing:
        strength = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (lower, upper)))
        fired.append([strength, rule.label or rule.name or "", phrase(rule)])
    remarks = {"Error": decision.error, "Missing": ", ".join(decision.missing)}
    return _block(
        _table(["Output", "Value", "Band", ""], outcomes, MOST_ROWS),
        *(f"<p><strong>{lead}:</strong> {escape(text)}</p>" for lead, text in remarks.items() if text),
        _table(["Strength", "Rule that fired", "Says"], fired, MOST_FIRED),
    )


def domain(variable: Variable) -> str:
    """The values that a variable takes, in words."""
    if isinstance(variable, Input) and variable.categories:
        return "yes or no" if variable.yes_no else ", ".join(variable.categories)
    unit = f" {variable.unit}" if variable.unit else ""
    if isinstance(variable, Let):
        return f"= {phrase(variable.formula)}{unit and ', in'}{unit}"
    if isinstance(variable, Output) and variable.probability:
        return "a probability"
    if variable.range is None:
        return f"any number{unit and ', in'}{unit}"
    return "{:,.12g} to {:,.12g}".format(*variable.range) + unit


def _block(*parts: str) -> str:
    """The classes keep MathJax from reading dollar signs as TeX."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> str:
    if not rows:
        return ""
    body = "".join(_row("td", row) for row in rows[:most])
    more = f"<p>and {len(rows) - most:,} more</p>" * (len(rows) > most)
    return f"<table><thead>{_row('th', headers)}</thead><tbody>{body}</tbody></table>{more}"


def _row(tag: str, cells: Sequence[str]) -> str:
    texts = (escape(cell[:LONGEST_CELL]) + "…" * (len(cell) > LONGEST_CELL) for cell in cells)
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts) + "</tr>"
