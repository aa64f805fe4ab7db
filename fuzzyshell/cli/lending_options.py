"""The options that choose a cut-off, which `evaluate`, `diff` and `report` share."""

from typing import Annotated

import typer

CutoffOption = Annotated[
    str | None,
    typer.Option("--cutoff", metavar="CUTOFF", help='The worst band that passes, a number, or "560 points".'),
]
ApprovalRateOption = Annotated[
    str | None,
    typer.Option(
        "--approval-rate", metavar="RATE", help="Find the cut-off that approves this share, as 80%."
    ),
]
BadRateOption = Annotated[
    str | None,
    typer.Option("--bad-rate", metavar="RATE", help="Find the cut-off that keeps bad loans to this share."),
]
GainOption = Annotated[
    str | None, typer.Option("--gain", metavar="AMOUNT", help="What a good loan earns: a number or a column.")
]
LossOption = Annotated[
    str | None, typer.Option("--loss", metavar="AMOUNT", help="What a bad loan loses: a number or a column.")
]
