"""What a report finds wrong with its data. Unlike `check --data`, it counts rows and quotes no cell."""

from __future__ import annotations

from collections.abc import Iterator

from fuzzyshell.checking.findings import NOWHERE, Finding
from fuzzyshell.datasets.cases import account
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.prose import plural


def data_findings(portfolio: Portfolio, is_reference: bool = False) -> Iterator[Finding]:
    """The rows that are refused, and the inputs that no row has."""
    source = "the reference" if is_reference else "the data"
    if refused := sum(portfolio.faults.values()):
        message = f"In {source}, {refused:,} of {plural(portfolio.size, 'row')} would be refused."
        yield Finding(
            "refused-rows",
            f"{message} {account(portfolio.faults)}",
            NOWHERE,
            "warning" if is_reference else "error",
        )
    for name, share in portfolio.missing_rates().items():
        if share == 1:
            message = f"{name} is missing in every row of {source}, so nothing here tests what it does."
            yield Finding("blank-input", message, portfolio.rules.model.variable[name].span, "warning")
