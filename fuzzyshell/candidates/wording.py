"""A candidate rule in the language's words: its conditions and terms, its label and its name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from fuzzyshell.candidates.predicates import Clause, Predicate, RiskFactor
from fuzzyshell.datasets.naming import LONGEST_NAME, in_sentence, label_for, name_for, name_words
from fuzzyshell.formatting import exact
from fuzzyshell.language.spelling import phrase
from fuzzyshell.model import (
    And,
    CategoryDegrees,
    Compare,
    Condition,
    Formula,
    Input,
    Is,
    IsMissing,
    Name,
    Not,
    Number,
    OneOf,
    Or,
    Shape,
    Term,
    Variable,
    variables_in,
)
from fuzzyshell.prose import listing

DEGREE_PLACES = 2  # decimals in a table of categories
MOST_LISTED = 4  # categories in a label

# Names for the terms on one side of a variable, from the mildest to the most extreme.
GRADES = {
    "rises": ("slightly_high", "rather_high", "high", "very_high", "extremely_high"),
    "falls": ("slightly_low", "rather_low", "low", "very_low", "extremely_low"),
}
PLAIN_GRADE = 2  # the position of `high` and `low`

_COMPARISONS = {"<": "below", "<=": "at most", "=": "", "!=": "not", ">=": "at least", ">": "above"}
# With one of these words, a last word in the plural is not what the label is about.
_NOT_OF_A_PLURAL = "of in to per since with at on for over less % num number days months years".split()  # noqa: SIM905


def as_test(
    factor: RiskFactor, clause: Clause, taken_term_names: Iterable[str] = ()
) -> tuple[Condition, Term | None]:
    """The clause as a condition, and the new term that it reads, if it needs one.

    A ramp gets round ends. It becomes a term for its less usual side, so a clause may read `is not high`.
    """
    (predicate, negated), name = clause, factor.variable.name
    if predicate.kind == "missing":
        return IsMissing(name, not negated), None
    if predicate.kind == "code":
        return Compare((Name(name), Number(predicate.values[0])), ("!=" if negated else "=",)), None
    if predicate.kind == "ramp":
        predicate = factor.rounded(predicate)
    form, is_opposite = term_form(factor, predicate)
    if form is None:
        return _among_categories(
            factor, np.flatnonzero(factor.by_category(predicate)).tolist(), negated
        ), None
    side = "falls" if is_opposite else "rises"
    term = Term(_term_name(form, side, factor.variable, [*taken_term_names, *factor.categories]), form)
    return is_term(name, term.name, negated != is_opposite), term


def term_form(factor: RiskFactor, predicate: Predicate) -> tuple[Shape | CategoryDegrees | None, bool]:
    """The form of the predicate's term, or None if it needs none; and whether that is its negation."""
    if predicate.kind not in ("ramp", "graded"):
        return None, False
    is_opposite = is_usual(factor.degree(predicate)) and not factor.has_unlisted
    if not factor.categories:
        return Shape("falls" if is_opposite else "rises", tuple(map(Number, predicate.values))), is_opposite
    degrees = np.abs(is_opposite - factor.by_category(predicate)).round(DEGREE_PLACES)
    if not (degrees % 1).any():
        return None, False
    order = np.argsort(degrees, kind="stable") if predicate.kind == "graded" else range(len(degrees))
    codes = [code for code in order if degrees[code]]
    names = tuple(factor.categories[code] for code in codes)
    return CategoryDegrees(names, tuple(Number(float(degrees[code])) for code in codes)), is_opposite


def is_usual(degrees: np.ndarray) -> bool:
    """Whether most rows have this property. A term or a rule is written for the others."""
    return bool(degrees.mean() > 0.5)


def is_term(variable: str, term: str, negated: bool = False) -> Is:
    """`variable is term`, or `variable is not term`."""
    return Is(variable, term, ("not",) if negated else ())


def _among_categories(factor: RiskFactor, codes: Iterable[float], negated: bool) -> Condition:
    """The shortest test for these categories, or for all the others."""
    name = factor.variable.name
    chosen = tuple(factor.categories[int(code)] for code in sorted(codes))
    others = tuple(category for category in factor.categories if category not in chosen)
    if others and not factor.has_unlisted and len(others) < len(chosen) + negated:
        chosen, others, negated = others, chosen, not negated
    if negated and 0 < len(others) <= MOST_LISTED and not factor.has_unlisted:  # which is plainer than `not`
        chosen, negated = others, False
    if len(chosen) == 1:
        return is_term(name, chosen[0], negated)
    return Not(OneOf(name, chosen)) if negated else OneOf(name, chosen)


