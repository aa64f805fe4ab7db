"""Spoil sound rule bases, and see whether `learn --revise` mends just that. One thread.

    python -m benchmarks.revising                   every line
    python -m benchmarks.revising mortgage sound --scale 2

The scale multiplies the number of runs. The exit status is 1 if a target is missed. Needs ../shared/data.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import fuzzyshell
from benchmarks.findings import DATA, ROOT, Finding, main
from benchmarks.spoiling import FAMILIES, SPOILINGS
from fuzzyshell.differences.changes import differences
from fuzzyshell.errors import FuzzyshellError

ROWS = 20_000
FIRST_SEED = 10  # the defaults were chosen on lower ones
ATTEMPTS = 10  # to find a spoiling that loads, and that the rows can show
# In log likelihood over all the rows. With less, one number's sampling error is over a tenth of the loss.
LEAST_LOSS = 20
SECTIONS = {
    "debt ratios": {"total_obligations_pct_income", "housing_expense_pct_income"},
    "credit": {"consumer_history", "mortgage_history", "public_bad_record"},
    "collateral and reserves": {"loan_to_value_pct", "liquid_assets_k"},
}


class Run(NamedTuple):
    won_back: float  # the share of the lost log likelihood
    needless: int  # statements that changed, beyond the number that were spoiled
    seconds: float
    learned: fuzzyshell.Learned
    sound: fuzzyshell.RuleBase

    @property
    def is_mended(self) -> bool:
        return self.won_back >= 0.9 and self.needless <= 2


def run(family: str, spoil, seed: int) -> Run | None:
    """None if that family cannot be spoiled in that way."""
    random = np.random.default_rng([seed, list(FAMILIES).index(family), 1 + SPOILINGS.index(spoil)])
    sound = FAMILIES[family](random)
    (table, _), fresh = sound.rows(ROWS, random), sound.rows(ROWS, random)
    for _ in range(ATTEMPTS):
        try:
            spoiled = fuzzyshell.loads(spoil(sound.rules, random))
        except (LookupError, FuzzyshellError):
            continue
        if (lost := sound.excess_loss(spoiled, *fresh)) * ROWS >= LEAST_LOSS:
            start = time.process_time()
            learned = fuzzyshell.learn(spoiled, table, "t", revise=True)
            seconds = time.process_time() - start
            needed = len(differences(spoiled.model, sound.rules.model))
            won_back = 1 - sound.excess_loss(learned.rulebase, *fresh) / lost
            return Run(won_back, len(learned.changes) - needed, seconds, learned, sound.rules)
    return None


def spoiled(family: str, scale: float) -> Iterator[Finding]:
    seeds = range(FIRST_SEED, FIRST_SEED + max(1, round(3 * scale)))
    runs = [found for spoil in SPOILINGS for seed in seeds if (found := run(family, spoil, seed))]
    mended, seconds = sum(each.is_mended for each in runs), [each.seconds for each in runs]
    yield Finding("mended", f"{mended} of {len(runs)}", "nine in ten", mended >= 0.9 * len(runs))
    yield Finding("median share won back", f"{np.median([each.won_back for each in runs]):.1%}")
    yield Finding("median time", f"{np.median(seconds):.1f} s")
    yield Finding("longest time", f"{max(seconds):.1f} s", "under 10 s", max(seconds) < 10)


def sound_run(family: str, seed: int) -> fuzzyshell.Learned:
    random = np.random.default_rng([seed, list(FAMILIES).index(family)])
    sound = FAMILIES[family](random)
    table, _ = sound.rows(ROWS, random)
    spare = {"spare_number": random.normal(size=ROWS), "spare_kind": random.choice(list("pqrs"), ROWS)}
    return fuzzyshell.learn(sound.rules, table | spare, "t")


def sound(scale: float) -> Iterator[Finding]:
    seeds = range(FIRST_SEED, FIRST_SEED + max(1, round(10 * scale)))
    runs = [sound_run(family, seed) for family in FAMILIES for seed in seeds]
    quiet = sum(not each.suggestions for each in runs)
    yield Finding("no suggestion", f"{quiet} of {len(runs)}", "19 in 20", quiet >= 0.95 * len(runs))
    yield Finding("no number changed", f"{sum(not each.improved for each in runs)} of {len(runs)}")


def sections(scale: float, seed: int = 0) -> Iterator[Finding]:
    table = pl.read_csv(DATA / "mortgage_boston_hmda.csv", infer_schema_length=None)
    whole = fuzzyshell.load(ROOT / "rulebases" / "mortgage.frules")
    for name, variables in SECTIONS.items():
        text = whole.text
        for rule in reversed(whole.rules):
            if variables.intersection(whole.model.read_by(rule)):
                text = text[: rule.span.start] + text[rule.span.end :]
        rules, aucs = fuzzyshell.loads(text), []
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(table, table["denied"]):
            learned = fuzzyshell.learn(rules, table[train], "denied=0", holdout=0, revise=True)
            values = (each.infer_many(table[test])["approval"].value for each in (rules, learned.rulebase))
            aucs.append(
                [roc_auc_score(1 - table[test]["denied"], np.nan_to_num(each, nan=0.88)) for each in values]
            )
        before, after = np.mean(aucs, axis=0)
        yield Finding(f"without {name}", f"{before:.3f} to {after:.3f}", "at least 0.79", after >= 0.79)


LINES = {family: ("each of eight spoilings, on 20,000 rows", partial(spoiled, family)) for family in FAMILIES}
LINES["sound"] = ("every family as it is, with two columns of noise", sound)
LINES["sections"] = ("AUC of mortgage.frules on Boston, five folds, without some rules and revised", sections)

if __name__ == "__main__":
    sys.exit(main(LINES, __doc__))
