"""The search for a scorecard's rules: iterated local search over forward and backward passes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from fuzzyshell.candidates.predicates import Clause, is_base
from fuzzyshell.datasets.task import Task
from fuzzyshell.induction.scorecard.breakpoints import tuned
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.growing import NEW_RULE_DISCOUNT, PredicatePool, grown, with_parts
from fuzzyshell.induction.scorecard.objective import Objective
from fuzzyshell.induction.scorecard.pruning import pruned
from fuzzyshell.induction.scorecard.ratios import useful_ratios
from fuzzyshell.induction.scorecard.turns import with_confirmed_turns

MOST_ROUNDS = 20
PATIENCE = 5  # rounds without progress before the search stops
LEAST_PROGRESS = 1  # in log likelihood; less is within the noise
ADAPTING_ROUNDS = 4  # after these the priors are fixed, so that the rounds' scorecards can be compared
RATIO_ROUNDS = (0, 1, 3)  # the screen for ratios is slow, and later rounds find little new
TURN_ROUND = 1  # by then the main rules stand, beside which a turn must show
DROPPED_SHARE = 0.25  # of the added premises, dropped at random to leave a local optimum

# A round grows past the limit on rules, so that new rules can compete with old ones before pruning.
SPARE_SHARE, FEWEST_SPARE = 0.5, 5  # how far past it
BATCH_SHARE, SMALLEST_BATCH = 0.25, 3  # how many premises one forward pass may add

COLD_STEPS, RESTART_STEPS = 8, 5  # of Newton's method: from points of 0, and after dropping rules
LEAST_CHANCE = 1e-6  # keeps the first intercept finite


@dataclass(frozen=True)
class ScorecardLimits:
    """How large a scorecard may be, and whether the search may find new ratios and differences, and turns."""

    rules: int
    conditions: int
    ratios: bool
    turns: bool = True


def search(
    objective: Objective, task: Task, limits: ScorecardLimits, progress: tuple[float, float]
) -> Scorecard:
    """Starts from a plain regression. Each round grows it, tunes the breakpoints, and prunes it back.

    `progress` has the shares of the whole work that are done before and after.
    """
    random = np.random.default_rng(task.seed)
    room = limits.rules + max(int(SPARE_SHARE * limits.rules), FEWEST_SPARE)
    batch = max(int(BATCH_SHARE * limits.rules), SMALLEST_BATCH)
    card = _plain_regression(objective)
    pool = PredicatePool(objective)
    objective.evidence.discover(pool.predicates)
    objective.trim_cache(card.premises)
    if not pool.predicates:
        return card
    card = pruned(card, room, NEW_RULE_DISCOUNT).with_adapted_priors()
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

        if limits.turns and number == TURN_ROUND:
            card = with_confirmed_turns(card, pool)
            best = best and card  # whose ramps may have crossed a new turn
        changed = pruned(grown(card, pool, batch, limits.conditions), room, NEW_RULE_DISCOUNT)
        if changed is not card:  # the new rules may be the parents of others
            card = grown(changed, pool, batch, limits.conditions)
        card = pruned(with_parts(tuned(card)), limits.rules)
        if number < ADAPTING_ROUNDS:
            card = card.with_adapted_priors()
            best = best.under(objective).fit() if best else None

        improvement = best.penalised_cost - card.penalised_cost if best else np.inf
        idle_rounds = 0 if improvement > LEAST_PROGRESS else idle_rounds + 1
        if best is None or improvement > 0:
            best = card
        if idle_rounds:
            if best.rules < limits.rules:
                break  # the rules are not competing for room, so swapping them gains nothing
            card = _perturbed(best, random)
        objective.trim_cache(card.premises)
        task.budget.report(float(np.interp(number + 1, (0, MOST_ROUNDS), progress)))
    return best or pruned(card, limits.rules)


def _plain_regression(objective: Objective) -> Scorecard:
    """A gentle ramp for each number, and points for each column of categories."""
    predicates = (each for at in range(len(objective.factors)) for each in objective.predicates(at))
    premises = [(), *((Clause(predicate),) for predicate in predicates if predicate.is_base)]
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
