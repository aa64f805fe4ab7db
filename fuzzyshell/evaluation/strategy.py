"""The strategy table: whom each cut-off approves, how those loans did, and the cut-off that meets a goal."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fuzzyshell.datasets.data import DataError
from fuzzyshell.decisions.notebook import figures_html
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation import cutoffs
from fuzzyshell.evaluation.edges import EdgePlaces, Unit
from fuzzyshell.evaluation.intervals import FEW_ROWS, Estimate
from fuzzyshell.evaluation.loans import Amount, Loans
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.formatting import exact, percent
from fuzzyshell.fuzzy.mamdani.kernels import ACCURACY
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import spell
from fuzzyshell.model import Output
from fuzzyshell.prose import listed, plural

Rate = float | str  # 0.8, or "80%"
Mark = Literal["now", "given", "wanted", "most profit"]

STEPS = 10  # lines of the table, at even steps of the approval rate
MOST_LEVELS = 20  # an output with no more values than this gets a line for each
LEEWAY = 0.005  # of the approval rate, by which a line may miss its step for a rounder cut-off
CURVE_POINTS = 100
SLACK = 1e-10  # so that a rate that is the wanted one on paper meets it


class Goal(NamedTuple):
    """What a lender asks of a cut-off: a rate to meet, and what loans earn and lose."""

    approval_rate: float | None = None
    bad_rate: float | None = None
    gain: Amount | None = None
    loss: Amount | None = None

    @classmethod
    def of(
        cls, approval_rate: Rate | None, bad_rate: Rate | None, gain: Amount | None, loss: Amount | None
    ) -> Goal:
        """The goal from a user's options. Raises UsageError if they do not go together."""
        if approval_rate is not None and bad_rate is not None:
            raise UsageError("One cut-off cannot be set by two rates. Give --approval-rate or --bad-rate.")
        if (gain is None) != (loss is None):
            raise UsageError("A profit needs both --gain, for a good loan, and --loss, for a bad one.")
        return cls(_rate(approval_rate, "approval rate"), _rate(bad_rate, "bad rate"), gain, loss)

    @property
    def is_set(self) -> bool:
        """Whether anything is asked."""
        return any(each is not None for each in self)


def _rate(given: Rate | None, what: str) -> float | None:
    if given is None:
        return None
    text = str(given).strip()
    try:
        rate = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        rate = math.nan
    if not 0 <= rate <= 1 or text == "1":  # which may well mean 1%
        raise UsageError(f"The {what} is '{given}'. Write it with a percent sign, as 5%, or as 0.05.")
    return rate


class Threshold(NamedTuple):
    """A cut-off as a value of the output, and in points."""

    cutoff: float | None
    points: float | None


class Choice(NamedTuple):
    """One cut-off, and the applicants whom it approves. The rates and the profit are weighted."""

    cutoff: float | None  # None where every value passes, and only the policies decline
    points: float | None  # the same cut-off, if the output has a points scale
    rows: int
    approval_rate: float
    known: int  # approved rows with an outcome, from which the bad rate and the profit come
    bad_rate: Estimate | None
    profit: float | None
    marks: tuple[Mark, ...] = ()  # why the table has it, unless it is just a step


class Curve(NamedTuple):
    """The figures at many cut-offs, from the strictest. NaN where no outcome is known."""

    cutoff: Array
    approval_rate: Array
    bad_rate: Array
    profit: Array | None


