"""The scorecard method from start to end: sample the rows, screen the inputs, search, and tune."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fuzzyshell.candidates.predicates import RiskFactor
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.copies import with_copies_merged
from fuzzyshell.datasets.features import imputed
from fuzzyshell.datasets.leakage import explained
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError
from fuzzyshell.induction.draft import Draft
from fuzzyshell.induction.scorecard.breakpoints import TUNING_STEPS, rounded, tuned
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.distillation import distilled, needs_teacher
from fuzzyshell.induction.scorecard.objective import Objective
from fuzzyshell.induction.scorecard.pruning import pruned
from fuzzyshell.induction.scorecard.ratios import recomputed
from fuzzyshell.induction.scorecard.search import ScorecardLimits, search
from fuzzyshell.induction.scorecard.simplifying import shared, tabulated
from fuzzyshell.induction.scorecard.writing import drafted
from fuzzyshell.model import Input, Let

RULES, CONDITIONS = 30, 3  # by default: about what a person will read through
MOST_RULES, MOST_CONDITIONS = 300, 6
SEARCH_ROWS, TUNING_ROWS = 20_000, 250_000  # more cost time, and hardly change the rules or their points
HALFWAY, NEARLY_DONE = 0.6, 0.95  # shares of the work: after the search, and after the teacher's
REFIT_STEPS = 10  # of Newton's method; the intercept of a balanced sample is far from that of all rows

# The screen of inputs, which only very wide tables meet.
FEWEST_INPUTS, MOST_INPUTS = 10, 100
CATEGORIES_PER_INPUT = 5  # this many categories cost the search about as much as one number
SCREEN_BINS = 12  # enough to see a curve; categories get one each, and two for missing and unlisted
CHANCE_MARGIN = 2  # an input must explain this many times what chance does


def fit(task: Task, *, conditions: int = CONDITIONS, lets: bool = True) -> Draft:
    """Induces a scorecard. With `lets`, rules may also read the difference or the ratio of two inputs."""
    card, notes = fitted(task, conditions, lets)
    draft = drafted(card, task)
    return replace(draft, notes=[*notes, *draft.notes])


def fitted(task: Task, conditions: int = CONDITIONS, lets: bool = True) -> tuple[Scorecard, list[str]]:
    """The finished scorecard, with round breakpoints, and any notes for the user."""
    limits = ScorecardLimits(task.rules or RULES, conditions, lets)
    if limits.rules > MOST_RULES or not 1 <= conditions <= MOST_CONDITIONS:
        raise UsageError(f"A scorecard takes up to {MOST_RULES} rules, of 1 to {MOST_CONDITIONS} conditions.")
    merged, notes = with_copies_merged(task.cases), []
    if copies := len(task.cases) - len(merged):
        notes.append(f"{copies:,} training rows are copies of others. They add weight, but no evidence.")
        task = replace(task, cases=merged)
    sample = _case_control_sample(task.cases, SEARCH_ROWS, np.random.default_rng(task.seed))
    chosen = _screened(task.inputs, sample)
    if len(chosen) < len(task.inputs):
        notes.append(
            f"Only the {len(chosen)} columns that best predict the target on their own were searched, "
            f"out of {len(task.inputs):,}."
        )
    # A missing value never switches a rule off: it counts as a usual value, and `is missing` says the rest.
    inputs = {at: imputed(task.inputs[at], sample.columns[at])[0] for at in chosen}

    def factors(cases: Cases) -> list[RiskFactor]:
        return [
            RiskFactor(
                each,
                cases.columns[at],
                task.directions.get(each.name),
                task.codes[each.name][cases.rows] if each.name in task.codes else None,
            )
            for at, each in inputs.items()
        ]

    objective = Objective(factors(sample), sample, tried=len(task.inputs))
    card = search(objective, task, limits, (0, HALFWAY))
    if sample is task.cases and needs_teacher(card) and not task.budget.is_up:
        student = search(
            distilled(card), task, replace(limits, ratios=False, turns=False), (HALFWAY, NEARLY_DONE)
        )
        card = card if task.budget.is_up else student
    if sample is not task.cases:
        cases = task.cases.sample(TUNING_ROWS)
        card = _refitted(card, factors(cases), cases)
    card = tuned(shared(tabulated(card)), 0 if task.budget.is_up else TUNING_STEPS)
    return pruned(rounded(card), limits.rules), notes


def _refitted(card: Scorecard, inputs: list[RiskFactor], cases: Cases) -> Scorecard:
    """The same rules and priors, with points fitted to other rows."""
    old = card.objective
    ratios = [recomputed(each.variable, inputs) for each in old.factors if isinstance(each.variable, Let)]
    objective = Objective(inputs + ratios, cases)
    objective.added_prior_scale, objective.evidence = old.added_prior_scale, old.evidence
    objective.directions.trends = old.directions.trends
    card = card.under(objective).fit(REFIT_STEPS)
    objective.allow_for_groups(card.residuals)
    return card.under(objective)


def _case_control_sample(cases: Cases, most: int, random: np.random.Generator) -> Cases:
    """A sample in which up to half the rows have the rarer outcome. That biases only the intercept."""
    if len(cases) <= most:
        return cases
    order = random.permutation(len(cases))
    if cases.is_binary:
        rarer_outcome = 1 if cases.target.mean() < 0.5 else 0
        is_rare = cases.target[order] == rarer_outcome
        order = np.append(order[is_rare][: most // 2], order[~is_rare])
    return cases[np.sort(order[:most])]


def _screened(inputs: tuple[Input, ...], cases: Cases) -> list[int]:
    """The positions of the inputs to search: all, or of too many, those that explain most on their own."""
    sizes = np.array([max(1, len(variable.categories) / CATEGORIES_PER_INPUT) for variable in inputs])
    if sizes.sum() <= MOST_INPUTS:
        return list(range(len(inputs)))
    bins = [max(SCREEN_BINS, len(variable.categories) + 2) for variable in inputs]
    shares = np.array([explained(x, cases.target, n) for x, n in zip(cases.columns, bins, strict=True)])
    # The shares are adjusted, so those of useless columns scatter around 0. The lowest shows how widely.
    by_chance = -shares.min()
    count = max(FEWEST_INPUTS, np.count_nonzero(shares > CHANCE_MARGIN * by_chance))
    best = np.argsort(-shares)[:count]
    return sorted(best[sizes[best].cumsum() <= MOST_INPUTS].tolist())
