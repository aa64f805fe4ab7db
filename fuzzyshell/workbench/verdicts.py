"""What the test rows say of a fitted file, in one sentence."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from fuzzyshell.evaluation.evaluating import TITLES, Evaluation, figure, shown_estimate
from fuzzyshell.evaluation.fitted import Fitted
from fuzzyshell.language import phrase
from fuzzyshell.learning.tuning import Learned
from fuzzyshell.prose import listed, plural


class Judgement(NamedTuple):
    """Only a good one gets a green button."""

    kind: Literal["good", "doubtful", "bad"]
    words: str


def on_fitted(fitted: Fitted) -> Judgement:
    """Whether the file predicts anything at all."""
    if (test := fitted.test) is None:
        return Judgement(
            "doubtful", "There are no test rows, so nothing shows how this does on new applicants."
        )
    if lack := _lack_of_skill(test):
        return Judgement("bad", f"On the test rows {lack}. Is this the right target?")
    name = test.main_metric
    return Judgement("good", f"{TITLES[name]} {figure(name, test.figures[name])} on {_rows(test)}.")


def on_learned(learned: Learned) -> Judgement:
    """Whether the tuned file should take the place of the given one."""
    if broken := learned.broken_promises:
        promises = [f"`{phrase(each.requirement)}`" for each in broken.requirements]
        promises += [f"the example on line {each.span.line}" for each in broken.examples]
        promises += [f"the promise that some rule for {name} always fires" for name in broken.gaps]
        return Judgement("bad", f"Without the changes that you left out, this breaks {listed(promises)}.")
    verdict, before, after = on_fitted(learned), learned.before.get("test"), learned.test
    if verdict.kind != "good" or before is None or after is None:
        return verdict
    if after.rows < before.rows:
        return Judgement(
            "bad", f"This refuses {plural(before.rows - after.rows, 'test row')} that your text scores."
        )
    if not learned.is_better_on_test:
        return Judgement("bad", f"This is no better than your text on {_rows(after)}.")
    name = after.main_metric
    now, was = after.figures[name], before.figures[name]
    change = f"{TITLES[name]} {figure(name, now)}, was {figure(name, was)}"
    if figure(name, now) == figure(name, was):
        same = f"{TITLES[name]} stays at {figure(name, now)}"
        return Judgement("good", f"This fits {_rows(after)} more closely, though its {same}.")
    if (now > was) == (name == "rmse"):
        return Judgement(
            "doubtful", f"This fits {_rows(after)} more closely, but is worse in one way: {change}."
        )
    return Judgement("good", f"Better on {_rows(after)}: {change}.")


def _lack_of_skill(test: Evaluation) -> str:
    """Words on the main figure, if its interval takes in what can be had without reading any input."""
    name = test.main_metric
    if (estimate := test.estimates.get(name)) is None:
        return "there is only one outcome"
    if name == "auc":
        is_skilled, rival = estimate.low > 0.5, "chance"
    elif name == "accuracy":
        commonest = np.unique(test.actual, return_counts=True)[1].max() / test.rows
        is_skilled, rival = estimate.low > commonest, "always giving the commonest category"
    else:
        is_skilled, rival = estimate.high < test.actual.std(), "always giving the average"
    value, interval = shown_estimate(name, estimate)
    return (
        "" if is_skilled else f"this is not clearly better than {rival}: {TITLES[name]} {value} ({interval})"
    )


def _rows(test: Evaluation) -> str:
    return plural(test.rows, "test row")
