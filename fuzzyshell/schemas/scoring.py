"""The JSON of `infer` and `explain`."""

from typing import Any, Literal

from pydantic import Field

from fuzzyshell.schemas.base import Cell, Json

Degree = float | tuple[float, float]  # with type-2 terms, the lower and the upper one


class RowOutcomeJson(Json):
    """One output of a row of a table."""

    value: float | None
    points: float | None = None
    """Only for an output with a `points` line: the value on that scale."""
    band: str | None
    """After the policies. For an output that is one of several categories, the category."""
    degrees: dict[str, float] | None = None
    """Only for a category: the support of each category. `value` is the greatest."""
    interval: tuple[float, float] | None
    """For type-2 rules."""


class OutcomeJson(RowOutcomeJson):
    """One output of a decision."""

    interval_bands: tuple[str | None, str | None] | None
    defaulted: bool
    """Whether no rule fired, so that the value is the output's default."""
    policies: list[str]
    """The policies that held."""


class RowJson(Json):
    """A row of a table or of JSON Lines, with its results."""

    record: Any
    """The row as it came."""
    outputs: dict[str, RowOutcomeJson]
    shown: dict[str, float | None] = {}
    """Each `let` that is marked `shown`, if there are any."""
    error: str | None
    reasons: list[str] = []
    """With --reasons."""
    reason_codes: list[str | None] = []
    """The code of each reason, if the rule base has codes."""


class ScoredJson(Json):
    """The result for one record."""

    outputs: dict[str, OutcomeJson]
    shown: dict[str, float | None] = {}
    """Each `let` that is marked `shown`, if there are any."""
    missing: list[str]
    """The inputs that had no value."""
    error: str | None
    """Why the record was refused, or why an output has no value."""


class DecisionJson(ScoredJson):
    """The result for one JSON record. A list of records gives a list of these."""

    record: Any = None
    """With -o, the record as it came."""
    reasons: list[str] = []
    """With --reasons."""
    reason_codes: list[str | None] = []
    """The code of each reason, if the rule base has codes."""


class ReasonJson(Json):
    """A policy that held, or an input or a `let` that cost the applicant something against the reference."""

    kind: Literal["policy", "input", "let"]
    name: str | None
    code: str | None
    """From its `reason` line."""
    label: str
    text: str
    line: int
    value: Cell
    reference: Cell
    effect: float | None
    points: float | None = None
    """Only for a scorecard with a `points` line: the effect on that scale."""
    protected: bool


class ReferenceJson(Json):
    """What reasons compare with. For a group, `record` is made up, and scores about as the group does."""

    source: str
    record: dict[str, Cell]
    value: float
    band: str | None


class InputChangeJson(Json):
    """One input of a remedy."""

    input: str
    label: str
    old: Cell = Field(alias="from")
    to: Cell


class RemedyJson(Json):
    """A change to the record that would give another band."""

    changes: list[InputChangeJson]
    value: float | None
    band: str | None
    distance: float


class VariableTraceJson(Json):
    """A variable's value, and its degree in each term."""

    name: str
    label: str
    kind: Literal["input", "let", "output"]
    value: Cell
    counted_as: Cell
    """What the rules used in place of a missing or clamped value."""
    degrees: dict[str, Degree]


class StatementJson(Json):
    """A rule or a policy."""

    name: str | None
    label: str | None
    line: int
    text: str


class ConditionTraceJson(StatementJson):
    """The degree of a named condition."""

    degree: Degree | None


class CellJson(Json):
    """The place of a rule in a table. Rows and columns of conclusions are counted from 1."""

    name: str
    row: int
    column: int


class RuleTraceJson(StatementJson):
    """How one conclusion of a rule fired."""

    table: CellJson | None
    output: str
    firing: Degree
    share: float
    level: float | None
    points: float | None


class PolicyTraceJson(StatementJson):
    """Whether a policy held."""

    held: bool


class TraceJson(Json):
    """How the record went through the rules."""

    variables: list[VariableTraceJson]
    conditions: list[ConditionTraceJson]
    rules: list[RuleTraceJson]
    policies: list[PolicyTraceJson]


class ExplanationJson(ScoredJson):
    """Why a record got its result, and what would change it."""

    output: str
    reasons: list[ReasonJson]
    reference: ReferenceJson | None
    contributions: dict[str, float]
    """The effects add up to the value less the reference's."""
    exact: bool
    """False if the effects are estimates."""
    notes: list[str]
    remedies: list[RemedyJson] = []
    trace: TraceJson
