"""The JSON of cut-offs and swap sets."""

from __future__ import annotations

from typing import Literal

from fuzzyshell.schemas.base import Json


class EstimateJson(Json):
    """A figure with its 95% confidence interval."""

    value: float | None
    low: float | None
    high: float | None


class ChoiceJson(Json):
    """One cut-off, and the applicants whom it approves."""

    cutoff: float | None
    """Null where every value passes, and only the policies decline."""
    points: float | None
    rows: int
    approval_rate: float
    known: int
    """The approved rows with an outcome, from which the bad rate and the profit come."""
    bad_rate: EstimateJson | None
    profit: float | None
    marks: list[Literal["now", "given", "wanted", "most profit"]]


class StrategyJson(Json):
    """What happens as the edge of one band moves."""

    band: str | None
    """The worst band that is approved."""
    bad: str | None
    """What a bad loan is, in words."""
    rows: int
    known: int
    """The rows with an outcome."""
    held_back: int
    """The rows that no cut-off approves, because of a policy."""
    table: list[ChoiceJson]
    wanted: ChoiceJson | None
    """The line of the table for the wanted approval rate or bad rate."""
    notes: list[str]


class TallyJson(Json):
    """Some of the applicants, and how their loans did."""

    rows: int
    share: float
    known: int
    bad_rate: EstimateJson | None
    profit: float | None


class SwapsJson(Json):
    """Who is newly approved or newly declined."""

    output: str
    old_cutoff: str
    """What a row must have to be approved, in words."""
    new_cutoff: str
    bad: str
    sets: dict[str, TallyJson]
    """newly_approved, newly_declined, both_approve, both_decline, old_approves and new_approves."""
    newly_approved: list[int]
    """The rows, counted from 1."""
    newly_declined: list[int]
    notes: list[str]
