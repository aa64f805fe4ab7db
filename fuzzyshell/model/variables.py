"""Inputs, derived numbers and outputs, with their terms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from fuzzyshell.fuzzy.operators import ROLES
from fuzzyshell.graph.dates import DATE_RANGE
from fuzzyshell.model.expressions import Condition, Formula, Number, Part
from fuzzyshell.model.points import PointsScale


@dataclass(frozen=True)
class Shape(Part):
    """A term's curve. `kind` is a key of `fuzzy.shapes.SHAPES`, which gives the order of the numbers."""

    kind: str
    numbers: tuple[Number, ...]
    height: Number | None = None


@dataclass(frozen=True)
class Follows(Part):
    """A formula of the term's own variable."""

    formula: Formula
    height: Number | None = None


@dataclass(frozen=True)
class CategoryDegrees(Part):
    """A degree for each category: `is {a: 1, b: 0.4}`."""

    categories: tuple[str, ...]
    degrees: tuple[Number, ...]
    height: Number | None = None


@dataclass(frozen=True)
class Between(Part):
    """A type-2 term, given by its lower and its upper form."""

    lower: Shape | Follows | CategoryDegrees
    upper: Shape | Follows | CategoryDegrees


@dataclass(frozen=True)
class Level(Part):
    """A named formula that TSK rules conclude."""

    formula: Formula


@dataclass(frozen=True)
class Term(Part):
    """A word for a variable, and the degree to which each value fits it."""

    name: str
    form: Shape | Follows | CategoryDegrees | Between | Level
    spread: Number | None = None  # the d of `± d`
    locked: bool = False

    @property
    def is_type2(self) -> bool:
        return self.spread is not None or isinstance(self.form, Between)

    @property
    def shapes(self) -> list[Shape]:
        """Its one shape, its lower and upper shapes, or none."""
        forms = (self.form.lower, self.form.upper) if isinstance(self.form, Between) else (self.form,)
        return [form for form in forms if isinstance(form, Shape)]


@dataclass(frozen=True)
class Operators(Part):
    """The choice for each role. `shares` are the q and p of `blend`."""

    conjunction: str = ROLES["and"][0]
    disjunction: str = ROLES["or"][0]
    implication: str = ROLES["implication"][0]
    aggregation: str = ROLES["aggregation"][0]
    defuzzification: str = ROLES["defuzzification"][0]
    type_reduction: str = ROLES["type_reduction"][0]
    shares: tuple[Number, Number] | None = None


class ReasonCode(NamedTuple):
    """A `reason` line: the code for a notice of adverse action, and perhaps its words."""

    code: str
    text: str | None = None


@dataclass(frozen=True)
class Variable(Part):
    """What inputs, derived numbers and outputs have in common."""

    name: str
    label: str | None = None
    unit: str | None = None
    range: tuple[float, float] | None = None
    terms: tuple[Term, ...] = ()
    outside: Literal["refuse", "clamp", "allow"] = "refuse"
    optional: bool = False
    counts_as: float | str | None = None  # a number, a category or an ISO date; None skips rules
    protected: bool = False
    locked: bool = False
    categories: tuple[str, ...] = ()  # none for a number; YES_NO for `yes or no`
    yes_no: bool = False
    in_order: bool = False  # the categories are listed from low to high
    is_date: bool = False
    reason: ReasonCode | None = None
    used_on_purpose: bool = False  # though it is protected

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def limits(self) -> tuple[float, float] | None:
        """Its range as the engine has it: for categories their positions, and for a date the calendar."""
        if self.categories:
            return 0.0, len(self.categories) - 1.0
        return DATE_RANGE if self.is_date else self.range

    @cached_property
    def term(self) -> dict[str, Term]:
        return {term.name: term for term in self.terms}


YES_NO = ("no", "yes")


@dataclass(frozen=True)
class Input(Variable):
    """A variable that a record gives: a number, a date, a category, or a yes or no."""

    column: str | None = None
    missing_codes: tuple[float | str, ...] = ()
    decimals: int | None = None  # the most decimal places that a value may have: 0 for `whole` and a date
    fixed: bool = False
    never_withheld: bool = False
    # What the rest of the rule base expects of it. `records.expectations` works these out.
    landmarks: tuple[float, ...] = field(default=(), compare=False, repr=False)
    reach: float = field(default=0.0, compare=False, repr=False)
    ratios: tuple[tuple[str, tuple[float, ...]], ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Let(Variable):
    """A number or a date that is computed from other variables."""

    formula: Formula = Number(0)
    shown: bool = False


@dataclass(frozen=True)
class Band(Part):
    """A named stretch of an output's values, from `start` to the next band. The lowest starts at -inf."""

    name: str
    start: float
    points: float | None = None  # the same edge, if the file gives it in points


def bands_in_points(scale: PointsScale, bands: Sequence[Band]) -> tuple[Band, ...]:
    """An output's bands, from bands whose starts are points. Where higher is worse, their order turns."""
    edges = [band.start for band in bands[1:]]
    order = 1 if scale.higher_is_better else -1
    starts = [(-math.inf, None), *((scale.edge(points), points) for points in edges[::order])]
    return tuple(
        Band(band.name, *start, span=band.span) for band, start in zip(bands[::order], starts, strict=True)
    )


@dataclass(frozen=True)
class Uncertainty(Part):
    """A `give or take` line: an amount on each side of an output's value, or a share of its type-2 spread."""

    amount: Number
    condition: Condition | None = None
    is_share: bool = False


@dataclass(frozen=True)
class Output(Variable):
    """A variable that rules conclude on.

    If it has categories, they are its bands too. Each starts at its position, which `default` also gives.
    """

    outside: Literal["refuse", "clamp", "allow"] = "clamp"
    probability: bool = False  # then the range is (0, 1)
    higher_is_better: bool | None = None
    bands: tuple[Band, ...] = ()  # from the lowest values to the highest, however they were listed
    start: Number | None = None
    uncertainties: tuple[Uncertainty, ...] = ()
    default: Number | None = None
    operators: Operators = Operators()  # the file's, overlaid with the output's own
    scale: PointsScale | None = None

    @property
    def written_bands(self) -> tuple[Band, ...]:
        """The bands on the scale that the file gives them in, points or values, from low to high."""
        if not self.has_bands_in_points:
            return self.bands
        order = 1 if self.higher_is_better else -1
        starts = [-math.inf, *[band.points or 0.0 for band in self.bands[1:]][::order]]
        return tuple(Band(b.name, x, span=b.span) for b, x in zip(self.bands[::order], starts, strict=True))

    @property
    def has_bands_in_points(self) -> bool:
        return bool(self.bands) and self.bands[-1].points is not None

    @property
    def default_value(self) -> float | str | None:
        """The default as it is written: a number or a category."""
        if self.default is None:
            return None
        return self.categories[int(self.default.value)] if self.categories else self.default.value
