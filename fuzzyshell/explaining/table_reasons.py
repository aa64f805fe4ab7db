"""The reasons for a data file that is scored block by block."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fuzzyshell.prose import plural
from fuzzyshell.records import Encoded
from fuzzyshell.tables.scoring import BlockReasons

if TYPE_CHECKING:
    from fuzzyshell.explaining.explanation import Explainer

ESTIMATED = "Many inputs act together, so their effects are estimated."
HALFWAY = "Each such mixture counts as halfway between the two. `fuzzyshell check` shows these gaps."


class TableReasons:
    """A function from a block of rows to their reasons. It counts what the reader must be told at the end."""

    def __init__(self, explainer: Explainer) -> None:
        self.explainer, self.reference = explainer, explainer.reference
        self._with_gaps: list[int] = []  # the rows of each block, which any thread may add

    def __call__(self, encoded: Encoded) -> BlockReasons:
        reasons = self.explainer.reasons(encoded, threads=1)
        self._with_gaps.append(int(reasons.has_gaps.sum()))
        return BlockReasons(reasons.names, reasons.name_codes, reasons.index)

    def remarks(self) -> Iterator[str]:
        """Sentences on the reference, and on how far the reasons can be relied on."""
        yield f"The reasons for {self.explainer.output.name} compare each row with {self.reference.source}."
        if not self.explainer.shapley.is_exact:
            yield ESTIMATED
        if with_gaps := sum(self._with_gaps):
            rows = plural(with_gaps, "row")
            yield f"For {rows}, some mixtures of the row and the reference have no value. {HALFWAY}"
