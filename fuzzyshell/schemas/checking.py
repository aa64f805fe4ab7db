"""The JSON of `check`, `test`, `diff` and `fmt`, and of an error that stops any command."""

from typing import Literal

from fuzzyshell.schemas.base import Cell, Json
from fuzzyshell.schemas.lending import SwapsJson
from fuzzyshell.schemas.scoring import OutcomeJson


class DiagnosticJson(Json):
    """Something about one place in a rule file."""

    code: str
    severity: Literal["error", "warning", "note"]
    message: str
    line: int
    """Counted from 1; 0 for the file as a whole."""
    column: int
    records: list[dict[str, Cell]] = []
    """Made-up records that show it."""


class ErrorJson(Json):
    """An error that stopped the command."""

    error: str
    diagnostics: list[DiagnosticJson] = []


class RuleNameJson(Json):
    """Names a rule or a policy."""

    kind: Literal["rule", "policy"]
    name: str | None
    line: int


class RuleUseJson(RuleNameJson):
    """How a rule fires on the data."""

    rows: int
    strength: float | None
    """The mean, over the rows in which it fires."""


class RefusedRowJson(Json):
    """A row that gets no result."""

    row: int
    """Counted from 1, without the header."""
    error: str


class UsageJson(Json):
    """A rule base on the data."""

    rows: int
    rules: list[RuleUseJson]
    refused: list[RefusedRowJson]


class CheckJson(Json):
    """The findings of `check`."""

    diagnostics: list[DiagnosticJson]
    data: UsageJson | None = None
    """With --data."""
    error: str | None


class ExampleJson(Json):
    """The result of one example."""

    label: str | None
    line: int
    passed: bool
    failures: list[str]
    outputs: dict[str, OutcomeJson]


class TestJson(Json):
    """The results of a rule base's examples."""

    examples: list[ExampleJson]
    unexercised: list[RuleNameJson]
    error: str | None


class ChangeJson(Json):
    """One difference between two rule bases."""

    kind: str
    words: str
    line: int | None


class MoveJson(Json):
    """A row that changes band."""

    row: int
    old_band: str | None
    new_band: str | None
    old_value: float | None
    new_value: float | None


class MigrationJson(Json):
    """How many rows go from one band to another."""

    old_band: str | None
    new_band: str | None
    rows: int


class ImpactJson(Json):
    """What the differences do to one output on the data."""

    output: str
    rows: int
    unscored: int
    rises: int
    falls: int
    largest_change: float
    moves: list[MoveJson]
    migration: list[MigrationJson]


class DiffJson(Json):
    """What changed between two rule bases, and for whom."""

    differences: list[ChangeJson]
    impacts: list[ImpactJson]
    swaps: SwapsJson | None = None
    """Only with a target."""
    unused: dict[str, int] = {}
    """How many rows were left out for each reason, if any were."""
    error: None = None


class FmtJson(Json):
    """A rule file in the standard layout."""

    changed: bool
    text: str
    error: str | None
