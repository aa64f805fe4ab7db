"""Everything that `check` looks for, within a budget of time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.bands import unreached_bands
from fuzzyshell.checking.examples import run_examples
from fuzzyshell.checking.fairness import helpful_missing_values, protected_uses
from fuzzyshell.checking.findings import Finding, values_of
from fuzzyshell.checking.gap_findings import gap_findings
from fuzzyshell.checking.promises import Verdict, band_verdict, verdict_in
from fuzzyshell.checking.redundancy import RuleComparison, Witnesses, unused
from fuzzyshell.checking.refusals import impossible_assumptions, refusals
from fuzzyshell.checking.usage import usage
from fuzzyshell.language.coverage import table_flaws
from fuzzyshell.language.spelling import written
from fuzzyshell.model import Requirement
from fuzzyshell.records import Encoded
from fuzzyshell.records.types import DataLike
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase
from fuzzyshell.search.space import Space

# The default time keeps `check` quick enough to run after every edit, and grows for a large rule base.
SECONDS, MOST_SECONDS, RULES_A_SECOND = 0.8, 10.0, 300
# The share of the time that is left that each search may take. The requirements come last, and get the rest.
WITNESS_SHARE, DEAD_RULE_SHARE, REFUSAL_SHARE = 0.35, 0.2, 0.2
GAP_SHARE, MISSING_SHARE, PROTECTED_SHARE, BAND_SHARE = 0.6, 0.5, 0.4, 0.4


def check(
    rules: RulesLike,
    data: DataLike | Encoded | None = None,
    *,
    seconds: float | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[Finding]:
    """Checks a rule base, and gives the findings in the order of the file. Each `require` gets one.

    `rules` is a rule base or a path. With `data`, a table or a path, it also finds the rows that would be
    refused and the rules that fire for no row; `sheet` and `encoding` say how to read that file.

    `seconds` is the time for the searches. By default it is 0.8 to 10 seconds of processor time, by the
    number of rules. A search that runs out of time leaves a finding that says so.
    """
    rules = as_rulebase(rules)
    found = [] if data is None else usage(rules, data, sheet, encoding).findings
    space = Space(rules.model, rules.engine)
    usual = min(SECONDS + len(rules.rules) // RULES_A_SECOND, MOST_SECONDS)
    budget = Budget.of_processor(usual) if seconds is None else Budget(seconds)
    with np.errstate(all="ignore"):
        found = [*_uneven_grids(rules), *found]
        found = [*unused(rules.model), *_failed_examples(rules), *_searched(space, budget), *found]
    # A rule that concludes on several outputs may be reported for each.
    once = {(finding.span, finding.message): finding for finding in found}
    return sorted(once.values(), key=lambda finding: finding.span)


def _searched(space: Space, budget: Budget) -> Iterator[Finding]:
    """The findings that need a search. One that ends early leaves its time to the rest."""
    if impossible := impossible_assumptions(space, budget.share(REFUSAL_SHARE)):
        yield impossible  # with no valid record, every rule would be dead and every requirement proved
        return
    outputs, requirements = space.model.outputs, space.model.requirements
    witnesses = Witnesses(space, budget.share(WITNESS_SHARE))
    yield from witnesses.findings(budget.share(DEAD_RULE_SHARE))
    yield from refusals(space, budget.share(REFUSAL_SHARE))
    for output in outputs:
        yield from RuleComparison(space, output, witnesses).findings()
        yield from gap_findings(space, output, budget.share(GAP_SHARE / len(outputs)))
    yield from helpful_missing_values(space, budget.share(MISSING_SHARE))
    yield from protected_uses(space, budget.share(PROTECTED_SHARE))
    for output in outputs:
        yield from unreached_bands(space, output, budget.share(BAND_SHARE / len(outputs)))
    for done, requirement in enumerate(requirements):
        yield _requirement_finding(space, requirement, budget.share(1 / (len(requirements) - done)))


def _requirement_finding(space: Space, requirement: Requirement, budget: Budget) -> Finding:
    """The verdict on the output's value and, where a policy can change it, on its band."""
    output, span = requirement.output, requirement.span
    claim = f"{output} {'rises' if requirement.rises else 'falls'} with {requirement.variable}"
    value = verdict_in(space, requirement, budget)
    if value.status == "refuted":
        first, second = values_of(space.model.output[output], *value.values)
        moves = "falls" if requirement.rises else "rises"
        message = f"This requirement is broken: {output} {moves} from {first} to {second} {_change(value)}."
        return Finding("promise-refuted", message, span, "error", value.records)

    has_policies = any(policy.limits(output) for policy in space.model.policies)
    band = band_verdict(space, requirement, budget) if has_policies else value
    if band.status == "refuted":
        bands = space.model.output[output].bands
        first, second = (bands[int(position)].name for position in band.values)
        holds = "holds" if value.status == "proved" else "may hold"
        message = (
            f'A policy breaks this requirement: {output} changes from "{first}" to "{second}" '
            f"{_change(band)}. The requirement {holds} for the value, but not for the band. "
            "Change the policy if that is not what you mean."
        )
        return Finding("promise-against-policy", message, span, "warning", band.records)
    if value.status == "searched":
        message = f"Not proved: {claim}. A search found no records that break it, but some may exist."
        return Finding("promise-searched", message, span, "warning")
    if band.status == "searched":
        message = (
            f"Proved by {value.how} for the value only: {claim}. Policies can change the band. "
            "A search found no records where they break the requirement, but some may exist."
        )
        return Finding("promise-searched", message, span, "warning", proof=value.how)
    message = f"Proved by {value.how}: {claim}."
    if has_policies:
        message += " This is true of the band as well."
    return Finding("promise-proved", message, span, "note", proof=value.how)


def _change(refutation: Verdict) -> str:
    """What differs between the two records that break a requirement."""
    (before, after), required = refutation.records, refutation.requirement.variable
    moved = next(name for name in before if before[name] != after[name])
    change = f"as {moved} goes from {written(before[moved])} to {written(after[moved])}"
    return change if moved == required else f"{change}, which raises {required}"


def _uneven_grids(rules: RuleBase) -> Iterator[Finding]:
    """A grid with a fuzzy side loads whatever its crisp side is like."""
    for flaw in table_flaws(rules.model, partly_fuzzy=True):
        yield Finding(flaw.code, flaw.message, flaw.span, "warning")


def _failed_examples(rules: RuleBase) -> Iterator[Finding]:
    for result in run_examples(rules):
        if not result.passed:
            message = f"This example fails. {' '.join(result.failures)}"
            yield Finding("failed-example", message, result.example.span, "warning")
