"""The terms of a scorecard's factors: plain shapes, with names in the order of their values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from fuzzyshell.candidates.predicates import Clause, Predicate
from fuzzyshell.candidates.wording import GRADES, term_form
from fuzzyshell.datasets.naming import name_for
from fuzzyshell.datasets.ordering import are_amounts
from fuzzyshell.induction.scorecard.objective import Objective
from fuzzyshell.model import Term

# Categories are not high or low, so their terms say what they mean for the applicant.
_WORDS = GRADES | {
    side: tuple(word.replace("high", side) for word in GRADES["rises"])
    for side in ("favourable", "unfavourable")
}
_GRADES_BY_COUNT = {1: (2,), 2: (2, 3), 3: (1, 2, 3), 4: (1, 2, 3, 4), 5: (0, 1, 2, 3, 4)}


class WrittenTerm(NamedTuple):
    """The term that stands for a predicate, or if it `is_opposite`, for the predicate's negation."""

    term: Term
    is_opposite: bool


def named_terms(
    objective: Objective, predicates: Iterable[Predicate], higher_is_better: bool
) -> dict[Predicate, WrittenTerm]:
    """The terms of those predicates of one factor that need one, from its low values to its high."""
    sides = defaultdict(list)
    for predicate in sorted(set(predicates), key=lambda each: each.values):
        factor = objective.factors[predicate.factor]
        form, is_opposite = term_form(factor, predicate)
        if form is None:
            continue
        side = "falls" if is_opposite else "rises"
        if predicate.kind == "graded" or (factor.categories and not are_amounts(factor.categories)):
            raises = objective.directions.of_clause(Clause(predicate, is_opposite)) > 0
            side = "favourable" if raises == higher_is_better else "unfavourable"
        share = abs(is_opposite - float(factor.degree(predicate).mean()))  # a milder term covers more rows
        sides[side].append((-share, predicate, form, is_opposite))

    terms = {}
    for side, found in sides.items():
        for grade, (_, predicate, form, is_opposite) in zip(
            _GRADES_BY_COUNT[len(found)], sorted(found, key=lambda each: each[0]), strict=True
        ):
            name = name_for(_WORDS[side][grade], objective.factors[predicate.factor].categories)
            terms[predicate] = WrittenTerm(Term(name, form), is_opposite)
    return dict(sorted(terms.items(), key=lambda item: item[0].values))
