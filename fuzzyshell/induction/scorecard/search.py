"""The search for a scorecard's rules: iterated local search over forward and backward passes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from fuzzyshell.candidates.predicates import Clause, is_base
from fuzzyshell.datasets.task import Task
from fuzzyshell.induction.scorecard.breakpoints import tuned
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.distillation import distilled
from fuzzyshell.induction.scorecard.growing import NEW_RULE_DISCOUNT, PredicatePool, grown
from fuzzyshell.induction.scorecard.objective import Objective
from fuzzyshell.induction.scorecard.pruning import pruned
from fuzzyshell.induction.scorecard.ratios import useful_ratios

MOST_ROUNDS = 20
PATIENCE = 5  # rounds without progress before the search stops
LEAST_PROGRESS = 1  # in log likelihood; less is within the noise
ADAPTING_ROUNDS = 4  # after these the priors are fixed, so that the rounds' scorecards can be compared
RATIO_ROUNDS = (0, 1, 3)  # the screen for ratios is slow, and later rounds find little new
DROPPED_SHARE = 0.25  # of the added premises, dropped at random to leave a local optimum

# A round grows past the limit on rules, so that new rules can compete with old ones before pruning.
SPARE_SHARE, FEWEST_SPARE = 0.5, 5  # how far past it
BATCH_SHARE, SMALLEST_BATCH = 0.25, 3  # how many premises one forward pass may add

MOST_DISTILLED_ROWS = 3_000  # on more, the outcomes are steady enough and a teacher no longer helps
MOST_DISTILLED_INTERACTIONS = 4  # with more, the scorecard sees more than its mostly additive teacher

COLD_STEPS, RESTART_STEPS = 8, 5  # of Newton's method: from points of 0, and after dropping rules
LEAST_CHANCE = 1e-6  # keeps the first intercept finite
HALFWAY, NEARLY_DONE = 0.5, 0.95  # shares of the work; the final tuning comes after the search


@dataclass(frozen=True)
class ScorecardLimits:
    """How large a scorecard may be, and whether it may read ratios and differences of inputs."""

    rules: int
    conditions: int
    ratios: bool


def search(objective: Objective, task: Task, limits: ScorecardLimits) -> Scorecard:
    """The best scorecard found. On a small table it is found again, against a teacher's predictions."""
    if len(objective) > MOST_DISTILLED_ROWS:
        return _local_search(objective, task, limits, (0, NEARLY_DONE))
    card = _local_search(objective, task, limits, (0, HALFWAY))
    if task.budget.is_up or card.interactions > MOST_DISTILLED_INTERACTIONS:
        return card
    no_new_ratios = replace(limits, ratios=False)
    student = _local_search(distilled(card, task.seed), task, no_new_ratios, (HALFWAY, NEARLY_DONE))
    return card if task.budget.is_up else student


def _local_search(
    objective: Objective, task: Task, limits: ScorecardLimits, progress_span: tuple[float, float]
) -> Scorecard:
    """Starts from a plain regression. Each round grows it, tunes the breakpoints, and prunes it back."""
    random, pool = np.random.default_rng(task.seed), PredicatePool(objective)
    room = limits.rules + max(int(SPARE_SHARE * limits.rules), FEWEST_SPARE)
    batch = max(int(BATCH_SHARE * limits.rules), SMALLEST_BATCH)
    card = _plain_regression(objective, pool)
    if not pool.predicates:
        return card
    card = pruned(card, room).with_adapted_priors()
    card = grown(card, pool, batch, conditions=1).with_adapted_priors()

    best: Scorecard | None = None
    idle_rounds = 0
    for number in range(MOST_ROUNDS):
        if task.budget.is_up or idle_rounds == PATIENCE:
            break
        if limits.ratios and number in RATIO_ROUNDS:
            known = len(objective.factors)
            objective.factors += useful_ratios(card, task.names, random)
            pool.add_factors(range(known, len(objective.factors)))

        changed = pruned(grown(card, pool, batch, limits.conditions), room, NEW_RULE_DISCOUNT)
        if changed is not card:  # the new rules may be the parents of others
            card = grown(changed, pool, batch, limits.conditions)
        card = pruned(tuned(card), limits.rules)
        if number < ADAPTING_ROUNDS:
            card = card.with_adapted_priors()
            best = best.under(objective).fit() if best else None

        improvement = best.penalised_cost - card.penalised_cost if best else np.inf
        idle_rounds = 0 if improvement > LEAST_PROGRESS else idle_rounds + 1
        if best is None or improvement > 0:
            best = card
        if idle_rounds:
            if len(best.rules()) < limits.rules or not best.interactions:
                break  # the rules are not competing for room, so swapping them gains nothing
            card = _perturbed(best, random)
        objective.trim_cache(card.premises)
        task.budget.report(float(np.interp(number + 1, (0, MOST_ROUNDS), progress_span)))
    return best or pruned(card, limits.rules)


def _plain_regression(objective: Objective, pool: PredicatePool) -> Scorecard:
    """A gentle ramp for each number, and points for each category."""
    premises = [(), *((Clause(predicate),) for predicate in pool.predicates if predicate.is_base)]
    points = np.zeros(len(premises))
    if objective.is_binary:
        rate = np.average(objective.target, weights=objective.weights)
        points[0] = logit(rate.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))
    card = Scorecard(objective, premises, points).fit(COLD_STEPS)
    objective.allow_for_groups(card.residuals)
    return card.under(objective).fit()


def _perturbed(card: Scorecard, random: np.random.Generator) -> Scorecard:
    """Without a random few of the premises that the search added."""
    kept = [
        position
        for position, premise in enumerate(card.premises)
        if not premise or is_base(premise) or random.random() > DROPPED_SHARE
    ]
    premises = [card.premises[position] for position in kept]
    return Scorecard(card.objective, premises, card.points[kept]).fit(RESTART_STEPS)
