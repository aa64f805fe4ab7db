"""Which figures a report shows. A large rule base gets those of the inputs that matter most."""

from __future__ import annotations

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.model import Model, Output, variables_in
from fuzzyshell.reporting.contents import Contents
from fuzzyshell.reporting.figures import Figure, Responses, Terms
from fuzzyshell.search.points import Given, decoded

# As many figures as a reader will look through, and a browser draws in seconds.
MOST_TERMS, MOST_CURVES, MOST_SURFACES = 36, 24, 4
MOST_OUTPUTS, MOST_OTHER_CURVES = 4, 6
MOST_PAIRED = 8  # the most important inputs, whose pairs may get a surface
FEW_BANDS = 5  # more are a rating scale, on which no one cut-off decides


class Behaviour(NamedTuple):
    """One output's figures, around a record that `source` describes. Without a record, it says why."""

    output: Output
    source: str
    record: dict[str, Given] = {}
    curves: dict[str, Figure] = {}
    surfaces: dict[tuple[str, str], Figure] = {}
    ranking: list[str] = []  # all the inputs that it reads, the most important first


def behaviours(report: Contents) -> list[Behaviour]:
    """The response figures of the report's output, and then of a few others."""
    others = [each for each in reversed(report.rules.model.outputs) if each is not report.output]
    return [_behaviour(report, output) for output in [report.output, *others][:MOST_OUTPUTS]]


def term_figures(report: Contents, ranking: list[str]) -> dict[str, Figure]:
    """The figures of the terms of the variables that matter most, in the order of the file."""
    terms = Terms(report.rules, report.learned.original if report.learned else None)
    rank = dict.fromkeys(report.rules.outputs, -1) | {name: at for at, name in enumerate(ranking)}
    for let in report.rules.model.lets:
        rank[let.name] = min((rank.get(name, len(rank)) for name in variables_in(let.formula)), default=0)
    shown = set(sorted(terms.names, key=lambda name: rank.get(name, len(rank)))[:MOST_TERMS])
    return {name: terms.figure(name) for name in terms.names if name in shown}


def _behaviour(report: Contents, output: Output) -> Behaviour:
    portfolio, is_main = report.portfolio, output is report.output
    responses = Responses(report.rules, output.name, usual=portfolio.usual_ranges if portfolio else None)
    try:
        record, source = _around(report, responses)
    except FuzzyshellError as error:
        return Behaviour(output, str(error))
    decision, most = report.rules.decide(record), MOST_CURVES if is_main else MOST_OTHER_CURVES
    ranking = [each.name for each in report.importances if is_main]
    sweeps = {name: responses.sweep(name, decision).outcomes for name in ranking[:most] or responses.names}
    ranking = ranking or sorted(sweeps, key=lambda name: -_spread(sweeps[name].measure))
    shown = [sweeps[name] for name in ranking[:most]]
    span = responses.span(
        *(values for each in shown for values in each.interval or [each.measure]), tight=True
    )
    curves = {name: responses.curve(name, decision, span) for name in ranking[:most]}
    pairs = _pairs(report.rules.model, output, ranking[:MOST_PAIRED])[:MOST_SURFACES] if is_main else []
    surfaces = {pair: responses.surface(*pair, decision) for pair in pairs}
    return Behaviour(output, source, record, curves, surfaces, ranking)


def _around(report: Contents, responses: Responses) -> tuple[dict[str, Given], str]:
    """The record that the figures are drawn around, and its description. It is never a row of the data.

    It lies near the cut-off, where the rules decide, or in the middle of a long scale.
    """
    portfolio, approval = report.portfolio, report.approval
    is_long = len(responses.output.bands) > FEW_BANDS
    has_edge = (
        approval and math.isfinite(approval.cutoff.value) and not (is_long or responses.output.categories)
    )
    edge = approval.cutoff.value if approval and has_edge else None
    candidates = []
    if portfolio and (typical := portfolio.median_applicant(edge)):
        near = "" if edge is None else " nearest the cut-off"
        candidates.append((typical[0], f"made of the medians of the {typical[1]:,} rows{near}"))
    if is_long:
        middle = {
            each.variable.name: decoded(each.variable, each.choices()[0])
            for each in responses.explainer.usual_ranges
        }
        candidates.append((middle, "in the middle of the terms"))
    for record, source in candidates:
        if report.rules.decide(record)[responses.output.name].value is not None:
            return record, source
    return responses.explainer.reference.record, responses.explainer.reference.source


def _spread(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.ptp(known)) if len(known) else 0


def _pairs(model: Model, output: Output, names: list[str]) -> list[tuple[str, str]]:
    """Pairs of inputs: first those that meet in a rule, then the most important. A category comes second."""
    behind = {name: model.sources(name) for name in model.reads[output.name] if name not in model.position}
    met: Counter[tuple[str, str]] = Counter()
    for rule, _ in model.conclusions[output.name]:
        read = {source for name in variables_in(rule.condition) for source in (name, *behind.get(name, ()))}
        met.update(combinations([name for name in names if name in read], 2))
    is_number = {name: not model.inputs[model.position[name]].categories for name in names}
    pairs = [pair for pair in combinations(names, 2) if any(map(is_number.get, pair))]
    pairs.sort(key=lambda pair: (pair not in met, sum(map(names.index, pair))))
    return [(a, b) if is_number[a] else (b, a) for a, b in pairs]
