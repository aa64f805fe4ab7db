"""Why a record got its result, and what would change it."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fuzzyshell.decisions import Decision
from fuzzyshell.decisions.notices import Notice
from fuzzyshell.engine import Circuit, View
from fuzzyshell.errors import FuzzyshellError, UsageError, named
from fuzzyshell.explaining.averages import GROUPS, from_data, pass_mark
from fuzzyshell.explaining.formulas import reason_nodes
from fuzzyshell.explaining.made_up import NoReferenceError, from_rules
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.reasons import Notifier, Reason, Reasons
from fuzzyshell.explaining.references import Reference, checked, is_saved, of_record, restored
from fuzzyshell.explaining.remedies import Remedy, remedies
from fuzzyshell.explaining.shapley import Shapley
from fuzzyshell.explaining.table_reasons import ESTIMATED, HALFWAY
from fuzzyshell.explaining.trace import Trace, Tracer
from fuzzyshell.explaining.usual_ranges import UsualRange, usual_ranges
from fuzzyshell.files import PathLike
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language.describing import how_to_give_a_direction
from fuzzyshell.records import Encoded, RecordError
from fuzzyshell.records.types import DataLike, Record
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase, default_threads
from fuzzyshell.search.space import Space
from fuzzyshell.tables.applicants import read_applicants, read_record, read_record_or_applicants

RecordLike = Record | Decision | PathLike  # a record, the decision on one, or a file that holds one
ReferenceLike = RecordLike | DataLike | Reference

CACHED_EXPLAINERS = 8  # so that calling `explain` in a loop makes up the reference only once


class Explainer:
    """The reasons for one output, against one reference. Keep it for many records: it does its setup once.

    `rules` is a rule base or the path of its file. `output` is the output to explain, by default the last.

    `reference` is what to compare with, or the path of its file. A record or a saved reference is used as it
    is. From a table, the reference is each factor's average score among a group of its applicants. With
    `against="passing"`, the default, they are those who only just reach `cutoff`, which is a band, by default
    the best, or a number. With `against="all"` they are all. With no table, it is made up from the rules.

    `data` is a table or a path, and does what a `reference` with several rows does. Beside any other
    reference, it only shows which values are usual, for the remedies. `encoding` is that of any data file.
    """

    def __init__(
        self,
        rules: RulesLike,
        reference: ReferenceLike | None = None,
        *,
        data: DataLike | Encoded | None = None,
        output: str | None = None,
        cutoff: str | float | None = None,
        against: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.rulebase, self._encoding = as_rulebase(rules), encoding
        name = os.fspath(reference) if isinstance(reference, str | os.PathLike) else "The reference"
        given = self._read(reference, name)
        self.ranker = Ranker(
            self.rulebase, output or (given.output if isinstance(given, Reference) else None)
        )
        self.output = self.ranker.output
        if isinstance(given, Encoded):
            if data is not None:
                raise UsageError("The reference and the data are both tables of applicants. Give only one.")
            given, data = None, given
        if isinstance(given, Decision):
            given = of_record(self.ranker, self._checked(given), "the record given as the reference")
        self._given = given and checked(self.ranker, given, name)
        self._against = named("group", against, GROUPS) if against else GROUPS[0]
        self._check_choices(cutoff is not None, against is not None, data is not None)
        self._mark = None if cutoff is None else pass_mark(self.ranker, cutoff)
        self._data = None if data is None else self._points(data)
        if data is not None or cutoff is not None:
            self.reference  # noqa: B018  What was asked for must not fail later, as a mere note.

    def __repr__(self) -> str:
        return f"Explainer({self.output.name} of {self.rulebase.name})"

    def __getstate__(self) -> dict[str, Any]:
        """What is compiled is left out, and built again when it is needed."""
        compiled = ("shapley", "notifier", "tracer", "_space", "_refused")
        return {name: value for name, value in vars(self).items() if name not in compiled}

    def explain(self, record: RecordLike, keep: Collection[str] = ()) -> Explanation:
        """The explanation of one record. `keep` names the inputs that no remedy may change.

        Raises RecordError if the record is refused.
        """
        decision = self._decided(record)
        if self._refused.one(decision.encoded)[0]:
            raise RecordError(decision.error or "", [fault.field for fault in decision.faults], decision)
        names = [keep] if isinstance(keep, str) else keep
        return Explanation(self, decision, [named("input", name, self.rulebase.inputs) for name in names])

    def reasons(self, table: DataLike | Encoded, threads: int | None = None) -> Reasons:
        """The reasons for each row of a table or a data file. A row that is refused has none.

        `threads` share the rows. By default there is one for each processor, up to four.
        """
        self.require_direction()
        return Reasons(self.notifier, self._points(table), threads or default_threads())

    def reasons_of(self, *decisions: Decision) -> Reasons:
        """The reasons for some decisions, as a table with a row for each."""
        return Reasons(self.notifier, np.column_stack([np.array(each.encoded, float) for each in decisions]))

    def notice(self, circuit: Circuit) -> Notice:
        """The reasons as a part of that circuit, for an export. Only a scorecard's can be."""
        if circuit.model != self.rulebase.model:
            raise UsageError("That Explainer was made for another rule base.")
        self.require_direction()
        if why := self.notifier.obstacle:
            raise FuzzyshellError(
                f"The reasons cannot be exported, because {why}. Get them from `infer --reasons` or `serve`."
            )
        causes = self.notifier.causes
        chosen = reason_nodes(circuit, causes, self.notifier.standard).chosen
        return Notice(causes.labels, causes.codes, chosen)

    def require_direction(self) -> None:
        """Raises an error unless the output says whether higher is better or worse."""
        if not self.ranker.is_directed:
            raise FuzzyshellError(self.no_direction_message)

    @property
    def no_direction_message(self) -> str:
        """Why an output with no direction has no reasons, and how to fix that."""
        return (
            f"Reasons need to know which way {self.output.name} is good for the applicant. "
            f"{how_to_give_a_direction(self.output)}"
        )

    @cached_property
    def reference(self) -> Reference:
        """What applicants are compared with. Its `save` keeps it for later."""
        if self._given is not None:
            return self._given
        if self._data is not None:
            return from_data(self.shapley, self._data, self._mark, self._against)
        if self._mark and self._mark.rank is None:
            raise UsageError(
                "A cut-off that is a number chooses among applicants. Give data, or name a band."
            )
        rank = self._mark.rank if self._mark else None
        return of_record(self.ranker, *from_rules(self.ranker, self.usual_ranges, self._examples, rank))

    @cached_property
    def shapley(self) -> Shapley:
        """The function from records to the score of each factor."""
        return Shapley(self.ranker)

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(self.shapley, self.reference)

    @cached_property
    def tracer(self) -> Tracer:
        """The function from a decision to its trace."""
        return Tracer(self.rulebase)

    @cached_property
    def usual_ranges(self) -> list[UsualRange]:
        """The usual values of each input."""
        data = self._data
        scored = None if data is None else data[:, ~np.isnan(self.ranker.ranking(data).value)]
        return usual_ranges(self._space, self._examples, scored)

    @cached_property
    def _refused(self) -> View:
        return self.rulebase.engine.view(lambda circuit: [circuit.refused])

    @cached_property
    def _space(self) -> Space:
        return Space(self.rulebase.model, self.rulebase.engine)

    @cached_property
    def _examples(self) -> Array:
        examples = self.rulebase.model.examples
        rows = [self.rulebase.decide(dict(example.given)).encoded for example in examples]
        return np.array(rows, float).reshape(len(examples), len(self.rulebase.inputs)).T

    def _read(self, reference: ReferenceLike | None, name: str) -> Reference | Decision | Encoded | None:
        if reference is None or isinstance(reference, Reference):
            return reference
        found = read_record_or_applicants(self.rulebase, reference, self._encoding)
        if isinstance(found, Decision) and is_saved(found.source):
            return restored(found.source, name)
        return found

    def _check_choices(self, has_cutoff: bool, has_group: bool, has_data: bool) -> None:
        if self._given is not None and (has_cutoff or has_group):
            what = "is saved" if self._given.averages else "is one record"
            raise UsageError(
                f"{'A cut-off' if has_cutoff else '`against`'} chooses the reference among several "
                f"applicants, but this reference {what}. Give one or the other."
            )
        if has_group and not has_data:
            raise UsageError("`against` chooses a group among the applicants in the data. Give the data too.")
        if has_cutoff and self._against == "all":
            raise UsageError("A cut-off says who passes, so it has no use against all applicants.")
        if has_cutoff or (has_group and self._against == "passing"):
            self.require_direction()
        if has_group and self._against == "passing" and not (has_cutoff or self.ranker.bands):
            raise UsageError(f"{self.output.name} has no bands to say who passes. Give a cut-off too.")

    def _points(self, table: DataLike | Encoded) -> Array:
        encoded = read_applicants(self.rulebase, table, self._encoding)
        return np.array(encoded.columns, float).reshape(len(encoded.columns), encoded.size)

    def _decided(self, record: RecordLike) -> Decision:
        if isinstance(record, str | os.PathLike):
            return read_record(
                self.rulebase, record, encoding=self._encoding, fix="For a table, use `reasons`."
            )
        if not isinstance(record, Decision):
            return self.rulebase.decide(record)
        if record.scorer.text != self.rulebase.text:
            raise UsageError("That decision came from another rule base. Give the record itself.")
        return record

    def _checked(self, reference: Decision) -> Array:
        decision = self._decided(reference)
        if decision[self.output.name].value is None:
            raise RecordError(f"The reference cannot be scored. {decision.error}")
        return np.array(decision.encoded, float)


