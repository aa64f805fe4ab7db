"""The tab that shows what each cut-off would do to the loaded rows."""

from __future__ import annotations

from typing import Any, NamedTuple

from nicegui import ui

from fuzzyshell.datasets.data import Data
from fuzzyshell.errors import FuzzyshellError, UsageError
from fuzzyshell.evaluation.cutoffs import require_direction
from fuzzyshell.evaluation.evaluating import evaluate
from fuzzyshell.evaluation.listings import Listing, strategy_listing, verdict
from fuzzyshell.reporting.figures import Figure
from fuzzyshell.reporting.figures.lending import tradeoff
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.fragments import Fragment
from fuzzyshell.workbench.jobs import Latest, apart
from fuzzyshell.workbench.loading import Loader, group_select, select, target_select
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.views import Gallery
from fuzzyshell.workbench.wording import left_out

GOALS = {"approval_rate": "Approval rate", "bad_rate": "Bad rate"}


class Tradeoff(NamedTuple):
    """A strategy, as the page shows it."""

    figure: Figure
    listing: Listing
    summary: str
    advice: list[str]  # on the wanted cut-off
    warnings: list[str]  # on the rows and the target, which go above the figures
    notes: list[str]  # on the table


def tradeoff_of(rules: RuleBase, data: Data, options: dict[str, Any]) -> Tradeoff:
    """`options` are for `evaluate`."""
    output = rules.model.output[options["output"]]
    if output.categories:
        raise UsageError(f"{output.title} is a category, so it has no cut-off.")
    require_direction(output)
    found = evaluate(rules, data, **options)
    if (strategy := found.strategy) is None:
        binary = "A bad rate needs a target with two outcomes, such as “defaulted is 0”."
        raise UsageError(" ".join(found.notes) if found.is_binary and found.notes else binary)
    advice = [verdict(strategy, strategy.wanted), strategy.advice(strategy.wanted)] if strategy.wanted else []
    warnings = [*left_out(found.unused, rules.model), *found.notes]
    listing = strategy_listing(strategy)
    return Tradeoff(tradeoff(strategy), listing, strategy.summary, advice, warnings, [*strategy.notes])


class Cutoffs:
    """The strategy curve and table of the text, which follow it as it is edited."""

    def __init__(self, session: Session, editor: Editor) -> None:
        self.session, self._working = session, Latest(self._work, 0.2)
        self._asked: tuple[RuleBase, Data, dict[str, Any]] | None = None
        Loader(session)
        if session.data:
            with ui.element().classes("controls"):
                target_select(session)
                group_select(session)
            with ui.element().classes("controls"):
                select(session, "goal", "Aim for", GOALS)
                rate = ui.input("of", value=session.choices.rate, suffix="%").classes("rate")
                rate.props("dense outlined stack-label inputmode=decimal aria-label=Rate")
                rate.on_value_change(lambda event: session.choose("rate", event.value))
        with ui.element() as self._results:
            self._words, self._gallery, self._table = Fragment(), Gallery(""), Fragment("strategy")
        self.refresh()

    def refresh(self) -> None:
        preview, choices, asked = self.session.preview, self.session.choices, None
        if preview and preview.data and preview.rows and choices.target:
            options = {
                "target": choices.target,
                "output": preview.output.name,
                "group": choices.group or None,
            }
            goal = {choices.goal: f"{rate}%"} if (rate := choices.rate.strip(" %")) else {}
            asked = preview.rules, preview.data, options | goal
        self._results.visible = asked is not None
        if asked != self._asked:
            self._asked = asked
            self._results.classes("stale")
            self._working.request()

    async def _work(self) -> None:
        if (asked := self._asked) is None:
            return
        try:
            found, error = await apart(tradeoff_of, *asked), ""
        except FuzzyshellError as failure:
            found, error = None, str(failure)
        if asked is self._asked and not self._results.is_deleted:
            self._results.classes(remove="stale")
            self._words.show("advice", found, error)
            self._gallery.draw({("", "Bad rate against approval rate"): found.figure} if found else {})
            self._table.show("strategy", found)
