"""Why a record got its result, and what would change it."""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fuzzyshell.decisions import Decision
from fuzzyshell.engine import View
from fuzzyshell.errors import FuzzyshellError, UsageError, named
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.reasons import Reason, Reasons, Reference
from fuzzyshell.explaining.references import NoReferenceError, from_data, from_rules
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
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase
from fuzzyshell.search.points import decoded, record_at
from fuzzyshell.search.space import Space
from fuzzyshell.tables.applicants import read_applicants, read_record, read_record_or_applicants

RecordLike = Record | Decision | PathLike  # a record, the decision on one, or a file that holds one
ReferenceLike = RecordLike | DataLike

CACHED_EXPLAINERS = 8  # so that calling `explain` in a loop makes up the reference only once


class Explainer:
    """The reasons for one output, against one reference. Keep it for many records: it does its setup once.

    `rules` is a rule base or the path of its file. `output` is the output to explain, by default the last.

    `reference` is the applicants to compare with, as a record, a table or the path of a file. One record is
    used as it is. From several rows, the reference is the median of those who only just reach the band
    `cutoff`, by default the best. With no applicants, it is made up from the rules.

    `data` is a table or a path, and does what a `reference` with several rows does. Beside a reference of one
    record, it only shows which values are usual, for the remedies. `encoding` is that of any data file.
    """

    def __init__(
        self,
        rules: RulesLike,
        reference: ReferenceLike | None = None,
        *,
        data: DataLike | Encoded | None = None,
        output: str | None = None,
        cutoff: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self.rulebase, self._encoding = as_rulebase(rules), encoding
        self.ranker = Ranker(self.rulebase, output)
        self.output = self.ranker.output
        given = None if reference is None else read_record_or_applicants(self.rulebase, reference, encoding)
        if isinstance(given, Encoded):
            if data is not None:
                raise UsageError("The reference and the data are both tables of applicants. Give only one.")
            given, data = None, given
        self._given = None if given is None else self._checked(given)
        if cutoff is not None and self._given is not None:
            raise UsageError(
                "A cut-off chooses the reference among several applicants, but this reference is one record. "
                "Give one or the other."
            )
        if cutoff is not None:
            self.require_direction()
        bands = self.ranker.bands
        self._cutoff = None if cutoff is None else bands.index(named("band", str(cutoff), bands))
        self._data = None if data is None else self._points(data)
        if data is not None or cutoff is not None:
            self.reference  # noqa: B018  What was asked for must not fail later, as a mere note.

    def __repr__(self) -> str:
        return f"Explainer({self.output.name} of {self.rulebase.name})"

    def __getstate__(self) -> dict[str, Any]:
        """What is compiled is left out, and built again when it is needed."""
        compiled = ("shapley", "tracer", "_space", "_refused", "_policies")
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

    def reasons(self, table: DataLike | Encoded) -> Reasons:
        """The reasons for each row of a table or a data file. A row that is refused has none."""
        self.require_direction()
        return self._reasons_at(self._points(table))

    def reasons_of(self, decision: Decision) -> Reasons:
        """The reasons for one decision, as a table of one row."""
        return self._reasons_at(np.array(decision.encoded, float)[:, None])

    def _reasons_at(self, points: Array) -> Reasons:
        held = np.array(self._policies.many(list(points), points.shape[1]), bool)
        held = held.reshape(len(self.rulebase.model.policies), points.shape[1])
        return Reasons(self.ranker, self.reference, points, self.shapley(points), held)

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
        """The record that applicants are compared with."""
        point, source = self._reference
        record = record_at(self.rulebase.model, point)
        ranking = self.ranker.ranking(point[:, None])
        band = self.ranker.bands[int(ranking.rank[0])] if self.ranker.bands else None
        values = zip(self.ranker.factors, self.ranker.factor_values(point[:, None])[:, 0], strict=True)
        factors = {each.variable.name: decoded(each.variable, value) for each, value in values}
        return Reference(record, source, float(ranking.value[0]), band, factors)

    @cached_property
    def shapley(self) -> Shapley:
        """The function from records to the effect of each factor."""
        return Shapley(self.ranker, self._reference[0])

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
    def _policies(self) -> View:
        return self.rulebase.engine.view(
            lambda circuit: [holds & ~circuit.refused for _, holds in circuit.policies]
        )

    @cached_property
    def _space(self) -> Space:
        return Space(self.rulebase.model, self.rulebase.engine)

    @cached_property
    def _examples(self) -> Array:
        examples = self.rulebase.model.examples
        rows = [self.rulebase.decide(dict(example.given)).encoded for example in examples]
        return np.array(rows, float).reshape(len(examples), len(self.rulebase.inputs)).T

    @cached_property
    def _reference(self) -> tuple[Array, str]:
        if self._given is not None:
            return self._given, "the record given as the reference"
        if self._data is not None:
            return from_data(self.ranker, self.usual_ranges, self._data, self._cutoff)
        return from_rules(self.ranker, self.usual_ranges, self._examples, self._cutoff)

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
        if self.output.categories and any(each.effect for each in self.contributions):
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
    cutoff: str | None = None,
    keep: Collection[str] = (),
    encoding: str | None = None,
) -> Explanation:
    """Explains one record: how it went through the rules, what counted against it, and what would help.

    `rules` is a rule base or a path. `record` is a record, or the path of a file with one. `keep` names the
    inputs that no remedy may change. `reference` is the applicants to compare with; `Explainer` describes it
    and the other arguments. Raises RecordError if the record is refused.
    """
    return _explainer(rules, reference, data, output, cutoff, encoding).explain(record, keep)


def reasons(
    rules: RulesLike,
    table: DataLike,
    reference: ReferenceLike | None = None,
    *,
    data: DataLike | None = None,
    output: str | None = None,
    cutoff: str | None = None,
    encoding: str | None = None,
) -> Reasons:
    """Gives the reasons for every row of a table, the same as each row gets from `explain`.

    `rules` is a rule base or a path, and `table` is a table or a path. `reference` is the applicants to
    compare with; `Explainer` describes it and the other arguments.
    """
    return _explainer(rules, reference, data, output, cutoff, encoding).reasons(table)


def _explainer(
    rules: RulesLike,
    reference: ReferenceLike | None,
    data: DataLike | None,
    output: str | None,
    cutoff: str | None,
    encoding: str | None,
) -> Explainer:
    # A path is never cached, since its file may have changed.
    if reference is None and data is None and isinstance(rules, RuleBase):
        return _cached(rules, output, cutoff, encoding)
    return Explainer(rules, reference, data=data, output=output, cutoff=cutoff, encoding=encoding)


@lru_cache(CACHED_EXPLAINERS)
def _cached(rules: RuleBase, output: str | None, cutoff: str | None, encoding: str | None) -> Explainer:
    return Explainer(rules, output=output, cutoff=cutoff, encoding=encoding)
