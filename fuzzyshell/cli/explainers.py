"""The options that choose a reference, which the commands that give reasons share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from fuzzyshell.cli.console import err
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.records import Encoded
from fuzzyshell.records.types import DataLike
from fuzzyshell.rulebase import RuleBase

if TYPE_CHECKING:
    from fuzzyshell.explaining.explanation import Explainer

NEEDS_REASONS = "--data, --reference, --cutoff and --against choose what reasons compare with. Add --reasons."

ApplicantsOption = Annotated[
    str | None,
    typer.Option("--data", metavar="DATA", help="Applicants, as for a --reference with several rows."),
]
ReferenceOption = Annotated[
    str | None,
    typer.Option(
        "--reference",
        metavar="DATA",
        help="What to compare with: a saved reference, one record, or a table of applicants.",
    ),
]
CutoffOption = Annotated[
    str | None,
    typer.Option(
        "--cutoff",
        metavar="CUTOFF",
        help='Who passes: a band, a number, or "560 points". By default the best band.',
    ),
]
AgainstOption = Annotated[
    str | None,
    typer.Option(
        "--against",
        metavar="GROUP",
        help="passing, the default, to compare with those who only just pass; or all.",
    ),
]
ExplainedOption = Annotated[
    str | None, typer.Option("--output", metavar="NAME", help="The output to explain. By default the last.")
]


def explainer_for(
    rules: RuleBase,
    data: str | None,
    reference: str | None,
    output: str | None,
    cutoff: str | None,
    against: str | None,
    reading: DataOptions,
    where: str | None = None,
) -> Explainer:
    """The explainer that the options ask for. Only a command that needs one pays for importing it."""
    from fuzzyshell.explaining.explanation import Explainer

    applicants: DataLike | Encoded | None = reading.other(data)
    if data is not None and where is not None:
        sample = reading.sample(data, rules.model.inputs, where)
        applicants = sample.encode(rules.model.inputs)
        for note in sample.notes:
            err.print(note, style="yellow")
    return Explainer(
        rules,
        reading.other(reference),
        data=applicants,
        output=output,
        cutoff=cutoff,
        against=against,
    )