class Explanation:
    """The trace, the reasons and the remedies for one record. Each is computed when it is first read.

    `decision` is the record's whole result, and `outcome` its result for the `output` that is explained.
    """

    def __init__(self, explainer: Explainer, decision: Decision, keep: Collection[str]) -> None:
        self.explainer, self.decision, self.keep = explainer, decision, keep
        self.output, self.outcome = explainer.output, decision[explainer.output.name]
        self._reference_errors: list[str] = []

    def __repr__(self) -> str:
        return f"Explanation({self.output.name}: {self.outcome!r}, reasons={[r.label for r in self.reasons]})"

    @cached_property
    def trace(self) -> Trace:
        """How the record went through the rules."""
        return self.explainer.tracer(self.decision)

    @property
    def reference(self) -> Reference | None:
        """What the record is compared with. None if it has no result, or no reference was found."""
        return None if self._row is None else self._row.reference

    @property
    def reasons(self) -> list[Reason]:
        """Up to four: the policies that held, and then the factors that cost most."""
        return [] if self._row is None else self._row[0]

    @property
    def contributions(self) -> list[Reason]:
        """Every factor's effect. They add up to the value less the reference's."""
        return [] if self._row is None else self._row.contributions(0)

    @cached_property
    def remedies(self) -> list[Remedy]:
        """The smallest changes that would give a better band (counterfactuals), the nearest first."""
        return remedies(self.explainer.ranker, self.explainer.usual_ranges, self.decision, self.keep)

    @property
    def is_exact(self) -> bool:
        """Whether the effects are exact Shapley values, and not estimates."""
        return self._row is None or (self.explainer.shapley.is_exact and not self._row.has_gaps[0])

    @property
    def notes(self) -> list[str]:
        """What a reader must know before relying on the reasons."""
        ranker, name = self.explainer.ranker, self.output.name
        notes = [] if ranker.is_directed else [self.explainer.no_direction_message]
        if self.outcome.defaulted:
            notes.append(
                f"No rule fired, so {name} has its default value. The reasons show only what led to that."
            )
        if self._row is None or self.outcome.value is None:
            return notes + self._reference_errors
        if self.output.categories and any(each.effect for each in self.reasons):
            notes.append("An effect of 1 is as much as the step from one category to the next.")
        if not self.explainer.shapley.is_exact:
            notes.append(f"{ESTIMATED} They still add up.")
        if self._row.has_gaps[0]:
            notes.append(f"Some mixtures of this record and the reference give {name} no value. {HALFWAY}")
        protected = [each.cause.title for each in self.contributions if each.protected and each.effect]
        if protected:
            notes.append(f"The result depends on protected information: {', '.join(protected)}.")
        return notes

    def to_dict(self, remedies: bool = True) -> dict[str, Any]:
        """The decision's JSON, with the explanation added. Leaving out the `remedies` is much faster."""
        document = self.decision.to_dict() | {
            "output": self.output.name,
            "reasons": [reason.to_dict() for reason in self.reasons],
            "reference": self.reference and self.reference.to_dict(),
            "contributions": {each.cause.name: each.effect for each in self.contributions},
            "exact": self.is_exact,
            "notes": self.notes,
        }
        if remedies:
            document["remedies"] = [remedy.to_dict() for remedy in self.remedies]
        return document | {"trace": self.trace.to_dict()}

    @cached_property
    def _row(self) -> Reasons | None:
        if self.outcome.value is None and self.outcome.band is None:
            return None
        try:
            return self.explainer.reasons_of(self.decision)
        except NoReferenceError as error:  # the trace and the remedies need none
            self._reference_errors.append(str(error))
            return None


