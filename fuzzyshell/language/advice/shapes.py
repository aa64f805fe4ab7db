"""Slips in terms: the shapes of MATLAB, scikit-fuzzy, FuzzyLite and FCL."""

from __future__ import annotations

import re

from fuzzyshell.formatting import significant
from fuzzyshell.language.advice.drafts import ANY_NAME, NAME, NUMBER, TEXT, Attempt, Match, Slips
from fuzzyshell.language.spelling import spell

SHAPES = Slips()
_TRIANGLE, _TRAPEZOID = "peaks at {1} from {0} to {2}", "rises from {0} to {1}, falls from {2} to {3}"
# Each foreign name, with its shape here. The places give the order of its numbers there.
_FOREIGN = {
    "triangle|triangular|trimf|trian|tri|peaks": _TRIANGLE,
    "trapezoid|trapezoidal|trapezium|trapmf|trape|trap": _TRAPEZOID,
    "pimf|pishape": "rises smoothly from {0} to {1}, falls smoothly from {2} to {3}",
    "smf|sshape": "rises smoothly from {0} to {1}",
    "zmf|zshape": "falls smoothly from {0} to {1}",
    "rises|linsmf|increases|rising": "rises from {0} to {1}",
    "falls|linzmf|decreases|falling": "falls from {0} to {1}",
    "gaussian|gauss|normal|gaussmf": "is gaussian(center {0}, width {1})",
    "bell": "is bell(center {0}, width {1}, slope {2})",
    "gbellmf|gbell": "is bell(center {2}, width {0}, slope {1})",
    "sigmoid|sigmf": "is sigmoid(center {0}, slope {1})",
    "sigm": "is sigmoid(center {1}, slope {0})",
}
# MATLAB puts these numbers in square brackets, and in the other order than scikit-fuzzy does.
_REVERSED_IN_MATLAB = ("gaussmf", "sigmf")
_TERM = rf"^(?:term:? )?(?P<term>{NAME}|{TEXT})(?: ?[:=]| is)? ?"
_BETWEEN_NUMBERS = r"(?:[][(), ]|\b(?:from|to|between|and)\b)"


@SHAPES.mends(
    rf"(?:{_TERM}|^)(?:fuzz\.)?\b(?P<kind>{'|'.join(_FOREIGN)})\b(?:\({NAME}(?:\.universe)?,)?"
    rf"(?P<numbers>(?:{_BETWEEN_NUMBERS}*+{NUMBER})++)[])]*+"
    rf"(?P<rest>(?: ?± ?{NUMBER}| height {NUMBER}| locked)*)$",
    "A shape says what each of its numbers is.",
)
def _foreign_shape(match: Match, draft: Attempt) -> str | None:
    kind, numbers = match["kind"].lower(), re.findall(NUMBER, match["numbers"], re.IGNORECASE)
    shape = next(shape for names, shape in _FOREIGN.items() if kind in names.split("|"))
    if len(numbers) != shape.count("{"):
        return None
    if kind in _REVERSED_IN_MATLAB and "[" in match["numbers"]:
        numbers.reverse()
    return f"{match['term'] or 'middling'} {shape.format(*numbers)}{match['rest']}"


@SHAPES.mends(
    rf"{_TERM}(?:points ?\(?)?(?P<points>(?:[ ,]*+\( ?{NUMBER} ?, ?{NUMBER} ?\)){{2,}}+)\)?$",
    "A list of points follows 'is points', in brackets and with commas.",
)
def _points(match: Match, draft: Attempt) -> str:
    pairs = re.findall(rf"({NUMBER}) ?, ?({NUMBER})", match["points"], re.IGNORECASE)
    return f"{match['term']} is points({', '.join(f'({x}, {degree})' for x, degree in pairs)})"


SHAPES.add(
    rf"^term ({NAME}) ?[:=]? ?(?==|is\b|rises\b|falls\b|peaks\b)", r"\1 ", "A term starts with its own name."
)
SHAPES.add(rf"^term ({NAME}) ?= ?", r"\1 = ", "A term starts with its own name.")
SHAPES.add(
    rf"^({NAME}) ?[:=] ?(?=(?:rises|falls|peaks)\b)", r"\1 ", "A shape follows its term's name, with no sign."
)
SHAPES.add(
    rf"^({NAME}) ?[:=] ?(?=\{{|(?:gaussian|bell|sigmoid)\([a-z])",
    r"\1 is ",
    "This kind of shape follows 'is'.",
)
SHAPES.add(
    r"\b(center|centre|width|slope) ?[=:] ?(?=[-\d.])",
    r"\1 ",
    "A shape's number follows its label, with no sign.",
)
SHAPES.add(
    rf"\bpeaks (from {NUMBER} to {NUMBER}) (at {NUMBER})",
    r"peaks \2 \1",
    "The place of the peak comes first.",
)


@SHAPES.mends(
    rf"^(?P<words>{NAME}(?:[ -]{ANY_NAME})+?)(?= (?:rises|falls) (?:smoothly )?from\b| peaks at\b)",
    "A name is one word. Join its words with '_'.",
)
def _term_in_words(match: Match, draft: Attempt) -> str | None:
    words = re.split("[ -]", draft.shown(match["words"]))
    return None if words[-1].lower() == "is" or not draft.owner else draft.masked("_".join(words))


@SHAPES.mends(
    rf"{_TERM}[\[(](?P<numbers>(?:[ ,]*+{NUMBER}){{3,4}}+)[])]$", "A shape says what each of its numbers is."
)
def _corners_alone(match: Match, draft: Attempt) -> str | None:
    numbers = re.findall(NUMBER, match["numbers"], re.IGNORECASE)
    shape = _TRIANGLE if len(numbers) == 3 else _TRAPEZOID
    return f"{match['term']} {shape.format(*numbers)}" if draft.owner else None


@SHAPES.mends(
    rf"^(?P<term>{NAME}) peaks from (?P<a>{NUMBER}) to (?P<c>{NUMBER})$",
    "Say where the peak is. Here it is in the middle.",
)
def _no_peak(match: Match, draft: Attempt) -> str:
    middle = spell(significant((float(match["a"]) + float(match["c"])) / 2, 12))
    return f"{match['term']} {_TRIANGLE.format(match['a'], middle, match['c'])}"


@SHAPES.mends(
    rf"^(?P<term>{NAME})(?: is|:)? ?(?P<sign><=|>=|<|>|at least|at most|below|above) ?(?P<limit>{NUMBER})$",
    "A term is a shape. This one is a step, and is true at the limit itself. "
    "For a gradual change, move its two numbers apart.",
)
def _step(match: Match, draft: Attempt) -> str | None:
    side = "falls" if match["sign"].lower() in ("<", "<=", "at most", "below") else "rises"
    return f"{match['term']} {side} from {match['limit']} to {match['limit']}" if draft.owner else None
