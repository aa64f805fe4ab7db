"""The result for one record. Only values and bands are worked out at once; the rest is when asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from operator import getitem
from typing import Any, NamedTuple

from fuzzyshell.decisions.faults import Fault, faults, joined
from fuzzyshell.decisions.scorer import BAND, DEFAULTED, LOWER, UPPER, Details, Scorer
from fuzzyshell.model import Rule


class Firing(NamedTuple):
    """A rule that fired, with its degree times its weight. The two ends differ only with type-2 terms."""

    rule: Rule
    output: str
    lower: float
    upper: float
    points: float | None = None  # what it adds to a scorecard


class Outcome:
    """The result for one output of a decision. `value` is None if the output has no value.

    For an output that is one of several categories, `band` is the category and `value` is its support.
    """

    __slots__ = ("_at", "_decision", "name", "value")

    def __init__(self, decision: Decision, name: str, at: int) -> None:
        self._decision, self.name, self._at = decision, name, at
        value = decision._results[at]
        self.value: float | None = value if value == value else None

    def __repr__(self) -> str:
        points = "" if self.points is None else f", points={self.points!r}"
        return f"Outcome(value={self.value!r}{points}, band={self.band!r}, interval={self.interval!r})"

    @property
    def points(self) -> float | None:
        """The value on the scale of the output's `points` line. None without that line or a value."""
        at = self._decision.scorer.points_at.get(self.name)
        return None if at is None or self.value is None else self._decision._results[at]

    @property
    def band(self) -> str | None:
        """The name of the band, after any policies. None if there is no band."""
        return self._band(self._decision._results[self._at + BAND])

    @property
    def degrees(self) -> dict[str, float] | None:
        """The support of each category, before any policy. None for a number, and where there is no value."""
        scorer = self._decision.scorer
        if self.value is None or not scorer.model.output[self.name].categories:
            return None
        return scorer.supports_of(self.name, self._decision._details().supports)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The lower and upper end of a type-2 result, or None."""
        lower, upper = self._decision._results[self._at + LOWER : self._at + UPPER + 1]
        return None if math.isnan(lower) else (lower, upper)

    @property
    def interval_bands(self) -> tuple[str | None, str | None] | None:
        """The band of each end of the interval, or None."""
        if self.interval is None or self.band is None:
            return None
        at = 2 * list(self._decision).index(self.name)
        lower, upper = self._decision._details().end_bands[at : at + 2]
        return self._band(lower), self._band(upper)

    @property
    def defaulted(self) -> bool:
        """Whether no rule fired, and the value is the output's default."""
        return bool(self._decision._results[self._at + DEFAULTED])

    @property
    def policies(self) -> list[str]:
        """The policies that held, and so cap the band."""
        policies = self._decision.scorer.model.policies
        held = compress(policies, self._decision._details().holding if policies else ())
        return [policy.title for policy in held if policy.limits(self.name)]

    def to_dict(self) -> dict[str, Any]:
        """The outcome as `infer --format json` gives it."""
        interval, bands = self.interval, self.interval_bands
        is_category = bool(self._decision.scorer.model.output[self.name].categories)
        return {
            "value": self.value,
            **({"points": self.points} if self.name in self._decision.scorer.points_at else {}),
            "band": self.band,
            **({"degrees": self.degrees} if is_category else {}),
            "interval": interval and list(interval),
            "interval_bands": bands and list(bands),
            "defaulted": self.defaulted,
            "policies": self.policies,
        }

    def _band(self, index: float) -> str | None:
        return self._decision.scorer.model.output[self.name].bands[int(index)].name if index >= 0 else None