def explain(
    rules: RulesLike,
    record: RecordLike,
    reference: ReferenceLike | None = None,
    *,
    data: DataLike | None = None,
    output: str | None = None,
    cutoff: str | float | None = None,
    against: str | None = None,
    keep: Collection[str] = (),
    encoding: str | None = None,
) -> Explanation:
    """Explains one record: how it went through the rules, what counted against it, and what would help.

    `rules` is a rule base or a path. `record` is a record, or the path of a file with one. `keep` names the
    inputs that no remedy may change. `reference` is the applicants to compare with; `Explainer` describes it
    and the other arguments. Raises RecordError if the record is refused.
    """
    return _explainer(rules, reference, data, output, cutoff, against, encoding).explain(record, keep)


def reasons(
    rules: RulesLike,
    table: DataLike,
    reference: ReferenceLike | None = None,
    *,
    data: DataLike | None = None,
    output: str | None = None,
    cutoff: str | float | None = None,
    against: str | None = None,
    encoding: str | None = None,
) -> Reasons:
    """Gives the reasons for every row of a table, the same as each row gets from `explain`.

    `rules` is a rule base or a path, and `table` is a table or a path. `reference` is the applicants to
    compare with; `Explainer` describes it and the other arguments.
    """
    return _explainer(rules, reference, data, output, cutoff, against, encoding).reasons(table)


def _explainer(
    rules: RulesLike,
    reference: ReferenceLike | None,
    data: DataLike | None,
    output: str | None,
    cutoff: str | float | None,
    against: str | None,
    encoding: str | None,
) -> Explainer:
    # A path is never cached, since its file may have changed.
    if reference is None and data is None and against is None and isinstance(rules, RuleBase):
        return _cached(rules, output, cutoff, encoding)
    return Explainer(
        rules, reference, data=data, output=output, cutoff=cutoff, against=against, encoding=encoding
    )


@lru_cache(CACHED_EXPLAINERS)
def _cached(
    rules: RuleBase, output: str | None, cutoff: str | float | None, encoding: str | None
) -> Explainer:
    return Explainer(rules, output=output, cutoff=cutoff, encoding=encoding)