def _term_name(shape: Shape | CategoryDegrees, side: str, variable: Variable, taken: Iterable[str]) -> str:
    """`high` or `low` if that is free; or else a milder or a stronger word, as the new term lies."""
    grades, taken = GRADES[side], [*taken, *variable.term]
    plain = variable.term.get(grades[PLAIN_GRADE])
    is_milder = False
    if plain and plain.shapes and isinstance(shape, Shape):
        ours, theirs = (np.mean([each.value for each in form.numbers]) for form in (shape, plain.shapes[0]))
        is_milder = bool(ours < theirs if shape.kind == "rises" else ours > theirs)
    choices = grades[PLAIN_GRADE::-1] if is_milder else grades[PLAIN_GRADE:]
    return next((word for word in choices if name_for(word, taken) == word), name_for(choices[1], taken))


def rule_label(condition: Condition, variables: Mapping[str, Variable]) -> str:
    """The condition as a sentence: "Loan to value is high and liquid assets are scant"."""
    sentence = _said(condition, variables)
    return sentence[:1].upper() + sentence[1:]


def _said(condition: Condition, variables: Mapping[str, Variable]) -> str:
    match condition:
        case And(parts) | Or(parts):
            said = [
                f"({_said(part, variables)})" if isinstance(part, And | Or) else _said(part, variables)
                for part in parts
            ]
            joiner = "and" if isinstance(condition, And) else "or"
            has_lists = any(" or " in each for each in said)
            return f"; {joiner} ".join(said) if has_lists else listing(said, joiner, most=None)
        case Is(name, term, hedges):
            variable = variables[name]
            if variable.yes_no and term == "yes" and not hedges and " " in _subject(variable):
                return _subject(variable)  # "bankruptcy on record" says it all
            if isinstance(variable, Input) and term in variable.categories:
                return _naming(variable, [term], negated="not" in hedges)
            return _stating(variable, " ".join([*hedges, _plain(term)]))
        case OneOf(name, categories):
            return _naming(variables[name], categories, negated=False)
        case Not(OneOf(name, categories)):
            return _naming(variables[name], categories, negated=True)
        case IsMissing(name, missing):
            return _stating(variables[name], "missing" if missing else "known")
        case Compare((Name(name), other), (operator,)):
            return _stating(variables[name], f"{_COMPARISONS[operator]} {_amount(other, variables)}".strip())
        case Not(inner):
            return f"it is not so that {_said(inner, variables)}"
    return phrase(condition)


def _subject(variable: Variable) -> str:
    return in_sentence(variable.label or label_for(variable.name))


def _naming(variable: Variable, categories: Sequence[str], negated: bool) -> str:
    names = listing(map(_plain, categories), "or", MOST_LISTED)
    return f"{_subject(variable)} is {'other than ' if negated else ''}{names}"


def _stating(variable: Variable, state: str) -> str:
    subject = _subject(variable)
    words = set(subject.split())
    is_plural = bool(re.search(r"^\D*[a-z]{2}[^sui\W]s$", subject)) and words.isdisjoint(_NOT_OF_A_PLURAL)
    return f"{subject} {'are' if is_plural else 'is'} {state}"


def _plain(name: str) -> str:
    return name.replace("_", " ").strip() or name


def _amount(formula: Formula, variables: Mapping[str, Variable]) -> str:
    if isinstance(formula, Name):
        return _subject(variables[formula.variable])
    return exact(formula.value) if isinstance(formula, Number) else phrase(formula)


def rule_name(condition: Condition, taken: Iterable[str] = ()) -> str:
    """A name of whole words that differs from those taken: the fullest description that is short enough."""
    names = ["_".join(words).casefold() for words in _descriptions(condition)]
    return name_for(next((name for name in names if len(name) <= LONGEST_NAME), "combined_rule"), taken)


def _descriptions(condition: Condition) -> Iterator[list[str]]:
    """The words of ever shorter names: each test in full, the variables alone, and the first variable."""
    parts = condition.conditions if isinstance(condition, And | Or) else (condition,)
    joiner = "or" if isinstance(condition, Or) else "and"
    subjects = [name_words(name) for name in variables_in(condition)] or [["always"]]
    for described in ([_test_words(part) for part in parts], subjects):
        yield [word for words in described for word in (joiner, *words)][1:]
    yield [*subjects[0], *([joiner, "others"] if len(subjects) > 1 else [])]


def _test_words(condition: Condition) -> list[str]:
    subject = [word for name in variables_in(condition) for word in name_words(name)]
    match condition:
        case Is(_, term, hedges):
            return [*subject, *hedges, *name_words(term)]
        case IsMissing(_, missing):
            return [*subject, "missing" if missing else "known"]
        case OneOf(_, categories) if len(categories) == 2:
            return [*subject, *name_words(categories[0]), "or", *name_words(categories[1])]
        case Compare((Name(), Number(value)), (operator,)):
            number = ["minus"] * (value < 0) + name_words(exact(abs(value)).replace(",", ""))
            return [*subject, *(_COMPARISONS[operator] or "is").split(), *number]
    return [*subject, "group"]
