"""The JSON of the commands that take a target, such as `evaluate` and `learn`."""

from __future__ import annotations

from typing import Literal

from fuzzyshell.schemas.base import Json
from fuzzyshell.schemas.checking import DiagnosticJson, RuleUseJson
from fuzzyshell.schemas.lending import EstimateJson, StrategyJson

Figures = dict[str, float | None]  # by the metric's name, such as "auc"
Counts = dict[str, int]


class CalibrationJson(Json):
    """The predicted and the actual rate in one band."""

    band: str
    rows: int
    predicted: float | None
    actual: EstimateJson


class ConfusionJson(Json):
    """The rows on each side of the cut-off, by their outcome."""

    cutoff: float
    true_yes: int
    false_yes: int
    true_no: int
    false_no: int


class EvaluationJson(Json):
    """How well an output agrees with a target."""

    output: str
    rows: int
    unused: Counts
    """The rows that were left out, by the reason."""
    metrics: dict[str, EstimateJson]
    calibration: list[CalibrationJson]
    confusion: ConfusionJson | None
    classes: dict[str, Counts] | None
    """For a category: the rows by the category that was given, and then by the actual one."""
    strategy: StrategyJson | None
    """For a yes or no, and an output with a direction: what each cut-off would do."""
    seen: Literal["fresh", "unknown", "fitted"] | None
    """Whether the rule base was fitted on some of these rows."""
    test: EvaluationJson | None
    """If it was, the same on the rows that were held out then."""
    notes: list[str]


class StageJson(Json):
    """A point on the learning curve."""

    fold: int
    epoch: int
    strength: float
    training: float | None
    validation: float | None
    changes: int | None
    """How many numbers have moved, or null where they all move together."""


class NumberChangeJson(Json):
    """A statement whose numbers have changed, with the evidence."""

    words: str
    line: int
    gain: float | None
    """The share of the training loss that it saves, where all the other changes are made."""
    rows: int | None
    """How many training rows it moves."""
    numbers: list[EstimateJson]


class SuggestionJson(Json):
    """Something that is wrong with the rules, and that new numbers cannot mend."""

    kind: str
    words: str
    lines: str
    """As they would be written."""
    can_apply: bool
    """False for a requirement, an example, a policy or something locked, which is only reported."""
    rows: int | None
    """How many training rows it concerns most. `predicted` and `actual` are their means."""
    predicted: float | None
    actual: float | None
    gain: float | None
    """The share of the loss that it saves on rows that the search did not see."""


class LearnedJson(Json):
    """A rule base that was tuned on data."""

    output: str
    improved: bool
    rows: Counts
    """For "training" and "test", as are `before` and `after`."""
    unused: Counts
    before: dict[str, Figures]
    after: dict[str, Figures]
    better_on_test: bool | None
    band_changes: Counts
    """For each output with bands, how many rows get another band."""
    loss: str
    strength: float | None
    """Of the prior, where validation chose to move all the numbers."""
    changes: list[str]
    number_changes: list[NumberChangeJson]
    suggestions: list[SuggestionJson]
    """For the rules as they were given, the best first."""
    applied: list[SuggestionJson]
    idle: list[str]
    """The rules that fire for no training row."""
    pruned: list[str]
    promises: dict[str, Literal["proved", "refuted", "searched"]]
    notes: list[str]
    history: list[StageJson]
    file: str | None = None
    """From the command, the file that was written."""


class InducedJson(Json):
    """A rule base that was written from data."""

    inputs: list[str]
    rules: int
    notes: list[str]
    train: EvaluationJson
    test: EvaluationJson | None
    file: str | None = None
    """From the command, the file that was written."""


class ColumnJson(Json):
    """Why a column was chosen, or not."""

    column: str
    chosen: bool
    reason: str
    missing: float
    p_value: float | None


class SelectionStepJson(Json):
    """A step of the search for inputs."""

    inputs: int
    fitness: float | None
    move: str


class SelectedJson(Json):
    """The columns that are worth modelling."""

    inputs: list[str]
    rows: Counts
    unused: Counts
    columns: list[ColumnJson]
    test: dict[str, Figures]
    """On the test rows, for the "chosen" columns and for "all"."""
    history: list[SelectionStepJson]
    notes: list[str]


class DifferenceJson(EstimateJson):
    """The difference between two models' figures on the same rows."""

    p_value: float | None


class ModelJson(Json):
    """One model of a comparison."""

    title: str
    flattered: bool
    """Whether it was fitted on some of the rows that measure it."""
    metrics: dict[str, EstimateJson]
    differences: dict[str, DifferenceJson]
    """From the reference model."""


class ComparisonJson(Json):
    """A rule base beside the usual models, on the same folds."""

    output: str
    inputs: list[str]
    rows: int
    folds: int
    unused: Counts
    reference: str
    models: dict[str, ModelJson]
    notes: list[str]


class ImportanceJson(Json):
    """What happens when one input's values are shuffled."""

    name: str
    movement: float | None
    loss: float | None
    rows: int


class StabilityJson(Json):
    """The population stability index of one variable."""

    name: str
    psi: float
    chance: float
    """The index that chance alone could give."""


class PerformanceJson(Json):
    """The agreement with the target in one group or period."""

    rows: int
    metric: EstimateJson | None
    """The AUC; or the RMSE of a number, or the accuracy of a category."""
    predicted: float | None
    """The mean chance of a yes."""
    actual: EstimateJson | None
    bad_rate: EstimateJson | None
    """Among the approved."""
    good_approved: EstimateJson | None
    """The approval rate of those who turned out well."""


class PeriodJson(Json):
    """The figures of one period."""

    name: str
    rows: int
    refused: int
    approval_rate: EstimateJson | None
    baseline: bool
    """Whether the later periods are compared with it."""
    stability: list[StabilityJson]
    """The output's, and then the inputs' from the greatest down."""
    missing: dict[str, float]
    performance: PerformanceJson | None


class GroupJson(Json):
    """The approval rate of one group."""

    name: str
    rows: int
    refused: int
    rate: EstimateJson | None
    ratio: float | None
    small: bool
    performance: PerformanceJson | None


class ReportJson(Json):
    """The figures of a report."""

    sha256: str
    output: str
    diagnostics: list[DiagnosticJson]
    rows: int | None
    refused: Counts | None
    bands: Counts | None
    evaluation: EvaluationJson | None
    importance: list[ImportanceJson]
    usage: list[RuleUseJson]
    stability: list[StabilityJson]
    groups: list[GroupJson]
    periods: list[PeriodJson]
    strategy: StrategyJson | None
    missing: dict[str, float] | None
    """The share of the rows without a value, by input."""
    reference_refused: Counts | None
    file: str | None = None
    """From the command, the page that was written."""