class Strategy:
    """What happens as the edge of one band moves. That band and the better ones are approved.

    `table` lists the choices, from the strictest. `wanted` is the one that meets the goal, if there is one.
    A row that a policy keeps out of the band is never approved, and a refused row is no applicant.
    """

    def __init__(self, output: Output, band: int, values: Array, loans: Loans, error: float = 0) -> None:
        """`values` is NaN for the rows that no cut-off approves. `error` is as for `EdgePlaces`."""
        self._error = error
        self.output, self.band, self.loans, self._values = output, band, loans, values
        self._marked: dict[Mark, Threshold] = {}
        self.other_outputs: list[str] = []  # that have policies, which the table cannot count
        self.untested = 0  # applicants without an outcome, whom a random test could not include
        is_counted = loans.weights > 0
        self._candidates = np.flatnonzero(is_counted & ~np.isnan(values))
        self.rows, self.known = int(is_counted.sum()), int((is_counted & loans.is_known).sum())
        self.held_back = self.rows - len(self._candidates)

    def __repr__(self) -> str:
        return (
            f"<Strategy {self.output.name}, {plural(self.rows, 'row')}, {plural(len(self.table), 'cut-off')}>"
        )

    def _repr_html_(self) -> str:
        from fuzzyshell.evaluation.listings import strategy_listing

        return figures_html(self.summary, *strategy_listing(self), self.notes)

    def at(self, cutoff: float | str) -> Choice:
        """What a cut-off does: a number, a text such as "560 points", or a band for its edge."""
        value, _, points = cutoffs.read_cutoff(self.output, cutoff)
        if not math.isfinite(value):
            return self._choice(Threshold(None, None))
        if points is not None:
            return self._choice(Threshold(self._places.restated(value, Unit()), points))
        unit = _points_unit(self.output)
        return self._choice(Threshold(value, unit and self._places.restated(value, unit)))

    def for_approval_rate(self, rate: Rate) -> Choice:
        """The strictest cut-off that approves at least that share. Rows with one score stay together."""
        wanted = _rate(rate, "approval rate") or 0
        reaches = self._approval_rates >= wanted - SLACK
        if not reaches.any():
            raise DataError(
                f"No cut-off approves {_asked(wanted)}. The policies leave at most "
                f"{percent(1 - self.loans.tally(np.isnan(self._values)).share)} to approve."
            )
        return self._choice(self._edge_after(int(reaches.argmax())))

    def for_bad_rate(self, rate: Rate) -> Choice:
        """The cut-off that approves most, with at most that bad rate among the approved."""
        wanted = _rate(rate, "bad rate") or 0
        if not self.loans.bad:
            raise UsageError("A bad rate needs a target that is a yes or no, such as --target defaulted=0.")
        # Scores at which no outcome is known leave the bad rate as it is, which is no ground to approve them.
        rates = np.where(self._by_level(self.loans.is_known) > 0, self._bad_rates, np.inf)
        if not len(steps := np.flatnonzero(rates <= wanted + SLACK)):
            lowest = rates.min(initial=np.inf)
            hint = f"The lowest is {percent(lowest, 2)}." if lowest <= 1 else "No outcome is known."
            raise DataError(f"No cut-off has a bad rate of {_asked(wanted)} or less. {hint}")
        return self._choice(self._edge_after(int(steps[-1])))

    def for_most_profit(self) -> Choice | None:
        """The strictest cut-off with the greatest profit. None without amounts, or if none has a profit."""
        profits = self._profits
        if profits is None or profits.max(initial=0) <= 0:
            return None
        return self._choice(self._edge_after(int((profits >= profits.max() * (1 - SLACK)).argmax())))

    def mark(self, mark: Mark, choice: Choice | None) -> None:
        """Gives a choice a line in the table."""
        if choice:
            self._marked[mark] = Threshold(choice.cutoff, choice.points)
            vars(self).pop("table", None)

    def marked(self, mark: Mark) -> Choice | None:
        """The line of the table with that mark."""
        return next((each for each in self.table if mark in each.marks), None)

    @property
    def wanted(self) -> Choice | None:
        """The choice for the wanted approval rate or bad rate."""
        return self.marked("wanted")

    def approves(self, choice: Choice | Threshold) -> Array:
        """Whether the cut-off approves each row of the data."""
        if choice.cutoff is None:
            return ~np.isnan(self._values)
        return cutoffs.passes(self.output, self._values, choice.cutoff)

    def tried_on(self, positions: Array, is_set_apart: Array | None = None) -> Strategy:
        """The same marked cut-offs on the rows of a test.

        `is_set_apart` marks more of its applicants: those that the user chose, but that cannot be measured.
        """
        is_test = np.bincount(positions, minlength=len(self._values)) > 0
        loans = self.loans.among(is_test if is_set_apart is None else is_test | is_set_apart)
        tried = Strategy(self.output, self.band, self._values, loans, self._error)
        tried._marked, tried.other_outputs = dict(self._marked), self.other_outputs
        if is_set_apart is None and self.loans.bad:
            tried.untested = self.rows - self.known
        return tried

    @cached_property
    def table(self) -> list[Choice]:
        """The marked cut-offs, and round ones at about each tenth of the applicants."""
        marks = {
            edge: [m for m, its in self._marked.items() if its == edge] for edge in self._marked.values()
        }
        lines = [self._choice(edge)._replace(marks=tuple(own)) for edge, own in marks.items()]
        for step, others in self._steps():
            choice = self._choice(self._edge_after(step, others))
            apart = 2 * LEEWAY if others else 0  # a step beside a marked line says nothing new
            if all(abs(choice.approval_rate - each.approval_rate) > apart for each in lines):
                lines.append(choice)
        return sorted(lines, key=lambda each: each.rows)

    @cached_property
    def curve(self) -> Curve:
        """The figures at about each hundredth of the applicants."""
        rates = self._approval_rates
        steps = np.searchsorted(rates, np.linspace(0, 1, CURVE_POINTS + 1)[1:] - SLACK)
        steps = np.unique(steps.clip(0, len(rates) - 1)) if len(rates) else steps[:0]
        profits = None if self._profits is None else self._profits[steps]
        middles = self._places.middles(self._gap_after(steps))
        return Curve(middles, rates[steps], self._bad_rates[steps], profits)

    @property
    def summary(self) -> str:
        """What the table counts, in a few sentences."""
        side = "at or above" if self.output.higher_is_better else "below"
        parts = [f"Of {plural(self.rows, 'row')}, those with a value {side} the cut-off are approved."]
        if self.held_back:
            parts.append(f"Policies hold back {self.held_back:,} at any cut-off.")
        if self.loans.bad:
            parts.append(f"Bad means that {self.loans.bad}.")
        return " ".join(parts)

    def approval(self, choice: Choice) -> cutoffs.Approval:
        """Whom a choice approves, for the rates by group and by period."""
        if choice.cutoff is None:
            return cutoffs.Approval(self.approves(choice), "any value", cutoffs.Cutoff(math.inf))
        cutoff = cutoffs.Cutoff(choice.cutoff, points=choice.points)
        return cutoffs.Approval(self.approves(choice), cutoffs.in_words(self.output, cutoff), cutoff)

    @property
    def notes(self) -> list[str]:
        """Warnings about the figures."""
        notes = [f"The policies on {name} are not counted here." for name in self.other_outputs]
        if self.loans.bad and self.known < self.rows:
            notes.append(
                f"The outcome is not known for {plural(self.rows - self.known, 'row')}. They count in the "
                "approval rate, but not in the bad rate or the profit. Applicants who were declined "
                "may be worse than others with their score."
            )
        notes += self.test_notes
        if self.wanted and self.loans.bad and self.wanted.known < FEW_ROWS:
            notes.append(f"The wanted cut-off rests on only {plural(self.wanted.known, 'known outcome')}.")
        if self.loans.profits is not None and not self.marked("most profit"):
            notes.append("No cut-off makes a profit.")
        return notes

    @property
    def test_notes(self) -> list[str]:
        """Those warnings that only the rows of a test have."""
        note = (
            f"These approval rates leave out {plural(self.untested, 'row')} without an outcome, "
            "since only rows with one were measured."
        )
        return [note] if self.untested else []

    def advice(self, choice: Choice) -> str:
        """How to put a cut-off into the rule file."""
        if choice.cutoff is None:
            return "That takes no cut-off: every value passes."
        bands = self.output.bands
        in_points = choice.points is not None and (self.output.has_bands_in_points or len(bands) < 2)
        edge = f"{spell(choice.points or 0)} points" if in_points else spell(choice.cutoff)
        if len(bands) < 2:
            is_rising = self.output.higher_is_better or in_points
            low, high = ("Decline", "Approve") if is_rising else ("Approve", "Decline")
            return f'To use it, add the lines `band "{low}" below {edge}` and `band "{high}" otherwise`.'
        upper = self.band if self.output.higher_is_better else self.band + 1
        advice = (
            f"To use it, make {edge} the edge between “{bands[upper - 1].name}” and “{bands[upper].name}”."
        )
        crossed = [bands[at] for at in range(1, upper) if bands[at].start >= choice.cutoff]
        crossed += [bands[at - 1] for at in range(upper + 1, len(bands)) if bands[at].start <= choice.cutoff]
        if crossed:
            names = listed(f"“{band.name}”" for band in crossed)
            advice += f" That leaves no room for {names}, so move the next edges too."
        return advice

    def to_dict(self) -> dict[str, Any]:
        """The `strategy` in the JSON of `evaluate` and `report`."""
        from fuzzyshell.schemas.lending import StrategyJson

        band = self.output.bands[self.band].name if self.output.bands else None
        return StrategyJson.of(self, band=band, bad=self.loans.bad or None)

    # A step is a level of the scores, counted from the best. The cut-off after it approves it too.

    @cached_property
    def _places(self) -> EdgePlaces:
        return EdgePlaces(self._values[self._candidates], self._error)

    def _by_level(self, amounts: Array | float) -> Array:
        """The weighted sum at each step."""
        weighted = (self.loans.weights * amounts)[self._candidates]
        sums = np.bincount(self._places.level, weighted, self._places.levels)
        return sums[::-1] if self.output.higher_is_better else sums

    @cached_property
    def _approval_rates(self) -> Array:
        return self._by_level(1).cumsum() / self.loans.weights.sum()

    @cached_property
    def _bad_rates(self) -> Array:
        bad, known = (self._by_level(each).cumsum() for each in (self.loans.is_bad, self.loans.is_known))
        return bad / np.where(known > 0, known, np.nan)

    @cached_property
    def _profits(self) -> Array | None:
        return None if self.loans.profits is None else self._by_level(self.loans.profits).cumsum()

    def _steps(self) -> list[tuple[int, tuple[int, int] | None]]:
        """The steps of the table, each with the first and the last that would do as well."""
        rates, last = self._approval_rates, self._places.levels - 1
        if last < MOST_LEVELS:
            return [(step, None) for step in range(last + 1)]
        found: list[tuple[int, tuple[int, int] | None]] = []
        for rate in np.arange(1, STEPS) / STEPS:
            if (step := int(np.abs(rates - rate).argmin())) < last:
                first, end = np.searchsorted(rates, [rates[step] - LEEWAY, rates[step] + LEEWAY])
                found.append((step, (int(first), min(int(end), last) - 1)))
        return [*found, (last, None)]

    def _gap_after(self, step: Any) -> Any:
        return self._places.levels - 1 - step if self.output.higher_is_better else step + 1

    def _edge_after(self, step: int, others: tuple[int, int] | None = None) -> Threshold:
        """The roundest cut-off after that step. With a points scale, it is round in points."""
        if step == self._places.levels - 1:
            return Threshold(None, None)
        first, last = map(self._gap_after, others or (step, step))
        unit = _points_unit(self.output)
        number = self._places.roundest(self._gap_after(step), (first, last), unit or Unit())
        return (
            Threshold(self._places.restated(unit.to_score(number), Unit()), number)
            if unit
            else Threshold(number, None)
        )

    def _choice(self, edge: Threshold) -> Choice:
        return Choice(edge.cutoff, edge.points, *self.loans.tally(self.approves(edge)))


