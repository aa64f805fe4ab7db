"""Names and numbers as a person would write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from fuzzyshell.language.spelling import identifier

LONGEST_NAME = 60  # characters
MOST_DIGITS = 12  # past these, no number is round
RANGE_MARGIN = 1 / 16  # of the spread: an end of a range moves out by up to twice this, to be round
NEAR_ZERO = 1 / 4  # of the spread
# Later values may pass those seen by a margin: this many times the span of this many outermost rows,
TAIL_MARGIN, TAIL_ROWS = 3, 10
LEAST_MARGIN = 0.25  # but at least this share of the spread, and at most all of it
ACCEPTED_TOLERANCE = 0.2  # of the margin
LARGE_AMOUNT = 100  # a column that was never nearer to 0 than this is not expected to reach it,
SMALL_AMOUNT = 2  # nor is one of fractional numbers, such as rates, that stops short of this
ROUNDING_SLACK = 1.000001  # so that a value which is round already is not missed by float error
AROUND_MEDIAN = (0.47, 0.5, 0.53)  # the quantiles between which any value is typical

LONGEST_ACRONYM = 4  # letters; a longer header in capitals is only shouted

_WORD = re.compile(
    r"""\d+[A-Za-z](?![a-z])      # a number with its unit: 6M
      | (?<![^\W_])[A-Za-z]\d+    # a code: x01
      | [A-Z]+(?![^\W\dA-Z_])     # an acronym
      | [^\W\d_][^\W\dA-Z_]*      # a word
      | \d+""",
    re.VERBOSE,
)
# "Duration (months)", but not "Inquiries last 6 months" or "Number of years".
_LAST_WORD_AS_UNIT = re.compile(
    r" (k|bn|mn|(?<!\d )(?<!\bof )(?<!\bin )(?<!\bnum )(?<!\bn )(?:days|months|years))$", re.IGNORECASE
)
_ACRONYMS = "apr cltv cpi dm dscr dti ebit ebitda eur fico gbp gdp gni ltv roa roe usd".split()  # noqa: SIM905

_SCALES = {
    1: ("medium",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("lowest", "low", "high", "highest"),
    5: ("lowest", "low", "medium", "high", "highest"),
}


def name_for(header: object, taken: Iterable[str] = ()) -> str:
    """A name that needs no backticks and differs from those taken."""
    name = str(header).strip()
    if identifier(name) != name or len(name) > LONGEST_NAME:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name.replace("%", " pct"))
        name = "_".join(re.findall(r"[^\W_]+", spaced.casefold()))[:LONGEST_NAME]
        name = "".join(letter for letter in name if f"_{letter}".isidentifier())
        name = next(each for each in (name, f"column_{name}".rstrip("_")) if identifier(each) == each)
    used = {each.casefold() for each in taken}
    unique, number = name, 1
    while unique.casefold() in used:
        number += 1
        unique = f"{name}_{number}"
    return unique


def name_words(header: object) -> list[str]:
    """The words of a name as they are written, parted at signs and where capitals or digits begin."""
    return _WORD.findall(str(header).replace("%", " pct "))


def label_for(header: object) -> str:
    """A header as words for a reader: `NumInqLast6M` is "Num inq last 6M"."""
    text = " ".join(str(header).split())
    if " " not in text or "_" in text:
        is_shouted = text.isupper() and len(text) > LONGEST_ACRONYM
        text = " ".join(_label_word(word, is_shouted) for word in name_words(text)) or text
        text = _LAST_WORD_AS_UNIT.sub(r" (\1)", re.sub(r"% (?!of\b)", "% of ", text))
    return text[:1].upper() + text[1:]


def _label_word(word: str, is_shouted: bool) -> str:
    if word.casefold() in _ACRONYMS:
        return word.upper()
    if word.casefold() == "pct":
        return "%"
    return word if word.isupper() and not (is_shouted and word.isalpha()) else word.lower()


def in_sentence(label: str) -> str:
    """A label as it stands inside a sentence. An acronym or a code such as `A4` keeps its capital."""
    return label[:1].lower() + label[1:] if label[1:2].islower() else label


def term_names(count: int) -> Sequence[str]:
    """Names for that many terms of a variable, from its lowest values to its highest."""
    return _SCALES.get(count) or [f"level_{number + 1}" for number in range(count)]


def roundest(value: float, tolerance: float) -> float:
    """The number within the tolerance that is quickest to say: 50 before 45, and 45 before 47."""
    value = float(value)
    if abs(value) <= tolerance:
        return 0.0
    first = -math.floor(math.log10(abs(value)))
    for places in range(first, first + MOST_DIGITS):
        for trial in (round(value, places), round(round(2 * value, places) / 2, places + 1)):
            if abs(trial - value) <= tolerance:
                return trial
    return value


def round_range(low: float, high: float) -> tuple[float, float]:
    """Round numbers that take in both. A range that starts near 0 starts at 0."""
    margin = (high - low) * RANGE_MARGIN
    top = max(high, roundest(high + margin, margin * ROUNDING_SLACK))
    if 0 <= low <= (high - low) * NEAR_ZERO:
        return 0.0, top
    below = min(margin, abs(low) / 2) if low < 0 else margin
    return min(low, roundest(low - below, below * ROUNDING_SLACK)), top


def accepted_range(values: np.ndarray) -> tuple[float, float]:
    """Round numbers that take in values a little beyond these, but no other sign and none far beyond."""
    ordered = np.sort(values)
    return -_accepted_top(-ordered[::-1]) + 0.0, _accepted_top(ordered)


def _accepted_top(ordered: np.ndarray) -> float:
    """A long tail gets more room than an end at which the values stop short, as a credit score's do."""
    high, spread = float(ordered[-1]), float(ordered[-1] - ordered[0])
    tail = spread
    if len(np.unique(ordered)) > 2 * TAIL_ROWS:
        tail = TAIL_MARGIN * (high - ordered[-TAIL_ROWS])
    margin = float(np.clip(tail, LEAST_MARGIN * spread, spread))
    top = roundest(high + margin, ACCEPTED_TOLERANCE * margin)
    stops_short = high + tail <= -SMALL_AMOUNT and (ordered % 1).any()
    if high <= -LARGE_AMOUNT or stops_short:  # so that amounts in thousands, and 0.12 for 12%, are refused
        return min(top, roundest(high / 10, -high / 20))
    return min(top, 0.0) if high <= 0 else top


def typical(values: np.ndarray) -> float:
    """A round number near the median."""
    low, middle, high = np.quantile(values, AROUND_MEDIAN, method="lower")
    return roundest(middle, min(middle - low, high - middle))
