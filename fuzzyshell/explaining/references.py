"""The reference, which applicants are compared with, and the file that keeps it."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any

import numpy as np

from fuzzyshell.errors import UsageError
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.files import PathLike, write_text
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import phrase
from fuzzyshell.language.spelling import ROLE_FIELDS
from fuzzyshell.model import Let, Named, Output, find
from fuzzyshell.records import RecordReader
from fuzzyshell.search.points import Given, Record, decoded, record_at

MARK, VERSION = "fuzzyshell_reference", 1  # the first key of a saved reference, and its value
SAVE_AGAIN = "Save it again with: fuzzyshell export RULES --to reference --data DATA -o FILE"


@dataclass(frozen=True)
class Reference:
    """What applicants are compared with: one record, or the averages of a group of applicants.

    Attributes:
        output: The output that it is for.
        source: Where it came from, in words.
        value: Its result. For a group, that of the average score.
        band: The band of that result.
        record: The record itself. For a group, a made-up record that scores about as the group does.
        factors: The value of each factor that an applicant's is shown against.
        baseline: The values from which each factor's score is counted.
        averages: The group's average score for each factor. Empty for one record.
        rules: A digest of the lines that the scores depend on.
    """

    output: str
    source: str
    value: float
    band: str | None
    record: Record
    factors: dict[str, Given]
    baseline: Record = field(repr=False)
    averages: dict[str, float] = field(repr=False)
    rules: str = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"source": self.source, "record": dict(self.record), "value": self.value, "band": self.band}

    @property
    def text(self) -> str:
        """The JSON that `save` writes."""
        return json.dumps({MARK: VERSION, **asdict(self)}, indent=2, ensure_ascii=False) + "\n"

    def save(self, path: PathLike) -> None:
        """Writes it to a JSON file. Give that file as the `reference`, and the reasons stay the same."""
        write_text(path, self.text)


def of_record(ranker: Ranker, point: Array, source: str) -> Reference:
    """The reference that is one record, which must have a value."""
    points = point[:, None]
    ranking = ranker.ranking(points)
    values = zip(ranker.factors, ranker.factor_values(points)[:, 0], strict=True)
    return Reference(
        ranker.output.name,
        source,
        float(ranking.value[0]),
        ranker.bands[int(ranking.rank[0])] if ranker.bands else None,
        record_at(ranker.model, point),
        {each.variable.name: decoded(each.variable, value) for each, value in values},
        record_at(ranker.factor_engine.model, ranker.factor_points(points)[:, 0]),
        {},
        digest(ranker),
    )


def baseline_of(ranker: Ranker, reference: Reference) -> Array:
    """Its baseline as `Ranker.factor_engine` takes it."""
    return np.array(RecordReader(ranker.factor_engine.model.inputs).read(reference.baseline), float)


def digest(ranker: Ranker) -> str:
    """Of what gives the output its value and its bands. Labels, layout and policies do not count."""
    model = ranker.model
    involved = model.sources(ranker.output.name) | {ranker.output.name}
    lines = [each.variable.name for each in ranker.factors if each.variable.name in involved]
    for name in involved:
        variable = model.variable[name]
        facts: list[object] = [variable.counts_as, *map(phrase, variable.terms)]
        facts += [variable.range] if variable.outside == "clamp" else []
        facts += [variable.categories] if variable.in_order else []
        if isinstance(variable, Let):
            facts.append(phrase(variable.formula))
        elif isinstance(variable, Output):
            operators = variable.operators
            numbers = (variable.start, variable.default, *(operators.shares or ()))
            facts += [variable.probability, variable.higher_is_better, *(x and x.value for x in numbers)]
            facts += [getattr(operators, role) for role in ROLE_FIELDS.values()]
            facts += [(band.name, f"{band.start:.9g}") for band in variable.bands]
            facts += sorted(
                str([part and phrase(part) for part in (rule.condition, said, rule.weight)])
                for rule, said in model.conclusions[name]
            )
        rules = [rule for rule, _ in model.conclusions.get(name, ())]
        facts += sorted({phrase(each.condition) for each in find(Named, (variable, *rules))})
        lines.append(f"{name} {facts}")
    return sha256("\n".join(sorted(lines)).encode()).hexdigest()


def is_saved(record: object) -> bool:
    """Whether this is the JSON of a saved reference, and no applicant."""
    return isinstance(record, Mapping) and MARK in record


def restored(saved: Mapping[str, Any], name: str) -> Reference:
    """The reference in a saved file's JSON. `name` is for messages."""
    if saved[MARK] != VERSION:
        raise UsageError(f"{name} was saved by another version of fuzzyshell. {SAVE_AGAIN}")
    for key, is_right in _SAVED.items():
        if key not in saved or not is_right(saved[key]):
            raise UsageError(f"{name} is damaged: its '{key}' cannot be read. {SAVE_AGAIN}")
    return Reference(**{key: saved[key] for key in _SAVED})


def checked(ranker: Ranker, reference: Reference, name: str) -> Reference:
    """The reference, if it was made for these rules. Its averages would mean nothing under others."""
    if reference.output != ranker.output.name:
        raise UsageError(f"{name} is for the output {reference.output}, not {ranker.output.name}.")
    if reference.rules != digest(ranker):
        raise UsageError(
            f"{name} was made for other rules: a term, a rule or a band of {reference.output} has changed. "
            f"{SAVE_AGAIN}"
        )
    involved, inputs = ranker.model.sources(reference.output), ranker.factor_engine.model.inputs
    names = {each.variable.name for each in ranker.factors} & involved
    is_whole = names <= set(reference.factors) & set(reference.averages or names)
    for variable, x in zip(inputs, baseline_of(ranker, reference), strict=True):
        if variable.name in involved and not math.isfinite(x):
            is_whole &= variable.optional and reference.baseline.get(variable.name, 0) is None
    if not is_whole:
        raise UsageError(f"{name} is damaged: an input is missing from it, or cannot be read. {SAVE_AGAIN}")
    return reference


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_record(value: object) -> bool:
    return isinstance(value, dict) and all(x is None or _is_text(x) or _is_number(x) for x in value.values())


_SAVED = {
    "output": _is_text,
    "source": _is_text,
    "value": _is_number,
    "band": lambda value: value is None or _is_text(value),
    "record": _is_record,
    "factors": _is_record,
    "baseline": _is_record,
    "averages": lambda value: isinstance(value, dict) and all(map(_is_number, value.values())),
    "rules": _is_text,
}
