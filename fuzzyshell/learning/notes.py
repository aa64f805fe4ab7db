"""What `learn` tells the user about a tuned file, beside its figures."""

from collections.abc import Sequence

import numpy as np

from fuzzyshell.checking.promises import verify
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.evaluation.evaluating import SHARES, TITLES, Evaluation, figure
from fuzzyshell.evaluation.fitted import headline_metric
from fuzzyshell.formatting import rounded
from fuzzyshell.language import phrase
from fuzzyshell.learning.fitting import Fit
from fuzzyshell.learning.revision.suggestions import Suggestion
from fuzzyshell.learning.tunable import SAMPLE_ROWS
from fuzzyshell.model import Output, Requirement
from fuzzyshell.prose import listed, plural
from fuzzyshell.records.types import ColumnLike
from fuzzyshell.rulebase import RuleBase


def on_the_search(found: Fit, ran_out: bool, is_changed: bool) -> list[str]:
    """Notes on why the file is unchanged, or on what limited the fit."""
    if ran_out and not is_changed:
        return ["Time ran out before any better numbers were found."]
    notes = []
    if found.rulebase and not is_changed:
        notes.append("The written numbers are as good as any that the data suggests, so they are kept.")
    if found.note:
        notes.append(found.note)
    if ran_out:
        notes.append("Time ran out: these are the best numbers so far.")
    return notes


def on_revisions(wanted: Sequence[Suggestion], applied: Sequence[Suggestion]) -> list[str]:
    """A note if some suggestions could not be applied after all."""
    if not (left := len(wanted) - len(applied)):
        return []
    return [
        f"{plural(left, 'suggestion was', 'suggestions were')} left out. "
        "The file would have broken a promise, or done worse."
    ]


def on_refuted(requirements: Sequence[Requirement], tuned: RuleBase) -> list[str]:
    """A note on the requirements that the given file breaks, and the tuned one too."""
    lines = [f"`{phrase(each)}`" for each in requirements if verify(tuned.model, each).status == "refuted"]
    return (
        [f"The file you gave breaks {listed(lines)}, and so does the tuned one. Run check to see where."]
        if lines
        else []
    )


def on_the_test(before: Evaluation, after: Evaluation, is_better: bool) -> list[str]:
    """A note if the test rows do not bear the tuning out."""
    if lost := before.rows - after.rows:
        return [f"The tuned file is no better on the test rows: it refuses {plural(lost, 'row')} of them."]
    if not is_better:
        return ["On the test rows, the tuned file is no better than the one you gave."]
    if after.is_binary and after.figures.get("auc", 1) <= before.figures.get("auc", 0):
        return ["On the test rows, the tuned file gives closer chances, but ranks the rows no better."]
    return []


def on_other_outputs(rules: RuleBase, tuned: RuleBase, output: Output, cases: Cases) -> list[str]:
    """A note for each other output whose values change. Those computed from this one are meant to."""
    others = [name for name in rules.outputs if output.name not in {name, *rules.model.sources(name)}]
    if not others:
        return []
    before, after = map(cases.sample(SAMPLE_ROWS).scored, (rules, tuned))
    return [
        f"The values of {name} change too. Mark it `locked` to keep them."
        for name in others
        if not np.array_equal(before[name].measure, after[name].measure, equal_nan=True)
    ]


def closing_comment(
    source: str | None,
    target: str | None,
    before: dict[str, Evaluation],
    after: dict[str, Evaluation],
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
) -> str:
    """The end of the tuned file's last comment: what it was tuned on, and its main figure."""
    comment = f"on {after['training'].rows:,} rows"
    if source:
        comment += f" of {source}"
    if target:
        comment += f" for {target}"
    for verb, column in (("grouped", group), ("weighted", weight)):
        if column is not None:
            comment += f", {verb} by {column}" if isinstance(column, str) else f", {verb}"
    part = "test" if "test" in after else "training"
    metric = headline_metric(after[part])
    if metric is None or metric not in before[part].figures:
        return f"{comment}."
    values = (side[part].figures[metric] for side in (after, before))
    now, was = (figure(metric, each) if metric in SHARES else rounded(each, 3) for each in values)
    return f"{comment}. {part.capitalize()} {TITLES[metric]} {now}, was {was}."
