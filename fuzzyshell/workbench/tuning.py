"""A run of `learn` or `induce`, and what it proposes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fuzzyshell.datasets.data import Data
from fuzzyshell.differences.impact import diff
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.evaluation.fitted import Fitted
from fuzzyshell.induction.inducing import induce
from fuzzyshell.learning.changes import NumberChange
from fuzzyshell.learning.revision.advice import Advice
from fuzzyshell.learning.revision.suggestions import Suggestion
from fuzzyshell.learning.tuning import Learned, learn
from fuzzyshell.learning.validation import Stage
from fuzzyshell.model import Output
from fuzzyshell.prose import listed, plural
from fuzzyshell.reporting.figures import Figure, Terms
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.workbench.jobs import apart
from fuzzyshell.workbench.merging import changed_lines
from fuzzyshell.workbench.verdicts import Judgement, on_fitted, on_learned
from fuzzyshell.workbench.wording import left_out

MOST_FIGURES = 12  # more would be slow to draw, and nobody would read them


class Request(NamedTuple):
    """What a run was asked. Its proposal is an answer to this alone."""

    data: Data
    options: dict[str, Any]  # by their names among the page's choices, which `learn` and `induce` share

    def __str__(self) -> str:
        options, aim = self.options, self.options["target"]
        target = f"“{aim if aim in self.data.headers else ' is '.join(aim.rsplit('=', 1))}”"
        parts = [
            f"{options['output']} to match {target}" if "output" in options else target,
            self.data.name,
            f"grouped by {options['group']}" if options["group"] else "no group",
            f"a test of {options['holdout']:.0%}" if "holdout" in options else "",
            options.get("ignore") and f"without {listed(options['ignore'])}",
            options.get("higher_is") and f"higher is {options['higher_is']}",
        ]
        return ", ".join(filter(None, parts))


class Moves(NamedTuple):
    """The rows that leave one band, by the band that they go to. None is no band."""

    band: str | None
    worse: list[tuple[str | None, int]]
    better: list[tuple[str | None, int]]


@dataclass
class Proposal:
    """A fitted file, with all that the page shows of it."""

    text: str
    verdict: Judgement
    part: str  # the rows that were measured, in words
    measures: dict[str, dict[str, float]]  # on those rows, under their headings
    notes: list[str]
    moves: list[Moves] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # of a unified diff
    figures: dict[str, Figure] = field(default_factory=dict)  # of the variables whose terms moved


class Run:
    """Work that ends in a proposal or an error. `changed` is told of each step."""

    def __init__(self, request: Request, changed: Callable[[], None]) -> None:
        self.request, self.changed, self.error = request, changed, ""
        self.proposal: Proposal | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None

    def start(self) -> None:
        """Any earlier proposal stays on show meanwhile."""
        self.stop()
        self.error, self._task = "", asyncio.create_task(self._run())
        self.changed()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None

    async def _run(self) -> None:
        try:
            self.proposal = await self._propose()
        except FuzzyshellError as error:
            self.error = str(error)
        self._task = None
        self.changed()

    async def _propose(self) -> Proposal:
        raise NotImplementedError


class Induction(Run):
    """A run of `induce`."""

    async def _propose(self) -> Proposal:
        return await apart(_induced, self.request)


class Tuning(Run):
    """A run of `learn`, with the user's say on each of its changes and suggestions.

    A change that is left out is only put back. A suggestion needs the numbers to be fitted again.
    """

    def __init__(self, rules: RuleBase, request: Request, changed: Callable[[], None]) -> None:
        super().__init__(request, changed)
        self.rules, self.history, self.advice = rules, list[Stage](), Advice([], [])
        self.learned: Learned | None = None
        self.taken: set[int] = set()  # by their places among the suggestions
        self._fitted_with: set[int] = set()
        self._left_out: set[Hashable] = set()  # by statement, so that the choice outlasts a new fit

    def is_kept(self, change: NumberChange) -> bool:
        return _key(change) not in self._left_out

    def keep(self, change: NumberChange, is_kept: bool) -> None:
        (self._left_out.discard if is_kept else self._left_out.add)(_key(change))
        self.start()

    def take(self, at: int, is_taken: bool) -> None:
        self.taken = self.taken | {at} if is_taken else self.taken - {at}
        self.start()

    async def _propose(self) -> Proposal:
        def progress(stage: Stage) -> None:
            self.history.append(stage)
            self.changed()

        if self.learned is None or self.taken != self._fitted_with:
            wanted = self.learned and [self.advice.suggestions[at] for at in sorted(self.taken)]
            self.history = []
            self.learned = await apart(_learned, self.rules, self.request, wanted, progress=progress)
            if wanted is None:
                self.advice = self.learned.advice
            applied = [each.words for each in self.learned.applied]
            self.taken = {at for at, each in enumerate(self.advice.suggestions) if each.words in applied}
            self._fitted_with = self.taken
        kept = [at for at, each in enumerate(self.learned.number_changes) if self.is_kept(each)]
        return await apart(_tuned, self.learned, kept, self.request.data)


def _key(change: NumberChange) -> Hashable:
    return change.written and change.written.key


def _learned(
    rules: RuleBase, request: Request, wanted: list[Suggestion] | None, progress: Callable[[Stage], None]
) -> Learned:
    """The first run also seeks the suggestions. A later one applies those that are `wanted`."""
    revise = False if wanted is None else wanted
    learned = learn(rules, request.data, **request.options, revise=revise, on_stage=progress)
    if wanted is None:
        _ = learned.advice
    return learned


def _tuned(learned: Learned, kept: Sequence[int], data: Data) -> Proposal:
    learned = learned.with_only([learned.number_changes[at] for at in kept])
    rules, tuned = learned.original, learned.rulebase
    proposal, terms = _proposal(learned, on_learned(learned)), Terms(tuned, rules)
    if learned.idle:
        titles = "; ".join(rule.title for rule in learned.idle)
        proposal.notes.append(f"No row fires these, so they stay as written: {titles}")
    proposal.notes += [f"{line}: {status}" for line, status in learned.promises.items() if status != "proved"]
    old, new = rules.model.variable, tuned.model.variable
    moved = [name for name in terms.names if name in old and old[name].terms != new[name].terms]
    proposal.figures = {old[name].title: terms.figure(name) for name in moved[:MOST_FIGURES]}
    proposal.lines = changed_lines(rules.text, tuned.text)
    impact = next(each for each in diff(rules, tuned, data.table).impacts if each.output == learned.output)
    proposal.moves = moves_of(impact.migration, rules.model.output[learned.output])
    return proposal


def _induced(request: Request) -> Proposal:
    induced = induce(request.data, **request.options)
    return _proposal(induced, on_fitted(induced))


def _proposal(fitted: Fitted, verdict: Judgement) -> Proposal:
    part = "test" if fitted.test else "training"
    sides = {"Before": fitted.before, "After": fitted.after} if fitted.before else {"": fitted.after}
    measures = {heading: side[part].figures for heading, side in sides.items()}
    notes = [*left_out(fitted.unused, fitted.rulebase.model), *fitted.notes]
    rows = plural(fitted.after[part].rows, f"{part} row")
    return Proposal(fitted.rulebase.text, verdict, rows, measures, notes)


def moves_of(migration: Mapping[tuple[str | None, str | None], int], output: Output) -> list[Moves]:
    """Every move, from the best band down. Without a direction, higher stands for better."""
    bands: list[str | None] = [band.name for band in output.bands]
    bands = [*(bands if output.higher_is_better is False else bands[::-1]), None]
    found = []
    for at, old in enumerate(bands):
        worse, better = (
            [(new, migration[old, new]) for new in others if (old, new) in migration]
            for others in (bands[at + 1 :], bands[:at][::-1])
        )
        if worse or better:
            found.append(Moves(old, worse, better))
    return found
