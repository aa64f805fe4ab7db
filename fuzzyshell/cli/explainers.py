"""The options that choose a reference, which `explain`, `shell` and `infer --reasons` share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.rulebase import RuleBase

if TYPE_CHECKING:
    from fuzzyshell.explaining.explanation import Explainer

ApplicantsOption = Annotated[
    str | None,
    typer.Option("--data", metavar="DATA", help="Applicants, as for a --reference with several rows."),
]
ReferenceOption = Annotated[
    str | None,
    typer.Option(
        "--reference",
        metavar="DATA",
        help="The applicants to compare with: one record, or from several rows those who only just pass.",
    ),
]
CutoffOption = Annotated[
    str | None, typer.Option("--cutoff", metavar="CUTOFF", help="The band that passes. By default the best.")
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
    reading: DataOptions,
) -> Explainer:
    """The explainer that the options ask for. Only a command that needs one pays for importing it."""
    from fuzzyshell.explaining.explanation import Explainer

    return Explainer(rules, reading.other(reference), data=reading.other(data), output=output, cutoff=cutoff)