def _points_unit(output: Output) -> Unit | None:
    """The output's points scale, if it has one."""
    return Unit(output.scale.of_probability, output.scale.edge) if output.scale else None


def strategy_for(
    portfolio: Portfolio, loans: Loans, cutoff: str | float | None, goal: Goal
) -> Strategy | None:
    """The strategy with its marks. `cutoff` is the band whose edge moves, or a number to mark.

    None if the target seems to name the opposite outcome. With a goal, that is an error.
    """
    output = portfolio.output
    cutoffs.require_direction(output)
    if output.categories:
        raise UsageError(f"{output.name} is a category, so it has no cut-off. Choose a score with --output.")
    if loans.objection:
        if goal.is_set:
            raise DataError(loans.objection)
        return None
    given = None if cutoff is None else cutoffs.read_cutoff(output, cutoff)
    band = cutoffs.best_band(output)
    if given and given.band is not None and math.isfinite(given.value):
        band = given.band
    values = np.where(cutoffs.held_back(portfolio, band), np.nan, portfolio.values)
    is_mamdani = portfolio.rules.model.kind(output.name) == "mamdani"
    error = ACCURACY * (output.range[1] - output.range[0]) if is_mamdani and output.range else 0
    strategy = Strategy(output, band, values, loans, error)
    policies = [[cap.output for cap in policy.caps] for policy in portfolio.rules.model.policies]
    strategy.other_outputs = sorted(
        {name for names in policies if output.name not in names for name in names}
    )
    if len(output.bands) > 1:
        strategy.mark("now", strategy.at(output.bands[band].name))
    if cutoff is not None and given and given.band is None:
        strategy.mark("given", strategy.at(cutoff))
    if goal.approval_rate is not None:
        strategy.mark("wanted", strategy.for_approval_rate(goal.approval_rate))
    if goal.bad_rate is not None:
        strategy.mark("wanted", strategy.for_bad_rate(goal.bad_rate))
    strategy.mark("most profit", strategy.for_most_profit())
    return strategy


def _asked(rate: float) -> str:
    return f"{exact(100 * rate)}%"