class Decision(Mapping[str, Outcome]):
    """The result for one record: a mapping from each output's name to its `Outcome`.

    `RuleBase.infer` and `RuleBase.decide` make one. `encoded` is the record as numbers, and `cell(source, i)`
    is input i as it was given.
    """

    __slots__ = ("_cell", "_results", "_source", "_worked_out", "encoded", "scorer")

    def __init__(
        self, scorer: Scorer, encoded: Sequence[float], cell: Callable[[Any, int], object], source: Any
    ) -> None:
        self.scorer, self.encoded, self._cell, self._source = scorer, encoded, cell, source
        self._results = scorer.results.one(encoded)

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """Of its source, only the cells that a message may quote are pickled."""
        places = range(len(self.encoded) if self.is_faulty else 0)
        cells = [self._cell(self._source, at) for at in places]
        kept = {"scorer": self.scorer, "encoded": self.encoded, "_results": self._results}
        return None, kept | {"_cell": getitem, "_source": cells}

    def __getitem__(self, name: str) -> Outcome:
        at = self.scorer.offsets.get(name)
        return Outcome(self, name, at) if at else self[self.scorer.output_named(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scorer.offsets)

    def __len__(self) -> int:
        return len(self.scorer.offsets)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Decision({dict(self)!r}, error={self.error!r})"

    def _repr_html_(self) -> str:
        from fuzzyshell.decisions.notebook import decision_html

        outcomes = [(output, self[output.name].to_dict()) for output in self.scorer.model.outputs]
        fired = [(each.rule, each.lower, each.upper) for each in self.firing]
        shown = zip(self.scorer.model.shown, self.shown.values(), strict=True)
        return decision_html(outcomes, shown, fired, self.missing, self.error)

    @property
    def source(self) -> Any:
        """The record as it was given, or its position in a batch."""
        return self._source

    @property
    def is_faulty(self) -> bool:
        """Whether the record has an error."""
        return self._results[0]

    @property
    def is_refused(self) -> bool:
        """Whether an error leaves no output with a value or a band."""
        return self.is_faulty and all(each.value is None and each.band is None for each in self.values())

    @property
    def faults(self) -> list[Fault]:
        """Each error of the record, with the field that it is about."""
        if not self.is_faulty:
            return []
        failed = list(compress(self.scorer.engine.circuit.checks, self.scorer.checks.one(self.encoded)))
        cell = partial(self._cell, self._source)
        return faults(self.scorer.model, failed, self.encoded.__getitem__, cell)

    @property
    def error(self) -> str | None:
        """Why the record was refused or an output has no value. None if all is well."""
        return joined(self.faults) or None

    @property
    def missing(self) -> list[str]:
        """The names of the inputs whose value is missing."""
        inputs = zip(self.scorer.model.inputs, self.encoded, strict=True)
        return [variable.name for variable, value in inputs if value != value]

    @property
    def shown(self) -> dict[str, float | None]:
        """The value of each `let` that is marked `shown`; None where it has none."""
        lets = self.scorer.model.shown
        values = self._details().shown if lets else ()
        return {let.name: None if math.isnan(x) else x for let, x in zip(lets, values, strict=True)}

    @property
    def firing(self) -> list[Firing]:
        """The rules that fired: first those that add or take most points, and otherwise the strongest."""
        model, found = self.scorer.model, self.scorer.firing.one(self.encoded)
        rules = [(rule, name) for name in model.output for rule, _ in model.conclusions[name]]
        fired = [
            Firing(rule, name, lower, upper, None if math.isnan(points) else points)
            for (rule, name), lower, upper, points in zip(
                rules, found[::3], found[1::3], found[2::3], strict=True
            )
            if upper > 0
        ]
        return sorted(fired, key=lambda firing: (-abs(firing.points or 0), -firing.lower - firing.upper))

    def to_dict(self) -> dict[str, Any]:
        """The decision as `infer --format json` gives it."""
        outputs = {name: self[name].to_dict() for name in self}
        shown = {"shown": self.shown} if self.scorer.model.shown else {}
        return {"outputs": outputs, **shown, "missing": self.missing, "error": self.error}

    def _details(self) -> Details:
        if not hasattr(self, "_worked_out"):
            self._worked_out = self.scorer.details_of(self.encoded)
        return self._worked_out
